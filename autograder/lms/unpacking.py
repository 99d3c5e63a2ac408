"""The files of one attempt, as they are to lie in the student's folder."""

import hashlib
import io
import shutil
from collections.abc import Callable
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

from nbgrader.utils import parse_utc

from autograder.lms.archive import open_bytes
from autograder.lms.download import Attempt
from autograder.lms.file_names import portable, unused
from autograder.lms.systems import System

Files: TypeAlias = dict[str, Callable[[], IO[bytes]]]

TIMESTAMP = "timestamp.txt"


def files_of(attempt: Attempt, system: System, zone: tzinfo | None) -> Files:
    """`zone` is that of the system's times, or None for this machine's."""
    files: Files = {}
    taken = {TIMESTAMP}  # a student's file of that name must not set their time
    for member, label in attempt.files:
        name = "/".join(map(portable, label.path))
        if name == TIMESTAMP and system is System.PLAIN and _is_timestamp(member.open):
            files[name] = member.open  # the folder is a copy of nbgrader's own
        else:
            files[unused(name, taken)] = member.open
    if time := attempt.label.time:
        stamp = time.replace(tzinfo=zone).astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f UTC")
        files[TIMESTAMP] = partial(io.BytesIO, stamp.encode())
    return files


def _is_timestamp(open_file: Callable[[], IO[bytes]]) -> bool:
    try:
        with open_file() as file:
            parse_utc(file.read(100).decode().strip())
    except (ValueError, OverflowError):
        return False
    return True


def files_in(folder: Path) -> Files:
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): partial(open_bytes, path) for path in paths}


def digest(files: Files) -> str:
    total = hashlib.sha256()
    for name in sorted(files):
        with files[name]() as file:
            content = hashlib.file_digest(file, "sha256")  # type: ignore[call-overload]
        total.update(name.encode("utf-8", "replace") + b"\0" + content.digest())
    return total.hexdigest()


def unpack(files: Files, folder: Path) -> None:
    for name, open_file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open_file() as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
