"""What a call means: its arguments, what else the function can reach, and what it returns."""

import gc
import math
import os
import signal
import subprocess
import sys
import threading
import types
import weakref
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check, numpy_run, random_arrays
from yoke.steps import compiling

T = yoke.step_number
RATE = 0.1
WEIGHTS = np.array([0.2, 0.5, 0.3])
SETTINGS = types.SimpleNamespace(shifts=[0.0], table={"gain": 1.0})


def rate():
    return RATE


def smooth(u):
    u[1:-1] = SETTINGS.table["gain"] * (WEIGHTS[0] * u[:-2] + WEIGHTS[1] * u[1:-1] + WEIGHTS[2] * u[2:]) * rate()
    u += SETTINGS.shifts[-1]


def diffuse(u, dt):
    u[1:-1] += dt / 3**2 * (u[2:] - 2 * u[1:-1] + u[:-2]) / dt**0.5


def compiled_so_far():
    return compiling._row_function.cache_info().misses


def test_globals_may_change_between_calls(monkeypatch):
    weights = WEIGHTS.copy()
    settings = types.SimpleNamespace(shifts=[0.0], table={"gain": 1.0})
    changes = [
        lambda: monkeypatch.setitem(globals(), "RATE", 0.7),
        lambda: monkeypatch.setitem(globals(), "WEIGHTS", weights),
        lambda: weights.put(1, -0.4),
        lambda: monkeypatch.setitem(globals(), "SETTINGS", settings),
        lambda: settings.shifts.append(0.25),
        lambda: settings.table.update(gain=3.0),
        lambda: monkeypatch.setitem(globals(), "rate", lambda: 0.9),
    ]
    step = yoke.step(smooth)
    (expected,) = random_arrays(400)
    u = yoke.asarray(expected)
    step(yoke.zeros(400))
    compiled = compiled_so_far()
    for change in changes:
        change()
        step(u)
        smooth(expected)
        assert_same_bits(u, expected)
    assert compiled_so_far() == compiled


def test_a_module_may_have_the_name_of_a_standard_one(tmp_path):
    names = {"__name__": "wave", "__file__": str(tmp_path / "wave.py"), "speed": 2}
    exec("def advance(u):\n    u *= speed", names)
    u, step = np.ones(4), yoke.step(names["advance"])
    step(u)
    names["speed"] = 3
    step(u)
    assert_same_bits(u, np.full(4, 6.0))


def test_a_step_may_have_inner_functions_that_rebind_its_variables():
    def advance(u):
        total = np.zeros(u.shape)

        def add(shift):
            nonlocal total
            total[shift:] += u[:-shift]
            total = total / 2

        add(1)
        add(2)
        u[:] = total

    check(advance, *random_arrays(30))


def test_closures_and_objects_may_change_between_calls():
    @dataclass(slots=True)
    class Medium:
        speed: float

        @property
        def square(self):
            return self.speed**2

    def advance(u, medium):
        u *= medium.square + gain
        u += forcing

    gain, medium = 0.5, Medium(1.0)
    u, forcing = random_arrays((9, 20), (9, 20))
    expected, step = u.copy(), yoke.step(advance)
    for turn in range(4):
        gain, medium.speed = (0.25 if turn >= 1 else gain), (0.3 if turn >= 2 else medium.speed)
        forcing[3] += turn == 3
        step(u, medium)
        advance(expected, medium)
        assert_same_bits(u, expected)


def test_new_numbers_compile_nothing_and_are_not_traced_again(team, monkeypatch):
    (expected,) = random_arrays(300, dtype=np.float32)
    u, step = yoke.asarray(expected), yoke.step(diffuse)
    for turn, dt in enumerate([1.0, 0.3, 0.25, 2.0, 1e-3]):
        step(u, dt=dt)
        diffuse(expected, dt)
        assert_same_bits(u, expected)
        monkeypatch.setattr(compiling._core, "make_kernels", None)
        if turn > 0:
            monkeypatch.setattr(yoke.stepping, "Trace", None)


