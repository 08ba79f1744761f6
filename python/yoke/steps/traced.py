"""What a step's function gets in place of an array. Using it adds to a graph, and computes nothing."""

import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from yoke.steps import operations
from yoke.steps.graph import Constant, DType, Map, Ref, Update, Value
from yoke.steps.numbers import NUMBERS, Varying, pinned
from yoke.steps.origin import refusal
from yoke.steps.sources import is_array
from yoke.steps.window import Shape, Window, moving, whole

if TYPE_CHECKING:
    from yoke.steps.recorder import Recorder

FUNCTIONS: dict[Any, Callable[..., Any]] = {}
"""NumPy's functions that a step may call, and what stands for each. The modules that implement them fill it."""

F = TypeVar("F", bound=Callable[..., Any])


def stands_for(*functions: Any) -> Callable[[F], F]:
    """A decorator that registers an implementation of these functions in `FUNCTIONS`."""

    def enter(implementation: F) -> F:
        FUNCTIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return enter


_METHODS = ["sum", "max", "min", "mean", "any", "all", "clip", "round", "dot", "copy", "var", "std", "swapaxes"]
_REDUCTIONS = {np.add: np.sum, np.maximum: np.max, np.minimum: np.min, np.logical_or: np.any, np.logical_and: np.all}


class Memory:
    """What views of one array share."""

    def __init__(self, value: Value, input_number: int | None = None) -> None:
        self.value = value
        self.input_number = input_number
        self.copies: list[weakref.ref[NDArray[Any]]] = []  # on the host, which NumPy's own views may be of


