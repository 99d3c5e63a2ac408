"""A submission, ready to be graded and shown."""

import itertools
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from autograder.course import editions
from autograder.course.settings import Limits
from autograder.errors import Unreadable
from autograder.intake.cells import Cell, is_experiment, is_test
from autograder.intake.finding import find_work
from autograder.intake.reading import Notebook, parse_script
from autograder.intake.restoring import restore
from autograder.worker.submitted_code import Code

_INNER_PARTS = ("probes", "examples", "example_keys", "running", "time_limit")


@dataclass(frozen=True)
class Submission:
    """`cells` is what the feedback shows. `is_doubtful` if a repair could have cost points.

    `afterthoughts` are the student's own code cells that come first below a final check, by index.
    """

    code: Code
    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_doubtful: bool = False
    needs_review: bool = False
    afterthoughts: list[int] = field(default_factory=list)


def read_submission(path: Path, handout: Notebook, limits: Limits) -> Submission:
    """Read a file, an archive or a folder, and change none of it. Raises Unreadable."""
    submission = _with_files(_read(path, handout, limits), handout.files())
    given = {line for cell in handout.cells for line in cell["source"].split("\n")}
    for source in (*submission.code.cells, *submission.code.modules.values()):
        if any(_reaches_into_checks(line) and line not in given for line in source.split("\n")):
            note = "The code names the inner parts of the checks, which no answer needs."
            return replace(submission, notes=[note, *submission.notes], needs_review=True)
    return submission


def _with_files(submission: Submission, files: dict[str, bytes]) -> Submission:
    """As in nbgrader, the instructor's copy of a file takes the place of the student's."""
    code = submission.code
    own = {name: source for name, source in code.modules.items() if name not in files}
    edited = [
        name
        for name, source in code.modules.items()
        # A script that is the work itself runs as it was handed in.
        if name in files and source not in code.cells and not _is_copy(source, files[name])
    ]
    note = f"These files were edited, and the originals were used: {', '.join(edited)}."
    return replace(
        submission,
        code=replace(code, modules=own, files=files),
        notes=[*submission.notes, *[note] * bool(edited)],
        is_doubtful=submission.is_doubtful or bool(edited),
    )


def _is_copy(source: str, original: bytes) -> bool:
    try:
        return source.split() == parse_script(original).split()
    except Unreadable:  # the original is empty
        return False


def _reaches_into_checks(line: str) -> bool:
    """Code that holds the probes can forge their records."""
    words = set(re.findall(r"\w+", line.partition("#")[0]))
    return "run_case" in words or ("student_kit" in words and not words.isdisjoint(_INNER_PARTS))


def _read(path: Path, handout: Notebook, limits: Limits) -> Submission:
    work = find_work(path, handout, limits)
    notes, needs_review = [*work.doubts, *work.notes], bool(work.doubts)
    if isinstance(work.content, str):
        code = Code([work.content], is_script=True, modules=work.modules)
        return Submission(code, shown_alone(work.content, handout), notes, False, needs_review)

    restored = restore(work.content, handout)
    code = replace(notebook_code(restored.cells), modules=work.modules)
    notes += restored.notes
    added = editions.ADDED.get(work.content.assignment or "")
    if added and work.content.edition < handout.edition:
        notes.insert(0, f"The notebook is from an earlier edition, which did not ask for {added}.")
        needs_review = True
    later = _afterthoughts(restored.cells, handout)
    return Submission(code, restored.cells, notes, restored.is_doubtful, needs_review, later)


def _afterthoughts(cells: list[Cell], handout: Notebook) -> list[int]:
    """A student may have seen the last `check_all`, or only the last exercise's check."""
    given = {"", *(cell["source"].strip() for cell in handout.cells)}
    below_test: list[int] = []
    below_summary: list[int] = []
    runnable = itertools.count()
    for cell in cells:
        if is_test(cell):
            below_test, below_summary = [], []
        elif _is_run(cell):
            at, source = next(runnable), cell["source"].strip()
            if source not in given and not is_experiment(cell):
                below_test.append(at)
                below_summary.append(at)
            if source.startswith("check_all("):
                below_summary = []
    return sorted({*below_test[:1], *below_summary[:1]}, reverse=True)


def _is_run(cell: Cell) -> bool:
    return cell["cell_type"] == "code" and not is_test(cell)


def notebook_code(cells: list[Cell]) -> Code:
    runnable = list(filter(_is_run, cells))
    experiments = [at for at, cell in enumerate(runnable) if is_experiment(cell)]
    return Code([cell["source"] for cell in runnable], experiments=experiments)


def shown_alone(script: str, handout: Notebook) -> list[Cell]:
    """Return a script, if there is one, followed by the cells that carry points."""
    rest = restore(Notebook([], None), handout).cells
    graded = [cell for cell in rest if cell["metadata"]["nbgrader"].get("grade")]
    shown = {"cell_type": "code", "id": "script", "metadata": {}, "source": script}
    return [*[shown | {"execution_count": None, "outputs": []}] * bool(script), *graded]
