"""The same scripts under mpirun, and with mpi4py's communicators."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke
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
            print(error)
        assert len(counts) == 2000
    """
    said = on_ranks(3, script, tmp_path)
    assert said.count("holds -1") == 3
    assert said.count("rank 1: the array of keys") == 2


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
    assert "went on alone" not in said


@on_each_back_end
def test_solves_and_files_have_the_bits_of_one_process(choice, tmp_path):
    u = np.random.default_rng(0).random((50, 61))
    np.save(tmp_path / "u.npy", u)
    script = f"""
        yoke.set_devices("{choice}")
        solution = yoke.solve(yoke.load("u.npy"), rhs=1, periodic="y")
        yoke.save("solution.npy", solution)
        yoke.save_checkpoint("run.h5", {{"u": solution, "row": np.arange(61)}}, 7)
        again = {{"u": yoke.zeros(solution.shape), "row": np.zeros(61, int)}}
        assert yoke.load_checkpoint("run.h5", again).step == 7
        yoke.TimeSeries("run.xdmf").save(0, {{"u": again["u"]}})
    """
    on_ranks(3, script, tmp_path)
    for name in ("solution.npy", "run.h5:/fields/u", "run.000000.h5"):
        assert_array_equal(yoke.load(tmp_path / name), yoke.solve(u, rhs=1, periodic="y"))


def test_each_rank_borrows_its_part_and_gets_the_whole(tmp_path):
    script = """
        yoke.set_devices("cpu")
        cells = np.arange(600.0).reshape(30, 20)
        array = yoke.zeros(cells.shape)
        (part,) = array.parts()
        np.from_dlpack(part)[...] = cells[part.index]
        assert cells[part.index].size == 300
        assert (np.from_dlpack(array) == cells).all()
    """
    on_ranks(2, script, tmp_path)


def test_an_interrupt_on_one_rank_stops_all(tmp_path):
    script = """
        import signal

        team = yoke.set_devices("cpu")
        interrupt = lambda _: team.rank == 1 and signal.raise_signal(signal.SIGINT)
        try:
            yoke.solve(yoke.zeros((90, 90)), 1, progress=interrupt)
        except KeyboardInterrupt:
            print("stopped")
        assert yoke.solve(np.ones((9, 9))).sum() == 81
    """
    assert on_ranks(2, script, tmp_path).count("stopped") == 2


def test_one_rank_alone_may_have_to_trace_again(tmp_path):
    script = """
        import types
        def advance(state):
            flux = state.u[1:] * state.u[:-1] / 1e5
            state.u[1:-1] += flux[1:] - flux[:-1]
            state.u[1:-1] += flux[1:]
        team, start = yoke.set_devices("cpu"), np.arange(400.0).reshape(20, 20)
        state, expected = types.SimpleNamespace(u=yoke.asarray(start)), types.SimpleNamespace(u=start)
        step = yoke.step(advance)
        for _ in range(3):
            step(state)
            advance(expected)
            if team.rank == 0:
                state.figure = "drawn"
        assert np.array_equal(state.u, expected.u)
    """
    on_ranks(2, script, tmp_path)
