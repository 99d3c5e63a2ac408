"""Probes of experience sources, on an environment that acts out the given steps."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from student_kit.checks.case import Record, UnusableResult
from student_kit.checks.compare import differences
from student_kit.probes import returned
from student_kit.probes.buffers import reading
from student_kit.probes.buffers.feeding import Step
from student_kit.probes.refusals import is_refused
from student_kit.transitions import FIELDS

FRESH = "fresh arrays"
_RESULT = ("transition", "reward", "episode_over")
_MOST_CALLS = 200


def scripted() -> Any:
    """Imported late, since the other assignments are checked without gymnasium."""
    return importlib.import_module("student_kit.scripted_env")


def _stage(steps: list[Step], states_as: str = FRESH, actions_as: str = FRESH) -> tuple[Any, Any]:
    env = scripted().ScriptedEnv(steps, states_as)
    return env, scripted().ScriptedAgent(env, actions_as)


def value_of(name: str, value: Any) -> Any:
    if isinstance(value, dict) and "position" in value:
        value = value["position"]
    flat = reading.plain(name, returned.numbers(value, name))
    if name in ("truncated", "episode_over") and flat in ([0], [1]):
        return bool(flat[0])
    return flat


def fields_of(transition: Any, fields: Sequence[str]) -> Record:
    found = returned.unpack(transition, FIELDS, "a transition, when unpacked,")
    found["truncated"] = getattr(transition, "truncated", False)
    found["steps"] = getattr(transition, "steps", 1)
    return {name: value_of(name, found[name]) for name in fields if name in found}


def contrast(usual: Record, varied: Record) -> Record:
    """Hold an answer against itself, so that its other mistakes cost nothing here."""
    return reading.changes(usual, varied, f"with {FRESH}") | {"there are transitions": bool(varied)}


def contrast_of_tensors(run: Callable[[str], Record]) -> Record:
    """`run` takes the form of the actions. Another criterion judges whether tensors work at all."""
    usual: Record = {}
    if is_refused(lambda: usual.update(run("fresh tensors"))):
        return {"what changed": []}
    return reading.changes(usual, run("one reused tensor"), "with fresh tensors")


def _call(source: Any, device: str = "cpu") -> dict[str, Any]:
    return returned.unpack(source.step(device), _RESULT, "step")


def calls(source_class: Any, steps: list[Step], fields: list[str], starts: list[int]) -> Record:
    """The environment acted out these steps, and we called step once for each."""
    source, record = source_class(*_stage(steps)), {}
    for index in range(len(steps)):
        result = _call(source)
        beside = {
            "episode_over": value_of("episode_over", result["episode_over"]),
            "the reward beside the transition": value_of("reward", result["reward"]),
        }
        if index in starts:
            record[f"step {index}"] = fields_of(result["transition"], fields) | {
                name: value for name, value in beside.items() if name in fields
            }
    return record


def conversation(source_class: Any, steps: list[Step]) -> Record:
    """We called step once for each of these steps, and noted what the agent was shown and what
    the environment was given.
    """
    env, agent = _stage(steps)
    source = source_class(env, agent)
    for _ in steps:
        _call(source)
    return {
        "states that the agent saw": [value_of("state", state) for state in agent.states],
        "actions that the environment got": [value_of("action", action) for action in env.actions],
    }


def device_passed(source_class: Any, steps: list[Step], device: str, through: str) -> Record:
    """We ran the source on this device, and noted which device the agent was called with."""
    env, agent = _stage(steps)
    if through == "__iter__":
        next(iter(source_class(env, agent, device, 1)))
    else:
        getattr(source_class(env, agent), through)(device)
    return {"devices that the agent was given": sorted(agent.devices)}


def _read_late(source_class: Any, steps: list[Step], device: str, *forms: str) -> Record:
    source = source_class(*_stage(steps, *forms))
    kept = [_call(source, device)["transition"] for _ in steps]
    return {f"step {t}": fields_of(row, FIELDS) for t, row in enumerate(kept)}


def other_forms(source_class: Any, steps: list[Step], states_as: str, actions_as: str) -> Record:
    """We ran these steps with states and actions in the named forms, and again with fresh arrays.
    We read the transitions only after the last step, and compared the two runs.
    """
    device = "cuda" if "GPU" in actions_as else "cpu"
    usual = steps
    if states_as == "numbers":
        names = ("state", "next_state")
        usual = [step | {name: [round(step[name][0] * 100)] for name in names} for step in steps]
    return contrast(
        _read_late(source_class, usual, device),
        _read_late(source_class, steps, device, states_as, actions_as),
    )


def reused_tensor(source_class: Any, steps: list[Step]) -> Record:
    """We ran these steps with an agent that writes each action into the same CPU tensor, and again
    with fresh tensors. We read the transitions only after the last step, and compared the two runs.
    """
    return contrast_of_tensors(lambda form: _read_late(source_class, steps, "cpu", FRESH, form))


def seeding(source_class: Any, steps: list[Step], seed: int) -> Record:
    """We made a source with the keyword seed, ran these steps, and noted the seed of each reset."""
    env, agent = _stage(steps)
    source = source_class(env, agent, seed=seed)
    for _ in steps:
        _call(source)
    at_first = [given for taken, given in env.seeds if not taken and given is not None]
    return {
        "seed of the first episode": int(at_first[-1]) if at_first else None,
        "a later episode has that seed again": any(t and given == seed for t, given in env.seeds),
    }


def _episode_count(steps: list[Step]) -> int:
    return sum(bool(step["done"] or step.get("truncated")) for step in steps)


def totals(source_class: Any, steps: list[Step]) -> Record:
    """The environment acted out these steps, and we called run_episode once for each episode."""
    source = source_class(*_stage(steps))
    return {
        f"total of episode {number}": value_of("reward", source.run_episode("cpu"))
        for number in range(_episode_count(steps))
    }


def n_step_rows(
    source_class: Any, steps: list[Step], n_steps: int, gamma: float, rows: int, fields: list[str]
) -> Record:
    """The environment acted out these steps, and we called step once for each row."""
    source = source_class(*_stage(steps), n_steps, gamma)
    return {f"row {row}": fields_of(_call(source)["transition"], fields) for row in range(rows)}


def n_step_score(source_class: Any, steps: list[Step], n_steps: int, gamma: float) -> Record:
    """The environment acted out these steps. We called step again and again, and added up the
    rewards beside the rows until episode_over, for each episode.
    """
    source = source_class(*_stage(steps), n_steps, gamma)
    scores, score = [], 0.0
    for _ in range(_MOST_CALLS):
        result = _call(source)
        score += returned.numbers(result["reward"], "the reward").sum()
        if result["episode_over"]:
            scores.append(value_of("reward", score))
            score = 0.0
        if len(scores) == _episode_count(steps):
            break
    return {"the episodes' totals": scores}


def n_step_totals(source_class: Any, steps: list[Step], n_steps: int, gamma: float) -> Record:
    """The environment acted out these steps, and we called the n-step source's run_episode once
    for each episode.
    """
    if not hasattr(source_class, "run_episode"):  # a script's class need not inherit it
        return n_step_score(source_class, steps, n_steps, gamma)
    source = source_class(*_stage(steps), n_steps, gamma)
    played = [source.run_episode("cpu") for _ in range(_episode_count(steps))]
    return {"the episodes' totals": [value_of("reward", total) for total in played]}


def transition_info(source_class: Any, steps: list[Step], n_steps: int, gamma: float) -> Record:
    """After each call of step, we compared get_transition_info() with the row just returned."""
    names = ("reward", "next_state", "done")
    source = source_class(*_stage(steps), n_steps, gamma)
    for call in range(len(steps)):
        row = fields_of(_call(source)["transition"], names)
        given = returned.unpack(source.get_transition_info(), names, "get_transition_info")
        info = {name: value_of(name, value) for name, value in given.items()}
        if found := list(differences(row, info)):
            note = returned.note_on(found, f"in the row that call {call} returned")
            return {"what differs from the row": [label for label, _, _ in found]} | note
    return {"what differs from the row": []}


def episode_lists(stream_class: Any, steps: list[Step], episodes: int, passes: int) -> Record:
    """The environment acted out these steps. We took the first item of each pass over the stream,
    and at the end read the rewards of its episodes.
    """
    stream = stream_class(*_stage(steps), "cpu", episodes)
    items: list[Any] = [next(iter(stream), None) for _ in range(passes)]
    record = {}
    for number, item in enumerate(items):
        if not _is_list(item) or not all(_is_list(e) and all(map(_is_row, e)) for e in item):
            raise UnusableResult(
                "the stream should yield a list of episodes, each a list of transitions"
            )
        rewards = [[fields_of(row, ["reward"])["reward"] for row in episode] for episode in item]
        record[f"pass {number}"] = {f"rewards of episode {k}": r for k, r in enumerate(rewards)}
    return record


def _is_list(value: Any) -> Any:
    return type(value) in (list, tuple)


def _is_row(value: Any) -> bool:
    return (isinstance(value, tuple | list) and len(value) == len(FIELDS)) or hasattr(value, "done")
