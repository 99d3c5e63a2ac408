"""Anyone's Markdown as HTML for our own pages: it runs nothing, and needs no script or network."""

import html
import re
import secrets
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import IPythonRenderer

from autograder.classroom.safe_markdown import cleaned, rendered

_MATH_TAGS = re.findall(
    r"\w+",
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub "
    "msubsup msup mtable mtd mtext mtr munder munderover",
)
_MATH_ATTRIBUTES = re.findall(
    r"\w+",
    "accent columnalign display displaystyle fence form linethickness mathvariant movablelimits "
    "notation stretchy width",
)
_MAX_TEX_CHARS = 2000
# latex2mathml does not know \arg, and sets the others with no space before their argument.
_OPERATOR_NAMES = ("\\arg", "log", "ln", "exp", "tanh")
# `made_safe` leaves a cell as one <div>, with the dollar signs of its equations as references.
_MADE_SAFE = re.compile(r"<div>[^\n$]*</div>")
_CODE_OR_EQUATION = re.compile(r"<(code|pre)\b.*?</\1>|<[^>]*>|((?:&#36;){1,2})([^<]+?)\2")


def to_html(markdown: str, attachments: dict[str, Any] | None = None) -> Markup:
    """Equations become MathML. `attachments` are the pictures of a notebook's cell."""
    renderer = _Renderer()
    if _MADE_SAFE.fullmatch(markdown):
        unsafe = _CODE_OR_EQUATION.sub(renderer.escaped_math, markdown)
    else:
        unsafe = rendered(markdown, attachments or {}, renderer)
    return Markup(renderer.with_equations(cleaned(unsafe)))


class _Renderer(IPythonRenderer):
    """Equations are put in after the cleaning, so MathML that someone typed is not let through."""

    def __init__(self) -> None:
        super().__init__(escape=False, exclude_anchor_links=True)
        self._equations: list[str] = []
        self._token = secrets.token_hex(8)

    def inline_math(self, body: str) -> str:
        return self._held(body, "inline")

    def block_math(self, body: str) -> str:
        return self._held(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self._held(f"\\begin{{{name}}}{body}\\end{{{name}}}", "block")

    def escaped_math(self, match: re.Match[str]) -> str:
        if not match[2]:
            return match[0]
        return self._held(html.unescape(match[3]), "inline" if match[2] == "&#36;" else "block")

    def with_equations(self, clean: str) -> str:
        place = re.compile(rf"{self._token}-(\d+)-")
        # Inside a tag, as in a picture's description, an equation's quotes would end the value.
        return re.sub(
            rf'<\w(?:"[^"]*"|[^">])*>|{place.pattern}',
            lambda match: self._equations[int(match[1])] if match[1] else place.sub("", match[0]),
            clean,
        )

    def _held(self, tex: str, display: str) -> str:
        self._equations.append(_mathml(tex, display) or f"<code>{html.escape(tex)}</code>")
        return f"{self._token}-{len(self._equations) - 1}-"


def _mathml(tex: str, display: str) -> str | None:
    if len(tex) > _MAX_TEX_CHARS:
        return None
    try:
        math = convert_to_element(tex, display=display)
        for element in math.iter():  # latex2mathml writes its symbols as references
            element.text = html.unescape(element.text or "")
            if element.tag == "mi" and element.text in _OPERATOR_NAMES:
                element.tag, element.text = "mo", element.text.removeprefix("\\")
        text = tostring(math, encoding="unicode")
    except Exception:  # broken TeX is shown as it was typed
        return None
    return nh3.clean(text, tags=set(_MATH_TAGS), attributes={"*": set(_MATH_ATTRIBUTES)})
