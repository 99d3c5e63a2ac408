"""The functions and methods that a student wrote, each of which can be given edited code."""

import ast
import functools
import gc
import linecache
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from autograder.worker.statements import Statement, parse


class Slot(NamedTuple):
    """Where a node hangs in a tree: in a field of its parent, or in a list."""

    holder: Any
    key: str | int

    def swap(self, node: ast.AST) -> ast.AST:
        holder: Any = self.holder if isinstance(self.holder, list) else vars(self.holder)
        old, holder[self.key] = holder[self.key], node
        return old  # type: ignore[no-any-return]


def children(parent: ast.AST) -> Iterator[tuple[Slot, ast.AST]]:
    """Leave out what is never run, or may not be any expression: annotations and patterns."""
    for name, value in ast.iter_fields(parent):
        if name in ("annotation", "returns", "pattern", "format_spec"):
            continue
        if isinstance(value, list):
            nodes = ((at, node) for at, node in enumerate(value) if isinstance(node, ast.AST))
            yield from ((Slot(value, at), node) for at, node in nodes)
        elif isinstance(value, ast.AST):
            yield Slot(parent, name), value


def is_read(node: ast.AST) -> bool:
    """False for what is assigned to, or deleted."""
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def block(*statements: ast.stmt) -> ast.stmt:
    """Make one statement of any number, so that they fit in one slot."""
    made = ast.parse("if True: pass").body[0]
    vars(made)["body"] += statements
    return made


@contextmanager
def swapped(changes: Iterable[tuple[Slot, ast.AST]]) -> Iterator[None]:
    """Change a tree for a while. A copy for each trial would cost more than the trial."""
    undo = [(slot, slot.swap(node)) for slot, node in changes]
    try:
        yield
    finally:
        for slot, node in reversed(undo):
            slot.swap(node)


@dataclass(eq=False)
class Function:
    """`given` holds the statements that the handout has in this function already.

    New code is put into the `live` function, so that subclasses, decorators and aliases all see it.
    """

    cell: int
    owner: str  # the name of its class, or ""
    node: ast.FunctionDef
    given: set[str]
    live: FunctionType
    original: CodeType

    @property
    def name(self) -> str:
        return self.original.co_qualname

    @functools.cached_property
    def variables(self) -> set[str]:
        names = (node for node in ast.walk(self.node) if isinstance(node, ast.Name))
        parameters = (node.arg for node in ast.walk(self.node) if isinstance(node, ast.arg))
        return {*parameters, *(name.id for name in names if not is_read(name))}

    def parts(self) -> Iterator[tuple[Slot, ast.AST, ast.AST]]:
        """Yield each node of the body with its slot and its parent, outer ones first."""
        body = self.node.body
        waiting: list[tuple[Slot, ast.AST, ast.AST]]
        waiting = [(Slot(body, at), node, self.node) for at, node in enumerate(body)]
        for slot, node, parent in waiting:
            yield slot, node, parent
            waiting += [(*child, node) for child in children(node)]

    def lines(self, line: int) -> list[int]:
        """Return the first line, this one and the last, each counted from the end of the cell.

        IPython drops the empty lines at the start of a cell that uses its syntax.
        """
        count = len(linecache.getlines(self.original.co_filename))
        return [count - number for number in (self.node.lineno, line, self.node.end_lineno or line)]

    def compiled(self) -> CodeType:
        """Compile the tree as it is now."""
        tree: ast.stmt = self.node
        if self.owner:  # for super(), and for names that start with two underscores
            tree = ast.parse(f"class {self.owner}: pass").body[0]
            vars(tree)["body"] = [self.node]
        module = compile(ast.Module([tree], []), self.original.co_filename, "exec")
        return next(c for c in _codes(module) if c.co_qualname == self.name)


def _codes(outer: CodeType) -> Iterator[CodeType]:
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            yield from (constant, *_codes(constant))


def _definitions(node: ast.AST | None) -> Iterator[tuple[str, ast.FunctionDef]]:
    if isinstance(node, ast.FunctionDef):
        yield "", node
    elif isinstance(node, ast.ClassDef):
        yield from ((node.name, part) for part in node.body if isinstance(part, ast.FunctionDef))


def written_functions(
    statements: Sequence[Statement], namespace: dict[str, Any], handout: Sequence[str]
) -> list[Function]:
    """Return those that are in use and differ from the code of the `handout`'s cells."""
    given: dict[tuple[str, str], set[str]] = {}
    for source in handout:
        with suppress(SyntaxError, ValueError):
            for owner, node in (d for top in parse(source)[1].body for d in _definitions(top)):
                given[owner, node.name] = set(map(ast.dump, node.body))
    living = {
        (made.__code__.co_filename, made.__code__.co_firstlineno, made.__code__.co_name): made
        for made in gc.get_referrers(namespace)
        if isinstance(made, FunctionType)
    }
    found = []
    for statement in statements:
        for owner, node in _definitions(statement.node):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            live = living.get((statement.filename, first_line, node.name))
            theirs = given.get((owner, node.name), set())
            if live and not theirs.issuperset(map(ast.dump, node.body)):
                found.append(Function(statement.cell, owner, node, theirs, live, live.__code__))
    return found
