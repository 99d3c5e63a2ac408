"""The pieces of text by which answers, graders, mistakes and the seed are recognised."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from autograder.course import editions, layout, settings
from autograder.errors import Unreadable
from autograder.intake.cells import SOLUTION_REGION, is_answer
from autograder.intake.reading import parse_script, read_notebook

# Shorter code turns up anywhere by chance.
_MIN_CHARS = 37
_MIN_SEED_DIGITS = 8
_GRADER_LINES = 3


def squeeze(text: str) -> str:
    """Indentation and line ends must not hide a copy."""
    return " ".join(text.split())


def private_texts(course: Path, solved: Mapping[str, str] | None = None) -> dict[str, str]:
    """Map each piece of text to what it gives away. `solved` is as for `refuse_leaks`."""
    never = dict.fromkeys(
        ("### BEGIN SOLUTION", "### BEGIN HIDDEN TESTS"), "an unreleased solution or test"
    )
    texts: dict[str, str] = {}
    ours = layout.PACKAGES / "autograder"
    for folder in (ours / "graders", ours / "mistakes", course / "graders"):
        for path, source in _sources(folder):
            code = source if folder.parent == ours else _criteria(source)
            texts |= dict.fromkeys(_passages(code), f"code of the graders ({path.name})")
            texts |= dict.fromkeys(_lines(_edits(source)), f"a mistake's code ({path.name})")
            texts |= dict.fromkeys(_answers(source), f"an answer ({path.name})")
    for path, source in _sources(layout.PACKAGES / "course_lib"):
        texts |= dict.fromkeys(_answers(source), f"an answer (course_lib/{path.name})")
    for path in sorted((course / layout.SOLUTIONS).glob("*/*.ipynb")):
        with suppress(Unreadable):
            for cell in filter(is_answer, read_notebook(path).cells):
                source, is_code = cell["source"], cell["cell_type"] == "code"
                pieces = _answers(source) if is_code else _lines([source])
                texts |= dict.fromkeys(pieces, f"an answer ({path.stem})")
                # A solved answer may share a line with a later one, but may not hold all of it.
                if solved and path.stem > max(solved):
                    whole = SOLUTION_REGION.findall(source) if is_code else [source]
                    never |= {w: texts[w] for w in map(squeeze, whole) if w in texts}
    seed = str(settings.seed_of(course))
    if len(seed) >= _MIN_SEED_DIGITS:
        never[seed] = "the course's seed"
    shown = (
        (layout.PACKAGES / "course_lib" / file).read_text(encoding="utf-8")
        for name, file in editions.SHOWN.items()
        if editions.released(name, course) == editions.FIRST
    )
    public = squeeze("\n".join([*shown, *(solved or {}).values()]))
    return never | {piece: what for piece, what in texts.items() if piece not in public}


def _sources(folder: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*.py")):
        with suppress(Unreadable):  # it is empty
            yield path, parse_script(path.read_bytes())


def _answers(source: str) -> Iterator[str]:
    return _lines(SOLUTION_REGION.findall(source))


def _lines(pieces: Iterable[str]) -> Iterator[str]:
    """Yield each long line, and each whole piece, for the sake of those with short lines only."""
    for piece in pieces:
        texts = map(squeeze, (*piece.splitlines(), piece))
        yield from (text for text in texts if len(text) >= _MIN_CHARS)


def _criteria(source: str) -> str:
    """A course's graders also hold the code around each answer, which its lesson shows."""
    return "".join(re.findall(r"^def test_.*\n(?:(?:[ \t)].*)?\n)*", f"{source}\n", re.MULTILINE))


def _passages(source: str) -> Iterator[str]:
    """A grader shares single lines with the probes that it calls, so take several at a time."""
    body = re.split(r"^(?=def |class |@|[A-Z_]+\b.* = )", source, maxsplit=1, flags=re.M)[-1]
    lines = [squeeze(line) for line in body.splitlines() if line.strip()]
    for at in range(0, len(lines), _GRADER_LINES):
        passage = " ".join(lines[at : at + _GRADER_LINES])
        if len(passage) >= _MIN_CHARS * _GRADER_LINES:
            yield passage


def _edits(source: str) -> Iterator[str]:
    """Yield the code that each mistake puts into the reference."""
    with suppress(SyntaxError):
        for call in ast.walk(ast.parse(source)):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("Mistake"):
                for edits in (node for node in ast.walk(call) if isinstance(node, ast.Dict)):
                    yield from (str(v.value) for v in edits.values if isinstance(v, ast.Constant))
