"""Arrays that stay on the devices."""

import math
import threading
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from yoke._core import Field, Team
from yoke.errors import InputError
from yoke.team import current_team

devices_lock = threading.RLock()
"""Held by each call that works on arrays without the GIL, since arrays of one shape share their streams."""

is_tracing = ContextVar("is_tracing", default=False)
"""Whether a step's function is being traced, when an array's cells are not yet those that it would meet."""


class Array:
    """One to three dimensions of floats, integers or bools, split over a team's devices.

    Steps compute on it, and `np.asarray` copies it to the host. With several ranks, all of them make the same calls.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        self.shape: tuple[int, ...] = tuple(field.shape)
        self.dtype: np.dtype[Any] = np.dtype(field.dtype)
        self.team: Team = field.team
        # The large temporaries of the latest step on this array, which so are freed with it.
        self.scratch: object = None

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<yoke.Array of shape {self.shape} and {self.dtype}, on {self.team!r}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InputError("a yoke.Array lies on its devices, so NumPy can only have a copy of it")
        if is_tracing.get():
            raise InputError("a step can use a yoke.Array only as an argument or a global, not inside another object")
        cells = np.empty(self.shape, self.dtype)
        with devices_lock:
            self.field.read(cells)
        return cells if dtype is None else cells.astype(dtype, copy=False)

    def __setitem__(self, index: object, values: ArrayLike) -> None:
        """`x[...] = values` replaces all the cells."""
        parts = index if isinstance(index, tuple) else (index,)
        if is_tracing.get():
            raise InputError("a step can use a yoke.Array only as an argument or a global, not inside another object")
        if not all(part is ... or (isinstance(part, slice) and part == slice(None)) for part in parts):
            raise InputError("outside a step, only all of a yoke.Array can be assigned: write x[...] = values")
        if isinstance(values, Array) and (values.shape, values.dtype) == (self.shape, self.dtype):
            with devices_lock:
                self.field.copy_from(values.field)
            return
        cells = np.ascontiguousarray(np.broadcast_to(np.asarray(values, self.dtype), self.shape))
        with devices_lock:
            self.field.write(cells)

    def copy(self) -> Self:
        """Another array with the same cells, on the same devices."""
        other = type(self)(zeros(self.shape, self.dtype, self.team).field)
        other[...] = self
        return other

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()


def zeros(shape: int | Sequence[int], dtype: DTypeLike = np.float64, team: Team | None = None) -> Array:
    """An array of zeros on the current devices, or on `team`. It never passes through the host."""
    sizes = list(shape) if isinstance(shape, Sequence) else [shape]
    with devices_lock:
        return Array(Field(team or current_team(), sizes, np.dtype(dtype).name))


def asarray(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Copies an array to the current devices. A `yoke.Array` of that type is returned as it is."""
    if isinstance(values, Array) and (dtype is None or values.dtype == dtype):
        return values
    if isinstance(values, np.ma.MaskedArray):
        raise InputError("a yoke.Array has no mask; give it a.filled(value), and the mask as another array")
    cells = np.asarray(values, dtype)
    array = zeros(cells.shape, cells.dtype)
    array[...] = cells
    return array
