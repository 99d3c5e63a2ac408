"""Changes of a case's inputs that stand for common slips, such as a factor that is left out.

Only numbers and flags change, never a text. So no change can alter a path or a device.
"""

import itertools
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from student_kit.checks.case import AXES

Inputs: TypeAlias = dict[str, Any]
Edit: TypeAlias = Callable[..., Any]  # takes an input's values and their stride
Slip: TypeAlias = tuple[str, Edit]

_ROW_NUMBERS = ("t", "env")  # in a table that does not name its axes
_LEFT_ALONE = ("seed", "arguments", *_ROW_NUMBERS)


class Quantity(NamedTuple):
    """A setting, a list of numbers or a column of rows. `stride` rows make one step in time."""

    values: np.ndarray
    stride: int = 1


Scope: TypeAlias = dict[str, Quantity]


@dataclass(frozen=True)
class Change:
    """`condition` ends the sentence "Your result is what one gets if". It quotes no value.

    `edit` takes the quantities called `names`, and returns new values for the first, or for all.
    """

    condition: str
    names: tuple[str, ...]
    edit: Callable[..., list[Any]]

    def applied(self, inputs: Inputs) -> Inputs:
        """A list of rows is changed wherever it stands. A column that it lacks counts as 0."""
        changed = dict(inputs)
        scopes = dict(_scopes(inputs))
        settings = {n: q for scope in scopes.values() for n, q in scope.items()}
        for place, scope in scopes.items():
            if not (own := [scope[name] for name in self.names if name in scope]):
                continue
            blank = Quantity(np.zeros_like(own[0].values))
            given = [(settings | scope).get(name, blank) for name in self.names]
            for name, values in zip(self.names, self.edit(*given), strict=False):
                if name in scope:
                    _put(changed, place, name, _like(values, scope[name].values))
        return changed


def changes(
    cases: list[Inputs], ignored: Collection[str], matters: Callable[[Change], bool]
) -> list[Change]:
    """`ignored` names inputs to leave alone. `matters` says whether a change alters any result."""
    seen: dict[str, list[np.ndarray]] = {}
    kinds: dict[str, str] = {}
    for inputs in cases:
        for place, scope in _scopes(inputs):
            for name in (name for name in scope if place or name not in ignored):
                seen.setdefault(name, []).append(scope[name].values)
                kinds[name] = _kind(seen[name], is_column=bool(place))
    slips = {name: [_slip(name, *slip) for slip in _SLIPS[kind]] for name, kind in kinds.items()}
    # Most inputs have no part in one criterion's result, and one change is enough to see that.
    used = [name for name in kinds if matters(_slip(name, "", _nudged))]
    made = [change for name in used for change in slips[name]]
    for a, b in itertools.product(used, kinds):
        is_alike = kinds[a] == kinds[b] and seen[a][0].shape[1:] == seen[b][0].shape[1:]
        if a == b or not is_alike or kinds[a] == "count":
            continue
        made.append(Change(f"`{b}` is used in place of `{a}`", (a, b), lambda _, y: [y.values]))
        if a < b and b in used:
            swapped = f"`{a}` and `{b}` are swapped"
            made.append(Change(swapped, (a, b), lambda x, y: [y.values, x.values]))
        if kinds[a] == "flags":
            either = f"`{a}` is also set wherever `{b}` is"
            made.append(Change(either, (a, b), lambda x, y: [np.maximum(x.values, y.values)]))
    return made


def _slip(name: str, condition: str, edit: Edit) -> Change:
    return Change(
        condition.format(f"`{name}`"), (name,), lambda q: [edit(q.values.astype(float), q.stride)]
    )


def _nudged(values: np.ndarray, _: int) -> np.ndarray:
    """Alter every value, but keep a flag a flag, and a factor between 0 and 1."""
    is_whole = (values == values.round()).all()
    return np.asarray(np.where(values == 1, 0, values + 1) if is_whole else np.cos(values) ** 2)


def _shifted(values: np.ndarray, by: int, edge: Any) -> np.ndarray:
    padding = abs(by) * np.array([[1, 1]] + [[0, 0]] * (values.ndim - 1))
    return np.pad(values, padding, edge)[abs(by) + by :][: len(values)]


