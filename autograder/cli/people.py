"""The subcommands about single students: roster and adjust."""

import getpass
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.cli.arguments import Timezone
from autograder.cli.console import say, say_list, say_some
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course.folder import CourseFolder
    from autograder.lms.enrolment.enrolling import Enrolled
    from autograder.lms.people import People
    from autograder.term.adjustments import Kind


def roster(
    file: Annotated[
        Path | None, typer.Argument(help="The LMS's gradebook, or a list: CSV, .xlsx or text.")
    ] = None,
    assignment: Annotated[
        list[str] | None,
        typer.Option(help="Also take the file's teams and times, for this one. Can be repeated."),
    ] = None,
    timezone: Timezone = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="STUDENT", help="Who has left. Their work stays.")
    ] = None,
) -> None:
    """Add the people in a file to the roster. Without a file, show the roster."""
    if not file and (assignment or timezone):
        raise CourseError("--assignment and --timezone are about a file: name one")
    from autograder.course.folder import open_course
    from autograder.lms.enrolment.enrolling import enrol_file
    from autograder.lms.import_log import read_log
    from autograder.lms.people import read_people, write_people
    from autograder.term.policy import zone_named

    names = assignment or []
    course = open_course(Path.cwd(), *names)
    people, enrolled = read_people(course.root), None
    if file:
        senders = [entry.name for name in names for entry in read_log(course.root, name).values()]
        enrolled = enrol_file(
            people, file, names, senders, zone_named(timezone) if timezone else None
        )
        people = enrolled.people
    for text in remove or ():
        if len(found := people.find(text)) != 1:
            raise CourseError(
                f"{text!r} fits {len(found)} students of the roster; use an id from it"
            )
        found[0].has_left = True
    if file or remove:
        write_people(course.root, people)
    else:
        _show(people)
    if enrolled:
        describe_enrolled(enrolled)
    say(f"The roster has {sum(not person.has_left for person in people.persons)} students.")


def describe_enrolled(enrolled: "Enrolled") -> None:
    say_some("Added to the roster", [person.who for person in enrolled.added])
    say_some(
        "In the roster, but not in this file (`rlcourse roster --remove` is for those who left)",
        [person.who for person in enrolled.absent],
    )
    if enrolled.teams or enrolled.times:
        say(f"Took {enrolled.teams} teams and {enrolled.times} times of submission.")
    if enrolled.has_unused_facts:
        say("The file also has teams or times. To take them, add --assignment NAME.")


def _show(people: "People") -> None:
    for person in sorted(people.persons, key=lambda person: person.id):
        others = [value for value in person.ids.values() if value != person.id]
        teams = [
            f"team {facts.teams[person.id]} in {name}"
            for name, facts in sorted(people.facts.items())
            if person.id in facts.teams
        ]
        say(", ".join([person.who, *others, *teams, *["has left"] * person.has_left]))


def adjust(
    assignment: Annotated[str | None, typer.Argument(help="For example 01_replay.")] = None,
    student: Annotated[str | None, typer.Argument(help="An id, a whole name, or a team.")] = None,
    points: Annotated[float | None, typer.Option(help="Add these, such as 2 or -1.5.")] = None,
    score: Annotated[float | None, typer.Option(help="Make this the final score.")] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Give back what one costly line has cost.")
    ] = False,
    undo: Annotated[int | None, typer.Option(metavar="NUMBER", help="Take one back.")] = None,
    reason: Annotated[str, typer.Option(help="Why. The student reads this.")] = "",
    by: Annotated[str | None, typer.Option(help="Who decided. Default: your user name.")] = None,
) -> None:
    """Change a grade, and record who did so and why. Without a change, list the record."""
    given: dict[Kind, float | None] = {"points": points, "score": score, "undo": undo}
    given["accept"] = 0 if accept else None
    asked = {kind: value for kind, value in given.items() if value is not None}
    if len(asked) > 1 or (reason and not asked):
        raise CourseError("give one of --points, --score, --accept and --undo")
    if not all(map(math.isfinite, asked.values())) or (score or 0) < 0:
        raise CourseError("--points must be a number, and --score a number that is 0 or more")
    if asked and not (assignment and (student or undo is not None)):
        raise CourseError("name the assignment and the student")
    if asked and not reason.strip():
        raise CourseError('say why, with --reason "..."')
    from autograder.course.folder import open_course

    course = open_course(Path.cwd(), *filter(None, [assignment]))
    if assignment and asked:
        [(kind, value)] = asked.items()
        _change(
            course, assignment, student or "", kind, value, reason.strip(), by or getpass.getuser()
        )
    else:
        _list(course, assignment, student)


def _change(
    course: "CourseFolder", name: str, who: str, kind: "Kind", value: float, reason: str, by: str
) -> None:
    from autograder.feedback.writing import refresh
    from autograder.term import adjusting, warnings
    from autograder.term.adjustments import write_adjustments
    from autograder.term.final import Term, open_term

    with course.gradebook() as gradebook:
        term = Term(course, gradebook)
        before = {grade.student_id: grade.shown for grade in term.grades(name)}
        if kind == "undo":
            made = adjusting.undoing(term, name, int(value), reason, by)
        else:
            made = adjusting.adjustment(term, name, who, kind, value, reason, by)
    write_adjustments(course.root, [*term.adjustments, made])
    say(f"Recorded as number {len(term.adjustments) + 1}: {made.effect}.")
    theirs = open_term(course, name).grades_changed_by(made)
    for grade in theirs:
        say(f"  {grade.who}: {before[grade.student_id]} -> {grade.shown} of {grade.max_score:g}")
    for warning in warnings.above_full_marks(theirs):
        say(f"Warning: {warning}")
    refresh(
        course, name, {g.work for g in theirs if g.work and course.feedback(g.work, name).is_dir()}
    )


def _list(course: "CourseFolder", name: str | None, who: str | None) -> None:
    from autograder.term.adjustments import in_force
    from autograder.term.final import Term

    with course.gradebook() as gradebook:
        term = Term(course, gradebook)
        student, counting, lines = who and term.identify(who), in_force(term.adjustments), []
        for number, each in enumerate(term.adjustments, 1):
            theirs = term.grades_changed_by(each)
            ids = {each.student, *(grade.student_id for grade in theirs)}
            if name in (None, each.assignment) and (not student or student in ids):
                whose = ", ".join(grade.who for grade in theirs) or each.student or each.work
                gone = " (taken back)" * (each.kind != "undo" and number not in counting)
                said = f"{each.effect}{gone}, by {each.by} on {each.at[:10]}: {each.reason}"
                lines.append((f"{number}. {each.assignment}, {whose}", said))
    say_list("Adjustments", lines)
    if not lines:
        say("There are no adjustments.")
