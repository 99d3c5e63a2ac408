"""The traits of code: the shapes of its small subtrees, without the student's own names.

Code is read twice. As written, it shows habits. With each variable replaced by its value, it shows
what is computed, however the expressions were split or joined.
"""

import ast
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeAlias

Shape: TypeAlias = tuple[int, ...]  # a hash of the subtree, cut off at each depth

_DEPTH = 3
_NOT_LOGIC = ("ctx", "annotation", "returns", "type_comment", "kind", "is_async")
_IN_ANY_ORDER = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr, ast.Eq, ast.NotEq)
_MIRRORED: dict[type, type] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}


@dataclass(frozen=True)
class Names:
    """The names that some code defines."""

    definitions: frozenset[str]
    attributes: frozenset[str]

    @classmethod
    def in_code(cls, statements: Iterable[ast.stmt]) -> "Names":
        definitions, attributes = set(), set()
        for statement in statements:
            definitions |= defined_by(statement)
            for node in ast.walk(statement):
                if isinstance(node, ast.FunctionDef):
                    definitions.add(node.name)
                elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                    attributes.add(node.attr)
        return cls(frozenset(definitions), frozenset(attributes))


def defined_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign() | ast.AnnAssign():
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            return {name.id for name in names if isinstance(name.ctx, ast.Store)}
    return set()


def _shape(label: str, *children: Shape, in_any_order: bool = False) -> Shape:
    order = sorted if in_any_order else list
    # Python's hash of a text changes with each process, and so would the order of the children.
    code = zlib.crc32(label.encode(errors="replace"))
    levels = ((code, *order(child[depth] for child in children)) for depth in range(_DEPTH))
    return (hash((code,)), *map(hash, levels))


def _constant(value: object) -> Shape:
    """1 and 1.0 have one hash."""
    return _shape(f"number {hash(value)}" if type(value) in (int, float) else repr(value))


_OWN = _shape("a name of the student's")


