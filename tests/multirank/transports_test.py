"""Teams and transports under a real mpirun."""

import os
import shutil
import subprocess
import unittest

import numpy as np

from launcher import MPIEXEC, is_open_mpi, mpirun
from support import CommandTest, has_gpu

FOUR_DEVICES = "\tGPU0\tGPU1\tGPU2\tGPU3\n" + "".join(
    f"GPU{row}\t" + "\t".join("X" if row == column else "NV1" for column in range(4)) + "\n" for row in range(4)
)


class ConformanceTest(CommandTest):
    program = os.environ["CONFORMANCE"]

    def conforms(self, launcher, devices, transports="mpi"):
        self.environment |= {"YOKE_TEST_DEVICES": devices, "YOKE_TEST_REPEATS": "2"}
        return self.succeeds(f"--gtest_filter=*Holds/{transports}", launcher=launcher)


class Conformance(ConformanceTest):
    def test_one_to_four_ranks(self):
        for ranks in range(1, 5):
            with self.subTest(ranks=ranks):
                self.assertIn(f"{ranks} devices, by MPI\n", self.conforms(mpirun(ranks), "cpu/4").stdout)

    def test_mpi_that_cannot_reach_the_devices_is_staged(self):
        (self.folder / "four.txt").write_text(FOUR_DEVICES)
        result = self.conforms(mpirun(3), "sim:four.txt")
        self.assertIn("3 devices, by MPI, staged through pinned memory", result.stdout)
        self.assertEqual(result.stderr.count("not CUDA-aware"), 1)

        self.environment["SKIP_CUDA_AWARENESS_CHECK"] = "1"
        self.assertIn("2 devices, by MPI\n", self.conforms(mpirun(2), "sim:four.txt").stdout)


class TwoHosts(ConformanceTest):
    """Each host is a network namespace with a name of its own. A veth pair joins the two, and nothing else."""

    def test_ranks_on_two_hosts_over_tcp(self):
        if not (is_open_mpi() and all(map(shutil.which, ["ip", "unshare", "nsenter"]))):
            self.skipTest("needs Open MPI, ip, unshare and nsenter")
        probe = ["unshare", "--net", "ip", "link", "add", "type", "veth"]
        if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
            self.skipTest("this user cannot make network namespaces")

        first, second = (self.make_host(name) for name in ("first", "second"))
        self.on(first, f"ip link add name wire type veth peer name wire netns {second}")
        for number, host in enumerate((first, second), start=1):
            self.on(host, f"ip address add 192.0.2.{number}/24 dev wire && ip link set wire up && ip link set lo up")
        remote_shell = self.folder / "remote-shell"
        remote_shell.write_text(f'#!/bin/sh\nshift\nexec {" ".join(self.enter(second))} sh -c "$*"\n')
        remote_shell.chmod(0o755)

        launcher = [*self.enter(first), MPIEXEC, "--allow-run-as-root", "--bind-to", "none", "-n", 3]
        launcher += ["--host", "192.0.2.1:2,192.0.2.2:1", "-x", "YOKE_TEST_DEVICES", "-x", "YOKE_TEST_REPEATS"]
        for setting in {
            "plm_rsh_agent": remote_shell,
            "pml": "ob1",
            "btl": "self,tcp",
            "mpi_yield_when_idle": 1,
        }.items():
            launcher += ["--mca", *setting]
        self.assertIn("3 devices, by MPI\n", self.conforms(launcher, "cpu/2").stdout)

        self.program = os.environ["STENCILS"]
        self.assertIn("mpi_overlap on 3 devices", self.succeeds("--gtest_filter=Matrix.*", launcher=launcher).stdout)

        if CommandTest.program:
            self.program = CommandTest.program
            devices = self.json_of("devices", "--devices", "cpu/3", "--json", launcher=launcher)["devices"]
            labels = [device["label"] for device in devices]
            self.assertEqual(labels[2], labels[0], "each host counts its ranks from 0")
            self.assertNotEqual(labels[2], labels[1])

    def make_host(self, name):
        """Returns the id of a process that holds the namespaces until its input is closed."""
        command = ["unshare", "--net", "--uts", "sh", "-c", f"hostname {name} && echo && cat"]
        holder = self.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.assertEqual(holder.stdout.readline(), b"\n")
        return holder.pid

    def enter(self, host):
        return ["nsenter", "--target", str(host), "--net", "--uts"]

    def on(self, host, command):
        subprocess.run([*self.enter(host), "sh", "-c", command], check=True)


