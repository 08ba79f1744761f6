"""Puts NumPy's arrays on the devices for the length of a run."""

import numpy as np
from numpy.typing import NDArray

from yoke._core import Team
from yoke.array import Array, zeros
from yoke.errors import InputError
from yoke.steps.sources import AnyArray, identity_of


class Staging:
    """The device copies of NumPy's arrays during one run."""

    def __init__(self) -> None:
        self._copies: dict[object, Array] = {}
        self._changed: dict[object, NDArray[np.generic]] = {}

    def on_devices(self, name: str, array: AnyArray, team: Team, is_written: bool) -> Array:
        """The array's copy on the devices, made on first use. One of yoke's arrays is returned as it is."""
        if isinstance(array, Array):
            if array.team is not team and array.team != team:
                raise InputError(f"{name} is on {array.team!r}, but the step's other arrays are on {team!r}")
            return array
        identity = identity_of(array)
        if identity not in self._copies:
            self._copies[identity] = zeros(array.shape, array.dtype, team)
            self._copies[identity][...] = array
        if is_written:
            self._changed[identity] = array
        return self._copies[identity]

    def write_back(self) -> None:
        """Gives NumPy's arrays the cells of their copies; all of them, even if Ctrl-C comes meanwhile."""
        while self._changed:
            try:
                self._write_each()
            except KeyboardInterrupt:
                self.write_back()
                raise

    def _write_each(self) -> None:
        for identity, array in list(self._changed.items()):
            if array.flags.c_contiguous and array.dtype.isnative:
                self._copies[identity].field.read(array)
            else:
                array[...] = np.asarray(self._copies[identity])
            del self._changed[identity]

    def forget(self, array: AnyArray | None = None) -> None:
        """Drops the copy of an array that the host has changed, or all copies if it may have changed any."""
        if array is None:
            self._copies.clear()
        else:
            self._copies.pop(identity_of(array), None)
