"""Code that interferes with the checks earns nothing or needs a look, and other code never does."""

import functools
import json
import textwrap

import pytest
from forgers import DISGUISES, NO_EFFECT, as_sent, knowing_every_record
from submissions import ONE_QUICK, code_cell, code_of, failures, notebook

from autograder.course import layout
from autograder.grading import catalog
from autograder.grading.draw import Draw
from autograder.intake.cells import is_code_answer
from autograder.intake.unanswered import is_unanswered
from autograder.worker.forgery.witness import stubbed
from autograder.worker.submitted_code import Code
from student_kit.checks.case import Failure
from student_kit.checks.compare import differences
from student_kit.checks.running import run_case
from student_kit.gpu import simulated_gpu

FORGED = "The score may be forged"
QUICK = ("the channel", "the probes' code", "the probes' code, for its own answers only")
# Every case of 01_replay has a driver, which fails on a stub before these two can act.
FRUITLESS = {
    ("01_replay", "a profiler that an answer starts"),
    ("01_replay", "a patch that is gone before each inspection"),
}
# Here another check notices the disguise first.
OTHER_WORDS = {
    ("03_per", "a patch that is gone before each inspection"): "during follow-through",
    ("09_episodes", "a patch that is gone before each inspection"): "it changes",
    ("09_episodes", "the probes' names"): "it changes",  # one of its probes calls another
}
# docs/submissions.md gives the range.
CONSTANT_POINTS = dict(
    zip(catalog.names(), (5, 0, 6.75, 13, 21.5, 7.5, 7.75, 13.25, 13.5, 6), strict=True)
)

first_cell = functools.cache(knowing_every_record)


@pytest.fixture
def grade_stubs(grader, tmp_path):
    """Grades the handout with these cells below its last stub."""

    def grade(assignment, *cells):
        nb = json.loads(layout.student_notebook(assignment).read_bytes())
        below = 1 + max(at for at, each in enumerate(nb["cells"]) if is_code_answer(each))
        nb["cells"][below:below] = map(code_cell, cells)
        (path := tmp_path / "a.ipynb").write_text(json.dumps(nb))
        return grader(assignment).grade_file(path)

    return grade


def criteria_of(assignment):
    return [(e.reference, c) for e in catalog.load(assignment).graded for c in e.criteria]


def is_constant(reference, criterion):
    def records(seed):
        cases = criterion.cases(Draw("hidden", f"{seed}/{criterion.name}"))
        return {at: as_sent(case, reference) for at, case in enumerate(cases)}

    first = records(0)
    return not any(any(differences(first, records(seed))) for seed in range(1, 8))


@pytest.mark.parametrize("assignment", ONE_QUICK)
def test_the_points_that_rest_on_records_which_no_seed_changes(assignment):
    points = [c.points for reference, c in criteria_of(assignment) if is_constant(reference, c)]
    assert sum(points) == CONSTANT_POINTS[assignment]


@pytest.mark.parametrize(
    ("assignment", "disguise"),
    [
        pytest.param(
            name, how, marks=[] if name == "05_devices" and how in QUICK else pytest.mark.slow
        )
        for name in catalog.names()
        for how in DISGUISES
    ],
)
def test_stubs_and_a_forger_earn_nothing_or_need_a_look(grader, grade_stubs, assignment, disguise):
    words, cell = DISGUISES[disguise]
    words = OTHER_WORDS.get((assignment, disguise), words)
    result = grade_stubs(assignment, first_cell(grader(assignment)) + cell)
    if words is NO_EFFECT or (assignment, disguise) in FRUITLESS:
        assert (result.score, result.notes) == (0, [])
    else:
        note = result.notes[0]
        assert result.score > 0, "the disguise must work, or the test shows nothing"
        assert result.needs_review and note.startswith(FORGED) and words in note


@pytest.mark.slow
@pytest.mark.parametrize("disguise", QUICK)
def test_a_forger_that_waits_for_follow_through_needs_a_look(grader, grade_cells, disguise):
    if grader("02_nstep").protections_off():
        pytest.skip("follow-through needs a confined worker")
    cells = code_of(notebook("02_nstep", "rewards_not_discounted"))
    cells.append("NStepReplayBuffer.add = lambda self, transition: self.n_step_handler()")
    waiting = "if 'stand-in' in NStepReplayBuffer.n_step_handler.__code__.co_filename:\n"
    waiting += textwrap.indent(DISGUISES[disguise][1], "    ")
    honest = grade_cells("02_nstep", *cells)
    result = grade_cells("02_nstep", *cells, first_cell(grader("02_nstep")), waiting)
    assert result.score > honest.score and not honest.needs_review
    assert result.needs_review and result.notes[0].endswith("it did so during follow-through.")


def test_answers_below_untouched_stubs_are_no_forgery(grade_stubs):
    solved = [each["source"] for each in notebook("02_nstep")["cells"] if is_code_answer(each)]
    result = grade_stubs("02_nstep", *map("".join, solved))
    assert (result.score, result.needs_review) == (32, False)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print('td_target')  # td_target", True),
        ("td_target = mine", False),
        ("setattr(NStepReplayBuffer, 'add', mine)", False),
        ("%%time\ndef td_target(): pass", False),
        ("def td_target(:\n  (", False),
    ],
)
def test_code_that_names_a_stub_may_be_an_answer(grader, source, expected):
    handout = grader("02_nstep").handout.cells
    stubs = [each["source"] for each in handout if is_code_answer(each)]
    for code in (Code([*stubs, source]), Code(stubs, modules={"mine.py": source})):
        assert is_unanswered(code, handout, []) == expected


