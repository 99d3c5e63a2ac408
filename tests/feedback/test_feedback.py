"""What the feedback page says, and that it agrees with the gradebook."""

import contextlib
import io
import json
import os
import shutil
import zipfile

import nbformat
import pytest
from bs4 import BeautifulSoup
from commands import feedback_page, feedback_text
from downloads import rlcourse, zipped
from fed_back import FIRST, NAME, SECOND, mark_first_answer, marks_of, with_a_slip
from submissions import code_of, notebook

from autograder.classroom.findings import findings_of
from autograder.classroom.outputs import FINDINGS_TYPE
from autograder.course import layout
from autograder.course.folder import open_course
from autograder.feedback import writing
from autograder.feedback.page import Pages
from autograder.feedback.writing import refresh
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.lms import canvas_files
from autograder.worker.submitted_code import Code

MINUS = "\N{MINUS SIGN}"
SCRIPT = "<img src=x onerror=alert(1)><script>alert(1)</script>"
SLIP, UNTOUCHED, BROKEN = "1", "2", "3"


@pytest.fixture(scope="module")
def graded(fresh_course, grader, tmp_path_factory):
    folder = shutil.copytree(fresh_course, tmp_path_factory.mktemp("feedback") / "RL [2026] é")
    work = json.loads(with_a_slip("time_limit_treated_as_terminal"))
    at = [cell["id"] for cell in work["cells"]].index(FIRST)
    work["cells"].insert(at + 1, {"cell_type": "markdown", "source": f"It goes on. {SCRIPT}"})
    work["cells"].append({"cell_type": "code", "source": f"# {SCRIPT}"})
    files = {
        f"synthetic_1_11_{NAME}.ipynb": json.dumps(work),
        "synthetic_1_12_plot.png": "",
        f"synthetic_2_21_{NAME}.ipynb": layout.student_notebook(NAME).read_bytes(),
        f"synthetic_3_31_{NAME}.ipynb": "{",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Grader, "with_options", lambda name, _: contextlib.nullcontext(grader(name)))
        patch.chdir(folder)
        rlcourse("import", NAME, zipped(files))
        rlcourse("autograde", NAME, "--jobs", "1")
    return folder


@pytest.fixture
def course(graded, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(graded, tmp_path / "course"))
    return folder


def again(course, student=SLIP):
    refresh(open_course(course, NAME), NAME, [student])
    return BeautifulSoup(feedback_page(course, student, NAME), "html.parser")


def test_several_processes_write_the_pages_that_one_does(course, monkeypatch):
    def pages():
        return {p: p.read_bytes() for p in (course / "feedback").rglob("*") if p.is_file()}

    alone = pages()
    for page in alone:
        page.chmod(0o600)
        page.unlink()
    monkeypatch.setattr(writing, "_PAGES_WORTH_A_PROCESS", 1)
    monkeypatch.setattr(writing, "default_jobs", lambda: 2)
    monkeypatch.delattr(Pages, "write")  # so this process cannot be the writer
    refresh(open_course(course, NAME), NAME, [SLIP, UNTOUCHED, BROKEN])
    assert len(alone) >= 3
    assert pages() == alone


def words(tag):
    return " ".join(tag.get_text().split())


@contextlib.contextmanager
def findings(course):
    path = course / "autograded" / SLIP / NAME / f"{NAME}.ipynb"
    stored = json.loads(path.read_bytes())
    yield stored["cells"][0]["outputs"][0]["data"][FINDINGS_TYPE]
    path.chmod(0o600)
    path.write_text(json.dumps(stored))


def test_each_fault_comes_once_with_its_cost_and_its_section(graded):
    page = BeautifulSoup(feedback_page(graded, SLIP, NAME), "html.parser")
    assert words(page.select_one("#first")).startswith("Fix this first: n_step_add A row that ends")
    named, slip = map(words, page.select("article[id^=fault]"))
    assert named.startswith("1. n_step_add costs 2 points") and "Two kinds of ending" in named
    assert slip.startswith("2. td_target costs 5 points") and "return reward - (1" in slip
    assert "expected and yours: target" in slip and slip.endswith("again: 2.5 The target")
    assert "Return each row's target" not in slip  # the docstring is the lesson's
    assert all(page.find(id=link["href"][1:]) for link in page.select("a"))
    assert "Further reading" not in words(page) and "Before you hand in" not in words(page)


def test_the_page_says_which_points_follow_through_kept(course, grader):
    work = notebook(NAME, "rewards_not_discounted")
    result = grader(NAME).grade(Submission(Code(code_of(work))))
    with findings(course) as stored:
        stored |= findings_of(result)
    page = again(course)
    kept = words(page.select_one("#follow-through li"))
    assert kept == "7 points in n_step_add, with a stand-in for n_step_handler"
    assert words(page.select_one("#cell-check_n_step_add")).count("by follow-through") == 3
    assert words(page.select_one("#fault-1")).startswith("1. n_step_handler costs 3 points")


def test_a_first_fault_with_no_name_and_no_error_is_put_in_words(course):
    with findings(course) as stored:
        del stored["faults"][0]
        title, stored["faults"][0]["advice"] = stored["faults"][0]["title"], ""
    assert f"td_target This check fails: {title}" in words(again(course).select_one("#first"))


