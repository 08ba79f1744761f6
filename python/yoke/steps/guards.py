"""Tells whether anything that a step's function can reach has changed, in which case it is traced again."""

import enum
import functools
import gc
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from yoke.array import Array
from yoke.steps.call import leaves_of
from yoke.steps.numbers import Varying
from yoke.steps.scope import (
    codes_in,
    holds_arrays,
    is_from_library,
    is_substituted,
    module_of,
    modules_imported_by,
    names_in,
    reference_to,
)
from yoke.steps.sources import is_array
from yoke.steps.traced import Traced
from yoke.steps.undo import MISSING, Undo, contents_of

_IMMUTABLE = (
    *(NoneType, type(...), int, float, complex, str, bytes, range, slice, frozenset, Fraction, PurePath, enum.Enum),
    *(np.generic, np.dtype, np.ufunc, np.finfo, np.iinfo, type(np.s_), type(np.sum), MemberDescriptorType),
)
# Modules and names whose results differ from call to call.
_UNSTEADY = ("random.", "_random.", "numpy.random.", "time.", "datetime.", "os.", "posix.", "secrets.", "uuid.")
_UNSTEADY_NAMES = {"random", "rvs", "numpy.load", "loadtxt", "genfromtxt", "fromfile", "read_text", "read_bytes"}
_UNSTEADY_BUILTINS = {"open", "input", "eval", "exec", "globals"}
# These reach attributes without naming them.
_REFLECTIVE = {"getattr", "vars", "__dict__", "asdict", "astuple", "replace", "attrgetter"}


def _namespace_of(owner: Any) -> Mapping[str, Any]:
    return owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})


def _layout_of(array: Any) -> Any:
    return None if array is None else (array.shape, array.dtype)


def _snapshot_of(array: NDArray[Any]) -> Any:
    return _layout_of(array), np.asarray(array).tobytes(), np.asarray(getattr(array, "mask", False)).tobytes()


def _is_steady(thing: Any) -> bool:
    """Whether a library's object can be assumed not to change. Code can, but other objects may have hidden state."""
    if thing is np.load:
        return False
    is_code = callable(thing) or isinstance(thing, ModuleType) or hasattr(thing, "__get__")
    return is_code and not f"{module_of(thing)}.".startswith(_UNSTEADY)


def _are_same(now: Iterable[Any], before: tuple[Any, ...]) -> bool:
    now = tuple(now)
    return len(now) == len(before) and all(map(operator.is_, now, before))


class _Owner(NamedTuple):
    """Something that has attributes."""

    label: str
    thing: Any
    substituted: bool
    followed: set[str]  # those that are watched already, or never


