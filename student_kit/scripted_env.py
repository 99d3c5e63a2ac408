"""An environment that replays a list of steps, and an agent that takes the listed actions."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
import torch

from student_kit.checks.case import UnusableResult
from student_kit.probes.buffers.feeding import Step

_SPARE_STEPS = 30  # a source may look ahead, but one that never stops must be stopped


class ScriptedEnv(gymnasium.Env[Any, Any]):
    """Goes through `steps`, whatever the actions. A second reset in a row skips no episode.

    `states_as` is "fresh arrays", "one reused array", "a dict of one reused array" or "numbers".
    """

    def __init__(self, steps: Sequence[Step], states_as: str = "fresh arrays") -> None:
        first = steps[0]
        self.metadata = {"render_modes": []}  # not shared: a vector environment writes to it
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, np.shape(first["state"]))
        self.action_space = gymnasium.spaces.Box(-np.inf, np.inf, np.shape(first["action"]))
        blank = [0.0] * len(first["state"])
        spare = first | {"state": blank, "next_state": blank, "reward": 0.0, "done": True}
        self._steps = [*steps, *[spare] * _SPARE_STEPS]
        self._states_as, self._array = states_as, np.array(blank, np.float32)
        self._position, self._under_way = 0, False
        self.actions: list[np.ndarray] = []
        self.seeds: list[tuple[int, int | None]] = []  # for each reset: (steps so far, seed)

    @property
    def upcoming(self) -> Step:
        if self._position == len(self._steps):
            raise UnusableResult("the environment was stepped on and on, long after the last step")
        return self._steps[self._position]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.seeds.append((len(self.actions), seed))
        while self._under_way:
            self._advance()
        return self._shown(self.upcoming["state"]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.actions.append(np.asarray(action).astype(np.float64))  # fails for a GPU tensor
        step = self._advance()
        flags = step["done"], step.get("truncated", False)
        return self._shown(step["next_state"]), step["reward"], *flags, {}

    def _advance(self) -> Step:
        step = self.upcoming
        self._position += 1
        self._under_way = not (step["done"] or step.get("truncated"))
        return step

    def _shown(self, state: list[float]) -> Any:
        if self._states_as == "numbers":
            return round(state[0] * 100)
        if self._states_as == "fresh arrays":
            return np.array(state, np.float32)
        self._array[:] = state
        return {"position": self._array} if "dict" in self._states_as else self._array


class ScriptedAgent:
    """Gives the action of the upcoming step: of one environment, or of each in a list.

    `actions_as` is "fresh arrays", "one reused array", "fresh tensors", "one reused tensor",
    "tensors on the GPU" or "tensors that require grad".
    """

    def __init__(self, envs: Any, actions_as: str = "fresh arrays") -> None:
        self._envs, self._actions_as = envs, actions_as
        self._array = self._upcoming()
        self._tensor = torch.from_numpy(self._array)
        self.states: list[Any] = []
        self.devices: set[str] = set()

    def __call__(self, state: Any, device: Any) -> Any:
        self.states.append(state)
        self.devices.add(str(device).removesuffix(":0"))
        action = self._upcoming()
        if self._actions_as in ("one reused array", "one reused tensor"):
            self._array[:] = action
            return self._array if "array" in self._actions_as else self._tensor
        if self._actions_as == "fresh tensors":
            return torch.from_numpy(action)
        if self._actions_as == "tensors on the GPU":
            return torch.from_numpy(action).cuda()
        if self._actions_as == "tensors that require grad":
            return torch.from_numpy(action).requires_grad_().clone()
        return action

    def _upcoming(self) -> np.ndarray:
        if isinstance(self._envs, list):
            return np.array([env.upcoming["action"] for env in self._envs], np.float32)
        return np.array(self._envs.upcoming["action"], np.float32)


def vector_of(envs: list[ScriptedEnv], mode: str, copy: bool) -> Any:
    """Return gymnasium's own vector environment around these."""
    makers: list[Any] = [lambda env=env: env for env in envs]
    return gymnasium.vector.SyncVectorEnv(makers, copy=copy, autoreset_mode=mode)
