"""Keeps track of the user's arrays while a step's function runs on stand-ins for them."""

import math
import weakref
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoke.array import Array
from yoke.errors import InputError
from yoke.steps import operations
from yoke.steps.evaluation import Evaluation, gather
from yoke.steps.graph import Constant, Input, Map, Number, Ref, Total, Value, ancestry
from yoke.steps.numbers import Tape, Varying, pinned, settled
from yoke.steps.origin import refusal
from yoke.steps.sources import AnyArray, cells_of, identity_of, is_array
from yoke.steps.traced import Memory, Traced, TracedArray, is_number
from yoke.steps.window import Shape, Window, whole

recording: ContextVar["Recorder | None"] = ContextVar("recording", default=None)

_MOST_WEIGHTS = 128


def active_recorder() -> "Recorder":
    """The recorder of the step that this thread is tracing."""
    recorder = recording.get()
    if recorder is None:
        raise refusal("a value from inside a step was kept, and is used after it; return it from the step instead")
    return recorder


@dataclass
class Source:
    """One of the user's arrays. Those among the arguments come first."""

    name: str
    memory: Memory
    start: Input
    is_vector: bool  # it has fewer dimensions than the grid, so the host has it, and the step cannot change it
    array: Callable[[], Any]  # a weak reference to it; an argument may be another in the next call
    is_read: bool = False
    seen: NDArray[Any] | None = None  # its cells, if tracing looked at them
    first_read: bytes | None = None  # its cells then, if the function can change them behind the stand-in's back

    @property
    def is_written(self) -> bool:
        """Whether the step assigns to it."""
        return self.memory.value is not self.start and not self.is_vector


class Record(NamedTuple):
    """`vector[position] = scalar`, in each step."""

    source: int
    position: Varying
    scalar: Value


