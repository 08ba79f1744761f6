"""Python's own objects around a step: what it sees of them, and what it leaves in them."""

import functools
import gc
import importlib
import sys
import types

import numpy as np
import pytest

import yoke
from oracle import assert_same_bits, numpy_run

T = yoke.step_number
FIELD = np.ones(4)
LAST = None


def assert_follows(function, change):
    """The function adds 1, and after the change 2."""
    step, u = function if isinstance(function, yoke.Step) else yoke.step(function), np.zeros((3, 4))
    step(u)
    change()
    step(u)
    assert_same_bits(u, np.full((3, 4), 3.0))


def test_an_attribute_of_the_step_may_change():
    @yoke.step
    def add(u):
        u += add.amount

    add.amount = 1
    assert_follows(add, lambda: setattr(add, "amount", 2))


def test_a_class_or_a_module_may_gain_an_attribute():
    child, module = type("Child", (type("Base", (), {"amount": 1}),), {}), types.ModuleType("settings")
    assert_follows(lambda u: np.add(u, child.amount, out=u), lambda: setattr(child, "amount", 2))
    assert_follows(lambda u: np.add(u, getattr(module, "amount", 1), out=u), lambda: setattr(module, "amount", 2))


def test_a_file_may_change(tmp_path):
    path = tmp_path / "forcing.npy"
    np.save(path, np.ones(4))
    assert_follows(lambda u: np.add(u, np.load(path), out=u), lambda: np.save(path, np.full(4, 2.0)))


@pytest.mark.parametrize("size", [None, 8])
def test_a_cached_array_may_change(size):
    ones = functools.lru_cache(size)(lambda n: np.ones(n))
    step = yoke.step(lambda u: np.add(u, ones(4), out=u))
    assert "anew" not in str(step.explain(np.zeros((3, 4))))
    assert_follows(step, lambda: ones(4).fill(2))


def test_an_array_that_only_a_base_class_names_may_change(monkeypatch):
    class Base:
        def advance(self, u):
            u += FIELD

    class Model(Base):
        def __init__(self):
            self.spare = np.zeros((3, 4))

        def advance(self, u):
            super().advance(u)

    monkeypatch.setitem(globals(), "FIELD", np.ones(4))
    assert_follows(Model().advance, lambda: FIELD.fill(2))


def test_a_module_that_the_step_imports_relatively_may_change(tmp_path, monkeypatch):
    (tmp_path / "ocean").mkdir()
    (tmp_path / "ocean/settings.py").write_text("AMOUNT = 1")
    (tmp_path / "ocean/model.py").write_text("def add(u):\n    from .settings import AMOUNT\n    u += AMOUNT")
    monkeypatch.syspath_prepend(tmp_path)
    model = importlib.import_module("ocean.model")
    assert_follows(model.add, lambda: setattr(sys.modules["ocean.settings"], "AMOUNT", 2))


def test_is_tells_whether_two_arguments_are_one_array():
    step, u = yoke.step(lambda a, b: (a is b, a is FIELD)), np.zeros(4)
    pairs = (u, u), (u, u[:]), (FIELD, FIELD), (FIELD[:], u), (FIELD, u)
    assert [step(a, b) for a, b in pairs] == [(a is b, a is FIELD) for a, b in pairs]


def test_a_helper_may_rebind_a_variable_that_the_step_reads():
    time = 0

    def tick():
        nonlocal time
        time += 1

    def advance(u):
        tick()
        u += time

    u = np.zeros(4)
    yoke.step(advance).run(3, u)
    assert_same_bits(u, np.full(4, 6.0))


def test_a_global_that_is_only_assigned_has_its_last_value(monkeypatch):
    def advance(u, t):
        global LAST
        LAST = 2 * t
        u += 1

    monkeypatch.setitem(globals(), "LAST", None)
    step = yoke.step(advance)
    step.run(3, np.zeros(4), T)
    first = LAST
    globals()["LAST"] = None
    step.run(2, np.zeros(4), T)
    assert (first, LAST) == (4, 2)


def test_attributes_may_be_deleted_and_objects_exchanged():
    def advance(state):
        state.new.u[:] = state.old.u + state.gain + hasattr(state, "is_first")
        state.old, state.new = state.new, state.old
        if hasattr(state, "is_first"):
            del state.is_first

    def make():
        old, new = (types.SimpleNamespace(u=np.zeros(4)) for _ in range(2))
        return types.SimpleNamespace(old=old, new=new, gain=np.ones(4), is_first=True)

    actual, expected = make(), make()
    yoke.step(advance).run(3, actual)
    numpy_run(advance, 3, expected)
    assert_same_bits([actual.old.u, actual.new.u], [expected.old.u, expected.new.u])


def test_tracing_does_not_finalize_an_object():
    class Model:
        def __init__(self):
            self.u, self.events = np.zeros(4), []

        def __del__(self):
            self.events.append("closed")

        @yoke.step
        def advance(self):
            self.u += 1

    model = Model()
    model.advance()
    gc.collect()
    assert model.events == []


def test_an_array_that_changes_behind_its_stand_in_is_refused():
    forcing = np.zeros(4)
    hidden = [forcing]

    def advance(u, is_early):
        hidden[0] += is_early
        u += forcing
        hidden[0] += not is_early

    u = np.zeros(4)
    yoke.step(advance).run(2, u, True)
    with pytest.raises(yoke.StepError, match="reads forcing, and then changes it"):
        yoke.step(advance)(u, False)
    assert_same_bits([u, forcing], [np.full(4, 3.0), np.full(4, 2.0)])


def test_an_object_that_changes_behind_its_copy_is_refused():
    def advance(model):
        model.time += 1
        model.u += model.source.model.time

    model = types.SimpleNamespace(u=yoke.zeros(4), time=0)
    model.source = type("Source", (), {"model": model})()
    with pytest.raises(yoke.StepError, match=r"changes model\.time, and also reaches model"):
        yoke.step(advance)(model)


def test_a_refused_step_leaves_variables_as_they_were(monkeypatch):
    def rebind_global(u):
        global FIELD
        FIELD = FIELD + u

    def rebind_cell(u):
        nonlocal cell
        cell = cell + u

    def replace_item(u):
        state.levels[0] = state.levels[0] + u

    def count_and_transpose(u):
        state.count += 1
        u[:] = u.T  # which is refused only after tracing

    cell = array = np.ones(4)
    state = types.SimpleNamespace(levels=[array], count=0)
    monkeypatch.setitem(globals(), "FIELD", array)
    for function in (rebind_global, rebind_cell, replace_item):
        with pytest.raises(yoke.StepError, match="keeps a value on the devices"):
            yoke.step(function)(np.ones(4))
    with pytest.raises(yoke.StepError, match="same axes"):
        yoke.step(count_and_transpose)(np.ones((40, 40)))
    assert FIELD is cell is state.levels[0] is array
    assert state.count == 0


def test_explain_does_not_advance_the_time():
    def advance(state):
        state.time += 1
        state.counts[0][...] += 1
        state.u += state.time

    state = types.SimpleNamespace(u=np.zeros(4), time=0, counts=[np.zeros(2)])
    yoke.step(advance).explain(state)
    assert (state.time, state.counts[0].tolist()) == (0, [0, 0])


def test_ctrl_c_while_results_are_copied_back_loses_none(monkeypatch):
    def interrupt(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    def add(a, b):
        a += 1
        b += 1

    memory = np.zeros(8)
    monkeypatch.setattr(yoke.Array, "__array__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        yoke.step(add)(memory[::2], memory[1::2])
    assert_same_bits(memory, np.ones(8))
