"""The user's arrays, as a step meets them: yoke's or NumPy's, among its arguments or its globals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoke.array import Array, devices_lock
from yoke.errors import InputError

AnyArray = Array | NDArray[Any]


def is_array(thing: object) -> bool:
    """Whether it is a plain numeric array. Masked arrays and matrices are not, since their arithmetic differs."""
    return type(thing) is Array or (
        type(thing) in (np.ndarray, np.memmap) and isinstance(thing, np.ndarray) and thing.dtype.kind in "biufc"
    )


def identity_of(array: AnyArray) -> object:
    """Equal for two views of the very same cells."""
    if isinstance(array, Array):
        return id(array.field)
    return array.__array_interface__["data"][0], array.shape, array.strides, array.dtype


def cells_of(array: AnyArray) -> NDArray[Any]:
    """A copy on the host, in this machine's byte order."""
    if not isinstance(array, Array):
        return np.array(array, array.dtype.newbyteorder("="), order="C")
    cells = np.empty(array.shape, array.dtype)
    with devices_lock:
        array.field.read(cells)
    return cells


def check_writable(name: str, array: AnyArray, others: Sequence[tuple[str, AnyArray]]) -> None:
    """Raises unless the step may write to the array.

    Each NumPy array gets its own copy on the devices, so a write would not show in another that shares its memory.
    """
    if isinstance(array, Array):
        return
    if not array.flags.writeable:
        raise InputError(f"the step writes to {name}, which is read-only")
    reach = 0
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride <= reach:
            raise InputError(f"the step writes to {name}, whose cells overlap each other; pass a copy")
        reach += stride * (length - 1)
    for other_name, other in others:
        if not isinstance(other, Array) and np.shares_memory(array, other):
            raise InputError(
                f"the step writes to {name}, which shares memory with {other_name}; "
                "pass the whole array once, and slice it inside the step"
            )
