"""Adds up a class's results one at a time, and keeps only what the report shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from autograder.classroom.stored import outcome_of
from autograder.lms.grades import Grade

_SHOWN = ("exercise", "hypothesis", "located", "lines")


@dataclass(slots=True)
class Student:
    grade: Grade
    feedback: str | None  # a link
    mistakes: list[str] = field(default_factory=list)
    faults: list[dict[str, Any]] = field(default_factory=list)  # those that have no name
    notes: list[str] = field(default_factory=list)
    needs_review: bool = False


class Failing(NamedTuple):
    """A failure that is no known mistake. All get the same inputs, so equal outcomes group."""

    exercise: str
    criteria: tuple[str, ...]
    outcome: str
    hypothesis: str | None


@dataclass
class Tally:
    order: list[tuple[str, str]]  # of the criteria in the lesson; a notebook stores them sorted
    students: list[Student] = field(default_factory=list)
    results: int = 0
    tried: Counter[tuple[str, str]] = field(default_factory=Counter)  # by exercise and criterion
    passed: Counter[tuple[str, str]] = field(default_factory=Counter)
    not_started: Counter[str] = field(default_factory=Counter)
    mistakes: dict[str, list[Student]] = field(default_factory=lambda: defaultdict(list))
    exercise_of: dict[str, str] = field(default_factory=dict)  # where each mistake shows first
    unnamed: dict[Failing, list[Student]] = field(default_factory=lambda: defaultdict(list))

    def add(self, student: Student, result: dict[str, Any] | None) -> None:
        self.students.append(student)
        if result is None:
            return
        student.notes, student.needs_review = result["notes"], result["needs_review"]
        if result["status"] == "graded":
            self.results += 1
            stored, faults = result["exercises"], result.get("faults", [])  # 0.1.0 stored none
            unnamed = (fault for fault in faults if not (fault["mistake"] or fault["not_started"]))
            student.faults = [{key: fault[key] for key in _SHOWN} for fault in unnamed]
            named = {name for fault in faults if fault["mistake"] for name in fault["criteria"]}
            for name in _in_order(stored, [exercise for exercise, _ in self.order]):
                self._add_exercise(student, name, stored[name], named)

    def _add_exercise(
        self, student: Student, name: str, exercise: dict[str, Any], named: set[str]
    ) -> None:
        outcomes = {}
        for criterion in _in_order(exercise["criteria"], [c for _, c in self.order]):
            verdict = exercise["criteria"][criterion]
            self.tried[name, criterion] += 1
            self.passed[name, criterion] += verdict["passed"]
            if mistake := verdict["mistake"]:
                if mistake not in student.mistakes:
                    student.mistakes.append(mistake)
                    self.mistakes[mistake].append(student)
                    self.exercise_of.setdefault(mistake, name)
            elif not verdict["passed"] and criterion not in named:
                outcomes[criterion] = outcome_of(verdict["message"])
        ran = {criterion: outcome for criterion, outcome in outcomes.items() if outcome}
        if not ran and len(outcomes) == len(exercise["criteria"]):
            self.not_started[name] += 1
        elif ran and not exercise["fix_first"]:  # else the cause is likely in an earlier exercise
            hypothesis = next(
                (f["hypothesis"] for f in student.faults if f["exercise"] == name), None
            )
            self.unnamed[Failing(name, tuple(ran), next(iter(ran.values())), hypothesis)].append(
                student
            )


def named_mistakes(result: dict[str, Any]) -> list[str]:
    exercises = result.get("exercises", {}).values()
    return sorted({v["mistake"] for e in exercises for v in e["criteria"].values()} - {None})


def _in_order(stored: dict[str, Any], names: list[str]) -> list[str]:
    """What was graded with an earlier rubric may have other names; they come last."""
    return [name for name in dict.fromkeys([*names, *stored]) if name in stored]
