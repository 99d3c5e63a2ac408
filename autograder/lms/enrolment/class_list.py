"""Reads people, teams and times from an LMS's sheet or a plain list."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.lms.dates import read_dates
from autograder.lms.identity import check_id, name_key, plain_id
from autograder.lms.naming import System
from autograder.lms.people import ANY, CANVAS, EMAIL, NUMBER, USERNAME
from autograder.lms.sheet import FULL_NAMES, NAME_PARTS, Sheet, is_header, sheet_of
from autograder.lms.table import Row, read_table, squash, text_of_sheet

# In the order in which one becomes a new person's id. The first two name the folders of a download.
_KINDS = {
    CANVAS: ("canvas_user_id",),
    ANY: ("ID",),
    USERNAME: ("Username", "SIS Login ID", "login_id", "Login"),
    NUMBER: ("SIS User ID", "Student ID", "ID number", "OrgDefinedId", "user_id", "Student number"),
    EMAIL: ("Email", "Email address"),
}
_TITLES = {
    squash(title) for titles in (*_KINDS.values(), FULL_NAMES, NAME_PARTS) for title in titles
}
_TEAMS = ("Team", "Team name", "Group", "group_name", "Group Code")
_TIMES = ("Submitted", "Submitted at", "Submission time", "Time", "Last modified (submission)")
_TEST_STUDENT = name_key("Test Student")  # Canvas's "student view"


@dataclass
class Listed:
    where: str
    name: str
    ids: dict[str, str]  # by kind
    number: str = ""  # Moodle's, for one assignment
    team: str | None = None  # None if the file says nothing about teams
    time: datetime | None = None
    row: Row | None = field(default=None, repr=False)


def read_list(path: Path) -> Sheet | list[Listed]:
    """A file of one column has no table to it, so its people are returned at once."""
    lines = [line.strip(" \t,;") for line in text_of_sheet(path).splitlines()]
    has_cells = any(re.search(r"[,;|\t]", re.sub(r'"[^"]*"', "", line)) for line in lines)
    if not has_cells or squash(next(filter(None, lines))) in map(squash, FULL_NAMES):  # "Lee, Ann"
        return _one_column(path, [line.strip('" ') for line in lines])
    expected = "a column such as id, username, email or name"
    return sheet_of(read_table(path, _is_header, expected, workbook=True))


def _is_header(row: Row, below: list[Row]) -> bool:
    return is_header(row, below) or not _TITLES.isdisjoint(map(squash, row.cells))


def _one_column(path: Path, lines: list[str]) -> list[Listed]:
    start = next((at for at, line in enumerate(lines, 1) if squash(line) in _TITLES), 0)
    title = squash(lines[start - 1]) if start else ""
    titled = next((k for k, titles in _KINDS.items() if title in map(squash, titles)), None)
    found = []
    for number, line in enumerate(lines, 1):
        if number > start and squash(line) not in ("", title):
            where = f"{path}, line {number},"
            check_id(line, where)
            is_name = not titled and (bool(title) or " " in line)
            ids = {} if is_name else {titled or (EMAIL if "@" in line else ANY): plain_id(line)}
            found.append(Listed(where, line * is_name, ids))
    return found


def people_in(sheet: Sheet) -> list[Listed]:
    table = sheet.table
    columns = {kind: titled[0] for kind, t in _KINDS.items() if (titled := table.columns(*t))}
    names = sheet.name_columns
    if sheet.system is System.MOODLE:  # its identifier is no person's, and may be titled "ID"
        columns = {kind: at for kind, at in columns.items() if at != sheet.download_id_column}
        for at in sheet.id_columns:
            if any("@" in row[at] for row in sheet.students):
                columns[EMAIL] = at
    elif sheet.system is System.CANVAS:
        columns = {CANVAS: columns.pop(ANY), **columns}
    elif sheet.system is System.BLACKBOARD:  # its first columns are the same in every language
        columns, names = {USERNAME: sheet.download_id_column or 0, **columns}, names or [1, 0]
    found = []
    for row in sheet.students:
        where = f"{table.path}, line {row.line},"
        ids = {kind: plain_id(row[at]) for kind, at in columns.items() if _is_given(row[at])}
        for value in ids.values():
            check_id(value, where)
        name = " ".join(" ".join(row[at] for at in names).split())
        if CANVAS in columns:
            name = " ".join(reversed(name.split(", ", 1)))
        number = sheet.download_id(row) if sheet.system is System.MOODLE else ""
        is_real = not (CANVAS in columns and name_key(name) == _TEST_STUDENT)
        if is_real and (ids or squash(name) or number):
            found.append(Listed(where, name, ids, number, row=row))
    return found


def _is_given(cell: str) -> bool:
    """People write a dash or N/A where they have no value. It would make two rows one person."""
    return bool(squash(cell)) and cell.casefold() != "n/a"


def team_column(sheet: Sheet, senders: Collection[str]) -> int | None:
    """If its title is translated, it is the column that has the names on a download's folders."""
    wanted = set(map(name_key, senders)) - {""}
    others = sheet.other_columns()
    shared = {at: len(wanted & {name_key(row[at]) for row in sheet.students}) for at in others}
    likely = [at for at in sorted(shared, key=lambda at: -shared[at]) if shared[at]]
    return next(iter(sheet.table.columns(*_TEAMS) or likely), None)


def time_column(sheet: Sheet) -> int | None:
    """Moodle's has two columns of times after the maximum grade: the work's, then the grade's."""
    if named := sheet.table.columns(*_TIMES):
        return named[0]
    titles = sheet.table.header.cells
    if sheet.system is System.MOODLE and sheet.grade_columns:
        for at in range(sheet.grade_columns[0].index, len(titles) - 1):
            (first, bracket, _), (second, _, _) = (t.partition("(") for t in titles[at : at + 2])
            if bracket and first == second:
                return at
    return None


def add_teams(listed: list[Listed], column: int) -> None:
    for person in listed:
        person.team = person.row[column] if person.row and _is_given(person.row[column]) else ""


def add_times(listed: list[Listed], column: int) -> None:
    given = [(p, p.row[column]) for p in listed if p.row and _is_given(p.row[column])]
    for (person, _), time in zip(given, read_dates([(p.where, t) for p, t in given]), strict=True):
        person.time = time
