"""Computes parts of a graph with NumPy: scalars from the devices' totals, and arrays that the host already has."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoke.steps.graph import Constant, Element, Map, Roll, Total, Update, Value, ancestry
from yoke.steps.window import Window


def indices_of(window: Window, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """The NumPy index of a window's cells. It wraps, since a roll looks beyond the ends."""
    counters = np.indices(window.shape, sparse=True)
    return tuple(
        (start if along is None else start + step * counters[along]) % length
        for (along, start, step), length in zip(window.axes, shape, strict=True)
    )


def gather(cells: NDArray[Any], window: Window) -> NDArray[Any]:
    """What the window shows of the cells."""
    return np.broadcast_to(cells[indices_of(window, cells.shape)] if cells.size else cells.dtype.type(), window.shape)


def _operands_on_host(value: Value) -> list[Value]:
    if isinstance(value, Element):
        return [value.fetched]
    return [] if isinstance(value, Total) else [ref.value for ref in value.operands]


class Evaluation:
    """Computes one value on the host from its inputs, numbers and totals."""

    def __init__(self, value: Value) -> None:
        self.values = ancestry([value], _operands_on_host)
        self.totals = [each for each in self.values if isinstance(each, Total)]

    def __call__(self, leaf: Callable[[Any], Any]) -> Any:
        """`leaf` gives each Input, Number and Total. For a scalar it may give arrays, with an entry for each step."""
        known: dict[Value, Any] = {}
        for value in self.values:
            if isinstance(value, Constant):
                result = value.cells
            elif isinstance(value, Element):
                result = known[value.fetched]
            elif isinstance(value, Map | Roll | Update):
                operands = [
                    gather(known[operand], window) if operand.shape or window.shape else known[operand]
                    for operand, window in value.operands
                ]
                result = _compute(value, operands)
            else:
                result = leaf(value)
            known[value] = np.asarray(result)
        return known[self.values[-1]]


def _compute(value: Map | Roll | Update, operands: list[Any]) -> Any:
    if isinstance(value, Map):
        return operands[0].astype(value.dtype) if value.function == "cast" else getattr(np, value.function)(*operands)
    if isinstance(value, Roll):
        return np.roll(operands[0], value.shift, value.axis)
    cells = operands[0].copy()
    index = tuple(np.broadcast_to(each, value.region.shape) for each in indices_of(value.region, cells.shape))
    cells[index] = operands[1]
    return cells
