"""The worked notebook that students get after the deadline."""

from collections.abc import Sequence
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from autograder.classroom.questions import questions
from autograder.course import layout
from autograder.course.folder import course_at
from autograder.errors import CourseError
from autograder.files.replacing import replace_file
from autograder.handout import executed, leaks, notebooks
from autograder.handout.folder import reaching_students
from autograder.intake.cells import is_answer, nbgrader_field

_BANNER = (
    "> **Worked solution of {name}.** Compare it with your own work. Do not hand it in, and do not "
    "pass it on. Other correct answers earn the same points, and your plots may differ a little."
)
_NO_MODEL = "*There is no model answer for this question.*"


def target(assignment: str, folder: Path) -> Path:
    return folder / f"{assignment}_solutions.ipynb"


def check_folder(assignments: Sequence[str], folder: Path, course: Path) -> None:
    """Nothing is ever overwritten, and no solution lands where a handout is made from."""
    if folder.exists() and not folder.is_dir():
        raise CourseError(f"{folder} is a file; name a folder")
    if place := reaching_students(folder, [course / layout.ASSIGNMENTS, course / layout.SOLUTIONS]):
        raise CourseError(
            f"students get what is in {place} before the deadline; name a folder outside it"
        )
    for name in assignments:
        if target(name, folder).exists():
            raise CourseError(f"{target(name, folder)} exists; delete it, or name another folder")


def write(assignment: str, folder: Path, course: Path) -> list[str]:
    """Run the notebook and write it. Return the questions that got no model answer."""
    notebook = executed.with_code_answers(assignment, course)
    # Without a **Rubric.** part, nothing tells which of the words are for markers only.
    models = {
        question.id: question.model
        for question in questions(course_at(course), assignment)
        if question.model and (question.items or question.guidance)
    }
    answers = list(filter(is_answer, notebook.cells))
    written = {nbgrader_field(c, "grade_id"): c for c in answers if c["cell_type"] == "markdown"}
    for name, cell in written.items():
        cell["source"] = f"**Model answer.** {models[name]}" if name in models else _NO_MODEL
    solved = {assignment: "\n".join(cell["source"] for cell in answers)}
    path = target(assignment, folder)

    def checked(version: NotebookNode) -> bytes:
        data = notebooks.to_bytes(version)
        leaks.refuse_leaks({path.name: data}, [assignment], course, solved)
        return data

    checked(notebook)  # now too, since the experiments take minutes
    notebook = executed.with_outputs(notebook, assignment, course)
    notebook.cells.insert(0, new_markdown_cell(_BANNER.format(name=assignment), id="solutions"))
    notebook.metadata.pop("rlcourse", None)
    for cell in notebook.cells:  # so that no tool takes it for the notebook to fill in
        for key in ("nbgrader", "editable", "deletable"):
            cell.metadata.pop(key, None)
    replace_file(path, checked(notebooks.for_colab(notebook, assignment, course)))
    return sorted(written.keys() - models.keys())
