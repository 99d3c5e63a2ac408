"""Finds the students and the grade columns in an LMS's grade sheet."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.lms.naming import System
from autograder.lms.table import Row, Table, read_table, squash

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")

_IDS = (
    *("ID", "Username", "OrgDefinedId", "SIS User ID", "SIS Login ID", "Integration ID"),
    *("Student ID", "ID number", "Email", "Email address"),
)
FULL_NAMES = ("Student", "Full name", "Name", "Student name")
NAME_PARTS = ("First name", "Given name", "Last name", "Surname", "Family name")

_PARTICIPANT = re.compile(r"(?P<word>\D{3,})(?P<id>\d+)")  # "Participant 12", in any language
_CANVAS_COLUMN = re.compile(r"(?P<title>.*?)\s*\(\d+\)", re.DOTALL)
_BLACKBOARD_COLUMN = re.compile(
    r"(?P<title>.*?)\s*\[[^\[\]:]+:\s*(?P<points>\d[^\[\]]*?)(?:\s+score)?\]\s*\|\s*\d+", re.I
)
_BRIGHTSPACE_COLUMN = re.compile(
    r"(?P<title>.*?)\s*Points[ _]Grade\s*(?:<.*?(?:Max[ _]?Points[: _]+(?P<points>[\d.,]+).*)?>)?",
    re.I,
)


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    points: str  # as the sheet writes them; empty if it does not


@dataclass(frozen=True)
class Sheet:
    table: Table
    system: System
    students: list[Row]
    grade_columns: list[Column]
    id_columns: list[int]
    name_columns: list[int]
    download_id_column: int | None = None  # the one with the ids that the system's downloads have

    def download_id(self, row: Row) -> str:
        text = "" if self.download_id_column is None else row[self.download_id_column]
        found = _PARTICIPANT.fullmatch(text) if self.system is System.MOODLE else None
        return found["id"] if found else text

    def name(self, row: Row) -> str:
        return " ".join(row[column] for column in self.name_columns)

    def other_columns(self) -> set[int]:
        """Those that hold neither a name nor an id."""
        return set(range(len(self.table.header.cells))) - {*self.name_columns, *self.id_columns}

    def column(self, index: int) -> Column:
        """Describe any column, for an instructor who names one that we would not have chosen."""
        other = Column(index, self.table.header[index], "")
        return next((column for column in self.grade_columns if column.index == index), other)


def read_sheet(path: Path) -> Sheet:
    expected = (
        "a column of ids, such as ID, Username, OrgDefinedId or Identifier. A Moodle sheet in "
        "another language must be as it was downloaded."
    )
    return sheet_of(read_table(path, is_header, expected))


def sheet_of(table: Table) -> Sheet:
    rows = [row for row in table.rows if row.cells != table.header.cells]
    ids = table.columns(*_IDS)
    names = table.columns(*FULL_NAMES)[:1] or table.columns(*NAME_PARTS)
    titled = [(at, title) for at, title in enumerate(table.header.cells) if title]
    others = [Column(at, title, "") for at, title in titled if at not in (*ids, *names)]
    plain = Sheet(table, System.PLAIN, rows, others, ids, names)
    if columns := _columns(table, _BLACKBOARD_COLUMN):
        username = (table.columns("Username") or [2])[0]  # the third, in any language
        ids = list({username, *ids})
        return Sheet(table, System.BLACKBOARD, rows, columns, ids, names, username)
    if columns := _columns(table, _BRIGHTSPACE_COLUMN):
        return replace(plain, system=System.BRIGHTSPACE, grade_columns=columns)
    if table.columns("ID") and table.columns("Section") and table.columns("Student", "LastName"):
        return _canvas(plain)
    if table.columns("Identifier") or _is_moodles(table.header, rows[:3]):
        return _moodle(plain)
    return plain


def is_header(row: Row, below: list[Row]) -> bool:
    titles = set(map(squash, row.cells))
    return (
        not titles.isdisjoint(map(squash, (*_IDS, "Identifier")))
        or any(map(_BLACKBOARD_COLUMN.fullmatch, row.cells))
        or _is_moodles(row, below)
    )


def _is_moodles(header: Row, below: list[Row]) -> bool:
    """Moodle translates its titles, so go by the shape: a wide table of numbered participants."""
    participants = [_PARTICIPANT.fullmatch(row[0]) for row in below]
    words = {found and squash(found["word"]) for found in participants}
    return (
        sum(map(bool, header.cells)) >= 6
        and len(words) == 1
        and None not in words
        and not _PARTICIPANT.fullmatch(header[0])
        and (squash(header[0]) == "id" or squash(header[0]) not in map(squash, _IDS))
        and bool(_constant_numbers(below, len(header.cells)))
    )


def _columns(table: Table, pattern: re.Pattern[str]) -> list[Column]:
    return [
        Column(at, found["title"], found.groupdict().get("points") or "")
        for at, title in enumerate(table.header.cells)
        if (found := pattern.fullmatch(title))
    ]


def _canvas(sheet: Sheet) -> Sheet:
    """Under the header come rows without an id. One holds the points, in any language."""
    table, user = sheet.table, sheet.table.columns("ID")[0]
    section = table.columns("Section")[0]
    columns = _columns(table, _CANVAS_COLUMN) or [
        column for column in sheet.grade_columns if column.index > section
    ]
    for row in sheet.students:
        is_nobody = not any(row[at] for at in (section, *sheet.id_columns))
        has_number = any(map(NUMBER.fullmatch, row.cells))
        if squash(sheet.name(row)) == "pointspossible" or (is_nobody and has_number):
            columns = [replace(column, points=row[column.index]) for column in columns]
            break
    students = [row for row in sheet.students if any(row[at] for at in sheet.id_columns)]
    return Sheet(
        table, System.CANVAS, students, columns, sheet.id_columns, sheet.name_columns, user
    )


def _moodle(sheet: Sheet) -> Sheet:
    """The grade stands just before the maximum grade, which is the same number in every row."""
    table, identifier = sheet.table, (sheet.table.columns("Identifier") or [0])[0]
    rows = [row for row in sheet.students if re.search(r"\d$", row[identifier])]
    pairs = [(at - 1, at) for at in _constant_numbers(rows, len(table.header.cells))]
    if named := table.columns("Grade"):
        pairs = [(named[0], [*table.columns("Maximum grade", "Scale"), named[0] + 1][0])]
    columns = [Column(at, table.header[at], _first(rows, limit)) for at, limit in pairs]
    emails = {at for row in rows[:1] for at, cell in enumerate(row.cells) if "@" in cell}
    ids = sorted({*sheet.id_columns, *emails} - {identifier})
    return Sheet(table, System.MOODLE, rows, columns, ids, sheet.name_columns or [1], identifier)


def _first(rows: list[Row], column: int) -> str:
    return next((row[column] for row in rows if row[column]), "")


def _constant_numbers(rows: list[Row], width: int) -> list[int]:
    """Find the columns that hold one number throughout, between grades and a "Yes" or "No"."""
    return [
        at
        for at in range(2, width)
        if len({row[at] for row in rows}) == 1
        and NUMBER.fullmatch(rows[0][at])
        and all(NUMBER.fullmatch(row[at - 1] or "0") for row in rows)
        and all(any(map(str.isalpha, row[at + 1])) for row in rows)
    ]
