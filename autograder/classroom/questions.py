"""An assignment's written questions, with their model answers and rubrics."""

import re
from dataclasses import dataclass

from autograder.course import layout
from autograder.course.folder import CourseFolder
from autograder.intake.cells import Cell, is_answer, nbgrader_field
from autograder.intake.reading import (
    read_course_notebook,
    read_text,
)

_RUBRIC = re.compile(r"^\*\*Rubric[.:]?\*\*[.:]?", re.M)
_BULLET = re.compile(r"^[-*+] +(.*(?:\n(?![-*+] )[ \t]*\S.*)*)\n?", re.M)
_ITEM = re.compile(r"([-+]?\d*[.,]?\d+) points?: (.+)", re.I)
_PROMPT_START = re.compile(r"^#+ .*$|^(?=\*\*Question)", re.M)


@dataclass(frozen=True)
class Item:
    text: str
    points: float


@dataclass(frozen=True)
class Question:
    """All text is Markdown. `model` and `guidance` are for markers only."""

    id: str
    prompt: str
    points: float
    items: tuple[Item, ...]  # none for a prose rubric
    model: str
    guidance: str  # what the rubric says besides its items


def questions(course: CourseFolder, assignment: str) -> list[Question]:
    """Prompts and points are as released. A changed rubric counts at once, without a build."""
    release, source = course.directories.release_directory, course.directories.source_directory
    released = read_course_notebook(
        course.root / release / assignment / f"{assignment}.ipynb"
    ).cells
    folder = course.root / source / assignment
    solution = folder / f"{assignment}.ipynb"
    models = {
        nbgrader_field(cell, "grade_id"): cell["source"]
        for cell in (read_course_notebook(solution).cells if solution.is_file() else [])
    }
    if (path := folder / layout.WRITTEN_ANSWERS).is_file():
        models |= sections(read_text(path))
    found = []
    for before, cell in zip([None, *released], released, strict=False):
        if cell["cell_type"] == "markdown" and is_answer(cell) and nbgrader_field(cell, "grade"):
            name, points = nbgrader_field(cell, "grade_id"), float(nbgrader_field(cell, "points"))
            model, guidance, items = split_rubric(models.get(name, ""))
            found.append(Question(name, _prompt(before), points, items, model, guidance))
    return found


def sections(written_answers: str) -> dict[str, str]:
    """Return the text under each `## ID`. The first of two with one id counts."""
    parts = [part.partition("\n") for part in re.split(r"^## ", written_answers, flags=re.M)[1:]]
    return {heading.strip(): body.strip() for heading, _, body in reversed(parts)}


def split_rubric(section: str) -> tuple[str, str, tuple[Item, ...]]:
    """Return the model answer, the rubric's prose and its items. A mixed list is all prose."""
    model, rubric = [*_RUBRIC.split(section, maxsplit=1), ""][:2]
    model = model.strip().removeprefix("**Model answer.**").strip()
    bullets = [_ITEM.fullmatch(" ".join(text.split())) for text in _BULLET.findall(rubric)]
    items = tuple(Item(match[2], float(match[1].replace(",", "."))) for match in bullets if match)
    if len({item.text for item in items}) < len(bullets):  # a tick finds its item by the text
        return model, rubric.strip(), ()
    return model, _BULLET.sub("", rubric).strip(), items


def _prompt(cell: Cell | None) -> str:
    if cell is None or cell["cell_type"] != "markdown" or is_answer(cell):
        return ""
    return str(_PROMPT_START.split(cell["source"])[-1].strip())
