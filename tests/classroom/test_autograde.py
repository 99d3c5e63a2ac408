"""`rlcourse autograde`: what is regraded, lateness, marks, and runs that are killed."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import Future
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import pytest
from bad_submissions import FILE, NAME, honest
from commands import configure, feedback_page, feedback_text, nbgrader
from nbgrader.api import Gradebook
from submissions import hand_out_files, needing_files, notebook
from typer.testing import CliRunner

from autograder.classroom import folders
from autograder.classroom.autograding import stock_autograde
from autograder.classroom.gradebook import ScoreBook
from autograder.cli import app
from autograder.grading import pool
from autograder.grading.grader import Grader
from autograder.grading.result import Result, ungraded
from autograder.intake.submission import Submission
from autograder.starter import synthetic
from autograder.worker.submitted_code import Code


@contextmanager
def gradebook(course):
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        yield book
        book.db.commit()


def everything_in(course):
    with gradebook(course) as book:
        return {
            (submission.student.id, submission.timestamp, page.late_submission_penalty): (
                {g.name: (g.auto_score, g.manual_score, g.needs_manual_grade) for g in page.grades},
                {c.name: (c.auto_comment, c.manual_comment) for c in page.comments},
            )
            for submission in book.assignment_submissions(NAME)
            for page in submission.notebooks
        }


@pytest.fixture
def course(course_folder):
    synthetic.hand_in(course_folder, "right", NAME, json.dumps(notebook(NAME)))
    synthetic.hand_in(course_folder, "wrong", NAME, json.dumps(honest()))
    synthetic.hand_in(course_folder, "broken", NAME, "{")
    return course_folder


@pytest.fixture
def autograde(grader, monkeypatch):
    """Runs the command here, on the shared Grader: a new one takes seconds."""
    monkeypatch.setattr(Grader, "with_options", lambda name, _: _kept_open(grader(name)))

    def run(course, *options, exit_code=0):
        monkeypatch.chdir(course)
        ran = CliRunner().invoke(app, ["autograde", NAME, *options], catch_exceptions=False)
        assert ran.exit_code == exit_code, ran.output
        return ran.output

    return run


@contextmanager
def _kept_open(grader):
    yield grader


def test_it_gives_the_stock_commands_grades_and_says_who_needs_a_look(course, autograde, tmp_path):
    stock = shutil.copytree(course, tmp_path / "stock")
    nbgrader(stock, "autograde", NAME)
    shown = autograde(course, "--jobs", "2")
    assert everything_in(course) == everything_in(stock)
    assert "Needs a look:\n  broken: not graded, needs a look: " in shown and "cut off" in shown
    assert "bootstraps_with_gamma" in feedback_page(course, "wrong", NAME)


def test_only_changed_work_is_regraded_and_marks_and_comments_stay(course, autograde):
    autograde(course)
    with gradebook(course) as book:
        for student in ("right", "wrong"):
            grade = book.find_grade("time_limits", NAME, NAME, student)
            grade.manual_score, grade.needs_manual_grade = 1.5, False
            book.find_comment("time_limits", NAME, NAME, student).manual_comment = "Well put."
    synthetic.hand_in(course, "wrong", NAME, json.dumps(notebook(NAME)))
    shown = autograde(course)
    assert "graded 1, could not grade 1, and 1 had not changed" in shown  # tried again
    assert "Grades that moved:\n  wrong: 31.5 -> 33.5\n" in shown
    assert "moved" not in autograde(course, "--force")
    with gradebook(course) as book:
        marks = [book.find_grade("time_limits", NAME, NAME, who) for who in ("right", "wrong")]
        assert [(m.score, m.needs_manual_grade) for m in marks] == [(1.5, False), (1.5, True)]
    assert all("Well put." in feedback_page(course, who, NAME) for who in ("right", "wrong"))


def test_other_limits_or_another_device_regrade_everyone(course, autograde):
    shutil.rmtree(course / "submitted" / "broken")
    autograde(course)
    configure(course, "c.Graders.time_limit = 5")  # the default, which is written 5.0
    assert "graded 0, and 2 had not changed" in autograde(course)
    configure(course, "c.Graders.time_limit = 20")
    assert "graded 2, and 0 had not changed" in autograde(course)
    assert "graded 2, and 0 had not changed" in autograde(course, "--device", "cuda")


def test_handed_out_files_reach_the_code_and_a_change_of_them_regrades(course_folder, autograde):
    hand_out_files(released := course_folder / "assignments" / NAME)
    synthetic.hand_in(course_folder, "ann", NAME, json.dumps(needing_files(NAME)))
    autograde(course_folder)
    assert "graded 0" in autograde(course_folder)
    (released / "data" / "scale.csv").write_text("3")
    assert "ann: 32 -> " in autograde(course_folder)


def test_due_dates_extensions_and_penalties_apply(course, autograde):
    configure(course, "c.LateSubmissionPlugin.penalty_method = 'zero'")
    stamp = "2026-03-02 01:00:00 UTC\r\n".encode("utf-16")
    (course / "submitted" / "right" / NAME / "timestamp.txt").write_bytes(stamp)
    with gradebook(course) as book:
        book.find_assignment(NAME).duedate = datetime(2026, 3, 1)
    assert "Late:\n  right: 0, after a penalty of 32" in autograde(course)
    assert "Late penalty \N{MINUS SIGN}32" in feedback_text(course, "right", NAME)
    with gradebook(course) as book:
        book.find_submission(NAME, "right").extension = timedelta(days=2)
    assert "right: 0 -> 32" in autograde(course)


@pytest.mark.parametrize(
    ("typo", "cause"),
    [('"required', "SyntaxError"), pytest.param("required", "NameError", marks=pytest.mark.slow)],
)
def test_stock_nbgrader_grades_nothing_with_a_typo_in_its_config(course, typo, cause):
    configure(course, f"c.Graders.confinement = {typo}")
    log = nbgrader(course, "autograde", NAME, succeeds=False)
    assert f"nbgrader_config.py: {cause}" in log and "Nothing was graded" in log
    assert not (course / "autograded").exists()


@pytest.mark.parametrize(
    "ending",
    [
        "import nbgrader.apps.autogradeapp as app, nbgrader.converters as stock\n"
        "app.Autograde = stock.Autograde",
        pytest.param(None, marks=pytest.mark.slow, id="no config"),
    ],
)
def test_nbgraders_own_converter_never_runs_a_students_code(course, ending):
    if ending:
        configure(course, ending)
    else:
        (course / "nbgrader_config.py").unlink()
    log = nbgrader(course, "autograde", NAME, succeeds=False)
    assert "Nothing was graded: nbgrader's own converter is in use" in log
    assert not (course / "autograded").exists()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("c.Graders.timelimit = 3", "try time_limit"),
        ("c.Graders.memory_mb = '2G'", "memory_mb must be a positive number"),
        ("c.Graders.confinement = True", "not one of"),
        ("c.Graders.device = ", "SyntaxError"),
        ("c.Autograde.create_student = False", "not in the gradebook"),
    ],
)
def test_a_bad_setting_is_named(course, autograde, setting, cause):
    configure(course, setting)
    assert cause in autograde(course, exit_code=1)


def test_identical_code_is_graded_once_and_each_keeps_their_text(course, autograde, monkeypatch):
    for name in ("copy_1", "copy_2"):
        work = honest()
        work["cells"].append({"cell_type": "markdown", "source": f"Written by {name}"})
        synthetic.hand_in(course, name, NAME, json.dumps(work))
    graded, grade = [], Grader.grade
    monkeypatch.setattr(Grader, "grade", lambda *given: graded.append(given) or grade(*given))
    autograde(course, "--jobs", "2")
    assert len(graded) == 2  # the right code and the wrong code
    scores = {who: grades for (who, *_), grades in everything_in(course).items()}
    assert scores["copy_1"] == scores["copy_2"] == scores["wrong"] != scores["right"]
    for name in ("copy_1", "copy_2"):
        stored = (course / "autograded" / name / NAME / FILE).read_text(encoding="utf-8")
        assert stored.count("Written by") == stored.count(f"Written by {name}") == 1


def test_a_fault_of_the_machine_is_not_passed_on_to_identical_code():
    def submit(*_):
        (future := Future()).set_result(next(results))
        return future

    results = iter([ungraded(OSError(), 1, "simulated"), Result("", "graded", 1, "simulated")])
    shared = pool._once_for_identical_work(submit)
    statuses = [shared(Submission(Code(["x = 1"])), None).result().status for _ in range(3)]
    assert statuses == ["error", "graded", "graded"]


def test_a_mark_that_is_given_during_a_run_counts(course, autograde):
    autograde(course)
    converter = stock_autograde(course, NAME, "*", force=False)
    with closing(ScoreBook(converter, NAME)) as running:
        before = running.settle("right")
        held = running._notebook("right").grades  # as the garbage collector may
        running.settle("wrong")
        with gradebook(course) as book:
            grades = book.find_submission_notebook(NAME, NAME, "right").grades
            next(grade for grade in grades if grade.auto_score).extra_credit = 1
        assert running.score("right") == before + 1
        assert [grade.extra_credit for grade in held if grade.extra_credit] == [1]


class Killed(BaseException):
    pass


def test_a_run_that_stops_at_any_write_ends_the_same(course, autograde, tmp_path, monkeypatch):
    shutil.rmtree(course / "submitted" / "right")
    whole = shutil.copytree(course, tmp_path / "whole")
    autograde(whole)
    # Each run gets one write further than the last, until one gets through.
    writes = [(Gradebook, "update_or_create_submission"), (ScoreBook, "settle")]
    for owner, name in [*writes, (folders.Folders, "write"), (folders.Path, "replace")]:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(owner, name, _kill)
            autograde(course, "--student", "wrong")
    autograde(course)
    assert everything_in(course) == everything_in(whole)
    assert [path.name for path in (course / "autograded" / "wrong" / NAME).iterdir()] == [FILE]


def _kill(*_, **__):
    raise Killed


@pytest.mark.slow
def test_stock_nbgrader_killed_midway_and_run_again(course, autograde, tmp_path):
    whole = shutil.copytree(course, tmp_path / "whole")
    autograde(whole)
    command = [sys.executable, "-m", "nbgrader", "autograde", NAME]
    with subprocess.Popen(command, cwd=course, stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if "right: 32" in line or "wrong: 30" in line)
        run.kill()
    autograde(course)
    assert everything_in(course) == everything_in(whole)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_grades_and_survives_a_killed_worker(
    course, autograde, tmp_path
):
    from distributed import Client, LocalCluster

    for number in range(8):
        synthetic.hand_in(course, f"synthetic-{number}", NAME, json.dumps(honest()))
    local = shutil.copytree(course, tmp_path / "local")
    autograde(local)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        command = [sys.executable, "-m", "autograder", "autograde", NAME]
        command += ["--scheduler", cluster.scheduler_address]
        with closing(_when_busy(client)) as busy, subprocess.Popen(command, cwd=course) as run:
            victim = next(address for address in busy if address or run.poll() is not None)
            [nanny] = [w for w in cluster.workers.values() if w.worker_address == victim]
            os.kill(nanny.pid, 9)
        assert run.returncode == 0
    assert everything_in(course) == everything_in(local)


def _when_busy(client):
    while True:
        yield next((address for address, tasks in client.processing().items() if tasks), None)
