"""Stand-ins for the parts of torch that are not calls on tensors, such as `torch.cuda`."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import compress
from types import SimpleNamespace
from typing import Any

import torch

from student_kit.gpu.generators import AnyGenerator, checked_state
from student_kit.gpu.memory import CUDA, names_the_gpu, on_device, put
from student_kit.gpu.replacing import Replacements
from student_kit.gpu.simulation import Simulation
from student_kit.gpu.tensor_types import GPU_TYPES, read_type

_MODULE_TO: Callable[..., Any] = torch.nn.Module.to
_NESTED_TENSOR: Callable[..., Any] = torch.nested.nested_tensor
_PROPERTIES = SimpleNamespace(  # made up, for code that prints them
    name="simulated GPU", total_memory=16 * 2**30, major=8, minor=0, multi_processor_count=1
)

# Calls that change no result. Each module gets those that it has.
_HOUSEKEEPING = (
    *("init", "set_device", "set_device_index", "set_stream", "set_sync_debug_mode"),
    *("empty_cache", "empty_host_cache", "ipc_collect", "set_per_process_memory_fraction"),
    *("reset_peak_memory_stats", "reset_accumulated_memory_stats"),
    *("reset_max_memory_allocated", "reset_max_memory_cached"),
)
_MEASUREMENTS = (
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
    *("memory_usage", "device_memory_used", "utilization", "temperature", "power_draw"),
)
_PROFILER_MARKS = ("mark", "range_push", "range_pop", "range_start", "range_end")


def _always(value: object) -> Callable[..., Any]:
    return lambda *_args, **_kwargs: value


class _NoEffect(nullcontext[None]):
    def __init__(self, *_args: object, **_kwargs: object) -> None:
        super().__init__()


def stand_ins(simulation: Simulation) -> Replacements:
    """Return each module with the attributes that the simulation replaces in it."""

    def synchronize(*_args: object, **_kwargs: object) -> None:
        simulation.note("sync", "synchronize")

    class Event:
        """A place in the stream. As on CUDA, one that was never recorded waits for nothing."""

        def __init__(self, *_args: object, **_kwargs: object) -> None:
            self._position, self._seconds = 0, 0.0
            self.wait = _always(None)  # makes a stream wait, and not the host

        def record(self, stream: object = None) -> None:
            if stream is not None and not hasattr(stream, "wait_event"):
                raise TypeError(f"an event is recorded on a Stream, not a {type(stream).__name__}")
            self._position, self._seconds = simulation.stream.position, time.perf_counter()

        def elapsed_time(self, end_event: "Event") -> float:
            """Return milliseconds of the host's time, which say nothing about a real GPU."""
            return 1000 * (end_event._seconds - self._seconds)

        def synchronize(self) -> None:
            simulation.wait_for(self._position)

        def query(self) -> bool:
            """Count polling as a wait, and finish the copies so that a polling loop ends."""
            self.synchronize()
            return True

    class Stream(_NoEffect):
        """The simulation has one stream, and every Stream object stands for it."""

        is_capturing = _always(False)
        wait_stream = wait_event = _always(None)

        def record_event(self, event: Event | None = None) -> Event:
            event = event or Event()
            event.record()
            return event

        def synchronize(self) -> None:
            synchronize()

        def query(self) -> bool:
            return self.record_event().query()

    generator = simulation.generator
    accelerator = {
        "is_available": _always(True),
        "device_count": _always(1),
        "synchronize": synchronize,
        "current_stream": Stream,
        "current_device_index": _always(0),
        **dict.fromkeys(_HOUSEKEEPING, _always(None)),
        **dict.fromkeys(_MEASUREMENTS, _always(0)),
    }
    random: dict[str, Any] = {
        "device_count": _always(1),  # for get_rng_state_all
        "manual_seed": generator.manual_seed,
        "manual_seed_all": generator.manual_seed,
        "initial_seed": generator.initial_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "set_rng_state": lambda new_state, device=None: generator.set_state(new_state),
    }
    cuda = {
        "current_device": _always(0),
        "get_device_properties": _always(_PROPERTIES),  # torch reads the name and capability here
        "mem_get_info": _always((_PROPERTIES.total_memory,) * 2),
        "memory_summary": _always("The simulated GPU does not measure its memory."),
        "is_bf16_supported": _always(True),
        "device": _NoEffect,
        "stream": _NoEffect,
        "default_stream": Stream,
        "Stream": Stream,
        "Event": Event,
        "is_current_stream_capturing": _always(False),
        "default_generators": (generator,),
    }
    return [
        (torch, {"Generator": AnyGenerator, "set_rng_state": _set_host_rng_state}),
        (torch, _default_device(simulation)),
        (torch.Tensor, {"record_stream": _always(None)}),
        (torch.accelerator, accelerator | {"current_accelerator": _always(torch.device("cuda"))}),
        (torch.cuda, accelerator | cuda | random | GPU_TYPES),
        (torch.cuda.random, random),
        (torch.cuda.memory, accelerator | cuda),
        (torch.cuda.nvtx, dict.fromkeys(_PROFILER_MARKS, _always(0))),
        # Compiled code would run past the simulation. It gives the same results without.
        (torch, {"compile": _uncompiled}),
        (torch.jit, dict.fromkeys(("script", "trace"), _uncompiled)),
        (torch.backends.cudnn, {"is_acceptable": _always(False)}),
        (torch.nested, {"nested_tensor": _nested_tensor}),
        (torch.nn.Module, {"to": _move_module}),
        *_private_stand_ins(),
    ]


