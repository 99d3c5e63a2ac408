"""Asks only whether a criterion passes, and so stops at its first failing case."""

from autograder.worker.client import Worker
from student_kit.checks.answer_key import CriterionKey, ExerciseKey
from student_kit.checks.evidence import find_evidence


def passes_in(worker: Worker, owner: ExerciseKey, key: CriterionKey) -> bool:
    return not any(
        find_evidence(case, expected, worker.run(case, owner.symbol, owner.name))
        for case, expected in zip(key.cases, key.expected, strict=True)
    )
