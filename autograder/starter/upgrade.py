"""Brings a course's lessons to the installed kit. An assignment changes wholly, or not at all."""

import contextlib
import glob
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from autograder.build import generate, release
from autograder.course import layout
from autograder.course.backups import Backup
from autograder.course.folder import course_at
from autograder.errors import CourseError
from autograder.files.replacing import remove_file, replace_file
from autograder.grading import catalog
from autograder.intake.cells import nbgrader_field
from autograder.intake.reading import parse_notebook, read_text
from autograder.starter import lesson_base, merging
from autograder.starter.lesson_base import Base, digest, lesson_texts

_OUTDATED = "The lesson or the kit has changed since the last run, so the conflicts are shown anew."


@dataclass(frozen=True)
class Outcome:
    """`files` are those that change. `drafts` are files in conflicts/ that need the instructor."""

    assignment: str
    state: Literal["current", "upgraded", "added", "removed", "submitted", "conflict", "failed"]
    files: Sequence[Path] = ()
    drafts: dict[Path, str] = field(default_factory=dict)
    note: str = ""


@dataclass
class _Merged:
    """Each key is a file's path in `solutions/NAME/`."""

    texts: dict[str, str]
    drafts: dict[str, str]  # a digest of the sources, for each text that is neither side's own
    unsettled: list[str]


