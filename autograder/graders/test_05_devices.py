"""The criteria of 05_devices.

Races are judged by probes that switch the simulated GPU on themselves, whatever `--device` says.
Every other probe waits for the GPU before it reads, so a race costs its own criterion alone.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_05_devices import MISTAKES
from course_lib.experience import Experience, is_state_object, move_state_object
from course_lib.nested import map_leaves
from course_lib.tolerance import sum_tolerance
from course_lib.uploader import BatchUploader
from student_kit.checks.case import Case, Probe
from student_kit.probes.devices import duplicating, moving, nesting, rounding, uploading
from student_kit.probes.devices.experiences import Maker
from student_kit.probes.devices.uploading import Uploads

ASSIGNMENT = Assignment("05_devices", MISTAKES, supporting=[is_state_object, move_state_object])
nested = ASSIGNMENT.exercise("map_leaves", map_leaves)
to_host = ASSIGNMENT.exercise("experience_cpu", Experience, needs=[nested], methods=["cpu"])
to_device = ASSIGNMENT.exercise(
    "experience_cuda", Experience, needs=[nested, to_host], methods=["cuda", "to"]
)
record = ASSIGNMENT.exercise(
    "experience_copies", Experience, needs=[to_host], methods=["__iter__", "__getstate__"]
)
batches = ASSIGNMENT.exercise("batch_upload", BatchUploader)
tolerance = ASSIGNMENT.exercise("sum_tolerance", sum_tolerance)

_PAIR, _LIST = "(tensor, tensor)", "[tensor, tensor]"
_DICT, _DEEP = "{'text': tensor, 'image': tensor}", "{'arm': [tensor, (tensor, {'grip': tensor})]}"
_EMPTY, _PLAIN = "[(tensor,), (), [], {}]", "(tensor, 3, 'left', None, array)"
_DTYPES, _OBJECT = "(uint8, int64, float64, float16, bool)", "a state object"
_SHAPES = "(0-dimensional tensor, tensor of one row)"
_COPIERS = ("pickle", "copy.copy", "copy.deepcopy")
_USUAL = {"device": "cpu", "state": "tensor", "agent_state": "tensor", "plain_values": False}
_NESTED = [[_PAIR, _LIST], [_DICT, _PAIR], [_LIST, _DEEP], [_DEEP, _DICT], [_OBJECT]]


def _numbers(draw: Draw) -> list[float]:
    return draw.numbers(draw.state_size)


def _on(draw: Draw, probe: Probe, *starts: list[Any], **more: Any) -> Iterator[Case]:
    """Each start lists the first of an Experience's traits. The others are as in _USUAL."""
    for start in starts:
        made = _USUAL | dict(zip(_USUAL, start, strict=False)) | {"numbers": _numbers(draw)}
        yield Case.of(probe, made=made, **more).through(Maker)


def _mapped(draw: Draw, probe: Probe, *layouts: str) -> Iterator[Case]:
    for layout in layouts:
        yield Case.of(probe, value=layout, numbers=_numbers(draw))


@nested.criterion(points=1, basic=True)
def test_reaches_every_leaf(draw: Draw) -> Iterator[Case]:
    """The function is applied once to every leaf, however deep, and to nothing else."""
    yield from _mapped(draw, nesting.leaves, _PAIR, "tensor", _LIST, _DICT, _DEEP, _PLAIN, "None")


@nested.criterion(points=0.5)
def test_keeps_containers(draw: Draw) -> Iterator[Case]:
    """Each container keeps its type and its order."""
    special = (
        "a namedtuple of two tensors",
        "an OrderedDict of two tensors",
        "{2: tensor, 0: tensor}",
    )
    yield from _mapped(draw, nesting.containers, _PAIR, _LIST, _DICT, _DEEP, _EMPTY, *special)


@nested.criterion(points=0.5)
def test_builds_new_containers(draw: Draw) -> Iterator[Case]:
    """The value that was passed in does not change."""
    yield from _mapped(draw, nesting.side_effects, _DICT, _LIST, _DEEP, "[]", "{}")


@to_host.criterion(points=1, basic=True)
def test_downloads_every_field(draw: Draw) -> Iterator[Case]:
    """cpu() brings every field to the host, with its values."""
    yield from _on(draw, moving.placement, ["cuda"], ["cpu"], method="cpu")


@to_host.criterion(points=1)
def test_downloads_nested_states(draw: Draw) -> Iterator[Case]:
    """cpu() reaches the tensors inside tuples, lists, dicts and state objects."""
    yield from _on(draw, moving.placement, *(["cuda", *kind] for kind in _NESTED), method="cpu")


