"""The criteria of 03_per.

Unless a criterion is about them, alpha is 1, eps is tiny, errors are positive, no index is named
twice, and the buffer is exactly full. So a mistake in one of these costs only its own criterion.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from autograder.graders.buffer_cases import Setup, n_step_rows, stream
from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.grading.statistics import share_tolerance
from autograder.mistakes.in_03_per import MISTAKES
from course_lib.factory import get_buffer, setting, with_sizes
from course_lib.prioritized import PrioritizedNStepReplayBuffer, PrioritizedReplayBuffer
from course_lib.prioritized_step import prioritized_step
from course_lib.sum_forest import tree_for
from course_lib.sum_tree import PriorityTree, SumTree
from course_lib.td_loss import weighted_td_loss
from student_kit.checks.case import Case, Probe
from student_kit.probes import calls
from student_kit.probes.buffers import storage, variations, windows
from student_kit.probes.buffers.feeding import Settings
from student_kit.probes.buffers.sampling import seeding
from student_kit.probes.prioritized import (
    factory,
    priorities,
    priority_inputs,
    sum_trees,
    training_step,
    weights,
)
from student_kit.probes.prioritized.numbered_rows import BatchesOnly, NumberedRows
from student_kit.probes.prioritized.priorities import History
from student_kit.transitions import FIELDS

ASSIGNMENT = Assignment("03_per", MISTAKES, [PriorityTree, tree_for, setting, with_sizes])
tree = ASSIGNMENT.exercise("sum_tree", SumTree)
sampling = ASSIGNMENT.exercise(
    "per_priorities",
    PrioritizedReplayBuffer,
    needs=[tree],
    methods=["add", "sample", "update_priorities"],
)
weighting = ASSIGNMENT.exercise(
    "per_weights", PrioritizedReplayBuffer, needs=[sampling], methods=["sample"]
)
inputs = ASSIGNMENT.exercise("per_inputs", PrioritizedReplayBuffer, needs=[weighting])
loss = ASSIGNMENT.exercise("weighted_td_loss", weighted_td_loss)
training = ASSIGNMENT.exercise("prioritized_step", prioritized_step, needs=[loss])
n_step = ASSIGNMENT.exercise("per_n_step", PrioritizedNStepReplayBuffer, needs=[inputs])
choosing = ASSIGNMENT.exercise("get_buffer", get_buffer)


# For any probability. At most 100 shares are counted in one grading.
SHARE_TOLERANCE = share_tolerance(0.5, priorities.DRAWS, shares=100)
# For the ratio of two equally likely rows, which between them get over 3/4 of the draws.
_OFF_HALF = share_tolerance(0.5, priorities.DRAWS * 3 // 4, shares=100)
RATIO_TOLERANCE = round((0.5 + _OFF_HALF) / (0.5 - _OFF_HALF) - 1, 2)
_PLAIN = {"eps": 1e-7, "alpha": 1.0, "beta": 0.5}


def _update(slots: Sequence[int], values: Sequence[float]) -> Settings:
    return {"slots": list(slots), "priorities": list(values)}


def _tree(probe: Probe, capacity: int, updates: list[Settings], **more: float) -> Case:
    return Case.of(probe, capacity=capacity, updates=updates, **more).through(sum_trees.Tree)


def _positive(draw: Draw, count: int) -> list[float]:
    """Return numbers from 1 to 9, whole ones on paper."""
    return [round(1 + abs(number - 1) % 8, 2) for number in draw.numbers(count)]


def _some(draw: Draw, count: int) -> list[int]:
    return [draw.integer(1, 4) for _ in range(count)]


@tree.criterion(points=1.5, basic=True)
def test_tree_totals(draw: Draw) -> Iterator[Case]:
    """After each update, total is the sum of the priorities, for any capacity."""
    for capacity in draw.sizes(3, 1, 2, 4, 5, large=20):
        updates = [_update([slot], _positive(draw, 1)) for slot in (capacity - 1, 0)]
        updates.append(_update(range(capacity), _positive(draw, capacity)))
        updates.append(_update([capacity // 2], [0.0]))
        yield _tree(sum_trees.totals, capacity, updates)


@tree.criterion(points=0.5)
def test_repeated_slot_counts_once(draw: Draw) -> Iterator[Case]:
    """A slot that one update names twice counts once."""
    for capacity in draw.sizes(2, 3, large=9):
        *values, larger = _positive(draw, capacity + 1)
        updates = [_update(range(capacity), values), _update([0, 0], [larger + 9] * 2)]
        yield _tree(sum_trees.last_total, capacity, updates)


@tree.criterion(points=0.5)
def test_sums_do_not_drift(draw: Draw) -> Iterator[Case]:
    """A huge priority that has been replaced leaves no error in the sums."""
    for capacity in draw.sizes(2, 3, large=9):
        values = _positive(draw, capacity)
        updates = [_update(range(capacity), values), _update([1], [1e20]), _update([1], values[:1])]
        yield _tree(sum_trees.last_total, capacity, updates)


@tree.criterion(points=2, basic=True)
def test_finds_by_priority(draw: Draw) -> Iterator[Case]:
    """find gives each slot an interval as long as its priority, and does not change masses."""
    for capacity in draw.sizes(3, 1, 2, 4, 7, large=20):
        unit = _positive(draw, 1)[0] / (1 if capacity == 3 else 64)
        lengths = [round(unit * pieces, 9) for pieces in _some(draw, capacity)]
        updates = [_update(range(capacity), lengths)]
        yield _tree(sum_trees.stretches, capacity, updates, unit=unit)


@tree.criterion(points=0.5)
def test_never_an_empty_leaf(draw: Draw) -> Iterator[Case]:
    """find never returns a slot of priority 0, even for a mass on a border or at either end."""
    for pattern in (".x.", "xxx", "x..x", "..x.x.", *("x.." * n for n in draw.sizes(large=4))):
        lengths = [draw.integer(1, 9) * (mark == "x") for mark in pattern]
        lengths[pattern.index("x")] = draw.state_size + draw.integer(0, 3) * 8
        updates = [_update(range(len(pattern)), lengths)]
        yield _tree(sum_trees.borders, len(pattern), updates)


def _buffer(draw: Draw, capacity: int, **changes: float) -> Settings:
    return draw.buffer(capacity, **_PLAIN | changes)


def _weighed(buffer: Settings, **history: Any) -> Setup:
    return Setup(weights.WeighedRows, buffer, **history)


def _counted(buffer: Settings, **history: Any) -> Case:
    return replace(
        Setup(History, buffer, **history).case(priorities.shares), tolerance=SHARE_TOLERANCE
    )


def _exact(buffer: Settings, **history: Any) -> Case:
    case = Setup(History, buffer, **history).case(priorities.exactly)
    return replace(case, optional=[priorities.PROBABILITIES, priorities.NEW_ROWS])


def _both(buffer: Settings, tolerance: float = SHARE_TOLERANCE, **history: Any) -> Iterator[Case]:
    """An answer whose weights tell nothing passes the exact case, and is held to the rough one."""
    yield _exact(buffer, **history)
    yield replace(Setup(History, buffer, **history).case(priorities.roughly), tolerance=tolerance)


@sampling.criterion(points=0.5, basic=True)
def test_draws_stored_rows(draw: Draw) -> Iterator[Case]:
    """Every stored row can be drawn, whole, and no empty slot can."""
    for capacity, rows in ((8, 2), (4, 4), (1, 1), (3, 5), *((n, 7) for n in draw.sizes(large=9))):
        yield _weighed(_buffer(draw, capacity), rows=rows).case(priorities.rows_drawn)
    filled = Setup(BatchesOnly, _buffer(draw, 3), steps=draw.transitions(3))
    yield filled.case(storage.rows, fields=list(FIELDS))


@sampling.criterion(points=2, basic=True)
def test_draws_in_proportion(draw: Draw) -> Iterator[Case]:
    """Rows are drawn in proportion to their priorities: part full, exactly full and wrapped."""
    yield _counted(_buffer(draw, 2), rows=2, errors=[1.0, 9.0])
    yield _counted(_buffer(draw, 7), rows=3, errors=[12.0, 1.0, 7.0])
    yield _counted(_buffer(draw, 3), rows=4, errors=[1.0, 16.0, 3.0])


@sampling.criterion(points=1, basic=True)
def test_priority_formula(draw: Draw) -> Iterator[Case]:
    """A row's priority is (error + eps) ** alpha."""
    yield from _both(_buffer(draw, 3, eps=1.0, alpha=0.5), rows=3, errors=[0.0, 3.0, 24.0])
    yield _counted(_buffer(draw, 3, alpha=0.5), rows=3, errors=[1.0, 1.0, 49.0])
    yield from _both(_buffer(draw, 3, eps=4.0), rows=3, errors=[0.0, 0.0, 12.0])
    yield _exact(_buffer(draw, 3, alpha=0.0), rows=3, errors=[1.0, 2.0, 9.0])
    for rows in draw.sizes(4, large=5):
        buffer = _buffer(draw, rows, eps=draw.gamma() / 2, alpha=draw.gamma())
        yield _exact(buffer, rows=rows, errors=_positive(draw, rows))


