"""`yoke solve --sweeps N --checkpoint`, and the file that it writes, as h5py sees it."""

import shutil
import signal

import h5py
import numpy as np

from launcher import mpirun
from solver import SolverTest, full_disk, needs_gpu, needs_mpi, random_array, relax


def checksum(words):
    """As docs/files.md defines it."""
    z = words.astype(np.uint64).ravel() + np.arange(1, words.size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return f"{(z ^ z >> np.uint64(31)).sum():016x}".encode()


def solve(*more, devices="cpu", start="in.npy"):
    return "solve", start, "-o", "out.npy", "--checkpoint", "c.h5", "--devices", devices, *more


class CheckpointTest(SolverTest):
    def setUp(self):
        super().setUp()
        self.u = random_array((37, 29))
        self.save(self.u)

    def saved_sweeps(self):
        with h5py.File(self.folder / "c.h5") as file:
            return int(file.attrs["steps_done"])

    def check_relay(self, legs):
        """Each leg is a choice of devices, a model and a launcher, and resumes from the one before."""
        u, rhs = random_array((11, 13, 9), np.float64), random_array((11, 13, 9), seed=1)
        problem = "--rhs", self.save(rhs, "f.npy"), "--spacing", 0.5, "--periodic", "x,z", "--checkpoint-every", 5
        for leg, (devices, model, launcher) in enumerate(legs, start=1):
            options = *problem, "--model", model, "--sweeps", 13 * leg, "--json", *["--resume"] * (leg > 1)
            report = self.json_of(*solve(*options, start=self.save(u), devices=devices), launcher=launcher)
            expected, norms = relax(u, 13 * leg, "xz", rhs, 0.5)
            self.assertEqual((report["sweeps"], report["norm"]), (13 * leg, norms[-1]))
            self.assert_holds("out.npy", expected)


class Resuming(CheckpointTest):
    def test_on_other_devices_and_models(self):
        models = {"cpu/3": "multi_threaded_p2p", "cpu": "single_gpu", "cpu/8": "single_threaded_copy"}
        self.check_relay([(devices, model, []) for devices, model in models.items()])

    @needs_mpi
    def test_on_other_ranks(self):
        self.check_relay([("cpu", "mpi", mpirun(3)), ("cpu/2", "auto", []), ("cpu", "mpi_overlap", mpirun(4))])

    def test_a_finished_run_stays_as_it_stopped(self):
        expected, norms = relax(self.u, 31)
        for start in ("--start-afresh", "--resume"):
            report = self.json_of(*solve("--sweeps", 31, "--checkpoint-every", 7, "--json", start))
            self.assertEqual((report["sweeps"], report["norm"]), (31, norms[-1]))
            self.assert_holds("out.npy", expected)
            (self.folder / "out.npy").unlink()

    def test_the_file_is_as_documented(self):
        self.succeeds(*solve("--sweeps", 4, "--periodic", "x", devices="cpu/4"))
        expected, norms = relax(self.u, 4, "x")
        with h5py.File(self.folder / "c.h5") as file:
            np.testing.assert_array_equal(file["fields/u"][...], expected)
            attributes = dict(file.attrs)
        self.assertEqual((attributes["format"], attributes["version"]), (b"yoke checkpoint", 2))
        self.assertEqual((attributes["steps_done"], attributes["grid"]), (4, b"(37, 29), bounded x periodic"))
        self.assertEqual(attributes["checksums/u"], checksum(expected.view(np.uint32)))
        self.assertEqual(attributes["notes/norm"], norms[-1])


@needs_gpu
class ResumingGpu(CheckpointTest):
    def test_between_the_gpu_and_the_cpu(self):
        self.check_relay([(devices, "auto", []) for devices in ("gpu:0/3", "cpu/2", "gpu:0")])


class Stopping(CheckpointTest):
    def test_ctrl_c_saves(self):
        # A uniform source on a torus never converges, and its sweeps can be counted: each adds 1.
        problem = "--rhs", self.save(np.full((37, 29), -4.0), "f.npy"), "--periodic", "x,y"
        self.save(np.zeros((37, 29)))
        process = self.start(*solve(*problem, "--sweeps", 10**12, "--explain", devices="cpu/2"))
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(timeout=30), 130)
        self.assertEqual(self.names(), ["c.h5", "f.npy", "in.npy"])
        sweeps = self.saved_sweeps()
        self.assertIn(f"saved sweep {sweeps} in c.h5", process.stderr.read())
        self.succeeds(*solve(*problem, "--sweeps", sweeps + 3, "--resume"))
        self.assert_holds("out.npy", np.full((37, 29), sweeps + 3.0))

    def test_the_last_good_one_survives_kill_9_during_a_save(self):
        u = random_array((700, 700))
        self.succeeds(*solve("--sweeps", 1, start=self.save(u)))
        for _ in range(4):
            before = (self.folder / "c.h5").stat().st_mtime_ns
            process = self.start(*solve("--sweeps", 10**9, "--checkpoint-every", 1, "--resume"))
            while (self.folder / "c.h5").stat().st_mtime_ns == before:
                self.assertIsNone(process.poll())
            self.wait_for(".c.h5*", process)
            process.kill()
            process.wait()
        sweeps = self.saved_sweeps() + 2
        self.succeeds(*solve("--sweeps", sweeps, "--resume", devices="cpu/3"))
        self.assert_holds("out.npy", relax(u, sweeps)[0])
        self.assertEqual(self.names(), ["c.h5", "in.npy", "out.npy"])

    def test_the_last_good_one_survives_a_full_disk(self):
        self.succeeds(*solve("--sweeps", 3))
        for limit in (10_000, 30_000):  # as the file is made, and at its dataset: both are found before the run
            self.fails(*solve("--resume", "--sweeps", 10**12), preexec_fn=full_disk(limit), saying="cannot write c.h5")
        midway = solve("--resume", "--sweeps", 1000, "--checkpoint-every", 7)
        self.fails(*midway, preexec_fn=full_disk(100_000), saying="cannot write c.h5")  # among its attributes
        self.succeeds(*solve("--sweeps", 5, "--resume"))
        self.assert_holds("out.npy", relax(self.u, 5)[0])

    def test_the_solution_outlives_a_last_checkpoint_that_fails(self):
        result = self.outcome(*solve("--sweeps", 3), preexec_fn=full_disk(100_000))
        self.assertEqual(result.returncode, 2, result)
        self.assertRegex(result.stderr, "cannot write c.h5.*the solution itself is saved")
        self.assert_holds("out.npy", relax(self.u, 3)[0])

    @needs_mpi
    def test_sigusr1_to_mpirun_saves(self):
        process = self.start(*solve("--sweeps", 10**12, "--explain"), launcher=mpirun(2))
        process.stderr.readline()
        process.send_signal(signal.SIGUSR1)
        _, errors = process.communicate(timeout=60)
        self.assertIn(f"saved sweep {self.saved_sweeps()} in c.h5", errors)
        self.assertEqual(self.names(), ["c.h5", "in.npy"])


