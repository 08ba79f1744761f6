"""Each ufunc and cast, on each type and on its awkward values."""

import itertools

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check

DTYPES = [np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")]
EXACT = """add subtract multiply divide floor_divide remainder fmod square reciprocal negative positive absolute sign
sqrt fabs floor ceil trunc rint copysign heaviside less less_equal greater greater_equal equal not_equal isnan isinf
isfinite signbit bitwise_and bitwise_or bitwise_xor invert left_shift right_shift logical_and logical_or logical_xor
logical_not minimum maximum fmin fmax"""
APPROXIMATE = """cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan arctan2
arcsinh arccosh arctanh hypot power float_power deg2rad rad2deg radians degrees"""


def awkward_values(dtype):
    random = np.random.default_rng(dtype.num)
    if dtype.kind == "b":
        return np.array([False, True] * 12)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        special = [0, -0.0, 1, -1, 0.5, -2.5, 3, -7, np.inf, -np.inf, np.nan, limits.max, limits.smallest_subnormal]
        return np.array([*special, *random.normal(0, 30, 11)], dtype)
    limits = np.iinfo(dtype)
    special = np.array([0, 1, -1, 2, -3, 7, 8, 31, 32, 63, 64]).astype(dtype)
    extremes = np.array([limits.min, limits.max], dtype)
    return np.concatenate([special, extremes, random.integers(limits.min, limits.max, 11, dtype)])


def pairs(first, second):
    return np.meshgrid(awkward_values(first), awkward_values(second))


def results_of(names, a, b):
    """What NumPy gives, for those of the ufuncs that take these types."""
    results = {}
    for name in names.split():
        ufunc = getattr(np, name)
        try:
            with np.errstate(all="ignore"):
                result = ufunc(*(a, b)[: ufunc.nin])
        except TypeError:
            continue
        is_half = np.float16 in ufunc.resolve_dtypes((*(a.dtype, b.dtype)[: ufunc.nin], None))
        if not is_half and (name != "reciprocal" or result.dtype.kind == "f"):
            results[name] = result
    return results


def in_a_step(names, a, b):
    ufuncs = [getattr(np, name) for name in names]
    return yoke.step(lambda a, b: [ufunc(*(a, b)[: ufunc.nin]) for ufunc in ufuncs])(a, b)


TYPE_PAIRS = [(dtype, dtype) for dtype in DTYPES]
TYPE_PAIRS += [tuple(map(np.dtype, pair.split())) for pair in ("int64 uint64", "uint64 int8", "int32 float32")]


@pytest.mark.parametrize(("first", "second"), TYPE_PAIRS, ids=str)
def test_exact_ufuncs_have_numpys_bits(one_device, first, second):
    a, b = pairs(first, second)
    expected = results_of(EXACT, a, b)
    for (name, wanted), actual in zip(expected.items(), in_a_step(expected, a, b), strict=True):
        if name in ("minimum", "maximum", "fmin", "fmax"):  # NumPy's own choice between 0 and -0 varies
            actual, wanted = actual + wanted.dtype.type(0), wanted + wanted.dtype.type(0)
        assert_same_bits(actual, wanted, name)


@pytest.mark.parametrize("dtype", DTYPES[-2:], ids=str)
def test_other_ufuncs_are_within_a_few_roundings(one_device, dtype):
    a, b = (np.where(each > 1e30, each / 4, each) for each in pairs(dtype, dtype))  # so that no rounding overflows
    expected = results_of(APPROXIMATE, a, b)
    assert list(expected) == APPROXIMATE.split()
    for (name, wanted), actual in zip(expected.items(), in_a_step(expected, a, b), strict=True):
        limits = np.finfo(wanted.dtype)
        np.testing.assert_allclose(actual, wanted, 8 * limits.eps, limits.tiny, err_msg=name, strict=True)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_casts_have_numpys_bits(one_device, source):
    values = awkward_values(source)
    if source.kind == "f":  # NumPy's result for any other depends on the processor
        values = np.append(np.abs(values[np.abs(values) < 127]), source.type(-0.75))
    for dtype, actual in zip(DTYPES, yoke.step(lambda a: list(map(a.astype, DTYPES)))(values), strict=True):
        assert_same_bits(actual, values.astype(dtype), str(dtype))


def test_large_floats_become_the_integers_that_hold_them(one_device):
    values = np.array([2.0**63, 1.5 * 2.0**63, 2.0**53 + 2, 3.0])
    signed, unsigned = yoke.step(lambda a: ((-a / 2).astype(np.int64), a.astype(np.uint64)))(values)
    assert_same_bits(signed, (-values / 2).astype(np.int64))
    assert_same_bits(unsigned, values.astype(np.uint64))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_numbers_promote_as_in_numpy(dtype):
    def mix(a):
        numbers = (True, 3, 0.1, np.int16(-3), np.float32(0.1), np.float64(0.1))
        forms = (np.add, np.less, lambda a, number: number / a, lambda a, number: np.where(a > 1, a, number))
        return [form(a, number) for form, number in itertools.product(forms, numbers)] + [a < 2**40, a != -1, a / 4]

    a = awkward_values(dtype)
    with np.errstate(all="ignore"):
        for actual, expected in zip(yoke.step(mix)(a), mix(a), strict=True):
            assert_same_bits(actual, expected)


def test_powers(one_device):
    def exact(x, n):
        return x**2, x**0.5, x**-1, x**1, x**0, n**0, n**2, n**13

    x, n = awkward_values(DTYPES[-1]), awkward_values(DTYPES[5])
    for actual, expected in zip(*check(exact, x, n), strict=True):
        assert_same_bits(actual, expected)
    for actual, expected in zip(*check(lambda x: (x**3, x**4, x**2.5, 2**x), x), strict=True):
        np.testing.assert_allclose(actual, expected, 1e-15)


def test_assignments_convert_and_options_of_ufuncs_hold(one_device):
    def convert(x, n, flags):
        n[1:] = x[:-1] * 50
        flags[:] = n & 2
        np.multiply(x, 3, out=x, where=flags)
        np.copyto(n, 7, where=x < 0)
        x += np.round(x, 2) + np.clip(n, -5, 1000) + x.clip(max=0.2)

    random = np.random.default_rng(4)
    check(convert, random.uniform(-1, 1, 99).astype(np.float32), np.zeros(99, np.int8), np.zeros(99, bool), steps=1)
