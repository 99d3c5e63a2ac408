"""Takes our assignments over from nbgrader's Autograde, and mends how it searches folders.

nbgrader has no setting for either. It looks for `*.ipynb` before any plug-in runs, so it would
never see a zip or a script, and it reads brackets in a name as a pattern.
"""

import fnmatch
import glob
import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NoReturn

import nbgrader.apps.api
import nbgrader.apps.autogradeapp
import nbgrader.apps.generateassignmentapp
import nbgrader.apps.generatefeedbackapp
import nbgrader.utils
from nbgrader.converters import Autograde, BaseConverter, NbGraderException

from autograder.course import layout, settings
from autograder.errors import CourseError
from autograder.grading import catalog
from autograder.nbgrader_plugins.feedback import CourseFeedback
from autograder.nbgrader_plugins.generating import CourseGenerate
from autograder.worker.launchers import CAN_FORK, Forker

_stock_search = BaseConverter.init_notebooks


def require_sound_config(converter: Any) -> None:
    try:
        layout.load_config(Path(converter.coursedir.root))
    except CourseError as error:
        refuse(converter, str(error))


def refuse(converter: Any, cause: str) -> NoReturn:
    converter.log.error("Nothing was graded: %s", cause)
    raise NbGraderException(cause)


class CourseAutograde(Autograde):  # type: ignore[misc]
    """Grades our assignments, and leaves an instructor's ordinary ones to nbgrader."""

    def start(self) -> None:
        require_sound_config(self)
        pattern, root = self.coursedir.assignment_id, Path(self.coursedir.root)
        ours = fnmatch.filter(catalog.names(root), pattern)
        if ours != [pattern]:
            from autograder.classroom.folders import of_class

            ours = [name for name in ours if of_class(self.coursedir, name)]
        if ours and not (root / settings.FILE_NAME).exists():
            self.log.warning("There is no %s here, so the seed is the default", settings.FILE_NAME)
        with ExitStack() as stack:
            if CAN_FORK and ours[1:]:  # so that their workers have one warm parent
                stack.enter_context(closing(Forker()))
            failed = [name for name in ours if not self._grade(name)]
        if not ours or (ours != [pattern] and self._others()):
            super().start()
        if failed:
            raise NbGraderException(f"Some work on {', '.join(failed)} was not graded.")

    def init_notebooks(self) -> None:
        super().init_notebooks()
        self.assignments = self._others()
        for name in sorted({Path(folder).name for folder in self.assignments}):
            if _needs_our_graders(name, Path(self.coursedir.root)):
                graders = f"{catalog.GRADERS}/test_{name}.py"
                self.log.error("%s was built with %s, which is missing", name, graders)
                raise NbGraderException(f"Nobody's work on {name} was graded.")

    def _others(self) -> dict[str, list[str]]:
        ours = set(catalog.names(Path(self.coursedir.root)))
        return {f: found for f, found in _search(self).items() if Path(f).name not in ours}

    def _grade(self, name: str) -> bool:
        from autograder.classroom import autograding

        sound = True
        try:
            for graded in autograding.Autograding(self, name).run():
                level = logging.WARNING if graded.concerns else logging.INFO
                self.log.log(level, "%s", graded.describe())
                sound &= graded.result is None or graded.result.status != "error"
        except (CourseError, OSError) as error:
            self.log.error("%s", error)
            return False
        return sound


def _needs_our_graders(name: str, course: Path) -> bool:
    """nbgrader alone would grade such a notebook by its public self-checks, or give it 0."""
    from autograder.intake.reading import read_notebook

    try:
        return read_notebook(layout.student_notebook(name, course)).assignment == name
    except CourseError:
        return False


def _search(converter: Any) -> dict[str, list[str]]:
    coursedir = converter.coursedir
    template = glob.escape(converter._format_source("\0assignment", "\0student"))
    student = coursedir.student_id
    if Path(converter._format_source(coursedir.assignment_id, student)).is_dir():
        student = glob.escape(student)
    pattern = template.replace("\0assignment", coursedir.assignment_id).replace(
        "\0student", student
    )
    # Joined as text, since nbgrader matches a regular expression that keeps a "." in the path.
    inside = f"{Path('/')}{coursedir.notebook_id}.ipynb"
    found = {f: glob.glob(glob.escape(f) + inside) for f in glob.glob(pattern)}  # noqa: PTH207
    return {folder: notebooks for folder, notebooks in found.items() if notebooks}


def _init_notebooks(converter: Any) -> None:
    converter.notebooks, converter.assignments = [], _search(converter)
    if not converter.assignments:
        _stock_search(converter)  # for its error message


def _is_ignored(filename: str, ignore_globs: list[str] | None = None) -> bool:
    """nbgrader's own ignores nothing in a path with brackets, and so releases model answers."""
    return any(fnmatch.fnmatch(Path(filename).name, pattern) for pattern in ignore_globs or ())


def _without_control_characters(record: logging.LogRecord) -> bool:
    """A student's id or file name must not steer the terminal."""
    text = record.getMessage()
    record.msg = "".join(c if c.isprintable() or c in "\n\t" else " " for c in text)
    record.args = ()
    return True


def install() -> None:
    BaseConverter.init_notebooks = _init_notebooks
    nbgrader.utils.is_ignored = _is_ignored
    nbgrader.apps.autogradeapp.Autograde = nbgrader.apps.api.Autograde = CourseAutograde
    nbgrader.apps.generatefeedbackapp.GenerateFeedback = CourseFeedback
    nbgrader.apps.api.GenerateFeedback = CourseFeedback
    nbgrader.apps.generateassignmentapp.GenerateAssignment = CourseGenerate
    nbgrader.apps.api.GenerateAssignment = CourseGenerate
    for app in ("AutogradeApp", "GenerateFeedbackApp"):
        logging.getLogger(app).addFilter(_without_control_characters)
