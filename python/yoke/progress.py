"""One line on standard error that tells how far a long run has come."""

import sys
import time
from collections.abc import Callable
from typing import Self

from yoke._core import Team

ProgressChoice = bool | Callable[[int], object] | None
"""Whether to show progress; None shows it in a terminal or a notebook. A function is given the count instead."""

_QUIET_SECONDS = 1.0


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class Progress:
    """What the compiled loops call, about ten times a second. Leaving its `with` block erases the line."""

    def __init__(self, choice: ProgressChoice, team: Team, unit: str, total: int | None = None) -> None:
        self._choice = choice
        self._team = team
        self._unit = unit
        self._total = total
        self._start = time.monotonic()
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            self._write(" " * self._width + "\r")

    def __call__(self, done: int, remark: str = "") -> None:
        seconds = time.monotonic() - self._start
        if callable(self._choice):
            self._choice(done)
        elif done > 0 and self._is_shown(seconds):
            self._write(", ".join(filter(None, [self._describe(done, seconds), remark])))

    def _is_shown(self, seconds: float) -> bool:
        if self._team.rank != 0 or sys.stderr is None:
            return False
        if self._choice is None:
            return seconds >= _QUIET_SECONDS and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        return bool(self._choice)

    def _describe(self, done: int, seconds: float) -> str:
        rate = done / seconds
        pace = f"{rate:,.0f}/s" if rate >= 10 else f"{rate:.2g}/s"
        if not self._total:
            return f"{done:,} {self._unit}, {pace}"
        left = _duration((self._total - done) / rate)
        return f"{done:,} of {self._total:,} {self._unit} ({done / self._total:.0%}), {pace}, {left} left"

    def _write(self, line: str) -> None:
        # Notebooks know the carriage return, but not the terminal's code for erasing a line.
        sys.stderr.write("\r" + line.ljust(self._width))
        sys.stderr.flush()
        self._width = len(line)
