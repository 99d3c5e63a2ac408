"""The criteria of 01_replay.

Buffers are exactly full unless a criterion is about wrapping or about empty slots, so that a
mistake with either costs only its own criterion. The criteria about a row's values overlook a row
that is lost.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from autograder.graders.buffer_cases import Setup
from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.grading.statistics import share_tolerance
from autograder.mistakes.in_01_replay import MISTAKES
from course_lib import ReplayBuffer, as_field
from student_kit.checks.case import Case, Probe
from student_kit.probes.buffers import fields, sampling, storage, variations
from student_kit.probes.buffers.feeding import ARRAY_FIELDS, FLAG_FORMS, PLAIN_TUPLES
from student_kit.probes.buffers.reading import row_label
from student_kit.probes.buffers.replay_driver import ReplayDriver
from student_kit.transitions import FIELDS

ASSIGNMENT = Assignment("01_replay", MISTAKES)
ring_add = ASSIGNMENT.exercise("ring_add", ReplayBuffer)
uniform_sample = ASSIGNMENT.exercise("uniform_sample", ReplayBuffer, needs=[ring_add])
one_field = ASSIGNMENT.exercise("as_field", as_field, practice=True)
replay_inputs = ASSIGNMENT.exercise("replay_inputs", ReplayBuffer, needs=[one_field, ring_add])
replay_device = ASSIGNMENT.exercise("replay_device", ReplayBuffer, needs=[one_field, ring_add])


@one_field.criterion(points=0, basic=True)
def test_field_converts(draw: Draw) -> Iterator[Case]:
    """Arrays, lists and tensors become an array of the given dtype."""
    for form in ("lists", "float64 arrays", "tensors"):
        value = draw.numbers(3)
        yield Case.of(fields.converted, value=value, form=form, shape=[3], dtype="float32")
    yield Case.of(fields.converted, value=[[0, 255]], form="lists", shape=[1, 2], dtype="uint8")
    for form in ("an array", "a tensor"):
        for dtype, number in (("float64", draw.integer(1, 4) / 10), ("int64", 2**24 + 1)):
            yield Case.of(fields.rounding, value=[number], form=form, dtype=dtype)


@one_field.criterion(points=0)
def test_field_from_any_tensor(draw: Draw) -> Iterator[Case]:
    """A tensor may require gradients, and may be on the GPU."""
    for form in ("tensors that require grad", "tensors on the GPU"):
        yield Case.of(
            fields.converted, value=draw.numbers(2), form=form, shape=[2], dtype="float32"
        )


@one_field.criterion(points=0)
def test_field_from_single_number(draw: Draw) -> Iterator[Case]:
    """Any single number fits a shape that holds one number."""
    [number] = draw.numbers(1)
    for value, shape in ((number, [1]), (number, []), ([number], []), (number, [1, 1])):
        form = "lists" if isinstance(value, list) else "a float"
        yield Case.of(fields.converted, value=value, form=form, shape=shape, dtype="float32")


@one_field.criterion(points=0)
def test_field_is_a_copy(draw: Draw) -> Iterator[Case]:
    """The result shares no memory with the value."""
    for form in ("float32 arrays", "tensors"):
        yield Case.of(fields.shared_memory, value=draw.numbers(2), form=form)


@one_field.criterion(points=0)
def test_field_refuses_shape(draw: Draw) -> Iterator[Case]:
    """A value of another shape is refused."""
    for count in (1, 4):
        yield Case.of(fields.refusal, value=draw.numbers(count), shape=[3])
    yield Case.of(fields.refusal, value=[draw.numbers(3), draw.numbers(3)], shape=[3, 2])
    yield Case.of(fields.refusal, value=[draw.numbers(3)], shape=[3])


@one_field.criterion(points=0)
def test_field_refuses_nan(draw: Draw) -> Iterator[Case]:
    """A NaN is refused, whatever the dtype."""
    for dtype in ("float32", "int64"):
        yield Case.of(fields.refusal, value=[draw.integer(1, 9), "nan"], shape=[2], dtype=dtype)


@one_field.criterion(points=0)
def test_field_error_names_it(draw: Draw) -> Iterator[Case]:
    """A refusal is a ValueError that mentions the field's name."""
    for value in (draw.numbers(3), [*draw.numbers(1), "nan"]):
        yield Case.of(fields.error_raised, name="action", value=value, shape=[2])


def _filled(draw: Draw, count: int, capacity: int | None = None) -> Setup:
    return Setup(ReplayDriver, draw.buffer(capacity or count), steps=draw.transitions(count))


