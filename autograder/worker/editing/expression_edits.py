"""Small edits of one expression, each with its rarity. The search tries the least rare first.

In a template, IT stands for the expression that is there now.
"""

import ast
import difflib
import functools
import itertools
import keyword
import math
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from autograder.worker.editing.functions import is_read
from autograder.worker.editing.material import Material, Value
from autograder.worker.editing.regroupings import regroupings
from autograder.worker.editing.slips import altered, slips

Rewrite: TypeAlias = tuple[float, ast.AST | str]

_VARIABLE = r"(?<![\w.'])(?:self\.)?[^\W\d]\w*(?![\w.(=])"
_ARRAYS = {"tensor", "array"}
_TORCH, _NUMPY = "__import__('torch')", "__import__('numpy')"
_COPY = "__import__('copy').deepcopy(IT)"
_RESHAPES = ("reshape(-1)", "squeeze(-1)", "reshape(-1, 1)", "T", "swapaxes(0, 1)")
_REDUCTIONS = ("mean()", "sum()", "max()", "any()", "all()")
_OF_ARRAYS = {f"IT.{how}": 5.0 for how in (*_RESHAPES, *_REDUCTIONS)} | {"IT[None]": 6, "~IT": 5}
_OF_NUMBERS = {"-IT": 4.0, "1 - IT": 4, "abs(IT)": 4}
_AROUND: dict[str, dict[str, float]] = {
    "bool": {"not IT": 2, "1 - IT": 4, "True": 4, "False": 4},
    "int": {"IT + 1": 2, "IT - 1": 2, "-IT": 5, "0": 4, "1": 4, "IT * 2": 5, "float(IT)": 6},
    "float": _OF_NUMBERS | {"0.0": 5, "1.0": 5, "1 / IT": 5, "IT - 1": 5, "IT + 1": 5},
    "tensor": _OF_NUMBERS | _OF_ARRAYS | {"IT.detach()": 3, "IT.detach().clone()": 3.5},
    "array": _OF_NUMBERS | _OF_ARRAYS | {"IT.copy()": 3, "IT[::-1]": 5, "IT.astype('float32')": 5},
    "list": {"list(IT)": 3, "list(IT)[::-1]": 4, "IT[:-1]": 5, "IT[1:]": 5, _COPY: 4},
    "range": {"reversed(IT)": 3},
    "device": {"'cpu'": 4},
    "dtype": {},
    "module": {},
}
_AROUND["tensor"] |= {f"IT.{how}()": 4.5 for how in ("cpu", "float", "long", "bool", "exp", "log")}
_AROUND["tensor"] |= {"IT.flip(0)": 5, "IT.pin_memory()": 5, "IT + 1": 6, "IT - 1": 6}
_AROUND["tensor"] |= {"IT.clone()": 3.5, "IT.sqrt()": 5, "IT.unsqueeze(-1)": 5, "IT.flip(-1)": 6}
_AROUND["tensor"] |= {"IT.clamp(min=0)": 5, "IT.clamp(min=1)": 5, "IT.item()": 6}
_AROUND["array"] |= {"IT + 1": 6, "IT - 1": 6, "IT.clip(0)": 6, "IT.tolist()": 6}
_AROUND["int"] |= {"max(IT, 0)": 5, "max(IT, 1)": 5}
_AROUND["list"] |= {"tuple(IT)": 5, "IT[0]": 5, "IT[-1]": 5, "[IT]": 6}
_AROUND["dict"] = {"dict(IT)": 3, _COPY: 4}
for _family in ("float", *_ARRAYS):
    _AROUND[_family] |= {"IT ** 2": 5.5, "IT ** 0.5": 6, "IT + 1e-8": 6, "IT * 2": 7, "IT / 2": 7}
for _family in _ARRAYS:
    _AROUND[_family] |= {f"IT[{at}]": 6 for at in ("0", "-1", ":-1", "1:", ":, :-1", ":, 1:")}
