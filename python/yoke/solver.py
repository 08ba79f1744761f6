"""Solves ∇·(k∇u) − σu = f in two or three dimensions, by conjugate gradients with a multigrid cycle."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from yoke import _core
from yoke._core import Field, Side, Team
from yoke.array import Array, asarray, team_of, zeros
from yoke.convert import as_count, as_float
from yoke.dlpack import tensor_of
from yoke.errors import InputError, NoSolution
from yoke.progress import Progress, ProgressChoice
from yoke.team import devices_lock

Spacing = float | Sequence[float] | Mapping[str, float]
Names = str | Iterable[str]

# Sources that were stored in a short type can balance only to its rounding.
_BALANCE_TOLERANCES = {"float16": 2.0**-10, "float32": 2.0**-21}


def _listed(names: Names) -> list[str]:
    listed = names.split(",") if isinstance(names, str) else list(names) if isinstance(names, Iterable) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f'axes are named by letters, as in "x,y", and x is the last; {names!r} names none')
    return [name.strip().lower() for name in listed if name.strip()]


def _sides(shape: tuple[int, ...], periodic: Names, zero_flux: Names) -> list[tuple[Side, Side]]:
    axes = "zyx"[-len(shape) :]
    sides = {axis + end: Side.fixed for axis in axes for end in "-+"}
    for kind, names in ((Side.periodic, periodic), (Side.zero_flux, zero_flux)):
        for name in _listed(names):
            for side in [name] if kind == Side.zero_flux and name in sides else [name + "-", name + "+"]:
                if side not in sides:
                    raise InputError(f"{kind.name} names {name!r}, but the axes are {', '.join(axes)}")
                if sides[side] not in (Side.fixed, kind):
                    raise InputError(f"axis {side[0]} cannot be both periodic and zero_flux")
                sides[side] = kind
    pairs = [(sides[axis + "-"], sides[axis + "+"]) for axis in axes]
    for axis, size, pair in zip(axes, shape, pairs, strict=True):
        if size <= pair.count(Side.fixed):
            raise InputError(f"the shape {shape} leaves no cell between the fixed ends of axis {axis}")
    return pairs


def _distances(spacing: Spacing, dimensions: int) -> list[float]:
    axes = "zyx"[-dimensions:]
    if isinstance(spacing, Mapping):
        if sorted(spacing) != sorted(axes):
            raise InputError(f"spacing names {', '.join(spacing)}, but the axes are {', '.join(axes)}")
        return [as_float(spacing[axis], "spacing") for axis in axes]
    distances = np.asarray(spacing)
    if distances.dtype.kind not in "iuf" or distances.shape not in ((), (dimensions,)):
        raise InputError(f"spacing is one number, or one for each of the {dimensions} axes, not {spacing!r}")
    return [float(distance) for distance in np.broadcast_to(distances, dimensions)]


def _where_it_lies(values: ArrayLike) -> Array | NDArray[Any]:
    """yoke's array for what is on a device, and NumPy's for the rest."""
    return asarray(values) if isinstance(values, Array) or tensor_of(values) else np.asanyarray(values)


class Poisson:
    """A solver for one shape and one set of coefficients, which repays its set-up over many solves."""

    def __init__(
        self,
        shape: Sequence[int],
        *,
        spacing: Spacing = 1.0,
        periodic: Names = (),
        zero_flux: Names = (),
        conductivity: ArrayLike | None = None,
        fixed: ArrayLike | None = None,
        screening: float = 0.0,
        remove_mean: bool = False,
        tol: float = 1e-8,
        max_iterations: int = 1000,
        balance_tol: float = 1e-10,
        team: Team | None = None,
    ) -> None:
        """The options are those of `solve`. `conductivity` and `fixed` are copied.

        Where nothing is fixed, f's sum counts as zero up to `balance_tol` times the sum of its magnitudes.
        """
        self.shape = tuple(shape)
        if len(self.shape) not in (2, 3):
            raise InputError(f"the solver takes 2D and 3D arrays, not the shape {self.shape}")
        self.team = team or team_of(conductivity, fixed)
        sides = _sides(self.shape, periodic, zero_flux)
        options = _core.SolverOptions()
        options.spacing = _distances(spacing, len(self.shape))
        options.screening = as_float(screening, "screening")
        options.remove_mean = bool(remove_mean)
        options.balance_tolerance = as_float(balance_tol, "balance_tol")
        options.tolerance = as_float(tol, "tol")
        options.max_iterations = as_count(max_iterations, "max_iterations")
        with devices_lock:
            k = None if conductivity is None else self._field(conductivity, "conductivity")
            mask = None if fixed is None else self._field(fixed, "fixed")
            self._solver = _core.Solver(self.team, self.shape, sides, options, k, mask)

    def solve(self, u: ArrayLike, rhs: ArrayLike | None = None, *, progress: ProgressChoice = None) -> Any:
        """Returns the solution, as `yoke.solve` does."""
        u = _where_it_lies(u)
        with devices_lock:
            self._solver.set_guess(self._field(u, "u"))
            self._solver.set_rhs(self._field(0.0 if rhs is None else rhs, "rhs"))
            try:
                with Progress(progress, self.team, "iterations") as report:
                    self._solver.solve(report)
            except NoSolution as error:
                raise NoSolution(f"{error} with remove_mean=True") from None
            is_single = u.dtype.kind == "f" and u.dtype.itemsize <= 4
            solution = zeros(self.shape, np.float32 if is_single else np.float64, self.team)
            self._solver.store_solution(solution.field)
        return solution if isinstance(u, Array) else np.asarray(solution)

    @property
    def iterations(self) -> int:
        """Those of the latest solve."""
        with devices_lock:
            return self._solver.iterations

    @property
    def error(self) -> float:
        """An estimate of the latest solution's greatest error in any cell."""
        with devices_lock:
            return self._solver.error

    def prepare(self) -> None:
        """On GPUs, compiles the fused kernels now and keeps them on disk. Otherwise only long solves do."""
        with devices_lock:
            self._solver.prepare()

    def explain(self) -> str:
        """The levels of the cycle, and how an iteration runs."""
        with devices_lock:
            return self._solver.explain()

    def _field(self, values: ArrayLike, name: str) -> Field:
        array = _where_it_lies(values)
        if array.shape not in (self.shape, ()):
            raise InputError(f"{name} has shape {array.shape}, but the problem has shape {self.shape}")
        if array.dtype.kind not in "biuf":
            raise InputError(f"{name} must hold real numbers, not {array.dtype}")
        if array.shape == () and not isinstance(array, np.ma.MaskedArray):
            constant = zeros(self.shape, team=self.team)
            if array != 0:
                constant[...] = array
            return constant.field
        is_unusual = array.dtype.kind == "f" and array.dtype.itemsize not in (4, 8)
        return asarray(array, np.float64 if is_unusual else None, self.team).field


