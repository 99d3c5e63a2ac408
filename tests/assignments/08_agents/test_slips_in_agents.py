"""Slips that only ties, zeros or other special values show, and what each one costs."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "adds_up_tied_actions": (
        {
            "target_q.gather(1, best_action).squeeze(1)": (
                "(target_q * (online_q == online_q.amax(1, keepdim=True))).sum(1)"
            )
        },
        "online_chooses_target_values",
    ),
    "skips_an_empty_part": ({"elif value is not None:": "elif value:"}, "skips_none"),
}


@pytest.mark.parametrize(("edits", "criterion"), SLIPS.values(), ids=list(SLIPS))
def test_it_costs_one_criterion_and_gets_no_false_advice(grade_cells, edits, criterion):
    cells = edited("08_agents", edits)
    result = grade_cells("08_agents", *cells, line_search="off")
    named = failures(result.exercises)
    assert list(named) == [criterion] and not named[criterion]
