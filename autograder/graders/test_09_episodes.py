"""The criteria of 09_episodes.

Most cases end an episode with both flags (B), so that a buffer which overlooks one flag loses only
the criterion about that. A buffer's criteria look at one aspect of a row, or hold the buffer
against itself, so that a slip in a function that it calls costs little more.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from autograder.graders.buffer_cases import Setup
from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.grading.statistics import share_tolerance
from autograder.mistakes.in_09_episodes import MISTAKES
from course_lib import FrameBuffer, HindsightBuffer, future_slots, relabel, stack_slots
from course_lib.step_buffer import StepBuffer
from student_kit.checks.case import Case, Probe
from student_kit.probes import calls
from student_kit.probes.buffers import storage, variations
from student_kit.probes.buffers.replay_driver import ReplayDriver
from student_kit.probes.episodes import goals, relabelling, stacking
from student_kit.probes.episodes.stacking import MOVED, NEWEST, SEEN

ASSIGNMENT = Assignment("09_episodes", MISTAKES, supporting=[StepBuffer])
stack = ASSIGNMENT.exercise("stack_slots", stack_slots)
frame_buffer = ASSIGNMENT.exercise("frame_buffer", FrameBuffer, needs=[stack])
relabelled = ASSIGNMENT.exercise("relabel", relabel)
future = ASSIGNMENT.exercise("future_slots", future_slots)
hindsight = ASSIGNMENT.exercise("hindsight_buffer", HindsightBuffer, needs=[relabelled, future])


def _stacks(k: int, ring_size: int, first_and_age: Iterable[tuple[int, int]]) -> dict[str, Any]:
    t, first = zip(*((first + age, first) for first, age in first_and_age), strict=True)
    call = calls.as_written("slots = stack_slots(t, first, k, ring_size)")
    return call | {"t": list(t), "first": list(first), "k": k, "ring_size": ring_size}


def _start(draw: Draw) -> int:
    """Hidden cases start later, so that none equals an example."""
    return 10 * draw.state_size + draw.integer(-9, 0)


def _firsts(draw: Draw, count: int) -> list[int]:
    return [_start(draw) + 7 * row for row in range(count)]


@stack.criterion(points=1, basic=True)
def test_oldest_frame_first(draw: Draw) -> Iterator[Case]:
    """A stack holds k steps in a row, from the oldest to t."""
    for k, count in zip(draw.sizes(3, 1, 4, 2, large=5), (2, 3, 1, 2, 9), strict=False):
        rows = [(first, k + row % 3) for row, first in enumerate(_firsts(draw, count))]
        yield Case.of(calls.result, **_stacks(k, 200, rows))


@stack.criterion(points=1)
def test_repeats_first_frame(draw: Draw) -> Iterator[Case]:
    """Near the start of an episode, its first frame takes the place of the earlier ones."""
    for k in draw.sizes(3, 2, 4, large=5):
        rows = zip([*_firsts(draw, k + 1), 0], [*range(k + 1), 0], strict=True)
        yield Case.of(calls.result, **_stacks(k, 200, rows))


@stack.criterion(points=0.5)
def test_stack_wraps(draw: Draw) -> Iterator[Case]:
    """A stack can continue from the last slot of the ring to slot 0."""
    for k in draw.sizes(3, 2, large=5):
        size, late = k + draw.integer(2, 4), _start(draw)
        rows = [(laps * size - back, k) for laps in (1, late) for back in (1, k, k + 1)]
        yield Case.of(calls.result, **_stacks(k, size, rows))
        yield Case.of(calls.result, **_stacks(k, size, [(late * size - 1, 1), (late * size, 0)]))


@stack.criterion(points=0.5)
def test_stack_on_gpu(draw: Draw) -> Iterator[Case]:
    """The slots are int64, on the device of t, with the same values on both devices."""
    for k in draw.sizes(3, large=5):
        given = _stacks(k, 200, [(first, k) for first in _firsts(draw, 2)])
        yield from (Case.of(probe, **given) for probe in (calls.on_the_gpu, calls.dtype))


def _frames(draw: Draw, k: int, endings: str, capacity: int = 0) -> Setup:
    buffer = draw.buffer(capacity or len(endings) + k + 2, k=k)
    return Setup(ReplayDriver, buffer, steps=draw.episodes(endings))


def _viewed(filled: Setup, fields: Sequence[str], starts: Iterable[int]) -> Case:
    return filled.case(stacking.frames, fields=list(fields), starts=list(starts))


@frame_buffer.criterion(points=0.5, basic=True)
def test_rebuilds_stacks(draw: Draw) -> Iterator[Case]:
    """Inside an episode, a row's state holds the frames of the latest k steps."""
    for k in draw.sizes(3, 1, 2, large=4):
        filled = _frames(draw, k, "." * (k + 2))
        yield filled.case(storage.rows, fields=["state", "reward"], starts=[k - 1, k, k + 1])


