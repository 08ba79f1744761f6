"""Whole programs, written as NumPy's users write them."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, check, random_arrays
from ranks import needs_mpi, on_ranks

T = yoke.step_number
MACHINE = """\
     GPU0 GPU1 GPU2 GPU3
GPU0  X   NV2  SYS  SYS
GPU1 NV2   X   SYS  SYS
GPU2 SYS  SYS   X   NV2
GPU3 SYS  SYS  NV2   X
"""


def fdtd(ex, ey, hz, signal, t):
    ey[0, :] = signal[t]
    ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
    ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
    hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def jacobi(u):
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def heat_3d(u):
    inner = u[1:-1, 1:-1, 1:-1]
    along_x = u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
    inner += 0.1 * (
        u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1] + along_x - 6 * inner
    )


def laplacian(a):
    return sum(np.roll(a, shift, axis) for axis in range(a.ndim) for shift in (1, -1)) - 2 * a.ndim * a


def gray_scott(u, v, feed, kill):
    reaction = u * v**2
    du, dv = 0.2 * laplacian(u) - reaction + feed * (1 - u), 0.1 * laplacian(v) + reaction - (feed + kill) * v
    u += du / 4
    v += dv / 4


def life(cells):
    neighbours = sum(np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx)
    cells[:] = (neighbours % 7 == 3) | (cells & (neighbours == 2))


def leapfrog(u, old, speed, t):
    new = 2 * u - old + speed * laplacian(u)
    new[7, 9] += math.sin(0.3 * t) * np.exp(-(((t - 5) / 3) ** 2))
    old[:] = u
    u[:] = new


def runge_kutta(u, dt):
    def slope(a):
        return -a * (np.roll(a, -1) - np.roll(a, 1)) / 2 + 0.1 * laplacian(a)

    k1 = slope(u)
    k2 = slope(u + dt / 2 * k1)
    k3 = slope(u + dt / 2 * k2)
    k4 = slope(u + dt * k3)
    u += dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def staggered_waves(h, u, v, damping):
    u[:, 1:-1] -= 0.1 * np.diff(h, axis=1) * damping[:, None]
    v[:-1] -= 0.1 * (h - np.roll(h, 1, axis=0))
    v[-1] = v[0]
    h -= 0.1 * (u[:, 1:] - u[:, :-1] + v[1:] - v[:-1])


def ghost_cells(u):
    u[:2] = u[-4:-2]
    u[-2:] = u[2:4]
    u[:, :2] = u[:, 3:1:-1]
    u[:, -2:] = u[:, -3, None]
    u[0, 0] = 0.5 * (u[0, 1] + u[1, 0])
    u[2:-2, 2:-2] += 0.1 * (u[4:, 2:-2] - u[:-4, 2:-2] + u[2:-2, :-4] - u[3:-1, 4:])


def red_black(u, f):
    n, m = u.shape
    for y, x in ((1, 1), (2, 2), (1, 2), (2, 1)):
        around = u[y - 1 : n - 2 : 2, x : m - 1 : 2] + u[y + 1 : n : 2, x : m - 1 : 2]
        around += u[y : n - 1 : 2, x - 1 : m - 2 : 2] + u[y : n - 1 : 2, x + 1 : m : 2]
        u[y:-1:2, x:-1:2] = (around - f[y:-1:2, x:-1:2]) / 4


def projection(u, v, p, sweeps):
    divergence = np.zeros(p.shape)
    divergence[1:-1, 1:-1] = u[1:-1, 2:] - u[1:-1, :-2] + v[2:, 1:-1] - v[:-2, 1:-1]
    for _ in range(sweeps):
        before = p.copy()
        jacobi(p)
        p[1:-1, 1:-1] -= divergence[1:-1, 1:-1] / 8
        p[1:-1, 0] = (before[1:-1, -1] + before[1:-1, 1]) / 2
        p[0], p[-1] = p[1], 0
    u[:, 1:-1] -= p[:, 2:] - p[:, :-2]
    v[1:-1] -= p[2:] - p[:-2]


def limited_fluxes(padded, out):
    curvature = 4 * padded[1:-1, 1:-1] - padded[2:, 1:-1] - padded[:-2, 1:-1] - padded[1:-1, 2:] - padded[1:-1, :-2]
    flux = np.diff(curvature[:, 1:-1], axis=0)
    flux = np.where(flux * np.diff(padded[1:-1, 2:-2], axis=0) > 0, 0, flux)
    out[...] = np.clip(padded[2:-2, 2:-2] - 0.1 * np.diff(flux, axis=0), -0.9, 0.9)


def padded_blur(u):
    for mode in ("constant", "edge", "wrap", "reflect"):
        wide = np.pad(u, 1, mode)
        u[:] = (wide[:-2, :-2] + wide[2:, 2:] + wide[1:-1, 1:-1]) / 3


def along_each_axis(u):
    for axis, slope in enumerate(np.gradient(u, 2.0, 3.0)):
        line = np.moveaxis(u, axis, 0)
        line += 0.1 * (np.concatenate([line[-1:], line[:-1]]) - line) - 0.1 * slope.swapaxes(0, axis)
    np.flip(u.T)[1:] -= divmod(np.flip(u).T[:-1], 0.25)[1]


def far_cells(u):
    u[:3] = u[20:23] - u[40, 3]
    u[:] = np.roll(u, 19, axis=1)


def streaming(f):
    for k, shift in enumerate([(0, 1), (1, 0), (0, -1), (-1, 0)]):
        f[k] = np.roll(f[k], shift, (0, 1))
    density = f[0] + f[1] + f[2] + f[3]
    for k in range(4):
        f[k] += 0.6 * (density / 4 - f[k])


GRID = (45, 76)
PROGRAMS = {
    fdtd: [*random_arrays(GRID, GRID, GRID, 20), T],
    jacobi: random_arrays(GRID, dtype=np.float32),
    heat_3d: random_arrays((14, 19, 37), dtype=np.float32),
    gray_scott: [*random_arrays(GRID, GRID), 0.03, 0.06],
    life: [random_arrays(GRID, dtype=np.uint8)[0] % 2],
    leapfrog: [*(0.1 * each for each in random_arrays(GRID, GRID, GRID)), T],
    runge_kutta: [*random_arrays(301), 0.1],
    staggered_waves: random_arrays((40, 50), (40, 51), (41, 50), 40),
    ghost_cells: random_arrays(GRID),
    red_black: random_arrays(GRID, GRID),
    projection: [*random_arrays(GRID, GRID, GRID), 9],
    limited_fluxes: random_arrays((44, 54), (40, 50)),
    padded_blur: random_arrays(GRID),
    along_each_axis: random_arrays(GRID, dtype=np.float32),
    far_cells: random_arrays(GRID),
    streaming: random_arrays((4, 20, 28)),
}


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_a_program_has_numpys_bits(team, program, depth):
    check(program, *PROGRAMS[program], steps=7, depth=depth)


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)
def test_numpys_own_arrays_are_updated_in_place_on_a_simulated_machine(program, tmp_path):
    (tmp_path / "machine.txt").write_text(MACHINE)
    yoke.set_devices(f"sim:{tmp_path}/machine.txt")
    check(program, *PROGRAMS[program], on_devices=False)


@needs_mpi
@pytest.mark.parametrize("choice", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_same_programs_span_ranks(choice, tmp_path):
    script = f"""
        from oracle import check
        import step_programs_test as programs
        import step_totals_test as totals
        team = yoke.set_devices("{choice}")
        for name in ("fdtd", "gray_scott", "staggered_waves", "projection", "far_cells"):
            program = getattr(programs, name)
            check(program, *programs.PROGRAMS[program], depth=2)
        programs.test_steps_on_arrays_of_other_shapes_take_turns(team)
        totals.test_a_total_feeds_later_stages(team)
        totals.test_a_run_stops_at_the_very_step(team, 4)
        print("equal on", team.ranks)
    """
    assert on_ranks(2, script, tmp_path).count("equal on") == 2


@pytest.mark.parametrize("page", ["python-steps", "python-tutorial"])
def test_the_samples_of_the_docs_run(one_device, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (Path(__file__).resolve().parents[2] / f"docs/{page}.md").read_text()
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)), {})
    assert sorted(path.name for path in tmp_path.glob("*.png")) == sorted(re.findall(r"images/(\w+\.png)", text))


def test_a_loop_of_sweeps_stays_a_loop():
    text = str(yoke.step(projection).explain(*random_arrays(GRID, GRID, GRID), 50))
    assert re.search("(49|50) times", text)
    assert text.count(" on [") < 15


def test_coupled_fields_and_their_temporaries_are_one_stage():
    assert str(yoke.step(gray_scott).explain(*PROGRAMS[gray_scott])).count(" on [") == 1


def test_steps_share_a_pass(team):
    assert yoke.step(fdtd, depth=4).explain(*PROGRAMS[fdtd]).depth == 4


def test_a_long_chain_is_parted_into_kernels(team):
    def polynomial(u):
        value = u.copy()
        for k in range(150):
            value = value * u + 1 / (k + 1)
        u[:] = value / 8

    check(polynomial, *random_arrays(GRID))


def test_steps_on_arrays_of_other_shapes_take_turns(team):
    h, u, v, damping = expected = [each.copy() for each in PROGRAMS[staggered_waves]]
    arrays = [yoke.asarray(each) for each in expected]
    waves, smooth = yoke.step(staggered_waves), yoke.step(jacobi)
    for _ in range(2):
        waves(*arrays)
        smooth(arrays[0])
        staggered_waves(h, u, v, damping)
        jacobi(h)
    for actual, wanted in zip(arrays, expected, strict=True):
        assert_same_bits(actual, wanted)


@pytest.mark.parametrize("join", [np.stack, None])
def test_eulers_equations_with_their_fluxes_in_one_array(team, join):
    def lax_friedrichs(state):
        density, momentum, energy = state
        pressure = 0.4 * (energy - 0.5 * momentum**2 / density)
        rows = [momentum, momentum**2 / density + pressure, (energy + pressure) * momentum / density]
        flux = join(rows) if join else np.array(rows)
        state[:, 1:-1] = 0.5 * (state[:, 2:] + state[:, :-2]) - 0.01 * (flux[:, 2:] - flux[:, :-2])

    check(lax_friedrichs, 2 + random_arrays((3, 50))[0])
