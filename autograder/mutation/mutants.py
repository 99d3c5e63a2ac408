"""Makes the mutants of an answer: one slip each, inside its solution regions."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from autograder.grading.rubric import solution_lines
from autograder.worker.editing.slips import slips

_QUOTED_CHARS = 60
# Changing an error's text or a type annotation would not change behaviour.
_LEFT_ALONE = {(ast.Raise, "exc"), (ast.AnnAssign, "annotation"), (ast.FunctionDef, "returns")}


@dataclass(frozen=True)
class Mutant:
    """`name` says what changed, and stays the same when other lines move."""

    name: str
    symbol: str
    original: str
    source: str


def mutants(source: str) -> list[Mutant]:
    """`source` is a class or a function. Slips that give the same code count once."""
    tree, written = ast.parse(source), solution_lines(source)
    made, seen, times = [], {ast.unparse(tree)}, Counter[str]()
    for path, parent, field in _places(tree, []):
        children = getattr(parent, field)
        nodes = children if isinstance(children, list) else [children]
        for node in nodes:
            if getattr(node, "lineno", 0) not in written:
                continue
            for wrong in slips(node):
                changed = [wrong if other is node else other for other in nodes]
                setattr(parent, field, changed if nodes is children else wrong)
                text = ast.unparse(tree)
                setattr(parent, field, children)
                if text not in seen:
                    seen.add(text)
                    name = f"{'.'.join(path[:2])}: {_change(node, wrong, source)}"
                    times[name] += 1
                    name += f" #{times[name]}" if times[name] > 1 else ""
                    made.append(Mutant(name, path[0], source, text))
    return made


def _places(node: ast.AST, path: list[str]) -> Iterator[tuple[list[str], ast.AST, str]]:
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        path = [*path, node.name]
    for field, children in ast.iter_fields(node):
        if (type(node), field) not in _LEFT_ALONE:
            if field == "args" and _is_isinstance(node):
                children = children[:1]
            else:
                yield path, node, field
            for child in children if isinstance(children, list) else [children]:
                if isinstance(child, ast.AST) and not isinstance(child, ast.arguments):
                    yield from _places(child, path)


def _is_isinstance(node: ast.AST) -> bool:
    """The `|` in its second argument joins types, and is no arithmetic."""
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"


def _change(old: ast.expr | ast.stmt, new: ast.AST, source: str) -> str:
    if isinstance(old, ast.Constant):  # a bare number would not say where it stands
        line = source.split("\n")[old.lineno - 1].encode()
        before, after = line[: old.col_offset].decode(), line[old.end_col_offset :].decode()
        change = f"<{ast.unparse(old)} -> {ast.unparse(new)}>"
        return f"{before}{change}{after.partition('  #')[0]}".strip()
    if isinstance(new, ast.Pass):
        written = " ".join(str(ast.get_source_segment(source, old)).split())
        return f"without {written[:_QUOTED_CHARS]}".strip()
    return f"{ast.unparse(old)} -> {ast.unparse(new)}"
