"""The devices on which new arrays and tables are made, and the ranks that share them."""

import atexit
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from yoke import _core
from yoke._core import Device, Team
from yoke.errors import InputError

if TYPE_CHECKING:
    from mpi4py import MPI

devices_lock = threading.RLock()
"""Held by each call that works on arrays without the GIL, since arrays of one shape share their streams."""

_current: Team | None = None


def set_devices(choice: str | Sequence[Device] | Team = "auto", *, comm: "MPI.Intracomm | None" = None) -> Team:
    """Chooses the devices for what is made afterwards, and returns them as a team.

    `choice` is "auto", "cuda", "cuda:0,2", "cpu", a device split into parts such as "cuda:0/4" or "cpu/3", or
    "sim:FILE". Under `mpirun` or `srun` all ranks make this call, and each takes one of those devices on its node.
    An mpi4py communicator, `comm`, narrows that to its own ranks.

    `choice` may also be a team that an earlier call returned, or a list from `yoke.devices`, which makes a team of
    this process alone.
    """
    global _current
    if comm is not None:
        _current = _team_of_communicator(choice, comm)
    elif isinstance(choice, Team):
        _current = choice
    elif isinstance(choice, str):
        _current = _core.all_devices(choice)
    elif isinstance(choice, list | tuple) and all(isinstance(device, Device) for device in choice):
        _current = _core.make_team(choice)
    else:
        raise InputError(
            f'devices are chosen by a text such as "cuda:0,2", or a list from yoke.devices, not {choice!r}'
        )
    return _current


def _team_of_communicator(choice: object, comm: "MPI.Intracomm") -> Team:
    from mpi4py import MPI

    if not isinstance(choice, str):
        raise InputError('with a communicator, devices are chosen by a text such as "cuda"')
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise InputError("comm must be an mpi4py intracommunicator that this rank belongs to")
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise InputError("a communicator can be used only between MPI.Init and MPI.Finalize")
    return _core.team_of_communicator(choice, comm.py2f(), MPI.Get_library_version())


def current_team() -> Team:
    """The team that `set_devices` last chose; before that, all the GPUs, or else the CPU."""
    return _current or set_devices()


@contextmanager
def agreed(team: Team) -> Iterator[None]:
    """For checks of a rank's own arguments: if the block fails on one rank, all raise, and none is left waiting."""
    try:
        yield
    except Exception as error:
        _core.share_text(team, str(error).encode(errors="replace").decode() or repr(error))
        raise
    for rank, message in enumerate(_core.share_text(team, "")):
        if message:
            raise InputError(f"rank {rank}: {message}")


@atexit.register
def _release_team() -> None:
    global _current
    _current = None
