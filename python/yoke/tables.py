"""Hash tables whose keys are spread over the devices, and whose operations take and return NumPy arrays."""

import threading
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from yoke import _core
from yoke._core import Combine, TableKind
from yoke.convert import FileName, as_count, as_numbers
from yoke.errors import InputError, OutOfMemory
from yoke.team import agreed, current_team

Column = NDArray[Any]


class TableFull(OutOfMemory):
    """An insertion has stored all that found room, and the table is sound.

    For a map or a set, `keys` has each key that was left out, once; no copy of it was stored or combined. For a
    multimap, `keys` and `values` are the pairs that were left out.
    """

    keys: Column
    values: Column


def _checked_type(given: DTypeLike, kinds: str, what: str) -> np.dtype[Any]:
    dtype = np.dtype(given).newbyteorder("=")
    if dtype.kind not in kinds or dtype.itemsize not in (4, 8):
        numbers = "integers or floats" if "f" in kinds else "integers"
        raise InputError(f"a table's {what} are 32- or 64-bit {numbers}, not {dtype}")
    return dtype


def _flat(array: Column) -> Column:
    return np.require(array, requirements=["C", "A"]).reshape(-1)


def _can_receive_flags(array: object, shape: tuple[int, ...]) -> bool:
    return isinstance(array, np.ndarray) and array.dtype == bool and array.shape == shape and array.flags.writeable


def _from_bits(words: list[int], dtype: np.dtype[Any]) -> Column:
    return np.array(words, np.uint64).astype(f"u{dtype.itemsize}").view(dtype)


class _Table:
    """What Map, Set and Multimap have in common. Under `mpirun` all ranks make the same calls, on their own arrays."""

    _kind: ClassVar[TableKind]

    def __init__(
        self,
        key_type: DTypeLike,
        value_type: DTypeLike,
        *,
        capacity: int = 0,
        grow: bool = True,
        wrap_sums: bool = False,
        file: FileName | None = None,
    ) -> None:
        """An empty table on the current devices, or one that holds what `save` wrote to `file`.

        `capacity` is the number of distinct keys to reserve room for. Without `grow`, only `reserve` enlarges the
        table. With `wrap_sums`, a sum that overflows is no error.
        """
        self.key_type = _checked_type(key_type, "iu", "keys")
        self.value_type = _checked_type(value_type, "iuf", "values")
        capacity = as_count(capacity, "capacity")
        self.team = current_team()
        self._lock = threading.Lock()  # calls release the GIL, and a table is for one thread at a time
        types = self.key_type.name, self.value_type.name
        self._table = _core.Table(self.team, self._kind, *types, capacity, bool(grow), bool(wrap_sums), file)

    def contains(self, keys: ArrayLike) -> NDArray[np.bool_]:
        """Whether each key is present."""
        keys = self._keys(keys)
        found = np.empty(keys.shape, bool)
        with self._lock:
            self._table.find(_flat(keys), None, _flat(found))
        return found

    def erase(self, keys: ArrayLike) -> int:
        """Removes these keys, and returns how many entries went."""
        keys = self._keys(keys)
        with self._lock:
            return self._table.erase(_flat(keys))

    def keys(self) -> Column:
        """The keys on this process's devices, in no order. A multimap repeats a key for each of its values."""
        with self._lock:
            keys = np.empty(self._local_size(), self.key_type)
            self._table.export_to(keys, None)
        return keys

    @property
    def capacity(self) -> int:
        """The distinct keys that fit before the table grows."""
        with self._lock:
            return self._table.capacity()

    def reserve(self, keys: int) -> None:
        """Makes room for this many distinct keys in all. Raises `OutOfMemory`, and loses nothing, if there is none."""
        with self._lock:
            self._table.reserve(as_count(keys, "the number of keys"))

    def clear(self) -> None:
        """Removes all entries, and keeps the capacity."""
        with self._lock:
            self._table.clear()

    def save(self, path: FileName) -> None:
        """Writes one HDF5 file, whole or not at all, which loads on any number of devices."""
        with self._lock:
            self._table.save(path)

    def __len__(self) -> int:
        """The entries on all devices of all ranks. A multimap counts its pairs."""
        with self._lock:
            return self._table.size()

    def __contains__(self, key: int) -> bool:
        return bool(self.contains(key))

    def __repr__(self) -> str:
        types = self.key_type if self._kind == TableKind.set else f"{self.key_type} to {self.value_type}"
        return f"<{type(self).__name__} of {types} on {self.team.size} device{'s' * (self.team.size > 1)}>"

    def _local_size(self) -> int:
        return sum(map(self._table.local_size, range(len(self.team.local_devices))))

    def _keys(self, keys: ArrayLike) -> Column:
        with agreed(self.team):
            return as_numbers(keys, self.key_type, "the array of keys")

    def _insert(
        self, keys: ArrayLike, values: ArrayLike | None, combine: Combine | None, added: NDArray[np.bool_] | None
    ) -> int:
        keys = self._keys(keys)
        with agreed(self.team):
            if combine is not None and self.value_type.kind == "f":
                raise InputError(f"only integer values can be combined, and this table's are {self.value_type}")
            if added is not None and not _can_receive_flags(added, keys.shape):
                raise InputError(f"`added` must be a writable array of bools with the keys' shape, {keys.shape}")
            if values is not None:
                values = as_numbers(values, self.value_type, "the array of values")
                if values.shape not in (keys.shape, ()):
                    raise InputError(f"the keys have shape {keys.shape}, but the values have shape {values.shape}")
                values = _flat(np.broadcast_to(values, keys.shape))
        outcomes = None if added is None else np.empty(keys.size, np.uint8)
        with self._lock:
            new_keys, lost_keys, lost_values, reason = self._table.insert(_flat(keys), values, combine, outcomes)
        if added is not None and outcomes is not None:
            added[...] = outcomes.reshape(keys.shape) == _core.ADDED
        if lost_keys:
            full = TableFull(reason or f"{len(lost_keys)} keys found no room in a table that may not grow")
            full.keys, full.values = _from_bits(lost_keys, self.key_type), _from_bits(lost_values, self.value_type)
            raise full
        return new_keys


