"""Rubrics, prose and the order of answers."""

import pytest
from bs4 import BeautifulSoup

from autograder.classroom.prose import to_html
from autograder.classroom.questions import Item, split_rubric
from autograder.classroom.safe_markdown import made_safe
from autograder.course import layout
from autograder.grading import catalog
from autograder.intake.cells import is_answer, nbgrader_field
from autograder.intake.reading import read_notebook
from autograder.marking.order import by_similarity


def autograded(source):
    return made_safe({"id": "a", "metadata": {}, "cell_type": "markdown", "source": source})[
        "source"
    ]


def test_every_question_has_items_that_add_up_and_take_at_most_three_keys():
    cells = [
        cell
        for path in (layout.ROOT / layout.SOLUTIONS).glob("*/*.ipynb")
        for cell in read_notebook(path).cells
        if is_answer(cell) and cell["cell_type"] == "markdown"
    ]
    assert len(cells) >= 16
    for cell in cells:
        items = split_rubric(cell["source"])[2]
        assert sum(item.points for item in items) == nbgrader_field(cell, "points")
        assert len(items) <= 4


def test_a_rubric_is_split_into_advice_and_items():
    text = "**Model answer.** So.\n\n**Rubric.** Be kind.\n\n"
    text += "- 2 points: a\n  b\n- -0.5 points: c\n\nEnd."
    assert split_rubric(text) == ("So.", "Be kind.\n\n\nEnd.", (Item("a b", 2), Item("c", -0.5)))
    assert split_rubric("So.\n**Rubric.**\n- 1 point: a\n- b") == ("So.", "- 1 point: a\n- b", ())


@pytest.mark.parametrize("name", catalog.names())
def test_no_lesson_shows_raw_tex(name):
    cells = read_notebook(layout.solution_notebook(name)).cells
    texts = [cell["source"] for cell in cells if cell["cell_type"] == "markdown"]
    page = BeautifulSoup("".join(map(to_html, texts)), "html.parser")
    assert page("math")
    assert [math.text for math in page("math") if "\\" in math.text] == []


@pytest.mark.parametrize("stored", [str, autograded])
def test_equations_become_mathml_and_code_does_not(stored):
    page = BeautifulSoup(to_html(stored(r"$a < \gamma$ and `$b$`, $\frac{$ $$c$$")), "html.parser")
    assert [(m["display"], m.text) for m in page("math")] == [
        ("inline", "a<\N{GREEK SMALL LETTER GAMMA}"),
        ("block", "c"),
    ]
    assert [code.text for code in page("code")] == ["$b$", r"\frac{"]


@pytest.mark.parametrize("stored", [str, autograded])
@pytest.mark.parametrize(
    "source",
    [
        "<script>x()</script><img src=x onerror=x()>",
        "![](https://example.invalid/a.png) [a](javascript:x())",
        r"$\text{<img src=x onerror=x()>}$ $\href{javascript:x()}{a}$",
        r'![$\text{" onerror="x()}$](a) <b title="> $a$">b</b>',
        "<math><mi href='javascript:x()'>a</mi></math><style>*{}</style>",
    ],
)
def test_prose_runs_nothing_and_loads_nothing(stored, source):
    for tag in BeautifulSoup(to_html(stored(source)), "html.parser")():
        assert tag.name in ("div", "p", "img", "a", "b", "math", "mrow", "mtext", "mi")
        assert set(tag.attrs) <= {"alt", "title", "rel", "display"}


def test_an_attached_picture_is_embedded():
    shown = to_html("![](attachment:a%20b.png)", {"a b.png": {"image/png": "AAAA"}})
    assert 'src="data:image/png;base64,AAAA"' in shown


def test_similar_answers_come_next_to_each_other():
    kinds = ["the guess is wrong", "more coin flips add noise", "смещение из-за оценки"]
    texts = [f"{kinds[number % 3]} word{number}" for number in range(30)] + [""]
    order = by_similarity(texts)
    assert sorted(order) == list(range(31))
    met = [number % 3 for number in order if number < 30]
    assert [len(set(met[at : at + 10])) for at in (0, 10, 20)] == [1, 1, 1]
