"""NumPy's ufuncs and casts as terms, with its results for zeros, NaN, overflow and division by zero."""

import functools
import math
import operator
from collections.abc import Callable

import numpy as np

from yoke.steps.terms import BOOL, DType, Term, literal, select


def cast(x: Term, dtype: DType) -> Term:
    """Converts as NumPy does. A float beyond an integer type's range gives NumPy's result on x86, on every device."""
    if x.dtype == dtype:
        return x
    if dtype == BOOL:
        return x.compare("ne", 0)
    if x.dtype.kind != "f" or dtype.kind == "f":
        return Term("cast", dtype, (x,))
    if dtype == np.uint64:
        int64 = np.dtype(np.int64)
        return cast(select(x >= 2.0**63, cast(x - 2.0**63, int64) ^ -(2**63), cast(x, int64)), dtype)
    via = np.dtype(np.int64 if dtype in (np.int64, np.uint32) else np.int32)
    least = -(1 << 8 * via.itemsize - 1)
    return cast(select(x.call("fabs") < -float(least), Term("cast", via, (x,)), least), dtype)


def _is_nan(x: Term) -> Term:
    return x.compare("ne", x)


def _comparison(op: str, swapped: bool = False) -> Callable[[Term, Term], Term]:
    def compare(a: Term, b: Term) -> Term:
        a, b = (b, a) if swapped else (a, b)
        if a.dtype == b.dtype:
            return a.compare(op, b)
        # One is int64 and the other uint64, which no type holds both of.
        signed_is_first = a.dtype.kind == "i"
        if_negative = op == "ne" or (op != "eq" and signed_is_first)
        unsigned = cast(a, np.dtype(np.uint64)).compare(op, cast(b, np.dtype(np.uint64)))
        return select((a if signed_is_first else b) < 0, literal(if_negative, BOOL), unsigned)

    return compare


def _absolute(x: Term) -> Term:
    return x.call("fabs") if x.dtype.kind == "f" else select(x < 0, -x, x) if x.dtype.kind == "i" else x


def _sign(x: Term) -> Term:
    negative = x if x.dtype.kind == "u" else select(x < 0, x.like(-1), x)
    return select(x > 0, x.like(1), select(x.compare("eq", 0), x.like(0), negative))


def _truncated_division(a: Term, b: Term) -> tuple[Term, Term]:
    """C's quotient and remainder of integers, both 0 for a divisor of 0."""
    negates = b.compare("eq", -1) if b.dtype.kind == "i" else literal(False, BOOL)
    safe = select(b.compare("eq", 0) | negates, b.like(1), b)
    return select(b.compare("eq", 0), a.like(0), select(negates, -a, a / safe)), a.apply("rem", safe)


def _floored_division(a: Term, b: Term) -> tuple[Term, Term]:
    """Python's quotient and remainder."""
    if a.dtype.kind == "f":
        remainder = a.call("fmod", b)
        quotient = (a - remainder) / b
    else:
        quotient, remainder = _truncated_division(a, b)
    overshoots = remainder.compare("ne", 0) & ((remainder < 0) ^ (b < 0))
    quotient, floored = select(overshoots, quotient - 1, quotient), select(overshoots, remainder + b, remainder)
    if a.dtype.kind != "f":
        return quotient, floored
    whole = quotient.call("floor")
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    whole = select(quotient.compare("eq", 0), a.like(0).call("copysign", a / b), whole)
    signed_zero = a.like(0).call("copysign", b)
    return select(b.compare("eq", 0), a / b, whole), select(remainder.compare("eq", 0), signed_zero, floored)


def _shift(op: str) -> Callable[[Term, Term], Term]:
    def shift(a: Term, count: Term) -> Term:
        bits = 8 * a.dtype.itemsize
        beyond = a.apply("shr", bits - 1) if op == "shr" and a.dtype.kind == "i" else 0
        return select((count >= 0) & (count < bits), a.apply(op, count & (bits - 1)), beyond)

    return shift


def _rounding(name: str) -> Callable[[Term], Term]:
    return lambda x: x.call(name) if x.dtype.kind == "f" else x


def _logical(op: str) -> Callable[[Term, Term], Term]:
    return lambda a, b: cast(a, BOOL).apply(op, cast(b, BOOL))


def _call(name: str, x: Term, *others: Term) -> Term:
    return x.call(name, *others)


def _to_radians(x: Term) -> Term:
    return x * (x.like(math.pi) / 180)


def _to_degrees(x: Term) -> Term:
    return x * (x.like(180) / math.pi)


_AS_IN_C = "sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh hypot copysign fabs"
_INVERSES = "sin cos tan tan2 sinh cosh tanh"

UFUNCS: dict[str, Callable[..., Term]] = {
    **{name: functools.partial(_call, name) for name in _AS_IN_C.split()},
    **{f"arc{name}": functools.partial(_call, f"a{name}") for name in _INVERSES.split()},
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc", "rint")},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": lambda a, b: _floored_division(a, b)[0],
    "remainder": lambda a, b: _floored_division(a, b)[1],
    "fmod": lambda a, b: a.call("fmod", b) if a.dtype.kind == "f" else _truncated_division(a, b)[1],
    "power": functools.partial(_call, "pow"),
    "float_power": functools.partial(_call, "pow"),
    "square": lambda x: x * x,
    "reciprocal": lambda x: x.like(1) / x,
    "negative": operator.neg,
    "positive": lambda x: x,
    "conjugate": lambda x: x,
    "absolute": _absolute,
    "sign": _sign,
    "heaviside": lambda x, at_zero: select(x.compare("eq", 0), at_zero, select(x < 0, x.like(0), _sign(x))),
    "deg2rad": _to_radians,
    "radians": _to_radians,
    "rad2deg": _to_degrees,
    "degrees": _to_degrees,
    "minimum": lambda a, b: select((a < b) | _is_nan(a), a, b),
    "maximum": lambda a, b: select((a > b) | _is_nan(a), a, b),
    "fmin": lambda a, b: select((a < b) | _is_nan(b), a, b),
    "fmax": lambda a, b: select((a > b) | _is_nan(b), a, b),
    "less": _comparison("lt"),
    "less_equal": _comparison("le"),
    "greater": _comparison("lt", swapped=True),
    "greater_equal": _comparison("le", swapped=True),
    "equal": _comparison("eq"),
    "not_equal": _comparison("ne"),
    "isnan": _is_nan,
    "isinf": lambda x: x.call("fabs").compare("eq", math.inf) if x.dtype.kind == "f" else literal(False, BOOL),
    "isfinite": lambda x: x.call("fabs") < math.inf if x.dtype.kind == "f" else literal(True, BOOL),
    "signbit": lambda x: Term("bitcast", np.dtype(f"i{x.dtype.itemsize}"), (x,)) < 0,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "invert": operator.invert,
    "left_shift": _shift("shl"),
    "right_shift": _shift("shr"),
    "logical_and": _logical("and"),
    "logical_or": _logical("or"),
    "logical_xor": _logical("xor"),
    "logical_not": lambda x: ~cast(x, BOOL),
    "where": select,
}
