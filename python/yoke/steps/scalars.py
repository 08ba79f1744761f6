"""Scalars on the devices that stand for Python's own numbers, which promote otherwise than NumPy's."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoke.steps import operations
from yoke.steps.graph import DType, Map, Ref
from yoke.steps.numbers import sample_of
from yoke.steps.origin import refusal
from yoke.steps.recorder import Recorder
from yoke.steps.traced import FUNCTIONS, Memory, Traced, is_number

_MOST_BRANCHES = 8
_MOST_CELLS = 16  # each is a total of its own
_UNSETTLED = (
    "the type of this number depends on which of its operands `max` or `min` chooses, and here that matters; "
    "write `float(max(a, b))`, or np.maximum and np.minimum"
)

Branch = tuple[Any, Any]
"""A condition on the devices, and the value where it holds."""


class TracedFloat(Traced):
    """Python's own float, as `float(u.max())` gives. Unlike np.float64, it takes on the type of an array."""

    @classmethod
    def of(cls, scalar: Traced) -> "TracedFloat":
        """The same scalar as Python's float."""
        value = Map("cast", np.dtype(np.float64), (scalar._as(np.dtype(np.float64))._ref(),))
        value.is_pythons = True
        return cls(scalar._recorder, Memory(value))

    def _type(self) -> type:
        return float


FUNCTIONS[float] = lambda recorder, scalar: TracedFloat.of(scalar)


class TracedChoice(Traced):
    """One of several scalars whose types differ, as `max(u.max(), 1e-6)` gives.

    Each operation is done on all of them, until their results have one type.
    """

    _leads = True

    def __init__(self, recorder: Recorder, branches: list[Branch]) -> None:
        self._recorder = recorder
        self._branches = branches  # just one of whose conditions holds
        common = operations.result_type(*(recorder.operand(value) for _, value in branches))
        super().__init__(recorder, self._as(common)._memory)

    def _as(self, dtype: DType) -> Traced:
        operand = self._recorder.operand
        cells = operations.cast(operand(self._branches[-1][1]), dtype)
        for condition, value in self._branches[:-1]:
            cells = operations.where(operand(condition), operations.cast(operand(value), dtype), cells)
        return Traced(self._recorder, Memory(operations.copied(cells)))

    def _type(self) -> type:
        first, *others = {type_of(value) for _, value in self._branches}
        if others:
            raise refusal(_UNSETTLED)
        return first

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type_of(self._branches[0][1])  # NumPy asks this of every operand, so it cannot refuse

    @property
    def dtype(self) -> DType:
        return self._ref().value.dtype

    def _ref(self) -> Ref:
        if self._memory.value.dtype != bool:  # to NumPy, Python's bool is the same as its own
            raise refusal(_UNSETTLED)
        return super()._ref()

    def _on_host(self, cause: str) -> NDArray[Any]:
        return self._as(self._memory.value.dtype)._on_host(cause)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options or not (out is None or isinstance(out, Traced)):
            outs = {} if out is None else {"out": (out,)}
            return super().__array_ufunc__(ufunc, method, *inputs, **outs, **options)
        if out is None or not out.shape:
            return for_each_branch(self._recorder, ufunc, inputs)
        out[...] = for_each_branch(self._recorder, lambda *operands: ufunc(*operands, out=out.copy()), inputs)
        return out

    def __array_function__(self, function: Any, types: Any, operands: Sequence[Any], options: dict[str, Any]) -> Any:
        if function in (np.where, np.clip) and len(operands) == 3 and not options:
            return for_each_branch(self._recorder, function, operands)
        return super().__array_function__(function, types, operands, options)


def type_of(thing: Any) -> type:
    """What `type` would give if the function ran under NumPy."""
    return thing._type() if isinstance(thing, Traced) else type(sample_of(thing))


def is_instance(thing: Any, kinds: Any) -> bool:
    """The same for `isinstance`."""
    values = [value for _, value in thing._branches] if type(thing) is TracedChoice else [thing]
    answer, *others = {isinstance(value, kinds) for value in values}
    if others:
        raise refusal(_UNSETTLED)
    return answer


def for_each_branch(recorder: Recorder, function: Callable[..., Any], operands: Sequence[Any]) -> Any:
    """Calls a pure function once for each branch of the operands that are choices, and joins the results."""
    choice = next((each for each in operands if type(each) is TracedChoice), None)
    if choice is None:
        return function(*operands)

    def taken(operand: Any, condition: Any) -> Any:
        branches = operand._branches if type(operand) is TracedChoice else ()
        return next((value for its, value in branches if its is condition), operand)

    try:
        with np.errstate(all="ignore"):
            branches = [
                (condition, for_each_branch(recorder, function, [taken(each, condition) for each in operands]))
                for condition, _ in choice._branches
            ]
    except ArithmeticError as error:
        raise refusal(f"this fails for a number that may be chosen ({error}); use np.maximum or np.where") from None
    return _one_of(recorder, branches)


