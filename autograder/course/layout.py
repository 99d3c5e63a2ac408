"""Where the lessons and notebooks are, by default and in nbgrader's settings."""

from pathlib import Path
from typing import Any

from autograder.errors import CourseError

PACKAGES = Path(__file__).resolve().parents[2]
PACKAGE_NAMES = ("autograder", "course_lib", "student_kit")

IS_CHECKOUT = (PACKAGES / "pyproject.toml").is_file() and (PACKAGES / "solutions").is_dir()
ROOT = PACKAGES if IS_CHECKOUT else PACKAGES / "rlcourse_content"

SOLUTIONS = "solutions"
ASSIGNMENTS = "assignments"
REPORTS = "reports"
EXAMPLES = "examples"  # in a course: the self-checks of its own graders
CONFLICTS = "conflicts"  # of an upgrade; from solutions/, nbgrader would release them
CONFIG = "nbgrader_config.py"
LICENSE = "LICENSE"

# What the build reads beside each solution notebook. None of it goes to students.
LESSON = "lesson.md"
WRITTEN_ANSWERS = "written_answers.md"
FIGURES = "lesson_figures"


def solution_notebook(assignment: str, root: Path = ROOT) -> Path:
    return root / SOLUTIONS / assignment / f"{assignment}.ipynb"


def student_notebook(assignment: str, root: Path = ROOT) -> Path:
    """Return where it is, or else where the build would put it."""
    usual = root / usual_folder(assignment) / f"{assignment}.ipynb"
    if usual.is_file():
        return usual
    moved = release_folder(root) / assignment / usual.name
    return moved if moved.is_file() else usual


def usual_folder(assignment: str) -> Path:
    """Where a student notebook belongs in a course that has no settings, such as a copy."""
    return Path(ASSIGNMENTS, assignment)


def release_folder(root: Path) -> Path:
    if not (root / CONFIG).is_file():  # a server that only grades may lack traitlets
        return root / ASSIGNMENTS
    return root / str(load_config(root).CourseDirectory.get("release_directory", ASSIGNMENTS))


def load_config(course: Path) -> Any:
    from traitlets.config.loader import Config, PyFileConfigLoader

    path = course / CONFIG
    try:
        return PyFileConfigLoader(str(path)).load_config() if path.is_file() else Config()
    except Exception as error:
        raise CourseError(f"cannot read {path}: {type(error).__name__}: {error}") from error
