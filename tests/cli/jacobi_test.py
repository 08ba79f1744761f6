"""`yoke jacobi`, against NumPy and against what NVIDIA's programs print."""

import os
import pty
import re
import signal
import subprocess

import h5py
import numpy as np

from launcher import mpirun
from solver import SolverTest, needs_gpu, needs_mpi, relax

NORMS_512 = [5.651327, 0.157987, 0.093890, 0.069083, 0.055496, 0.046781, 0.040657, 0.036086, 0.032527, 0.029667]
NORMS_16384 = [31.999022, 0.897983, 0.535684, 0.395651, 0.319039, 0.269961, 0.235509, 0.209829, 0.189854, 0.173818]
SECONDS = r"[ \d]{2}\d\.\d{4} s"


def reference(ny, nx, sweeps, real=np.float32):
    """All ny rows, and the norms."""
    a = np.zeros((ny, nx), real)
    a[:, 0] = a[:, -1] = np.sin(2.0 * float(real(np.pi)) * np.arange(ny) / (ny - 1))
    a[1:-1], norms = relax(a[1:-1], sweeps, periodic="y")
    a[0, 1:-1], a[-1, 1:-1] = a[-2, 1:-1], a[1, 1:-1]
    return a, norms


def jacobi(ny, nx, *more, devices="cpu"):
    return "jacobi", "-ny", ny, "-nx", nx, "--devices", devices, *more


class Answers(SolverTest):
    whole, split = "cpu", "cpu/{}"

    def assert_norms(self, size, expected, devices):
        lines = self.succeeds(*jacobi(size, size, "--no-compare", devices=devices)).stdout
        printed = re.findall(r"^ *(\d+), (\d+\.\d{6})$", lines, re.MULTILINE)
        self.assertEqual([int(sweep) for sweep, _ in printed], list(range(0, 1000, 100)))
        np.testing.assert_allclose([float(norm) for _, norm in printed], expected, rtol=1e-5, atol=2e-6)

    def test_the_norms_of_the_reference(self):
        self.assert_norms(512, NORMS_512, self.split.format(3))

    def test_a_tolerance_of_5_percent_takes_376_sweeps(self):
        report = self.json_of(*jacobi(384, 512, "--tol", 0.05, "--json", devices=self.whole))
        self.assertEqual((report["sweeps"], report["converged"]), (376, True))
        self.assertAlmostEqual(report["norm"], 0.04990998, delta=1e-8)

    def test_all_rows_have_the_bits_of_numpy(self):
        for ny, nx, sweeps, parts, depth in [(3, 3, 1, 1, 1), (4, 3, 5, 3, 4), (5, 67, 9, 4, 12), (53, 31, 23, 3, 5)]:
            with self.subTest(ny=ny, nx=nx):
                options = "-niter", sweeps, "--tol", 0, "--depth", depth, "-o", "a.npy", "--json"
                report = self.json_of(*jacobi(ny, nx, *options, devices=self.split.format(parts)))
                expected, norms = reference(ny, nx, report["sweeps"])
                self.assert_holds("a.npy", expected)
                self.assertEqual(report["norm"], norms[-1])
                self.assertEqual(report["sweeps"], norms.index(0) + 1 if 0 in norms else sweeps)

    def test_a_tolerance_equal_to_a_norm_stops_at_that_sweep(self):
        _, norms = reference(70, 45, 42)
        for parts, depth in [(1, 1), (1, 12), (3, 5), (8, 7)]:
            for tolerance, sweeps in [(norms[40], 41), (np.nextafter(norms[40], 0), 42)]:
                options = "--tol", repr(float(tolerance)), "--depth", depth, "--no-compare", "--json"
                report = self.json_of(*jacobi(70, 45, *options, devices=self.split.format(parts)))
                self.assertEqual((report["sweeps"], report["norm"]), (sweeps, norms[sweeps - 1]), (parts, depth))


