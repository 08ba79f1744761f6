"""Stopping and resuming `yoke solve` by multigrid."""

import dataclasses
import signal

import h5py
import numpy as np

from equation import Equation, EquationTest, lattice
from launcher import mpirun
from solver import full_disk, needs_gpu, needs_mpi, random_array, relax

CHECKPOINT = "--checkpoint", "c.h5"
RESUME = *CHECKPOINT, "--resume"


def problem_of(equation):
    start, solution = (random_array(equation.shape, np.float64, seed) for seed in (0, 1))
    return equation, start, equation.apply(solution)


def obstacles(shape):
    """Nothing is fixed, so a resumed solve must also keep the start's mean."""
    return problem_of(Equation(shape, ("x",), tuple("yz"[: len(shape) - 1]), k=np.where(lattice(shape), 0.0, 1)))


class CheckpointTest(EquationTest):
    def saved_iterations(self):
        with h5py.File(self.folder / "c.h5") as file:
            return int(file.attrs["steps_done"])

    def run_out(self, problem, iterations, *options, devices=None, **how):
        command = self.command(*problem, devices=devices)
        result = self.outcome(*command, "--tol", 1e-8, "--sweeps", iterations, *options, **how)
        self.assertEqual(result.returncode, 1, result)
        self.assertIn("c.h5 holds the last iterate", result.stderr)
        self.assertEqual(self.saved_iterations(), iterations)

    def check_end(self, problem, unbroken, **how):
        expected, first = unbroken
        (self.folder / "out.npy").unlink(missing_ok=True)
        _, report = self.solve(*problem, *RESUME, **how)
        self.assert_holds("out.npy", expected)
        self.assertEqual((report["iterations"], report["residual"]), (first["iterations"], first["residual"]))

    def check_relay(self, problem, legs):
        """Each leg is a choice of devices and a launcher, and resumes from the one before."""
        unbroken = self.solve(*problem)
        for number, (devices, launcher) in enumerate(legs[:-1]):
            start = "--resume" if number else "--start-afresh"
            self.run_out(problem, 1 + 2 * number, *CHECKPOINT, start, devices=devices, launcher=launcher)
        self.check_end(problem, unbroken, devices=legs[-1][0], launcher=legs[-1][1])


class Resuming(CheckpointTest):
    def test_on_other_devices(self):
        screened = problem_of(Equation((150, 141), zero_flux=("x", "y"), spacing=(1, 2), screening=0.01))
        for problem in [obstacles((60, 70)), obstacles((20, 21, 22)), screened, problem_of(Equation((70, 60)))]:
            with self.subTest(shape=problem[0].shape):
                self.check_relay(problem, [("cpu/3", []), ("cpu", []), ("cpu/2", [])])

    @needs_mpi
    def test_on_other_ranks(self):
        self.check_relay(obstacles((60, 70)), [("cpu", mpirun(2)), ("cpu/2", []), ("cpu", mpirun(3))])

    def test_a_tighter_tolerance_goes_on_and_a_finished_solve_stays(self):
        problem = obstacles((60, 70))
        unbroken = self.solve(*problem)
        self.solve(*problem, *CHECKPOINT, "--tol", 1e-3, "--checkpoint-every", 2)
        self.assertLess(self.saved_iterations(), unbroken[1]["iterations"])
        for _ in range(2):
            self.check_end(problem, unbroken)

    def test_inputs_are_known_by_their_values(self):
        problem = obstacles((30, 40))
        expected, _ = self.solve(*problem)
        self.run_out(problem, 2, *CHECKPOINT)
        command = self.command(*problem)
        command[command.index("conductivity.npy")] = self.save(problem[0].k.astype(bool), "renamed.npy")
        self.assertIn("resuming after iteration 2", self.succeeds(*command, *RESUME).stderr)
        self.assert_holds("out.npy", expected)


@needs_gpu
class ResumingGpu(CheckpointTest):
    def test_between_the_gpu_and_the_cpu(self):
        self.check_relay(obstacles((60, 70)), [("gpu:0/3", []), ("cpu/2", []), ("gpu:0", [])])


class FromJacobi(CheckpointTest):
    def test_its_checkpoint_is_the_first_guess_and_is_kept(self):
        for equation, dtype in [(Equation((20, 23)), np.float32), (Equation((7, 8, 9), ("x", "y", "z")), np.float64)]:
            _, start, f = problem_of(equation)
            problem = equation, start.astype(dtype), f
            self.succeeds(*self.command(*problem), *CHECKPOINT, "--start-afresh", "--sweeps", 30)
            stored = (self.folder / "c.h5").read_bytes()
            u, report = self.solve(*problem, *RESUME, "--tol", 1e-5, devices="cpu/2")
            self.assert_near(u, equation.solve_directly(*problem[1:]), 1e-5)
            kept = "c.h5.jacobi" if dtype == np.float32 else "c.h5.jacobi2"
            self.assertEqual((self.folder / kept).read_bytes(), stored)
            self.assertEqual(self.saved_iterations(), report["iterations"])
            self.succeeds(*self.command(*problem), "--checkpoint", kept, "--resume", "--sweeps", 35)
            self.assert_holds("out.npy", relax(problem[1], 35, equation.periodic, f)[0])

    def test_a_good_enough_guess_needs_no_iteration(self):
        problem = problem_of(Equation((9, 9)))
        self.succeeds(*self.command(*problem), *CHECKPOINT, "--sweeps", 1000)
        self.assertEqual(self.solve(*problem, *RESUME)[1]["iterations"], 0)

    def test_a_solve_from_that_guess_resumes_to_its_bits(self):
        problem = problem_of(Equation((130, 131), ("x", "y")))
        jacobi = *self.command(*problem), *CHECKPOINT, "--start-afresh", "--sweeps", 30
        self.succeeds(*jacobi)
        unbroken = self.solve(*problem, *RESUME)
        self.succeeds(*jacobi)
        self.run_out(problem, 2, *RESUME)
        self.check_end(problem, unbroken)

    def test_another_problem_is_refused(self):
        command = self.command(*problem_of(Equation((9, 9))))
        self.succeeds(*command, *CHECKPOINT, "--sweeps", 3)
        self.fails(*command, *RESUME, "--spacing", 2, saying="c.h5 was saved with another spacing")
        self.fails(*command, *RESUME, "--screening", 1, saying="without --screening; to start this one from it, give")
        self.succeeds("solve", "c.h5:/fields/u", *command[2:], "--screening", 1)


