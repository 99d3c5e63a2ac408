"""Stand-ins for the parts of torch that are no tensor calls, such as `torch.cuda`."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch

from student_kit.gpu.calls import tensors_in
from student_kit.gpu.generators import AnyGenerator
from student_kit.gpu.replacing import Replacements
from student_kit.gpu.simulation import Simulation


def _always(value: object) -> Callable[..., Any]:
    return lambda *_args, **_kwargs: value


def stand_ins(simulation: Simulation) -> Replacements:
    """Return each module with the attributes that the simulation replaces in it."""

    def synchronize(*_args: object, **_kwargs: object) -> None:
        simulation.note("sync", "synchronize")

    class Event:
        """A place in the stream. As on CUDA, one that was never recorded waits for nothing."""

        def __init__(self, *_args: object, **_kwargs: object) -> None:
            self._position = 0
            self.wait = _always(None)  # makes a stream wait, and not the host

        def record(self, stream: object = None) -> None:
            if stream is not None and not hasattr(stream, "wait_event"):
                raise TypeError(f"an event is recorded on a Stream, not a {type(stream).__name__}")
            self._position = simulation.stream.position

        def synchronize(self) -> None:
            simulation.wait_for(self._position)

        def query(self) -> bool:
            """Polling is a way to wait, and a loop that polls must end."""
            self.synchronize()
            return True

    class Stream(nullcontext[None]):
        """Every Stream is the one stream."""

        def __init__(self, *_args: object, **_kwargs: object) -> None:
            super().__init__()
            self.is_capturing = _always(False)
            self.wait_stream = self.wait_event = _always(None)

        def record_event(self, event: Event | None = None) -> Event:
            event = event or Event()
            event.record()
            return event

        def synchronize(self) -> None:
            synchronize()

        def query(self) -> bool:
            return self.record_event().query()

    group = torch._C._group_tensors_by_device_and_dtype

    def group_by_simulated_device(*args: Any) -> dict[Any, Any]:
        # C++ sees the true device, so clip_grad_norm_ would seem to download its result.
        groups = group(*args).items()
        return {(tensors_in(lists[0])[0].device, dtype): lists for (_, dtype), lists in groups}

    generator = simulation.generator
    accelerator = {
        "is_available": _always(True),
        "device_count": _always(1),
        "synchronize": synchronize,
        "current_stream": Stream,
        "empty_cache": _always(None),
    }
    random: dict[str, Any] = {
        "device_count": _always(1),  # for get_rng_state_all
        "manual_seed": generator.manual_seed,
        "manual_seed_all": generator.manual_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "set_rng_state": lambda new_state, device=None: generator.set_state(new_state),
    }
    cuda = {
        "current_device": _always(0),
        "set_device": _always(None),
        "get_device_name": _always("simulated GPU"),
        "device": _always(nullcontext()),
        "stream": _always(nullcontext()),
        "default_stream": Stream,
        "Stream": Stream,
        "Event": Event,
        "is_current_stream_capturing": _always(False),
        "default_generators": (generator,),
        "_is_in_bad_fork": _always(False),  # else torch.manual_seed skips the GPU after a fork
    }
    return [
        (torch, {"Generator": AnyGenerator}),
        (torch.Tensor, {"record_stream": _always(None)}),
        (torch.accelerator, accelerator | {"current_accelerator": _always(torch.device("cuda"))}),
        (torch.cuda, accelerator | cuda | random),
        (torch.cuda.random, random),
        (torch.backends.cudnn, {"is_acceptable": _always(False)}),
        (torch._C, {"_group_tensors_by_device_and_dtype": group_by_simulated_device}),
    ]
