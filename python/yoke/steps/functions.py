"""NumPy's functions that a step may call, besides ufuncs. Each takes the recorder, and then NumPy's own arguments."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from yoke.steps import operations
from yoke.steps.graph import Ref, Roll, Total
from yoke.steps.numbers import Tape, Varying, pinned, sample_of, settled
from yoke.steps.origin import refusal
from yoke.steps.recorder import Recorder, active_recorder
from yoke.steps.traced import FUNCTIONS, Traced, call_on_host, filled, is_number

F = TypeVar("F", bound=Callable[..., Any])

MAKERS: dict[Any, Callable[..., Any]] = {}
"""Functions that NumPy does not dispatch, and what a step's code sees under their names."""


def stands_for(*functions: Any, table: dict[Any, Callable[..., Any]] = FUNCTIONS) -> Callable[[F], F]:
    """Enters an implementation in a table."""

    def enter(implementation: F) -> F:
        table.update(dict.fromkeys(functions, implementation))
        return implementation

    return enter


def call_with_varying(tape: Tape, function: Any, operands: Sequence[Any], options: dict[str, Any]) -> Any:
    """One of NumPy's functions, of which some operand is a varying number."""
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


def _shape_from(shape: Any) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if min(sizes, default=0) < 0:
        raise refusal("negative dimensions are not allowed")
    return sizes


