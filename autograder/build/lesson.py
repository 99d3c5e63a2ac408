"""Makes a solution notebook from its lesson. docs/architecture.md describes the lesson's markup."""

import base64
import functools
import html
import re
from pathlib import Path
from typing import Any

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from autograder.build import guards
from autograder.classroom.questions import sections
from autograder.course import editions, layout
from autograder.errors import CourseError
from autograder.grading import catalog
from autograder.grading.rubric import RENAMED, Assignment, as_points
from autograder.intake.cells import CHECK_ID_PREFIX, EXPERIMENT_TAG, REVEALING_TAG, is_experiment
from autograder.intake.reading import PYTHON_METADATA, read_text

_CHECK = re.compile(r'check\("(\w+)"\)')
_FIGURE = re.compile(rf"!\[([^\]]*)\]\(({layout.FIGURES}/[\w-]+\.svg)\)")


def edition(folder: Path) -> int:
    cells = _parsed(read_text(lesson := folder / layout.LESSON))
    found = next((c.metadata.edition for c in cells if "edition" in c.metadata), editions.FIRST)
    if found not in (editions.FIRST, editions.LATEST):
        raise CourseError(f"{lesson} has edition={found}, which this rlcourse does not know")
    return int(found)


def solution_notebook(assignment: Assignment, folder: Path) -> NotebookNode:
    lesson = folder / layout.LESSON
    cells: list[Any] = []
    for number, cell in enumerate(_parsed(read_text(lesson))):
        make = _code_cell if cell.cell_type == "code" else _markdown_cell
        try:
            made = make(cell, assignment, folder)
        except CourseError as error:
            raise CourseError(f"{lesson}, cell {number + 1}: {error}") from error
        # Ids that do not change from build to build let us find a cell that lost its metadata.
        made.id = made.metadata.get("nbgrader", {}).get("grade_id", f"cell-{number}")
        cells.append(made)
    _add_guards(cells, assignment)

    ids = [cell.id for cell in cells]
    for wanted in {*ids, *(CHECK_ID_PREFIX + exercise.name for exercise in assignment.exercises)}:
        if ids.count(wanted) != 1:
            raise CourseError(f"{lesson} needs one cell {wanted}, and has {ids.count(wanted)}")
    return new_notebook(cells=cells, metadata=PYTHON_METADATA)  # type: ignore[no-any-return]


def _add_guards(cells: list[Any], assignment: Assignment) -> None:
    code = [cell for cell in cells if cell.cell_type == "code"]
    for at, cell in enumerate(code):
        if is_experiment(cell):
            earlier = [each.source for each in code[:at]]
            later = {call[1] for each in code[at:] if (call := _CHECK.match(each.source.strip()))}
            cell.source = guards.guarded(cell.source, earlier, assignment, later)
    metadata = _nbgrader(guards.KIT_CHECK_ID, locked=True)
    first = new_code_cell(guards.kit_check(assignment.name), metadata=metadata)
    first.id = guards.KIT_CHECK_ID
    cells.insert(cells.index(code[0]) if code else 0, first)


@functools.lru_cache
def _parsed(lesson: str) -> list[Any]:
    """A build asks for a lesson again for each cell that another lesson takes from it."""
    return list(jupytext.reads(lesson, "md").cells)


def _nbgrader(grade_id: str, **fields: Any) -> dict[str, Any]:
    roles = dict.fromkeys(("grade", "solution", "locked", "task"), False)
    return {"nbgrader": {"schema_version": 3, "grade_id": grade_id, **roles, **fields}}


def _code_cell(cell: NotebookNode, assignment: Assignment, folder: Path) -> Any:
    if is_experiment(cell):
        tags = [tag for tag in (EXPERIMENT_TAG, REVEALING_TAG) if tag in cell.metadata.tags]
        return new_code_cell(cell.source, metadata={"tags": tags})
    if name := cell.metadata.get("answer"):
        source = _source_of(name, assignment)
        return new_code_cell(source, metadata=_nbgrader(f"answer_{name}", solution=True))
    if name := cell.metadata.get("provided"):
        source = _provided_source(cell, assignment, folder.parents[1])
        return new_code_cell(source, metadata=_nbgrader(name, locked=True))
    if call := _CHECK.fullmatch(cell.source.strip()):
        exercise = assignment.find(call[1])
        if set(cell.metadata) - (set() if exercise.practice else {"points"}):
            raise CourseError("only points=N may mark a check cell, and not one for practice")
        points = as_points(cell.metadata.get("points", exercise.points))
        graded = {} if exercise.practice else {"grade": True, "points": points}
        metadata = _nbgrader(CHECK_ID_PREFIX + exercise.name, locked=True, **graded)
        return new_code_cell(cell.source, metadata=metadata)
    raise CourseError("a code cell is a check, or is marked as answer, provided or experiment")


def _source_of(name: str, assignment: Assignment) -> str:
    if name not in assignment.symbols:
        raise CourseError(f"the graders of {assignment.name} name no class or function {name}")
    return assignment.sources[name].rstrip()


def _provided_source(cell: NotebookNode, assignment: Assignment, root: Path) -> str:
    if names := cell.metadata.get("show"):
        shown = assignment.with_present_names(names).split()
        aliases = [f"{old} = {new}  # its old name" for old, new in RENAMED.items() if new in shown]
        source = "\n\n\n".join([*(_source_of(name, assignment) for name in shown), *aliases])
        if "### BEGIN SOLUTION" in source:
            raise CourseError(f"{names} holds an answer, so it cannot be provided")
        return source
    if other := cell.metadata.get("as_in"):
        home = root if catalog.course_file(other, root) else layout.ROOT
        lesson = layout.solution_notebook(other, home).with_name(layout.LESSON)
        for twin in _parsed(read_text(lesson)):
            if twin.metadata.get("provided") == cell.metadata.provided:
                return _provided_source(twin, catalog.load(other, root), root)
        raise CourseError(f"{other} provides no cell {cell.metadata.provided}")
    return str(cell.source)


def _markdown_cell(cell: NotebookNode, _assignment: Assignment, folder: Path) -> Any:
    if name := cell.metadata.get("question"):
        if "points" not in cell.metadata:
            raise CourseError(f"the question {name} has no points")
        as_points(cell.metadata.points)
        metadata = _nbgrader(name, grade=True, solution=True, points=cell.metadata.points)
        return new_markdown_cell(_model_answer(name, folder), metadata=metadata)

    def embed(figure: re.Match[str]) -> str:
        data = base64.b64encode(read_text(folder / figure[2]).encode()).decode()
        alt = html.escape(" ".join(figure[1].split()))
        return f'<img alt="{alt}" src="data:image/svg+xml;base64,{data}">'

    return new_markdown_cell(_FIGURE.sub(embed, cell.source))


def _model_answer(question: str, folder: Path) -> str:
    """nbgrader replaces the whole of this cell, rubric and all, in the student's notebook."""
    found = sections(read_text(folder / layout.WRITTEN_ANSWERS))
    if question not in found:
        raise CourseError(f"{layout.WRITTEN_ANSWERS} has no section '## {question}'")
    return found[question]
