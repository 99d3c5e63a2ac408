"""Marks that say where a tensor's memory would be on a machine with a GPU.

The mark sits on the storage, not on the tensor, so that views, `.data` and Parameters share it
just as they share a device on CUDA. A sparse tensor has no storage, and so has a mark of its own.
"""

import weakref
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

Place: TypeAlias = Literal["host", "pinned", "device"]

CUDA = torch.device("cuda", 0)
_MARK = "simulated_place"


class _Mark:
    """A storage's place. It leaves `off_the_host` when the storage is freed."""

    def __init__(self, place: Place) -> None:
        self.place = place
        off_the_host.add(weakref.ref(self, off_the_host.discard))


off_the_host: set[weakref.ref[_Mark]] = set()  # empty while there is nothing to simulate
_sparse_marks = WeakIdKeyDictionary()


def storage_place(storage: object) -> Place:
    mark: _Mark | None = getattr(storage, _MARK, None)
    return mark.place if mark else "host"


def mark_storage(storage: object, place: Place) -> None:
    setattr(storage, _MARK, None if place == "host" else _Mark(place))


def _storage(tensor: Tensor) -> object:
    try:
        return tensor.untyped_storage()
    except NotImplementedError:  # inside vmap or grad, a tensor only wraps another
        return torch.func.debug_unwrap(tensor).untyped_storage()


def place_of(tensor: Tensor) -> Place:
    if tensor.layout is torch.strided:
        return storage_place(_storage(tensor))
    mark: _Mark | None = _sparse_marks.get(tensor)
    return mark.place if mark else "host"


def put(tensor: Tensor, place: Place) -> Tensor:
    if tensor.layout is torch.strided:
        mark_storage(_storage(tensor), place)
    else:
        _sparse_marks[tensor] = None if place == "host" else _Mark(place)
    return tensor


def on_device(value: object) -> bool:
    return isinstance(value, Tensor) and place_of(value) == "device"


def share_storage(first: Tensor, second: Tensor) -> bool:
    dense = first.layout is second.layout is torch.strided
    return dense and _storage(first) is _storage(second)


def names_the_gpu(device: Any) -> bool:
    """Say whether a `device` argument means the GPU, of which there is exactly one."""
    parsed = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if parsed.type == "cuda" and parsed.index:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return parsed.type == "cuda"
