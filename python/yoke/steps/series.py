"""Fills the vectors that a step records into, as in `energy[t] = np.sum(u)`, from the histories of its totals."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoke.array import Array
from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Number, Total, counts_steps
from yoke.steps.numbers import sample_of
from yoke.steps.recorder import Record
from yoke.steps.sources import AnyArray, cells_of


class Series:
    """All that a step records into one vector."""

    def __init__(self, records: list[Record]) -> None:
        self._positions = [record.position.cell for record in records]
        self._scalars = [Evaluation(record.scalar) for record in records]
        self.totals = [total for scalar in self._scalars for total in scalar.totals]
        numbers = [value for scalar in self._scalars for value in scalar.values if isinstance(value, Number)]
        # The cells of the tape whose values it needs for each step.
        self.cells = self._positions + [value.number.cell for value in numbers if counts_steps(value)]

    def fill(self, vector: AnyArray, played: Mapping[int, NDArray[Any]], history_of: Callable[[Total], Any]) -> None:
        """`played` and the histories have an entry for each step that was done."""

        def leaf(value: Number | Total) -> Any:
            if isinstance(value, Total):
                return history_of(value)
            return played[value.number.cell] if counts_steps(value) else sample_of(value.number)

        positions = np.column_stack([played[cell] for cell in self._positions])
        values = np.column_stack([np.broadcast_to(scalar(leaf), len(positions)) for scalar in self._scalars])
        cells = cells_of(vector) if isinstance(vector, Array) else vector
        cells[positions.ravel()] = values.ravel()  # in the order of the steps, so the latest stays
        if isinstance(vector, Array):
            vector[...] = cells
