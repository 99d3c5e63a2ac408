"""The forms of a student's notebook: beside the kit, with the kit inside, and for Colab."""

import base64
import copy
import io
import lzma
import zipfile
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from autograder.course import layout
from autograder.errors import CourseError, Unreadable
from autograder.files.text import decode
from autograder.handout import figures, kit
from autograder.intake.cells import KIT_CELL_START, is_answer, nbgrader_field
from autograder.intake.reading import read_notebook

# The packed line stands apart, so that no traceback quotes it.
_KIT_CELL = """\
{start} {{ display-mode: "form" }}
# Run this first, and again after a restart. It unpacks the self-checks, and downloads nothing.
_PACKED_KIT = "{packed}"


def _unpack_kit():
    import base64, io, lzma, sys, tempfile, zipfile

    folder = tempfile.mkdtemp(prefix="student_kit_")
    zipfile.ZipFile(io.BytesIO(lzma.decompress(base64.b64decode(_PACKED_KIT)))).extractall(folder)
    sys.path.insert(0, folder)
    print("student_kit is ready.")
    if "google.colab" in sys.modules:
        print("Unless this notebook is in your Drive, keep your work: File > Save a copy in Drive.")


_unpack_kit()"""


def released(assignment: str, course: Path) -> NotebookNode:
    """Return the course's notebook without outputs. Refuse one in which a stub was filled in."""
    path = layout.student_notebook(assignment, course)
    remedy = f"`nbgrader generate_assignment {assignment} --force` makes it anew."
    try:
        notebook: NotebookNode = nbformat.reads(decode(path.read_bytes()).text, 4)
        nbformat.validate(notebook)
    except (ValueError, nbformat.ValidationError) as error:
        raise CourseError(f"{path} is no valid notebook. {remedy}") from error
    regions = _solution_regions(assignment, course)
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        cell.outputs, cell.execution_count = [], None
        name = nbgrader_field(cell, "grade_id")
        if is_answer(cell) and cell.source.count("NotImplementedError") < regions.get(name, 1):
            raise CourseError(f"{path} has an answer in its cell {name}. {remedy}")
    return notebook


def title(notebook: NotebookNode) -> str:
    heading: str = notebook.cells[0].source.partition("\n")[0] if notebook.cells else ""
    return heading[2:] if heading.startswith("# ") else ""


def _solution_regions(assignment: str, course: Path) -> dict[str, int]:
    try:
        cells = read_notebook(layout.solution_notebook(assignment, course)).cells
    except Unreadable:
        return {}
    return {
        nbgrader_field(cell, "grade_id"): max(1, cell["source"].count("BEGIN SOLUTION"))
        for cell in filter(is_answer, cells)
    }


def with_kit(notebook: NotebookNode, assignment: str, course: Path) -> NotebookNode:
    """Put the kit into a collapsed cell above the first code cell. Grading drops that cell."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name, data in kit.kit_files([assignment], course).items():
            files.writestr(zipfile.ZipInfo(name), data)  # undated, so that a rerun changes nothing
    packed = base64.b64encode(lzma.compress(archive.getvalue())).decode()
    cell = new_code_cell(
        _KIT_CELL.format(start=KIT_CELL_START, packed=packed),
        id="packed-kit",
        metadata={"cellView": "form", "jupyter": {"source_hidden": True}, "editable": False},
    )
    single = copy.deepcopy(notebook)
    kinds = [each.cell_type for each in single.cells]
    single.cells.insert(kinds.index("code") if "code" in kinds else 0, cell)
    return single


def for_colab(notebook: NotebookNode, assignment: str, course: Path) -> NotebookNode:
    single = with_kit(notebook, assignment, course)
    single.metadata.update(accelerator="GPU", colab={"gpuType": "T4", "toc_visible": True})
    for cell in single.cells:
        cell.metadata.id = cell.id  # where Colab keeps it
        if cell.cell_type == "markdown":
            cell.source = figures.as_png(cell.source, assignment)
    return single


def to_bytes(notebook: NotebookNode) -> bytes:
    return f"{nbformat.writes(notebook)}\n".encode()
