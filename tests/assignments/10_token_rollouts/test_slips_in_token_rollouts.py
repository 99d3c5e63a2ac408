"""Slips that only ties, zeros or other special values show, and what each one costs."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "a_mean_of_zero_is_an_empty_row": (
        {"counts.count_nonzero()": "means.count_nonzero()"},
        "empty_rows",
    ),
    "a_sum_of_zero_is_an_empty_row": (
        {"counts.count_nonzero()": "(sums != 0).sum()"},
        "empty_rows",
    ),
    "a_sum_of_zero_is_an_equal_group": (
        {"own.min() == own.max()": "len(own) == 1 or own.sum() == 0"},
        "compares_within_group",
    ),
    "compares_only_two_rewards": (
        {"own.min() == own.max()": "own[0] == own[-1]"},
        "compares_within_group",
    ),
    "clamps_log_probs": (
        {"pad(chosen, (1, 0))": "pad(chosen.clamp(min=-1000), (1, 0))"},
        "large_logits",
    ),
    "clamps_d": ({"d.exp() - d - 1": "d.clamp(-5, 5).exp() - d.clamp(-5, 5) - 1"}, "kl_penalty"),
}


@pytest.mark.parametrize(("edits", "criterion"), SLIPS.values(), ids=list(SLIPS))
def test_it_costs_one_criterion_and_gets_no_false_advice(grade_cells, edits, criterion):
    cells = edited("10_token_rollouts", edits)
    result = grade_cells("10_token_rollouts", *cells, line_search="off")
    named = failures(result.exercises)
    assert list(named) == [criterion] and not named[criterion]


def test_a_small_guard_on_the_probabilities_costs_nothing(grade_cells):
    quotient = "(ref_log_probs.detach().masked_fill(~mask, 0).exp() + 1e-8)"
    quotient += " / (log_probs.masked_fill(~mask, 0).exp() + 1e-8)"
    edits = {"penalty = d.exp() - d - 1": f"q = {quotient}\n    penalty = q - q.log() - 1"}
    result = grade_cells("10_token_rollouts", *edited("10_token_rollouts", edits))
    assert not failures(result.exercises)
