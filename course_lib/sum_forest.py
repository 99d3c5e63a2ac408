"""A sum tree for large buffers. It keeps the rules of SumTree, in far fewer numpy calls."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.sum_tree import PriorityTree, SumTree

MAX_ROOTS = 4096


class SumForest(PriorityTree):
    """A binary sum tree without its top: up to 4096 small trees, whose roots are searched flat.

    A numpy call costs about as much as the work that it does on a batch, so time goes by the
    number of levels. A million slots have 8 below the roots here, and 20 in a whole tree.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        depth = ((self.capacity - 1) // MAX_ROOTS).bit_length()
        roots = -(-self.capacity // 2**depth)
        self.levels = [np.zeros(roots * 2**level) for level in range(depth + 1)]

    # Not attributes: loading a checkpoint replaces the levels, and would leave those behind.
    @property
    def roots(self) -> np.ndarray:
        return self.levels[0]

    @property
    def leaves(self) -> np.ndarray:
        return self.levels[-1]

    @property
    def total(self) -> float:
        return float(self.roots.sum())

    def __getitem__(self, slots: ArrayLike) -> Any:
        return self.leaves[self.checked_slots(slots)]

    def update(self, slots: ArrayLike, priorities: ArrayLike) -> None:
        nodes = self.checked_slots(slots)
        sums = self.checked_priorities(priorities, nodes.shape)
        for level in self.levels[:0:-1]:
            level[nodes] = sums
            sums = level[nodes] + level[nodes ^ 1]  # read back, since a slot may be named twice
            nodes = nodes >> 1
        self.roots[nodes] = sums

    def find(self, masses: ArrayLike) -> np.ndarray:
        given = self.checked_masses(masses)
        ends = self.roots.cumsum()
        nodes = ends[:-1].searchsorted(given.ravel(), side="right")
        rest = given.ravel() - (ends[nodes] - self.roots[nodes])
        for level in self.levels[1:]:
            nodes += nodes
            left = level[nodes]
            go_right = rest >= left
            rest -= left * go_right
            nodes += go_right
        # Rounding can end on an empty leaf. That is too rare to guard against at every level.
        if not self.leaves[nodes].all():
            filled = np.flatnonzero(self.leaves)
            nodes = filled[np.maximum(filled.searchsorted(nodes, side="right") - 1, 0)]
        return nodes.reshape(given.shape)


def tree_for(capacity: int) -> PriorityTree:
    """Return an empty tree: the plain binary one, unless it would be deep enough to be slow."""
    return SumForest(capacity) if capacity > MAX_ROOTS else SumTree(capacity)