@sampling.criterion(points=1)
def test_sign_does_not_matter(draw: Draw) -> Iterator[Case]:
    """A negative error gives the same priority as a positive one of its size."""
    yield from _both(_buffer(draw, 3), rows=3, errors=[-6.0, 1.0, 3.0])
    yield _exact(_buffer(draw, 3, eps=1.0), rows=3, errors=[-3.0, 3.0, 3.0])
    yield _exact(_buffer(draw, 3), rows=3, errors=[-size for size in _positive(draw, 2)] + [1.0])
    history = {"rows": 3, "errors": [2.0, -draw.integer(6, 9), 4.0], "rows_added_last": 1}
    case = Setup(History, _buffer(draw, 3), **history).case(priorities.without_signs)
    yield replace(case, optional=[priorities.SIGNS_MATTER])


@sampling.criterion(points=2)
def test_updates_named_rows(draw: Draw) -> Iterator[Case]:
    """An update replaces the priorities of the rows that it names, and of no others."""
    second: Settings = {"second_rows": [2, 0], "second_errors": [6.0, 1.0]}
    yield from _both(_buffer(draw, 3), rows=3, errors=[8.0, 3.0, 1.0], **second)
    for capacity, rows in ((7, 4), (5, 8), *((n, 2 * n + 1) for n in draw.sizes(large=5))):
        errors = _positive(draw, min(capacity, rows))
        second = {"second_rows": [rows - 1, rows - 3], "second_errors": _positive(draw, 2)}
        yield _exact(_buffer(draw, capacity), rows=rows, errors=errors, **second)
    twice = {"second_rows": [0, 1, 0], "second_errors": [4.0, 2.0, 4.0]}
    yield _exact(_buffer(draw, 3), rows=3, errors=[1.0, 1.0, 2.0], **twice)


