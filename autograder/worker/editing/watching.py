"""Notes which parts of a student's functions run, and what kind of value each one has."""

import ast
import math
import numbers
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np
import torch

from autograder.worker.editing.functions import Function, Slot, block, is_read, swapped

_NOTE, _SCOPE = "__note__", "__scope__"
_MOST_FIELDS, _MOST_ENTRIES, _DEPTH = 40, 1000, 2
_FAMILIES: dict[str, Any] = {
    "bool": bool | np.bool_,
    "int": numbers.Integral,
    "float": numbers.Real,
    "tensor": torch.Tensor,
    "array": np.ndarray,
    "list": list | deque,
    "device": torch.device,
    "dtype": torch.dtype | np.dtype,
    "optimizer": torch.optim.Optimizer,
    "network": torch.nn.Module,
}


class Kind(NamedTuple):
    family: str
    shape: tuple[int, ...] = ()
    is_flag: bool = False  # all of its entries are 0 or 1
    parameters: tuple[str, ...] = ()  # of a function or class that is written in Python
    number: str = ""  # "int", "float" or "bool", for a tensor that holds a single one


def kind_of(value: object) -> Kind:
    family = next((name for name, types in _FAMILIES.items() if isinstance(value, types)), "")
    if isinstance(value, str) and value.startswith(("cpu", "cuda")):
        family = "device"
    if isinstance(value, type) and issubclass(value, np.generic):
        family = "dtype"
    shape = tuple(value.shape) if isinstance(value, torch.Tensor | np.ndarray) else ()
    name, is_flag = family or type(value).__name__, _is_flag(value, family)
    return Kind(name, shape, is_flag, _parameters(value), _number(value))


def _number(value: object) -> str:
    if not isinstance(value, torch.Tensor) or value.ndim:
        return ""
    return "float" if value.is_floating_point() else "bool" if value.dtype == torch.bool else "int"


def _is_flag(value: Any, family: str) -> bool:
    if family in ("tensor", "array") and math.prod(value.shape) <= _MOST_ENTRIES:
        with suppress(TypeError, RuntimeError):
            return set(value.reshape(-1).tolist()) <= {0, 1}
    return family in ("bool", "float") and value in (0, 1)


def _parameters(value: object) -> tuple[str, ...]:
    makers = (value.__init__, value.__new__) if isinstance(value, type) else (value,)  # type: ignore[misc]
    for maker in makers:
        if isinstance(maker, FunctionType | MethodType) and hasattr(maker, "__code__"):
            code, is_bound = maker.__code__, maker is not value or isinstance(maker, MethodType)
            return code.co_varnames[is_bound : code.co_argcount + code.co_kwonlyargcount]
    return ()


def _with_fields(text: str, value: object, depth: int) -> Iterator[tuple[str, object]]:
    yield text, value
    is_opaque = isinstance(value, type | torch.nn.Module | torch.Tensor | np.ndarray)
    if not depth or is_opaque:
        return
    owners = (vars(owner).items() for owner in type(value).__mro__)
    names = [name for items in owners for name, item in items if isinstance(item, property)]
    names += [*getattr(value, "_fields", ()), *getattr(value, "__dict__", ())]
    for name in names if len(names) <= _MOST_FIELDS else ():
        if name.isidentifier() and (depth == _DEPTH or not name.startswith("_")):
            with suppress(Exception):
                yield from _with_fields(f"{text}.{name}", getattr(value, name), depth - 1)


def _is_value(node: ast.AST, parent: ast.AST) -> bool:
    if isinstance(node, ast.Starred | ast.Slice) or isinstance(parent, ast.JoinedStr):
        return False
    return isinstance(node, ast.expr) and is_read(node)


class Watcher:
    """`kinds` and `scopes` grow with each run. `ran` holds the statements of the latest one."""

    def __init__(self, functions: Sequence[Function], namespace: dict[str, Any]) -> None:
        self.kinds: defaultdict[ast.AST, set[Kind]] = defaultdict(set)
        # The variables of each function, and their fields, as source text.
        self.scopes: defaultdict[Function, dict[str, set[Kind]]] = defaultdict(dict)
        self.ran: set[ast.AST] = set()
        self._functions, self._nodes = functions, list[ast.AST]()
        self._left: set[tuple[object, ...]] = set()
        namespace |= {_NOTE: self._note, _SCOPE: self._scope}

    def install(self, function: Function) -> None:
        """Give the function code that reports to this watcher."""
        body, leaving = function.node.body, f"{_SCOPE}({self._functions.index(function)}, locals())"
        guard = ast.parse(f"try: pass\nfinally: {leaving}").body[0]
        with swapped(self._reports(function)):
            vars(guard)["body"], function.node.body = body, [guard]
            try:
                function.live.__code__ = function.compiled()
            finally:
                function.node.body = body

    def start_run(self) -> None:
        self.ran, self._left = set(), set()

    def _reports(self, function: Function) -> Iterator[tuple[Slot, ast.AST]]:
        for slot, node, parent in list(function.parts()):
            if not (_is_value(node, parent) or isinstance(node, ast.stmt)):
                continue
            report: Any = ast.parse(f"{_NOTE}({len(self._nodes)})").body[0]
            self._nodes.append(node)
            if isinstance(node, ast.stmt):
                yield slot, block(report, node)
            else:
                report.value.args.append(node)
                yield slot, report.value

    def _note(self, number: int, value: object = None) -> object:
        if (node := self._nodes[number]) not in self.ran:
            self.ran.add(node)
            self.kinds[node].add(kind_of(value))
        return value

    def _scope(self, number: int, variables: dict[str, object]) -> None:
        # A later call may take another branch, which has variables of its own.
        if (number, *variables) in self._left:
            return
        self._left.add((number, *variables))
        scope = self.scopes[self._functions[number]]
        for name, value in variables.items():
            if not name.startswith("__"):
                for text, item in _with_fields(name, value, _DEPTH if name == "self" else 1):
                    scope.setdefault(text, set()).add(kind_of(item))
