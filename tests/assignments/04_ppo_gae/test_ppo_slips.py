"""Slips that only an unusual input shows, and the criteria that each one loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

NAME = "04_ppo_gae"
SLIPS = {
    "full_by_rows": ("if self.full:", "if self.size >= self.capacity:", ["refuses_on_purpose"]),
    "one_done_silences_the_critic": (
        "if unknown.any():",
        "if unknown.any() and not self.dones[t].any():",
        ["rollout_termination"],
    ),
}


@pytest.mark.parametrize(("old", "new", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_its_criteria(grade_cells, old, new, lost):
    result = grade_cells(NAME, *edited(NAME, {old: new}), line_search="off")
    assert list(failures(result.exercises)) == lost
