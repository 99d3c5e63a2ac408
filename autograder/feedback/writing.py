"""Brings the pages of a class up to date, for the commands of rlcourse."""

import functools
import logging
import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import TYPE_CHECKING

import cloudpickle
from nbgrader.converters import GenerateFeedback
from nbgrader.coursedir import CourseDirectory

from autograder.course.folder import CourseFolder
from autograder.course.nbgrader_command import run_nbgrader
from autograder.course.settings import default_jobs
from autograder.grading import catalog

if TYPE_CHECKING:
    from autograder.feedback.page import Pages

_PAGES_WORTH_A_PROCESS = 300  # starting one takes as long as these
_PAGES_IN_A_MESSAGE = 20
_QUIET = logging.getLogger(__name__)
_QUIET.setLevel(logging.ERROR)


def refresh(
    course: CourseFolder,
    assignment: str,
    students: Iterable[str],
    track: Callable[[list[str]], Iterable[str]] = iter,
) -> None:
    """Afterwards, each of these students who is autograded has a page that is up to date."""
    graded = [s for s in students if any(course.autograded(s, assignment).glob("*.ipynb"))]
    if not graded:
        return
    if assignment not in catalog.names(course.root):
        run_nbgrader(course.root, "generate_feedback", assignment, "--force")
        return
    stock = GenerateFeedback(course.directories, config=course.directories.config, log=_QUIET)
    with ExitStack() as stack:
        written = _write_on_all_cores(course, assignment, graded, stack)
        for student, _ in zip(track(graded), written, strict=True):
            stock.init_assignment(assignment, student)  # copies what the exchange needs
            stock.set_permissions(assignment, student)


def _write_on_all_cores(
    course: CourseFolder, assignment: str, students: list[str], stack: ExitStack
) -> Iterator[None]:
    """Yield once for each student, in order, when their page is written."""
    processes = min(default_jobs(), len(students) // _PAGES_WORTH_A_PROCESS)
    if processes < 2:
        from autograder.feedback.page import Pages  # which takes seconds to import

        pages = Pages(course, stack.enter_context(course.gradebook()), assignment)
        return map(pages.write, students)
    # A fork is unsafe once there are threads. A course's config may hold classes of its own.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    stack.callback(pool.shutdown, cancel_futures=True)
    settings = course.directories.trait_values(config=True) | {"config": course.directories.config}
    write = functools.partial(_write, cloudpickle.dumps(settings), assignment)
    return pool.map(write, students, chunksize=_PAGES_IN_A_MESSAGE)


def _write(settings: bytes, assignment: str, student: str) -> None:
    _pages(settings, assignment).write(student)


@functools.cache
def _pages(settings: bytes, assignment: str) -> "Pages":
    from autograder.feedback.page import Pages

    course = CourseFolder(CourseDirectory(**cloudpickle.loads(settings)))
    return Pages(course, course.gradebook(), assignment)
