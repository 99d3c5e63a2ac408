"""The files that an instructor hands out beside a notebook, such as data."""

import logging
from collections.abc import Iterator
from pathlib import Path

from autograder.handout.leaks import reasons_to_withhold

_log = logging.getLogger(__name__)


def beside(notebook: Path) -> Iterator[tuple[str, bytes]]:
    for path in sorted(notebook.parent.rglob("*")):
        name = path.relative_to(notebook.parent)
        is_litter = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if path.is_file() and path != notebook and not is_litter:
            yield name.as_posix(), path.read_bytes()


def for_grading(notebook: Path, course: Path) -> dict[str, bytes]:
    """Student code must not get a file that a handout would refuse to hold."""
    files = dict(beside(notebook))
    if files:
        for name, reason in reasons_to_withhold(files, [notebook.stem], course).items():
            _log.warning("Student code does not get a file of %s: %s", notebook.parent, reason)
            del files[name]
    return files
