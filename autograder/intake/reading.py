"""Reads notebooks and scripts, however they were saved."""

import io
import tokenize
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autograder.course import editions
from autograder.errors import CourseError, Unreadable
from autograder.files.text import PADDING, decode, parse_json
from autograder.intake.cells import Cell
from student_kit.checks.wording import printable

NOTEBOOK_FORMAT = 1  # of our entry in a notebook's metadata
PYTHON_METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    assignment: str | None  # what the notebook's metadata says it is
    notes: list[str] = field(default_factory=list)
    # What is handed out beside it, by path. It is read on the first call, since data can be large.
    files: Callable[[], dict[str, bytes]] = field(default=dict, compare=False, repr=False)
    edition: int = editions.FIRST


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"cannot open the file: {error.strerror}") from error


def _unless_empty(text: str) -> str:
    if not text.strip(PADDING):
        raise Unreadable("the file is empty")
    return text


def parse_script(raw: bytes) -> str:
    text = decode(raw).text
    with suppress(SyntaxError, UnicodeError, LookupError):  # a wrong coding line is ignored
        declared, _ = tokenize.detect_encoding(io.BytesIO(raw).readline)
        if not declared.startswith("utf-8"):  # which is also the answer where there is no such line
            text = raw.decode(declared)
    return text_of(_unless_empty(text).rstrip("\x00\x1a"))


def looks_like_json(raw: bytes) -> bool:
    return decode(raw).text.lstrip(PADDING).startswith("{")


def parse_notebook(raw: bytes) -> Notebook:
    text, encoding = decode(raw)
    shown = encoding.upper().replace("_", "-").replace("CP", "Windows-")
    notes = [] if shown == "UTF-8" else [f"The file was read as {shown}."]
    try:
        data = parse_json(_unless_empty(text))
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<< " in text:
            raise Unreadable("the notebook has an unresolved merge conflict") from error
        raise Unreadable(f"the file is cut off, or is no notebook ({error})") from error
    match data:
        case {"cells": list(cells)}:
            old = False
        case {"worksheets": list(sheets)}:
            lists = [sheet.get("cells") for sheet in sheets if isinstance(sheet, dict)]
            cells = [cell for each in lists if isinstance(each, list) for cell in each]
            old, notes = True, [*notes, "The notebook was in a format before nbformat 4."]
        case _:
            raise Unreadable("the file is JSON, but has no list of cells")
    tidy = [_tidy(cell, old) for cell in cells if isinstance(cell, dict)]
    return Notebook(tidy, _assignment(data), notes, edition=editions.of_notebook(data))


def _assignment(data: dict[str, Any]) -> str | None:
    match data:
        case {"metadata": {"rlcourse": {"assignment": str(name)}}}:
            return printable(name)
    return None


def text_of(value: Any) -> str:
    """Join nbformat's multi-line string. Half of a surrogate pair could not be written again."""
    lines = value if isinstance(value, list) else [value]
    text = "".join(line for line in lines if isinstance(line, str))
    return text.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")


def _tidy(cell: Cell, old: bool) -> Cell:
    metadata = cell.get("metadata")
    metadata = metadata if isinstance(metadata, dict) else {}
    kind, outputs = cell.get("cell_type"), cell.get("outputs")
    source = cell.get("source", cell.get("input"))  # nbformat 3 says "input"
    if old and isinstance(source, list) and "\n" not in text_of(source):  # lines had no ends
        source = "\n".join(map(text_of, source))
    if kind not in ("code", "raw", "markdown"):
        kind = "code" if "outputs" in cell or "execution_count" in cell else "markdown"
    attachments = cell.get("attachments")
    return {
        "cell_type": kind,
        "id": cell.get("id", metadata.get("id")),  # Colab keeps it in the metadata
        "metadata": metadata,
        "source": text_of(source),
        "outputs": outputs if isinstance(outputs, list) else [],
    } | ({"attachments": attachments} if isinstance(attachments, dict) and attachments else {})


def read_notebook(path: Path) -> Notebook:
    return parse_notebook(read_bytes(path))


def read_course_notebook(path: Path) -> Notebook:
    """A fault in one of the course's own notebooks is no student's, and names the file."""
    try:
        return read_notebook(path)
    except Unreadable as error:
        raise CourseError(f"{path}: {error}") from error


def read_text(path: Path) -> str:
    """Read a text that a person edits. Their editor's encoding and line ends make no difference."""
    try:
        return text_of(decode(path.read_bytes()).text)
    except OSError as error:
        raise CourseError(f"cannot read {path}: {error.strerror}") from error
