"""Judges an exercise again with a correct stand-in for a failed one that it builds on.

The stand-in is part of the reference. So it goes to a worker of its own, and all that leaves this
file of that worker's replies is whether a criterion passed, and whether there was a forgery.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias

from autograder.errors import GraderFault, Unreadable
from autograder.grading.result import Result, suspected
from autograder.grading.second_chances.parts import Parts
from autograder.grading.second_chances.passing import passes_in
from autograder.worker.client import NotConfined, Worker
from autograder.worker.machine import MachineFault
from autograder.worker.submitted_code import StandIn
from student_kit.checks.answer_key import CriterionKey, ExerciseKey
from student_kit.checks.case import NOT_STARTED
from student_kit.checks.judge import all_needs
from student_kit.checks.verdict import CriterionVerdict, ExerciseVerdict

WorkerMaker: TypeAlias = Callable[[Sequence[StandIn], float], Worker]  # takes its seconds too


class _OutOfTime(Exception):
    pass


def followed_through(
    result: Result, key: Sequence[ExerciseKey], parts: Parts, make: WorkerMaker, seconds: float
) -> Result:
    """Return the result with the better verdict on each criterion."""
    verdicts = {verdict.name: verdict for verdict in result.exercises}
    with closing(_Retrial(make, seconds)) as retrial:
        judging = _Judging(key, verdicts, parts, retrial)
        # An exercise may also run a later one, as the PPO buffer's storage runs its advantages.
        # That one must first have had its own second chance.
        turns = [(e, key[:at]) for at, e in enumerate(key)] + [(e, key) for e in key]
        try:
            for exercise, others in turns:
                judging.again(exercise, others)
        except (NotConfined, _OutOfTime) as error:
            why = "needs a confined worker" if isinstance(error, NotConfined) else "ran out of time"
            note = (
                f"Follow-through {why}. So {exercise.name} and later exercises may have lost "
                "points for a fault in another exercise."
            )
            result = replace(result, notes=[*result.notes, note], needs_review=True)
    exercises = [
        replace(v, fix_first=[name for name in v.fix_first if not verdicts[name].passed])
        for v in verdicts.values()
    ]
    # A worker's own words could quote its stand-ins.
    signs = ["it did so during follow-through"] * retrial.saw_forgery
    return suspected(replace(result, exercises=exercises), signs)


class _Retrial:
    """Keeps one worker for as long as the stand-ins are the same. All share one time limit."""

    def __init__(self, make: WorkerMaker, seconds: float) -> None:
        self._make, self._deadline = make, time.monotonic() + seconds
        self._worker: Worker | None = None
        self.saw_forgery = False

    def passes(self, stand_ins: Sequence[StandIn], owner: ExerciseKey, key: CriterionKey) -> bool:
        worker = self._worker_with(stand_ins)
        try:
            passed = passes_in(worker, owner, key)
        except (GraderFault, Unreadable):
            if time.monotonic() < self._deadline:
                raise
            raise _OutOfTime from None
        if worker.troubles and not passed:
            raise MachineFault("it was short of memory or of disk space")
        return passed

    def close(self) -> None:
        if self._worker:
            with closing(self._worker):
                self.saw_forgery |= bool(self._worker.signs_of_forgery())

    def _worker_with(self, stand_ins: Sequence[StandIn]) -> Worker:
        if self._worker is None or self._worker.stand_ins != stand_ins:
            self.close()
            if (seconds := self._deadline - time.monotonic()) <= 0:
                raise _OutOfTime
            self._worker = self._make(stand_ins, seconds)
        return self._worker


class _Judging:
    """Improves `verdicts` in place."""

    def __init__(
        self,
        key: Sequence[ExerciseKey],
        verdicts: dict[str, ExerciseVerdict],
        parts: Parts,
        retrial: _Retrial,
    ) -> None:
        self._by_name = {exercise.name: exercise for exercise in key}
        self._verdicts, self._parts, self._retrial = verdicts, parts, retrial
        self._tried: dict[str, tuple[StandIn, ...]] = {}

    def again(self, exercise: ExerciseKey, others: Sequence[ExerciseKey]) -> None:
        name, verdict = exercise.name, self._verdicts[exercise.name]
        if verdict.passed:
            return
        failed = tuple(other.name for other in others if self._may_be_cause(other, exercise))
        stand_ins = self._parts.stand_ins(failed, name)
        if not stand_ins or stand_ins == self._tried.get(name):
            return
        self._tried[name] = stand_ins
        passed = {
            key.name: self._retrial.passes(stand_ins, exercise, key)
            for key, before in zip(exercise.criteria, verdict.criteria, strict=True)
            if self._may_gain(name, before, stand_ins)
        }
        # Correct methods do not fit a class that stores its data in its own way.
        fits = any(passed.values()) or all(stand_in.is_whole for stand_in in stand_ins)
        ruled_out = tuple(part for part in failed if fits and self._parts.is_apart(part, name))
        criteria = [
            _better(c, passed[c.name], failed, ruled_out) if c.name in passed else c
            for c in verdict.criteria
        ]
        self._verdicts[name] = replace(verdict, criteria=criteria)

    def _may_be_cause(self, other: ExerciseKey, exercise: ExerciseKey) -> bool:
        """Only what the lesson builds on gets a stand-in, and only while it loses points itself."""
        verdict = self._verdicts[other.name]
        if verdict.passed or not self._parts.can_stand_in(other.name, exercise.name):
            return False
        if any(other is need for need in all_needs(exercise, self._by_name)):
            return True
        pairs = zip(other.criteria, verdict.criteria, strict=True)
        lost = (c.name for c in self._verdicts[exercise.name].criteria if not c.passed)
        return any(key.basic and not judged.passed for key, judged in pairs) and any(
            self._parts.runs(exercise.name, criterion, other.name) for criterion in lost
        )

    def _may_gain(self, name: str, verdict: CriterionVerdict, stand_ins: Sequence[StandIn]) -> bool:
        failure = verdict.failure
        stub = failure.function if failure and failure.kind == NOT_STARTED else ""
        if verdict.passed or self._parts.stays_unwritten(stub, name, stand_ins):
            return False
        return self._parts.runs(name, verdict.name, name)  # or the stand-in alone would pass it


def _better(
    verdict: CriterionVerdict, passed: bool, failed: tuple[str, ...], ruled_out: tuple[str, ...]
) -> CriterionVerdict:
    if passed:
        return CriterionVerdict(verdict.name, verdict.title, verdict.points, kept_with=failed)
    is_explained = verdict.is_stub or (verdict.location and verdict.location.is_proven)
    return verdict if is_explained else replace(verdict, fails_with=ruled_out)
