"""A stage's code, without its box, its fields or its numbers. Equal kernels are compiled once."""

from typing import Any, NamedTuple

import numpy as np

from yoke._core import ReduceOp, Role
from yoke.steps.graph import DType
from yoke.steps.stages import Stage
from yoke.steps.terms import Term

_WORD = np.dtype(np.int64)


class Operand(NamedTuple):
    """One of the functor's parameters, as the stencil layer knows them."""

    role: Role
    dtype: DType
    members: tuple[DType, ...] = ()  # of the parameter that holds the numbers, widest first; none for a table
    low: tuple[int, ...] = ()
    high: tuple[int, ...] = ()
    corners: bool = False
    axis: int = 0
    op: ReduceOp = ReduceOp.sum
    squares: bool = False  # whether a sum squares its terms
    replaced_by: int = -1  # the `next` operand that writes this one's field


class Instruction(NamedTuple):
    """A term, with its operands as instruction numbers.

    A leaf's `detail` starts with the position of the kernel operand that holds it. After that comes the member's number
    for a "number", the offset for a "load", the position of the step-number operand for a "table", and the axis for an
    "index".
    """

    op: str
    dtype: DType
    operands: tuple[int, ...]
    detail: Any


class Kernel(NamedTuple):
    """`results` pairs each operand that is written or fed with an instruction."""

    dimensions: int
    operands: tuple[Operand, ...]
    instructions: tuple[Instruction, ...]
    results: tuple[tuple[int, int], ...]


TABLE_LENGTH = 1 << 16
"""The steps that a table holds a number for. Kernels wrap the index, so that no step reads beyond it."""


class Use(NamedTuple):
    """What an operand is bound to: a "field", "total" or "fed" by its slot, "numbers", a "table" or a "profile"."""

    kind: str
    what: Any = None


class _Builder:
    def __init__(self) -> None:
        self.operands: list[Operand] = []
        self.uses: list[Use] = []

    def position(self, operand: Operand, use: Use) -> int:
        for position, known in enumerate(zip(self.operands, self.uses, strict=True)):
            if known == (operand, use):
                return position
        self.operands.append(operand)
        self.uses.append(use)
        return len(self.uses) - 1


def _reader(dtype: DType, offsets: list[tuple[int, ...]]) -> Operand:
    if not any(map(any, offsets)):
        return Operand(Role.centre, dtype)
    along_axes = [(0, *distances) for distances in zip(*offsets, strict=True)]
    corners = any(sum(map(bool, offset)) > 1 for offset in offsets)
    return Operand(Role.neighbours, dtype, (), tuple(map(min, along_axes)), tuple(map(max, along_axes)), corners)


def _add_fields(builder: _Builder, stage: Stage, slot_of: dict[Any, int], written: list[int]) -> dict[int, int]:
    """Adds the operands that are written first, in order. Returns the position at which each slot is read."""
    offsets: dict[tuple[int, DType], list[tuple[int, ...]]] = {}
    for load in stage.leaves("load"):
        offsets.setdefault((slot_of[load.detail.value], load.dtype), []).append(load.detail.offset)
    readers = {slot: _reader(dtype, found) for (slot, dtype), found in offsets.items()}
    # A stage's own fused kernels need all its fields to go through `next`.
    replaces = any(slot in readers and readers[slot].role == Role.neighbours for slot in written)
    positions = {}
    for write, slot in zip(stage.writes, written, strict=True):
        role = Role.out if slot not in readers else Role.next if replaces else Role.update
        position = builder.position(Operand(role, write.term.dtype), Use("field", slot))
        if role == Role.update:
            positions[slot] = position
        elif role == Role.next:
            readers[slot] = readers[slot]._replace(replaced_by=position)
    for slot, reader in readers.items():
        if slot not in positions:
            positions[slot] = builder.position(reader, Use("field", slot))
    return positions


def kernel_of(
    stage: Stage, slot_of: dict[Any, int], written: list[int], fed: list[int]
) -> tuple[Kernel, tuple[Use, ...]]:
    """The stage's kernel, and what each operand is bound to.

    `slot_of` gives the slots that the stage reads. `written` and `fed` give those of its fields and its totals.
    """
    builder = _Builder()
    dimensions = len(stage.box.begin)
    read_at = _add_fields(builder, stage, slot_of, written)
    targets = list(range(len(written)))
    for (total, term), slot in zip(stage.feeds, fed, strict=True):
        targets.append(
            builder.position(
                Operand(Role.reduction, term.dtype, op=ReduceOp[total.operation], squares=total.squares),
                Use("fed", slot),
            )
        )
    numbers = [term for term in stage.leaves("number") if not term.detail.counts_steps]
    numbers.sort(key=lambda term: -term.dtype.itemsize)
    packed = Operand(Role.parameter, _WORD, tuple(term.dtype for term in numbers))
    packed_use = Use("numbers", tuple(term.detail.number for term in numbers))

    def leaf(term: Term) -> tuple[str, Any]:
        detail = term.detail
        if term.op == "load":
            return "load", (read_at[slot_of[detail.value]], detail.offset)
        if term.op == "total":
            return "total", (builder.position(Operand(Role.scalar, term.dtype), Use("total", slot_of[detail])),)
        if term.op == "profile":
            return "profile", (
                builder.position(Operand(Role.profile, term.dtype, axis=detail.axis), Use("profile", detail)),
            )
        if term.op == "index":
            return "index", (builder.position(Operand(Role.index, _WORD), Use("none")), detail)
        if term.op == "number" and detail.counts_steps:
            table = builder.position(Operand(Role.parameter, term.dtype), Use("table", detail.number))
            return "table", (table, builder.position(Operand(Role.step, _WORD), Use("none")))
        if term.op == "number":
            return "number", (builder.position(packed, packed_use), numbers.index(term))
        return term.op, detail

    number_of = {term: number for number, term in enumerate(stage.terms)}
    instructions = []
    for term in stage.terms:
        op, detail = (term.op, term.detail) if term.operands else leaf(term)
        instructions.append(Instruction(op, term.dtype, tuple(number_of[each] for each in term.operands), detail))
    results = tuple(zip(targets, (number_of[term] for term in stage.results), strict=True))
    return Kernel(dimensions, tuple(builder.operands), tuple(instructions), results), tuple(builder.uses)


def bytes_of(operand: Operand, dimensions: int) -> int:
    """The size of the functor's parameter."""
    if operand.role == Role.parameter:
        return -(-sum(member.itemsize for member in operand.members) // 8) * 8 or 8
    return 8 * dimensions if operand.role == Role.index else operand.dtype.itemsize
