"""The roles and stubs of a notebook's cells. Cells are plain dicts in nbformat 4's shape."""

import re
from typing import Any, TypeAlias

Cell: TypeAlias = dict[str, Any]

EXPERIMENT_TAG = "experiment"
REVEALING_TAG = "reveals-answer"  # an experiment whose outputs the site leaves out
KIT_CELL_START = "#@title Set up student_kit"  # in a single-file notebook for Colab
CHECK_ID_PREFIX = "check_"  # the test cell of exercise NAME has the grade_id check_NAME

SOLUTION_REGION = re.compile("### BEGIN SOLUTION(.*?)### END SOLUTION", re.DOTALL)
_MARKER = re.compile(r"^[ \t]*### (?:BEGIN|END) SOLUTION.*\n?", re.MULTILINE)

# Definitions are found by patterns, since a student's text need not be valid Python.
_STUB = re.compile(r"^[ \t]*raise NotImplementedError[ \t]*(\(\))?[ \t]*$", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:class|def)[ \t]+(\w+).*(?:\n(?![^\s#)]).*)*", re.MULTILINE)


def nbgrader_field(cell: Cell, name: str) -> Any:
    fields = cell["metadata"].get("nbgrader")
    return fields.get(name) if isinstance(fields, dict) else None


def is_answer(cell: Cell) -> bool:
    return bool(nbgrader_field(cell, "solution"))


def is_code_answer(cell: Cell) -> bool:
    return is_answer(cell) and cell["cell_type"] == "code"


def is_test(cell: Cell) -> bool:
    return (
        cell["cell_type"] == "code" and bool(nbgrader_field(cell, "grade")) and not is_answer(cell)
    )


def is_experiment(cell: Cell) -> bool:
    tags = cell["metadata"].get("tags")
    return isinstance(tags, list) and EXPERIMENT_TAG in tags


def carries_the_kit(cell: Cell) -> bool:
    return bool(cell["source"].lstrip().startswith(KIT_CELL_START))


def without_markers(source: str) -> str:
    """Drop the lines around each solution region, and keep the answer between them."""
    return _MARKER.sub("", source)


def stubs_by_name(source: str) -> dict[str, int]:
    """Map each class and function to the number of stubs left in its most finished definition."""
    found: dict[str, int] = {}
    for match in _DEFINITION.finditer(source):
        stubs = len(_STUB.findall(match[0]))
        found[match[1]] = min(stubs, found.get(match[1], stubs))
    return found


def stubs_to_fill(handout: list[Cell]) -> dict[str, int]:
    return stubs_by_name("\n".join(cell["source"] for cell in handout if is_code_answer(cell)))
