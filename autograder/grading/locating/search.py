"""Chooses which edit to try next, until the best one for each fault is found."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from autograder.grading.locating.check import Rule
from autograder.grading.locating.first_steps import COMMON, FirstSteps
from autograder.grading.locating.progress import Mend, Progress
from autograder.grading.locating.ranking import Lead, Ranking, Target
from autograder.grading.locating.survey import Survey
from autograder.grading.locating.trials import Site
from student_kit.checks.case import Failure

_MOST_ROUNDS = 4
_TRIALS_BETWEEN_CONTROLS = 200
_MOST_RESTARTS_FOR_A_SITE = 2
_MOST_REPAIRS = 3  # edits that mend a case and break another, and are then tried with a second edit
# For an edit that mends more than the one that was found: so much further in rank, or in trials.
_LOOK_FURTHER, _TRIALS_FURTHER = 1.5, 1500
_TRIALS_ON_THE_LINE, _TRIALS_FOR_A_SIMPLER_EDIT = 1200, 300
_SIMPLER = 0.75  # in rarity
_MOST_ASSUMPTIONS, _PATIENCE, _TRIALS_ON_AN_ASSUMPTION, _FEW_CHECKS = 2, 800, 3500, 4

Trial: TypeAlias = tuple[float, Lead, tuple[int, ...]]


def search(progress: Progress) -> None:
    """Each round keeps the edits of the rounds before, so a second bug does not hide behind one."""
    for _ in range(_MOST_ROUNDS):
        if progress.is_over or not (mend := _Round(progress).best_mend()):
            return
        progress.keep(mend)


class _Round:
    """`assumed` is an edit that mends some cases of a criterion. A second bug may fail the rest."""

    def __init__(self, progress: Progress, assumed: tuple[int, ...] = ()) -> None:
        self._progress, self._trials = progress, progress.trials
        self._survey = survey = Survey(progress, assumed)
        self._targets, self._rarity = survey.targets, survey.rarity
        self._ranking = Ranking(survey.sites, survey.targets, survey.passing_costs)
        self._first_steps = FirstSteps(self._ranking, survey.rarity)
        self._best, self._last_rank = Mend((), []), math.inf
        self._budget = progress.budget_for(_TRIALS_ON_AN_ASSUMPTION) if assumed else progress.budget
        self._assumptions_left = 0 if assumed else _MOST_ASSUMPTIONS
        # Edits that mend some cases of a criterion, and how many they mend.
        self._halves: dict[tuple[int, ...], int] = {}
        self._next_assumption = math.inf  # in trials
        self._judged: set[tuple[int, ...]] = set()  # they have mended a case, or made one worse
        self._tried: set[tuple[tuple[int, ...], Target]] = set()
        self._repairs = 0
        self._spoilt = Counter[Site]()
        if not assumed:
            progress.leads = self._ranking.leads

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
        if not (rest := _Round(self._progress, half).best_mend()):
            return None
        checks = [check for rule in rest.rules + self._survey.sound for check in rule.checks]
        if self._survey.passes(rest.edits, checks):
            return rest  # the assumption was needless
        both = (*half, *rest.edits)
        is_sound = self._survey.passes(both, checks)
        return Mend(both, rest.rules, self._rarity[half[0]] + rest.rarity) if is_sound else None

    def _one_edit_in_place_of(self, both: Mend) -> Mend:
        """Two edits often make up for each other, near a line where one would do."""
        self._best = replace(both, rarity=math.inf)
        places = {self._progress.site_of[edit].place for edit in both.edits}
        sites = [site for site in self._survey.sites if site.place in places]
        for trial in self._likeliest(sites, _TRIALS_ON_THE_LINE):
            self._try(*trial)
            if self._best.edits != both.edits:
                return self._best
        return both

    def _note_half(self, edits: tuple[int, ...], mended_cases: int) -> None:
        if edits[1:] or self._rarity[edits[0]] > COMMON or not self._assumptions_left:
            return
        if self._survey.passes(edits, self._survey.cheap_sound_checks(edits[0])[:_FEW_CHECKS]):
            self._halves[edits] = mended_cases
            # One edit may still mend it all, so look on for a while.
            self._next_assumption = min(self._next_assumption, self._trials.spent + _PATIENCE)

    def _look_at_the_line(self) -> None:
        """An edit that mends only some criteria is often a near miss, on or just after the line."""
        places = {self._progress.site_of[edit].place for edit in self._best.edits}
        near = {(place.function, place.line - up) for place in places for up in (0, 1)}
        sites = [
            site for site in self._survey.sites if (site.place.function, site.place.line) in near
        ]
        for trial in self._likeliest(sites, _TRIALS_ON_THE_LINE):
            if self._is_complete:
                return
            self._try(*trial)

    def _look_for_a_simpler_edit(self) -> None:
        """Clues lead to where a wrong value is used, and an edit there may make up for it."""
        functions = {self._progress.site_of[edit].place.function for edit in self._best.edits}
        sites = [site for site in self._survey.sites if site.place.function in functions]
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
        if lead.gate and not self._survey.meets(edits, lead.gate):
            self._judged.add(edits)
            return
        outcome = self._survey.run(edits, target.check)
        if not target.check.is_met_by(outcome):
            is_new_error = isinstance(outcome, Failure) and not isinstance(target.before, Failure)
            if is_new_error and not lead.first_step:
                self._judged.add(edits)  # no other case need be tried
            if self._first_steps.learn(lead, edits[0], outcome):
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
            if self._survey.meets(edits, target.check):
                self._try(rank, replace(lead, target=target, gate=None), edits)
                return

    def _confirm(self, trials: list[Trial]) -> None:
        """If one of these has spoiled the worker, run them again, with a control after each."""
        if witness := next((t for t in self._targets if not self._survey.control(t)), None):
            self._judged.clear()
            self._tried.clear()
            for trial in trials:
                if not self._is_over(trial[0]):
                    self._try(*trial)
                    self._spoilt[trial[1].site] += not self._survey.control(witness)
        trials.clear()

    def _mended_by(self, new: tuple[int, ...], lead: Lead, to_beat: int) -> list[Rule]:
        """Return what the edits mend, if that is more than `to_beat` and they break nothing."""
        survey, target = self._survey, lead.target
        if new[1:] and survey.meets(new[1:], target.check):
            return []  # the first step was needless
        likely = [t.rule for t in self._targets if survey.meets(new, t.check)]
        mended = [
            rule for rule in likely if len(likely) > to_beat and survey.passes(new, rule.checks)
        ]
        if not (mended or self._best.rules):
            self._note_half(new, len(likely))
        if len(mended) <= to_beat:
            return []
        broken = survey.first_broken(new)
        if broken and len(new) == 1 and self._repairs < _MOST_REPAIRS:
            self._repairs += 1
            self._ranking.repair(new[0], lead, broken)
        is_sound = not broken and survey.control(target)
        return mended if is_sound and not survey.passes((), [target.check]) else []
