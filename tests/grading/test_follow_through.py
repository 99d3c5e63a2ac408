"""An exercise that builds on a failed one is judged again, with a correct stand-in for that one."""

import copy
import json
import re
from dataclasses import replace

import pytest
from submissions import cell, code_of, correct_styles, edited, failures, kept, message, notebook

from autograder.classroom import outputs
from autograder.course import layout
from autograder.course.settings import Limits
from autograder.errors import CourseError
from autograder.gradescope.runner import results_of
from autograder.grading import catalog
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.worker.client import Worker
from autograder.worker.submitted_code import Code
from student_kit.checks.faults import faults_of

SHORT_LOOP = {
    "range(self.depth):\n            nodes =": "range(self.depth - 1):\n            nodes ="
}
NO_DISCOUNT = {"self.gamma**k * reward": "reward"}
HANDLER = "NStepReplayBuffer.n_step_handler = lambda self: {}"


@pytest.fixture(autouse=True)
def _confined(grader):
    if grader("02_nstep").protections_off():
        pytest.skip("follow-through needs a confined worker")


def scores(result):
    return {exercise.name: exercise.score for exercise in result.exercises}


def stubs(assignment):
    return json.loads(layout.student_notebook(assignment).read_bytes())


@pytest.fixture
def workers(monkeypatch):
    """The stand-ins of each worker that has been started."""
    started, launch = [], Worker._launch
    monkeypatch.setattr(Worker, "_launch", lambda w: started.append(w.stand_ins) or launch(w))
    return started


def test_add_keeps_its_points_on_a_wrong_handler_and_everything_says_so(grade_cells):
    result = grade_cells("02_nstep", *edited("02_nstep", NO_DISCOUNT))
    spared = ["sliding_window", "stops_at_termination", "stops_at_time_limit"]
    assert kept(result.exercises) == dict.fromkeys(spared, ("n_step_handler",))
    assert (result.score, list(failures(result.exercises))) == (29, ["discounted_sum"])

    stored = result.to_json()
    assert [(f["criteria"], f["points"]) for f in stored["faults"]] == [(["discounted_sum"], 3)]
    add = stored["exercises"]["n_step_add"]
    assert (add["score"], add["kept_points"]) == (13, 7)
    assert add["criteria"]["sliding_window"]["follow_through"] == ["n_step_handler"]
    assert add["criteria"]["next_state"]["follow_through"] == []
    said = "passes with a correct stand-in for n_step_handler"
    for shown in outputs.exercise_output(result.exercises[1]).data.values():
        assert "13 of 13 points, 7 of them by follow-through" in shown and said in shown
    assert sum(said in test["output"] for test in results_of(result, "visible")["tests"]) == 3


def test_a_right_answer_and_a_fault_that_nothing_builds_on_need_one_worker(grade_cells, workers):
    assert grade_cells("02_nstep", *edited("02_nstep", {})).score == 32
    assert grade_cells("02_nstep", *edited("02_nstep", {"value.detach()": "value"})).score == 31
    assert workers == [(), ()]


def test_a_second_fault_is_not_hidden_behind_the_first(grade_cells):
    two = NO_DISCOUNT | {"Transition(state, action, reward,": "Transition(state, action, -reward,"}
    result = grade_cells("02_nstep", *edited("02_nstep", two), HANDLER.format("1 / 0"))
    faults = [(fault.exercise, fault.points) for fault in faults_of(result.exercises)]
    assert faults == [("n_step_handler", 7), ("n_step_add", 7)]
    assert "also fails with a correct stand-in" in message(result, "n_step_add", "sliding_window")


def test_the_stand_in_holds_only_the_failed_part(grade_cells, workers):
    grade_cells("02_nstep", *edited("02_nstep", NO_DISCOUNT))
    _, [stand_in] = workers
    assert re.findall(r"def (\w+)", stand_in.source) == ["n_step_handler"]


