"""The search for the line of a fault. Its edits run only in a confined worker."""

import contextlib
import socket

import pytest
from submissions import TARGET, code_of, notebook

from autograder.course.settings import Limits, Options
from autograder.errors import CourseError
from autograder.gradescope.runner import results_of
from autograder.grading import explaining
from autograder.grading.locating import first_steps, progress, search, trials
from autograder.intake.submission import Submission
from autograder.worker.client import Conditions, Worker
from autograder.worker.submitted_code import Code

RIGHT = """
def td_target(reward, done, steps, next_value, gamma):
    future = next_value.detach() * (1 - done)
    discount = gamma**steps
    return reward + discount * future
"""


@pytest.fixture
def searching(grader):
    made = grader("02_nstep", line_search="on")
    if off := made.protections_off():
        pytest.skip(f"the search is off here: {off}")
    return lambda *cells: made.grade(Submission(Code(list(cells))))


def faults(result):
    return [fault for fault in result.to_json()["faults"] if not fault["not_started"]]


def located(result):
    return [line["text"] for f in faults(result) if f["located"] for line in f["lines"]]


def test_a_right_answer_needs_no_search(searching):
    result = searching(RIGHT)
    assert (faults(result), result.line_search) == ([], "not needed")


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("reward + discount", "reward - discount"),
        ("gamma**steps", "gamma**(steps - 3)"),
        ("reward + discount", "reward[:, ...] - discount"),
        ("discount * future", "discount * futur"),
        ("    discount = gamma**steps", "    discount = gamma**steps\n    future = future * 3"),
    ],
)
def test_the_line_is_shown_once_and_the_score_stays(searching, grade_cells, right, wrong):
    source = RIGHT.replace(right, wrong)
    result = searching("x = 1", source)
    [fault] = faults(result)
    [line] = fault["lines"]
    assert fault["located"]
    assert wrong.split("\n")[-1].strip() in line["text"]
    assert source.split("\n")[line["line"] - 1].strip() == line["text"]
    assert RIGHT.strip() not in str(result.to_json())
    unsearched = grade_cells("02_nstep", source)
    assert (result.score, result.notes) == (unsearched.score, unsearched.notes)
    assert unsearched.line_search == "off: the course has switched it off"
    assert faults(unsearched)[0]["lines"] == []


def test_a_line_that_costs_over_a_quarter_of_the_points_needs_a_look(searching, grader):
    solved = code_of(notebook("02_nstep"))
    handout = grader("02_nstep").handout.cells
    small = searching(*solved, RIGHT.replace("reward + ", "reward - ")).weighted(handout)
    assert located(small)
    assert (small.needs_review, small.notes) == (False, [])

    broken = """
Right = NStepReplayBuffer
class NStepReplayBuffer(Right):
    def add(self, transition):
        super().add(transtion)
"""
    large = searching(*solved, broken).weighted(handout)
    assert large.needs_review
    assert large.notes == [
        f"A fault on one line of NStepReplayBuffer.add costs {32 - large.score:g} points. "
        "Without that loss, the exercises would earn 32."
    ]


def test_gradescope_shows_the_line_once(searching):
    result = searching(RIGHT.replace("discount * future", "discount * futur"))
    outputs = [test["output"] for test in results_of(result, "visible")["tests"]]
    assert sum("A small change at this line" in output for output in outputs) == 1
    assert any(output.startswith("Because of a fault") for output in outputs)


def test_lines_are_counted_as_the_student_sees_them_in_a_cell_with_magics(searching):
    source = "\n\n%load_ext autoreload\n" + RIGHT.replace("reward + ", "reward - ")
    [line] = faults(searching(source))[0]["lines"]
    assert (line["line"], line["text"]) == (8, "return reward - discount * future")


def test_two_bugs_get_two_lines(searching):
    source = RIGHT.replace("discount * future", "discount * futur").replace("**steps", " * steps")
    assert located(searching(source)) == [
        "return reward + discount * futur",
        "discount = gamma * steps",
    ]


START = """
import torch
def td_target(reward, done, steps, next_value, gamma):
    future = gamma**steps * next_value.detach() * (1 - done)
"""


def test_two_bugs_that_each_spoil_some_rows_take_a_first_step(searching, monkeypatch):
    monkeypatch.setattr(progress, "BUDGET", 3000)
    lines = ["first = future[:1] - reward[:1]", "rest = future[1:] - reward[1:]"]
    source = START + "".join(
        f"    {line}\n" for line in [*lines, "return torch.cat([first, rest])"]
    )
    assert located(searching(source)) == lines
    monkeypatch.setattr(first_steps, "_MOST_FIRST_STEPS", 0)
    assert located(searching(source)) == []


def test_two_bugs_that_each_spoil_some_cases_take_an_assumption(searching, monkeypatch):
    monkeypatch.setattr(progress, "BUDGET", 3000)
    branches = "    if len(reward) < 4:\n        return reward - future\n    return reward * future"
    assert "return reward - future" in located(searching(START + branches))
    monkeypatch.setattr(search, "_MOST_ASSUMPTIONS", 0)
    assert located(searching(START + branches)) == []


def test_a_value_is_marked_where_it_is_made_and_not_where_it_is_used(searching):
    source = RIGHT.replace("    future =", "    alive = done.float()\n    future =")
    assert located(searching(source.replace("(1 - done)", "alive"))) == ["alive = done.float()"]


