"""The `rlcourse` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
import sys
from importlib import metadata
from typing import Annotated

import typer

from autograder.cli import (
    checking,
    console,
    exporting,
    grading,
    later,
    lms,
    making,
    marking,
    people,
    similar,
)
from autograder.course.nbgrader_command import UNUSED_PACKAGE

app = typer.Typer(
    help="Jupyter assignments on deep RL's data path, with an autograder that names the mistake.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"rlcourse {metadata.version('rlcourse')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    console.escape_missing_letters()
    gc.set_threshold(20_000)  # at the default, a fifth of the start-up goes to looking for garbage
    sys.modules.setdefault(UNUSED_PACKAGE, None)  # type: ignore[arg-type]


for command in (
    making.demo,
    making.init,
    making.build,
    making.handout,
    grading.grade,
    people.roster,
    lms.import_,
    grading.autograde,
    marking.mark,
    people.adjust,
    lms.report,
    similar.similar,
    exporting.export,
    making.gradescope,
    later.upgrade,
    checking.mutate,
    checking.doctor,
):
    name = command.__name__.removesuffix("_")  # import is a keyword
    app.command(name)(console.errors_as_messages()(command))