def test_the_rows_add_up_to_the_gradebooks_score_whatever_the_files_times(course):
    with marks_of(course, SLIP) as (work, grades, comments):
        grades["check_td_target"].manual_score = 5
        grades["check_n_step_add"].extra_credit = 0.25
        grades[FIRST].manual_score, grades[FIRST].extra_credit = 2, 1
        comments["answer_td_target"].manual_comment = "Mind the sign."
        work.late_submission_penalty = 1.5
    os.utime(course / "gradebook.db", (0, 0))
    rlcourse("export", NAME, "--output", "grades.csv")
    assert ",29.75,37.0," in (course / "grades.csv").read_text()
    assert "29.75 of 37 points so far Not marked yet: 2 points." in (
        shown := feedback_text(course, SLIP, NAME)
    )
    assert (
        "n_step_handler 7 of 7 n_step_add 11 of 13 n_step_inputs 5 of 5 td_target 2 of 7 "
        "Question 1 2 of 3 Question 2 not marked yet Extra credit on n_step_add +0.25 "
        "Your instructor changed td_target from 2 to 5 +3 Extra credit on Question 1 +1 "
        f"Late penalty {MINUS}1.5 About your file These cells had text outside them, which was "
        f"copied in for the marker: {FIRST}. "
        "Comments from your instructor On td_target Mind the sign."
    ) in shown

    with marks_of(course, SLIP) as (_, grades, _):
        grades[SECOND].manual_score = 2
    os.utime(untouched := course / "feedback" / UNTOUCHED / NAME / f"{NAME}.html", (9, 9))
    rlcourse("report", NAME)
    assert "31.75 of 37 points Fix" in feedback_text(course, SLIP, NAME)
    assert untouched.stat().st_mtime == 9


def test_a_written_answer_has_its_verdicts_and_everyones_text_stays_text(course):
    mark_first_answer(course, SLIP, rf"Think of $\gamma^n$. {SCRIPT}")
    with marks_of(course, SLIP) as (work, _, _):
        work.student.last_name = SCRIPT
    page = again(course)
    first, second = (page.find(id=f"cell-{name}") for name in (FIRST, SECOND))
    assert [mark["aria-label"] for mark in first.select("li b")] == ["Found:", "Missing:", "Found:"]
    assert "It goes on." in words(first) and first.select(".comment math msup")
    assert words(second).startswith("Question 2: not marked yet") and not second.select("li")
    assert len(page.select("img.plot")) == 2
    assert not page.select("script, [onerror], [src=x]") and words(page).count(SCRIPT) == 2


@pytest.mark.parametrize(("is_proven", "sign"), [(True, "▶"), (False, "?")])
def test_a_line_is_marked_among_its_neighbours_and_a_hint_looks_different(course, is_proven, sign):
    place = {"function": "f", "start": 11, "source": [f"    x<{n}" for n in range(11, 41)]}
    with findings(course) as stored:
        places = [place | {"line": line} for line in (12, 30)]
        stored["faults"][0] |= {"places": places, "is_proven": is_proven}
    page = again(course)
    code = page.select_one("#fault-1 pre")
    assert [words(mark) for mark in code.select("mark")] == [f"{sign} x<12", f"{sign} x<30"]
    assert "16 x<16 ⋮ 26 x<26" in words(code) and words(code).endswith("34 x<34")
    assert ("your line" in words(page.select_one("#first"))) == is_proven


def test_work_that_is_not_started_scores_0_and_work_that_is_not_graded_has_no_score(course):
    untouched, broken = (feedback_text(course, who, NAME) for who in (UNTOUCHED, BROKEN))
    assert "0 of 37 points Start with n_step_handler Not started" in untouched
    assert untouched.count("You left this blank.") == 2
    assert "Not graded: " in broken and "cut off" in broken and " of 37" not in broken
    with marks_of(course, BROKEN) as (_, _, comments):
        comments[FIRST].manual_comment = "Please send it again."
    assert "Please send it again." in words(again(course, BROKEN))
    with marks_of(course, BROKEN) as (_, grades, _):
        for grade in grades.values():
            grade.manual_score = 1
    by_hand = words(again(course, BROKEN))
    assert "6 of 37 points Your instructor gave these points by hand" in by_hand


def test_findings_that_are_newer_or_damaged_get_a_clear_error(course):
    export = "export", NAME, "--output", "grades.csv"
    with findings(course) as stored:
        stored["format"] += 1
    assert "upgrade" in rlcourse(*export, succeeds=False)
    (course / "autograded" / SLIP / NAME / f"{NAME}.ipynb").write_text('{"cells": []}')
    assert "holds no result" in " ".join(rlcourse(*export, succeeds=False).split())


def test_what_goes_back_through_canvas_opens_under_the_name_of_the_upload(course):
    rlcourse("export", NAME, "--output", "out.csv")
    with zipfile.ZipFile("out_feedback.zip") as packed:  # upload 11 is the notebook, 12 a picture
        returned = nbformat.reads(packed.read(f"synthetic_1_11_{NAME}_feedback.ipynb").decode(), 4)
    nbformat.validate(returned)
    assert "<b>25</b> of 37 points" in returned.cells[0].outputs[0].data["text/html"]

    page = course / "feedback" / SLIP / NAME / f"{NAME}.html"
    suffix, content = canvas_files.like_upload(page, ["a.py", "work.ZIP"])
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert (suffix, archive.read(f"{NAME}_feedback.html")) == (".zip", page.read_bytes())
    suffix, content = canvas_files.like_upload(page, ["a.py", "plot.png"])
    lines = content.decode().splitlines()
    assert suffix == ".py" and "# 25 of 37 points so far" in lines
    assert all(line.startswith("# ") for line in lines)
    assert canvas_files.like_upload(page, ["a.pdf"]) == (".html", page.read_bytes())
