"""Probes of a source on gymnasium's own vector environment."""

from typing import Any

from student_kit.checks.case import Record, UnusableResult
from student_kit.probes.buffers.feeding import Step
from student_kit.probes.environments.sources import (
    FRESH,
    contrast,
    contrast_of_tensors,
    fields_of,
    scripted,
    value_of,
)
from student_kit.transitions import FIELDS


def _run(
    kind: Any, mode: str, scripts: dict[str, Any], states_as: str, actions_as: str, device: str
) -> tuple[list[Any], Any, list[Any]]:
    envs = [scripted().ScriptedEnv(steps) for steps in scripts.values()]
    agent = scripted().ScriptedAgent(envs, actions_as)
    source = kind(scripted().vector_of(envs, mode, copy=states_as == FRESH), agent)
    return envs, agent, [source.step(device) for _ in scripts["env_0"]]


def _read(results: list[Any], fields: Any) -> Record:
    record = {}
    for call, result in enumerate(results):
        if not isinstance(result, dict):
            raise UnusableResult(f"step should return a dict, not a {type(result).__name__}")
        for index, transition in result.items():
            record[f"call {call}, env {index}"] = fields_of(transition, fields)
    return record


def calls(source_class: Any, mode: str, fields: list[str], **scripts: list[Step]) -> Record:
    """Each environment of a SyncVectorEnv with this autoreset mode acted out its own steps. We
    called step as many times as one of them has steps.
    """
    return _read(_run(source_class, mode, scripts, FRESH, FRESH, "cpu")[2], fields)


def conversation(source_class: Any, mode: str, device: str, **scripts: list[Step]) -> Record:
    """We called step on this device as many times as an environment has steps, and noted what the
    agent was shown and what the environments were given.
    """
    envs, agent, _ = _run(source_class, mode, scripts, FRESH, FRESH, device)
    return {
        "devices that the agent was given": sorted(agent.devices),
        "states that the agent saw": [value_of("state", states) for states in agent.states],
        "actions that each environment got": [value_of("action", env.actions) for env in envs],
    }


def other_forms(
    source_class: Any, mode: str, states_as: str, actions_as: str, **scripts: list[Step]
) -> Record:
    """We ran these steps with states and actions in the named forms, and again with fresh arrays.
    We read the transitions only after the last call, and compared the two runs.
    """
    device = "cuda" if "GPU" in actions_as else "cpu"
    usual = _run(source_class, mode, scripts, FRESH, FRESH, "cpu")[2]
    varied = _run(source_class, mode, scripts, states_as, actions_as, device)[2]
    return contrast(_read(usual, FIELDS), _read(varied, FIELDS))


def reused_tensor(source_class: Any, mode: str, **scripts: list[Step]) -> Record:
    """We ran these steps with an agent that writes its actions into the same CPU tensor, and again
    with fresh tensors. We read the transitions only after the last call, and compared the two runs.
    """
    return contrast_of_tensors(
        lambda form: _read(_run(source_class, mode, scripts, FRESH, form, "cpu")[2], FIELDS)
    )
