"""The command under a real Slurm of two nodes: docs/clusters.md's launches, and its batch script."""

import os
import re
import shutil
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np

from support import CommandTest

HERE = Path(__file__).resolve().parent
PAGE = (HERE.parents[1] / "docs/clusters.md").read_text()
SLURM = [HERE / "mini-slurm", "run"]
PATIENCE = 200  # Slurm looks at time limits twice a minute


def setUpModule():
    if not all(map(shutil.which, ["slurmctld", "munged", "unshare", "nsenter", "ip"])):
        raise unittest.SkipTest("needs slurm-wlm, munge and iproute2")
    if subprocess.run(["unshare", "--net", "--uts", "true"], capture_output=True, check=False).returncode != 0:
        raise unittest.SkipTest("this user cannot make namespaces")
    os.environ["MINI_SLURM_DIR"] = unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="slurm-"))
    os.environ["PATH"] = f"{Path(CommandTest.program).parent}:{os.environ['PATH']}"
    os.environ["OMPI_MCA_mpi_yield_when_idle"] = "1"  # noqa: SIM112
    unittest.addModuleCleanup(subprocess.run, [HERE / "mini-slurm", "stop"], check=True)
    subprocess.run([HERE / "mini-slurm", "start"], check=True)


def random_array(path, seed, shape=(40, 50)):
    np.save(path, np.random.default_rng(seed).random(shape))


class Launches(CommandTest):
    program = "sh"

    def srun(self, options, command):
        """Returns the status, the output, and the lines on standard error that are not Slurm's own."""
        result = self.outcome("-c", command, launcher=[*SLURM, "srun", "--nodes=1-2", *options.split()])
        return result.returncode, result.stdout, re.findall(r"^(?!srun: |slurmstepd).+", result.stderr, re.MULTILINE)

    def refused(self, options, command, saying):
        before = self.files()
        status, _, errors = self.srun(options, command)
        self.assertIn(status, (2, 143) if "--kill-on-bad-exit" in options else (2,))
        self.assertEqual(len(errors), 1, errors)
        self.assertRegex(errors[0], saying)
        self.assertEqual(self.files(), before)

    def solved_alone(self, name):
        self.succeeds("-c", f"yoke solve {name} -o ../alone.npy --devices cpu")
        return np.load(self.folder / "../alone.npy")

    def test_tasks_on_two_nodes_share_a_solve(self):
        random_array(self.folder / "in.npy", 0)
        status, output, _ = self.srun("-n4 -N2 --mpi=pmix", "yoke solve in.npy -o u.npy --devices cpu --json")
        self.assertEqual((status, output.count('"devices": 4')), (0, 1))
        np.testing.assert_array_equal(np.load(self.folder / "u.npy"), self.solved_alone("in.npy"))

    def test_one_task_is_an_ordinary_process(self):
        for pmi in ("none", "pmi2", "pmix"):
            status, output, errors = self.srun(
                f"-n1 -N1 --mpi={pmi}", "yoke jacobi -nx 64 -ny 64 --devices cpu/3 --json"
            )
            self.assertEqual(status, 0, errors)
            self.assertIn('"devices": 3', output)

    def test_a_pmi_that_mpi_lacks_gets_one_line(self):
        for options in ("-n4", "-n4 --mpi=pmi2", "-n4 --kill-on-bad-exit"):
            self.refused(options, "yoke jacobi --devices cpu", "srun --mpi=pmix")
        self.refused("-n1 -N1", "yoke jacobi -nx 64 -ny 64 --devices cpu --model mpi", "srun --mpi=pmix")

    def test_a_wrong_option_is_printed_once(self):
        for options in ("-n4", "-n4 --mpi=pmix"):
            self.refused(options, "yoke jacobi --no-such-option", "unknown option '--no-such-option'")

    def test_tasks_with_different_errors_each_print_theirs(self):
        _, _, errors = self.srun("-n3 --mpi=pmix", "yoke jacobi --option$SLURM_PROCID")
        self.assertEqual(sorted(re.findall(r"--option(\d)", "".join(errors))), ["0", "1", "2"])

    def test_a_command_about_the_host_needs_no_other_task(self):
        for options in ("-n4", "-n4 --mpi=pmix"):
            for command in (
                "yoke topo --devices cpu/2 --json",
                "test $SLURM_PROCID != 0 || yoke topo --devices cpu/2 --json",
            ):
                status, output, errors = self.srun(options, command)
                self.assertEqual((status, output.count('"links"')), (0, 1), errors)

    def test_a_task_that_is_set_apart_waits_for_no_other(self):
        command = "test $SLURM_PROCID != 0 || YOKE_ALONE=1 yoke jacobi -nx 64 -ny 64 --devices cpu"
        self.assertEqual(self.srun("-n2 --mpi=pmix", command)[0], 0)
        self.refused("-n2 --mpi=pmix", f"{command} --model mpi", "MPI would wait for the other tasks")

    def test_tasks_with_their_own_inputs_are_refused_or_run_apart(self):
        for task in range(2):
            random_array(self.folder / f"in{task}.npy", task)
        command = "yoke solve in$SLURM_PROCID.npy -o f$SLURM_PROCID.npy --devices cpu"
        self.refused("-n2 --mpi=pmix", command, "rank 1 'solve in1.npy -o f1.npy'.*YOKE_ALONE=1")
        self.assertEqual(self.srun("-n2 --mpi=pmix", f"YOKE_ALONE=1 {command}")[0], 0)
        for task in range(2):
            np.testing.assert_array_equal(np.load(self.folder / f"f{task}.npy"), self.solved_alone(f"in{task}.npy"))


