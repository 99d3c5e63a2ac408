"""The criteria of 08_agents.

Nothing here starts a process or uses shared memory. Files go to a temporary folder.
"""

from collections.abc import Iterator
from typing import Any

from autograder.grading.draw import Draw
from autograder.grading.rubric import Assignment
from autograder.mistakes.in_08_agents import MISTAKES
from course_lib.actor_critic import A3CAgent, PPOAgent, RolloutAgent
from course_lib.agent import Agent, AsyncAgent, BatchAgent
from course_lib.dqn_agent import DQNAgent, double_q_value
from course_lib.hogwild import hogwild_step
from course_lib.networks import ActorCritic, mlp
from course_lib.random_state import RandomState
from course_lib.saving import AttributeSavingMixin
from course_lib.training import TrainingRun, evaluate, train_async
from student_kit.checks.case import Case
from student_kit.probes import calls
from student_kit.probes.agents import (
    agent_bases,
    checkpoints,
    learning,
    mishaps,
    ppo_updates,
    random_states,
)

_AGENTS = (AsyncAgent, RolloutAgent, A3CAgent)
ASSIGNMENT = Assignment(
    "08_agents", MISTAKES, [mlp, ActorCritic, *_AGENTS, TrainingRun, evaluate, train_async]
)
eval_mode = ASSIGNMENT.exercise("eval_mode", Agent)
single_forms = ASSIGNMENT.exercise("single_forms", BatchAgent)
save_and_load = ASSIGNMENT.exercise("save_and_load", AttributeSavingMixin)
safe = ASSIGNMENT.exercise("safe_checkpoints", AttributeSavingMixin, needs=[save_and_load])
random_state = ASSIGNMENT.exercise("random_state", RandomState)
double_q = ASSIGNMENT.exercise("double_q_value", double_q_value)
dqn_observe = ASSIGNMENT.exercise("dqn_observe", DQNAgent)
hogwild = ASSIGNMENT.exercise("hogwild_step", hogwild_step)
ppo_update = ASSIGNMENT.exercise("ppo_update", PPOAgent)


def _number(draw: Draw) -> float:
    return draw.numbers(1)[0]


def _name(draw: Draw, stem: str) -> str:
    return f"{stem}{draw.integer(100, 999)}"


@eval_mode.criterion(points=0.5, basic=True)
def test_switches_training_off(draw: Draw) -> Iterator[Case]:
    """training is False inside the block, for this agent alone, and True again afterwards."""
    yield Case.of(agent_bases.inside_block, subclass=_name(draw, "Agent"))


@eval_mode.criterion(points=0.5, basic=True)
def test_restores_earlier_mode(draw: Draw) -> Iterator[Case]:
    """Leaving a block brings back the earlier mode, so blocks can be nested."""
    for blocks in draw.sizes(1, 2, large=3):
        start = {"subclass": _name(draw, "Agent"), "training": blocks > 1}
        yield Case.of(agent_bases.nested_blocks, **start, blocks=blocks)


@eval_mode.criterion(points=0.5)
def test_restores_after_exception(draw: Draw) -> Iterator[Case]:
    """An exception inside the block is passed on, and the earlier mode comes back."""
    yield Case.of(agent_bases.failing_block, subclass=_name(draw, "Agent"))


@single_forms.criterion(points=0.5)
def test_act_is_batch_of_one(draw: Draw) -> Iterator[Case]:
    """act asks batch_act about a batch of one, and returns its one action."""
    for action in (draw.integer(1, 9), draw.numbers(2), draw.numbers(1)):
        yield Case.of(agent_bases.single_act, obs=draw.numbers(draw.state_size), action=action)


@single_forms.criterion(points=0.5)
def test_observe_is_batch_of_one(draw: Draw) -> Iterator[Case]:
    """observe passes each of its four arguments to batch_observe as a batch of one."""
    for done, reset in ((True, False), (False, True), (False, False), (True, True)):
        *obs, reward = draw.numbers(draw.state_size + 1)
        yield Case.of(agent_bases.single_observe, obs=obs, reward=reward, done=done, reset=reset)


def _flat(draw: Draw, count: int = 2) -> dict[str, Any]:
    names = ("model", "target", "critic", "policy")
    return dict(zip(names, draw.numbers(count), strict=False))


