"""The code as one round of the search finds it: what fails, what passes, and what can be edited."""

from collections.abc import Sequence

from autograder.grading.locating.check import Check, Rule
from autograder.grading.locating.progress import Progress
from autograder.grading.locating.ranking import Target
from student_kit.checks.case import Failure, Outcome
from student_kit.checks.compare import differences


class Survey:
    """Every run has the edits that were kept and those that are `assumed`, besides its own."""

    def __init__(self, progress: Progress, assumed: Sequence[int]) -> None:
        self._progress, self._trials = progress, progress.trials
        self._kept = [*progress.kept, *assumed]
        self._unsteady: set[Target] = set()  # their outcomes vary, even in a new worker
        failing = {rule: self._first_failing(rule) for rule in progress.open}
        self.sound = [rule for rule in progress.rules if rule not in failing]
        passing = [rule.checks[0] for rule in self.sound]
        self.sites = self._trials.survey(self._kept, list(failing.values()), passing)
        self.targets = [
            Target(rule, check, self.run((), check), self._trials.cost.get(check, 1))
            for rule, check in failing.items()
        ]
        self.passing_costs = {check: self._trials.cost.get(check, 1) for check in passing}
        self.rarity = {edit: rarity for site in self.sites for edit, rarity in site.edits}
        progress.site_of |= {edit: site for site in self.sites for edit, _ in site.edits}

    def run(self, edits: Sequence[int], check: Check) -> Outcome:
        return self._trials.run([*self._kept, *edits], check, is_small=True)

    def meets(self, edits: Sequence[int], check: Check) -> bool:
        """Try one small case, with little time."""
        return check.is_met_by(self.run(edits, check))

    def passes(self, edits: Sequence[int], checks: Sequence[Check]) -> bool:
        """Try cases of any size, with the time that grading gives them."""
        return self._progress.passes([*self._kept, *edits], checks)

    def cheap_sound_checks(self, edit: int) -> list[Check]:
        """Return passing cases that run the edit's line, the cheapest first."""
        ran, cost = self._progress.site_of[edit].ran_in, self._trials.cost
        firsts = (rule.checks[0] for rule in self.sound if rule.checks[0] in ran)
        return sorted(firsts, key=lambda check: cost.get(check, 1))

    def first_broken(self, edits: Sequence[int]) -> Check | None:
        """Return a case that passed without the edits, and fails with them."""
        functions = {self._progress.site_of[edit].place.function for edit in edits}
        ran = {c for site in self.sites if site.place.function in functions for c in site.ran_in}
        users = {rule.exercise for rule in self._progress.rules if not ran.isdisjoint(rule.checks)}
        sound = [rule for rule in self.sound if rule.exercise in users]
        # Small cases first, since most edits that break something break those.
        checks = [rule.checks[0] for rule in sound] + [c for r in sound for c in r.checks[1:]]
        return next((check for check in checks if not self.passes(edits, [check])), None)

    def control(self, target: Target) -> bool:
        """Run without a new edit. Restart the worker if an edit has left something behind."""
        if target in self._unsteady or self._is_as_before(target):
            return True
        self._trials.restart()
        if not self._is_as_before(target):
            self._unsteady.add(target)
        return target in self._unsteady

    def _is_as_before(self, target: Target) -> bool:
        now, before = self.run((), target.check), target.before
        if isinstance(now, Failure) or isinstance(before, Failure):
            return getattr(now, "kind", None) == getattr(before, "kind", None)
        return not any(differences(before, now, target.check.case.tolerance))

    def _first_failing(self, rule: Rule) -> Check:
        assert rule.failing
        failed = (check for check in rule.checks if not self.passes((), [check]))
        return next(failed, rule.failing) if self._kept else rule.failing