def _one_of(recorder: Recorder, branches: list[Branch]) -> Any:
    """Joins the branches that have one type."""
    joined: dict[Any, Branch] = {}
    for outer, nested in branches:
        inner = nested._branches if type(nested) is TracedChoice else ()
        for condition, value in [(outer & its, each) for its, each in inner] or [(outer, nested)]:
            kind = type_of(value)
            # No stand-in is one of Python's integers, so those stay apart.
            key = (
                (kind, id(value))
                if kind in (int, bool)
                else (kind, getattr(value, "dtype", 0) if kind is np.ndarray else 0)
            )
            if key not in joined:
                joined[key] = condition, value
                continue
            either, other = joined[key]
            both: Any = other if other is value else np.where(condition, value, other)
            joined[key] = either | condition, TracedFloat.of(both) if kind is float and both is not other else both
    if len(joined) == 1:
        return next(iter(joined.values()))[1]
    if len(joined) > _MOST_BRANCHES or not all(_is_scalar(value) for _, value in joined.values()):
        raise refusal(_UNSETTLED)
    return TracedChoice(recorder, list(joined.values()))


def _is_scalar(thing: Any) -> bool:
    return not thing.shape if isinstance(thing, Traced) else is_number(thing)


def extreme(builtin: Callable[..., Any], recorder: Recorder, *operands: Any, **options: Any) -> Any:
    """Python's `max` or `min`, which keeps its first operand unless a later one is beyond that, NaN or not."""
    if options or not operands:
        return builtin(*operands, **options)
    first = operands[0]
    if isinstance(first, Traced) and first.size > _MOST_CELLS and first._ref().value.is_on_devices:
        name = builtin.__name__
        raise refusal(f"in a step, Python's `{name}` takes no whole array; write u.{name}() or np.{name}imum")
    items = operands if len(operands) > 1 else list(first)
    if not all(map(_is_scalar, items)) or not any(isinstance(item, Traced) for item in items):
        return builtin(items)
    best = items[0]
    for item in items[1:]:
        wins = item > best if builtin is max else item < best
        if isinstance(wins, Traced):
            wins = wins._as(operations.BOOL)
            best = _one_of(recorder, [(wins, item), (~wins, best)])
        elif wins:
            best = item
    return best


def _operator_of_float(name: str) -> Callable[..., Any]:
    """Makes an operator of TracedFloat. With Python's own numbers as operands, its result is one too."""

    def apply(self: TracedFloat, *others: Any) -> Any:
        if any(type(other) is TracedChoice for other in others):
            return NotImplemented
        result = getattr(Traced, name)(self, *others)
        if not all(type_of(other) in (bool, int, float) for other in others):
            return result
        if result.dtype != bool:
            return TracedFloat.of(result)
        if self._recorder.tape.pins_bools:
            raise refusal(
                "a comparison on the devices cannot be tested with `is`, as this step does; leave out float()"
            )
        return TracedChoice(self._recorder, [(result, True), (~result, False)])

    return apply


def _operator_of_choice(function: Callable[..., Any], reflected: bool = False) -> Callable[..., Any]:
    def apply(self: TracedChoice, *others: Any) -> Any:
        return for_each_branch(self._recorder, function, (*others, self) if reflected else (self, *others))

    return apply


_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
for _name, _form in itertools.product((*_ARITHMETIC, "and", "or", "xor", "lshift", "rshift"), ("", "r", "i")):
    setattr(TracedChoice, f"__{_form}{_name}__", _operator_of_choice(getattr(operator, f"__{_name}__"), _form == "r"))
    if _name in _ARITHMETIC:
        setattr(TracedFloat, f"__{_form}{_name}__", _operator_of_float(f"__{_form}{_name}__"))
for _name in ("neg", "pos", "abs", "lt", "le", "gt", "ge", "eq", "ne"):
    setattr(TracedChoice, f"__{_name}__", _operator_of_choice(getattr(operator, _name)))
    setattr(TracedFloat, f"__{_name}__", _operator_of_float(f"__{_name}__"))
setattr(TracedChoice, "__invert__", _operator_of_choice(operator.invert))  # noqa: B010 (as the others)