def _nested(draw: Draw) -> Iterator[dict[str, Any]]:
    a, b, c, d = draw.numbers(4)
    yield {"model": a, "explorer": {"model": b}}
    yield {"agent": {"explorer": {"noise": a}, "model": b}, "rival": {"model": c}, "model": d}


@save_and_load.criterion(points=1, basic=True)
def test_file_per_attribute(draw: Draw) -> Iterator[Case]:
    """save writes the state dict of each saved attribute to NAME.pt."""
    for count in draw.sizes(2, 1, large=3):
        yield Case.of(checkpoints.files, attributes=_flat(draw, count))


@save_and_load.criterion(points=0.5, basic=True)
def test_loads_in_place(draw: Draw) -> Iterator[Case]:
    """load reads a folder in PFRL's layout into the objects that are already there."""
    for count in draw.sizes(2, 1, large=3):
        yield Case.of(checkpoints.from_pfrl, attributes=_flat(draw, count))


@save_and_load.criterion(points=0.25)
def test_keeps_other_files(draw: Draw) -> Iterator[Case]:
    """save does not change the folder's other files."""
    others = ["notes.txt", "best.pt", "logs/returns.csv"]
    yield Case.of(checkpoints.other_files, attributes=_flat(draw), others=others)


@save_and_load.criterion(points=0.25, basic=True)
def test_makes_and_reuses_folder(draw: Draw) -> Iterator[Case]:
    """save makes the folder, and replaces an earlier checkpoint in it."""
    for dirname_as in ("a string", "a Path"):
        yield Case.of(checkpoints.round_trip, attributes=_flat(draw), dirname_as=dirname_as)


@save_and_load.criterion(points=0.5, basic=True)
def test_nested_mixins(draw: Draw) -> Iterator[Case]:
    """A nested mixin has a subfolder, also if it is held in two places."""
    for attributes in _nested(draw):
        yield Case.of(checkpoints.files, attributes=attributes)
        yield Case.of(checkpoints.from_pfrl, attributes=attributes)
    yield Case.of(checkpoints.held_twice, weight=_number(draw))


@save_and_load.criterion(points=0.25)
def test_skips_none(draw: Draw) -> Iterator[Case]:
    """An attribute that is None has no file, and every other one does."""
    a, b = draw.numbers(2)
    for probe in (checkpoints.files, checkpoints.from_pfrl):
        yield Case.of(probe, attributes={"model": a, "scheduler": None, "target": b})
    yield Case.of(checkpoints.files, attributes={_name(draw, "scheduler"): None})
    yield Case.of(checkpoints.empty_part, weight=b)


@save_and_load.criterion(points=0.25)
def test_unwraps_parallel(draw: Draw) -> Iterator[Case]:
    """DataParallel and DistributedDataParallel are unwrapped, and no other module is."""
    for wrapper in ("DataParallel", "DistributedDataParallel", "an ordinary module"):
        yield Case.of(checkpoints.wrapped_network, wrapper=wrapper, weight=_number(draw))


@save_and_load.criterion(points=0.25)
def test_refuses_cycle(draw: Draw) -> Iterator[Case]:
    """A mixin that holds itself is an error, on save and on load."""
    for lead_in, length in ((0, 1), (0, 2), (1, 3)):
        for method in ("save", "load"):
            chain = {"attribute": _name(draw, "a"), "lead_in": lead_in, "length": length}
            yield Case.of(checkpoints.cycle, method=method, **chain)


@save_and_load.criterion(points=0.5)
def test_gpu_files_load_on_cpu(draw: Draw) -> Iterator[Case]:
    """A checkpoint from a GPU loads on a machine without one."""
    yield Case.of(checkpoints.from_gpu_machine, weight=_number(draw))


@save_and_load.criterion(points=0.25)
def test_parts_keep_their_device(draw: Draw) -> Iterator[Case]:
    """A network and its optimizer continue after loading, each on its own device."""
    for saved_on, loaded_on in (("cuda", "cuda"), ("cpu", "cuda"), ("cuda", "cpu")):
        devices = {"saved_on": saved_on, "loaded_on": loaded_on}
        yield Case.of(checkpoints.with_optimizer, weight=_number(draw), **devices)


