"""The arrays that a plan needs besides the user's: scratch, and fields that the host fills."""

import math
from collections import Counter

import numpy as np

from yoke._core import Team
from yoke.array import Array, zeros
from yoke.steps.schedule import Plan

_MOST_KEPT_BYTES = 16 << 20


class Temporaries:
    """The arrays for the slots from `first` on. Large scratch belongs to a user's array, and is freed with it."""

    def __init__(self, plan: Plan, first: int, team: Team, small_scratch: dict[object, list[Array]]) -> None:
        self._size = plan.size
        self._team = team
        self._slots = list(enumerate(plan.slots))[first:]
        self._is_large = math.prod(plan.size) * sum(dtype.itemsize for _, dtype in self._slots) > _MOST_KEPT_BYTES
        self._small_scratch = small_scratch
        self._given = {slot: zeros(plan.size, given.dtype, team) for slot, given in plan.given.items()}
        for slot, given in plan.given.items():
            self._given[slot][...] = np.frombuffer(given.cells, given.dtype).reshape(plan.size)
        self.holds_much = self._is_large and bool(self._given)

    def arrays(self, keeper: Array | None) -> list[Array]:
        """One for each of the slots."""
        scratch = self._small_scratch if not self._is_large else {} if keeper is None else keeper.scratch
        taken: Counter[object] = Counter()
        arrays = []
        for slot, dtype in self._slots:
            if slot in self._given:
                arrays.append(self._given[slot])
                continue
            alike = scratch.setdefault((self._size, dtype), [])
            if len(alike) == taken[dtype]:
                alike.append(zeros(self._size, dtype, self._team))
            arrays.append(alike[taken[dtype]])
            taken[dtype] += 1
        return arrays
