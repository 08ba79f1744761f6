"""Arrays that stay on the devices."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from yoke import dlpack
from yoke._core import Field, Team, dlpack_device
from yoke.errors import InputError
from yoke.team import current_team
from yoke.team import devices_lock as devices_lock

refusals: ContextVar[list[InputError] | None] = ContextVar("refusals", default=None)
"""What the function that is being traced was refused, or None outside one."""

E = TypeVar("E", bound=InputError)


def refused(error: E) -> E:
    """Records a refusal during tracing, so that it is raised even if the traced function catches it."""
    if (noted := refusals.get()) is not None:
        noted.append(error)
    return error


def _refuse_while_tracing() -> None:
    """Refuses direct access during tracing, when the array does not yet reflect the step's earlier writes."""
    if refusals.get() is not None:
        cause = "a step can use a yoke.Array as an argument, a global or an attribute of one, not from elsewhere"
        raise refused(InputError(cause))


class Array:
    """One to three dimensions of floats, integers or bools, split over a team's devices.

    Steps compute on it, and `np.asarray` copies it to the host. With several ranks, all of them make the same calls.
    """

    def __init__(self, field: Field) -> None:
        self.field = field
        self.shape: tuple[int, ...] = tuple(field.shape)
        self.dtype: np.dtype[Any] = np.dtype(field.dtype)
        self.team: Team = field.team
        # The large temporaries of steps on this array. They are kept here so that they are freed with it.
        self.scratch: dict[object, list[Array]] = {}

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
        _refuse_while_tracing()
        cells = np.empty(self.shape, self.dtype)
        with devices_lock:
            self.field.read(cells)
        return cells if dtype is None else cells.astype(dtype, copy=False)

    def __getitem__(self, index: object) -> NoReturn:
        _refuse_while_tracing()
        raise InputError(
            "a yoke.Array is indexed inside a step; outside, copy it to the host first, with np.asarray(x)"
        )

    def __setitem__(self, index: object, values: ArrayLike) -> None:
        """`x[...] = values` replaces all the cells."""
        parts = index if isinstance(index, tuple) else (index,)
        _refuse_while_tracing()
        if not all(part is ... or (isinstance(part, slice) and part == slice(None)) for part in parts):
            raise InputError("outside a step, only all of a yoke.Array can be assigned: write x[...] = values")
        if isinstance(values, Array) and (values.shape, values.dtype) == (self.shape, self.dtype):
            with devices_lock:
                self.field.copy_from(values.field)
            return
        if not isinstance(values, Array) and (tensor := dlpack.tensor_of(values)):
            if (tuple(tensor.shape), tensor.dtype) == (self.shape, self.dtype.name):
                with devices_lock:
                    tensor.copy_to(self.field)
                return
            values = asarray(values, team=self.team)
        cells = np.ascontiguousarray(np.broadcast_to(np.asarray(values, self.dtype), self.shape))
        with devices_lock:
            self.field.write(cells)

    def _refuse_operator(self, other: object) -> NoReturn:
        _refuse_while_tracing()
        raise InputError("only a step computes on a yoke.Array; outside one, copy it to the host, with np.asarray(x)")

    # By default `x += a` would rebind x to one of NumPy's arrays, and `x == 0` would be False.
    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _refuse_operator
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = __imatmul__ = __eq__ = __ne__ = _refuse_operator
    __hash__ = object.__hash__

    def parts(self) -> list[dlpack.Part]:
        """The cells on each of this process's devices, which other libraries can borrow without a copy."""
        return dlpack.parts_of(self.field)

    def __dlpack_device__(self) -> dlpack.DlpackDevice:
        return dlpack_device(self.team.local_devices[0])

    def __dlpack__(self, **options: Any) -> Any:
        """A library's `from_dlpack` gets a copy on the first device, or with `copy=False` borrows the only part."""
        _refuse_while_tracing()
        if options.get("dl_device") == dlpack.HOST and options.get("copy") is not False:
            return np.asarray(self).__dlpack__(**options)
        return dlpack.export(self.field, **options)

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


def asarray(values: ArrayLike, dtype: DTypeLike | None = None, team: Team | None = None) -> Array:
    """Copies an array to the current devices, or to `team`. A `yoke.Array` that needs no change is returned as it is.

    An array of CuPy, torch or JAX that lies on a GPU does not pass through the host, unless its type changes.
    """
    if isinstance(values, Array):
        if (dtype is None or values.dtype == dtype) and team in (None, values.team):
            return values
        array = zeros(values.shape, values.dtype if dtype is None else dtype, team)
    elif isinstance(values, np.ma.MaskedArray):
        raise InputError("a yoke.Array has no mask; give it a.filled(value), and the mask as another array")
    elif tensor := dlpack.tensor_of(values):
        array = zeros(tensor.shape, tensor.dtype if dtype is None else dtype, team)
    else:
        values = np.asarray(values, dtype)
        array = zeros(values.shape, values.dtype, team)
    array[...] = values
    return array


def team_of(*values: object) -> Team:
    """The team of the first `yoke.Array` among `values`, or else the current team."""
    return next((each.team for each in values if isinstance(each, Array)), None) or current_team()