@frame_buffer.criterion(points=0.5, basic=True)
def test_next_stack(draw: Draw) -> Iterator[Case]:
    """next_state drops the oldest frame of state, and adds the step's new frame."""
    for k in draw.sizes(3, 1, 2, large=4):
        yield _viewed(_frames(draw, k, "." * (k + 2)), [NEWEST, MOVED], range(k + 1))
    for k in (3, 4):
        yield _viewed(_frames(draw, k, "....B.BB.."), [MOVED], range(10))


@frame_buffer.criterion(points=2)
def test_stacks_stay_in_episode(draw: Draw) -> Iterator[Case]:
    """After a reset, a stack holds only frames of the new episode, and repeats the first one."""
    for k, endings in zip(draw.sizes(3, 2, large=4), ("..B...", "B.BB..", ".B...B"), strict=False):
        endings += "." * (k - 3)
        yield _viewed(_frames(draw, k, endings), [SEEN], range(len(endings)))


@frame_buffer.criterion(points=2)
def test_true_next_frame(draw: Draw) -> Iterator[Case]:
    """At an ending and at the newest step, next_state ends with the step's own next frame."""
    for k in draw.sizes(2, 1, large=3):
        for endings, starts in (("..B..", [2]), ("B.BB", [0, 2, 3]), ("...", [2])):
            yield _viewed(_frames(draw, k, endings), [NEWEST], starts)


@frame_buffer.criterion(points=2)
def test_either_flag_ends_episode(draw: Draw) -> Iterator[Case]:
    """A time limit and a termination each end an episode, with the same stacks."""
    for k in draw.sizes(2, large=3):
        for endings in (".T..", ".D..", "T..TT.", "D..DD."):
            yield _frames(draw, k, endings).case(stacking.with_both_flags)


@frame_buffer.criterion(points=2)
def test_whole_stacks_at_cursor(draw: Draw) -> Iterator[Case]:
    """In a full buffer, the oldest rows still have all their frames, and none of the newest."""
    for k in draw.sizes(3, 2, 1, large=4):
        for capacity, count in ((4, k + 4), (5, 3 * k + 11), (1, 2 * k + 2)):
            filled = _frames(draw, k, "." * count, capacity)
            yield _viewed(filled, [SEEN], range(count - capacity, count))


@frame_buffer.criterion(points=0.5)
def test_reuses_slots(draw: Draw) -> Iterator[Case]:
    """Endings work in a ring that has wrapped. An old ending leaves no frame and no memory."""
    for k in draw.sizes(2, large=3):
        for endings in ("BB.B.B" + "." * (k + 6), "..B" * (k + 2) + "B.B..", "." * 9 + "B.B.B."):
            filled = _frames(draw, k, endings, capacity=k + 4)
            stored = list(range(len(endings)))[-k - 4 :]
            yield filled.case(stacking.with_more_room, fields=[NEWEST], starts=stored)
            yield filled.case(stacking.with_more_room, fields=[SEEN], starts=stored[k:])
    yield _frames(draw, 2, "", capacity=draw.integer(21, 30)).case(stacking.growth)


