"""Tries edits in turn, and decides whether they have mended a fault."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from autograder.grading.locating.check import Check, Rule
from autograder.grading.locating.ranking import Lead, Ranking, Target
from autograder.grading.locating.trials import BUDGET, Site, Trials
from student_kit.checks.case import Failure, Outcome
from student_kit.checks.compare import differences

_MOST_ROUNDS = 4
_SHARE_BEHIND_A_NAME = 0.2  # of the budget
_MOST_FIRST_STEPS = 4  # edits that mend a part of a case, and are then tried with a second edit
_TRIALS_BETWEEN_CONTROLS = 200
_MOST_RESTARTS_FOR_A_SITE = 2
_MOST_REPAIRS = 3  # edits that mend a case and break another, and are then tried with a second edit
# For an edit that mends more than the one that was found: so much further in rank, or in trials.
_LOOK_FURTHER, _TRIALS_FURTHER = 1.5, 1500
_TRIALS_ON_THE_LINE, _TRIALS_FOR_A_SIMPLER_EDIT = 1200, 300
_SIMPLER, _COMMON, _VERY_COMMON = 0.75, 5.0, 3.5  # in rarity
_MOST_ASSUMPTIONS, _PATIENCE, _TRIALS_ON_AN_ASSUMPTION, _FEW_CHECKS = 2, 800, 3500, 4

Trial: TypeAlias = tuple[float, Lead, tuple[int, ...]]


@dataclass(frozen=True)
class Mend:
    edits: tuple[int, ...]
    rules: list[Rule]
    rarity: float = 0.0


@dataclass
class Search:
    """Each round keeps the edits of the rounds before, so a second bug does not hide behind one."""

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
            return min(BUDGET, self.trials.spent + BUDGET * _SHARE_BEHIND_A_NAME)
        return BUDGET

    def run(self) -> None:
        for _ in range(_MOST_ROUNDS):
            if self.trials.spent > BUDGET or all(rule.mistake for rule in self.open):
                return
            if not (mend := _Round(self).best_mend()):
                return
            self._keep(mend)

    def passes(self, edits: Sequence[int], checks: Sequence[Check]) -> bool:
        return all(check.is_met_by(self.trials.run(edits, check)) for check in checks)

    def _keep(self, mend: Mend) -> None:
        """An earlier mend was only a patch if this one does without it."""
        for earlier in list(self.mends):
            without = [*(edit for edit in self.kept if edit not in earlier.edits), *mend.edits]
            rules = earlier.rules + mend.rules
            if self.passes(without, [check for rule in rules for check in rule.checks]):
                self.mends.remove(earlier)
                mend = replace(mend, rules=rules)
        self.mends.append(mend)


class _Round:
    """`assumed` is an edit that mends some cases of a criterion. A second bug may fail the rest."""

    def __init__(self, search: Search, assumed: tuple[int, ...] = ()) -> None:
        self._search, self._trials, self._kept = search, search.trials, [*search.kept, *assumed]
        failing = {rule: self._first_failing(rule) for rule in search.open}
        self._sound = [rule for rule in search.rules if rule not in failing]
        passing = [rule.checks[0] for rule in self._sound]
        self._sites = self._trials.survey(self._kept, list(failing.values()), passing)
        self._targets = [
            Target(rule, check, self._run((), check), self._trials.cost.get(check, 1))
            for rule, check in failing.items()
        ]
        costs = {check: self._trials.cost.get(check, 1) for check in passing}
        self._ranking = Ranking(self._sites, self._targets, costs)
        self._rarity = {edit: rarity for site in self._sites for edit, rarity in site.edits}
        self._best, self._last_rank = Mend((), []), math.inf
        self._budget = search.budget
        if assumed:
            self._budget = min(BUDGET, self._trials.spent + _TRIALS_ON_AN_ASSUMPTION)
        self._assumptions_left = 0 if assumed else _MOST_ASSUMPTIONS
        # Edits that mend some cases of a criterion, and how many they mend.
        self._halves: dict[tuple[int, ...], int] = {}
        self._next_assumption = math.inf  # in trials
        self._judged: set[tuple[int, ...]] = set()  # they have mended a case, or made one worse
        self._tried: set[tuple[tuple[int, ...], Target]] = set()
        self._repairs = 0
        self._spoilt = Counter[Site]()
        self._unsteady: set[Target] = set()  # their outcomes vary, even in a new worker
        self._first_steps: dict[Lead, int] = {}  # how many entries each leaves wrong
        search.site_of |= {edit: site for site in self._sites for edit, _ in site.edits}
        if not assumed:
            search.leads = self._ranking.leads

    def best_mend(self) -> Mend | None:
        unconfirmed: list[Trial] = []
        for trial in self._ranking:
            if self._is_over(trial[0]):
                break
            self._try(*trial)
            unconfirmed.append(trial)
            if len(unconfirmed) == _TRIALS_BETWEEN_CONTROLS:
                self._confirm(unconfirmed)
            is_due = self._trials.spent > self._next_assumption and not self._best.rules
            if is_due and (both := self._with_an_assumption()):
                return self._one_edit_in_place_of(both)
        if unconfirmed and not self._best.rules:
            self._confirm(unconfirmed)
        if not self._best.rules:
            return None
        self._look_at_the_line()
        self._look_for_a_simpler_edit()
        return self._best

    @property
    def _is_complete(self) -> bool:
        return len(self._best.rules) == len(self._targets)

    def _is_over(self, rank: float) -> bool:
        return self._is_complete or self._trials.spent > self._budget or rank > self._last_rank

    def _with_an_assumption(self) -> Mend | None:
        half = max(self._halves, key=lambda edits: (self._halves[edits], -self._rarity[edits[0]]))
        self._halves, self._next_assumption = {}, math.inf
        self._assumptions_left -= 1
        if not (rest := _Round(self._search, half).best_mend()):
            return None
        checks = [check for rule in rest.rules + self._sound for check in rule.checks]
        if self._search.passes([*self._kept, *rest.edits], checks):
            return rest  # the assumption was needless
        both = (*half, *rest.edits)
        is_sound = self._search.passes([*self._kept, *both], checks)
        return Mend(both, rest.rules, self._rarity[half[0]] + rest.rarity) if is_sound else None

    def _one_edit_in_place_of(self, both: Mend) -> Mend:
        """Two edits often make up for each other, near a line where one would do."""
        self._best = replace(both, rarity=math.inf)
        places = {self._search.site_of[edit].place for edit in both.edits}
        sites = [site for site in self._sites if site.place in places]
        for trial in self._likeliest(sites, _TRIALS_ON_THE_LINE):
            self._try(*trial)
            if self._best.edits != both.edits:
                return self._best
        return both

    def _note_half(self, edits: tuple[int, ...], mended_cases: int) -> None:
        if edits[1:] or self._rarity[edits[0]] > _COMMON or not self._assumptions_left:
            return
        if self._search.passes([*self._kept, *edits], self._cheap_sound_checks(edits)):
            self._halves[edits] = mended_cases
            # One edit may still mend it all, so look on for a while.
            self._next_assumption = min(self._next_assumption, self._trials.spent + _PATIENCE)

    def _cheap_sound_checks(self, edits: tuple[int, ...]) -> list[Check]:
        ran, cost = self._search.site_of[edits[0]].ran_in, self._trials.cost
        firsts = (rule.checks[0] for rule in self._sound if rule.checks[0] in ran)
        return sorted(firsts, key=lambda check: cost.get(check, 1))[:_FEW_CHECKS]

    def _look_at_the_line(self) -> None:
        """An edit that mends only some criteria is often a near miss, on or just after the line."""
        places = {self._search.site_of[edit].place for edit in self._best.edits}
        near = {(place.function, place.line - up) for place in places for up in (0, 1)}
        sites = [site for site in self._sites if (site.place.function, site.place.line) in near]
        for trial in self._likeliest(sites, _TRIALS_ON_THE_LINE):
            if self._is_complete:
                return
            self._try(*trial)

    def _look_for_a_simpler_edit(self) -> None:
        """Clues lead to where a wrong value is used, and an edit there may make up for it."""
        functions = {self._search.site_of[edit].place.function for edit in self._best.edits}
        sites = [site for site in self._sites if site.place.function in functions]
        for trial in self._likeliest(sites, _TRIALS_FOR_A_SIMPLER_EDIT):
            if trial[0] > self._best.rarity - _SIMPLER:
                return
            self._try(*trial)

    def _likeliest(self, sites: list[Site], budget: float) -> Iterator[Trial]:
        """Yield their edits by rarity, each for the cheapest case that the best edit mends."""
        mended = [target for target in self._targets if target.rule in self._best.rules]
        target, end = min(mended, key=lambda t: t.cost), self._trials.spent + budget
        leads = [Lead(site, target, 0) for site in sites if target.check in site.ran_in]
        trials = [(rarity, lead, (edit,)) for lead in leads for edit, rarity in lead.site.edits]
        for trial in sorted(trials, key=lambda trial: trial[0]):
            if self._trials.spent > end:
                return
            yield trial

    def _try(self, rank: float, lead: Lead, edits: tuple[int, ...]) -> None:
        target, best = lead.target, self._best
        if edits in self._judged or (best.rules and target.rule not in best.rules):
            return
        if (edits, target) in self._tried or self._spoilt[lead.site] >= _MOST_RESTARTS_FOR_A_SITE:
            return
        self._tried.add((edits, target))
        if lead.gate and not lead.gate.is_met_by(self._run(edits, lead.gate)):
            self._judged.add(edits)
            return
        outcome = self._run(edits, target.check)
        if not target.check.is_met_by(outcome):
            if self._learn(lead, edits, outcome):
                self._try_elsewhere(rank, lead, edits)
            return
        self._judged.add(edits)
        rarity = sum(self._rarity[edit] for edit in edits)
        is_simpler = bool(best.rules) and rarity <= best.rarity - _SIMPLER
        if rules := self._mended_by(edits, lead, to_beat=len(best.rules) - is_simpler):
            self._best = Mend(edits, rules, rarity)
            self._last_rank = min(self._last_rank, rank + _LOOK_FURTHER)
            self._budget = min(self._budget, self._trials.spent + _TRIALS_FURTHER)

    def _try_elsewhere(self, rank: float, lead: Lead, edits: tuple[int, ...]) -> None:
        """An edit that mends a part of one case may mend all of a case that has no second bug."""
        others = (t for t in self._targets if t is not lead.target and t.check in lead.site.ran_in)
        for target in sorted(others, key=lambda t: t.cost)[:_FEW_CHECKS]:
            if target.check.is_met_by(self._run(edits, target.check)):
                self._try(rank, replace(lead, target=target, gate=None), edits)
                return

    def _confirm(self, trials: list[Trial]) -> None:
        """If one of these has spoiled the worker, run them again, with a control after each."""
        if witness := next((t for t in self._targets if not self._control(t)), None):
            self._judged.clear()
            self._tried.clear()
            for trial in trials:
                if not self._is_over(trial[0]):
                    self._try(*trial)
                    self._spoilt[trial[1].site] += not self._control(witness)
        trials.clear()

    def _first_failing(self, rule: Rule) -> Check:
        assert rule.failing
        failed = (check for check in rule.checks if not self._search.passes(self._kept, [check]))
        return next(failed, rule.failing) if self._kept else rule.failing

    def _run(self, edits: Sequence[int], check: Check) -> Outcome:
        return self._trials.run([*self._kept, *edits], check, is_small=True)

    def _control(self, target: Target) -> bool:
        """Run without a new edit. Restart the worker if an edit has left something behind."""

        def is_as_before() -> bool:
            now, before = self._run((), target.check), target.before
            if isinstance(now, Failure) or isinstance(before, Failure):
                return getattr(now, "kind", None) == getattr(before, "kind", None)
            return not any(differences(before, now, target.check.case.tolerance))

        if target in self._unsteady or is_as_before():
            return True
        self._trials.restart()
        if not is_as_before():
            self._unsteady.add(target)
        return target in self._unsteady

    def _mended_by(self, new: tuple[int, ...], lead: Lead, to_beat: int) -> list[Rule]:
        """Return what the edits mend, if that is more than `to_beat` and they break nothing."""
        passes, edits, target = self._search.passes, [*self._kept, *new], lead.target
        if new[1:] and target.check.is_met_by(self._run(new[1:], target.check)):
            return []  # the first step was needless
        likely = [t.rule for t in self._targets if t.check.is_met_by(self._run(new, t.check))]
        mended = [rule for rule in likely if len(likely) > to_beat and passes(edits, rule.checks)]
        if not (mended or self._best.rules):
            self._note_half(new, len(likely))
        if len(mended) <= to_beat:
            return []
        functions = {self._search.site_of[edit].place.function for edit in new}
        ran = {c for site in self._sites if site.place.function in functions for c in site.ran_in}
        users = {rule.exercise for rule in self._search.rules if not ran.isdisjoint(rule.checks)}
        sound = [rule for rule in self._sound if rule.exercise in users]
        # Small cases first, since most edits that break something break those.
        checks = [rule.checks[0] for rule in sound] + [c for r in sound for c in r.checks[1:]]
        broken = next((check for check in checks if not passes(edits, [check])), None)
        if broken and len(new) == 1 and self._repairs < _MOST_REPAIRS:
            self._repairs += 1
            self._ranking.repair(new[0], lead, broken)
        is_sound = not broken and self._control(target)
        return mended if is_sound and not passes(self._kept, [target.check]) else []

    def _learn(self, lead: Lead, edits: tuple[int, ...], outcome: Outcome) -> bool:
        """Return whether the edit has mended a part of the case."""
        check, before = lead.target.check, lead.target.before
        if lead.first_step:
            return False
        if isinstance(outcome, Failure):
            if not isinstance(before, Failure):
                self._judged.add(edits)  # no other case need be tried
            return False
        is_wrong = check.wrong_entries(outcome)
        if isinstance(before, Failure):
            # A second bug may spoil the values that the exception has kept from view. But many
            # edits merely avoid an exception.
            is_progress = self._rarity[edits[0]] <= _VERY_COMMON
        else:
            was_wrong = check.wrong_entries(before)
            if not any(differences(before, outcome, check.case.tolerance)):
                lead.duds += 1
            elif is_wrong <= was_wrong:
                lead.effects += 1
            is_progress = is_wrong < was_wrong and not check.is_statistical
        if is_progress:
            self._build_on(lead, edits[0], len(is_wrong))
        return is_progress

    def _build_on(self, lead: Lead, edit: int, left_wrong: int) -> None:
        is_best = left_wrong < self._first_steps.get(lead, math.inf)
        if is_best and self._rarity[edit] <= _COMMON and len(self._first_steps) < _MOST_FIRST_STEPS:
            self._first_steps[lead] = left_wrong
            self._ranking.build_on(edit, lead.target, penalty=1 + len(self._first_steps))
