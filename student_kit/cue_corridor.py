"""A task that cannot be solved without memory, and in which most actions are illegal."""

from typing import Any

import gymnasium
import numpy as np


class CueCorridor(gymnasium.Env[Any, Any]):
    """The first state shows which of four doors pays 1. The choice comes two to four steps later.

    Action 0 walks on, and is the only legal one until the doors. Actions 1 to 4 open a door, and
    end the episode. One wrong door is locked, so a policy without memory earns 1/3 on average.
    A state is the cue, one-hot, then a 1 at the doors. `info["action_mask"]` has the legal actions.
    """

    DOORS = 4
    CHANCE = 1 / (DOORS - 1)

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 1, (self.DOORS + 1,))
        self.action_space = gymnasium.spaces.Discrete(self.DOORS + 1)
        self._paying = self._locked = self._distance = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._paying, self._locked = map(int, self.np_random.choice(self.DOORS, 2, replace=False))
        self._distance = int(self.np_random.integers(2, 5))
        state = self._state()
        state[self._paying] = 1
        return state, {"action_mask": self._mask()}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        legal = np.flatnonzero(self._mask()).tolist()
        if action not in legal:
            raise ValueError(f"action {action} is illegal here; the legal ones are {legal}")
        self._distance = max(0, self._distance - 1)
        reward, info = float(action == self._paying + 1), {"action_mask": self._mask()}
        return self._state(), reward, bool(action), False, info

    def _state(self) -> np.ndarray:
        return np.array([*[0] * self.DOORS, self._distance == 0], np.float32)

    def _mask(self) -> np.ndarray:
        doors = [not self._distance and door != self._locked for door in range(self.DOORS)]
        return np.array([self._distance > 0, *doors], np.int8)