@safe.criterion(points=0.5)
def test_survives_exception(draw: Draw) -> Iterator[Case]:
    """A save that raises an exception leaves the last good checkpoint."""
    for failing, fault in (("target", "state_dict raises"), ("model", "the disk is full")):
        yield Case.of(mishaps.failing_save, attributes=_flat(draw), failing=failing, fault=fault)


@safe.criterion(points=2)
def test_survives_kill(draw: Draw) -> Iterator[Case]:
    """A save that is killed at any moment leaves all of the old checkpoint or all of the new."""
    attributes = {"model": 1.0, "explorer": {_name(draw, "noise"): 1.0}}
    yield Case.of(mishaps.killed_save, attributes=attributes)


@safe.criterion(points=0.25)
def test_saves_again_after_kill(draw: Draw) -> Iterator[Case]:
    """After a killed save, the next one works and is just as safe."""
    yield Case.of(mishaps.save_after_kill, attributes={"model": 1.0, _name(draw, "target"): 1.0})


@safe.criterion(points=0.25, basic=True)
def test_names_bad_file(draw: Draw) -> Iterator[Case]:
    """A missing or damaged file raises an error that names it."""
    for damage in ("cut short", "deleted", "emptied", "text"):
        file = "model.pt" if damage == "emptied" else "target.pt"
        yield Case.of(mishaps.spoiled_file, attributes=_flat(draw), file=file, damage=damage)


@safe.criterion(points=0.25)
def test_notices_flipped_bit(draw: Draw) -> Iterator[Case]:
    """A file in which a single bit is wrong counts as damaged."""
    yield Case.of(mishaps.flipped_bit, attributes=_flat(draw), file="target.pt")


@safe.criterion(points=0.25)
def test_failed_load_changes_nothing(draw: Draw) -> Iterator[Case]:
    """A load that meets a bad file leaves every attribute as it was."""
    for attributes, file, damage in (
        (_flat(draw), "target.pt", "deleted"),
        (_flat(draw), "model.pt", "cut short"),
        (next(_nested(draw)), "explorer/model.pt", "cut short"),
    ):
        yield Case.of(mishaps.after_failed_load, attributes=attributes, file=file, damage=damage)


@safe.criterion(points=0.5)
def test_runs_no_pickled_code(draw: Draw) -> Iterator[Case]:
    """A file that holds pickled code is refused, and the code does not run."""
    yield Case.of(mishaps.pickled_code, weight=_number(draw))


@random_state.criterion(points=1, basic=True)
def test_numbers_repeat(draw: Draw) -> Iterator[Case]:
    """After loading, random, np.random and torch give the numbers that followed the save."""
    generators = ["random", "np.random", "torch"]
    yield Case.of(random_states.repeats, generators=generators, seed=draw.integer(1, 999))


@random_state.criterion(points=0.5)
def test_state_is_plain_data(draw: Draw) -> Iterator[Case]:
    """The state loads with weights_only."""
    yield Case.of(random_states.through_a_file, seed=draw.integer(1, 999))


@random_state.criterion(points=0.25)
def test_gpu_numbers_repeat(draw: Draw) -> Iterator[Case]:
    """The GPU's generator is restored too."""
    yield Case.of(random_states.repeats, generators=["torch on the GPU"], seed=draw.integer(1, 999))


@random_state.criterion(points=0.25)
def test_state_moves_between_machines(draw: Draw) -> Iterator[Case]:
    """A state is saved and loaded with or without a GPU, in any combination."""
    for saving, loading in ((True, False), (False, True), (False, False)):
        gpus = {"gpu_at_saving": saving, "gpu_at_loading": loading}
        yield Case.of(random_states.other_machine, **gpus, seed=draw.integer(1, 999))


def _q_inputs(draw: Draw, count: int, actions: int) -> dict[str, Any]:
    """The two networks mostly disagree on the best action, which moves from row to row."""
    rows = []
    for row in range(count):
        online, target = sorted(draw.numbers(actions)), sorted(draw.numbers(actions + 3)[3:])[::-1]
        if row % 2:  # else the target network's smallest value would always be the answer
            target = target[-1:] + target[:-1]
        turn = row % actions
        q = {"online_q": online, "target_q": [round(value + row, 2) for value in target]}
        rows.append({name: values[turn:] + values[:turn] for name, values in q.items()})
    return calls.as_written("result = double_q_value(online_q, target_q)") | {"rows": rows}


