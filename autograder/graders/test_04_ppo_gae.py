"""The criteria of 04_ppo_gae.

Discounting and fading have criteria of their own, so those about endings set gamma and lambda to 0
or 1 where they can. Every buffer is exactly full, except in the criteria that are about that.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any

from autograder.graders.ppo_cases import endings_everywhere, factors, gae_rows, rollout
from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_04_ppo_gae import MISTAKES
from course_lib.gae import checked_rollout, compute_gae, compute_gae_scan
from course_lib.ppo_buffer import PPOReplayBuffer, RolloutStorage
from course_lib.ppo_loss import ppo_clip_loss
from student_kit.checks.case import Case, Probe
from student_kit.probes import calls
from student_kit.probes.buffers import variations
from student_kit.probes.ppo import ppo_gae, ppo_loss, ppo_minibatches, ppo_rollouts, ppo_variations
from student_kit.probes.ppo.ppo_feeding import PLAIN_TUPLES
from student_kit.transitions import PPO_FIELDS

ASSIGNMENT = Assignment("04_ppo_gae", MISTAKES, supporting=[checked_rollout, RolloutStorage])
gae = ASSIGNMENT.exercise("ppo_gae", compute_gae)
next_values = ASSIGNMENT.exercise("ppo_next_values", PPOReplayBuffer, practice=True)
storage = ASSIGNMENT.exercise(
    "ppo_storage", PPOReplayBuffer, methods=["add", "make_dataset", "clear"]
)
advantages = ASSIGNMENT.exercise(
    "ppo_advantages",
    PPOReplayBuffer,
    needs=[gae, storage],
    methods=["get_next_values", "compute_advantages_and_returns"],
)
inputs = ASSIGNMENT.exercise("ppo_inputs", PPOReplayBuffer, needs=[storage])
minibatches = ASSIGNMENT.exercise(
    "ppo_minibatches", PPOReplayBuffer, needs=[storage], methods=["minibatches"]
)
loss = ASSIGNMENT.exercise("ppo_loss", ppo_clip_loss)
scan = ASSIGNMENT.exercise("ppo_gae_scan", compute_gae_scan, practice=True)

_UNFADED: dict[str, Any] = {"gamma": 1.0, "gae_lambda": 1.0}
_SMALL = ["..", ".."]
_MIXED = [".T.", "D.."]
_FROM_NETWORKS = ["reward", "value", "next_value"]


def _gae(
    draw: Draw,
    endings: list[str],
    probe: Probe = calls.values,
    value_when_done: float | None = None,
    function: str = "compute_gae",
    **changes: Any,
) -> Case:
    rows = gae_rows(draw, endings, value_when_done)
    rows = [row | {flag: float(row[flag]) for flag in ("done", "truncated")} for row in rows]
    arguments = "reward, value, next_value, done, truncated, gamma, gae_lambda"
    call = calls.as_written(f"advantages = {function}({arguments})", axes=["t", "env"])
    return Case.of(probe, **call, rows=rows, **factors(draw) | changes)


@gae.criterion(points=1, basic=True)
def test_td_errors(draw: Draw) -> Iterator[Case]:
    """With lambda = 0, each advantage is that step's TD error."""
    for steps in draw.sizes(2, 1, large=6):
        yield _gae(draw, ["." * steps] * (1 + steps % 2), gae_lambda=0.0)


@gae.criterion(points=2, basic=True)
def test_fading_trace(draw: Draw) -> Iterator[Case]:
    """Each advantage adds its environment's later TD errors, times gamma * lambda per step."""
    yield _gae(draw, ["..."])
    for steps in draw.sizes(2, 4, large=20):
        yield _gae(draw, ["." * steps] * (2 + steps % 3))
    yield _gae(draw, ["..."], gae_lambda=1.0)
    yield _gae(draw, [".."], gamma=0.0)


@gae.criterion(points=1)
def test_no_bootstrap_when_done(draw: Draw) -> Iterator[Case]:
    """A step that is done does not bootstrap, truncated or not."""
    for endings in (*endings_everywhere(draw, "D"), [".B"]):
        yield _gae(draw, endings, ppo_gae.when_done, gae_lambda=0.0)


