"""Runs the archive's own `run_autograder` in the folder layout that Gradescope documents."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from downloads import NAME, rlcourse
from submissions import cell, code_cell, hand_out_files, needing_files, notebook

from autograder.course import layout, settings
from autograder.gradescope import runner
from autograder.grading import grader

EDITED_HELPER = "These files were edited, and the originals were used: helper.py."

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts are for Linux")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """An autograder from a course that has its own seed, and has halved ring_add's 10 points."""
    released = layout.student_notebook(NAME, course := tmp_path / "course")
    released.parent.mkdir(parents=True)
    handout = json.loads(layout.student_notebook(NAME).read_bytes())
    cell(handout, "check_ring_add")["metadata"]["nbgrader"]["points"] = 5
    released.write_text(json.dumps(handout))
    settings.write_new(course)
    (course / layout.CONFIG).write_text("c.Graders.time_limit = 30\nc.Graders.line_search = 'off'")
    monkeypatch.chdir(course)
    assert "Warning" not in rlcourse("gradescope", NAME)

    root = tmp_path / "autograder"
    with zipfile.ZipFile(f"{NAME}_gradescope.zip") as archive:
        for info in archive.infolist():
            Path(archive.extract(info, root / "source")).chmod(info.external_attr >> 16)
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "submission").mkdir()
    (root / "results").mkdir()
    return root


def results(root):
    return json.loads((root / "results" / "results.json").read_bytes())


def test_run_autograder_grades_a_renamed_notebook(root):
    (root / "submission" / "Copy of my work.ipynb").write_text(
        json.dumps(notebook(NAME, "cursor_never_wraps"))
    )
    # This Python stands in for the one that setup.sh installs. The archive's code comes first.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    subprocess.run(["./run_autograder"], cwd=root, env={"PATH": path}, check=True)
    assert list((root / "source/packages/autograder/graders").glob("__pycache__/*"))

    tests = results(root)["tests"]
    failed = [test for test in tests if test["status"] == "failed"]
    assert failed and all(test["name"].startswith("ring_add: ") for test in failed)
    assert all("cursor_never_wraps" in test["output"] and test["score"] == 0 for test in failed)
    assert sum(test["max_score"] for test in tests) == 27
    assert results(root)["score"] == 27 - sum(test["max_score"] for test in failed)
    assert {test["visibility"] for test in tests} == {"after_published"}
    assert str(settings.seed_of(Path.cwd())) not in json.dumps(results(root))


@pytest.mark.slow
def test_points_are_rounded_as_rlcourse_grade_rounds_them(root, monkeypatch):
    monkeypatch.chdir(course := root / "source" / "course")
    released = layout.student_notebook(NAME, course)
    handout = json.loads(released.read_bytes())
    for check in (c for c in handout["cells"] if c["id"].startswith("check_")):
        check["metadata"]["nbgrader"]["points"] = 1 / 3
    released.write_text(json.dumps(handout))
    (root / "submission" / "work.ipynb").write_text(json.dumps(notebook(NAME)))
    runner.run(root)
    [graded] = json.loads(rlcourse("grade", NAME, root / "submission", "--json"))
    assert results(root)["score"] == graded["score"]

    cell(handout, "check_ring_add")["metadata"]["nbgrader"]["grade_id"] = "check_lost"
    cell(handout, "check_ring_add")["source"] = 'check("lost")'
    released.write_text(json.dumps(handout))
    with pytest.raises(SystemExit, match="no grader knows lost"):
        runner.run(root)
    assert list((root / "results").iterdir()) == []


def test_grade_and_gradescope_give_the_code_the_handed_out_files_only(tmp_path, monkeypatch):
    name, course, root = "02_nstep", tmp_path / "course", tmp_path / "autograder"
    released, solution = layout.student_notebook(name, course), layout.solution_notebook(name)
    hand_out_files(released.parent)
    shutil.copy(layout.student_notebook(name), released)
    settings.write_new(course)
    shutil.copy(solution, released.with_name("spare.ipynb"))
    released.with_name(".notes").write_text("private")
    released.with_name("settings.txt").symlink_to(course / settings.FILE_NAME)

    work = needing_files(name)
    listing = "import os\nassert sorted(os.listdir()) == ['data', 'helper.py'], os.listdir()"
    work["cells"].insert(0, code_cell(listing))
    (root / "submission").mkdir(parents=True)
    (root / "submission" / f"{name}.ipynb").write_text(json.dumps(work))
    (root / "submission" / "helper.py").write_text("SCALE = 7")
    monkeypatch.chdir(course)
    command = [sys.executable, "-m", "autograder", "grade", name, root / "submission", "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    [graded] = json.loads(run.stdout)
    assert (graded["score"], graded["notes"]) == (32, [EDITED_HELPER])
    assert run.stderr.count("spare.ipynb") == run.stderr.count("settings.txt") == 1

    rlcourse("gradescope", name)
    shutil.unpack_archive(f"{name}_gradescope.zip", root / "source")
    packed = layout.student_notebook(name, root / "source" / "course").parent
    assert {path.name for path in packed.iterdir()} == {released.name, "data", "helper.py"}
    runner.run(root)
    assert (results(root)["score"], results(root)["tests"][0]["output"]) == (32, EDITED_HELPER)


def test_the_archive_has_the_courses_seed_and_this_machines_versions(root):
    assert settings.seed_of(root / "source" / "course") == settings.seed_of(Path.cwd())
    chosen = json.loads((root / "source/choices.json").read_bytes())["settings"]
    assert (chosen["time_limit"], chosen["line_search"]) == (30, "off")
    pins = (root / "source" / "requirements.txt").read_text().split()
    assert f"numpy=={metadata.version('numpy')}" in pins and "+" not in "".join(pins)
    subprocess.run(["bash", "-n", root / "source" / "setup.sh"], check=True)
    assert "has no graders" in rlcourse("gradescope", "quiz", succeeds=False)


@pytest.mark.slow
def test_an_unreadable_file_is_explained_and_our_fault_gives_no_score(root, monkeypatch):
    handed_in = root / "submission" / f"{NAME}.ipynb"
    handed_in.write_text('{"cells": [')
    runner.run(root)
    assert "cut off" in results(root)["output"] and "tests" not in results(root)

    handed_in.write_text(json.dumps(notebook(NAME)))
    monkeypatch.setattr(grader, "judge", lambda *_: 1 / 0)
    with pytest.raises(SystemExit, match="Not graded"):
        runner.run(root)
    assert list((root / "results").iterdir()) == []
