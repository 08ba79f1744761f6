"""`@yoke.step`, which runs a function written with NumPy's slices on the devices."""

import functools
import operator
import sys
import warnings
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, Generic, NamedTuple, TypeVar, overload

import numpy as np

from yoke._core import Team
from yoke.array import Array, devices_lock
from yoke.errors import InputError
from yoke.progress import Progress, ProgressChoice
from yoke.steps import operations
from yoke.steps.call import Call, leaves_of
from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Value
from yoke.steps.origin import refusal
from yoke.steps.program import Program, structure_of
from yoke.steps.recorder import recording
from yoke.steps.runner import Runner
from yoke.steps.schedule import Plan
from yoke.steps.staging import Staging
from yoke.steps.trace import Trace
from yoke.steps.traced import Traced
from yoke.team import current_team

R = TypeVar("R")

_MOST_TRACES = 16
_MOST_PROGRAMS = 16
_STEPS_BETWEEN_REPORTS = 64
_CHANGES_NOTHING = (
    "this step changes no array, so every step of the run starts from the same state; "
    "update arrays in place, as in `u[...] = new`, since `u = new` and `return new` do not"
)


class Outcome(NamedTuple, Generic[R]):
    """How a `run_until` ended."""

    value: R
    """What the last step returned."""
    steps: int
    converged: bool
    """False if it ended at `max_steps`."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """How a step runs, and why. Print it."""

    depth: int
    """The steps in one pass over memory."""
    text: str

    def __repr__(self) -> str:
        return self.text


@dataclass
class _Known:
    """A trace, and the runners that have been made of it."""

    signature: Any
    trace: Trace
    runners: dict[tuple[Team, bool], Runner] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.computes_result = any(isinstance(leaf, Value) for leaf in leaves_of(self.trace.returned))

    def changes_nothing(self) -> bool:
        """Whether it is sure that a second step would find all as the first did."""
        trace = self.trace
        may_differ = trace.why_each_step or trace.tape.pins_step or trace.tape.each_step
        return not (may_differ or trace.recorder.recorded or any(source.is_written for source in trace.sources))

    def is_worth_keeping(self) -> bool:
        """Whether to keep this trace cached once another has been needed."""
        return self.trace.guards.hold() and not any(runner.temporaries.holds_much for runner in self.runners.values())


class Step(Generic[R]):
    """A function that `yoke.step` has made a step. Its arguments are yoke's arrays, NumPy's and numbers."""

    def __init__(self, function: Callable[..., R], depth: int = 0, model: str = "auto") -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._options: dict[str, Any] = {"depth": depth, "model": model}
        self._known: list[_Known] = []  # the latest first
        self._varying: set[int] = set()
        self._programs: OrderedDict[Any, Program] = OrderedDict()

    def __get__(self, instance: object, owner: type | None = None) -> "Step[R]":
        return self if instance is None else _Method(self, instance)

    def __call__(self, *arguments: Any, **keywords: Any) -> R:
        """Does one step, and returns what the function returns."""
        if (recorder := recording.get()) and recorder.substitute:  # it is a helper of another step
            helper: Callable[..., R] = recorder.substitute("a step", self._function)
            return helper(*arguments, **keywords)
        return self._advance(self._call(arguments, keywords), 1, None, None).value

    def run(self, steps: int, /, *arguments: Any, progress: ProgressChoice = None, **keywords: Any) -> R:
        """Does so many steps, and returns what the last one returned; None if there are none.

        It releases the GIL. Ctrl-C stops it, with the arrays as they are after some whole step. In a terminal or a
        notebook a long run shows its progress; `progress` turns that on or off, or is called with the steps done.
        """
        return self._advance(self._call(arguments, keywords), steps, None, progress).value

    def run_until(
        self,
        test: Callable[[R], Any],
        /,
        *arguments: Any,
        max_steps: int = sys.maxsize,
        progress: ProgressChoice = None,
        **keywords: Any,
    ) -> Outcome[R]:
        """Runs until `test`, given what the step returns, passes: `f.run_until(lambda change: change < 1e-6, u)`.

        It stops at that very step, on any devices. It raises `yoke.Error` if the tested value is NaN or infinite.
        """
        return self._advance(self._call(arguments, keywords), max_steps, test, progress)

    def explain(self, *arguments: Any, **keywords: Any) -> Explanation:
        """Compiles all that a long run would, and says how that runs. It changes no array."""
        call = self._call(arguments, keywords)
        with devices_lock:
            known = self._known_for(call, 0)
            known.trace.undo()
            if known.trace.why_each_step:  # perhaps only because it filled a cache
                known = self._known_for(call, 0)
                known.trace.undo()
            explained = self._runner(known, call, False).explain(call) or self._runner(known, call, True).explain(call)
        depth, text = explained or (1, "passes:  none, since the step changes no array on the devices")
        trace = known.trace
        if why := trace.why_each_step or (trace.tape.pins_step and "it needs the step's number as Python's own"):
            return Explanation(1, f"{text.rstrip()}\ntraced:  anew for each step, so steps do not fuse: {why}")
        return Explanation(depth, text.rstrip())

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        if recording.get():
            raise refusal("inside a step, call another step as a plain function, in a `for` loop")
        return Call(arguments, keywords)

    def _advance(self, call: Call, steps: int, test: Callable[[R], Any] | None, progress: ProgressChoice) -> Outcome[R]:
        """Runs the steps in stretches, each of which lasts as long as one trace holds."""
        try:
            steps = operator.index(steps)
        except TypeError:
            given = type(steps).__name__
            raise InputError(f"the number of steps must be an integer, as in `f.run(100, u)`, not {given}") from None
        if steps < 0:
            raise InputError(f"a step cannot run {steps} times")
        done, passed, staging = 0, False, Staging()
        known = runner = None
        shown = Progress(progress, _team_of(call), "steps", None if test else steps)
        with devices_lock, shown:
            try:
                while done < steps and not passed:
                    if not known or known.trace.why_each_step or not known.trace.holds(call, done):
                        staging.write_back()  # another trace may look at the arrays
                        known = runner = None
                        known = self._known_for(call, done)
                        if done == 0 and steps > 1 and known.changes_nothing():
                            warnings.warn(_CHANGES_NOTHING, stacklevel=3)
                    most = 1 if known.trace.why_each_step else steps - done
                    if known.trace.why_each_step:
                        staging.forget()
                    returns = steps - done == 1 or not known.computes_result
                    runner = self._tester(known, call, test) if test else self._runner(known, call, returns)
                    most = most if returns or test else min(most, steps - done - 1)
                    passed = runner.run(call, staging, done, most, shown)
                    done += runner.steps_done
                    if done < steps and runner.steps_done == 1 and done % _STEPS_BETWEEN_REPORTS == 0:
                        shown(done)  # which the library does only within longer stretches
            except BaseException:
                if known and not (runner and runner.steps_done):
                    known.trace.undo()
                raise
            finally:
                staging.write_back()
            value: Any = runner and runner.result(call, done - 1)
        return Outcome(value, done, passed)

    def _known_for(self, call: Call, step: int) -> _Known:
        alike = None
        for position, known in enumerate(self._known):
            if known.signature == call.signature:
                if known.trace.guards.hold() and known.trace.holds(call, step):
                    if position:
                        self._known.insert(0, self._known.pop(position))
                    return known
                alike = alike or known
        if alike:
            self._varying |= alike.trace.changed_numbers(call)
        known = _Known(call.signature, Trace(self._function, call, step, self._varying))
        kept = [other for other in self._known[: _MOST_TRACES - 1] if other.is_worth_keeping()]
        self._known = kept if known.trace.why_each_step else [known, *kept]
        return known

    def _runner(self, known: _Known, call: Call, returns: bool) -> Runner:
        key = _team_of(call, known.trace), returns and known.computes_result
        runner = known.runners.get(key)
        if runner is None:
            runner = known.runners[key] = Runner(known.trace, key[0], self._program_for, key[1], None)
        return runner

    def _tester(self, known: _Known, call: Call, test: Callable[[R], Any]) -> Runner:
        trace = known.trace
        verdict = trace.within(test, trace.stand_ins)
        if not isinstance(verdict, Traced) or verdict.shape or verdict._memory.value.dtype != np.bool_:
            cause = "the test of run_until must compare a total that the step returns, as in `lambda r: r < 1e-6`"
            raise refusal(cause, trace.origin)
        value = operations.copied(verdict._ref())
        if not Evaluation(value).totals:
            raise refusal("the test of run_until does not depend on any array; use run", trace.origin)
        return Runner(trace, _team_of(call, trace), self._program_for, True, value)

    def _program_for(self, plan: Plan, names: list[str], team: Team, exact: bool, history: bool) -> Program:
        key = structure_of(plan), tuple(names), team, exact, history
        if key not in self._programs:
            self._programs[key] = Program(plan, names, team, exact=exact, history=history, **self._options)
        self._programs.move_to_end(key)
        if len(self._programs) > _MOST_PROGRAMS:
            self._programs.popitem(last=False)
        return self._programs[key]


class _Method(Step[R]):
    """A step that is a method, with its object."""

    def __init__(self, unbound: Step[R], instance: object) -> None:
        self._unbound = unbound
        self._instance = instance
        self.__wrapped__ = self._function = MethodType(unbound._function, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._unbound, name)

    def _call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Call:
        return super()._call((self._instance, *arguments), keywords)

    def _known_for(self, call: Call, step: int) -> _Known:
        return self._unbound._known_for(call, step)


def _team_of(call: Call, trace: Trace | None = None) -> Team:
    """The team of the first of yoke's arrays, or else the current team."""
    for array in call.arrays:
        if type(array) is Array:
            return array.team
    for source in trace.sources if trace else ():
        if isinstance(array := source.array(), Array) and source.start.number >= len(call.arrays):
            return array.team
    return current_team()


@overload
def step(function: Callable[..., R], /, *, depth: int = 0, model: str = "auto") -> Step[R]: ...
@overload
def step(*, depth: int = 0, model: str = "auto") -> Callable[[Callable[..., R]], Step[R]]: ...
def step(function: Callable[..., Any] | None = None, /, *, depth: int = 0, model: str = "auto") -> Any:
    """Makes a function written with NumPy a step, which runs fused on all the devices and gives NumPy's bits.

    `depth` is the most steps in one pass over memory, and 0 lets yoke choose. `model` says how the devices communicate.
    Neither changes the result.
    """
    if function is None:
        return functools.partial(step, depth=depth, model=model)
    if not callable(function):
        raise InputError(f"yoke.step takes a function, not {function!r}")
    return Step(function, depth, model)