def _shifts(*edges: str) -> list[Slip]:
    """Answers differ in what they put at the end that has no neighbour, so try several `edges`."""
    return [
        (f"{{}} is taken from one step {when}", lambda x, n, by=by, e=edge: _shifted(x, by * n, e))
        for when, by in (("later", 1), ("earlier", -1))
        for edge in edges
    ]


_OFF_BY_ONE: list[Slip] = [
    ("{} is larger by 1", lambda x, _: x + 1),
    ("{} is smaller by 1", lambda x, _: x - 1),
]
_ZERO: Slip = ("{} is always 0", lambda x, _: 0)
_ONE: Slip = ("{} is always 1", lambda x, _: 1)
_NEGATED: Slip = ("{} has the opposite sign", lambda x, _: -x)
_INVERTED: Slip = ("{0} is replaced by 1 - {0}", lambda x, _: 1 - x)
_SLIPS: dict[str, list[Slip]] = {
    "switch": [("{} is the other way round", lambda x, _: 1 - x)],
    "count": [*_OFF_BY_ONE, _ONE],
    "factor": [
        *(_ZERO, _ONE, _NEGATED, _INVERTED),
        # The square of a tiny step size could ask for more memory than there is.
        ("{} is squared", lambda x, _: x * x if abs(x) > 0.01 else x),
    ],
    "flags": [_INVERTED, _ZERO, _ONE, *_shifts("constant")],
    "counts": [*_OFF_BY_ONE, _ZERO, _ONE],
    "vectors": [_NEGATED, _ZERO, *_shifts("edge")],
    "numbers": [
        *(_ONE, _ZERO, _NEGATED, *_shifts("constant", "edge")),
        ("{} has no minus signs", lambda x, _: abs(x)),
        ("{} is in reverse order", lambda x, n: x.reshape(-1, n, x[0].size)[::-1].reshape(x.shape)),
    ],
}


def _kind(arrays: list[np.ndarray], is_column: bool) -> str:
    """`arrays` are one input's values in several cases."""
    types = {array.dtype.kind for array in arrays}
    if not arrays[0].ndim:
        return "factor" if "f" in types else "count" if "i" in types else "switch"
    values = np.concatenate([array.ravel() for array in arrays])
    if np.isin(values, (0, 1)).all() and ("b" in types or not values.all()):
        return "flags"
    if "f" not in types:
        return "counts"
    return "vectors" if is_column and arrays[0].ndim > 1 else "numbers"


def _scopes(inputs: Inputs) -> Iterator[tuple[str, Scope]]:
    """Yield the quantities at the top, as the place "", and those of each dict and list of rows."""
    axes = inputs.get(AXES, _ROW_NUMBERS)
    for place, value in [("", inputs), *inputs.items()]:
        stride = 1
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            if axes[0] in value[0]:
                stride = sum(row.get(axes[0]) == value[0][axes[0]] for row in value)
            value = {name: [row.get(name) for row in value] for name in value[0]}
        if isinstance(value, dict):
            arrays = {n: _array(v) for n, v in value.items() if n not in (*axes, *_LEFT_ALONE)}
            yield place, {n: Quantity(a, stride) for n, a in arrays.items() if a is not None}


def _array(value: Any) -> np.ndarray | None:
    try:
        array = np.array(value)
    except ValueError:  # it is ragged
        return None
    return array if array.size and array.dtype.kind in "bif" else None


def _like(values: Any, old: np.ndarray) -> Any:
    """Keep the shape, and the type if it can hold the values. One case may have gamma=1."""
    new = np.broadcast_to(values, old.shape)
    return (new.astype(old.dtype) if (new.astype(old.dtype) == new).all() else new).tolist()


def _put(inputs: Inputs, place: str, name: str, values: Any) -> None:
    if not place:
        inputs[name] = values
    elif isinstance(inputs[place], dict):
        inputs[place] = inputs[place] | {name: values}
    else:
        inputs[place] = [row | {name: v} for row, v in zip(inputs[place], values, strict=True)]
