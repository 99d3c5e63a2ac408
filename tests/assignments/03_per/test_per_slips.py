"""Slips that only an unusual input shows, and the criteria that each one loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

NAME = "03_per"
SLIPS = {
    "largest_signed_error": (
        "stored.max(initial=self.max_priority)",
        "max(self.max_priority, stored[errors.argmax()])",
        ["sign_does_not_matter"],
    ),
    "abs_after_max": (
        "stored.max(initial=self.max_priority)",
        "max(self.max_priority, (abs(errors.max()) + self.eps) ** self.alpha)",
        ["sign_does_not_matter"],
    ),
    "gamma_of_0_is_missing": (
        'return NStepReplayBuffer(capacity, int(nstep), setting(cfg, "gamma")',
        'return NStepReplayBuffer(capacity, int(nstep), setting(cfg, "gamma") or 0.99',
        ["builds_replay_buffers"],
    ),
    "lambda_of_0_is_missing": (
        'setting(cfg, "gae_lambda")',
        'setting(cfg, "gae_lambda") or 0.95',
        ["builds_ppo_buffer"],
    ),
}


@pytest.mark.parametrize(("old", "new", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_its_criteria(grade_cells, old, new, lost):
    result = grade_cells(NAME, *edited(NAME, {old: new}), line_search="off")
    assert list(failures(result.exercises)) == lost
