"""Runs an assignment's notebook with the reference in it, for its checks, figures and plots."""

import copy
import os
import tempfile
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from nbformat import NotebookNode

from autograder.course import layout
from autograder.errors import CourseError
from autograder.files.replacing import replace_file
from autograder.handout import kit, notebooks, supporting
from autograder.intake.cells import is_code_answer, nbgrader_field, without_markers
from autograder.intake.reading import read_course_notebook

_WIDGET = "application/vnd.jupyter.widget-view+json"  # a progress bar, which dies with its kernel


def executed(assignment: str, course: Path) -> NotebookNode:
    """Return the worked notebook with its outputs. It holds the code answers, but no rubric."""
    return with_outputs(with_code_answers(assignment, course), assignment, course)


def with_code_answers(assignment: str, course: Path) -> NotebookNode:
    """Start from the student's notebook, so that hidden tests and rubrics never get in."""
    notebook = notebooks.released(assignment, course)
    path = layout.solution_notebook(assignment, course)
    cells = read_course_notebook(path).cells
    answers = {nbgrader_field(cell, "grade_id"): cell["source"] for cell in cells}
    for cell in filter(is_code_answer, notebook.cells):
        if (name := nbgrader_field(cell, "grade_id")) not in answers:
            raise CourseError(f"{path} has no cell {name}, which the student's notebook has")
        cell["source"] = without_markers(answers[name]).rstrip()
    return notebook


def with_outputs(notebook: NotebookNode, assignment: str, course: Path) -> NotebookNode:
    """Run every cell in a real kernel, beside the files that a student has and no others."""
    notebook = copy.deepcopy(notebook)
    files = kit.kit_files([assignment], course)
    files.update(supporting.beside(layout.student_notebook(assignment, course)))
    # Without folders to search, the only kernel is this Python's.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        for name, data in files.items():
            replace_file(Path(scratch, name), data)
        client = NotebookClient(
            notebook,
            kernel,
            record_timing=False,
            coalesce_streams=True,
            store_widget_state=False,
            startup_timeout=300,
            extra_arguments=["--log-level=ERROR"],
        )
        try:
            client.execute(cwd=scratch, env=os.environ | {"TQDM_DISABLE": "1"}, cleanup_kc=True)
        except (CellExecutionError, DeadKernelError) as error:
            ran = [cell for cell in notebook.cells if cell.get("execution_count")]
            start = ran[-1].source.partition("\n")[0] if ran else ""
            cause = (
                f"{error.ename}: {error.evalue}" if isinstance(error, CellExecutionError) else error
            )
            raise CourseError(
                f"the solution of {assignment} fails in the cell that starts `{start}`: {cause}"
            ) from error
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [
                output
                for output in cell.outputs
                # A warning names paths of this machine.
                if output.get("name") != "stderr" and _WIDGET not in output.get("data", {})
            ]
    return notebook