class ScenarioTest(CommandTest):
    program = os.environ["SCENARIOS"]

    def finishes(self, scenario, ranks):
        self.assertEqual(self.succeeds(scenario, launcher=mpirun(ranks)).stdout.count("finished"), ranks)

    def ends_all(self, *arguments, saying, ranks=3):
        """The limit is far below the default deadline, so only a test that shortens that deadline may rely on it."""
        result = self.outcome(*arguments, launcher=mpirun(ranks), timeout=30)
        self.assertGreater(result.returncode, 0, result)  # negative if the launcher itself crashed
        self.assertNotIn("finished", result.stdout)
        self.assertRegex(result.stderr + result.stdout, saying)


class Scenarios(ScenarioTest):
    def test_the_calls_of_a_group(self):
        self.finishes("group_calls", 3)

    def test_the_programs_own_communicator(self):
        self.finishes("own_communicator", 4)

    def test_a_message_above_2_gib(self):
        if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 7 << 30:
            self.skipTest("needs 7 GiB of memory")
        self.finishes("large_message", 2)

    def test_ranks_are_refused_by_the_sum_of_their_hosts_memory(self):
        self.finishes("shared_memory", 4)

    def test_a_thread_that_may_not_call_mpi_is_refused(self):
        self.finishes("wrong_thread", 1)

    def test_a_corrupt_link_is_refused_where_it_is_used(self):
        self.finishes("corrupt_link", 4)

    def test_auto_leaves_a_corrupt_transport_with_one_notice(self):
        notices = self.succeeds("falls_back", launcher=mpirun(3)).stderr
        self.assertRegex(notices, r"^yoke: .*from rank 1 on .* to rank 0 on .* is corrupt .*; using model mpi\n$")

    def test_a_link_that_moves_nothing_is_named_at_the_deadline(self):
        self.ends_all("dead_link", saying="rank 0: a test of the links with rank 1 under MPI did not finish", ranks=2)

    def test_time_between_calls_has_no_deadline(self):
        self.environment["RING_TIMEOUT"] = "1.5"
        self.finishes("slow_between_calls", 2)

    def test_a_rank_throws(self):
        self.ends_all("throws", saying="rank 2: a ring failed: the fan fell off")
        self.ends_all("throws_between_calls", saying="the fan fell off")

    def test_a_rank_exits(self):
        self.ends_all("exits_between_calls", saying="rank 2 has left the team")
        self.environment["RING_TIMEOUT"] = "1"
        self.ends_all("exits", saying="rank 2 does not answer")

    def test_no_rank_finalises_mpi_in_a_job_that_will_be_aborted(self):
        result = self.outcome("exits_slowly", launcher=mpirun(3), timeout=30)
        self.assertEqual(result.returncode, 1, result)
        self.assertEqual(result.stderr.count("it ended early"), 2)
        self.assertNotIn("finalising", result.stderr)

    def test_a_rank_is_killed(self):
        self.ends_all("is_killed", saying="(?i)signal 9|killed")

    def test_a_rank_stalls(self):
        self.environment["RING_TIMEOUT"] = "1"
        self.ends_all("stalls", saying="waited 1 s for an exchange: rank 3 does not answer", ranks=4)