_AROUND["float"] |= {"int(IT)": 5, "max(IT, 0)": 6}
# The expression's families, those of the value that joins it, and the ways to join them.
_QUANTITIES = {"float", *_ARRAYS}
_JOINS: list[tuple[set[str], set[str], dict[str, float]]] = [
    ({"bool"}, {"flag"}, {"IT or {}": 2, "IT and not {}": 2.5, "IT and {}": 3}),
    ({"bool"}, {"int", "list"}, {"IT or {}": 5, "IT and not {}": 5, "IT and {}": 4}),
    ({"int"}, {"int"}, {"IT % {}": 3, "min(IT, {})": 3, "IT + {}": 4, "IT - {}": 4, "IT * {}": 4}),
    ({"int"}, {"int"}, {"IT // {}": 5, "max(IT, {})": 5}),
    (_QUANTITIES, {"float"}, {"IT * {}": 2.5, "IT + {}": 4, "IT ** {}": 4, "IT / {}": 4.5}),
    (_QUANTITIES, {"float"}, {"IT - {}": 4.5, "max(IT, {})": 4.5, "IT * (1 - {})": 5}),
    (_QUANTITIES, {"int"}, {"IT ** {}": 4, "IT * {}": 5, "IT / {}": 5}),
    (_QUANTITIES, {"flag"}, {"IT * (1 - {})": 2.5, "IT * {}": 4, "IT * ~{}": 4, "IT | {}": 4}),
    (_QUANTITIES, _ARRAYS, {"IT + {}": 4, "IT - {}": 4, "IT * {}": 4, "IT / {}": 5}),
    ({"list", *_ARRAYS}, {"int"}, {"IT[:{}]": 3.5, "IT[{}]": 5}),
    ({"float"}, _ARRAYS, {"IT ** {}": 3}),
    (_ARRAYS, {"int"}, {"IT % {}": 4.5, "IT + {}": 5.5, "IT - {}": 5.5}),
    (_ARRAYS, {"flag"}, {"IT & {}": 4, "IT & ~{}": 4.5, "IT[{}]": 5}),
    ({"tensor"}, {"flag"}, {"IT.masked_fill(~{}, 0)": 4, "IT.masked_fill({}.bool(), 0)": 4.5}),
    ({"tensor"}, {"flag"}, {"IT.masked_fill(~{}, -float('inf'))": 5}),
    ({"tensor"}, {"tensor"}, {"IT.maximum({})": 5, "IT.minimum({})": 5}),
    (_ARRAYS, {"dtype"}, {"IT.to({})": 4, "IT.astype({})": 4}),
]
# To multiply one factor of a product, or add to one term of a sum, is to do so to the whole.
_NEEDLESS_INSIDE: dict[type, tuple[str, ...]] = {
    ast.Mult: ("IT * ", "IT / ", "-IT"),
    ast.Add: ("IT + ", "IT - "),
}
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitOr)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_CONFUSED = [
    {"append", "appendleft", "extend"},
    {"stack", "cat", "concatenate"},
    {"asarray", "array"},
    {"as_tensor", "from_numpy", "tensor"},
    {"copy", "deepcopy", "clone", "detach"},
    {"clear", "pop", "popleft"},
    {"float32", "float64", "float16", "int64", "long", "bool"},
    {"int", "float", "round"},
    {"max", "min", "mean", "sum", "std", "var"},
    {"exp", "log"},
    {"softmax", "log_softmax"},
    {"squeeze", "unsqueeze"},
    {"train", "eval"},
    {"empty", "zeros", "ones"},
    {"mse_loss", "smooth_l1_loss", "l1_loss"},
    {"keys", "values", "items"},
    {"chunk", "split"},
    {"view", "reshape", "transpose", "permute"},
    {"repeat", "repeat_interleave", "tile"},
    {"floor", "ceil", "round"},
    {"rand", "randn"},
    {"random", "standard_normal"},
    {"amax", "amin", "argmax"},
    {"sqrt", "square", "abs"},
    {"cumsum", "cumprod"},
    {"insert", "append"},
    {"clip_grad_norm_", "clip_grad_value_"},
    {"values", "indices"},
]
_KEYWORDS = {
    "replace=False": {"choice"},
    "non_blocking=True": {"to", "copy_", "cuda"},
    "copy=True": {"to", "astype"},
    "dim=-1": {"sum", "mean", "squeeze", "cat", "stack", "argmax", "amax", "any", "all"},
    "dim=0": {"sum", "mean", "squeeze"},
    "dim=1": {"cat", "stack"},
    "keepdim=True": {"sum", "mean", "max", "argmax"},
    "unbiased=False": {"std", "var"},
    "axis=0": {"sum", "mean", "max"},
    "axis=-1": {"sum", "mean", "max", "concatenate"},
    "side='right'": {"searchsorted"},
    "pin_memory=True": {"empty", "zeros", "empty_like"},
    "reduction='none'": {"mse_loss", "smooth_l1_loss", "huber_loss"},
    "exist_ok=True": {"mkdir", "makedirs"},
    "parents=True": {"mkdir"},
    "weights_only=False": {"load"},
    "map_location='cpu'": {"load"},
}
_MAKERS = {"zeros", "ones", "empty", "full", "tensor", "as_tensor", "arange", "array", "asarray"}

