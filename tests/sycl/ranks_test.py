"""SYCL devices under the MPI models."""

from cases import CasesTest

from launcher import mpirun


class Ranks(CasesTest):
    def test_a_half_for_each(self):
        self.environment["YOKE_TEST_PROGRAMS"] = "Jacobi"  # the examples have the other kinds of stage
        output = self.passes(["Team.*", "Matrix.*", "SyclPaths.*", "Sycl/Examples.*/Halves"], "sycl:0/2", mpirun(2))
        for words in ("mpi on 2 devices", "mpi_overlap on 2 devices", "by MPI, staged through pinned memory"):
            self.assertIn(words, output)

    def test_the_solver(self):
        self.passes(["ChosenDevices.*"], "sycl:0/2", mpirun(2))

    def test_ranks_that_share_a_device(self):
        self.passes(["Team.*", "Sycl/Examples.Fzj*/Whole"], "sycl", mpirun(3))