class Reader:
    """Reads one student's statements in order."""

    def __init__(self, own: Names, given: Names, words: Collection[str], by_value: bool) -> None:
        self._given, self._words, self._by_value = given, words, by_value
        self._own = own.definitions - given.definitions
        self._attributes = (own.attributes - given.attributes) | self._own
        self._values: dict[str, Shape] = dict.fromkeys(self._own, _OWN)
        self._attribute_values: dict[str, Shape] = {}
        self._traits: defaultdict[int, set[int]] = defaultdict(set)

    def traits_by_line(self, statement: ast.stmt) -> dict[int, set[int]]:
        self._traits = defaultdict(set)
        self._block([statement])
        return self._traits

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            if shape := self._statement(statement):
                self._traits[statement.lineno].update(shape[1:])

    def _statement(self, node: ast.stmt) -> Shape | None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Import() | ast.ImportFrom():
                return None
            case ast.Raise() | ast.Expr(ast.Call(ast.Name("print"))):  # as free as a comment
                return _shape(type(node).__name__)
            case ast.Expr(value):
                return self._read(value)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                outer, self._values = self._values, dict(self._values)
                if not isinstance(node, ast.ClassDef):
                    self._take(node.args, keeps_names=node.name in self._given.definitions)
                self._block(node.body)
                self._values = outer
                return None
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return self._assign(target, self._read(value), value)
            case ast.AugAssign(target, op, value) if self._by_value:
                return self._assign(target, self._operation(op, target, value))
            case ast.For(target, source):
                head = self._loop(target, source)
            case ast.If(test) | ast.While(test) | ast.Assert(test):
                head = _shape(type(node).__name__, self._read(test))
            case _:
                head = self._plain(node)
        for holder in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            for block in ("body", "orelse", "finalbody"):
                self._block(getattr(holder, block, []))
        return head

    def _take(self, arguments: ast.arguments, keeps_names: bool) -> None:
        for argument in (node for node in ast.walk(arguments) if isinstance(node, ast.arg)):
            is_kept = keeps_names or argument.arg == "self"
            self._values[argument.arg] = _shape(argument.arg) if is_kept else _OWN

    def _loop(self, target: ast.expr, source: ast.expr) -> Shape:
        each = _shape("each", self._read(source))
        self._assign(target, each)
        return each if self._by_value else _shape("For", each, self._read(target))

    def _assign(self, target: ast.expr, value: Shape, source: ast.expr | None = None) -> Shape:
        held = value if self._by_value else _OWN
        match target:
            case ast.Name(name):
                self._values[name] = held
            case ast.Attribute(_, name) if self._is_own(target):
                self._attribute_values.setdefault(name, held)
            case ast.Tuple(items) | ast.List(items):
                if isinstance(source, ast.Tuple) and len(source.elts) == len(items):
                    parts = list(map(self._read, source.elts))
                else:
                    parts = [_shape("Subscript", value, _constant(at)) for at in range(len(items))]
                for item, part in zip(items, parts, strict=True):
                    self._traits[item.lineno].update(self._assign(item, part)[1:] * self._by_value)
            case ast.Starred(item):
                self._assign(item, value)
        is_variable = not isinstance(target, ast.Subscript | ast.Attribute)
        if is_variable and self._by_value:
            return value
        return _shape("Assign", self._read(target), value)

    def _is_own(self, node: ast.Attribute) -> bool:
        """`self.state` can be the student's name, while `step.state` and `np.take` are not."""
        base = node.value.id if isinstance(node.value, ast.Name) else None
        if node.attr not in self._attributes or (base and base not in self._values):
            return False
        return base == "self" or node.attr not in self._words

    def _read(self, node: ast.AST) -> Shape:
        match node:
            case ast.Name(name):
                return self._values.get(name) or _shape(name)
            case ast.Constant(value):
                return _constant(value)
            case ast.Attribute(ast.Name("self"), name) if self._is_own(node):
                return self._attribute_values.get(name, _OWN)
            case ast.Attribute() if self._is_own(node):  # its class may come earlier or later
                return _OWN
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                shape = self._operation(op, left, right)
            case ast.BoolOp(op, values):
                shape = _shape(type(op).__name__, *map(self._read, values), in_any_order=True)
            case ast.Call(function, arguments, keywords):
                shape = self._call(function, arguments, keywords)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                outer, self._values = self._values, dict(self._values)
                loops = [self._loop(loop.target, loop.iter) for loop in node.generators]
                self._traits[node.lineno].update(trait for loop in loops for trait in loop[1:])
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                parts += [test for loop in node.generators for test in loop.ifs]
                present = filter(None, parts)  # Python 3.15's {**d for d in ds} has no value
                shape = _shape("comprehension", *map(self._read, present), *loops)
                self._values = outer
            case ast.Lambda(arguments, body):
                outer, self._values = self._values, dict(self._values)
                self._take(arguments, keeps_names=False)
                shape, self._values = _shape("Lambda", self._read(body)), outer
            case ast.NamedExpr(target, value) | ast.withitem(value, ast.expr() as target):
                shape = self._assign(target, self._read(value))
            case ast.Attribute(value, name):
                base = value.id if isinstance(value, ast.Name) else None
                if base and (base == "self" or base not in self._values):  # as in np.zeros
                    shape = _shape(f"{base}.{name}")
                else:
                    shape = _shape(f".{name}", self._read(value))
                self._traits[node.lineno].add(shape[0])  # what is used survives any new structure
            case _:
                shape = self._plain(node)
        if isinstance(node, ast.expr):
            self._traits[node.lineno].update(shape[1:])
        return shape

    def _call(
        self, function: ast.expr, arguments: list[ast.expr], keywords: list[ast.keyword]
    ) -> Shape:
        named = sorted(keywords, key=lambda keyword: keyword.arg or "")
        children = [*map(self._read, arguments), *(self._read(each.value) for each in named)]
        if not self._by_value:
            children += [_shape(str(each.arg)) for each in named if each.arg in self._words]
        return _shape("Call", self._read(function), *children)

    def _operation(self, op: ast.AST, left: ast.expr, right: ast.expr) -> Shape:
        kind, sides = type(op), [self._read(left), self._read(right)]
        if not self._by_value:
            return _shape(kind.__name__, *sides)
        if kind in _MIRRORED:
            kind, sides = _MIRRORED[kind], sides[::-1]
        return _shape(kind.__name__, *sides, in_any_order=kind in _IN_ANY_ORDER)

    def _plain(self, node: ast.AST) -> Shape:
        blocks = ast.stmt | ast.ExceptHandler | ast.match_case
        fields = (value for name, value in ast.iter_fields(node) if name not in _NOT_LOGIC)
        items = (item for value in fields for item in (value if type(value) is list else [value]))
        children = [i for i in items if isinstance(i, ast.AST) and not isinstance(i, blocks)]
        return _shape(type(node).__name__, *map(self._read, children))