def solve(
    u: ArrayLike,
    rhs: ArrayLike | None = None,
    *,
    spacing: Spacing = 1.0,
    periodic: Names = (),
    zero_flux: Names = (),
    conductivity: ArrayLike | None = None,
    fixed: ArrayLike | None = None,
    screening: float = 0.0,
    remove_mean: bool = False,
    tol: float = 1e-8,
    max_iterations: int = 1000,
    progress: ProgressChoice = None,
) -> Any:
    """Returns the solution of ∇·(k∇u) − σu = f, with the same bits on any devices.

    It is NumPy's array if `u` is on the host, and else yoke's. It is float32 if `u` is, and else float64.

    Args:
        u: The fixed values and the first guess, in 2D or 3D. It is not changed.
        rhs: f, which is 0 unless given.
        spacing: The distance between cells: one number, a tuple in NumPy's order, or `{"x": 0.1, "y": 0.2}`.
        periodic: The axes that wrap around, such as "x,y". x is the last axis.
        zero_flux: The sides that nothing crosses, such as "x,y-,z+". On other sides the outermost cells are fixed.
        conductivity: k, which is 1 unless given. A cell with 0 insulates, and keeps its value.
        fixed: Cells that are not 0 here keep their value.
        screening: σ.
        remove_mean: Subtracts f's mean where there would otherwise be no solution.
        tol: The error allowed in any cell, as a share of the solution's range.
        max_iterations: The most iterations.
        progress: Whether to show progress, or a function that is given the count of iterations now and then.

    Raises:
        NoSolution: The sources of a region in which nothing is fixed do not sum to zero.
        NotConverged: The solve stalled, or ran out of iterations.
    """
    u = _where_it_lies(u)
    rhs = None if rhs is None else _where_it_lies(rhs)
    return Poisson(
        u.shape,
        spacing=spacing,
        periodic=periodic,
        zero_flux=zero_flux,
        conductivity=conductivity,
        fixed=fixed,
        screening=screening,
        remove_mean=remove_mean,
        tol=tol,
        max_iterations=max_iterations,
        balance_tol=_BALANCE_TOLERANCES.get("" if rhs is None else rhs.dtype.name, 1e-10),
        team=team_of(u, rhs, conductivity, fixed),
    ).solve(u, rhs, progress=progress)
