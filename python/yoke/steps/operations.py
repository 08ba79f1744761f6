"""Adds NumPy's operations to a graph, with NumPy's promotion and broadcasting.

An operand is a Ref, or a number: Python's, NumPy's or a varying one.
"""

import math
from typing import Any

import numpy as np

from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Constant, DType, Element, Map, Number, Ref, Total, Value, counts_steps
from yoke.steps.literals import is_literal
from yoke.steps.numbers import Varying, converted, pinned, sample_of
from yoke.steps.origin import refusal
from yoke.steps.ufuncs import UFUNCS
from yoke.steps.window import Shape, whole

BOOL, INT64, UINT64, FLOAT64 = (np.dtype(name) for name in ("bool", "int64", "uint64", "float64"))
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)


def checked(dtype: DType) -> DType:
    """Returns the type in this machine's byte order. Refuses one that a cell cannot have."""
    if dtype.kind in "biu" or dtype.name in ("float32", "float64"):
        return np.dtype(dtype.name)
    raise refusal(f"a step computes with bools, integers, float32 and float64, not {dtype}; convert with astype first")


def shape_of(operand: Any) -> Shape:
    """The operand's shape, which is () for a number."""
    return operand.window.shape if isinstance(operand, Ref) else ()


def _type_of(operand: Any) -> Any:
    """The type for promotion. Python's int and float are kept as they are, since they adopt the other's type."""
    if isinstance(operand, Ref):
        return float if operand.value.is_pythons else operand.value.dtype
    sample = sample_of(operand)
    return type(sample) if type(sample) in (int, float) else np.asarray(sample).dtype


def result_type(*operands: Any) -> DType:
    """As np.result_type."""
    return checked(np.result_type(*(kind() if isinstance(kind, type) else kind for kind in map(_type_of, operands))))


def cell_by_cell(function: str, dtype: DType, *operands: Ref) -> Ref:
    """Adds an elementwise operation, with broadcasting. If the host has all the operands, NumPy computes it now."""
    shapes = {operand.window.shape for operand in operands} - {()}
    try:
        shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
    except ValueError:
        listed = " and ".join(str(operand.window.shape) for operand in operands)
        raise refusal(f"operands of shapes {listed} cannot be broadcast together") from None
    value = Map(function, dtype, tuple(Ref(value, window.broadcast_to(shape)) for value, window in operands))
    sources = [operand.value for operand in operands]
    is_on_host = all(isinstance(source, Constant | Number) and not counts_steps(source) for source in sources)
    if is_on_host and math.prod(shape) <= max(math.prod(source.shape) for source in sources):  # no outer product
        return Constant(Evaluation(value)(lambda number: pinned(number.number))).ref()
    return value.ref()


def cast(operand: Any, dtype: DType) -> Ref:
    """Converts an operand to `dtype`, as an assignment would."""
    if isinstance(operand, Ref):
        return operand if operand.value.dtype == dtype else cell_by_cell("cast", checked(dtype), operand)
    number = operand.converted(dtype) if isinstance(operand, Varying) else converted(operand, dtype)
    is_variable = isinstance(sample_of(operand), float | np.floating)
    return Number(number, checked(dtype), variable=operand if is_variable else None).ref()


def _as_operand(operand: Any, dtype: DType) -> Ref:
    return (
        Number(converted(operand, dtype), dtype, is_literal=True).ref() if is_literal(operand) else cast(operand, dtype)
    )


def copied(ref: Ref) -> Value:
    """A value of just these cells."""
    return ref.value if ref.window == whole(ref.value.shape) else Map("cast", ref.value.dtype, (ref,))


def where(condition: Any, chosen: Any, other: Any) -> Ref:
    """As np.where."""
    dtype = result_type(chosen, other)
    return cell_by_cell("where", dtype, cast(condition, BOOL), _as_operand(chosen, dtype), _as_operand(other, dtype))


def apply(ufunc: np.ufunc, *operands: Any) -> Ref:
    """Calls one of the ufuncs that kernels have."""
    if ufunc in _COMPARISONS:
        operands = _made_comparable(*operands)
    *types, dtype = map(checked, ufunc.resolve_dtypes((*map(_type_of, operands), None)))
    if ufunc is np.power and (result := _power(operands[0], operands[1], dtype)):
        return result
    if ufunc is np.divide and _has_exact_reciprocal(operands[1]) and is_literal(operands[1]):
        reciprocal = Number(dtype.type(1 / operands[1]), dtype, is_literal=True)
        return cell_by_cell("multiply", dtype, cast(operands[0], dtype), reciprocal.ref())
    if dtype.kind != "f" and ufunc is np.reciprocal:
        raise refusal("the reciprocal of an integer is not supported; convert it with astype(float) first")
    return cell_by_cell(ufunc.__name__, dtype, *map(_as_operand, operands, types))


