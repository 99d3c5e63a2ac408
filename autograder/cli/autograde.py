"""`rlcourse autograde`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder import settings
from autograder.cli.console import errors_as_messages, out, progress_bar
from autograder.cli.grade import AssignmentName, DeviceOption, Scheduler
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.classroom.autograding import Graded

_MOST_JOBS_BY_DEFAULT = 8  # each may take the memory limit


def autograde(
    assignment: AssignmentName,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Students at a time. Default: one a core, up to 8.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Regrade unchanged work too.")] = False,
    student: Annotated[str, typer.Option(help="One id, or a pattern.")] = "*",
    device: DeviceOption = None,
    scheduler: Scheduler = None,
) -> None:
    """Grade what is new or changed into nbgrader's gradebook, and write the feedback."""
    with errors_as_messages(), progress_bar() as progress:
        task = progress.add_task(f"Grading {assignment}", total=None)
        course = settings.find_course(Path.cwd())
        if course is None:
            raise CourseError("run this in a course folder; `rlcourse init DIR` makes one")
        from autograder.classroom import autograding, pages, wording

        converter = pages.stock_autograde(course, assignment, student, force)
        job = autograding.Autograding(converter, assignment, device=device and device.value)
        progress.update(task, total=len(job.students))
        writer = pages.FeedbackWriter(converter)
        jobs = jobs or min(os.cpu_count() or 1, _MOST_JOBS_BY_DEFAULT)
        fresh, faults, moved, to_look_at = 0, 0, list[str](), list[str]()
        for graded in job.run(jobs, scheduler):
            writer.write(graded)
            fresh += graded.result is not None
            faults += _is_fault(graded)
            moved += [wording.change(graded)] * wording.has_moved(graded)
            to_look_at += [wording.line(graded)] * bool(graded.concerns)
            progress.advance(task)
    out.print(f"{assignment}: graded {fresh}, and {len(job.students) - fresh} had not changed.")
    out.print(f"Feedback is in {course / converter.coursedir.feedback_directory}.")
    for title, lines in (("Grades that moved", moved), ("Needs a look", to_look_at)):
        if lines:
            out.print("\n  ".join([f"\n{title}:", *sorted(lines)]))
    if faults:
        raise typer.Exit(1)


def _is_fault(graded: "Graded") -> bool:
    return graded.result is not None and graded.result.status == "error"
