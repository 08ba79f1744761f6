"""Sums and extremes: returned, used later in the step, recorded, and tested."""

import math

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check, numpy_run, random_arrays


def relax(u):
    new = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    change = np.abs(new - u[1:-1, 1:-1]).max()
    u[1:-1, 1:-1] = new
    return change


def test_sums_are_exact(team):
    random = np.random.default_rng(1)
    u = random.normal(size=(60, 700)) * 10.0 ** random.integers(-20, 20, (60, 700))
    total, mean, norm, some = yoke.step(lambda u: (u.sum(), np.mean(u), np.linalg.norm(u), u[1::3, 5::2].sum()))(u)
    assert total == math.fsum(u.flat)
    assert mean == math.fsum(u.flat) / u.size
    assert norm == math.sqrt(math.fsum((u * u).flat))
    assert some == math.fsum(u[1::3, 5::2].flat)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint32", "int64", "uint64"])
def test_totals_of_integers_are_numpys(team, dtype):
    def totals(a):
        return a.sum(), a.max(), a.min(), a[::2].max(), a.any(), a.all(), np.count_nonzero(a), a[3, 4]

    bits = np.random.default_rng(2).integers(0, 2**64, (30, 41), np.uint64)
    for actual, expected in zip(*check(totals, bits % 3 > 0 if dtype == "bool" else bits.astype(dtype)), strict=True):
        assert_same_bits(actual, expected)


def test_totals_have_numpys_types_and_keep_nan(team):
    def totals(u):
        return u.sum(), u.mean(), u.std(), u.min(), np.dot(u, u), np.linalg.norm(u, np.inf), u[5]

    (u,) = random_arrays(500, dtype=np.float32)
    u[5] = -0.0
    actual, expected = check(totals, u)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, strict=True)
    assert_same_bits(actual[-1], u[5])
    u[400] = np.nan
    assert np.isnan(yoke.step(totals)(u)[:-1]).all()


def test_a_total_feeds_later_stages(team):
    def advect(u, speed):
        for _ in range(5):
            dt = np.minimum(0.4 / np.abs(speed * u).max(), 0.9)
            u[1:] -= dt * speed[1:] * (u[1:] - u[:-1])
            u -= u[150]
        return dt

    assert_same_bits(*check(advect, *random_arrays(300, 300, dtype=np.float32)))


def test_a_total_may_become_pythons_float(team):
    def limit(u, t):
        dt = 0.3 / float(np.abs(u).max()) * math.sqrt(np.square(u).max() + 1)
        dt *= float(t) + u.min().item()
        u[1:] += dt * u[:-1] + np.zeros(299, float)
        u *= np.sqrt(abs(dt))
        return dt, np.where(u > 0, u, dt)

    actual, expected = check(limit, *random_arrays(300, dtype=np.float32), yoke.step_number)
    assert (type(actual[0]), actual[0]) == (float, expected[0])
    assert_same_bits(actual[1], expected[1])


def test_conjugate_gradients_have_the_bits_of_exact_sums(team):
    def iterate(x, r, p, total):
        for _ in range(6):
            q = np.zeros_like(p)
            q[1:-1] = 2 * p[1:-1] - p[2:] - p[:-2]
            squares = total(r * r)
            alpha = squares / total(p * q)
            x += alpha * p
            r -= alpha * q
            p[:] = r + total(r * r) / squares * p

    (r,) = random_arrays(200)
    r[[0, -1]] = 0
    actual, expected = [np.zeros(200), r.copy(), r.copy()], [np.zeros(200), r.copy(), r.copy()]
    yoke.step(iterate).run(2, *actual, np.sum)
    numpy_run(iterate, 2, *expected, math.fsum)
    assert_same_bits(actual, expected)


@pytest.mark.parametrize("depth", [1, 4])
def test_a_run_stops_at_the_very_step(team, depth):
    (expected,) = random_arrays((30, 40), dtype=np.float32)
    u = yoke.asarray(expected)
    steps = 1
    while not (change := relax(expected)) < 1e-3:
        steps += 1
    assert yoke.step(relax, depth=depth).run_until(lambda change: change < 1e-3, u) == (change, steps, True)
    assert_same_bits(u, expected)


@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_a_norm_stops_a_run_even_if_floats_cannot_hold_its_squares(team, scale):
    def sweep(u, norm):
        new = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        change = norm(new - u[1:-1, 1:-1])
        u[1:-1, 1:-1] = new
        return change

    expected = random_arrays((30, 40), dtype=np.float32)[0] * scale
    u, steps = expected.copy(), 1
    while not sweep(expected, lambda d: np.float32(math.hypot(*d.flat))) < 0.5 * scale:
        steps += 1
    outcome = yoke.step(sweep, depth=8).run_until(lambda change: change < 0.5 * scale, u, np.linalg.norm)
    assert outcome.steps == steps > 8
    assert_same_bits(u, expected)


def test_a_test_may_join_several_sums(team):
    def decay(u, t):
        before = u.sum()
        u *= 1 - 1 / (t + 2)
        return (before - np.sum(u)) / u.sum(), np.count_nonzero(u > 0.01)

    u = np.random.default_rng(3).random((20, 30))
    outcome = yoke.step(decay).run_until(lambda r: (r[0] < 0.0021) & ~(r[1] > 0), u, yoke.step_number)
    assert outcome.steps == 477  # the first term is 1 / steps
    assert outcome.value[0] == pytest.approx(1 / 477)


def test_a_run_ends_at_max_steps_or_fails_on_nan():
    (u,) = random_arrays((30, 40))
    expected = u.copy()
    step = yoke.step(relax)
    assert step.run_until(lambda change: change < 0, u, max_steps=5) == (numpy_run(relax, 5, expected), 5, False)
    u[4, 4] = np.nan
    with pytest.raises(yoke.Error, match="NaN"):
        step.run_until(lambda change: change < 0, u)


@pytest.mark.parametrize("on_devices", [False, True])
def test_scalars_are_recorded_by_the_step_number(team, on_devices):
    def listen(u, changes, echoes, t):
        changes[t] = relax(u) * t
        echoes[2 * t] = u[7, 8]
        echoes[2 * t + 1] = u[9, 8]

    check(listen, *random_arrays((30, 40), 9, 20), yoke.step_number, steps=8, on_devices=on_devices)
