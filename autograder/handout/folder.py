"""Writes a handout into a folder, which may be a repository that holds an earlier one."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from autograder.errors import CourseError
from autograder.files.replacing import replace_file
from autograder.handout.leaks import refuse_leaks

MANIFEST = ".handout.json"
FORMAT = 1

# Git's own, and what running a notebook or installing the kit leaves behind.
_NOT_PUBLISHED = (".git", ".venv", "__pycache__")


def write(
    files: Mapping[str, bytes], folder: Path, assignments: Sequence[str], course: Path
) -> list[str]:
    """Replace an earlier handout's files, keep all others, and return the names that are gone."""
    earlier = earlier_handout(folder)
    present = {path.relative_to(folder).as_posix(): path.read_bytes() for path in _files(folder)}
    others = {name: data for name, data in present.items() if earlier.get(name) != _digest(data)}
    if clashes := [n for n in others if n in files and _digest(others[n]) != _digest(files[n])]:
        raise CourseError(
            f"nothing was written, since these files in {folder} were edited or are no part of a "
            f"handout: {', '.join(clashes)}. Move them away, or name another folder."
        )
    refuse_leaks({**others, **files}, assignments, course)

    gone = sorted(present.keys() - others.keys() - files.keys())
    for name in gone:
        (folder / name).unlink()
    digests = {name: _digest(data) for name, data in sorted(files.items())}
    manifest = json.dumps({"format": FORMAT, "files": digests}, indent=1) + "\n"
    # After an interruption, each file is the earlier handout's or this one's, so a rerun mends it.
    if not earlier:
        replace_file(folder / MANIFEST, manifest.encode())
    for name, data in (*files.items(), (MANIFEST, manifest.encode())):
        replace_file(folder / name, data)
    return gone


def reaching_students(folder: Path, published: Iterable[Path]) -> Path | None:
    """Return the handout or the `published` folder that this folder lies in, if there is one."""
    places, inner = {place.resolve() for place in published}, folder.resolve()
    around = (inner, *inner.parents)
    return next((place for place in around if place in places or (place / MANIFEST).exists()), None)


def _digest(data: bytes) -> str:
    """Git may change the line ends on Windows, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def earlier_handout(folder: Path) -> dict[str, str]:
    """Return the digests of its files. Refuse a folder that is not for a handout."""
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file; name a folder")
    if not (folder / MANIFEST).exists():
        # A new repository may come with these.
        if any(not p.name.upper().startswith((".", "LICEN", "README")) for p in folder.glob("*")):
            raise CourseError(f"{folder} is neither empty nor an earlier handout; name another")
        return {}
    with suppress(ValueError):
        match json.loads((folder / MANIFEST).read_bytes()):
            case {"format": version, "files": dict(digests)} if version == FORMAT:
                return digests
    raise CourseError(f"{folder / MANIFEST} is damaged or from a newer rlcourse; name a new folder")


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.name in (MANIFEST, *_NOT_PUBLISHED):
            continue
        yield from _files(path) if path.is_dir() else [path] * path.is_file()
