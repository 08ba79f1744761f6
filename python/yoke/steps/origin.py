"""Finds the line of the user's code that is being traced, so that errors and explanations can name it."""

import linecache
import os
import sys
from types import FrameType
from typing import NamedTuple

from yoke.array import refused
from yoke.errors import InputError


class Origin(NamedTuple):
    """A line of the user's code."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}"


def users_frame() -> FrameType:
    """The innermost frame that is neither yoke's nor NumPy's."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("yoke", "numpy"):
        frame = frame.f_back
    return frame


def here() -> Origin:
    """The line that is being traced."""
    frame = users_frame()
    return Origin(frame.f_code.co_filename, frame.f_lineno)


class StepError(InputError):
    """A step holds something that yoke cannot run. The message names the line, and says what to write instead."""


def refusal(cause: str, origin: Origin | None = None) -> StepError:
    """The error for that line, or for the one that is being traced."""
    file, line = origin or here()
    text = linecache.getline(file, line).strip()
    return refused(StepError(f"{file}:{line}: {cause}" + (f"\n    {text}" if text else "")))
