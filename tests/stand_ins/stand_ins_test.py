"""What yoke makes of the ways in which NCCL, NVSHMEM, MPI and the driver fail on real clusters."""

import os

from launcher import mpirun
from support import CommandTest

STAGED = "mpi by MPI, staged through pinned memory\n"


class StandIns(CommandTest):
    program = os.environ["SCENARIOS"]

    def scenario(self, name, ranks=3, **variables):
        """Returns the outcome, and the notices."""
        self.environment |= {"LD_LIBRARY_PATH": os.environ["STAND_INS"], **variables}
        result = self.succeeds(name, launcher=mpirun(ranks), timeout=50)
        return result.stdout, [line for line in result.stderr.splitlines() if line.startswith("yoke: ")]

    def test_auto_takes_an_nccl_that_works(self):
        self.assertEqual(self.scenario("auto"), ("nccl by NCCL send and receive\n", []))

    def goes_on_to_mpi(self, name, saying, **variables):
        outcome, notices = self.scenario(name, STAND_IN_MPI_IS_CUDA_AWARE="1", **variables)
        self.assertEqual(outcome, "mpi by CUDA-aware MPI\n")
        (notice,) = notices
        self.assertRegex(notice, f"model nccl cannot run: {saying}.*; using model mpi$")

    def test_isolated_gpus_fail_at_the_first_exchange(self):
        self.goes_on_to_mpi("auto", "on rank 1, .*invalid device ordinal", STAND_IN_NCCL="isolated")

    def test_one_rank_cannot_start_nccl(self):
        self.goes_on_to_mpi("auto", "on rank 1, ncclCommInitRank failed", STAND_IN_NCCL="init")

    def test_slices_of_a_mig_share_an_address(self):
        self.goes_on_to_mpi("mig", "ranks 0 and 1 share a GPU, or slices of one")

    def test_ranks_that_nccl_takes_for_different_hosts_may_share_an_address(self):
        as_own_host = ["sh", "-c", 'NCCL_HOSTID=$$ exec "$@"', "sh"]
        self.environment["LD_LIBRARY_PATH"] = os.environ["STAND_INS"]
        self.assertIn("nccl by", self.succeeds("mig", launcher=[*mpirun(2), *as_own_host], timeout=50).stdout)

    def test_nccl_by_name_is_refused_with_the_cause(self):
        outcome, _ = self.scenario("nccl", STAND_IN_NCCL="isolated")
        self.assertRegex(outcome, "^model nccl cannot run: on rank 1, .*invalid device ordinal")

    def test_nvshmem_that_only_claims_to_have_started_is_refused(self):
        self.assertRegex(self.scenario("nvshmem")[0], "^model nvshmem cannot run: NVSHMEM did not start")

    def test_the_tuner_leaves_alone_what_auto_does(self):
        self.assertEqual(
            self.scenario("tuned_ranks")[0].split(), ["mpi", "mpi_overlap", "nccl", "nccl_overlap", "nccl_graphs"]
        )
        self.assertIn("multi_threaded_p2p_opt", self.scenario("tuned_gpus", ranks=1)[0])
        self.assertNotIn("p2p_graphs", self.scenario("tuned_gpus", ranks=1)[0])
        self.assertIn("p2p_graphs", self.scenario("tuned_partitions", ranks=1)[0])

    def test_mpi_is_asked_by_the_call_that_does_not_assert(self):
        outcome, (notice,) = self.scenario("mpi")
        self.assertEqual(outcome, STAGED)
        self.assertIn("not CUDA-aware", notice)

    def test_staging_can_be_forced_on_an_mpi_that_claims_too_much(self):
        self.assertEqual(self.scenario("mpi", STAND_IN_MPI_IS_CUDA_AWARE="1", YOKE_STAGE_MPI="1"), (STAGED, []))

    def test_a_handle_that_cannot_be_imported_names_the_pair(self):
        self.assertRegex(self.scenario("vmm")[0], "rank 1 cannot map the memory of rank 0 .*cuMemImport")
