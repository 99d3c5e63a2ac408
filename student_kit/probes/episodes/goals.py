"""Probes of a buffer that gives its rows new goals."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from student_kit.checks.case import Record
from student_kit.probes.buffers import reading
from student_kit.probes.buffers.reading import Columns, row_label
from student_kit.probes.buffers.replay_driver import ReplayDriver

GIVERS = "steps that gave it a goal"
OUTCOMES = ("with a goal from its own step", "with a goal from another step")

_REAL, _UNKNOWN = -1, -2
_NAMES = {_REAL: "its real goal", _UNKNOWN: "no next_state"}
_DRAWS = 25  # of each goal of each row, on average. So one is missed with a chance below e**-25


def _matches(values: np.ndarray, known: Any) -> np.ndarray:
    """Return which of the known vectors each row equals."""
    close = np.abs(values[:, None] - np.array(known)).max(axis=2) < 0.004
    return np.asarray(np.where(close.any(axis=1), close.argmax(axis=1), _UNKNOWN))


def _episodes(subject: ReplayDriver) -> np.ndarray:
    ends = [step["done"] or step.get("truncated", False) for step in subject.steps]
    return np.cumsum([0, *ends[:-1]])


def _drawn(subject: ReplayDriver, count: int = 0) -> tuple[Columns, np.ndarray, np.ndarray]:
    """Return one batch, the step of each row, and the step whose next_state achieved its goal."""
    size, steps = subject.settings["goal_size"], subject.steps
    rarest = max(subject.settings["share"], 0.5) / np.bincount(_episodes(subject)).max()
    batch = subject.draw(count or round(_DRAWS * subject.size / rarest))
    origins = _matches(batch["action"], [step["action"] for step in steps])
    real = np.array([step["state"][-size:] for step in steps])[origins]
    achieved = [step["next_state"][:size] for step in steps]
    # Another criterion asks for the goal in both states. Here one of them is enough.
    goals = [batch[name][:, -size:] for name in ("state", "next_state")]
    givers = np.maximum(*(_matches(goal, achieved) for goal in goals))
    is_real = np.abs(np.array(goals) - real).max(axis=(0, 2)) < 0.004
    return batch, origins, np.where(is_real, _REAL, givers)


def _givers_by_row(subject: ReplayDriver) -> Iterator[tuple[str, list[int], list[int]]]:
    """Yield each row's givers in two lists. The second has those of other episodes."""
    episode, (_, origins, drawn) = _episodes(subject), _drawn(subject)
    for step in np.unique(origins):
        found = np.unique(drawn[origins == step]).tolist()
        strangers = [at for at in found if at >= 0 and episode[at] != episode[step]]
        yield row_label(step), [at for at in found if at not in strangers], strangers


def givers(subject: ReplayDriver) -> Record:
    """We added these steps and sampled a large batch. For each new goal, we looked for the step
    of the row's episode whose next_state had achieved it.
    """
    rows = _givers_by_row(subject)
    return {label: {GIVERS: [_NAMES.get(at, at) for at in own]} for label, own, _ in rows}


def episodes(subject: ReplayDriver) -> Record:
    """We added these steps and sampled a large batch. Then we looked for rows whose goal was
    achieved in another episode.
    """
    rows = list(_givers_by_row(subject))
    record = {label: {f"{GIVERS} from another episode": others} for label, _, others in rows}
    return {"some rows had a new goal": any(own != [_REAL] for _, own, _ in rows)} | record


def outcomes(subject: ReplayDriver) -> Record:
    """We added these steps and sampled a large batch. Then we listed the pairs of reward and done
    that its rows had.
    """
    batch, origins, found = _drawn(subject)
    pairs = np.column_stack([batch["reward"], batch["done"]]).round(2)
    kinds = zip(OUTCOMES, (found == origins, found != origins), strict=True)
    return {label: np.unique(pairs[rows], axis=0).tolist() for label, rows in kinds if rows.any()}


def share(subject: ReplayDriver, batch_size: int) -> Record:
    """We added these steps and sampled two batches. In the second, we counted the new goals."""
    subject.draw(batch_size)
    relabelled = _drawn(subject, batch_size)[2] != _REAL
    return {"share of rows with a new goal": round(float(relabelled.mean()), 3)}


def same_givers(subject: ReplayDriver, changed: dict[str, Any]) -> Record:
    """We added these steps to this buffer, and to one with the changed setting. Then we compared
    which steps gave each row its new goals.
    """
    varied, usual = (
        {label: {GIVERS: [at for at in own + others if at != _REAL]} for label, own, others in rows}
        for rows in map(_givers_by_row, (subject, subject.twin(**changed)))
    )
    usual = {label: row for label, row in usual.items() if label in varied}
    compared = {"rows compared": len(varied)}
    return compared | reading.changes(usual, varied, "with the changed setting")
