"""The course that a command is run in, with its folders and gradebook where nbgrader has them."""

import glob
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory

from autograder.course import layout, settings
from autograder.errors import CourseError


class CourseFolder:
    def __init__(self, directories: CourseDirectory) -> None:
        self.directories = directories
        self.root = Path(directories.root)

    def gradebook(self) -> Gradebook:
        return Gradebook(self.directories.db_url, self.directories.course_id)

    def assignments(self) -> list[str]:
        with self.gradebook() as gradebook:
            return sorted(assignment.name for assignment in gradebook.assignments)

    def submitted(self, student: str, assignment: str) -> Path:
        return self._path(self.directories.submitted_directory, student, assignment)

    def autograded(self, student: str, assignment: str) -> Path:
        return self._path(self.directories.autograded_directory, student, assignment)

    def feedback(self, student: str, assignment: str) -> Path:
        return self._path(self.directories.feedback_directory, student, assignment)

    def students_with_work(self, assignment: str) -> set[str]:
        """nbgrader's `directory_structure` may put a student's id anywhere in the path."""
        before, _, after = str(self.submitted("\0", assignment)).partition("\0")
        pattern = f"{glob.escape(before)}*{glob.escape(after)}"
        found = glob.glob(pattern, include_hidden=True)  # noqa: PTH207
        return {f.removeprefix(before).removesuffix(after) for f in found if Path(f).is_dir()}

    def released(self) -> set[str]:
        folders = (self.root / self.directories.release_directory).glob("*")
        return {folder.name for folder in folders if folder.is_dir()}

    def _path(self, step: str, student: str, assignment: str) -> Path:
        return Path(self.directories.format_path(step, student, assignment))


def course_at(root: Path) -> CourseFolder:
    config = layout.load_config(root)
    config.CourseDirectory.setdefault("root", str(root))
    return CourseFolder(CourseDirectory(config=config))


def open_course(start: Path, *assignments: str) -> CourseFolder:
    """Open the course that `start` is in, which must have the assignments."""
    course = course_at(settings.require_course(start, layout.CONFIG))  # these need no seed
    known = course.assignments()
    for name in assignments:
        if name not in known:
            raise CourseError(
                f"the gradebook has no assignment {name!r}; it has: {', '.join(known) or 'none'}."
                " `nbgrader generate_assignment NAME --force` adds one."
            )
    return course
