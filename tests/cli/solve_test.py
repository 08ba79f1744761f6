"""`yoke solve --sweeps` against NumPy's sweeps, and the files and bad input that both methods meet."""

import itertools
import signal

import h5py
import netCDF4
import numpy as np

from equation import Equation
from launcher import mpirun
from solver import SolverTest, needs_gpu, needs_mpi, random_array, relax


def solve(*more, start="in.npy", devices="cpu"):
    return "solve", start, "-o", "out.npy", "--devices", devices, *more


class Answers(SolverTest):
    split, cases = "cpu/{}", 32

    def check_random_case(self, seed, devices, **how):
        random = np.random.default_rng(seed)
        dimensions, real = 2 + seed % 2, (np.float32, np.float64)[seed // 2 % 2]
        shape = random.choice([3, 4, 5, 7, 16, 29, 67, 131][: 14 - 3 * dimensions], dimensions)
        u = random_array(shape, real, seed)
        rhs = random_array(shape, np.float64, seed + 1) if seed // 4 % 2 else None
        periodic = [axis for axis in "xyz"[:dimensions] if random.random() < 0.4]
        sweeps = random.integers(1, 30)
        options = ["--sweeps", sweeps, "--depth", random.integers(1, 14), "--json"]
        options += ["--periodic", ",".join(periodic)] if periodic else []
        options += ["--rhs", self.save(rhs, "f.npy"), "--spacing", 0.3] if rhs is not None else []
        with self.subTest(seed=seed, shape=shape, devices=devices, options=options):
            report = self.json_of(*solve(*options, start=self.save(u), devices=devices), **how)
            expected, norms = relax(u, sweeps, periodic, rhs, 0.3)
            self.assert_holds("out.npy", expected)
            self.assertEqual((report["sweeps"], report["norm"], report["converged"]), (sweeps, norms[-1], False))
            self.assertEqual((report["method"], report["iterations"]), ("jacobi", sweeps))
            equation = Equation(u.shape, periodic, spacing=(0.3,) * dimensions)
            f = 0 if rhs is None else rhs.astype(real) * equation.unknowns()
            first, last = (np.linalg.norm(f - equation.apply(each.astype(float))) for each in (u, expected))
            self.assertAlmostEqual(report["residual"], last / first, delta=1e-12)

    def test_random_problems_have_the_bits_of_numpy(self):
        for seed in range(self.cases):
            self.check_random_case(seed, self.split.format((1, 2, 3, 4, 8)[seed % 5]))

    @needs_mpi
    def test_under_mpirun(self):
        for ranks in range(1, 5):
            self.check_random_case(100 + ranks, "cpu", launcher=mpirun(ranks))


@needs_gpu
class AnswersGpu(Answers):
    split, cases = "gpu:0/{}", 8
    test_under_mpirun = None


class Files(SolverTest):
    def test_what_numpy_saves(self):
        forms = itertools.product(["<f4", ">f4", "<f8", ">f8"], "CF")
        for (dtype, order), version in zip(forms, itertools.cycle([1, 2, 3])):
            with self.subTest(dtype=dtype, order=order, version=version):
                u = random_array((7, 5), dtype[1:])
                with (self.folder / "in.npy").open("wb") as file:
                    np.lib.format.write_array(file, u.astype(dtype, order=order), version=(version, 0))
                self.succeeds(*solve("--sweeps", 3, devices="cpu/2"))
                self.assert_holds("out.npy", relax(u, 3)[0])

    def test_integers_become_doubles(self):
        for dtype in (np.uint8, np.int32, np.int64, bool):
            u = (np.arange(9).reshape(3, 3) ** 2 % 7).astype(dtype)
            result = self.succeeds(*solve("--sweeps", 1000, start=self.save(u)))
            self.assert_holds("out.npy", relax(u.astype(float), 1)[0])
            self.assertRegex(result.stdout, r"\AStopped after 1000 sweeps, with norm 0: [\d.]+ s, [\d.]+ GCell/s\n\Z")

    def test_hdf5_in_and_out(self):
        u, rhs = random_array((9, 8, 7)), random_array((9, 8, 7), seed=1)
        with h5py.File(self.folder / "in.h5", "w") as file:
            file.create_dataset("run/start", data=u, compression="gzip")
            file["f"] = rhs
        options = "--rhs", "in.h5:/f", "--sweeps", 5, "-o", "out.h5:/result/u", "--image", "u.png"
        self.succeeds("solve", "in.h5:/run/start", *options, "--devices", "cpu/4")
        with h5py.File(self.folder / "out.h5") as file:
            np.testing.assert_array_equal(file["result/u"][...], relax(u, 5, rhs=rhs)[0])
        self.assertEqual(self.picture_size("u.png")[1], 512)
        self.fails(*solve(start="in.h5"), saying="holds /f, /run/start")
        self.fails(*solve(start="in.h5:/u"), saying="no dataset '/u'")

    def test_one_input_may_be_a_source_of_the_other(self):
        u = random_array((6, 7))
        with h5py.File(self.folder / "part.h5", "w") as part, h5py.File(self.folder / "view.h5", "w") as view:
            part["u"] = u
            layout = h5py.VirtualLayout(u.shape, u.dtype)
            layout[:] = h5py.VirtualSource(part["u"])
            view.create_virtual_dataset("u", layout)
        for start, rhs in itertools.permutations(["part.h5", "view.h5"]):
            self.succeeds(*solve("--rhs", rhs, "--sweeps", 2, start=start))
            self.assert_holds("out.npy", relax(u, 2, rhs=u)[0])

    def test_netcdf_is_unpacked_and_its_missing_values_are_refused(self):
        with netCDF4.Dataset(self.folder / "in.nc", "w") as file:
            axes = file.createDimension("y", 3), file.createDimension("x", 4)
            packed = file.createVariable("packed", "i2", axes)
            packed.scale_factor, packed.add_offset = 0.25, 280.0
            packed[:] = u = 270 + np.arange(12).reshape(3, 4) / 4
            file.createVariable("masked", "f4", axes, fill_value=-9999)[:] = np.ma.masked_equal(u, u[2, 1])
        self.succeeds(*solve("--sweeps", 1, start="in.nc:/packed", devices="cpu/2"))
        self.assert_holds("out.npy", relax(u, 1)[0])
        self.fails(*solve(start="in.nc:/masked"), saying="in.nc:/masked holds NaN or a missing value at (2, 1)")

    def test_ctrl_c_leaves_no_file(self):
        process = self.start(*solve("--sweeps", 10**9, start=self.save(random_array((300, 300)))))
        self.wait_for(".out.npy*", process)
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=30), 130)
        self.assertEqual(self.names(), ["in.npy"])