class Stopping(CheckpointTest):
    def setUp(self):
        super().setUp()
        # Contrasts from cell to cell take so many iterations that a signal arrives before the last.
        self.problem = problem_of(Equation((500, 500), k=10 ** np.random.default_rng(0).uniform(0, 4, (500, 500))))

    def stop(self, number, *options, **how):
        process = self.start(*self.command(*self.problem), "--explain", *options, **how)
        process.stderr.readline()
        process.send_signal(number)
        errors = process.stderr.read()
        self.assertEqual([name for name in self.names() if "out.npy" in name], [])
        return process.wait(timeout=60), errors

    def test_ctrl_c(self):
        self.assertEqual(self.stop(signal.SIGINT)[0], 130)
        status, errors = self.stop(signal.SIGINT, *CHECKPOINT)
        self.assertEqual(status, 130)
        self.assertIn(f"saved iteration {self.saved_iterations()} in c.h5", errors)
        self.check_end(self.problem, self.solve(*self.problem))

    @needs_mpi
    def test_sigusr1_to_mpirun_saves(self):
        _, errors = self.stop(signal.SIGUSR1, *CHECKPOINT, launcher=mpirun(2))
        self.assertIn(f"saved iteration {self.saved_iterations()} in c.h5", errors)

    def test_saves_on_the_way_outlive_kill_9(self):
        process = self.start(*self.command(*self.problem), *CHECKPOINT, "--checkpoint-every", 3)
        self.wait_for("c.h5", process)
        process.kill()
        process.wait()
        unbroken = self.solve(*self.problem)
        self.assertIn(self.saved_iterations(), range(3, unbroken[1]["iterations"], 3))
        self.check_end(self.problem, unbroken)

    def test_a_full_disk(self):
        problem = problem_of(Equation((6, 8)))
        command = *self.command(*problem), *CHECKPOINT
        self.fails(*command, preexec_fn=full_disk(20_000), saying="cannot write c.h5")  # found before the solve
        result = self.outcome(*command, preexec_fn=full_disk(100_000))  # among the last checkpoint's attributes
        self.assertEqual(result.returncode, 2, result)
        self.assertRegex(result.stderr, "cannot write c.h5.*the solution itself is saved")
        self.assert_near(self.solution(), problem[0].solve_directly(*problem[1:]))


class Refusals(CheckpointTest):
    def test_another_problem_or_method(self):
        shape = (20, 24)
        equation, start, f = problem_of(Equation(shape, k=np.full(shape, 2.0), fixed=lattice(shape), screening=1))
        self.run_out((equation, start, f), 1, *CHECKPOINT)
        for change, words in [
            ({"k": np.ones(shape)}, "another conductivity"),
            ({"k": None}, "another conductivity"),
            ({"fixed": ~lattice(shape)}, "another mask of fixed cells"),
            ({"screening": 2}, "another screening"),
            ({"spacing": (1, 2)}, "another spacing along x"),
            ({"zero_flux": ("x+",)}, "(bounded, zero flux)"),
            ({"periodic": ("x",)}, "bounded x periodic"),
        ]:
            with self.subTest(words=words):
                self.fails(*self.command(dataclasses.replace(equation, **change), start, f), *RESUME, saying=words)
        self.fails(*self.command(equation, start + 1, f), *RESUME, saying="another input")
        self.fails(*self.command(equation, start, f + 1), *RESUME, saying="another right-hand side")
        self.fails(*self.command(equation, start, f), *RESUME, "--remove-mean", saying="choice of --remove-mean")
        self.fails(*self.command(equation, start, f), *CHECKPOINT, saying="--resume continues from it")
        self.fails(*self.command(Equation(shape), start, f), *RESUME, "--sweeps", 9, saying="is of a multigrid solve")

    def test_damage(self):
        problem = problem_of(Equation((20, 20)))
        self.run_out(problem, 1, *CHECKPOINT)
        with h5py.File(self.folder / "c.h5", "r+") as file:
            file["fields/u"][3, 3] = 0
        self.fails(*self.command(*problem), *RESUME, saying='c.h5 is damaged: field "u" does not match')
