"""NumPy's functions that move and choose cells. Each takes the recorder, and then NumPy's own arguments."""

import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from yoke.steps import operations
from yoke.steps.graph import Ref, Roll
from yoke.steps.makers import full
from yoke.steps.numbers import Tape, sample_of, settled
from yoke.steps.origin import refusal
from yoke.steps.recorder import Recorder, active_recorder
from yoke.steps.traced import FUNCTIONS, Traced, call_on_host, is_number, stands_for


def call_with_varying(tape: Tape, function: Any, operands: Sequence[Any], options: dict[str, Any]) -> Any:
    """Calls one of NumPy's functions when an operand is a varying number."""
    everything = (*operands, *options.values(), *options.get("out", ()))
    if any(isinstance(each, Traced) for each in everything):
        return NotImplemented
    if not tape.is_open:
        return function(*map(settled, operands), **{key: settled(option) for key, option in options.items()})
    if not options and (all(map(is_number, operands)) or function is np.interp):
        result = tape.call(function, *operands)
        if is_number(result.sample):
            return result
    elif isinstance(function, np.ufunc) and not options:
        recorder = active_recorder()
        return function(*(each if is_number(each) else recorder.traced(recorder.operand(each)) for each in operands))
    elif function in (np.where, np.clip) and not options:
        return FUNCTIONS[function](active_recorder(), *operands)
    return call_on_host(function, operands, options)


FUNCTIONS[np.shape] = lambda recorder, a: a.shape
FUNCTIONS[np.ndim] = lambda recorder, a: a.ndim
FUNCTIONS[np.size] = lambda recorder, a, axis=None: a.size if axis is None else a.shape[axis]
FUNCTIONS[np.copy] = lambda recorder, a, order="K": a.astype(a.dtype)
FUNCTIONS[np.astype] = lambda recorder, a, dtype, copy=True: a.astype(dtype, copy=copy)
FUNCTIONS[np.real] = lambda recorder, a: a
FUNCTIONS[np.result_type] = lambda recorder, *operands: np.result_type(
    *(each.dtype if isinstance(each, Traced) else sample_of(each) for each in operands)
)


