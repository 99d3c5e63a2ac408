"""The systems, and how each says in a file's name whose it is. docs/lms.md gives the sources."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

from autograder.files.archives import DAMAGED, Member
from autograder.files.text import decode
from autograder.lms.dates import read_date


class System(StrEnum):
    MOODLE = "moodle"
    BLACKBOARD = "blackboard"
    BRIGHTSPACE = "brightspace"
    CANVAS = "canvas"
    PLAIN = "plain"


@dataclass(frozen=True, slots=True)
class Label:
    """What a file's name says. Files with the same `student` and `attempt` came together."""

    student: str
    path: tuple[str, ...]  # as the student named it
    name: str = ""
    attempt: str = ""
    time: datetime | None = None  # in the system's time zone, which no download states
    rank: int | None = None  # is larger for a later attempt
    late: bool = False
    return_prefix: str = ""  # how the system recognises a file of feedback as this student's


Labelled: TypeAlias = Iterator[tuple[Member, Label]]

_CANVAS_FILE = r"_(?:(?P<upload>\d+)_(?P<file>.+)|(?P<typed>(?:text|link)\.html))"
_CANVAS_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<id>anon_[A-Za-z0-9]+)" + _CANVAS_FILE)
_CANVAS = re.compile(r"(?P<name>.*?)_(?P<late>LATE_|late_)?(?P<id>\d+)" + _CANVAS_FILE)
_MOODLE = re.compile(
    r"(?P<who>(?P<name>.*?)_(?P<id>\d+))_assignsubmission_[a-z0-9]+(?:_(?P<file>.*))?"
)
_BLACKBOARD = re.compile(
    r"(?P<stem>.+?_.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)"
)
_BLACKBOARD_RECEIPT = re.compile(r"[^:\n]*: *(?P<name>.*?) *\((?P<id>[^()\n]+)\)\s*$", re.MULTILINE)
_BRIGHTSPACE = re.compile(
    r"(?P<who>(?P<id>\d+)-\d+ - (?P<name>.+?) - (?P<date>(?:(?! - ).)*\d{4}(?:(?! - ).)*))"
    r"(?: - (?P<file>.+))?"
)


def shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    columns = itertools.takewhile(
        lambda column: len(set(column)) == 1, zip(*sequences, strict=False)
    )
    return [column[0] for column in columns]


def _canvas(members: list[Member], depth: int) -> Labelled:
    for member in members:
        text = member.parts[depth]
        found = _CANVAS_ANONYMOUS.fullmatch(text) or _CANVAS.fullmatch(text)
        if found and len(member.parts) == depth + 1:
            upload = found["upload"]
            label = Label(
                student=found["id"],
                path=(found["file"] or found["typed"],),
                name=found.groupdict().get("name", ""),
                rank=int(upload) if upload else None,
                late=bool(found["late"]),
                return_prefix=text[: found.start("file" if upload else "typed")],
            )
            yield member, label


def _moodle(members: list[Member], depth: int) -> Labelled:
    for member in members:
        found = _MOODLE.fullmatch(member.parts[depth])
        if found and (path := _path(found, member, depth)):
            prefix = f"{found['who']}_assignsubmission_file_/"
            yield member, Label(found["id"], path, found["name"], return_prefix=prefix)


def _brightspace(members: list[Member], depth: int) -> Labelled:
    for member in members:
        found = _BRIGHTSPACE.fullmatch(member.parts[depth])
        if found and (path := _path(found, member, depth)):
            time = read_date(found["date"])
            label = Label(
                student=found["id"],
                path=path,
                name=found["name"],
                attempt=found["date"],
                time=time,
                rank=_rank(time),
                return_prefix=found["who"] + (" - " if found["file"] else "/"),
            )
            yield member, label


def _blackboard(members: list[Member], depth: int) -> Labelled:
    matches = [(m, found) for m in members if (found := _BLACKBOARD.fullmatch(m.parts[depth]))]
    # A title and a username may both hold "_". The receipt tells where one ends; without any, the
    # title is what all names begin with.
    receipts = {
        found["stem"]: receipt
        for member, found in matches
        if not found["file"] and (receipt := _read_receipt(member, found["stem"]))
    }
    titles = {stem.removesuffix(username) for stem, (username, _) in receipts.items()}
    common = "".join(shared_start([found["stem"] for _, found in matches]))
    title = titles.pop() if len(titles) == 1 else common[: common.rfind("_") + 1]
    for member, found in matches:
        student, name = receipts.get(found["stem"], (found["stem"].removeprefix(title), ""))
        try:
            time = datetime.strptime(found["time"], "%Y-%m-%d-%H-%M-%S")
        except ValueError:
            continue
        path = _path(found, member, depth) or ("blackboard_receipt.txt",)
        yield member, Label(student, path, name, found["time"], time, _rank(time))


def _read_receipt(member: Member, stem: str) -> tuple[str, str] | None:
    """Its first line is "Name: Full Name (username)"."""
    try:
        with member.open() as file:
            start = decode(file.readline(1000)).text
    except DAMAGED:  # a damaged file is reported when it is copied
        return None
    found = _BLACKBOARD_RECEIPT.match(start)
    return (found["id"], found["name"]) if found and stem.endswith(f"_{found['id']}") else None


def _path(found: re.Match[str], member: Member, depth: int) -> tuple[str, ...]:
    """The student's own name for a file follows the system's, or lies in a folder of that name."""
    return tuple(filter(None, (found["file"], *member.parts[depth + 1 :])))


def _rank(time: datetime | None) -> int | None:
    return int(time.strftime("%Y%m%d%H%M%S")) if time else None


# Each reads the part of the path at `depth`. Canvas's names are the least distinct, so it is last.
READERS: dict[System, Callable[[list[Member], int], Labelled]] = {
    System.MOODLE: _moodle,
    System.BLACKBOARD: _blackboard,
    System.BRIGHTSPACE: _brightspace,
    System.CANVAS: _canvas,
}
