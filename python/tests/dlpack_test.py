"""Arrays to and from other libraries. NumPy stands in for them on the CPU."""

import gc
import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import yoke


class OnlyDlpack:
    """Hides every other way to read an array."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class Numpy:
    def __init__(self):
        self.from_dlpack = np.from_dlpack

    def upload(self, cells):
        return cells.copy()

    def download(self, array):
        return array


class Cupy:
    def __init__(self):
        cupy = pytest.importorskip("cupy")
        self.from_dlpack, self.upload, self.download = cupy.from_dlpack, cupy.asarray, cupy.asnumpy


class Torch:
    def __init__(self):
        self.torch = pytest.importorskip("torch")
        self.from_dlpack = self.torch.from_dlpack

    def upload(self, cells):
        return self.torch.tensor(cells, device="cuda")

    def download(self, array):
        return array.cpu().numpy()


class Jax:
    def __init__(self):
        jnp = pytest.importorskip("jax.numpy")
        self.from_dlpack, self.upload, self.download = jnp.from_dlpack, jnp.asarray, np.asarray


def on(library, *choices):
    marks = [] if library is Numpy else [pytest.mark.gpu]
    return [pytest.param((library, choice), marks=marks, id=f"{library.__name__}-{choice}") for choice in choices]


WRITERS = [*on(Numpy, "cpu", "cpu/3"), *on(Cupy, "cuda", "cuda:0/3"), *on(Torch, "cuda", "cuda:0/3")]


@pytest.fixture(params=[*WRITERS, *on(Jax, "cuda", "cuda:0/3")])
def library(request, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    kind, choice = request.param
    yoke.set_devices(choice)
    return kind()


def random_array(shape, dtype="f4"):
    return np.random.default_rng(0).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((1000,), "?"), ((37, 53), "f4"), ((9, 1, 11), "i2"), ((9, 10, 11), "i4")]
)
def test_whole_arrays_go_both_ways_as_copies(library, shape, dtype):
    cells = random_array(shape, dtype)
    array = yoke.asarray(OnlyDlpack(library.upload(cells)))
    theirs = library.from_dlpack(array)
    assert_array_equal(np.asarray(array), cells, strict=True)
    array[...] = 0
    del array
    assert_array_equal(library.download(theirs), cells, strict=True)


@pytest.mark.parametrize("library", WRITERS, indirect=True)
@pytest.mark.parametrize("dtype", ["u1", "f8"])
def test_views_of_any_strides_are_read(library, dtype):
    cells = random_array((12, 13, 14), dtype)
    views = [
        lambda a: a[2:9, 1:, 3:8],
        lambda a: a[::2, ::5],
        lambda a: a[..., ::3],
        lambda a: a[4].T,
        lambda a: a[:, 3, 5],
    ]
    if not isinstance(library, Torch):
        views += [lambda a: a[::-1, :, ::-2]]
    for view in views:
        assert_array_equal(yoke.asarray(OnlyDlpack(view(library.upload(cells)))), view(cells))
    converted = yoke.asarray(OnlyDlpack(library.upload(cells)), "i8")
    assert_array_equal(np.asarray(converted), cells.astype("i8"), strict=True)


@pytest.mark.parametrize("library", WRITERS, indirect=True)
@pytest.mark.parametrize("shape", [(2,), (41, 30), (7, 8, 9)])
def test_parts_are_borrowed_without_a_copy(library, shape):
    cells = random_array(shape)
    array = yoke.asarray(cells)
    borrowed = [(part.index, library.from_dlpack(part)) for part in array.parts()]
    for index, theirs in borrowed:
        assert_array_equal(library.download(theirs), cells[index])
        theirs += 1
    assert_array_equal(array, cells + 1)
    del array
    gc.collect()
    yoke.asarray(np.zeros_like(cells))  # which would take the memory, had it been freed
    for index, theirs in borrowed:
        assert_array_equal(library.download(theirs), cells[index] + 1)


def test_new_arrays_are_zeros_before_another_library_sees_them(library):
    for _ in range(3):
        array = yoke.zeros((2000, 2000), "f4")
        assert not library.download(library.from_dlpack(array)).any()
        array[...] = 1


def test_only_an_array_on_one_device_can_be_borrowed_whole():
    array = yoke.zeros((5, 6))
    np.from_dlpack(array, copy=False)[2] = 7
    assert np.asarray(array).sum() == 42
    yoke.set_devices("cpu/2")
    with pytest.raises(BufferError, match="parts"):
        np.from_dlpack(yoke.zeros((5, 6)), copy=False)


def test_numpy_can_ask_for_the_hosts_memory(team):
    cells = random_array((8, 9))
    assert_array_equal(np.from_dlpack(yoke.asarray(cells), device="cpu"), cells)


@pytest.mark.parametrize("dtype", ["c8", "f2"])
def test_other_types_are_refused(dtype):
    with pytest.raises(yoke.InputError, match="float32 or float64"):
        yoke.asarray(OnlyDlpack(np.zeros(4, dtype)))


def test_gathering_avoids_corrupt_and_missing_links():
    links = [{"from": 0, "to": other, "kind": "nvlink", "both_ways": True} for other in (1, 2)]
    links += [{"from": 0, "to": 3, "kind": "sys", "both_ways": True}]
    machine = yoke.Topology.parse(json.dumps({"version": 1, "devices": [{}] * 4, "links": links}))
    yoke.set_devices(machine.simulate(corrupt=[(2, 0)]))
    cells = random_array((40, 50))
    assert_array_equal(np.from_dlpack(yoke.asarray(cells)), cells)


def test_the_solver_leaves_another_librarys_problem_on_the_devices(library):
    u = random_array((30, 40))
    solution = yoke.solve(OnlyDlpack(library.upload(u)), OnlyDlpack(library.upload(u)))
    assert_array_equal(library.download(library.from_dlpack(solution)), yoke.solve(u, u), strict=True)


@pytest.mark.gpu
@pytest.mark.parametrize("choice", ["cuda", "cuda:0/3", "cpu/2"])
def test_work_in_another_stream_is_awaited(choice):
    torch = pytest.importorskip("torch")
    yoke.set_devices(choice)
    theirs = torch.zeros(64, 64, device="cuda")
    theirs += 0  # loads the kernel, which would itself wait
    torch.cuda.synchronize()

    def add_late(tensor):
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            tensor += 1

    add_late(theirs)
    array = yoke.asarray(theirs)
    assert_array_equal(array, 1)
    borrowed = [torch.from_dlpack(part) for part in array.parts()]
    any(map(add_late, borrowed))
    assert_array_equal(array, 2)
    any(map(add_late, borrowed))
    del borrowed
    assert_array_equal(array, 3)


@pytest.mark.gpu
def test_a_view_that_torch_negates_lazily_keeps_its_sign():
    torch = pytest.importorskip("torch")
    assert_array_equal(yoke.asarray(torch.full((4,), 1 + 2j, device="cuda").conj().imag), -2)
