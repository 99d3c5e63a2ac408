"""The criteria of 07_recurrent.

A buffer is exactly full, and its last step terminal, except in the criteria about other buffers.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autograder.graders.buffer_cases import Setup
from autograder.grading.draw import Draw, Step
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_07_recurrent import MISTAKES
from course_lib.masking import checked_mask, masked_entropy, masked_log_probs, masked_max
from course_lib.returns import calculate_advantages, calculate_returns
from course_lib.rollout import RolloutBuffer
from course_lib.sequences import sequence_chunks, unroll
from student_kit.checks.case import Case, Probe
from student_kit.probes import calls
from student_kit.probes.buffers import variations
from student_kit.probes.buffers.feeding import FLAG_FORMS
from student_kit.probes.recurrent import recurrent_rollouts as rollouts
from student_kit.probes.recurrent import tensor_functions as functions

ASSIGNMENT = Assignment("07_recurrent", MISTAKES, supporting=[checked_mask])
log_probs = ASSIGNMENT.exercise("masked_log_probs", masked_log_probs)
entropy = ASSIGNMENT.exercise("masked_entropy", masked_entropy, needs=[log_probs])
maximum = ASSIGNMENT.exercise("masked_max", masked_max)
returns = ASSIGNMENT.exercise("calculate_returns", calculate_returns)
advantages = ASSIGNMENT.exercise("calculate_advantages", calculate_advantages)
remember = ASSIGNMENT.exercise("rollout_remember", RolloutBuffer, methods=["remember", "clear"])
gae = ASSIGNMENT.exercise("rollout_gae", RolloutBuffer, needs=[remember], methods=["calculate_gae"])
# What remember has stored can be seen only through unpack, so it is judged there.
unpack = ASSIGNMENT.exercise(
    "rollout_unpack", RolloutBuffer, needs=[remember, gae], methods=["remember", "unpack"]
)
chunks = ASSIGNMENT.exercise("sequence_chunks", sequence_chunks)
unrolling = ASSIGNMENT.exercise("unroll", unroll)

# One row, a batch, and a batch of chunks.
MASKS: list[Any] = [
    [[1, 1, 0]],
    [[0, 1, 1, 0], [1, 1, 1, 1], [1, 0, 1, 1]],
    [[[1, 0, 1], [0, 1, 1]], [[1, 1, 1], [1, 1, 0]]],
    [1, 0, 1],
]
SINGLE = [[0, 1, 0], [1, 0, 0]]

LOG_PROBS = calls.as_written("result = masked_log_probs(logits, mask)")
ENTROPY = calls.as_written("entropy = masked_entropy(logits, mask)")
MAXIMUM = calls.as_written("result = masked_max(q_values, mask)")
UNROLL = calls.as_written("result = unroll_with_the_cell(inputs, first_hidden, ends)")


def _like(draw: Draw, nested: Any, scale: float = 1.0, shift: float = 0.0) -> Any:
    """Return different numbers, arranged as `nested` is."""
    numbers = [round(number * scale + shift, 4) for number in draw.numbers(np.size(nested))]
    return np.reshape(numbers, np.shape(nested)).tolist()


def _bools(nested: Any) -> Any:
    return np.array(nested, bool).tolist()


def _masked(draw: Draw, mask: Any) -> dict[str, Any]:
    return {"logits": _like(draw, mask, 0.25), "mask": _bools(mask)}


def _q_values(draw: Draw, mask: Any, shift: float = 0.0) -> dict[str, Any]:
    return MAXIMUM | {"q_values": _like(draw, mask, shift=shift), "mask": _bools(mask)}


@log_probs.criterion(points=1.5, basic=True)
def test_softmax_over_legal_actions(draw: Draw) -> Iterator[Case]:
    """The legal actions share all of the probability, as a softmax over them alone would."""
    for mask in (*MASKS, SINGLE):
        yield Case.of(functions.legal_entries, **_masked(draw, mask))


@log_probs.criterion(points=0.5)
def test_illegal_actions_impossible(draw: Draw) -> Iterator[Case]:
    """An illegal action has probability 0."""
    for mask in (*MASKS[:2], SINGLE):
        yield Case.of(functions.illegal_entries, **_masked(draw, mask))


@log_probs.criterion(points=0.5)
def test_extreme_logits(draw: Draw) -> Iterator[Case]:
    """Very large and very small logits give the right log-probabilities."""
    for sign in (1, -1):
        level = float(sign * draw.integer(800, 990))  # whole numbers, which float32 holds exactly
        logits = [[level, level + 1, 1000, level - 2], [level, level - sign * 200, 0, 0]]
        mask = _bools([[1, 1, 0, 1], [1, 1, 0, 0]])
        case = Case.of(functions.legal_entries, logits=logits, mask=mask)
        yield replace(case, tolerance=1e-3)  # near 1000, float32 has steps of 6e-5


@log_probs.criterion(points=0.5)
def test_log_prob_gradients(draw: Draw) -> Iterator[Case]:
    """Gradients reach the legal logits only, and are never NaN."""
    for mask in (*MASKS[:2], SINGLE):
        inputs = LOG_PROBS | _masked(draw, mask)
        yield Case.of(calls.gradient, **inputs, of="logits", summed_where="mask")


@log_probs.criterion(points=0.25)
def test_leaves_logits_alone(draw: Draw) -> Iterator[Case]:
    """The logits and the mask do not change."""
    for mask in MASKS[:2]:
        yield Case.of(calls.side_effects, **LOG_PROBS, **_masked(draw, mask))


@log_probs.criterion(points=0.25)
def test_log_probs_on_gpu(draw: Draw) -> Iterator[Case]:
    """The log-probabilities are on the device of the logits, with the same values on both."""
    for mask in MASKS[:2]:
        yield Case.of(calls.on_the_gpu, **LOG_PROBS, **_masked(draw, mask))


@entropy.criterion(points=1, basic=True)
def test_entropy_of_legal_actions(draw: Draw) -> Iterator[Case]:
    """Each row's entropy is that of its legal actions."""
    for mask in MASKS:
        yield Case.of(calls.result, **ENTROPY, **_masked(draw, mask))


