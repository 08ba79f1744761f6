"""How devices are wired, and whether their links move data intact."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from yoke import _core
from yoke._core import Device, Topology
from yoke.errors import InputError
from yoke.team import current_team

DeviceChoice = str | Sequence[Device] | None


def _chosen(devices: DeviceChoice) -> Sequence[Device]:
    if devices is None:
        return current_team().local_devices
    if len(devices) == 0:
        raise InputError("no devices were given")
    return _core.devices(devices) if isinstance(devices, str) else devices


def topology(devices: DeviceChoice = None) -> Topology:
    """The wiring of a list of devices, of a choice such as "cuda", or else of this process's current devices."""
    return _core.discover_topology(_chosen(devices))


@dataclass(frozen=True)
class Transfer:
    """What happened to data that was moved from one device to another."""

    source: Device
    target: Device
    mechanism: str
    """A "copy", a "load" by the target's kernel, or a "store" by the source's."""
    state: str
    """One of "direct", "staged" if it must go through the host, or "corrupt"."""
    detail: str
    """Why it is not direct."""

    def __str__(self) -> str:
        outcome = f"{self.state}: {self.detail}" if self.detail else self.state
        return f"{self.mechanism} from {self.source.label} to {self.target.label}: {outcome}"


@dataclass(frozen=True, repr=False)
class LinkReport:
    """The outcome of `check_links`. It is true if no transfer was corrupt."""

    transfers: list[Transfer]

    @property
    def faults(self) -> list[Transfer]:
        """The transfers whose data arrived wrong, or not at all."""
        return [transfer for transfer in self.transfers if transfer.state == "corrupt"]

    def __bool__(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        states = [transfer.state for transfer in self.transfers]
        counts = ", ".join(f"{states.count(state)} {state}" for state in ("direct", "staged", "corrupt"))
        return "\n".join([f"{len(states)} transfers: {counts}", *map(str, self.faults)])


def check_links(devices: DeviceChoice = None, *, size_bytes: int = 4 << 20) -> LinkReport:
    """Moves and verifies data within each device and over each directed pair, by each mechanism, as `yoke check` does.

    `devices` are as for `topology`. Raises `Timeout`, naming the pair, if a transfer hangs.
    """
    if size_bytes <= 0:
        raise InputError(f"size_bytes must be positive, not {size_bytes}")
    probe = _core.LinkProbe(size_bytes)
    return LinkReport(
        [
            Transfer(source, target, mechanism, *verdict)
            for source, target in itertools.product(_chosen(devices), repeat=2)
            for mechanism, verdict in probe.check(source, target)
        ]
    )
