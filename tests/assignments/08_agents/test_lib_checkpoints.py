"""Checkpoints of real agents and buffers. The graders' criteria cover the mixin's own rules."""

import os
import pickle
import subprocess
import sys
from collections import deque
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from agent_runs import cartpole, dqn, run_of, weights

from course_lib.nstep import NStepReplayBuffer
from course_lib.ppo_buffer import PPOReplayBuffer
from course_lib.prioritized import PrioritizedNStepReplayBuffer, PrioritizedReplayBuffer
from course_lib.replay import ReplayBuffer
from course_lib.saving import AttributeSavingMixin
from student_kit import Transition
from student_kit.gpu import available_gpu, use_gpu
from student_kit.probes.agents import saved_objects
from student_kit.resumable import ResumableEnvs
from student_kit.snapshot import Snapshot

holder = partial(saved_objects.holder, AttributeSavingMixin)
build = partial(saved_objects.build, AttributeSavingMixin)


def transfer(source, target, folder):
    holder(buffer=Snapshot(source)).save(folder)
    holder(buffer=Snapshot(target)).load(folder)


def feed(buffer, first, last):
    """Add steps and sample in turn, and return all that came out."""
    seen = []
    for t in range(first, last):
        buffer.add(Transition([t, t], t, t / 2, [t + 1, t + 1], t % 7 == 6, t % 11 == 10))
        if buffer.size >= 2:
            batch = buffer.sample(2)
            if hasattr(buffer, "update_priorities"):
                batch, shares, slots = batch
                buffer.update_priorities(slots, batch.reward)
                seen.append(shares.tolist())
            seen.append([field.tolist() for field in (*batch, batch.steps)])
    return seen


@pytest.mark.parametrize("stop", [0, 2, 9])
@pytest.mark.parametrize(
    "make",
    [
        partial(ReplayBuffer, 5, 2, 1, state_dtype=np.uint8),
        partial(NStepReplayBuffer, 5, 3, 0.9, 2, ()),
        partial(PrioritizedReplayBuffer, 5, 0.01, 0.6, 0.4, 2, 1),
        partial(PrioritizedNStepReplayBuffer, 5, 0.01, 0.6, 0.4, 3, 0.9, 2, 1),
        partial(PrioritizedReplayBuffer, 5000, 0.01, 0.6, 0.4, 2, 1),  # has a SumForest
    ],
    ids=lambda make: f"{make.func.__name__}-{make.args[0]}",
)
def test_a_restored_buffer_goes_on_as_the_original(make, stop, tmp_path):
    original, restored = make(seed=0), make(seed=1)
    feed(original, 0, stop)
    feed(restored, 50, 54)
    transfer(original, restored, tmp_path)
    assert feed(restored, stop, 16) == feed(original, stop, 16)


def test_a_rollout_with_advantages_moves_to_the_gpu(tmp_path):
    critic = SimpleNamespace(get_value=lambda state, tensor: state[0].sum(1))
    make = partial(PPOReplayBuffer, 4, state_img_size=2, state_text_size=1)
    original = make(seed=0)
    for t in range(3):
        original.add((([t, t], [t]), t, 1.0, ([t, 1], [t]), False, 0.5, -1.0))
    original.compute_advantages_and_returns(critic)
    with use_gpu(available_gpu()):
        restored = make(device="cuda", seed=1)
        transfer(original, restored, tmp_path)
        for ours, theirs in zip(
            next(original.minibatches(3)), next(restored.minibatches(3)), strict=True
        ):
            assert theirs.is_cuda and theirs.tolist() == ours.tolist()


def test_a_students_own_containers_and_views_survive(tmp_path):
    def make(seed):
        nodes, state = np.full(4, seed), np.full(2, seed)
        rows = deque([Transition(state, np.int8(seed), 1.0, state[::-1], False, True, 3)] * seed, 5)
        generators = {
            "old": np.random.RandomState(seed),
            "own": torch.Generator().manual_seed(seed),
        }
        return SimpleNamespace(nodes=nodes, rows=rows, by_name={"a": (seed, None)}, **generators)

    original, restored = make(1), make(2)
    leaves = restored.nodes[2:]
    transfer(original, restored, tmp_path)
    assert repr(restored.rows) == repr(original.rows) and restored.by_name == {"a": (1, None)}
    assert leaves.tolist() == [1, 1]
    assert restored.old.normal() == original.old.normal()
    assert torch.equal(restored.own.get_state(), original.own.get_state())


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (NStepReplayBuffer(6, 3, 0.9, 2, 1), "capacity 5, but has 6"),
        (NStepReplayBuffer(5, 2, 0.9, 2, 1), "maxlen 3, but has 2"),
        (NStepReplayBuffer(5, 3, 0.9, 3, 1), r"states was saved with the row shape \(2,\)"),
        (NStepReplayBuffer(5, 3, 0.9, 2, 1, action_dtype=np.int64), "actions .* dtype float32"),
        (ReplayBuffer(5, 2, 1), "attributes"),
    ],
)
def test_a_buffer_of_another_build_is_refused_and_unchanged(other, cause):
    feed(original := NStepReplayBuffer(5, 3, 0.9, 2, 1), 0, 6)
    with pytest.raises(ValueError, match=cause):
        Snapshot(other).load_state_dict(Snapshot(original).state_dict())
    assert other.size == 0 and not other.states.any()