def test_a_number_that_equals_a_literal_or_another_is_still_an_argument():
    def scale(u, a, b, n):
        u[2:] = 2 * n * u[2:] / 2 + 0.5 * u[:-2] * a - u[1:-1] * b * n + a / b * u[2:] * (a / b)

    (expected,) = random_arrays(60)
    u, step, compiled = expected.copy(), yoke.step(scale), set()
    for numbers in ((0.5, 0.5, 2), (0.25, 2.0, 1), (0.1, 0.5, 7)):
        step(u, *numbers)
        scale(expected, *numbers)
        assert_same_bits(u, expected)
        compiled.add(compiled_so_far())
    assert len(compiled) == 1


def test_a_vector_has_numpys_bits_whatever_numbers_it_meets(team):
    def force(u, x, k):
        u += np.tan(k * x) * np.exp(np.arange(30) * k / 30)

    expected, x = random_arrays((9, 30), 30, dtype=np.float32)
    u, step = expected.copy(), yoke.step(force)
    for k in (0.3, 0.7, 1.1):
        step(u, x, k)
        force(expected, x, k)
    assert_same_bits(u, expected)


def test_numbers_may_set_slices_exponents_loops_and_branches():
    def vary(u, n):
        assert isinstance(n, int | float)
        for _ in range(int(n)):
            u[int(n) :] += u[: -int(n)] ** int(n % 2 + 1) / 64 if n > 2 else 2**-n + n // 2

    (u,) = random_arrays(60)
    expected, step = u.copy(), yoke.step(vary)
    for n in (1, 2, 3, 4, 2, 2.0, 3.5, 3):
        step(u, n)
        vary(expected, n)
        assert_same_bits(u, expected)


def test_the_step_number_is_pythons_own_integer(team):
    signal_values = np.linspace(0, 1, 40)

    def force(u, x, t):
        u[0] += (t**25 % 1009) + t // 3 + math.cos(t) + signal_values[t] + np.sin(t / 2) + 2 ** (3 - t)
        if t % 10 < 4:
            u[1:] *= 0.5
        u += np.where(x * 20 > t, x, 0.1) - (x * 2)[t]

    check(force, *random_arrays((8, 33), 33), T, steps=30)


def test_a_run_is_longer_than_a_table_of_numbers():
    def count(u, t):
        u += t % 7

    u = np.zeros(4, np.int64)
    yoke.step(count).run(70_000, u, T)
    assert_same_bits(u, np.full(4, sum(t % 7 for t in range(70_000))))


def test_an_error_in_a_later_step_leaves_the_earlier_ones_done():
    def add(u, amounts, t):
        u += amounts[t]

    u = np.zeros((3, 4))
    with pytest.raises(IndexError):
        yoke.step(add).run(9, u, np.arange(5.0), T)
    assert_same_bits(u, np.full((3, 4), 10.0))


def test_a_function_with_effects_of_its_own_is_called_for_each_step():
    def noisy(u, random, log):
        log.count += 1
        u[1:] += random.normal(size=19) * log.count + u[:-1]

    arguments = [(np.zeros(20), np.random.default_rng(5), types.SimpleNamespace(count=0)) for _ in range(2)]
    yoke.step(noisy).run(4, *arguments[0])
    numpy_run(noisy, 4, *arguments[1])
    assert_same_bits(arguments[0][0], arguments[1][0])
    assert "anew for each step" in str(yoke.step(noisy).explain(*arguments[0]))


def test_a_method_works_on_its_objects_arrays(team):
    class Rod:
        def __init__(self, convert):
            self.u, self.flux = map(convert, random_arrays(50, 49))
            self.dt = 0.1

        def find_flux(self):
            self.flux[:] = np.diff(self.u)

        def advance(self, gain):
            self.find_flux()
            self.u[1:-1] += self.dt * np.diff(self.flux)
            self.u *= gain

        step = yoke.step(advance)

    rod, expected = Rod(yoke.asarray), Rod(np.asarray)
    for dt in (0.1, 0.2):
        rod.dt = expected.dt = dt
        rod.step.run(3, 0.9)
        numpy_run(expected.advance, 3, 0.9)
        assert_same_bits(rod.u, expected.u)
    assert "anew" not in str(rod.step.explain(0.9))