@unittest.skipUnless(CommandTest.program, "the command was not built")
class Command(CommandTest):
    def test_devices_prints_once_and_lists_every_rank(self):
        report = self.json_of("devices", "--devices", "cpu", "--json", launcher=mpirun(2))
        self.assertEqual([device["rank"] for device in report["devices"]], [0, 1])
        self.assertEqual([model["name"] for model in report["models"] if model["available"]], ["mpi", "mpi_overlap"])

    def errors(self, *arguments, launcher):
        result = self.outcome(*arguments, launcher=launcher, timeout=30)
        self.assertEqual(result.returncode, 2, result)
        return [line for line in result.stderr.splitlines() if line.startswith("yoke: ")]

    def test_an_error_that_all_ranks_have_is_printed_once(self):
        (error,) = self.errors("jacobi", "--devices", "cpu", "--model", "single_gpu", launcher=mpirun(3))
        self.assertIn("single_gpu cannot run", error)

    def test_so_is_one_from_before_mpi_starts(self):
        if not is_open_mpi():
            self.skipTest("needs a launcher that ends the job when rank 0 fails")
        (error,) = self.errors("jacobi", "--no-such-option", launcher=mpirun(3))
        self.assertIn("--no-such-option", error)

    def test_ranks_with_different_arguments_are_refused(self):
        jacobi = ["jacobi", "-nx", 64, "-ny", 64, "-niter"]
        first = [*mpirun(1), self.program, *jacobi, 5, "--devices", "cpu", ":", "-n", 1]
        self.succeeds(*jacobi, 5, "--devices=cpu/2", launcher=first)
        (error,) = self.errors(*jacobi, 6, "--devices", "cpu", launcher=first)
        self.assertRegex(error, "-niter 5' and rank 1 '.*-niter 6'.*YOKE_ALONE=1")

    def test_one_name_for_two_files_is_refused_unless_they_are_copies(self):
        solve = ["solve", "in.npy", "-o", "u.npy", "--devices", "cpu"]
        first = [*mpirun(1), "-wdir", "a", self.program, *solve, ":", "-n", 1, "-wdir", "b"]
        cells = np.random.default_rng(0).random((1500, 1500))  # more than is compared at once
        for folder in "ab":
            (self.folder / folder).mkdir()
            np.save(self.folder / folder / "in.npy", cells)
        self.succeeds(*solve, launcher=first)
        cells[-2, -2] += 1
        for other in (cells, cells[:-1]):
            np.save(self.folder / "b/in.npy", other)
            (error,) = self.errors(*solve, launcher=first)
            self.assertIn("in.npy is not the same on all ranks", error)

    def test_an_error_of_another_rank_alone_is_printed(self):
        (error,) = self.errors("--no-such-option", launcher=[*mpirun(1), self.program, "--version", ":", "-n", 1])
        self.assertIn("--no-such-option", error)


WITHOUT_NETWORK = {
    "NCCL_IB_DISABLE": "1",
    "NCCL_RAS_ENABLE": "0",
    "NCCL_SOCKET_IFNAME": "lo",
    "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME": "lo",
    "NVSHMEM_DISABLE_NCCL": "1",
    "NVSHMEM_REMOTE_TRANSPORT": "none",
}
# NCCL takes ranks on one GPU if they seem to be on different hosts.
AS_OWN_HOST = ["sh", "-c", 'NCCL_HOSTID=$$ exec "$@"', "sh"]


@unittest.skipUnless(has_gpu(), "no GPU")
class StallsGpu(ScenarioTest):
    def test_a_kernel_that_waits_too_long_names_the_pair(self):
        self.environment |= WITHOUT_NETWORK | {"RING_TIMEOUT": "2"}
        for model in ("nccl", "nvshmem", "multi_node_p2p"):
            with self.subTest(model=model):
                result = self.outcome("stalls", model, "gpu:0", launcher=[*mpirun(2), *AS_OWN_HOST], timeout=30)
                if "cannot run" in result.stderr:
                    self.skipTest(result.stderr)
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, "rank 0 waited .* rank 1")


@unittest.skipUnless(has_gpu(), "no GPU")
class ConformanceGpu(ConformanceTest):
    def setUp(self):
        super().setUp()
        self.environment |= WITHOUT_NETWORK

    def test_one_process(self):
        for devices in ("gpu", "gpu:0/4"):
            self.conforms([], devices, "*")

    def test_two_ranks_on_one_gpu(self):
        self.assertIn("share a GPU", self.conforms(mpirun(2), "gpu:0", "*").stdout)

    def test_nccl_on_one_gpu_as_two_hosts(self):
        self.assertNotIn("share a GPU", self.conforms([*mpirun(2), *AS_OWN_HOST], "gpu:0", "nccl*").stdout)
