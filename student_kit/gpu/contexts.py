"""Switching a GPU, simulated or real, on and off."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, Literal, TypeAlias

import torch

from student_kit.gpu.log import EventKind, TransferLog
from student_kit.gpu.memory import mark_storage, storage_place
from student_kit.gpu.replacing import replaced
from student_kit.gpu.runtime import stand_ins
from student_kit.gpu.simulation import Simulation

GpuKind: TypeAlias = Literal["simulated", "cuda"]

_running: list[Simulation] = []
_logs: list[TransferLog] = []  # one for each open block, the innermost last


@functools.cache
def _teach_torch_to_save_and_load() -> None:
    def tag(storage: Any) -> str | None:
        return "cuda:0" if _running and storage_place(storage) == "device" else None

    def restore(storage: Any, location: str) -> Any:
        if not (_running and location.startswith("cuda")):
            return None
        mark_storage(storage, "device")
        return storage

    # Torch asks the lowest priority number first, and the CPU's is 10.
    torch.serialization.register_package(1, tag, restore)


@contextmanager
def simulated_gpu() -> Iterator[TransferLog]:
    """Make `device="cuda"` work inside the block. A nested block shares the outer one's log."""
    if _running:
        yield _running[0]
        return
    _teach_torch_to_save_and_load()
    simulation = Simulation()
    with _compiled_code_runs_eagerly(), replaced(stand_ins(simulation)), ExitStack() as stack:
        _running.append(simulation)
        stack.callback(_running.clear)
        stack.callback(simulation.stream.finish)
        with _logging_to(simulation):
            yield simulation


def _compiled_code_runs_eagerly() -> AbstractContextManager[Any]:
    """This is for what was compiled before the block. Asking would import the slow compiler."""
    has_compiled = "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance")
    return torch.compiler.set_stance("force_eager") if has_compiled else nullcontext()


@contextmanager
def real_gpu() -> Iterator[TransferLog]:
    """Count copies and syncs on real CUDA. Never falls back to the simulation."""
    if not torch.cuda.is_available():
        raise RuntimeError("real CUDA was asked for, but torch finds no GPU on this machine")
    log = TransferLog()

    def counted(wait: Callable[..., None]) -> Callable[..., None]:
        def synchronize(*args: Any, **kwargs: Any) -> None:
            log.note("sync", "synchronize")
            wait(*args, **kwargs)

        return synchronize

    waiting: list[Any] = [torch.cuda, torch.cuda.Event, torch.cuda.Stream]
    counters = [(owner, {"synchronize": counted(owner.synchronize)}) for owner in waiting]
    with replaced(counters), _logging_to(log):
        yield log


@contextmanager
def _logging_to(log: TransferLog) -> Iterator[None]:
    _logs.append(log)
    try:
        with log:
            yield
    finally:
        _logs.pop()


@contextmanager
def watching() -> Iterator[list[EventKind]]:
    """Yield a list, and fill it with the block's copies and syncs when the block ends."""
    if not _logs:
        raise RuntimeError("no GPU is switched on: work inside simulated_gpu() or real_gpu()")
    log, kinds = _logs[-1], list[EventKind]()
    start = len(log.events)
    yield kinds
    kinds += [event.kind for event in log.events[start:]]


def available_gpu() -> GpuKind:
    """Return the best GPU here. After this call, forked children cannot use CUDA."""
    return "cuda" if not _running and torch.cuda.is_available() else "simulated"


def use_gpu(kind: GpuKind) -> AbstractContextManager[TransferLog]:
    return real_gpu() if kind == "cuda" else simulated_gpu()
