"""What every subcommand prints with."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import Progress

from autograder.errors import CourseError

# Without markup, a file name or a student's text stays text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (CourseError, OSError) as error:
        err.print(f"Error: {error}", style="red")
        raise typer.Exit(1) from error


def escape_missing_letters() -> None:
    """A name in any script must not fail on a console that lacks its letters."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Python does this for stderr only
        sys.stdout.reconfigure(errors="backslashreplace")
    # It has done its work here, and would override -X utf8 in the nbgrader whose log we read.
    os.environ.pop("PYTHONIOENCODING", None)


def progress_bar() -> Progress:
    return Progress(console=err, transient=True, disable=not err.is_terminal)
