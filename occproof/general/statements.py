"""Statements about sums. Negation is pushed down to the signs, so there is no "not"."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from occproof.algebra.interval import Sign, Signs, times
from occproof.general.tensors import Index, Sum, fresh, sort_of


@dataclass(frozen=True)
class HasSign:
    """`sum` is zero, positive, nonnegative or nonzero."""

    sum: Sum
    signs: Signs

    def negation(self) -> Statement:
        return has_sign(self.sum, Sign.ANY - self.signs)

    def renamed(self, new: Mapping[Index, Index]) -> Statement:
        return HasSign(self.sum.renamed(new), self.signs)

    @property
    def free(self) -> set[Index]:
        return self.sum.free


@dataclass(frozen=True)
class Junction:
    """All the parts hold, or at least one does."""

    is_all: bool
    parts: tuple[Statement, ...]

    def negation(self) -> Statement:
        return junction(not self.is_all, [part.negation() for part in self.parts])

    def renamed(self, new: Mapping[Index, Index]) -> Statement:
        return Junction(self.is_all, tuple(part.renamed(new) for part in self.parts))

    @property
    def free(self) -> set[Index]:
        return {index for part in self.parts for index in part.free}


@dataclass(frozen=True)
class Quantified:
    """The body holds at all values of the indices, or at some."""

    is_all: bool
    indices: tuple[Index, ...]
    body: Statement

    def negation(self) -> Statement:
        return Quantified(not self.is_all, self.indices, self.body.negation())

    def opened(self) -> tuple[tuple[Index, ...], Statement]:
        """Return indices that have not been used, and the body at them."""
        new = {index: fresh(sort_of(index)) for index in self.indices}
        return tuple(new.values()), self.body.renamed(new)

    def renamed(self, new: Mapping[Index, Index]) -> Statement:
        indices, body = self.opened()
        return Quantified(self.is_all, indices, body.renamed(new))

    @property
    def free(self) -> set[Index]:
        return self.body.free - set(self.indices)


Statement = HasSign | Junction | Quantified

TRUE, FALSE = Junction(True, ()), Junction(False, ())


def has_sign(x: Sum, signs: Signs) -> Statement:
    if not signs or signs == Sign.ANY:
        return TRUE if signs else FALSE
    if signs in (Sign.NEGATIVE, Sign.NONPOSITIVE):
        return HasSign(-x, times(signs, Sign.NEGATIVE))
    return HasSign(x, signs)


def junction(is_all: bool, parts: Iterable[Statement]) -> Statement:
    flat: dict[Statement, None] = {}
    for part in parts:
        is_alike = isinstance(part, Junction) and part.is_all == is_all
        flat |= dict.fromkeys(part.parts if isinstance(part, Junction) and is_alike else [part])
    if (settling := Junction(not is_all, ())) in flat:
        return settling
    return next(iter(flat)) if len(flat) == 1 else Junction(is_all, tuple(flat))


def all_of(*parts: Statement) -> Statement:
    return junction(True, parts)


def any_of(*parts: Statement) -> Statement:
    return junction(False, parts)


def implies(condition: Statement, conclusion: Statement) -> Statement:
    return any_of(condition.negation(), conclusion)


def quantified(is_all: bool, indices: Sequence[Index], body: Statement) -> Statement:
    """No range is empty, so an index that the body does not use is left out."""
    free = body.free
    if not (used := tuple(index for index in indices if index in free)):
        return body
    if isinstance(body, Quantified) and body.is_all == is_all:
        return Quantified(is_all, (*used, *body.indices), body.body)
    return Quantified(is_all, used, body)


def for_all(indices: Sequence[Index], body: Statement) -> Statement:
    return quantified(True, indices, body)


def for_some(indices: Sequence[Index], body: Statement) -> Statement:
    return quantified(False, indices, body)


def sums_in(statement: Statement) -> Iterator[Sum]:
    if isinstance(statement, HasSign):
        yield statement.sum
    else:
        for part in statement.parts if isinstance(statement, Junction) else [statement.body]:
            yield from sums_in(part)
