"""Runs torch calls on the CPU with the outcome that they would have on CUDA."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from student_kit.gpu import memory
from student_kit.gpu.calls import FACTORIES, MOVES, RANDOM, Call, tensors_in
from student_kit.gpu.generators import DeviceGenerator, as_default, check_generator
from student_kit.gpu.log import EventKind, TransferLog
from student_kit.gpu.memory import CUDA, names_the_gpu, on_device, place_of, put, share_storage
from student_kit.gpu.rules import runs_on_device
from student_kit.gpu.stream import Stream
from student_kit.gpu.tensor_types import read_type

_DEVICE_FACTS = {"device": CUDA, "is_cuda": True, "is_cpu": False, "get_device": 0}
_NAME_NO_DEVICE, _NAMES = {type(None), torch.dtype, bool}, {str, torch.device}
_THE_HOST = {"cpu", torch.device("cpu")}
_ABOUT_PLACES = frozenset(("cuda", "pin_memory", "is_pinned", "type"))


class Simulation(TransferLog):
    def __init__(self) -> None:
        super().__init__()
        self.stream = Stream(lambda cause: self.note("hazard", cause))
        self.generator = DeviceGenerator().manual_seed(torch.initial_seed())
        self.is_default_device = False

    def is_on_device(self, value: object) -> bool:
        return on_device(value)

    def is_pinned(self, value: object) -> bool:
        return isinstance(value, Tensor) and place_of(value) == "pinned"

    def wait_for(self, position: int) -> None:
        """Wait for the copies before an event. Later ones stay in flight."""
        super().note("sync", "synchronize")
        self.stream.finish(until=position)

    def note(self, kind: EventKind, cause: str) -> None:
        super().note(kind, cause)
        if kind == "sync":
            self.stream.finish()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.is_default_device and getattr(func, "__name__", "") in FACTORIES:
            kwargs = dict(kwargs or {})
            if kwargs.get("device") is None:
                kwargs["device"] = CUDA
        # Most code runs with nothing on the GPU, and the rules would make it five times as slow.
        if not memory.off_the_host and not _may_leave_the_host(func, args, kwargs):
            return func(*args, **kwargs) if kwargs else func(*args)
        return super().__torch_function__(func, types, args, kwargs)

    def execute(self, call: Call) -> Any:
        first, here = call.first, on_device(call.first)
        match call.name:
            case name if name in _DEVICE_FACTS:
                return _DEVICE_FACTS[name] if here else call.run()
            case "tolist" | "item" if not self.stream.downloading:  # no rule applies, so save time
                return call.run()
            case "is_pinned":
                return self.is_pinned(first)
            case "type" if len(call.args) == 1 and not call.kwargs:
                return call.run().replace("torch.", "torch.cuda." if here else "torch.")
            case "to" if _names_a_third_device(call):
                return call.run()
            case name if name in MOVES:
                moved = self.stream.move(first, **_destination(call))
                # A cast on the host reads its source at once.
                if self.stream.downloading and not on_device(moved):
                    self._check_early_read(call, moved)
                return moved
            case "copy_" if isinstance(call.args[1], Tensor) and on_device(call.args[1]) != here:
                return self.stream.copy(first, call.args[1], call.non_blocking)
            case "__set__":
                return _set_attribute(call)
            case "numpy" | "__array__" if here:
                if call.kwargs.get("force"):
                    return first.detach().clone().numpy()
                raise TypeError(
                    "can't convert cuda:0 device type tensor to numpy. "
                    "Use Tensor.cpu() to copy the tensor to host memory first."
                )
            case "__repr__" if here:
                return call.run()[:-1] + ", device='cuda:0')"
            case "pin_memory" if place_of(first) == "pinned":
                return first
            case "pin_memory" if here:
                raise RuntimeError("cannot pin a cuda tensor: only dense CPU tensors can be pinned")
        result = put(first.clone(), "pinned") if call.name == "pin_memory" else self._compute(call)
        if self.stream.downloading and not call.is_private:
            self._check_early_read(call, result)
        return result

    def _check_early_read(self, call: Call, result: object) -> None:
        views = tensors_in(result)
        only_a_view = views and all(map(self.stream.awaits, views))
        only_its_shape = call.name.endswith("_like") or call.name.startswith("new_")
        if not (only_a_view or only_its_shape) and any(map(self.stream.awaits, call.tensors)):
            self.note("hazard", f"{call.name} used a non_blocking download before a sync")

    def _compute(self, call: Call) -> Any:
        to_device = runs_on_device(call)
        kwargs = dict(call.kwargs)
        if kwargs.get("device") is not None:
            to_device = names_the_gpu(kwargs["device"])
            if to_device:
                kwargs["device"] = "cpu"
        pinned = kwargs.pop("pin_memory", False)
        if pinned and to_device:
            raise RuntimeError("Only dense CPU tensors can be pinned")
        generator = kwargs.get("generator")
        if generator is not None:
            check_generator(generator, to_device)

        draws = to_device and generator is None and call.name in RANDOM
        with as_default(self.generator) if draws else nullcontext():
            result = call.function(*call.args, **kwargs)
        return put(result, "pinned") if pinned else _place_result(call, result, to_device)


def _may_leave_the_host(func: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> bool:
    name = getattr(func, "__name__", "")
    if name == "to" and not all(map(_stays_on_the_host, args[1:])):
        return True
    if kwargs and (
        kwargs.get("pin_memory")
        or isinstance(kwargs.get("generator"), DeviceGenerator)
        or not _stays_on_the_host(kwargs.get("device"))
    ):
        return True
    return name in _ABOUT_PLACES


def _stays_on_the_host(argument: object) -> bool:
    return type(argument) in _NAME_NO_DEVICE or (type(argument) in _NAMES and argument in _THE_HOST)


def _place_result(call: Call, result: Any, to_device: bool) -> Any:
    if call.name in ("as_tensor", "asarray") and to_device != on_device(call.first):
        # The host and the device never share memory.
        return put(result.clone(), "device" if to_device else "host")
    if call.name == "grad" and isinstance(result, tuple):  # torch.autograd.grad
        return tuple(
            put(gradient.clone(), "device")
            if gradient is not None and on_device(leaf)
            else gradient
            for gradient, leaf in zip(result, tensors_in(call.args[1]), strict=True)
        )
    if to_device:
        host = [tensor for tensor in call.tensors if not on_device(tensor)]
        # Packing or padding sequences takes their lengths on the host, and returns them there.
        has_lengths = call.is_private and any(tensor.dim() for tensor in host)
        for tensor in tensors_in(result)[: 1 if has_lengths else None]:
            if not any(share_storage(tensor, other) for other in host):  # a host view stays there
                put(tensor, "device")
    return result


def _names_a_third_device(call: Call) -> bool:
    named = (*call.args[1:2], call.kwargs.get("device"))
    devices = [torch.device(name) for name in named if isinstance(name, str | torch.device)]
    return any(device.type not in ("cpu", "cuda") for device in devices)


def _set_attribute(call: Call) -> Any:
    tensor, value = call.args
    descriptor: Any = call.function
    is_gradient = descriptor.__self__.__name__ == "grad" and value is not None
    if is_gradient and on_device(value) != on_device(tensor):
        raise RuntimeError("attempting to assign a gradient with another device type")
    return call.run()


def _destination(call: Call) -> dict[str, Any]:
    """Read the many signatures of to, cuda, cpu, type and type_as as arguments of Stream.move."""
    options = dict(call.kwargs)
    named = [options.pop(key, None) for key in ("device", "other", "tensor", "dtype")]
    options["to_device"] = {"cuda": True, "cpu": False}.get(call.name, on_device(call.first))
    flags = iter(("non_blocking", "copy"))
    for argument in (*call.args[1:], *named):
        if isinstance(argument, bool):
            options[next(flags)] = argument
        elif isinstance(argument, torch.dtype):
            options["dtype"] = argument
        elif isinstance(argument, Tensor):
            options |= {"to_device": on_device(argument), "dtype": argument.dtype}
        elif argument is not None and call.name == "type":
            options["dtype"], options["to_device"] = read_type(argument)
        elif argument is not None:
            options["to_device"] = names_the_gpu(argument)
    if call.name == "cuda" and not options["to_device"]:
        raise RuntimeError("Invalid device, must be cuda device")
    return options