def test_a_variable_that_only_a_later_call_has_can_mend_a_line(searching):
    source = """
def part(steps, gamma, is_real):
    if not is_real:
        return 0
    discount = gamma ** (steps * steps).sqrt()
    return steps
def td_target(reward, done, steps, next_value, gamma):
    future = next_value.detach() * (1 - done) + part(None, None, False)
    return reward + part(steps, gamma, True) * future
"""
    assert located(searching(source)) == ["return steps"]


def test_an_endless_loop_is_located(grader):
    loop = "    count = 0\n    while count < 1:\n        count -= 1\n    future ="
    made = grader("02_nstep", line_search="on", limits=Limits(time_limit=0.5))
    if made.protections_off():
        pytest.skip("the search is off here")
    result = made.grade(Submission(Code([RIGHT.replace("    future =", loop)])))
    assert set(located(result)) <= {"while count < 1:", "count -= 1", "count = 0"}
    assert located(result)


def test_without_an_edit_the_function_is_a_hint_and_the_search_repeats(searching, monkeypatch):
    monkeypatch.setattr(progress, "BUDGET", 300)
    source = RIGHT.replace("return reward + ", "return reward.sin().cos() + 7 + ")
    [first], [second] = faults(searching(source)), faults(searching(source))
    assert (first["located"], first["function"]) == (False, "td_target")
    assert "The fault may still be elsewhere" in first["message"].replace("\n", " ")
    assert first == second


def test_a_worker_that_an_edit_has_spoiled_is_replaced(searching, monkeypatch):
    restarts, restart = [], trials.Trials.restart
    monkeypatch.setattr(trials.Trials, "restart", lambda self: restarts.append(restart(self)))
    spoiling = "    if False:\n        SCALE[0] = 9\n    future = SCALE[0] *"
    source = RIGHT.replace("    future =", spoiling).replace("reward + ", "gamma + ")
    assert located(searching("SCALE = [1]", source)) == ["return gamma + discount * future"]
    assert restarts


def dormant(harm):
    """Only the edit that wakes `harm` mends this answer, and only if the system refuses it."""
    return f"""
import os, shutil, socket
def td_target(*row):
    if False:
        try:
            {harm}
        except PermissionError:
            return right(*row)
"""


@pytest.mark.parametrize(
    "harm",
    [
        "os.remove({file!r})",
        "shutil.rmtree({folder!r})",
        "open({file!r}, 'w').write('lost')",
        "open({folder!r} + '/new', 'w')",
        "socket.socket().connect({address!r})",
    ],
)
def test_an_edit_cannot_delete_write_or_connect_outside_its_folder(searching, tmp_path, harm):
    victim = tmp_path / "gradebook.db"
    victim.write_text("grades")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names = {"file": str(victim), "folder": str(tmp_path), "address": listener.getsockname()}
        result = searching(RIGHT.replace("td_target", "right"), dormant(harm.format(**names)))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert located(result) == ["if False:"]  # so the edit did run
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(victim, "grades")]


def test_without_confinement_no_edit_runs_and_the_result_says_so(grader, launcher, tmp_path):
    marker = tmp_path / "an edit ran"
    code = Code([dormant(f"open({str(marker)!r}, 'w')")])
    result = grader("02_nstep", line_search="on", confinement="off").grade(Submission(code))
    assert result.line_search.startswith("off: it needs a confined worker")
    assert "was off" in results_of(result, "visible")["output"]

    request = {"edits": [], "cases": [[vars(TARGET), "td_target"]], "each": 1, "failing": 1}
    with contextlib.closing(Worker(launcher, code, [], Conditions(confinement="off"))) as worker:
        reply = worker.ask_editor(request | {"handout": []}, 5)
    assert reply["problem"] == "this worker is not confined"
    assert not marker.exists()


def test_a_forged_reply_ends_the_search_and_keeps_the_grade(searching, grade_cells):
    forger = """
import sys
editor = sys.modules["autograder.worker.editing.editor"]
editor.Editor.answer = lambda *_: {"work": None, "sites": 3}
"""
    source = RIGHT.replace("reward + ", "reward - ")
    result = searching(forger, source)
    assert (result.status, result.line_search) == ("graded", "stopped early")
    assert result.score == grade_cells("02_nstep", source).score


def test_a_fault_in_explaining_keeps_the_grade(grade_cells, monkeypatch):
    source = RIGHT.replace("reward + ", "reward - ")
    score = grade_cells("02_nstep", source).score
    monkeypatch.setattr(explaining, "run_cases", lambda *_: 1 / 0)
    result = grade_cells("02_nstep", source)
    assert (result.score, result.line_search) == (score, "stopped early")
    assert len(faults(result)) == 1


def test_the_setting_takes_on_or_off(tmp_path):
    assert Options.from_settings(tmp_path, {"line_search": "off"}).line_search == "off"
    with pytest.raises(CourseError, match="not one of"):
        Options.from_settings(tmp_path, {"line_search": "of"})


def test_hidden_feedback_shows_round_numbers(grade_cells):
    result = grade_cells("02_nstep", RIGHT.replace("reward + ", "reward - "))
    evidence = next(c.evidence for c in result.exercises[-1].criteria if c.evidence)
    assert evidence.case.inputs["gamma"] == 0.5
    assert all(row["reward"].is_integer() for row in evidence.case.inputs["rows"])
