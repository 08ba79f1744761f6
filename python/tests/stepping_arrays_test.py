"""Arrays that steps have moved between layouts, in files, in the solver and in other libraries' hands."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke


def staggered(p, vx, vy):
    vx[:, 1:-1] -= 0.3 * (p[:, 1:] - p[:, :-1])
    vy[1:-1] -= 0.3 * (p[1:] - p[:-1])
    p -= 0.3 * (vx[:, 1:] - vx[:, :-1] + vy[1:] - vy[:-1])


wave = yoke.step(staggered)


def after(steps):
    rng = np.random.default_rng(0)
    state = {"p": rng.random((30, 41)), "vx": rng.random((30, 42)), "vy": rng.random((31, 41))}
    for _ in range(steps):
        staggered(**state)
    return state


def on_devices(state):
    return {name: yoke.asarray(cells) for name, cells in state.items()}


def test_a_run_resumes_to_the_same_bits_on_other_devices(team, tmp_path):
    state, series = on_devices(after(0)), yoke.TimeSeries(tmp_path / "run.xdmf")
    for done in (5, 10):
        wave.run(5, **state)
        series.save(done, {"p": state["p"]})
        yoke.save_checkpoint(tmp_path / "run.h5", state, done)
    with h5py.File(tmp_path / "run.000001.h5") as frame:
        assert_array_equal(frame["p"][:], after(10)["p"])

    for choice in (team, "cpu/2"):
        yoke.set_devices(choice)
        state = on_devices(after(3))
        wave(**state)
        wave.run(17 - yoke.load_checkpoint(tmp_path / "run.h5", state).step, **state)
        for name, expected in after(17).items():
            assert_array_equal(state[name], expected)


def test_steps_and_solves_alternate(team):
    state, expected = on_devices(after(0)), after(0)
    poisson = yoke.Poisson(state["p"].shape, screening=1)
    for _ in range(3):
        wave(**state)
        staggered(**expected)
        state["p"] = poisson.solve(state["p"], state["p"])
        expected["p"] = poisson.solve(expected["p"], expected["p"])
    assert_array_equal(np.from_dlpack(state["p"], device="cpu"), expected["p"])


def test_a_step_waits_for_parts_to_be_given_back_and_then_sees_their_changes():
    yoke.set_devices("cpu/3")
    state, expected = on_devices(after(0)), after(1)
    wave(**state)
    borrowed = [np.from_dlpack(part) for part in state["p"].parts()]
    with pytest.raises(yoke.InputError, match="borrowed"):
        wave(**state)
    while borrowed:
        borrowed.pop()[...] *= 2
    wave(**state)
    expected["p"] *= 2
    staggered(**expected)
    assert_array_equal(state["p"], expected["p"])


def test_a_step_that_depends_on_the_time_goes_on_from_its_first_step():
    def drive(u, first, step):
        u[0] = np.sin(0.1 * (first + step))
        u[1:] += 0.5 * (u[:-1] - u[1:])

    u, expected = yoke.zeros(50), np.zeros(50)
    for first in (0, 20):
        yoke.step(drive).run(20, u, first, yoke.step_number)
    for step in range(40):
        drive(expected, 0, step)
    assert_array_equal(u, expected)