class Guards:
    """A snapshot of the globals, closures, attributes and items that the code names.

    It follows the same paths as `Substitutes`. An array that is reached only along those is replaced by a stand-in and
    becomes an input of the step, so its cells may change freely. The function reads any other array directly, so that
    array's cells are part of the snapshot.
    """

    def __init__(self, roots: Iterable[tuple[str, Any]], attributes: Iterable[str] = ()) -> None:
        """Each root has a name, and is substituted. The attributes are followed even if no code names them."""
        self.unsteady = ""  # the name of something that cannot be watched
        self.escaped = ""  # the name of something that holds a stand-in
        self.meets_varying = False
        self.asks_is_true = False
        self.asking_type: set[CodeType] = set()
        self.assigned_cells: set[int] = set()  # ids, as in `plain_objects`
        self.plain_objects: set[int] = set()  # objects that the function may reach uncopied
        self.undo = Undo()
        self.shapes: list[tuple[int, ...]] = []  # of the arrays that are substituted
        self.plain_arrays: list[tuple[str, NDArray[Any]]] = []
        self._entries: list[tuple[Mapping[str, Any], str, Any]] = []
        self._checks: list[Callable[[], bool]] = []
        self._seen: dict[tuple[int, bool], Any] = {}
        self._attributes = set(attributes)
        self._owners: list[_Owner] = []
        self._waiting = [(label, thing, True) for label, thing in roots]
        # A call's signature identifies such an argument by its id, so hold it, or another object could reuse the id.
        self._roots = [reference_to(thing) for _, thing, _ in self._waiting]
        while self._waiting:
            while self._waiting:
                self._visit(*self._waiting.pop())
            self._follow_attributes()
        self._seen.clear()
        self._owners.clear()

    def hold(self) -> bool:
        """Whether nothing in the snapshot has changed."""
        for namespace, name, value in self._entries:
            if namespace.get(name, MISSING) is not value:
                return False
        for check in self._checks:  # noqa: SIM110 (a generator would double the time)
            if not check():
                return False
        return True

    def _watch(self, label: str, owner: Any, name: str, substituted: bool) -> None:
        """Adds one name to the snapshot. `owner` is an object, or a function's globals."""
        value = _namespace_of(owner).get(name, MISSING)
        self._waiting.append((label, value, substituted))
        if isinstance(owner, type):
            self.undo.keep_attribute(owner, name, value)
        else:
            self.undo.keep_name(owner if isinstance(owner, dict) else vars(owner), name)
        if holds_arrays(owner) or holds_arrays(value) or is_array(value):
            owner_now, value_then = reference_to(owner), reference_to(value)
            self._checks.append(lambda: _namespace_of(owner_now()).get(name, MISSING) is value_then())
        else:
            self._entries.append((_namespace_of(owner), name, value))

    def _follow_attributes(self) -> None:
        takes_all = not self._attributes.isdisjoint(_REFLECTIVE)
        for label, owner, substituted, followed in self._owners:
            for name, value in vars(owner).items():
                is_operator = name.startswith("__") and isinstance(value, FunctionType) and name != "__init__"
                is_named = (takes_all or name in self._attributes) and not name.startswith("__")
                if (is_operator or is_named) and name not in followed:
                    followed.add(name)
                    is_copied = is_named and (isinstance(value, FunctionType) or not isinstance(owner, type))
                    self._watch(f"{label}.{name}", owner, name, substituted and is_copied)

    def _add_owner(self, label: str, owner: Any, substituted: bool) -> None:
        self._owners.append(_Owner(label, owner, substituted, set()))
        now, count = reference_to(owner), len(vars(owner))
        self._checks.append(lambda: len(_namespace_of(now())) == count)  # a new attribute could hide a class's

    def _add_class(self, kind: type, substituted: bool) -> None:
        for owner in kind.__mro__:
            if not is_from_library(owner):
                self._add_owner(owner.__name__, owner, substituted)

    def _visit(self, label: str, thing: Any, substituted: bool) -> None:
        if isinstance(thing, Traced):
            self.escaped = label
            return
        self.meets_varying |= type(thing) is Varying
        if thing is MISSING or isinstance(thing, _IMMUTABLE) or (id(thing), substituted) in self._seen:
            return
        self._seen[id(thing), substituted] = thing
        if isinstance(thing, Array | np.ndarray):
            self._visit_array(label, thing, substituted)
        elif isinstance(thing, MethodType | BuiltinFunctionType):
            self._waiting.append((label, thing.__self__, substituted))
            self._waiting.append((label, getattr(thing, "__func__", None), substituted))
        elif isinstance(thing, list | tuple | set | dict):
            self._visit_items(label, thing)
        elif not is_from_library(thing) or holds_arrays(thing) or isinstance(thing, SimpleNamespace):
            self._visit_users(label, thing, substituted)
        elif isinstance(thing, functools.partial):
            self._waiting.append((label, (thing.func, thing.args, thing.keywords), False))
        elif isinstance(thing, property | functools.cached_property):
            self._waiting.append((label, thing.fget if isinstance(thing, property) else thing.func, False))
        elif hasattr(thing, "__wrapped__"):  # a static method, a cached function, another step
            is_step = module_of(thing) == "yoke.stepping"
            self._waiting.append((label, thing.__wrapped__, is_step))
            if hasattr(thing, "cache_info"):
                self._visit_cache(label, thing)
            if is_step:  # to which a user may give attributes, as to any function
                self._add_owner(label, thing, False)
                self._owners[-1].followed.update(name for name in vars(thing) if name.startswith("_"))
        elif not _is_steady(thing):
            self.unsteady = label

    def _visit_array(self, label: str, array: Array | NDArray[Any], substituted: bool) -> None:
        if substituted and is_array(array) and array.ndim > 0:
            self.shapes.append(array.shape)
            now, layout = reference_to(array), _layout_of(array)
            self._checks.append(lambda: _layout_of(now()) == layout)
        elif isinstance(array, np.ndarray):
            self.plain_arrays.append((label, array))
            cells = _snapshot_of(array)
            self._checks.append(lambda: _snapshot_of(array) == cells)
            self.undo.keep_cells(array, cells[1])
            if array.dtype == object:
                self._waiting.append((label, tuple(array.flat), False))

    def _visit_cache(self, label: str, cached: Any) -> None:
        """Watches a cached function's arrays too: all its callers share them, and may change them."""
        state = cached.cache_info()[1:]  # all but the hits
        self._checks.append(lambda: cached.cache_info()[1:] == state)
        arrays = (each for each in leaves_of(gc.get_referents(cached)) if isinstance(each, np.ndarray))
        self._waiting.extend((f"a result of {label}", array, False) for array in arrays)

    def _visit_items(self, label: str, container: Any) -> None:
        views = (container.keys(), container.values()) if isinstance(container, dict) else (container,)
        for view in views:
            items = tuple(view)
            if not isinstance(container, tuple):
                self._checks.append(functools.partial(_are_same, view, items))
            self._waiting.extend((f"an item of {label}", item, False) for item in items)
        self._waiting.append((label, type(container), False))
        if not isinstance(container, tuple):
            self.undo.keep_items(container)

    def _visit_users(self, label: str, thing: Any, substituted: bool) -> None:
        if isinstance(thing, FunctionType):
            self._visit_function(thing, substituted and is_substituted(thing))
        elif isinstance(thing, ModuleType):
            self._add_owner(label, thing, substituted)
        elif isinstance(thing, type):
            self._add_class(thing, False)
        else:
            self._visit_object(label, thing, substituted and holds_arrays(thing))

    def _visit_object(self, label: str, thing: Any, substituted: bool) -> None:
        self._add_class(type(thing), substituted)
        members = [each for owner in type(thing).__mro__ for each in vars(owner).values()]
        slots = [
            each.__name__ for each in members if type(each) is MemberDescriptorType and each.__name__ != "__dict__"
        ]
        if hasattr(thing, "__dict__"):
            self._add_owner(label, thing, substituted)
            self.undo.keep_items(vars(thing))
            if not substituted:
                self.plain_objects.add(id(thing))
        elif not slots and not hasattr(type(thing), "__slots__"):
            self.unsteady = label
        if slots:
            values = tuple(getattr(thing, slot, MISSING) for slot in slots)
            for slot, value in zip(slots, values, strict=True):
                self.undo.keep_attribute(thing, slot, value)
            self._checks.append(lambda: _are_same((getattr(thing, slot, MISSING) for slot in slots), values))
            self._waiting.append((label, values, False))

    def _visit_function(self, function: FunctionType, substituted: bool) -> None:
        code, defaults = function.__code__, function.__defaults__
        count = len(vars(function))
        self._checks.append(  # reloaders replace the code and the defaults
            lambda: function.__code__ is code and function.__defaults__ is defaults and len(vars(function)) == count
        )
        names = names_in(code)
        self._attributes |= names.attributes
        self.asks_is_true |= names.asks_is_true
        if "type" in names.globals:
            self.asking_type.update(codes_in(code))
        for name in names.globals | names.assigned_globals:
            self._watch(name, function.__globals__, name, substituted)
        self._waiting.extend((name, module, False) for name, module in modules_imported_by(function))
        if names.attributes & _UNSTEADY_NAMES or names.globals & _UNSTEADY_BUILTINS:
            self.unsteady = f"what {function.__name__} draws or reads"
        if cells := function.__closure__:
            contents = tuple(map(contents_of, cells))
            self._checks.append(lambda: _are_same(map(contents_of, cells), contents))
            for name, cell, value in zip(code.co_freevars, cells, contents, strict=True):
                self._waiting.append((name, value, substituted))
                if name in names.assigned_cells:
                    self.assigned_cells.add(id(cell))
                    self.undo.keep_attribute(cell, "cell_contents", value)
        self._waiting.append((function.__name__, (defaults, function.__kwdefaults__), False))
        self._owners.append(_Owner(function.__name__, function, False, set()))
