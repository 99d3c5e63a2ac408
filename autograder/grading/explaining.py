"""Adds round numbers and the line to the feedback, after the score is fixed."""

import functools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.errors import GraderFault, Unreadable
from autograder.grading.draw import Draw
from autograder.grading.keys import probe_all
from autograder.grading.locating.locations import is_editable, locations, rules_of
from autograder.grading.locating.progress import Progress
from autograder.grading.locating.search import search
from autograder.grading.locating.trials import SearchFailed, Trials
from autograder.grading.result import NOT_NEEDED, Result
from autograder.grading.rubric import Assignment
from autograder.worker.client import Worker
from autograder.worker.confinement import OF_THE_KERNEL
from student_kit.checks.answer_key import CriterionKey, ExerciseKey
from student_kit.checks.case import STOPPED, Failure, Outcome
from student_kit.checks.evidence import Evidence
from student_kit.checks.judge import run_cases
from student_kit.checks.verdict import CriterionVerdict, ExerciseVerdict, Location

_STOPPED = "stopped early"
_log = logging.getLogger(__name__)


class Explainer:
    """`handout` holds the code cells as they were handed out."""

    def __init__(
        self, assignment: Assignment, key: Sequence[ExerciseKey], handout: list[str], search: bool
    ) -> None:
        self._assignment, self._key, self._handout = assignment, key, handout
        self._may_search = search
        self._on_paper = functools.cache(self._paper_key)

    def explain(self, result: Result, outcomes: Mapping[int, Outcome], worker: Worker) -> Result:
        """`outcomes` has those of the hidden cases, by the id of each case."""
        try:
            verdicts, state = self._explained(result, outcomes, worker)
        except Exception:  # such as a course's criterion that cannot make its cases on paper
            _log.warning("A fault could not be explained. The score stands.", exc_info=True)
            verdicts, state = result.exercises, _STOPPED
        return replace(result, exercises=verdicts, line_search=state)

    def _explained(
        self, result: Result, outcomes: Mapping[int, Outcome], worker: Worker
    ) -> tuple[list[ExerciseVerdict], str]:
        # Plain numbers come first, while no edited code has run in the worker.
        verdicts = [
            replace(v, criteria=[self._plainer(e.name, c, worker) for c in v.criteria])
            for e, v in zip(self._key, result.exercises, strict=True)
        ]
        found, state = self._locate(verdicts, outcomes, worker)
        verdicts = [
            replace(v, criteria=[replace(c, location=found.get(c.name)) for c in v.criteria])
            for v in verdicts
        ]
        return verdicts, state

    def _locate(
        self, verdicts: list[ExerciseVerdict], outcomes: Mapping[int, Outcome], worker: Worker
    ) -> tuple[dict[str, Location], str]:
        if all(c.passed or c.mistake or not is_editable(c) for v in verdicts for c in v.criteria):
            return {}, NOT_NEEDED
        if not self._may_search:
            return {}, "off: the course has switched it off"
        if not worker.protections_off.keys().isdisjoint(OF_THE_KERNEL):
            return {}, "off: it needs a confined worker, which this grader does not have"
        progress = Progress(
            Trials(worker, self._handout), list(rules_of(self._key, verdicts, outcomes))
        )
        try:
            search(progress)
        except (GraderFault, Unreadable, SearchFailed, ValueError, TypeError, LookupError) as error:
            _log.debug("the search for the line stopped", exc_info=error)  # or a reply was forged
            return locations(progress), _STOPPED
        return locations(progress), "done"

    def _plainer(
        self, exercise: str, verdict: CriterionVerdict, worker: Worker
    ) -> CriterionVerdict:
        """Show a paper case in place of the hidden one, if it goes wrong in the same way."""
        hidden = verdict.evidence
        if not hidden or verdict.is_stub or (hidden.failure and hidden.failure.kind == STOPPED):
            return verdict
        owner, paper = self._on_paper(exercise, verdict.name)
        try:
            run = run_cases(paper, owner, worker.run)
        except (GraderFault, Unreadable):
            return verdict
        alike = (
            at for at, evidence in run.failed.items() if _symptom(evidence) == _symptom(hidden)
        )
        return (
            verdict
            if (at := next(alike, None)) is None
            else replace(verdict, evidence=run.evidence_at(at))
        )

    def _paper_key(self, exercise: str, name: str) -> tuple[ExerciseKey, CriterionKey]:
        owner = next(key for key in self._key if key.name == exercise)
        rubric = self._assignment.find(exercise)
        cases = list(next(c for c in rubric.criteria if c.name == name).cases(Draw("paper", name)))
        outcomes = probe_all(cases, owner.symbol, {owner.symbol: rubric.reference}, "simulated")
        records = {at: made for at, made in enumerate(outcomes) if not isinstance(made, Failure)}
        key = next(key for key in owner.criteria if key.name == name)
        return owner, replace(
            key, cases=[cases[at] for at in records], expected=[*records.values()]
        )


def _symptom(evidence: Evidence) -> object:
    if evidence.failure:
        return evidence.failure.kind, evidence.failure.lines
    return evidence.case.probe, {difference.label for difference in evidence.differences}
