"""yoke.solve beside a direct solve of the same equations, and beside the command."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yoke


def direct_solve(u, rhs, spacing, periodic, zero_flux, conductivity, fixed, screening):
    """Writes the equations out cell by cell."""
    axes = "zyx"[-u.ndim :]
    keeps = (fixed != 0) | (conductivity == 0)
    for axis, name in enumerate(axes):
        for index, end in ((0, "-"), (-1, "+")):
            np.moveaxis(keeps, axis, 0)[index] |= name not in periodic and name + end not in zero_flux
    matrix = np.zeros(u.shape * 2)
    for cell in np.ndindex(u.shape):
        matrix[cell + cell] = 1 if keeps[cell] else -screening
        for axis, step in itertools.product(range(u.ndim), (-1, 1)):
            index = cell[axis] + step
            if not keeps[cell] and (axes[axis] in periodic or 0 <= index < u.shape[axis]):
                other = (*cell[:axis], index % u.shape[axis], *cell[axis + 1 :])
                a, b = conductivity[cell], conductivity[other]
                weight = 2 * a * b / (a + b) / spacing[axis] ** 2
                matrix[cell + other] += weight
                matrix[cell + cell] -= weight
    return np.linalg.solve(matrix.reshape(u.size, -1), np.where(keeps, u, rhs).ravel()).reshape(u.shape)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(5, 10, 3) if seed % 2 else rng.integers(12, 28, 2))
    periodic = [axis for axis in "zyx"[-len(shape) :] if rng.random() < 0.35]
    open_sides = [axis + end for axis in "zyx"[-len(shape) :] for end in "-+" if axis not in periodic]
    return {
        "u": rng.normal(size=shape),
        "rhs": rng.normal(size=shape),
        "spacing": tuple(rng.uniform(0.5, 2, len(shape))),
        "periodic": periodic,
        "zero_flux": [side for side in open_sides if rng.random() < 0.5],
        "conductivity": rng.uniform(0.1, 10, shape) * (rng.random(shape) > 0.05),
        "fixed": (rng.random(shape) < 0.03) * rng.choice([256, -1, 0.25]),
        "screening": rng.uniform(0.01, 0.1),
    }


@pytest.mark.parametrize("seed", range(6))
def test_random_problems_are_solved_to_the_same_bits_on_any_devices(team, seed):
    problem = random_problem(seed)
    solution = yoke.solve(**problem)
    assert_array_equal(problem["u"], random_problem(seed)["u"])
    expected = direct_solve(**problem)
    assert_allclose(solution, expected, rtol=0, atol=1e-8 * np.ptp(expected))
    yoke.set_devices("cpu/2")
    assert_array_equal(yoke.solve(**problem), solution)


@pytest.mark.skipif(not os.environ.get("YOKE_COMMAND"), reason="YOKE_COMMAND does not name the command")
def test_the_command_gives_the_same_bits(tmp_path):
    u, rhs = np.random.default_rng(0).normal(size=(2, 40, 51)).astype("f4")
    np.save(tmp_path / "u.npy", u)
    np.save(tmp_path / "f.npy", rhs)
    words = "solve u.npy --rhs f.npy --periodic x --zero-flux y+ --spacing x=0.5,y=0.25 --devices cpu -o out.npy"
    subprocess.run([os.environ["YOKE_COMMAND"], *words.split()], cwd=tmp_path, check=True)
    solution = yoke.solve(u, rhs, periodic="x", zero_flux="y+", spacing={"x": 0.5, "y": 0.25})
    assert_array_equal(solution, np.load(tmp_path / "out.npy"), strict=True)


@pytest.mark.parametrize("dtype", ["?", "i1", "i2", "u4", "i8", "f2", "f4", ">f8"])
def test_any_type_gives_what_doubles_give(team, dtype):
    u = np.random.default_rng(1).integers(-3, 4, (17, 14)).astype(dtype).T
    expected = yoke.solve(u.astype("f8"), rhs=np.full(u.shape, 2.0))
    expected = expected.astype("f4") if dtype in ("f2", "f4") else expected
    assert_array_equal(yoke.solve(u, rhs=2), expected, strict=True)


def test_a_solver_is_used_again_on_arrays_that_stay_on_the_devices(team):
    rng = np.random.default_rng(2)
    k = rng.uniform(1, 2, (30, 33))
    solver = yoke.Poisson(k.shape, conductivity=yoke.asarray(k), zero_flux="x")
    for rhs in (rng.random(k.shape), None):
        u = rng.random(k.shape)
        solution = solver.solve(yoke.asarray(u), rhs)
        assert solution.team == team
        assert_array_equal(solution, yoke.solve(u, rhs, conductivity=k, zero_flux="x"))
        assert solver.iterations > 1
        assert 0 < solver.error < 1e-8 * np.ptp(np.asarray(solution))
    assert "(30, 33)" in solver.explain()


def test_sources_must_balance_to_their_types_rounding():
    rhs = np.random.default_rng(3).normal(size=(16, 16))
    with pytest.raises(yoke.NoSolution, match="remove_mean=True"):
        yoke.solve(np.zeros_like(rhs), rhs, periodic="x,y")
    expected = yoke.solve(np.zeros_like(rhs), rhs, periodic="x,y", remove_mean=True)
    assert_allclose(
        yoke.solve(np.zeros_like(rhs), (rhs - rhs.mean()).astype("f4"), periodic="x,y"), expected, atol=1e-4
    )


def test_no_answer_is_better_than_a_wrong_one():
    with pytest.raises(yoke.NotConverged):
        yoke.solve(np.zeros((90, 90)), 1, max_iterations=1)
    for spacing in (1e30, 1e-30):
        with pytest.raises(yoke.Error, match="float32 cannot hold"):
            yoke.solve(np.zeros((9, 9), "f4"), 1, spacing=spacing)


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"u": np.zeros(9)}, "2D and 3D"),
        ({"u": np.zeros((2, 9))}, "no cell between the fixed ends of axis y"),
        ({"u": np.full((8, 9), np.nan)}, "u holds NaN"),
        ({"rhs": np.inf}, "rhs holds NaN or infinity"),
        ({"rhs": np.zeros((9, 8))}, r"rhs has shape \(9, 8\)"),
        ({"rhs": np.zeros((8, 9), complex)}, "real numbers"),
        ({"rhs": np.ma.masked_all((8, 9))}, "mask"),
        ({"conductivity": -1}, "conductivity"),
        ({"periodic": "z"}, "periodic names 'z'"),
        ({"periodic": "x-"}, "periodic names 'x-'"),
        ({"periodic": True}, "named by letters"),
        ({"periodic": [0]}, "named by letters"),
        ({"periodic": "x", "zero_flux": "x+"}, "both"),
        ({"spacing": (1, 2, 3)}, "each of the 2 axes"),
        ({"spacing": {"x": 1}}, "the axes are y, x"),
        ({"spacing": 0}, "spacing"),
        ({"tol": "1"}, "tol must be a number"),
        ({"screening": np.ones((9, 9))}, "screening must be a number, not an array of shape"),
        ({"max_iterations": 1.5}, "max_iterations must be a whole number"),
        ({"rhs": np.ma.masked}, "mask"),
        ({"screening": -1}, "screening"),
        ({"tol": np.nan}, "tolerance"),
    ],
)
def test_bad_input_is_named(options, saying):
    with pytest.raises(yoke.InputError, match=saying):
        yoke.solve(**{"u": np.zeros((8, 9)), **options})


def test_ctrl_c_stops_a_solve_and_leaves_the_solver_sound(team):
    solver, guess = yoke.Poisson((60, 60)), np.zeros((60, 60))
    with pytest.raises(KeyboardInterrupt):
        solver.solve(guess, 1, progress=lambda _: signal.raise_signal(signal.SIGINT))
    assert solver.iterations == 1
    assert_array_equal(solver.solve(guess, 1), yoke.solve(guess, 1))


def test_other_threads_run_during_a_solve():
    solving = threading.Event()

    def where_the_main_thread_is():
        assert solving.wait(60)
        return traceback.extract_stack(sys._current_frames()[threading.main_thread().ident])[-1].line

    with ThreadPoolExecutor() as pool:
        seen = pool.submit(where_the_main_thread_is)
        yoke.solve(yoke.zeros((2000, 2000)), 1, progress=lambda _: solving.set())
    assert seen.result() == "self._solver.solve(report)"