def _new_rows(draw: Draw, **window: float) -> Iterator[Case]:
    """The largest priority ever is always still there, so that both conventions agree."""
    settings = {"alpha": 0.5, **window}
    history: Settings = {"rows": 3, "errors": [16.0, 256.0, 16.0], "rows_added_last": 1}
    yield _exact(_buffer(draw, 5, **settings), **history)
    yield from _both(_buffer(draw, 3, **settings), RATIO_TOLERANCE, **history)
    second = {"second_rows": [2], "second_errors": [36.0]}
    yield _exact(_buffer(draw, 4, **settings), **history | second | {"rows_added_last": 2})
    errors = [2.0, draw.integer(500, 1200) / 100, 4.0]
    yield _exact(_buffer(draw, 3, **window), rows=3, errors=errors, rows_added_last=1)


@sampling.criterion(points=2)
def test_new_rows_get_the_largest(draw: Draw) -> Iterator[Case]:
    """A new row gets the largest priority, even in an old row's slot. The others keep theirs."""
    yield from _new_rows(draw)


@weighting.criterion(points=0.5, basic=True)
def test_one_weight_per_row(draw: Draw) -> Iterator[Case]:
    """weights is a tensor of floats, with one for each row of the batch."""
    for rows, batch_size in ((8, 2), (3, 1)):
        yield _weighed(_buffer(draw, rows), rows=rows).case(weights.layout, batch_size=batch_size)


