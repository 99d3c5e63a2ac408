"""The criteria of 02_nstep.

When a row is stored is the business of `flushes_at_episode_end` alone. The other criteria add steps
after the ones that they judge, so that late rows arrive, and they do not insist on short rows.
Those about endings insist only on an episode's first row, since `sliding_window` judges the others.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from autograder.graders.buffer_cases import Setup, n_step_rows, stream
from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_02_nstep import MISTAKES
from course_lib import NStepReplayBuffer, td_target
from student_kit.checks.case import Case
from student_kit.probes import calls
from student_kit.probes.buffers import variations, windows
from student_kit.probes.buffers.feeding import FLAG_FORMS, PLAIN_TUPLES
from student_kit.probes.buffers.reading import row_label
from student_kit.probes.buffers.replay_driver import ReplayDriver

ASSIGNMENT = Assignment("02_nstep", MISTAKES)
handler = ASSIGNMENT.exercise("n_step_handler", NStepReplayBuffer, methods=["n_step_handler"])
n_step_add = ASSIGNMENT.exercise("n_step_add", NStepReplayBuffer, needs=[handler], methods=["add"])
n_step_inputs = ASSIGNMENT.exercise(
    "n_step_inputs", NStepReplayBuffer, needs=[n_step_add], methods=["add"]
)
target = ASSIGNMENT.exercise("td_target", td_target)


def _stream(draw: Draw, n: int, endings: str) -> Setup:
    return stream(draw, ReplayDriver, n, endings)


def _endings(draw: Draw, letter: str) -> Iterator[tuple[int, str]]:
    """Yield n and episodes that put an ending at every position of the window."""
    for length in (2, 1, 3, 4):
        yield 3, "." * (length - 1) + letter + "."
    for n in draw.sizes(2, 1, large=4):
        yield n, "".join("." * (length - 1) + letter for length in (n + 2, *range(1, n + 2))) + "."


def _rows_at_endings(draw: Draw, letter: str, *fields: str) -> Iterator[Case]:
    for n, endings in _endings(draw, letter):
        case = n_step_rows(_stream(draw, n, endings), fields)
        later = [row_label(t + 1) for t, before in enumerate(endings) if before == "."]
        yield replace(case, optional=sorted({*case.optional, *later}))


def _fold(draw: Draw, endings: str, *fields: str, gamma: float | None = None) -> Case:
    buffer = draw.buffer(8, n_step=len(endings), gamma=draw.gamma() if gamma is None else gamma)
    return Case.of(windows.fold, buffer=buffer, steps=draw.episodes(endings), fields=list(fields))


def _windows_with_an_ending(draw: Draw) -> Iterator[str]:
    yield from (".D.", "D..", "..D", ".DD", "D.D", "D")
    for n in draw.sizes(large=5):
        yield from ("." * at + "D" + "." * (n - 1 - at) for at in range(n))


@handler.criterion(points=3, basic=True)
def test_discounted_sum(draw: Draw) -> Iterator[Case]:
    """The reward is the discounted sum of the window's rewards, oldest first."""
    for n in draw.sizes(3, 2, 1, large=6):
        yield _fold(draw, "." * n, "reward")
    for gamma in (1.0, 0.0):
        yield _fold(draw, "...", "reward", gamma=gamma)


@handler.criterion(points=1, basic=True)
def test_oldest_state_and_action(draw: Draw) -> Iterator[Case]:
    """The state and the action are the oldest step's."""
    for endings in ("...", ".D.", "."):
        yield _fold(draw, endings, "state", "action")


@handler.criterion(points=2, basic=True)
def test_sum_stops_at_done(draw: Draw) -> Iterator[Case]:
    """The sum includes a terminal step's reward, and nothing after it."""
    for endings in _windows_with_an_ending(draw):
        yield _fold(draw, endings, "reward", gamma=1.0)  # discounting has its own criterion


@handler.criterion(points=1, basic=True)
def test_reports_done(draw: Draw) -> Iterator[Case]:
    """done says whether the window holds a terminal step."""
    for endings in (*_windows_with_an_ending(draw), "...", "."):
        yield _fold(draw, endings, "done")


@n_step_add.criterion(points=3, basic=True)
def test_sliding_window(draw: Draw) -> Iterator[Case]:
    """Within an episode, every step starts a row that sums the next n rewards."""
    for n in draw.sizes(3, 1, 2, large=5):
        yield n_step_rows(_stream(draw, n, "." * (n + 1)), ["state", "action", "reward", "done"])


@n_step_add.criterion(points=2, basic=True)
def test_next_state(draw: Draw) -> Iterator[Case]:
    """A row's next_state is the one that its last step led to."""
    for n in draw.sizes(3, 1, 2, large=5):
        yield n_step_rows(_stream(draw, n, "..."), ["next_state"], starts=[0])
        yield n_step_rows(_stream(draw, n, "." * (n + 1)), ["next_state"], starts=[n])


@n_step_add.criterion(points=2)
def test_stops_at_termination(draw: Draw) -> Iterator[Case]:
    """A row stops at a terminal step, and is done."""
    yield from _rows_at_endings(draw, "D", "reward", "done")


@n_step_add.criterion(points=2)
def test_flushes_at_episode_end(draw: Draw) -> Iterator[Case]:
    """When an episode ends, each of its steps has exactly one row."""
    for n, endings in ((3, "...D"), *_endings(draw, "D"), (3, ".B")):
        filled = _stream(draw, n, endings)
        del filled.inputs["steps"][len(endings) :]
        yield filled.case(windows.sizes_at_endings)
    for endings in ("...D.DD", "...T.TT"):
        yield _stream(draw, 3, endings).case(windows.rows_per_step, starts=list(range(7)))


