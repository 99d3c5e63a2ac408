"""What `calls` cannot see of the functions for masks, advantages and sequences."""

import functools
from typing import Any

import numpy as np
import torch

from student_kit.checks.case import Record, UnusableResult
from student_kit.checks.compare import is_close
from student_kit.probes import returned
from student_kit.probes.calling import Call
from student_kit.probes.returned import listed

_CHUNKED = ("first_hidden", "chunked_fields", "valid")


def _log_probs(function: Any, given: dict[str, Any]) -> np.ndarray:
    found = returned.numbers(Call(function, given).run(), "the result")
    if found.shape != np.shape(given["mask"]):
        raise UnusableResult(f"the result is {list(found.shape)}, which is not the logits' shape")
    return found


def legal_entries(function: Any, **given: Any) -> Record:
    """We called your function on these logits and this mask, and read the legal entries."""
    legal = np.array(given["mask"])
    return {"log-probabilities of the legal actions": listed(_log_probs(function, given)[legal])}


def illegal_entries(function: Any, **given: Any) -> Record:
    """We called your function on these logits and this mask, and read the illegal entries."""
    chances = np.exp(_log_probs(function, given)[~np.array(given["mask"])])
    return {"probabilities of the illegal actions": listed(chances)}


def normalized(function: Any, **given: Any) -> Record:
    """We called your function with these arguments and normalize=True."""
    found = returned.numbers(Call(function, given | {"normalize": True}).run(), "the result")
    # Dividing by the standard deviation with T - 1 is as good as with T.
    if is_close(1.0, float(found.std(ddof=1))):
        found /= found.std()
    return {"result": listed(found)}


def _chunks(function: Any, given: dict[str, Any], device: str = "cpu") -> dict[str, Any]:
    result = Call(function, given, device).run()
    first, fields, valid = returned.unpack(result, _CHUNKED, "sequence_chunks").values()
    names = [f"field {number}" for number in range(len(given["fields"]))]
    chunked = returned.unpack(fields, names, "sequence_chunks, in its second item,")
    return {"first_hidden": first, **chunked, "valid": valid}


def chunks(function: Any, reads: list[str], **given: Any) -> Record:
    """We called sequence_chunks with these hidden states, and a tensor for each of the fields."""
    found = _chunks(function, given)
    record = {name: listed(found[name], name) for name in reads}
    record["rows of first_hidden"] = len(np.atleast_1d(listed(found["first_hidden"])))
    return record | {
        f"dtype of {name}": str(getattr(found[name], "dtype", None))
        for name in reads
        if name.startswith("field")
    }


def chunk_devices(function: Any, **given: Any) -> Record:
    """We called sequence_chunks with these arguments, once on the CPU and once on the GPU."""
    on_cpu, on_gpu = (_chunks(function, given, at) for at in ("cpu", "cuda"))
    return {name: returned.across_devices(on_cpu[name], on_gpu[name], name) for name in on_cpu}


def with_dtype(sequence_chunks: Any, floats_as: str) -> Any:
    """A driver for `chunks`, whose lists of floats arrive as float32."""

    def call(hidden_states: torch.Tensor, fields: list[torch.Tensor], length: int) -> Any:
        dtype = getattr(torch, floats_as)
        cast = [field.to(dtype) if field.is_floating_point() else field for field in fields]
        return sequence_chunks(hidden_states.to(dtype), cast, length)

    return call


def with_cell(unroll: Any, cell_keeps: float) -> Any:
    """A driver for the probes in `calls`, which cannot pass a function."""

    def cell(x: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
        if x.shape[:-1] != hidden.shape[:-1]:
            raise UnusableResult(f"the cell got x {list(x.shape)} and hidden {list(hidden.shape)}")
        return x + cell_keeps * hidden

    return functools.partial(unroll, cell)
