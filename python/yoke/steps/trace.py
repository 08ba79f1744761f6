"""Runs a step's function once on stand-ins, and keeps what it did, with the conditions under which that holds."""

import inspect
import operator
from collections.abc import Callable, Collection
from typing import Any

from yoke.array import refusals
from yoke.steps import operations
from yoke.steps.call import Call, is_plain_number, leaves_of, mapped, step_number
from yoke.steps.graph import Map, Value
from yoke.steps.guards import Guards
from yoke.steps.literals import fresh
from yoke.steps.numbers import Tape, Varying
from yoke.steps.origin import Origin, refusal
from yoke.steps.recorder import Recorder, Source, recording
from yoke.steps.scalars import TracedChoice, type_of
from yoke.steps.sources import AnyArray, cells_of, is_array
from yoke.steps.substitutes import Substitutes
from yoke.steps.traced import Traced
from yoke.steps.type_calls import refusing_type_calls
from yoke.steps.undo import Undo
from yoke.steps.window import whole


def _is_same(a: Any, b: Any) -> bool:
    return a is b or (a == b and (a != 0 or repr(a) == repr(b)))


def _names_of_arguments(function: Callable[..., Any], count: int) -> list[str]:
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    names = [name for name, each in inspect.signature(function).parameters.items() if each.kind in positional]
    return [*names, *(f"argument {position + 1}" for position in range(len(names), count))][:count]


