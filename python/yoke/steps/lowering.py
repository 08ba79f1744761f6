"""Makes a stage of each stored value and total. Slices become the stage's box and the offsets that it reads at."""

import math
from typing import Any, NamedTuple

import numpy as np

from yoke.steps.evaluation import gather
from yoke.steps.graph import Constant, Element, Input, Map, Number, Ref, Roll, Total, Update, Value, ancestry
from yoke.steps.numbers import Varying
from yoke.steps.origin import refusal
from yoke.steps.placement import Placements, choose_stored
from yoke.steps.stages import MAX_RADIUS, Box, Given, Load, Profile, Stage, Write, merged
from yoke.steps.terms import Term, literal, select
from yoke.steps.ufuncs import UFUNCS, cast
from yoke.steps.window import Axis, Shape, Window, fixed, moving, whole

_INDEX = np.dtype(np.int64)
_MOST_CHOICES = 16  # of offsets along one axis, as when a few ghost cells are mirrored
_FARTHEST_RELAY = 512
_IDENTITIES = {"sum": 0, "min": math.inf, "max": -math.inf}


class Argument(NamedTuple):
    """The detail of a "number" term. Equal numbers are not merged, so that a kernel does not depend on their values."""

    owner: object
    number: Any  # its bytes, or the tape's cell that has it
    counts_steps: bool = False


class Lowered(NamedTuple):
    """The stages, in order, and the grid that they need."""

    size: Shape
    periodic: tuple[bool, ...]
    stages: list[Stage]
    results: list[Value]  # each of those asked for, or a copy of it, at the grid's origin


def lower(arrays: list[Value], totals: list[Total], dimensions: int) -> Lowered:
    """The stages that leave each array in a field of its own, and take the totals."""
    lowering = _Lowering(arrays, totals, dimensions)
    stages = [stage for _, stage in sorted(lowering.stages, key=lambda entry: entry[0])]
    stages = merged(stages, {*lowering.results, *totals})
    return Lowered(lowering.placements.size, tuple(lowering.periodic), stages, lowering.results)


class _Lowering:
    def __init__(self, arrays: list[Value], totals: list[Total], dimensions: int) -> None:
        self.results: list[Value] = []
        for value in arrays:
            self.results.append(_copy_of(value) if value in self.results else value)
        values = ancestry([*self.results, *totals])
        self.stored = choose_stored(values, set(self.results), dimensions)
        self._at_origin = set(self.results)
        self.placements = Placements(values, self.stored, self._at_origin, dimensions)
        self.periodic = [False] * dimensions
        self.stages: list[tuple[int, Stage]] = []
        for position, value in enumerate(self.results):
            if self.placements.of(value) != whole(value.shape):
                self.results[position] = self._moved_to_origin(value)
        self._add_stages([*self.results, *totals])

    def _moved_to_origin(self, value: Value) -> Value:
        copy = _copy_of(value)
        copy.home = value.home
        self.stored.add(copy)
        self._at_origin.add(copy)
        return copy

    def _add_stages(self, waiting: list[Value]) -> None:
        done: set[object] = set()
        while waiting:
            value = waiting.pop()
            if value in done or isinstance(value, Input):
                continue
            done.add(value)
            for stage in self._stages_of(value):
                self.stages.append((value.serial, stage))
                done.update(write.value for write in stage.writes)
                waiting += [need for need in stage.needs if isinstance(need, Value)]

    def _stages_of(self, value: Value) -> list[Stage]:
        if isinstance(value, Total):
            builder = _StageBuilder(self, value, self.placements.of(value))
            terms = builder.term(value.operands[0], builder.place)
            if terms.dtype != np.float32 or (value.operation == "sum" and not value.squares):
                terms = cast(terms, value.dtype)
            builder.stage.feeds.append((value, builder.on_lattice(terms, terms.like(_IDENTITIES[value.operation]))))
        elif isinstance(value, Update):
            builder = _StageBuilder(self, value, self.placements.of(value).through(value.region))
            old = Term("load", value.dtype, detail=Load(value.base, (0,) * len(self.periodic)))
            new = builder.on_lattice(builder.term(value.source, builder.place), old)
            builder.stage.writes.append(Write(value, value.base, new))
        else:
            builder = _StageBuilder(self, value, self.placements.of(value))
            builder.stage.writes.append(Write(value, None, builder.computed(value, builder.place)))
        if not builder.stage.fits():
            raise refusal(
                "this takes too many arrays and numbers for one kernel; assign part of it first", value.origin
            )
        return [*builder.relays, builder.stage]


def _copy_of(value: Value) -> Value:
    copy = Map("cast", value.dtype, (value.ref(),))
    copy.origin = value.origin
    return copy