@entropy.criterion(points=0.5)
def test_single_legal_action(draw: Draw) -> Iterator[Case]:
    """A row with one legal action has entropy 0."""
    yield Case.of(calls.result, **ENTROPY, **_masked(draw, SINGLE))


@entropy.criterion(points=1)
def test_entropy_gradients(draw: Draw) -> Iterator[Case]:
    """The entropy has the right gradient, with no NaN in it."""
    for mask in (*MASKS[:2], SINGLE):
        yield Case.of(calls.gradient, **ENTROPY, **_masked(draw, mask), of="logits")


@entropy.criterion(points=0.25)
def test_entropy_on_gpu(draw: Draw) -> Iterator[Case]:
    """The entropy is on the device of the logits, with the same values on both."""
    for mask in MASKS[:2]:
        yield Case.of(calls.on_the_gpu, **ENTROPY, **_masked(draw, mask))


@maximum.criterion(points=2, basic=True)
def test_best_legal_value(draw: Draw) -> Iterator[Case]:
    """The result is the largest value of a legal action, even if that is negative."""
    yield Case.of(calls.result, **MAXIMUM, q_values=[sorted(draw.numbers(2))], mask=[[True, False]])
    for mask in (*MASKS, SINGLE):
        for shift in (0, -2000):
            yield Case.of(calls.result, **_q_values(draw, mask, shift))


@maximum.criterion(points=0.25)
def test_max_leaves_values_alone(draw: Draw) -> Iterator[Case]:
    """The values and the mask do not change."""
    for mask in MASKS[:2]:
        yield Case.of(calls.side_effects, **_q_values(draw, mask))


@maximum.criterion(points=0.25)
def test_max_on_gpu(draw: Draw) -> Iterator[Case]:
    """The result is on the device of the values, and the same on both."""
    for mask in MASKS[:2]:
        yield Case.of(calls.on_the_gpu, **_q_values(draw, mask))


def _rewards(draw: Draw, endings: str) -> dict[str, Any]:
    dones = [float(letter == "D") for letter in endings]
    return {"rewards": draw.numbers(len(endings)), "dones": dones, "discount_factor": draw.gamma()}


