"""Grades submissions of one assignment, with one answer key and one warm parent for all."""

import functools
import logging
import math
import sys
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

import torch

from autograder.course import layout
from autograder.course.settings import DEFAULT_SEED, Limits, Options
from autograder.errors import CourseError
from autograder.grading import catalog
from autograder.grading.explaining import Explainer
from autograder.grading.keys import hidden_key
from autograder.grading.result import Result, suspected, ungraded, was_stopped
from autograder.grading.second_chances import earlier_code
from autograder.grading.second_chances.follow_through import followed_through
from autograder.grading.second_chances.parts import Parts
from autograder.handout.supporting import read_handout
from autograder.intake.cells import is_answer, is_experiment, is_test, nbgrader_field
from autograder.intake.submission import Submission, notebook_code, read_submission
from autograder.intake.unanswered import is_unanswered
from autograder.worker.client import Conditions, Worker
from autograder.worker.confinement import Mode
from autograder.worker.launchers import StartMethod, make_launcher, method_for
from autograder.worker.machine import MachineFault
from autograder.worker.submitted_code import Code, StandIn, TestCellOutcome
from student_kit.checks.answer_key import ExerciseKey
from student_kit.checks.case import Case, Outcome
from student_kit.checks.faults import folded
from student_kit.checks.judge import judge
from student_kit.checks.verdict import ExerciseVerdict
from student_kit.checks.wording import printable
from student_kit.gpu import GpuKind

_MAX_NOTES = 12
_log = logging.getLogger(__name__)