@weighting.criterion(points=2, basic=True)
def test_weight_formula(draw: Draw) -> Iterator[Case]:
    """Each row's weight is in proportion to its own probability to the power of -beta."""
    yield _weighed(_buffer(draw, 3), rows=3, errors=[1.0, 4.0, 4.0]).case(weights.ratios)
    for capacity, rows, beta in ((4, 4, 1.0), (3, 3, 0.0), (7, 4, draw.gamma()), (5, 8, 0.3)):
        buffer, errors = _buffer(draw, capacity, beta=beta), _positive(draw, min(capacity, rows))
        yield _weighed(buffer, rows=rows, errors=errors).case(weights.ratios)


@weighting.criterion(points=0.5)
def test_largest_weight_is_one(draw: Draw) -> Iterator[Case]:
    """The weights are divided by the largest one, of the batch or of the buffer."""
    for capacity, rows in ((3, 3), (7, 3), (3, 5)):
        for errors in ([2.0, 8.0, 4.0], [0.5, 0.25, 0.125])[: 1 + (rows == capacity)]:
            yield _weighed(_buffer(draw, capacity), rows=rows, errors=errors).case(weights.scale)


@weighting.criterion(points=0.5)
def test_beta_can_be_annealed(draw: Draw) -> Iterator[Case]:
    """Setting the buffer's beta takes effect at the next sample."""
    buffer = _buffer(draw, 3)
    yield _weighed(buffer, rows=3, errors=[1.0, 4.0, 2.0]).case(weights.annealing, new_beta=1.0)


def _one_favourite(draw: Draw, spare_slots: int = 0) -> Setup:
    errors = [1.0, 1.0, -0.25, 1e24] + [1.0] * 6  # the negative one shows an abs in place
    return Setup(NumberedRows, _buffer(draw, 10 + spare_slots, eps=0.5), rows=10, errors=errors)


@inputs.criterion(points=0.25)
def test_errors_in_any_form(draw: Draw) -> Iterator[Case]:
    """TD errors may be lists, arrays or tensors that require gradients, and stay as they are."""
    for form in ("lists", "float32 arrays", "float64 arrays", "tensors that require grad"):
        yield _one_favourite(draw).case(priority_inputs.other_form, form=form)


@inputs.criterion(points=0.5)
def test_refuses_bad_error(draw: Draw) -> Iterator[Case]:
    """A NaN or infinite TD error is refused, and changes no priority."""
    for bad in ("nan", "inf"):
        yield _one_favourite(draw, spare_slots=1).case(priority_inputs.bad_error, bad=bad)


@inputs.criterion(points=0.25)
def test_refused_row_gets_no_priority(draw: Draw) -> Iterator[Case]:
    """A transition of the wrong shape is refused, and changes no priority."""
    yield _one_favourite(draw).case(priority_inputs.bad_step)


@inputs.criterion(points=0.25)
def test_draws_follow_the_seed(draw: Draw) -> Iterator[Case]:
    """The seed alone decides the draws."""
    filled = Setup(BatchesOnly, _buffer(draw, 6), steps=draw.transitions(6))
    yield filled.case(seeding, batch_size=4)


