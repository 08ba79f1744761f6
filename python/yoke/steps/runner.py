"""Runs a trace on a team: lends arrays to its program, gives that its numbers, and collects what comes back."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from yoke import _core
from yoke.array import Array, zeros
from yoke.errors import Error
from yoke.steps.call import Call, leaves_of, mapped
from yoke.steps.evaluation import Evaluation
from yoke.steps.graph import Input, Number, Total, Value, ancestry, counts_steps
from yoke.steps.kernel import TABLE_LENGTH
from yoke.steps.lowering import lower
from yoke.steps.numbers import sample_of
from yoke.steps.program import Program, data_of
from yoke.steps.recorder import Source
from yoke.steps.schedule import Plan, schedule
from yoke.steps.sources import cells_of, check_writable
from yoke.steps.staging import Staging
from yoke.steps.stop_test import formula_of
from yoke.steps.trace import Trace

ProgramFor = Callable[[Plan, list[str], _core.Team, bool, bool], Program]
"""Takes a plan, the names of its slots, a team, and whether totals are exact and have a history."""

_MOST_KEPT_BYTES = 16 << 20  # of temporaries that outlive the arrays that they were made for


class Runner:
    """One way to run a trace. Most steps of a run need not compute what the function returns, and so fuse better."""

    def __init__(
        self, trace: Trace, team: _core.Team, program_for: ProgramFor, returns: bool, test: Value | None
    ) -> None:
        self._trace = trace
        self._team = team
        returned = [leaf for leaf in leaves_of(trace.returned) if returns and isinstance(leaf, Value)]
        self._new_arrays = list(dict.fromkeys(value for value in returned if value.shape))
        self._records = [(record, Evaluation(record.scalar)) for record in trace.recorder.recorded]
        self._scalars = {value: Evaluation(value) for value in [*returned, *filter(None, [test])] if not value.shape}
        evaluations = [*self._scalars.values(), *(evaluation for _, evaluation in self._records)]
        totals = list(dict.fromkeys(total for evaluation in evaluations for total in evaluation.totals))
        self._written = [source for source in trace.sources if source.is_written]
        changed = [source.memory.value for source in self._written]
        read = {value for value in ancestry([*changed, *self._new_arrays, *totals]) if isinstance(value, Input)}
        unchanged = [source for source in trace.sources if source.start in read and not source.is_written]
        self._sources = [(source, source.is_written) for source in (*unchanged, *self._written)]
        arrays = [*(source.start for source in unchanged), *changed, *self._new_arrays]
        lowered = lower(arrays, totals, trace.recorder.dimensions)
        self._plan = schedule(lowered, [source.start for source, _ in self._sources], totals)
        self._data = data_of(self._plan)
        self._played = [use.what for _, use in self._data if use.kind == "table"]
        self._played += [record.position.cell for record, _ in self._records]
        self._played += [cell for _, each in self._records for cell in filter(None, map(_cell_of_steps, each.values))]
        self._given = {
            slot: self._upload(np.frombuffer(given.cells, given.dtype)) for slot, given in self._plan.given.items()
        }
        self._small_scratch: dict[Any, list[Array]] = {}
        self._results: dict[Value, Array] = {}
        self._histories: list[Any] = []
        names = [source.name for source, _ in self._sources]
        names += [f"temporary {number + 1}" for number in range(len(self._plan.slots) - len(names))]
        is_exact = test is None or bool(self._records)  # a run that a test ends takes its last totals exactly anyway
        self._program = (
            program_for(self._plan, names, team, is_exact, bool(self._records)) if self._plan.actions else None
        )
        self._test = test
        self.steps_done = 0  # in the latest run, even if that raised

    def _upload(self, cells: Any) -> Array:
        array = zeros(self._plan.size, cells.dtype, self._team)
        array[...] = cells.reshape(self._plan.size)
        return array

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
            arrays += self._temporaries(len(arrays), arrays[0] if arrays else None)
        return [array.field for array in arrays]

    def _check_writable(self, source: Source, call: Call) -> None:
        others = [
            (other.name, self._trace.array_of(other, call)) for other in self._trace.sources if other is not source
        ]
        check_writable(source.name, self._trace.array_of(source, call), others + self._trace.guards.plain_arrays)

    def _temporaries(self, first: int, keeper: Array | None) -> list[Array]:
        plan = self._plan
        pool = self._small_scratch
        if math.prod(plan.size) * sum(dtype.itemsize for dtype in plan.slots[first:]) > _MOST_KEPT_BYTES:
            pool = {} if keeper is None else keeper.scratch
        used: dict[Any, int] = {}
        arrays = []
        for slot, dtype in enumerate(plan.slots[first:], first):
            if slot in self._given:
                arrays.append(self._given[slot])
                continue
            spares = pool.setdefault((plan.size, dtype), [])
            used[dtype] = used.get(dtype, 0) + 1
            if len(spares) < used[dtype]:
                spares.append(zeros(plan.size, dtype, self._team))
            arrays.append(spares[used[dtype] - 1])
        return arrays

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
        if tape.each_step or self._records:
            # A test may pass soon, so the numbers of later steps are worked out by degrees.
            most = min(most, TABLE_LENGTH, most if self._test is None else max(first, 256))
            rows = tape.play_steps(range(first, first + most), self._played)
            most = len(rows)
        for record, _ in self._records:
            self._check_writable(self._trace.sources[record.source], call)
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
            if self._records:
                self._histories = [np.array(reduction.take_history()) for reduction in program.reductions]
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
        if not rows or not self._records:
            return
        columns = dict(zip(self._played, map(np.array, zip(*rows, strict=True)), strict=True))

        def leaf(value: Number | Total) -> Any:
            if isinstance(value, Total):
                return self._histories[self._plan.reduction_of[value]]
            cell = _cell_of_steps(value)
            return columns[cell] if cell else sample_of(value.number)

        for number in {record.source for record, _ in self._records}:
            vector = self._trace.array_of(self._trace.sources[number], call)
            mine = [
                (columns[record.position.cell], each(leaf)) for record, each in self._records if record.source == number
            ]
            positions, values = (
                np.stack(np.broadcast_arrays(mine[0][0], *part)[1:], 1).ravel() for part in zip(*mine, strict=True)
            )
            cells = cells_of(vector) if isinstance(vector, Array) else vector
            cells[positions] = values  # in the order of the steps, so the latest stays
            if isinstance(vector, Array):
                vector[...] = cells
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
                scalar = self._scalars[thing](self._scalar)[()]
                return float(scalar) if thing.is_pythons else scalar
            if isinstance(thing, Source):
                return trace.array_of(thing, call)
            return sample_of(thing) if type(thing) is not np.ndarray else thing.copy()

        return mapped(trace.returned, leaf)

    def explain(self, call: Call) -> tuple[int, str] | None:
        """The depth, and the library's words. None if the devices have nothing to do."""
        if self._program is None:
            return None
        self._load(self._program, call, self._trace.tape.play_steps(range(1), self._played))
        fields = self._lend(call, Staging())
        self._results = {}
        return self._program.step.explain(self._program.slots, fields)


def _cell_of_steps(value: Value) -> int | None:
    """The tape's cell for a number that differs from step to step."""
    return value.number.cell if isinstance(value, Number) and counts_steps(value) else None
