"""The subcommands that test the grading itself: doctor and mutate."""

import json
import platform
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from autograder.cli.arguments import Assignments, DeviceOption, course_or_kit
from autograder.cli.console import err, out, progress_bar
from autograder.course import editions, layout, settings
from autograder.course.settings import Options
from autograder.errors import CourseError

_PACKAGES = ("rlcourse", "torch", "numpy", "gymnasium", "nbgrader", "ipython")


def doctor(assignments: Assignments = None, device: DeviceOption = None) -> None:
    """Show versions, the GPU and the active protections, and grade each solution notebook."""
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES)
    out.print(f"Python {platform.python_version()} on {platform.platform()}\n{versions}")
    import torch

    from autograder.grading import catalog
    from autograder.grading.grader import Grader
    from autograder.worker.confinement import PROTECTIONS

    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "none"
    course = settings.find_course(Path.cwd())
    options = Options.of_course(course or layout.ROOT, device=device and device.value)
    out.print(f"GPU: {gpu}; grading uses: {options.device}")
    out.print(f"Course: {course or 'none here, so the seed is 0'}")
    out.print("Limits: " + ", ".join(f"{k} {v:g}" for k, v in vars(options.limits).items()))

    healthy = True
    names = assignments or catalog.names(course)
    with Grader.with_options(names[0], options) as grader:
        off = grader.protections_off()
    out.print("\nStudent code")
    for protection, promise in PROTECTIONS.items():
        why = f" ({off[protection]})" if protection in off else ""
        out.print(f"  {'OFF' if why else 'on '}  {promise}{why}")
    out.print("\nThe solutions earn")
    for name in names:
        solution = layout.solution_notebook(name, options.course)
        with Grader.with_options(name, options) as grader:
            result = grader.grade_file(
                solution if solution.is_file() else layout.solution_notebook(name)
            ).weighted(grader.handout.cells)
        healthy &= result.score == result.max_score
        score = "no grade" if result.score is None else f"{result.score:g}"
        out.print("  ".join(["", name, f"{score} of {result.max_score:g}", *result.notes]))
    if not healthy:
        out.print("A solution lost points, so grades made here cannot be trusted.", style="red")
        raise typer.Exit(1)


def mutate(
    assignments: Assignments = None,
    jobs: Annotated[int, typer.Option(min=1, help="Mutants to grade at a time.")] = 1,
    sample: Annotated[
        int | None, typer.Option(min=1, help="Try only this many in each assignment.")
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="TEXT", help="Try only those whose name holds this text.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print each mutant's fate.")] = False,
) -> None:
    """Grade mechanical mutants of the answers, and list those that the graders miss.

    Exits with 1 if one survives without a listed reason.
    """
    with progress_bar() as progress, ThreadPoolExecutor(jobs) as threads:
        from autograder.grading import catalog
        from autograder.grading.grader import Grader
        from autograder.mutation import reasons, tally
        from autograder.mutation.trial import Trial, mutants_of

        course = course_or_kit()
        options = Options.of_course(course)
        handed_out = [
            n for n in catalog.names(course) if layout.student_notebook(n, course).exists()
        ]
        tallies = []
        for name in assignments or handed_out:
            listed = reasons.read(name, course)
            with Grader.with_options(name, options) as grader:
                chosen = [m for m in mutants_of(grader.assignment, sample) if only in m.name]
                latest = catalog.load(name, course, editions.LATEST)  # the list is for all editions
                existing = {mutant.name for mutant in mutants_of(latest)}
                for stale in sorted(listed.keys() - existing):
                    err.print(f"Warning: {name} has no such mutant as the listed {stale}")
                trial = Trial(grader, course)
                safe = [mutant for mutant in chosen if mutant.symbol not in trial.left_out]
                left_out = sorted({mutant.symbol for mutant in chosen}.intersection(trial.left_out))
                fates = progress.track(threads.map(trial.fate, safe), len(safe), description=name)
                tallies.append(tally.Tally(name, list(fates), listed, left_out))
    if not any(each.fates or each.left_out for each in tallies):
        raise CourseError(f"no mutant's name holds {only!r}" if only else "there is no mutant")
    if as_json:
        typer.echo(json.dumps([each.to_json() for each in tallies], indent=2))
    else:
        out.print(tally.describe(tallies))
    raise typer.Exit(any(each.problems for each in tallies))