class _StageBuilder:
    """Builds the terms for some cells of the grid. A *place* is a window on a value that has their shape."""

    def __init__(self, lowering: _Lowering, made: Value, cells: Window) -> None:
        self._lowering = lowering
        self._size = lowering.placements.size
        self._origin = made.origin
        self._counts = tuple(1 if along is None else cells.shape[along] for along, _, _ in cells.axes)
        self._strides = tuple(abs(step) or 1 for _, _, step in cells.axes)
        spans = [cells.span(axis) for axis in range(len(self._size))]
        self._box = Box(tuple(least for least, _ in spans), tuple(most + 1 for _, most in spans))
        axes = [fixed(0)] * len(cells.shape)
        for axis, (along, _, step) in enumerate(cells.axes):
            if along is not None:
                count = self._counts[axis]
                axes[along] = moving(axis, 0, 1, count) if step > 0 else moving(axis, count - 1, -1, count)
        self.place = Window(self._counts, tuple(axes))
        self.stage = Stage(self._box, [made.origin])
        self.relays: list[Stage] = []
        self._terms: dict[Ref, Term] = {}
        self._relayed: dict[Load, Load] = {}

    def on_lattice(self, inside: Term, between: Term) -> Term:
        """`inside` in the cells that a strided slice selects, and `between` in the other cells of its box."""
        for axis, stride in enumerate(self._strides):
            if stride > 1:
                index = cast(Term("index", _INDEX, detail=axis), np.dtype(np.uint64))
                inside = select(
                    index.apply("rem", stride).compare("eq", self._box.begin[axis] % stride), inside, between
                )
        return inside

    def term(self, ref: Ref, place: Window) -> Term:
        """Those cells of the value, loaded if it is stored."""
        value, place = key = Ref(ref.value, ref.window.through(place))
        if key not in self._terms:
            is_stored = value in self._lowering.stored
            self._terms[key] = self._load(value, place) if is_stored else self.computed(value, place)
        return self._terms[key]

    def computed(self, value: Value, place: Window) -> Term:
        """Those cells of the value, from its operands."""
        if isinstance(value, Map):
            operands = [self.term(operand, place) for operand in value.operands]
            return cast(operands[0], value.dtype) if value.function == "cast" else UFUNCS[value.function](*operands)
        if isinstance(value, Number):
            owner = id(value.variable)
            return literal(value.number, value.dtype) if value.is_literal else _number(owner, value.number, value.dtype)
        if isinstance(value, Constant):
            return self._from_host(value, place)
        if isinstance(value, Roll):
            return self._rolled(value, place)
        if isinstance(value, Element):
            is_beside = math.prod(self._counts) == 1 and self._is_near(value.operands[0])
            return self.term(value.operands[0] if is_beside else value.fetched.ref(), place)
        return Term("total", value.dtype, detail=value)

    def _is_near(self, cell: Ref) -> bool:
        if cell.value not in self._lowering.stored:
            return False
        cells = self._lowering.placements.of(cell.value).through(cell.window)
        offsets = (self._shortest(start - self._box.begin[axis], axis) for axis, (_, start, _) in enumerate(cells.axes))
        return all(abs(offset) <= MAX_RADIUS for offset in offsets)

    def _is_before(self, axis: int, count: int, owner: object) -> Term:
        """Whether the cell is among the stage's first `count` along the axis."""
        end = self._box.begin[axis] + self._strides[axis] * count
        return Term("index", _INDEX, detail=axis) < _number((owner, axis, count), end, _INDEX)

    def _rolled(self, roll: Roll, place: Window) -> Term:
        source, shift = roll.operands[0], roll.shift
        least, most = place.span(roll.axis)
        direct, wrapped = place.shifted(roll.axis, -shift), place.shifted(roll.axis, roll.shape[roll.axis] - shift)
        if least >= shift or most < shift:
            return self.term(source, direct if least >= shift else wrapped)
        along, start, step = place.axes[roll.axis]
        assert along is not None
        first, second = (wrapped, direct) if step > 0 else (direct, wrapped)
        count = len(range(start, shift if step > 0 else shift - 1, step))
        # If the axis is as long as the grid's, both reads wrap to the same offset, and the select folds away.
        return select(self._is_before(along, count, roll), self.term(source, first), self.term(source, second))

    def _from_host(self, constant: Constant, place: Window) -> Term:
        varying = sorted({along for along, _, _ in place.axes if along is not None})
        shape = tuple(count if axis in varying else 1 for axis, count in enumerate(self._counts))
        cells = gather(constant.cells, Window(shape, place.axes))
        if not varying:
            return _number((constant, place.axes), cells.flat[0], constant.dtype)
        lattice = tuple(map(slice, self._box.begin, self._box.end, self._strides))
        if len(varying) == 1:
            profile = np.zeros(self._size[varying[0]], constant.dtype)
            profile[lattice[varying[0]]] = cells.ravel()
            return Term("profile", constant.dtype, detail=Profile(varying[0], profile.tobytes()))
        field = np.zeros(self._size, constant.dtype)
        field[lattice] = cells
        return Term("load", constant.dtype, detail=Load(Given(constant.dtype, field.tobytes()), (0,) * len(self._size)))

    def _shortest(self, offset: int, axis: int) -> int:
        length = self._size[axis]
        return (offset + (length - 1) // 2) % length - (length - 1) // 2

    def _load(self, value: Value, place: Window) -> Term:
        cells = self._lowering.placements.of(value).through(place)
        uneven = [axis for axis, index in enumerate(cells.axes) if not self._is_even(axis, index)]
        if not uneven:
            offset = [index.start - begin for index, begin in zip(cells.axes, self._box.begin, strict=True)]
            return self._load_at(value, offset)
        if any(cells.axes[axis].along not in (axis, None) or self._counts[axis] > _MOST_CHOICES for axis in uneven):
            raise refusal(
                "a step reads an array at fixed offsets from the cells that it writes, so both sides need the same "
                "axes and the same slice steps; a row or column of an array on the devices cannot be broadcast or "
                "reversed, so pass it as a vector of its own",
                self._origin,
            )
        return self._choose_offset(value, cells, uneven, {})

    def _is_even(self, axis: int, index: Axis) -> bool:
        """Whether all the stage's cells read at one offset along the axis."""
        if self._counts[axis] == 1:
            return index.along is None
        return index.along == axis and index.step == self._strides[axis]

    def _choose_offset(self, value: Value, cells: Window, uneven: list[int], chosen: dict[int, int]) -> Term:
        if len(chosen) == len(uneven):
            firsts = tuple(chosen.get(axis, 0) for axis in range(len(self._size)))
            offset = [
                start - begin + (step - stride) * first
                for (_, start, step), begin, stride, first in zip(
                    cells.axes, self._box.begin, self._strides, firsts, strict=True
                )
            ]
            return self._load_at(value, offset)
        axis = uneven[len(chosen)]
        choices = [
            self._choose_offset(value, cells, uneven, {**chosen, axis: each}) for each in range(self._counts[axis])
        ]
        result = choices[-1]
        index = Term("index", _INDEX, detail=axis) - _number((self, axis), self._box.begin[axis], _INDEX)
        for position in reversed(range(len(choices) - 1)):
            result = select(index.compare("eq", position * self._strides[axis]), choices[position], result)
        return result

    def _load_at(self, value: Value, offset: list[int]) -> Term:
        for axis, distance in enumerate(offset):
            if abs(distance) > MAX_RADIUS or not self._stays_inside(self._box, axis, distance):
                offset[axis] = self._shortest(distance, axis)
        load = Load(value, tuple(offset))
        if max(map(abs, offset)) > MAX_RADIUS:
            load = self._relayed.get(load) or self._relayed.setdefault(load, self._relay(value, offset))
        return self._load_from(self._box, load, value)

    def _stays_inside(self, box: Box, axis: int, distance: int) -> bool:
        return box.begin[axis] + distance >= 0 and box.end[axis] + distance <= self._size[axis]

    def _load_from(self, box: Box, load: Load, like: Value) -> Term:
        for axis, distance in enumerate(load.offset):
            self._lowering.periodic[axis] |= not self._stays_inside(box, axis, distance)
        return Term("load", like.dtype, detail=load)

    def _relay(self, value: Value, offset: list[int]) -> Load:
        """Fetches cells from beyond the widest halo, by extra stages that each move them up to `MAX_RADIUS` cells."""
        if (farthest := max(map(abs, offset))) > _FARTHEST_RELAY:
            cause = f"this reads cells {farthest} away from those that it writes, and a step reaches {_FARTHEST_RELAY}"
            raise refusal(f"{cause}, counted either way round the grid; move them outside the step", self._origin)
        while max(map(abs, offset)) > MAX_RADIUS:
            hop = tuple(max(-MAX_RADIUS, min(distance, MAX_RADIUS)) for distance in offset)
            offset = [distance - moved for distance, moved in zip(offset, hop, strict=True)]
            spans = [
                (begin + distance, end + distance) if self._stays_inside(self._box, axis, distance) else (0, length)
                for axis, (begin, end, distance, length) in enumerate(zip(*self._box, offset, self._size, strict=True))
            ]
            box = Box(*zip(*spans, strict=True))
            term = self._load_from(box, Load(value, hop), value)
            value = Value(value.shape, value.dtype)
            self.relays.append(Stage(box, [self._origin], [Write(value, None, term)]))
        return Load(value, tuple(offset))


def _number(owner: object, number: Any, dtype: np.dtype[Any]) -> Term:
    if isinstance(number, Varying):
        return Term("number", dtype, detail=Argument(owner, number.cell, number.counts_steps))
    return Term("number", dtype, detail=Argument(owner, np.array(number, dtype).tobytes()))
