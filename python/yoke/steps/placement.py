"""Decides which of a graph's values get memory on the devices, and in which cells of the grid each then lies."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from yoke.steps.graph import Constant, Element, Input, Map, Number, Ref, Roll, Total, Update, Value
from yoke.steps.origin import refusal
from yoke.steps.window import Axis, Shape, Window, fixed, whole


class _Weight(NamedTuple):
    """What a stage would need in order to compute a value in place."""

    leaves: frozenset[Value]
    operations: int

    def is_too_much(self) -> bool:
        numbers = [leaf for leaf in self.leaves if not leaf.shape and isinstance(leaf, Number | Constant)]
        operands = len(self.leaves) - len(numbers) + sum(number.varies for number in numbers)
        return self.operations > 200 or operands > 22 or sum(number.dtype.itemsize for number in numbers) > 208


def _can_be_stored(value: Value, dimensions: int) -> bool:
    """Others are scalars, or come from vectors alone, and are computed wherever they are used."""
    return (
        isinstance(value, Map | Roll) and bool(value.shape) and (value.is_on_devices or len(value.shape) == dimensions)
    )


def _is_cheap(value: Value, stored: set[Value]) -> bool:
    """Whether computing it again costs no more than loading it."""
    if isinstance(value, Roll) or (isinstance(value, Map) and value.function == "cast"):
        return True
    return all(operand in stored or isinstance(operand, Number | Constant) for operand, _ in value.operands)


def choose_stored(values: list[Value], results: set[Value], dimensions: int) -> set[Value]:
    """Besides inputs, results and what is updated: temporaries that several stages, or several offsets, read."""
    stored = results | {value for value in values if isinstance(value, Input | Update)}
    stored |= {value.base for value in values if isinstance(value, Update)}
    certain = set(stored)
    readers: defaultdict[Value, set[tuple[Value, Window]]] = defaultdict(set)
    for value in reversed(values):
        is_shared = len(readers[value]) > (16 if _is_cheap(value, certain) else 1)
        if is_shared and _can_be_stored(value, dimensions):
            stored.add(value)
        if value in stored or isinstance(value, Total | Element) or not value.shape:
            readers[value] = {(value, whole(value.shape))}
        for reader, seen in readers.pop(value):
            through = seen.shifted(value.axis, -value.shift) if isinstance(value, Roll) else seen
            for operand, window in value.operands:
                if operand.is_on_devices or operand.varies:
                    readers[operand].add(
                        (reader, window if isinstance(value, Update | Total) else window.through(through))
                    )
    return stored | _cuts(values, stored, dimensions)


def _cuts(values: list[Value], stored: set[Value], dimensions: int) -> set[Value]:
    """Parts expressions that are too large for one kernel."""
    cuts: set[Value] = set()
    weights: dict[Value, _Weight] = {}

    def weigh(value: Value) -> _Weight:
        parts = [weights[operand] for operand, _ in value.operands]
        return _Weight(frozenset().union(*(part.leaves for part in parts)), 1 + sum(part.operations for part in parts))

    for value in values:
        inlined = [ref.value for ref in value.operands if _can_be_stored(ref.value, dimensions)]
        for heaviest in sorted(inlined, key=lambda operand: -weights[operand].operations):
            if weigh(value).is_too_much() and weights[heaviest].operations > 0:
                cuts.add(heaviest)
                weights[heaviest] = _Weight(frozenset({heaviest}), 0)
        is_leaf = value in stored or not isinstance(value, Map | Roll)
        is_free = isinstance(value, Number) and value.is_literal
        weights[value] = _Weight(frozenset(() if is_free else {value}), 0) if is_leaf else weigh(value)
    return cuts


class Placements:
    """The grid's size, and for each stored value a window on the grid that has the value's shape."""

    def __init__(self, values: list[Value], stored: set[Value], at_origin: set[Value], dimensions: int) -> None:
        self._stored = stored
        self._at_origin = at_origin
        self._updates = {value.base: value for value in reversed(values) if isinstance(value, Update)}
        shapes = [value.shape for value in stored if len(value.shape) == dimensions]
        self.size: Shape = tuple(max(lengths) for lengths in zip([1] * dimensions, *shapes, strict=True))
        self._windows: dict[Value, Window] = {}
        for value in values:
            if value in stored:
                self.of(value)

    def of(self, value: Value) -> Window:
        """Where a stored value lies."""
        if value not in self._windows:
            self._windows[value] = self._choose(value)
        return self._windows[value]

    def _choose(self, value: Value) -> Window:
        if isinstance(value, Update):
            return self.of(value.base)
        is_fixed = isinstance(value, Input) or value in self._at_origin or value.home is not None
        if is_fixed and len(value.shape) == len(self.size):
            return whole(value.shape)
        reads = [cells for operand in value.operands for cells in self._reads(operand)]
        if not reads and len(value.shape) < len(self.size) and (update := self._updates.get(value)):
            return self._along_update(update)
        return self._amid(reads, value.shape, value)

    def near(self, terms: Ref, reader: Value) -> Window:
        """The cells in which to compute the terms of a total."""
        return self._amid(list(self._reads(terms)), terms.window.shape, reader)

    def _along_update(self, update: Update) -> Window:
        """A row that starts as zeros lies along the cells that it is given."""
        given = self.near(update.source, update)
        axis_of = {axis.along: number for number, axis in enumerate(update.region.axes)}
        axes = (axis if axis.along is None else Axis(axis_of[axis.along], 0, 1) for axis in given.axes)
        return self._amid([Window(update.shape, tuple(axes))], update.shape, update)

    def _reads(self, start: Ref) -> Iterator[Window]:
        """The grid's cells that computing these in place would read. A roll counts as none."""
        seen = {start}
        waiting = [start]
        while waiting:
            value, window = waiting.pop()
            if value in self._stored:
                yield self.of(value).through(window)
            elif value.is_on_devices and not isinstance(value, Total):
                inner = (Ref(operand, part.through(window)) for operand, part in value.operands if value.shape)
                fresh = [ref for ref in inner if ref not in seen]
                seen.update(fresh)
                waiting += fresh

    def _amid(self, reads: list[Window], shape: Shape, value: Value) -> Window:
        """In the middle of what it reads, which keeps the offsets small."""
        long_axes = sorted(axis for axis, length in enumerate(shape) if length > 1)
        directions = Counter(tuple((along, step) for along, _, step in cells.axes) for cells in reads)
        for direction, _ in directions.most_common():
            if sorted(along for along, _ in direction if along is not None) != long_axes:
                continue
            alike = [cells for cells in reads if tuple((along, step) for along, _, step in cells.axes) == direction]
            starts = [
                statistics.median_low(cells.axes[axis].start for cells in alike) for axis in range(len(self.size))
            ]
            axes = tuple(Axis(along, start, step) for (along, step), start in zip(direction, starts, strict=True))
            if self._holds(window := Window(shape, axes)):
                return window
        missing = len(self.size) - len(shape)
        if missing >= 0 and self._holds(window := Window(shape, (*[fixed(0)] * missing, *whole(shape).axes))):
            return window
        raise refusal(f"an array of shape {shape} does not fit the step's grid of {self.size}", value.origin)

    def _holds(self, cells: Window) -> bool:
        spans = map(cells.span, range(len(self.size)))
        return all(least >= 0 and most < length for (least, most), length in zip(spans, self.size, strict=True))
