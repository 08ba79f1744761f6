"""`yoke solve` by multigrid, against the equation in NumPy."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

from equation import Equation, EquationTest, lattice
from launcher import mpirun
from solver import needs_gpu, needs_mpi, random_array

ROOT = Path(__file__).resolve().parents[2]


def random_doubles(shape, seed=0):
    return random_array(shape, np.float64, seed)


def random_equation(random, dimensions):
    shape = tuple(int(size) for size in random.integers(3, (0, 0, 18, 8)[dimensions], dimensions))
    equation = Equation(shape)
    for name in equation.names:
        sides = random.choice(["fixed", "periodic", "", "-", "+"])
        equation.periodic += (name,) * int(sides == "periodic")
        equation.zero_flux += (name + sides,) * int(len(sides) < 2)
    if random.random() < 0.5:
        equation.spacing = tuple(random.uniform(0.1, 1, dimensions).tolist())
    if random.random() < 0.6:
        equation.k = 10 ** random.uniform(-1, 1, shape) * (random.random(shape) > random.choice([0, 0.3]))
    if random.random() < 0.3:
        equation.fixed = random.random(shape) < 0.1
    if random.random() < 0.3:
        equation.screening = float(10 ** random.uniform(-2, 1))
    return equation


def every_term(shape):
    """An equation with all the terms and kinds of side, its start and its sources."""
    k = np.where(lattice(shape), 0, 1 + random_doubles(shape, 1) ** 2)
    fixed = random_doubles(shape, 2) > 2.5
    equation = Equation(shape, ("x",), ("y-",), (0.5, 0.3, 0.7)[: len(shape)], k, fixed, 0.01)
    return equation, random_doubles(shape, 3), random_doubles(shape, 4)


class Answers(EquationTest):
    split, cases = "cpu/{}", 40

    def test_random_problems_against_a_direct_solver(self):
        for seed in range(self.cases):
            equation = random_equation(np.random.default_rng(seed), 2 + seed % 2)
            start, f = random_doubles(equation.shape, seed), equation.apply(random_doubles(equation.shape, seed + 1))
            tolerance = (1e-2, 1e-5, 1e-8, 1e-10)[seed // 2 % 4]
            with self.subTest(seed=seed):
                u, _ = self.solve(equation, start, f, "--tol", tolerance, devices=self.split.format(1 + seed % 3))
                self.assert_near(u, equation.solve_directly(start, f), tolerance)
                np.testing.assert_array_equal(u[~equation.unknowns()], start[~equation.unknowns()])

    def check_same_bits(self, others):
        """Each of the others is a choice of devices, more options and a launcher."""
        floating = Equation((37, 45), ("y",), ("x",))
        problems = [every_term((67, 70)), every_term((19, 23, 21))]
        problems.append((floating, random_doubles((37, 45)), floating.apply(random_doubles((37, 45), 1))))
        for problem in problems:
            expected, first = self.solve(*problem, devices="cpu")
            for devices, options, launcher in others:
                with self.subTest(shape=expected.shape, devices=devices, options=options):
                    _, report = self.solve(*problem, *options, devices=devices, launcher=launcher)
                    self.assert_holds("out.npy", expected)
                    self.assertEqual(report["iterations"], first["iterations"])

    def test_the_same_bits_on_other_devices(self):
        (self.folder / "machine.json").write_text(json.dumps({"version": 1, "devices": [{}, {}], "links": []}))
        copies = ["--model", "single_threaded_copy", "--depth", 1]
        choices = [(self.split.format(3), []), (self.split.format(2), copies), ("sim:machine.json", [])]
        self.check_same_bits([(devices, options, []) for devices, options in choices])

    @needs_mpi
    def test_the_same_bits_under_mpirun(self):
        self.check_same_bits([("cpu", [], mpirun(2))])


@needs_gpu
class AnswersGpu(Answers):
    split, cases = "gpu:0/{}", 6
    test_the_same_bits_under_mpirun = None


class WhereJacobiFails(EquationTest):
    """Jacobi's method, stopped by the size of its last change, calls each of these solved or never ends."""

    def test_a_large_plate_with_one_hot_edge(self):
        start = np.zeros((2049, 2049), np.float32)
        start[0] = 100
        u, report = self.solve(Equation(start.shape), start, None, "--tol", 1e-2)
        self.assertAlmostEqual(u[1024, 1024], 25, delta=1)
        self.assertLessEqual(report["iterations"], 12)

    def test_a_fine_spacing(self):
        wave = np.sin(np.pi * np.arange(513) / 512)
        problem = Equation((513, 513)), np.zeros((513, 513)), -2 * np.pi**2 * np.outer(wave, wave)
        for options, error in [(["--tol", 1e-2], 1e-2), ([], 1e-7)]:
            u, _ = self.solve(*problem, "--spacing", 1 / 512, *options)
            self.assertAlmostEqual(u[256, 256], 1.0000031, delta=error)

    def test_changes_below_the_rounding_of_float32(self):
        start = np.pad(np.full((398, 398), 293, np.float32), 1, constant_values=294)
        self.solve(Equation(start.shape), start, None, "--tol", 1e-12)
        self.assert_holds("out.npy", np.full_like(start, 294))

    def test_sources_below_the_rounding_of_float32(self):
        start = np.full((129, 129), 300, np.float32)
        u, _ = self.solve(Equation(start.shape), start, -np.ones_like(start), "--spacing", 1 / 128)
        self.assertAlmostEqual(u[64, 64], 300.0737, delta=1e-4)

    def test_a_source_on_a_torus_with_and_without_its_sink(self):
        torus, start, f = Equation((16, 16), ("x", "y")), np.zeros((16, 16)), np.zeros((16, 16))
        f[4, 4] = 1
        result = self.fails(*self.command(torus, start, f), saying="do not sum to zero")
        self.assertRegex(result.stderr, r"yoke: rhs\.npy: .* remove their mean with --remove-mean\n")
        self.assert_near(self.solve(torus, start, f, "--remove-mean")[0], torus.solve_directly(start, f - f.mean()))
        f[11, 12] = -1
        self.assert_near(self.solve(torus, start, f)[0], torus.solve_directly(start, f))