def _values(filled: Setup, probe: Probe = storage.found_rows, **inputs: Any) -> Case:
    rows = [row_label(t) for t in range(len(filled.inputs["steps"]))]
    return replace(filled.case(probe, **inputs), optional=rows)


@ring_add.criterion(points=2, basic=True)
def test_counts_rows(draw: Draw) -> Iterator[Case]:
    """size counts the stored rows, and stops at the capacity."""
    for capacity in draw.sizes(3, 1, large=12):
        yield _filled(draw, 2 * capacity + 1, capacity).case(storage.sizes)


@ring_add.criterion(points=2, basic=True)
def test_stores_fields(draw: Draw) -> Iterator[Case]:
    """A row comes back with the five fields that went in."""
    for count in draw.sizes(3, 5, large=20):
        yield _values(_filled(draw, count), fields=list(FIELDS))
    both_flags = Setup(ReplayDriver, draw.buffer(4), steps=draw.episodes(".B.B"))
    yield _values(both_flags, fields=["done"])


@ring_add.criterion(points=3, basic=True)
def test_overwrites_oldest(draw: Draw) -> Iterator[Case]:
    """Once the buffer is full, each new row replaces the whole of the oldest one."""
    for capacity in draw.sizes(3, 1, 4, large=13):
        for count in (capacity + 1, 2 * capacity, 3 * capacity + 2):
            yield _filled(draw, count, capacity).case(storage.after_wrapping)


@ring_add.criterion(points=1)
def test_keeps_steps(draw: Draw) -> Iterator[Case]:
    """A batch carries each row's steps."""
    for count in draw.sizes(3, large=8):
        steps = [step | {"steps": 3 - t % 3} for t, step in enumerate(draw.transitions(count))]
        filled = Setup(ReplayDriver, draw.buffer(count), steps=steps)
        yield _values(filled, fields=["steps"])


@ring_add.criterion(points=2)
def test_truncated_is_not_done(draw: Draw) -> Iterator[Case]:
    """A truncated step is not stored as done."""
    for count in draw.sizes(2, large=4):
        filled = Setup(ReplayDriver, draw.buffer(2 * count), steps=draw.episodes(".T" * count))
        yield _values(filled, fields=["done"])


@uniform_sample.criterion(points=2, basic=True)
def test_only_stored_rows(draw: Draw) -> Iterator[Case]:
    """A partly filled buffer gives stored rows only, and can give any of them."""
    for count in draw.sizes(2, 1, large=15):
        yield _filled(draw, count, 4 * count).case(storage.steps_kept)


@uniform_sample.criterion(points=2)
def test_without_replacement(draw: Draw) -> Iterator[Case]:
    """A batch holds batch_size different rows."""
    for count in draw.sizes(4, 8, large=20):
        yield _filled(draw, count).case(sampling.repeats, batch_size=max(4, count - 2), batches=12)


@uniform_sample.criterion(points=2)
def test_uniform(draw: Draw) -> Iterator[Case]:
    """Every call makes a new draw, and every choice of rows is equally likely."""
    count, size, batches = 8, 4, 600
    case = _filled(draw, count).case(sampling.shares, batch_size=size, batches=batches)
    yield replace(case, tolerance=share_tolerance(1 / count, size * batches, shares=count))

    count, batches = 12, 150
    case = _filled(draw, count).case(sampling.neighbours, batches=batches)
    yield replace(case, tolerance=share_tolerance(2 / (count - 1), batches))


@uniform_sample.criterion(points=1)
def test_reproducible(draw: Draw) -> Iterator[Case]:
    """The seed, and nothing else, decides which rows are drawn."""
    for count in draw.sizes(12, large=16):
        filled = _filled(draw, count)
        for seeded in (filled, filled.having(seed=0)):
            yield seeded.case(sampling.seeding, batch_size=count - 2)


@uniform_sample.criterion(points=1)
def test_batch_shapes(draw: Draw) -> Iterator[Case]:
    """A batch unpacks as five tensors, with the documented shapes."""
    for count in draw.sizes(5, large=9):
        for size, action_size in ((count - 1, 3), (1, 1)):
            draw.action_size = action_size
            case = _filled(draw, count).case(sampling.layout, batch_size=size)
            yield replace(case, optional=["shape of steps"])


@uniform_sample.criterion(points=1)
def test_done_is_a_number(draw: Draw) -> Iterator[Case]:
    """1 - done works on a batch."""
    for count in draw.sizes(3, large=6):
        yield _filled(draw, count).case(sampling.one_minus_done)


