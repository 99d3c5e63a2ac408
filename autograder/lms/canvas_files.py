"""Canvas gives a returned file the name of the student's upload, so it must be of that type."""

import html
import io
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

import nh3

from autograder.intake.reading import PYTHON_METADATA

_NOTICE = """\
# This is your feedback. Do not save it over your work, and do not run this cell.
# To see the layout and the equations in JupyterLab, use the command "Trust Notebook".
"""


def _notebook(page: Path) -> bytes:
    head, _, body = page.read_text("utf-8").partition("<body")
    # In a notebook that Jupyter trusts, the page's styles would reach Jupyter itself.
    styles = "".join(re.findall(r"<style[^>]*>(.*?)</style>", head, re.DOTALL))
    inside = body.partition(">")[2].rpartition("</body>")[0]
    shown = f"<div><style>@scope {{{styles}}}</style>{inside}</div>"
    output = {"output_type": "display_data", "data": {"text/html": shown}, "metadata": {}}
    cell: dict[str, object] = {
        "cell_type": "code",
        "source": _NOTICE,
        "execution_count": None,
        "metadata": {},
        "outputs": [output],
    }
    about = {"metadata": PYTHON_METADATA, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps({"cells": [cell], **about}).encode()


def _archive(page: Path) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{page.stem}_feedback.html", page.read_bytes())
    return packed.getvalue()


def _script(page: Path) -> bytes:
    spaced = re.sub("</t[dh]>", "  ", page.read_text("utf-8"))
    text = nh3.clean(spaced, tags=set(), clean_content_tags={"style", "script", "title"})
    lines = (line.rstrip() for line in html.unescape(text).splitlines())
    return "".join(f"# {line}\n" for line in lines if line).encode()


# The type that shows the page best comes first.
_MAKERS: dict[str, Callable[[Path], bytes]] = {
    ".ipynb": _notebook,
    ".zip": _archive,
    ".py": _script,
}


def preference(upload: str) -> int:
    """Of a student's uploads, the feedback goes back in place of the one with the lowest number."""
    return [*_MAKERS, suffix := Path(upload).suffix.lower()].index(suffix)


def like_upload(page: Path, uploads: list[str]) -> tuple[str, bytes]:
    """Return the suffix and the content of the file that carries the page."""
    suffix = Path(min(uploads, key=preference, default="")).suffix.lower()
    return (suffix, _MAKERS[suffix](page)) if suffix in _MAKERS else (".html", page.read_bytes())
