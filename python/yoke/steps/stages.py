"""Stages before they have memory: a box of cells, and what is computed in each from the values on the devices."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from yoke.steps.graph import DType, Total, Value
from yoke.steps.origin import Origin
from yoke.steps.terms import Term, in_order, substituted

MAX_RADIUS = 8
MAX_OPERANDS = 32
MAX_REDUCTIONS = 8
MAX_PARAMETER_BYTES = 256
_MOST_MERGED_TERMS = 600


class Box(NamedTuple):
    """The cells from `begin` up to, but not including, `end`."""

    begin: tuple[int, ...]
    end: tuple[int, ...]


class Load(NamedTuple):
    """A cell of a value, at an offset from the stage's own."""

    value: "Value | Given"
    offset: tuple[int, ...]


class Given(NamedTuple):
    """A field that the host fills, with a value in each cell of the grid."""

    dtype: DType
    cells: bytes


class Profile(NamedTuple):
    """A value for each index along one axis of the grid."""

    axis: int
    cells: bytes


class Write(NamedTuple):
    """A value that a stage makes. Outside the box its cells are those of `base`, or else unspecified."""

    value: Value
    base: Value | None
    term: Term


@dataclass
class Stage:
    """A box, and what is computed in it. All its reads come before its writes."""

    box: Box
    origins: list[Origin]
    writes: list[Write] = field(default_factory=list)
    feeds: list[tuple[Total, Term]] = field(default_factory=list)

    @property
    def results(self) -> list[Term]:
        """What it writes, and then what it feeds to totals."""
        return [write.term for write in self.writes] + [term for _, term in self.feeds]

    @cached_property
    def terms(self) -> list[Term]:
        """All that it computes, in order."""
        return in_order(self.results)

    def leaves(self, op: str) -> list[Term]:
        """The terms whose operation is `op`."""
        return [term for term in self.terms if term.op == op]

    @cached_property
    def needs(self) -> list["Value | Given"]:
        """The fields and totals that must exist when it starts."""
        bases = [write.base for write in self.writes if write.base is not None]
        loaded = [term.detail.value for term in self.leaves("load")]
        return list(dict.fromkeys([*loaded, *bases, *(term.detail for term in self.leaves("total"))]))

    def fits(self) -> bool:
        """Whether a kernel can take so many arguments."""
        numbers = self.leaves("number")
        tables = sum(term.detail.counts_steps for term in numbers)
        number_bytes = sum(8 if term.detail.counts_steps else term.dtype.itemsize for term in numbers)
        operands = len(self.needs) + len(self.writes) + len(self.feeds) + len(self.leaves("profile")) + tables + 3
        return operands <= MAX_OPERANDS and len(self.feeds) <= MAX_REDUCTIONS and number_bytes <= MAX_PARAMETER_BYTES


def last_uses(stages: list[Stage], kept: set[Value]) -> dict[object, int]:
    """The position of the last stage that needs each thing; beyond them all for those that are kept."""
    uses: dict[object, int] = {need: position for position, stage in enumerate(stages) for need in stage.needs}
    return uses | dict.fromkeys(kept, len(stages))


def _joined(first: Stage, second: Stage, used_later: set[object]) -> Stage | None:
    made = {write.value: write for write in first.writes}
    loads = [term.detail for term in second.leaves("load")]
    if first.box != second.box or any(load.value in made and any(load.offset) for load in loads):
        return None
    if any(total in second.needs for total, _ in first.feeds):
        return None
    bases = [write.base for write in second.writes if write.base in made]
    if not used_later.isdisjoint(bases) or len(set(bases)) < len(bases):
        return None

    def forwarded(leaf: Term) -> Term:
        return made[leaf.detail.value].term if leaf.op == "load" and leaf.detail.value in made else leaf

    terms = iter(substituted(second.results, forwarded))
    writes = [write for write in first.writes if write.value in used_later]
    writes += [Write(value, made[base].base if base in made else base, next(terms)) for value, base, _ in second.writes]
    feeds = first.feeds + [(total, next(terms)) for total, _ in second.feeds]
    joined = Stage(first.box, first.origins + second.origins, writes, feeds)
    return joined if joined.fits() and len(joined.terms) <= _MOST_MERGED_TERMS else None


def merged(stages: list[Stage], kept: set[Value]) -> list[Stage]:
    """Joins consecutive stages on one box, if the second reads the first's results only in the same cell.

    Temporaries then stay in registers, and coupled fields read each other's old values without a copy.
    """
    uses = last_uses(stages, kept)
    result: list[Stage] = []
    for position, stage in enumerate(stages):
        later: set[object] = {value for value, _, _ in (result[-1].writes if result else ()) if uses[value] > position}
        if result and (joined := _joined(result[-1], stage, later)):
            result[-1] = joined
        else:
            result.append(stage)
    return result
