"""A class's written answers, each under an alias and with its rows in the gradebook."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nbgrader.api import Gradebook

from autograder.classroom.ledger import Entry
from autograder.classroom.questions import Question
from autograder.classroom.written import Written
from autograder.course import settings
from autograder.errors import CourseError, Unreadable
from autograder.feedback import own_work
from autograder.intake.cells import Cell, nbgrader_field
from autograder.term.final import Term


@dataclass
class Piece:
    """One student's answer to one question."""

    student: str
    who: str
    alias: str
    question: Question
    cells: list[Cell]  # the answer's cell, and those that the student added below it
    outputs: list[dict[str, Any]]  # the student's plots, and what the experiments printed
    grade: Any
    remark: Any
    entry: Entry | None

    @property
    def digest(self) -> str:
        return _digest([(cell["source"].split(), cell.get("attachments")) for cell in self.cells])

    @property
    def given(self) -> tuple[float | None, str]:
        """The score and the comment in the gradebook."""
        return self.grade.manual_score, self.remark.manual_comment or ""

    @property
    def ours(self) -> Entry | None:
        """The mark from a marking page, unless it was changed in formgrader."""
        return self.entry if self.entry and self.given == self.entry.given else None

    @property
    def standing(self) -> str:
        """Names the gradebook's mark, so that a later one can say which it means to replace."""
        if self.ours:
            return self.ours.name
        return "" if self.given == (None, "") else _digest(self.given)

    @property
    def is_blank(self) -> bool:
        return self.grade.auto_score is not None and len(self.cells) == 1

    @property
    def is_due(self) -> bool:
        is_unmarked = self.grade.manual_score is None and not self.is_blank
        return is_unmarked or bool(self.grade.needs_manual_grade)


def course_key(written: Written) -> str:
    return _alias(written, None)


def pieces(written: Written, gradebook: Gradebook) -> list[Piece]:
    name = written.assignment
    if not written.questions:
        raise CourseError(f"{name} has no written questions")
    grades = Term(written.course, gradebook).grades(name)
    graded = {g.work: g.team or g.who for g in grades if g.cells}  # a team's work is marked once
    if not graded:
        raise CourseError(f"nobody has a grade yet: run `rlcourse autograde {name}`")
    return [
        piece
        for work in sorted(graded)
        for piece in _of_student(written, gradebook, work, graded[work])
    ]


def _of_student(written: Written, gradebook: Gradebook, student: str, who: str) -> Iterator[Piece]:
    name, alias = written.assignment, _alias(written, student)
    try:
        cells = written.cells(student)
    except Unreadable:
        cells = []
    if not cells and not written.course.submitted(student, name).is_dir():  # they have left
        return
    by_id = {nbgrader_field(cell, "grade_id"): cell for cell in cells}
    outputs = own_work.results(cells)
    work = gradebook.find_submission_notebook(name, name, student)
    grades, remarks = ({row.name: row for row in rows} for rows in (work.grades, work.comments))
    for question in written.questions:
        if question.id not in by_id.keys() & grades.keys():
            raise CourseError(
                f"the autograded notebook of {student!r} is missing, damaged or out of date: "
                f"run `rlcourse autograde {name}`"
            )
        answer = [by_id[question.id], *own_work.added_below(cells, question.id)]
        rows = grades[question.id], remarks[question.id]
        entry = written.ledger.get((student, question.id))
        yield Piece(student, who, alias, question, answer, outputs, *rows, entry)


def _alias(written: Written, student: str | None) -> str:
    """Without the course's secret seed, a list of the class does not tell who is who."""
    return _digest([settings.seed_of(written.course.root), written.assignment, student])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
