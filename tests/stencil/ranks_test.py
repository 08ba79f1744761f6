"""Steps, files and commands under a real mpirun."""

import json
import os
import re
import signal
import subprocess

import numpy as np

from launcher import mpirun
from support import CommandTest

# Far below the default deadline, so a run that ends within it kept the one that the test set.
PATIENCE = 30


class RanksTest(CommandTest):
    def write_machine(self, *devices):
        (self.folder / "machine.json").write_text(json.dumps({"version": 1, "devices": devices, "links": []}))
        return "sim:machine.json"


class Matrix(RanksTest):
    program = os.environ["STENCILS"]

    def test_one_to_four_ranks_on_cpus_and_under_the_hostile_scheduler(self):
        for devices in ("cpu/4", self.write_machine({}, {}, {}, {})):
            for ranks in range(1, 5):
                with self.subTest(devices=devices, ranks=ranks):
                    self.environment |= {"YOKE_TEST_DEVICES": devices, "YOKE_TEST_MODELS": "mpi"}
                    result = self.succeeds("--gtest_filter=Matrix.*", launcher=mpirun(ranks))
                    self.assertIn(f"mpi_overlap -use_hp_streams on {ranks} devices", result.stdout)


class Steps(CommandTest):
    program = os.environ["SCENARIOS"]

    def ends_all(self, scenario, saying):
        result = self.outcome(scenario, launcher=mpirun(3), timeout=PATIENCE)
        self.assertNotEqual(result.returncode, 0, result)
        self.assertNotIn("finished", result.stdout)
        self.assertRegex(result.stderr + result.stdout, saying)

    def test_a_healthy_run_outlasts_the_deadline(self):
        self.assertEqual(self.succeeds("healthy", launcher=mpirun(2)).stdout.count("finished"), 2)

    def test_one_rank_alone_may_explain_a_prepared_step(self):
        self.assertEqual(self.succeeds("explain_alone", launcher=mpirun(2)).stdout.count("depth 4"), 1)

    def test_a_rank_throws(self):
        self.ends_all("throws", "rank 2: Step::run failed: the fan fell off")
        self.ends_all("throws_input_error", "the fan fell off")

    def test_a_rank_is_killed(self):
        self.ends_all("is_killed", "(?i)signal 9|killed")

    def test_a_rank_stalls(self):
        self.ends_all("stalls", "waited 1.5 s .* rank 2 does not answer")

    def test_no_rank_reads_or_holds_more_than_its_part_and_a_slab(self):
        cells = np.arange(1 << 25, dtype=np.uint32).view(np.float32).reshape(8192, 4096)
        np.save(self.folder / "in.npy", cells)
        figures = re.findall(r"read (\d+) held (\d+)", self.succeeds("copy_file", launcher=mpirun(4)).stdout)
        self.assertEqual(len(figures), 4)
        for read, held in figures:
            self.assertLess(int(read), cells.nbytes * 0.3)
            self.assertLess(cells.nbytes / 4, int(held))
            self.assertLess(int(held), cells.nbytes * 0.75)  # a quarter, and slabs of an eighth
        self.assertEqual(np.load(self.folder / "out.npy").tobytes(), cells.tobytes())


class Commands(RanksTest):
    SMALL = ("jacobi", "-nx", 40, "-ny", 50)

    def test_every_layout_of_ranks_stops_at_the_same_sweep_with_the_same_bits(self):
        def solve(model, devices, launcher=()):
            arguments = [*self.SMALL, "--tol", 0.02, "-nccheck", 7, "--model", model, "--devices", devices]
            report = self.json_of(*arguments, "--json", "-o", "u.npy", launcher=launcher)
            return report["converged"], report["sweeps"], report["norm"], (self.folder / "u.npy").read_bytes()

        alone = solve("single_gpu", "cpu")
        self.assertEqual((alone[0], alone[1] % 7), (True, 1))
        self.assertEqual(solve("mpi", "cpu", mpirun(2)), alone, "ranks that share a device")
        self.assertEqual(solve("mpi_overlap", self.write_machine({}), mpirun(3)), alone, "each with its own device 0")

    def test_mpi_that_cannot_reach_the_devices_is_staged_with_one_notice(self):
        result = self.succeeds(*self.SMALL, "-niter", 9, "--devices", self.write_machine({}, {}), launcher=mpirun(2))
        self.assertEqual(result.stderr.count("not CUDA-aware"), 1)

    def test_memory_runs_out_on_one_rank_and_none_is_left_waiting(self):
        devices = self.write_machine({}, {"memory_bytes": 1000}, {})
        result = self.outcome(*self.SMALL, "--no-compare", "--devices", devices, launcher=mpirun(3), timeout=PATIENCE)
        self.assertEqual(result.returncode, 2, result)
        self.assertRegex(result.stderr, "sim:1.*1000 B")

    def test_jacobi_ends_when_a_rank_is_killed_or_stops(self):
        endless = ["jacobi", "-nx", 600, "-ny", 600, "-niter", 10**9, "--tol", 0, "--no-compare", "--devices", "cpu"]
        noting_pid = ["sh", "-c", 'echo $$ >>pids; exec stdbuf -oL "$@"', "sh"]
        self.environment["ASAN_OPTIONS"] = self.environment.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        for sent, saying in ((signal.SIGKILL, "(?i)signal 9|killed"), (signal.SIGSTOP, r"rank \d does not answer")):
            with self.subTest(signal=sent.name):
                (self.folder / "pids").write_text("")
                job = self.start(*endless, "--timeout", 2, launcher=[*mpirun(2), *noting_pid], stderr=subprocess.STDOUT)
                self.assertTrue(any(re.match(r" +0, ", line) for line in job.stdout), "no sweep was printed")
                os.kill(int((self.folder / "pids").read_text().split()[-1]), sent)
                self.assertRegex(job.communicate(timeout=PATIENCE)[0], saying)
                self.assertNotEqual(job.returncode, 0)

    def test_results_are_printed_once(self):
        for arguments in (["topo"], ["check", "--bytes", 4096], ["bandwidth", "--bytes", 4096]):
            with self.subTest(command=arguments[0]):
                report = self.json_of(*arguments, "--devices", "cpu/2", "--json", launcher=mpirun(2))
                self.assertEqual(len(report["devices"]), 2)
        arguments = ["bench", "models", "--quick", "--devices", "cpu", "--json", "--svg", "ranks.svg"]
        results = self.json_of(*arguments, launcher=mpirun(2))["results"]
        self.assertEqual([result["name"] for result in results], ["mpi", "mpi_overlap", "mpi_overlap -use_hp_streams"])
        self.assertIn("on 2 devices", (self.folder / "ranks.svg").read_text())