class Trace:
    """One traced call. The numbers at the positions in `varying` go on the tape; the trace is pinned to the others."""

    def __init__(self, function: Callable[..., Any], call: Call, step: int, varying: Collection[int]) -> None:
        code = getattr(inspect.unwrap(function), "__code__", None)
        self.origin = Origin(code.co_filename, code.co_firstlineno) if code else Origin(repr(function), 0)
        self.numbers = call.numbers
        self._fixed = [position for position in range(len(call.numbers)) if position not in varying]
        self.tape = Tape(step, call.numbers)
        names = _names_of_arguments(function, len(call.arguments))
        named = dict(zip(names, call.arguments, strict=True)) | call.keywords
        roots = [(name, leaf) for name, each in named.items() for leaf in leaves_of(each) if _is_other(leaf)]
        roots.append(("the step", function))
        self.guards = Guards(roots)
        self.tape.pins_bools = self.guards.asks_is_true
        shapes = [array.shape for array in call.arrays] or self.guards.shapes
        self.recorder = Recorder(self.tape, shapes, [array for _, array in self.guards.plain_arrays])
        self.sources = self.recorder.sources
        self._returned_arrays: dict[int, Value] = {}
        undo, self.guards.undo = self.guards.undo, Undo()
        try:
            self.stand_ins = self.within(self._call, function, call, named)
            self.returned = self.within(mapped, self.stand_ins, self._result_of)
            self.why_each_step = self._why_each_step(roots)
        except BaseException:
            undo()  # or the user's own variables might be left with stand-ins in place of their arrays
            raise
        self.undo = undo if self.why_each_step else Undo()  # in case the step ends up not running
        self._argument_count = len(call.arrays)
        self._globals = [(array, call.position_of(array())) for array in self.recorder.globals]
        self._seen = [(source, source.seen.tobytes()) for source in self.sources if source.seen is not None]

    def within(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Calls something that may use this trace's stand-ins."""
        caught = self.recorder.refusals = []
        tokens = recording.set(self.recorder), refusals.set(caught)
        self.tape.is_open = True
        try:
            result = work(*arguments)
        finally:
            self.tape.is_open = False
            self.recorder.substitute, self.recorder.refusals = None, []  # which hold the user's arrays
            recording.reset(tokens[0])
            refusals.reset(tokens[1])
        if caught:
            raise caught[0]
        return result

    def _call(self, function: Callable[..., Any], call: Call, named: dict[str, Any]) -> Any:
        substitutes = Substitutes(self.recorder, self.guards)
        self.recorder.substitute = substitutes.of
        try:
            with refusing_type_calls(self.guards.asking_type):
                return self._call_with(substitutes, function, call, named)
        finally:
            substitutes.disarm()

    def _call_with(
        self, substitutes: Substitutes, function: Callable[..., Any], call: Call, named: dict[str, Any]
    ) -> Any:
        numbers = iter(range(len(call.numbers)))

        def stand_in(name: str, leaf: Any) -> Any:
            if is_plain_number(leaf):
                position = next(numbers)
                return fresh(leaf) if position in self._fixed else self.tape.arguments[position]
            if leaf is step_number:
                return self.tape.step
            return leaf if _is_other(leaf) else self.recorder.adopt(name, leaf)

        given = {name: mapped(argument, stand_in, name) for name, argument in named.items()}
        self.recorder.argument_count = len(self.sources)
        given = {
            name: mapped(each, lambda name, leaf: substitutes.of(name, leaf) if _is_other(leaf) else leaf, name)
            for name, each in given.items()
        }
        before = {name: list(leaves_of(argument)) for name, argument in given.items()}
        positional = list(given.values())[: len(call.arguments)]
        returned = substitutes.of("the step", function)(*positional, **{key: given[key] for key in call.keywords})
        for name, argument in given.items():
            after = list(leaves_of(argument))
            if len(after) != len(before[name]) or not all(map(operator.is_, after, before[name])):
                cause = f"a step cannot replace the items of {name}; assign in place, as in `{name}[0][...] = `"
                raise refusal(cause, self.origin)
        substitutes.write_back(self.origin)
        return returned

    def _result_of(self, name: str, leaf: Any) -> Any:
        """A Source for one of the user's own arrays, a Value for what is computed, and anything else as it is."""
        if not isinstance(leaf, Traced):
            if type(leaf) is not Varying and Guards([(name, leaf)], getattr(leaf, "__dict__", ())).escaped:
                cause = f"a step returns its results in tuples, lists and dicts, not in a {type(leaf).__name__}"
                raise refusal(cause, self.origin)
            return leaf
        memory = leaf._memory
        if type(leaf) is TracedChoice:
            memory.value.branches = [(self._value_of(c), self._value_of(v), type_of(v)) for c, v in leaf._branches]
            return memory.value
        if memory.input_number is not None and leaf._window == whole(memory.value.shape):
            return self.sources[memory.input_number]
        if leaf.shape and (leaf.ndim != self.recorder.dimensions or leaf.size == 0):
            cause = f"a step on {self.recorder.dimensions}D arrays cannot return one of shape {leaf.shape}"
            return leaf._on_host(f"{cause}; keep its axes, as `u[:1, :]` does")
        if leaf.shape and id(leaf) not in self._returned_arrays:  # an array of its own, even if another has equal cells
            self._returned_arrays[id(leaf)] = self._unshared(operations.copied(self.recorder.operand(leaf)))
        return self._returned_arrays[id(leaf)] if leaf.shape else operations.copied(self.recorder.operand(leaf))

    def _value_of(self, scalar: Any) -> Value:
        operand = self.recorder.operand(scalar)
        return operations.copied(operations.cast(operand, operations.result_type(operand)))

    def _unshared(self, value: Value) -> Value:
        return Map("cast", value.dtype, (value.ref(),)) if value in self._returned_arrays.values() else value

    def _why_each_step(self, roots: list[tuple[str, Any]]) -> str:
        for source in self.sources:
            if source.first_read is not None and source.first_read != source.array().tobytes():
                cause = f"the step reads {source.name}, and then changes it through a list, or in a helper"
                raise refusal(f"{cause} with `global` or `nonlocal`; pass the array on as an argument", self.origin)
        if not self.guards.hold():
            if escaped := Guards(roots).escaped:
                cause = f"the step keeps a value on the devices in {escaped}"
                raise refusal(f"{cause}; return it, or record it as `series[t] = total`", self.origin)
            return "it changes Python's own objects"
        if self.guards.unsteady:
            return f"it uses {self.guards.unsteady}, which may change at any time"
        for source in self.sources:
            if source.seen is not None and source.is_written:
                return f"it looks numbers up in {source.name}, and changes that"
        return ""

    def array_of(self, source: Source, call: Call) -> AnyArray:
        """The user's array."""
        number = source.start.number
        return call.arrays[number] if number < self._argument_count else source.array()

    def holds(self, call: Call, step: int) -> bool:
        """Whether the function would do the same for these arguments in that step, if `guards` hold."""
        numbers, tape = call.numbers, self.tape
        for position in self._fixed:
            if not _is_same(numbers[position], self.numbers[position]):
                return False
        for array, argument in self._globals:
            if call.position_of(array()) != argument:
                return False
        for source, cells in self._seen:
            if cells_of(self.array_of(source, call)).tobytes() != cells:
                return False
        if len(self._fixed) < len(numbers) and not tape.play(numbers):
            return False
        return not tape.each_step or bool(tape.play_steps(range(step, step + 1), ()))

    def changed_numbers(self, call: Call) -> set[int]:
        """The positions of the call's numbers that differ from those that were traced."""
        return {position for position, now in enumerate(call.numbers) if not _is_same(now, self.numbers[position])}


def _is_other(leaf: Any) -> bool:
    """Neither an array nor a number, and no stand-in for one."""
    if isinstance(leaf, Traced | Varying) or leaf is step_number or is_plain_number(leaf):
        return False
    return not (is_array(leaf) and leaf.ndim > 0)
