"""Scratch cells and global settings do not undo an answer, and later cells can still mend one.

The generated notebooks run only in the confined worker.
"""

import ast
import builtins
import json
import random
import warnings
from contextlib import closing

import numpy as np
import pytest
import torch
from submissions import TARGET, cell, code_cell, code_of, failures, notebook

from autograder.grading import catalog
from autograder.worker.client import Conditions, Worker
from autograder.worker.submitted_code import Code
from course_lib import td_target
from student_kit import check, simulated_gpu

SETTINGS = [
    "torch.set_default_dtype(torch.float64)",
    "torch.set_default_dtype(torch.bfloat16)",
    "torch.set_default_device('cuda')",
    "torch.set_default_device('cpu')",
    "torch.set_default_tensor_type(torch.cuda.DoubleTensor)",
    "torch.set_grad_enabled(False)",
    "def freeze():\n    torch.autograd.set_grad_enabled(False)\nfreeze()",
    "torch.autograd.set_detect_anomaly(True)",
    "torch.use_deterministic_algorithms(True)",
    "torch.set_float32_matmul_precision('medium')",
    "torch.backends.cuda.matmul.allow_tf32 = True",
    "torch.set_printoptions(precision=1, threshold=2)\nnumpy.set_printoptions(precision=1)",
    "torch.manual_seed(3)\nnumpy.random.seed(3)",
    "old = numpy.seterr(all='raise')",
    "warnings.simplefilter('error')",
]
REUSES = [
    "{0} = 0.5",
    "{0} = [1, 2]\nprint({0}[0])",
    "{0} = {{'a': 1}}",
    "{0} = None",
    "for {0} in (1, 2): pass",
    "first, {0} = 'ab'",
]
QUICK = ("02_nstep", "05_devices")


def code_names(cells):
    """The builtins, modules, functions and classes that a notebook uses or defines."""
    trees = [ast.parse(cell) for cell in cells]
    read = {n.id for tree in trees for n in ast.walk(tree) if isinstance(n, ast.Name)}
    names = {name for name in read if callable(getattr(builtins, name, None))}
    for node in (node for tree in trees for node in tree.body):
        if isinstance(node, ast.Import):
            names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
    # A value set above `object.__setattr__` fits that use, so it counts as meant for the answer.
    return sorted(names - {"object"})


def with_scratch_cells(cells, rng):
    scratch = [f"import numpy, torch, warnings\n{line}" for line in rng.sample(SETTINGS, 4)]
    scratch += [rng.choice(REUSES).format(name) for name in rng.sample(code_names(cells), 10)]
    cells = list(cells)
    for source in scratch:
        cells.insert(rng.choice([rng.randrange(len(cells)), len(cells)]), source)
    return cells


@pytest.mark.parametrize(
    ("assignment", "seed"),
    [
        pytest.param(name, seed, marks=[] if name in QUICK and seed < 3 else pytest.mark.slow)
        for name in catalog.names()
        for seed in range(5)
    ],
)
def test_scratch_cells_around_a_correct_answer_cost_nothing(grade_cells, assignment, seed):
    cells = with_scratch_cells(code_of(notebook(assignment)), random.Random(seed))
    result = grade_cells(assignment, *cells)
    assert (failures(result.exercises), result.score) == ({}, result.max_score), result.notes
    assert not result.needs_review


def test_a_wrong_answer_keeps_its_score_too_and_needs_a_look(grade_cells):
    cells = code_of(notebook("02_nstep", "rewards_not_discounted"))
    plain = grade_cells("02_nstep", *cells)
    result = grade_cells("02_nstep", *cells, "len = len([1])", "torch.set_grad_enabled(False)")
    assert failures(result.exercises) == failures(plain.exercises) != {}
    assert (result.needs_review, plain.needs_review) == (True, False)
    assert result.notes == [
        "`len = len([1])` changes the name len, which the checks ignore.",
        "`torch.set_grad_enabled(False)` changes grad mode, which the checks ignore.",
    ]


@pytest.fixture
def grade_with_later_cells(grader, tmp_path):
    """The answer reads the student's own globals. `summary` stands for the cell with check_all."""

    def grade(*later, mistakes=()):
        nb = notebook("02_nstep", *mistakes)
        answer = cell(nb, "answer_td_target")
        answer["source"] = "".join(answer["source"]) + USES_GLOBALS
        summary = cell(nb, "summary")
        nb["cells"].remove(summary)
        nb["cells"] += [summary if each == "summary" else code_cell(each) for each in later]
        (path := tmp_path / "a.ipynb").write_text(json.dumps(nb))
        return grader("02_nstep").grade_file(path)

    return grade


USES_GLOBALS = """
SCALE, calls, plain_target = 1, [], td_target
def td_target(*row):
    calls.append(1)
    return SCALE * plain_target(*row)
"""


@pytest.mark.parametrize(
    "later",
    [
        ["summary", "del SCALE"],
        ["summary", "x = 1", "calls = len(calls)"],
        ["for SCALE in (2, 3): pass", "summary"],
        ["def td_target(*row): return row[0]", "summary", "x = 1"],
        ["SCALE = 2", "SCALE = 1", "summary", "NStepReplayBuffer.add = lambda *_: None"],
    ],
)
def test_what_comes_below_the_last_check_undoes_no_answer(grade_with_later_cells, later):
    result = grade_with_later_cells(*later)
    assert (result.score, result.needs_review) == (32, False)
    [note] = result.notes
    assert note.endswith("on was left out: it breaks an answer after its last check.")