@gae.criterion(points=1)
def test_trace_stops_at_done(draw: Draw) -> Iterator[Case]:
    """The trace includes a step that is done, and nothing after it."""
    for endings in endings_everywhere(draw, "D"):
        yield _gae(draw, endings, value_when_done=0.0, **_UNFADED)


@gae.criterion(points=2)
def test_time_limit(draw: Draw) -> Iterator[Case]:
    """A truncated step bootstraps from its own next value, and the trace stops there."""
    for endings in (*endings_everywhere(draw, "T"), [".B."]):
        yield _gae(draw, endings, value_when_done=0.0, **_UNFADED)
    yield _gae(draw, ["T"], gae_lambda=0.0)


@gae.criterion(points=0.5)
def test_advantages_are_constants(draw: Draw) -> Iterator[Case]:
    """No gradient flows through the advantages."""
    yield _gae(draw, _SMALL, calls.requires_grad, of=_FROM_NETWORKS)


@gae.criterion(points=0.5)
def test_leaves_arguments_alone(draw: Draw) -> Iterator[Case]:
    """The tensors that were passed in do not change."""
    yield _gae(draw, _MIXED, calls.side_effects)


@gae.criterion(points=1)
def test_gae_on_gpu(draw: Draw) -> Iterator[Case]:
    """The result has the shape and the device of the arguments, and the same values on both."""
    for probe in (calls.on_the_gpu, calls.shape):
        yield from (_gae(draw, endings, probe) for endings in (_MIXED, ["..."]))


@next_values.criterion(points=1, basic=True)
def test_next_value_within_episode(draw: Draw) -> Iterator[Case]:
    """While an episode goes on, a step's next value is the value of the following step."""
    yield rollout(draw, ["...", "..."]).case(ppo_rollouts.next_values, starts=[0, 1])


@next_values.criterion(points=1)
def test_next_value_of_last_step(draw: Draw) -> Iterator[Case]:
    """The last stored step's next value is the critic's, however full the buffer is."""
    for capacity in (4, 8):
        filled = rollout(draw, _SMALL).having(capacity=capacity)
        yield filled.case(ppo_rollouts.next_values, starts=[1])


@next_values.criterion(points=1)
def test_next_value_at_time_limit(draw: Draw) -> Iterator[Case]:
    """A truncated step's next value is the critic's, not that of the next episode's start."""
    yield rollout(draw, ["T.", ".."]).case(ppo_rollouts.next_values, starts=[0])


@next_values.criterion(points=1)
def test_next_value_shapes(draw: Draw) -> Iterator[Case]:
    """The critic gets plain states as one tensor, and the result is [num_envs], even for one."""
    for endings, shape in ((["."], "[rows]"), ([".", "."], "[rows, 1]")):
        yield rollout(draw, endings).case(ppo_rollouts.critic_call, critic_returns=shape)


@storage.criterion(points=1.5, basic=True)
def test_time_major_rows(draw: Draw) -> Iterator[Case]:
    """The dataset holds each step's state, action, log_prob and value, in time-major order."""
    fields = ["state", "action", "log_prob", "value"]
    large = (["." * steps] * 3 for steps in draw.sizes(large=4))
    for endings in (_SMALL, _MIXED, [".."], *large):
        yield rollout(draw, endings).case(ppo_rollouts.stored, fields=fields)


@storage.criterion(points=0.5, basic=True)
def test_dataset_shapes(draw: Draw) -> Iterator[Case]:
    """States and actions are [rows, *their shape], and the other four items [rows]."""
    yield rollout(draw, ["...", "..."]).case(ppo_rollouts.shapes)
    yield rollout(draw, ["."]).case(ppo_rollouts.shapes)


@storage.criterion(points=1)
def test_image_and_text(draw: Draw) -> Iterator[Case]:
    """A state may be a pair (image, text), and the dataset then starts with both parts."""
    for endings in (_SMALL, ["T..", "..."]):
        yield rollout(draw, endings, pairs=True).case(ppo_variations.as_pairs)


