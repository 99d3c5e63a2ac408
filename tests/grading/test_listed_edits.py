"""The edits that the search can try. They are only listed and printed here, and never run."""

import ast
import re

import pytest
import torch

from autograder.worker.editing.functions import Function, swapped
from autograder.worker.editing.workbench import Workbench

HEADER = "def f(x, mask, n, size, gamma):\n"


def listed(body):
    """Return the rarity of each text that one edit makes of this body."""
    namespace = {"torch": torch}
    [node] = ast.parse(source_of(body)).body
    exec(source_of(body), namespace)
    live = namespace["f"]
    bench = Workbench([Function(0, "", node, set(), live, live.__code__)], namespace)

    def run():
        result = live(torch.tensor([1.0, 4.0, 9.0]), torch.tensor([True, False, True]), 2, 3, 0.5)
        return list(result) if "yield" in body else result

    bench.survey([], [run], failing=1)
    found = {}
    for edit in reversed(bench._edits):
        with swapped(list(edit.made())):
            found[plain(ast.unparse(node))] = edit.rarity
    return found


def source_of(body):
    return HEADER + "".join(f"    {line}\n" for line in body.split("\n"))


def plain(source):
    """Without indentation, and without the wrappers that make one statement of several."""
    return " ".join(re.sub(r"if True:\s*pass", "", source).split())


def rarity(wrong, right):
    return listed(wrong)[plain(ast.unparse(ast.parse(source_of(right))))]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return (x + gamma).sqrt()", "return x.sqrt() + gamma"),
        ("return torch.abs(x) + gamma", "return torch.abs(x + gamma)"),
        ("return x.sum().abs()", "return x.abs().sum()"),
        ("return min(n, size) * gamma", "return min(n * gamma, size * gamma)"),
        ("return size // n", "return -(-size // n)"),
        ("return x[:-1]", "return x[1:]"),
        (
            "q, frozen = torch.nn.ReLU(), torch.nn.Tanh()\nreturn q(x), q(-x)",
            "q, frozen = torch.nn.ReLU(), torch.nn.Tanh()\nreturn q(x), frozen(-x)",
        ),
        (
            "ends = [0, 1, 2]\nif gamma > 1:\n    ends[n] = x\nreturn ends",
            "ends = [0, 1, 2]\nends[n] = None\nif gamma > 1:\n    ends[n] = x\nreturn ends",
        ),
        (
            "ends = {2: 0}\nif gamma > 1:\n    ends[n] = x\nreturn ends",
            "ends = {2: 0}\nends.pop(n, None)\nif gamma > 1:\n    ends[n] = x\nreturn ends",
        ),
        ("return x.max()", "return x.amax(-1)"),
        ("a = x[:, None]\nreturn a, a", "a = x[:, None]\nreturn a.squeeze(1), a"),
        ("return list(range(size))", "return list(range(1, size))"),
        ("return torch.randperm(n), size + 1", "return torch.randperm(size)[:n], size + 1"),
        ("return gamma, x", "return gamma**x, x"),
        ("return x.exp()", "return x.exp().masked_fill(~mask, 0)"),
        ("return x.std()", "return x.std(unbiased=False)"),
        ("return n * (n - 1)", "return size * (size - 1)"),
        ("return x.roll(n), x.exp()", "return x.roll(n), x.exp().roll(n)"),
        ("if n:\n    return x", "if n is not None:\n    return x"),
        ("x[n:] = 0", "if n:\n    x[n:] = 0"),
        ("for i in x:\n    yield i", "yield [i for i in x]"),
        (
            "if n > 1:\n    return x\nelif n > 0:\n    return mask",
            "if n > 0:\n    return mask\nelif n > 1:\n    return x",
        ),
        (
            "a = n < size\nif gamma > 0:\n    return a",
            "a = n < size\nif gamma > 0 and n < size:\n    return a",
        ),
    ],
)
def test_a_usual_bug_is_one_likely_edit_from_the_right_code(wrong, right):
    assert rarity(wrong, right) < 6.5


def test_a_value_is_likelier_where_the_code_uses_it_in_the_same_way():
    body = "other = n + 1\nreturn other, 7 % size, 5 % {}"
    assert rarity(body.format("n"), body.format("size")) < rarity(
        body.format("n"), body.format("other")
    )


def test_a_variable_that_is_used_once_is_edited_where_it_is_made():
    wrong = "part = x.exp()\nreturn part"
    assert rarity(wrong, "part = 1 - x.exp()\nreturn part") < rarity(
        wrong, "part = x.exp()\nreturn 1 - part"
    )


def test_a_docstring_is_no_line_to_show():
    assert all("Its words." in text for text in listed('"""Its words."""\nreturn x + n'))
