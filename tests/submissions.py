"""Makes submissions for the tests, and reads their results."""

import json
import sys
from pathlib import Path
from types import ModuleType

import pytest

from autograder.grading import catalog
from autograder.intake.cells import is_test
from autograder.intake.reading import parse_notebook
from autograder.intake.submission import notebook_code
from autograder.starter import synthetic
from student_kit.checks.case import Case
from student_kit.probes import calls

ASSIGNMENTS = Path(__file__).parent / "assignments"
TARGET = Case.of(
    calls.result,
    **calls.as_written("target = td_target(reward, done, steps, next_value, gamma)"),
    rows=[{"reward": 1.0, "done": 0.0, "steps": 1, "next_value": 2.0}],
    gamma=1,
)
# Every assignment, for a test that only one of them runs in the quick suite.
ONE_QUICK = [pytest.param(n, marks=[pytest.mark.slow] * (n != "02_nstep")) for n in catalog.names()]


def correct_styles(assignment):
    """The first two assignments share their files, since the second builds on the first's class."""
    folder = "02_nstep" if assignment == "01_replay" else assignment
    return sorted((ASSIGNMENTS / folder / "answers").glob("*.py"))


def mistake(assignment, name):
    return next(m for m in catalog.load(assignment).mistakes if m.name == name)


def notebook(assignment, *mistakes):
    text = synthetic.solved_notebook(assignment, [mistake(assignment, m) for m in mistakes])
    return json.loads(text)


def cell(nb, cell_id):
    return next(c for c in nb["cells"] if c.get("id") == cell_id)


def code_cell(source):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": []}


def above_last_check(nb, source):
    """A cell below it could not cost points."""
    last = max(at for at, each in enumerate(nb["cells"]) if is_test(each))
    nb["cells"].insert(last, code_cell(source))


def code_of(nb):
    """The cells that the worker runs, without the self-checks among them."""
    code = notebook_code(parse_notebook(json.dumps(nb).encode()).cells)
    sources = [source for at, source in enumerate(code.cells) if at not in code.experiments]
    return [source for source in sources if not source.startswith("check")]


def edited(assignment, edits):
    """The solution's cells, with each piece of text replaced."""
    cells = code_of(notebook(assignment))
    for old, new in edits.items():
        assert sum(source.count(old) for source in cells) == 1, old
        cells = [source.replace(old, new) for source in cells]
    return cells


def namespace_of(nb):
    module = sys.modules["submission"] = ModuleType(
        "submission"
    )  # dataclasses and pickle look there
    namespace = vars(module)
    for source in code_of(nb):
        exec(source, namespace)
    return namespace


def failures(verdicts):
    """Map each failed criterion to the mistake that was named for it."""
    return {c.name: c.mistake for exercise in verdicts for c in exercise.criteria if not c.passed}


def kept(verdicts):
    """Map each criterion that passed by follow-through to the exercises that had a stand-in."""
    return {c.name: c.kept_with for exercise in verdicts for c in exercise.criteria if c.kept_with}


def message(result, exercise, criterion):
    return result.to_json()["exercises"][exercise]["criteria"][criterion]["message"]


def needing_files(assignment):
    """A solved notebook that loses td_target without the files of `hand_out_files`."""
    nb = notebook(assignment)
    use = "right = td_target\ndef td_target(*row):\n    import helper\n"
    use += "    return right(*row) * helper.SCALE * float(open('data/scale.csv').read())"
    above_last_check(nb, use)
    return nb


def hand_out_files(folder):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    (folder / "data" / "scale.csv").write_text("0.5")
    (folder / "helper.py").write_text("SCALE = 2\n")