class Traced(NDArrayOperatorsMixin):
    """The stand-in for a scalar, whose shape is (), and the base class of that for an array."""

    _leads = False  # whether NumPy's calls go to this operand, rather than to the first

    def __init__(self, recorder: "Recorder", memory: Memory, window: Window | None = None) -> None:
        self._recorder = recorder
        self._memory = memory
        self._window = window or whole(memory.value.shape)

    @property
    def shape(self) -> Shape:
        return self._window.shape

    @property
    def dtype(self) -> DType:
        return self._memory.value.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._type()  # so that `isinstance(u, np.ndarray)` holds

    def _type(self) -> type:
        return np.ndarray if self.shape else self.dtype.type

    def __repr__(self) -> str:
        return f"<traced {self.dtype} of shape {self.shape}>"

    def _assign(self, region: Window, operand: Any) -> None:
        memory = self._memory
        value, window = operations.cast(operand, self.dtype)
        source = Ref(value, window.broadcast_to(region.shape))
        if 0 in region.shape or source == (memory.value, region):  # as after `u[1:] += x`
            return
        self._recorder.check_writable(memory)
        memory.copies = [copy for copy in memory.copies if copy() is not None]
        if memory.copies:
            raise refusal("a view that one of NumPy's functions gave would miss this change; take that view afterwards")
        if region == whole(memory.value.shape):
            memory.value = operations.copied(source)
        else:
            memory.value = Update(memory.value, region, source)
        if memory.input_number is None:
            memory.value = self._recorder.folded(memory.value)
        elif memory.value.home is None:
            memory.value.home = memory.input_number

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if self._gives_way(map(type, inputs)):
            return NotImplemented
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _REDUCTIONS[ufunc](inputs[0], **{"axis": 0, **options})  # type: ignore[operator]
        if method == "at":
            raise refusal(_FANCY)
        if method != "__call__" or not operations.is_supported(ufunc):
            return self.__array_function__(
                ufunc if method == "__call__" else getattr(ufunc, method), (), inputs, options
            )
        (out,) = options.pop("out", (None,))
        mask, casting = options.pop("where", True), options.pop("casting", "same_kind")
        if options:
            raise refusal(f"np.{ufunc.__name__} takes no `{next(iter(options))}` in a step; convert with astype")
        result = operations.apply(ufunc, *map(self._recorder.operand, inputs))
        if mask is not True and out is None:
            raise refusal("without `out`, `where` leaves cells unset; use np.where")
        if out is None or (isinstance(out, Traced) and not out.shape):  # `total += x` rebinds a scalar
            return self._recorder.traced(result)
        if not isinstance(out, Traced):
            raise refusal(_FOREIGN_TARGET)
        if not np.can_cast(result.value.dtype, out.dtype, casting):
            raise refusal(f"the {result.value.dtype} result of np.{ufunc.__name__} cannot be cast to {out.dtype}")
        if mask is not True:
            result = operations.where(self._recorder.operand(mask), operations.cast(result, out.dtype), out._ref())
        out._assign(out._window, result)
        return out

    def __array_function__(self, function: Any, types: Any, operands: Sequence[Any], options: dict[str, Any]) -> Any:
        if self._gives_way(types):
            return NotImplemented
        if function in FUNCTIONS:
            return FUNCTIONS[function](self._recorder, *operands, **options)
        return call_on_host(function, operands, options)

    def _gives_way(self, types: Iterable[type]) -> bool:
        return not self._leads and any(issubclass(each, Traced) and each._leads for each in types)

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return lambda *operands, **options: getattr(np, name)(self, *operands, **options)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'numpy.ndarray' object has no attribute {name!r}")
        if name == "item" and not self.shape and self.dtype.kind == "f":
            return lambda: FUNCTIONS[float](self._recorder, self)
        advice = "return the scalar as it is" if name in ("item", "tolist") else "keep to slices and arithmetic"
        return getattr(self._on_host(f"a step cannot use `.{name}` of an array on the devices; {advice}"), name)

    @property
    def real(self) -> "Traced":
        return self

    @property
    def T(self) -> "Traced":  # noqa: N802
        return self._with_axes(range(self.ndim)[::-1])

    def _with_axes(self, order: Sequence[int]) -> "Traced":
        shape = tuple(self.shape[axis] for axis in order)
        axes = tuple(moving(order.index(axis), 0, 1, length) for axis, length in enumerate(self.shape))
        return TracedArray(self._recorder, self._memory, self._window.through(Window(shape, axes))) if shape else self

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        if not copy and self.dtype == dtype and not self._memory.value.is_pythons:
            return self
        return self._recorder.traced(operations.cast(self._ref(), operations.checked(np.dtype(dtype))))

    def __copy__(self) -> Any:
        return self.astype(self.dtype)

    def __deepcopy__(self, memo: object) -> Any:
        return self.astype(self.dtype)

    def __bool__(self) -> bool:
        return bool(
            self._on_host(
                "a step cannot branch on an array or on a total; choose with np.where, np.minimum or np.maximum, "
                "join tests with & and |, or stop with run_until"
            )
        )

    def __float__(self) -> float:
        return float(self._on_host(_NO_NUMBER))

    def __int__(self) -> int:
        return int(self._on_host(_NO_NUMBER))

    def __index__(self) -> int:
        return self._on_host(_NO_NUMBER).__index__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        cells = self._on_host(_FOREIGN_TARGET if self.shape else _NO_NUMBER)
        return np.array(cells, dtype) if copy else np.asarray(cells, dtype)

    def _ref(self) -> Ref:
        return Ref(self._recorder.value_of(self._memory), self._window)

    def _as(self, dtype: DType) -> "Traced":
        """This scalar as an assignment to cells of `dtype` takes it. Only a TracedChoice has to change."""
        return self

    def _on_host(self, cause: str) -> NDArray[Any]:
        """Its cells, if the host can have them. Otherwise the step is refused for that cause."""
        cells = self._recorder.on_host(self._ref())
        if cells is None:
            raise refusal(cause)
        copy = cells.copy()
        copy.flags.writeable = False
        self._memory.copies.append(weakref.ref(copy))
        return copy


