"""Probes of what `save` writes and what `load` reads."""

from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn

from student_kit.checks.case import Record
from student_kit.probes.agents.saved_objects import (
    Description,
    Weight,
    build,
    holder,
    scratch,
    values,
)
from student_kit.probes.refusals import is_refused

_MAX_VISITS = 30
_FOREIGN_GPU = "cuda:7"


def _names(attributes: Description) -> set[str]:
    nested = (_names(value) for value in attributes.values() if isinstance(value, dict))
    return set(attributes).union(*nested)


def _contents(folder: Path, names: set[str]) -> Record:
    """Read each `NAME.pt`. A save may keep things of its own in other files and hidden folders."""
    found = {}
    for path in sorted(folder.rglob("*.pt")):
        relative = path.relative_to(folder)
        if path.stem in names and not any(part.startswith(".") for part in relative.parts):
            try:
                state = torch.load(path, map_location="cpu", weights_only=True)
                content: Any = {key: [round(x, 4) for x in t.tolist()] for key, t in state.items()}
            except Exception:
                content = "no state dict"
            found[relative.as_posix()] = content
    return found


def files(mixin: Any, attributes: Description) -> Record:
    """We saved an object with these attributes, and read the files. A number is a network's
    weight, and a group is a nested mixin."""
    with scratch() as folder:
        made = build(mixin, attributes)
        made.unlisted = Weight(0.0)
        made.save(str(folder))
        return _contents(folder, _names(attributes) | {"unlisted"})


def from_pfrl(mixin: Any, attributes: Description) -> Record:
    """We wrote these weights in PFRL's layout, and loaded them into networks that held 0."""
    with scratch(holding=attributes) as folder:
        made = build(mixin, attributes, fill=0.0)
        before = dict(vars(made))
        made.load(str(folder))
        replaced = [name for name, value in before.items() if getattr(made, name) is not value]
        return values(made) | {"attributes that are other objects now": replaced}


class _Empty(Weight):
    def __len__(self) -> int:
        return 0


def empty_part(mixin: Any, weight: float) -> Record:
    """We saved an attribute with this weight, whose len() is 0 like that of a new buffer. Then we
    wrote the weight in PFRL's layout, and loaded it into such an attribute."""
    with scratch() as folder:
        holder(mixin, model=_Empty(weight)).save(str(folder))
        written = _contents(folder, {"model"})
    with scratch(holding={"model": weight}) as folder:
        holder(mixin, model=(blank := _Empty(0.0))).load(str(folder))
    return written | {"weight after loading": round(blank.weight.item(), 4)}


def round_trip(mixin: Any, attributes: Description, dirname_as: str) -> Record:
    """We saved networks that held 0 into a folder whose parent did not exist. Then we saved
    these weights into the same folder, and loaded them."""
    with scratch() as root:
        folder = root / "missing" / "step 1.5 [é]"
        dirname = folder if dirname_as == "a Path" else str(folder)
        build(mixin, attributes, fill=0.0).save(dirname)
        build(mixin, attributes).save(dirname)
        made = build(mixin, attributes, fill=-1.0)
        made.load(dirname)
        return values(made)


def other_files(mixin: Any, attributes: Description, others: list[str]) -> Record:
    """We saved into a folder that held these other files."""
    with scratch() as folder:
        for name in others:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(b"mine")
        build(mixin, attributes).save(str(folder))
        return {"files that are gone": [name for name in others if not (folder / name).is_file()]}


def _wrapped(wrapper: str, module: nn.Module) -> nn.Module:
    """The real constructors want GPUs or a process group, which a state dict does not need."""
    kind = getattr(nn.parallel, wrapper, nn.Module)
    wrapped: nn.Module = object.__new__(kind)
    nn.Module.__init__(wrapped)
    wrapped.module = module
    return wrapped


