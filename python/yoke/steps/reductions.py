"""NumPy's functions that reduce an array to a scalar. Each takes the recorder, and then NumPy's own arguments."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from yoke.steps import operations
from yoke.steps.graph import Total
from yoke.steps.recorder import Recorder
from yoke.steps.traced import FUNCTIONS, F, call_on_host, stands_for


def _reduction(*functions: Any) -> Callable[[F], F]:
    """Registers a reduction over all cells on the devices. Arrays that the host has are left to NumPy."""

    def enter(implementation: F) -> F:
        def reduce(recorder: Recorder, a: Any, axis: Any = None, **options: Any) -> Any:
            cells = recorder.operand(a)
            axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
            if a.size == 0:
                return functions[0](np.empty(a.shape, a.dtype), axis=axis, **options)
            if len(axes) < a.ndim or set(options) - {"dtype"} or not cells.value.is_on_devices:
                advice = (
                    "along an axis, or with options; it reduces all cells to one scalar, so add a few planes with +"
                )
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
