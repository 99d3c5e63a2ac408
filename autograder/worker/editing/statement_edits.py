"""Small edits of the statements of a block: one is dropped, moved, guarded or added.

In a template, IT stands for the statement that is there now.
"""

import ast
import re
from collections.abc import Iterator
from typing import TypeAlias

from autograder.worker.editing.functions import Slot, block, is_docstring, is_read
from autograder.worker.editing.material import Material
from autograder.worker.editing.slips import altered, slips

Changes: TypeAlias = list[tuple[Slot, ast.AST | str]]

_FURTHEST_MOVE = 6
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_LOOPS = (ast.For, ast.While)
_ENDINGS = {
    "int": (" = 0", " += 1", " -= 1"),
    "float": (" = 0.0",),
    "bool": (" = True", " = False"),
    "list": (".clear()", ".popleft()", ".pop(0)", ".reverse()"),
    "dict": (".clear()",),
    "optimizer": (".zero_grad()", ".step()"),
    "network": (".train()", ".eval()", ".zero_grad()"),
    "Event": (".record()", ".synchronize()"),
    "Stream": (".synchronize()",),
    "": (" = None",),
}


def restatements(slot: Slot, node: ast.stmt, material: Material) -> Iterator[tuple[float, Changes]]:
    for rarity, other in _replacements(node, material):
        yield rarity, [(slot, other)]
    for rarity, first, second in _moves(slot, node):
        yield rarity, [first, second]
    if getattr(node, "body", None) and isinstance(node, (*_LOOPS, ast.If, ast.With)):
        yield 3, [(slot, block(*node.body))]  # without its condition


def additions(
    slot: Slot, node: ast.stmt, forgotten: dict[str, float], is_outermost: bool
) -> Iterator[tuple[float, int, Changes]]:
    """Add a forgotten statement after this one.

    The end of a block is the usual place, and most of all the end of the function.
    """
    is_last = all(isinstance(later, _JUMPS) for later in slot.holder[int(slot.key) + 1 :])
    is_first = all(map(is_docstring, slot.holder[: int(slot.key)]))
    for_the_place = 2.5 if not is_last else -2 if is_outermost else -0.5
    before_gap = max(part.lineno for part in ast.walk(node) if isinstance(part, ast.stmt))
    for added, rarity in forgotten.items():
        if is_first:
            yield rarity + 1, node.lineno, [(slot, f"{added}\nIT")]
        if not isinstance(node, _JUMPS):
            yield rarity + for_the_place, before_gap, [(slot, f"IT\n{added}")]


def _replacements(node: ast.stmt, material: Material) -> Iterator[tuple[float, ast.AST | str]]:
    yield from ((2, slip) for slip in slips(node))
    match node:
        case ast.Assign(targets=[ast.Name() | ast.Attribute() | ast.Subscript() as target]):
            yield from ((3, ast.AugAssign(target, op(), node.value)) for op in (ast.Add, ast.Mult))
        case ast.AugAssign():  # no longer in place
            read = altered(node.target, ctx=ast.Load())
            yield 3, ast.Assign([node.target], ast.BinOp(read, node.op, node.value))
        case ast.If(orelse=[]):
            yield from ((2, ast.While(node.test, node.body, [])), (3, block()))
        case ast.If():
            yield 2.5, block(altered(node, orelse=[]), *node.orelse)
            yield 3, block(*node.orelse)
            match node.orelse:
                case [ast.If() as second]:  # the first test that holds wins, so their order counts
                    yield 1.5, altered(second, orelse=[altered(node, orelse=second.orelse)])
                case _:
                    yield 3, ast.If(node.test, node.orelse, node.body)
        case ast.For(body=[ast.Expr(value=ast.Yield(value=ast.expr() as item))]):
            each = ast.comprehension(node.target, node.iter, [], 0)
            yield 2.5, ast.Expr(ast.Yield(ast.ListComp(item, [each])))
        case ast.While():
            yield 2.5, ast.If(node.test, node.body, [])
        case ast.Break() | ast.Continue() | ast.Return():
            yield from ((2.5, jump()) for jump in (ast.Break, ast.Continue))
        case ast.Expr(value=ast.Attribute() as method):
            yield 1, ast.Expr(ast.Call(method, [], []))
    if isinstance(node, ast.Expr):  # a result that is thrown away
        yield 3, ast.Return(node.value)
        if isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
            yield 2, ast.Assign([altered(node.value.func.value, ctx=ast.Store())], node.value)
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Return | ast.For):
        if any("tensor" in material.families(part) for part in ast.walk(node)):
            yield 4, "with __import__('torch').no_grad(): IT"
        for flag in material.at(node.lineno, {"bool"}):
            for test in (flag.text, f"not {flag.text}"):
                yield 5.5 + flag.rarity, f"if {test}: IT"
        for test in material.conditions_at(node.lineno):
            yield from ((6.5, f"if {way}: IT") for way in (test, f"not ({test})"))
        names = {ast.unparse(part) for part in ast.walk(node) if isinstance(part, ast.Name)}
        for value in material.at(node.lineno, {"int", "list", "NoneType"}):
            if value.text in names:  # 0, an empty list or None is a case of its own
                test = "{} is not None" if "NoneType" in value.families else "{}"
                yield 4.5, f"if {test.format(value.text)}: IT"


