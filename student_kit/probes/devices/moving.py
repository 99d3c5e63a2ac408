"""Probes of how an `Experience` moves between devices."""

import gc
import time
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from student_kit.checks.case import Record
from student_kit.gpu import simulated_gpu, watching
from student_kit.gpu.other_machines import without_cuda
from student_kit.probes.devices.experiences import Contents, Maker, downloads, settled
from student_kit.probes.devices.structures import changes
from student_kit.probes.refusals import is_refused


def _copied(host: Contents, started_on: str) -> dict[str, Tensor]:
    """Return the tensors that cpu() copied. Another criterion judges the fields that it forgot.
    If the original was on the host, we cannot tell which those are, so we use only the state.
    """
    return {at: x for at, x in host.on_host.items() if started_on == "cuda" or at == "state"}


def placement(make: Maker, method: str) -> Record:
    """We made this Experience, called the method, and looked at each tensor of the result."""
    moved = settled(getattr(make(), method)())
    elsewhere = {f"not on the device {method!r}": moved.not_on(method)}
    return elsewhere | moved.values_of(Contents(make()))


def pinning(make: Maker) -> Record:
    """We made this Experience, called cpu(), and asked each host tensor whether it is pinned."""
    host = settled(make().cpu())
    return {
        "any is on the host": bool(host.on_host),
        "not pinned": [at for at, x in _copied(host, make.device).items() if not x.is_pinned()],
    }


def second_download(make: Maker) -> Record:
    """We made this Experience and called cpu() twice, with cpu() of another one in between."""
    experience = make()
    first = settled(experience.cpu())
    other = settled(make(torch.neg).cpu())
    with watching() as costs:
        second = experience.cpu()
    return {
        "any is on the host": bool(first.on_host),
        "the second call copies again": "d2h" in costs or "pin" in costs,
        "it gives other values than the first": bool(settled(second).wrong_values(first)),
        "the other Experience got the same values": not other.wrong_values(first),
    }


def early_read(make: Maker) -> Record:
    """We made this Experience on the simulated GPU, called cpu(), and read the result at once."""
    with simulated_gpu():
        experience = make()
        with watching() as costs:
            host = Contents(experience.cpu())
            for tensor in host.on_host.values():
                tensor.tolist()
        torch.cuda.synchronize()
        return {
            "any is on the host": bool(host.on_host),
            "a tensor was read before its values had arrived": "hazard" in costs,
        }


def _with_graph(tensor: Tensor) -> Tensor:
    return tensor.requires_grad_() * 1


def graphs(make: Maker) -> Record:
    """We made this Experience from tensors that a network could have computed, and called cpu()."""
    host = settled(make(_with_graph).cpu())
    return {
        "any is on the host": bool(host.on_host),
        "require grad": [at for at, x in _copied(host, make.device).items() if x.requires_grad],
    }


def graphs_without_gpu(make: Maker) -> Record:
    """On a machine without a GPU, we made this Experience from tensors that a network could have
    computed, and called cpu().
    """
    with without_cuda():
        if is_refused(make().cpu):  # another criterion judges whether cpu() works there at all
            return {"require grad": []}
        copied = _copied(Contents(make(_with_graph).cpu()), make.device)
        return {"require grad": [at for at, x in copied.items() if x.requires_grad]}


def no_gpu(make: Maker) -> Record:
    """We made this Experience on a machine without a GPU, and called cpu()."""
    with without_cuda():
        return Contents(make().cpu()).values_of(Contents(make()))


def waits(make: Maker) -> Record:
    """We made this Experience from pinned tensors, and called cuda()."""
    experience = make(lambda tensor: tensor.pin_memory())
    with watching() as costs:
        experience.cuda()
    torch.cuda.synchronize()
    return {"it uploads": "h2d" in costs, "the host waits for the GPU": "sync" in costs}


def second_upload(make: Maker) -> Record:
    """We called cuda() on this Experience and dropped the result. Then we added 1 to its state in
    place, and called cuda() again.
    """
    experience = make()
    first = settled(experience.cuda()).tensors
    uploaded = [weakref.ref(tensor) for tensor in first.values() if tensor.is_cuda]
    del first
    # A reference cycle may keep the result alive. On a slow machine, so may the time limit's check.
    for pause in (0, 0.05, 0.5):
        if any(tensor() is not None for tensor in uploaded):
            time.sleep(pause)
            gc.collect()
    kept = any(tensor() is not None for tensor in uploaded)
    experience.state.add_(1)
    second = settled(experience.cuda())
    return {
        "it uploads": bool(uploaded),
        "the dropped result is still on the GPU": kept,
        "the second result has the old state": "state" in second.wrong_values(Contents(experience)),
    }


def original(make: Maker, method: str) -> Record:
    """We made this Experience, called the method, and looked at the original again."""
    experience = make()
    moved = settled(getattr(experience, method)())
    return {
        "the result is another Experience": moved.experience is not experience,
        "moved in the original": Contents(experience).not_on(make.device),
    }


def round_trip(make: Maker) -> Record:
    """We made this Experience, called cuda(), called cpu() on the result, and compared."""
    on_gpu = settled(make().cuda()).experience
    return changes(Contents(make()).parts, settled(on_gpu.cpu()).parts)


def _behaviour(experience: Any, move: Callable[[], Any]) -> Record:
    with watching() as costs:
        result = move()
    moved = settled(result)
    return {
        "devices": [tensor.device.type for tensor in moved.tensors.values()],
        "pinning": moved.unpinned(),
        "waiting": "sync" in costs,
        "caching": downloads(experience),
    }


def to_like_method(make: Maker, target: str, as_object: bool) -> Record:
    """We called to(target) on this Experience, with a string or a torch.device object, and cpu()
    or cuda() on its twin.
    """
    device, subject, twin = torch.device(target), make(), make()
    actual = _behaviour(subject, lambda: subject.to(device if as_object else target))
    usual = _behaviour(twin, getattr(twin, device.type))
    return {
        "any is on the target": device.type in actual["devices"],
        "the two differ in": [aspect for aspect in usual if usual[aspect] != actual[aspect]],
    }


def to_mps(make: Maker) -> Record:
    """We made this Experience on a stand-in for an Apple machine, and called to("mps")."""
    with without_cuda(has_mps=True):
        experience = make()
        before, moved = Contents(experience).tensors, Contents(experience.to("mps")).tensors
        arrived = {at: (x.shape, x.dtype) for at, x in moved.items() if x.is_meta}
        missing = [at for at, x in before.items() if arrived.get(at) != (x.shape, x.dtype)]
        return {"did not arrive on the device": missing}
