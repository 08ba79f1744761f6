"""Installs the Python package in fresh environments: from the checkout, from a git URL and from a wheel."""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

from launcher import mpirun

ROOT = Path(__file__).resolve().parents[2]

# With the `ci` preset's commands, in a folder as deep as its own, most files come from ccache.
AS_THE_CI_PRESET = {"CC": "cc", "CXX": "c++", "CUDAARCHS": "90-real", "CMAKE_ARGS": "-DYOKE_WARNINGS_AS_ERRORS=ON"}

PROGRAM = """
    import numpy as np
    import yoke

    team = yoke.set_devices("cpu/2")
    ramp = np.tile(np.arange(40.0), (30, 1))
    guess = ramp.copy()
    guess[1:-1, 1:-1] = 0
    yoke.save("u.h5", yoke.solve(guess))
    assert np.allclose(yoke.load("u.h5"), ramp, atol=1e-5)

    @yoke.step
    def smooth(u):
        u[1:-1] = 0.5 * (u[2:] + u[:-2])

    expected = guess.copy()
    smooth.__wrapped__(expected)
    smooth(guess)
    assert (guess == expected).all()
    print(f"solved on {team.ranks} with {yoke.__version__} in {yoke.__file__}")
"""

# Has a step compiled for a GPU that is not there, and prints the libraries that did it.
COMPILING_FOR_A_GPU = """
import yoke
yoke._core.architectures_of = lambda team: [90]
exec(open("program.py").read())
print(open("/proc/self/maps").read())
"""

# What every desktop and server system has.
SYSTEM_LIBRARIES = r"(ld-linux.*|lib(c|m|dl|rt|pthread|z|gcc_s|stdc\+\+|udev|cap))\.so"


class InstalledTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="yoke-pip-")))
        self.bin = self.folder / "env/bin"
        build = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="build-pip-", dir=ROOT)))
        self.environment = {**os.environ, **AS_THE_CI_PRESET, "SKBUILD_BUILD_DIR": build.name}
        self.environment["YOKE_CACHE_DIR"] = str(self.folder / "cache")
        self.environment.pop("PYTHONPATH", None)
        (self.folder / "program.py").write_text(textwrap.dedent(PROGRAM))
        self.output(sys.executable, "-m", "venv", "env")

    def output(self, *words, fails=False, **variables):
        options = {"cwd": self.folder, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        result = subprocess.run(list(map(str, words)), env=self.environment | variables, check=False, **options)
        self.assertEqual(result.returncode != 0, fails, result.stdout)
        return result.stdout

    def install(self, *what):
        """Then runs a program and the command with no compiler on the PATH, and returns the package's folder."""
        self.output(self.bin / "pip", "install", *what)
        said = self.output(self.bin / "python", "program.py", PATH=str(self.bin))
        version, file = re.search(r"solved on 1 with (\S+) in (.*)", said).groups()
        self.assertTrue(Path(file).is_relative_to(self.folder), file)
        self.assertIn(f"Version: {version}\n", self.output(self.bin / "pip", "show", "yoke-gpu"))
        self.assertIn(version, self.output("yoke", "--version", PATH=str(self.bin)))
        self.assertIn("Converged", self.output("yoke", "solve", "u.h5", "-o", "v.npy", PATH=str(self.bin)))
        self.assertIn("absent.npy", self.output(self.bin / "yoke", "solve", "absent.npy", "-o", "v.npy", fails=True))
        return Path(file).parent

    def on_two_ranks(self, fails=False):
        return self.output(*mpirun(2), self.bin / "python", "program.py", fails=fails)


class FromSource(InstalledTest):
    def test_the_checkout_takes_the_sites_mpi_and_has_type_stubs(self):
        package = self.install(ROOT)
        self.assertEqual(self.on_two_ranks().count("solved on 2"), 2)
        self.assertNotIn(str(ROOT), self.output("readelf", "-d", package / "_core.abi3.so"))
        self.assertTrue((package / "lib/yoke/libyoke_nvshmem.so").exists())
        self.assertTrue((package / "py.typed").exists())
        self.assertIn("class Topology", (package / "_core.pyi").read_text())

    def test_a_git_url_without_cuda(self):
        commit = self.output("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        self.install(f"git+{ROOT.as_uri()}@{commit}", "--config-settings=cmake.define.YOKE_WITH_CUDA=OFF")
        said = self.output(self.bin / "python", "-c", "import yoke; yoke.devices('cuda')", fails=True)
        self.assertRegex(said, "Unavailable: .*build")


class FromAWheel(InstalledTest):
    def test_it_needs_nothing_else_and_passes_the_packages_tests(self):
        self.output(ROOT / "scripts/wheel", self.folder)
        (wheel,) = self.folder.glob("yoke_gpu-*-abi3-manylinux*.whl")
        (self.folder / "oldest.txt").write_text("llvmlite==0.45.0\nnumpy==2.2.5\nnvidia-cuda-nvrtc==13.0.88")
        package = self.install(f"{wheel}[cuda]", "--constraint=oldest.txt", "h5py", "mpi4py", "pytest")

        for binary in (package / "_core.abi3.so", package / "bin/yoke", package / "bin/yoke-bench"):
            for library in re.findall(r"=> (.*) \(", self.output("ldd", binary)):
                if not Path(library).is_relative_to(self.folder):
                    self.assertRegex(Path(library).name, SYSTEM_LIBRARIES)
            run_path = re.search(r"r(?:un)?path: \[(.*)\]", self.output("readelf", "-d", binary))[1]
            folders = run_path.replace("$ORIGIN", str(binary.parent)).split(":")
            self.assertTrue(any(Path(folder, "libnvrtc.so.13").exists() for folder in folders), run_path)

        loaded = set(re.findall(r"/\S*libnvrtc\S*", self.output(self.bin / "python", "-c", COMPILING_FOR_A_GPU)))
        self.assertEqual([Path(library).parent for library in loaded], [package.parent / "nvidia/cu13/lib"] * 2)

        self.assertRegex(self.on_two_ranks(fails=True), "cannot join 2 ranks: this build has no MPI.*pip install")
        with_communicator = "import yoke; from mpi4py import MPI; yoke.set_devices('cpu', comm=MPI.COMM_WORLD)"
        self.assertIn("has no MPI", self.output(*mpirun(2), self.bin / "python", "-c", with_communicator, fails=True))

        tests = [self.bin / "python", "-B", "-m", "pytest", "--quiet", ROOT / "python/tests"]
        self.output(*tests, MPIEXEC="", YOKE_COMMAND=str(self.bin / "yoke"))
