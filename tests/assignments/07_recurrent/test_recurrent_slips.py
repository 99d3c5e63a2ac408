"""Slips in 07_recurrent that only one kind of input shows, and the criteria that each loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "final_value_of_zero_is_missing": (
        {"torch.where(truncated.bool(),": "torch.where(self.final_values[:n] != 0,"},
        ["bootstraps_at_time_limit"],
    ),
    "only_counts_axes": (
        {"returns.shape != values.shape": "returns.ndim != values.ndim"},
        ["refuses_broadcasting"],
    ),
    "float64_field_rounded": (
        {
            "[field[rows] for field in fields]": (
                "[f[rows].float() if f.is_floating_point() else f[rows] for f in fields]"
            )
        },
        ["consecutive_chunks"],
    ),
}


@pytest.mark.parametrize(("edits", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_exactly_its_criteria(grade_cells, edits, lost):
    result = grade_cells("07_recurrent", *edited("07_recurrent", edits), line_search="off")
    assert list(failures(result.exercises)) == lost
