"""Decides which of a graph's values get memory on the devices, and in which cells of the grid each then lies."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from yoke.steps.graph import Constant, Element, Input, Map, Number, Ref, Roll, Total, Update, Value
from yoke.steps.origin import refusal
from yoke.steps.window import Shape, Window, fixed, moving, whole


class _Weight(NamedTuple):
    """What a stage would need in order to compute a value in place."""

    leaves: frozenset[Value]
    operations: int

    def is_too_much(self) -> bool:
        numbers = [leaf for leaf in self.leaves if not leaf.shape and isinstance(leaf, Number | Constant)]
        operands = len(self.leaves) - len(numbers) + sum(number.varies for number in numbers)
        return self.operations > 200 or operands > 22 or sum(number.dtype.itemsize for number in numbers) > 208


def _can_be_stored(value: Value, dimensions: int) -> bool:
    """Whether it may get a field. Scalars, and values made only from vectors, are recomputed at each use."""
    return (
        isinstance(value, Map | Roll) and bool(value.shape) and (value.is_on_devices or len(value.shape) == dimensions)
    )


def _is_cheap(value: Value, stored: set[Value]) -> bool:
    """Whether computing it again costs no more than loading it."""
    if isinstance(value, Roll) or (isinstance(value, Map) and value.function == "cast"):
        return True
    return all(operand in stored or isinstance(operand, Number | Constant) for operand, _ in value.operands)


def choose_stored(values: list[Value], results: set[Value], dimensions: int) -> set[Value]:
    """The values that get a field: inputs, results, updates, and temporaries read by several stages or offsets."""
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
    """The further values to store, so that no expression is too large for one kernel."""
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
    """For each stored value, a window on the grid that has the value's shape. The grid grows to hold them all."""

    def __init__(self, values: list[Value], stored: set[Value], at_origin: set[Value], dimensions: int) -> None:
        self._stored = stored
        self._at_origin = at_origin
        self._updates = {value.base: value for value in reversed(values) if isinstance(value, Update)}
        shapes = [value.shape for value in stored if isinstance(value, Input) or value in at_origin]
        self.size: Shape = tuple(max(lengths) for lengths in zip([1] * dimensions, *shapes, strict=True))
        self._windows: dict[Value, Window] = {}
        for value in sorted(values, key=lambda value: not isinstance(value, Input)):
            if value in stored or isinstance(value, Total):
                self.of(value)

    def of(self, value: Value) -> Window:
        """Where a stored value lies, or where a total's terms are computed."""
        if value not in self._windows:
            cells = self._windows[value] = self._choose(value)
            self.size = tuple(max(length, cells.span(axis)[1] + 1) for axis, length in enumerate(self.size))
        return self._windows[value]

    def _choose(self, value: Value) -> Window:
        if isinstance(value, Update):
            return self.of(value.base)
        if isinstance(value, Input) or value in self._at_origin or value.home is not None:
            return whole(value.shape)
        reads = [cells for operand in value.operands for cells in self._reads(operand)]
        if not reads and (update := self._updates.get(value)):
            return self._along_update(update)
        return self._amid(reads, value.operands[0].window.shape if isinstance(value, Total) else value.shape, value)

    def _along_update(self, update: Update) -> Window:
        """Places an array that starts as a constant, with its axes oriented like the first cells assigned to it."""
        reads = list(self._reads(update.source))
        if not reads:
            return self._amid([], update.shape, update)
        axis_of = {axis.along: number for number, axis in enumerate(update.region.axes)}
        given = self._amid(reads, update.region.shape, update).axes
        taken = {axis_of[along] for along, _, _ in given if along is not None}
        others = iter([axis for axis in range(len(update.shape)) if axis not in taken])
        alongs = [next(others, None) if along is None else axis_of[along] for along, _, _ in given]
        axes = (
            axis if along is None else moving(along, 0, 1, update.shape[along])
            for along, axis in zip(alongs, given, strict=True)
        )
        return self._amid([Window(update.shape, tuple(axes))], update.shape, update)

    def _reads(self, start: Ref) -> Iterator[Window]:
        """The grid's cells that computing these in place would read, of the values placed so far."""
        seen = {start}
        waiting = [start]
        while waiting:
            value, window = waiting.pop()
            if value in self._stored and value in self._windows:
                yield self._windows[value].through(window)
            elif value.is_on_devices and value.shape and not isinstance(value, Update):
                inner = (Ref(operand, part.through(window)) for operand, part in value.operands)
                fresh = [ref for ref in inner if ref not in seen]
                seen.update(fresh)
                waiting += fresh

    def _amid(self, reads: list[Window], shape: Shape, value: Value) -> Window:
        """Places a value in the middle of the cells that it reads, which keeps the offsets small."""
        long_axes = [axis for axis, length in enumerate(shape) if length > 1]
        alike: defaultdict[tuple[tuple[int | None, int], ...], list[Window]] = defaultdict(list)
        for cells in reads:
            if sorted(along for along, _, _ in cells.axes if along is not None) == long_axes:
                alike[tuple((along, step) for along, _, step in cells.axes)].append(cells)
        if alike:
            each_axis = zip(*(cells.axes for cells in max(alike.values(), key=len)), strict=True)
            return Window(shape, tuple(sorted(axes)[(len(axes) - 1) // 2] for axes in each_axis))
        missing = len(self.size) - len(shape)
        if missing < 0:
            raise refusal(f"an array of shape {shape} has more axes than the step's {len(self.size)}", value.origin)
        return Window(shape, (*[fixed(0)] * missing, *whole(shape).axes))
