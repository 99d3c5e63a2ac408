import itertools
import re
from contextlib import chdir
from pathlib import Path

import pytest
from downloads import rlcourse
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from terms import DUES, LATE, column, enrol, export, policy, score, scores, term_course

from autograder.grading import catalog
from autograder.term.policy import TEMPLATE, read_policy
from autograder.term.totals import best


@pytest.fixture(autouse=True)
def in_course(tmp_path, monkeypatch):
    monkeypatch.chdir(term_course(tmp_path))


def test_each_day_that_has_begun_costs_its_share_of_full_marks():
    times = ["10 23:59:59", "11 00:14", "11 00:15", "12 00:15", "13 00:15"]
    for at, time in enumerate(times):
        score("a", f"s{at}", 6, time)
    policy(LATE, "grace_minutes = 15\nmost_days = 2\n", DUES)
    assert [*scores("a").values()] == [8, 8, 7, 6, 0]


def test_a_day_is_counted_by_the_clock_when_the_clocks_change():
    score("a", "ann", 8, "09 04:30")  # 23:30 on the 8th in Chicago
    score("a", "bob", 8, "09 05:30")  # the 9th there, although less than 24 hours late
    policy(LATE.replace("UTC", "America/Chicago"), '[assignments.a]\ndue = "2026-03-07"')
    assert scores("a") == {"ann": 9, "bob": 8}


def test_slip_days_go_to_what_was_due_first_and_never_to_work_that_gets_nothing():
    for name, time in (("c", "26 12:00"), ("b", "19 12:00"), ("a", "30 12:00")):
        score(name, "ann", 8, time)
    policy(LATE, "slip_days = 3\n", DUES)
    assert [scores(name)["ann"] for name in "abc"] == [0, 10, 9]
    assert column("slip_days_left") == {"ann": "0"}


def test_an_extension_can_come_before_the_work_and_adds_to_an_accommodation():
    enrol("id,name\nann,Ann Synthetic\nbob,Bob Synthetic\n")
    grants = '[students."Ann Synthetic"]\nextra_days = 1\nextensions = { a = 2 }\n'
    policy(LATE, DUES, grants, '[students.bob]\nextensions.a = "2026-03-12 12:00"\n')
    rlcourse("report")
    for student in ("ann", "bob"):
        score("a", student, 8, "13 13:00")
    assert scores("a") == {"ann": 10, "bob": 8}


def test_work_without_a_time_is_not_charged_and_the_export_says_so():
    score("a", "ann", 8)
    policy(LATE, DUES)
    assert "no late penalty was applied" in export("a")
    assert scores("a") == {"ann": 10}


def test_a_sheet_gives_the_time_that_a_download_lacks():
    score("a", "ann", 8)
    policy(LATE, DUES)
    sheet = 'id,Submitted\nann,"Thursday, 12 March 2026, 9:00 AM"\n'
    assert "--assignment" in enrol(sheet)
    enrol(sheet, "--assignment", "a")
    assert scores("a") == {"ann": 8}


def test_an_exercise_is_dropped_or_reweighted_for_everyone():
    score("a", "ann", 4, extra=2)
    policy("[assignments.a]\npoints = { extra = 0, code = 12 }")
    assert (scores("a"), column("max_score", "a")) == ({"ann": 6}, {"ann": "12.0"})


def test_the_total_counts_missing_work_as_0_and_leaves_out_what_is_excused_or_dropped():
    enrol("id\nann\nbob\ncy\ndee\n")
    for name, code in zip("abc", (8, 3, 6), strict=True):
        score(name, "ann", code)
    score("a", "bob", 8)
    score("a", "cy", 8)
    excused = '[students.cy]\nexcused = ["b"]\n'
    policy(excused)
    assert column("total_percent") == {"ann": "76.67", "bob": "33.33", "cy": "50.0", "dee": "0.0"}
    policy("drop_lowest = 1\n[assignments.c]\nweight = 3\n", excused)
    assert column("total_percent") == {"ann": "85.0", "bob": "50.0", "cy": "100.0", "dee": "0.0"}
    assert column("missing")["dee"] == "a b c"


def test_one_students_score_for_later_work_makes_nobody_miss_that_work():
    enrol("id\nann\nbob\n")
    score("a", "ann", 8)
    score("a", "bob", 8)
    rlcourse("adjust", "c", "ann", "--score", 5, "--reason", "From last year.")
    assert column("total_percent") == {"ann": "75.0", "bob": "100.0"}


def test_the_roster_counts_before_anyone_has_handed_in():
    enrol("id\nann\nbob\n")
    rlcourse("adjust", "a", "ann", "--score", 5, "--reason", "From last year.")
    assert scores("a") == {"ann": 5, "bob": None}


