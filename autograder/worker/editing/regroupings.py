"""Edits that keep the parts of an expression, and change what a bracket or a call reaches."""

import ast
from collections.abc import Callable, Iterator
from typing import TypeAlias

from autograder.worker.editing.material import Material
from autograder.worker.editing.slips import altered

# What a call works on, and a way to make the same call on something else.
Subject: TypeAlias = tuple[ast.expr, Callable[[ast.expr], ast.expr]]


def regroupings(node: ast.expr, material: Material) -> Iterator[tuple[float, ast.expr]]:
    if isinstance(node, ast.BinOp):
        yield from _brackets(node)
        yield from _wider_calls(node, material)
    for inner, call in _subjects(node, material):
        if isinstance(inner, ast.BinOp):  # f(a + b) for f(a) + b
            yield 2, altered(inner, left=call(inner.left))
            yield 2.5, altered(inner, right=call(inner.right))
        for innermost, first in _subjects(inner, material):  # f(g(a)) for g(f(a))
            yield 3, first(call(innermost))


def _brackets(node: ast.BinOp) -> Iterator[tuple[float, ast.expr]]:
    left, right = node.left, node.right
    if isinstance(left, ast.BinOp):
        yield 2, altered(left, right=altered(node, left=left.right))
        yield 2.5, altered(left, left=altered(node, left=left.left))
    if isinstance(right, ast.BinOp):
        yield 2, altered(right, left=altered(node, right=right.left))


def _wider_calls(node: ast.BinOp, material: Material) -> Iterator[tuple[float, ast.expr]]:
    """f(a) + b for f(a + b), and min(a, b) * c for min(a * c, b * c)."""
    for side in ("left", "right"):
        operand = getattr(node, side)
        for inner, call in _subjects(operand, material):
            yield 2.5, call(altered(node, **{side: inner}))
        if isinstance(operand, ast.Call) and len(operand.args) == 2:
            yield 3, altered(operand, args=[altered(node, **{side: a}) for a in operand.args])


def _subjects(node: ast.expr, material: Material) -> Iterator[Subject]:
    match node:
        case ast.Call(func=ast.Attribute(value=owner) as method) if not (
            "module" in material.families(owner) or ast.unparse(owner) == "self"
        ):
            yield owner, lambda new: altered(node, func=altered(method, value=new))
        case ast.Call(args=[first, *others]) if not isinstance(first, ast.Starred):
            yield first, lambda new: altered(node, args=[new, *others])
        case ast.Subscript(value=whole, ctx=ast.Load()):
            yield whole, lambda new: altered(node, value=new)
        case ast.UnaryOp(operand=operand):
            yield operand, lambda new: altered(node, operand=new)
