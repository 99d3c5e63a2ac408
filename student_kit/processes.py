"""Runs a notebook's code in several processes that share tensors, on any system.

The processes are always spawned: macOS and Windows have no safe fork, and a fork of a process that
has used threads or CUDA can hang. A spawned process cannot import what a notebook defines, so
cloudpickle sends it a copy.
"""

import io
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any

import torch
from torch import Tensor, nn


def share(value: nn.Module | torch.optim.Optimizer | Tensor | None) -> None:
    """Move the tensors of a module or an optimizer, or one tensor, into shared memory."""
    if isinstance(value, nn.Module):
        tensors = [*value.parameters(), *value.buffers()]
    elif isinstance(value, torch.optim.Optimizer):
        if not value.state:
            _make_state(value)
        tensors = [
            t for state in value.state.values() for t in state.values() if torch.is_tensor(t)
        ]
    elif isinstance(value, Tensor | None):
        tensors = [] if value is None else [value]
    else:
        raise TypeError(
            f"modules, optimizers and tensors can be shared, not {type(value).__name__}"
        )
    if any(tensor.device.type != "cpu" for tensor in tensors):
        raise ValueError(f"a shared {type(value).__name__} must be on the CPU")
    for tensor in tensors:
        tensor.share_memory_()


def _make_state(optimizer: torch.optim.Optimizer) -> None:
    """An optimizer creates its state in its first step, so take a step that changes no weight."""
    rates = [group["lr"] for group in optimizer.param_groups]
    for group in optimizer.param_groups:
        group["lr"] = 0.0
        for parameter in group["params"]:
            parameter.grad = torch.zeros_like(parameter)
    optimizer.step()
    optimizer.zero_grad()
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        group["lr"] = rate


def in_processes(work: Callable[[int], Iterable[Any]], count: int) -> Iterator[Any]:
    """Run `work(0)`, `work(1)`, ... in a process each, and yield what they yield as it comes.

    Each process gets a copy of all that `work` refers to, except for tensors in shared memory.
    If one fails, or the caller stops, all are ended. In a script, call this under
    `if __name__ == "__main__":`.
    """
    if not isinstance(count, int) or count < 1:
        raise ValueError(f"the number of processes must be a positive int, not {count!r}")
    context, packed = torch.multiprocessing.get_context("spawn"), _dump(work)
    start_together = context.Barrier(count)
    running: dict[Any, Any] = {}
    try:
        for index in range(count):
            receiver, sender = context.Pipe(duplex=False)
            arguments = (*packed, index, sender, start_together)
            process = context.Process(target=_serve, args=arguments, name=str(index), daemon=True)
            process.start()
            running[receiver] = process
            sender.close()
        while running:
            ready: Any = wait(list(running))[0]
            process = running[ready]
            try:
                failure, item = ready.recv()
            except EOFError:
                process.join()
                if process.exitcode == 0:
                    del running[ready]
                    continue
                failure = f"it ended with the exit code {process.exitcode}"
            if failure:
                raise RuntimeError(f"process {process.name} failed: {failure}")
            yield item
    finally:
        for process in running.values():
            process.kill()
            process.join()


def _dump(work: object) -> tuple[bytes, dict[int, Tensor]]:
    """Pickle `work` without its shared tensors, which torch hands to a process by reference."""
    import cloudpickle  # only here: the checks run without it

    shared: dict[int, Tensor] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            if isinstance(value, Tensor) and value.is_cpu and value.is_shared():
                shared[id(value)] = value
                return id(value)
            return None

    file = io.BytesIO()
    Pickler(file).dump(work)
    return file.getvalue(), shared


def _serve(work: bytes, shared: dict[int, Tensor], index: int, sender: Any, barrier: Any) -> None:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> Tensor:
            return shared[key]

    torch.set_num_threads(1)  # the other processes need the other cores
    try:
        function = Unpickler(io.BytesIO(work)).load()
        barrier.wait()
        for item in function(index):
            sender.send((None, item))
    except Exception:
        sender.send((traceback.format_exc(), None))
