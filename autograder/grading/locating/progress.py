"""What the search has mended so far, and how much work it may still do."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from autograder.grading.locating.check import Check, Rule
from autograder.grading.locating.ranking import Lead
from autograder.grading.locating.trials import Site, Trials

BUDGET = 20_000  # in trials
_SHARE_BEHIND_A_NAME = 0.2  # of the budget


@dataclass(frozen=True)
class Mend:
    edits: tuple[int, ...]
    rules: list[Rule]
    rarity: float = 0.0


@dataclass
class Progress:
    trials: Trials
    rules: Sequence[Rule]
    mends: list[Mend] = field(default_factory=list)
    site_of: dict[int, Site] = field(default_factory=dict)
    leads: list[Lead] = field(default_factory=list)  # of the latest round

    @property
    def open(self) -> list[Rule]:
        mended = {rule for mend in self.mends for rule in mend.rules}
        return [rule for rule in self.rules if rule.failing and rule not in mended]

    @property
    def kept(self) -> list[int]:
        return [edit for mend in self.mends for edit in mend.edits]

    @property
    def budget(self) -> float:
        """If named mistakes can cost all that is still open, a further bug is less likely."""
        named = {rule.mistake for rule in self.open}
        if all(rule.mistake or rule.suspects & named for rule in self.open):
            return self.budget_for(BUDGET * _SHARE_BEHIND_A_NAME)
        return BUDGET

    @property
    def is_over(self) -> bool:
        return self.trials.spent > BUDGET or all(rule.mistake for rule in self.open)

    def budget_for(self, more_trials: float) -> float:
        return min(BUDGET, self.trials.spent + more_trials)

    def passes(self, edits: Sequence[int], checks: Sequence[Check]) -> bool:
        return all(check.is_met_by(self.trials.run(edits, check)) for check in checks)

    def keep(self, mend: Mend) -> None:
        """An earlier mend was only a patch if this one does without it."""
        for earlier in list(self.mends):
            without = [*(edit for edit in self.kept if edit not in earlier.edits), *mend.edits]
            rules = earlier.rules + mend.rules
            if self.passes(without, [check for rule in rules for check in rule.checks]):
                self.mends.remove(earlier)
                mend = replace(mend, rules=rules)
        self.mends.append(mend)
