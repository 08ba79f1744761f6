"""Arrays in .npy and HDF5 files, pictures, checkpoints and time series.

A file appears whole or not at all. Under `mpirun` all ranks make these calls, and the first one writes.
"""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from yoke import _core
from yoke._core import Field, Team
from yoke.array import Array, asarray, team_of, zeros
from yoke.convert import FileName, as_count, as_float
from yoke.errors import InputError
from yoke.team import current_team, devices_lock

Values = Mapping[str, int | float | str]


def load(path: FileName, dtype: DTypeLike | None = None) -> Array:
    """Reads "FILE.npy", "FILE.h5:/dataset" or an HDF5 file of one dataset. Each rank reads only its own part.

    The array has the file's type unless given another. A value that does not fit raises `InputError`.
    """
    with devices_lock:
        shape, stored = _core.describe_file(current_team(), path)
        if stored.endswith("opaque"):
            raise InputError(f"{path} holds {stored} cells, not numbers")
        array = zeros(shape, stored.replace("float16", "float32") if dtype is None else dtype)
        _core.load(array.field, path)
    return array


def save(path: FileName, array: ArrayLike) -> None:
    """Writes "FILE.npy", "FILE.h5" or "FILE.h5:/dataset", without ever holding the whole array on the host."""
    with devices_lock:
        _core.save(asarray(array).field, path)


def draw(
    path: FileName,
    array: ArrayLike,
    *,
    limits: tuple[float, float] | None = None,
    axis: int = 0,
    plane: int | None = None,
) -> None:
    """Writes a PNG picture. `limits` are the values at the ends of the colours.

    In 3D it shows the cells whose index on `axis` is `plane`, or else the middle ones.
    """
    with devices_lock:
        _core.draw(asarray(array).field, path, limits, axis, plane)


def _fields(arrays: Mapping[str, ArrayLike], team: Team | None = None) -> dict[str, Field]:
    if not isinstance(arrays, Mapping) or not all(isinstance(name, str) for name in arrays):
        raise InputError('arrays are given by name, as in {"u": u}')
    team = team or team_of(*arrays.values())
    return {name: asarray(array, team=team).field for name, array in arrays.items()}


def _plain(values: Values | None) -> dict[str, int | float | str]:
    """Python's numbers in place of NumPy's."""
    plain: dict[str, int | float | str] = {}
    for name, value in (values or {}).items():
        if isinstance(value, Integral | np.bool_):
            if not -(2**63) <= int(value) < 2**63:
                raise InputError(f"a checkpoint holds integers of 64 bits, but {name!r} is {value}")
            plain[name] = int(value)
        elif isinstance(value, Real | str):
            plain[name] = value if isinstance(value, str) else float(value)
        else:
            raise InputError(f"a checkpoint holds numbers and texts, but {name!r} is a {type(value).__name__}")
    return plain


def save_checkpoint(
    path: FileName,
    arrays: Mapping[str, ArrayLike],
    step: int,
    *,
    notes: Values | None = None,
    settings: Values | None = None,
    overwrite: bool = False,
) -> None:
    """Writes named arrays, and the count of steps that are done, to one HDF5 file with checksums.

    `notes` are the program's own state, such as its time. `settings` define the problem, such as a viscosity. Without
    `overwrite`, a checkpoint of a later step, or of other arrays or settings, is not replaced.
    """
    step = as_count(step, "step")
    with devices_lock:
        _core.save_checkpoint(path, _fields(arrays), (step, _plain(notes)), _plain(settings), bool(overwrite))


class Resumed(NamedTuple):
    """What `save_checkpoint` was given beside the arrays."""

    step: int
    notes: dict[str, Any]


def load_checkpoint(
    path: FileName, arrays: Mapping[str, Array | NDArray[Any]], *, settings: Values | None = None
) -> Resumed:
    """Fills the arrays, yoke's or NumPy's, from a checkpoint that was saved on any devices.

    Raises `InputError`, and changes nothing, if the file is damaged or has other names, shapes, types or settings.
    """
    with devices_lock:
        fields = _fields(arrays)
        for name, array in arrays.items():
            if not isinstance(array, Array) and not (isinstance(array, np.ndarray) and array.flags.writeable):
                raise InputError(f"{name!r} is loaded in place, so it must be a yoke.Array or a writable NumPy array")
        if len(set(map(id, arrays.values()))) < len(arrays):
            raise InputError("one array cannot be loaded under two names")
        resumed = Resumed(*_core.load_checkpoint(path, fields, _plain(settings)))
        for name, array in arrays.items():
            if not isinstance(array, Array) or array.field is not fields[name]:
                array[...] = Array(fields[name])
    return resumed


class TimeSeries:
    """Frames for ParaView, VisIt and h5py: "run.xdmf" lists "run.000000.h5" and so on, and is valid at any moment."""

    def __init__(
        self, path: FileName, *, spacing: float | Sequence[float] = 1.0, kept_frames: int | None = None
    ) -> None:
        """`spacing` is the distance between cells, for all axes or for each. Nothing is written until the first frame.

        An earlier series is refused, unless `kept_frames` says how many of its frames stay; 0 starts afresh.
        """
        self._path = Path(path).absolute()
        self._spacing = [as_float(distance, "spacing") for distance in np.atleast_1d(spacing)]
        self._kept_frames = None if kept_frames is None else as_count(kept_frames, "kept_frames", bits=31)
        self._series: _core.Series | None = None
        self._team: Team | None = None
        self._layout: dict[str, str] = {}

    @property
    def frames(self) -> int:
        """The number of frames so far, with those that were kept."""
        return self._series.frames if self._series else self._kept_frames or 0

    def save(self, time: float, arrays: Mapping[str, ArrayLike]) -> None:
        """Adds a frame. Its arrays have one shape, and the names and types of the first frame's."""
        with devices_lock:
            fields = _fields(arrays, self._team)
            layout = {name: f"{field.dtype}{field.shape}" for name, field in fields.items()}
            if len({tuple(field.shape) for field in fields.values()}) != 1:
                raise InputError(f"a frame of {self._path} needs arrays of one shape, but it has {layout}")
            if self._series is None:
                first = next(iter(fields.values()))
                spacing = self._spacing * len(first.shape) if len(self._spacing) == 1 else self._spacing
                self._series = _core.Series(self._path, fields, spacing, self._kept_frames)
                self._team, self._layout = first.team, layout
            if layout != self._layout:
                raise InputError(f"the frames of {self._path} hold {self._layout}, but this one holds {layout}")
            self._series.save(as_float(time, "time"), fields)