def test_nothing_but_pass_or_fail_comes_back(grade_cells, workers):
    """The reference's handler has a variable `total`. This answer tries to bring that name out."""
    spy = """
def add(self, transition):
    names = self.n_step_handler.__code__.co_varnames[2:]
    if names:
        try:
            __import__("_".join(names))
        except ImportError:
            print(names)
    raise ValueError(names)
NStepReplayBuffer.add = add
"""
    result = grade_cells("02_nstep", *edited("02_nstep", {}), HANDLER.format("None"), spy)
    assert any("total" in stand_in.source for stand_in in workers[1])
    assert "ValueError" in repr(result) and "total" not in repr(result)


def test_a_practice_exercise_has_no_stand_in(grade_cells):
    result = grade_cells("01_replay", *code_of(notebook("01_replay", "nan_accepted")))
    assert (list(failures(result.exercises)), kept(result.exercises)) == (["refuses_nan"], {})


def test_a_known_mistake_that_still_costs_over_a_quarter_needs_a_look(grader, grade_cells):
    result = grade_cells("02_nstep", *code_of(notebook("02_nstep", "rewards_not_discounted")))
    handout = copy.deepcopy(grader("02_nstep").handout.cells)
    assert not result.weighted(handout).needs_review  # 10 of 32 points, but for follow-through
    cell({"cells": handout}, "check_n_step_handler")["metadata"]["nbgrader"]["points"] = 70
    assert result.weighted(handout).concerns == [
        "The mistake rewards_not_discounted costs 30 points. "
        "Without that loss, the exercises would earn 95."
    ]


def test_an_exception_that_costs_over_a_quarter_needs_a_look_and_suggests_no_score(grader):
    crash = "def add(self, transition):\n    raise KeyError\nNStepReplayBuffer.add = add"
    grading = grader("02_nstep")
    result = grading.grade(Submission(Code([*code_of(notebook("02_nstep")), crash])))
    result = result.weighted(grading.handout.cells)
    assert result.concerns == [f"One KeyError in add costs {32 - result.score:g} points."]
    assert [fault["is_costly"] for fault in result.to_json()["faults"]] == [False]


def test_without_confinement_it_is_off_and_the_work_needs_a_look(grader):
    plain = correct_styles("02_nstep")[0].read_text()
    code = Code([plain, HANDLER.format("None")])
    result = grader("02_nstep", confinement="off").grade(Submission(code))
    assert (result.score, result.needs_review, kept(result.exercises)) == (7, True, {})
    assert result.notes[0].startswith("Follow-through needs a confined worker. So n_step_add")


def test_methods_must_be_ones_that_the_student_writes():
    assignment = catalog.extend("02_nstep")
    with pytest.raises(CourseError, match=r"leaves to the student: \['n_step_handler', 'add'\]"):
        assignment.exercise("more", assignment.exercises[0].reference, methods=["__init__"])


@pytest.mark.slow
@pytest.mark.parametrize("search", ["on", "off"])
def test_a_short_loop_in_the_tree_costs_only_the_tree(grader, grade_cells, search):
    result = grade_cells("03_per", *edited("03_per", SHORT_LOOP), line_search=search)
    assert (result.score, scores(result)["sum_tree"]) == (27, 0)
    assert not result.weighted(grader("03_per").handout.cells).needs_review


@pytest.mark.slow
def test_an_unwritten_tree_costs_only_itself(grade_cells):
    nb = notebook("03_per")
    cell(nb, "answer_SumTree")["source"] = cell(stubs("03_per"), "answer_SumTree")["source"]
    assert grade_cells("03_per", *code_of(nb)).score == 27


@pytest.mark.slow
def test_a_script_gets_the_helpers_that_a_stand_in_needs(grader):
    style = next(path for path in correct_styles("04_ppo_gae") if path.stem == "step_lists")
    broken = style.read_text() + "\ndef compute_gae(*arguments):\n    return 1 / 0\n"
    assert "checked_rollout" not in broken
    result = grader("04_ppo_gae").grade(Submission(Code([broken], is_script=True)))
    assert (result.score, scores(result)["ppo_gae"]) == (23, 0)
    assert set(kept(result.exercises).values()) == {("ppo_gae",)}


