"""Synthetic written answers and plots, so that there is something to mark."""

import base64
import functools
import io
import json
import random
import re

import numpy as np
from matplotlib.figure import Figure

from autograder.classroom.questions import split_rubric
from autograder.course import layout
from autograder.intake.cells import is_answer, is_experiment
from autograder.intake.reading import read_notebook

_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z])")
_VAGUE = [
    "My plot looks much like the one that the lesson describes.",
    "I think that this is because the network learns better that way.",
    "It depends on the hyperparameters, so it is hard to say in general.",
    "I ran it twice, and the second run was noisier.",
    "I am not sure about the last part of the question.",
    "With more training steps, the difference would probably go away.",
]
_PLOTS = 6  # drawing takes a tenth of a second, so the class shares these


def with_writing(notebook: str, assignment: str, student: int) -> str:
    """Give a student some of each model answer's sentences, some vague ones, and plots."""
    solution = read_notebook(layout.solution_notebook(assignment)).cells
    models = {cell["id"]: cell["source"] for cell in solution}
    work, draw = json.loads(notebook), random.Random(f"{assignment} {student}")
    for cell in work["cells"]:
        if cell["cell_type"] == "markdown" and is_answer(cell):
            cell["source"] = _answer(models[cell["id"]], draw)
    for at, cell in enumerate(filter(is_experiment, work["cells"])):
        data = {"image/png": _plot((2 * student + at) % _PLOTS)}
        cell["outputs"] = [{"output_type": "display_data", "data": data, "metadata": {}}]
    return json.dumps(work, indent=1)


def _answer(section: str, draw: random.Random) -> str:
    model = " ".join(split_rubric(section)[0].split())
    share = draw.choice([0.25, 0.5, 0.75, 1])
    kept = [sentence for sentence in _SENTENCE_END.split(model) if draw.random() < share]
    vague = draw.sample(_VAGUE, 2 if len(kept) < 2 else draw.randrange(2))
    return " ".join([*kept, *vague, "*(A synthetic answer.)*"])


@functools.cache
def _plot(number: int) -> str:
    figure, noise = Figure(figsize=(6, 3)), np.random.default_rng(number)
    figure.subplots_adjust(0.11, 0.16, 0.97, 0.89)
    axes, steps = figure.subplots(), np.linspace(0, 20_000, 80)
    for label, top in (("one variant", noise.uniform(150, 300)), ("the other", 70)):
        curve = 20 + top / (1 + np.exp((noise.uniform(6000, 12_000) - steps) / 2000))
        axes.plot(steps, curve * noise.normal(1, 0.07, steps.size), label=label)
    axes.set(title="A synthetic plot: nothing was trained", xlabel="steps", ylabel="return")
    axes.legend(loc="upper left")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    return base64.b64encode(picture.getvalue()).decode()