@needs_gpu
class AnswersGpu(Answers):
    whole, split = "gpu:0", "gpu:0/{}"

    def test_the_norms_at_the_default_size(self):
        self.assert_norms(16384, NORMS_16384, self.whole)

    def test_more_than_2_to_the_32_cells(self):
        result = self.outcome(*jacobi(70000, 65536, "-niter", 15, "--json", devices=self.whole))
        if result.returncode == 2 and "free" in result.stderr:
            self.skipTest(result.stderr)
        # In 15 sweeps nothing gets further than 15 cells from a wall, so a narrow grid has the same norm.
        self.assertIn(f'"norm": {reference(70000, 34, 15)[1][-1]!r},', result.stdout, result)


class Output(SolverTest):
    def block(self, title, ny, nx, sweeps, every=1):
        _, norms = reference(ny, nx, sweeps)
        heading = f"{title}: {sweeps} iterations on {ny} x {nx} mesh with norm check every {every} iterations\n"
        return re.escape(heading + "".join(f"{sweep:5}, {norms[sweep]:.6f}\n" for sweep in range(0, sweeps, 100)))

    def assert_prints(self, arguments, pattern, **options):
        self.assertRegex(self.succeeds(*arguments, **options).stdout, rf"\A{pattern}\Z")

    def comparison(self, devices, every=1):
        titles = "Single GPU jacobi relaxation", "Jacobi relaxation"
        return "".join(self.block(title, 77, 101, 201, every) for title in titles) + (
            rf"Num GPUs: {devices}\.\n77x101: 1 GPU: {SECONDS}, {devices} GPUs: {SECONDS}, "
            r"speedup: [ \d]{5}\.\d\d, efficiency: [ \d]{5}\.\d\d \n"
        )

    def test_single_gpu_solves_once(self):
        pattern = self.block("Jacobi relaxation", 77, 101, 201) + f"77x101: 1 GPU: {SECONDS}\n"
        self.assert_prints(jacobi(77, 101, "-niter", 201, "--model", "single_gpu"), pattern)

    def test_other_models_solve_on_one_device_and_then_on_all(self):
        options = "-niter", 201, "-nccheck", 7, "--model", "single_threaded_copy"
        self.assert_prints(jacobi(77, 101, *options, devices="cpu/3"), self.comparison(3, every=7))

    def test_csv(self):
        for options, line in [
            (["--model", "single_gpu"], r"single_gpu, 30, 20, 50, 1, \d+\.\d{6}"),
            (["--model", "single_threaded_copy"], r"single_threaded_copy, 30, 20, 50, 1, 2, 1(, \d+\.\d{6}){2}"),
            (["-nop2p", "-nccheck", 3], r"single_threaded_copy, 30, 20, 50, 3, 2, 0(, \d+\.\d{6}){2}"),
        ]:
            self.assert_prints(jacobi(20, 30, "-niter", 50, "-csv", *options, devices="cpu/2"), line + "\n")

    def test_json(self):
        report = self.json_of(*jacobi(20, 30, "-niter", 50, "--depth", 3, "-nop2p", "--json", devices="cpu/2"))
        expected = {"model": "single_threaded_copy", "backend": "cpu", "devices": 2, "depth": 3, "sweeps": 50}
        self.assertEqual({key: report[key] for key in expected}, expected)
        self.assertAlmostEqual(report["gcells_per_second"] * report["seconds"] * 1e9, 18 * 28 * 50)
        self.assertIn(report["tuning"], ["off", "default", "tuned", "cached"])

    def test_only_checked_and_printed_sweeps_can_stop_the_run(self):
        _, norms = reference(40, 40, 106)
        for first_below, options, last in [(10, ["--json"], 14), (99, [], 100), (99, ["--json"], 105)]:
            tolerance = (norms[first_below] + norms[first_below + 1]) / 2
            self.succeeds(*jacobi(40, 40, "-nccheck", 7, "--tol", tolerance, "-o", "a.npy", *options))
            self.assert_holds("a.npy", reference(40, 40, last + 1)[0])

    def test_the_default_tolerance_ends_a_small_problem_early(self):
        report = self.json_of(*jacobi(8, 8, "--precision", "f64", "--json"))
        _, norms = reference(8, 8, 1000, np.float64)
        self.assertEqual(report["sweeps"], 1 + next(sweep for sweep, norm in enumerate(norms) if norm <= 1e-8))

    def test_doubles_in_hdf5_with_a_picture(self):
        options = "-niter", 20, "--precision", "f64", "-o", "a.h5", "--image", "a.png"
        self.succeeds(*jacobi(600, 520, *options, devices="cpu/2"))
        with h5py.File(self.folder / "a.h5") as file:  # NumPy's sine may differ from the C library's in the last bit
            np.testing.assert_allclose(file["u"][...], reference(600, 520, 20, np.float64)[0], rtol=0, atol=1e-15)
        self.assertEqual(self.picture_size("a.png"), (520, 600))

    @needs_mpi
    def test_ranks_print_once_and_save_the_same_bits(self):
        for ranks in range(1, 5):
            with self.subTest(ranks=ranks):
                options = "-niter", 201, "--model", ("mpi", "mpi_overlap")[ranks % 2], "-o", f"{ranks}.npy"
                self.assert_prints(jacobi(77, 101, *options), self.comparison(ranks), launcher=mpirun(ranks))
                self.assert_holds(f"{ranks}.npy", reference(77, 101, 201)[0])

    def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_file(self):
        (self.folder / "a.npy").write_text("old")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        options = "-niter", 10**8, "--tol", 0, "-o", "a.npy", "--image", "a.png"
        process = self.start(*jacobi(2000, 2000, *options), stderr=terminal, stdout=subprocess.DEVNULL)
        os.close(terminal)
        shown = ""
        while not re.search(r"\d+ of 100000000 sweeps \(\d+%\), [\d.]+ .Cell/s, [\d.]+ (s|min|h) left", shown):
            shown += os.read(screen, 1000).decode()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=30), 130)
        self.assertEqual(self.files(), {self.folder / "a.npy": b"old"})


