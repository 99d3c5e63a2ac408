"""Slips in 06_sources that only one kind of input shows, and the criteria that each loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "action_shares_a_tensor": (
        {
            "numpy_copy(self.agent(self.state, device))": (
                "self.agent(self.state, device)\n"
                "        action = action.numpy(force=True) "
                "if isinstance(action, Tensor) else action.copy()"
            )
        },
        ["transitions_never_change"],
    ),
    "actions_share_a_tensor": (
        {
            "numpy_copy(self.agent(self.states, device))": (
                "self.agent(self.states, device)\n"
                "        actions = actions.numpy(force=True) "
                "if isinstance(actions, Tensor) else actions.copy()"
            )
        },
        ["vector_transitions_never_change"],
    ),
    "no_tensor_works_as_action": (
        {"numpy_copy(self.agent(self.state, device))": "self.agent(self.state, device).copy()"},
        ["takes_actions_from_gpu"],
    ),
    "no_tensor_works_as_actions": (
        {"numpy_copy(self.agent(self.states, device))": "self.agent(self.states, device).copy()"},
        ["vector_actions_from_gpu"],
    ),
    "info_done_at_time_limit": (
        {"self.latest.done": "self.latest.done or self.latest.truncated"},
        ["transition_info"],
    ),
    "info_done_is_episode_over": ({"self.latest.done": "self.ended"}, ["transition_info"]),
    "info_not_done_with_both_flags": (
        {"self.latest.done": "self.latest.done and not self.latest.truncated"},
        ["transition_info"],
    ),
    "float64_states_rounded": (
        {
            "return Batch(state,": (
                "state = state.float() if state.is_floating_point() else state\n"
                "    return Batch(state,"
            )
        },
        ["collate_dtypes"],
    ),
}


@pytest.mark.parametrize(("edits", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_exactly_its_criteria(grade_cells, edits, lost):
    result = grade_cells("06_sources", *edited("06_sources", edits), line_search="off")
    assert list(failures(result.exercises)) == lost