@storage.criterion(points=0.5)
def test_refuses_when_full(draw: Draw) -> Iterator[Case]:
    """After capacity // num_envs steps, add raises an error and changes nothing."""
    for capacity in (4, 5):
        yield rollout(draw, _SMALL).having(capacity=capacity).case(ppo_rollouts.one_too_many)


@storage.criterion(points=0.5)
def test_refuses_stale_advantages(draw: Draw) -> Iterator[Case]:
    """make_dataset raises an error while the advantages are missing or outdated."""
    yield rollout(draw, _SMALL).case(ppo_rollouts.out_of_date)


@storage.criterion(points=0.5)
def test_refuses_on_purpose(draw: Draw) -> Iterator[Case]:
    """A call at the wrong time gets an error of yours that says why, not an accidental one."""
    yield rollout(draw, _SMALL).case(ppo_rollouts.accidents)
    yield rollout(draw, _SMALL).having(capacity=5).case(ppo_rollouts.accident_when_full)


@storage.criterion(points=1, basic=True)
def test_clear(draw: Draw) -> Iterator[Case]:
    """After clear, the buffer behaves like a new one."""
    earlier = rollout(draw, ["T.", "DT"]).inputs["rows"]
    yield rollout(draw, _SMALL).case(ppo_variations.after_clear, earlier_rows=earlier)


@advantages.criterion(points=1, basic=True)
def test_rollout_advantages(draw: Draw) -> Iterator[Case]:
    """The advantages are GAE with the buffer's gamma and lambda, and the last step bootstraps."""
    large = (["." * steps] * 3 for steps in draw.sizes(large=6))
    for endings in (["..."], ["...", "..."], [".", "."], *large):
        yield rollout(draw, endings).case(ppo_rollouts.advantages)


@advantages.criterion(points=1)
def test_rollout_termination(draw: Draw) -> Iterator[Case]:
    """A step that is done ends the trace and does not bootstrap, truncated or not."""
    # Each rollout ends in a terminal step, since the last step's bootstrap is judged above.
    for endings in ([".D.D"], ["D..D", "..DD"], ["..D"], ["B.B"]):
        yield rollout(draw, endings).having(**_UNFADED).case(ppo_rollouts.advantages)
    yield rollout(draw, ["T..", "DDD"]).case(ppo_rollouts.beside_done_steps)


@advantages.criterion(points=2)
def test_rollout_time_limit(draw: Draw) -> Iterator[Case]:
    """A truncated step ends the trace, and bootstraps from the value of its own next_state."""
    for endings in ([".T.T"], ["T..T", "..TT"]):
        yield rollout(draw, endings).having(**_UNFADED).case(ppo_rollouts.advantages)
    yield rollout(draw, ["TT"]).case(ppo_rollouts.advantages)


@advantages.criterion(points=2)
def test_returns(draw: Draw) -> Iterator[Case]:
    """The returns are the advantages plus the stored values."""
    for endings in (["..."], _MIXED):
        yield rollout(draw, endings).case(ppo_rollouts.returns)


@advantages.criterion(points=0.5)
def test_partly_filled(draw: Draw) -> Iterator[Case]:
    """A partly filled buffer gives what a full one with the same steps does."""
    for endings, used in ((_SMALL, False), ([".", "."], False), (_SMALL, True)):
        filled = rollout(draw, endings).having(capacity=6)
        yield filled.case(ppo_variations.partly_filled, used=used)


@advantages.criterion(points=0.5)
def test_computes_twice(draw: Draw) -> Iterator[Case]:
    """Computing the advantages a second time gives the same dataset."""
    yield rollout(draw, _MIXED).case(ppo_variations.computed_twice)


@advantages.criterion(points=0.5)
def test_critic_of_either_shape(draw: Draw) -> Iterator[Case]:
    """The critic may return [rows] or [rows, 1]."""
    for endings in (_SMALL, ["T.", "T."]):
        yield rollout(draw, endings).case(ppo_variations.column_critic)


@inputs.criterion(points=0.25)
def test_rollout_in_any_form(draw: Draw) -> Iterator[Case]:
    """Plain tuples, lists, tensors and any kind of flag give the same dataset."""
    yield from rollout(draw, ["D.", ".."]).forms(PLAIN_TUPLES)
    forms = ("lists", "tensors", "float64 arrays", "flags as 0 and 1")
    yield from rollout(draw, ["D.", "T."]).forms(*forms)


