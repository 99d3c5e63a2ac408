"""What a new course takes over from an earlier term's folder."""

import shutil
from pathlib import Path

from autograder.course import layout
from autograder.errors import CourseError
from autograder.grading.catalog import GRADERS
from autograder.starter import lesson_base, next_policy
from autograder.term.policy import FILE_NAME as POLICY

# With assignments/ and the two files of settings, this is all that is carried. So a new kind of
# file about students stays behind by itself.
_FOLDERS = (layout.SOLUTIONS, GRADERS, layout.EXAMPLES, lesson_base.FOLDER, layout.CONFLICTS)

# Settings that may name a place, with a value that keeps the place inside the course.
_PLACES = {
    "root": "str(Path(__file__).resolve().parent)",
    "db_url": 'f"sqlite:///{Path(__file__).resolve().parent}/gradebook.db"',
    "source_directory": f'"{layout.SOLUTIONS}"',
    "release_directory": f'"{layout.ASSIGNMENTS}"',
    **{f"{step}_directory": f'"{step}"' for step in ("submitted", "autograded", "feedback")},
}


def check(old: Path, course: Path) -> None:
    if not ((old / layout.CONFIG).is_file() and (old / layout.SOLUTIONS).is_dir()):
        raise CourseError(f"{old} is no course: it needs {layout.CONFIG} and {layout.SOLUTIONS}/")
    if course.resolve().is_relative_to(old.resolve()):
        raise CourseError(f"{course} is inside {old}; name a folder beside it")


def copy_folder(name: str, source: Path, course: Path) -> None:
    if (source / name).is_dir():
        shutil.copytree(
            source / name,
            course / name,
            ignore=shutil.ignore_patterns(".ipynb_checkpoints", "__pycache__"),
            copy_function=shutil.copyfile,
            dirs_exist_ok=True,
        )


def carry(old: Path, course: Path) -> list[str]:
    """Copy the material and the settings, and return what the instructor should know of them."""
    for name in _FOLDERS:
        copy_folder(name, old, course)
    shutil.copyfile(old / layout.CONFIG, course / layout.CONFIG)
    notes = _separate(course)
    if (policy := old / POLICY).is_file():
        (course / policy.name).write_bytes(next_policy.for_next_term(policy).encode())
        notes.append(
            f"In {policy.name}, the due dates are now comments, and the students' tables are gone. "
            "Set the new dates, and see that no other comment names a student."
        )
    return notes


def _separate(course: Path) -> list[str]:
    """A copied setting must not lead to the earlier term's gradebook or students."""
    config, notes = layout.load_config(course), []

    def leads_out(place: object) -> bool:
        path = str(place).removeprefix("sqlite:///")
        return "://" in path or not (course / path).resolve().is_relative_to(course.resolve())

    if shared := [name for name in _PLACES if leads_out(config.CourseDirectory.get(name, ""))]:
        path = course / layout.CONFIG
        lines = [
            "\n# `rlcourse init --from` added this, so that two terms share no files.",
            "from pathlib import Path\n",
            *(f"c.CourseDirectory.{name} = {_PLACES[name]}" for name in shared),
        ]
        path.write_bytes(
            path.read_bytes() + "".join(f"\n{line}" for line in lines).encode() + b"\n"
        )
        notes.append(
            f"In {layout.CONFIG}, {', '.join(shared)} led out of the course. "
            "New lines at its end keep this term's files in this folder."
        )
    if leads_out(config.Exchange.get("root", "")):
        notes.append(
            f"Both terms use one exchange. Set a new course_id in {layout.CONFIG}, or "
            "`nbgrader collect` brings the earlier term's work."
        )
    return notes