class HardCases(EquationTest):
    def check(self, equation, most_iterations, scale=1.0):
        """Recovers a random solution from zeros, with f and k times `scale`."""
        expected = random_doubles(equation.shape)
        start, f = np.where(equation.unknowns(), 0, expected), equation.apply(expected)
        scaled = equation if scale == 1 else dataclasses.replace(equation, k=equation.k * scale)
        u, report = self.solve(scaled, start, f * scale)
        self.assert_near(u, expected)
        self.assertLessEqual(report["iterations"], most_iterations)

    def test_sizes(self):
        flat = [(3, 3), (3, 101), (97, 53), (127, 129), (128, 128), (8192, 5), (5, 8192)]
        for shape in [*flat, (3, 3, 3), (31, 33, 32), (37, 3, 41)]:
            with self.subTest(shape=shape):
                self.check(Equation(shape), 12)

    def test_an_axis_without_fixed_ends_may_be_thinner_than_three(self):
        for equation in [Equation((1, 30), zero_flux=("y",)), Equation((2, 2, 9), ("z",), ("y+",))]:
            self.check(equation, 12)

    def test_stretched_cells(self):
        for shape, spacing in [((130, 127), (1, 100)), ((130, 127), (1, 0.01)), ((33, 30, 31), (1, 100, 1))]:
            with self.subTest(spacing=spacing):
                self.check(Equation(shape, spacing=spacing), 20)

    def test_lattices_of_obstacles(self):
        for shape in [(200, 200), (40, 40, 40)]:
            inside = lattice(shape)
            for name, equation, most_iterations in [
                ("insulating", Equation(shape, k=np.where(inside, 0.0, 1)), 20),
                ("fixed", Equation(shape, fixed=inside), 20),
                ("conducting", Equation(shape, k=np.where(inside, 1000.0, 1)), 40),
            ]:
                with self.subTest(name, shape=shape):
                    self.check(equation, most_iterations)

    def test_extreme_units(self):
        for scale in (2.0**200, 2.0**-200):
            self.check(Equation((40, 50), k=np.random.default_rng(0).uniform(1, 2, (40, 50))), 20, scale)

    def test_each_region_that_insulators_cut_off_is_judged_alone(self):
        k = np.ones((14, 22))
        k[2:10, 2:10] = k[2:10, 12:20] = 0
        k[3:9, 3:9] = k[3:9, 13:19] = 1
        rooms, start, f = Equation(k.shape, k=k), random_doubles(k.shape), np.zeros(k.shape)
        f[4, 4], f[5, 15] = 1, -1
        self.fails(*self.command(rooms, start, f), saying="in the insulated region of 36 cells that begins at (3, 3)")
        u, _ = self.solve(rooms, start, f, "--remove-mean")
        f[3:9, 3:9] -= 1 / 36
        f[3:9, 13:19] += 1 / 36
        self.assert_near(u, rooms.solve_directly(start, f))