class _TableOfPairs(_Table):
    def items(self) -> tuple[Column, Column]:
        """The keys and values on this process's devices, in no order."""
        with self._lock:
            size = self._local_size()
            keys, values = np.empty(size, self.key_type), np.empty(size, self.value_type)
            self._table.export_to(keys, values)
        return keys, values

    def _insert_pairs(
        self, keys: ArrayLike, values: ArrayLike, combine: Combine | None, added: NDArray[np.bool_] | None
    ) -> int:
        # The table would take None for "all ones".
        return self._insert(keys, np.asarray(None) if values is None else values, combine, added)


class Set(_Table):
    """A set of integers."""

    _kind = TableKind.set

    def __init__(
        self, key_type: DTypeLike, *, capacity: int = 0, grow: bool = True, file: FileName | None = None
    ) -> None:
        """The options are those of `Map`."""
        super().__init__(key_type, key_type, capacity=capacity, grow=grow, file=file)

    def insert(self, keys: ArrayLike, *, added: NDArray[np.bool_] | None = None) -> int:
        """Returns the number of new keys. `added` receives True for one copy of each."""
        return self._insert(keys, None, None, added)


class Map(_TableOfPairs):
    """One value for each integer key."""

    _kind = TableKind.map

    def insert(
        self,
        keys: ArrayLike,
        values: ArrayLike,
        *,
        combine: Literal["sum", "min", "max"] | None = None,
        added: NDArray[np.bool_] | None = None,
    ) -> int:
        """Returns the number of new keys. `added` receives True for one copy of each.

        A key that is present keeps its value, unless integer values are to be combined. If a sum does not fit,
        `InputError` is raised once all else is done, and that sum has wrapped around.
        """
        if combine is not None and combine not in Combine.__members__:
            raise InputError(f'combine is "sum", "min" or "max", not {combine!r}')
        return self._insert_pairs(keys, values, None if combine is None else Combine[combine], added)

    def increment(self, keys: ArrayLike) -> int:
        """Adds 1 to each key's value, starting from 0, and returns the number of new keys."""
        return self._insert(keys, None, Combine.sum, None)

    def find(self, keys: ArrayLike) -> tuple[Column, NDArray[np.bool_]]:
        """Each key's value, which is 0 if it is absent, and whether it is present."""
        keys = self._keys(keys)
        values, found = np.empty(keys.shape, self.value_type), np.empty(keys.shape, bool)
        with self._lock:
            self._table.find(_flat(keys), _flat(values), _flat(found))
        return values, found


class Multimap(_TableOfPairs):
    """Any number of values for each integer key."""

    _kind = TableKind.multimap

    def insert(self, keys: ArrayLike, values: ArrayLike, *, added: NDArray[np.bool_] | None = None) -> int:
        """Keeps every pair, and returns the number of new keys. `added` receives True for one pair of each."""
        return self._insert_pairs(keys, values, None, added)

    def count(self, keys: ArrayLike) -> NDArray[np.int64]:
        """How many values each key has."""
        keys = self._keys(keys)
        with self._lock:
            return self._count(keys)

    def retrieve_all(self, keys: ArrayLike) -> tuple[Column, NDArray[np.int64]]:
        """All values of the first key, in no order, then those of the second, and so on; and how many each has."""
        keys = self._keys(keys)
        with self._lock:
            counts = self._count(keys)
            values = np.empty(counts.sum(), self.value_type)
            self._table.retrieve_all(_flat(keys), values)
        return values, counts

    def _count(self, keys: Column) -> NDArray[np.int64]:
        counts = np.empty(keys.shape, np.int64)
        self._table.find(_flat(keys), _flat(counts), None)
        return counts
