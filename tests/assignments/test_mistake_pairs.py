"""Two known mistakes in one answer: no third one is named, unless they add up to it.

Run as a script, it prints how often both, one or neither are named.
"""

import itertools
import random
from collections import Counter

import pytest
from submissions import ONE_QUICK, code_of, failures

from autograder.errors import GraderFault
from autograder.grading import catalog
from autograder.grading.grader import Grader
from autograder.intake.reading import parse_notebook
from autograder.intake.submission import Submission
from autograder.starter import synthetic
from autograder.worker.submitted_code import Code

PAIRS_EACH = 30
# Together, these two make the third mistake: its advice is true of their code. Which pairs are
# in the sample changes with the list of mistakes.
ADD_UP_TO = {
    ("draws_ignore_priorities", "weights_and_indices_swapped"): {"priorities_never_reach_the_tree"},
    ("draws_ignore_priorities", "weights_ignore_beta"): {"priorities_never_reach_the_tree"},
    ("misses_done_on_oldest_step", "done_of_oldest_step"): {"sums_across_episode_end"},
    ("mask_has_no_effect", "zero_times_infinity"): {"illegal_action_in_entropy"},
}
# Together, these two are right: they keep the largest error, and make a priority of it.
CANCEL = ("alpha_applied_twice_to_new_row", "new_row_gets_largest_error")


def pairs(name):
    """Both cost points in one exercise, where they can hide each other, and both edits fit."""
    assignment = catalog.load(name)
    sources = list(assignment.sources.values())
    exercise_of = {c.name: e.name for e in assignment.graded for c in e.criteria}

    def fit(first, second):
        hit = [{exercise_of[c] for c in m.costs if c in exercise_of} for m in (first, second)]
        try:
            shared = first.name != second.name and hit[0] & hit[1]
            return shared and all(
                compile(s, "", "exec") for s in second.apply(first.apply(sources))
            )
        except (GraderFault, SyntaxError):
            return False

    every = list(itertools.combinations(assignment.mistakes, 2))
    random.Random(name).shuffle(every)
    return list(itertools.islice((pair for pair in every if fit(*pair)), PAIRS_EACH))


def names_given(grader, pair):
    text = synthetic.solved_notebook(grader.assignment.name, pair)
    code = code_of({"cells": parse_notebook(text.encode()).cells})
    lost = failures(grader.grade(Submission(Code(code))).exercises)
    assert bool(lost) == (tuple(mistake.name for mistake in pair) != CANCEL)
    return set(lost.values()) - {None}


@pytest.mark.parametrize(
    "count", [2, pytest.param(PAIRS_EACH, marks=pytest.mark.slow)], ids=["some", "all"]
)
@pytest.mark.parametrize("name", ONE_QUICK)
def test_no_third_mistake_is_named(grader, name, count):
    chosen = pairs(name)[:count]
    assert len(chosen) == count
    for pair in chosen:
        own = tuple(mistake.name for mistake in pair)
        assert names_given(grader(name), pair).difference(own) == ADD_UP_TO.get(own, set()), own


if __name__ == "__main__":
    outcomes = Counter()
    for name in catalog.names():
        with Grader(name) as hidden:
            for pair in pairs(name):
                given, own = names_given(hidden, pair), {mistake.name for mistake in pair}
                outcomes["a third" if given - own else ("neither", "one", "both")[len(given)]] += 1
    print(dict(outcomes))