def test_a_snapshot_of_a_later_format_is_refused():
    snapshot = Snapshot(ReplayBuffer(1, 1, 1))
    with pytest.raises(ValueError, match="format 1, not 2"):
        snapshot.load_state_dict(snapshot.state_dict() | {"format": 2})


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (SimpleNamespace(state_dict=lambda: {"mean": np.zeros(2)}), r"model\.pt .* numpy"),
        (Snapshot(SimpleNamespace(rows=[SimpleNamespace()])), "rows holds a SimpleNamespace"),
    ],
)
def test_a_state_that_could_not_be_loaded_does_not_replace_a_good_one(part, cause, tmp_path):
    build({"model": 1.0}).save(tmp_path)
    with pytest.raises(TypeError, match=cause):
        holder(model=part).save(tmp_path)
    (made := build({"model": 0.0})).load(tmp_path)
    assert saved_objects.values(made) == {"model": 1.0}


def test_a_file_that_does_not_fit_is_named_and_nothing_changes(tmp_path):
    dqn(0, capacity=600).save(tmp_path)
    agent = dqn(1, capacity=700)
    before = weights(agent.model)
    with pytest.raises(ValueError, match=r"memory\.pt does not fit .* capacity 600"):
        agent.load(tmp_path)
    assert weights(agent.model) == before


@pytest.mark.parametrize("zipped", [True, False], ids=["torch 1.6 and later", "older torch"])
def test_a_dqn_folder_in_pfrls_layout_loads(zipped, tmp_path):
    theirs, ours = dqn(0, batch_size=4, learning_starts=4, nstep=1), dqn(1)
    run_of(theirs, 0).train(8)
    for name in ("model", "target_model", "optimizer"):
        state = getattr(theirs, name).state_dict()
        torch.save(state, tmp_path / f"{name}.pt", _use_new_zipfile_serialization=zipped)
    try:
        torch.load(tmp_path / "model.pt", weights_only=True)
    except pickle.UnpicklingError:  # torch 2.16 has no safe way to read its oldest format
        assert not zipped
        with pytest.raises(ValueError, match=r"model\.pt") as refusal:
            ours.load(tmp_path)
        assert "not in the zipfile format" in str(refusal.value.__cause__)
        return
    with pytest.raises(FileNotFoundError, match=r"memory\.pt"):
        ours.load(tmp_path)
    ours.saved_attributes = ("model", "target_model", "optimizer")
    ours.load(tmp_path)
    assert weights(ours.model) == weights(theirs.model) != weights(ours.target_model)
    assert (
        all(state["step"] == 2 for state in ours.optimizer.state.values()) and ours.optimizer.state
    )


def test_no_damaged_byte_loads_as_other_weights(tmp_path):
    build({"model": 1.5}).save(tmp_path)
    good, refused = (tmp_path / "model.pt").read_bytes(), 0
    for at in range(0, len(good), 3):
        (tmp_path / "model.pt").write_bytes(good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])
        made = build({"model": 0.0})
        try:
            made.load(tmp_path)
        except ValueError as error:
            refused += 1
            assert "model.pt" in str(error) and made.model.weight.item() == 0
        else:
            assert made.model.weight.item() == 1.5  # the byte was padding
    assert refused > 50


def test_a_finished_save_leaves_only_the_layout(tmp_path):
    run_of(dqn(0, capacity=500), 0).save(tmp_path)
    agent = [f"agent/{name}.pt" for name in ("memory", "model", "optimizer", "target_model")]
    found = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*"))
    assert found == ["agent", *agent, "envs.pt", "random_state.pt"]


def test_an_environment_that_plays_differently_is_refused(tmp_path):
    original, other = (ResumableEnvs([cartpole()], 0) for _ in range(2))
    original.step([1])
    other.envs[0].unwrapped.force_mag = 20.0
    holder(envs=original).save(tmp_path)
    with pytest.raises(ValueError, match="environment 0 does not repeat"):
        holder(envs=other).load(tmp_path)
    assert other.steps == 0


KILLER = """
import itertools, os, signal, sys
from course_lib.saving import AttributeSavingMixin
from student_kit.probes.agents.saved_objects import build, values

def make(fill):
    return build(AttributeSavingMixin, {"a": 1, "inner": {"b": 1, "c": 1}}, float(fill))

def loaded():
    (made := make(-1)).load(sys.argv[1])
    [value] = set(values(made).values())
    return value

make(0).save(sys.argv[1])
for number in itertools.count(1):
    make(0).save(sys.argv[1])  # on top of what the last kill left
    if not (child := os.fork()):
        events = itertools.count(1)
        def kill(event, _):
            if event.startswith(("open", "os.")) and event != "os.kill" and next(events) == number:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill)
        make(1).save(sys.argv[1])
        os._exit(0)
    was_killed = os.waitpid(child, 0)[1]
    print(int(loaded()), end="", flush=True)
    if not was_killed:
        break
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="a fresh interpreter for each kill is too slow")
def test_a_real_kill_before_each_file_operation_leaves_a_whole_checkpoint(tmp_path):
    command = [sys.executable, "-c", KILLER, str(tmp_path)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert loaded == "".join(sorted(loaded)) and min(map(loaded.count, "01")) > 5