def is_supported(ufunc: np.ufunc) -> bool:
    """Whether `apply` takes it."""
    return ufunc.__name__ in UFUNCS and getattr(np, ufunc.__name__, None) is ufunc


def _made_comparable(*operands: Any) -> tuple[Any, ...]:
    """Replaces a Python int that the other operand's type cannot hold by an infinity, to compare as NumPy does."""
    for position, operand in enumerate(operands):
        other = _type_of(operands[1 - position])
        if _type_of(operand) is not int or not isinstance(other, np.dtype) or other.kind not in "iu":
            continue
        if operand < np.iinfo(other).min or operand > np.iinfo(other).max:
            beyond = np.float64(math.inf if operand > 0 else -math.inf)
            return (beyond, operands[1]) if position == 0 else (operands[0], beyond)
    return operands


def _power(base: Any, exponent: Any, dtype: DType) -> Ref | None:
    """The powers that need no call of `pow`."""
    if isinstance(exponent, Ref):
        if dtype.kind == "f":
            return None
        raise refusal(
            "an integer's exponent must be a plain number; write 1 << n, or convert the base with astype(float)"
        )
    if dtype.kind == "f" and isinstance(exponent, Varying) and exponent.counts_steps:
        return None
    exponent, base = pinned(exponent), cast(base, dtype)
    if dtype.kind == "f" and exponent not in (0, 1, 2, 3, 4):
        return apply(np.sqrt, base) if exponent == 0.5 else apply(np.reciprocal, base) if exponent == -1 else None
    if exponent < 0:
        raise refusal("integers to negative integer powers are not allowed")
    one = cast(1, dtype)
    result = Ref(one.value, one.window.broadcast_to(base.window.shape)) if exponent == 0 else base
    for bit in f"{int(converted(exponent, dtype)):b}"[1:]:
        result = cell_by_cell("square", dtype, result)
        result = cell_by_cell("multiply", dtype, result, base) if bit == "1" else result
    return result


def _has_exact_reciprocal(divisor: Any) -> bool:
    return type(divisor) in (int, float) and 2**-30 < divisor < 2**30 and math.frexp(divisor)[0] == 0.5


def total(operation: str, terms: Ref) -> Ref:
    """The sum, least or greatest of cells on the devices. Totals are doubles, so wide integers go in pieces."""
    dtype = terms.value.dtype
    if operation == "sum" and dtype.kind != "f":
        return _integer_sum(terms)
    if dtype.kind == "f" or dtype.itemsize < 8:
        return cast(Total(operation, terms).ref(), dtype)
    highs, lows = _halves(terms)
    high = cast(Total(operation, highs).ref(), dtype)
    rivals = where(apply(np.equal, highs, high), lows, 0 if operation == "max" else 0xFFFFFFFF)
    return _joined(high, Total(operation, rivals).ref(), 32)


def _halves(integers: Ref) -> tuple[Ref, Ref]:
    return apply(np.right_shift, integers, 32), apply(np.bitwise_and, integers, 0xFFFFFFFF)


def _joined(high: Ref, low: Ref, bits: int) -> Ref:
    return apply(np.add, apply(np.multiply, high, 1 << bits), cast(low, high.value.dtype))


def _integer_sum(terms: Ref) -> Ref:
    dtype = UINT64 if terms.value.dtype.kind == "u" else INT64
    bits = 53 - math.prod(terms.window.shape).bit_length()  # of a piece whose sum a double holds
    shifts = range(0, 1 if terms.value.dtype == BOOL else 8 * terms.value.dtype.itemsize, bits)
    if len(shifts) == 1:
        return cast(Total("sum", terms).ref(), dtype)
    wide = cast(terms, dtype)
    result = cast(Total("sum", apply(np.right_shift, wide, shifts[-1])).ref(), dtype)
    for shift in reversed(shifts[:-1]):
        piece = apply(np.bitwise_and, apply(np.right_shift, wide, shift), (1 << bits) - 1)
        result = _joined(result, Total("sum", piece).ref(), bits)
    return result


def element(cell: Ref) -> Ref:
    """One cell on the devices, as a scalar. It is fetched by totals over that one cell, which preserve all its bits."""
    dtype = cell.value.dtype
    if dtype.kind == "f":  # a total's zero has no sign
        size = apply(np.absolute, total("max", cell))
        fetched = where(total("max", apply(np.signbit, cell)), apply(np.negative, size), size)
    elif dtype.itemsize < 8:
        fetched = total("max", cell)
    else:
        high, low = (Total("max", half).ref() for half in _halves(cell))
        fetched = _joined(cast(high, dtype), low, 32)
    return Element(cell, fetched.value).ref()
