"""The part of the reference that each exercise asks for, and the parts that a criterion runs."""

import functools
import inspect
import sys
from collections.abc import Collection
from dataclasses import dataclass
from types import FrameType
from typing import Any, TypeAlias

from autograder.grading.keys import probe_all
from autograder.grading.rubric import Assignment, Exercise, solution_lines, written_methods
from autograder.worker.submitted_code import StandIn
from student_kit.checks.answer_key import ExerciseKey

_Line: TypeAlias = tuple[str, int]


@dataclass(frozen=True)
class _Part:
    """`lines` has the module and the number of each line that the exercise leaves out."""

    exercise: Exercise
    source: str
    methods: dict[str, str]  # the source of each that the class leaves to the student
    lines: frozenset[_Line]

    @property
    def symbol(self) -> str:
        return self.exercise.reference.__name__


def _part(exercise: Exercise, source: str) -> _Part:
    reference, text = exercise.reference, source.split("\n")
    written, methods = solution_lines(source), dict[str, str]()
    for name, span in written_methods(source):  # a property and its setter share a name
        methods[name] = methods.get(name, "") + "".join(f"{text[at - 1]}\n" for at in span)
        if exercise.methods and name not in exercise.methods:
            written -= set(span)
    above = inspect.getsourcelines(reference)[1] - 1
    lines = frozenset((reference.__module__, above + line) for line in written)
    return _Part(exercise, source, methods, lines)


class Parts:
    """Practice exercises have none: a fault in one would then cost nothing at all."""

    def __init__(self, assignment: Assignment, key: Collection[ExerciseKey]) -> None:
        sources = assignment.sources
        self._parts = {e.name: _part(e, sources[e.reference.__name__]) for e in assignment.graded}
        self._cases = {c.name: c.cases for exercise in key for c in exercise.criteria}
        self._ran = functools.cache(self._trace)

    def runs(self, exercise: str, criterion: str, part: str) -> bool:
        """Whether the reference runs the part of the exercise `part` in this criterion."""
        return not self._ran(exercise, criterion).isdisjoint(self._parts[part].lines)

    def can_stand_in(self, part: str, judged: str) -> bool:
        """A stand-in never holds anything that the judged exercise asks for."""
        other, own = self._parts[part], self._parts[judged]
        return other.symbol != own.symbol or bool(self._methods([part], judged))

    def is_apart(self, part: str, judged: str) -> bool:
        """Whether the stand-in replaces all that `part` asks for."""
        other, own = self._parts[part], self._parts[judged]
        return other.symbol != own.symbol or {*other.exercise.methods}.isdisjoint(
            own.exercise.methods
        )

    def stand_ins(self, parts: Collection[str], judged: str) -> tuple[StandIn, ...]:
        """Another class is replaced as a whole, since the reference's methods may share state."""
        own, others = self._parts[judged], [self._parts[name] for name in parts]
        whole = {p.symbol: p for p in others if p.symbol != own.symbol}.values()
        made = [StandIn(p.symbol, p.source, [*p.methods], is_whole=True) for p in whole]
        if methods := self._methods(parts, judged):
            source = "".join(own.methods[name] for name in methods)
            made.append(StandIn(own.symbol, source, methods, is_whole=False))
        return tuple(made)

    def stays_unwritten(self, stub: str, judged: str, stand_ins: Collection[StandIn]) -> bool:
        """Whether a stub of this name is in the judged class or function, and is not replaced."""
        own = self._parts[judged]
        replaced = {name for each in stand_ins for name in (each.symbol, *each.methods)}
        return stub in {own.symbol, *own.methods} - replaced

    def _methods(self, parts: Collection[str], judged: str) -> list[str]:
        own = self._parts[judged]
        siblings = [self._parts[name] for name in parts if self._parts[name].symbol == own.symbol]
        asked = {method for part in siblings for method in part.exercise.methods}
        return sorted(asked.difference(own.exercise.methods or own.methods))

    def _trace(self, exercise: str, criterion: str) -> set[_Line]:
        """Run the cases up to the first that reaches the exercise's own part."""
        own, ran = self._parts[exercise], set[_Line]()
        modules = {part.exercise.reference.__module__ for part in self._parts.values()}

        def note(frame: FrameType, *_: object) -> Any:
            if (module := frame.f_globals.get("__name__")) not in modules:
                return None
            ran.add((module, frame.f_lineno))
            return note

        before = sys.gettrace()
        sys.settrace(note)
        try:
            for case in self._cases[criterion]:
                if ran.isdisjoint(own.lines):
                    probe_all([case], own.symbol, {own.symbol: own.exercise.reference})
        finally:
            sys.settrace(before)
        return ran
