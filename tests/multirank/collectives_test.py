"""Collectives under a real mpirun."""

import os

from launcher import mpirun
from support import CommandTest


class RanksTest(CommandTest):
    def conforms(self, launcher, devices, mechanism):
        self.program = os.environ["COLLECTIVE_TESTS"]
        self.environment["YOKE_TEST_DEVICES"] = devices
        self.assertRegex(self.succeeds("--gtest_filter=Team.*", launcher=launcher).stdout, f"by {mechanism}\n")


class Ranks(RanksTest):
    def test_over_mpi(self):
        self.conforms(mpirun(2), "cpu", "MPI")
        self.conforms(mpirun(4), "cpu", "MPI")

    def test_staged_where_mpi_cannot_reach_the_devices(self):
        (self.folder / "three.json").write_text('{"devices": [{}, {}, {}]}')
        self.conforms(mpirun(3), "sim:three.json", "MPI, staged through pinned memory")

    def test_the_command_prints_once(self):
        report = self.json_of("collective", "gather", "--devices", "cpu", "--root", 1, "--json", launcher=mpirun(2))
        self.assertEqual((report["ok"], report["devices"], report["mechanism"]), (True, 2, "MPI"))

    def test_a_message_above_2_gib(self):
        self.program = os.environ["COLLECTIVE_TESTS"]
        self.assertIn("1 test.", self.succeeds("--gtest_filter=*Above2Gib", launcher=mpirun(2)).stdout)


class GpuRanks(RanksTest):
    def setUp(self):
        super().setUp()
        if self.outcome("devices", "--devices", "gpu").returncode != 0:
            self.skipTest("there is no GPU")

    def test_ranks_that_share_a_gpu_use_mpi(self):
        self.conforms(mpirun(2), "gpu:0", ".*MPI.*")

    def test_over_nccl(self):
        if self.outcome("collective", "gather", "--devices", "gpu:0", "--model", "nccl").returncode == 2:
            self.skipTest("NCCL cannot run")
        self.environment |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_RAS_ENABLE": "0"}
        as_separate_hosts = ["sh", "-c", 'NCCL_HOSTID=$$ exec "$@"', "sh"]
        self.conforms([*mpirun(2), *as_separate_hosts], "gpu:0", "NCCL send and receive")
