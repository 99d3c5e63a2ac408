"""Grades what the student saw: code below the last check cannot undo an answer that passed it."""

from collections.abc import Sequence
from dataclasses import replace

from autograder.grading.result import Result
from autograder.grading.second_chances.passing import passes_in
from autograder.worker.client import Worker
from student_kit.checks.answer_key import ExerciseKey
from student_kit.checks.wording import printable

_QUOTED_CHARS = 70


def passes_more(worker: Worker, key: Sequence[ExerciseKey], result: Result) -> bool:
    """Whether the worker's code passes a criterion that failed. It is far cheaper than grading."""
    return any(
        passes_in(worker, exercise, criterion)
        for exercise, judged in zip(key, result.exercises, strict=True)
        for criterion, verdict in zip(exercise.criteria, judged.criteria, strict=True)
        if not verdict.passed
    )


def better(whole: Result, earlier: Result, left_out: str) -> Result:
    """`left_out` is the first cell that `earlier` did not run."""
    if (earlier.score or 0) <= (whole.score or 0):
        return whole
    line = left_out.strip().partition("\n")[0][:_QUOTED_CHARS]
    note = printable(
        f"The code from `{line}` on was left out: it breaks an answer after its last check."
    )
    # Those cells may hold what an instructor's own test cell asks for.
    kept = {name: outcome for name, outcome in whole.test_cells.items() if not outcome.problem}
    return replace(earlier, notes=[note, *earlier.notes], test_cells=earlier.test_cells | kept)