@n_step_add.criterion(points=2)
def test_stops_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A time limit ends a row at that step's next_state, and does not change its done."""
    yield from _rows_at_endings(draw, "T", "reward", "done", "next_state")
    yield n_step_rows(_stream(draw, 3, "..B"), ["done"], starts=[0])  # B is terminal as well
    case = n_step_rows(_stream(draw, 2, "..D..T."), ["next_state"], starts=[0, 3, 4, 5, 6])
    yield replace(case, optional=[row_label(4), *case.optional])


@n_step_add.criterion(points=1)
def test_counts_steps(draw: Draw) -> Iterator[Case]:
    """A row that spans n steps says so in steps."""
    for n in draw.sizes(3, 1, large=4):
        yield n_step_rows(_stream(draw, n, "."), ["steps"])


@n_step_add.criterion(points=1)
def test_counts_steps_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A row that ends early at a time limit says how many steps it spans."""
    yield from _rows_at_endings(draw, "T", "steps")


@n_step_inputs.criterion(points=1)
def test_window_keeps_own_copy(draw: Draw) -> Iterator[Case]:
    """The window keeps its own copy of each step."""
    yield from _stream(draw, 3, "..").reused_arrays()
    yield _stream(draw, 3, "..").case(variations.reused_arrays, form="tensors", reused=["reward"])


@n_step_inputs.criterion(points=1)
def test_steps_in_any_form(draw: Draw) -> Iterator[Case]:
    """Plain tuples, lists, tensors and any kind of flag give the same rows."""
    yield from _stream(draw, 3, "..").forms(PLAIN_TUPLES, "lists", "tensors")
    yield from _stream(draw, 3, "..").forms("tensors that require grad")
    yield from _stream(draw, 2, "..D..T").forms(*FLAG_FORMS)


@n_step_inputs.criterion(points=1)
def test_refuses_bad_step(draw: Draw) -> Iterator[Case]:
    """A wrong shape or a NaN is refused at once, and leaves the window as it was."""
    yield from _stream(draw, 3, "..").nans(after=1)
    yield from _stream(draw, 3, "..").wrong_shapes(after=3)


@n_step_inputs.criterion(points=1)
def test_works_on_gpu(draw: Draw) -> Iterator[Case]:
    """A buffer on the GPU gives batches there, with the same values as on the CPU."""
    yield from _stream(draw, 2, ".").placements(as_torch_device=True)
    for n in draw.sizes(3, large=4):
        yield _stream(draw, n, "." * n).case(variations.on_the_gpu)


@n_step_inputs.criterion(points=1)
def test_takes_steps_from_gpu(draw: Draw) -> Iterator[Case]:
    """add takes tensors that are on the GPU."""
    yield from _stream(draw, 2, "..").having(device="cuda").forms("tensors on the GPU")


def _target_inputs(draw: Draw, steps: list[int], done: list[int]) -> dict[str, Any]:
    rewards, values = draw.numbers(len(steps)), draw.numbers(len(steps) + 3)[3:]
    rows = [
        {"reward": rewards[k], "done": float(done[k]), "steps": steps[k], "next_value": values[k]}
        for k in range(len(steps))
    ]
    call = calls.as_written("target = td_target(reward, done, steps, next_value, gamma)")
    return call | {"rows": rows, "gamma": draw.gamma()}


@target.criterion(points=1, basic=True)
def test_bootstraps(draw: Draw) -> Iterator[Case]:
    """A one-step row's target is its reward plus the discounted next value."""
    for count in draw.sizes(2, 1, large=10):
        yield Case.of(calls.result, **_target_inputs(draw, [1] * count, [0] * count))
    yield Case.of(calls.result, **_target_inputs(draw, [1, 1], [0, 0]) | {"gamma": 0.0})


@target.criterion(points=2)
def test_discounts_by_steps(draw: Draw) -> Iterator[Case]:
    """The next value is discounted once for each step that the row spans."""
    for count in draw.sizes(3, large=10):
        steps = [1 + (row + 1) % 5 for row in range(count)]
        yield Case.of(calls.result, **_target_inputs(draw, steps, [0] * count))


@target.criterion(points=2)
def test_no_future_after_done(draw: Draw) -> Iterator[Case]:
    """A terminal row's target is its reward."""
    for count in draw.sizes(3, large=10):
        done = [1 - row % 2 for row in range(count)]
        yield Case.of(calls.result, **_target_inputs(draw, [1 + d for d in done], done))


@target.criterion(points=1)
def test_target_is_constant(draw: Draw) -> Iterator[Case]:
    """No gradient flows through a target."""
    for count in draw.sizes(2, large=4):
        given = _target_inputs(draw, [2] * count, [0] * count)
        yield Case.of(calls.requires_grad, **given, of="next_value")
        yield Case.of(calls.shape, **given)


@target.criterion(points=0.5)
def test_leaves_inputs_alone(draw: Draw) -> Iterator[Case]:
    """The tensors that were passed in do not change."""
    for count in draw.sizes(2, large=4):
        given = _target_inputs(draw, [2] * count, [row % 2 for row in range(count)])
        yield from (Case.of(probe, **given) for probe in (calls.side_effects, calls.shape))


@target.criterion(points=0.5)
def test_target_on_gpu(draw: Draw) -> Iterator[Case]:
    """A target is on the device of its inputs, with the same values on both."""
    for count in draw.sizes(3, large=10):
        steps, done = [1 + row % 3 for row in range(count)], [row % 2 for row in range(count)]
        given = _target_inputs(draw, steps, done)
        yield from (Case.of(probe, **given) for probe in (calls.on_the_gpu, calls.shape))
