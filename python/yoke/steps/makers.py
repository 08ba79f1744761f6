"""Functions that make an array or a number from plain numbers, which NumPy's dispatch therefore cannot intercept."""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from yoke.steps import operations
from yoke.steps.numbers import Varying, pinned
from yoke.steps.origin import refusal
from yoke.steps.recorder import Recorder
from yoke.steps.scalars import TracedFloat, extreme, is_instance, type_of
from yoke.steps.traced import FUNCTIONS, Traced, call_on_host, filled, is_number, stands_for

MAKERS: dict[Any, Callable[..., Any]] = {}
"""What a step's code sees in place of each. It takes the recorder, and then the function's own arguments."""


def _shape_from(shape: Any) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    if min(sizes, default=0) < 0:
        raise refusal("negative dimensions are not allowed")
    return sizes


def full(recorder: Recorder, shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    """As np.full."""
    is_converted = isinstance(fill_value, Traced) and dtype is not None
    operand = recorder.operand(fill_value._as(np.dtype(dtype)) if is_converted else fill_value)
    wanted = operations.result_type(operand) if dtype is None else np.dtype(dtype)
    if wanted.kind not in "biuf" or wanted.name == "float16" or not _shape_from(shape):
        return call_on_host(np.full, (shape, fill_value, dtype), {})
    cells = filled(_shape_from(shape), operations.cast(operand, operations.checked(wanted)))
    return recorder.traced(recorder.folded(cells).ref())


def _make(number: int, recorder: Recorder, shape: Any, dtype: Any = None, order: str = "C") -> Any:
    return full(recorder, shape, number, np.dtype(dtype))


@stands_for(np.full_like)
def _full_like(
    recorder: Recorder, a: Any, fill_value: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> Any:
    return full(recorder, np.shape(a) if shape is None else shape, fill_value, a.dtype if dtype is None else dtype)


def _make_like(
    number: int, recorder: Recorder, a: Any, dtype: Any = None, order: str = "K", *, shape: Any = None
) -> Any:
    return _full_like(recorder, a, number, dtype, shape=shape)


MAKERS[np.full] = full
for _name, _number in (("zeros", 0), ("empty", 0), ("ones", 1)):
    MAKERS[getattr(np, _name)] = functools.partial(_make, _number)
    FUNCTIONS[getattr(np, f"{_name}_like")] = functools.partial(_make_like, _number)


def _converter(original: Any, copies: bool) -> Callable[..., Any]:
    def convert(recorder: Recorder, a: Any, *operands: Any, **options: Any) -> Any:
        if type(a) in (list, tuple) and any(
            isinstance(each, Traced) and each.shape and each._ref().value.is_on_devices for each in a
        ):
            a = np.stack(a)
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


def _on_scalars(function: Any, recorder: Recorder, *operands: Any, **options: Any) -> Any:
    """Lets `math.sin`, `float` and their kin take a varying number, and a few of them a total."""
    if function in _AS_UFUNCS and len(operands) == 1 and isinstance(operands[0], Traced) and not operands[0].shape:
        return TracedFloat.of(_AS_UFUNCS[function](operands[0]._as(operations.FLOAT64).astype(np.float64)))
    if options or not any(isinstance(each, Varying) for each in operands) or not all(map(is_number, operands)):
        return function(*operands, **options)
    result = recorder.tape.call(function, *operands)
    return result.shown() if is_number(result.sample) else function(*map(pinned, operands))


_AS_UFUNCS: dict[Any, Callable[[Any], Any]] = {float: lambda x: x, math.sqrt: np.sqrt, math.fabs: np.fabs}

MAKERS.update({each: functools.partial(_on_scalars, each) for each in vars(math).values() if callable(each)})


def _type(recorder: Recorder, *operands: Any) -> type:
    return type_of(*operands) if len(operands) == 1 else type(*operands)


def _sum_of(start: Any, *numbers: Any) -> Any:
    return sum(numbers, start)


def _sum(recorder: Recorder, terms: Iterable[Any], /, start: Any = 0) -> Any:
    """Python's `sum`. From 3.12 on it adds floats with compensation, so leading numbers must go to the real one."""
    numbers: list[Any] = []
    for term in (rest := iter(terms)):
        if not is_number(term):
            return sum(itertools.chain([term], rest), _on_scalars(_sum_of, recorder, start, *numbers))
        numbers.append(term)
    return _on_scalars(_sum_of, recorder, start, *numbers)


BUILTINS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: functools.partial(_on_scalars, kind) for kind in (float, int)},
    **{builtin.__name__: functools.partial(extreme, builtin) for builtin in (max, min)},
    "isinstance": lambda recorder, thing, kinds: is_instance(thing, kinds),
    "sum": _sum,
    "type": _type,
}
"""What a step's code gets for these builtins, where it calls them."""
