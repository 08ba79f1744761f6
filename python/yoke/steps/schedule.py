"""Gives stages their fields and totals, as a compiler allocates registers, and finds the loops among them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from yoke.steps.graph import DType, Input, Total, Value
from yoke.steps.kernel import Kernel, Use, kernel_of
from yoke.steps.lowering import Lowered
from yoke.steps.stages import Box, Given, Load, Stage, Write, last_uses
from yoke.steps.terms import Term
from yoke.steps.window import Shape

_LEAST_TURNS = 4  # a shorter loop stays written out, and so shares a pass with the stages around it
_PERIODS_TRIED = 8


class Sweep(NamedTuple):
    """A kernel on a box."""

    name: str
    kernel: Kernel
    box: Box
    uses: tuple[Use, ...]


class Swap(NamedTuple):
    """Two slots exchange their memory."""

    first: int
    second: int


class Loop(NamedTuple):
    """Actions that are done so many times."""

    turns: int
    body: tuple["Action", ...]


Action = Sweep | Swap | Loop


@dataclass
class Plan:
    """A step as plain data. A slot is a field, to which each run lends an array."""

    size: Shape
    periodic: tuple[bool, ...]
    slots: list[DType] = field(default_factory=list)  # first, one for each result
    given: dict[int, Given] = field(default_factory=dict)
    reductions: list[str] = field(default_factory=list)
    reduction_of: dict[Total, int] = field(default_factory=dict)
    actions: tuple[Action, ...] = ()


def schedule(lowered: Lowered, inputs: list[Input], totals: list[Total]) -> Plan:
    """Makes the plan. Its first slots hold the inputs when the step starts, and the results when it ends."""
    return _Scheduler(lowered, inputs, totals).plan


class _Scheduler:
    def __init__(self, lowered: Lowered, inputs: list[Input], totals: list[Total]) -> None:
        self.plan = Plan(lowered.size, lowered.periodic, [value.dtype for value in lowered.results])
        self._home = {value.number: slot for slot, value in enumerate(inputs)}
        self._final = {value: slot for slot, value in enumerate(lowered.results)}
        self._slot_of: dict[Any, int] = {value: slot for slot, value in enumerate(inputs)}
        self._reduction_of: dict[Any, int] = {}
        self._uses = last_uses(lowered.stages, {*lowered.results, *totals})
        self._actions: list[Action] = []
        for self._now, stage in enumerate(lowered.stages):
            self._slot_of = {value: slot for value, slot in self._slot_of.items() if self._is_needed(value, self._now)}
            self._add(stage)
        for value, slot in self._final.items():
            self._move(value, slot)
        self.plan.reduction_of = {total: self._reduction_of[total] for total in totals}
        self.plan.actions = rolled_up(self._actions)

    def _is_needed(self, value: Any, position: int) -> bool:
        return isinstance(value, Given) or self._uses.get(value, -1) >= position

    def _wanted(self, value: Value) -> int | None:
        """The slot in which the value would need no swap at the end of the step."""
        return self._final.get(value, self._home.get(value.home) if value.home is not None else None)

    def _free_slot(self, dtype: DType, taken: set[int], wanted: int | None = None) -> int:
        spare = range(len(self._final), len(self.plan.slots))
        for slot in spare if wanted is None else (wanted, *spare):
            if slot not in taken and self.plan.slots[slot] == dtype:
                return slot
        self.plan.slots.append(dtype)
        return len(self.plan.slots) - 1

    def _add(self, stage: Stage) -> None:
        for need in stage.needs:
            if isinstance(need, Given) and need not in self._slot_of:
                self._slot_of[need] = self._free_slot(need.dtype, set(range(len(self.plan.slots))))
                self.plan.given[self._slot_of[need]] = need
        slots: dict[Value, int] = {}
        for position, write in enumerate(stage.writes):
            if write.base is not None:
                is_shared = any(other.base is write.base for other in stage.writes[position + 1 :])
                slots[write.value] = self._slot_to_update(stage, write, is_shared, set(slots.values()))
        for value, base, _ in stage.writes:
            if base is None:
                slots[value] = self._slot_to_fill(value, set(slots.values()))
        fed = [self._add_reduction(total) for total, _ in stage.feeds]
        self._emit(stage, [slots[write.value] for write in stage.writes], fed)
        self._slot_of.update(slots)

    def _slot_to_update(self, stage: Stage, write: Write, is_shared: bool, taken: set[int]) -> int:
        """The slot for a partial write: that of its base, which is copied first if later stages still read it."""
        base = write.base
        assert base is not None
        slot = self._slot_of[base]
        if not is_shared and not self._is_needed(base, self._now + 1):
            return slot
        wanted = self._wanted(write.value)
        copy = self._free_slot(base.dtype, taken | set(self._slot_of.values()), wanted)
        origin = (0,) * len(self.plan.size)
        old = Term("load", base.dtype, detail=Load(base, origin))
        self._emit(
            Stage(Box(origin, self.plan.size), stage.origins[:1], [Write(base, None, old)]), [copy], [], "a copy for "
        )
        if wanted == slot or (wanted is None and slot >= len(self._final)):
            self._slot_of[base] = copy
            return slot
        return copy

    def _slot_to_fill(self, value: Value, taken: set[int]) -> int:
        """The slot for a new value. It may overwrite, in place, a value that no later stage reads."""
        kept = taken | {slot for other, slot in self._slot_of.items() if self._is_needed(other, self._now + 1)}
        wanted = self._wanted(value)
        if wanted in kept:
            dying = (
                slot for slot in self._slot_of.values() if slot not in kept and self.plan.slots[slot] == value.dtype
            )
            wanted = next(dying, None)
        return self._free_slot(value.dtype, kept, wanted)

    def _add_reduction(self, total: Total) -> int:
        live = {each: slot for each, slot in self._reduction_of.items() if self._is_needed(each, self._now)}
        kinds = self.plan.reductions
        free = (slot for slot, kind in enumerate(kinds) if kind == total.operation and slot not in live.values())
        self._reduction_of = {**live, total: next(free, len(kinds))}
        if self._reduction_of[total] == len(kinds):
            kinds.append(total.operation)
        return self._reduction_of[total]

    def _emit(self, stage: Stage, written: list[int], fed: list[int], prefix: str = "") -> None:
        kernel, uses = kernel_of(stage, self._slot_of | self._reduction_of, written, fed)
        first, *others = dict.fromkeys(stage.origins)
        name = ", ".join(
            [f"{prefix}{first}", *(str(each.line if each.file == first.file else each) for each in others)]
        )
        self._actions.append(Sweep(name, kernel, stage.box, uses))

    def _move(self, value: Value, target: int) -> None:
        source = self._slot_of[value]
        if source != target:
            self._actions.append(Swap(source, target))
            exchanged = {source: target, target: source}
            self._slot_of = {each: exchanged.get(slot, slot) for each, slot in self._slot_of.items()}


def rolled_up(actions: list[Action]) -> tuple[Action, ...]:
    """Turns repeated runs of actions back into loops, innermost first, since tracing unrolls a `for` loop."""
    while True:
        numbers: dict[Action, int] = {}
        codes = [numbers.setdefault(action, len(numbers)) for action in actions]
        shorter: list[Action] = []
        start = 0
        while start < len(actions):
            period, turns = _repetition(codes, start)
            body = actions[start : start + period]
            shorter += [Loop(turns, rolled_up(body))] if turns > 1 else body
            start += period * turns
        if len(shorter) == len(actions):
            return tuple(actions)
        actions = shorter


def _repetition(codes: list[int], start: int) -> tuple[int, int]:
    """The length and repeat count of the loop that covers the most actions from `start`; (1, 1) if there is none."""
    best, again = (1, 1), start
    for _ in range(_PERIODS_TRIED):
        try:
            again = codes.index(codes[start], again + 1, start + (len(codes) - start) // _LEAST_TURNS + 1)
        except ValueError:
            break
        period, turns = again - start, 1
        while codes[start + turns * period : again + turns * period] == codes[start:again]:
            turns += 1
        if turns >= _LEAST_TURNS and period * turns > best[0] * best[1]:
            best = period, turns
    return best
