"""Hash tables beside Python's dictionaries and NumPy's sorting."""

import collections
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke

TYPES = [("u4", "u4"), ("i4", "i8"), ("i8", "f4"), ("u8", "f8"), ("u8", "i4")]


def random_keys(rng, dtype, count, distinct=500):
    """Keys that repeat, from the type's whole range, with its extremes."""
    limits = np.iinfo(dtype)
    pool = np.random.default_rng(0).integers(limits.min, limits.max, distinct, dtype, endpoint=True)
    pool[:3] = limits.min, limits.max, 1
    return rng.choice(pool, count)


def as_dict(table):
    keys, values = table.items()
    assert len(keys) == len(table)
    return dict(zip(keys.tolist(), values.tolist(), strict=True))


@pytest.mark.parametrize(("key_type", "value_type"), TYPES)
def test_a_map_follows_a_dictionary(team, key_type, value_type):
    rng = np.random.default_rng(1)
    table, expected = yoke.Map(key_type, value_type), {}
    for _ in range(6):
        keys = np.unique(random_keys(rng, key_type, 200))
        values = (rng.random(len(keys)) * 1000).astype(value_type)
        added = np.empty(len(keys), bool)
        new = [key not in expected for key in keys.tolist()]
        assert table.insert(keys, values, added=added) == sum(new)
        assert_array_equal(added, new)
        expected = dict(zip(keys.tolist(), values.tolist(), strict=True)) | expected

        gone = random_keys(rng, key_type, 80)
        assert table.erase(gone) == sum(expected.pop(key, None) is not None for key in gone.tolist())

        queries = random_keys(rng, key_type, (30, 20)).T[::-1]
        values, found = table.find(queries)
        assert values.dtype == value_type
        assert values.tolist() == [[expected.get(key, 0) for key in row] for row in queries.tolist()]
        assert found.tolist() == [[key in expected for key in row] for row in queries.tolist()]
        assert_array_equal(table.contains(queries), found)
        assert as_dict(table) == expected


@pytest.mark.parametrize(("combine", "reduce"), [("sum", sum), ("min", min), ("max", max)])
def test_values_are_combined(team, combine, reduce):
    rng = np.random.default_rng(2)
    keys, values = random_keys(rng, "i8", 5000), rng.integers(-1000, 1000, 5000)
    table, groups = yoke.Map("i8", "i4"), collections.defaultdict(list)
    table.insert(keys, values, combine=combine)
    for key, value in zip(keys.tolist(), values.tolist(), strict=True):
        groups[key].append(value)
    assert as_dict(table) == {key: reduce(group) for key, group in groups.items()}


def test_counts_and_sets(team):
    keys = random_keys(np.random.default_rng(3), "u4", 200_000, distinct=70_000)
    counts, seen, first = yoke.Map("u4", "u8"), yoke.Set("u4"), np.empty(len(keys), bool)
    assert counts.increment(keys) == seen.insert(keys, added=first) == len(set(keys))
    assert as_dict(counts) == collections.Counter(keys.tolist())
    assert_array_equal(np.sort(keys[first]), np.unique(keys))
    assert_array_equal(np.sort(seen.keys()), np.unique(keys))
    assert int(keys[0]) in seen
    seen.clear()
    assert int(keys[0]) not in seen


def test_a_multimap_keeps_every_pair(team):
    rng = np.random.default_rng(4)
    keys, values, queries = random_keys(rng, "i4", 900), rng.random(900), random_keys(rng, "i4", 300)
    table = yoke.Multimap("i4", "f8")
    table.insert(keys, values)
    matches, counts = table.retrieve_all(queries)
    assert_array_equal(table.count(queries), counts)
    for query, group in zip(queries, np.split(matches, np.cumsum(counts)[:-1]), strict=True):
        assert_array_equal(np.sort(group), np.sort(values[keys == query]))


def test_a_saved_table_loads_on_other_devices(team, tmp_path):
    table = yoke.Map("i8", "f4")
    table.insert(np.arange(-500, 500), np.arange(1000) / 7)
    table.save(tmp_path / "table.h5")
    with h5py.File(tmp_path / "table.h5") as file:
        assert dict(zip(file["keys"][:].tolist(), file["values"][:].tolist(), strict=True)) == as_dict(table)
    yoke.set_devices("cpu/2")
    assert as_dict(yoke.Map("i8", "f4", file=tmp_path / "table.h5")) == as_dict(table)
    with pytest.raises(yoke.InputError, match=r"int64.*uint64"):
        yoke.Map("u8", "f4", file=tmp_path / "table.h5")


@pytest.mark.parametrize(
    ("keys", "values", "saying"),
    [
        ([-1], [0], "holds -1, which does not fit uint32"),
        (np.array([2**32]), [0], "does not fit uint32"),
        ([1, 2**70], [0, 0], "does not fit uint32"),
        (np.array([1.5]), [0], "must hold integers, not float64"),
        (["1"], [0], "must hold integers"),
        (np.ma.array([1, 2], mask=[0, 1]), [0, 0], "masked"),
        ([1], [1e39], "too large for float32"),
        ([1], [1j], "real numbers"),
        ([1], None, "real numbers"),
        ([1, 2], [0, 0, 0], r"shape \(2,\).*shape \(3,\)"),
    ],
)
def test_what_would_change_is_refused(keys, values, saying):
    table = yoke.Map("u4", "f4")
    with pytest.raises(yoke.InputError, match=saying):
        table.insert(keys, values)
    assert len(table) == 0


def test_lists_numbers_and_other_byte_orders_keep_their_values():
    table = yoke.Map("u8", "i4")
    table.insert([1, 2**64 - 1], 7)
    table.insert(np.array([300], ">i2"), np.array([-5], ">i4"))
    table.insert([], [])
    assert as_dict(table) == {1: 7, 2**64 - 1: 7, 300: -5}
    assert table.find(300) == (-5, True)


def test_wrong_types_and_overflowing_sums_are_errors():
    with pytest.raises(yoke.InputError, match="keys are 32- or 64-bit integers, not float32"):
        yoke.Set("f4")
    with pytest.raises(yoke.InputError, match="only integer values"):
        yoke.Map("i4", "f4").increment([1])
    with pytest.raises(yoke.InputError, match="does not fit"):
        yoke.Map("i4", "i4").insert([1, 1], 2**31 - 1, combine="sum")
    wrapping = yoke.Map("i4", "i4", wrap_sums=True)
    wrapping.insert([1, 1], 2**31 - 1, combine="sum")
    assert as_dict(wrapping) == {1: -2}


def test_a_full_table_lists_what_it_left_out(team):
    table = yoke.Multimap("i4", "f4", capacity=10, grow=False)
    keys = -np.arange(3 * table.capacity)
    with pytest.raises(yoke.TableFull) as full:
        table.insert(keys, keys / 2)
    assert len(table) + len(full.value.keys) == len(keys)
    table.reserve(len(keys))
    table.insert(full.value.keys, full.value.values)
    assert as_dict(table) == {key: key / 2 for key in keys.tolist()}


def test_threads_can_share_a_table():
    table = yoke.Map("i8", "i8")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(table.increment, [np.arange(20_000)] * 16))
    assert as_dict(table) == dict.fromkeys(range(20_000), 16)
