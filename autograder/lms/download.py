"""Recognises a download, and sorts its files into each student's latest attempt."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from autograder.course.settings import Limits
from autograder.files.archives import Member
from autograder.intake.unpacking import Unpacker, work_ending
from autograder.lms.archive import MAX_FILE_BYTES, Files
from autograder.lms.canvas_files import preference
from autograder.lms.naming import READERS, Label, Labelled, System, shared_start


@dataclass
class Attempt:
    files: list[tuple[Member, Label]]

    @property
    def label(self) -> Label:
        return max((label for _, label in self.files), key=lambda label: label.rank or 0)

    @property
    def return_prefix(self) -> str:
        labels = sorted((label for _, label in self.files), key=lambda label: -(label.rank or 0))
        return min(labels, key=lambda label: preference(label.path[-1])).return_prefix

    @cached_property
    def has_work(self) -> bool:
        return has_work({"/".join(label.path): member.open for member, label in self.files})


@dataclass
class Download:
    """The attempts to import, and what there is to report about them."""

    system: System
    attempts: list[Attempt] = field(default_factory=list)
    unplaced: list[tuple[str, str]] = field(default_factory=list)  # a file, and why
    notes: list[tuple[str, str]] = field(default_factory=list)  # a student, and a remark
    changes: Counter[str] = field(default_factory=Counter)  # what importing the attempts did

    def leave_out(self, attempt: Attempt, why: str) -> None:
        self.unplaced += [(member.name, why) for member, _ in attempt.files]


def sort_out(
    members: list[Member], assignment: str, system: System | None, assignments: Collection[str]
) -> Download:
    """`assignments` are the course's, whose folders hold no work for this one."""
    system, labelled = _recognise(members, assignment, system)
    download = Download(system)
    labels = dict(labelled)
    by_student: defaultdict[str, dict[str, Attempt]] = defaultdict(dict)
    for member in members:
        if member.kind == "link":
            download.unplaced.append((member.name, "it is a link, not a file"))
        elif member.size > MAX_FILE_BYTES:
            download.unplaced.append((member.name, f"it is over {MAX_FILE_BYTES >> 20} MiB"))
        elif system is System.PLAIN and (other := _other(member, assignment, assignments)):
            download.unplaced.append((member.name, f"it is in a folder for {other}"))
        elif label := labels.get(member):
            attempt = by_student[label.student].setdefault(label.attempt, Attempt([]))
            attempt.files.append((member, label))
        elif (system, member.parts[-1]) != (System.BRIGHTSPACE, "index.html"):
            download.unplaced.append((member.name, f"its name gives no student for {assignment}"))
    for student, attempts in by_student.items():
        _take_latest(student, list(attempts.values()), download)
    is_one_folder = system is System.PLAIN and len(download.attempts) == 1
    if is_one_folder and _could_be_a_class(only := download.attempts[0]):
        note = (
            "all of this folder was taken as one student's; "
            "if it is a class, import the folder that holds the students directly"
        )
        download.notes.append((only.label.student, note))
    return download


def _other(member: Member, assignment: str, assignments: Collection[str]) -> str | None:
    folders = member.parts[:-1]
    return None if assignment in folders else next((f for f in folders if f in assignments), None)


def _take_latest(student: str, attempts: list[Attempt], download: Download) -> None:
    # A later attempt that holds only a picture or a comment does not replace the notebook.
    candidates = [attempt for attempt in attempts if attempt.has_work] or attempts
    doubt = None
    if len({a.label.name for a in attempts} - {""}) > 1:
        doubt = f"several names share the id {student}"
    elif len(candidates) > 1 and any(a.label.rank is None for a in candidates):
        doubt = "its date cannot be read, so the latest attempt is unknown; leave only that one"
    if doubt:
        download.unplaced += [(member.name, doubt) for a in attempts for member, _ in a.files]
        return
    latest = max(candidates, key=lambda attempt: attempt.label.rank or 0)
    download.attempts.append(latest)
    label, notes = latest.label, []
    if len(attempts) > 1:
        which = "the latest" if candidates == attempts else "the latest with a notebook"
        notes.append(f"{len(attempts)} attempts; took {which} ({label.attempt})")
    if label.attempt and not label.time:
        notes.append(f"the date {label.attempt!r} cannot be read, so no late penalty applies")
    if not latest.has_work:
        notes.append("this attempt has no notebook or .py file")
    download.notes += [(student, note) for note in notes]


