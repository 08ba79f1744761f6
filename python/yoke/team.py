"""The devices on which new arrays and tables are made."""

import atexit
from collections.abc import Sequence

from yoke import _core
from yoke._core import Device, Team

_current: Team | None = None


def set_devices(choice: str | Sequence[Device] | Team = "auto") -> Team:
    """Chooses the devices for what is made afterwards, and returns them as a team.

    `choice` is "auto", "cuda", "cuda:0,2", "cpu", a device split into parts such as "cuda:0/4" or "cpu/3", or
    "sim:MACHINE". It may also be a list from `yoke.devices`, or a team that an earlier call returned.
    """
    global _current
    if isinstance(choice, Team):
        _current = choice
    elif isinstance(choice, str):
        _current = _core.all_devices(choice)
    else:
        _current = _core.make_team(choice)
    return _current


def current_team() -> Team:
    """The team that `set_devices` last chose; before that, all the GPUs, or else the CPU."""
    return _current or set_devices()


@atexit.register
def _release_team() -> None:
    global _current
    _current = None
