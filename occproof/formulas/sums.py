"""The user's `sum`, over a range of integers whose ends may be symbolic."""

from collections.abc import Callable

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import is_whole
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Scalar, Value
from occproof.calculus.antidifference import partial_sum
from occproof.calculus.asymptotics import Oscillation, divergence
from occproof.calculus.index import Index, Varies
from occproof.calculus.series import convergent_sum, unsummed
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.formulas import extended

Term = Callable[[Piece, Scalar], Value]

_ADDED_ONE_BY_ONE = 40
_MOST_CUTS = 4


def summed(piece: Piece, term: Term, first: Value, last: Value) -> Value:
    """Return the sum of term(t) for t from `first` to `last`, which is 0 if last < first."""
    for end in (first, last):
        if not isinstance(end, Infinite) and not is_whole(piece, end):
            raise Undefined("the ends of a sum must be integers")
    if isinstance(first, Infinite):
        raise Undecided("a sum must start at a finite index")
    return _summed(piece, term, first, last, _MOST_CUTS)


def _summed(piece: Piece, term: Term, first: Scalar, last: Value, cuts: int) -> Value:
    """Sum in closed form, or else term by term. The range may be cut `cuts` more times."""
    if extended.related(piece, last, Sign.NEGATIVE, first):
        return ZERO
    gap = extended.add(last, -first)
    if not isinstance(gap, fmpq) or gap > _ADDED_ONE_BY_ONE:
        try:
            return _in_closed_form(piece, term, first, last, cuts)
        except Undecided:
            if not isinstance(gap, fmpq):
                raise
    if gap >= limits.SUM_TERMS:
        raise TooLarge(f"a sum with no closed form has more than {limits.SUM_TERMS} terms")
    result: Value = ZERO
    for offset in range(int(gap) + 1):
        result = extended.add(result, term(piece, first + offset))
    return result


def _in_closed_form(piece: Piece, term: Term, first: Scalar, last: Value, cuts: int) -> Value:
    """Sum a range that is not empty by one formula, cutting it where the term changes form."""
    count = None if isinstance(last, Infinite) else last - first + 1
    if count is not None and piece.try_prove(count - 1, Sign.ZERO):
        return term(piece, first)
    index = Index(piece, count)
    try:
        with index.uniformly():
            value = term(index.inner, first + index.variable)
            if isinstance(value, Infinite):
                return value
            value = index.inner.closed(value)
    except Varies as change:
        if cuts and (cut := index.threshold(change.subject)) is not None:
            return _cut_at(piece, term, first, last, first + cut, cuts - 1)
        raise Undecided("a sum's term changes its form along the index") from None
    if count is not None:
        try:
            return index.at(partial_sum(index, value), count)
        except Undecided as reason:
            if isinstance(count, fmpq):
                raise
            try:
                return unsummed(index, value, count)
            except Undecided:
                raise reason from None
    endless = divergence(index, value)
    if isinstance(endless, Oscillation):
        raise Undefined("an infinite sum oscillates")
    return convergent_sum(index, value) if endless is None else endless


def _cut_at(piece: Piece, term: Term, first: Scalar, last: Value, cut: Scalar, cuts: int) -> Value:
    """Add up the terms before, at and after the index `cut`, if that lies in the range."""
    if piece.decide_or_split(cut - first, Sign.NEGATIVE) or extended.related(
        piece, cut, Sign.POSITIVE, last
    ):
        return _summed(piece, term, first, last, cuts)
    below = _summed(piece, term, first, cut - 1, cuts)
    above = _summed(piece, term, cut + 1, last, cuts)
    return extended.add(extended.add(below, term(piece, cut)), above)