@dataclass
class Recorder:
    """The state of one tracing."""

    tape: Tape
    shapes: Sequence[Shape]  # of the arrays that decide what the grid is
    plain_arrays: Sequence[NDArray[Any]]  # those that the function sees as they are
    sources: list[Source] = field(default_factory=list)
    recorded: list[Record] = field(default_factory=list)
    constants: dict[object, Constant] = field(default_factory=dict)
    argument_count: int | None = None  # of the sources, once they all have been adopted
    globals: list[Callable[[], Any]] = field(default_factory=list)  # the arrays that came later
    refusals: list[InputError] = field(default_factory=list)  # which the function may have caught
    substitute: Callable[[str, Any], Any] | None = None

    def __post_init__(self) -> None:
        self._stand_ins: dict[int, Traced] = {}
        self.dimensions = max(map(len, self.shapes), default=0)
        widest = [shape for shape in self.shapes if len(shape) == self.dimensions]
        self.size = tuple(map(max, zip(*widest, strict=True)))

    def is_vector(self, shape: Shape) -> bool:
        """Whether an array of that shape can only be broadcast over the grid."""
        if len(shape) != self.dimensions or not shape or 0 in shape:
            return True
        return any(length == 1 < most for length, most in zip(shape, self.size, strict=True)) and len(shape) > 1

    def adopt(self, name: str, array: AnyArray) -> Traced:
        """The stand-in for one of the user's arrays. Two names for the same cells get the same memory."""
        if self.argument_count is not None:
            self.globals.append(weakref.ref(array))
        if id(array) not in self._stand_ins:  # so that `a is b` means what it does under NumPy
            self._stand_ins[id(array)] = TracedArray(self, self._memory_of(name, array))
        return self._stand_ins[id(array)]

    def _memory_of(self, name: str, array: AnyArray) -> Memory:
        identity = identity_of(array)
        for source in self.sources:
            if identity_of(source.array()) == identity:
                return source.memory
        start = Input(array.shape, array.dtype.newbyteorder("="), len(self.sources))
        self.sources.append(
            Source(name, Memory(start, start.number), start, self.is_vector(array.shape), weakref.ref(array))
        )
        return self.sources[-1].memory

    def traced(self, cells: Ref) -> Any:
        """A new array, or scalar, with those cells."""
        if isinstance(cells.value, Constant) and not cells.window.shape:
            return gather(cells.value.cells, cells.window)[()]
        value = Map("cast", cells.value.dtype, (cells,)) if cells.value.is_pythons else operations.copied(cells)
        return (TracedArray if value.shape else Traced)(self, Memory(value))

    def operand(self, thing: Any) -> Any:
        """A Ref for an array, and a number as it is."""
        if isinstance(thing, Traced):
            self._check_thread()
            if thing._recorder is not active_recorder():
                raise refusal("this array was kept from another call of a step; return it from that step instead")
            return thing._ref()
        if is_number(thing):
            thing = settled(thing)
            return thing if isinstance(thing, Varying) or not isinstance(thing, np.ndarray) else thing[()]
        if isinstance(thing, np.ndarray | Array) and not is_array(thing):
            raise refusal(f"a step cannot compute with a {type(thing).__name__} of {thing.dtype}")
        cells = np.asarray(thing)
        cells = cells.astype(operations.checked(cells.dtype), copy=False)
        known = self.constants.get(identity_of(cells))  # a loop meets the same array again and again
        if known is None or known.cells.tobytes() != cells.tobytes():
            known = self.constants[identity_of(cells)] = Constant(cells.copy())
        return known.ref()

    def value_of(self, memory: Memory) -> Value:
        """What it holds now."""
        self._check_thread()
        source = None if memory.input_number is None else self.sources[memory.input_number]
        if source and source.is_vector and memory.value is source.start:
            memory.value = Constant(self._cells_of(source))
        if source and not source.is_read:
            source.is_read = True
            array = source.array()
            if not isinstance(array, Array) and any(np.may_share_memory(array, each) for each in self.plain_arrays):
                source.first_read = array.tobytes()
        return memory.value

    def _check_thread(self) -> None:
        if self.tape.is_open and recording.get() is None:
            self.refusals.append(refusal("a step cannot hand its arrays to another thread; call the function itself"))
            raise self.refusals[-1]

    def _cells_of(self, source: Source) -> NDArray[Any]:
        if any(record.source == source.start.number for record in self.recorded):
            raise refusal(f"a step that records into {source.name} cannot read it too")
        if source.seen is None:
            source.seen = cells_of(source.array())
        return source.seen

    def on_host(self, cells: Ref, reads_arguments: bool = False) -> NDArray[Any] | None:
        """The cells, if they depend only on numbers, vectors and global arrays; else None.

        The trace is pinned to those.
        """
        if cells.value.is_on_devices:
            first_global = 0 if reads_arguments else self.argument_count or 0
            for value in ancestry([cells.value]):
                if isinstance(value, Input) and value.number < first_global:
                    return None
                if isinstance(value, Input) and not reads_arguments and self._fills_grid(value.shape):
                    return None
                if isinstance(value, Total):
                    return None

        def leaf(value: Input | Number) -> Any:
            return pinned(value.number) if isinstance(value, Number) else self._cells_of(self.sources[value.number])

        every_cell: NDArray[Any] = Evaluation(cells.value)(leaf)
        return every_cell if cells.window == whole(every_cell.shape) else gather(every_cell, cells.window)

    def _fills_grid(self, shape: Shape) -> bool:
        return all(abs(length - most) <= min(16, most // 2) for length, most in zip(shape, self.size, strict=True))

    def look_up(self, cells: Ref, counts_steps: bool) -> NDArray[Any] | None:
        """The cells of an indexed array if the host should do the indexing, as for a signal or weights; else None."""
        value = cells.value
        is_signal = counts_steps and len(value.shape) == 1
        if not value.is_on_devices:
            return None if value.varies else self.on_host(cells)
        if not isinstance(value, Input):
            return self.on_host(cells) if is_signal else None
        is_table = (counts_steps or math.prod(value.shape) <= _MOST_WEIGHTS) and not self._fills_grid(value.shape)
        return self.on_host(cells, reads_arguments=True) if is_signal or is_table else None

    def folded(self, value: Value) -> Value:
        """Evaluates a vector that the function builds, so that it stays on the host where all of NumPy works on it."""
        if value.is_on_devices or value.varies or not self.is_vector(value.shape):
            return value
        return Constant(Evaluation(value)(lambda number: number.number))

    def check_writable(self, memory: Memory) -> None:
        """Refuses a write to one of the user's vectors."""
        if memory.input_number is not None and (source := self.sources[memory.input_number]).is_vector:
            raise refusal(
                f"{source.name} has the shape {source.start.shape}, so on a grid of {self.size} it can only be read, "
                "or take a scalar at an index that counts the steps"
            )

    def records(self, memory: Memory, window: Window, index: tuple[Any, ...], scalar: Any) -> bool:
        """Whether an assignment is one like `energy[t] = np.sum(u)`, which is then noted."""
        if memory.input_number is None or len(index) != 1 or not isinstance(settled(index[0]), Varying):
            return False
        source = self.sources[memory.input_number]
        is_untouched = memory.value is source.start and not source.is_read
        if not is_untouched or window != whole(source.start.shape) or len(window.shape) != 1:
            return False
        if not source.is_vector and not index[0].counts_steps:
            return False
        cell = operations.cast(self.operand(scalar), source.start.dtype)
        if cell.window.shape:
            raise refusal(f"one cell of {source.name} cannot take an array of shape {cell.window.shape}")
        source.is_vector = True
        position = self.tape.call(range(window.shape[0]).__getitem__, index[0])
        self.recorded.append(Record(source.start.number, position, operations.copied(cell)))
        return True
