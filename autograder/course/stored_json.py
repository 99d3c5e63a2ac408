"""The versioned JSON files that commands keep in a course folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from autograder.course.settings import check_format
from autograder.errors import CourseError
from autograder.files.replacing import replace_file


@contextmanager
def reading(path: Path, version: int, remedy: str) -> Iterator[dict[str, Any]]:
    """Give the content, or nothing for a missing file. A wrong shape counts as damage."""
    try:
        stored = json.loads(path.read_bytes()) if path.exists() else {"format": version}
        check_format(path, stored["format"], version)
        yield stored
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CourseError(f"{path} is damaged ({error!r}). {remedy}") from error


def write_json(path: Path, version: int, content: dict[str, Any]) -> None:
    text = json.dumps({"format": version, **content}, indent=1, ensure_ascii=False)
    replace_file(path, text.encode(errors="replace"))
