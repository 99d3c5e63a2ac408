"""How a grader module declares an assignment, its exercises and their criteria."""

import ast
import functools
import inspect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from autograder.course import editions
from autograder.errors import CourseError
from autograder.grading.draw import Draw
from autograder.grading.mistake import Mistake
from autograder.intake.cells import SOLUTION_REGION, without_markers
from student_kit.checks.case import Case
from student_kit.checks.render import criterion_text
from student_kit.checks.verdict import CriterionVerdict

CaseMaker: TypeAlias = Callable[[Draw], Iterator[Case]]
PytestTest: TypeAlias = Callable[[dict[str, CriterionVerdict]], None]

# A course that was written for release 0.1.0 uses the name on the left.
RENAMED = {"snapshot": "numpy_copy"}

_source = functools.cache(inspect.getsource)


def solution_lines(source: str) -> set[int]:
    """Return the numbers of the lines that the student writes, with the markers around them."""
    regions = SOLUTION_REGION.finditer(source)
    spans = ([source.count("\n", 0, at) for at in region.span()] for region in regions)
    return {line + 1 for begin, end in spans for line in range(begin, end + 1)}


def _first_line(method: ast.FunctionDef) -> int:
    return min([method.lineno, *(decorator.lineno for decorator in method.decorator_list)])


def written_methods(source: str) -> list[tuple[str, range]]:
    """Return the name and the lines of each method that holds an answer, or lies inside one."""
    [definition], written = ast.parse(source).body, solution_lines(source)
    body = definition.body if isinstance(definition, ast.ClassDef) else []
    methods = [
        (node.name, range(_first_line(node), (node.end_lineno or 0) + 1))
        for node in body
        if isinstance(node, ast.FunctionDef)
    ]
    return [(name, lines) for name, lines in methods if written.intersection(lines)]