class Refusals(CheckpointTest):
    def test_a_forgotten_resume_destroys_nothing(self):
        self.succeeds(*solve("--sweeps", 10))
        self.fails(*solve("--sweeps", 20), saying="--resume continues from it, and --start-afresh replaces it")
        self.succeeds(*solve("--sweeps", 3, "--start-afresh"))
        self.assertEqual(self.saved_sweeps(), 3)

    def test_a_file_that_is_no_checkpoint_is_never_replaced(self):
        with h5py.File(self.folder / "c.h5", "w") as file:
            file["precious"] = self.u
        for start in ([], ["--start-afresh"], ["--resume"]):
            self.fails(*solve(*start), saying="c.h5 is an HDF5 file")

    def test_another_problem(self):
        rhs = "--rhs", self.save(random_array((37, 29), seed=1), "f.npy")
        self.succeeds(*solve(*rhs, "--sweeps", 10))
        other = self.u.copy()
        other[20, 20] += 1
        for start, options, words in [
            (other, rhs, "c.h5 was saved with another input"),
            (self.u, ["--rhs", "in.npy"], "another right-hand side"),
            (self.u, [], "another right-hand side"),
            (self.u, [*rhs, "--spacing", 2], "another spacing: it has 1.0, and this run has 2.0"),
            (self.u, [*rhs, "--periodic", "y"], "bounded x bounded, but this one is (37, 29), periodic x bounded"),
            (self.u[1:], [], "c.h5 is of a grid (37, 29)"),
            (self.u.astype(float), rhs, "another input"),
        ]:
            for method in ([], ["--sweeps", 20]):
                with self.subTest(words=words, method=method):
                    self.fails(*solve(*options, *method, "--resume", start=self.save(start)), saying=words)
        too_few = solve(*rhs, "--sweeps", 9, "--resume", start=self.save(self.u))
        self.fails(*too_few, saying="c.h5 is at sweep 10, past this run's end at 9")

    def test_edits_that_hdf5_s_own_checksums_allow(self):
        self.succeeds(*solve("--sweeps", 10))
        shutil.copy(self.folder / "c.h5", self.folder / "good.h5")
        for edit, words in [
            (lambda file: file["fields/u"].__setitem__((3, 3), 0), 'c.h5 is damaged: field "u" does not match'),
            (lambda file: file.attrs.modify("steps_done", 11), "c.h5 is damaged: its attributes do not match"),
            (lambda file: file.attrs.modify("notes/norm", 0), "c.h5 is damaged: its attributes do not match"),
            (lambda file: file.attrs.__delitem__("grid"), "c.h5 is damaged: its attribute 'grid' is missing"),
            (lambda file: file.attrs.modify("version", 3), "c.h5 is a checkpoint of version 3"),
            (lambda file: file.__delitem__("fields/u"), "c.h5 has no dataset"),
        ]:
            with self.subTest(words=words):
                shutil.copy(self.folder / "good.h5", self.folder / "c.h5")
                with h5py.File(self.folder / "c.h5", "r+") as file:
                    edit(file)
                for method in ([], ["--sweeps", 20]):
                    self.fails(*solve("--resume", *method), saying=words)

    def test_a_changed_byte_is_refused_or_harmless(self):
        self.succeeds(*solve("--sweeps", 10))
        good = (self.folder / "c.h5").read_bytes()
        expected, _ = relax(self.u, 12)
        for position in np.random.default_rng(0).integers(len(good), size=20):
            (self.folder / "c.h5").write_bytes(good[:position] + bytes([good[position] ^ 16]) + good[position + 1 :])
            result = self.outcome(*solve("--sweeps", 12, "--resume"))
            if result.returncode == 0:
                self.assert_holds("out.npy", expected)
            else:
                self.assertEqual(result.returncode, 2, result)
                self.assertRegex(result.stderr, r"\A(yoke: .*\n)*yoke: c\.h5.* damaged.*\n\Z")
        (self.folder / "c.h5").write_bytes(good[:-100])
        self.fails(*solve("--resume"), saying="c.h5 is damaged")

    def test_arguments(self):
        plain = "solve", "in.npy", "-o", "out.npy", "--devices", "cpu"
        for options, words in [
            (["--resume"], "--resume requires --checkpoint"),
            (["--checkpoint-every", 5], "requires --checkpoint"),
            (["--checkpoint", "c.h5", "--checkpoint-every", 0], "--checkpoint-every"),
            (["--checkpoint", "c.h5", "--resume"], "there is no checkpoint c.h5"),
            (["--checkpoint", "absent/c.h5", "--sweeps", 10**12], "cannot write absent/c.h5"),
            (["--checkpoint", "./in.npy"], "would replace in.npy, an input"),
            (["--checkpoint", "out.npy"], "it would be a checkpoint, not .npy"),
            (["--checkpoint", "c.npz"], "it would be a checkpoint, not .npz"),
            (["--checkpoint", "c.h5", "--resume", "--start-afresh"], "excludes"),
            (["--checkpoint", ""], "the name is empty"),
        ]:
            with self.subTest(options=options):
                self.fails(*plain, *options, saying=words)
