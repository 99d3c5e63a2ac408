"""A grade, and the part of it that the gradebook holds. Work that has no grade has no score."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from nbgrader import api

from autograder.classroom.folders import MEMBERS, folders_of
from autograder.classroom.late_plugin import LatePlugin
from autograder.course.folder import CourseFolder
from autograder.errors import Unreadable
from autograder.lms.file_names import portable
from autograder.lms.identity import introduce
from autograder.lms.import_log import Entry

_COLUMNS = [  # nbgrader's own, then ours
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score", "status", "late"),
    *("adjustment", "slip_days", "team"),
]


class Status(StrEnum):
    GRADED = "graded"
    UNMARKED = "needs manual grade"
    NOT_GRADED = "not graded"
    NOT_SUBMITTED = "not submitted"
    EXCUSED = "excused"


class Change(NamedTuple):
    reason: str
    points: float


class Lateness(NamedTuple):
    due: datetime  # the student's own, in the course's time zone
    days: int
    slip_days: int
    slip_days_left: int
    percent: float  # of full marks


@dataclass(slots=True)
class Grade:
    assignment: str
    duedate: datetime | None
    max_score: float
    student_id: str
    last_name: str | None = None
    first_name: str | None = None
    email: str | None = None
    status: Status = Status.NOT_SUBMITTED
    timestamp: datetime | None = None
    late: bool = False
    raw_score: float | None = None
    late_submission_penalty: float | None = None
    work: str = ""  # the id under which nbgrader has the work, if there is any
    cells: dict[str, tuple[float, bool]] = field(default_factory=dict)  # a score; a person gave it
    team: str = ""
    changes: tuple[Change, ...] = ()  # which are part of `raw_score`
    lateness: Lateness | None = None  # if the policy has a due date
    adjustments: tuple[Change, ...] = ()  # which come after the penalty

    @property
    def score(self) -> float | None:
        if self.raw_score is None or self.status is Status.EXCUSED:
            return None
        earned = max(0.0, self.raw_score - (self.late_submission_penalty or 0.0))
        return round(earned + (self.adjustment or 0.0), 6)

    @property
    def shown(self) -> str:
        return self.status if self.score is None else f"{round(self.score, 4):g}"

    @property
    def adjustment(self) -> float | None:
        return round(sum(each.points for each in self.adjustments), 6) if self.adjustments else None

    @property
    def slip_days(self) -> int:
        return self.lateness.slip_days if self.lateness else 0

    @property
    def page(self) -> Path:
        """Where this student's feedback is, in the folder of the work's feedback."""
        return Path(MEMBERS, f"{portable(self.student_id)}.html") if self.team else self.shared_page

    @property
    def shared_page(self) -> Path:
        return Path(f"{self.assignment}.html")

    @property
    def name(self) -> str:
        return " ".join(filter(None, (self.first_name, self.last_name)))

    @property
    def who(self) -> str:
        return introduce(self.student_id, self.name)


def cell_points(gradebook: api.Gradebook, name: str) -> dict[str, float]:
    points: dict[str, float] = defaultdict(float)
    for notebook in gradebook.find_assignment(name).notebooks:
        for cell in (*notebook.grade_cells, *notebook.task_cells):
            points[cell.name] += cell.max_score
    return dict(points)


def read_scores(
    course: CourseFolder, gradebook: api.Gradebook, name: str, log: dict[str, Entry]
) -> list[Grade]:
    """Return one for each of nbgrader's students. `term.final` makes the final grades of them."""
    assignment = gradebook.find_assignment(name)
    shared = (name, assignment.duedate, assignment.max_score)
    grades = {
        s.id: Grade(*shared, s.id, s.last_name, s.first_name, s.email) for s in gradebook.students
    }
    for student in course.students_with_work(name):
        grade = grades.setdefault(student, Grade(*shared, student))
        grade.status, grade.work = Status.NOT_GRADED, student
    by_hand = {
        (notebook.id, cell.name)
        for notebook in assignment.notebooks
        for cell in (*notebook.solution_cells, *notebook.task_cells)
    }
    # nbgrader stores its penalty, which a later mark or due date would leave out of date.
    config = course.directories.config
    plugin = LatePlugin(config) if LatePlugin.is_set(config) else None
    for student, cells in _cells_by_student(gradebook, assignment.id).items():
        _add_up(grades[student], cells, by_hand, plugin)
    for student, grade in grades.items():
        if grade.status is Status.NOT_GRADED:  # it uses slip days before it is graded
            with suppress(Unreadable):
                grade.timestamp = folders_of(course, student, name).timestamp()
        if entry := log.get(student):
            grade.late |= entry.late
    return [grades[student] for student in sorted(grades)]


def _cells_by_student(gradebook: api.Gradebook, assignment_id: str) -> dict[str, list[Any]]:
    """One query for the class: nbgrader's objects would make several for each student."""
    work, notebook, grade = api.SubmittedAssignment, api.SubmittedNotebook, api.Grade
    query = (
        gradebook.db.query(
            *(work.student_id, work.timestamp, work.extension),
            *(notebook.notebook_id, notebook.late_submission_penalty, api.BaseCell.name),
            *(grade.auto_score, grade.manual_score, grade.score, grade.needs_manual_grade),
        )
        .select_from(work)
        .join(notebook, notebook.assignment_id == work.id)
        .join(grade, grade.notebook_id == notebook.id)
        .join(api.BaseCell, api.BaseCell.id == grade.cell_id)
        .filter(work.assignment_id == assignment_id)
    )
    cells = defaultdict(list)
    for cell in query:
        cells[cell.student_id].append(cell)
    return cells


def _add_up(
    grade: Grade, cells: list[Any], by_hand: set[tuple[str, str]], plugin: LatePlugin | None
) -> None:
    grade.work, grade.timestamp, seconds = grade.student_id, cells[0].timestamp, 0.0
    if grade.timestamp and grade.duedate:
        due = grade.duedate + (cells[0].extension or timedelta())
        seconds = (grade.timestamp - due).total_seconds()
        grade.late = seconds > 0
    unscored = {
        (c.notebook_id, c.name) for c in cells if c.auto_score is None and c.manual_score is None
    }
    if unscored - by_hand:
        grade.status = Status.NOT_GRADED
        return
    penalties = {cell.notebook_id: cell.late_submission_penalty or 0.0 for cell in cells}
    if plugin:
        for notebook in penalties:
            score = sum(cell.score for cell in cells if cell.notebook_id == notebook)
            asked = plugin.penalty(grade.student_id, score, seconds) if grade.late else 0.0
            if asked is not None:
                penalties[notebook] = asked
    for cell in cells:
        is_manual = cell.manual_score is not None
        score = cell.manual_score if is_manual else cell.auto_score or 0.0
        grade.cells[cell.name] = grade.cells.get(cell.name, (0,))[0] + score, is_manual
    grade.raw_score = round(sum(cell.score for cell in cells), 6)
    grade.late_submission_penalty = sum(penalties.values())
    grade.status = Status.UNMARKED if any(c.needs_manual_grade for c in cells) else Status.GRADED


def write_grades(grades: Iterable[Grade], path: Path) -> None:
    write_rows(path, _COLUMNS, ([getattr(grade, name) for name in _COLUMNS] for grade in grades))


def write_rows(path: Path, titles: list[str], rows: Iterable[list[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, titles))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    if isinstance(value, bool):
        return "late" if value else ""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
