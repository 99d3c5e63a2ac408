"""A course's settings: the secret seed in rlcourse.toml, and `c.Graders` in nbgrader_config.py."""

import difflib
import os
import secrets
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from autograder.course import layout
from autograder.errors import CourseError
from autograder.files.text import decode

FILE_NAME = "rlcourse.toml"
FORMAT = 1
DEFAULT_SEED = 0
MB = 2**20

SECTION = "Graders"
_CHOICES: dict[str, tuple[Any, ...]] = {
    "device": ("simulated", "cuda"),
    "confinement": ("auto", "required", "off"),
    "start_method": (None, "fork", "spawn"),
    "line_search": ("on", "off"),
}


@dataclass(frozen=True)
class Limits:
    """What one submission may use."""

    time_limit: float = 5.0  # for each probe, and each statement that an answer needs
    total_time_limit: float = 120.0
    memory_mb: float = 2048  # resident, beyond what torch takes
    processes: int = 32
    output_mb: float = 256  # files in the scratch folder; whatever is printed is dropped
    file_mb: float = 200
    archive_mb: float = 500  # unpacked
    archive_files: int = 20_000
    archive_depth: int = 3

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise CourseError(f"the limit {name} must be a positive number, not {value!r}")


@dataclass(frozen=True)
class Options:
    """All that makes a Grader. It is plain data, so that another machine can make the same one."""

    course: Path
    seed: int
    device: Any = "simulated"
    confinement: Any = "auto"
    start_method: Any = None
    limits: Limits = field(default_factory=Limits)
    line_search: Any = "on"

    @classmethod
    def from_settings(cls, course: Path, given: Mapping[str, Any], **overrides: Any) -> Self:
        """An override of None leaves the setting that is given."""
        given = {**given, **{name: value for name, value in overrides.items() if value is not None}}
        known = [*_CHOICES, *(limit.name for limit in fields(Limits))]
        for name, value in given.items():
            if name not in known:
                near = difflib.get_close_matches(name, known, n=1) or known
                raise CourseError(f"there is no setting c.{SECTION}.{name}; try {', '.join(near)}")
            if name in _CHOICES and value not in _CHOICES[name]:
                raise CourseError(f"c.{SECTION}.{name} is {value!r}, not one of {_CHOICES[name]}")
        chosen = {name: value for name, value in given.items() if name in _CHOICES}
        limits = {name: _number(value) for name, value in given.items() if name not in _CHOICES}
        return cls(course, seed_of(course), **chosen, limits=Limits(**limits))

    @classmethod
    def of_course(cls, course: Path, **overrides: Any) -> Self:
        return cls.from_settings(course, layout.load_config(course).get(SECTION, {}), **overrides)


def _number(value: Any) -> Any:
    """From nbgrader's command line, as in --Graders.time_limit=20, a value comes as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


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
    other = layout.CONFIG if needs == FILE_NAME else FILE_NAME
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
        settings = tomllib.loads(decode(path.read_bytes()).text)
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise CourseError(f"cannot read {path}: {error}") from error
    if (found := settings.get("format")) is None:
        raise CourseError(f"{path} needs the line `format = {version}` at its top")
    check_format(path, found, version)
    return settings


def check_format(path: Path, found: object, version: int) -> None:
    if found == version:
        return
    if not isinstance(found, int):
        raise CourseError(f"{path} has format {found!r}; write {version}, without quotation marks")
    raise CourseError(
        f"{path} has format {found}, but this rlcourse reads format {version}. "
        "If a newer rlcourse wrote it, upgrade."
    )


def default_jobs() -> int:
    return min(os.cpu_count() or 1, 8)  # each job may take the memory limit