class Upgrade:
    def __init__(
        self,
        root: Path,
        dry_run: bool = False,
        with_submissions: bool = False,
        prefer: merging.Side | None = None,
    ) -> None:
        self._root, self._course = root, course_at(root)
        self._dry_run, self._with_submissions, self._prefer = dry_run, with_submissions, prefer
        self.backup = Backup(root)

    def run(self, asked: Sequence[str] = ()) -> Iterator[Outcome]:
        # Ours go first, since a course's own lesson may take a cell from them.
        known = list(dict.fromkeys([*catalog.names(), *catalog.names(self._root)]))
        for name in sorted(set(asked) - set(known)):
            raise CourseError(f"there is no assignment {name!r}; there are: {', '.join(known)}")
        with tempfile.TemporaryDirectory() as scratch:
            # Lessons are built in a copy first, so one that fails never reaches the course.
            self._copy = Path(scratch)
            if (graders := self._root / catalog.GRADERS).is_dir():
                shutil.copytree(graders, self._copy / graders.name, copy_function=shutil.copyfile)
            for name in known:
                self._stage(name, lesson_texts(self._root, name))
            for name in known:
                if name in asked or not asked:
                    yield self._try(name, is_asked=name in asked)

    def _try(self, name: str, is_asked: bool) -> Outcome:
        try:
            outcome = self._upgrade(name, is_asked)
        except CourseError as error:
            outcome = Outcome(name, "failed", note=str(error))
        if outcome.state not in ("upgraded", "added"):
            self._stage(name, lesson_texts(self._root, name))
        return replace(outcome, note=outcome.note.replace(str(self._copy), str(self._root)))

    def _upgrade(self, name: str, is_asked: bool) -> Outcome:
        recorded = lesson_base.read(self._root, name)
        base = recorded or Base()
        mine, kit = lesson_texts(self._root, name), lesson_texts(layout.ROOT, name)
        is_new = layout.LESSON not in mine
        is_unfinished = base.writing is not None
        if is_new and not (kit and (is_asked or is_unfinished or not recorded)):
            return Outcome(name, "removed")
        if not self._with_submissions and self._has_submissions(name):
            return Outcome(name, "submitted")

        merged = self._merge(name, base, mine, kit)
        if merged.unsettled:
            is_outdated = any(base.drafts.get(k, d) != d for k, d in merged.drafts.items())
            note = _OUTDATED if is_outdated else ""
            return Outcome(name, "conflict", [], self._put_drafts(name, base, merged), note)
        self._stage(name, merged.texts)
        try:
            built = generate.generated_files(self._copy, [name])
        except CourseError as error:
            drafts = {} if self._prefer else self._put_drafts(name, base, merged)
            return Outcome(name, "failed", drafts=drafts, note=str(error))

        folder = self._root / layout.SOLUTIONS / name
        changes = {
            folder / key: merged.texts.get(key)
            for key in sorted(mine | merged.texts)
            if merged.texts.get(key) != mine.get(key)
        }
        files = {self._root / path.relative_to(self._copy): text for path, text in built.items()}
        if changes or not all(map(generate.is_built_from_the_same, files, files.values())):
            changes |= {path: text for path, text in files.items() if generate.is_stale(path, text)}
            self._refuse_losses(name, [*changes], files[layout.solution_notebook(name, self._root)])
        if not self._dry_run:
            if changes or is_unfinished:
                writing = {
                    key: (digest(text), kit.get(key, "")) for key, text in merged.texts.items()
                }
                self._write(name, base, changes, writing)
            self._drop_drafts(name)
            if base != Base(texts=kit) or changes:
                lesson_base.write(self._root, name, Base(texts=kit))
        if not (changes or is_unfinished):
            return Outcome(name, "current")
        return Outcome(name, "added" if is_new else "upgraded", files=[*changes])

    def _merge(self, name: str, base: Base, mine: dict[str, str], kit: dict[str, str]) -> _Merged:
        merged = _Merged(kit | mine, {}, [])
        for key in sorted(kit.keys() & mine.keys()):
            sources = base.texts.get(key, ""), mine[key], kit[key]
            text = merging.merge(*sources, self._prefer)
            draft = self._root / layout.CONFLICTS / name / key
            has_draft = draft.is_file() and base.drafts.get(key) == digest(*sources)
            if has_draft:
                written = read_text(draft)
                if not (self._prefer and merging.has_markers(written, *sources)):
                    text = written
            merged.texts[key] = text
            if has_draft or text not in sources:
                merged.drafts[key] = digest(*sources)
            if merging.has_markers(text, *sources):
                merged.unsettled.append(key)
        # A figure that one side deleted is gone, unless it was edited or the lesson shows it.
        for key in (kit.keys() ^ mine.keys()) & base.texts.keys():
            is_edited = key in mine and mine[key] != base.texts[key]
            is_shown = key in merged.texts[layout.LESSON]
            if key.startswith(layout.FIGURES) and not (is_edited or is_shown):
                del merged.texts[key]
        return merged

    def _put_drafts(self, name: str, base: Base, merged: _Merged) -> dict[Path, str]:
        """A draft holds the instructor's work. Only one whose sources have changed is replaced."""
        folder = self._root / layout.CONFLICTS / name
        keys = merged.unsettled or merged.drafts
        fresh = {
            key: merged.drafts[key]
            for key in keys
            if base.drafts.get(key) != merged.drafts[key] or not (folder / key).is_file()
        }
        if fresh and not self._dry_run:
            for key in fresh:
                self.backup.keep(folder / key)
                replace_file(folder / key, merged.texts[key].encode())
            lesson_base.write(self._root, name, replace(base, drafts=base.drafts | fresh))
        return {folder / key: merged.texts[key] for key in keys}

    def _drop_drafts(self, name: str) -> None:
        if (folder := self._root / layout.CONFLICTS / name).is_dir():
            self.backup.keep(*folder.rglob("*"))
            shutil.rmtree(folder)
            with contextlib.suppress(OSError):
                folder.parent.rmdir()

    def _stage(self, name: str, texts: dict[str, str]) -> None:
        folder = self._copy / layout.SOLUTIONS / name
        shutil.rmtree(folder, ignore_errors=True)
        for key, text in texts.items():
            replace_file(folder / key, text.encode())

    def _has_submissions(self, name: str) -> bool:
        directories = self._course.directories
        exchange = self._root / directories.config.Exchange.get("root", "")
        uncollected = (exchange / directories.course_id / "inbound").glob(
            f"*+{glob.escape(name)}+*"
        )
        return bool(self._course.students_with_work(name) or self._graded(name) or any(uncollected))

    def _graded(self, name: str) -> set[str]:
        """Return the ids of the assignment's cells, if the gradebook has grades for them."""
        with self._course.gradebook() as book:
            graded = (a for a in book.assignments if a.name == name and a.submissions)
            return {cell.name for a in graded for each in a.notebooks for cell in each.source_cells}

    def _refuse_losses(self, name: str, replaced: list[Path], solution: str) -> None:
        if edited := generate.edited_by_hand(replaced):
            raise CourseError(
                f"edited by hand: {', '.join(map(str, edited))}. Move the edits into "
                f"{layout.LESSON}, run `rlcourse build {name} --force`, and upgrade again."
            )
        cells = parse_notebook(solution.encode()).cells
        ids = {nbgrader_field(cell, "grade_id") for cell in cells} - {None}
        if (graded := self._graded(name)) and graded != ids:
            raise CourseError(
                "it has grades, so nbgrader lets no cell come or go, as these would: "
                f"{', '.join(sorted(graded ^ ids))}. Upgrade it next term."
            )

    def _write(
        self,
        name: str,
        base: Base,
        changes: dict[Path, str | None],
        writing: dict[str, tuple[str, str]],
    ) -> None:
        """The record comes first, so that another run can tell which files were replaced."""
        self.backup.keep(*changes)
        if base.texts:  # a new assignment has nothing to keep
            self.backup.put(lesson_base.path(self._root, name), base.to_bytes())
        lesson_base.write(self._root, name, replace(base, writing=writing))
        for path, text in changes.items():
            if text is None:
                remove_file(path)
            else:
                replace_file(path, text.encode())
        release.enter_in_gradebook(self._root, name)