@stands_for(np.copyto)
def _copyto(recorder: Recorder, dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    source = recorder.operand(src)
    source = (
        operations.cast(source, operations.result_type(source, recorder.operand(dst))) if is_number(src) else source
    )
    if not np.can_cast(source.value.dtype, dst.dtype, casting):
        raise refusal(f"{source.value.dtype} cannot be cast to {dst.dtype} by the rule {casting!r}")
    cells = recorder.traced(operations.cast(source, dst.dtype))
    dst[...] = cells if where is True else _where(recorder, where, cells, dst)


@stands_for(np.where)
def _where(recorder: Recorder, condition: Any, *choices: Any) -> Any:
    if len(choices) != 2:
        return call_on_host(np.where, (condition, *choices), {}, "for indices; write np.where(condition, x, y)")
    return recorder.traced(operations.where(*map(recorder.operand, (condition, *choices))))


@stands_for(np.clip)
def _clip(recorder: Recorder, a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    result = recorder.operand(a)
    result = result if isinstance(result, Ref) else operations.cast(result, operations.result_type(result))
    bounds = {np.maximum: named.pop("min", a_min), np.minimum: named.pop("max", a_max)}
    if named:
        raise refusal(f"np.clip takes no `{next(iter(named))}` in a step")
    if result.value.dtype.kind in "iu":  # NumPy drops a bound that is beyond the type
        limits = np.iinfo(result.value.dtype)
        if type(sample_of(bounds[np.maximum])) is int and bounds[np.maximum] < limits.min:
            bounds[np.maximum] = None
        if type(sample_of(bounds[np.minimum])) is int and bounds[np.minimum] > limits.max:
            bounds[np.minimum] = None
    given = {ufunc: recorder.operand(bound) for ufunc, bound in bounds.items() if bound is not None}
    result = operations.cast(result, operations.result_type(result, *given.values()))
    for ufunc, bound in given.items():
        result = operations.apply(ufunc, result, bound)
    if out is not None:
        _copyto(recorder, out, recorder.traced(result))
    return recorder.traced(result) if out is None else out


@stands_for(np.round, np.around)
def _round(recorder: Recorder, a: Any, decimals: int = 0) -> Any:
    if a.dtype.kind != "f":
        return a.copy() if decimals >= 0 else call_on_host(np.round, (a, decimals), {}, "with negative decimals")
    scale = 10.0 ** abs(decimals)
    return np.rint(a) if decimals == 0 else np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale


@stands_for(np.roll)
def _roll(recorder: Recorder, a: Any, shift: Any, axis: Any = None) -> Any:
    cells = recorder.operand(a)
    if not cells.value.is_on_devices and not cells.value.varies:
        return recorder.traced(recorder.operand(call_on_host(np.roll, (a, shift, axis), {})))
    if axis is None and a.ndim != 1:
        raise refusal("np.roll needs an axis in a step")
    shifts = [0] * a.ndim
    for distance, along in np.broadcast(np.asarray(shift), np.asarray(0 if axis is None else axis)):
        shifts[normalize_axis_index(along, a.ndim)] += operator.index(distance)
    for along, distance in enumerate(shifts):
        if a.size and distance % a.shape[along]:
            cells = Roll(cells, along, distance % a.shape[along]).ref()
    return recorder.traced(cells)


def _along(a: Any, axis: int, part: Any) -> tuple[Any, ...]:
    return (*[slice(None)] * normalize_axis_index(axis, a.ndim), part)


@stands_for(np.diff)
def _diff(recorder: Recorder, a: Any, n: int = 1, axis: int = -1, **ends: Any) -> Any:
    if ends:
        return call_on_host(np.diff, (a, n, axis), ends, "with `prepend` or `append`; use np.pad first")
    difference = np.not_equal if a.dtype == bool else np.subtract
    for _ in range(n):
        a = difference(a[_along(a, axis, slice(1, None))], a[_along(a, axis, slice(-1))])
    return a


@stands_for(np.pad)
def _pad(recorder: Recorder, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    widths = np.broadcast_to(pad_width, (array.ndim, 2)).tolist()
    is_wide = mode != "constant" and any(max(ends) >= length for ends, length in zip(widths, array.shape, strict=True))
    modes = ("constant", "edge", "wrap", "reflect", "symmetric")
    if (
        mode not in modes
        or is_wide
        or set(options) - {"constant_values"}
        or not recorder.operand(array).value.is_on_devices
    ):
        return call_on_host(
            np.pad, (array, pad_width, mode), options, f"so; it takes narrow widths and the modes {modes}"
        )
    values = np.broadcast_to(options.get("constant_values", 0), (array.ndim, 2))
    padded = full(recorder, [sum(ends) + n for ends, n in zip(widths, array.shape, strict=True)], 0, array.dtype)
    padded[tuple(slice(low, low + n) for (low, _), n in zip(widths, array.shape, strict=True))] = array
    for axis, ((low, high), n) in enumerate(zip(widths, array.shape, strict=True)):
        sources = np.pad(np.arange(low, low + n), (low, high), "edge" if mode == "constant" else mode)
        for index in (*range(low), *range(low + n, low + n + high)):
            side = values[axis, int(index >= low)]
            padded[_along(array, axis, index)] = (
                side if mode == "constant" else padded[_along(array, axis, sources[index])]
            )
    return padded


@stands_for(np.concatenate)
def _concatenate(recorder: Recorder, arrays: Sequence[Any], axis: int = 0) -> Any:
    parts = [recorder.operand(each) for each in arrays]
    if not any(part.value.is_on_devices for part in parts):
        return call_on_host(np.concatenate, (list(arrays), axis), {})
    shapes = [part.window.shape for part in parts]
    axis = normalize_axis_index(axis, len(shapes[0]))
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise refusal(f"arrays of the shapes {shapes} cannot be joined along axis {axis}")
    ends = list(itertools.accumulate(shape[axis] for shape in shapes))
    joined = full(recorder, (*shapes[0][:axis], ends[-1], *shapes[0][axis + 1 :]), 0, operations.result_type(*parts))
    for array, begin, end in zip(arrays, [0, *ends], ends, strict=False):
        joined[_along(joined, axis, slice(begin, end))] = array
    return joined


@stands_for(np.stack)
def _stack(recorder: Recorder, arrays: Sequence[Any], axis: int = 0) -> Any:
    parts: list[Any] = [each if isinstance(each, Traced) else np.asarray(each) for each in arrays]
    if not all(part.shape for part in parts):
        return call_on_host(np.stack, (list(arrays), axis), {}, "on totals; keep them in a tuple")
    before = [slice(None)] * normalize_axis_index(axis, parts[0].ndim + 1)
    return _concatenate(recorder, [part[*before, None] for part in parts], axis)


@stands_for(np.gradient)
def _gradient(recorder: Recorder, f: Any, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    axes = normalize_axis_tuple(range(f.ndim) if axis is None else axis, f.ndim)
    steps = spacings * len(axes) if len(spacings) == 1 else spacings or (1.0,) * len(axes)
    if edge_order != 1 or len(steps) != len(axes) or not all(map(is_number, steps)):
        options = {"axis": axis, "edge_order": edge_order}
        return call_on_host(np.gradient, (f, *spacings), options, "so; it takes even spacings, and edges of order 1")
    f = f if f.dtype.kind == "f" else f.astype(np.float64)
    slopes = tuple(np.empty_like(f) for _ in axes)
    for slope, along, step in zip(slopes, axes, steps, strict=True):
        part = functools.partial(_along, f, along)
        slope[part(slice(1, -1))] = (f[part(slice(2, None))] - f[part(slice(-2))]) / (2.0 * step)
        slope[part(0)] = (f[part(1)] - f[part(0)]) / step
        slope[part(-1)] = (f[part(-1)] - f[part(-2)]) / step
    return slopes if len(slopes) > 1 else slopes[0]


@stands_for(np.flip)
def _flip(recorder: Recorder, m: Any, axis: Any = None) -> Any:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if along in axes else 1) for along in range(m.ndim))]


def _reordered(function: Any, recorder: Recorder, a: Any, *operands: Any, **options: Any) -> Any:
    """Permutes the axes. To find the order, NumPy's function is applied to a dummy whose shape is (0, 1, ...)."""
    return a._with_axes(function(np.empty(range(a.ndim)), *operands, **options).shape)


for _function in (np.transpose, np.moveaxis, np.swapaxes):
    FUNCTIONS[_function] = functools.partial(_reordered, _function)
FUNCTIONS[np.divmod] = lambda recorder, a, b: (a // b, a % b)
