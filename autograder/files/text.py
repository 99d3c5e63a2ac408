"""Turns bytes into text."""

import codecs
import json
from typing import Any, NamedTuple

try:
    import charset_normalizer
except ImportError:  # a server that has only torch, numpy and pytest reads only UTF-8
    charset_normalizer = None  # type: ignore[assignment]

_UTF8 = ("utf_8", "ascii")
# Of two that fit equally well, the earlier is taken. Each further code page would be chosen
# wrongly for some short files, since a few accented letters fit many.
_ENCODINGS = [
    *_UTF8,
    *("cp1252", "cp1251"),
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
]
# In so short a sample, one Russian word that is read as Windows-1252 stands out.
_SAMPLE_BYTES = 16
_MAX_SAMPLES = 512
PADDING = "\x00\x1a \t\r\n"  # old transfer programs append the first two


class Decoded(NamedTuple):
    text: str  # without a byte order mark
    encoding: str


def decode(raw: bytes, errors: str = "replace") -> Decoded:
    """What fits no encoding, such as a picture, is read as UTF-8 with `errors`."""
    raw = raw.removeprefix(codecs.BOM_UTF8)
    fits = charset_normalizer and charset_normalizer.from_bytes(
        raw,
        cp_isolation=_ENCODINGS,
        chunk_size=_SAMPLE_BYTES,
        steps=min(max(1, (len(raw) - 1) // _SAMPLE_BYTES), _MAX_SAMPLES),
        threshold=2,  # code and tables look messy; only control characters rule an encoding out
        preemptive_behaviour=False,  # `encoding="cp1252"` in a student's code is no declaration
    )
    # Other text is almost never valid UTF-8, so UTF-8 wins wherever it fits.
    best = min(
        fits or (),
        key=lambda fit: (fit.encoding not in _UTF8 and fit.chaos, _ENCODINGS.index(fit.encoding)),
        default=None,
    )
    encoding = best.encoding if best and best.encoding not in _UTF8 else "utf_8"
    return Decoded(raw.decode(encoding, errors).lstrip("\ufeff"), encoding)


def parse_json(text: str) -> Any:
    """Accept padding, and a tab or a line end inside a string, which an editor may leave."""
    return json.loads(text.strip(PADDING), strict=False)
