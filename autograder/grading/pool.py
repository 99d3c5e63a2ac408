"""Grades many submissions at a time, on this machine's threads or on a Dask cluster."""

import functools
import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from autograder.course.settings import Options
from autograder.errors import CourseError, GraderFault
from autograder.grading.cluster import Submit, connect
from autograder.grading.outline import outline
from autograder.grading.result import Result, ungraded
from autograder.handout.supporting import read_handout
from autograder.intake.cells import Cell
from autograder.intake.reading import Notebook
from autograder.intake.submission import Submission, read_submission
from autograder.worker.launchers import make_launcher, method_for

Key = TypeVar("Key")

_WAITING_PER_JOB = 2  # enough to keep each job busy, and few enough to keep memory flat
_REMEMBERED = 64  # results, for identical work; with all of them, memory would grow with the class


@dataclass(frozen=True)
class Pool:
    """`tests` are the instructor's own test cells."""

    assignment: str
    options: Options
    jobs: int = 1
    scheduler: str | None = None
    tests: dict[str, str] = field(default_factory=dict)
    handout: Notebook | None = None

    def grade(self, work: Iterable[tuple[Key, Path]]) -> Iterator[tuple[Key, Result, list[Cell]]]:
        """Yield each result as it comes, with the cells to show beside it."""
        max_score = outline(self.assignment, self.options.course).max_score
        gpu = self.options.device
        handout = self.handout or read_handout(self.assignment, self.options.course)
        running: dict[Future[Result], list[tuple[Key, list[Cell]]]] = {}

        def finished() -> Iterator[tuple[Key, Result, list[Cell]]]:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    result = future.result()
                except CourseError:
                    raise
                except Exception as error:  # the cluster lost a machine on every try
                    result = ungraded(GraderFault(f"the cluster failed: {error!r}"), max_score, gpu)
                for key, cells in running.pop(future):
                    yield key, result.weighted(handout.cells), cells

        with ExitStack() as stack:

            @functools.cache
            def start() -> tuple[Submit, int]:  # only once there is work
                submit, jobs = self._start(stack)
                return _once_for_identical_work(submit), jobs

            for key, path in work:
                submit, jobs = start()
                try:
                    submission = read_submission(path, handout, self.options.limits)
                except Exception as error:
                    yield key, ungraded(error, max_score, gpu).weighted(handout.cells), []
                    continue
                code = replace(submission.code, tests=self.tests)
                future = submit(replace(submission, code=code, cells=[]), path)
                running.setdefault(future, []).append((key, submission.cells))
                while sum(map(len, running.values())) >= jobs * _WAITING_PER_JOB:
                    yield from finished()
            while running:
                yield from finished()

    def _start(self, stack: ExitStack) -> tuple[Submit, int]:
        if self.scheduler:
            return stack.enter_context(connect(self.scheduler, self.assignment, self.options))
        if method_for(self.options.start_method, self.options.device) == "fork":
            stack.enter_context(closing(make_launcher("fork")))  # both import torch at one time
        from autograder.grading.grader import Grader

        threads = ThreadPoolExecutor(self.jobs)
        grader = stack.enter_context(Grader.with_options(self.assignment, self.options))
        stack.callback(threads.shutdown, cancel_futures=True)
        return lambda submission, path: threads.submit(grader.grade, submission, path), self.jobs


def _once_for_identical_work(submit: Submit) -> Submit:
    """Untouched notebooks and copies share a result. What could not be graded is tried again."""
    recent: dict[bytes, Future[Result]] = {}  # the least recently used first

    def shared(submission: Submission, path: Path) -> Future[Result]:
        digest = hashlib.sha256(ascii(submission).encode()).digest()
        future = recent.pop(digest, None)
        if not future or (future.done() and (future.exception() or future.result().score is None)):
            future = submit(submission, path)
        recent[digest] = future
        if len(recent) > _REMEMBERED:
            del recent[next(iter(recent))]
        return future

    return shared
