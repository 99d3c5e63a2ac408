"""A slip that only an unusual input shows costs its criterion, and a common one costs no more."""

import tomllib

import pytest
from submissions import ASSIGNMENTS, edited, failures

pytestmark = pytest.mark.slow

SLIPS = [
    pytest.param(path.parent.name, slip, id=f"{path.parent.name}-{name}")
    for path in sorted(ASSIGNMENTS.glob("*/slips.toml"))
    for name, slip in tomllib.loads(path.read_text(encoding="utf-8")).items()
]


@pytest.mark.parametrize(("assignment", "slip"), SLIPS)
def test_it_costs_one_criterion(grade_cells, assignment, slip):
    """A slip `is_unnamed` if the advice of every known mistake would be false of it."""
    lost = failures(grade_cells(assignment, *edited(assignment, slip["edits"])).exercises)
    assert list(lost) == [slip["loses"]]
    assert not (slip.get("is_unnamed") and lost[slip["loses"]])


def test_a_small_guard_on_the_probabilities_costs_nothing(grade_cells):
    quotient = "(ref_log_probs.detach().masked_fill(~mask, 0).exp() + 1e-8)"
    quotient += " / (log_probs.masked_fill(~mask, 0).exp() + 1e-8)"
    edits = {"penalty = d.exp() - d - 1": f"q = {quotient}\n    penalty = q - q.log() - 1"}
    result = grade_cells("10_token_rollouts", *edited("10_token_rollouts", edits))
    assert not failures(result.exercises)


def test_a_wrong_size_leaves_the_criteria_about_values_alone(grade_cells):
    short = {"min(self.size + 1, self.capacity)": "min(self.size + 1, max(1, self.capacity - 1))"}
    result = grade_cells("01_replay", *edited("01_replay", short), line_search="off")
    passed = {c.name for exercise in result.exercises for c in exercise.criteria if c.passed}
    assert "counts_rows" in failures(result.exercises)
    assert passed >= {"stores_fields", "keeps_steps", "truncated_is_not_done", "done_is_a_number"}
