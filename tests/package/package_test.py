"""Uses yoke as another project would: installed and moved, from its packages, and by FetchContent.

YOKE_BUILD names a finished build that has CUDA, NVSHMEM and MPI. FetchContent takes the last commit.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ROOT = PROJECT.parents[1]
BUILD = Path(os.environ["YOKE_BUILD"]).resolve()
RELEASE = "-DCMAKE_BUILD_TYPE=Release"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


class UsersTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="yoke-package-")))
        self.build = self.folder / "build"
        self.program = self.build / "jacobi"
        self.environment = {**os.environ, "YOKE_CACHE_DIR": str(self.folder / "cache"), "CCACHE_BASEDIR": self.folder}

    def output(self, *words, fails=False):
        options = {"cwd": self.folder, "env": self.environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        result = subprocess.run(words, text=True, check=False, **options)
        self.assertEqual(result.returncode != 0, fails, result.stdout)
        return result.stdout

    def configure(self, *options, fails=False):
        """Returns CMake's output on one line."""
        return " ".join(self.output("cmake", "-GNinja", "-S", PROJECT, "-B", self.build, *options, fails=fails).split())

    def solves(self):
        """Builds and runs the program, and returns the commands that build it."""
        self.output("cmake", "--build", self.build, "--target", "jacobi")
        self.assertRegex(self.output(self.program, "cpu/3"), r"right after [1-9]\d+ sweeps")
        return self.output("ninja", "-C", self.build, "-t", "commands", "jacobi")

    def install(self):
        self.output("cmake", "--install", BUILD, "--prefix", self.folder / "first place")
        return (self.folder / "first place").rename(self.folder / "second place")

    def command_works(self, prefix):
        script = (prefix / "share/bash-completion/completions/yoke").read_text()
        self.assertEqual(self.output(prefix / "bin/yoke", "completion"), script)
        self.assertIn("0, 5.6513", self.output(prefix / "bin/yoke", "jacobi", "-nx=512", "-ny=512", "-niter=1"))
        self.assertIn("256 ways", self.output(prefix / "bin/yoke", "bench", "multisplit", "--quick"))


class Installed(UsersTest):
    def test_a_host_compiler_alone_uses_the_moved_tree(self):
        prefix = self.install()
        self.command_works(prefix)
        self.assertNotIn(str(ROOT), self.output("readelf", "-d", prefix / "bin/yoke"))
        for file in prefix.rglob("*.cmake"):
            self.assertNotRegex(file.read_text(), f"first place|{re.escape(str(ROOT))}/", file)

        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}", "-DHOST_ONLY=ON", "-DCMAKE_CXX_FLAGS=-ffast-math")
        commands = self.solves()
        self.assertRegex(commands, r"-O3 .*jacobi\.cpp")  # with no build type
        self.assertIn("-ffp-contract=off", commands)
        self.assertNotIn("nvcc", commands)
        folders = re.search(r"runpath: \[(.*)\]", self.output("readelf", "-d", self.program))[1].split(":")
        self.assertIn(
            prefix / "lib/yoke", [Path(each) for each in folders if Path(each, "libyoke_nvshmem.so").exists()]
        )

    def test_kernel_files_are_optimised_unless_the_build_is_for_debugging(self):
        where = f"-DCMAKE_PREFIX_PATH={self.install()}"
        for build_type, optimised in [("", True), ("MinSizeRel", True), ("Coverage", True), ("Debug", False)]:
            self.configure(where, f"-DCMAKE_BUILD_TYPE={build_type}")
            command = self.output("ninja", "-C", self.build, "-t", "commands", "jacobi").splitlines()[0]
            self.assertEqual(re.findall(r" -O\w", command)[-1:] == [" -O3"], optimised, command)

    def test_fast_math_that_cannot_be_undone_does_not_compile(self):
        check = ["c++", "-std=c++20", "-E", f"-I{ROOT}/include", PROJECT / "jacobi.cpp", "-o", "preprocessed"]
        for flag in ("-Ofast", "-ffast-math", "-ffinite-math-only", "-freciprocal-math", "-fno-signed-zeros"):
            self.assertIn("yoke: -ffast-math", self.output(*check, flag, fails=True))
        self.output(*check, "-fno-math-errno", "-fno-trapping-math")

    def test_components_and_missing_libraries(self):
        where = f"-DCMAKE_PREFIX_PATH={self.install()}"
        said = self.configure(where, "-DHOST_ONLY=ON", "-DCOMPONENTS=cuda;mpi;OPTIONAL_COMPONENTS;nvshmem;metal")
        self.assertIn("cuda=TRUE mpi=TRUE nvshmem=TRUE", said)
        self.assertIn(
            "no component 'metal'. Its components are: cuda", self.configure("-DCOMPONENTS=metal", fails=True)
        )
        said = self.configure("-DCOMPONENTS=", "-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON", fails=True)
        self.assertIn("needs HDF5 (libhdf5-dev)", said)

    def test_a_build_without_cuda_or_mpi_says_so(self):
        plain = self.folder / "plain"
        options = [f"-DYOKE_{name}=OFF" for name in ("WITH_CUDA", "WITH_MPI", "BUILD_COMMAND", "BUILD_TESTS")]
        self.output("cmake", "-GNinja", "-S", ROOT, "-B", plain, *options)
        for component, remedy in (("cuda", "nvcc"), ("mpi", "MPI installed")):
            said = self.configure(f"-Dyoke_DIR={plain}/CMakeFiles", f"-DCOMPONENTS={component}", fails=True)
            self.assertIn(f"built without its component '{component}'. Build it again with {remedy}", said)


