"""Each student's standing in the term, and the sheet of totals."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from autograder.errors import CourseError
from autograder.lms.grades import Grade, Status, write_rows
from autograder.term.final import Term
from autograder.term.policy import Grant


@dataclass(frozen=True)
class Standing:
    grades: dict[str, Grade]  # by assignment; a student who is not in the roster may lack some
    percents: dict[str, float]  # of those that count so far
    missing: list[str]
    dropped: list[str]
    total: float | None  # in percent; None while some work is not graded, or if nothing counts
    slip_days_left: int

    @property
    def student(self) -> Grade:
        return max(self.grades.values(), key=lambda grade: bool(grade.name))

    @property
    def status(self) -> str:
        statuses = {grade.status for grade in self.grades.values()}
        return next(
            (s for s in (Status.NOT_GRADED, Status.UNMARKED) if s in statuses), Status.GRADED
        )


def standings(term: Term) -> list[Standing]:
    if not term.assignments:
        raise CourseError("no assignment has work or a due date yet")
    left = {person.id for person in term.people.persons if person.has_left}
    by_student: dict[str, dict[str, Grade]] = defaultdict(dict)
    for name in term.assignments:
        for grade in term.grades(name):
            by_student[grade.student_id][name] = grade
    # Without a due date, work is missing once the class has been graded. An adjustment is not that.
    graded = {n for n in term.assignments if any(g.cells for g in term.grades(n))}
    return [_standing(term, by_student[s], graded) for s in sorted(by_student.keys() - left)]


def _standing(term: Term, grades: dict[str, Grade], graded: set[str]) -> Standing:
    now = datetime.now(UTC).replace(tzinfo=None)
    absent = [g for g in grades.values() if g.status is Status.NOT_SUBMITTED]
    missing = [
        g.assignment
        for g in absent
        if g.assignment in graded and (not g.duedate or g.duedate < now)
    ]
    percents = {
        name: 100 * (grade.score or 0) / grade.max_score
        for name, grade in grades.items()
        if grade.max_score and (grade.score is not None or name in missing)
    }
    weights = {name: term.policy.rules(name).weight for name in grades}
    counted = {name: percent for name, percent in percents.items() if weights[name]}
    kept = best(counted, weights, max(1, len(counted) - term.policy.drop_lowest))
    is_open = any(g.status is Status.NOT_GRADED and weights[n] for n, g in grades.items())
    student = next(iter(grades.values())).student_id
    allowed = term.policy.slip_days + term.grants.get(student, Grant()).extra_slip_days
    return Standing(
        grades,
        percents,
        missing,
        dropped=[name for name in counted if name not in kept],
        total=_mean(counted, weights, kept) if kept and not is_open else None,
        slip_days_left=int(allowed - sum(g.slip_days for g in grades.values())),
    )


def best(percents: dict[str, float], weights: dict[str, float], count: int) -> list[str]:
    """Choose those with the highest weighted mean. With weights, the lowest may be worth keeping.

    Each round keeps what lifts the last round's mean the most (Dinkelbach's method).
    """
    kept = list(percents)[:count]
    while kept:
        mean = _mean(percents, weights, kept)
        better = sorted(percents, key=lambda name: weights[name] * (mean - percents[name]))[:count]
        if _mean(percents, weights, better) <= mean + 1e-9:
            break
        kept = better
    return kept


def _mean(percents: dict[str, float], weights: dict[str, float], names: list[str]) -> float:
    whole = sum(weights[name] for name in names)
    return sum(weights[name] * percents[name] for name in names) / whole


def write_totals(term: Term, rows: list[Standing], path: Path) -> None:
    titles = ["student_id", "name", "email"]
    titles += [f"{name}{end}" for name in term.assignments for end in ("", "_percent")]
    titles += ["total_percent", "status", "missing", "dropped", "excused", "slip_days_left"]
    write_rows(path, titles, [_row(term, standing) for standing in rows])


def _row(term: Term, standing: Standing) -> list[object]:
    student, grades = standing.student, standing.grades
    row: list[object] = [student.student_id, student.name, student.email]
    for name in term.assignments:
        row += [
            grades[name].score if name in grades else None,
            _rounded(standing.percents.get(name)),
        ]
    excused = [name for name, grade in grades.items() if grade.status is Status.EXCUSED]
    lists = map(" ".join, (standing.missing, standing.dropped, excused))
    return [*row, _rounded(standing.total), standing.status, *lists, standing.slip_days_left]


def _rounded(percent: float | None) -> float | None:
    return None if percent is None else round(percent, 2)