class Grader:
    """Several threads may grade at once. Close it, or use it as a context manager."""

    def __init__(
        self,
        assignment: str,
        *,
        seed: int = DEFAULT_SEED,
        gpu: GpuKind = "simulated",
        limits: Limits | None = None,
        confinement: Mode = "auto",
        start_method: StartMethod | None = None,
        course: Path = layout.ROOT,
        line_search: Literal["on", "off"] = "on",
    ) -> None:
        self.assignment = catalog.load(assignment, course)
        if gpu == "cuda" and not torch.cuda.is_available():
            raise CourseError("the device cuda needs a GPU, and torch finds none on this machine")
        self.conditions = Conditions(gpu, limits or Limits(), confinement, (course.resolve(),))
        self.handout = read_handout(assignment, course)
        self._warning = threading.Lock()  # never released, so that only one thread warns
        # The launcher comes first, to warm up while the key is made.
        self._launcher = make_launcher(method_for(start_method, gpu))
        try:
            self.key = hidden_key(self.assignment, seed, gpu)
            given = [cell["source"] for cell in self.handout.cells if cell["cell_type"] == "code"]
            self._explainer = Explainer(self.assignment, self.key, given, line_search == "on")
            self._parts = Parts(self.assignment, self.key)
            if "torch._dynamo" in sys.modules:  # the reference made an optimizer, so answers will
                self.conditions = replace(self.conditions, optimizers=True)
            if confinement == "required" and (off := self.protections_off()):
                raise CourseError(f"confinement is required, but {_describe(off)}")
        except BaseException:
            self.close()
            raise

    @classmethod
    def with_options(cls, assignment: str, options: Options) -> Self:
        settings = dict(vars(options))
        return cls(assignment, gpu=settings.pop("device"), **settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._launcher.close()

    def protections_off(self) -> dict[str, str]:
        """Start a worker, and return the reason for each protection that it lacks."""
        with closing(Worker(self._launcher, Code([]), [], self.conditions)) as worker:
            worker.start()
        return worker.protections_off

    def grade_file(self, file: str | Path) -> Result:
        """Grade a notebook, a script, an archive or a folder. A failure is never a 0."""
        try:
            submission = read_submission(Path(file), self.handout, self.conditions.limits)
        except Exception as error:
            return replace(self._ungraded(error), file=str(file))
        return replace(self.grade(submission, beside=Path(file)), file=str(file))

    def grade(
        self,
        submission: Submission,
        beside: Path | None = None,
        key: Sequence[ExerciseKey] | None = None,
    ) -> Result:
        """`beside` is the submitted file. Its folder is hidden, as it may hold others' work.

        `key` is an answer key to use in place of the hidden one. The result then has no lines,
        and no follow-through.
        """
        try:
            try:
                return self._grade_as_seen(submission, beside, key)
            except MachineFault:
                return self._grade_as_seen(submission, beside, key)
        except Exception as error:
            return self._ungraded(error)

    def _grade_as_seen(
        self, submission: Submission, beside: Path | None, key: Sequence[ExerciseKey] | None
    ) -> Result:
        neighbours = [beside.resolve().parent] if beside else []
        conditions = replace(self.conditions, hidden=(*self.conditions.hidden, *neighbours))
        try:
            result = self._grade(submission, conditions, key)
            for end in submission.afterthoughts if key is None else ():
                result = self._with_cells_up_to(end, submission, conditions, result)
        except (OSError, MemoryError) as error:  # ours: the worker's errors come as replies
            raise MachineFault(str(error) or "its memory is full") from error
        return result

    def _with_cells_up_to(
        self, end: int, submission: Submission, conditions: Conditions, best: Result
    ) -> Result:
        cells, symbols = submission.code.cells, [exercise.symbol for exercise in self.key]
        code = replace(submission.code, cells=cells[:end])
        with closing(Worker(self._launcher, code, symbols, conditions)) as worker:
            if not earlier_code.passes_more(worker, self.key, best):
                return best
        earlier = self._grade(replace(submission, code=code), conditions, None)
        return earlier_code.better(best, earlier, cells[end])

    def _grade(
        self, submission: Submission, conditions: Conditions, key: Sequence[ExerciseKey] | None
    ) -> Result:
        code, symbols = submission.code, [e.symbol for e in (self.key if key is None else key)]
        outcomes: dict[int, Outcome] = {}

        def run(case: Case, symbol: str, exercise: str) -> Outcome:
            outcomes[id(case)] = outcome = worker.run(case, symbol, exercise)
            return outcome

        with closing(Worker(self._launcher, code, symbols, conditions)) as worker:
            result = self._result(submission, worker, judge(self.key if key is None else key, run))
            left_out = set(worker.loader.left_out)  # the search must have no say in a score
            if key is None:
                result = self._explainer.explain(result, outcomes, worker)
        if key is None:
            make = functools.partial(self._worker_with_stand_ins, worker, left_out)
            seconds = conditions.limits.total_time_limit
            result = followed_through(result, self.key, self._parts, make, seconds)
            result = replace(result, exercises=folded(self.key, result.exercises))
        if worker.protections_off and self._warning.acquire(blocking=False):
            _log.warning("Grading goes on, but %s.", _describe(worker.protections_off))
        earned = any(exercise.score for exercise in result.exercises)
        if earned and is_unanswered(code, self.handout.cells, self.assignment.symbols):
            return suspected(result, ["it earns points although every stub is untouched"])
        return result

    def _worker_with_stand_ins(
        self, first: Worker, left_out: set[int], stand_ins: Sequence[StandIn], seconds: float
    ) -> Worker:
        code, limits = first.code, replace(first.conditions.limits, total_time_limit=seconds)
        if code.is_script:  # it need not define the helpers that the reference uses
            given = [c for c in self.handout.cells if not (is_answer(c) or is_experiment(c))]
            code, left_out = replace(code, cells=[*notebook_code(given).cells, *code.cells]), set()
        conditions, symbols = replace(first.conditions, limits=limits), [e.symbol for e in self.key]
        worker = Worker(self._launcher, code, symbols, conditions, stand_ins)
        worker.loader.left_out |= left_out
        return worker

    def _result(
        self, submission: Submission, worker: Worker, exercises: list[ExerciseVerdict]
    ) -> Result:
        signs = worker.signs_of_forgery()
        test_cells = {name: worker.run_test(text) for name, text in submission.code.tests.items()}
        imports = _import_notes(worker.loader.missing, exercises)
        notes = [*imports, *submission.notes, *worker.loader.problems, *worker.loader.remarks]
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"... and {len(notes) - _MAX_NOTES} more notes."]
        lost_in_cells = self._lost_points_in(test_cells)
        lost_points = lost_in_cells or not all(exercise.passed for exercise in exercises)
        if lost_points and worker.troubles:
            raise MachineFault(min(worker.troubles))
        doubts = (
            submission.is_doubtful,
            imports,
            worker.loader.problems,
            any(map(was_stopped, exercises)),
            any(outcome.stopped for outcome in test_cells.values()),
            # A test cell may depend on a call that the worker skipped, such as train(agent).
            lost_in_cells and worker.loader.left_out,
        )
        result = Result(
            file="",
            status="graded",
            max_score=self.assignment.max_score,
            gpu=self.conditions.gpu,
            needs_review=submission.needs_review or (lost_points and any(doubts)),
            notes=notes,
            exercises=exercises,
            test_cells=test_cells,
        )
        return suspected(result, signs)

    def _lost_points_in(self, test_cells: dict[str, TestCellOutcome]) -> bool:
        points = {
            nbgrader_field(cell, "grade_id"): nbgrader_field(cell, "points")
            for cell in filter(is_test, self.handout.cells)
        }
        return any(
            outcome.falls_short_of(float(points.get(name, math.inf)))
            for name, outcome in test_cells.items()
        )

    def _ungraded(self, error: Exception) -> Result:
        return ungraded(error, self.assignment.max_score, self.conditions.gpu)


def _import_notes(missing: set[str], exercises: list[ExerciseVerdict]) -> list[str]:
    if missing:
        return [
            f"The code imports {printable(', '.join(sorted(missing)))}, which the grader does not "
            "have. The instructor can install it, and grade again with `autograde --force`."
        ]
    # The package may be there in another version, or lack one that it needs itself.
    failures = (c.failure for exercise in exercises for c in exercise.criteria if c.failure)
    failed = (f for f in failures if f.kind in ("ImportError", "ModuleNotFoundError"))
    return [printable(f"An import failed: {failure.message}") for failure in failed][:1]


def _describe(off: dict[str, str]) -> str:
    reasons = "; ".join(dict.fromkeys(off.values()))
    return f"these protections are off: {', '.join(off)} ({reasons})"
