"""`lesson_base/NAME.json`: the kit's texts that a course's lesson comes from."""

import functools
import hashlib
import json
import tarfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

from autograder.course import layout
from autograder.course.stored_json import reading
from autograder.errors import CourseError
from autograder.files.replacing import replace_file
from autograder.intake.reading import read_text
from student_kit.checks.kit_version import VERSION, numbers

FOLDER = "lesson_base"  # not in solutions/, from where nbgrader would release it
FORMAT = 1

# That release recorded no base. This is `git archive 6ed0c05 solutions ':!*.ipynb' | xz -9e`.
_FIRST_VERSION = "0.1.0"
_FIRST_LESSONS = Path(__file__).with_name(f"lessons_{_FIRST_VERSION}.tar.xz")


@dataclass
class Base:
    """Each key is a file's path in `solutions/NAME/`."""

    version: str = VERSION
    texts: dict[str, str] = field(default_factory=dict)
    # For each file in conflicts/, a digest of the three texts that it was merged from.
    drafts: dict[str, str] = field(default_factory=dict)
    # Only while an upgrade writes: a digest of each file's new text, and that text's base.
    writing: dict[str, tuple[str, str]] | None = None

    def to_bytes(self) -> bytes:
        return f"{json.dumps({'format': FORMAT} | asdict(self), indent=1)}\n".encode()


def path(course: Path, name: str) -> Path:
    return course / FOLDER / f"{name}.json"


def digest(*texts: str) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def lesson_texts(root: Path, name: str) -> dict[str, str]:
    folder = root / layout.SOLUTIONS / name
    figures = sorted((folder / layout.FIGURES).glob("*.svg"))
    files = filter(
        Path.is_file, [folder / layout.LESSON, folder / layout.WRITTEN_ANSWERS, *figures]
    )
    return {file.relative_to(folder).as_posix(): read_text(file) for file in files}


def read(course: Path, name: str) -> Base | None:
    """Return None for an assignment that the course never had from the kit."""
    file = path(course, name)
    if not file.exists():
        texts = _first_lessons().get(name)
        return Base(_FIRST_VERSION, dict(texts)) if texts else None
    with reading(file, FORMAT, "Restore it. Or delete it, and expect more conflicts.") as stored:
        del stored["format"]
        base = Base(**stored)
        if numbers(base.version) > numbers(VERSION):
            raise CourseError(f"{file} is from rlcourse {base.version}, but this is {VERSION}")
        present = lesson_texts(course, name)
        for key, (written, text) in (base.writing or {}).items():
            if key in present and digest(present[key]) == written:
                base.texts[key] = text
        if not all(isinstance(text, str) for text in (base.texts | base.drafts).values()):
            raise TypeError("it holds something other than text")
    return base


def write(course: Path, name: str, base: Base) -> None:
    replace_file(path(course, name), base.to_bytes())


@functools.cache
def _first_lessons() -> dict[str, dict[str, str]]:
    lessons: dict[str, dict[str, str]] = {}
    with tarfile.open(_FIRST_LESSONS) as archive:
        for member in archive:
            if file := archive.extractfile(member):
                _, name, key = member.name.split("/", 2)
                lessons.setdefault(name, {})[key] = file.read().decode()
    return lessons
