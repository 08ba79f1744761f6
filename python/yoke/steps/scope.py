"""What a function's code can name besides its arguments."""

import dis
import functools
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from yoke.steps.sources import is_array

_PACKAGES = ("numpy", "scipy", "yoke")
_STANDARD_FOLDER = os.path.dirname(os.__file__)


class Names(NamedTuple):
    """The names that some code uses, including the functions that are defined inside it."""

    globals: frozenset[str]
    attributes: frozenset[str]
    imports: frozenset[str]
    assigned_globals: frozenset[str]
    assigned_cells: frozenset[str]  # variables of an enclosing function
    asks_is_true: bool  # or `is False`


@functools.lru_cache(1024)
def names_in(code: CodeType) -> Names:
    """The names that the code uses.

    A string constant counts as an attribute, since it may be passed to `getattr`. `np.load` also counts as
    "numpy.load".
    """
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    uses = [(instruction.opname, instruction.argval) for instruction in dis.get_instructions(code)]

    pairs = list(itertools.pairwise(uses))

    def named_by(*opnames: str) -> set[str]:
        return {name for opname, name in uses if opname in opnames}

    texts = (text for text in code.co_consts if isinstance(text, str))
    numpys = (f"numpy.{name}" for (_, owner), (_, name) in pairs if owner in ("np", "numpy"))
    is_after_bool = (opname == "IS_OP" and type(before) is bool for (_, before), (opname, _) in pairs)
    return Names(
        frozenset(named_by("LOAD_GLOBAL", "LOAD_NAME").union(*(each.globals for each in inner))),
        frozenset({*code.co_names, *texts, *numpys}).union(*(each.attributes for each in inner)),
        frozenset(named_by("IMPORT_NAME").union(*(each.imports for each in inner))),
        frozenset(named_by("STORE_GLOBAL", "DELETE_GLOBAL").union(*(each.assigned_globals for each in inner))),
        frozenset(code.co_freevars) & named_by("STORE_DEREF").union(*(each.assigned_cells for each in inner)),
        any(is_after_bool) or any(each.asks_is_true for each in inner),
    )


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """The code object, and those of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def modules_imported_by(function: FunctionType) -> Iterator[tuple[str, ModuleType]]:
    """The loaded modules that the function's own `import` statements, absolute or relative, may refer to."""
    package = (function.__globals__.get("__package__") or "").split(".")
    for name in names_in(function.__code__).imports:
        for depth in range(len(package) + 1):
            path = [*filter(None, [*package[:depth], *name.split(".")])]
            for length in range(max(depth, 1), len(path) + 1):
                if module := sys.modules.get(".".join(path[:length])):
                    yield path[length - 1], module


def module_of(thing: Any) -> str:
    """The module that it is, or that defines it or its class."""
    if isinstance(thing, ModuleType):
        return thing.__name__
    if isinstance(thing, FunctionType):
        return str(thing.__globals__.get("__name__"))  # which functools.wraps leaves alone
    return str((thing if isinstance(thing, type) else type(thing)).__module__)


def is_from_library(thing: Any) -> bool:
    """Whether it is from NumPy, SciPy, yoke or the standard library, whose code is assumed to be pure."""
    package = module_of(thing).partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _PACKAGES
    # A user's own module may be called `wave`, or `signal`.
    names = thing.__globals__ if isinstance(thing, FunctionType) else getattr(sys.modules.get(package), "__dict__", {})
    return not str(names.get("__file__")).endswith(".py") or names["__file__"].startswith(_STANDARD_FOLDER)


def is_substituted(function: Any) -> bool:
    """Whether tracing runs a copy of the function that sees stand-ins.

    A function that assigns to global or enclosing variables is not copied, because it must see the real ones.
    """
    if not isinstance(function, FunctionType) or is_from_library(function):
        return False
    names = names_in(function.__code__)
    return not names.assigned_globals and not names.assigned_cells


def holds_arrays(thing: Any) -> bool:
    """Whether it is an object such as a simulation's `self`, of which tracing makes a copy that holds stand-ins."""
    if isinstance(thing, type | ModuleType | FunctionType) or hasattr(type(thing), "__slots__"):
        return False
    is_plain = isinstance(thing, SimpleNamespace) or not any(
        "__new__" in vars(each) for each in type(thing).__mro__[:-1]
    )
    return is_plain and any(map(is_array, getattr(thing, "__dict__", {}).values()))


def reference_to(thing: Any) -> Callable[[], Any]:
    """A callable that returns the thing. For an array, or an object that holds one, it is a weak reference."""
    is_weak = (is_array(thing) or holds_arrays(thing)) and type(thing) is not SimpleNamespace
    return weakref.ref(thing) if is_weak else lambda: thing
