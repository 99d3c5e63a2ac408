"""Makes a student's page from the gradebook and the autograded notebook. Nothing is graded here.

The same marks give the same bytes, so a page is out of date exactly if it differs from a new one.
"""

import functools
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from nbgrader.api import Gradebook, MissingEntry

from autograder.classroom import prose
from autograder.classroom.folders import MEMBERS
from autograder.classroom.written import Written
from autograder.course.folder import CourseFolder
from autograder.errors import CourseError, Unreadable
from autograder.feedback import own_work, stored
from autograder.feedback.scores import parts_of
from autograder.feedback.sections import lesson_sections
from autograder.files.replacing import remove_file, replace_file
from autograder.grading.outline import outline
from autograder.intake.reading import text_of
from autograder.lms.grades import Grade, Status
from autograder.term.final import Term
from student_kit.checks import render


def _number(value: float) -> str:
    """Four decimals, as in the gradebook."""
    return f"{round(value, 4) + 0:.10g}"


@functools.lru_cache(256)  # a class shares its rubrics
def _inline(markdown: str) -> Markup:
    html = prose.to_html(markdown).strip()
    return html.removeprefix("<p>").removesuffix("</p>") if html.count("<p>") == 1 else html


@functools.lru_cache(256)
def _prompt(prompt: str) -> Markup:
    """The heading above it has the question's number and its points."""
    return prose.to_html(re.sub(r"^\*\*Question[^*]*\*\*\s*", "", prompt))


assert render.TEMPLATES.loader
_OWN = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
_TEMPLATES = render.TEMPLATES.overlay(loader=jinja2.ChoiceLoader([_OWN, render.TEMPLATES.loader]))
_TEMPLATES.filters = _TEMPLATES.filters | {
    "number": _number,
    "prose": prose.to_html,
    "inline": _inline,
    "prompt": _prompt,
    "text": text_of,
}
_TEMPLATES.globals = _TEMPLATES.globals | {"own_work": own_work, "gpu_names": render.GPU_NAMES}


class Pages:
    """Make one for a whole class: it reads the lesson and the grades once."""

    def __init__(self, course: CourseFolder, gradebook: Gradebook, assignment: str) -> None:
        self._gradebook, self._name = gradebook, assignment
        self._course, self._written = course, Written(course, assignment)
        self._rubric = outline(assignment, course.root)
        released = course.root / course.directories.release_directory / assignment
        self._sections = lesson_sections(released / f"{assignment}.ipynb")
        # SQLAlchemy would read these again for each student, unless they are held.
        notebooks = gradebook.find_assignment(assignment).notebooks
        self._cells = [c for n in notebooks for c in (*n.grade_cells, *n.solution_cells)]
        self._grades: dict[str, list[Grade]] = defaultdict(list)  # by work
        for grade in Term(course, gradebook).grades(assignment):
            self._grades[grade.work].append(grade)

    def write(self, student: str) -> None:
        """A team has a page to share, and one for each member. Work that is set aside has none."""
        folder, grades = self._course.feedback(student, self._name), self._grades[student]
        shown: dict[Path, dict[str, Any]] = {
            folder / grade.page: {"grade": grade} for grade in grades
        }
        if grades and grades[0].team:
            shown[folder / grades[0].shared_page] = _as_team(grades)
        for path in {*folder.glob(f"{self._name}.html"), *folder.glob(f"{MEMBERS}/*.html")}:
            if path not in shown:
                remove_file(path)
        about = self._about(student) if shown else {}
        for path, whose in shown.items():
            page = (
                _TEMPLATES.get_template("feedback.html")
                .render(about | whose)
                .encode(errors="replace")
            )
            if not path.is_file() or path.read_bytes() != page:
                replace_file(path, page)

    def _about(self, student: str) -> dict[str, Any]:
        name = self._name
        notebook = self._course.autograded(student, name) / f"{name}.ipynb"
        try:
            cells = self._written.cells(student)
            findings = stored.read(notebook, cells, self._rubric)
            work = self._gradebook.find_submission_notebook(name, name, student)
        except (Unreadable, MissingEntry) as error:
            raise CourseError(
                f"cannot make feedback from {notebook} ({error}): "
                f"run `rlcourse autograde {name} --force`"
            ) from error
        answers = self._written.answers(self._gradebook, student, cells)
        answer_of = {answer.question.id: answer for answer in answers}
        symbols = {exercise.name: exercise.symbol for exercise in self._rubric.graded}
        exercises = symbols.keys() | {criterion["exercise"] for criterion in findings["criteria"]}
        comments = sorted((c.name, c.manual_comment) for c in work.comments if c.manual_comment)
        fault_of: dict[str, int] = {}  # the first that costs each exercise points
        for number, fault in enumerate(findings["faults"], 1):
            for criterion in (fault, *fault["also"]):
                fault_of.setdefault(criterion["exercise"], number)
        return {
            "parts": parts_of(work, cells, exercises, list(answer_of)),
            "findings": findings,
            "fault_of": fault_of,
            "cells": cells,
            "answer_of": answer_of,
            "comments": comments,
            "symbols": symbols,
            "lesson_sections": self._sections,
            "is_shared": False,
            "members_differ": False,
        }


def _as_team(grades: list[Grade]) -> dict[str, Any]:
    """Leave out what is about one member only, such as their slip days."""
    team = replace(grades[0], lateness=None)
    differ = len({(g.status, g.late_submission_penalty, g.adjustments) for g in grades}) > 1
    if differ:
        team = replace(team, late=False, late_submission_penalty=None, adjustments=())
        team.status, team.raw_score = Status.UNMARKED, team.raw_score if team.cells else None
    return {"grade": team, "is_shared": True, "members_differ": differ}