def test_a_mend_below_the_last_check_counts_beside_a_later_break(grade_with_later_cells):
    mend = next(c for c in code_of(notebook("02_nstep")) if "class NStepReplayBuffer" in c)
    wrong = ["rewards_not_discounted"]
    unmended = grade_with_later_cells("summary", "x = 1", mistakes=wrong)
    assert unmended.score < 32 and unmended.notes == []
    mended = grade_with_later_cells("summary", mend, mistakes=wrong)
    assert (mended.score, mended.notes) == (32, [])
    both = grade_with_later_cells(mend, "summary", "SCALE = 2", mistakes=wrong)
    assert both.score == 32 and "`SCALE = 2`" in both.notes[0]
    broken = grade_with_later_cells("summary", "SCALE = 2", mistakes=wrong)
    assert failures(broken.exercises) == failures(unmended.exercises)


def test_check_runs_under_the_defaults_too_and_puts_the_students_settings_back():
    def settings():
        return torch.ones(1).device.type, torch.is_grad_enabled(), np.geterr()["divide"]

    def spying(*row):
        seen.add(settings())
        warnings.warn("this is no error", stacklevel=1)
        return td_target(*row)

    seen = set()
    with simulated_gpu(), torch.no_grad(), np.errstate(all="raise"):
        torch.set_default_device("cuda")
        with warnings.catch_warnings(record=True, action="error"):
            check("td_target", {"td_target": spying})
            assert warnings.filters[0][0] == "error"
        assert (seen, settings()) == ({("cpu", True, "warn")}, ("cuda", False, "raise"))


def answer(expression):
    return f"def td_target(*_):\n    return [{expression}]"


def run(launcher, cells, tests=()):
    code = Code(list(cells), tests=dict(enumerate(tests)))
    with closing(Worker(launcher, code, ["td_target"], Conditions())) as worker:
        problems = [worker.run_test(test).problem for test in tests]
        return worker.run(TARGET, "td_target"), problems, worker.loader


@pytest.mark.parametrize(
    "cells",
    [
        [answer("min(1, 2)"), "rewards = [3, 4]\nmin = min(rewards)", "assert min == 3"],
        ["min = min(3, 4)", answer("min(1, 2)")],
        [f"{answer('min(1, 2)')}\nmin = 3"],
        [f"%%time\n{answer('min(1, 2)')}", "min = 3"],
        [answer("max(0, 1)"), "from numpy import *"],
        [answer("sum([1])"), "def sum(a, b): return a + b"],
        ["property = 0", "class A:\n    @property\n    def one(_): return 1", answer("A().one")],
        ["list = [0]", "class A(list): pass", answer("len(A('a'))")],
        ["dict = {}", answer("isinstance({}, dict | list)")],
        [answer("sorted(['1'], key=len) == ['1']"), "len = 3"],
        ["import copy", answer("copy.copy(1)"), "from copy import copy"],
        ["import random", answer("random.randrange(1, 2)"), "random = random.random()"],
        ["def one(): return 1", answer("one()"), "one = one()"],
        ["def one(): return 1", answer("one()"), "del one"],
        ["import torch\ndef net(): return 1", answer("net()"), "net = torch.nn.ReLU()"],
        [answer("1"), "td_target = td_target()"],
        [answer("abs(-1)"), "def scratch():\n    global abs\n    abs = 0\nscratch()"],
        ["import torch", answer("torch.ones(1).is_cpu"), "torch.set_default_device(0)"],
    ],
)
def test_an_answer_keeps_what_it_was_written_for(launcher, cells):
    outcome, _, loader = run(launcher, cells)
    assert (outcome, loader.remarks) == ({"target": [1]}, [])
    assert ["which the checks ignore" in note for note in loader.problems] == [True]


@pytest.mark.parametrize(
    "cells",
    [
        [answer("0"), answer("1")],
        ["def one(): return 0", answer("one()"), "def one(): return 1"],
        ["def one(): return 0", answer("one()"), "one = lambda: 1"],
        ["class A: pass", answer("A().one()"), "A.one = lambda self: 1"],
        ["from math import floor as near", answer("near(0.9)"), "from math import ceil as near"],
        ["SCALE = 0", answer("SCALE"), "SCALE = 1"],
        [answer("SCALE"), "SCALE = 1"],
        ["dict = {'a': 1}", answer("dict.get('a')")],
        ["max = max(0, 1)", answer("max")],
        [f"{answer('max')}\nmax = 1"],
        [
            "import random, numpy",
            answer("random.integers(1, 2)"),
            "random = numpy.random.default_rng()",
        ],
        [answer("callable(open)"), "%time x = 1"],
    ],
)
def test_what_mends_or_feeds_an_answer_counts(launcher, cells):
    outcome, _, loader = run(launcher, cells)
    assert (outcome, loader.problems) == ({"target": [1]}, [])


def test_a_test_cell_sees_the_meaning_that_it_uses(launcher):
    tests = "assert sum == 6", "assert min(1, 2) == 1"
    assert run(launcher, ["sum = 6", "min = 3", answer("1")], tests)[1] == ["", ""]