def test_a_step_may_call_another():
    inner = yoke.step(diffuse)

    def twice(u):
        inner(u, 0.1)
        inner(u[::-1], 0.2)

    check(twice, *random_arrays(50))


def test_rebinding_an_argument_changes_nothing_outside():
    def rebind(u, v):
        u, v = v, u
        u = u + 1
        v += u

    check(rebind, *random_arrays(30, 30))


def test_arrays_may_be_exchanged_and_copied_whole(team):
    def rotate(a, b, c, d):
        first = a.copy()
        a[:], b[:] = b, c
        c[...] = d[...] = first

    check(rotate, *random_arrays(*[(9, 12)] * 4), steps=5)


@pytest.mark.parametrize("convert", [np.array, yoke.asarray])
def test_one_array_may_be_given_twice(convert):
    def shift(a, b):
        a[1:] = b[:-1] + 1
        b *= 2

    x, y = random_arrays(30, 30)
    u, v, step = convert(x), convert(y), yoke.step(shift)
    for first, second in ((0, 1), (0, 0), (1, 0)):
        step((u, v)[first], (u, v)[second])
        shift((x, y)[first], (x, y)[second])
        assert_same_bits([np.asarray(u), np.asarray(v)], [x, y])


def test_an_argument_may_be_a_global_too():
    shared, other = random_arrays(30, 30)

    def add(u):
        u += 1
        u *= shared

    step, start = yoke.step(add), shared.copy()
    step(other)
    step(shared)
    assert_same_bits(shared, (start + 1) * (start + 1))


def test_views_are_updated_where_they_lie():
    def mix(a, b):
        a[1:] += b[:-1]
        b[:, 1:] -= a[:, :-1]

    (memory,) = random_arrays((20, 20))
    memory = memory.astype(">f8")
    expected = memory.copy()
    yoke.step(mix)(memory[::2, ::-2], memory[1::2, 5:15].T)
    mix(expected[::2, ::-2], expected[1::2, 5:15].T)
    np.testing.assert_array_equal(memory, expected)


def test_lists_of_arrays_and_all_kinds_of_result(team):
    def split(fields, options):
        fields[0] += options["gain"] * fields[1]
        return {"same": fields[0], "new": [fields[0][1:] - fields[1][:-1]], "plain": (options["gain"] * 2, "text")}

    a, b = random_arrays((9, 12), (9, 12))
    fields = [yoke.asarray(a), yoke.asarray(b)]
    step = yoke.step(split)
    first, expected = step.run(2, fields, {"gain": 3}), numpy_run(split, 2, [a, b], {"gain": 3})
    step(fields, {"gain": 3})
    assert first["same"] is fields[0]
    assert first["plain"] == (6, "text")
    assert isinstance(first["new"][0], yoke.Array)
    assert_same_bits(first["new"][0], expected["new"][0])


def test_returned_copies_are_arrays_of_their_own():
    (u,) = random_arrays((9, 12))
    first, second = yoke.step(lambda u: (u.copy(), u.copy()))(u)
    first += 1
    assert_same_bits([first, second], [u + 1, u])


def test_vectors_and_constants_are_built_with_all_of_numpy(team):
    def damp(u, x):
        profile = np.ones(len(x))
        profile[:5] = np.cumsum(x)[:5]
        profile[[7, 9]] = 0
        y = np.linspace(0, 1, u.shape[0])
        u *= profile * np.exp(-y)[:, None]
        u[1:, 1:] += np.add.outer(y, x)[:-1, :-1] + np.roll(u * x, 2, axis=1)[1:, 1:]

    check(damp, *random_arrays((21, 30), 30))


