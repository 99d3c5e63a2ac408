"""The roles that a notebook's cells play. Cells are plain dicts in nbformat 4's shape."""

from typing import Any, TypeAlias

Cell: TypeAlias = dict[str, Any]

EXPERIMENT_TAG = "experiment"
KIT_CELL_START = "#@title Set up student_kit"  # in a single-file notebook for Colab
CHECK_ID_PREFIX = "check_"  # the test cell of exercise NAME has the grade_id check_NAME


def nbgrader_field(cell: Cell, name: str) -> Any:
    fields = cell["metadata"].get("nbgrader")
    return fields.get(name) if isinstance(fields, dict) else None


def is_answer(cell: Cell) -> bool:
    return bool(nbgrader_field(cell, "solution"))


def is_test(cell: Cell) -> bool:
    return (
        cell["cell_type"] == "code" and bool(nbgrader_field(cell, "grade")) and not is_answer(cell)
    )


def is_experiment(cell: Cell) -> bool:
    tags = cell["metadata"].get("tags")
    return isinstance(tags, list) and EXPERIMENT_TAG in tags


def carries_the_kit(cell: Cell) -> bool:
    return bool(cell["source"].lstrip().startswith(KIT_CELL_START))
