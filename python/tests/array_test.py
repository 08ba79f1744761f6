import copy
import operator

import numpy as np
import pytest

import yoke

DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


@pytest.mark.parametrize("shape", [(1,), (50,), (7, 33), (5, 6, 19)])
def test_cells_come_back(team, shape):
    random = np.random.default_rng(1)
    for dtype in DTYPES:
        cells = random.integers(0, 100, shape).astype(dtype)
        array = yoke.asarray(cells)
        assert (array.shape, array.dtype, array.team) == (shape, dtype, team)
        np.testing.assert_array_equal(np.asarray(array), cells, strict=True)


def test_any_layout_and_byte_order_is_taken():
    cells = np.random.default_rng(2).random((12, 9))
    for view in (cells.T, cells[::-2, 1::3], cells.astype(">f8"), np.broadcast_to(cells[0], (4, 9))):
        np.testing.assert_array_equal(np.asarray(yoke.asarray(view)), view)


@pytest.mark.parametrize("operation", [operator.iadd, operator.imul, operator.eq, operator.ne])
def test_an_operator_outside_a_step_is_refused(operation):
    with pytest.raises(yoke.InputError, match="only a step computes"):
        operation(yoke.zeros(4), np.ones(4))


def test_a_copy_is_independent(team):
    cells = np.random.default_rng(3).random((12, 9))
    array = yoke.asarray(cells)
    copies = [array.copy(), copy.deepcopy(array)]
    array[...] = 7
    np.testing.assert_array_equal(np.asarray(array), np.full((12, 9), 7.0))
    for other in copies:
        np.testing.assert_array_equal(np.asarray(other), cells)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (np.zeros(3, complex), "not complex128"),
        (np.zeros(3, np.float16), "not float16"),
        (np.zeros(()), "one to three dimensions"),
        (np.zeros((2, 2, 2, 2)), "one to three dimensions"),
        (np.zeros((0, 4)), "no cells"),
        (np.ma.zeros(3), "no mask"),
    ],
)
def test_what_it_cannot_hold_is_refused(cells, cause):
    with pytest.raises(yoke.InputError, match=cause):
        yoke.asarray(cells)