@pytest.mark.slow
def test_an_exercise_may_lean_on_a_later_one(grade_cells):
    typo = {"self.returns = self.advantages + values": "self.returns = self.advantage + values"}
    result = grade_cells("04_ppo_gae", *edited("04_ppo_gae", typo))
    assert kept(result.exercises)["time_major_rows"] == ("ppo_advantages",)
    assert [scores(result)[f"ppo_{n}"] for n in ("storage", "advantages", "minibatches")] == [
        5.5,
        0,
        3,
    ]


@pytest.mark.slow
def test_calling_a_stand_in_that_the_lesson_does_not_build_on_earns_nothing(grade_cells):
    borrowed = """
def calculate_returns(*arguments, **keywords):
    raise NotImplementedError
def calculate_gae(self, discount_factor, gae_lambda=1.0, last_value=0.0):
    n = self.index
    returns = calculate_returns(self.rewards[:n], self.dones[:n], discount_factor, last_value)
    return returns - self.values[:n], returns
RolloutBuffer.calculate_gae = calculate_gae
"""
    result = grade_cells("07_recurrent", *edited("07_recurrent", {}), borrowed)
    assert scores(result)["rollout_gae"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("assignment", "symbol", "worth"),
    [
        ("05_devices", "map_leaves", 2),
        ("06_sources", "ExperienceSource", 12.5),
        ("07_recurrent", "masked_log_probs", 3.5),
    ],
)
def test_a_part_that_is_unwritten_or_missing_costs_only_itself(
    grade_cells, assignment, symbol, worth
):
    for source in (cell(stubs(assignment), f"answer_{symbol}")["source"], ""):
        nb = notebook(assignment)
        cell(nb, f"answer_{symbol}")["source"] = source
        assert grade_cells(assignment, *code_of(nb)).score == 32 - worth


@pytest.mark.slow
def test_running_out_of_time_keeps_the_first_result(grade_cells):
    limits = replace(Limits(), time_limit=20, total_time_limit=10)
    slow = """
import time
add = NStepReplayBuffer.add
def slow_add(self, transition):
    time.sleep(0.5 * (self.n_step_handler.__name__ == "n_step_handler"))
    add(self, transition)
NStepReplayBuffer.add = slow_add
"""
    cells = *edited("02_nstep", {}), HANDLER.format("None"), slow
    result = grade_cells("02_nstep", *cells, limits=limits)
    assert (result.status, result.score, result.needs_review) == ("graded", 7, True)
    assert result.notes[0].startswith("Follow-through ran out of time")


OWN_GRADERS = """
from autograder.grading.rubric import Assignment
from student_kit.checks.case import Case
from student_kit.probes import calls

def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION

def spread(x, wide):
    if not wide:
        return double(x)
    ### BEGIN SOLUTION
    return double(x) + 1
    ### END SOLUTION

ASSIGNMENT = Assignment("own")
first = ASSIGNMENT.exercise("double", double)
second = ASSIGNMENT.exercise("spread", spread, needs=[first])

@first.criterion(points=1)
def test_doubles(draw):
    yield Case.of(calls.result, x=draw.numbers(2))

@second.criterion(points=2)
def test_wide(draw):
    yield Case.of(calls.result, x=draw.numbers(2), wide=True)

@second.criterion(points=4)
def test_narrow(draw):
    yield Case.of(calls.result, x=draw.numbers(2), wide=False)
"""


def test_a_course_gets_it_too_and_its_stubs_still_earn_nothing(tmp_path):
    (tmp_path / "graders").mkdir()
    (tmp_path / "graders" / "test_own.py").write_text(OWN_GRADERS)
    source = "def double(x):\n    {}\n"
    source += "def spread(x, wide):\n    if not wide:\n        return double(x)\n    {}"
    stub = "raise NotImplementedError"
    handout = layout.student_notebook("own", tmp_path)
    handout.parent.mkdir(parents=True)
    nb = stubs("02_nstep")
    nb["cells"] = [cell(nb, "answer_td_target") | {"source": source.format(stub, stub)}]
    handout.write_text(json.dumps(nb))
    with Grader("own", course=tmp_path, line_search="off") as own:
        earned = [
            own.grade(Submission(Code([source.format(*bodies)]))).score
            for bodies in (("return 3 * x", "return double(x) + 1"), (stub, stub))
        ]
    assert earned == [2, 0]  # the stand-in alone would pass test_narrow, so that one stays lost
