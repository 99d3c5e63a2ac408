"""Names a mistake only where the evidence leaves no doubt. docs/grading.md gives the rules."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

from student_kit.checks.answer_key import Suspect
from student_kit.checks.attempt import Attempt, find_evidence
from student_kit.checks.case import Case, Failure, Outcome
from student_kit.checks.compare import differences

# For a failed criterion, the ways to make its one named mistake that fit the answer.
Findings: TypeAlias = Mapping[Attempt, list[Suspect]]

_EXACT = 1e-3  # the widest tolerance that allows for rounding alone


def diagnose(own: list[Attempt], needed: list[Attempt], known: Findings) -> Findings:
    """`needed` are the attempts at the exercises that this one builds on, with `known` findings."""
    attempts = needed + own
    matches = {attempt: _matches(attempt, attempts) for attempt in own}
    alone = {ways[0].name for ways in matches.values() if len({way.name for way in ways}) == 1}
    # A mistake that is the only match somewhere makes its rivals needless elsewhere.
    found = {
        attempt: best
        for attempt, ways in matches.items()
        if (best := _best([way for way in ways if way.name in alone] or ways, attempts))
    }
    while found:  # a name that is withdrawn leaves a failure unexplained, which can cost another
        beliefs = _Beliefs(attempts, needed, {**known, **found})
        kept = {
            attempt: credible
            for attempt, ways in found.items()
            if (credible := list(filter(beliefs.hold_up, ways)))
        }
        if kept == found:
            break
        found = kept
    return found


def _matches(attempt: Attempt, attempts: list[Attempt]) -> list[Suspect]:
    """Return the suspects that give every failed case's record."""
    if not attempt.failed or attempt.says_nothing:
        return []
    return [
        suspect
        for suspect in attempt.key.suspects()
        if _fails_alike(attempt, suspect) and _is_consistent(suspect, attempt, attempts)
    ]


def _best(ways: list[Suspect], attempts: list[Attempt]) -> list[Suspect]:
    """Return the ways of the one mistake that fits the whole answer best, or none if two do."""
    if len(ways) < 2:
        return ways
    fit = _fit(attempts)
    ways = sorted(ways, key=lambda suspect: -fit[suspect.variant])
    best = {suspect.name for suspect in ways if fit[suspect.variant] == fit[ways[0].variant]}
    return [suspect for suspect in ways if {suspect.name} == best]


class _Beliefs:
    """What the findings, taken together, explain of an answer's failures."""

    def __init__(self, attempts: list[Attempt], needed: list[Attempt], findings: Findings) -> None:
        # A stub or a hang would show as itself wherever it was reached, so it disguises nothing.
        self._failed = [a for a in attempts if a.failed and not a.says_nothing]
        named = {suspect.variant for a in self._failed for suspect in findings.get(a, ())}
        self._blamed = {
            attempt: {s.name for s in attempt.key.suspects() if s.variant in named}
            for attempt in self._failed
        }
        # Where two mistakes meet, the record is like neither's.
        unnamed = (a for a in self._failed if a not in findings and len(self._blamed[a]) < 2)
        self._unexplained = {attempt for attempt in unnamed if attempt.key.basic}
        self._stands_on_firm_ground = self._unexplained.isdisjoint(needed)

    def hold_up(self, suspect: Suspect) -> bool:
        """Many faults share a yes, a count or an exception, but hardly two share a wrong sum."""
        alike = {
            attempt: _fails_alike(attempt, twin)
            for attempt in self._failed
            for twin in attempt.key.suspects()
            if twin.variant == suspect.variant
        }
        if not self._stands_on_firm_ground:
            return False
        if any(fits and _shows_wrong_numbers(attempt) for attempt, fits in alike.items()):
            return True
        more_basic = self._failed[: self._failed.index(next(iter(alike)))]
        return self._unexplained.isdisjoint(more_basic) and all(
            fits or self._blamed[attempt] - {suspect.name} for attempt, fits in alike.items()
        )


def _shows_wrong_numbers(attempt: Attempt) -> bool:
    """Within the wide tolerance of a share of draws, many faults look alike."""
    exact = (e for e in attempt.failed.values() if e.case.tolerance <= _EXACT)
    found = (difference for evidence in exact for difference in evidence.differences)
    return any(_has_fraction(difference.actual) for difference in found)


def _has_fraction(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_has_fraction, value))
    return isinstance(value, float) and math.isfinite(value) and not value.is_integer()


def _fails_alike(attempt: Attempt, suspect: Suspect) -> bool:
    cases, outcomes = attempt.key.cases, attempt.outcomes
    return all(_same(cases[at], suspect.outcomes[at], outcomes[at]) for at in attempt.failed)


def _same(case: Case, suspected: Outcome, actual: Outcome) -> bool:
    if isinstance(suspected, Failure) and isinstance(actual, Failure):
        return (suspected.kind, suspected.function) == (actual.kind, actual.function)
    if isinstance(suspected, Failure) or isinstance(actual, Failure):
        return False
    return not any(differences(suspected, actual, case.tolerance))


def _is_consistent(suspect: Suspect, attempt: Attempt, attempts: list[Attempt]) -> bool:
    """Hold a suspect against the other criteria.

    The answer must fail each one that the suspect fails. And since a typo raises the same types of
    exception as a known mistake, the suspect must fail each one in which the answer's recurs.
    """
    errors = [evidence.failure for evidence in attempt.failed.values() if evidence.failure]
    for other in attempts:
        if any(rival.variant == suspect.variant for rival in other.key.suspects()):
            if not other.failed:
                return False
        elif any(evidence.failure in errors for evidence in other.failed.values()):
            return False
    return True


def _fit(attempts: list[Attempt]) -> Counter[int]:
    """Count, for each variant, the cases in which the answer fails as it does, less the others."""
    fit: Counter[int] = Counter()
    for attempt in attempts:
        key = attempt.key
        for suspect in key.suspects():
            for case, expected, suspected, actual in zip(
                key.cases, key.expected, suspect.outcomes, attempt.outcomes, strict=False
            ):
                if find_evidence(case, expected, suspected):
                    fit[suspect.variant] += 1 if _same(case, suspected, actual) else -1
    return fit
