"""Reads the work of a class, of earlier terms and of the reference. It writes and runs nothing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from nbgrader.coursedir import CourseDirectory

from autograder.classroom.folders import Folders, of_class
from autograder.classroom.questions import questions
from autograder.classroom.stored import outcome_of, stored_result
from autograder.course.folder import CourseFolder
from autograder.course.layout import load_config
from autograder.course.settings import Limits, Options
from autograder.errors import CourseError, Unreadable
from autograder.handout.supporting import read_handout
from autograder.intake.cells import nbgrader_field
from autograder.intake.submission import read_submission
from autograder.similar.authors import of_earlier_term, of_this_term
from autograder.similar.work import Handout, Origin, Work

Track = Callable[[list[Folders]], Iterable[Folders]]


@dataclass
class Collection:
    works: list[Work] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # whose work, and why

    def count(self, origin: Origin) -> int:
        return sum(work.origin is origin for work in self.works)


def collect(
    course: CourseFolder, assignment: str, earlier: Iterable[Path] = (), track: Track = iter
) -> Collection:
    limits, found = Options.of_course(course.root).limits, Collection()
    this_term = _Term(course, assignment, limits)
    if not this_term.students:
        raise CourseError(f"nobody has handed in {assignment}; `rlcourse import` adds their work")
    folders = {folder.resolve(): folder for folder in earlier}
    for term in [this_term, *(_earlier(f, course, assignment, limits) for f in folders.values())]:
        for student in track(term.students):
            try:
                work = term.work(student)
            except Unreadable as error:
                found.left_out.append((term.name(student), str(error)))
                continue
            found.works.append(work)
            if not work.is_whole:
                why = "some of the code is too long or too broken to read"
                found.left_out.append((work.name, why))
    try:
        found.works.append(this_term.reference())
    except Unreadable as error:
        found.left_out.append(("the reference", str(error)))
    return found


class _Term:
    """Each term's work is read against its own handout. Only an earlier term has a `label`."""

    def __init__(
        self, course: CourseFolder, assignment: str, limits: Limits, label: str = ""
    ) -> None:
        self._course, self._assignment, self._limits, self.label = course, assignment, limits, label
        folders = of_class(course.directories, assignment)
        if label:
            self._authors = of_earlier_term(course, assignment, (f.student for f in folders))
        else:
            self._authors = of_this_term(course, assignment)
        self.students = [each for each in folders if each.student in self._authors]
        release = course.directories.release_directory
        self._released = read_handout(assignment, course.root, release, is_run=False)
        self._handout = Handout(self._released.cells)

    def name(self, student: Folders) -> str:
        name = self._authors[student.student].name
        return f"{name} in {self.label}" if self.label else name

    def work(self, student: Folders) -> Work:
        submission = read_submission(student.submitted, self._released, self._limits)
        return Work(
            student.student,
            self.name(student),
            Origin.EARLIER if self.label else Origin.STUDENT,
            *self._handout.own_parts(submission.code, submission.cells),
            term=self.label,
            students=self._authors[student.student].ids,
            wrong={} if self.label else _wrong(student),  # another term had other inputs
        )

    def reference(self) -> Work:
        folder = self._course.root / self._course.directories.source_directory / self._assignment
        if not (path := folder / f"{self._assignment}.ipynb").is_file():
            raise Unreadable(f"there is no {path}")
        solution = read_submission(path, self._released, self._limits)
        models = {each.id: each.model for each in questions(self._course, self._assignment)}
        cells = [
            cell | {"source": models.get(nbgrader_field(cell, "grade_id"), cell["source"])}
            for cell in solution.cells
        ]
        parts, _ = self._handout.own_parts(solution.code, cells)
        return Work("", "the reference", Origin.REFERENCE, parts)


def _earlier(folder: Path, course: CourseFolder, assignment: str, limits: Limits) -> _Term:
    if not folder.is_dir():
        raise CourseError(f"--earlier {folder}: there is no such folder")
    if folder.samefile(course.root):
        raise CourseError(f"--earlier {folder} is this course; give the folder of another term")
    config = load_config(folder)
    config.CourseDirectory.root = str(folder.resolve())
    old = CourseFolder(CourseDirectory(config=config))
    if not of_class(old.directories, assignment):
        where = old.submitted("STUDENT", assignment)
        raise CourseError(f"--earlier {folder} has no work for {assignment}: there is no {where}")
    return _Term(old, assignment, limits, label=str(folder))


def _wrong(student: Folders) -> dict[str, tuple[str, ...]]:
    """What the failed criteria of each exercise gave, if this very work has been graded."""
    wrong = {}
    for name, exercise in (stored_result(student.notebook) or {}).get("exercises", {}).items():
        failed = (each for each in exercise["criteria"].values() if not each["passed"])
        if outcomes := tuple(filter(None, (outcome_of(each["message"]) for each in failed))):
            wrong[name] = outcomes
    graded = wrong and student.last_grading().get("graded_from", {}).get("work")
    return wrong if graded and graded == student.digest_of_work() else {}