@frame_buffer.criterion(points=2)
def test_stores_frames_once(draw: Draw) -> Iterator[Case]:
    """The buffer needs the memory of about one frame per step, whatever k is."""
    for k in draw.sizes(3, large=4):
        yield _frames(draw, k, "", capacity=20 * k).case(stacking.memory)


@frame_buffer.criterion(points=0.5)
def test_images(draw: Draw) -> Iterator[Case]:
    """Stacks are [B, k, *state_shape], and uint8 frames come back as uint8."""
    for k in draw.sizes(4, 1, large=5):
        for shape, batch_size in (([2, 3], 5), ([1, 5, 2], 1), ([2, 3], 20)):
            filled = _frames(draw, k, "", capacity=30)
            yield filled.case(stacking.images, shape=shape, batch_size=batch_size)


@frame_buffer.criterion(points=0.5)
def test_frames_on_gpu(draw: Draw) -> Iterator[Case]:
    """A buffer on the GPU gives batches there, with the same values as on the CPU."""
    filled = _frames(draw, 2, "..B..")
    yield from (*filled.placements(), filled.case(variations.on_the_gpu))


def _row(draw: Draw, size: int, before: float, after: float, **fields: Any) -> dict[str, Any]:
    """`before` and `after` are added to the new goal, to give what the two states achieve."""
    numbers = draw.numbers(2 * size + 2)
    goal, old_goal = numbers[:size], numbers[size + 2 :]
    state, next_state = (
        [*(round(x + offset, 2) for x in goal), numbers[size + at], *old_goal]
        for at, offset in enumerate((before, after))
    )
    row = {"state": state, "reward": -1.0, "next_state": next_state, "done": 0.0}
    return row | {"goal": goal, "chosen": True} | fields


def _relabel(probe: Probe, rows: list[Any], tolerance: float = 0.0, **more: Any) -> Case:
    return Case.of(probe, **relabelling.CALL, rows=rows, tolerance=tolerance, **more)


def _mixed(draw: Draw, size: int) -> list[dict[str, Any]]:
    return [
        _row(draw, size, 3, 0, chosen=False),
        _row(draw, size, 5, 0),
        _row(draw, size, 6, 3, chosen=False, reward=draw.numbers(2)[1], done=1.0),
        _row(draw, size, 7, 5, reward=0.0, done=1.0),
    ]


@relabelled.criterion(points=2, basic=True)
def test_goal_in_both_states(draw: Draw) -> Iterator[Case]:
    """The new goal replaces the last numbers of state and of next_state, and no others."""
    for size in draw.sizes(1, 2, large=3):
        rows = [_row(draw, size, row + 5, row) for row in range(size + 1)]
        yield _relabel(relabelling.new_fields, rows, reads=["state", "next_state"])


@relabelled.criterion(points=1.5, basic=True)
def test_reward_for_new_goal(draw: Draw) -> Iterator[Case]:
    """The reward is 0 if next_state reaches the new goal, and -1 if it does not."""
    for size in draw.sizes(1, 2, large=3):
        rows = [_row(draw, size, 5, 0), _row(draw, size, 0, 5), _row(draw, size, 5, -3, reward=0.0)]
        rows.append(_row(draw, size, 0, 0, reward=draw.numbers(2)[1]))
        yield _relabel(relabelling.new_fields, rows, reads=["reward"])


@relabelled.criterion(points=2, basic=True)
def test_done_for_new_goal(draw: Draw) -> Iterator[Case]:
    """A row is done if it reaches the new goal. Otherwise it is not, even if it was before."""
    for size in draw.sizes(1, 2, large=3):
        rows = [_row(draw, size, off, off, done=old) for old in (0.0, 1.0) for off in (0, 5)]
        yield _relabel(relabelling.new_fields, rows, reads=["done"])


