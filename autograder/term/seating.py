"""Gives each person the work that counts for them: their own, or their team's."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, tzinfo

from autograder.lms.enrolment.owners import Owners, Ownership
from autograder.lms.file_names import unused
from autograder.lms.grades import Grade
from autograder.lms.import_log import Entry
from autograder.lms.naming import System
from autograder.lms.people import EMAIL, People, Person


@dataclass
class Seating:
    grades: list[Grade] = field(default_factory=list)
    strangers: list[Grade] = field(default_factory=list)  # whose work fits nobody in the roster
    set_aside: dict[str, str] = field(default_factory=dict)  # a folder, and the one that counts


def seat(
    scores: list[Grade], absent: Grade, log: dict[str, Entry], people: People, zone: tzinfo | None
) -> Seating:
    """`scores` go by folder, as the gradebook has them. A person without work gets `absent`.

    The sheet's times are in `zone`.
    """
    if not people.persons:
        return Seating(scores)
    works = {score.student_id: score for score in scores if score.work}
    entries = {w: log.get(w) or Entry(System.PLAIN, w, works[w].name) for w in works}
    ownership = Ownership(people, absent.assignment)
    owners, seating = ownership.of(entries), Seating()
    rivals: dict[tuple[Person, ...], list[str]] = defaultdict(list)
    for work in works:
        rivals[owners[work].persons].append(work)
    counted: dict[Person, Grade] = {}
    for persons, folders in rivals.items():
        if not persons:
            continue
        from_an_lms = any(entries[work].system is not System.PLAIN for work in folders)
        order = {}
        for work in folders:
            is_correction = from_an_lms and (entries[work].by_hand or work not in log)
            if not (works[work].timestamp or is_correction):
                works[work].timestamp = _sheet_time(owners[work], ownership, zone)
            time = works[work].timestamp or datetime.min
            order[work] = is_correction, time, entries[work].rank or 0, work
        latest = max(folders, key=order.__getitem__)
        seating.set_aside |= {work: latest for work in folders if work != latest}
        counted |= dict.fromkeys(persons, works[latest])
    for person in people.persons:
        if person in counted or not person.has_left:
            named = replace(counted.get(person, absent), student_id=person.id, first_name=None)
            named.last_name, named.email = person.name, person.ids.get(EMAIL)
            named.team = ownership.facts.teams.get(person.id, "")
            seating.grades.append(named)
    taken = {person.id.casefold() for person in people.persons}
    for work in rivals.get((), ()):
        seating.strangers.append(replace(works[work], student_id=unused(work, taken)))
    seating.grades = sorted(seating.grades + seating.strangers, key=lambda g: g.student_id)
    return seating


def _sheet_time(owners: Owners, ownership: Ownership, zone: tzinfo | None) -> datetime | None:
    """An LMS shows a team's time for each member, or for the one who uploaded."""
    known = ownership.facts.times
    persons = [owners.sender] if owners.sender and owners.sender.id in known else owners.persons
    times = [datetime.fromisoformat(known[person.id]) for person in persons if person.id in known]
    aware = [time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC) for time in times]
    return max(aware).replace(tzinfo=None) if aware else None
