"""Runs a probe on an answer, in the process where that answer is defined."""

import functools
import inspect
import linecache
import pickle
import re
import traceback
from collections.abc import Callable
from typing import Any, TypeAlias

from student_kit.checks import global_generators, global_settings
from student_kit.checks.case import (
    MISSING,
    NOT_STARTED,
    UNUSABLE,
    Case,
    Failure,
    Outcome,
    Probe,
    UnusableResult,
)
from student_kit.probes import find_probe

Finder: TypeAlias = Callable[[str], Probe]

_MAX_MESSAGE_CHARS = 500
_MAX_TRACEBACK_LINES = 5
_CUDA_ERROR = re.compile(r"CUDA (?:\w+ )?error: (?!invalid device ordinal)|cuDNN error: ")


def run_case(
    case: Case, symbol: str, namespace: dict[str, Any], find: Finder = find_probe
) -> Outcome:
    """Run the case on `namespace[symbol]`. Return the record, or why there is none."""
    if symbol not in namespace:
        return Failure(MISSING, f"{symbol} is not defined")
    probe, subject = find(case.probe), namespace[symbol]
    driver = find(case.driver) if case.driver else None
    try:
        with global_settings.at_defaults(), global_generators.seeded():
            inputs = pickle.loads(pickle.dumps(case.inputs))  # ten times as fast as deepcopy
            if driver:
                names = inputs.keys() & _parameters(driver)
                subject = driver(subject, **{name: inputs.pop(name) for name in names})
            return probe(subject, **inputs)
    except (Exception, SystemExit, GeneratorExit) as error:
        return failure_from(error, namespace)


@functools.cache
def _parameters(driver: Probe) -> frozenset[str]:
    return frozenset(inspect.signature(driver).parameters)


def is_cuda_error(message: str) -> bool:
    """After one, such as a device-side assert, every use of the GPU in this process may fail."""
    return bool(_CUDA_ERROR.search(message))


def failure_from(error: BaseException, namespace: dict[str, Any]) -> Failure:
    """Describe an exception by those lines of its traceback that belong to `namespace`."""
    frames = [
        (frame.f_code, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_globals is namespace
    ]
    message = str(error)[:_MAX_MESSAGE_CHARS]
    if isinstance(error, UnusableResult):
        return Failure(UNUSABLE, message)
    if isinstance(error, NotImplementedError) and frames and not message:
        return Failure(NOT_STARTED, "", frames[-1][0].co_name)
    lines = [
        f"line {number}, in {code.co_name}: {linecache.getline(code.co_filename, number).strip()}"
        for code, number in frames[-_MAX_TRACEBACK_LINES:]
    ]
    return Failure(type(error).__name__, message, frames[0][0].co_name if frames else "", lines)