def _uncompiled(code: Any = None, *_args: object, **_kwargs: object) -> Any:
    """Without `code`, as in `@torch.compile(mode=...)`, return the decorator."""
    return _uncompiled if code is None else code


def _set_host_rng_state(new_state: torch.Tensor) -> None:
    torch.default_generator.set_state(checked_state(new_state))


def _default_device(simulation: Simulation) -> dict[str, Any]:
    """Torch fills in its default device after the simulation has seen a call, which is too late."""
    get_real, set_real = torch.get_default_device, torch.set_default_device

    def set_default_device(device: Any) -> None:
        simulation.is_default_device = device is not None and names_the_gpu(device)
        set_real(None if simulation.is_default_device else device)

    def set_default_tensor_type(kind: Any) -> None:
        dtype, on_gpu = read_type(kind)
        torch.set_default_dtype(dtype)
        set_default_device(CUDA if on_gpu else None)

    return {
        "get_default_device": lambda: CUDA if simulation.is_default_device else get_real(),
        "set_default_device": set_default_device,
        "set_default_tensor_type": set_default_tensor_type,
    }


def _move_module(module: torch.nn.Module, *args: Any, device: Any = None, **kwargs: Any) -> Any:
    """`Module.to` reads its arguments in C++, which refuses the number of a GPU that is absent."""
    args = args if device is None else (device, *args)
    named = [torch.device("cuda", arg) if type(arg) is int else arg for arg in args]
    return _MODULE_TO(module, *named, **kwargs)


def _nested_tensor(tensor_list: Any, *, device: Any = None, **kwargs: Any) -> Any:
    """Torch makes these in C++, where the simulation does not see the call."""
    to_device = any(map(on_device, tensor_list)) if device is None else names_the_gpu(device)
    made = _NESTED_TENSOR(tensor_list, device="cpu" if to_device else device, **kwargs)
    return put(made, "device") if to_device else made


def _private_stand_ins() -> Replacements:
    """These have no public equivalent. No criterion depends on them, so torch may drop any."""
    core = getattr(torch, "_C", None)
    group: Any = getattr(core, "_group_tensors_by_device_and_dtype", None)

    def group_by_simulated_device(*args: Any, **kwargs: Any) -> dict[Any, Any]:
        groups = {}
        for (_, dtype), (lists, indices) in group(*args, **kwargs).items():
            devices = [tensor.device for tensor in lists[0]]
            for device in dict.fromkeys(devices):
                here = [found == device for found in devices]
                parts = [list(compress(tensors, here)) for tensors in lists]
                groups[device, dtype] = parts, list(compress(indices, here))
        return groups

    def copy_each(targets: Any, sources: Any, non_blocking: bool = False) -> Any:
        return [to.copy_(source, non_blocking) for to, source in zip(targets, sources, strict=True)]

    return [
        # Without it a copy of several tensors between the devices is refused.
        (torch, {"_foreach_copy_": copy_each}),
        # Without it C++ sees the true device, and the log counts a download in clip_grad_norm_.
        (core, {"_group_tensors_by_device_and_dtype": group_by_simulated_device}),
        # Without it torch.manual_seed may skip the GPU in a forked process.
        (torch.cuda, {"_is_in_bad_fork": _always(False)}),
    ]
