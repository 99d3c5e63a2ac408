"""Synthetic submissions: the handout, filled in with the solution or with a known mistake."""

import json
from collections.abc import Sequence
from pathlib import Path

from autograder.course import layout
from autograder.grading.mistake import Mistake
from autograder.intake.cells import is_answer, is_code_answer, without_markers
from autograder.intake.reading import read_notebook

_WRITTEN_ANSWER = "This submission is synthetic, so there is no written answer to mark."


def solved_notebook(assignment: str, mistakes: Sequence[Mistake] = ()) -> str:
    solution = read_notebook(layout.solution_notebook(assignment)).cells
    answers = {cell["id"]: cell["source"] for cell in solution if is_code_answer(cell)}
    sources = list(answers.values())
    for mistake in mistakes:
        sources = mistake.apply(sources)
    answers = dict(zip(answers, (without_markers(s).rstrip() for s in sources), strict=True))

    notebook = json.loads(layout.student_notebook(assignment).read_bytes())
    for cell in filter(is_answer, notebook["cells"]):
        cell["source"] = answers.get(cell["id"], _WRITTEN_ANSWER)
    return json.dumps(notebook, indent=1)


def hand_in(course: Path, student: str, assignment: str, notebook: str) -> Path:
    path = course / "submitted" / student / assignment / f"{assignment}.ipynb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(notebook, encoding="utf-8")
    return path
