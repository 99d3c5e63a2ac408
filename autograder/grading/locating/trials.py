"""Runs edited code in a submission's worker, and counts the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autograder.grading.locating.check import Check
from autograder.worker.client import Worker
from autograder.worker.connection import WorkerLost
from student_kit.checks.case import STOPPED, Failure, Outcome, outcome_from_json
from student_kit.checks.verdict import Place
from student_kit.checks.wording import printable

# Work is counted in trials of a tiny case. One of a larger case counts as several.
_CALLS_IN_A_TRIAL = 1000
_COST_OF_A_HANG, _COST_OF_A_RESTART = 1000, 600
_SECONDS_FOR_A_SMALL_CASE = 1.0
_CONTEXT_LINES, _NAME_CHARS = 30, 80


class SearchFailed(Exception):
    """The worker could not edit this code."""


@dataclass(frozen=True, eq=False)
class Site:
    """A line that the worker can edit. `edits` has numbers and rarities, the least rare first."""

    place: Place
    ran_in: set[Check]
    edits: list[tuple[int, float]]


class Trials:
    """`handout` holds the code cells as they were handed out, whose code is never edited."""

    def __init__(self, worker: Worker, handout: Sequence[str]) -> None:
        self._cells = [cell.split("\n") for cell in worker.code.cells]
        self.spent = 0.0
        self.cost: dict[Check, float] = {}
        self._worker, self._handout = worker, list(handout)
        self._seconds = worker.conditions.limits.time_limit
        self._surveys: list[dict[str, Any]] = []
        self._is_ready = True

    def survey(
        self, edits: Sequence[int], failing: list[Check], passing: list[Check]
    ) -> list[Site]:
        checks = failing + passing
        request = self._request(edits, checks, self._seconds)
        request |= {"failing": len(failing), "handout": self._handout}
        reply = self._ask(request)
        if not reply:
            return []
        self._surveys.append(request)
        for check, calls in zip(checks, reply["work"], strict=True):
            self.cost[check] = max(self.cost.get(check, 1), 1 + int(calls) // _CALLS_IN_A_TRIAL)
        return [
            Site(
                self._place(site),
                ran_in={checks[at] for at in site["runs"]},
                edits=[(int(number), float(rarity)) for number, rarity in site["edits"]],
            )
            for site in reply["sites"]
        ]

    def run(self, edits: Sequence[int], check: Check, is_small: bool = False) -> Outcome:
        """A small case gets little time, and its loops few turns."""
        seconds = min(self._seconds, _SECONDS_FOR_A_SMALL_CASE) if is_small else self._seconds
        reply = self._ask(self._request(edits, [check], seconds) | {"is_small": is_small})
        outcome = outcome_from_json(reply) if reply else Failure(STOPPED, "")
        cost = self.cost.get(check, 1)
        if isinstance(outcome, Failure):  # an error mostly comes early
            cost = _COST_OF_A_HANG if outcome.kind == STOPPED else (2 + cost) / 3
        self.spent += cost
        return outcome

    def restart(self) -> None:
        self._worker.close()
        self._is_ready = False
        self.spent += _COST_OF_A_RESTART

    def _place(self, site: dict[str, Any]) -> Place:
        """The text comes from the submission itself, so the worker cannot show an edit."""
        lines = self._cells[site["cell"]]
        first, line, last = (len(lines) - int(from_end) for from_end in site["lines"])
        start = max(first, line - _CONTEXT_LINES)
        source = [printable(text) for text in lines[start - 1 : min(last, line + _CONTEXT_LINES)]]
        if not 0 <= line - start < len(source):
            raise SearchFailed("the worker named a line that does not exist")
        return Place(printable(str(site["function"]))[:_NAME_CHARS], line, start, tuple(source))

    def _request(self, edits: Sequence[int], checks: list[Check], seconds: float) -> dict[str, Any]:
        cases = [[vars(check.case), check.symbol] for check in checks]
        return {"edits": edits, "cases": cases, "each": seconds}

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        # A new worker numbers the edits as the old one did, once it has made the same surveys.
        requests, self._is_ready = [*([] if self._is_ready else self._surveys), request], True
        try:
            reply = [self._worker.ask_editor(r, r["each"] * len(r["cases"])) for r in requests][-1]
        except WorkerLost:
            self.restart()
            return {}
        if "problem" in reply:
            raise SearchFailed(str(reply["problem"]))
        return reply
