"""Rolls back what tracing a function changed in Python objects, if its step ends up not running."""

import functools
from collections.abc import Callable
from types import CellType
from typing import Any

import numpy as np
from numpy.typing import NDArray

MISSING: Any = object()
"""The value of a name, an attribute or a cell that has none."""


def contents_of(cell: CellType) -> Any:
    """The value of a closure's variable, or MISSING."""
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


class Undo:
    """Saved values, which calling this restores. It keeps them alive, so it is dropped once the step has run."""

    def __init__(self) -> None:
        self._actions: list[Callable[[], None]] = []

    def __call__(self) -> None:
        while self._actions:
            self._actions.pop()()

    def keep_name(self, namespace: dict[str, Any], name: str) -> None:
        """Saves a global, or an attribute of a module or a function."""
        self._actions.append(functools.partial(_restore_name, namespace, name, namespace.get(name, MISSING)))

    def keep_attribute(self, owner: Any, name: str, value: Any) -> None:
        """Saves a slot, a class's attribute or a closure's cell, none of which is in a writable dict."""
        self._actions.append(functools.partial(_restore_attribute, owner, name, value))

    def keep_items(self, container: list[Any] | set[Any] | dict[Any, Any]) -> None:
        """Saves a container's items. Given an object's `vars`, it saves all its attributes."""
        items = list(container.items() if isinstance(container, dict) else container)
        self._actions.append(functools.partial(_restore_items, container, items))

    def keep_cells(self, array: NDArray[Any], cells: bytes) -> None:
        """Saves an array's contents, given as the bytes `cells`."""
        self._actions.append(functools.partial(_restore_cells, np.asarray(array), cells))


def _restore_name(namespace: dict[str, Any], name: str, value: Any) -> None:
    if value is MISSING:
        namespace.pop(name, None)
    else:
        namespace[name] = value


def _restore_attribute(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, CellType):
        now = contents_of(owner)
    else:
        now = vars(owner).get(name, MISSING) if isinstance(owner, type) else getattr(owner, name, MISSING)
    if now is not value and value is MISSING:
        delattr(owner, name)
    elif now is not value:
        setattr(owner, name, value)


def _restore_items(container: Any, items: list[Any]) -> None:
    if isinstance(container, dict):
        if [tuple(map(id, pair)) for pair in container.items()] != [tuple(map(id, pair)) for pair in items]:
            container.clear()
            for key, value in items:
                container[key] = value
    elif list(map(id, container)) != list(map(id, items)):
        container.clear()
        (container.extend if isinstance(container, list) else container.update)(items)


def _restore_cells(array: NDArray[Any], cells: bytes) -> None:
    if not array.dtype.hasobject and array.tobytes() != cells:
        array[...] = np.frombuffer(cells, array.dtype).reshape(array.shape)