def _endings(draw: Draw, letter: str) -> Iterator[str]:
    """Yield rollouts that put an ending at every position before their last step."""
    yield from (".E.D".replace("E", letter), "EED".replace("E", letter))
    for length in draw.sizes(large=3):
        yield "." * length + letter + "D"


@returns.criterion(points=1, basic=True)
def test_discounted_returns(draw: Draw) -> Iterator[Case]:
    """Each return is the discounted sum of the rewards from its step on."""
    for count in draw.sizes(3, 1, large=8):
        yield Case.of(calls.result, **_rewards(draw, "." * count))


@returns.criterion(points=0.5)
def test_returns_stop_at_done(draw: Draw) -> Iterator[Case]:
    """A return includes a terminal step's reward, and nothing after it."""
    for endings in _endings(draw, "D"):
        yield Case.of(calls.result, **_rewards(draw, endings) | {"discount_factor": 1.0})


@returns.criterion(points=0.5)
def test_returns_close_with_last_value(draw: Draw) -> Iterator[Case]:
    """last_value follows the last step, unless that step is done."""
    for endings in ("..", ".D", "."):
        yield Case.of(calls.result, **_rewards(draw, endings), last_value=draw.numbers(4)[-1])


@returns.criterion(points=0.25)
def test_returns_on_gpu(draw: Draw) -> Iterator[Case]:
    """The returns are on the device of the rewards, with the same values on both."""
    call = "returns = calculate_returns(rewards, dones, discount_factor, last_value)"
    inputs = calls.as_written(call) | _rewards(draw, ".D..")
    yield Case.of(calls.on_the_gpu, **inputs, last_value=1.5)


def _against_values(draw: Draw, count: int) -> dict[str, Any]:
    return {"returns": draw.numbers(count + 2)[2:], "values": draw.numbers(count)[::-1]}


@advantages.criterion(points=0.5, basic=True)
def test_return_minus_value(draw: Draw) -> Iterator[Case]:
    """An advantage is the return minus the value, as a constant, on the device of both."""
    for count in draw.sizes(3, 1, large=6):
        yield Case.of(calls.result, **_against_values(draw, count))
    for name in ("values", "returns"):
        yield Case.of(calls.requires_grad, **_against_values(draw, 2), of=name)
    call = calls.as_written("advantages = calculate_advantages(returns, values, normalize)")
    yield Case.of(calls.on_the_gpu, **call, **_against_values(draw, 3), normalize=True)


@advantages.criterion(points=0.5)
def test_normalizes(draw: Draw) -> Iterator[Case]:
    """Normalized advantages have mean 0 and standard deviation 1."""
    for count in draw.sizes(4, 5, large=8):
        yield Case.of(functions.normalized, **_against_values(draw, count))


@advantages.criterion(points=0.25)
def test_normalizes_without_nan(draw: Draw) -> Iterator[Case]:
    """One advantage, or several equal ones, are normalized to 0."""
    for count in (1, 4):
        level = float(draw.integer(2, 999))
        inputs = {"returns": [level] * count, "values": [level - 2] * count}
        yield Case.of(calls.result, **inputs, normalize=True)


@advantages.criterion(points=0.25)
def test_refuses_broadcasting(draw: Draw) -> Iterator[Case]:
    """Returns and values of different shapes, such as [T] and [T, 1], are refused."""
    call = calls.as_written("advantages = calculate_advantages(returns, values)")
    inputs = _against_values(draw, 3)
    column = [[value] for value in inputs["values"]]
    for values in (column, inputs["values"][:1]):
        yield Case.of(calls.refusal, **call, **inputs, then={"values": values})


def _rollout(draw: Draw, endings: str, size: int | None = None, recurrent: bool = False) -> Setup:
    """Return a buffer with a step for each letter, as in `Draw.episodes`."""
    count, actions = len(endings), 3
    values, finals = draw.numbers(count + 1)[1:], draw.numbers(count + 3)[3:]
    steps: list[Step] = []
    for t, row in enumerate(draw.episodes(endings)):
        step = {
            "state": row["state"],
            "action": (t + 1) % actions,
            "action_mask": [int(a != t % actions) for a in range(actions)],
            "log_prob_action": -abs(row["action"][0]),
            "value": values[count - 1 - t],
            "reward": row["reward"],
            "done": row["done"],
        }
        if recurrent:
            step["hidden_state"] = [-x for x in row["next_state"][:2]]
        if "truncated" in row:
            step["truncated"] = row["truncated"]
            step["final_value"] = -finals[t] if row["truncated"] else None
        steps.append(step)
    sizes = {"size": size or count, "input_dim": draw.state_size, "action_dim": actions}
    memory = {"is_recurrent": recurrent, "hidden_states_dim": 2 if recurrent else None}
    return Setup(rollouts.RolloutDriver, {**sizes, **memory, "device": "cpu"}, steps=steps)