@double_q.criterion(points=2, basic=True)
def test_online_chooses_target_values(draw: Draw) -> Iterator[Case]:
    """The online network chooses each row's action, and the target network gives its value."""
    for count, actions in zip(draw.sizes(3, 1, 3, 2, large=8), (2, 3, 3, 1, 5), strict=False):
        given = _q_inputs(draw, count, actions)
        yield from (Case.of(probe, **given) for probe in (calls.result, calls.side_effects))
    tied = _q_inputs(draw, 3, 3)
    for row in tied["rows"][1:]:  # equally best actions have one value, so any of them is right
        best = row["online_q"].index(max(row["online_q"]))
        for values in row.values():
            values[best - 1] = values[best]
    yield Case.of(calls.result, **tied)


@double_q.criterion(points=0.5)
def test_double_q_on_gpu(draw: Draw) -> Iterator[Case]:
    """The result is on the device of its inputs, with the same values on both."""
    yield Case.of(calls.on_the_gpu, **_q_inputs(draw, 3, 3))


def _observed(draw: Draw, endings: str, *fields: str) -> Case:
    steps = [
        {"state": step["state"], "obs": step["next_state"], "reward": step["reward"]}
        | {"done": step["done"], "reset": step.get("truncated", False)}
        for step in draw.episodes(endings)
    ]
    return Case.of(learning.transitions, steps=steps, fields=list(fields))


@dqn_observe.criterion(points=1, basic=True)
def test_stores_transition(draw: Draw) -> Iterator[Case]:
    """Each step goes into the buffer, from the last observation and action to the new one."""
    for endings in (".D.", "D..D"):
        yield _observed(draw, endings, "state", "action", "reward", "next_state", "done")


@dqn_observe.criterion(points=2)
def test_reset_is_truncation(draw: Draw) -> Iterator[Case]:
    """reset makes a step truncated, and does not change its done."""
    yield _observed(draw, ".T.", "done", "truncated")
    yield _observed(draw, "B", "done")


@dqn_observe.criterion(points=0.5)
def test_evaluation_changes_nothing(draw: Draw) -> Iterator[Case]:
    """While training is False, observe stores, counts and learns nothing."""
    yield Case.of(learning.evaluation, before=2, during=draw.integer(2, 4), reward=_number(draw))


@dqn_observe.criterion(points=0.5)
def test_updates_on_schedule(draw: Draw) -> Iterator[Case]:
    """update is called every update_every steps, once the buffer holds learning_starts rows."""
    for every, starts, lag in ((2, 4, 0), (1, 3, 2), (3, draw.integer(4, 7), 1)):
        settings = {"update_every": every, "learning_starts": starts, "target_every": 5}
        game = {"steps": 10, "buffer_lags_by": lag, "reward": _number(draw)}
        yield Case.of(learning.update_times, settings=settings, **game)


@dqn_observe.criterion(points=2)
def test_refreshes_target(draw: Draw) -> Iterator[Case]:
    """The target network gets a copy of the weights every target_every steps, after the update."""
    for every, update_every, starts in ((3, 1, 1), (draw.integer(3, 4), 5, 6)):
        settings = {"target_every": every, "update_every": update_every, "learning_starts": starts}
        yield Case.of(learning.target_times, settings=settings, steps=9, reward=_number(draw))


def _gradients(draw: Draw) -> dict[str, float]:
    return dict(zip("uw", draw.numbers(2), strict=True))


@hogwild.criterion(points=2, basic=True)
def test_steps_shared_network(draw: Draw) -> Iterator[Case]:
    """The local gradient moves the shared parameters, in place and from where they are now."""
    local, shared = draw.numbers(4)[2:]
    for start in (local, shared):
        yield Case.of(learning.shared_step, local=local, shared=start, gradients=_gradients(draw))


@hogwild.criterion(points=0.5)
def test_local_catches_up(draw: Draw) -> Iterator[Case]:
    """Afterwards the local network has the shared values, in memory of its own."""
    local, shared = draw.numbers(2)
    yield Case.of(learning.local_after_step, local=local, shared=shared)


@hogwild.criterion(points=0.5)
def test_gradients_are_fresh(draw: Draw) -> Iterator[Case]:
    """Earlier gradients have no effect, and a parameter without one does not change."""
    first, second = _gradients(draw), _gradients(draw)
    yield Case.of(learning.later_step, first=first, second=second)
    yield Case.of(learning.later_step, first=first, second={"w": second["w"]})


