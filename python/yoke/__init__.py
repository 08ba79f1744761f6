"""Stencils, hash tables and solvers on all of a machine's GPUs, with the same bits on any split."""

from yoke import _core
from yoke._core import Device as Device
from yoke._core import Link as Link
from yoke._core import Team as Team
from yoke._core import Topology as Topology
from yoke._core import devices as devices
from yoke.array import Array as Array
from yoke.array import asarray as asarray
from yoke.array import zeros as zeros
from yoke.dlpack import Part as Part
from yoke.errors import DeviceError as DeviceError
from yoke.errors import Error as Error
from yoke.errors import InputError as InputError
from yoke.errors import NoSolution as NoSolution
from yoke.errors import NotConverged as NotConverged
from yoke.errors import OutOfMemory as OutOfMemory
from yoke.errors import Timeout as Timeout
from yoke.errors import Unavailable as Unavailable
from yoke.files import TimeSeries as TimeSeries
from yoke.files import draw as draw
from yoke.files import load as load
from yoke.files import load_checkpoint as load_checkpoint
from yoke.files import save as save
from yoke.files import save_checkpoint as save_checkpoint
from yoke.hardware import LinkReport as LinkReport
from yoke.hardware import Transfer as Transfer
from yoke.hardware import check_links as check_links
from yoke.hardware import topology as topology
from yoke.solver import Poisson as Poisson
from yoke.solver import solve as solve
from yoke.stepping import Explanation as Explanation
from yoke.stepping import Outcome as Outcome
from yoke.stepping import Step as Step
from yoke.stepping import step as step
from yoke.steps.call import step_number as step_number
from yoke.steps.origin import StepError as StepError
from yoke.tables import Map as Map
from yoke.tables import Multimap as Multimap
from yoke.tables import Set as Set
from yoke.tables import TableFull as TableFull
from yoke.team import current_team as current_team
from yoke.team import set_devices as set_devices

__version__: str = _core.version
