"""Files that NumPy and h5py read and write, checkpoints and time series."""

from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke


def random_array(shape, dtype="f8", seed=0):
    return np.random.default_rng(seed).uniform(0, 100, shape).astype(dtype)


@pytest.mark.parametrize(("shape", "dtype"), [((50,), "?"), ((9, 14), "f4"), ((5, 6, 7), "i2")])
def test_arrays_go_to_and_from_numpys_and_h5pys_files(team, shape, dtype, tmp_path):
    cells = random_array(shape, dtype)
    yoke.save(tmp_path / "a.npy", yoke.asarray(cells))
    yoke.save(f"{tmp_path}/a.h5:/group/a", cells)
    assert_array_equal(np.load(tmp_path / "a.npy"), cells, strict=True)
    with h5py.File(tmp_path / "a.h5") as file:
        assert_array_equal(file["group/a"][:], cells, strict=True)

    np.save(tmp_path / "b.npy", np.asfortranarray(cells))
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file.create_dataset("b", data=cells, compression="gzip")
    assert_array_equal(np.asarray(yoke.load(tmp_path / "b.npy")), cells, strict=True)
    assert_array_equal(np.asarray(yoke.load(tmp_path / "b.h5", "f8")), cells.astype("f8"), strict=True)


def test_loading_changes_no_value(tmp_path):
    np.save(tmp_path / "half.npy", random_array(9, "f2"))
    assert_array_equal(yoke.load(tmp_path / "half.npy"), random_array(9, "f2"))
    with pytest.raises(yoke.InputError, match=r"half\.npy"):
        yoke.load(tmp_path / "half.npy", "i4")
    with pytest.raises(yoke.InputError, match=r"absent\.npy"):
        yoke.load(tmp_path / "absent.npy")


def test_a_picture_is_of_the_chosen_plane(team, tmp_path):
    cells = random_array((6, 7, 8))
    for name, array, options in [
        ("3d", cells, {"axis": 1, "plane": 2}),
        ("2d", cells[:, 2], {}),
        ("other", cells[:, 3], {}),
    ]:
        yoke.draw(tmp_path / f"{name}.png", array, limits=(0, 100), **options)
    pictures = {path.stem: path.read_bytes() for path in tmp_path.iterdir()}
    assert pictures["3d"].startswith(b"\x89PNG")
    assert pictures["3d"] == pictures["2d"] != pictures["other"]


def test_a_checkpoint_of_several_shapes_loads_on_other_devices(team, tmp_path):
    saved = {"ex": random_array((9, 10)), "ey": random_array((10, 9), "f4"), "trace": random_array(30, "i8")}
    notes = {"time": np.float32(0.5), "frames": np.int8(3), "case": "a <b>"}
    arrays = {**saved, "ex": yoke.asarray(saved["ex"])}
    yoke.save_checkpoint(tmp_path / "run.h5", arrays, 12, notes=notes, settings={"dt": 0.1})
    with h5py.File(tmp_path / "run.h5") as file:
        assert_array_equal(file["fields/ey"][:], saved["ey"], strict=True)

    on_first_team = yoke.zeros(30, "i8")
    yoke.set_devices("cpu/2")
    loaded = {"ex": yoke.zeros((9, 10)), "ey": np.zeros((9, 10), "f4").T, "trace": on_first_team}
    assert yoke.load_checkpoint(tmp_path / "run.h5", loaded, settings={"dt": 0.1}) == (12, notes)
    for name, cells in saved.items():
        assert_array_equal(loaded[name], cells)


def test_a_wrong_checkpoint_changes_nothing(tmp_path):
    path, u = tmp_path / "run.h5", yoke.asarray(random_array((40, 40), seed=1))
    yoke.save_checkpoint(path, {"u": random_array((40, 40))}, 5)
    before = path.read_bytes()
    for arrays, settings, saying in [
        ({"v": u}, None, 'no field "v"'),
        ({"u": u}, {"dt": 1}, "another dt"),
        ({"u": np.zeros((40, 40), "f4")}, None, "float32"),
        ({"u": np.zeros((40, 41))}, None, r"\(40, 41\)"),
    ]:
        with pytest.raises(yoke.InputError, match=saying):
            yoke.load_checkpoint(path, arrays, settings=settings)
        with pytest.raises(yoke.InputError, match=saying):
            yoke.save_checkpoint(path, arrays, 6, settings=settings)
    with pytest.raises(yoke.InputError, match=r"step 5.* with overwrite=True$"):
        yoke.save_checkpoint(path, {"u": u}, 4)
    assert path.read_bytes() == before

    cell = random_array((40, 40))[20, 20].tobytes()
    path.write_bytes(before.replace(cell, bytes(8)))
    with pytest.raises(yoke.InputError, match=r"run\.h5"):
        yoke.load_checkpoint(path, {"u": u})
    assert_array_equal(u, random_array((40, 40), seed=1))
    yoke.save_checkpoint(path, {"u": u}, 4, overwrite=True)
    assert yoke.load_checkpoint(path, {"u": u}).step == 4


def test_a_series_lists_its_frames_and_can_be_continued(team, tmp_path):
    path, u = tmp_path / "run.xdmf", yoke.zeros((8, 9))
    series = yoke.TimeSeries(path, spacing=(0.5, 2))
    for frame in range(3):
        u[...] = random_array(u.shape, seed=frame)
        series.save(frame / 4, {"u": u, "n": np.full(u.shape, frame)})
    with pytest.raises(yoke.InputError, match="but this one holds"):
        series.save(1, {"u": u, "n": u})
    with pytest.raises(yoke.InputError, match="set kept_frames to"):
        yoke.TimeSeries(path).save(0, {"u": u})

    continued = yoke.TimeSeries(path, spacing=(0.5, 2), kept_frames=2)
    continued.save(9, {"u": u, "n": np.full(u.shape, 7)})
    assert continued.frames == 3
    assert [float(time.get("Value")) for time in ElementTree.parse(path).iter("Time")] == [0, 0.25, 9]
    for frame, count in enumerate([0, 1, 7]):
        with h5py.File(tmp_path / f"run.{frame:06}.h5") as file:
            assert_array_equal(file["u"][:], random_array(u.shape, seed=frame))
            assert_array_equal(file["n"][:], count)
