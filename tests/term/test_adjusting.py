import json
from pathlib import Path

import pytest
from commands import feedback_text
from downloads import gradebook, rlcourse
from submissions import notebook
from terms import DUES, LATE, enrol, export, policy, score, scores, term_course

from autograder.starter import synthetic


@pytest.fixture(autouse=True)
def in_course(tmp_path, monkeypatch):
    monkeypatch.chdir(term_course(tmp_path))
    enrol("id,name,team\nann,Ann Synthetic,Red\nbob,Bob Synthetic,Red\ncy,,\n", "--assignment", "a")
    score("a", "ann", 4, "11 12:00")


def adjust(*words, name="a", succeeds=True):
    return rlcourse("adjust", name, *words, "--reason", "Agreed.", "--by", "me", succeeds=succeeds)


def test_points_go_to_a_team_or_to_one_member_after_the_penalty_and_survive_a_regrade():
    policy(LATE, DUES)
    adjust("Red", "--points", 1)
    assert "6 -> 4.5" in adjust("Bob Synthetic", "--points", -1.5)
    score("a", "ann", 5, "11 12:00")
    assert scores("a") == {"ann": 7, "bob": 5.5, "cy": None}


def test_a_score_can_be_given_without_work_and_taken_back():
    adjust("cy", "--score", 7)
    assert scores("a")["cy"] == 7
    adjust("--undo", 1)
    assert scores("a")["cy"] is None
    record = " ".join(rlcourse("adjust").split())
    assert "score set to 7 (taken back), by me on" in record
    assert "takes back number 1" in record


def test_the_record_is_still_listed_after_its_assignment_is_removed():
    adjust("cy", "--score", 7, name="c")
    with gradebook() as book:
        book.remove_assignment("c")
    assert "1. c, cy: score set to 7" in rlcourse("adjust")


def test_more_than_full_marks_is_never_exported_without_a_word():
    assert "more than full marks" in adjust("ann", "--points", 5)
    assert "more than full marks: ann (Ann Synthetic) with 11" in " ".join(export("a").split())
    assert "more than full marks" in " ".join(export().split())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["zed", "--points", 1], "there is no student 'zed'"),
        (["cy", "--points", 1], "has no work"),
        (["ann", "--points", "nan"], "must be a number"),
        (["ann", "--score", -1], "0 or more"),
        (["ann", "--points", 1, "--score", 1], "give one of"),
        (["ann", "--accept"], "no score to accept"),
        (["--undo", 1], "has no adjustment 1"),
    ],
)
def test_a_bad_adjustment_changes_nothing(words, cause):
    assert cause in " ".join(adjust(*words, succeeds=False).split())
    assert not Path("adjustments.json").exists()


@pytest.mark.parametrize("file", ["adjustments.json", "roster.json"])
@pytest.mark.parametrize("content", ["{", '{"format": 2}', "[]"])
def test_a_damaged_or_newer_file_is_named_and_stays(file, content):
    Path(file).write_text(content)
    assert file in adjust("ann", "--points", 1, succeeds=False)
    assert Path(file).read_text() == content


@pytest.mark.slow
def test_accepting_a_line_gives_back_its_cost_for_that_attempt_only(course_folder, monkeypatch):
    monkeypatch.chdir(course_folder)
    name = "02_nstep"
    text = json.dumps(notebook(name))
    slip = "window = self.n_step_buffer"
    assert slip in text
    wrong = text.replace(slip, "window = self.n_step_bufer")
    synthetic.hand_in(course_folder, "ann", name, wrong)
    assert "needs a look" in rlcourse("autograde", name)
    before = scores(name)["ann"]
    assert before < 24
    adjust("ann", "--accept", name=name)
    assert scores(name) == {"ann": 32}
    assert "Agreed." in feedback_text(course_folder, "ann", name)

    synthetic.hand_in(course_folder, "ann", name, wrong + "\n")
    assert "no longer counts" in " ".join(rlcourse("autograde", name).split())
    assert scores(name) == {"ann": before}
