"""Grading on Dask. A submission travels as data, so the machines share no disk."""

import atexit
import functools
import hashlib
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from autograder.course import layout
from autograder.course.settings import Options
from autograder.errors import CourseError
from autograder.files.replacing import replace_file
from autograder.grading import catalog
from autograder.grading.result import Result
from autograder.intake.submission import Submission

if TYPE_CHECKING:
    from autograder.grading.grader import Grader

Submit = Callable[[Submission, Path], Future[Result]]
Files = tuple[tuple[str, bytes], ...]  # by their paths in the course

_CONNECT_SECONDS = 30
_MAKING = threading.Lock()


@contextmanager
def connect(address: str, assignment: str, options: Options) -> Iterator[tuple[Submit, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise CourseError("--scheduler needs Dask: install the extra named dask") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CourseError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise CourseError(f"the Dask scheduler at {address} has no workers") from error
        executor = client.get_executor(pure=False)
        job = functools.partial(
            _grade, assignment, options, _files(assignment, options), _kit_digest()
        )
        yield functools.partial(executor.submit, job), sum(client.nthreads().values())


def _files(assignment: str, options: Options) -> Files:
    """What a Grader reads from the course. Files that were handed out travel with the work."""
    course = options.course
    notebook = layout.student_notebook(assignment, course)
    paths = {layout.usual_folder(assignment) / notebook.name: notebook}
    if catalog.course_file(assignment, course):
        graders = sorted(p for p in (course / catalog.GRADERS).rglob("*") if p.suffix != ".pyc")
        paths |= {path.relative_to(course): path for path in graders}
    return tuple((place.as_posix(), p.read_bytes()) for place, p in paths.items() if p.is_file())


def _grade(
    assignment: str, options: Options, files: Files, kit: str, submission: Submission, beside: Path
) -> Result:
    if kit != _kit_digest():
        raise CourseError("a Dask worker has another version of rlcourse; install the same one")
    with _MAKING:
        grader = _grader(assignment, options, files)
    return grader.grade(submission, beside)


@functools.cache
def _grader(assignment: str, options: Options, files: Files) -> "Grader":
    from autograder.grading.grader import Grader

    copy = tempfile.TemporaryDirectory(prefix="rlcourse-")
    atexit.register(copy.cleanup)
    for name, content in files:
        replace_file(Path(copy.name, name), content)
    grader = Grader.with_options(assignment, replace(options, course=Path(copy.name)))
    atexit.register(grader.close)
    hidden = (*grader.conditions.hidden, options.course.resolve())  # it may be on this machine too
    grader.conditions = replace(grader.conditions, hidden=hidden)
    return grader


@functools.cache
def _kit_digest() -> str:
    digest = hashlib.sha256()
    for package in layout.PACKAGE_NAMES:
        for path in sorted((layout.PACKAGES / package).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_text(encoding="utf-8").encode())  # whatever the line ends
    return digest.hexdigest()
