"""Takes what belongs to one term out of policy.toml, and leaves the rest as it was written."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.intake.reading import read_text

_STUDENTS, _DUE = "students", "due"


def for_next_term(path: Path) -> str:
    """Due dates become comments. What is about a student goes, with the comments on it."""
    text = read_text(path)
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"cannot read {path}: {error}") from error
    kept = []
    table: tuple[str, ...] = ()
    for comments, statement in _statements(text):
        values = dict(_leaves(tomllib.loads(statement)))
        if statement.lstrip().startswith("["):
            [table], values = values, {}
        if (table or next(iter(values), ()))[:1] == (_STUDENTS,):
            continue
        if any(_DUE in (*table, *keys) for keys in values):
            statement = "".join(f"# {line}\n" for line in statement.splitlines())
            for keys, value in values.items():  # what shared an inline table with the date
                if _DUE not in (*table, *keys):
                    statement += f"{'.'.join(map(_as_toml, keys))} = {_as_toml(value)}\n"
        kept.append(comments + statement)
    return "".join(kept)


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Yield each header, pair or empty line, after the comments that stand right above it."""
    comments = statement = ""
    for line in text.removesuffix("\n").split("\n"):
        if not statement and line.lstrip().startswith("#"):
            comments += f"{line}\n"
            continue
        statement += f"{line}\n"
        with suppress(tomllib.TOMLDecodeError):  # the value goes on in the next line
            tomllib.loads(statement)
            yield comments, statement
            comments = statement = ""
    yield comments, ""


def _leaves(table: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        if value and isinstance(value, dict):
            yield from (((key, *keys), leaf) for keys, leaf in _leaves(value))
        else:
            yield (key,), value


def _as_toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
