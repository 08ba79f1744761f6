"""Numbers that differ between steps or calls: the step's number, and arguments that have been seen to change.

Python itself does their arithmetic. Tracing records it on a tape, which is replayed for each step. Where the function
needs such a number's value, for a branch or a slice, the trace is *pinned* to it: the tape checks that it is unchanged.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

NUMBERS = (bool, int, float, np.bool_, np.integer, np.floating)


class _ChangedError(Exception):
    """The trace does not hold for these numbers."""


def _identity_of(number: Any) -> Any:
    """Tells 1 from 1.0, and 0.0 from -0.0."""
    return (type(number), repr(number)) if isinstance(number, NUMBERS) else id(number)


def _expect(identity: Any) -> Callable[[Any], None]:
    def check(number: Any) -> None:
        if _identity_of(number) != identity:
            raise _ChangedError

    return check


def converted(number: Any, dtype: np.dtype[Any]) -> Any:
    """The number after assignment to a cell of `dtype`. Like NumPy, this refuses an integer that does not fit."""
    cell = np.empty((), dtype)
    cell[()] = number
    return cell[()]


def _converted_if_still(number: Any, kind: type, dtype: np.dtype[Any]) -> Any:
    if type(number) is not kind:  # which would be promoted differently
        raise _ChangedError
    return dtype.type(number) if dtype.kind == "f" else converted(number, dtype)


class Tape:
    """Three-address code over a list of Python objects. The first is the step's number, and arguments come next."""

    def __init__(self, step: int, arguments: Sequence[Any]) -> None:
        self.cells: list[Any] = [step, *arguments]
        self.step = Varying(self, 0, counts_steps=True)
        self.arguments = [Varying(self, 1 + position, counts_steps=False) for position in range(len(arguments))]
        self.once: list[tuple[int, Callable[..., Any], list[int]]] = []
        self.each_step: list[tuple[int, Callable[..., Any], list[int]]] = []
        self.is_open = False  # whether it is being written
        self.pins_step = False  # whether every step needs a trace of its own
        self.pins_bools = False  # whether the function may ask `flag is True`, which no stand-in can answer
        self._results: dict[Any, Varying] = {}

    def call(self, function: Callable[..., Any], *operands: Any) -> "Varying":
        """Calls the function now, and writes the call down. Equal calls have the same result."""
        operands = tuple(map(settled, operands))
        key = (function, *((each.cell,) if isinstance(each, Varying) else _identity_of(each) for each in operands))
        if key not in self._results:
            result = function(*map(sample_of, operands))
            counts_steps = any(isinstance(each, Varying) and each.counts_steps for each in operands)
            sources = [each.cell if isinstance(each, Varying) else self._keep(each) for each in operands]
            self._results[key] = Varying(self, self._keep(result), counts_steps)
            (self.each_step if counts_steps else self.once).append((self._results[key].cell, function, sources))
        # Return a new object, as Python's arithmetic would. Kernel arguments are shared by identity, so this gives the
        # same kernels as plain numbers do.
        return Varying(self, self._results[key].cell, self._results[key].counts_steps)

    def _keep(self, constant: Any) -> int:
        self.cells.append(constant)
        return len(self.cells) - 1

    def play(self, arguments: Sequence[Any]) -> bool:
        """Gives `cells` the values for these arguments. False if the trace does not hold for them."""
        self.cells[1 : 1 + len(arguments)] = arguments
        return self._run(self.once)

    def play_steps(self, steps: range, wanted: Sequence[int]) -> list[list[Any]]:
        """The wanted cells in each of the steps, up to the first for which the trace does not hold."""
        rows = []
        for step in steps:
            self.cells[0] = step
            if not self._run(self.each_step):
                break
            rows.append([self.cells[cell] for cell in wanted])
        return rows

    def _run(self, code: list[tuple[int, Callable[..., Any], list[int]]]) -> bool:
        cells = self.cells
        try:
            for target, function, sources in code:
                cells[target] = function(*[cells[source] for source in sources])
        except Exception:  # the function is then traced again, and raises it from the user's own line
            return False
        return True


