"""Grades what is new or changed. `nbgrader autograde` and `rlcourse autograde` both end here.

A student's scores are committed first, and the autograded notebook is then written whole. Work
without a matching notebook is graded again, so a run that was killed can simply be repeated.
"""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from sqlalchemy.exc import OperationalError

from autograder.classroom import autograded
from autograder.classroom.folders import Folders, of_class
from autograder.classroom.gradebook import ScoreBook
from autograder.classroom.stored import difference, stored_result
from autograder.course.folder import CourseFolder
from autograder.course.layout import load_config
from autograder.course.settings import SECTION, Options, default_jobs
from autograder.errors import CourseError, Unreadable
from autograder.grading import catalog
from autograder.grading.outline import outline
from autograder.grading.pool import Pool
from autograder.grading.result import Result, ungraded
from autograder.handout.supporting import read_handout
from autograder.intake.cells import CHECK_ID_PREFIX, Cell, is_test, nbgrader_field
from student_kit.checks.wording import printable

_QUIET = logging.getLogger(__name__)
_QUIET.setLevel(logging.ERROR)
_CAUSES = {
    "work": "the work has changed",
    "rules": "the notebook, the graders or a setting has changed",
    "neither": "the same work was graded again",
}


@dataclass(frozen=True)
class Graded:
    """`result` is None for work that had not changed. A score is None if there is no grade."""

    folders: Folders
    result: Result | None
    before: float | None
    after: float | None
    concerns: list[str]  # why the work needs a look, if it does
    why: str = ""  # it was graded again, and which verdicts then differed

    @property
    def has_moved(self) -> bool:
        return self.before is not None and self.before != self.after

    def describe(self) -> str:
        text = f"{printable(self.folders.student)}: {points(self.after)}"
        if self.has_moved:
            text += f" (was {points(self.before)})" + f": {self.why}" * bool(self.why)
        elif self.result is None:
            text += " (unchanged)"
        return f"{text}, needs a look: {' '.join(self.concerns)}" if self.concerns else text


def points(score: float | None) -> str:
    return "not graded" if score is None else f"{score:g}"


@dataclass(frozen=True)
class _Job:
    folders: Folders
    timestamp: datetime | None
    graded_from: dict[str, Any]
    is_new_work: bool
    before: float | None
    cause: str  # of grading it again


def stock_autograde(course: Path, assignment: str, student: str, force: bool) -> Any:
    """Return the converter as `nbgrader autograde` would have set it up."""
    config = load_config(course)
    coursedir = CourseDirectory(config=config, assignment_id=assignment, student_id=student)
    return Autograde(coursedir, config=config, force=force, log=_QUIET)


class Autograding:
    """One run over a class. It takes its settings from `converter`, nbgrader's Autograde."""

    def __init__(self, converter: Any, assignment: str, **overrides: Any) -> None:
        self._converter, self._name = converter, assignment
        coursedir, given = converter.coursedir, converter.config.get(SECTION, {})
        course = Path(coursedir.root)
        self._options = Options.from_settings(course, given, **overrides)
        self._assignment = outline(assignment, course)
        graders = catalog.course_file(assignment, course)
        self._graders = [graders.read_bytes().hex()] if graders else []
        self._handout = read_handout(assignment, course, coursedir.release_directory)
        self.students = of_class(coursedir, assignment)
        if not self.students:
            where = CourseFolder(coursedir).submitted(coursedir.student_id, assignment)
            raise CourseError(f"there are no submissions in {where}")

    def run(self, jobs: int | None = None, scheduler: str | None = None) -> Iterator[Graded]:
        jobs = jobs or default_jobs()
        try:
            with closing(ScoreBook(self._converter, self._name)) as book:
                yield from self._run(book, jobs, scheduler)
        except OperationalError as error:
            raise CourseError(
                f"cannot use the gradebook ({error.orig}). Nothing is lost: run this again."
            ) from error

    def _run(self, book: ScoreBook, jobs: int, scheduler: str | None) -> Iterator[Graded]:
        tests = self._own_tests(book.sources(self._handout.cells))
        rules_digest = self._digest_of_rules(tests)
        strangers = [f.student for f in self.students if not book.knows(f.student)]
        if strangers and not self._converter.create_student:
            raise CourseError(f"these students are not in the gradebook: {strangers}")

        due: list[_Job] = []
        for folders in self.students:
            stored, before = folders.last_grading(), book.score(folders.student)
            old = stored.get("graded_from", {})
            new = {"work": folders.digest_of_work(), "rules": rules_digest}
            changed = [key for key in new if old.get(key, new[key]) != new[key]]
            cause = _CAUSES[changed[0] if changed else "neither"]
            job = _Job(folders, None, new, "work" in changed, before, cause)
            try:
                timestamp = folders.timestamp()
            except Unreadable as error:
                result = ungraded(error, self._assignment.max_score, self._options.device)
                yield self._record(book, job, result, [])
                continue
            new["timestamp"] = str(timestamp)
            if self._converter.force or before is None or old != new:
                due.append(replace(job, timestamp=timestamp))
            else:
                after = book.settle(folders.student)
                yield Graded(folders, None, before, after, stored.get("concerns", []))

        pool = Pool(self._name, self._options, jobs, scheduler, tests, self._handout)
        for job, result, cells in pool.grade((job, job.folders.submitted) for job in due):
            yield self._record(book, job, result, cells)

    def _digest_of_rules(self, tests: dict[str, str]) -> str:
        """Hash the course's side of a grade, so that a change to it leads to a regrade."""
        options = self._options
        limits = {name: float(value) for name, value in vars(options.limits).items()}  # 5 as 5.0
        files = {n: hashlib.sha256(data).hexdigest() for n, data in self._handout.files().items()}
        handed_out = [self._handout.cells, files]
        rules = [options.seed, options.device, limits, *handed_out, tests, *self._graders]
        return hashlib.sha256(json.dumps(rules, sort_keys=True).encode()).hexdigest()

    def _own_tests(self, sources: dict[str, str]) -> dict[str, str]:
        ours = {CHECK_ID_PREFIX + exercise.name for exercise in self._assignment.graded}
        names = [nbgrader_field(cell, "grade_id") for cell in self._handout.cells if is_test(cell)]
        if unknown := [n for n in names if n not in ours and sources[n].startswith('check("')]:
            raise CourseError(f"no grader knows the check cells {unknown}; run `rlcourse build`")
        return {name: sources[name] for name in names if name not in ours}

    def _record(self, book: ScoreBook, job: _Job, result: Result, cells: list[Cell]) -> Graded:
        notebook = autograded.notebook(result, cells, self._handout, job.graded_from)
        written = notebook.cells if result.status == "graded" else []
        after = book.record(job.folders.student, job.timestamp, result, written, job.is_new_work)
        permissions = int(str(self._converter.permissions), 8)
        why = ""
        if job.before is not None:
            verdicts = difference(stored_result(job.folders.notebook), result.to_json())
            why = f"{job.cause}; {verdicts}" if verdicts else job.cause
        job.folders.write(nbformat.v4.writes(notebook), permissions)
        return Graded(job.folders, result, job.before, after, result.concerns, why)
