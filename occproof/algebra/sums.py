"""Sums over a range of integers whose ends may be symbolic.

A term that is a sum of parts q(t) r^t, with q a polynomial, has an antidifference of the same
shape. It is checked against the term before it is used.
"""

from collections.abc import Callable
from math import comb

from flint import fmpq

from occproof.algebra import extended
from occproof.algebra.atoms import Parameter, is_integer_polynomial, is_whole, parameters_in
from occproof.algebra.extended import Infinite, Value
from occproof.algebra.interval import NEGATIVE, NONNEGATIVE, NULL, POSITIVE
from occproof.algebra.piece import Piece, Split
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Scalar,
    atoms_of,
    coefficients,
    collect,
    denominator,
    horner,
    monomial,
    numerator,
    total,
    variable,
)
from occproof.errors import Undecided, Undefined

Term = Callable[[Piece, Scalar], Value]

_ADDED_ONE_BY_ONE = 40
_MOST_CUTS = 4
_SHAPE = "a sum's term is not a polynomial times a power of its index"


def summed(piece: Piece, term: Term, index: str, first: Value, last: Value) -> Value:
    """Return the sum of term(t) for t from `first` to `last`, which is 0 if last < first."""
    for end in (first, last):
        if not isinstance(end, Infinite) and not is_whole(piece, end):
            raise Undefined("the ends of a sum must be integers")
    if isinstance(first, Infinite):
        raise Undecided("a sum must start at a finite index")
    return _summed(piece, term, index, first, last, _MOST_CUTS)


def _summed(piece: Piece, term: Term, index: str, first: Scalar, last: Value, cuts: int) -> Value:
    if extended.related(piece, last, NEGATIVE, first):
        return ZERO
    gap = extended.add(last, -first)
    if not isinstance(gap, fmpq) or gap > _ADDED_ONE_BY_ONE:
        try:
            return _in_closed_form(piece, term, index, first, last, cuts)
        except Undecided:
            if not isinstance(gap, fmpq):
                raise
    result: Value = ZERO
    for offset in range(int(gap) + 1):
        result = extended.add(result, term(piece, first + offset))
    return result


def _in_closed_form(
    piece: Piece, term: Term, index: str, first: Scalar, last: Value, cuts: int
) -> Value:
    t = Parameter(f"#{index}{len(piece.box)}", integer=True)
    ends = [(variable(t) - first, NONNEGATIVE)]
    if not isinstance(last, Infinite):
        ends.append((last - variable(t), NONNEGATIVE))
    match piece.extended(t).narrowed(ends):
        case [inner] if inner.values == piece.values:
            pass
        case _:
            raise Undecided("the range of a sum could not be set up")
    try:
        value = term(inner, variable(t))
        if isinstance(value, Infinite):
            return value
        parts = _antidifference(inner, inner.closed(value), t)
    except Split as split:
        if t not in parameters_in(split.subject):
            split.ask(piece)
        elif cuts and (cut := _threshold(piece, split.subject, t)) is not None:
            return _cut_at(piece, term, index, first, last, cut, cuts - 1)
        raise Undecided("a sum's term changes its form along the index") from None
    whole = total(polynomial * exponential for polynomial, exponential, _ in parts)
    at_first = piece.evaluate(whole, {t: first})
    if isinstance(last, Infinite):
        return extended.add(_limit(piece, parts, t), -at_first)
    return piece.evaluate(whole, {t: last + 1}) - at_first


def _threshold(piece: Piece, subject: Scalar, t: Parameter) -> Scalar | None:
    """Return the last integer at or below the root of `subject`, if that is a line in t."""
    parts = coefficients(numerator(subject), t)
    if len(parts) != 2 or any(t in parameters_in(part) for part in parts):
        return None
    root = -parts[0] / parts[1]
    if isinstance(root, fmpq):
        return fmpq(root.floor())
    return root if is_integer_polynomial(piece, root) else None


def _cut_at(
    piece: Piece, term: Term, index: str, first: Scalar, last: Value, cut: Scalar, cuts: int
) -> Value:
    if piece.holds(cut - first, NEGATIVE) or extended.related(piece, cut, POSITIVE, last):
        return _summed(piece, term, index, first, last, cuts)
    below = _summed(piece, term, index, first, cut - 1, cuts)
    above = _summed(piece, term, index, cut + 1, last, cuts)
    return extended.add(extended.add(below, term(piece, cut)), above)


def _antidifference(inner: Piece, x: Scalar, t: Parameter) -> list[tuple[Scalar, Scalar, Scalar]]:
    """Return triples (q, e, r), with e(t + 1) = r e(t), whose sum of q e has the difference x."""
    step = {t: variable(t) + 1}
    moving = [a for a in atoms_of(x) if a != t and t in parameters_in(variable(a))]
    below = collect(denominator(x), moving)
    if len(below) > 1:
        raise Undecided(_SHAPE)
    [(lowered, scale)] = below.items()
    parts = []
    for key, above in collect(numerator(x), moving).items():
        exponential = monomial(moving, key) / monomial(moving, lowered)
        ratio = inner.evaluate(exponential, step) / exponential
        if t in parameters_in(ratio) or t in parameters_in(scale):
            raise Undecided(_SHAPE)
        wanted = coefficients(above / scale, t)
        # Solve r q(t + 1) - q(t) = wanted(t) from the top down. For r = 1, q is a degree higher.
        flat = inner.holds(ratio - 1, NULL)
        q: list[Scalar] = [ZERO] * (len(wanted) + flat)
        for k in reversed(range(len(wanted))):
            higher = total(comb(j, k) * q[j] for j in range(k + 1 + flat, len(q)))
            if flat:
                q[k + 1] = (wanted[k] - higher) / (k + 1)
            else:
                q[k] = (wanted[k] - ratio * higher) / (ratio - 1)
        parts.append((horner(q, variable(t)), exponential, ONE if flat else ratio))
    whole = total(polynomial * exponential for polynomial, exponential, _ in parts)
    if not inner.holds(inner.evaluate(whole, step) - whole - x, NULL):
        raise Undecided("a closed form of a sum failed its check")
    return parts


def _limit(piece: Piece, parts: list[tuple[Scalar, Scalar, Scalar]], t: Parameter) -> Value:
    """Return the limit of an antidifference. Each q(t) r^t with |r| < 1 tends to 0."""
    lasting = [
        (polynomial * piece.evaluate(exponential, {t: ZERO}), ratio)
        for polynomial, exponential, ratio in parts
        if not piece.holds(1 - ratio * ratio, POSITIVE)
        and not all(piece.holds(c, NULL) for c in coefficients(polynomial, t))
    ]
    if not lasting:
        return ZERO
    if len(lasting) > 1:
        raise Undecided("an infinite sum has several parts that do not converge")
    [(polynomial, ratio)] = lasting
    if piece.holds(ratio, NEGATIVE):
        raise Undefined("an infinite sum oscillates")
    lead = next(c for c in reversed(coefficients(polynomial, t)) if not piece.holds(c, NULL))
    return extended.multiply(piece, lead, Infinite.PLUS)
