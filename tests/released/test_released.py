"""The two promises: what users stored with a release still opens, and its public names still work.

make_fixture.py wrote the files beside this one, with that release installed.
"""

import csv
import importlib
import inspect
import io
import json
import shutil
import subprocess
import sys
import tarfile
import typing
import zipfile
from functools import reduce
from pathlib import Path

import nbformat
import pytest
from commands import feedback_page, feedback_text, nbgrader, rlcourse, stored_result
from handouts import run_alone, shown_by_checks
from make_fixture import NAME, commands, filled_in
from runs import RUNS, outcome

from autograder.build import lesson
from autograder.course import editions, layout
from autograder.gradescope import archive
from autograder.grading import catalog
from autograder.grading.outline import of_graders, outline
from autograder.handout import contents
from autograder.intake.cells import CHECK_ID_PREFIX, is_test, nbgrader_field
from autograder.starter import lesson_base
from student_kit.checks import example_keys

HERE = Path(__file__).parent
RELEASES = sorted(path.stem for path in HERE.glob("*.json"))
KIT_ASSIGNMENTS = [
    *("01_replay", "02_nstep", "03_per", "04_ppo_gae"),
    *("05_devices", "06_sources", "07_recurrent", "08_agents"),
]


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def stored(release, tmp_path):
    with tarfile.open(HERE / f"{release}.tar.xz") as archive:
        for member in archive:
            path = tmp_path / "stored" / member.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return tmp_path / "stored"


@pytest.fixture
def course(stored):
    return stored / "course"


@pytest.fixture
def public(release):
    return json.loads((HERE / f"{release}.json").read_bytes())


def rows(path):
    """Only the columns of 0.1.0. Later ones must come after them."""
    read = csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig")))
    released = read.fieldnames[: read.fieldnames.index("late") + 1]
    return [{name: row[name] for name in released} for row in read]


def regraded(stored):
    """The released grades, with the 7 points that follow-through gives the second student."""
    right, wrong = rows(stored / "grades.csv")
    assert wrong["score"] == "22.5"
    return [right, wrong | {"raw_score": "29.5", "score": "29.5"}]


def accepts(symbol, signature):
    """Whether every call that fitted the released signature still fits, with the same meaning."""
    if not signature or typing.get_origin(symbol):  # a type alias is never called
        return True
    old = inspect.signature(eval(f"lambda {signature[1:-1]}: None")).parameters.values()
    new = dict(inspect.signature(symbol).parameters)
    positions = list(new)
    for position, was in enumerate(old):
        now = new.pop(was.name, None)
        if now is None or (was.default is not was.empty and now.default is now.empty):
            return False
        moved = (now.kind, positions.index(was.name)) != (was.kind, position)
        if was.kind <= was.VAR_POSITIONAL and moved:
            return False
    return all(p.default is not p.empty or "*" in str(p) for p in new.values())


def test_a_changed_signature_is_noticed():
    assert accepts(lambda a, b=1, c=2: None, "(a, b=...)")
    for changed in (lambda a: 0, lambda a, b: 0, lambda a, c=1, b=2: 0, lambda a, b=1, *, c: 0):
        assert not accepts(changed, "(a, b=...)")


def test_every_public_name_imports_and_takes_the_same_arguments(public):
    for name, signature in public["names"].items():
        module, path = name.split(":")
        symbol = reduce(getattr, path.split("."), importlib.import_module(module))
        assert accepts(symbol, signature), f"{name}{signature}"


def test_every_command_keeps_its_flags(public):
    now = commands()
    for command, flags in public["commands"].items():
        assert set(flags) <= set(now[command]), command


def test_graded_work_and_manual_marks_open_and_survive_a_regrade(stored, course):
    released_grades = rows(stored / "grades.csv")
    assert len(released_grades) == 2
    rlcourse(course, "export", NAME, "--output", "opened.csv")
    assert rows(course / "opened.csv") == released_grades
    assert "Say why." in feedback_page(course, "101", NAME)
    shown = feedback_text(course, "102", NAME)
    assert shown.count("Mistake: rewards_not_discounted. The rewards are summed as they are.") == 1
    assert "1. n_step_handler costs 10 points" in shown and "reward -3.4102 -4.75" in shown
    rlcourse(course, "report", NAME, "--output", "report.html")
    assert "rewards_not_discounted" in (course / "report.html").read_text(encoding="utf-8")

    assert "unchanged" in rlcourse(course, "import", NAME, stored / "download.zip")
    assert "2 had not changed" in rlcourse(course, "autograde", NAME)
    before = stored_result(course, "102", NAME)["score"]
    nbgrader(course, "autograde", NAME, "--force")
    rlcourse(course, "export", NAME, "--output", "regraded.csv", "--no-feedback")
    assert rows(course / "regraded.csv") == regraded(stored)
    assert stored_result(course, "102", NAME)["score"] == before + 7


