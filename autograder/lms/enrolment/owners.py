"""Says whose work each submitted folder is. It is worked out whenever it is needed.

So the roster, the teams and the download may come in any order.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from autograder.lms.identity import is_named_in, name_key
from autograder.lms.import_log import Entry
from autograder.lms.naming import System
from autograder.lms.people import CANVAS, USERNAME, Facts, People, Person
from autograder.lms.table import squash


@dataclass(frozen=True)
class Owners:
    persons: tuple[Person, ...] = ()  # none if the roster does not show whose it is
    team: str = ""
    sender: Person | None = None  # None for a folder that is named after a team


class Ownership:
    def __init__(self, people: People, assignment: str) -> None:
        self._people, self.facts = people, people.facts.get(assignment, Facts())
        self.has_people = bool(people.persons)
        by_id = {person.id: person for person in people.persons}
        self._numbered = {number: by_id[id_] for id_, number in self.facts.numbers.items()}
        self._teams: dict[str, list[Person]] = defaultdict(list)
        for id_, team in sorted(self.facts.teams.items()):
            self._teams[name_key(team)].append(by_id[id_])
        # Canvas writes "Lee, Ann" as "leeann".
        self._run_together: dict[str, set[Person]] = defaultdict(set)
        for person in (person for person in people.persons if CANVAS not in person.ids):
            for words in (name.split() for name in person.names):
                for at in range(len(words)):
                    self._run_together[squash("".join(words[at:] + words[:at]))].add(person)

    def of(self, entries: Mapping[str, Entry]) -> dict[str, Owners]:
        senders = {(e.system, e.download_id, name_key(e.name)) for e in entries.values()}
        bearers = Counter((system, name) for system, _, name in senders)
        return {
            folder: self._owners(entry, bearers[entry.system, name_key(entry.name)] == 1)
            for folder, entry in entries.items()
        }

    def _owners(self, entry: Entry, name_is_unique: bool) -> Owners:
        label = entry.download_id if entry.system is System.PLAIN else entry.name
        members = self._teams.get(name_key(label))
        # A team's number is no participant's, so a team's name is looked at first.
        found = self._people.find(entry.sheet_id) if entry.sheet_id else []
        if not found and not (members and entry.system is not System.PLAIN):
            found = self._senders(entry, entry.name if name_is_unique else "")
        sender = found[0] if len(found) == 1 else None
        if sender:
            members = self._teams.get(name_key(self.facts.teams.get(sender.id, "")))
        if members:
            return Owners(tuple(members), self.facts.teams[members[0].id], sender)
        return Owners((sender,), "", sender) if sender else Owners()

    def _senders(self, entry: Entry, name: str) -> list[Person]:
        people, own = self._people, entry.download_id
        match entry.system:
            case System.CANVAS:
                named = self._run_together.get(squash(entry.name), set())
                alike = [p for p in people.resembling("", {CANVAS: own}) if p in named or not named]
                return people.with_id({CANVAS: own}) or alike or (list(named) if name else [])
            case System.BLACKBOARD:
                ids = {USERNAME: own}
                named_alike = [p for p in people.called(name) if not p.contradicts(ids)]
                return people.with_id(ids) or people.resembling(entry.name, ids) or named_alike
            case System.MOODLE:
                person = self._numbered.get(own)
                # "Participant" hides the name.
                is_hidden = not name and len(entry.name.split()) == 1
                if person and (is_hidden or _is_named_in(entry.name, person)):
                    return [person]
                return people.called(name)
            case System.BRIGHTSPACE:
                username, _, rest = name.partition(" ")
                prefixed = [p for p in people.find(username) if p in people.called(rest)]
                return people.called(name) or prefixed
        return people.find(own)


def _is_named_in(label: str, person: Person) -> bool:
    return not person.names or any(is_named_in(label, name) for name in person.names)
