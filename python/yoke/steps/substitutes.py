"""The world as a traced function sees it: its arrays are stand-ins, and `np.zeros` makes one too.

NumPy's protocols reach only calls that are given a stand-in. For the rest, the function and its helpers run as copies
whose globals are looked up here. The user's own functions and modules are never changed.
"""

import dis
import functools
import sys
from types import CellType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from yoke.steps import functions, reductions  # noqa: F401 (they enter what they implement)
from yoke.steps.guards import Guards
from yoke.steps.literals import fresh
from yoke.steps.makers import BUILTINS, MAKERS
from yoke.steps.numbers import pinned
from yoke.steps.origin import Origin, refusal
from yoke.steps.recorder import Recorder
from yoke.steps.scope import holds_arrays, is_from_library, is_substituted
from yoke.steps.sources import is_array
from yoke.steps.traced import Traced
from yoke.steps.undo import MISSING, contents_of

_MAKERS = {id(function): maker for function, maker in MAKERS.items()}


class Substitutes:
    """Gives each thing at most one substitute."""

    def __init__(self, recorder: Recorder, guards: Guards) -> None:
        self.recorder = recorder
        self._guards = guards
        self._known: dict[int, tuple[Any, Any]] = {}
        self._numbers: dict[tuple[str, int], tuple[Any, Any]] = {}
        self._objects: list[tuple[str, Any, Any, dict[str, Any], dict[str, Any]]] = []

    def of(self, name: str, thing: Any) -> Any:
        """What the traced code gets for the thing."""
        if (number := fresh(thing)) is not thing:
            return self._numbers.setdefault((name, id(thing)), (thing, number))[1]
        if id(thing) in self._known:
            return self._known[id(thing)][1]
        if is_array(thing) and thing.ndim > 0:
            return self._remember(thing, self.recorder.adopt(name, thing))
        if thing is type:
            return functools.partial(BUILTINS["type"], self.recorder)
        if id(thing) in _MAKERS:
            return self._remember(thing, functools.partial(_MAKERS[id(thing)], self.recorder))
        if isinstance(thing, ModuleType) and (thing.__name__ in ("numpy", "math") or not is_from_library(thing)):
            return self._remember(thing, _Module(thing, self))
        if isinstance(thing, MethodType) and not is_from_library(thing.__self__):
            return MethodType(self.of(name, thing.__func__), self.of("self", thing.__self__))
        if is_substituted(thing):
            return self._copy_function(thing)
        return self._copy_object(name, thing) if holds_arrays(thing) else thing

    def _remember(self, thing: Any, substitute: Any) -> Any:
        self._known[id(thing)] = (thing, substitute)
        return substitute

    def _copy_function(self, function: FunctionType) -> FunctionType:
        # A variable that a helper rebinds stays shared with that helper.
        originals = function.__closure__ or ()
        cells = tuple(cell if id(cell) in self._guards.assigned_cells else CellType() for cell in originals)
        names = _Globals(function.__globals__, self)
        defaults = tuple(map(fresh, function.__defaults__ or ()))
        copy = FunctionType(function.__code__, names, function.__name__, defaults, cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        copy.__dict__ = function.__dict__
        self._remember(function, copy)
        for name, cell, original in zip(function.__code__.co_freevars, cells, originals, strict=True):
            if cell is not original and contents_of(original) is not MISSING:
                cell.cell_contents = self.of(name, original.cell_contents)
        return copy

    def _copy_object(self, name: str, thing: Any) -> Any:
        kind: Any = type(thing)
        copy = self._remember(thing, kind.__new__(kind))
        for owner in reversed(kind.__mro__):
            for attribute, method in vars(owner).items():
                if is_substituted(method) and getattr(kind, attribute) is method:
                    vars(copy)[attribute] = MethodType(self.of(attribute, method), copy)
        vars(copy).update({key: self.of(f"{name}.{key}", value) for key, value in vars(thing).items()})
        self._objects.append((name, thing, copy, dict(vars(copy)), dict(vars(thing))))
        return copy

    def write_back(self, origin: Origin) -> None:
        """Gives objects what the function assigned to their copies, such as a time."""
        originals = {id(substitute): thing for thing, substitute in self._known.values()}
        for name, thing, copy, copy_before, thing_before in self._objects:
            changed = _changed(vars(copy), copy_before)
            if both := id(thing) in self._guards.plain_objects and changed + _changed(vars(thing), thing_before):
                cause = f"the step changes {name}.{both[0]}, and also reaches {name} through a list or another object"
                raise refusal(
                    f"{cause}; pass the value on as an argument, or work it out from yoke.step_number", origin
                )
            for key in changed:
                value = vars(copy).get(key, MISSING)
                if isinstance(value, Traced):
                    advice = f"write `{name}.{key}[...] = `" if value.shape else "return it, or record it in a vector"
                    raise refusal(f"a step cannot rebind {name}.{key}; {advice}", origin)
                if value is MISSING:
                    vars(thing).pop(key, None)
                else:
                    vars(thing)[key] = originals.get(id(value), pinned(value))

    def disarm(self) -> None:
        """Stops the copies' `__del__` from running, which would close files that they share with the originals."""
        for _, _, copy, _, _ in self._objects:
            if hasattr(type(copy), "__del__"):
                object.__setattr__(copy, "__class__", _Spent)


class _Spent:
    """The class that `disarm` gives a copy, so that no `__del__` runs."""


def _changed(now: dict[str, Any], before: dict[str, Any]) -> list[str]:
    return [key for key in now | before if now.get(key, MISSING) is not before.get(key, MISSING)]


def _is_about_to_call(frame: FrameType) -> bool:
    """Tells `float(x)` from `dtype=float`. The lowest bit of LOAD_GLOBAL's argument prepares a call."""
    opcode, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    return dis.opname[opcode] == "LOAD_GLOBAL" and argument & 1 == 1


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any], substitutes: Substitutes) -> None:
        super().__init__({name: real[name] for name in ("__builtins__", "__name__", "__package__") if name in real})
        self._real = real
        self._substitutes = substitutes

    def __missing__(self, name: str) -> Any:
        if name in BUILTINS and name not in self._real:
            if _is_about_to_call(sys._getframe(1)):
                return functools.partial(BUILTINS[name], self._substitutes.recorder)
            if name == "type":
                raise refusal("a step can use `type` only by calling it, as in `type(x)`")
        return self._substitutes.of(name, self._real[name])


class _Module:
    def __init__(self, real: ModuleType, substitutes: Substitutes) -> None:
        vars(self).update(_real=real, _substitutes=substitutes)

    def __getattr__(self, name: str) -> Any:
        return self._substitutes.of(name, getattr(self._real, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real, name, pinned(value))