@stands_for(np.full, table=MAKERS)
def _full(recorder: Recorder, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    operand = recorder.operand(fill_value)
    wanted = operations.result_type(operand) if dtype is None else np.dtype(dtype)
    if wanted.kind not in "biuf" or wanted.name == "float16" or not _shape_from(shape):
        return call_on_host(np.full, (shape, fill_value, dtype), {})
    cells = filled(_shape_from(shape), operations.cast(operand, operations.checked(wanted)))
    return recorder.traced(recorder.folded(cells).ref())


def _make(number: int, recorder: Recorder, shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return _full(recorder, shape, number, np.dtype(dtype))


@stands_for(np.full_like)
def _full_like(
    recorder: Recorder, a: Any, fill_value: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> Any:
    return _full(recorder, np.shape(a) if shape is None else shape, fill_value, a.dtype if dtype is None else dtype)


def _make_like(
    number: int, recorder: Recorder, a: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> Any:
    return _full_like(recorder, a, number, dtype, shape=shape)


for _name, _number in (("zeros", 0), ("empty", 0), ("ones", 1)):
    MAKERS[getattr(np, _name)] = functools.partial(_make, _number)
    FUNCTIONS[getattr(np, f"{_name}_like")] = functools.partial(_make_like, _number)


def _converter(original: Any, copies: bool) -> Callable[..., Any]:
    def convert(recorder: Recorder, a: Any, *operands: Any, **options: Any) -> Any:
        if not isinstance(a, Traced):
            return original(a, *operands, **options)
        dtype = operands[0] if operands else options.get("dtype")
        if options.get("ndmin", 0) > a.ndim:
            raise refusal("a step takes no `ndmin`; add axes by indexing with None")
        return a.astype(a.dtype if dtype is None else dtype, copy=bool(options.get("copy", copies)))

    return convert


MAKERS[np.array] = _converter(np.array, copies=True)
MAKERS[np.asarray] = _converter(np.asarray, copies=False)
MAKERS[np.asanyarray] = _converter(np.asanyarray, copies=False)


def _scalar_maths(function: Any, recorder: Recorder, *operands: Any, **options: Any) -> Any:
    """Lets `math.sin` and its kin take a varying number."""
    if options or not any(isinstance(each, Varying) for each in operands) or not all(map(is_number, operands)):
        return function(*operands, **options)
    result = recorder.tape.call(function, *operands)
    return result if is_number(result.sample) else function(*map(pinned, operands))


MAKERS.update({each: functools.partial(_scalar_maths, each) for each in vars(math).values() if callable(each)})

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
    padded = _full(recorder, [sum(ends) + n for ends, n in zip(widths, array.shape, strict=True)], 0, array.dtype)
    padded[tuple(slice(low, low + n) for (low, _), n in zip(widths, array.shape, strict=True))] = array
    for axis, ((low, high), n) in enumerate(zip(widths, array.shape, strict=True)):
        sources = np.pad(np.arange(low, low + n), (low, high), "edge" if mode == "constant" else mode)
        for index in (*range(low), *range(low + n, low + n + high)):
            side = values[axis, int(index >= low)]
            padded[_along(array, axis, index)] = (
                side if mode == "constant" else padded[_along(array, axis, sources[index])]
            )
    return padded


def _reduction(*functions: Any) -> Callable[[F], F]:
    """Enters a function of all the cells on the devices. NumPy itself takes those that the host has."""

    def enter(implementation: F) -> F:
        def reduce(recorder: Recorder, a: Any, axis: Any = None, **options: Any) -> Any:
            cells = recorder.operand(a)
            axes = range(a.ndim) if axis is None else {each % a.ndim for each in np.atleast_1d(axis)}
            if a.size == 0:
                return functions[0](np.empty(a.shape, a.dtype), axis=axis, **options)
            if len(axes) < a.ndim or set(options) - {"dtype"} or not cells.value.is_on_devices:
                advice = "along an axis, or with options; it reduces all cells to one scalar"
                return call_on_host(functions[0], (a,), {"axis": axis, **options}, advice)
            dtype = options.get("dtype")
            if dtype is None:
                return implementation(recorder, a)
            return implementation(recorder, a.astype(dtype)).astype(dtype)

        FUNCTIONS.update(dict.fromkeys(functions, reduce))
        return implementation

    return enter


def _total(operation: str, recorder: Recorder, a: Any) -> Any:
    return recorder.traced(operations.total(operation, recorder.operand(a)))


_sum = _reduction(np.sum)(functools.partial(_total, "sum"))
_max = _reduction(np.max, np.amax)(functools.partial(_total, "max"))
_min = _reduction(np.min, np.amin)(functools.partial(_total, "min"))
_reduction(np.any)(lambda recorder, a: _max(recorder, a.astype(bool)))
_reduction(np.all)(lambda recorder, a: _min(recorder, a.astype(bool)))
_reduction(np.count_nonzero)(lambda recorder, a: _sum(recorder, a.astype(bool)))


@_reduction(np.mean)
def _mean(recorder: Recorder, a: Any) -> Any:
    return (_sum(recorder, a.astype(np.float64)) / a.size).astype(a.dtype if a.dtype.kind == "f" else np.float64)


@_reduction(np.var)
def _variance(recorder: Recorder, a: Any) -> Any:
    return _mean(recorder, np.square(a - _mean(recorder, a)))


_reduction(np.std)(lambda recorder, a: np.sqrt(_variance(recorder, a)))


@stands_for(np.linalg.norm)
def _norm(recorder: Recorder, x: Any, ord: Any = None, **options: Any) -> Any:
    is_euclidean = ord is None or (ord, x.ndim) in ((2, 1), ("fro", 2))
    if options or not (is_euclidean or (x.ndim == 1 and ord in (1, np.inf))):
        return call_on_host(np.linalg.norm, (x, ord), options, "so; write the norm with np.abs, np.sum or np.max")
    x = x if x.dtype.kind == "f" else x.astype(np.float64)
    if not is_euclidean:
        return np.sum(np.abs(x)) if ord == 1 else np.max(np.abs(x))
    cells = recorder.operand(x)
    squares = (
        recorder.traced(Total("sum", cells, squares=True).ref())
        if x.size and cells.value.is_on_devices
        else np.sum(x * x)
    )
    return np.sqrt(squares).astype(x.dtype)


def _inner_product(function: Any, recorder: Recorder, a: Any, b: Any) -> Any:
    if np.shape(a) != np.shape(b) or (function is not np.vdot and np.ndim(a) != 1):
        return call_on_host(function, (a, b), {}, "on matrices; for an inner product, write np.sum(a * b)")
    products = a * b
    return np.sum(products).astype(products.dtype)


for _function in (np.dot, np.vdot, np.inner, np.matmul):
    FUNCTIONS[_function] = functools.partial(_inner_product, _function)
