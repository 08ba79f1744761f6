"""What a step cannot hold is refused before any array changes, with the line and what to write."""

import contextlib
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, random_arrays

OUTSIDE = types.SimpleNamespace(arrays=[np.zeros((40, 40))])

REFUSED = {
    "u[u > 0] = 0": "np.where(mask",
    "u[0] = u[[1, 2]].sum()": "use slices",
    "if u.max() > 1: u += 1": "run_until",
    "u[:] = max(u, 1)": "np.maximum",
    "u[:] = max(u.max(), 1.0) * u.astype(np.float32)": "float(max(a, b))",
    "u *= isinstance(max(u.max(), 1), int)": "float(max(a, b))",
    "u *= 1 / max(u.max(), 0)": "may be chosen",
    "u *= max(u[0])": "u.max()",
    "u *= np.float32(u.max())": "astype",
    "kinds = list(map(type, (u, n)))": "only by calling it",
    "u += int(u.sum())": "return it as it is",
    "u[:] = u.T": "same axes",
    "u.ravel()[3] = 1": "`.ravel`",
    "u[:] = np.fft.fft2(u).real": "`fft2`",
    "u[0] = u.sum(axis=0)": "along an axis",
    "u[:] = np.roll(u, 1)": "needs an axis",
    "u[:] = u @ u": "on matrices",
    "u -= u[0]": "cannot be broadcast or reversed",
    "u[:20] = u[::2]": "same slice steps",
    "u[0] = u[:, 0]": "same axes",
    "u[1:] = u": "cannot be broadcast",
    "u += u[1:] * u": "(39, 40) and (40, 40)",
    "u[:] = u * 1j": "not complex128",
    "u[:] = np.sqrt(u > 0)": "not float16",
    "n += u": "cannot be cast to int32",
    "n[:] = n ** -1": "negative integer powers",
    "np.add.at(x, [1], 1)": "use slices",
    "w = x.copy(); column = w.reshape(-1, 1); w[0] = 1": "take that view afterwards",
    "x[:] = u[0]": "can only be read",
    "OUTSIDE.arrays[0][:] = u": "pass that array as an argument",
}


@pytest.mark.parametrize("line", REFUSED)
def test_the_error_names_the_line_and_the_remedy(tmp_path, line):
    path = tmp_path / "model.py"
    path.write_text(f"def helper(u, n, x):\n    {line}\n\ndef advance(u, n, x):\n    u += 1\n    helper(u, n, x)\n")
    names = {"np": np, "OUTSIDE": OUTSIDE, "__name__": "model"}
    exec(compile(path.read_text(), path, "exec"), names)
    u, x = random_arrays((40, 40), 40)
    before = u.copy()
    with pytest.raises(yoke.StepError) as raised:
        yoke.step(names["advance"])(u, np.ones((40, 40), np.int32), x)
    assert str(raised.value).startswith(f"{path}:2: ")
    assert str(raised.value).endswith(line)
    assert REFUSED[line] in str(raised.value)
    assert_same_bits(u, before)


def add(a, b):
    a += b


def test_arrays_that_cannot_be_written_safely_are_refused():
    memory = np.zeros(30)
    cases = [
        (memory[1:], memory[:-1], "shares memory with b"),
        (np.broadcast_to(0.0, 30), memory, "read-only"),
        (np.lib.stride_tricks.as_strided(memory, (5, 5), (8, 8)), 1, "overlap each other"),
        (np.ma.zeros(30), memory, "not a MaskedArray"),
        (np.zeros(30, complex), 1, "not complex128"),
        (np.zeros((2, 2, 2, 2)), 1, "one to three dimensions"),
    ]
    for a, b, cause in cases:
        with pytest.raises(yoke.InputError, match=cause):
            yoke.step(add)(a, b)


def test_an_argument_that_is_also_hidden_in_a_list_is_refused():
    with pytest.raises(yoke.InputError, match="shares memory with an item of"):
        yoke.step(lambda u: add(u, 2 * OUTSIDE.arrays[0]))(OUTSIDE.arrays[0])


def test_arrays_on_different_teams_are_refused():
    a = yoke.zeros(30)
    yoke.set_devices("cpu/2")
    with pytest.raises(yoke.InputError, match="other arrays are on"):
        yoke.step(add)(a, yoke.zeros(30))


def test_an_axis_that_does_not_exist_is_numpys_error():
    with pytest.raises(np.exceptions.AxisError):
        yoke.step(lambda u: u.sum(axis=3))(np.zeros(5))


def test_a_refusal_that_the_function_catches_is_raised_all_the_same():
    def limit(u):
        with contextlib.suppress(ValueError):
            u[u > 0] = 0

    def delegate(u):
        with ThreadPoolExecutor() as pool:
            pool.submit(add, u, 1)

    with pytest.raises(yoke.StepError, match="use slices"):
        yoke.step(limit)(np.ones(5))
    with pytest.raises(yoke.StepError, match="another thread"):
        yoke.step(delegate)(np.ones(5))


def test_an_integer_that_does_not_fit_is_numpys_error():
    with pytest.raises(OverflowError):
        yoke.step(add)(np.zeros(5, np.uint8), 300)


def test_replacing_what_the_caller_holds_is_refused():
    def exchange(pair):
        pair.reverse()

    def rebind(state):
        state.u = state.u + 1

    with pytest.raises(yoke.StepError, match="cannot replace the items of pair"):
        yoke.step(exchange)(random_arrays(5, 5))
    with pytest.raises(yoke.StepError, match=r"cannot rebind state\.u"):
        yoke.step(rebind)(types.SimpleNamespace(u=np.zeros(5)))


def test_values_on_the_devices_cannot_be_kept():
    totals = []
    with pytest.raises(yoke.StepError, match="keeps a value on the devices in an item of totals"):
        yoke.step(lambda u: totals.append(u.sum()))(np.zeros(5))
    with pytest.raises(yoke.StepError, match="not in a SimpleNamespace"):
        yoke.step(lambda u: types.SimpleNamespace(total=u.sum()))(np.zeros(5))
    assert totals == []
    generator = yoke.step(lambda u: (u + shift for shift in range(2)))(np.zeros(5))
    with pytest.raises(yoke.StepError, match="was kept"):
        next(generator)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_stopping_test_does_not_pass_on_the_root_of_a_negative_number():
    with pytest.raises(yoke.Error, match="root of a negative"):
        yoke.step(lambda u: np.sqrt(u.sum())).run_until(lambda root: root < 1, -np.ones(5))


def test_a_stopping_test_must_be_of_a_total():
    step = yoke.step(lambda u: (u * 2, np.exp(u.sum())))
    with pytest.raises(yoke.StepError, match="must compare a total"):
        step.run_until(lambda result: result[0] > 0, np.zeros(5))
    with pytest.raises(yoke.StepError, match="depends on `exp`"):
        step.run_until(lambda result: result[1] > 0, np.zeros(5))


def test_an_array_is_not_used_while_its_step_runs():
    u = yoke.zeros((64, 64))
    with pytest.raises(yoke.InputError, match="cannot be used from a callback"):
        yoke.step(add).run(10**12, u, 1, progress=lambda _: np.asarray(u))
    assert np.asarray(u).min() == np.asarray(u).max() > 0