@relabelled.criterion(points=0.5)
def test_measures_distance(draw: Draw) -> Iterator[Case]:
    """A goal is reached if next_state is at most tolerance away from it, by Euclidean distance."""
    for size in draw.sizes(2, large=3):
        for tolerance in (2.0, 0.5):
            rows = [_row(draw, size, 0 if at else 9, 0) for at in range(4)]
            # The first would be too far by the sum, and the second near enough by the maximum.
            for row, gap in zip(rows, ((0.6, -0.6), (0.8, 0.8), (0, -1.2), (0.9, 0)), strict=True):
                for at in (0, -1):
                    row["next_state"][at % size] = round(row["goal"][at] + gap[at] * tolerance, 2)
            yield _relabel(relabelling.new_fields, rows, tolerance, reads=["reward", "done"])
    # On a grid, a distance can equal the tolerance. At 1, its square or another norm does too.
    cell = float(draw.integer(1, 9))
    rows = [_row(draw, 1, 0, 0, goal=[cell]) for _ in range(3)]
    for row, away in zip(rows, (1, -1, 1.125), strict=True):
        row["state"][0] = row["next_state"][0] = cell + away
    yield _relabel(relabelling.new_fields, rows, 1.0, reads=["reward", "done"])


@relabelled.criterion(points=0.5)
def test_other_rows_stay(draw: Draw) -> Iterator[Case]:
    """Rows that are not chosen stay as they are, and so do all actions. done stays a number."""
    for size in draw.sizes(1, large=3):
        rows = _mixed(draw, size)
        yield _relabel(relabelling.rows_not_chosen, rows)
        yield _relabel(relabelling.rows_not_chosen, rows[::2])
        yield _relabel(relabelling.new_fields, rows, reads=["action", "steps"])


@relabelled.criterion(points=0.5)
def test_batch_is_left_alone(draw: Draw) -> Iterator[Case]:
    """The tensors that were passed in do not change."""
    for size in draw.sizes(1, large=3):
        yield _relabel(relabelling.side_effects, _mixed(draw, size))


@relabelled.criterion(points=0.5)
def test_relabel_on_gpu(draw: Draw) -> Iterator[Case]:
    """The result is on the device of the batch, with the same values on both devices."""
    for size in draw.sizes(1, large=3):
        yield _relabel(relabelling.on_the_gpu, _mixed(draw, size))


def _futures(ring_size: int, rows: Iterable[tuple[int, int, float]]) -> dict[str, Any]:
    """Each row is given as t, the number of candidates, and u."""
    t, last, u = zip(*((t, t + count - 1, round(u, 3)) for t, count, u in rows), strict=True)
    call = calls.as_written("slots = future_slots(t, last, u, ring_size)")
    return call | {"t": list(t), "last": list(last), "u": list(u), "ring_size": ring_size}


def _each_part(t: int, count: int, inside: Sequence[float]) -> list[tuple[int, int, float]]:
    return [(t, count, (part + at) / count) for part in range(count) for at in inside]


@future.criterion(points=1, basic=True)
def test_own_step_to_last(draw: Draw) -> Iterator[Case]:
    """Each step from t to last, both included, has an equal part of the range of u."""
    for count in draw.sizes(4, 2, large=6):
        rows = _each_part(_start(draw), count, (0.2, 0.8))
        yield Case.of(calls.result, **_futures(200, rows))
    rows = [(_start(draw), count, u) for count in (1, 3) for u in (0.0, 0.999)]
    yield Case.of(calls.result, **_futures(200, rows))
    yield Case.of(calls.result, **_futures(200, rows[-1:]))


@future.criterion(points=0.5)
def test_future_wraps(draw: Draw) -> Iterator[Case]:
    """The candidates can continue from the last slot of the ring to slot 0."""
    for count in draw.sizes(4, large=6):
        size = count + draw.integer(1, 3)
        for laps in (1, _start(draw)):
            rows = _each_part(laps * size - 2, count, [draw.integer(450, 550) / 1000])
            yield Case.of(calls.result, **_futures(size, rows))


@future.criterion(points=0.5)
def test_large_step_numbers(draw: Draw) -> Iterator[Case]:
    """The choice is the same after 100 million steps, which a float32 cannot count."""
    for count in draw.sizes(3, large=6):
        given = _futures(200, _each_part(_start(draw), count, (0.2, 0.8)))
        later = {name: [step + 10**8 for step in given[name]] for name in ("t", "last")}
        yield Case.of(calls.same_result, **given, then=later)


