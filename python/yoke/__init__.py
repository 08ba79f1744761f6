"""Stencils, hash tables and solvers on all of a machine's GPUs, with the same bits on any split."""

from yoke._core import Device as Device
from yoke._core import Link as Link
from yoke._core import Team as Team
from yoke._core import Topology as Topology
from yoke._core import devices as devices
from yoke.array import Array as Array
from yoke.array import asarray as asarray
from yoke.array import zeros as zeros
from yoke.errors import DeviceError as DeviceError
from yoke.errors import Error as Error
from yoke.errors import InputError as InputError
from yoke.errors import OutOfMemory as OutOfMemory
from yoke.errors import Timeout as Timeout
from yoke.errors import Unavailable as Unavailable
from yoke.hardware import LinkReport as LinkReport
from yoke.hardware import Transfer as Transfer
from yoke.hardware import check_links as check_links
from yoke.hardware import topology as topology
from yoke.tables import Map as Map
from yoke.tables import Multimap as Multimap
from yoke.tables import Set as Set
from yoke.tables import TableFull as TableFull
from yoke.team import current_team as current_team
from yoke.team import set_devices as set_devices