class BatchScript(CommandTest):
    """Jacobi's sweeps stand for a long solve. The jobs run side by side, since each waits for Slurm's clock."""

    program = "sh"

    def slurm(self, command):
        return self.succeeds("-c", command, launcher=SLURM, timeout=PATIENCE).stdout.strip()

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(
                time.monotonic(), deadline, f"{what}: {[log.read_text() for log in self.folder.glob('*/*.out')]}"
            )
            time.sleep(0.2)

    def submit(self, name, sweeps):
        """Returns the job's number, and its log."""
        smaller = "--parsable --ntasks-per-node=1 --gpus-per-node=1 --time=10"
        job = self.slurm(f"cd {name} && sbatch {smaller} ../job.sh --sweeps {sweeps} --explain --tune=off")
        log = self.folder / name / f"slurm-{job}.out"
        self.wait_until(lambda: log.exists() and "depth:" in log.read_text(), "the solve did not start")
        return job, log

    def test_it_saves_however_it_is_stopped_and_resumes_to_the_same_bits(self):
        (self.folder / "job.sh").write_text(re.search(r"```sh\n(#!.*?)```", PAGE, re.DOTALL)[1])
        stops = {
            "cancelled": "scancel {}",
            "warned": "scontrol update job={} EndTime=now+200",
            "at_the_limit": "scontrol update job={} EndTime=now+1",
        }
        jobs = {}
        for name, stop in stops.items():
            (self.folder / name).mkdir()
            for seed, array in enumerate(("start.npy", "f.npy")):
                random_array(self.folder / name / array, seed, (2000, 2000))
            jobs[name] = self.submit(name, "1e9")
            time.sleep(1)
            self.slurm(stop.format(jobs[name][0]))
        self.wait_until(lambda: not self.slurm("squeue -h"), "the jobs did not end")

        saved = {}
        for name, (_, log) in jobs.items():
            found = re.search(r"saved sweep (\d+) in run.h5", log.read_text())
            self.assertTrue(found, f"{name}: {log.read_text()}")
            saved[name] = int(found[1])
        self.assertNotIn("TIME LIMIT", jobs["warned"][1].read_text())
        self.assertIn("TIME LIMIT", jobs["at_the_limit"][1].read_text())

        sweeps = saved["cancelled"] + 50
        _, log = self.submit("cancelled", sweeps)
        self.wait_until(lambda: not self.slurm("squeue -h"), "the job did not end")
        self.assertIn(f"resuming after sweep {saved['cancelled']}", log.read_text())
        self.succeeds("-c", f"cd cancelled && yoke solve start.npy --rhs f.npy -o unbroken.npy --sweeps {sweeps}")
        np.testing.assert_array_equal(
            *(np.load(self.folder / "cancelled" / file) for file in ("u.npy", "unbroken.npy"))
        )
