"""fdtd-2d in other libraries, each written as its documentation advises.

Each takes the three arrays, and returns a function that does so many steps and waits for them.
"""

import functools
from collections.abc import Callable
from typing import Any

Run = Callable[[int], object]


def functional_fdtd(pad: Any, where: Any, is_first_row: Any, t: Any, ex: Any, ey: Any, hz: Any) -> Any:
    """Both GPU compilers fuse whole new arrays better than assignments to slices."""
    ey = where(is_first_row, t, ey - pad(0.5 * (hz[1:, :] - hz[:-1, :]), ((1, 0), (0, 0))))
    ex = ex - pad(0.5 * (hz[:, 1:] - hz[:, :-1]), ((0, 0), (1, 0)))
    return ex, ey, hz - pad(0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]), ((0, 1), (0, 1)))


def with_torch(arrays: list[Any]) -> Run:
    """One step under torch.compile."""
    import torch

    def pad(array: Any, widths: Any) -> Any:
        return torch.nn.functional.pad(array, (*widths[1], *widths[0]))

    is_first_row = (torch.arange(len(arrays[0])) == 0)[:, None].cuda()
    step = torch.compile(functools.partial(functional_fdtd, pad, torch.where, is_first_row))
    fields, times = [torch.from_numpy(array).cuda() for array in arrays], torch.arange(4096.0).double().cuda()

    def run(steps: int) -> None:
        for t in range(steps):
            fields[:] = step(times[t], *fields)
        torch.cuda.synchronize()

    return run


def with_jax(arrays: list[Any]) -> Run:
    """The whole loop under jax.jit, with its buffers donated."""
    import jax

    jax.config.update("jax_enable_x64", True)
    is_first_row = (jax.numpy.arange(len(arrays[0])) == 0)[:, None]

    def loop(steps: int, fields: Any) -> Any:
        step = functools.partial(functional_fdtd, jax.numpy.pad, jax.numpy.where, is_first_row)
        return jax.lax.fori_loop(0, steps, lambda t, fields: step(t, *fields), fields, unroll=2)

    compiled = jax.jit(loop, static_argnums=0, donate_argnums=1)
    state = [tuple(map(jax.numpy.asarray, arrays))]
    return lambda steps: state.append(jax.block_until_ready(compiled(steps, state.pop())))


def with_numba(arrays: list[Any]) -> Run:
    """Loops over cells, with the rows in parallel."""
    import numba

    def loops(steps: int, ex: Any, ey: Any, hz: Any) -> None:
        rows, columns = hz.shape
        for t in range(steps):
            ey[0, :] = t
            for y in numba.prange(rows):
                for x in range(columns if y > 0 else 0):
                    ey[y, x] -= 0.5 * (hz[y, x] - hz[y - 1, x])
                for x in range(1, columns):
                    ex[y, x] -= 0.5 * (hz[y, x] - hz[y, x - 1])
            for y in numba.prange(rows - 1):
                for x in range(columns - 1):
                    hz[y, x] -= 0.7 * (ex[y, x + 1] - ex[y, x] + ey[y + 1, x] - ey[y, x])

    compiled, fields = numba.njit(loops, parallel=True), [array.copy() for array in arrays]
    return lambda steps: compiled(steps, *fields)


def with_devito(arrays: list[Any]) -> Run:
    """One operator, with OpenMP, that keeps one time level. It has no driven row, and reads zeros beyond the walls."""
    import devito

    devito.configuration["log-level"] = "ERROR"
    grid = devito.Grid(shape=arrays[0].shape, dtype=arrays[0].dtype.type)
    (y, x), t = grid.dimensions, grid.stepping_dim
    ex, ey, hz = fields = [
        devito.TimeFunction(name=name, grid=grid, space_order=1, save=devito.Buffer(1)) for name in ("ex", "ey", "hz")
    ]
    for field, array in zip(fields, arrays, strict=True):
        field.data[:] = array
    equations = [
        devito.Eq(ey.forward, ey - 0.5 * (hz - hz[t, y - 1, x])),
        devito.Eq(ex.forward, ex - 0.5 * (hz - hz[t, y, x - 1])),
        devito.Eq(hz.forward, hz - 0.7 * (ex[t + 1, y, x + 1] - ex.forward + ey[t + 1, y + 1, x] - ey.forward)),
    ]
    operator = devito.Operator(equations, language="openmp")
    return lambda steps: operator.apply(time_m=0, time_M=steps - 1)


ON_GPUS = {"torch": with_torch, "jax": with_jax}
ON_CPUS = {"numba": with_numba, "devito": with_devito}
