import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import typer
from submissions import ASSIGNMENTS, above_last_check, notebook
from typer.testing import CliRunner

from autograder.cli import app
from autograder.cli.console import errors_as_messages
from autograder.course import layout, settings
from autograder.errors import CourseError
from autograder.grading import catalog
from autograder.starter import new_course
from student_kit.checks.kit_version import VERSION


def rlcourse(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mistaken(tmp_path):
    path = tmp_path / "[bold]a.ipynb"
    path.write_text(json.dumps(notebook("02_nstep", "bootstraps_with_gamma")))
    return path.name


@pytest.mark.parametrize("command", ["demo", "init", "build", "grade"])
def test_each_command_has_help(command):
    assert command in rlcourse("--help").stdout
    assert "Usage" in rlcourse(command, "--help").stdout


def test_grade_json_is_one_item_per_file_in_order(mistaken, tmp_path):
    files = [mistaken, "missing.ipynb", str(ASSIGNMENTS / "02_nstep" / "answers" / "lists.py")]
    command = [
        sys.executable,
        "-m",
        "autograder",
        "grade",
        "02_nstep",
        *files,
        "--json",
        "--jobs",
        "2",
    ]
    wrong, missing, right = results = json.loads(subprocess.check_output(command))
    assert [result["file"] for result in results] == files
    assert [result["status"] for result in results] == ["graded", "unreadable", "graded"]
    assert (wrong["score"], missing["score"], right["score"]) == (30, None, right["max_score"])
    assert (wrong["needs_review"], wrong["notes"], wrong["device"]) == (False, [], "simulated")
    exercise = wrong["exercises"]["td_target"]
    assert (exercise["score"], exercise["max_score"]) == (5, 7)
    criterion = exercise["criteria"]["discounts_by_steps"]
    assert (criterion["passed"], criterion["mistake"]) == (False, "bootstraps_with_gamma")
    assert "expected" in criterion["message"]
    assert [path.name for path in tmp_path.iterdir()] == [mistaken]


@pytest.mark.slow
def test_grade_uses_the_seed_of_the_course_that_it_is_in(mistaken, tmp_path):
    assert rlcourse("grade", "02_nstep", mistaken).stdout.startswith(
        "[bold]a.ipynb: 30 of 32 points"
    )
    # Right on the paper cases, so that the feedback has to show the seed's own numbers.
    slip = "right = td_target\ndef td_target(*row): return right(*row[:4], row[4] and 0.5)"
    work = json.loads(Path(mistaken).read_bytes())
    above_last_check(work, slip)
    Path(mistaken).write_text(json.dumps(work))
    default = rlcourse("grade", "02_nstep", mistaken).stdout
    settings.write_new(tmp_path)
    in_course = rlcourse("grade", "02_nstep", mistaken).stdout
    assert in_course != default
    assert (
        in_course
        == rlcourse("grade", "02_nstep", mistaken, "--seed", settings.seed_of(tmp_path)).stdout
    )


def in_cp1252(*arguments):
    command = [sys.executable, "-m", "autograder", *arguments]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.check_output(command, env=environment).decode("cp1252")


@pytest.mark.slow
def test_init_works_on_a_console_that_lacks_the_folders_letters():
    assert r"ready in \u0141ód\u017a." in in_cp1252("init", "Łódź")


def test_a_console_that_lacks_a_folders_letters_gets_escapes_and_valid_json():
    assert r"Wrote \u0141ód\u017a.zip" in in_cp1252(
        "gradescope", "02_nstep", "--output", "Łódź.zip"
    )
    [result] = json.loads(in_cp1252("grade", "02_nstep", "Łódź\N{SNAKE}.py", "--json"))
    assert result["file"] == "Łódź\N{SNAKE}.py"


def test_an_unknown_assignment_lists_the_known_ones():
    run = rlcourse("grade", "replay", "a.py")
    assert (run.exit_code, run.stdout) == (1, "")
    assert "01_replay, 02_nstep" in run.stderr


def test_a_missing_file_is_named_in_words(capsys):
    with pytest.raises(typer.Exit), errors_as_messages():
        Path("nope.csv").read_bytes()
    assert capsys.readouterr().err == "Error: nope.csv: No such file or directory\n"


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_stops():
    run = rlcourse("grade", "02_nstep", "a.py", "--device", "cuda")
    assert run.exit_code == 1
    assert "needs a GPU" in run.stderr


@pytest.mark.parametrize("command", ["init", "demo"])
def test_a_folder_with_files_is_left_alone(command, tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    run = rlcourse(command, tmp_path)
    assert run.exit_code == 1
    assert "not an empty folder" in run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_failed_init_can_be_repeated(tmp_path, monkeypatch):
    def fail(*_):
        raise CourseError("nbgrader is broken")

    monkeypatch.setattr(new_course, "run_nbgrader", fail)
    assert "nbgrader is broken" in rlcourse("init", "new").stderr
    assert list((tmp_path / "new").iterdir()) == []


@pytest.mark.slow
def test_demo_grades_a_synthetic_class_and_spares_real_work(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "names", lambda *_: ["01_replay"])  # one is enough
    run = rlcourse("demo")
    assert run.exit_code == 0
    assert "synthetic class" in run.stdout and "cursor_never_wraps" in run.stdout
    with (tmp_path / "demo" / "grades.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["assignment"] == "01_replay"]
    for row in rows:
        name, student = row["assignment"], row["student_id"]
        assert f"{name} {student} {float(row['score']):g} /" in " ".join(run.stdout.split())
        assert (tmp_path / "demo" / "feedback" / student / name / f"{name}.html").is_file()
    assert len(rows) == 6
    marking = (tmp_path / "demo" / "marking" / "01_replay_demo.html").read_text(encoding="utf-8")
    assert marking.count("A synthetic answer") == marking.count("data:image/png") == 10
    index = tmp_path / run.stdout.split()[-1]
    linked = re.findall(r'<a href="(.*?)"', index.read_text(encoding="utf-8"))
    pages = {path: (index.parent / path).read_text(encoding="utf-8") for path in linked}
    assert len(pages) == 10
    assert "cursor_never_wraps" in pages["reports/01_replay.html"]

    (tmp_path / "demo" / "submitted" / "real").mkdir()
    assert "now holds work by 'real'" in rlcourse("demo").stderr
    assert (tmp_path / "demo" / "grades.csv").is_file()


def test_pytest_grades_a_submission_by_criterion(mistaken, tmp_path):
    path = (tmp_path / mistaken).rename("a.ipynb").resolve()
    command = [sys.executable, "-m", "pytest", "autograder/graders", "--submission", path, "-q"]
    shown = subprocess.run(command, cwd=layout.ROOT, capture_output=True, text=True).stdout
    assert "1 failed, 21 passed" in shown
    assert "test_discounts_by_steps" in shown and "bootstraps_with_gamma" in shown


def test_the_version_is_the_one_that_notebooks_are_built_for():
    assert rlcourse("--version").stdout == f"rlcourse {VERSION}\n"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_takes_a_new_courses_material_and_neither_its_seed_nor_students_work(course_folder):
    for name in ("submitted/a/b.ipynb", "download (2).zip", "filled.csv", "graders/test_mine.py"):
        (course_folder / name).parent.mkdir(parents=True, exist_ok=True)
        (course_folder / name).touch()
    subprocess.run(["git", "init", "--quiet"], cwd=course_folder, check=True)
    listing = ["git", "ls-files", "--others", "--exclude-standard"]
    taken = subprocess.check_output(listing, cwd=course_folder, text=True).splitlines()
    assert {path.partition("/")[0] for path in taken} == {
        *(".gitattributes", ".gitignore", "nbgrader_config.json", "nbgrader_config.py"),
        *("assignments", "graders", "lesson_base", "policy.toml", "solutions"),
    }
