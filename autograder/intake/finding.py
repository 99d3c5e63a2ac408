"""Picks the work out of whatever a student handed in, by content and never by name alone."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from autograder.course.settings import MB, Limits
from autograder.errors import Unreadable
from autograder.intake.cells import stubs_by_name, stubs_to_fill
from autograder.intake.reading import Notebook, looks_like_json, parse_notebook, parse_script
from autograder.intake.unpacking import File, Unpacker
from student_kit.checks.wording import printable

_SUMMARY_CALL = re.compile(r"""^check_all\(["'](\w+)["']\)""", re.MULTILINE)
_COPY_NUMBER = re.compile(r"(?:\(|-Copy|-|[ _]v)(\d{1,3})\)?(?:\.\w+)*$")
_MAX_NAMED = 4


@dataclass(frozen=True)
class Work:
    """`content` is a notebook, or a script's text. Any doubt flags the work for review."""

    content: Notebook | str
    modules: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Candidate:
    name: PurePosixPath
    content: Notebook | str
    filled: int  # stubs
    defined: int  # answers
    digest: bytes

    @property
    def is_autosave(self) -> bool:
        return ".ipynb_checkpoints" in self.name.parts

    @property
    def rank(self) -> tuple[object, ...]:
        """A browser gives each later download a higher number."""
        number = _COPY_NUMBER.search(self.name.name)
        is_notebook = isinstance(self.content, Notebook)
        return (
            *(self.filled, not self.is_autosave, is_notebook, self.defined),
            *(int(number[1]) if number else 0, -len(self.name.parts), str(self.name)),
        )


def find_work(path: Path, handout: Notebook, limits: Limits) -> Work:
    """Raises Unreadable, with what is wrong with each file, if none can be graded."""
    best: _Candidate | None = None
    started: dict[bytes, PurePosixPath] = {}
    scripts: dict[PurePosixPath, str] = {}
    rejected: dict[PurePosixPath, str] = {}
    for file in Unpacker(limits).files(path):
        try:
            candidate = _candidate(file, handout)
        except Unreadable as error:
            rejected[file.name] = str(error)
            continue
        if isinstance(candidate.content, str) and len(candidate.content) < MB:
            scripts[file.name] = candidate.content
        if candidate.filled and not candidate.is_autosave:
            started[candidate.digest] = file.name
        if best is None or candidate.rank > best.rank:
            best = candidate

    causes = [
        printable(cause if str(name) == path.name else f"{name}: {cause}")
        for name, cause in rejected.items()
    ]
    if best is None or (not best.defined and causes):
        raise Unreadable("; ".join(causes[:_MAX_NAMED]) or "no notebook or .py file was handed in")
    chosen = printable(str(best.name))
    notes = [] if chosen in (path.name, f"{handout.assignment}.ipynb") else [f"Graded {chosen}."]
    doubts = [
        f"This may be the work, but was not graded. {cause}."
        for name, cause in zip(rejected, causes, strict=True)
        if name.suffix.lower() in (".ipynb", ".zip")
    ][:_MAX_NAMED]
    if rivals := [str(name) for digest, name in started.items() if digest != best.digest]:
        others = printable(", ".join(rivals[:_MAX_NAMED]))
        doubts.append(f"Several files hold answers: {chosen} was graded, and not {others}.")
    elif best.is_autosave:
        doubts.append("Only Jupyter's autosave holds answers.")
    modules = {
        name.name: text
        for name, text in scripts.items()
        if name.parent == best.name.parent and name.suffix == ".py" and name.stem.isidentifier()
    }
    return Work(best.content, modules, notes, doubts)


def _candidate(file: File, handout: Notebook) -> _Candidate:
    if file.problem:
        raise Unreadable(file.problem)
    suffix = file.name.suffix.lower()
    content: Notebook | str
    if looks_like_json(file.content):
        content = parse_notebook(file.content)
        source = "\n".join(cell["source"] for cell in content.cells)
        claims = {content.assignment} - {None}
    else:
        content = source = parse_script(file.content)
        claims = set()
    to_fill, left = stubs_to_fill(handout.cells), stubs_by_name(source)
    defined = to_fill.keys() & left.keys()

    if isinstance(content, str) and suffix != ".py":
        is_page = source.lstrip()[:200].lower().startswith(("%pdf", "<!doctype", "<html"))
        if is_page or not defined:
            kind = "a PDF or web page, and " if is_page else ""
            raise Unreadable(f"it is {kind}no notebook or Python file; hand in the .ipynb file")
    claims |= set(_SUMMARY_CALL.findall(source))
    if claims and handout.assignment not in claims and len(defined) < len(to_fill):
        raise Unreadable(f"this notebook is {min(map(str, claims))}, not {handout.assignment}")
    filled = sum(max(0, to_fill[name] - left[name]) for name in defined)
    digest = hashlib.sha256(source.encode()).digest()
    return _Candidate(file.name, content, filled, len(defined), digest)
