"""Makes a course folder, and runs the stock nbgrader commands in it."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from autograder import content, settings
from autograder.errors import CourseError
from autograder.nbgrader_plugins.config import EXCHANGE, GUARD, GUARD_FILE

SUBMITTED = "submitted"


def run_nbgrader(
    course: Path, *arguments: str, on_line: Callable[[str], None] | None = None
) -> None:
    command = [sys.executable, "-X", "utf8", "-m", "nbgrader", *arguments]
    env = os.environ | {"PYTHONIOENCODING": "utf-8"}  # the user's would override -X utf8
    log = []
    with subprocess.Popen(
        command,
        cwd=course,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        for line in process.stdout or ():
            log.append(line)
            if on_line:
                on_line(line)
    if process.returncode:
        raise CourseError(f"`nbgrader {' '.join(arguments)}` failed:\n{''.join(log[-25:])}")


def create(course: Path) -> None:
    """Make a course in a new or empty folder. If that fails, the folder is left empty."""
    if course.exists() and (not course.is_dir() or any(course.iterdir())):
        raise CourseError(f"{course} exists and is not an empty folder; name a new one")
    try:
        course.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CourseError(f"cannot make {course}: {error.strerror}") from error
    try:
        _populate(course)
    except BaseException:
        empty(course)
        raise


def empty(folder: Path) -> None:
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
            continue
        if not path.is_symlink():
            path.chmod(0o600)  # nbgrader makes its output read-only, which Windows enforces
        path.unlink()


def _populate(course: Path) -> None:
    shutil.copytree(
        content.ROOT / content.SOLUTIONS,
        course / content.SOLUTIONS,
        ignore=shutil.ignore_patterns(".ipynb_checkpoints"),
        copy_function=shutil.copyfile,
    )
    shutil.copyfile(content.ROOT / content.CONFIG, course / content.CONFIG)
    (course / GUARD_FILE).write_text(json.dumps(GUARD, indent=2) + "\n", encoding="utf-8")
    settings.write_new(course)
    (course / SUBMITTED).mkdir()
    (course / EXCHANGE).mkdir()
    run_nbgrader(course, "generate_assignment", "*")