def _counted(filled: Setup) -> Setup:
    return Setup(rollouts.Counters, filled.buffer, **filled.inputs)


@remember.criterion(points=0.5, basic=True)
def test_counts_until_full(draw: Draw) -> Iterator[Case]:
    """index counts the stored steps, and full is true once there are size of them."""
    for size in draw.sizes(3, 1, large=4):
        yield _counted(_rollout(draw, (".D" * size)[:size])).case(rollouts.counters)


@remember.criterion(points=0.25)
def test_full_buffer_warns(draw: Draw) -> Iterator[Case]:
    """A full buffer warns about a further step, and does not count it."""
    for size in (2, 1):
        yield _rollout(draw, "." * size).case(rollouts.overflow)


@remember.criterion(points=0.5, basic=True)
def test_clear_starts_again(draw: Draw) -> Iterator[Case]:
    """After clear, index is 0 and the buffer is not full."""
    for size in (2, 4):
        yield _counted(_rollout(draw, "..", size)).case(rollouts.clearing)


@remember.criterion(points=0.25)
def test_remember_refuses_bad_step(draw: Draw) -> Iterator[Case]:
    """A wrong shape or a NaN is refused, and is not counted."""
    filled = _counted(_rollout(draw, ".", size=3, recurrent=True))
    yield from filled.bad_steps("only one value", ["state", "action_mask", "hidden_state"], after=0)
    yield from filled.bad_steps("a NaN", ["reward"], after=0)


def _estimates(draw: Draw, endings: str, **more: float) -> Case:
    return _rollout(draw, endings).case(rollouts.estimates, discount_factor=draw.gamma(), **more)


@gae.criterion(points=1, basic=True)
def test_monte_carlo_by_default(draw: Draw) -> Iterator[Case]:
    """By default, returns are discounted sums of rewards, and advantages subtract the values."""
    for count in draw.sizes(3, large=5):
        yield _estimates(draw, "." * (count - 1) + "D")


@gae.criterion(points=1)
def test_estimates_stop_at_done(draw: Draw) -> Iterator[Case]:
    """Nothing after a terminal step counts for the steps up to it."""
    for endings in _endings(draw, "D"):
        yield _estimates(draw, endings)


@gae.criterion(points=0.5)
def test_trace_fades_by_lambda(draw: Draw) -> Iterator[Case]:
    """Later TD errors are multiplied by discount_factor * gae_lambda for each step."""
    for endings, gae_lambda in (("..D", draw.gamma()), ("...D", draw.gamma()), ("...D", 0.0)):
        yield _estimates(draw, endings, gae_lambda=gae_lambda)


@gae.criterion(points=0.5)
def test_closes_with_last_value(draw: Draw) -> Iterator[Case]:
    """The last step bootstraps from last_value, unless it is done."""
    for endings in ("..", ".D"):
        yield _estimates(draw, endings, gae_lambda=1.0, last_value=draw.numbers(4)[-1])


