"""Builds nested values from a description, and lists what is inside them. No probes of its own."""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from student_kit.checks.case import Record
from student_kit.checks.compare import NOTE


class Memory(NamedTuple):
    hidden: Any
    cell: Any


@dataclass
class StateObject:
    """A state that knows how to move itself."""

    observation: Tensor
    mask: Tensor

    def cpu(self) -> Self:
        return type(self)(self.observation.cpu(), self.mask.cpu())

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Self:
        parts = (self.observation, self.mask)
        return type(self)(*(part.cuda(device, non_blocking=non_blocking) for part in parts))


# Each is given a function that makes a new tensor. The names are what the feedback shows.
LAYOUTS: dict[str, Callable[[Callable[..., Tensor]], Any]] = {
    "tensor": lambda t: t(),
    "None": lambda t: None,
    "[]": lambda t: [],
    "{}": lambda t: {},
    "(tensor, tensor)": lambda t: (t(), t()),
    "[tensor, tensor]": lambda t: [t(), t()],
    "{'text': tensor, 'image': tensor}": lambda t: {"text": t(), "image": t()},
    "{2: tensor, 0: tensor}": lambda t: {2: t(), 0: t()},
    "{'arm': [tensor, (tensor, {'grip': tensor})]}": lambda t: {"arm": [t(), (t(), {"grip": t()})]},
    "[(tensor,), (), [], {}]": lambda t: [(t(),), (), [], {}],
    "(tensor, 3, 'left', None, array)": lambda t: (t(), 3, "left", None, np.array([0.5, 2.0])),
    "(uint8, int64, float64, float16, bool)": lambda t: tuple(
        t(dtype) for dtype in (torch.uint8, torch.int64, torch.float64, torch.float16, torch.bool)
    ),
    "(0-dimensional tensor, tensor of one row)": lambda t: (t()[0].clone(), t()[None].clone()),
    "a namedtuple of two tensors": lambda t: Memory(t(), t()),
    "an OrderedDict of two tensors": lambda t: OrderedDict(text=t(), image=t()),
    "a state object": lambda t: StateObject(t(), t()),
}


def tensor_maker(values: list[float], device: str = "cpu") -> Callable[..., Tensor]:
    """Return a function that gives another tensor at each call: `values` plus 0, 1, 2 and so on."""
    offsets = iter(range(1000))

    def make(dtype: torch.dtype = torch.float32) -> Tensor:
        numbers = np.add(values, next(offsets))
        fitting = numbers if dtype.is_floating_point else abs(numbers).astype(int)
        return torch.tensor(fitting.tolist(), dtype=dtype, device=device)

    return make


def parts(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield `value` and all that is inside it, each with the expression that reaches it."""
    yield path, value
    if isinstance(value, StateObject):
        inside = [(f".{name}", part) for name, part in vars(value).items()]
    elif isinstance(value, dict):
        inside = [(f"[{key!r}]", part) for key, part in value.items()]
    else:
        items = value if isinstance(value, list | tuple) else ()
        inside = [(f"[{index}]", part) for index, part in enumerate(items)]
    for step, part in inside:
        yield from parts(part, path + step)


def changes(before: dict[str, Any], after: dict[str, Any]) -> Record:
    """Compare the parts of two values. The note describes the first that changed."""
    old, new = ({at: summary(part) for at, part in found.items()} for found in (before, after))
    changed = [at for at in old if old[at] != new.get(at)]
    notes = (f"{at} was {old[at]}, and became {new.get(at, 'nothing')}." for at in changed)
    return {"changed": changed, NOTE: next(notes, "")}


def summary(value: Any) -> str:
    """Say what one part is, leaving out its device and the parts inside it."""
    if isinstance(value, Tensor):
        return f"{str(value.dtype).removeprefix('torch.')} tensor {value.tolist()}"
    if isinstance(value, dict):
        return f"{type(value).__name__} with the keys {list(value)}"
    if isinstance(value, list | tuple):
        return f"{type(value).__name__} of {len(value)}"
    is_plain = value is None or isinstance(value, int | float | str | np.ndarray)
    return repr(value) if is_plain else f"a {type(value).__name__}"
