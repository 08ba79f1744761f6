"""Turns the test of `run_until` into one of the library's formulas, which are worked out in double."""

import functools
import math
from collections.abc import Callable

import numpy as np

from yoke._core import Formula, Operation, formula
from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Constant, Element, Map, Number, Total, Value, counts_steps
from yoke.steps.numbers import sample_of
from yoke.steps.origin import refusal


def _of(operation: Operation, *operands: Formula | float) -> Formula:
    return formula(operation, [each if isinstance(each, Formula) else Formula(each) for each in operands])


def _equal(a: Formula, b: Formula | float) -> Formula:
    return _of(Operation.both, _of(Operation.less_equal, a, b), _of(Operation.less_equal, b, a))


def _unequal(a: Formula, b: Formula | float) -> Formula:
    return _of(Operation.either, _of(Operation.less, a, b), _of(Operation.less, b, a))


_SAME = {name: Operation[name] for name in ("add", "subtract", "multiply", "divide", "absolute", "less", "less_equal")}
_SAME |= {"negative": Operation.negate, "minimum": Operation.min, "maximum": Operation.max, "where": Operation.choose}
_ON_NUMBERS: dict[str, Callable[..., Formula]] = {
    **{name: functools.partial(_of, operation) for name, operation in _SAME.items()},
    "fabs": functools.partial(_of, Operation.absolute),
    "square": lambda x: _of(Operation.multiply, x, x),
    "sqrt": lambda x: _of(Operation.root, x),
    "greater": lambda a, b: _of(Operation.less, b, a),
    "greater_equal": lambda a, b: _of(Operation.less_equal, b, a),
    "equal": _equal,
    "not_equal": _unequal,
}
_ON_BOOLS: dict[str, Callable[..., Formula]] = {
    **dict.fromkeys(("logical_and", "bitwise_and", "multiply"), functools.partial(_of, Operation.both)),
    **dict.fromkeys(("logical_or", "bitwise_or", "add"), functools.partial(_of, Operation.either)),
    **dict.fromkeys(("logical_not", "invert"), lambda x: _of(Operation.less, x, 0.5)),
}


def _mapped(value: Map, operands: list[Formula]) -> Formula:
    source = value.operands[-1].value
    if value.function == "cast" and value.dtype == bool:
        return _unequal(operands[0], 0)
    if value.function == "cast" and (isinstance(source, Total) or np.can_cast(source.dtype, value.dtype, "same_kind")):
        result = operands[0]
    elif source.dtype == bool and value.function in _ON_BOOLS:
        result = _ON_BOOLS[value.function](*operands)
    elif value.function in _ON_NUMBERS:
        result = _ON_NUMBERS[value.function](*operands)
    else:
        cause = "a stopping test may use + - * /, squares, sqrt, abs, minimum, maximum, where and comparisons"
        raise refusal(f"{cause}, but this one depends on `{value.function}`; test an earlier value", value.origin)
    return _of(Operation.round_to_float, result) if value.dtype == np.float32 else result


def formula_of(test: Value, reduction_of: Callable[[Total], Formula]) -> Formula:
    """The formula for `test`, whose value is 1 once the test passes."""
    known: dict[Value, Formula] = {}
    for value in Evaluation(test).values:
        if isinstance(value, Map):
            known[value] = _mapped(value, [known[operand] for operand, _ in value.operands])
        elif isinstance(value, Element):
            known[value] = known[value.fetched]
        elif isinstance(value, Total):
            known[value] = reduction_of(value)
        elif isinstance(value, Number) and not counts_steps(value):
            known[value] = Formula(float(sample_of(value.number)))
        elif isinstance(value, Constant) and math.prod(value.shape) == 1:
            known[value] = Formula(float(value.cells.item()))
        else:
            raise refusal(
                "a stopping test cannot depend on the step's number; give run_until `max_steps`", value.origin
            )
    return known[test]