def _on_the_gpu(buffer: Settings) -> Iterator[Case]:
    filled = _weighed(buffer, rows=3, errors=[1.0, 4.0, 2.0])
    yield from (*filled.placements(), filled.case(variations.on_the_gpu))


@inputs.criterion(points=0.5)
def test_samples_on_gpu(draw: Draw) -> Iterator[Case]:
    """The batch and the weights are on the buffer's device, with the same weights on both."""
    yield from _on_the_gpu(_buffer(draw, 3))


@inputs.criterion(points=0.25)
def test_takes_errors_from_gpu(draw: Draw) -> Iterator[Case]:
    """update_priorities takes TD errors that are on the GPU."""
    filled = _one_favourite(draw).having(device="cuda")
    yield filled.case(priority_inputs.other_form, form="tensors on the GPU")


def _loss_inputs(draw: Draw, count: int) -> dict[str, Any]:
    values = draw.numbers(2 * count)
    weights = [round(1 / (1 + 3 * k), 2) for k in range(count)]
    rows = [
        {"prediction": values[2 * k], "target": values[2 * k + 1], "weights": weights[k]}
        for k in range(count)
    ]
    return calls.as_written("loss = weighted_td_loss(prediction, target, weights)") | {"rows": rows}


@loss.criterion(points=2, basic=True)
def test_weighted_mean_square(draw: Draw) -> Iterator[Case]:
    """The loss is the batch's mean of weight times squared error, and no input changes."""
    for count in draw.sizes(2, 1, large=6):
        given = _loss_inputs(draw, count)
        yield from (Case.of(probe, **given) for probe in (calls.result, calls.side_effects))


@loss.criterion(points=1)
def test_columns_do_not_broadcast(draw: Draw) -> Iterator[Case]:
    """A tensor of shape [B, 1] gives the same loss as one of shape [B]."""
    for names in (["weights"], ["prediction"], ["target"], ["prediction", "target"]):
        given = _loss_inputs(draw, 3)
        as_columns = {name: [[row[name]] for row in given["rows"]] for name in names}
        yield Case.of(calls.same_result, **given, then=as_columns)


@loss.criterion(points=0.5)
def test_gradient_reaches_prediction_only(draw: Draw) -> Iterator[Case]:
    """Gradients flow into the prediction, and into nothing else."""
    every = ["prediction", "target", "weights"]
    yield Case.of(calls.gradient_flow, **_loss_inputs(draw, 2), of=every)


@loss.criterion(points=0.5)
def test_loss_on_gpu(draw: Draw) -> Iterator[Case]:
    """The loss is on the device of its inputs, with the same value on both."""
    yield Case.of(calls.on_the_gpu, **_loss_inputs(draw, 3))


def _stream(draw: Draw, n: int, endings: str) -> Setup:
    return stream(draw, BatchesOnly, n, endings, **_PLAIN)


def _drawn(draw: Draw, count: int, **columns: Sequence[float]) -> list[dict[str, Any]]:
    """Rows that are done, with errors above 1, which differ from their squares."""
    first, rows = draw.integer(3, 9), []
    for at in range(count):
        q, action = draw.numbers(3), at % 3
        error = (-1) ** at * draw.integer(3, 8) / 2
        row = {"index": first + 2 * (count - at), "q": q, "action": action, "done": 1}
        row |= {"reward": round(q[action] + error, 2), "next_q": draw.numbers(3)}
        rows.append(row | {name: values[at] for name, values in columns.items()})
    return rows


def _uneven(draw: Draw, count: int) -> list[float]:
    return [draw.integer(1, 3) / 4 for _ in range(count - 1)] + [1.0]


@training.criterion(points=1, basic=True)
def test_step_moves_q(draw: Draw) -> Iterator[Case]:
    """One batch moves the value of each row's own action toward its target."""
    for count in draw.sizes(1, 2, large=4):
        yield Case.of(training_step.change_of_q, rows=_drawn(draw, count), gamma=0.5)


