"""What an edit of one function can be made of: the values and statements that are at hand there."""

import ast
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.worker.editing.functions import Function, is_read
from autograder.worker.editing.slips import altered
from autograder.worker.editing.watching import Kind, Watcher

_NO_VALUES = {"module", "type", "builtin_function_or_method", "method_descriptor"}
_SHORT, _LONGEST_IDIOM = 40, 60  # characters


@dataclass(frozen=True)
class Value:
    """`rarity` is low for a value that the code has and never uses: a slip often leaves one."""

    text: str
    kinds: set[Kind]
    rarity: float
    first_line: int

    @functools.cached_property
    def families(self) -> set[str]:
        """A value that only ever held zeros and ones is also a "flag"."""
        is_flag = bool(self.kinds) and all(kind.is_flag for kind in self.kinds)
        numbers = {kind.number for kind in self.kinds if kind.number}
        return {kind.family for kind in self.kinds} | numbers | ({"flag"} if is_flag else set())


@dataclass(frozen=True)
class Idiom:
    """Something that the code does to one value, and may have to do to another: `IT % self.size`.

    `families` are those of that value. There are none if it is passed to a student's own function.
    """

    template: str
    families: frozenset[str]
    rarity: float
    first_line: int


def _operands(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Yield what the node works on, and the node with IT in that place."""
    it = ast.Name("IT")
    match node:
        case ast.BinOp():
            yield from ((node.left, altered(node, left=it)), (node.right, altered(node, right=it)))
        case ast.Subscript(ctx=ast.Load()):
            yield node.value, altered(node, value=it)
        case ast.Call(func=function, args=given):
            if isinstance(function, ast.Attribute):
                yield function.value, altered(node, func=altered(function, value=it))
            for at, argument in enumerate(given):
                yield argument, altered(node, args=[*given[:at], it, *given[at + 1 :]])


def _role(node: ast.AST, parent: ast.AST) -> object:
    """What an expression is for, such as to be a modulus, or to index `self.frames`."""
    match parent:
        case ast.BinOp(op=op):
            return type(op), node is parent.right
        case ast.Subscript(value=whole, slice=index):
            return node is whole, ast.unparse(index if node is whole else whole)
        case ast.Call(func=function, args=given) if node in given:
            return ast.unparse(function), given.index(node)
        case ast.keyword(arg=name):
            return name
    return None


def _is_lookup(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Name(id="len"), args=[_]):
            return True
        case ast.Name() | ast.Attribute() | ast.Subscript():
            return not any(isinstance(part, ast.Call) for part in ast.walk(node))
    return False


def _reads(function: Function) -> Iterator[ast.expr]:
    for _, node, _ in function.parts():
        if isinstance(node, ast.expr) and _is_lookup(node) and is_read(node):
            yield node


class Material:
    def __init__(self, function: Function, everything: Sequence[Function], seen: Watcher) -> None:
        self.function, self._seen = function, seen
        self.relatives = [f for f in everything if function.owner and f.owner == function.owner]
        self.nodes = [node for f in self.relatives or [function] for _, node, _ in f.parts()]
        names = [node for _, node, _ in function.parts() if isinstance(node, ast.Name)]
        self._names = sorted(names, key=lambda name: (name.lineno, not is_read(name)))
        self._bound = self._first_lines()
        uses = Counter((name.id, is_read(name)) for name in names)
        assigned = (n for _, n, parent in function.parts() if isinstance(parent, ast.Assign))
        plain = {n.id for n in assigned if isinstance(n, ast.Name)} & self._bound.keys()
        self.used_once = {name for name in plain if uses[name, True] == uses[name, False] == 1}
        # A field's new value often builds on its old one.
        self.updated = {
            (node.lineno, ast.unparse(node))
            for _, node, _ in function.parts()
            if isinstance(node, ast.Attribute) and not is_read(node)
        }
        self.values = self._values(everything)
        self._own_calls = {f"self.{f.node.name}" if f.owner else f.name for f in everything}
        self._idioms = list(dict.fromkeys(i for f in everything for i in self._idioms_of(f)))
        self._roles = {
            (_role(node, parent), ast.unparse(node))
            for relative in self.relatives or [function]
            for _, node, parent in relative.parts()
            if _is_lookup(node)
        }
        self._conditions = dict(self._borrowed_conditions())

    def kinds(self, node: ast.AST) -> set[Kind]:
        """Empty if the node never ran."""
        if self._seen.kinds.get(node) or not _is_lookup(node):
            return self._seen.kinds.get(node, set())
        return self._seen.scopes[self.function].get(ast.unparse(node), set())

    def families(self, node: ast.AST) -> set[str]:
        return {kind.family for kind in self.kinds(node)}

    def at(self, line: int, families: set[str] | None = None) -> list[Value]:
        known = (value for value in self.values if value.first_line <= line)
        return [value for value in known if families is None or value.families & families]

    def idioms_for(self, node: ast.expr) -> list[tuple[float, str]]:
        families, found = self.families(node), dict[str, float]()
        for idiom in self._idioms:
            if idiom.first_line <= node.lineno and (
                idiom.families & families or not idiom.families
            ):
                found[idiom.template] = min(idiom.rarity, found.get(idiom.template, idiom.rarity))
        return [(rarity, template) for template, rarity in found.items()]

    def in_the_role_of(self, node: ast.expr, parent: ast.AST) -> set[str]:
        """Return the values that the code uses elsewhere as it uses this one."""
        own = _role(node, parent)
        return {text for role, text in self._roles if own and role == own}

    def conditions_at(self, line: int) -> list[str]:
        """Return the tests that the code makes elsewhere, and that could be made here."""
        return [text for text, first_line in self._conditions.items() if first_line <= line]

    def _first_lines(self) -> dict[str, int]:
        """Return the line at which each variable gets its first value. Parameters have none."""
        code = self.function.original
        stores = (name for name in reversed(self._names) if not is_read(name))
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        return {name.id: name.lineno for name in stores if name.id not in parameters}

    def _unread(self) -> set[str]:
        """Return the variables that get a value which no later line reads."""
        latest = {name.id: name for name in self._names}
        loops = [n for _, n, _ in self.function.parts() if isinstance(n, ast.For | ast.While)]
        in_loop = {part for loop in loops for part in ast.walk(loop)}
        return {text for text, name in latest.items() if not (is_read(name) or name in in_loop)}

    def _usable_from(self, node: ast.AST, donor: Function) -> int | None:
        """Return the first line here at which an expression of the donor has all its variables."""
        names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        needed = names & donor.variables
        is_foreign = "self" in needed and donor not in self.relatives
        if is_foreign or not needed <= self._seen.scopes[self.function].keys():
            return None
        return max((self._bound.get(name, 0) for name in needed), default=0)

    def _idioms_of(self, donor: Function) -> Iterator[Idiom]:
        is_near = donor is self.function or donor in self.relatives
        for _, node, _ in donor.parts():
            is_own = isinstance(node, ast.Call) and ast.unparse(node.func) in self._own_calls
            if not (is_own or self._seen.kinds.get(node)):
                continue
            for operand, around in _operands(node):
                families = frozenset(kind.family for kind in self._seen.kinds.get(operand, ()))
                # What turns a value into another kind of value would not fit where it stands.
                families &= self.families(node) - {"module"}
                if not (families or is_own) or isinstance(operand, ast.Constant | ast.Starred):
                    continue
                line = self._usable_from(around, donor)
                if line is not None and len(text := ast.unparse(around)) <= _LONGEST_IDIOM:
                    rarity = (0 if is_near else 1.5) + (0 if families else 1)
                    yield Idiom(text, families, rarity, line)

    def _borrowed_conditions(self) -> Iterator[tuple[str, int]]:
        for donor in self.relatives or [self.function]:
            for _, node, _ in donor.parts():
                if isinstance(node, ast.Compare) and len(ast.unparse(node)) <= _SHORT:
                    line = self._usable_from(node, donor)
                    yield from [] if line is None else [(ast.unparse(node), line)]

    def _values(self, everything: Sequence[Function]) -> list[Value]:
        kinds = {text: set(found) for text, found in self._seen.scopes[self.function].items()}
        reads = list(_reads(self.function))
        for node in reads:
            is_global = isinstance(node, ast.Name) and node.id not in kinds
            if not is_global and len(text := ast.unparse(node)) <= _SHORT:
                kinds.setdefault(text, set()).update(self.kinds(node))
        here = Counter(map(ast.unparse, reads))
        anywhere = {ast.unparse(node) for function in everything for node in _reads(function)}
        bound, unread = self._bound, self._unread()

        def value(text: str, found: set[Kind], like: str = "") -> Value:
            name = like or text
            if here[name]:
                rarity = -2 if name in unread else 0
            elif name.startswith("self.") and name in anywhere:
                rarity = 1
            else:
                rarity = 3 if name.count(".") > 1 else 0 if name.startswith("self.") else -2
            names = (n.id for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Name))
            return Value(text, found, rarity, max((bound.get(n, 0) for n in names), default=0))

        values = [
            value(text, found)
            for text, found in kinds.items()
            if text.partition(".")[0].isidentifier() or text in here  # not `.0` of a comprehension
            if not {kind.family for kind in found} <= _NO_VALUES
        ]
        # Where the code has `rewards[t]`, and `dones` is like `rewards`, it could have `dones[t]`.
        indexed = {
            ast.unparse(altered(node, value=ast.Name(other))): (self.kinds(node), other)
            for node in reads
            if isinstance(node, ast.Subscript)
            for other, found in kinds.items()
            if "[" not in other and found & self.kinds(node.value)
        }
        lists = (v.text for v in values if "list" in v.families)
        for text in lists:
            indexed |= {f"len({text})": ({Kind("int")}, text)}
            indexed |= {f"sum({text})": ({Kind("float")}, text)} if "." not in text else {}
        return values + [value(text, *how) for text, how in indexed.items() if text not in kinds]
