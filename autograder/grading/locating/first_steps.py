"""Learns from edits that fail. One that mends a part of a case is tried with a second edit."""

import math
from collections.abc import Mapping

from autograder.grading.locating.ranking import Lead, Ranking
from student_kit.checks.case import Failure, Outcome
from student_kit.checks.compare import differences

COMMON, _VERY_COMMON = 5.0, 3.5  # in rarity
_MOST_FIRST_STEPS = 4


class FirstSteps:
    def __init__(self, ranking: Ranking, rarity: Mapping[int, float]) -> None:
        self._ranking, self._rarity = ranking, rarity
        self._left_wrong: dict[Lead, int] = {}  # how many entries the best step of each leaves

    def learn(self, lead: Lead, edit: int, outcome: Outcome) -> bool:
        """Return whether the edit has mended a part of the case."""
        check, before = lead.target.check, lead.target.before
        if lead.first_step or isinstance(outcome, Failure):
            return False
        is_wrong = check.wrong_entries(outcome)
        if isinstance(before, Failure):
            # A second bug may spoil the values that the exception has kept from view. But many
            # edits merely avoid an exception.
            is_progress = self._rarity[edit] <= _VERY_COMMON
        else:
            was_wrong = check.wrong_entries(before)
            if not any(differences(before, outcome, check.case.tolerance)):
                lead.duds += 1
            elif is_wrong <= was_wrong:
                lead.effects += 1
            is_progress = is_wrong < was_wrong and not check.is_statistical
        if is_progress:
            self._build_on(lead, edit, len(is_wrong))
        return is_progress

    def _build_on(self, lead: Lead, edit: int, left_wrong: int) -> None:
        is_best = left_wrong < self._left_wrong.get(lead, math.inf)
        if is_best and self._rarity[edit] <= COMMON and len(self._left_wrong) < _MOST_FIRST_STEPS:
            self._left_wrong[lead] = left_wrong
            self._ranking.build_on(edit, lead.target, penalty=1 + len(self._left_wrong))