@training.criterion(points=0.5)
def test_step_bootstraps(draw: Draw) -> Iterator[Case]:
    """A row that is not done adds target_q's best next value, discounted by the row's steps."""
    for count in draw.sizes(2, large=4):
        rows = _drawn(draw, count, done=[0] * count, steps=range(1, count + 1))
        gamma = draw.integer(5, 9) / 10
        yield Case.of(training_step.effect_of, field="done", rows=rows, gamma=gamma)


@training.criterion(points=2)
def test_step_uses_weights(draw: Draw) -> Iterator[Case]:
    """Each row's part of the step is multiplied by its weight."""
    for count in draw.sizes(2, large=4):
        rows = _drawn(draw, count, weight=_uneven(draw, count))
        yield Case.of(training_step.effect_of, field="weight", rows=rows, gamma=0.5)


@training.criterion(points=2)
def test_step_renews_priorities(draw: Draw) -> Iterator[Case]:
    """The buffer gets the drawn indices, and their plain TD errors from before the step."""
    for count in draw.sizes(2, large=4):
        rows = _drawn(draw, count, weight=_uneven(draw, count))
        yield Case.of(training_step.new_priorities, rows=rows, gamma=0.5)
    rows = _drawn(draw, 2, done=[0, 0])
    yield Case.of(training_step.errors_follow_the_target, rows=rows, gamma=0.5)


@training.criterion(points=0.25)
def test_step_has_fresh_gradients(draw: Draw) -> Iterator[Case]:
    """Earlier gradients have no effect, and target_q gets none."""
    yield Case.of(training_step.gradients, rows=_drawn(draw, 2, done=[0, 0]), gamma=0.5)


@training.criterion(points=0.25)
def test_step_on_gpu(draw: Draw) -> Iterator[Case]:
    """The networks and the batch may be on the GPU."""
    yield Case.of(training_step.step_on_gpu, rows=_drawn(draw, 2, done=[0, 1]), gamma=0.5)


@n_step.criterion(points=0.25, basic=True)
def test_stores_n_step_rows(draw: Draw) -> Iterator[Case]:
    """Each row sums up to n rewards, and stops at a terminal step."""
    yield n_step_rows(_stream(draw, 3, ".."), FIELDS)
    yield n_step_rows(_stream(draw, 2, "..D.D"), ["reward", "done"])


@n_step.criterion(points=0.25)
def test_n_step_endings(draw: Draw) -> Iterator[Case]:
    """When an episode ends, each of its steps has a row that says how many steps it spans."""
    yield _stream(draw, 3, ".D").case(windows.rows_per_step, starts=[0, 1])
    case = n_step_rows(_stream(draw, 3, "...T"), ["reward", "done", "next_state", "steps"])
    yield replace(case, optional=[])


@n_step.criterion(points=0.25)
def test_every_row_gets_a_priority(draw: Draw) -> Iterator[Case]:
    """Every stored row can be drawn, also when one step stores several. No empty slot can."""
    yield _stream(draw, 3, "...D").case(priorities.without_priority)


@n_step.criterion(points=0.25)
def test_n_step_priorities(draw: Draw) -> Iterator[Case]:
    """Each n-step row has its own priority and weight, which follow eps, alpha and beta."""
    window = {"n_step": 3, "gamma": 0.75}
    buffer = _buffer(draw, 3, eps=1.0, alpha=0.5, beta=0.25, **window)
    yield _weighed(buffer, rows=4, errors=[0.0, 3.0, 24.0]).case(weights.ratios)
    yield _counted(_buffer(draw, 3, **window), rows=4, errors=[1.0, 16.0, 3.0])
    yield from list(_new_rows(draw, **window))[1:]