class Types(EquationTest):
    def test_short_floats_are_solved_in_double_and_rounded_once(self):
        equation, start, f = every_term((30, 41))
        for dtype in (np.float32, np.float16):
            expected, _ = self.solve(equation, start.astype(dtype).astype(float), f)
            self.solve(equation, start.astype(dtype), f)
            self.assert_holds("out.npy", expected.astype(np.float32))

    def test_a_solution_beyond_float32_is_an_error(self):
        for source in (1e38, 1e-45):
            problem = Equation((20, 20)), np.zeros((20, 20), np.float32), np.full((20, 20), source)
            self.fails(*self.command(*problem), "--image", "u.png", status=1, saying="which float32 cannot hold")

    def test_sources_need_balance_only_to_the_rounding_of_their_type(self):
        torus, start = Equation((12, 13), ("x", "y")), np.zeros((12, 13))
        for dtype in (np.float32, np.float16):
            f = torus.apply(random_doubles(torus.shape)).astype(dtype)
            self.assert_near(self.solve(torus, start, f)[0], torus.solve_directly(start, f))
            for unbalanced in (f.astype(float), f + dtype(64 * np.finfo(dtype).eps)):
                self.fails(*self.command(torus, start, unbalanced), saying="do not sum to zero")

    def test_any_number_but_zero_fixes_a_cell(self):
        start, mask = random_doubles((9, 11)), random_doubles((9, 11), 1) > 1
        expected = Equation(start.shape, fixed=mask).solve_directly(start, 0)
        for value in [True, np.float32(0.5), np.int16(256), np.int8(-1), np.uint64(2**63), -1e-300, np.float16(2)]:
            with self.subTest(value=value):
                fixed = mask * np.full(mask.shape, value)
                fixed = fixed.astype(fixed.dtype.newbyteorder(), order="F")
                self.assert_near(self.solve(Equation(start.shape, fixed=fixed), start)[0], expected)

    def test_all_arrays_in_one_hdf5_file(self):
        equation, start, f = every_term((9, 8, 7))
        equation = Equation(start.shape, k=np.ceil(equation.k).astype(np.int32), fixed=equation.fixed)
        with h5py.File(self.folder / "in.h5", "w") as file:
            file.update({"u": start, "f": f, "k": equation.k, "mask": equation.fixed})
        arrays = "in.h5:/u", "--rhs", "in.h5:/f", "--conductivity", "in.h5:/k", "--fixed", "in.h5:/mask"
        self.succeeds("solve", *arrays, "-o", "out.h5", "--devices", "cpu/2")
        with h5py.File(self.folder / "out.h5") as file:
            self.assert_near(file["u"][...], equation.solve_directly(start, f))


