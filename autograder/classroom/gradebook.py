"""One assignment in nbgrader's gradebook. A student's scores are written in one transaction."""

from datetime import datetime
from typing import Any

from nbformat import NotebookNode
from nbgrader import utils
from nbgrader.api import BaseCell, Gradebook, MissingEntry

from autograder.classroom.late_plugin import LatePlugin
from autograder.errors import CourseError
from autograder.grading.result import Result
from autograder.intake.cells import Cell, nbgrader_field

_LOCK_SECONDS = 60  # formgrader may be writing too


class ScoreBook:
    def __init__(self, converter: Any, assignment: str) -> None:
        url = converter.coursedir.db_url
        if url.startswith("sqlite:") and "?" not in url:
            url += f"?timeout={_LOCK_SECONDS}"
        self._book, self._name = Gradebook(url, converter.coursedir.course_id), assignment
        self._book.db().expire_on_commit = False  # _commit does it, and spares the cells
        self._cells: list[BaseCell] = []  # SQLAlchemy forgets the rows that nobody holds
        self._late_plugin = LatePlugin(converter.config)

    def close(self) -> None:
        self._book.close()

    def sources(self, handout: list[Cell]) -> dict[str, str]:
        """Return each cell's source, hidden tests included, if the points are as released."""
        again = f"run `nbgrader generate_assignment {self._name} --force`"
        try:
            notebooks = self._book.find_assignment(self._name).notebooks
        except MissingEntry:
            notebooks = []
        if len(notebooks) > 1:
            raise CourseError(
                f"{self._name} holds several notebooks. Move yours to an assignment of their own, "
                f"and {again}."
            )
        self._cells = [c for n in notebooks for c in (*n.grade_cells, *n.solution_cells)]
        stored = {c.name: c.max_score for notebook in notebooks for c in notebook.grade_cells}
        released = {
            nbgrader_field(cell, "grade_id"): nbgrader_field(cell, "points")
            for cell in handout
            if nbgrader_field(cell, "grade")
        }
        if not stored or stored != released:
            raise CourseError(f"the gradebook does not have {self._name} as released: {again}")
        return {cell.name: cell.source for cell in notebooks[0].source_cells}

    def knows(self, student: str) -> bool:
        try:
            self._book.find_student(student)
        except MissingEntry:
            return False
        return True

    def score(self, student: str) -> float | None:
        """The total less any penalty, or None if the work has not been autograded."""
        try:
            return _score(self._notebook(student))
        except MissingEntry:
            return None

    def record(
        self,
        student: str,
        timestamp: datetime | None,
        result: Result,
        cells: list[NotebookNode],
        is_new_work: bool,
    ) -> float | None:
        """Store the result's scores, and a 0 for each written answer that `cells` leave blank.

        A manual mark always stays. The marker is asked again only if the marked work has changed.
        """
        if not self.knows(student):
            self._book.add_student(student)
        with self._book.db.no_autoflush:  # else SQLAlchemy warns of nbgrader's half-made rows
            self._book.update_or_create_submission(self._name, student, timestamp=timestamp)
        self._commit()
        notebook = self._notebook(student)
        blank = {
            nbgrader_field(cell, "grade_id")
            for cell in filter(utils.is_solution, cells)
            if nbgrader_field(cell, "checksum") == utils.compute_checksum(cell)
        }
        for grade in notebook.grades:
            score = 0.0 if grade.name in blank else result.cell_score(grade.name, grade.max_score)
            if grade.manual_score is None:
                grade.needs_manual_grade = score is None
            elif is_new_work or score != grade.auto_score:
                grade.needs_manual_grade = True
            grade.auto_score = score
        for comment in notebook.comments:
            comment.auto_comment = "No response." if comment.name in blank else None
        return self.settle(student)

    def settle(self, student: str) -> float | None:
        """Set the late penalty and commit. A due date, an extension or a mark may have changed."""
        notebook = self._notebook(student)
        self._book.db.flush()
        self._book.db.expire(notebook)
        late = notebook.assignment.total_seconds_late
        notebook.late_submission_penalty = self._late_plugin.penalty(student, notebook.score, late)
        score = _score(notebook)
        self._commit()
        return score

    def _commit(self) -> None:
        """Formgrader may change marks meanwhile, so read them anew. Cells are slow to read."""
        self._book.db.commit()
        for row in list(self._book.db):
            if not isinstance(row, BaseCell):
                self._book.db.expire(row)

    def _notebook(self, student: str) -> Any:
        return self._book.find_submission_notebook(self._name, self._name, student)


def _score(notebook: Any) -> float | None:
    if all(grade.auto_score is None for grade in notebook.grades):
        return None
    return float(notebook.score - (notebook.late_submission_penalty or 0))