@n_step.criterion(points=0.25)
def test_n_step_seed_and_dtypes(draw: Draw) -> Iterator[Case]:
    """The seed and the dtype keywords reach the storage."""
    yield _stream(draw, 2, "......").case(priority_inputs.seed_arrives)
    steps = [step | {"action": [7] * draw.action_size} for step in draw.transitions(1)]
    filled = Setup(BatchesOnly, _buffer(draw, 1, n_step=1, gamma=0.5), steps=steps)
    keywords = {"state_dtype": "float64", "action_dtype": "int64"}
    yield filled.case(storage.typed_batch, keywords=keywords)


@n_step.criterion(points=0.25)
def test_n_step_on_gpu(draw: Draw) -> Iterator[Case]:
    """N-step batches and their weights are on the buffer's device."""
    yield from _on_the_gpu(_buffer(draw, 3, n_step=2, gamma=draw.gamma()))


def _cfg(draw: Draw, use_per: bool, nstep: int, use_ppo: bool = False) -> Settings:
    flags = {"use_ppo": use_ppo, "use_per": use_per, "nstep": nstep}
    per = {"per_eps": 0.01, "per_alpha": 0.5, "per_beta": 0.25}
    return flags | {"capacity": draw.integer(20, 999), "gamma": round(draw.gamma() + 0.04, 2)} | per


def _args(draw: Draw) -> Settings:
    return {name: value for name, value in draw.buffer(1).items() if name != "capacity"}


def _built(cfg: Settings, args: Settings, cfg_as: str = "a namespace") -> Case:
    return Case.of(factory.built, cfg=cfg, cfg_as=cfg_as, args=args)


@choosing.criterion(points=0.5, basic=True)
def test_builds_replay_buffers(draw: Draw) -> Iterator[Case]:
    """use_per and nstep choose among the four replay buffers, and each gets its settings."""
    for use_per, nstep in ((False, 1), (False, 2), (True, 1), (True, 2), (True, 3), (False, 5)):
        yield _built(_cfg(draw, use_per, nstep), _args(draw) | {"state_dtype": "uint8"})
    zeros = {"gamma": 0.0, "per_alpha": 0.0, "per_beta": 0.0}  # a 0 is not a missing setting
    for use_per, nstep in ((False, 2), (True, 1), (True, 2)):
        yield _built(_cfg(draw, use_per, nstep) | zeros, _args(draw) | {"seed": 0})


@choosing.criterion(points=0.5)
def test_builds_ppo_buffer(draw: Draw) -> Iterator[Case]:
    """use_ppo gives a PPOReplayBuffer with its settings, whatever else is set."""
    zeros = {"gamma": 0.0, "gae_lambda": 0.0}
    for use_per, nstep, factors in ((False, 1, {}), (True, 3, {}), (False, 1, zeros)):
        ppo = {"gae_lambda": 0.125, "vec_envs": 4} | factors
        sizes = {"state_img_size": 6, "state_text_size": 9, "action_size": 2}
        cfg = _cfg(draw, use_per, nstep, use_ppo=True) | ppo | sizes
        yield _built(cfg, {"device": "cpu", "seed": _args(draw)["seed"]})


@choosing.criterion(points=0.25)
def test_reads_any_cfg(draw: Draw) -> Iterator[Case]:
    """cfg may be a dict or a dataclass, and may lack what the chosen class does not need."""
    for kind in ("a dict", "a dataclass"):
        needed = dict(list(_cfg(draw, False, 1).items())[:4])
        yield _built(needed, _args(draw), kind)


@choosing.criterion(points=0.25)
def test_refuses_bad_nstep(draw: Draw) -> Iterator[Case]:
    """An nstep that is not a positive int is refused."""
    for use_per, nstep in ((False, 0), (True, -1), (False, 1.5)):
        cfg = _cfg(draw, use_per, 1)
        yield Case.of(factory.bad_nstep, cfg=cfg, args=_args(draw), nstep=nstep)