class BadInput(SolverTest):
    def setUp(self):
        super().setUp()
        self.save(random_array((6, 8)))
        (self.folder / "out.npy").write_text("old")

    def test_files(self):
        (self.folder / "cut.npy").write_bytes((self.folder / "in.npy").read_bytes()[:-1])
        (self.folder / "text.npy").write_text("1 2 3\n4 5 6\n")
        for start, words in [
            ("absent.npy", "absent.npy"),
            ("cut.npy", "truncated"),
            ("text.npy", "text.npy"),
            (self.save(np.zeros((4, 4), complex), "complex.npy"), "complex"),
            (self.save(np.zeros((4, 4), "V4"), "opaque.npy"), "opaque"),
            (self.save(np.zeros(9), "1d.npy"), "has one dimension"),
            (self.save(np.zeros((3, 3, 3, 3)), "4d.npy"), "dimensions"),
            (self.save(np.zeros((0, 3)), "empty.npy"), "empty.npy"),
            (self.save(np.zeros((2, 9)), "thin.npy"), "no cell between the fixed ends of axis y"),
        ]:
            with self.subTest(start=start):
                self.fails(*solve(start=start), saying=words)

    def test_arguments(self):
        for options, words in [
            (["--rhs", self.save(np.zeros((8, 6)), "f.npy")], "f.npy has shape (8, 6), but in.npy has shape (6, 8)"),
            (["--rhs", ""], "--rhs"),
            (["--periodic", "z"], "has only the axes y and x"),
            (["--periodic", "w"], "--periodic"),
            (["--sweeps", 0], "--sweeps"),
            (["--spacing", 0], "--spacing"),
            (["--tol", -1], "--tol"),
            (["--image", "absent/u.png", "--sweeps", 10**12], "cannot write absent/u.png"),
            (["--image", "in.npy"], "would replace in.npy"),
        ]:
            with self.subTest(options=options):
                self.fails(*solve(*options), saying=words)
        self.fails("solve", "in.npy", saying="needs -o FILE or --image")

    def test_a_spacing_whose_square_the_cells_cannot_hold(self):
        self.save(np.ones((6, 8), np.float32))
        for spacing in (1e-23, 1e20):
            options = "--rhs", "in.npy", "--spacing", spacing, "--sweeps", 1
            self.fails(*solve(*options), saying="float32 cannot hold the square")

    def test_values_that_are_not_finite(self):
        for value, name in [(np.nan, "NaN or a missing value"), (-np.inf, "infinity")]:
            bad = random_array((6, 8))
            bad[5, 0] = value
            self.save(bad, "bad.npy")
            words = f"bad.npy holds {name} at (5, 0)"
            for method in ([], ["--sweeps", 1]):
                self.fails(*solve(*method, start="bad.npy", devices="cpu/2"), saying=words)
                self.fails(*solve(*method, "--rhs", "bad.npy"), saying=words)

    def test_a_norm_that_overflows_is_an_error(self):
        self.save(np.full((6, 8), 3e38, np.float32))
        self.assertEqual(self.fails(*solve("--sweeps", 9), status=1, saying="overflowed").stdout, "")

    @needs_mpi
    def test_one_rank_s_bad_value_ends_all(self):
        bad = random_array((30, 8))
        bad[29, 3] = np.nan
        result = self.outcome(*solve(start=self.save(bad)), launcher=mpirun(3))
        self.assertEqual(result.returncode, 2, result)
        self.assertIn("rank 2: in.npy holds NaN or a missing value at (29, 3)", result.stderr)
        self.assertEqual(self.names(), ["in.npy", "out.npy"])
