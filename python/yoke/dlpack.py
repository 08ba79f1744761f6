"""Shares memory with CuPy, torch, JAX and any other library that knows DLPack."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from yoke import _core
from yoke._core import Device, Field, Tensor
from yoke.team import devices_lock

DlpackDevice = tuple[int, int]
HOST: DlpackDevice = (1, 0)
_CUDA_MEMORY = (2, 13)  # DLPack's numbers for a GPU's own memory, and for managed memory


def tensor_of(values: Any) -> Tensor | None:
    """Another library's array, or None if NumPy is the better way to read it."""
    if not hasattr(values, "__dlpack__") or isinstance(values, np.ndarray):
        return None
    try:
        kind, _ = values.__dlpack_device__()
    except BufferError:  # as for an array that JAX has split over devices
        return None
    if kind in _CUDA_MEMORY or (kind == HOST[0] and not hasattr(values, "__array__")):
        # torch negates some views lazily, and leaves that out of what it exports.
        return Tensor((values.resolve_neg() if hasattr(values, "resolve_neg") else values).__dlpack__())
    return None


@dataclass(frozen=True)
class Part:
    """The cells of an array that one device holds. A library's `from_dlpack` borrows them without a copy.

    Writing to the borrowed array changes yoke's. No step can use yoke's array until the borrowed one has been deleted.
    """

    device: Device
    index: tuple[slice, ...]
    """Where the cells lie in the whole array."""
    _field: Field = field(repr=False)
    _number: int = field(repr=False)

    def __dlpack_device__(self) -> DlpackDevice:
        return _core.dlpack_device(self.device)

    def __dlpack__(self, **options: Any) -> Any:
        # The cells are ready when they are lent, so the borrower's stream has nothing to wait for.
        with devices_lock:
            return _core.lend_part(self._field, self._number).__dlpack__(**options)


def parts_of(cells: Field) -> list[Part]:
    """One for each of this process's devices."""
    with devices_lock:
        boxes = _core.local_boxes(cells)
    devices = cells.team.local_devices
    return [Part(devices[number], tuple(map(slice, *box)), cells, number) for number, box in enumerate(boxes)]


def export(cells: Field, *, copy: bool | None = None, **options: Any) -> Any:
    """The DLPack capsule of a whole array. It holds a copy unless `copy` is False, to behave alike on any split."""
    if copy is None or copy:
        with devices_lock:
            return _core.lend_copy(cells).__dlpack__(**options)
    if cells.team.size > 1:
        raise BufferError(f"an array on {cells.team.size} devices is not one piece of memory; borrow its parts()")
    return parts_of(cells)[0].__dlpack__(**options)