class TracedArray(Traced):
    """An array or a view. A scalar lacks these methods, by which code often tells the two apart."""

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(_is_basic, parts)):
            return self._on_host(_FANCY)[tuple(map(_index_on_host, parts))]
        is_cell = len(parts) == self.ndim and all(isinstance(part, int | np.integer) for part in parts)
        varying = [part for part in parts if isinstance(part, Varying)]
        counts_steps = any(part.counts_steps for part in varying)
        if is_cell and (cells := self._recorder.look_up(self._ref(), counts_steps)) is not None:
            return self._recorder.tape.call(_cell_of, cells, *parts) if varying else cells[parts]
        window = self._window.indexed(parts)
        if is_cell:
            return self._recorder.traced(operations.element(Ref(self._ref().value, window)))
        if not window.shape:
            raise refusal("a view of a single cell is not supported; leave out the `...`")
        return TracedArray(self._recorder, self._memory, window)

    def __setitem__(self, index: Any, source: Any) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        source = source._as(self.dtype) if isinstance(source, Traced) and not source.shape else source
        if not all(map(_is_basic, parts)):
            self._assign_on_host(parts, source)
        elif not self._recorder.records(self._memory, self._window, parts, source):
            self._assign(self._window.indexed(parts), self._recorder.operand(source))

    def _assign_on_host(self, parts: tuple[Any, ...], source: Any) -> None:
        if self._memory.input_number is not None:
            raise refusal(_FANCY)
        cells = self._on_host(_FANCY).copy()
        cells[tuple(map(_index_on_host, parts))] = source._on_host(_FANCY) if isinstance(source, Traced) else source
        self._assign(self._window, Constant(cells).ref())

    def fill(self, value: Any) -> None:
        self[...] = value


_FANCY = (
    "a step cannot index an array on the devices with an array, a mask or a list; "
    "use slices, and write `u[mask] = x` as `u[...] = np.where(mask, x, u)`"
)
_NO_NUMBER = (
    "a value on the devices cannot become a number of Python's inside a step; "
    "keep to NumPy's functions, such as np.sqrt and np.maximum, convert it with astype, and return it as it is"
)
_FOREIGN_TARGET = (
    "cells on the devices cannot go into one of NumPy's own arrays here; "
    "pass that array as an argument, or make it with np.zeros_like or .copy()"
)


def _is_basic(part: Any) -> bool:
    if isinstance(part, Traced):
        return False
    is_integer = isinstance(part, int | np.integer) and not isinstance(part, bool)
    return is_integer or isinstance(part, slice) or part is None or part is ...


def _index_on_host(part: Any) -> Any:
    return part._on_host(_FANCY) if isinstance(part, Traced) else pinned(part)


def _cell_of(cells: NDArray[Any], *index: int) -> Any:
    return cells[index]


def call_on_host(function: Any, operands: Sequence[Any], options: dict[str, Any], advice: str = "") -> Any:
    """Leaves a function that kernels lack to NumPy, if the host has its operands, as it has vectors of coefficients."""
    name = getattr(function, "__name__", function)
    cause = f"a step cannot call `{name}` {advice or 'on arrays on the devices; keep to slices, ufuncs and np.roll'}"

    def concrete(thing: Any) -> Any:
        if isinstance(thing, Traced):
            return thing._on_host(cause)[()]
        return type(thing)(map(concrete, thing)) if type(thing) in (list, tuple) else pinned(thing)

    return function(*map(concrete, operands), **{key: concrete(option) for key, option in options.items()})


def is_number(thing: Any) -> bool:
    """Whether it is a number: Python's, NumPy's or a varying one."""
    if isinstance(thing, Varying):
        return True
    return not isinstance(thing, Traced) and (isinstance(thing, NUMBERS) or (is_array(thing) and thing.ndim == 0))


def filled(shape: Shape, number: Ref) -> Value:
    """An array with that scalar, or those cells, broadcast over it."""
    return Map("cast", number.value.dtype, (Ref(number.value, number.window.broadcast_to(shape)),))
