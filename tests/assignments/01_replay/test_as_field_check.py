"""as_field is a practice exercise, so only the self-check can report a slip in it."""

import numpy as np
import pytest
import torch
from submissions import failures

from course_lib import as_field
from student_kit import CheckFailed, check


@pytest.mark.parametrize("kind", [np.ndarray, torch.Tensor])
def test_the_self_check_reports_digits_lost_in_float32(kind):
    def rounding(name, value, shape, dtype):
        through = np.float32 if isinstance(value, kind) else dtype
        as_field(name, value, shape, dtype)  # refuses what it should
        return as_field(name, value, shape, through).astype(dtype)

    with pytest.raises(CheckFailed) as raised:
        check("as_field", {"as_field": rounding})
    assert list(failures([raised.value.verdict])) == ["field_converts"]
