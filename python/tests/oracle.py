"""Runs a function under NumPy and as a step, on equal arrays, and compares the bits."""

import copy

import numpy as np

import yoke


def random_arrays(*shapes, dtype=np.float64, seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return [random.uniform(-1, 1, shape).astype(dtype) for shape in shapes]
    return [random.integers(0, 100, shape).astype(dtype) for shape in shapes]


def assert_same_bits(actual, expected, note=""):
    """All NaNs count as one, since processors differ in which they make."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    np.testing.assert_array_equal(actual, expected, err_msg=note, strict=True)
    if expected.dtype.kind == "f":
        np.testing.assert_array_equal(np.signbit(actual) & (actual == 0), np.signbit(expected) & (expected == 0), note)


def numpy_run(function, steps, *arguments):
    returned = None
    with np.errstate(all="ignore"):
        for step in range(steps):
            returned = function(*(step if each is yoke.step_number else each for each in arguments))
    return returned


def check(function, *arguments, steps=3, depth=0, on_devices=True, note=""):
    """Returns what the step and NumPy returned, once the arrays have proved equal."""
    expected = [each if each is yoke.step_number else copy.deepcopy(each) for each in arguments]
    to_step = yoke.asarray if on_devices else np.copy
    actual = [to_step(each) if isinstance(each, np.ndarray) else each for each in arguments]
    returned = yoke.step(function, depth=depth).run(steps, *actual), numpy_run(function, steps, *expected)
    for mine, theirs in zip(actual, expected, strict=True):
        if isinstance(theirs, np.ndarray):
            assert_same_bits(mine, theirs, note)
    return returned