@gae.criterion(points=2)
def test_bootstraps_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A truncated step bootstraps from its final value, unless it is done, and cuts the trace."""
    for endings in (*_endings(draw, "T"), ".T", ".B.D"):
        yield _estimates(draw, endings)
    reused = _rollout(draw, "T.T.....", size=4)  # a flag from before clear must not stay
    yield reused.case(rollouts.spare_room, cleared_after=4, discount_factor=draw.gamma())
    worthless = _rollout(draw, "T.D")
    worthless.inputs["steps"][0]["final_value"] = 0.0  # also what a step with no final value holds
    yield worthless.case(rollouts.estimates, discount_factor=draw.gamma())


@gae.criterion(points=0.5)
def test_only_stored_steps_count(draw: Draw) -> Iterator[Case]:
    """Empty rows, and rows from before clear, have no effect."""
    for endings, cleared_after in (("..", 0), ("D.D...", 4)):
        filled, gamma = _rollout(draw, endings, size=4), draw.gamma()
        yield filled.case(rollouts.spare_room, cleared_after=cleared_after, discount_factor=gamma)


@gae.criterion(points=0.25)
def test_one_step_rollout(draw: Draw) -> Iterator[Case]:
    """A rollout of a single step has an advantage and a return, and no NaN."""
    yield _estimates(draw, "D")


@unpack.criterion(points=0.5, basic=True)
def test_unpacks_what_was_stored(draw: Draw) -> Iterator[Case]:
    """Each field comes back in its place, oldest step first."""
    fields = [*rollouts.STORED[1:], "dones"]
    for count in draw.sizes(3, large=4):
        yield _rollout(draw, (".D" * count)[:count]).case(rollouts.unpacked, fields=fields)


@unpack.criterion(points=0.5)
def test_unpacks_hidden_states(draw: Draw) -> Iterator[Case]:
    """A recurrent buffer gives each step's hidden state, also around the end of an episode."""
    filled = _rollout(draw, ".D.", recurrent=True)
    yield filled.case(rollouts.unpacked, fields=["hidden_states"])


@unpack.criterion(points=0.5, basic=True)
def test_unpacks_estimates(draw: Draw) -> Iterator[Case]:
    """The advantages and returns are those of calculate_gae."""
    yield _rollout(draw, "..D").case(rollouts.unpacked_estimates, discount_factor=0.75)


@unpack.criterion(points=0.5)
def test_unpacks_unfinished_episodes(draw: Draw) -> Iterator[Case]:
    """gae_lambda and last_value reach calculate_gae, and a time limit is not among the dones."""
    given = {"discount_factor": 0.75, "gae_lambda": 0.5, "last_value": draw.numbers(4)[-1]}
    yield _rollout(draw, "...").case(rollouts.unpacked_estimates, **given)
    yield _rollout(draw, ".TDB").case(rollouts.unpacked, fields=["dones"])


@unpack.criterion(points=0.5)
def test_unpacks_stored_rows_only(draw: Draw) -> Iterator[Case]:
    """There are no empty rows, none from before clear, and none that came when it was full."""
    for endings, cleared_after in (("..", 0), ("....", 3), ("....", 0)):
        filled = _rollout(draw, endings, size=3, recurrent=True)
        yield filled.case(rollouts.rows_kept, cleared_after=cleared_after)


@unpack.criterion(points=0.5)
def test_survives_later_writes(draw: Draw) -> Iterator[Case]:
    """What unpack returned does not change when the buffer is filled again."""
    yield _rollout(draw, ".D", recurrent=True).case(rollouts.later_writes)


@unpack.criterion(points=0.25)
def test_keeps_float64(draw: Draw) -> Iterator[Case]:
    """Nothing is rounded to float32 on the way in or out."""
    yield _rollout(draw, ".D", recurrent=True).case(rollouts.precision)


@unpack.criterion(points=0.25)
def test_remembers_any_form(draw: Draw) -> Iterator[Case]:
    """Arrays, lists, tensors and any kind of flag are copied, with no autograd graph."""
    filled = _rollout(draw, "D.", recurrent=True)
    for form in ("float64 arrays", "lists", "tensors that require grad", *FLAG_FORMS):
        yield filled.case(variations.other_form, form=form)
        yield filled.case(variations.reused_arrays, form=form, reused=[*filled.inputs["steps"][0]])


@unpack.criterion(points=0.25)
def test_rollout_on_gpu(draw: Draw) -> Iterator[Case]:
    """A buffer takes tensors from either device, and unpacks on its own, with the same values."""
    on_gpu, filled = "tensors on the GPU", _rollout(draw, "D.", recurrent=True)
    for device, form in (("cuda", on_gpu), ("cuda", "tensors"), ("cpu", on_gpu)):
        placed, every = filled.having(device=device), [*filled.inputs["steps"][0]]
        yield placed.case(variations.placement, form=form)
        yield placed.case(variations.reused_arrays, form=form, reused=every)
    yield filled.case(variations.on_the_gpu)


