"""The text that a GPU would get compiles, which needs NVRTC but no GPU."""

import numpy as np
import pytest

import yoke
from oracle import check, random_arrays
from step_cells_test import APPROXIMATE, EXACT, in_a_step, pairs, results_of
from step_totals_test import relax
from yoke import _core
from yoke.steps import program

ARCHITECTURE = 87  # which no other test has compiled for in this process


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """Has steps on the CPU compile for a GPU too. Gives a function that counts the kernels of a template."""
    monkeypatch.setenv("YOKE_CACHE_DIR", str(tmp_path))

    def compile_too(kernels, architectures):
        try:
            _core.compile_for_gpu(list(kernels), ARCHITECTURE)
        except yoke.Unavailable as error:
            if "needs NVRTC" in str(error):
                pytest.skip(str(error))
            raise

    monkeypatch.setattr(program, "compile_for_gpus", compile_too)
    return lambda name: sum(
        f"{name}<".encode() in path.read_bytes().partition(b" for %d" % ARCHITECTURE)[0][-40:]
        for path in tmp_path.glob("kernels/*")
    )


def test_a_stage_that_runs_alone_gets_its_own_fused_kernels(compiled):
    check(relax, *random_arrays((20, 30), dtype=np.float32), steps=1)
    assert (compiled("probe"), compiled("plain_sweep"), compiled("fused_rows")) == (1, 2, 2)


def test_every_kind_of_operand_compiles(compiled):
    def mix(u, flags, x, t):
        u[:, ::2, 1:] += np.where(flags[:, ::2, :-1], x[1:] * t, u[:, ::2, :-1] / np.linalg.norm(x))
        flags ^= u > u.max() / 3

    check(mix, *random_arrays((6, 7, 8)), np.ones((6, 7, 8), bool), *random_arrays(8), yoke.step_number)
    assert compiled("probe") == 3


@pytest.mark.parametrize(("names", "dtype"), [(EXACT, "int16"), (APPROXIMATE, "float32")], ids=["exact", "approximate"])
def test_every_ufunc_compiles(compiled, names, dtype):
    a, b = pairs(np.dtype(dtype), np.dtype(dtype))
    in_a_step(results_of(names, a, b), a, b)
    assert compiled("plain_sweep") == compiled("probe") > 0
