"""Turns what users give into numbers and arrays of a given type, without changing a value."""

import os
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoke.errors import InputError

FileName = str | os.PathLike[str]


def as_count(value: object, what: str, bits: int = 63) -> int:
    """A whole number that is not negative, which may be written as 1e6."""
    if isinstance(value, int | float | np.integer | np.floating) and 0 <= value < 2**bits and value == int(value):
        return int(value)
    raise InputError(f"{what} must be a whole number from 0 to 2**{bits} - 1, not {value!r}")


def as_float(value: object, what: str) -> float:
    """Any real number."""
    if not isinstance(value, Real):
        given = f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)
        raise InputError(f"{what} must be a number, not {given}")
    return float(value)


def as_numbers(data: ArrayLike, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    """`data` as `dtype`, copied only if need be. Floats may be rounded; any other change raises `InputError`."""
    if np.ma.is_masked(data):
        raise InputError(f"{what} has masked elements; fill or remove them first")
    array = np.asarray(data)
    if array.dtype == dtype or array.size == 0:
        return array.astype(dtype, copy=False)
    if dtype.kind == "f":
        return _as_floats(array, dtype, what)
    if array.dtype.kind not in "biu" and not isinstance(data, np.ndarray):
        array = np.array(data, object)  # NumPy makes floats of a list such as [1, 2**63]
    if array.dtype.kind not in "biu" and not all(isinstance(item, Integral) for item in array.flat):
        raise InputError(f"{what} must hold integers, not {np.asarray(data).dtype}")
    if not np.can_cast(array.dtype, dtype):
        for extreme in (int(array.min()), int(array.max())):
            if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                raise InputError(f"{what} holds {extreme}, which does not fit {dtype}")
    return array.astype(dtype)


def _as_floats(array: NDArray[Any], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must hold real numbers, not {array.dtype}")
    try:
        with np.errstate(all="ignore", over="raise"):
            return array.astype(dtype)
    except FloatingPointError:
        raise InputError(f"{what} holds a number that is too large for {dtype}") from None