def _sequence(draw: Draw, steps: int, length: int) -> dict[str, Any]:
    """The fields are an integer for each step, and a vector for each step."""
    fields = [list(range(1, steps + 1)), _like(draw, [[0, 0]] * steps)]
    return {"hidden_states": _like(draw, [[0, 0]] * steps), "fields": fields, "length": length}


def _cuts(draw: Draw) -> list[tuple[int, int]]:
    return [(4, 2), (3, 1), (3, 3), *((3 * n, n) for n in draw.sizes(large=4))]


@chunks.criterion(points=0.5, basic=True)
def test_consecutive_chunks(draw: Draw) -> Iterator[Case]:
    """Each chunk holds consecutive steps, in the field's own dtype."""
    for cut in _cuts(draw):
        reads = ["field 0", "field 1", "valid"]
        yield Case.of(functions.chunks, reads=reads, **_sequence(draw, *cut))
    as_unpacked = _sequence(draw, 4, 2) | {"floats_as": "float64"}
    yield Case.of(functions.chunks, reads=["field 1"], **as_unpacked).through(functions.with_dtype)


@chunks.criterion(points=2)
def test_chunks_start_from_stored_state(draw: Draw) -> Iterator[Case]:
    """Each chunk comes with the hidden state that was stored for its first step."""
    for cut in _cuts(draw):
        yield Case.of(functions.chunks, reads=["first_hidden"], **_sequence(draw, *cut))


@chunks.criterion(points=1)
def test_fills_last_chunk(draw: Draw) -> Iterator[Case]:
    """A short last chunk is filled with repeats of the last step, which are not valid."""
    for cut in ((3, 2), (5, 3), (1, 3), (7, 3)):
        yield Case.of(functions.chunks, reads=["field 1", "valid"], **_sequence(draw, *cut))


@chunks.criterion(points=0.25)
def test_chunks_on_gpu(draw: Draw) -> Iterator[Case]:
    """Everything is on the device of the inputs, with the same values on both."""
    yield Case.of(functions.chunk_devices, **_sequence(draw, 5, 2))


def _unrolled(
    draw: Draw, probe: Probe, *endings: str, width: int = 1, start: float = 0.0, **more: Any
) -> Case:
    given = {
        "the cell computes": "x + cell_keeps * hidden",
        "cell_keeps": draw.gamma(),
        "inputs": _like(draw, [[[0] * width for _ in letters] for letters in endings]),
        "first_hidden": _like(draw, [[0] * width for _ in endings], scale=start),
        "ends": [[letter == "E" for letter in letters] for letters in endings],
    }
    return Case.of(probe, **UNROLL | given | more).through(functions.with_cell)


@unrolling.criterion(points=0.5, basic=True)
def test_carries_hidden_state(draw: Draw) -> Iterator[Case]:
    """Each chunk starts from its first_hidden, and each step from the result of the one before."""
    yield _unrolled(draw, calls.result, "...", start=4)
    yield _unrolled(draw, calls.result, "...", "...", width=2, start=1)
    yield _unrolled(draw, calls.result, ".", ".", width=3, start=1)
    yield _unrolled(draw, calls.result, "..", first_hidden=_like(draw, [[0, 0]]))  # wider than x


@unrolling.criterion(points=2)
def test_resets_at_episode_end(draw: Draw) -> Iterator[Case]:
    """The step after an episode's last one starts from zeros, in that chunk only."""
    yield _unrolled(draw, calls.result, ".E.")
    yield _unrolled(draw, calls.result, "E...", "..EE", width=2)
    yield _unrolled(draw, calls.result, "EE.", "...", ".E.", width=2)
    yield _unrolled(draw, calls.result, ".E.", first_hidden=[[0.0, 0.0]])  # wider than x


@unrolling.criterion(points=2)
def test_gradients_flow_through_time(draw: Draw) -> Iterator[Case]:
    """A step's gradient reaches the earlier steps of its chunk."""
    yield _unrolled(draw, calls.gradient, "...", of="inputs")


@unrolling.criterion(points=0.25)
def test_unroll_on_gpu(draw: Draw) -> Iterator[Case]:
    """The result is on the device of the inputs, with the same values on both."""
    yield _unrolled(draw, calls.on_the_gpu, ".E.", "...", width=2, start=1)