@to_host.criterion(points=1)
def test_host_copy_is_pinned(draw: Draw) -> Iterator[Case]:
    """The host copy is in pinned memory."""
    yield from _on(draw, moving.pinning, ["cuda"], ["cpu"], ["cuda", _DEEP, _PAIR])


@to_host.criterion(points=2)
def test_host_copy_is_cached(draw: Draw) -> Iterator[Case]:
    """A second call of cpu() copies nothing."""
    yield from _on(draw, moving.second_download, ["cuda"], ["cpu"], ["cuda", _DICT, _PAIR])


@to_host.criterion(points=2)
def test_download_has_finished(draw: Draw) -> Iterator[Case]:
    """The host copy is safe to read as soon as cpu() returns."""
    yield from _on(draw, moving.early_read, ["cuda"], ["cuda", _DICT, _PAIR])


@to_host.criterion(points=1)
def test_host_copy_has_no_graph(draw: Draw) -> Iterator[Case]:
    """The host copy keeps no autograd graph alive."""
    yield from _on(draw, moving.graphs, ["cuda"], ["cuda", "tensor", _PAIR], ["cpu"])
    yield from _on(draw, moving.graphs_without_gpu, ["cpu"])


@to_host.criterion(points=1)
def test_works_without_gpu(draw: Draw) -> Iterator[Case]:
    """cpu() works on a machine without a GPU."""
    yield from _on(draw, moving.no_gpu, ["cpu"])


@to_device.criterion(points=1, basic=True)
def test_uploads_every_field(draw: Draw) -> Iterator[Case]:
    """cuda() brings every field to the GPU, with its values."""
    yield from _on(draw, moving.placement, ["cpu"], ["cuda"], method="cuda")


@to_device.criterion(points=1)
def test_uploads_nested_states(draw: Draw) -> Iterator[Case]:
    """cuda() reaches the tensors inside tuples, lists, dicts and state objects."""
    yield from _on(draw, moving.placement, *(["cpu", *kind] for kind in _NESTED), method="cuda")


@to_device.criterion(points=1)
def test_upload_does_not_block(draw: Draw) -> Iterator[Case]:
    """cuda() does not wait for its copies from pinned memory."""
    yield from _on(draw, moving.waits, ["cpu"], ["cpu", _DICT, _PAIR])


@to_device.criterion(points=1)
def test_upload_is_not_cached(draw: Draw) -> Iterator[Case]:
    """cuda() caches nothing."""
    yield from _on(draw, moving.second_upload, ["cpu"])


@to_device.criterion(points=1)
def test_leaves_original_alone(draw: Draw) -> Iterator[Case]:
    """A move gives a new Experience, and the original stays where it is."""
    for device, method in (("cpu", "cuda"), ("cuda", "cpu")):
        for layouts in (("tensor", "tensor"), (_DICT, _LIST), (_OBJECT, _DEEP)):
            yield from _on(draw, moving.original, [device, *layouts], method=method)


@to_device.criterion(points=1)
def test_survives_round_trip(draw: Draw) -> Iterator[Case]:
    """Structure, dtypes and plain values survive a trip to the GPU and back."""
    for layouts in ((_DTYPES, "tensor"), (_DEEP, _EMPTY), ("tensor", "None"), (_LIST, _PLAIN)):
        yield from _on(draw, moving.round_trip, ["cpu", *layouts])
    yield from _on(draw, moving.round_trip, ["cpu", "tensor", "tensor", True], ["cpu", _SHAPES])


@to_device.criterion(points=0.5)
def test_to_any_device(draw: Draw) -> Iterator[Case]:
    """to(device) acts as cpu() or as cuda(), and serves MPS too."""
    for start, target in (("cuda", "cpu"), ("cpu", "cuda"), ("cpu", "cuda:0")):
        for as_object in (False, True):
            yield from _on(draw, moving.to_like_method, [start], target=target, as_object=as_object)
    yield from _on(draw, moving.to_mps, ["cpu"])


@record.criterion(points=0.5, basic=True)
def test_unpacks_in_order(draw: Draw) -> Iterator[Case]:
    """An Experience unpacks as its eight fields, in order, and copies none."""
    yield from _on(draw, duplicating.unpacking, ["cpu"], ["cuda", _DICT, _PAIR])
    yield from _on(draw, duplicating.unpacking, ["cpu", "tensor", "None"])


@record.criterion(points=0.5, basic=True)
def test_can_be_duplicated(draw: Draw) -> Iterator[Case]:
    """pickle, copy and deepcopy give an Experience with the same fields."""
    for by in _COPIERS:
        yield from _on(draw, duplicating.duplicate, ["cpu"], ["cuda", _OBJECT, _PLAIN, True], by=by)


