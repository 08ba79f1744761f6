"""What a stage computes for one cell, in the few operations that both code generators know.

| `op` | |
|---|---|
| load, number, literal, profile, index, total | leaves; `detail` says which |
| add, sub, mul, div, rem, neg | integers wrap, and their divisor is neither 0 nor -1 |
| and, or, xor, shl, shr | a shift is shorter than its type |
| lt, le, eq, ne, select | |
| cast | a float that becomes an integer fits it, or the result is not used; nothing becomes a bool |
| bitcast, call | `detail` names a function of C's maths library |
"""

import weakref
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

DType = np.dtype[Any]
BOOL = np.dtype(bool)


class Term:
    """One operation on one cell. Terms are interned: equal ones are the same object."""

    __slots__ = ("__weakref__", "detail", "dtype", "op", "operands")
    _known: ClassVar[weakref.WeakValueDictionary[Any, Any]] = weakref.WeakValueDictionary()
    op: str
    dtype: DType
    operands: tuple["Term", ...]
    detail: Any

    def __new__(cls, op: str, dtype: DType, operands: tuple["Term", ...] = (), detail: Any = None) -> Self:
        key = (op, dtype, operands, detail)
        term: Self | None = cls._known.get(key)
        if term is None:
            term = cls._known[key] = super().__new__(cls)
            term.op, term.dtype, term.operands, term.detail = key
        return term

    def like(self, other: "Term | float") -> "Term":
        """Makes a number a literal of this term's type."""
        return other if isinstance(other, Term) else literal(other, self.dtype)

    def apply(self, op: str, *others: "Term | float") -> "Term":
        """An operation whose result has this term's type."""
        return Term(op, self.dtype, (self, *map(self.like, others)))

    def compare(self, op: str, other: "Term | float") -> "Term":
        """One of lt, le, eq and ne."""
        return Term(op, BOOL, (self, self.like(other)))

    def call(self, name: str, *others: "Term | float") -> "Term":
        """A function of C's maths library, by its name for doubles."""
        return Term("call", self.dtype, (self, *map(self.like, others)), name)

    def __add__(self, other: "Term | float") -> "Term":
        return self.apply("or" if self.dtype == BOOL else "add", other)

    def __sub__(self, other: "Term | float") -> "Term":
        return self.apply("sub", other)

    def __mul__(self, other: "Term | float") -> "Term":
        return self.apply("and" if self.dtype == BOOL else "mul", other)

    def __truediv__(self, other: "Term | float") -> "Term":
        return self.apply("div", other)

    def __and__(self, other: "Term | int") -> "Term":
        return self.apply("and", other)

    def __or__(self, other: "Term") -> "Term":
        return self.apply("or", other)

    def __xor__(self, other: "Term | int") -> "Term":
        return self.apply("xor", other)

    def __neg__(self) -> "Term":
        return self.apply("neg") if self.dtype.kind == "f" else self.like(0) - self

    def __invert__(self) -> "Term":
        return self ^ literal(~self.dtype.type(0), self.dtype)

    def __lt__(self, other: "Term | float") -> "Term":
        return self.compare("lt", other)

    def __le__(self, other: "Term | float") -> "Term":
        return self.compare("le", other)

    def __gt__(self, other: "Term | float") -> "Term":
        return self.like(other) < self

    def __ge__(self, other: "Term | float") -> "Term":
        return self.like(other) <= self


def literal(number: Any, dtype: DType) -> Term:
    """A number that is part of the code. Its detail is its bits."""
    return Term("literal", dtype, detail=int(np.array(number, dtype).view(f"u{dtype.itemsize}")))


def select(condition: Term, chosen: Term, other: Term | float) -> Term:
    """`chosen` where the condition holds."""
    return chosen if chosen is other else Term("select", chosen.dtype, (condition, chosen, chosen.like(other)))


def in_order(results: Iterable[Term]) -> list[Term]:
    """The results and all their parts, each once and after its operands."""
    order: dict[Term, None] = {}
    waiting = [(term, False) for term in reversed(list(results))]
    while waiting:
        term, is_ready = waiting.pop()
        if is_ready or not term.operands:
            order.setdefault(term)
        elif term not in order:
            waiting.append((term, True))
            waiting.extend((operand, False) for operand in reversed(term.operands))
    return list(order)


def substituted(results: list[Term], replacement_of: Callable[[Term], Term]) -> list[Term]:
    """The results, with each leaf replaced."""
    new: dict[Term, Term] = {}
    for term in in_order(results):
        operands = tuple(new[operand] for operand in term.operands)
        new[term] = Term(term.op, term.dtype, operands, term.detail) if operands else replacement_of(term)
    return [new[term] for term in results]