class Varying:
    """The stand-in for a varying number while a function is traced."""

    def __init__(self, tape: Tape, cell: int, counts_steps: bool) -> None:
        self.tape = tape
        self.cell = cell
        self.counts_steps = counts_steps

    @property
    def sample(self) -> Any:
        """Its value when the tape was last played or written."""
        return self.tape.cells[self.cell]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.sample)  # so that `isinstance(dt, float)` holds

    def pinned(self) -> Any:
        """Returns its value, and makes the trace hold only for that value."""
        if not self.tape.is_open:
            return self.sample
        self.tape.call(_expect(_identity_of(self.sample)), self)
        self.tape.pins_step |= self.counts_steps and not isinstance(self.sample, bool | np.bool_)
        return self.sample

    def shown(self) -> Any:
        """What the traced function receives: this stand-in, or a real bool if the code may test it with `is`."""
        return self.pinned() if self.tape.pins_bools and type(self.sample) is bool else self

    def converted(self, dtype: np.dtype[Any]) -> "Varying":
        """This number converted to `dtype`, as a kernel's argument."""
        return self.tape.call(_converted_if_still, self, type(self.sample), dtype)

    def __bool__(self) -> bool:
        return bool(self.tape.call(bool, self).pinned())

    def __index__(self) -> int:
        return int(self.tape.call(operator.index, self).pinned())

    def __int__(self) -> int:
        return int(self.tape.call(int, self).pinned())

    def __float__(self) -> float:
        return float(self.pinned())

    def __complex__(self) -> complex:
        return complex(self.pinned())

    def __copy__(self) -> "Varying":
        return self

    def __deepcopy__(self, memo: object) -> "Varying":
        return self

    def __str__(self) -> str:
        return str(self.pinned())

    def __hash__(self) -> int:
        return hash(self.pinned())

    def __repr__(self) -> str:
        return repr(self.pinned())

    def __format__(self, specification: str) -> str:
        return format(self.pinned(), specification)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.sample, name):
            raise AttributeError(f"{type(self.sample).__name__!r} object has no attribute {name!r}")
        return getattr(self.pinned(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.pinned(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return self.__array_function__(ufunc if method == "__call__" else getattr(ufunc, method), (), operands, options)

    def __array_function__(self, function: Any, types: Any, operands: Sequence[Any], options: dict[str, Any]) -> Any:
        from yoke.steps.functions import call_with_varying  # which builds on this module

        return call_with_varying(self.tape, function, operands, options)


def sample_of(operand: Any) -> Any:
    """A varying number's present value; anything else as it is."""
    return operand.sample if isinstance(operand, Varying) else operand


def settled(operand: Any) -> Any:
    """Turns a varying number that the function has kept from an earlier trace into a plain one."""
    return operand.sample if isinstance(operand, Varying) and not operand.tape.is_open else operand


def pinned(operand: Any) -> Any:
    """Like `sample_of`, but also pins the trace to that value."""
    return operand.pinned() if isinstance(operand, Varying) else operand


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def apply(self: Varying, *others: Any) -> Any:
        if any(hasattr(other, "__array_ufunc__") and not isinstance(other, Varying) for other in others):
            return NotImplemented  # an array's own operator comes next
        operands = (*others, self) if reflected else (self, *others)
        if not self.tape.is_open:
            return function(*map(settled, operands))
        if not all(isinstance(other, NUMBERS) for other in others):
            return function(*map(pinned, operands))
        result = self.tape.call(function, *operands)
        return result.shown() if isinstance(result.sample, NUMBERS) else function(*map(pinned, operands))

    return apply


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
    setattr(Varying, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
    setattr(Varying, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "pos", "abs", "invert"):
    setattr(Varying, f"__{_name}__", _operator(getattr(operator, _name)))
for _function in (round, divmod, math.floor, math.ceil, math.trunc):
    setattr(Varying, f"__{_function.__name__}__", _operator(_function))
for _name, _method in (("pow", _operator(pow)), ("rdivmod", _operator(divmod, reflected=True))):  # pow takes three
    setattr(Varying, f"__{_name}__", _method)