def test_the_courses_own_mistake_is_still_named(stored, course):
    whole = "discount * next_value.detach()"
    work = filled_in(stored / "handout" / f"{NAME}.ipynb", course, whole, f"{whole} / 2")
    (course / "work.ipynb").write_text(work, encoding="utf-8")
    assert "halves_the_bootstrap" in rlcourse(course, "grade", NAME, "work.ipynb")


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] * (n in KIT_ASSIGNMENTS)) for n in
     ["my_means", *KIT_ASSIGNMENTS]],
)  # fmt: skip
def test_a_released_solution_earns_everything(course, name):
    solution = Path("solutions", name, f"{name}.ipynb")
    result = json.loads(rlcourse(course, "grade", name, solution, "--json"))
    result = result[0] if isinstance(result, list) else result
    assert result["score"] == result["max_score"] > 0


def check_points(course, name):
    cells = filter(is_test, nbformat.read(layout.student_notebook(name, course), 4).cells)
    return {c.id.removeprefix(CHECK_ID_PREFIX): nbgrader_field(c, "points") for c in cells}


def test_a_course_keeps_its_exercises_and_their_points(course):
    for name in set(KIT_ASSIGNMENTS) - {NAME}:
        kept = of_graders(name, course)
        assert {e.name: e.points for e in kept.graded} == check_points(course, name)
        assert outline(name, course).graded == kept.graded
    for name, criterion, was in [
        ("01_replay", "truncated_is_not_done", 1),
        (NAME, "no_future_after_done", 1),
        ("07_recurrent", "gradients_flow_through_time", 0.5),
    ]:
        for where, expected in ((course, was), (None, 2)):
            criteria = (c for e in of_graders(name, where).graded for c in e.criteria)
            assert [c.points for c in criteria if c.name == criterion] == [expected]


@pytest.mark.parametrize(("encoding", "padding"), [("cp1252", ""), ("utf-8", "\x1a")])
def test_a_notebook_keeps_its_edition_however_it_was_saved(course, encoding, padding):
    path = layout.student_notebook("03_per", course)
    path.write_bytes(f"{path.read_text('utf-8')}{padding}".encode(encoding, "replace"))
    assert "prioritized_step" not in [e.name for e in outline("03_per", course).graded]


@pytest.mark.slow
def test_mutants_of_a_first_edition_meet_its_own_self_check(course):
    rlcourse(course, "build", "03_per")
    shown = rlcourse(course, "mutate", "03_per", "--sample", 1)
    assert "| 03_per | 1 |" in shown and "Warning" not in shown


@pytest.mark.slow
@pytest.mark.parametrize(("name", "added"), editions.ADDED.items())
def test_a_lesson_that_has_gained_an_exercise_stays_as_it_was(course, tmp_path, name, added):
    before, solution = check_points(course, name), layout.solution_notebook(name, course)
    old_work = shutil.copy(solution, tmp_path / "work.ipynb")
    rlcourse(course, "handout", name, "--output", tmp_path / "again")
    examples = tmp_path / "again" / "student_kit" / "examples" / f"{name}.json"
    assert added not in [exercise.name for exercise in example_keys.read(examples)]

    rlcourse(course, "build", name)
    assert check_points(course, name) == before
    rlcourse(course, "handout", name, "--output", tmp_path / "rebuilt")
    assert "32 of 32" in rlcourse(course, "grade", name, old_work)

    rlcourse(course, "upgrade", name)
    assert added in check_points(course, name)
    assert "from an earlier edition" in rlcourse(course, "grade", name, old_work)


def assert_checks_pass(work, scratch):
    work = nbformat.reads(work, 4)
    scratch.mkdir(exist_ok=True)
    run_alone(work, scratch, skip_cells_with_tag="experiment")
    shown = shown_by_checks(work)
    assert "expected_sarsa" in shown[-1]
    assert all("✓" in page and "✗" not in page for page in shown)


def test_a_handed_out_notebook_runs_with_the_kit_that_it_carries(stored, course, tmp_path):
    [single_file] = (stored / "handout" / "colab").iterdir()
    assert_checks_pass(filled_in(single_file, course), tmp_path / "run")


@pytest.mark.slow
def test_the_course_can_be_handed_out_again_without_a_build(course, tmp_path):
    rlcourse(course, "handout", NAME, "--output", tmp_path / "again")
    [single_file] = (tmp_path / "again" / "colab").iterdir()
    assert_checks_pass(filled_in(single_file, course), tmp_path / "run")


@pytest.mark.slow
def test_the_courses_solution_passes_its_checks_with_the_installed_kit(course):
    solution = course / "solutions" / NAME / f"{NAME}.ipynb"
    assert "Success" in nbgrader(course, "validate", solution)


def test_the_course_builds_again_and_keeps_its_edits(course):
    rlcourse(course, "build", NAME, "my_means")
    rlcourse(course, "build", NAME, "my_means", "--check")
    cells = nbformat.read(course / "assignments" / NAME / f"{NAME}.ipynb", 4).cells
    points = {cell.id: cell.metadata.get("nbgrader", {}).get("points") for cell in cells}
    assert points["check_td_target"] == 3.5 and points["check_expected_sarsa"] > 0


