"""The files of a download, which is a zip archive or a folder."""

import re
import stat
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, TypeAlias

from autograder.errors import CourseError

Files: TypeAlias = dict[str, Callable[[], IO[bytes]]]

MAX_FILES = 100_000
MAX_BYTES = 5 * 2**30
MAX_FILE_BYTES = 100 * 2**20

_UTF8_FLAG = 0x800
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", ".ipynb_checkpoints", "__pycache__", ".git"}


@dataclass(frozen=True, slots=True)
class Member:
    parts: tuple[str, ...]
    size: int
    is_link: bool
    open: Callable[[], IO[bytes]]

    @property
    def name(self) -> str:
        return "/".join(self.parts)


@contextmanager
def members_of(download: Path) -> Iterator[list[Member]]:
    """List the files, and refuse the download before anything is unpacked if it is unsafe."""
    with ExitStack() as stack:
        if download.is_dir():
            found = _in_folder(download)
        else:
            found = _in_zip(stack.enter_context(_open_zip(download)))
        members, total = [], 0
        for member in found:
            if _CLUTTER.intersection(member.parts) or member.parts[-1].startswith("._"):
                continue
            members.append(member)
            total += member.size
            if len(members) > MAX_FILES or total > MAX_BYTES:
                raise CourseError(
                    f"{download} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB, "
                    "so nothing was imported. Download the class in parts."
                )
        yield sorted(members, key=lambda member: member.parts)


def open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


def _open_zip(download: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(download)
    except (zipfile.BadZipFile, UnicodeDecodeError, NotImplementedError) as error:
        raise CourseError(
            f"{download} is cut off, or is no zip archive. Download it again, or unpack it and "
            "name the folder."
        ) from error


def _in_folder(folder: Path) -> Iterator[Member]:
    for path in folder.rglob("*"):
        status = path.lstat()
        if not stat.S_ISDIR(status.st_mode):
            parts = tuple(map(_tidy, path.relative_to(folder).parts))
            is_link = not stat.S_ISREG(status.st_mode)
            yield Member(parts, status.st_size, is_link, partial(open_bytes, path))


def _in_zip(archive: zipfile.ZipFile) -> Iterator[Member]:
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _UTF8_FLAG:  # many programs write UTF-8 without saying so
            with suppress(UnicodeError):
                name = name.encode("cp437").decode("utf-8")
        name = _tidy(name).replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if parts and (".." in parts or re.match(r"/|[A-Za-z]:/", name)):
            raise CourseError(
                f"{archive.filename} holds the path {name!r}, which leaves its folder, so nothing "
                "was imported"
            )
        if parts and not name.endswith("/"):
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            yield Member(parts, info.file_size, is_link, partial(archive.open, info))


def _tidy(name: str) -> str:
    """macOS takes accents apart, and a file system's names need not be text at all."""
    return unicodedata.normalize("NFC", name.encode("utf-8", "replace").decode("utf-8"))
