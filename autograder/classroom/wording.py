"""What the instructor reads about each student while a class is graded."""

from autograder.classroom.autograding import Graded
from student_kit.checks.wording import printable


def has_moved(graded: Graded) -> bool:
    return graded.before is not None and graded.before != graded.after


def points(score: float | None) -> str:
    return "not graded" if score is None else f"{score:g}"


def change(graded: Graded) -> str:
    return f"{printable(graded.folders.student)}: {points(graded.before)} -> {points(graded.after)}"


def lateness(graded: Graded) -> str:
    student = printable(graded.folders.student)
    return f"{student}: {points(graded.after)}, after a penalty of {graded.penalty:g}"


def line(graded: Graded) -> str:
    text = f"{printable(graded.folders.student)}: {points(graded.after)}"
    if has_moved(graded):
        text += f" (was {points(graded.before)})"
    elif graded.result is None:
        text += " (unchanged)"
    return f"{text}, needs a look: {' '.join(graded.concerns)}" if graded.concerns else text