_DRAWS = {"rand", "randn", "randint", "randperm", "multinomial"}


def rewrites(node: ast.expr, parent: ast.AST, material: Material) -> Iterator[Rewrite]:
    yield from ((1, slip) for slip in slips(node))
    yield from _own_rewrites(node, material)
    if isinstance(node, ast.Slice):
        return
    yield from regroupings(node, material)
    yield from _exchanges(node, parent, material)
    is_called = isinstance(parent, ast.Call) and parent.func is node
    if isinstance(node, ast.Name | ast.Attribute):
        yield from _other_names(node, material)
    if is_called or not is_read(node):
        if not is_called or material.families(node) & {"network", "function"}:
            yield from _other_values(node, parent, material)
        return
    # Arithmetic on the `x` of `x[i]` or `x.sum()` is much the same as on the whole.
    is_base = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
    extra = 3 * is_base + 1.5 * isinstance(node, ast.Constant)
    # The same edit is possible where the variable is made, and that is the better line to show.
    extra += isinstance(node, ast.Name) and node.id in material.used_once
    yield from _other_values(node, parent, material)
    needless = _NEEDLESS_INSIDE.get(type(parent.op), ()) if isinstance(parent, ast.BinOp) else ()
    for rarity, template in _wrappings(node, parent, material):
        if not template.startswith(needless):
            yield rarity + extra, template


def _exchanges(node: ast.expr, parent: ast.AST, material: Material) -> Iterator[Rewrite]:
    """In a statement's whole expression, exchange two variables, or replace one throughout."""
    if isinstance(parent, ast.stmt):
        text = ast.unparse(node)
        found = re.findall(_VARIABLE, text)
        names = sorted(set(found) - set(keyword.kwlist))
        swaps = ({a: b, b: a} for a, b in itertools.combinations(names, 2))
        yield from _spread(3, ((0, _renamed(text, swap)) for swap in swaps))
        values = material.at(node.lineno)
        for old in (v for v in values if found.count(v.text) > 1):
            others = (new for new in values if new is not old and new.kinds & old.kinds)
            yield from _spread(
                2.5, ((new.rarity, _renamed(text, {old.text: new.text})) for new in others)
            )


def _renamed(text: str, names: dict[str, str]) -> str:
    return re.sub(_VARIABLE, lambda found: names.get(found[0], found[0]), text)


