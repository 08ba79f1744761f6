"""What yoke raises. A message names the device, rank, file or argument, the cause and, if there is one, the remedy."""


class Error(Exception):
    """The base of yoke's exceptions."""


class InputError(Error, ValueError):
    """An argument or a file is wrong."""


class Unavailable(InputError):
    """A back end or feature that was asked for cannot run in this build or on this machine."""


class DeviceError(Error):
    """A driver or a communication library reported a failure, or a link moved wrong data."""


class Timeout(Error, TimeoutError):
    """A device or rank made no progress before its deadline."""


class OutOfMemory(Error, MemoryError):
    """A device, or the host, has too little free memory."""


class NoSolution(InputError):
    """The sources of a region in which nothing is fixed do not sum to zero."""


class NotConverged(Error):
    """A solve stalled, or ran out of iterations."""
