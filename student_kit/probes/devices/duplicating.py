"""Probes of how an `Experience` is unpacked, copied and pickled."""

import copy
import io
import pickle
from collections.abc import Callable
from itertools import islice
from typing import Any

from student_kit.checks.case import Record
from student_kit.probes.devices.experiences import ALL_FIELDS, Maker, downloads, settled
from student_kit.probes.devices.structures import changes


def unpacking(make: Maker) -> Record:
    """We made this Experience, unpacked it twice, and looked up which field each item is."""
    experience = make()
    names = {id(getattr(experience, name)): name for name in ALL_FIELDS}
    if id(None) in names:  # several fields can hold it
        names[id(None)] = "None"
    return {
        turn: [names.get(id(item), "a copy") for item in islice(experience, 12)]
        for turn in ("items", "items, the second time")
    }


def _through_pickle(experience: Any) -> Any:
    """Keep the class out of the pickle: a cell that ran twice leaves two classes of one name."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            return "the class" if value is type(experience) else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _name: Any) -> Any:
            return type(experience)

    file = io.BytesIO()
    Pickler(file).dump(experience)
    return Unpickler(io.BytesIO(file.getvalue())).load()


_COPIERS: dict[str, Callable[[Any], Any]] = {
    "pickle": _through_pickle,
    "copy.copy": copy.copy,
    "copy.deepcopy": copy.deepcopy,
}


def duplicate(make: Maker, by: str) -> Record:
    """We made this Experience, duplicated it, and compared the two."""
    experience = make()
    twin = _COPIERS[by](experience)
    found = changes(settled(experience).parts, settled(twin).parts)
    return found | {"it is another object": twin is not experience}


def duplicate_after_cpu(make: Maker, by: str) -> Record:
    """We called cpu() on this Experience, duplicated it, and called cpu() on both."""
    experience = make()
    host = settled(experience.cpu())
    was_cached = not downloads(experience)
    twin_host = settled(_COPIERS[by](settled(experience).experience).cpu())
    return {
        "any is on the host": bool(twin_host.on_host),
        "the duplicate's host copy has lost its pinning": twin_host.unpinned() != host.unpinned(),
        "the original has lost its cache": was_cached and downloads(experience),
    }
