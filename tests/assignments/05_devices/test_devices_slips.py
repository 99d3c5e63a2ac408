"""Slips in 05_devices that only one kind of input shows, and the criteria that each loses."""

import pytest
from submissions import edited, failures

pytestmark = pytest.mark.slow

SLIPS = {
    "graph_kept_without_gpu": (
        {
            "pinned = torch.cuda.is_available()": (
                "if not (pinned := torch.cuda.is_available()):\n                return tensor.cpu()"
            )
        },
        ["host_copy_has_no_graph"],
    ),
    "shape_needs_an_axis": (
        {"torch.empty(tensor.shape,": "torch.empty(*tensor.shape,"},
        ["survives_round_trip"],
    ),
    "upload_squeezes": (
        {"tensor.to(gpu, non_blocking=True)": "tensor.squeeze().to(gpu, non_blocking=True)"},
        ["survives_round_trip"],
    ),
    "empty_container_is_shared": (
        {
            "    if isinstance(value, dict):": (
                "    if isinstance(value, dict | list) and not value:\n"
                "        return value\n"
                "    if isinstance(value, dict):"
            )
        },
        ["builds_new_containers"],
    ),
    "keys_as_keywords": ({"return mapped": "return type(value)(**mapped)"}, ["keeps_containers"]),
    "unpacking_skips_none": (
        {
            "(getattr(self, field.name) for field in fields(self))": (
                "(x for f in fields(self) if (x := getattr(self, f.name)) is not None)"
            )
        },
        ["unpacks_in_order"],
    ),
}


@pytest.mark.parametrize(("edits", "lost"), SLIPS.values(), ids=list(SLIPS))
def test_a_slip_loses_exactly_its_criteria(grade_cells, edits, lost):
    result = grade_cells("05_devices", *edited("05_devices", edits), line_search="off")
    assert list(failures(result.exercises)) == lost
