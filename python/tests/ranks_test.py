"""The same scripts under mpirun, and with mpi4py's communicators."""

import pytest

from ranks import needs_mpi, on_ranks

pytestmark = needs_mpi
on_each_back_end = pytest.mark.parametrize("choice", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])


@on_each_back_end
def test_a_table_spans_the_ranks_and_all_hear_of_one_ranks_bad_keys(choice, tmp_path):
    script = f"""
        team = yoke.set_devices("{choice}")
        counts = yoke.Map("u4", "i8")
        counts.increment(np.arange(1000 * team.rank))
        assert (team.size, team.ranks, len(counts)) == (3, 3, 2000)
        assert counts.find([0, 1500, 2000])[0].tolist() == [2, 1, 0]
        try:
            counts.increment([-1 if team.rank == 1 else 5000])
        except yoke.InputError as error:
            print("refused:", error)
        assert len(counts) == 2000
    """
    said = on_ranks(3, script, tmp_path)
    assert said.count("holds -1") == 3
    assert said.count("refused: rank 1:") == 2


def test_each_communicator_makes_its_own_team(tmp_path):
    script = """
        from mpi4py import MPI

        colour = MPI.COMM_WORLD.rank // 2
        comm = MPI.COMM_WORLD.Split(colour)
        team = yoke.set_devices("cpu", comm=comm)
        assert (team.rank, team.ranks) == (comm.rank, comm.size)
        comm.Free()
        seen = yoke.Set("i4")
        seen.insert([MPI.COMM_WORLD.rank])
        assert seen.contains([0, 1, 2]).tolist() == [colour == 0, colour == 0, colour == 1]
        try:
            yoke.set_devices("cpu", comm=MPI.COMM_NULL)
        except yoke.InputError as error:
            print(error)
    """
    assert on_ranks(3, script, tmp_path).count("must be an mpi4py intracommunicator") == 3


@pytest.mark.parametrize("first_line", ["", "from mpi4py import MPI"])
def test_an_exception_on_one_rank_ends_all(first_line, tmp_path):
    script = f"""
        {first_line}
        team = yoke.set_devices("cpu")
        seen = yoke.Set("i4")
        if team.rank == 1:
            raise KeyError("the script's own")
        seen.insert([1])
        print("went on alone")
    """
    said = on_ranks(2, script, tmp_path, fails=True)
    assert "the script's own" in said
    assert "went on alone\n" not in said
