"""Slips that only an unusual input shows, and the criteria that each one loses."""

import numpy as np
import pytest
import torch
from submissions import edited, failures

from course_lib import as_field
from student_kit import CheckFailed, check

NAME = "01_replay"


@pytest.mark.slow
def test_a_step_with_both_flags_must_stay_done(grade_cells):
    cells = edited(NAME, {"= row.done": "= row.done and not row.truncated"})
    result = grade_cells(NAME, *cells, line_search="off")
    assert list(failures(result.exercises)) == ["stores_fields"]


@pytest.mark.parametrize("kind", [np.ndarray, torch.Tensor])
def test_the_self_check_reports_digits_lost_in_float32(kind):
    def rounding(name, value, shape, dtype):
        through = np.float32 if isinstance(value, kind) else dtype
        as_field(name, value, shape, dtype)  # refuses what it should
        return as_field(name, value, shape, through).astype(dtype)

    with pytest.raises(CheckFailed) as raised:
        check("as_field", {"as_field": rounding})
    assert list(failures([raised.value.verdict])) == ["field_converts"]
