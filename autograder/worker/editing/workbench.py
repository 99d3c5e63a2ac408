"""The worker's side of the search: it lists edits of the student's code, and runs them on cases.

It is never told the expected records. The trusted side judges each outcome.
"""

import ast
import heapq
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import CodeType
from typing import Any, cast

from autograder.worker.editing.expression_edits import rewrites
from autograder.worker.editing.functions import (
    Function,
    Slot,
    block,
    children,
    is_docstring,
    swapped,
)
from autograder.worker.editing.material import Material
from autograder.worker.editing.slips import altered
from autograder.worker.editing.statement_edits import additions, forgettable, restatements, ways_out
from autograder.worker.editing.watching import Watcher
from student_kit.checks.case import Failure, Outcome

_TURN = "__turn__"
_MOST_TURNS = 300  # of one `while` loop, in a small case
_MOST_EDITS, _RAREST = 20_000, 9
_BAD_EDIT = (SyntaxError, ValueError, TypeError, RecursionError)


@dataclass(frozen=True)
class Edit:
    """A change whose new part is text is a template, which is parsed only if it is tried."""

    rarity: float
    function: Function
    line: int
    statement: ast.stmt
    changes: Sequence[tuple[Slot, ast.AST | str]]
    node: ast.AST

    def made(self) -> Iterator[tuple[Slot, ast.AST]]:
        for slot, new in self.changes:
            made = _filled(new, self.node) if isinstance(new, str) else new
            if not hasattr(made, "lineno"):
                ast.copy_location(made, self.node)
            yield slot, ast.fix_missing_locations(made)


def _filled(template: str, node: ast.AST) -> ast.AST:
    statements: list[Any] = ast.parse(template).body
    tree = block(*statements) if isinstance(node, ast.stmt) else statements[0]
    for parent in list(ast.walk(tree)):
        for slot, child in list(children(parent)):
            name = child.value if isinstance(child, ast.Expr) else child
            if isinstance(name, ast.Name) and name.id == "IT":
                slot.swap(node)
    if isinstance(node, ast.stmt):
        return tree
    made: ast.expr = vars(tree)["value"]
    return altered(made, ctx=ast.Store()) if isinstance(vars(node).get("ctx"), ast.Store) else made


class Workbench:
    """Each request names the `edits` to run with. The code is as it was again afterwards."""

    def __init__(self, functions: list[Function], namespace: dict[str, Any]) -> None:
        self._functions = functions
        self._watcher = Watcher(functions, namespace)
        self._edits: list[Edit] = []
        self._looping = {function: _with_short_loops(function) for function in functions}
        namespace[_TURN] = _turn

    def attempt(self, edits: list[int], is_small: bool, run: Callable[[], Outcome]) -> Outcome:
        try:
            with self._edited(edits) as touched:
                for function, code in self._looping.items():
                    if function in touched:
                        code = _with_short_loops(function) if is_small else function.compiled()
                    elif not is_small:
                        continue
                    function.live.__code__ = code
                return run()
        except _BAD_EDIT:
            return Failure("SyntaxError", "the edit gives no valid code")

    def survey(
        self, edits: list[int], runs: Sequence[Callable[[], Outcome]], failing: int
    ) -> dict[str, Any]:
        """Watch the runs, and list the edits of the code that the first `failing` of them ran."""
        work, ran = [], []
        with self._edited(edits):
            for function in self._functions:
                with suppress(*_BAD_EDIT), swapped(_short_loops(function)):
                    self._watcher.install(function)
            for run in runs:
                self._watcher.start_run()
                work.append(_calls_made_by(run))
                ran.append(self._watcher.ran)
        return {"work": work, "sites": self._list_edits(ran, failing)}

    @contextmanager
    def _edited(self, numbers: list[int]) -> Iterator[set[Function]]:
        edits = [self._edits[number] for number in numbers]
        try:
            with swapped([change for edit in edits for change in edit.made()]):
                yield {edit.function for edit in edits}
        finally:
            for function in self._functions:
                function.live.__code__ = function.original

    def _list_edits(self, ran: list[set[ast.AST]], failing: int) -> list[dict[str, Any]]:
        sites: dict[tuple[Function, int, ast.stmt], list[list[float]]] = {}
        suspect = set().union(*ran[:failing])
        functions = [f for f in self._functions if not suspect.isdisjoint(f.node.body)]
        edits = (edit for function in functions for edit in self._edits_of(function, suspect))
        likely = (edit for edit in edits if edit.rarity <= _RAREST)
        for edit in heapq.nsmallest(_MOST_EDITS, likely, key=lambda edit: edit.rarity):
            site = edit.function, edit.line, edit.statement
            sites.setdefault(site, []).append([len(self._edits), round(edit.rarity, 2)])
            self._edits.append(edit)
        return [
            {"cell": function.cell, "function": function.name, "lines": function.lines(line)}
            | {"edits": edits, "runs": [at for at, nodes in enumerate(ran) if statement in nodes]}
            for (function, line, statement), edits in sites.items()
        ]

    def _edits_of(self, function: Function, ran: set[ast.AST]) -> Iterator[Edit]:
        material = Material(function, self._functions, self._watcher)
        forgotten = forgettable(material)
        given = [part for part in function.node.body if ast.dump(part) in function.given]
        given += filter(is_docstring, function.node.body)
        inside: dict[ast.AST, ast.stmt] = {function.node: function.node}
        for slot, node, parent in function.parts():
            if parent not in inside or node in given or isinstance(parent, ast.JoinedStr):
                continue
            if isinstance(node, ast.stmt):
                if node not in ran or isinstance(node, ast.Raise):  # its condition is at fault
                    continue
                inside[node] = node
                for rarity, changes in restatements(slot, node, material):
                    yield Edit(rarity, function, node.lineno, node, changes, node)
                for rarity, line, changes in (
                    *ways_out(slot, node),
                    *additions(slot, node, forgotten, parent is function.node),
                ):
                    yield Edit(rarity, function, line, node, changes, node)
                continue
            inside[node] = inside[parent]
            if isinstance(node, ast.expr):
                for rarity, new in rewrites(node, parent, material):
                    yield Edit(rarity, function, node.lineno, inside[node], [(slot, new)], node)


def _short_loops(function: Function) -> Iterator[tuple[Slot, ast.AST]]:
    """Make each `while` loop give up. That ends an endless one far sooner than a clock would."""
    loops = [(slot, node) for slot, node, _ in function.parts() if isinstance(node, ast.While)]
    for number, (slot, loop) in enumerate(loops):
        source = f"__{number}__ = iter(range({_MOST_TURNS}))\n{_TURN}(__{number}__) and _"
        start, test = cast(list[Any], ast.parse(source).body)
        test.value.values[1] = loop.test
        yield from ((slot, block(start, loop)), (Slot(loop, "test"), test.value))


def _with_short_loops(function: Function) -> CodeType:
    with swapped(_short_loops(function)):
        return function.compiled()


def _turn(turns: Iterator[int]) -> bool:
    if next(turns, None) is None:
        raise SystemExit("a loop goes on and on")
    return True


def _calls_made_by(run: Callable[[], object]) -> int:
    """Measure work in calls of Python functions. Unlike a time, the count repeats."""
    counter = itertools.count()

    def count(*_: object) -> None:
        next(counter)

    sys.settrace(count)
    try:
        run()
    finally:
        sys.settrace(None)
    return next(counter)
