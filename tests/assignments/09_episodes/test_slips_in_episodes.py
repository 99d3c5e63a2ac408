"""Slips that only ties, zeros or other special values show, and what each one costs."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "the_tolerance_itself_is_too_far": (
        {"(distance <= tolerance)": "((distance < tolerance) | (distance == 0))"},
        "measures_distance",
    )
}


@pytest.mark.parametrize(("edits", "criterion"), SLIPS.values(), ids=list(SLIPS))
def test_it_costs_one_criterion_and_gets_no_false_advice(grade_cells, edits, criterion):
    cells = edited("09_episodes", edits)
    result = grade_cells("09_episodes", *cells, line_search="off")
    named = failures(result.exercises)
    assert list(named) == [criterion] and not named[criterion]