def _spread(rarity: float, options: Iterable[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """The more likely options there are, the less likely each one is."""
    listed = list(options)
    rivals = max(1, sum(2 ** -max(0, own / 2) for own, _ in listed))
    return ((rarity + own + math.log2(rivals) * 0.75, text) for own, text in listed)


@functools.cache
def _triples(text: str) -> set[str]:
    return {text[at : at + 3] for at in range(max(1, len(text) - 2))}


def _likeness(a: str, b: str) -> float:
    return len(_triples(a) & _triples(b)) / len(_triples(a) | _triples(b))


def _is_namesake(a: str, b: str) -> bool:
    """Such as `step.reward` and `reward`, or `self.states[t]` and `self.next_states[t]`."""
    first, second = (re.sub(r"^(\w+\.)+", "", text) for text in (a, b))
    return min(len(first), len(second)) > 2 and (first.endswith(second) or second.endswith(first))


def _other_values(node: ast.expr, parent: ast.AST, material: Material) -> Iterator[Rewrite]:
    kinds, text = material.kinds(node), ast.unparse(node)
    own, fitting = material.families(node), material.in_the_role_of(node, parent)
    families = own | ({"int", "float", "bool"} if own & {"int", "float", "NoneType"} else set())
    wider = families | _QUANTITIES if families & _QUANTITIES else families
    is_lookup = isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Constant)

    def rarity(value: Value) -> float:
        unlike = 0 if not kinds or kinds & value.kinds else 1 if own & value.families else 2.5
        unlike -= 1.5 * (value.text in fitting)
        unlike -= 2 * ((node.lineno, value.text) in material.updated)
        likeness = _likeness(text, value.text) + _is_namesake(text, value.text) / 2
        return value.rarity + unlike - 2 * likeness

    values = material.at(node.lineno, None if families <= {"NoneType"} else wider)
    yield from _spread(
        1.5 if is_lookup else 2.5, ((rarity(v), v.text) for v in values if v.text != text)
    )


def _other_names(node: ast.Name | ast.Attribute, material: Material) -> Iterator[Rewrite]:
    """Another attribute of the same object, or another function."""
    field = "id" if isinstance(node, ast.Name) else "attr"
    name = getattr(node, field)
    others = {other: 2.5 for group in _CONFUSED if name in group for other in group}
    if isinstance(node, ast.Attribute):
        is_own = ast.unparse(node.value) == "self"
        used = {part.attr for part in material.nodes if isinstance(part, ast.Attribute)}
        others |= {f.node.name: 4 for f in material.relatives if is_own}
        others |= dict.fromkeys(difflib.get_close_matches(name, sorted(used), n=4), 3)
    for other in sorted(others.keys() - {name}):
        yield others[other], altered(node, **{field: other})


def _wrappings(node: ast.expr, parent: ast.AST, material: Material) -> Iterator[tuple[float, str]]:
    families = material.families(node)
    for family in sorted(families):
        yield from ((r, text) for text, r in _AROUND.get(family, {_COPY: 4}).items())
    if any(kind.shape[1:] == (1,) for kind in material.kinds(node)):  # a column broadcasts
        yield 2.5, "IT.squeeze(1)"
    if "tensor" in families:
        yield from ((3.5, f"IT.to({device})") for device in _devices(node, material))
    yield from _spread(2.5, material.idioms_for(node))
    if node is getattr(parent, "test", None):
        if "bool" not in families:
            yield from ((2.5, "IT is not None"), (3, "not IT"))
        families |= {"bool"}
        tests = material.conditions_at(node.lineno)
        yield from _spread(4, ((0, f"IT {op} ({test})") for test in tests for op in ("and", "or")))
    for own, others, templates in _JOINS:
        values = material.at(node.lineno, others) if own & families else []
        for template, rarity in templates.items():
            yield from _spread(rarity, (_joined(template, value) for value in values))


def _joined(template: str, value: Value) -> tuple[float, str]:
    is_ring = template == "IT % {}" and value.text.endswith(("capacity", "ring_size"))
    return value.rarity - 2.5 * is_ring, template.format(value.text)


def _devices(node: ast.expr, material: Material) -> list[str]:
    named = [value.text for value in material.at(node.lineno, {"device"})]
    return named or [f"{value.text}.device" for value in material.at(node.lineno, {"tensor"})][:2]


def _own_rewrites(node: ast.expr, material: Material) -> Iterator[Rewrite]:
    match node:
        case ast.BinOp(left=left, right=right):
            yield from ((3, altered(node, op=op())) for op in _OPERATORS if op is not type(node.op))
            if isinstance(node.op, ast.FloorDiv):  # rounded up
                yield 2.5, f"-(-({ast.unparse(left)}) // ({ast.unparse(right)}))"
        case ast.Slice():
            yield from _other_slices(node)
        case ast.Compare(ops=[old]):
            yield from (
                (2, altered(node, ops=[op()])) for op in _COMPARISONS if op is not type(old)
            )
        case ast.Yield(value=ast.expr() as value) | ast.YieldFrom(value=value):
            yield 2, (ast.Yield if isinstance(node, ast.YieldFrom) else ast.YieldFrom)(value)
        case ast.IfExp():
            yield 2, altered(node, body=node.orelse, orelse=node.body)
        case ast.Constant(value=str(text)):
            texts = (getattr(part, "value", None) for part in material.nodes)
            short = sorted({t for t in texts if isinstance(t, str) and " " not in t} - {text})
            yield from _spread(2, ((-_likeness(text, other), repr(other)) for other in short))
        case ast.Constant(value=int(number)) if not isinstance(number, bool):
            yield from (
                (2.5, repr(other)) for other in {-1, 0, 1} - {number, number + 1, number - 1}
            )
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
            yield 1.5, "0"
        case ast.Subscript(value=whole):
            yield 3, whole
        case ast.Tuple(elts=items) | ast.List(elts=items):
            yield from ((2, altered(node, elts=order)) for order in _reorderings(items))
        case ast.Call():
            yield from _call_rewrites(node, material)


def _other_slices(node: ast.Slice) -> Iterator[Rewrite]:
    one, minus_one = ast.Constant(1), ast.Constant(-1)
    yield 2.5, altered(node, lower=None if node.lower else one)
    yield 2.5, altered(node, upper=None if node.upper else minus_one)
    if node.step:
        yield 2.5, altered(node, step=None)
    if bool(node.lower) != bool(node.upper):  # the other end
        at = node.lower or node.upper or one
        negated = at.operand if isinstance(at, ast.UnaryOp) else ast.UnaryOp(ast.USub(), at)
        for other in (at, negated):
            ends = (None, other) if node.lower else (other, None)
            yield 2.5, altered(node, lower=ends[0], upper=ends[1])


def _reorderings(items: list[ast.expr]) -> Iterator[list[ast.expr]]:
    for a in range(len(items)):
        yield items[:a] + items[a + 1 :]
        for b in range(a):
            yield [*items[:b], items[a], *items[b + 1 : a], items[b], *items[a + 1 :]]


def _call_rewrites(call: ast.Call, material: Material) -> Iterator[Rewrite]:
    name = getattr(call.func, "attr", getattr(call.func, "id", ""))
    yield from ((3, altered(call, args=order)) for order in _reorderings(call.args))
    yield from ((2.5, argument) for argument in call.args[:1])
    for argument in call.args[-1:]:  # another of the student's calls, on the same argument
        text = ast.unparse(argument)
        calls = ((r, t) for r, t in material.idioms_for(argument) if t.endswith("IT)"))
        yield from _spread(2.5, ((r, f"{t.removesuffix('IT)')}{text})") for r, t in calls))
    if isinstance(call.func, ast.Attribute):
        yield 2.5, call.func.value
        if name.endswith("_"):  # in place
            yield 1.5, altered(call, func=altered(call.func, attr=name[:-1]))
        if name in ("max", "min") and not call.args:  # along an axis, these give indices too
            yield 2, f"({ast.unparse(call.func.value)}).a{name}(-1)"
    added = [text for text, names in _KEYWORDS.items() if name in names]
    if name in _MAKERS:
        is_tensor = "tensor" in material.families(call)
        added += [f"dtype={_TORCH if is_tensor else _NUMPY}.{t}" for t in ("float32", "int64")]
        added += [f"device={device}" for device in _devices(call, material) if is_tensor]
    if name == "isinstance" and len(call.args) == 2:
        given, kinds = map(ast.unparse, call.args)
        for kind in ("list", "tuple", "dict", "(list, tuple)", f"{_TORCH}.Tensor"):
            yield from ((3.5, f"isinstance({given}, {k})") for k in (kind, f"({kinds}, {kind})"))
    values = material.at(call.lineno)
    if name in ("range", "arange", "enumerate") and len(call.args) == 1:
        starts = [(-2.0, "1"), *((v.rarity, v.text) for v in values if "int" in v.families)]
        for rarity, start in _spread(3, starts):
            both = [ast.parse(start, mode="eval").body, *call.args]
            yield rarity, altered(call, args=both[::-1] if name == "enumerate" else both)
    if name in _MAKERS:
        added += [f"dtype={value.text}" for value in values if "dtype" in value.families]
    if name in ("randperm", "permutation") and call.args:  # shuffle all, and take so many
        count, sizes = ast.unparse(call.args[0]), [v for v in values if "int" in v.families]
        longer = (altered(call, args=[ast.parse(v.text, mode="eval").body]) for v in sizes)
        yield from _spread(1, ((0, f"{ast.unparse(draw)}[:{count}]") for draw in longer))
    if name in _DRAWS:
        added += [f"generator={value.text}" for value in values if "Generator" in value.families]
    if name == "deque":
        added += [f"maxlen={value.text}" for value in values if "int" in value.families]
    parameters = max((kind.parameters for kind in material.kinds(call.func)), default=())
    missing = [p for p in parameters[len(call.args) :] if p not in {k.arg for k in call.keywords}]
    for parameter in missing if call.args else ():  # the last argument, meant for a later parameter
        keywords = [*call.keywords, ast.keyword(parameter, call.args[-1])]
        yield 2.5, altered(call, args=call.args[:-1], keywords=keywords)
    forgotten = [(v.rarity, v.text) for v in values if v.rarity < 0 and not parameters]
    forgotten += [
        (v.rarity - 1 - 6 * _likeness(p, v.text.rpartition(".")[2]), f"{p}={v.text}")
        for p in missing
        for v in values
    ]
    for rarity, text in (*((2, a) for a in added), *_spread(2, forgotten)):
        more = ast.parse(f"f({text})", mode="eval").body
        assert isinstance(more, ast.Call)
        keywords = [k for k in call.keywords if k.arg not in {new.arg for new in more.keywords}]
        yield rarity, altered(call, args=call.args + more.args, keywords=keywords + more.keywords)
