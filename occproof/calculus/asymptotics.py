"""How a formula behaves as its index grows: like c λ^j j^α.

The formulas are quotients of sums of terms q(j) H(j), with q a polynomial and H a product of
powers. H is known by its ratio H(j + 1)/H(j). If that is λ (1 + α/j + r(j)) with r summable, then H
is asymptotic to a positive multiple of λ^j j^α (Gauss's test).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import reduce

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    coefficients,
    collect,
    denominator,
    numerator,
    raised,
    total,
    variable,
)
from occproof.calculus.index import Index
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided

_UNKNOWN = "the growth of a formula in its index is not that of a polynomial times a power"
_MAY_CANCEL = "the leading terms of a series may cancel"


class NoClosedForm(Undecided):
    """The value exists, but no formula was found for it."""


@dataclass(frozen=True)
class Order:
    """lead · base^j · j^degree. A base of 0 stands for less than any geometric sequence."""

    base: Scalar
    degree: Scalar
    lead: Scalar | None
    """Not 0. None where terms of this order may cancel, so that it is only an upper bound."""
    exact: bool = True
    """Otherwise the lead is known only up to a positive factor."""
    alternates: bool = False

    def below(self, piece: Piece, degree: int) -> bool:
        """Return whether this is of lower order than j^degree."""
        if piece.decide_or_split(self.base - 1, Sign.ZERO):
            return piece.decide_or_split(self.degree - degree, Sign.NEGATIVE)
        return piece.decide_or_split(self.base - 1, Sign.NEGATIVE)


def order(index: Index, x: Scalar) -> Order:
    """Return the leading term of `x` as the index grows, or raise `Undecided`."""
    trust.cite(Rule.GAUSS_TEST)
    above, below = (_of_sum(index, y) for y in (numerator(x), denominator(x)))
    if below.lead is None:
        raise Undecided(_UNKNOWN)
    return Order(
        above.base / below.base,
        above.degree - below.degree,
        None if above.lead is None else above.lead / below.lead,
        above.exact and below.exact,
        above.alternates != below.alternates,
    )


def _of_sum(index: Index, x: Scalar) -> Order:
    """Return the order of a polynomial in the index and in atoms."""
    piece, atoms = index.outer, index.moving_atoms(x)
    orders = []
    for key, polynomial in collect(x, atoms).items():
        parts = coefficients(polynomial, index.parameter)
        degree = next(
            (
                k
                for k in reversed(range(len(parts)))
                if not piece.decide_or_split(parts[k], Sign.ZERO)
            ),
            -1,
        )
        if degree >= 0:
            factors = (raised(variable(atom), k) for atom, k in zip(atoms, key, strict=True) if k)
            own = [_of_power(index, factor) for factor in factors]
            orders.append(reduce(_times, own, Order(ONE, fmpq(degree), parts[degree])))
    return reduce(lambda a, b: _larger(piece, a, b), orders, Order(ZERO, ZERO, None))


def _times(a: Order, b: Order) -> Order:
    lead = None if a.lead is None or b.lead is None else a.lead * b.lead
    exact, alternates = a.exact and b.exact, a.alternates != b.alternates
    return Order(a.base * b.base, a.degree + b.degree, lead, exact, alternates)


def _of_power(index: Index, x: Scalar) -> Order:
    """Return the order of a power of one atom, from the ratio of its successive values."""
    piece = index.outer
    ratio = index.shifted(x) / x
    if not index.moves(ratio):
        ratio = piece.divide(numerator(ratio), denominator(ratio))
        if piece.decide_or_split(ratio, Sign.ZERO):
            return Order(ZERO, ZERO, None)
        negative = piece.decide_or_split(ratio, Sign.NEGATIVE)
        return Order(-ratio if negative else ratio, ZERO, index.at(x, ZERO), True, negative)
    if set(index.moving_atoms(ratio)) & set(index.moving_atoms(x)):
        raise Undecided(_UNKNOWN)
    if not index.inner.try_prove(x, Sign.POSITIVE):
        raise Undecided(_UNKNOWN)
    base = limit(index, ratio)
    if isinstance(base, Infinite):
        raise Undecided(_UNKNOWN)
    if piece.decide_or_split(base, Sign.ZERO):
        return Order(ZERO, ZERO, None)
    degree = limit(index, (ratio / base - 1) * index.variable)
    if isinstance(degree, Infinite):
        raise Undecided(_UNKNOWN)
    if not order(index, ratio / base - 1 - degree / (index.variable + 1)).below(piece, -1):
        raise Undecided(_UNKNOWN)
    return Order(base, degree, ONE, exact=False)


def _larger(piece: Piece, a: Order, b: Order) -> Order:
    """Return the order of a sum of two terms."""
    if not a.base or not b.base:
        return a if a.base else b
    for gap in (a.base - b.base, a.degree - b.degree):
        if not piece.decide_or_split(gap, Sign.ZERO):
            return a if piece.decide_or_split(gap, Sign.POSITIVE) else b
    if a.lead is None or b.lead is None or a.alternates != b.alternates:
        return replace(a, lead=None)
    if a.exact and b.exact:
        return replace(
            a, lead=None if piece.decide_or_split(a.lead + b.lead, Sign.ZERO) else a.lead + b.lead
        )
    return replace(
        a,
        lead=a.lead if piece.decide_or_split(a.lead * b.lead, Sign.POSITIVE) else None,
        exact=False,
    )


def limit(index: Index, x: Scalar) -> Value:
    """Return the limit of `x` as the index grows, or raise `Undecided`."""
    if isinstance(x, fmpq) or not index.moves(x):
        return x
    piece, found = index.outer, order(index, x)
    if found.below(piece, 0):
        return ZERO
    if found.lead is None or found.alternates:
        raise Undecided("a sequence may have no limit")
    if not (
        piece.decide_or_split(found.base - 1, Sign.ZERO)
        and piece.decide_or_split(found.degree, Sign.ZERO)
    ):
        return _infinity(piece, found.lead)
    if not found.exact:
        raise NoClosedForm("a limit has no closed form")
    return found.lead


def limit_of_quotient(index: Index, above: Scalar, below: Scalar) -> Value:
    """Like `limit`, where the denominator may be 0 at the first indices."""
    if not below or order(index, below).lead is None:
        raise Undecided(_UNKNOWN)
    # `order` reads only the coefficients, so the quotient may be formal.
    quotient = above / below
    return limit(index, quotient) if index.moves(quotient) else index.quotient(quotient)


class Oscillation:
    """Partial sums that have no limit, not even an infinite one."""


def divergence(index: Index, term: Scalar) -> Infinite | Oscillation | None:
    """Return how a series diverges, or None if it converges."""
    piece, found = index.outer, order(index, term)
    if not found.alternates and found.lead is not None:
        return _by_comparison(piece, found)
    if found.below(piece, -1):
        return None
    if found.lead is not None and found.exact and found.below(piece, 0):
        return None  # It is c (-1)^j/j and a part that converges absolutely.
    # Added in pairs, the terms give the partial sums of even length, or those of odd length.
    even, odd = (_by_comparison(piece, order(index, _paired(index, term, r))) for r in (0, 1))
    if even is not odd:
        return Oscillation()
    if even is not None:
        return even
    if found.lead is not None and not found.below(piece, 0):
        return Oscillation()  # Both converge, and their gap is a term that does not tend to 0.
    raise Undecided(_MAY_CANCEL)


def _paired(index: Index, term: Scalar, first: int) -> Scalar:
    """Return term(2j + first) + term(2j + first + 1)."""
    places = (2 * index.variable + first + r for r in (0, 1))
    with index.uniformly():
        pair = total(index.inner.evaluate(term, {index.parameter: j}) for j in places)
        return index.inner.closed(pair)


def _by_comparison(piece: Piece, term: Order) -> Infinite | None:
    """Compare a series whose terms keep one sign in the end with Σ 1/j."""
    if term.below(piece, -1):
        return None
    if term.lead is None or term.alternates:
        raise Undecided(_MAY_CANCEL)
    return _infinity(piece, term.lead)


def _infinity(piece: Piece, lead: Scalar) -> Infinite:
    return Infinite.PLUS if piece.decide_or_split(lead, Sign.POSITIVE) else Infinite.MINUS
