"""Runs a script on several ranks."""

import os
import subprocess
import sys
import textwrap

import pytest

from launcher import mpirun

needs_mpi = pytest.mark.skipif(os.environ.get("MPIEXEC") == "", reason="this build has no MPI")


def on_ranks(ranks, script, folder, *, fails=False):
    """Returns all that the ranks print. The script starts with `np` and `yoke` imported."""
    (folder / "script.py").write_text("import numpy as np\nimport yoke\n" + textwrap.dedent(script))
    command = [*map(str, mpirun(ranks)), sys.executable, "-B", "script.py"]
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": {**os.environ, "PYTHONPATH": search_path}}
    result = subprocess.run(command, cwd=folder, text=True, timeout=120, check=False, **options)
    assert (result.returncode != 0) == fails, result.stdout
    return result.stdout
