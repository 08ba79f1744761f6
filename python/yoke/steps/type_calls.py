"""Refuses `type(x)` in code that tracing cannot copy, such as a property, where it would show a stand-in."""

import dis
import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from yoke.steps.guards import Guards
from yoke.steps.origin import Origin, refusal
from yoke.steps.scope import names_in


@functools.lru_cache(1024)
def _lines_with_type(code: CodeType) -> frozenset[int | None]:
    uses = (each for each in dis.get_instructions(code) if (each.opname, each.argval) == ("LOAD_GLOBAL", "type"))
    return frozenset(each.positions and each.positions.lineno for each in uses)


def _check_line(frame: FrameType, event: str, _: Any) -> Any:
    if event == "line" and frame.f_lineno in _lines_with_type(frame.f_code):
        near = Guards(frame.f_locals.items(), names_in(frame.f_code).attributes)
        if near.escaped or near.meets_varying:
            cause = "a step cannot ask for a `type` in this function; write `isinstance(x, float)` or `x.__class__`"
            raise refusal(cause, Origin(frame.f_code.co_filename, frame.f_lineno))
    return _check_line


@contextmanager
def refusing_type_calls(codes: set[CodeType]) -> Iterator[None]:
    """Checks `codes` line by line wherever they run uncopied. That is slow, but few steps call `type` at all."""
    if not codes:
        yield
        return
    debugger = sys.gettrace()
    sys.settrace(lambda frame, *_: _check_line if frame.f_code in codes and type(frame.f_globals) is dict else None)
    try:
        yield
    finally:
        sys.settrace(debugger)
