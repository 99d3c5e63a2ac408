"""`rlcourse.toml`, which holds a course's secret seed."""

import secrets
import tomllib
from pathlib import Path
from typing import Any

from autograder import content
from autograder.errors import CourseError

FILE_NAME = "rlcourse.toml"
FORMAT = 1
DEFAULT_SEED = 0


def write_new(course: Path) -> None:
    path = course / FILE_NAME
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(
        f"format = {FORMAT}\n\n"
        "# The hidden graders make their inputs from this. Keep it secret, and keep it all term.\n"
        f"seed = {secrets.randbits(63)}\n",
        encoding="utf-8",
    )


def find_course(start: Path, needs: str = FILE_NAME) -> Path | None:
    """Return the course folder that `start` is in, if it is in one."""
    start = start.resolve()
    return next((f for f in (start, *start.parents) if (f / needs).is_file()), None)


def require_course(start: Path, needs: str = FILE_NAME) -> Path:
    """`needs` is whichever of a course's two files the command cannot do without."""
    if course := find_course(start, needs):
        return course
    other = content.CONFIG if needs == FILE_NAME else FILE_NAME
    if course := find_course(start, other):
        raise CourseError(
            f"{course} has {other} but no {needs}. Put it back, or run this in a course folder; "
            "`rlcourse init DIR` makes one"
        )
    raise CourseError("run this in a course folder; `rlcourse init DIR` makes one")


def seed_of(course: Path) -> int:
    """A folder without the file, such as the repository, has the default seed."""
    path = course / FILE_NAME
    if not path.exists():
        return DEFAULT_SEED
    seed = read_toml(path, FORMAT).get("seed")
    if type(seed) is not int:
        raise CourseError(f"{path} needs a line `seed = <a whole number>`, but has {seed!r}")
    return seed


def read_toml(path: Path, version: int) -> dict[str, Any]:
    """Read one of our versioned files, however an editor saved it."""
    try:
        raw = path.read_bytes()
        is_utf16 = raw.startswith((b"\xff\xfe", b"\xfe\xff"))  # as Windows editors may save it
        settings = tomllib.loads(raw.decode("utf-16" if is_utf16 else "utf-8-sig", "replace"))
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise CourseError(f"cannot read {path}: {error}") from error
    if settings.get("format") != version:
        raise CourseError(
            f"{path} has format {settings.get('format')!r}, but this rlcourse reads format "
            f"{version}. If a newer rlcourse wrote it, upgrade."
        )
    return settings
