"""Totals and changing numbers keep the types that they have under NumPy, which decide later roundings."""

import copy
import math
import random
from collections.abc import Iterable

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check, numpy_run, random_arrays

T = yoke.step_number


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_time_step_may_be_limited_with_min(team, dtype):
    def burgers(u, steps, limit, t):
        dt = min(0.04 / max(np.abs(u).max(), 1e-12), limit)
        u[1:] -= dt / 0.1 * u[1:] * (u[1:] - u[:-1])
        u *= 1 - 2 * dt
        steps[t] = dt
        return dt

    (u,) = random_arrays(90, dtype=dtype)
    kinds = set()
    for steps in (1, 12):
        actual, expected = check(burgers, abs(u), np.zeros(12), 0.05, T, steps=steps)
        assert (type(actual), actual) == (type(expected), expected)
        kinds.add(type(actual))
    assert kinds == {dtype, float}


def test_numpys_functions_take_what_max_chose():
    def limit(u):
        most = max(u.min(), 0.3)
        u += np.full_like(u, most) + np.where(u > most, most, u) + np.clip(u, -most, most)

    check(limit, *(abs(u) for u in random_arrays(30, dtype=np.float32)))


def test_max_keeps_its_first_operand_beside_a_nan():
    def both(u):
        return max(u.max(), 1.0), max(1.0, u.max()), min(each for each in (2, u[0], u[1]))

    assert_same_bits(*check(both, np.array([np.nan, 0.5, 3])))


def test_a_stopping_test_may_follow_max():
    def halve(u, v):
        u *= 0.5
        v *= 0.75
        return max(u.max(), float(v.max()), 0)

    outcome = yoke.step(halve).run_until(lambda most: most < 0.5, np.full(9, 2, np.float32), np.ones(9))
    assert (outcome.steps, outcome.value) == (3, 0.75**3)


def _expression(draw, depth):
    if depth == 0:
        return draw.choice(
            ["u.max()", "u[2]", "v.min()", "float(u[5])", "v[1].item()", "0.3", "-0.1", "1", "k", "t / 7"]
        )
    a, b = (_expression(draw, draw.randrange(depth)) for _ in range(2))
    forms = ["max({}, {})", "min({}, {})", "max([{}, {}, 0.2])", "({} * {})", "({} - {})", "({} / (2 + abs({})))"]
    return draw.choice([*forms, "(0.1 * ({} > {}))", "np.minimum({}, {})", "math.sqrt(abs({} + {}))"]).format(a, b)


@pytest.mark.parametrize("seed", range(30))
def test_random_arithmetic_on_scalars_has_numpys_bits_and_types(seed):
    source = f"def program(u, v, k, t):\n    x = {_expression(random.Random(seed), 4)}\n"
    source += "    v *= x\n    u *= -x\n    u += 0.4\n    v -= 0.1\n    u[0] = x\n    return x"
    names = {"np": np, "math": math}
    exec(source, names)
    arrays = *random_arrays(9, dtype=np.float32, seed=seed), *random_arrays(9, seed=seed + 1)
    actual, expected = check(names["program"], *arrays, 0.7, T, note=source)
    assert (type(actual), actual) == (type(expected), expected), source


def test_type_and_its_kin_give_what_they_do_under_numpy():
    def ask(u, dt, t):
        things = u, u[1:], dt, dt * 2, t, t > 0, u.max(), u[0] > 0, float(u.min()), float(u.min()) > 0
        return [(type(x), isinstance(x, np.generic), hasattr(x, "__len__"), isinstance(x, Iterable)) for x in things]

    u, step = np.ones(5, np.float32), yoke.step(ask)
    for dt in (0.1, 0.2, 0.3):  # from the second on, it is a stand-in
        assert step.run(2, u, dt, T) == numpy_run(ask, 2, u, dt, T)


def test_type_is_refused_where_it_would_show_a_stand_in():
    class Medium:
        @staticmethod
        def scale(x):
            return 2 if type(x) is int else 3

    def advance(u, t):
        u *= Medium.scale(t)

    check(advance, np.ones(5), 7)
    with pytest.raises(yoke.StepError, match=r"isinstance(.|\n)*if type\(x\) is int"):
        yoke.step(advance)(np.ones(5), T)


def test_a_comparison_may_be_tested_with_is():
    def switch(u, t):
        is_late = t > 1
        u += 1 if is_late is True else 10

    check(switch, np.zeros(5), T, steps=4)


def test_builtins_take_the_step_number():
    def add(u, t):
        u += divmod(7, t + 1)[0] + pow(t, 2, 3) + copy.deepcopy(t) + sum([1e16, t / 4, -1e16])
        u[:] = sum([t, 0.5, u, u], 1)

    check(add, np.zeros(5), T, steps=4)
