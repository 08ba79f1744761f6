"""What a traced function computes. A value is a whole array or a scalar. A write makes a new one."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoke.steps.numbers import Varying
from yoke.steps.origin import here
from yoke.steps.window import Shape, Window, whole

DType = np.dtype[Any]
_serials = itertools.count()


class Ref(NamedTuple):
    """Some cells of a value."""

    value: "Value"
    window: Window


class Value:
    """A node of the graph. Its operands are older than it, so sorting by `serial` gives a topological order."""

    def __init__(self, shape: Shape, dtype: DType, operands: tuple[Ref, ...] = ()) -> None:
        self.shape = shape
        self.dtype = dtype
        self.operands = operands
        self.serial = next(_serials)
        self.origin = here()
        self.is_on_devices: bool = any(ref.value.is_on_devices for ref in operands)
        self.varies: bool = any(ref.value.varies for ref in operands)
        self.is_pythons = False  # a scalar that promotes as Python's float does
        self.branches: list[tuple[Value, Value, type]] = []  # if its type varies: each condition, value and type
        self.home: int | None = None  # the input that it was assigned to

    def ref(self) -> Ref:
        """All of it."""
        return Ref(self, whole(self.shape))


class Input(Value):
    """An array as the step finds it."""

    def __init__(self, shape: Shape, dtype: DType, number: int) -> None:
        super().__init__(shape, dtype)
        self.is_on_devices = True
        self.home = self.number = number


class Number(Value):
    """A scalar from the host. Unless it is a literal, it is an argument of the kernels and no part of their code."""

    def __init__(self, number: Any, dtype: DType, *, is_literal: bool = False, variable: object = None) -> None:
        super().__init__((), dtype)
        self.number = number
        self.is_literal = is_literal
        self.variable = self if variable is None else variable  # all uses of one object share an argument
        self.varies = isinstance(number, Varying)


class Constant(Value):
    """An array that the host has while it traces."""

    def __init__(self, cells: NDArray[Any]) -> None:
        super().__init__(cells.shape, cells.dtype)
        self.cells = cells


class Map(Value):
    """A function of each cell: a ufunc by its name, "where" or "cast". Operands have its shape."""

    def __init__(self, function: str, dtype: DType, operands: tuple[Ref, ...]) -> None:
        super().__init__(operands[0].window.shape, dtype, operands)
        self.function = function


class Update(Value):
    """`base`, with the cells of `region` replaced by `source`."""

    def __init__(self, base: Value, region: Window, source: Ref) -> None:
        super().__init__(base.shape, base.dtype, (base.ref(), source))
        self.base = base
        self.region = region
        self.source = source


class Roll(Value):
    """As np.roll makes it, along one axis, by a shift from 1 to that axis's length less 1."""

    def __init__(self, source: Ref, axis: int, shift: int) -> None:
        super().__init__(source.window.shape, source.value.dtype, (source,))
        self.axis = axis
        self.shift = shift


class Total(Value):
    """The "sum", "min" or "max" of some cells, or the sum of their squares, as a double."""

    def __init__(self, operation: str, terms: Ref, *, squares: bool = False) -> None:
        super().__init__((), np.dtype(np.float64), (terms,))
        self.operation = operation
        self.squares = squares


class Element(Value):
    """One cell, as a scalar.

    A one-cell stage nearby loads it directly. Others use `fetched`, which all devices have.
    """

    def __init__(self, cell: Ref, fetched: Value) -> None:
        super().__init__((), cell.value.dtype, (cell,))
        self.fetched = fetched


def counts_steps(value: Value) -> bool:
    """Whether it is a number that differs from step to step."""
    return isinstance(value, Number) and isinstance(value.number, Varying) and value.number.counts_steps


def ancestry(roots: Iterable[Value], operands_of: Callable[[Value], Iterable[Value]] | None = None) -> list[Value]:
    """The roots and all that they are computed from, oldest first."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        value = waiting.pop()
        for operand in operands_of(value) if operands_of else (ref.value for ref in value.operands):
            if operand not in found:
                found.add(operand)
                waiting.append(operand)
    return sorted(found, key=lambda value: value.serial)