@future.criterion(points=0.5)
def test_future_on_gpu(draw: Draw) -> Iterator[Case]:
    """The slots are int64, on the device of t, with the same values on both devices."""
    for count in draw.sizes(3, large=6):
        given = _futures(200, _each_part(_start(draw), count, [0.5]))
        yield from (Case.of(probe, **given) for probe in (calls.on_the_gpu, calls.dtype))


def _goals(draw: Draw, endings: str, share: float = 1.0, **settings: Any) -> Setup:
    """A state is what it has achieved, one other number, and its episode's goal."""
    steps, size, episode = draw.episodes(endings), draw.state_size - 1, 1
    for step, ending in zip(steps, endings, strict=True):
        goal = [-100.0 * episode - at for at in range(size)]
        step |= {name: step[name] + goal for name in ("state", "next_state")}
        episode += ending != "."
    buffer = draw.buffer(len(endings) + 3, goal_size=size, share=share, tolerance=0.0)
    return Setup(ReplayDriver, buffer, steps=steps).having(state_size=2 * size + 1, **settings)


@hindsight.criterion(points=2, basic=True)
def test_goals_from_the_future(draw: Draw) -> Iterator[Case]:
    """A row gets the goals that its own step and the later stored steps achieved."""
    for endings in ("..B", "...", "....B", ".B..BB.."):
        yield _goals(draw, endings).case(goals.givers)


@hindsight.criterion(points=2)
def test_goals_stay_in_episode(draw: Draw) -> Iterator[Case]:
    """No goal comes from another episode, after a termination or after a time limit."""
    for endings in (".D..", ".T..", "D.DD.", "T.TT."):
        yield _goals(draw, endings).case(goals.episodes)


@hindsight.criterion(points=0.5)
def test_outcomes_fit_goals(draw: Draw) -> Iterator[Case]:
    """A row with a new goal has the reward and the done for it, by the buffer's tolerance."""
    for tolerance in (0.0, 1000.0):
        case = _goals(draw, "..T", tolerance=tolerance).case(goals.outcomes)
        yield replace(case, optional=[goals.OUTCOMES[1]])


@hindsight.criterion(points=0.5)
def test_real_rows(draw: Draw) -> Iterator[Case]:
    """A row that is not relabelled is as it was added. So a time limit is not done."""
    fields = ["state", "reward", "next_state", "done"]
    yield _goals(draw, ".T.D.", share=0.0).case(storage.rows, fields=fields)


@hindsight.criterion(points=0.5)
def test_share_of_new_goals(draw: Draw) -> Iterator[Case]:
    """Each row is relabelled with the probability share, which does not change its candidates."""
    for share in (0.8, 0.3):
        case = _goals(draw, "..B", share).case(goals.share, batch_size=2000)
        yield replace(case, tolerance=share_tolerance(share, 2000, shares=2))
    yield _goals(draw, "...B", 0.5).case(goals.same_givers, changed={"share": 1.0})


@hindsight.criterion(points=0.5)
def test_goals_after_wrapping(draw: Draw) -> Iterator[Case]:
    """A row has the same candidates in a ring that has wrapped."""
    rings = (4, "..B..B"), (5, "B" * 6 + "...B.B.."), (3, "....."), (4, "B" * 7), (1, ".B.")
    for capacity, endings in rings:
        filled = _goals(draw, endings, capacity=capacity)
        yield filled.case(goals.same_givers, changed={"capacity": len(endings) + 1})


@hindsight.criterion(points=0.5)
def test_hindsight_on_gpu(draw: Draw) -> Iterator[Case]:
    """A buffer on the GPU gives batches there, with the same goals as on the CPU."""
    filled = _goals(draw, ".B.")
    yield from filled.placements()
    yield filled.having(device="cuda").case(goals.same_givers, changed={"device": "cpu"})