def test_a_step_keeps_no_array_alive(monkeypatch):
    class Rod:
        def __init__(self):
            self.u = yoke.zeros(30)

        @yoke.step
        def advance(self):
            diffuse(self.u, RATE)
            self.u += WEIGHTS

    monkeypatch.setitem(globals(), "WEIGHTS", yoke.zeros(30))
    step, arrays, rod = yoke.step(diffuse), [np.zeros(30), yoke.zeros(30)], Rod()
    watchers = list(map(weakref.ref, [*arrays, rod.u, WEIGHTS]))
    for array in arrays:
        step(array, 0.1)
    rod.advance()
    monkeypatch.undo()
    del arrays, array, rod
    gc.collect()
    assert [watcher() for watcher in watchers] == [None] * 4


def test_short_lived_arguments_are_told_apart():
    step, u = yoke.step(lambda u, part, share: np.add(u[part], float(share), out=u[part])), np.zeros(9)
    for n in range(1, 9):
        step(u, slice(n), Fraction(1, 2**n))
    assert_same_bits(u, 2.0 ** -np.arange(9) - 2.0**-8)


def test_a_number_that_the_function_keeps_is_a_plain_one_afterwards(monkeypatch):
    def advance(u, t):
        global RATE
        RATE = RATE + t / 4
        u += RATE * t

    monkeypatch.setitem(globals(), "RATE", 0.0)
    u = np.zeros(5)
    yoke.step(advance).run(4, u, T)
    assert (RATE, u[0]) == (1.5, 0.25 + 0.75 * 2 + 1.5 * 3)


def test_an_array_that_is_read_may_be_assigned_at_the_step_number():
    def walk(u, v, t):
        before = u + 1
        u[t] = 5
        v += before

    check(walk, *random_arrays(20, 20), T, steps=5)


def test_a_row_may_be_built_from_zeros(team):
    def feed(u):
        row = np.zeros(u.shape[0])
        row[1:] = u[:-1, 3] * 2
        u[:, 1] += row

    check(feed, *random_arrays((20, 30)))


def test_ctrl_c_stops_after_a_whole_step_and_other_threads_run_meanwhile(team):
    def count(a, b):
        a += 1
        b[1:] = a[:-1]

    a, b, reports = np.zeros((64, 64)), np.zeros((64, 64)), []
    started = threading.Event()
    interrupter = threading.Thread(target=lambda: started.wait() and os.kill(os.getpid(), signal.SIGINT))
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        yoke.step(count).run(10**12, a, b, progress=lambda done: (reports.append(done), started.set()))
    interrupter.join()
    assert a[0, 0] >= reports[-1]
    assert_same_bits(b[1:], np.full((63, 64), a[0, 0]))


def test_a_later_process_takes_the_code_from_the_disk(tmp_path):
    script = """if True:
        import sys, llvmlite.binding, numpy, yoke
        if sys.argv[1] == "later":
            llvmlite.binding.TargetMachine.emit_object = None
        yoke.set_devices("cpu")
        print(yoke.step(lambda u: (u[1:] * u[:-1]).sum())(numpy.arange(5.0)))"""
    for which in ("first", "later"):
        environment = os.environ | {"YOKE_CACHE_DIR": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", script, which], env=environment, capture_output=True, text=True)
        assert done.stdout == "20.0\n", done.stderr


@pytest.mark.parametrize("function", [lambda u: u + 1, lambda u: None])
def test_a_run_that_cannot_advance_warns_at_the_callers_line(function):
    with pytest.warns(UserWarning, match="changes no array") as caught:
        yoke.step(function).run(2, np.ones(5))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.filterwarnings("error")
def test_a_step_that_starts_to_write_later_does_not_warn():
    @yoke.step
    def late(u, t):
        if t > 1:
            u += 1

    u = np.zeros(5)
    late.run(4, u, T)
    assert_same_bits(u, np.full(5, 2.0))


def test_the_number_of_steps_comes_first():
    with pytest.raises(yoke.InputError, match=r"as in `f.run\(100, u\)`, not ndarray"):
        yoke.step(lambda u, n: None).run(np.ones(5), 10)


def test_the_number_of_steps_may_be_an_array_of_no_dimensions():
    u = np.zeros(5)
    yoke.step(lambda u: np.add(u, 1, out=u)).run(np.array(3), u)
    assert_same_bits(u, np.full(5, 3.0))
