"""A released notebook, and the files that an instructor hands out beside it, such as data."""

import functools
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from autograder.course import layout
from autograder.errors import CourseError
from autograder.intake.reading import Notebook, read_course_notebook

_log = logging.getLogger(__name__)


def beside(notebook: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(notebook.parent.rglob("*")):
        name = path.relative_to(notebook.parent)
        is_litter = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and path != notebook and not is_litter:
            yield name.as_posix(), path.read_bytes()


def _for_grading(notebook: Path, course: Path) -> dict[str, bytes]:
    """Student code must not get a file that a handout would refuse to hold."""
    files = dict(beside(notebook))
    if files:
        from autograder.handout.leaks import reasons_to_withhold  # few courses need it

        for name, reason in reasons_to_withhold(files, [notebook.stem], course).items():
            _log.warning("Student code does not get a file of %s: %s", notebook.parent, reason)
            del files[name]
    return files


def read_handout(
    assignment: str, course: Path, folder: str = layout.ASSIGNMENTS, *, is_run: bool = True
) -> Notebook:
    """Return the notebook as the course released it, or else as the kit has it.

    Unless student code `is_run` with its files, they are not searched for leaks.
    """
    released = course / folder / assignment / f"{assignment}.ipynb"
    places = (
        released,
        layout.student_notebook(assignment, course),
        layout.student_notebook(assignment),
    )
    if not (path := next(filter(Path.is_file, places), None)):
        raise CourseError(f"there is no {released}; run `rlcourse build {assignment}`")
    files = functools.cache(lambda: _for_grading(path, course) if is_run else dict(beside(path)))
    return replace(read_course_notebook(path), assignment=assignment, files=files)
