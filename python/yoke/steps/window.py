"""Basic indexing and broadcasting, as maps from one array's indices to another's."""

import functools
import operator
from typing import Any, NamedTuple

from yoke.steps.origin import refusal

Shape = tuple[int, ...]


class Axis(NamedTuple):
    """An index that is `start + step * i`, where i is the window's own index on the axis `along`."""

    along: int | None  # None for a fixed index, whose step is 0
    start: int
    step: int


def fixed(index: int) -> Axis:
    """The axis that stays at one index."""
    return Axis(None, index, 0)


def moving(along: int, start: int, step: int, length: int) -> Axis:
    """An axis that follows the window's axis `along`.

    If its length is 1 it is fixed, so equal windows compare equal.
    """
    return fixed(start) if length == 1 else Axis(along, start, step)


class Window(NamedTuple):
    """Some cells of an array, seen as an array of `shape`. It has an entry in `axes` for each axis of that array."""

    shape: Shape
    axes: tuple[Axis, ...]

    def through(self, outer: "Window") -> "Window":
        """The cells that `outer`, a window on this one, shows."""
        axes = []
        for axis in self.axes:
            if axis.along is None:
                axes.append(axis)
            else:
                along, start, step = outer.axes[axis.along]
                axes.append(Axis(along, axis.start + axis.step * start, axis.step * step))
        return Window(outer.shape, tuple(axes))

    def shifted(self, axis: int, distance: int) -> "Window":
        """The same, that much further along one axis of the array."""
        along, start, step = self.axes[axis]
        return Window(self.shape, (*self.axes[:axis], Axis(along, start + distance, step), *self.axes[axis + 1 :]))

    def span(self, axis: int) -> tuple[int, int]:
        """The least and the greatest index on one axis of the array."""
        along, start, step = self.axes[axis]
        last = start if along is None else start + step * (self.shape[along] - 1)
        return min(start, last), max(start, last)

    def broadcast_to(self, shape: Shape) -> "Window":
        """Repeats cells as NumPy does. Leading axes of length 1 may be dropped, as in an assignment."""
        if shape == self.shape:
            return self
        axes = []
        for along, length in enumerate(self.shape, len(shape) - len(self.shape)):
            if length != 1 and (along < 0 or length != shape[along]):
                raise refusal(f"an array of shape {self.shape} cannot be broadcast to {shape}")
            axes.append(moving(along, 0, 1, length))
        return self.through(Window(shape, tuple(axes)))

    def indexed(self, index: tuple[Any, ...]) -> "Window":
        """Applies integers, slices, `...` and None."""
        named = sum(part is not None and part is not ... for part in index)
        ellipses = [position for position, part in enumerate(index) if part is ...]
        if named > len(self.shape):
            raise IndexError(f"too many indices: the array has {len(self.shape)} dimensions, but {named} were indexed")
        if len(ellipses) > 1:
            raise IndexError("an index can only have a single ellipsis")
        gap = ellipses[0] if ellipses else len(index)
        shape: list[int] = []
        axes: list[Axis] = []
        for part in (*index[:gap], *[slice(None)] * (len(self.shape) - named), *index[gap + 1 :]):
            if part is None:
                shape.append(1)
                continue
            length = self.shape[len(axes)]
            if isinstance(part, slice):
                cells = range(length)[part]
                axes.append(moving(len(shape), cells.start, cells.step, len(cells)))
                shape.append(len(cells))
            elif -length <= (position := operator.index(part)) < length:
                axes.append(fixed(position % length))
            else:
                raise IndexError(f"index {position} is out of bounds for axis {len(axes)} with size {length}")
        return self.through(Window(tuple(shape), tuple(axes)))


@functools.lru_cache(256)
def whole(shape: Shape) -> Window:
    """The window that shows an array as it is."""
    return Window(shape, tuple(moving(axis, 0, 1, length) for axis, length in enumerate(shape)))