def test_the_kit_knows_the_lessons_that_a_course_began_with(course):
    for name in KIT_ASSIGNMENTS:
        base, now = lesson_base.read(course, name).texts, lesson_base.lesson_texts(course, name)
        edited = {key for key in base | now if base.get(key) != now.get(key)}
        assert edited == ({layout.LESSON} if name == NAME else set())


@pytest.mark.slow
def test_an_upgrade_keeps_the_edits_and_the_grades(stored, course):
    assert f"{NAME}: left alone" in rlcourse(course, "upgrade")
    for name in set(KIT_ASSIGNMENTS) - {NAME}:
        assert lesson_base.lesson_texts(course, name) == lesson_base.lesson_texts(layout.ROOT, name)
    said = rlcourse(course, "upgrade", "--with-submissions", "--prefer", "mine")
    assert f"{NAME}: upgraded" in said and said.count("up to date") == len(catalog.names())
    said = rlcourse(course, "autograde", NAME, "--jobs", "1")
    assert "graded 2" in said and "22.5 -> 29.5" in said
    rlcourse(course, "export", NAME, "--output", "upgraded.csv", "--no-feedback")
    assert rows(course / "upgraded.csv") == regraded(stored)


@pytest.mark.slow
def test_a_next_term_starts_with_the_courses_own_exercises(stored):
    rlcourse(stored, "init", "next", "--from", "course")
    rlcourse(new := stored / "next", "upgrade", NAME, "--prefer", "mine")
    cells = nbformat.read(layout.student_notebook(NAME, new), 4).cells
    points = {cell.id: cell.metadata.get("nbgrader", {}).get("points") for cell in cells}
    assert points["check_td_target"] == 3.5 and points["check_expected_sarsa"] > 0
    assert "my_means  5 of 5" in rlcourse(new, "doctor", "my_means")
    assert not any((new / "submitted").iterdir()) and not (new / "imports").exists()


def test_a_lesson_and_a_mistake_may_use_a_name_that_has_changed(course):
    (course / "graders" / "test_06_sources.py").write_text(
        "from autograder.grading import catalog\n"
        "from autograder.grading.mistake import Mistake\n"
        "edits = {'snapshot(self.agent(self.state, device))': 'snapshot(self.agent(0, device))'}\n"
        "first = catalog.load('06_sources').exercises[0].criteria[0].name\n"
        "ASSIGNMENT = catalog.extend('06_sources', [Mistake('mine', 'Look.', [first], edits)])\n"
    )
    assignment = catalog.load("06_sources", course)
    edited = assignment.mistakes[-1].apply(list(assignment.sources.values()))
    assert "self.agent(0, device)" in "".join(edited)
    built = lesson.solution_notebook(assignment, course / "solutions" / "06_sources")
    assert any("snapshot = numpy_copy" in cell.source for cell in built.cells)


def test_a_gradescope_choices_file_is_obeyed(stored, course, tmp_path):
    root = tmp_path / "autograder"
    shutil.copytree(course, root / "source" / "course")
    shutil.copy(stored / "choices.json", root / "source")
    shutil.copytree(course / "submitted" / "101" / NAME, root / "submission")
    subprocess.run([sys.executable, "-m", "autograder.gradescope.runner", root], check=True)
    results = json.loads((root / "results" / "results.json").read_bytes())
    assert results["score"] == stored_result(course, "101", NAME)["score"]
    assert {test["visibility"] for test in results["tests"]} == {"after_due_date"}


@pytest.mark.parametrize("name", RUNS)
def test_a_checkpoint_resumes_the_same_run(stored, name):
    expected = json.loads((stored / "checkpoints" / "outcomes.json").read_bytes())[name]
    training = RUNS[name](seed=1)
    training.load(stored / "checkpoints" / name)
    resumed = outcome(training)
    assert resumed["episodes"] == expected["episodes"]
    assert resumed["weights"] == pytest.approx(expected["weights"], abs=1e-5)


def test_a_course_that_has_renamed_its_release_folder_grades_as_before(stored, course, tmp_path):
    (course / "assignments").rename(course / "release")
    with (course / layout.CONFIG).open("a", encoding="utf-8") as config:
        config.write('\nc.CourseDirectory.release_directory = "release"\n')
    assert "prioritized_step" not in [e.name for e in outline("03_per", course).graded]
    assert contents.available(course) == sorted(["my_means", *KIT_ASSIGNMENTS])

    archive.build(course, NAME, "visible", tmp_path / "gradescope.zip")
    carried = zipfile.Path(tmp_path / "gradescope.zip", f"course/assignments/{NAME}/{NAME}.ipynb")
    assert carried.read_bytes() == (course / "release" / NAME / f"{NAME}.ipynb").read_bytes()

    assert "2 had not changed" in rlcourse(course, "autograde", NAME)
    rlcourse(course, "autograde", NAME, "--force")
    rlcourse(course, "export", NAME, "--output", "regraded.csv", "--no-feedback")
    assert rows(course / "regraded.csv") == regraded(stored)