@record.criterion(points=0.5)
def test_duplicate_has_own_cache(draw: Draw) -> Iterator[Case]:
    """A duplicate's cpu() gives pinned tensors, and the original keeps its cache."""
    for by in _COPIERS:
        yield from _on(draw, duplicating.duplicate_after_cpu, ["cuda"], by=by)


def _uploads(draw: Draw, probe: Probe, *sizes: int, **more: str) -> Iterator[Case]:
    for size in sizes or draw.sizes(2, large=4):
        yield Case.of(probe, numbers=_numbers(draw), batch_size=size, **more).through(Uploads)


@batches.criterion(points=1, basic=True)
def test_stacks_rows(draw: Draw) -> Iterator[Case]:
    """A batch has one tensor for each field, on the device, with the rows in order."""
    for device in ("cuda", "cpu"):
        yield from _uploads(draw, uploading.values, device=device)
    yield from _uploads(draw, uploading.values, 1, device="cuda")


@batches.criterion(points=1)
def test_earlier_batch_survives(draw: Draw) -> Iterator[Case]:
    """A later upload leaves an earlier batch as it was, also on a machine without a GPU."""
    for device in ("cpu", "cuda"):
        yield from _uploads(draw, uploading.earlier_batch, device=device)


@batches.criterion(points=2)
def test_one_copy_per_field(draw: Draw) -> Iterator[Case]:
    """Each field is uploaded in one copy."""
    yield from _uploads(draw, uploading.copies)


@batches.criterion(points=1)
def test_through_pinned_staging(draw: Draw) -> Iterator[Case]:
    """Each copy starts in pinned memory that is used again and again."""
    yield from _uploads(draw, uploading.pinning)


@batches.criterion(points=1)
def test_returns_while_copying(draw: Draw) -> Iterator[Case]:
    """upload does not wait for its own copies."""
    yield from _uploads(draw, uploading.waits)


@batches.criterion(points=2)
def test_no_upload_race(draw: Draw) -> Iterator[Case]:
    """Staging memory is not overwritten while a copy from it is running."""
    yield from _uploads(draw, uploading.races)


def _absorbed(draw: Draw, dtype: str, power: int, sign: int, cancel: bool) -> Case:
    """Small terms that vanish when added to the large one: nearly the worst that rounding does."""
    large = sign * 2.0**power
    small = large * float(np.finfo(dtype).eps) * draw.integer(400, 499) / 1000
    terms, count = [large, -large] if cancel else [large], draw.integer(600, 990)
    return Case.of(rounding.orders, large=terms, small=small, count=count, dtype=dtype)


@tolerance.criterion(points=1, basic=True)
def test_covers_any_order(draw: Draw) -> Iterator[Case]:
    """The tolerance covers the gap between two orders of summation."""
    for dtype, power in (("float32", 24), ("float32", -20), ("float64", 40)):
        yield _absorbed(draw, dtype, power + draw.integer(0, 9), 1, cancel=False)
    # Terms of one size: the running sum outgrows them all, and from 256 on it drops their excess.
    small = 1 + draw.integer(100, 127) * float(np.finfo("float32").eps)
    count = draw.integer(600, 990)
    yield Case.of(rounding.orders, large=[1.0], small=small, count=count, dtype="float32")


@tolerance.criterion(points=1)
def test_covers_cancellation(draw: Draw) -> Iterator[Case]:
    """It does so too when terms are negative, or cancel."""
    for bits, sign, cancel in ((32, 1, True), (32, -1, False), (64, -1, True)):
        yield _absorbed(draw, f"float{bits}", draw.integer(24, 44), sign, cancel)


def _bug(draw: Draw, repeats: int, scale: float, dtype: str, error: float) -> Case:
    terms = [abs(number) for number in draw.numbers(3)]
    return Case.of(
        rounding.bug, terms=terms, repeats=repeats, scale=scale, dtype=dtype, error=error
    )


@tolerance.criterion(points=1, basic=True)
def test_notices_missing_term(draw: Draw) -> Iterator[Case]:
    """The tolerance is smaller than an average term, at any scale."""
    for repeats, scale in ((100, 1.0), (100, 1e-9), (1, 1e-9), (100, 1e9)):
        yield _bug(draw, repeats, scale, "float32", error=1.0)


@tolerance.criterion(points=1)
def test_tighter_for_float64(draw: Draw) -> Iterator[Case]:
    """For float64, the tolerance is less than a billionth of the terms' total size."""
    for repeats in (100, 1):
        yield _bug(draw, repeats, 1.0, "float64", error=3 * repeats / 1e9)


@tolerance.criterion(points=1)
def test_tolerance_on_gpu(draw: Draw) -> Iterator[Case]:
    """Values on the GPU get the same tolerance as on the CPU, as a plain number."""
    yield Case.of(rounding.on_the_gpu, terms=[abs(x) for x in draw.numbers(4)], repeats=50)