class Reports(EquationTest):
    def test_json(self):
        equation, start, f = every_term((40, 50))
        u, report = self.solve(equation, start, f, "--tol", 1e-4, "--model", "single_threaded_copy", devices="cpu/2")
        first, last = (np.linalg.norm((f - equation.apply(each))[equation.unknowns()]) for each in (start, u))
        self.assertAlmostEqual(report["residual"] / (last / first), 1, delta=1e-3)
        self.assertEqual((report["model"], report["devices"], report["tuning"]), ("single_threaded_copy", 2, "off"))
        self.assertEqual(report["sweeps"], report["iterations"])
        self.assertTrue(0 < report["norm"] <= 1e-4 * np.ptp(u), report)
        jacobi = self.json_of("solve", "in.npy", "--sweeps", 1, "-o", "out.npy", "--devices", "cpu", "--json")
        self.assertEqual(report.keys(), jacobi.keys())

    def test_words(self):
        command = self.command(Equation((100, 100)), random_doubles((100, 100)))
        result = self.succeeds(*command, "--explain", "--tune", "force")
        self.assertRegex(result.stdout, r"\AConverged after \d+ iterations, with an error of about .*\n\Z")
        self.assertRegex(result.stderr, r"\Alevels: .*\(100, 100\)")
        self.assertIn("multigrid is not tuned", result.stderr)
        self.assertNotIn("tuned", self.succeeds(*command).stderr)
        self.environment["YOKE_TUNE"] = "force"
        self.assertIn("multigrid is not tuned", self.succeeds(*command).stderr)

    def test_running_out_of_iterations_replaces_no_output(self):
        command = *self.command(*every_term((40, 50))), "--image", "u.png"
        self.succeeds(*command)
        short = *command, "--tol", 1e-8, "--sweeps", 2
        self.assertEqual(self.fails(*short, status=1, saying="ran out of iterations: after 2").stdout, "")
        report = json.loads(self.fails(*short, "--json", status=1, saying="no output is written").stdout)
        self.assertEqual((report["converged"], report["iterations"]), (False, 2))
        self.assertIn("ran out of iterations", report["failure"])

    def test_a_solution_beyond_double_fails(self):
        command = self.command(Equation((50, 50)), np.zeros((50, 50)), np.full((50, 50), 1e307))
        self.fails(*command, status=1, saying="overflow")

    @needs_mpi
    def test_all_ranks_fail_alike(self):
        torus = Equation((30, 30), ("x", "y"))
        for problem, options, status, words in [
            (every_term((40, 50)), ["--tol", 1e-8, "--sweeps", 2], 1, "ran out of iterations"),
            ((torus, np.zeros(torus.shape), np.ones(torus.shape)), [], 2, "--remove-mean"),
        ]:
            result = self.outcome(*self.command(*problem), *options, launcher=mpirun(2))
            self.assertEqual((result.returncode, result.stderr.count(words)), (status, 1), result)
            self.assertNotIn("out.npy", self.names())


class Tutorial(EquationTest):
    def test_its_command_solves_its_problem(self):
        subprocess.run([sys.executable, ROOT / "scripts/obstacles.py"], cwd=self.folder, check=True)
        lines = (ROOT / "docs/tutorial.md").read_text().splitlines()
        arguments = next(line for line in lines if line.startswith("build/bin/yoke solve")).split()[1:]
        self.assertIn(" ".join(arguments), (ROOT / "Makefile").read_text())
        self.succeeds(*arguments, "--devices", "cpu")
        start, k, pipes, u = (np.load(self.folder / f"{name}.npy") for name in ("start", "k", "pipes", "heat"))
        equation = Equation(start.shape, zero_flux=("y",), k=k, fixed=pipes)
        self.assertLess(np.abs(equation.apply(u)).max(), 1e-5)
        np.testing.assert_array_equal(u[~equation.unknowns()], start[~equation.unknowns()])
        self.assertEqual(self.picture_size("heat.png"), start.shape[::-1])