@inputs.criterion(points=0.5)
def test_keeps_own_copy(draw: Draw) -> Iterator[Case]:
    """The buffer keeps its own copy of each step."""
    yield from rollout(draw, ["D.", "T."]).reused_arrays(*PPO_FIELDS, "truncated")


@inputs.criterion(points=0.25)
def test_dataset_is_a_copy(draw: Draw) -> Iterator[Case]:
    """The dataset shares no memory with the buffer."""
    yield rollout(draw, _SMALL).case(ppo_variations.overwritten_dataset)


@inputs.criterion(points=0.25)
def test_keeps_no_graph(draw: Draw) -> Iterator[Case]:
    """Neither a step nor the critic leaves an autograd graph in the dataset."""
    for form in ("tensors that require grad", "float32 arrays"):
        yield rollout(draw, ["T.", ".."]).case(ppo_variations.with_graphs, form=form)


@inputs.criterion(points=0.25)
def test_refuses_bad_step(draw: Draw) -> Iterator[Case]:
    """A wrong shape or a NaN is refused, and leaves the buffer as it was."""
    filled = rollout(draw, _SMALL)
    yield from filled.bad_steps("a NaN", [name for name in PPO_FIELDS if name != "done"], after=1)
    for defect in ("one environment too many", "only one environment"):
        yield from filled.bad_steps(defect, PPO_FIELDS, after=1)


@inputs.criterion(points=0.5)
def test_rollout_on_gpu(draw: Draw) -> Iterator[Case]:
    """The critic's states and the dataset are on the buffer's device, with the same values."""
    for endings in (_SMALL, _MIXED):
        filled = rollout(draw, endings)
        yield from (*filled.placements(), filled.case(variations.on_the_gpu))


@inputs.criterion(points=0.5)
def test_takes_steps_from_gpu(draw: Draw) -> Iterator[Case]:
    """add takes tensors that are on the GPU."""
    yield from rollout(draw, ["D.", "T."]).having(device="cuda").forms("tensors on the GPU")


_batched = functools.partial(rollout, driver=ppo_minibatches.MinibatchDriver)


@minibatches.criterion(points=1, basic=True)
def test_every_row_once(draw: Draw) -> Iterator[Case]:
    """Every row comes once, batch_size at a time, and the last minibatch takes what is left."""
    for batch_size in (4, 3, 1, 7):
        yield _batched(draw, ["...", "..."]).case(ppo_minibatches.coverage, batch_size=batch_size)
    yield _batched(draw, _SMALL).having(capacity=8).case(ppo_minibatches.coverage, batch_size=3)


@minibatches.criterion(points=0.5)
def test_rows_stay_whole(draw: Draw) -> Iterator[Case]:
    """A minibatch has the items of the dataset, and a row's fields stay together."""
    for pairs in (False, True):
        filled = _batched(draw, ["...", "..."], pairs=pairs)
        yield filled.case(ppo_minibatches.whole_rows, batch_size=3)


@minibatches.criterion(points=0.5)
def test_shuffles_afresh(draw: Draw) -> Iterator[Case]:
    """Each pass shuffles all rows again."""
    yield _batched(draw, ["...."] * 3).case(ppo_minibatches.shuffling, batch_size=6)


@minibatches.criterion(points=0.5)
def test_shuffle_follows_seed(draw: Draw) -> Iterator[Case]:
    """The buffer's seed decides the order, and nothing else does."""
    yield _batched(draw, [".."] * 4).case(ppo_minibatches.seeding, batch_size=4)


@minibatches.criterion(points=0.5)
def test_minibatches_on_gpu(draw: Draw) -> Iterator[Case]:
    """Minibatches are on the buffer's device."""
    yield from _batched(draw, _SMALL).placements()


