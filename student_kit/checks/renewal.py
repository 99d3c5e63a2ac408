"""Brings a course's examples from an earlier release up to date, without a build.

A course that adds to one of our assignments also has our criteria in its file. Only the probes in
`calls` stay the same between releases. So the examples of all other probes are taken from this kit.
"""

from dataclasses import replace

from student_kit.checks.answer_key import CriterionKey, ExerciseKey
from student_kit.checks.compare import differences


def renewed(course: list[ExerciseKey], kit: list[ExerciseKey]) -> list[ExerciseKey]:
    """Keep the course's exercises, criteria, points and titles, and take the kit's examples."""
    present = {(exercise.name, key.name): key for exercise in kit for key in exercise.criteria}
    return [
        replace(e, criteria=[_renewed(key, present.get((e.name, key.name))) for key in e.criteria])
        for e in course
    ]


def _renewed(old: CriterionKey, new: CriterionKey | None) -> CriterionKey:
    if new is None or all(c.probe.startswith("calls.") and not c.driver for c in old.cases):
        return old
    suspects = old.suspects()
    added = new.expected[len(old.expected) :]
    begins_alike = _begins_alike(old, new)
    if added or not begins_alike:
        # Take the kit's outcomes. The course's own mistakes are taken to pass cases that were
        # added. If other cases have changed, they have no outcomes until the course's next build.
        outcomes = {(s.variant, s.name): s.outcomes + added for s in suspects if begins_alike}
        outcomes |= {(s.variant, s.name): s.outcomes for s in new.suspects()}
        known = (s for s in suspects if (s.variant, s.name) in outcomes)
        suspects = [replace(s, outcomes=outcomes[s.variant, s.name]) for s in known]
    return replace(
        new, title=old.title, points=old.points, basic=old.basic, suspects=lambda: suspects
    )


def _begins_alike(old: CriterionKey, new: CriterionKey) -> bool:
    pairs = zip(old.expected, new.expected, strict=False)
    return len(old.cases) <= len(new.cases) and not any(any(differences(*pair)) for pair in pairs)
