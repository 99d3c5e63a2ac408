"""A known mistake: a small edit of the reference, with a sentence of teaching."""

import functools
import io
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from autograder.errors import GraderFault
from autograder.grading import tree_edits


@dataclass(frozen=True)
class Mistake:
    """`costs` names exactly the criteria that it fails; a test holds it to that.

    `edits` maps a piece of the reference to its replacement. Both are written without the
    indentation of the line on which they start. A piece of a kind that tree_edits.py lists is found
    whatever the reference's comments and layout are. Any other piece must be quoted exactly.

    Several Mistakes may share a name and its advice, when one idea can go wrong in ways that leave
    different records.
    """

    name: str
    advice: str
    costs: Sequence[str]
    edits: dict[str, str]

    def apply(self, sources: Sequence[str]) -> list[str]:
        edited = list(sources)
        for old, new in self.edits.items():
            at, place = self._place_of(old, edited)
            try:
                edited[at] = place.replaced(new)
            except SyntaxError as error:
                raise GraderFault(
                    f"the mistake {self.name} cannot put {new!r} in the place of {old!r}: "
                    f"SyntaxError: {error.msg}"
                ) from error
        return edited

    def _place_of(self, piece: str, sources: list[str]) -> tuple[int, "_Quote | tree_edits.Place"]:
        pattern = re.compile(r"\n\s*".join(re.escape(line.strip()) for line in piece.split("\n")))
        numbered = list(enumerate(sources))
        quotes = [(at, _Quote(match)) for at, text in numbered for match in pattern.finditer(text)]
        # An exact quote comes first, because the tree may read a part of a line as something else:
        # `dim=1` is an argument, but also the statement `dim = 1`.
        in_code = [(at, quote) for at, quote in quotes if quote.is_code()]
        if len(in_code) == 1:
            return in_code[0]
        in_tree = [(at, place) for at, text in numbered for place in tree_edits.find(piece, text)]
        for found in (in_tree, quotes):
            if len(found) == 1:
                return found[0]
        raise GraderFault(
            f"the mistake {self.name} edits {piece!r}, which the reference holds "
            f"{len(in_tree or quotes)} times instead of once"
        )


def forms(name: str, advice: str, *ways: tuple[list[str], dict[str, str]]) -> list[Mistake]:
    """One idea that can go wrong in several ways, each with its costs and its edits."""
    return [Mistake(name, advice, costs, edits) for costs, edits in ways]


@dataclass(frozen=True)
class _Quote:
    """A place where a source holds the very text of a piece."""

    match: re.Match[str]

    def is_code(self) -> bool:
        """False if all of it lies inside one comment or one string."""
        start, end = self.match.span()
        return not any(a <= start and end <= b for a, b in _comments_and_strings(self.match.string))

    def replaced(self, text: str) -> str:
        source = self.match.string
        before, after = source[: self.match.start()], source[self.match.end() :]
        line = before.rpartition("\n")[2]
        indent = " " * (len(line) - len(line.lstrip()))
        return before + text.replace("\n", "\n" + indent) + after


@functools.lru_cache
def _comments_and_strings(source: str) -> list[tuple[int, int]]:
    """Return the positions in the source at which each one starts and ends."""
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", source))]
    spans = []
    with suppress(tokenize.TokenError, SyntaxError):  # between two edits, it need not be Python
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type in (tokenize.COMMENT, tokenize.STRING):
                start = line_starts[token.start[0] - 1] + token.start[1]
                spans.append((start, start + len(token.string)))
    return spans
