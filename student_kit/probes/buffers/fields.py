"""Probes of `as_field`."""

from typing import Any

import numpy as np
import torch

from student_kit.checks.case import Record
from student_kit.probes import returned
from student_kit.probes.buffers.feeding import FORMS
from student_kit.probes.refusals import error_from, is_refused


def converted(as_field: Any, value: Any, form: str, shape: list[int], dtype: str) -> Record:
    """We called as_field on this value in the named form."""
    given = FORMS[form][0](value) if isinstance(value, list) else value
    field = as_field("state", given, tuple(shape), np.dtype(dtype))
    return {
        "type": type(field).__name__,
        "dtype": str(getattr(field, "dtype", None)),
        "values": returned.listed(field),
    }


def rounding(as_field: Any, value: list[float], form: str, dtype: str) -> Record:
    """We called as_field on this value, which has the dtype already. float32 cannot hold it."""
    array = np.array(value, dtype)
    given = torch.tensor(array) if form == "a tensor" else array
    field = as_field("state", given, array.shape, array.dtype)
    return {"every digit was kept": returned.numbers(field, "the result").ravel().tolist() == value}


def shared_memory(as_field: Any, value: list[float], form: str) -> Record:
    """We called as_field on this value in the named form, then set the original to zero."""
    given = FORMS[form][0](value)
    field = as_field("state", given, (len(value),), np.dtype("float32"))
    as_returned = returned.numbers(field, "the result")
    given[:] = 0
    changed = (returned.numbers(field, "the result") != as_returned).any()
    return {"the result changed too": bool(changed)}


def refusal(as_field: Any, value: list[Any], shape: list[int], dtype: str = "float32") -> Record:
    """We called as_field on this value, which does not fit."""
    arguments = "state", np.array(value, np.float32), tuple(shape), np.dtype(dtype)
    return {"raised an error": is_refused(lambda: as_field(*arguments))}


def error_raised(as_field: Any, name: str, value: list[Any], shape: list[int]) -> Record:
    """We called as_field on this value, which does not fit, and looked at the error if any."""
    arguments = name, np.array(value, np.float32), tuple(shape), np.float32
    error = error_from(lambda: as_field(*arguments))
    return {
        "the error is of another type": error is not None and not isinstance(error, ValueError),
        "the name is missing from it": error is not None and name not in str(error),
    }
