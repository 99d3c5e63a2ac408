"""A synthetic class, graded by stock `nbgrader autograde`, and its pages."""

from pathlib import Path
from typing import NamedTuple

from rich.progress import Progress

from autograder.classroom.stored import stored_result
from autograder.classroom.written import Written
from autograder.course import layout
from autograder.course.folder import open_course
from autograder.course.nbgrader_command import run_nbgrader
from autograder.errors import CourseError
from autograder.feedback.writing import refresh
from autograder.grading import catalog
from autograder.lms.grades import write_grades
from autograder.marking.page import write_pages
from autograder.report.page import default_path, write_page, write_report
from autograder.report.tally import named_mistakes
from autograder.report.term_page import write_term_report
from autograder.starter import new_course, synthetic
from autograder.starter.synthetic_writing import with_writing
from autograder.term.final import open_term

INDEX = "index.html"
_MARKER = "SYNTHETIC.txt"
_MARKER_TEXT = (
    "`rlcourse demo` made this folder, and replaces it when it is run again.\n"
    "Its students are synthetic: each submission is the solution, the untouched notebook, or the\n"
    "solution with one known mistake put in. Their written answers are pieces of the model\n"
    "answers, and their plots are made up.\n"
)
_MISTAKEN_STUDENTS = 4
_WEEKS = 3  # each further assignment would add about ten seconds


class Row(NamedTuple):
    assignment: str
    student: str
    autograded: str
    mistakes: str


def run(folder: Path, progress: Progress) -> list[Row]:
    task = progress.add_task("Making the course folder", total=None)
    _clear_earlier_demo(folder)
    new_course.create(folder)
    (folder / _MARKER).write_text(_MARKER_TEXT, encoding="utf-8")
    progress.remove_task(task)

    classes = {name: _sample_class(name) for name in catalog.names()[:_WEEKS]}
    for name, notebooks in classes.items():
        for student, notebook in notebooks.items():
            synthetic.hand_in(folder, student, name, notebook)
    task = progress.add_task("nbgrader autograde", total=sum(map(len, classes.values())))
    run_nbgrader(
        folder, "autograde", "*", on_line=lambda line: progress.advance(task, "synthetic_" in line)
    )
    course, grades = open_course(folder), []
    for name in progress.track(classes, description="Writing the pages"):
        grades += [_grade(folder, name, student) for student in classes[name]]
        refresh(course, name, classes[name])
        write_report(course, name, default_path(course, name))
        write_pages(Written(course, name), folder / "marking", ["demo"])
    term = open_term(course)
    write_grades((grade for name in classes for grade in term.grades(name)), folder / "grades.csv")
    write_term_report(course, default_path(course, "term"))
    write_page("demo.html", folder / INDEX, grades=grades)
    return grades


def _clear_earlier_demo(folder: Path) -> None:
    if not (folder / _MARKER).is_file():
        return
    for work in folder.glob(f"{new_course.SUBMITTED}/*"):
        if not work.name.startswith("synthetic_"):
            raise CourseError(f"{folder} now holds work by {work.name!r}; name another folder")
    new_course.empty(folder)


def _sample_class(name: str) -> dict[str, str]:
    mistakes = catalog.load(name).mistakes
    spread = mistakes[:: max(1, len(mistakes) // _MISTAKEN_STUDENTS)][:_MISTAKEN_STUDENTS]
    solved = [synthetic.solved_notebook(name, made) for made in ([], *([m] for m in spread))]
    notebooks = [
        *(with_writing(notebook, name, number) for number, notebook in enumerate(solved)),
        layout.student_notebook(name).read_text(encoding="utf-8"),
    ]
    return {f"synthetic_{number}": notebook for number, notebook in enumerate(notebooks, 1)}


def _grade(folder: Path, name: str, student: str) -> Row:
    result = stored_result(folder / "autograded" / student / name / f"{name}.ipynb")
    if result is None:
        raise CourseError(f"nbgrader left no result for {student} in {folder}")
    score = f"{result['score']:g} / {result['max_score']:g}"
    return Row(name, student, score, ", ".join(named_mistakes(result)))
