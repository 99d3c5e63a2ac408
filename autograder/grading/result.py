"""The grade of one submission."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from autograder.errors import CourseError, GraderFault, Unreadable
from autograder.intake.cells import CHECK_ID_PREFIX, Cell, is_test, nbgrader_field
from autograder.worker.submitted_code import TestCellOutcome
from student_kit.checks.case import STOPPED
from student_kit.checks.explaining.explanation import explain
from student_kit.checks.faults import Fault, faults_of
from student_kit.checks.render import criterion_text
from student_kit.checks.verdict import ExerciseVerdict
from student_kit.checks.wording import printable

if TYPE_CHECKING:
    from student_kit.gpu import GpuKind

Status: TypeAlias = Literal["graded", "unreadable", "error"]

FORMAT = 1
NOT_NEEDED = "not needed"
_FORGED = "The score may be forged, because the code interferes with the checks"
_DECIMALS = 4  # of an exercise's score, as in the gradebook


@dataclass(frozen=True)
class Result:
    file: str
    status: Status
    max_score: float
    gpu: "GpuKind"
    needs_review: bool = True
    notes: list[str] = field(default_factory=list)
    exercises: list[ExerciseVerdict] = field(default_factory=list)
    test_cells: dict[str, TestCellOutcome] = field(default_factory=dict)  # the instructor's own
    line_search: str = NOT_NEEDED  # or "done", "stopped early", or "off: " and the reason

    @property
    def score(self) -> float | None:
        """The autograded points, or None: a file that was not graded did not score 0."""
        return _total(e.score for e in self.exercises) if self.status == "graded" else None

    def weighted(self, handout: list[Cell]) -> "Result":
        """Give each exercise the points of its check cell, which an instructor may have changed."""
        known, points = {exercise.name for exercise in self.exercises}, {}
        for cell in filter(is_test, handout):
            grade_id = str(nbgrader_field(cell, "grade_id"))
            name = grade_id.removeprefix(CHECK_ID_PREFIX)
            if name != grade_id and (name in known or f'check("{name}")' in cell["source"]):
                points[name] = float(nbgrader_field(cell, "points"))
        if self.status == "graded" and (unknown := points.keys() - known):
            raise CourseError(f"no grader knows {', '.join(sorted(unknown))}; run `rlcourse build`")
        exercises = [_scaled(e, points[e.name]) for e in self.exercises if e.name in points]
        return replace(self, exercises=exercises, max_score=_total(points.values()))._flagged()

    def _flagged(self) -> "Result":
        """Ask for a look if one slip costs more than a quarter of the points."""
        notes = []
        for fault in filter(self._is_large, faults_of(self.exercises)):
            costs, failure = f"costs {fault.points:.4g} points.", fault.shown.failure
            if slip := _slip(fault):
                rest = f"the exercises would earn {(self.score or 0) + fault.points:.4g}"
                notes.append(f"{slip} {costs} Without that loss, {rest}.")
            elif failure and failure.lines:  # it may hide anything, so no score is suggested
                notes.append(printable(f"One {failure.kind} in {failure.function} {costs}"))
        return replace(self, notes=[*self.notes, *notes], needs_review=True) if notes else self

    def _is_large(self, fault: Fault) -> bool:
        return fault.points > self.max_score / 4

    def cell_score(self, grade_id: str, points: float) -> float | None:
        """Return what a test cell with these points has earned, or None if it was not graded."""
        for exercise in self.exercises:
            if grade_id == CHECK_ID_PREFIX + exercise.name:
                return points if exercise.passed else min(points, round(exercise.score, _DECIMALS))
        if (outcome := self.test_cells.get(grade_id)) is None:
            return None
        if not outcome.falls_short_of(points):
            return points
        return 0.0 if outcome.problem else max(outcome.credit or 0.0, 0.0)

    @property
    def concerns(self) -> list[str]:
        """Why an instructor should take a look. Empty unless `needs_review`."""
        names = [exercise.name for exercise in self.exercises if was_stopped(exercise)]
        names += [name for name, outcome in self.test_cells.items() if outcome.stopped]
        stopped = [f"The code was stopped in {', '.join(names)}."] if names else []
        return [*self.notes, *stopped] if self.needs_review else []

    @property
    def search_remark(self) -> list[str]:
        """A sentence for the student, if a fault might have had its line but has none."""
        is_off = self.line_search.startswith("off")
        return [f"The search for the line of a fault was {self.line_search}."] * is_off

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "file": self.file,
            "status": self.status,
            "score": self.score,
            "max_score": self.max_score,
            "needs_review": self.needs_review,
            "device": self.gpu,
            "notes": self.notes,
            "exercises": {exercise.name: _exercise_json(exercise) for exercise in self.exercises},
            "faults": [
                _fault_json(fault) | {"is_costly": self._is_large(fault) and bool(_slip(fault))}
                for fault in faults_of(self.exercises)
            ],
            "line_search": self.line_search,
        }


def _slip(fault: Fault) -> str:
    """Describe a fault that is known to be small. A known mistake is not searched for its line."""
    location = fault.shown.location
    if location and location.is_proven and len(location.places) == 1:
        return f"A fault on one line of {location.function}"
    return f"The mistake {fault.named.mistake}" if fault.named.mistake else ""


def _total(scores: Iterable[float]) -> float:
    return round(sum((round(score, _DECIMALS) for score in scores), 0.0), _DECIMALS)


def _scaled(exercise: ExerciseVerdict, points: float) -> ExerciseVerdict:
    scale = points / exercise.max_score if exercise.max_score else 0.0
    criteria = [replace(c, points=c.points * scale) for c in exercise.criteria]
    return replace(exercise, criteria=criteria)


def was_stopped(exercise: ExerciseVerdict) -> bool:
    return any(c.failure and c.failure.kind == STOPPED for c in exercise.criteria)


def suspected(result: Result, signs: Sequence[str]) -> Result:
    """Only the first sign of forgery is noted. It changes no score: a person must judge it."""
    if not signs or any(note.startswith(_FORGED) for note in result.notes):
        return result
    return replace(result, notes=[f"{_FORGED}: {signs[0]}.", *result.notes], needs_review=True)


def ungraded(error: Exception, max_score: float, gpu: "GpuKind") -> Result:
    cause = str(error)
    if not isinstance(error, Unreadable | GraderFault):
        logging.getLogger(__name__).error("the grader failed", exc_info=error)
        cause = f"the grader failed: {error!r}"
    status: Status = "unreadable" if isinstance(error, Unreadable) else "error"
    return Result("", status, max_score, gpu, notes=[printable(cause)])


def _fault_json(fault: Fault) -> dict[str, Any]:
    shown, named, location = fault.shown, fault.named, fault.shown.location
    places = location.places if location else ()
    assert shown.evidence
    return {
        "exercise": fault.exercise,
        "criteria": [criterion.name for criterion in fault.criteria],
        "points": round(fault.points, _DECIMALS),
        "not_started": shown.is_stub,
        "mistake": named.mistake,
        "advice": named.advice or None,
        "hypothesis": shown.hypothesis or None,
        "pattern": explain(shown.evidence).pattern or None,
        "function": location.function if location else None,
        "located": bool(location and location.is_proven),
        "lines": [{"function": p.function, "line": p.line, "text": p.text} for p in places],
        "message": criterion_text(shown),
    }


def _exercise_json(exercise: ExerciseVerdict) -> dict[str, Any]:
    criteria = {
        criterion.name: {
            "passed": criterion.passed,
            "score": criterion.score,
            "max_score": criterion.points,
            "mistake": criterion.mistake,
            "message": criterion_text(criterion),
            "follow_through": list(criterion.kept_with),
        }
        for criterion in exercise.criteria
    }
    return {
        "score": round(exercise.score, _DECIMALS),
        "max_score": round(exercise.max_score, _DECIMALS),
        "fix_first": exercise.fix_first,
        "kept_points": round(exercise.kept_points, _DECIMALS),
        "criteria": criteria,
    }
