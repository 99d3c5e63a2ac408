"""Groups failed criteria by their cause, so that one fault is shown once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from student_kit.checks.answer_key import CriterionKey, ExerciseKey
from student_kit.checks.judge import all_needs
from student_kit.checks.verdict import CriterionVerdict, ExerciseVerdict, Root
from student_kit.checks.wording import describe


@dataclass(frozen=True)
class Fault:
    """`shown` is the criterion whose evidence explains it. `criteria` has all that it costs."""

    exercise: str
    shown: CriterionVerdict
    criteria: list[CriterionVerdict]

    @property
    def named(self) -> CriterionVerdict:
        """The criterion that has the fault's known mistake, if any has."""
        return next((criterion for criterion in self.criteria if criterion.mistake), self.shown)

    @property
    def points(self) -> float:
        return sum(criterion.points for criterion in self.criteria)


def faults_of(verdicts: Sequence[ExerciseVerdict]) -> list[Fault]:
    """Return them in the order of the lesson, which is the order in which to mend them."""
    failed = [(v.name, c) for v in verdicts for c in v.criteria if not c.passed]
    names = {criterion.name for _, criterion in failed}
    faults = {
        c.name: Fault(exercise, c, [c])
        for exercise, c in failed
        if not c.follows or c.follows.criterion not in names
    }
    for _, criterion in failed:
        if criterion.follows and criterion.name not in faults:
            faults[criterion.follows.criterion].criteria.append(criterion)
    return list(faults.values())


def folded(
    key: Sequence[ExerciseKey], verdicts: Sequence[ExerciseVerdict]
) -> list[ExerciseVerdict]:
    """Mark each failure that follows from another one."""
    by_name = {exercise.name: exercise for exercise in key}
    roots: list[tuple[str, CriterionKey, CriterionVerdict]] = []
    known: dict[object, list[Root]] = {}
    made = {}
    for exercise, judged in zip(key, verdicts, strict=True):
        near = {exercise.name, *(need.name for need in all_needs(exercise, by_name))}
        pairs = zip(exercise.criteria, judged.criteria, strict=True)
        # The criterion that says most about a fault stands for it.
        for criterion, verdict in sorted(
            pairs, key=lambda p: not (p[1].mistake or p[1].hypothesis)
        ):
            if verdict.passed:
                continue
            signs = _signs(verdict)
            likely = (
                Root(name, root.name, False)
                for name, root, its in roots
                if name in near and _may_cause(root, its, criterion, verdict, name == exercise.name)
            )
            causes = chain(*(known.get(sign, ()) for sign in signs), likely)
            follows = next((r for r in causes if r.exercise not in verdict.fails_with), None)
            if follows is None:
                roots.append((exercise.name, criterion, verdict))
            for sign in signs:
                known.setdefault(sign, []).append(
                    follows or Root(exercise.name, criterion.name, True)
                )
            made[criterion.name] = replace(verdict, follows=follows)
    return [replace(v, criteria=[made.get(c.name, c) for c in v.criteria]) for v in verdicts]


def _is_located(verdict: CriterionVerdict) -> bool:
    return bool(verdict.location and verdict.location.is_proven)


def _signs(verdict: CriterionVerdict) -> list[object]:
    """Failures that share one of these have one cause."""
    if _is_located(verdict):
        return [verdict.location, *filter(None, [verdict.mistake])]
    error = describe(verdict.failure) if verdict.failure else []
    sign = verdict.mistake or verdict.hypothesis or (verdict.failure and (error[0], error[-1]))
    return [sign] if sign else []


def _may_cause(
    root: CriterionKey,
    its: CriterionVerdict,
    other: CriterionKey,
    verdict: CriterionVerdict,
    same_exercise: bool,
) -> bool:
    # The search has shown all that a located fault costs, and a stub is always worth saying.
    if (
        _is_located(its)
        or _is_located(verdict)
        or verdict.mistake
        or verdict.is_stub
        or its.is_stub
    ):
        return False
    if its.mistake:
        return any(suspect.name == its.mistake for suspect in other.suspects())
    if verdict.hypothesis:
        return False
    return root.basic or (same_exercise and not (its.failure or verdict.failure))
