"""Runs a trace on a team: lends arrays to its program, loads the program's numbers, and collects the results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from yoke import _core
from yoke.array import Array, zeros
from yoke.errors import Error
from yoke.steps.call import Call, leaves_of, mapped
from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Number, Total, Value, ancestry
from yoke.steps.kernel import TABLE_LENGTH
from yoke.steps.lowering import lower
from yoke.steps.numbers import sample_of
from yoke.steps.program import Program, data_of
from yoke.steps.recorder import Source
from yoke.steps.schedule import Plan, schedule
from yoke.steps.series import Series
from yoke.steps.sources import check_writable
from yoke.steps.staging import Staging
from yoke.steps.stop_test import formula_of
from yoke.steps.temporaries import Temporaries
from yoke.steps.trace import Trace

ProgramFor = Callable[[Plan, list[str], _core.Team, bool, bool], Program]
"""Takes a plan, the names of its slots, a team, and whether totals are exact and have a history."""


class Runner:
    """One way to run a trace, with or without its return value. Steps that skip that value fuse better."""

    def __init__(
        self, trace: Trace, team: _core.Team, program_for: ProgramFor, returns: bool, test: Value | None
    ) -> None:
        self._trace = trace
        self._team = team
        self._test = test
        self.steps_done = 0  # in the latest run, even if that raised
        self._results: dict[Value, Array] = {}

        returned = [leaf for leaf in leaves_of(trace.returned) if returns and isinstance(leaf, Value)]
        self._new_arrays = list(dict.fromkeys(value for value in returned if value.shape))
        self._scalars = {value: Evaluation(value) for value in [*returned, *filter(None, [test])] if not value.shape}
        records = trace.recorder.recorded
        self._series = {
            number: Series([record for record in records if record.source == number])
            for number in dict.fromkeys(record.source for record in records)
        }
        users: list[Evaluation | Series] = [*self._scalars.values(), *self._series.values()]
        self._sources, self._plan = _plan(trace, self._new_arrays, [total for each in users for total in each.totals])

        self._data = data_of(self._plan)
        self._played = [use.what for _, use in self._data if use.kind == "table"]
        self._played += [cell for series in self._series.values() for cell in series.cells]
        names = [source.name for source, _ in self._sources]
        names += [f"temporary {number + 1}" for number in range(len(self._plan.slots) - len(names))]
        is_exact = test is None or bool(records)  # a run that a test ends takes its last totals exactly anyway
        self._program = program_for(self._plan, names, team, is_exact, bool(records)) if self._plan.actions else None
        scratch = self._program.scratch if self._program else {}
        self.temporaries = Temporaries(self._plan, len(self._sources) + len(self._new_arrays), team, scratch)

    def _lend(self, call: Call, staging: Staging) -> list[_core.Field]:
        trace, team = self._trace, self._team
        arrays = []
        for source, is_written in self._sources:
            array = trace.array_of(source, call)
            if is_written and type(array) is not Array:
                self._check_writable(source, call)
            arrays.append(staging.on_devices(source.name, array, team, is_written))
        if len(arrays) < len(self._plan.slots):
            self._results = {value: zeros(value.shape, value.dtype, team) for value in self._new_arrays}
            arrays += self._results.values()
            arrays += self.temporaries.arrays(arrays[0] if arrays else None)
        return [array.field for array in arrays]

    def _check_writable(self, source: Source, call: Call) -> None:
        others = [
            (other.name, self._trace.array_of(other, call)) for other in self._trace.sources if other is not source
        ]
        check_writable(source.name, self._trace.array_of(source, call), others + self._trace.guards.plain_arrays)

    def _load(self, program: Program, call: Call, rows: list[list[Any]]) -> None:
        """Gives the program whatever data it does not have yet."""
        cells = self._trace.tape.cells
        is_new = program.loaded is not self._data
        program.loaded = None
        tables = iter(zip(*rows, strict=True))
        for binding, (operand, use) in zip(program.data, self._data, strict=True):
            if use.kind == "table":
                binding.set(np.array(next(tables), operand.dtype).tobytes())
            elif use.kind == "profile" and is_new:
                binding.set(use.what.cells)
            elif use.kind == "numbers" and (is_new or self._trace.tape.once):
                binding.set(b"".join(cells[each].tobytes() if type(each) is int else each for each in use.what))
        program.loaded = self._data

    def run(self, call: Call, staging: Staging, first: int, most: int, progress: Callable[..., None]) -> bool:
        """Does up to `most` steps, for as long as the trace holds. True if the test has passed."""
        tape, program = self._trace.tape, self._program
        self.steps_done = 0
        rows: list[list[Any]] = []
        if tape.each_step or self._series:
            # A test may pass soon, so play the tape for only a limited number of steps ahead.
            most = min(most, TABLE_LENGTH, most if self._test is None else max(first, 256))
            rows = tape.play_steps(range(first, first + most), self._played)
            most = len(rows)
        for number in self._series:
            self._check_writable(self._trace.sources[number], call)
        if program is None:
            self.steps_done = most
            self._record(call, staging, rows)
            return False
        if rows or tape.once or program.loaded is not self._data:
            self._load(program, call, rows)
        fields = self._lend(call, staging)
        test = None if self._test is None else formula_of(self._test, self._reduction_of)
        try:
            passed = program.step.run(program.slots, fields, most, test, lambda done, _: progress(first + done))
        finally:
            self.steps_done = program.step.steps_done
            if self._series:
                self._record(call, staging, rows[: self.steps_done])
        if passed and self._test and not self._scalars[self._test](self._scalar):
            cause = "the stopping test meets the root of a negative number, or an integer that has overflowed"
            raise Error(f"after {first + self.steps_done} steps, {cause}")
        return passed

    def _scalar(self, value: Number | Total) -> Any:
        return self._reduction_of(value).value if isinstance(value, Total) else sample_of(value.number)

    def _reduction_of(self, total: Total) -> _core.Reduction:
        assert self._program is not None
        return self._program.reductions[self._plan.reduction_of[total]]

    def _record(self, call: Call, staging: Staging, rows: Sequence[Sequence[Any]]) -> None:
        histories = [np.array(each.take_history()) for each in (self._program.reductions if self._program else ())]
        if not rows:
            return
        played = dict(zip(self._played, map(np.array, zip(*rows, strict=True)), strict=True))
        for number, series in self._series.items():
            vector = self._trace.array_of(self._trace.sources[number], call)
            series.fill(vector, played, lambda total: histories[self._plan.reduction_of[total]])
            staging.forget(vector)

    def result(self, call: Call, step: int) -> Any:
        """What the function returned in the step that has just been run."""
        trace = self._trace
        if trace.returned is None:
            return None
        trace.tape.play_steps(range(step, step + 1), ())
        made: dict[Value, Any] = self._results
        if not any(type(array) is Array for array in call.arrays):
            made = {value: np.asarray(array) for value, array in made.items()}
        self._results = {}

        def leaf(_: str, thing: Any) -> Any:
            if isinstance(thing, Value):
                if thing.shape:
                    return made[thing]
                for condition, value, kind in thing.branches:
                    if Evaluation(condition)(self._scalar):
                        return kind(Evaluation(value)(self._scalar)[()])
                scalar = self._scalars[thing](self._scalar)[()]
                return float(scalar) if thing.is_pythons else scalar
            if isinstance(thing, Source):
                return trace.array_of(thing, call)
            return sample_of(thing) if type(thing) is not np.ndarray else thing.copy()

        return mapped(trace.returned, leaf)

    def explain(self, call: Call) -> tuple[int, str] | None:
        """The depth, and the library's explanation. None if the devices have nothing to do."""
        if self._program is None:
            return None
        self._load(self._program, call, self._trace.tape.play_steps(range(1), self._played))
        fields = self._lend(call, Staging())
        self._results = {}
        return self._program.step.explain(self._program.slots, fields)


def _plan(trace: Trace, new_arrays: list[Value], totals: list[Total]) -> tuple[list[tuple[Source, bool]], Plan]:
    """The user's arrays that fill the first slots, each with whether it is written, and the plan."""
    totals = list(dict.fromkeys(totals))
    written = [source for source in trace.sources if source.is_written]
    results = [*(source.memory.value for source in written), *new_arrays]
    needed = set(ancestry([*results, *totals]))
    read = [source for source in trace.sources if source.start in needed and not source.is_written]
    lowered = lower([*(source.start for source in read), *results], totals, trace.recorder.dimensions)
    plan = schedule(lowered, [source.start for source in read + written], totals)
    return [(source, source.is_written) for source in read + written], plan
