"""Turns verdicts into the search's rules, and its mends into each failed criterion's lines."""

from collections.abc import Iterator, Mapping, Sequence

from autograder.grading.locating.check import Check, Rule
from autograder.grading.locating.progress import Progress
from autograder.grading.locating.ranking import Lead
from student_kit.checks.answer_key import ExerciseKey
from student_kit.checks.case import Outcome
from student_kit.checks.verdict import CriterionVerdict, ExerciseVerdict, Location, Place

_MOST_HINTS = 3


def is_editable(verdict: CriterionVerdict) -> bool:
    """No edit mends a stub, and a syntax error names its own line."""
    return not (verdict.is_stub or (verdict.failure and verdict.failure.kind == "SyntaxError"))


def rules_of(
    key: Sequence[ExerciseKey], verdicts: Sequence[ExerciseVerdict], outcomes: Mapping[int, Outcome]
) -> Iterator[Rule]:
    """`outcomes` goes by the id of each case."""
    for exercise, judged in zip(key, verdicts, strict=True):
        for criterion, verdict in zip(exercise.criteria, judged.criteria, strict=True):
            pairs = zip(criterion.cases, criterion.expected, strict=True)
            checks = [Check(exercise.symbol, *pair) for pair in pairs]
            failed = (check for check in checks if not check.is_met_by(outcomes[id(check.case)]))
            if checks and is_editable(verdict):
                first = next(failed, None)
                suspects = {suspect.name for suspect in criterion.suspects()} if first else set()
                yield Rule(exercise.name, criterion.name, checks, first, verdict.mistake, suspects)


def locations(progress: Progress) -> dict[str, Location]:
    """Return a location for each failed criterion that the search has learnt something about."""
    found = {rule.name: _hints(progress.leads, rule) for rule in progress.open if not rule.mistake}
    unmended = {rule.mistake for rule in progress.open}
    for mend in progress.mends:
        places = tuple(sorted({progress.site_of[edit].place for edit in mend.edits}))
        # An edit may just have cleared the way, or patched over what a named mistake does.
        if not all(rule.mistake or rule.suspects & unmended for rule in mend.rules):
            location = Location(places[0].function, places, _is_whole(places, progress))
            found |= {rule.name: location for rule in mend.rules}
    return {name: location for name, location in found.items() if location}


def _is_whole(places: Sequence[Place], progress: Progress) -> bool:
    """An edit that leaves a failure on its own line may only hide the fault from some criteria."""
    sites = {site for site in progress.site_of.values() if site.place in places}
    unexplained = [check for rule in progress.open if not rule.mistake for check in rule.checks]
    return all(site.ran_in.isdisjoint(unexplained) for site in sites)


def _hints(leads: Sequence[Lead], rule: Rule) -> Location | None:
    """The lines that produce the wrong entries, or else just the most suspect function."""
    own = [lead for lead in leads if lead.target.rule is rule]
    if not own:
        return None
    own.sort(key=lambda lead: (not lead.effects, lead.base, -lead.effects))
    function = own[0].site.place.function
    producers = (lead.site.place for lead in own if lead.effects)
    places = dict.fromkeys(place for place in producers if place.function == function)
    return Location(function, tuple(sorted(list(places)[:_MOST_HINTS])))