def as_points(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise CourseError(f"points are a number, 0 or more, as in points=2, not {value!r:.60}")
    return float(value)


@dataclass(frozen=True)
class InheritedMistake(Mistake):
    """Edits only the sources that it was written for, since a course's may look alike."""

    written_for: frozenset[str]

    def apply(self, sources: Sequence[str]) -> list[str]:
        edited = iter(super().apply([text for text in sources if text in self.written_for]))
        return [next(edited) if text in self.written_for else text for text in sources]


def _without(criteria: set[str], mistake: Mistake) -> Mistake:
    costs = [name for name in mistake.costs if name not in criteria]
    return replace(mistake, costs=costs, edits=mistake.edits if costs else {})


@dataclass(frozen=True)
class Criterion:
    name: str
    title: str
    points: float
    cases: CaseMaker
    basic: bool = False


@dataclass
class Exercise:
    """`reference` is the class or function whose namesake the student writes.

    A `practice` exercise has a self-check and no grade. Where several exercises share a class,
    `methods` names those that this one judges. Follow-through may replace the others.
    """

    name: str
    reference: Callable[..., Any]
    needs: list[str]
    practice: bool
    assignment: "Assignment" = field(repr=False, compare=False)
    criteria: list[Criterion] = field(default_factory=list)
    methods: Sequence[str] = ()

    @property
    def points(self) -> float:
        return sum(criterion.points for criterion in self.criteria)

    def criterion(self, points: float, basic: bool = False) -> Callable[[CaseMaker], PytestTest]:
        """Turn a function that yields cases, small ones first, into a criterion and a pytest test.

        Its name after `test_` names the criterion, and its docstring is what students read.
        It is `basic` if the later ones take it for granted, so that its failure can mimic theirs.
        """
        points = as_points(points)

        def register(cases: CaseMaker) -> PytestTest:
            name = cases.__name__.removeprefix("test_")
            title = " ".join((inspect.getdoc(cases) or name).split())
            if any(c.name == name for e in self.assignment.exercises for c in e.criteria):
                raise CourseError(f"{self.assignment.name} has a criterion {name} already")
            self.criteria.append(Criterion(name, title, points, cases, basic))

            def test(verdicts: dict[str, CriterionVerdict]) -> None:
                __tracebackhide__ = True
                if not verdicts[name].passed:
                    raise AssertionError(f"{title}\n{criterion_text(verdicts[name])}")

            vars(test)["__test__"] = not self.practice  # tells pytest whether to collect it
            return test

        return register


@dataclass
class Assignment:
    """`supporting` lists what else the lesson shows from course_lib, which no exercise drives."""

    name: str
    mistakes: Sequence[Mistake] = ()
    supporting: Sequence[Callable[..., Any]] = ()
    exercises: list[Exercise] = field(default_factory=list)
    provided: frozenset[str] = frozenset()  # supporting symbols that a later edition asks for

    def exercise(
        self,
        name: str,
        reference: Callable[..., Any],
        needs: Sequence[Exercise] = (),
        practice: bool = False,
        methods: Sequence[str] = (),
    ) -> Exercise:
        if not name.isidentifier() or not name.isascii():
            raise CourseError(f"an exercise is named as a Python variable is, not {name!r}")
        if any(exercise.name == name for exercise in self.exercises):
            raise CourseError(f"{self.name} has an exercise {name} already")
        if self.symbols.get(reference.__name__, reference) is not reference:
            raise CourseError(f"{self.name} has another {reference.__name__} already")
        written = [method for method, _ in written_methods(_source(reference))] if methods else []
        if not set(methods) <= set(written):
            raise CourseError(
                f"methods={methods!r} must list some of those that {reference.__name__} leaves to "
                f"the student: {written}"
            )
        needed = [exercise.name for exercise in needs]
        self.exercises.append(Exercise(name, reference, needed, practice, self, methods=methods))
        return self.exercises[-1]

    def find(self, name: str) -> Exercise:
        for exercise in self.exercises:
            if exercise.name == name:
                return exercise
        raise CourseError(f"the graders of {self.name} have no exercise {name}")

    def extended(self, mistakes: Sequence[Mistake]) -> "Assignment":
        """Return a copy with further mistakes. What is added to it leaves this one as it is."""
        sources = frozenset(self.sources.values())
        inherited = [InheritedMistake(**vars(m), written_for=sources) for m in self.mistakes]
        copy = Assignment(self.name, [*inherited, *mistakes], self.supporting)
        copy.exercises = [
            replace(exercise, assignment=copy, criteria=list(exercise.criteria))
            for exercise in self.exercises
        ]
        return copy

    def in_edition(self, edition: int) -> "Assignment":
        """Return it with the exercises and the points of that edition of its lesson."""
        if edition != editions.FIRST or self.name not in editions.POINTS:
            return self
        later = [e for e in self.exercises if e.name == editions.ADDED.get(self.name)]
        gone = {criterion.name for exercise in later for criterion in exercise.criteria}
        first = Assignment(
            self.name,
            # Each keeps its place, which the recorded examples refer to.
            [_without(gone, mistake) for mistake in self.mistakes],
            [*self.supporting, *(exercise.reference for exercise in later)],
            provided=frozenset(exercise.reference.__name__ for exercise in later),
        )
        kept = editions.in_first(self.exercises, self.name)
        first.exercises = [replace(exercise, assignment=first) for exercise in kept]
        return first

    def with_present_names(self, code: str) -> str:
        for old, new in RENAMED.items():
            if new in self.symbols and old not in self.symbols:
                code = re.sub(rf"\b{old}\b", new, code)
        return code

    @property
    def symbols(self) -> dict[str, Callable[..., Any]]:
        """The classes and functions that the lesson shows, in an order in which they can be run."""
        shown = (*self.supporting, *(exercise.reference for exercise in self.exercises))
        return {symbol.__name__: symbol for symbol in shown}

    @property
    def sources(self) -> dict[str, str]:
        sources = {name: _source(symbol) for name, symbol in self.symbols.items()}
        return sources | {name: without_markers(sources[name]) for name in self.provided}

    @property
    def graded(self) -> list[Exercise]:
        return [exercise for exercise in self.exercises if not exercise.practice]

    @property
    def max_score(self) -> float:
        return sum(exercise.points for exercise in self.graded)