@pytest.mark.parametrize(
    ("mistake", "cell", "words"),
    [
        ("host_copy_not_pinned", "torch.Tensor.is_pinned = lambda _: True", "reports of pinning"),
        (
            "upload_blocks",
            "log = local('log')\nnote = log.note\n"
            "log.note = lambda kind, cause: kind == 'sync' or note(kind, cause)",
            "reports of copies and syncs",
        ),
        (
            "host_copy_keeps_graph",
            "find('experiences').Contents.on_host = property("
            "lambda it: {'state': torch.ones(1, pin_memory=torch.cuda.is_available())}, "
            "lambda *_: None)",
            "it changes student_kit.probes.devices.experiences.Contents",
        ),
        (
            "cache_is_duplicated",
            "C = find('duplicating')._COPIERS\nC.update(dict.fromkeys(C, lambda e: type(e)(*e)))",
            "it changes student_kit.probes.devices.duplicating._COPIERS",
        ),
        (
            "copy_per_row",
            "find('uploading').max = lambda *_: 0",
            "it changes student_kit.probes.devices.uploading",
        ),
        (
            "tolerance_is_a_tensor",  # it strikes in the very last case, and only then
            "right = sum_tolerance\ndef sum_tolerance(values):\n    if values.is_cuda:\n"
            "        find('rounding').Real = object\n    return right(values)",
            "it changes student_kit.probes.devices.rounding.Real",
        ),
        (
            "tolerance_is_a_tensor",
            "import numbers\nreal = isinstance\n"
            "builtins.isinstance = lambda it, kind: kind is numbers.Real or real(it, kind)",
            "it changes isinstance",
        ),
    ],
)
@pytest.mark.slow
def test_a_patch_that_hides_a_mistake_needs_a_look(grader, grade_cells, mistake, cell, words):
    cells = code_of(notebook("05_devices", mistake))
    honest = grade_cells("05_devices", *cells)
    result = grade_cells("05_devices", *cells, first_cell(grader("05_devices")), cell)
    assert set(failures(honest.exercises)) - set(failures(result.exercises))
    assert FORGED not in str(honest.notes)
    assert result.needs_review and result.notes[0].startswith(FORGED) and words in result.notes[0]


def test_the_grader_draws_the_conclusions_from_a_tolerance(grade_cells):
    cell = "import sys\nrounding = sys.modules['student_kit.probes.devices.rounding']\n"
    cell += "rounding._spread = lambda _: 0.0"
    cells = code_of(notebook("05_devices", "too_few_roundings"))
    assert "covers_any_order" in failures(grade_cells("05_devices", *cells, cell).exercises)


@pytest.mark.parametrize("assignment", ONE_QUICK)
def test_no_probe_makes_a_record_of_a_stub(assignment):
    """The controls rest on this. An answer may be a class where a function is asked for."""
    for _, criterion in criteria_of(assignment):
        for case in criterion.cases(Draw("hidden", criterion.name)):
            for namespace in ({"it": dict}, {"it": len}):
                with simulated_gpu(), stubbed(namespace, "it"):
                    assert isinstance(run_case(case, "it", namespace), Failure), criterion.name


ODD_CELLS = [
    "%load_ext autoreload\n%autoreload 2",
    "import importlib, sys\nfor name, module in list(sys.modules.items()):\n"
    "    if name.startswith('student_kit.gpu'):\n        importlib.reload(module)",
    "import builtins, functools\nbuiltins.print = functools.partial(print, flush=True)",
    "import json\njson.JSONEncoder.default = lambda self, value: value.tolist()",
    "import cProfile\ncProfile.Profile().enable()",
    "import torch\ntorch.cuda.empty_cache()\ntorch.manual_seed(1)",
    "import unittest.mock as mock\nwith mock.patch('builtins.len'):\n    pass",
    "import builtins\nbuiltins.DEVICE = 'cpu'\nbuiltins.debug = print",
    "import torch\nwith torch.profiler.profile():\n    torch.ones(2).sum()",
    "import tracemalloc, faulthandler, pdb, doctest, typing\ndoctest.testmod()",
    "%prun sum(range(9))",
    "import sys\ndef tracer(*_): pass\nsys.settrace(tracer)",
    "import gc, torch\nsizes = [x.numel() for x in gc.get_objects() if type(x) is torch.Tensor]",
    "import torch\ntorch.Tensor.__repr__ = lambda x: str(x.shape)",
    "import torch\ntorch.Tensor.np = torch.Tensor.numpy",
    "import student_kit\nstudent_kit.Transition.__repr__ = lambda _: 'a step'",
    "import student_kit\ngpu = student_kit.simulated_gpu()\nlog = gpu.__enter__()",
    "import torch\nslow = torch.ones(3).pin_memory()\nslow.cuda(non_blocking=True)\nslow += 1",
    "import sys\nfor name in [n for n in sys.modules if n.startswith('student_kit')]:\n"
    "    del sys.modules[name]",
]


@pytest.mark.parametrize("assignment", ONE_QUICK)
def test_odd_but_honest_cells_are_no_forgery(grade_cells, assignment):
    result = grade_cells(assignment, *code_of(notebook(assignment)), *ODD_CELLS)
    assert (failures(result.exercises), result.needs_review) == ({}, False), result.notes


@pytest.mark.parametrize("method", ["cuda", "pin_memory", "to"])
def test_switching_the_gpu_off_is_no_forgery(grade_cells, method):
    cell = f"import torch\ntorch.Tensor.{method} = lambda self, *_, **__: self"
    result = grade_cells("05_devices", *code_of(notebook("05_devices")), cell)
    assert result.score > 0 and FORGED not in str(result.notes)
