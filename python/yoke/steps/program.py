"""Binds a plan to the library's Step. Plans that differ only in their numbers share one."""

from collections.abc import Iterator
from typing import Any

from yoke import _core
from yoke.array import Array
from yoke.steps.compiling import compile_for_gpus, kernels_for
from yoke.steps.kernel import TABLE_LENGTH, Kernel, Operand, Use, bytes_of
from yoke.steps.schedule import Action, Loop, Plan, Swap, Sweep

_DATA = ("numbers", "profile", "table")


def sweeps_in(actions: tuple[Action, ...]) -> Iterator[Sweep]:
    """The sweeps in order. Those in a loop's body appear once."""
    for action in actions:
        if isinstance(action, Loop):
            yield from sweeps_in(action.body)
        elif isinstance(action, Sweep):
            yield action


def data_of(plan: Plan) -> list[tuple[Operand, Use]]:
    """What the host gives the stages, in the order of `Program.data`."""
    pairs = (pair for sweep in sweeps_in(plan.actions) for pair in zip(sweep.kernel.operands, sweep.uses, strict=True))
    data = [(operand, use) for operand, use in pairs if use.kind in _DATA]
    return [pair for pair in data if pair[1].kind != "table"] + list(
        dict.fromkeys(p for p in data if p[1].kind == "table")
    )


def structure_of(plan: Plan) -> Any:
    """A key that is equal for plans that differ only in their data."""
    tables = [use for _, use in data_of(plan) if use.kind == "table"]

    def without_data(action: Action) -> Any:
        if isinstance(action, Sweep):
            uses = (
                tables.index(use) if use.kind == "table" else use.kind if use.kind in _DATA else use
                for use in action.uses
            )
            return action.name, action.kernel, action.box, tuple(uses)
        return (action.turns, tuple(map(without_data, action.body))) if isinstance(action, Loop) else action

    return plan.size, plan.periodic, tuple(plan.slots), tuple(plan.reductions), tuple(map(without_data, plan.actions))


class Program:
    """A compiled plan. Each run lends an array to each of its slots."""

    def __init__(
        self, plan: Plan, names: list[str], team: _core.Team, *, exact: bool, history: bool, depth: int, model: str
    ) -> None:
        self.slots = _core.Slots(team, plan.size, plan.periodic)
        self.reductions = [_core.Reduction(exact, history) for _ in plan.reductions]
        self.data: list[_core.Binding] = []
        self.loaded: object = None  # whose data it has
        # Small scratch is kept here, and not with a trace. Making an array is collective, and one rank may have to
        # trace again when the others do not.
        self.scratch: dict[object, list[Array]] = {}
        self._plan = plan
        self._fields = [self.slots.add(name, dtype.name) for name, dtype in zip(names, plan.slots, strict=True)]
        self._tables: dict[Use, _core.Binding] = {}
        self._kernels: dict[tuple[Kernel, str, bool], _core.Kernels] = {}
        architectures = _core.architectures_of(team)
        self._for_host = len(architectures) < len(team.local_devices)
        actions = self._actions(plan.actions)
        self.data += self._tables.values()
        compile_for_gpus(self._kernels.values(), architectures)
        self.step = _core.Step(actions, depth, model)

    def _actions(self, actions: tuple[Action, ...]) -> list[_core.Action]:
        return [self._action(action, is_alone=len(actions) == 1) for action in actions]

    def _action(self, action: Action, is_alone: bool) -> _core.Action:
        if isinstance(action, Loop):
            return _core.repeat(action.turns, self._actions(action.body))
        if isinstance(action, Swap):
            return _core.swap(self._fields[action.first], self._fields[action.second])
        key = action.kernel, action.name, is_alone
        if key not in self._kernels:
            self._kernels[key] = kernels_for(*key, for_host=self._for_host)
        bindings = [self._binding(*pair) for pair in zip(action.kernel.operands, action.uses, strict=True)]
        return _core.stage(self._kernels[key], action.box.begin, action.box.end, bindings)

    def _binding(self, operand: Operand, use: Use) -> _core.Binding:
        size = self._plan.size
        if use.kind == "field":
            return self._fields[use.what]  # type: ignore[no-any-return]
        if use.kind in ("total", "fed"):
            reduction: _core.Reduction = self.reductions[use.what]
            return reduction.read() if use.kind == "total" else reduction.fed()
        if use.kind == "table":
            if use not in self._tables:
                self._tables[use] = self.slots.profile(0, TABLE_LENGTH * operand.dtype.itemsize)
            return self._tables[use]
        if use.kind == "none":
            return _core.Binding()
        if use.kind == "profile":
            self.data.append(self.slots.profile(operand.axis, size[operand.axis] * operand.dtype.itemsize))
        else:
            self.data.append(_core.parameter(bytes_of(operand, len(size))))
        return self.data[-1]