def has_work(files: Files) -> bool:
    # The likely files come first, so that the others need not be read.
    names = sorted(files, key=lambda name: not work_ending(PurePosixPath(name)))
    return any(Unpacker(Limits()).holds_work(PurePosixPath(name), files[name]) for name in names)


def _ending(member: Member) -> str:
    return work_ending(PurePosixPath(member.parts[-1]))


def _is_work(member: Member) -> bool:
    return bool(_ending(member))


def _recognise(
    members: list[Member], assignment: str, wanted: System | None
) -> tuple[System, list[tuple[Member, Label]]]:
    wrappers = len(shared_start([member.parts[:-1] for member in members]))
    readings = [
        (system, list(read(members, depth)))
        for system, read in READERS.items()
        if wanted in (None, system)
        for depth in range(wrappers + 1)
    ]
    work = sum(map(_is_work, members))
    for system, labelled in readings:
        if labelled and (wanted or 2 * sum(_is_work(member) for member, _ in labelled) >= work):
            return system, labelled
    if wanted in READERS:
        return wanted, []
    return System.PLAIN, list(_plain(members, assignment, wrappers))


def _is_one_student(members: list[Member], assignment: str, wrappers: int) -> bool:
    work = [member for member in members if _is_work(member)]
    inside = {member.parts[wrappers] for member in work}
    if len(inside) < 2 or assignment in inside:
        return True
    if not any(PurePosixPath(name).stem == assignment for name in inside):
        return False
    # That notebook is a student's, or else the handout beside the students' folders.
    folders = {m.parts[wrappers] for m in work if m.parts[wrappers + 1 :] and _ending(m) != ".py"}
    return len(folders) < 2 or assignment in work[0].parts[1:wrappers]


def _could_be_a_class(attempt: Attempt) -> bool:
    """Whether a plain folder holds more than one notebook and the modules beside it."""
    work = [(member, label) for member, label in attempt.files if _is_work(member)]
    has_subfolders = any(len(label.path) > 1 for _, label in work)
    return has_subfolders or sum(_ending(member) != ".py" for member, _ in work) > 1


def _plain(members: list[Member], assignment: str, wrappers: int) -> Labelled:
    """Read STUDENT/..., nbgrader's STUDENT/ASSIGNMENT/..., and STUDENT.ipynb."""
    # Skip the folders that enclose all files, unless they hold a single student's work.
    depth = 0 if _is_one_student(members, assignment, wrappers) else wrappers
    nested = {m.parts[depth] for m in members if m.parts[depth + 1 : -1][:1] == (assignment,)}
    if nested:
        # Here a subfolder is another assignment's, unless a path in it names this assignment.
        paths = [m.parts[depth:] for m in members if _is_work(m)]
        ours = {p[0] for p in paths if len(p) <= 2 or assignment in "/".join(p[1:])}
        nested |= {p[0] for p in paths} - ours
    for member in members:
        student, *path = member.parts[depth:]
        if student in nested:
            if path[:1] == [assignment] and path[1:]:
                yield member, Label(student, tuple(path[1:]))
        elif path:
            yield member, Label(student, tuple(path))
        elif _is_work(member) and (stem := student[: -len(_ending(member))]) != assignment:
            for joint in "_- ":
                stem = stem.removeprefix(assignment + joint).removesuffix(joint + assignment)
            yield member, Label(stem, (student,))