class Refusals(EquationTest):
    def setUp(self):
        super().setUp()
        self.plain = self.command(Equation((6, 8)), random_doubles((6, 8)))
        self.save(np.zeros((6, 8)), "out.npy")
        self.save(np.ones((6, 8)), "ones.npy")

    def test_sides_and_spacings(self):
        for options, words in [
            (["--periodic", "x", "--zero-flux", "y,x+"], "axis x cannot be both --periodic and --zero-flux"),
            (["--zero-flux", "z-"], "--zero-flux names 'z', but in.npy has only the axes y and x"),
            (["--zero-flux", "x+-"], "--zero-flux"),
            (["--zero-flux", ""], "--zero-flux"),
            (["--spacing", "x=1,y=1,z=1"], "--spacing names 'z', but in.npy has only the axes y and x"),
            (["--spacing", "x=1,y=2,X=1"], "--spacing names axis x twice"),
            (["--spacing", "x=1"], "--spacing leaves out axis y"),
            (["--spacing", "0,5"], "one number for all axes, or each axis by name"),
            (["--spacing", "1,x=2"], "one number for all axes, or each axis by name"),
            (["--spacing", "x=1,y=-1"], "--spacing needs a finite number above zero, not '-1'"),
            (["--spacing", "x=1,y="], "--spacing needs a finite number above zero, not ''"),
            (["--spacing", ""], "--spacing"),
            (["--spacing", "x=1,y=1e9"], "the spacings 1 and 1000000000 differ"),
            *((["--screening", value], "--screening") for value in (-1, "nan", "inf", "")),
        ]:
            with self.subTest(options=options):
                self.fails(*self.plain, *options, saying=words)

    def test_arrays(self):
        for flag, value, words in [
            ("--conductivity", -0.5, "bad.npy holds -0.5 at (5, 2); a conductivity must be finite and not negative"),
            ("--conductivity", np.inf, "bad.npy holds infinity at (5, 2)"),
            ("--conductivity", np.nan, "bad.npy holds NaN or a missing value at (5, 2)"),
            ("--fixed", np.nan, "bad.npy holds NaN or a missing value at (5, 2)"),
        ]:
            with self.subTest(flag=flag, value=value):
                bad = np.ones((6, 8), np.float32)
                bad[5, 2] = value
                self.fails(*self.plain, flag, self.save(bad, "bad.npy"), saying=words)
        for flag in ("--rhs", "--conductivity", "--fixed"):
            for name, words in [
                (self.save(np.ones((8, 6)), "turned.npy"), "turned.npy has shape (8, 6), but in.npy has shape (6, 8)"),
                (self.save(np.ones((1, 6, 8)), "deep.npy"), "deep.npy has shape (1, 6, 8)"),
                (self.save(np.zeros((6, 8), "V8"), "opaque.npy"), "opaque.npy holds 8-byte opaque cells"),
                ("absent.npy", "absent.npy"),
                ("", flag),
                ("out.npy", "would replace out.npy, an input"),
            ]:
                with self.subTest(flag=flag, name=name):
                    self.fails(*self.plain, flag, name, saying=words)

    def test_jacobi_takes_none_of_the_further_terms(self):
        for option in [
            ["--zero-flux", "x"],
            ["--conductivity", "ones.npy"],
            ["--fixed", "ones.npy"],
            ["--screening", 1],
            ["--remove-mean"],
            ["--spacing", "x=1,y=2"],
        ]:
            with self.subTest(option=option):
                self.fails(*self.plain, *option, "--sweeps", 50, saying=f"which does not take {option[0]}")
                self.succeeds(*self.plain, *option, "--sweeps", 50, "--tol", 1e-6)