@uniform_sample.criterion(points=1)
def test_batch_is_a_copy(draw: Draw) -> Iterator[Case]:
    """A batch shares no memory with the buffer, or with another batch."""
    for count in draw.sizes(4, large=7):
        for size in (count, 1):
            yield _filled(draw, count).case(sampling.independence, batch_size=size)


@replay_inputs.criterion(points=1)
def test_own_copy(draw: Draw) -> Iterator[Case]:
    """The buffer keeps its own copy of what it is given."""
    yield from _filled(draw, 3).reused_arrays()
    yield _filled(draw, 3).case(variations.reused_arrays, form="tensors", reused=["reward"])


@replay_inputs.criterion(points=1)
def test_any_form(draw: Draw) -> Iterator[Case]:
    """Plain tuples, lists, tensors, single numbers and any kind of flag give the same rows."""
    draw.action_size = 1
    filled = _filled(draw, 3)
    yield from filled.forms(PLAIN_TUPLES, "float64 arrays", "lists", "tensors")
    yield from filled.forms("single numbers for fields of size 1", *FLAG_FORMS)


@replay_inputs.criterion(points=1)
def test_no_autograd_graph(draw: Draw) -> Iterator[Case]:
    """Tensors that require gradients are stored without their graph."""
    yield from _filled(draw, 2).forms("tensors that require grad")


@replay_inputs.criterion(points=1)
def test_shaped_states(draw: Draw) -> Iterator[Case]:
    """state_size and action_size can be shapes."""
    for size, names in (("state_size", ["state", "next_state"]), ("action_size", ["action"])):
        shape = [2, draw.integer(3, 4)]
        setattr(draw, size, math.prod(shape))
        filled = _filled(draw, 3).having(**{size: shape})
        for step in filled.inputs["steps"]:
            for name in names:
                step[name] = [step[name][: shape[1]], step[name][shape[1] :]]
        yield filled.case(sampling.field_shapes, fields=names)


@replay_inputs.criterion(points=1)
def test_keeps_dtypes(draw: Draw) -> Iterator[Case]:
    """With the dtype keywords, uint8 states and int64 actions come back as such."""
    filled = _filled(draw, 3)
    for t, step in enumerate(filled.inputs["steps"]):
        for name in ARRAY_FIELDS:
            step[name] = [draw.integer(85 * t, 85 * t + 84) for _ in step[name]]
    keywords = {"state_dtype": "uint8", "action_dtype": "int64"}
    yield _values(filled, storage.typed_batch, keywords=keywords)


@replay_inputs.criterion(points=1)
def test_refuses_wrong_shape(draw: Draw) -> Iterator[Case]:
    """A field of the wrong shape is refused, and changes nothing."""
    for after in (3, 1):  # a full buffer shows a half-written row, and a young one a skipped slot
        yield from _filled(draw, 3).wrong_shapes(after)
    yield from _filled(draw, 3).bad_steps("transposed", ["state"], after=3)


@replay_inputs.criterion(points=1)
def test_refuses_nan(draw: Draw) -> Iterator[Case]:
    """A NaN is refused, and changes nothing."""
    for after in (3, 1):
        yield from _filled(draw, 3).nans(after)
    yield _filled(draw, 3).case(storage.nan_as_integer)


@replay_inputs.criterion(points=0.5)
def test_refuses_oversized_batch(draw: Draw) -> Iterator[Case]:
    """Asking for more rows than are stored is an error."""
    for count in draw.sizes(2, large=5):
        for capacity in (2 * count, count):
            filled = _filled(draw, count, capacity)
            yield filled.case(sampling.oversized_batch, batch_size=count + 1)


@replay_inputs.criterion(points=0.5)
def test_refuses_zero_capacity(draw: Draw) -> Iterator[Case]:
    """A capacity of 0 is an error."""
    for count in draw.sizes(2, large=3):
        yield _filled(draw, count).case(storage.bad_setting, changed={"capacity": 0})


@replay_device.criterion(points=2)
def test_batch_on_device(draw: Draw) -> Iterator[Case]:
    """Every field of a batch is on the buffer's device."""
    yield from _filled(draw, 2).placements(as_torch_device=True)


@replay_device.criterion(points=1)
def test_same_rows_on_gpu(draw: Draw) -> Iterator[Case]:
    """A buffer on the GPU gives the same values as one on the CPU."""
    for count in draw.sizes(3, large=16):
        yield _filled(draw, count).case(variations.on_the_gpu)


@replay_device.criterion(points=1)
def test_takes_gpu_tensors(draw: Draw) -> Iterator[Case]:
    """add takes tensors that are on the GPU, whatever the buffer's device."""
    for device in ("cuda", "cpu"):
        yield from _filled(draw, 2).having(device=device).forms("tensors on the GPU")