class BadInput(SolverTest):
    def test_arguments(self):
        (self.folder / "a.npy").write_text("old")
        for options, words in [
            (["-nz", 4], "unknown option '-nz'"),
            (["--model", "magic"], "magic"),
            (["-nx", 0], "-nx: needs a whole number of 3 or more"),
            (["-ny", -5], "-ny: needs a whole number"),
            (["-nx", "many"], "not 'many'"),
            (["-niter", 0], "-niter"),
            (["-nccheck", 0], "-nccheck"),
            (["--depth", 0], "--depth"),
            (["--tol", "nan"], "--tol"),
            (["--precision", "f16"], "--precision"),
            (["-csv", "--json"], "excludes"),
            (["--model", "multi_threaded_copy", "-nop2p"], "nop2p"),
            (["-nx", 2**40, "-ny", 2**40], "too large"),
            (["--image", "./a.npy"], "a PNG picture, not .npy"),
        ]:
            with self.subTest(options=options):
                self.fails("jacobi", "--devices", "cpu", "-o", "a.npy", *options, saying=words)

    def test_too_large_for_memory(self):
        for devices in ("cpu", "cpu/2"):
            result = self.fails(*jacobi(10**6, 10**6, devices=devices), saying="free")
            self.assertRegex(result.stderr, r"\d{13,} bytes .* needed, \d+ bytes .* free")

    def test_an_unwritable_output_is_found_before_the_solve(self):
        for option in ("-o", "--image"):
            result = self.fails(*jacobi(9, 9, option, "absent/file"), saying="cannot write absent/file")
            self.assertEqual(result.stdout, "")

    def test_without_a_gpu_cuda_is_refused_and_auto_says_what_it_chose(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.fails(*jacobi(9, 9, devices="cuda"), saying="cuda")
        self.assertIn("CPU", self.succeeds(*jacobi(9, 9, devices="auto")).stderr)