def test_work_that_is_not_graded_leaves_the_total_empty():
    score("a", "ann", 8)
    Path("submitted", "ann", "b").mkdir(parents=True)
    Path("submitted", "ann", "b", "b.ipynb").write_text("{}")
    assert (column("total_percent"), column("status")) == ({"ann": ""}, {"ann": "not graded"})


@given(
    st.lists(st.tuples(st.integers(0, 100), st.integers(1, 9)), min_size=1, max_size=6), st.data()
)
def test_no_other_choice_of_what_to_drop_gives_a_higher_total(pairs, data):
    percents, weights = (dict(enumerate(values)) for values in zip(*pairs, strict=True))
    count = data.draw(st.integers(1, len(pairs)))

    def mean(kept):
        return sum(percents[k] * weights[k] for k in kept) / sum(weights[k] for k in kept)

    highest = max(map(mean, itertools.combinations(percents, count)))
    assert mean(best(percents, weights, count)) == pytest.approx(highest)


STEPS = [
    lambda: enrol("id,name\nann,Ann Synthetic\nbob,Bob Synthetic\n"),
    lambda: enrol("id,team\nann,Red\nbob,Red\n", "--assignment", "b"),
    lambda: policy(LATE, "slip_days = 1\n", DUES),
    lambda: score("a", "bob", 8, "12 12:00"),
    lambda: score("b", "ann", 6, "18 12:00"),
    lambda: rlcourse("adjust", "a", "ann", "--points", -1, "--reason", "No name on it."),
    lambda: rlcourse("report"),
]


@settings(max_examples=8, phases=[Phase.generate])  # shrinking would take minutes
@given(order=st.permutations(STEPS))
def test_the_order_of_the_commands_changes_no_grade(tmp_path_factory, order):
    with chdir(term_course(tmp_path_factory.mktemp("order"))):
        score("a", "ann", 8, "10 12:00")
        for step in order:
            step()
        assert column("total_percent") == {"ann": "85.0", "bob": "80.0"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[late]\npercent_per_dya = 10", 2, "try percent_per_day"),
        ("[late]\npercent_per_day = 0.1", 2, "for a tenth, write 10"),
        ('[late]\n\nslip_days = "3"', 3, "must be a number"),
        ("[late]\nslip_days = 1.5", 2, "whole number"),
        ("[assignments.d]", 1, "there is no assignment 'd'"),
        ('timezone = "Berlin"', 1, "no time zone"),
        ('[assignments.a]\ndue = "2026-03-10"', 2, "timezone"),
        ('timezone = "UTC"\n[assignments.a]\ndue = "03/10/2026"', 3, "the year, the month"),
        ('timezone = "Europe/Berlin"\n[assignments.a]\ndue = "2026-10-25 02:30"', 3, "clocks"),
        ("[assignments.a]\nweight = 1\n[assignments.b]\nweight = -1", 4, "must be a number"),
        ("[assignments.a]\npoints = { cdoe = 0 }", 2, "try code"),
        ("[assignments.a]\npoints = { code = 0, extra = 0 }", 2, "without any points"),
        ("\n[students.zed]\nextra_days = 1", 2, "there is no student 'zed'"),
        ("[students.a.lee]\nextra_days = 1", 1, "quotation marks"),
        ("[students.ann]\nextensions = { a = 2 }", 2, "needs a due date"),
        ("[late]\nslip_days = 1\nslip_days = 2\n", 3, "overwrite"),
    ],
)
def test_a_fault_in_the_policy_is_named_with_its_line_and_nothing_is_written(text, line, cause):
    score("a", "ann", 8)
    policy(text)
    shown = " ".join(export("a", succeeds=False).split())
    assert "policy.toml" in shown
    assert f"line {line + 1}" in shown  # the format comes first
    assert cause in shown
    assert not Path("out.csv").exists()


def test_the_template_changes_nothing_and_each_line_of_it_can_be_used():
    Path("policy.toml").write_text(text := TEMPLATE.read_text("utf-8"))
    assert not read_policy(Path(), []).assignments
    Path("policy.toml").write_text(re.sub(r"^# (?=\[|\w+ =)", "", text, flags=re.M))
    used = read_policy(Path(), ["01_replay", "02_nstep"])
    assert (used.slip_days, used.rules("01_replay").weight, [*used.grants]) == (3, 2, ["s0042"])
    criteria = {c.name for e in catalog.load("01_replay").graded for c in e.criteria}
    assert used.rules("01_replay").points.values.keys() - criteria == {"why_replay_helps"}
