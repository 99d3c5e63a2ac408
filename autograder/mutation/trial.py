"""Hands each mutant in as a submission, to the hidden graders and to the self-check."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.course import editions, layout
from autograder.errors import CourseError, GraderFault
from autograder.grading.grader import Grader
from autograder.grading.reach import reaches_outside
from autograder.grading.rubric import Assignment
from autograder.intake.submission import Submission, read_submission
from autograder.mutation.mutants import Mutant, mutants
from student_kit.checks import example_keys
from student_kit.checks.answer_key import ExerciseKey
from student_kit.checks.judge import all_needs


@dataclass(frozen=True)
class Fate:
    """`lost` maps each failed hidden criterion to the mistake that was named for it."""

    mutant: str
    is_practice: bool
    lost: dict[str, str | None]
    fails_self_check: bool

    @property
    def survived(self) -> bool:
        return not (self.fails_self_check if self.is_practice else self.lost)

    @property
    def names(self) -> list[str]:
        return sorted({name for name in self.lost.values() if name})


def mutants_of(assignment: Assignment, sample: int | None = None) -> list[Mutant]:
    """A sample is the same on every run."""
    made = [m for source in assignment.sources.values() for m in mutants(source.rstrip())]
    if sample is None or sample >= len(made):
        return made
    return random.Random(assignment.name).sample(made, sample)


def unsafe_to_mutate(assignment: Assignment) -> list[str]:
    """Name the answers that reach outside the process, or hand their results to one that does."""
    outside = {name for name, symbol in assignment.symbols.items() if reaches_outside(symbol)}
    return [name for name in assignment.symbols if _users(assignment, name) & outside]


class Trial:
    """Several threads may call `fate` at once.

    `left_out` names the answers whose mutants could do harm here, because no worker is confined.
    """

    def __init__(self, grader: Grader, course: Path = layout.ROOT) -> None:
        self._grader, self._assignment = grader, grader.assignment
        name = self._assignment.name
        path = layout.solution_notebook(name, course)
        self._solution = read_submission(path, grader.handout, grader.conditions.limits).code
        if name not in example_keys.assignments():
            raise CourseError(f"{name} has no self-check yet; run `rlcourse build`")
        self._examples = editions.examples(example_keys.load(name), name, course)
        is_confined = "files" not in grader.protections_off()
        self.left_out = [] if is_confined else unsafe_to_mutate(self._assignment)
        # A solution that fails would make every mutant count as caught.
        for key in (grader.key, self._examples):
            if lost := self._lost(Submission(self._solution), key):
                raise CourseError(f"{path} fails {', '.join(lost)}; run `rlcourse build`")

    def fate(self, mutant: Mutant) -> Fate:
        if mutant.symbol in self.left_out:
            raise CourseError(f"a mutant of {mutant.symbol} runs only in a confined worker")
        if mutant.original not in self._solution.cells:
            raise CourseError(f"the solution's {mutant.symbol} is stale; run `rlcourse build`")
        cells = [mutant.source if c == mutant.original else c for c in self._solution.cells]
        submission = Submission(replace(self._solution, cells=cells))
        own = [e for e in self._assignment.exercises if e.reference.__name__ == mutant.symbol]
        is_practice = bool(own) and all(exercise.practice for exercise in own)

        reached = _users(self._assignment, mutant.symbol)
        tried = [key for key in self._grader.key if key.symbol in reached and not is_practice]
        by_name = {key.name: key for key in self._grader.key}
        names = {each.name for key in tried for each in (*all_needs(key, by_name), key)}
        lost = self._lost(submission, [key for key in self._grader.key if key.name in names])
        examples = [key for key in self._examples if key.symbol in reached]
        # What failed the graders most likely fails the self-check, and is quick to try first.
        likely = [_only(key, list(lost)[:1]) for key in examples]
        fails = self._lost(submission, likely) or self._lost(submission, examples)
        return Fate(mutant.name, is_practice, lost, bool(fails))

    def _lost(self, submission: Submission, key: Sequence[ExerciseKey]) -> dict[str, str | None]:
        if not any(exercise.criteria for exercise in key):
            return {}
        result = self._grader.grade(submission, key=key)
        if result.status != "graded":
            raise GraderFault(f"a mutant was not graded: {' '.join(result.notes)}")
        return {c.name: c.mistake for e in result.exercises for c in e.criteria if not c.passed}


def _only(exercise: ExerciseKey, criteria: list[str]) -> ExerciseKey:
    return replace(exercise, criteria=[c for c in exercise.criteria if c.name in criteria])


def _users(assignment: Assignment, symbol: str) -> set[str]:
    """Return the symbol, and each one that mentions it, directly or through others."""
    words = {name: set(re.findall(r"\w+", text)) for name, text in assignment.sources.items()}
    reached = {symbol}
    while more := {name for name in words.keys() - reached if words[name] & reached}:
        reached |= more
    return reached
