"""The arguments of one call, separated into a signature, which selects a trace, and the values that feed it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from yoke.array import Array
from yoke.errors import InputError
from yoke.steps.sources import AnyArray, identity_of, is_array


class StepNumber:
    """The type of `yoke.step_number`."""

    def __repr__(self) -> str:
        return "yoke.step_number"


step_number = StepNumber()
"""An argument that stands for the number of the step within its run, from 0."""

_NUMBER_TYPES = {int, float, *(kind for kind in np.sctypeDict.values() if issubclass(kind, np.integer | np.floating))}


def parts_of(thing: Any) -> Any:
    """The items of a list, tuple or dict; else None."""
    if type(thing) is dict:
        return thing.values()
    return thing if type(thing) in (list, tuple) or (isinstance(thing, tuple) and hasattr(thing, "_make")) else None


def mapped(thing: Any, function: Callable[[str, Any], Any], name: str = "") -> Any:
    """Rebuilds nested lists, tuples and dicts, with each leaf replaced by `function(name, leaf)`."""
    if type(thing) is dict:
        return {key: mapped(item, function, f"{name}[{key!r}]") for key, item in thing.items()}
    if parts_of(thing) is None:
        return function(name, thing)
    items = [mapped(item, function, f"{name}[{position}]") for position, item in enumerate(thing)]
    return getattr(thing, "_make", type(thing))(items)


def leaves_of(thing: Any) -> Iterator[Any]:
    """The leaves of nested lists, tuples and dicts, in the order in which `mapped` visits them."""
    parts = parts_of(thing)
    if parts is None:
        yield thing
    for part in parts or ():
        yield from leaves_of(part)


def is_plain_number(thing: Any) -> bool:
    """Whether it is an integer or a float. A bool does not count, because code is likely to branch on it."""
    return type(thing) in _NUMBER_TYPES


class Call:
    """Calls with equal signatures differ only in their numbers, and in which arrays they name."""

    __slots__ = ("_identities", "_objects", "arguments", "arrays", "keywords", "numbers", "signature")

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.arguments = arguments
        self.keywords = keywords
        self.arrays: list[AnyArray] = []  # each once
        self.numbers: list[Any] = []
        self._identities: dict[object, int] = {}
        self._objects: dict[int, int] = {}  # by id, since two NumPy arrays may view the same cells
        self.signature = (*map(self._describe, arguments), self._describe(keywords) if keywords else None)

    def position_of(self, array: AnyArray) -> tuple[int | None, int | None]:
        """The array's position in `arrays`, and among the distinct array objects. None where it is absent."""
        return self._identities.get(identity_of(array)), self._objects.get(id(array))

    def _describe(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in _NUMBER_TYPES:
            self.numbers.append(thing)
            return kind
        if kind is Array or (is_array(thing) and thing.ndim > 0):
            position = self._identities.setdefault(identity_of(thing), len(self.arrays))
            if position == len(self.arrays):
                self.arrays.append(thing)
            return position, self._objects.setdefault(id(thing), len(self._objects)), thing.shape, thing.dtype
        if (parts := parts_of(thing)) is not None:
            return kind, tuple(thing) if kind is dict else (), *map(self._describe, parts)
        if isinstance(thing, np.ndarray) and thing.ndim > 0:
            raise InputError(f"a step takes plain arrays of numbers, not a {kind.__name__} of {thing.dtype}")
        if hasattr(thing, "__dlpack__") and not isinstance(thing, np.ndarray):
            raise InputError(f"a step takes yoke's arrays and NumPy's; give this {kind.__name__} to yoke.asarray first")
        return (kind, thing) if kind in (bool, str, np.bool_) else id(thing)
