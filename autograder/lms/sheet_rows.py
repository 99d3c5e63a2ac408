"""Finds each student's row in a grade sheet. Where two would fit, it takes neither."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from autograder.lms.enrolment.class_list import people_in
from autograder.lms.enrolment.enrolling import recognise
from autograder.lms.identity import check_id, id_key, is_named_in, loose_id_key, name_key
from autograder.lms.import_log import Entry
from autograder.lms.naming import System
from autograder.lms.people import People
from autograder.lms.sheet import Sheet
from autograder.lms.table import Row, squash

GROUP = "is a group whose members are not known"


@dataclass
class Matches:
    rows: dict[str, Row] = field(default_factory=dict)
    by_name: set[str] = field(default_factory=set)  # also those who then lost the row to another
    unmatched: dict[str, str] = field(default_factory=dict)  # with the reason
    doubts: dict[str, str] = field(default_factory=dict)  # why a number may be someone else's


class _Index:
    """Rows by their values, under each of the `keys`; the first key that finds any counts."""

    def __init__(self, values: Iterable[tuple[str, Row]], *keys: Callable[[str], str]) -> None:
        self._rows: dict[Callable[[str], str], dict[str, dict[int, Row]]] = {k: {} for k in keys}
        for value, row in values:
            for key in keys:
                self._rows[key].setdefault(key(value), {})[row.line] = row

    def find(self, value: str) -> list[Row]:
        found = (rows.get(key(value)) for key, rows in self._rows.items() if key(value))
        return list(next(filter(None, found), {}).values())


def match(sheet: Sheet, students: dict[str, Entry]) -> Matches:
    rows = sheet.students
    for row in rows:
        check_id(sheet.download_id(row), f"{sheet.table.path}, line {row.line},")
    native = _Index(((sheet.download_id(row), row) for row in rows), id_key, loose_id_key)
    ids = _Index(((row[at], row) for row in rows for at in sheet.id_columns), id_key, loose_id_key)
    # Some Brightspace sites put the username in front of the name.
    labels = ((f"{row[at]} {sheet.name(row)}", row) for row in rows for at in sheet.id_columns)
    names = _Index([*((sheet.name(row), row) for row in rows), *labels], name_key)
    bearers = Counter(name_key(entry.name) for entry in students.values())

    matches = Matches(doubts=_moodle_doubts(sheet, students, native))
    claims: defaultdict[int, list[str]] = defaultdict(list)
    for student, entry in students.items():
        by_name = False
        has_own_ids = entry.system is sheet.system and sheet.download_id_column is not None
        own = (
            native.find(entry.download_id) if has_own_ids and student not in matches.doubts else []
        )
        if entry.sheet_id:
            # Moodle's sheet may lack the roster's kind of id, and number another student alike.
            sure = own if sheet.system is System.MOODLE else []
            found = ids.find(entry.sheet_id) or sure or native.find(entry.sheet_id)
        elif has_own_ids:
            found = own
        elif entry.system in (System.MOODLE, System.BRIGHTSPACE):
            # This id is in no column of the sheet, and may equal another student's number there.
            found, by_name = names.find(entry.name), True
        else:
            found = ids.find(entry.download_id) or native.find(entry.download_id)
        if len(found) > 1:
            matches.unmatched[student] = f"fits lines {' and '.join(str(r.line) for r in found)}"
        elif by_name and found and bearers[name_key(entry.name)] > 1:
            matches.unmatched[student] = "has the same name as another student"
        elif by_name and not sheet.name_columns:
            matches.unmatched[student] = "the sheet has no names; download it with them"
        elif not found:
            missing = f"no row has that {'name' if by_name else 'id'}"
            matches.unmatched[student] = matches.doubts.get(student, missing)
        else:
            matches.rows[student] = found[0]
            if by_name:
                matches.by_name.add(student)
            claims[found[0].line].append(student)
    for line, rivals in claims.items():
        surest = [s for s in rivals if s not in matches.by_name] or rivals  # an id beats a name
        for student in rivals:
            if [student] != surest:
                del matches.rows[student]
                matches.unmatched[student] = f"line {line} fits {' and '.join(rivals)}"
    return matches


def add_from_roster(
    matches: Matches, sheet: Sheet, people: People, assignment: str, own: Mapping[str, Entry | None]
) -> None:
    """The roster knows more ids than a download does. Only an id mapped by hand beats it."""
    listed = people_in(sheet)
    persons = recognise(people, listed, [assignment], strict=False)
    counts = Counter(persons)
    mapped = {s for s, entry in own.items() if entry and entry.sheet_id and s in matches.rows}
    holders = {row.line: student for student, row in matches.rows.items()}
    known = {person.id for person in people.persons}
    for each, person in zip(listed, persons, strict=True):
        if not person or not each.row or counts[person] > 1 or person.id in mapped:
            continue
        holder = holders.get(each.row.line, person.id)
        if holder != person.id and holder in matches.rows and matches.rows[holder] is each.row:
            if holder in mapped or (holder not in known and not own.get(person.id, True)):
                continue  # the row's owner has no other work, and the sheet connects them with this
            del matches.rows[holder]
            matches.unmatched[holder] = f"line {each.row.line} is that of {person.who}"
        matches.rows[person.id] = each.row
        matches.by_name.discard(person.id)


def _moodle_doubts(sheet: Sheet, students: dict[str, Entry], numbered: _Index) -> dict[str, str]:
    """Moodle numbers groups and participants separately, but names their folders alike.

    So "Blue_7" may be a group that participant 7 is not in, and only the name can tell.
    """
    entries = {s: e for s, e in students.items() if e.system is sheet.system is System.MOODLE}
    is_anonymous = len(entries) > 1 and len({entry.name for entry in entries.values()}) == 1
    # The title of the column of groups is translated, so look in every column that could be it.
    others = sheet.other_columns()
    groups = _Index(((row[at], row) for row in sheet.students for at in others), name_key)
    doubts = {}
    for student, entry in entries.items():
        if groups.find(entry.name):
            doubts[student] = GROUP
        elif not is_anonymous:
            for row in numbered.find(entry.download_id):
                if not _has_name_of(entry, sheet, row):
                    doubts[student] = f"line {row.line} has that number, but not that name"
    return doubts


def has_groups(sheet: Sheet, students: dict[str, Entry]) -> bool:
    return GROUP in match(sheet, students).doubts.values()


def _has_name_of(entry: Entry, sheet: Sheet, row: Row) -> bool:
    if squash(entry.name + entry.download_id) == squash(row[sheet.download_id_column or 0]):
        return True  # "Participant 7", where marking is anonymous
    return is_named_in(entry.name, sheet.name(row))
