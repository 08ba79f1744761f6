"""Tells the numbers that are written in the user's code from those that may change.

A literal goes into the kernel's code, where it takes no register. Any other number is an argument, so that a new value
compiles nothing. Either way the result is the same.
"""

import dis
import functools
import itertools
import sys
from types import CodeType, FrameType
from typing import Any

import numpy as np

from yoke.steps.origin import users_frame


def fresh(thing: Any) -> Any:
    """Copies a float to a new object, so that `is` mistakes it for neither a literal nor another variable."""
    return thing * 1 if type(thing) in (float, np.float32, np.float64) else thing


@functools.lru_cache(256)
def _written_operands(code: CodeType) -> dict[int, list[Any]]:
    """For each binary operation, by its offset, those of its two operands that are constants."""
    operands: dict[int, list[Any]] = {}
    starts: dict[tuple[int | None, int | None], Any] = {}
    for before, instruction in itertools.pairwise(dis.get_instructions(code)):
        is_constant = before.opname in ("LOAD_CONST", "LOAD_SMALL_INT")
        if is_constant and before.positions:
            starts[before.positions.lineno, before.positions.col_offset] = before.argval
        if instruction.opname in ("BINARY_OP", "COMPARE_OP") and instruction.positions:
            left = starts.pop((instruction.positions.lineno, instruction.positions.col_offset), None)
            operands[instruction.offset] = [left, before.argval if is_constant else None]
    return operands


def is_literal(number: Any) -> bool:
    """Whether an operand of the operation that is being traced is a constant in the user's source code."""
    if type(number) is int:  # Python shares its small integers, so only their place tells them apart
        user = users_frame()
        return any(each is number for each in _written_operands(user.f_code).get(user.f_lasti, ()))
    frame: FrameType | None = sys._getframe(1)
    while type(number) is float and frame and frame.f_globals.get("__name__") != "yoke.steps.trace":
        if any(each is number for each in frame.f_code.co_consts):
            return True
        frame = frame.f_back
    return False