@hogwild.criterion(points=0.5)
def test_local_network_on_gpu(draw: Draw) -> Iterator[Case]:
    """The local network may be on the GPU while the shared one is on the CPU."""
    yield Case.of(learning.local_on_gpu, start=_number(draw), gradients=_gradients(draw))


def _rollout(draw: Draw, count: int) -> list[dict[str, Any]]:
    """For an even count, the advantages are normalized already."""
    rows = []
    for at in range(count):
        logits = [draw.integer(low, low + 3) / 4 for low in (-6, -2, 2)]
        value, error = _number(draw), draw.integer(2, 6) * (-1) ** (at // 2)
        row = {"logits": logits, "action": at % 3, "advantage": (-1) ** at, "value": value}
        rows.append(row | {"returns": round(value + error, 2)})
    return rows


@ppo_update.criterion(points=1, basic=True)
def test_policy_follows_advantage(draw: Draw) -> Iterator[Case]:
    """An action with a positive advantage becomes more likely, and the others less likely."""
    for count in (2, 4):
        yield Case.of(ppo_updates.policy_change, rows=_rollout(draw, count))


@ppo_update.criterion(points=2)
def test_ratio_is_to_the_old_policy(draw: Draw) -> Iterator[Case]:
    """The ratio uses the stored log-probabilities, and is clipped with the agent's clip_range."""
    for clip_range in (0.2, 0.5):
        inside, outside = (draw.integer(n, n + 3) * clip_range / 10 for n in (5, 12))
        ratios = (1 + outside, 1 + outside, 1 + inside, 1 - outside)
        rows = [r | {"ratio": round(x, 3)} for r, x in zip(_rollout(draw, 4), ratios, strict=True)]
        yield Case.of(ppo_updates.effect_of_ratio, rows=rows, clip_range=clip_range)


@ppo_update.criterion(points=2)
def test_critic_learns_returns(draw: Draw) -> Iterator[Case]:
    """Each value moves toward its row's return."""
    for count in (2, 4):
        yield Case.of(ppo_updates.value_change, rows=_rollout(draw, count))


@ppo_update.criterion(points=0.5)
def test_normalizes_advantages(draw: Draw) -> Iterator[Case]:
    """Scaling or shifting all advantages changes nothing."""
    for times, plus in ((draw.integer(2, 5), 0), (1, draw.integer(2, 5))):
        yield Case.of(ppo_updates.other_advantages, rows=_rollout(draw, 4), times=times, plus=plus)


@ppo_update.criterion(points=0.5)
def test_entropy_bonus(draw: Draw) -> Iterator[Case]:
    """entropy_weight moves the policy toward equal probabilities."""
    weight = draw.integer(2, 6) / 8
    yield Case.of(ppo_updates.effect_of_entropy, rows=_rollout(draw, 2), entropy_weight=weight)


@ppo_update.criterion(points=0.5)
def test_step_for_each_minibatch(draw: Draw) -> Iterator[Case]:
    """Each epoch asks for new minibatches. Each of them gives a step, even if it has one row."""
    for count, size in ((4, 2), (draw.integer(2, 3) * 2 + 1, 2)):
        rows = _rollout(draw, count)
        yield Case.of(ppo_updates.passes, rows=rows, epochs=draw.integer(2, 4), batch_size=size)


@ppo_update.criterion(points=0.5)
def test_minibatch_has_fresh_gradients(draw: Draw) -> Iterator[Case]:
    """The gradients of an earlier update or minibatch have no effect."""
    yield Case.of(ppo_updates.earlier_gradients, rows=_rollout(draw, 4))


@ppo_update.criterion(points=0.25)
def test_clips_gradient_norm(draw: Draw) -> Iterator[Case]:
    """The norm of all gradients together is clipped to max_grad_norm."""
    norm = draw.integer(2, 9) / 100
    yield Case.of(ppo_updates.step_length, rows=_rollout(draw, 2), max_grad_norm=norm)


@ppo_update.criterion(points=0.25)
def test_ppo_update_on_gpu(draw: Draw) -> Iterator[Case]:
    """The model may be on the GPU while the rollout is on the CPU."""
    yield Case.of(ppo_updates.update_on_gpu, rows=_rollout(draw, 2))