def _loss(draw: Draw, probe: Probe, *rows: tuple[float, int], **changes: Any) -> Case:
    """Each row is given as its ratio and the sign of its advantage."""
    numbers = zip(rows, draw.numbers(len(rows)), draw.numbers(len(rows)), strict=True)
    made = [
        {"ratio": ratio, "advantage": sign * (1 + abs(size)), "old_log_prob": -1 - abs(old)}
        for (ratio, sign), size, old in numbers
    ]
    for row in made:
        row["log_prob"] = round(row["old_log_prob"] + math.log(row["ratio"]), 9)
    call = calls.as_written("loss = ppo_clip_loss(log_prob, old_log_prob, advantage, clip_range)")
    return Case.of(probe, **call, rows=made, **{"clip_range": 0.2} | changes)


_INSIDE = (1.1, 1), (0.9, -1), (0.85, 1), (1.15, -1)
_OUTSIDE = (1.5, 1), (0.5, 1), (1.5, -1), (0.5, -1)


@loss.criterion(points=1, basic=True)
def test_ratio_times_advantage(draw: Draw) -> Iterator[Case]:
    """Inside the clip range, the loss is minus the mean of ratio * advantage."""
    for count in (2, 1, 4):
        yield _loss(draw, calls.values, *_INSIDE[:count])


@loss.criterion(points=2)
def test_clips_pessimistically(draw: Draw) -> Iterator[Case]:
    """Outside the clip range, each row counts with the smaller of its two terms."""
    for row in _OUTSIDE:
        yield _loss(draw, calls.values, row)
    for clip_range in (0.05, 0.4, 0.0):
        yield _loss(draw, calls.values, *_OUTSIDE, *_INSIDE, clip_range=clip_range)


@loss.criterion(points=0.5)
def test_gradient_reaches_policy(draw: Draw) -> Iterator[Case]:
    """The loss can be differentiated with respect to log_prob."""
    yield _loss(draw, ppo_loss.slopes, *_INSIDE[:2], *_OUTSIDE)


@loss.criterion(points=0.5)
def test_rollout_is_constant(draw: Draw) -> Iterator[Case]:
    """No gradient flows into old_log_prob or advantage."""
    constants = ["old_log_prob", "advantage"]
    yield _loss(draw, calls.gradient_flow, *_INSIDE[:2], *_OUTSIDE, of=constants)


@loss.criterion(points=0.25)
def test_refuses_mismatched_shapes(draw: Draw) -> Iterator[Case]:
    """Tensors whose shapes differ are refused."""
    for name in ("advantage", "old_log_prob", "log_prob"):
        for misshapen in ([[-1.0]] * 3, [-1.0]):
            yield _loss(draw, calls.refusal, *_INSIDE[:3], then={name: misshapen})


@loss.criterion(points=0.25)
def test_loss_on_gpu(draw: Draw) -> Iterator[Case]:
    """The loss is on the device of its arguments, with the same value on both."""
    yield _loss(draw, calls.on_the_gpu, *_INSIDE[:2], *_OUTSIDE)


_scan = functools.partial(_gae, function="compute_gae_scan")


@scan.criterion(points=1, basic=True)
def test_scan_of_any_length(draw: Draw) -> Iterator[Case]:
    """The scan gives the loop's advantages, whether or not T is a power of two."""
    for steps in (3, 1, 2, 4, 5, 9):
        yield _scan(draw, ["." * steps], gae_lambda=0.9)


@scan.criterion(points=1)
def test_scan_stops_at_endings(draw: Draw) -> Iterator[Case]:
    """The scan treats both kinds of ending as the loop does."""
    for endings in ([".D.."], ["..T....", "B...D.T"]):
        yield _scan(draw, endings, gae_lambda=0.9)


@scan.criterion(points=1)
def test_scan_is_pure(draw: Draw) -> Iterator[Case]:
    """The scan keeps no gradient, does not change its arguments, and works on the GPU."""
    yield _scan(draw, _MIXED, calls.requires_grad, of=_FROM_NETWORKS)
    for probe in (calls.side_effects, calls.on_the_gpu, calls.shape):
        yield _scan(draw, _MIXED, probe)


@scan.criterion(points=1)
def test_scan_takes_few_passes(draw: Draw) -> Iterator[Case]:
    """The number of tensor operations grows like log T."""
    yield _scan(draw, ["."], ppo_gae.growth)
