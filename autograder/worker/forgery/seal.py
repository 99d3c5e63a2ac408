"""Notices a change to the code that makes records, however the change was made."""

import builtins
import functools
import sys
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from operator import call, getitem, is_
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from torch import nn

# The functions below must not use a replaced builtin.
globals()["__builtins__"] = _BUILTINS = vars(builtins).copy()

_SEALED = (
    *("student_kit.probes.", "student_kit.gpu.", "autograder.worker.forgery."),
    *(f"student_kit.checks.{n}" for n in ("case", "compare", "global_", "running", "time_limit")),
    *(f"autograder.worker.{name}" for name in ("channel", "serve")),
)
# Students and IPython have honest reasons to replace these.
_OPEN_BUILTINS = ("print", "input", "open", "breakpoint", "help", "exit", "quit", "__import__")
# These make no record. Since Python 3.14, the second holds its class's dict, to which pickle adds.
_PYTHONS_OWN = ("__loader__", "__annotate_func__")
_WRAPPED = ("__wrapped__", "fget", "func")  # where a decorator keeps its function


class _Slot(NamedTuple):
    read: Callable[[Any, Any], object]
    owner: object
    key: object
    value: object
    label: str


class _Table(NamedTuple):
    """A namespace or a container. `matters` judges an entry that has been added to it."""

    entries: Any
    size: int
    matters: Callable[[Any], bool]
    label: str


class Seal(Loader):
    """Watches the functions, classes and constants of these modules, and Python's builtins.

    In `sys.meta_path` it makes a reload of one of them do nothing, since a reload is no forgery.
    """

    def __init__(self, modules: dict[str, ModuleType]) -> None:
        self._modules, self._seen = modules, set[int]()
        self._slots: list[_Slot] = []
        self._tables: list[_Table] = []
        for name, value in vars(builtins).items():
            if callable(value) and name not in (*_OPEN_BUILTINS, "__loader__"):
                self._slots.append(_Slot(getitem, vars(builtins), name, value, name))
        for name, module in modules.items():
            self._watch(getattr, module, "__class__", name)
            self._watch_names(vars(module), name, _BUILTINS)
        self._reads, self._owners, self._keys, self._values, _ = zip(*self._slots, strict=True)

    def breach(self) -> str:
        """Say what has changed, if anything has."""
        changed = [t.label for t in self._tables if len(t.entries) != t.size and _has_grown(t)]
        try:  # there are thousands, so stay inside C
            intact = all(map(is_, map(call, self._reads, self._owners, self._keys), self._values))
        except Exception:
            intact = False
        if not intact:
            changed += [slot.label for slot in self._slots if _has_changed(slot)] or ["a probe"]
        return f"it changes {changed[0]}" if changed else ""

    def find_spec(self, name: str, _path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if target and target is self._modules.get(name) else None

    def exec_module(self, module: ModuleType) -> None:
        """Leave it as it is."""

    def _watch_names(self, names: Any, label: str, shadowed: Any = None) -> None:
        """Given `shadowed`, only those names may not be added. torch.compile adds others."""
        known = set(names)

        def matters(name: str) -> bool:
            is_new = name not in known and (shadowed is None or name in shadowed)
            return is_new and _is_code(names[name])

        self._tables.append(_Table(names, len(names), matters, label))
        for name, value in list(names.items()):
            if name.isupper() or (_is_code(value) and name not in _PYTHONS_OWN):
                self._watch(getitem, names, name, f"{label}.{name}")

    def _watch(self, read: Callable[[Any, Any], Any], owner: Any, key: Any, label: str) -> None:
        self._slots.append(_Slot(read, owner, key, value := read(owner, key), label))
        self._watch_inside(value, label)

    def _watch_inside(self, value: Any, label: str) -> None:
        is_code = isinstance(value, type | FunctionType)
        if id(value) in self._seen or (is_code and value.__module__ not in self._modules):
            return
        self._seen.add(id(value))
        if isinstance(value, type):
            self._watch(getattr, value, "__bases__", label)
            self._watch_names(vars(value), label, () if issubclass(value, nn.Module) else None)
        elif isinstance(value, FunctionType):
            self._watch(getattr, value, "__code__", label)
            for name in ("__defaults__", "__kwdefaults__"):
                if getattr(value, name):
                    self._watch(getattr, value, name, label)
            for cell in value.__closure__ or ():
                self._watch(getattr, cell, "cell_contents", label)
        elif isinstance(value, dict | list):
            self._tables.append(_Table(value, len(value), lambda _: True, label))
            for key in value if isinstance(value, dict) else range(len(value)):
                self._watch(getitem, value, key, label)
        elif isinstance(value, tuple):
            for item in value:
                self._watch_inside(item, label)
        elif _is_code(value) and not isinstance(value, ModuleType):
            for name in _WRAPPED:
                if isinstance(getattr(value, name, None), FunctionType):
                    self._watch(getattr, value, name, label)


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType) or hasattr(type(value), "__get__")


def _has_changed(slot: _Slot) -> bool:
    try:
        return slot.read(slot.owner, slot.key) is not slot.value
    except Exception:
        return True


def _has_grown(table: _Table) -> bool:
    return any(map(table.matters, list(table.entries)))


@functools.cache
def our_seal() -> Seal:
    """Call it once the probes are imported. A package's own names make no record."""
    found = {name: module for name, module in sys.modules.items() if name.startswith(_SEALED)}
    seal = Seal({name: m for name, m in found.items() if not hasattr(m, "__path__")})
    sys.meta_path.insert(0, seal)
    return seal
