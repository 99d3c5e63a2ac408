"""Probes of `prioritized_step`. Each row has a state of its own, and the networks are tables."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from student_kit.checks.case import Record, UnusableResult
from student_kit.checks.compare import is_close
from student_kit.probes import returned
from student_kit.transitions import Batch

Rows = list[dict[str, Any]]


def _table(values: list[list[float]], device: str) -> nn.Linear:
    """Maps a one-hot state to that line of the values."""
    table = nn.Linear(len(values), len(values[0]), bias=False)
    table.weight = nn.Parameter(torch.tensor(values, dtype=torch.float32).T.clone())
    return table.to(device)


class _Step:
    """Runs the function once, and is its buffer."""

    def __init__(
        self, function: Any, rows: Rows, gamma: float, device: str = "cpu", stale: bool = False
    ) -> None:
        self._rows, self._device = rows, device
        self.sizes: list[Any] = []
        self.errors: dict[str, Any] = {}
        q = _table([row["q"] for row in rows], device)
        self.target_q = _table([[-value for value in row["next_q"]] for row in rows], device)
        before = q.weight.detach().clone()
        if stale:
            q.weight.grad = torch.ones_like(q.weight)
        function(self, q, self.target_q, torch.optim.SGD(q.parameters(), lr=0.5), len(rows), gamma)
        self.change = returned.numbers((q.weight.detach() - before).T, "q")

    def _column(self, name: str, default: float = 0) -> Tensor:
        values = [row.get(name, default) for row in self._rows]
        return torch.tensor(values, dtype=torch.float32, device=self._device)

    def sample(self, batch_size: Any) -> tuple[Batch, Tensor, np.ndarray]:
        self.sizes.append(batch_size)
        state = torch.eye(len(self._rows), device=self._device)
        following = -state  # so a network that gets the wrong one of the two gives wrong values
        action, steps = self._column("action").long()[:, None], self._column("steps", 1).long()
        batch = Batch(state, action, self._column("reward"), following, self._column("done"), steps)
        return batch, self._column("weight", 1), np.array([row["index"] for row in self._rows])

    def update_priorities(self, data_idxs: Any, errors: Any) -> None:
        indices = returned.numbers(data_idxs, "the indices").ravel()
        sizes = np.abs(returned.numbers(errors, "the errors")).ravel()
        if len(indices) != len(sizes):
            raise UnusableResult(f"the buffer got {len(sizes)} errors for {len(indices)} indices")
        for index, size in zip(indices, sizes, strict=True):
            self.errors[f"size of the error for index {index:g}"] = returned.listed(size)


def change_of_q(function: Any, rows: Rows, gamma: float) -> Record:
    """Our buffer drew these rows. We called your function with SGD at the learning rate 0.5, and
    looked at how each row's values in q changed.
    """
    step = _Step(function, rows, gamma)
    return {"batch sizes asked for": step.sizes, "change of q": returned.listed(step.change)}


def _compared(usual: _Step, varied: _Step) -> Any:
    """The answer is held against itself, so that a wrong step costs nothing more here."""
    moved, by = (step.change.sum(axis=1) for step in (usual, varied))
    return returned.listed(np.divide(by, moved, out=np.zeros_like(by), where=moved != 0))


def effect_of(function: Any, field: str, rows: Rows, gamma: float) -> Record:
    """We called your function with these rows, and again with 1 in this field of each. We divided
    each row's first change of q by its second.
    """
    usual = _Step(function, [row | {field: 1} for row in rows], gamma)
    return {"ratio of the two changes": _compared(usual, _Step(function, rows, gamma))}


def new_priorities(function: Any, rows: Rows, gamma: float) -> Record:
    """Our buffer drew these rows. We noted what your function gave to its update_priorities."""
    errors = _Step(function, rows, gamma).errors
    return {"rows that got an error": len(errors), **errors}


def errors_follow_the_target(function: Any, rows: Rows, gamma: float) -> Record:
    """We called your function with these rows, and again with done=1 in each. If that changes the
    step of q, it must also change the errors that the buffer gets.
    """
    done = [row | {"done": 1} for row in rows]
    going_on, ended = (_Step(function, each, gamma) for each in (rows, done))
    moves_otherwise = not is_close(going_on.change.tolist(), ended.change.tolist())
    is_stale = bool(ended.errors) and going_on.errors == ended.errors
    return {"only the step changed": moves_otherwise and is_stale}


def gradients(function: Any, rows: Rows, gamma: float) -> Record:
    """We called your function twice. The second time, q had a gradient from an earlier step."""
    fresh, stale = (_Step(function, rows, gamma, stale=stale) for stale in (False, True))
    return {
        "the two steps agree": is_close(fresh.change.tolist(), stale.change.tolist()),
        "target_q has a gradient": fresh.target_q.weight.grad is not None,
    }


def step_on_gpu(function: Any, rows: Rows, gamma: float) -> Record:
    """We called your function with the networks and the batch on the CPU, and then on the GPU."""
    on_cpu, on_gpu = (_Step(function, rows, gamma, device) for device in ("cpu", "cuda"))
    return {"the two steps agree": is_close(on_cpu.change.tolist(), on_gpu.change.tolist())}
