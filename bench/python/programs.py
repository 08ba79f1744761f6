"""The benchmark's steps, as plain NumPy. They do what those of `yoke bench fusion` with the same names do."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


def jacobi(u: Any) -> None:
    """Five points."""
    u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])


def fdtd(ex: Any, ey: Any, hz: Any, t: Any) -> None:
    """PolyBench's fdtd-2d."""
    ey[0, :] = t
    ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
    ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
    hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def yee(ex: Any, ey: Any, ez: Any, hx: Any, hy: Any, hz: Any) -> None:
    """Maxwell's equations between conducting walls."""
    dt = 0.5
    here: tuple[slice, ...]
    here, z, y, x = np.s_[:-1, :-1, :-1], np.s_[1:, :-1, :-1], np.s_[:-1, 1:, :-1], np.s_[:-1, :-1, 1:]
    hx[here] -= dt * ((ez[y] - ez[here]) - (ey[z] - ey[here]))
    hy[here] -= dt * ((ex[z] - ex[here]) - (ez[x] - ez[here]))
    hz[here] -= dt * ((ey[x] - ey[here]) - (ex[y] - ex[here]))
    here = np.s_[1:-1, 1:-1, :-1]
    ex[here] += dt * ((hz[here] - hz[1:-1, :-2, :-1]) - (hy[here] - hy[:-2, 1:-1, :-1]))
    here = np.s_[1:-1, :-1, 1:-1]
    ey[here] += dt * ((hx[here] - hx[:-2, :-1, 1:-1]) - (hz[here] - hz[1:-1, :-1, :-2]))
    here = np.s_[:-1, 1:-1, 1:-1]
    ez[here] += dt * ((hy[here] - hy[:-1, 1:-1, :-2]) - (hx[here] - hx[:-1, :-2, 1:-1]))


def laplacian(a: Any) -> Any:
    """On a periodic grid."""
    along_x, along_y = np.roll(a, 1, 2) + np.roll(a, -1, 2), np.roll(a, 1, 1)
    return (along_x + along_y + np.roll(a, -1, 1) + np.roll(a, 1, 0) + np.roll(a, -1, 0) - 6 * a) / 6


def gray_scott(u: Any, v: Any, feed: float = 0.01, kill: float = 0.05, dt: float = 2.0) -> None:
    """Two coupled fields."""
    reaction = u * v * v
    u += (0.2 * laplacian(u) + (-reaction + feed * (1 - u))) * dt
    v += (0.1 * laplacian(v) + (reaction - (feed + kill) * v)) * dt


def runge_kutta(u: Any, dt: float) -> None:
    """Five stages: four slopes of the heat equation, and a wall."""

    def slope(a: Any) -> Any:
        return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a

    k1 = slope(u)
    k2 = slope(u + dt / 2 * k1)
    k3 = slope(u + dt / 2 * k2)
    k4 = slope(u + dt * k3)
    u += dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    u[0, :] = 0


class Program(NamedTuple):
    """A step, and the arrays that it is timed on."""

    function: Callable[..., None]
    arrays: int
    dtype: str
    gpu_shape: tuple[int, ...]
    cpu_shape: tuple[int, ...]


PROGRAMS = {
    "jacobi": Program(jacobi, 1, "float32", (16384, 16384), (4096, 4096)),
    "fdtd": Program(fdtd, 3, "float64", (8192, 8192), (4096, 4096)),
    "yee": Program(yee, 6, "float32", (512, 512, 512), (256, 256, 256)),
    "gray_scott": Program(gray_scott, 2, "float64", (512, 512, 512), (192, 192, 192)),
}
