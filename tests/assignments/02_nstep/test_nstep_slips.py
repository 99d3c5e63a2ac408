"""Slips that only an unusual input shows, and the criteria that each one loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

NAME = "02_nstep"
SLIPS = {
    "callers_reward": (
        "step.reward, step.done))",
        "transition[2], step.done))",
        ["window_keeps_own_copy"],
    ),
    "both_flags_end_nothing": (
        "step.done or step.truncated",
        "step.done != step.truncated",
        ["flushes_at_episode_end"],
    ),
    "logarithm_of_gamma": (
        "gamma ** steps.to(reward.dtype)",
        'torch.exp(steps * __import__("math").log(gamma))',
        ["bootstraps"],
    ),
}


@pytest.mark.parametrize(("old", "new", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_its_criteria(grade_cells, old, new, lost):
    result = grade_cells(NAME, *edited(NAME, {old: new}), line_search="off")
    assert list(failures(result.exercises)) == lost