def _moves(
    slot: Slot, node: ast.stmt
) -> Iterator[tuple[float, tuple[Slot, ast.AST], tuple[Slot, ast.AST]]]:
    siblings, here, gone = slot.holder, int(slot.key), (slot, block())
    for there, other in enumerate(siblings):
        if is_docstring(other):
            continue
        if 0 < (distance := abs(there - here)) <= _FURTHEST_MOVE:
            moved = block(node, other) if there < here else block(other, node)
            yield 2.5 + distance / 3, gone, (Slot(siblings, there), moved)
        if distance == 1 and isinstance(other, (*_LOOPS, ast.If, ast.With)):  # indented too little
            for inner in filter(None, (other.body, getattr(other, "orelse", None))):
                moved = block(inner[-1], node) if there < here else block(node, inner[0])
                yield 2.5, gone, (Slot(inner, -1 if there < here else 0), moved)


def ways_out(slot: Slot, node: ast.stmt) -> Iterator[tuple[float, int, Changes]]:
    """Move a statement out of this one, in which it is indented too far. Yield its line too."""
    for inner in (getattr(node, "body", []), getattr(node, "orelse", [])):
        for at, part in enumerate(inner):
            if len(inner) == 1:  # that is the same as dropping the condition
                break
            gone = (Slot(inner, at), block())
            yield 2.5 + (at < len(inner) - 1), part.lineno, [gone, (slot, block(node, part))]
            yield 2.5 + (at > 0), part.lineno, [gone, (slot, block(part, node))]


def _forgotten_assignments(material: Material) -> Iterator[tuple[str, float]]:
    """A field that is not brought up to date, or a flag that is set and never set back."""
    variables = [value for value in material.values if value.text.isidentifier()]
    for field in (v for v in material.values if re.fullmatch(r"self\.\w+", v.text)):
        for value in variables:
            if field.kinds & value.kinds:
                is_namesake = field.text.removeprefix("self.").strip("_s") in value.text
                yield f"{field.text} = {value.text}", (3.5 if is_namesake else 6) + value.rarity / 2
    for _, node, _ in material.function.parts():
        match node:
            case ast.Assign(targets=[ast.Subscript() as target], value=flags) if (
                "bool" in material.families(flags)
            ):
                yield from ((f"{ast.unparse(target)} = {flag}", 4) for flag in (True, False))


def _forgotten_removals(material: Material) -> Iterator[tuple[str, float]]:
    """An entry of a list or a dict that stays behind, such as that of a slot which is reused."""
    numbers = [v.text for v in material.values if "int" in v.families and "[" not in v.text]
    for _, node, _ in material.function.parts():
        if isinstance(node, ast.Subscript) and not is_read(node):
            whole, families = ast.unparse(node.value), material.families(node.value)
            if "list" in families:
                yield f"{ast.unparse(node)} = None", 1
            if "dict" in families:
                yield from ((f"{whole}.pop({key}, None)", 3) for key in numbers)
                yield f"{whole}.pop({ast.unparse(node.slice)}, None)", 1


def forgettable(material: Material) -> dict[str, float]:
    """Return the statements that this function may lack, each with its rarity."""
    sources = {"break": 5.0, "continue": 5.5, "return": 5.5}
    for value in material.values:
        if "[" in value.text or "(" in value.text or value.text.count(".") > 1:
            continue
        rarity = 5.0 if "." in value.text else 6.0
        for family, endings in _ENDINGS.items():
            if family in value.families or (not family and value.text.startswith("self.")):
                # An event has hardly any other use.
                own = 1 if not family else -2 if family == "Event" else 0
                sources |= {value.text + ending: rarity + own for ending in endings}
    sources |= dict(_forgotten_assignments(material)) | dict(_forgotten_removals(material))
    if material.function.owner:
        arguments = ", ".join(argument.arg for argument in material.function.node.args.args[1:])
        sources[f"super().{material.function.node.name}({arguments})"] = 4
    for relative in material.relatives:
        if len(relative.node.args.args) == 1 and relative is not material.function:
            sources[f"self.{relative.node.name}()"] = 5.5
    if any("device" in value.families for value in material.values):
        sources["__import__('torch').cuda.synchronize()"] = 6
    for node in material.nodes:  # what the code does elsewhere, it may have to do here too
        is_simple = isinstance(node, ast.Assign | ast.AugAssign | ast.Expr)
        if is_simple and not isinstance(getattr(node, "value", None), ast.Constant | ast.Yield):
            sources.setdefault(ast.unparse(node), 6)
        elif isinstance(node, ast.Assign):
            sources[ast.unparse(node)] = 4.5
    return sources