def wrapped_network(mixin: Any, wrapper: str, weight: float) -> Record:
    """We saved and loaded a network that is the attribute `module` of this wrapper."""
    with scratch() as folder:
        holder(mixin, model=_wrapped(wrapper, Weight(weight))).save(str(folder))
        inner = Weight(0.0)
        made = holder(mixin, model=(outer := _wrapped(wrapper, inner)))
        made.load(str(folder))
        return {
            "keys in model.pt": list(torch.load(folder / "model.pt", weights_only=True)),
            "weight after loading": round(inner.weight.item(), 4),
            "still wrapped": made.model is outer,
        }


class _GoesRound(BaseException):
    """This is no `Exception`, so it does not count as an error that the answer raised."""


def cycle(mixin: Any, method: str, attribute: str, lead_in: int, length: int) -> Record:
    """We called this method on a chain of mixins, which ends in a cycle of this length."""
    visits = 0

    def saved_attributes(_self: Any) -> tuple[str, ...]:
        nonlocal visits
        visits += 1
        if visits > _MAX_VISITS:
            raise _GoesRound
        return (attribute,)

    link = type("Link", (mixin,), {"saved_attributes": property(saved_attributes)})
    chain = [link() for _ in range(lead_in + length)]
    for made, following in zip(chain, [*chain[1:], chain[lead_in]], strict=True):
        setattr(made, attribute, following)
    with scratch() as folder:
        # A missing folder would raise an error too, and look as if the answer noticed the cycle.
        folder.joinpath(*[attribute] * _MAX_VISITS).mkdir(parents=True)
        try:
            refused = is_refused(lambda: getattr(chain[0], method)(str(folder)))
        except _GoesRound:
            return {method: "goes round and round"}
    return {method: "raises an error" if refused else "returns"}


def held_twice(mixin: Any, weight: float) -> Record:
    """We saved and loaded an object whose two attributes hold one and the same mixin."""
    with scratch() as folder:
        inner, blank = (build(mixin, {"model": value}) for value in (weight, 0.0))
        holder(mixin, left=inner, right=inner).save(str(folder))
        holder(mixin, left=blank, right=blank).load(str(folder))
        return {"weight after loading": values(blank)["model"]}


def from_gpu_machine(mixin: Any, weight: float) -> Record:
    """We loaded a file that another machine saved from its GPU, while torch found no GPU here."""
    restore: Any = torch.serialization.default_restore_location

    def restore_here(storage: Any, location: str) -> Any:
        if location == _FOREIGN_GPU:
            raise RuntimeError(f"the file is from {location}, and torch finds no GPU here")
        return restore(storage, location)

    made = build(mixin, {"model": 0.0})
    with (
        mock.patch.object(torch.serialization, "location_tag", lambda _: _FOREIGN_GPU),
        scratch(holding={"model": weight}) as folder,
        mock.patch.object(torch.cuda, "is_available", lambda: False),
        mock.patch.object(torch.serialization, "default_restore_location", restore_here),
    ):
        refused = is_refused(lambda: made.load(str(folder)))
    return {"load raised an error": refused} | values(made)


def with_optimizer(mixin: Any, weight: float, saved_on: str, loaded_on: str) -> Record:
    """We trained a network with momentum for one step, saved both, loaded them into a new pair,
    and took one more step."""

    def learner(value: float, device: str) -> Any:
        model = Weight(value).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.5, momentum=0.5)
        return holder(mixin, model=model, optimizer=optimizer)

    def step(made: Any) -> None:
        made.model.weight.grad = torch.ones_like(made.model.weight)
        made.optimizer.step()

    first, second = learner(weight, saved_on), learner(0.0, loaded_on)
    step(first)
    with scratch() as folder:
        first.save(str(folder))
        second.load(str(folder))
    step(second)
    return {
        "device of the saved network": first.model.weight.device.type,
        "device of the loaded network": second.model.weight.device.type,
        "weight after the second step": round(second.model.weight.item(), 4),
    }
