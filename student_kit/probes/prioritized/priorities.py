"""Probes of how likely a prioritized buffer is to draw each of its rows.

Weights show priorities exactly, and draws only roughly. So we read the weights if they are right,
and count draws if they are not. Wrong weights then cost no criterion about the priorities.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from student_kit.checks.case import Record, UnusableResult
from student_kit.checks.compare import NOTE, is_close
from student_kit.checks.wording import show
from student_kit.probes.buffers.feeding import Settings
from student_kit.probes.buffers.replay_driver import STRAY_ROWS
from student_kit.probes.prioritized.numbered_rows import (
    MAX_BATCHES,
    ROUNDS,
    BatchesOnly,
    NumberedRows,
)

DRAWS = 2400
COPIES = 24  # of each row, so that batches can be large and counting is quick
PROBABILITIES = "probability of each stored row"
NEW_ROWS = "each new row's priority over the largest of the old rows"
SIGNS_MATTER = "the signs changed a row's probability"

_TRIAL_ERRORS = [2.0, 3.0, 4.0, 5.0]
_UNITS = (1.0, 1e6, 1e12, 1e18, 1e24, 1e30)


@dataclass
class History:
    """What happens to a buffer before we look at its priorities."""

    buffer_class: Any
    buffer: Settings
    rows: int
    errors: Sequence[float]
    second_rows: Sequence[int] = ()
    second_errors: Sequence[float] = ()
    rows_added_last: int = 0

    def filled(self, rows: int, errors: Any = (), **changed: Any) -> NumberedRows:
        return NumberedRows(self.buffer_class, self.buffer | changed, rows, errors)

    def played(self, copies: int = 1) -> NumberedRows:
        unit = self._unit(counting=copies > 1) if self.rows_added_last else 1.0
        errors = np.repeat(self.errors, copies) * unit
        subject = self.filled(self.rows * copies, errors, capacity=self.buffer["capacity"] * copies)
        if named := [row * copies + copy for row in self.second_rows for copy in range(copies)]:
            subject.update(named, np.repeat(self.second_errors, copies) * unit)
        subject.add_rows(self.rows_added_last * copies)
        return subject

    def _unit(self, counting: bool) -> float:
        """Return a factor that lifts the largest error above the answer's first priority."""
        half = COPIES if counting else 2
        for unit in _UNITS:
            subject = self.filled(2 * half, capacity=2 * half)
            subject.update(range(half), np.full(half, max(map(abs, self.errors)) * unit))
            if counting:
                share = float(np.mean(subject.draws(480) < half))
            else:
                share = sum(_from_weights(subject, 30)[:half])
            if share > 0.7:
                return unit
        return 1.0

    def record(self, probabilities: list[float]) -> Record:
        """A wrong exponent changes the old rows too. If it can do so, record only the new rows."""
        if not (count := self.rows_added_last) or self.buffer["alpha"] == 1:
            return {PROBABILITIES: probabilities}
        largest = max(*probabilities[:-count], 1e-6)
        return {NEW_ROWS: [round(new / largest, 4) for new in probabilities[-count:]]}


def _from_weights(subject: NumberedRows, batches: int = MAX_BATCHES) -> list[float]:
    weights, beta = subject.relative_weights(batches), subject.settings["beta"]
    sizes = [weights[row] ** (-1 / beta) if row in weights else 0.0 for row in subject.stored]
    return [round(size / (sum(sizes) or 1), 7) for size in sizes]


def _weights_are_right(history: History) -> bool:
    """Try a case in which the priorities equal the errors, and see if the weights show them."""
    plain = {"capacity": len(_TRIAL_ERRORS), "eps": 1e-9, "alpha": 1.0}
    try:
        found = _from_weights(history.filled(len(_TRIAL_ERRORS), _TRIAL_ERRORS, **plain))
    except (UnusableResult, OverflowError):
        return False
    return is_close([error / sum(_TRIAL_ERRORS) for error in _TRIAL_ERRORS], found, 1e-5)


def _from_draws(subject: NumberedRows) -> list[float]:
    drawn = subject.draws(DRAWS)
    drawn = drawn[np.isin(drawn, subject.stored)] // COPIES  # empty slots have their own probe
    groups = [row // COPIES for row in subject.stored[::COPIES]]
    return [round(float(np.sum(drawn == group)) / max(1, len(drawn)), 3) for group in groups]


def shares(history: History) -> Record:
    """We added rows, gave the stored ones these errors, oldest first, and counted how often each
    came up in 2400 draws. (Each row, and each slot of the capacity, stood for 24 of its kind.)
    """
    return history.record(_from_draws(history.played(COPIES)))


def exactly(history: History) -> Record:
    """We added rows, numbered from 0, and gave the stored ones these errors, oldest first. Any
    second update and last rows came next. Then we worked out from the weights how likely each
    stored row is to be drawn.
    """
    return history.record(_from_weights(history.played())) if _weights_are_right(history) else {}


def roughly(history: History) -> Record:
    """We added rows, numbered from 0, and gave the stored ones these errors, oldest first. Any
    second update and last rows came next. Then we measured how likely each stored row is to be
    drawn.
    """
    note = {NOTE: "The weights do not match the errors we gave, so we counted draws."}
    return exactly(history) or shares(history) | note


def without_signs(history: History) -> Record:
    """We added rows, gave them these errors, oldest first, and added the last rows. We did the same
    with the errors' absolute values. Then we compared how likely each row is in the two buffers.
    """
    if not _weights_are_right(history):
        return {}
    positive = replace(history, errors=[abs(error) for error in history.errors])
    usual, signed = (_from_weights(each.played()) for each in (positive, history))
    note = {NOTE: f"The probabilities were {show(signed)}, and {show(usual)} without the signs."}
    return {SIGNS_MATTER: False} if is_close(usual, signed) else {SIGNS_MATTER: True} | note


def rows_drawn(subject: NumberedRows) -> Record:
    """We added rows, numbered from 0, and drew many batches without any update."""
    rows = subject.stored.stop
    samples = subject.samples_of_every_row(len(subject.stored), 6, ROUNDS)
    drawn = {row for sample in samples for row in sample.rows}
    return {
        "size": subject.size,
        "rows that came up": [row for row in range(rows) if row in drawn],
        "an empty slot came up": not drawn <= set(range(rows)),
    }


def without_priority(subject: BatchesOnly) -> Record:
    """We added these steps, then sampled many batches and counted the different rows in them."""
    found = subject.contents([])
    stray = found.pop(STRAY_ROWS, None) is not None
    missing = subject.size - len(found)
    return {"stored rows that never came up": missing, "an empty slot came up": stray}
