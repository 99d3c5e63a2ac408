"""The cases that the search runs edits on, and what is wrong in their outcomes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from student_kit.checks.case import Case, Failure, Outcome, Record
from student_kit.checks.compare import Difference, differences, is_close
from student_kit.checks.naming.entries import EXACT


def words_in(text: str) -> set[str]:
    """`next_states` and "next state" have the same words."""
    return {word.removesuffix("s") for word in re.findall("[a-z]{3,}", text.lower())}


@dataclass(frozen=True, eq=False)
class Check:
    """One case of a criterion, with what the reference gives."""

    symbol: str
    case: Case
    expected: Record

    @property
    def is_statistical(self) -> bool:
        return self.case.tolerance > EXACT

    def is_met_by(self, outcome: Outcome) -> bool:
        return not (isinstance(outcome, Failure) or any(self._differences(outcome)))

    def wrong_entries(self, outcome: Outcome) -> set[str]:
        if isinstance(outcome, Failure):
            return {outcome.kind}
        return {entry for found in self._differences(outcome) for entry in self._entries(*found)}

    def clues(self, outcome: Outcome) -> set[str]:
        """Return the words that say what is wrong, such as the name of a field."""
        if isinstance(outcome, Failure):
            return words_in(outcome.message)
        return words_in(str(list(map(tuple, self._differences(outcome)))))

    def _differences(self, record: Record) -> Iterator[Difference]:
        return differences(self.expected, record, self.case.tolerance, self.case.optional)

    def _entries(self, label: str, expected: Any, actual: Any) -> Iterator[str]:
        if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
            for at, pair in enumerate(zip(expected, actual, strict=True)):
                yield from self._entries(f"{label}[{at}]", *pair)
        elif not is_close(expected, actual, self.case.tolerance):
            yield label


@dataclass(frozen=True, eq=False)
class Rule:
    """A criterion, as the student's code did on it. `failing` is its first failed case.

    `suspects` names the known mistakes that fail it, and `mistake` the one that was named for it.
    """

    exercise: str
    name: str
    checks: list[Check]
    failing: Check | None
    mistake: str | None
    suspects: set[str]