class Packages(UsersTest):
    def test_nvcc_uses_the_unpacked_deb_and_the_tarball_has_the_same_files(self):
        self.output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (deb,) = self.folder.glob("yoke_*.deb")
        (tarball,) = self.folder.glob("yoke-*.tar.gz")
        self.output("dpkg-deb", "--extract", deb, "deb")
        shutil.unpack_archive(tarball, self.folder / "tar")
        (unpacked,) = (self.folder / "tar").iterdir()
        prefix = self.folder / "deb/usr"
        self.assertEqual(files_in(unpacked), files_in(prefix))
        self.command_works(unpacked)

        depends = self.output("dpkg-deb", "--field", deb, "Depends")
        for package in (r"libhwloc\d", "libhwloc-dev", r"libopenmpi\d", "libopenmpi-dev", r"libstdc\+\+6"):
            self.assertRegex(depends, package)
        self.assertNotRegex(depends, "cuda|nvidia|nccl|nvshmem")
        self.output("apt-get", "install", "--simulate", "--no-install-recommends", deb)

        self.configure(f"-DCMAKE_PREFIX_PATH={prefix}", "-DCOMPONENTS=cuda", RELEASE)
        commands = self.solves()
        for flag in ("--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"):
            self.assertRegex(commands, rf"nvcc .*{flag} .*jacobi\.cpp")


class Fetched(UsersTest):
    def test_with_a_host_compiler_and_neither_cuda_nor_mpi(self):
        commit = self.output("git", "-C", ROOT, "rev-parse", "HEAD").strip()
        launcher = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={ccache}"] if (ccache := shutil.which("ccache")) else []
        without = ["-DYOKE_WITH_CUDA=OFF", "-DYOKE_WITH_MPI=OFF"]
        self.configure(f"-DYOKE_URL={ROOT.as_uri()}", f"-DYOKE_COMMIT={commit}", *without, *launcher)
        commands = self.solves()
        self.assertRegex(commands, r"-ffp-contract=off .*jacobi\.cpp")
        self.assertNotRegex(commands, "nvcc|cudart|libmpi")
        self.assertEqual(self.output("cmake", "--install", self.build, "--prefix", "own").count("Installing"), 0)
