"""Sets of signs, intervals with rational ends, and the sign of a polynomial on a box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

from flint import fmpq, fmpq_mpoly

Signs = frozenset[int]


class Sign:
    """The sets of signs that a number may be known to have."""

    POSITIVE, NEGATIVE, ZERO = frozenset({1}), frozenset({-1}), frozenset({0})
    NONNEGATIVE, NONPOSITIVE, NONZERO = POSITIVE | ZERO, NEGATIVE | ZERO, POSITIVE | NEGATIVE
    ANY = NONZERO | ZERO


RELATIONS = {
    "==": Sign.ZERO,
    "!=": Sign.NONZERO,
    "<": Sign.NEGATIVE,
    "<=": Sign.NONPOSITIVE,
    ">": Sign.POSITIVE,
    ">=": Sign.NONNEGATIVE,
}

_LARGEST_EXPANSION = 50_000


def sign(x: fmpq) -> int:
    if x == 0:
        return 0
    return 1 if x > 0 else -1


def times(first: Signs, second: Signs) -> Signs:
    """Return the signs that a product can have, given those of its factors."""
    return frozenset(a * b for a in first for b in second)


@dataclass(frozen=True)
class Interval:
    """An interval of the reals. A missing end is infinite."""

    low: fmpq | None = None
    high: fmpq | None = None
    low_closed: bool = False
    high_closed: bool = False

    @staticmethod
    def beside(point: fmpq, signs: Signs) -> Interval:
        """Return the x for which x - point has one of `signs`, which must be contiguous."""
        low, high = None if -1 in signs else point, None if 1 in signs else point
        return Interval(low, high, low is not None and 0 in signs, high is not None and 0 in signs)

    def __and__(self, other: Interval) -> Interval:
        lows = [(i.low, not i.low_closed) for i in (self, other) if i.low is not None]
        highs = [(i.high, i.high_closed) for i in (self, other) if i.high is not None]
        low, low_open = max(lows) if lows else (None, True)
        high, high_closed = min(highs) if highs else (None, False)
        return Interval(low, high, not low_open, high_closed)

    def __contains__(self, x: fmpq) -> bool:
        return not (self & Interval(x, x, True, True)).is_empty()

    def is_empty(self) -> bool:
        if self.low is None or self.high is None or self.low < self.high:
            return False
        return self.low > self.high or not (self.low_closed and self.high_closed)

    def integers(self) -> Interval:
        """Return the smallest interval with the same integers in it."""
        low, high = self.low, self.high
        if low is not None:
            low = fmpq(low.ceil() if self.low_closed else low.floor() + 1)
        if high is not None:
            high = fmpq(high.floor() if self.high_closed else high.ceil() - 1)
        return Interval(low, high, low is not None, high is not None)


def signs_on_box(poly: fmpq_mpoly, box: Sequence[Interval]) -> Signs:
    """Return signs among which are all that `poly` takes on the box.

    Each variable is mapped to [0, ∞]. If the coefficients (Bernstein's, up to positive factors)
    then have one sign, so has the polynomial.
    """
    degrees = [int(degree) for degree in poly.degrees()]
    if prod(degree + 1 for degree in degrees) > _LARGEST_EXPANSION:
        return Sign.ANY
    context = poly.context()
    moved, bounded = [], []
    faces: list[list[int]] = []  # For each variable, the one exponent alive at each closed end.
    for i, (x, side, degree) in enumerate(zip(context.gens(), box, degrees, strict=True)):
        if degree == 0:
            ends = []
        elif side.low is not None and side.high is not None:
            x = side.low + (side.high - side.low) * x
            ends = [k for k, closed in ((degree, side.low_closed), (0, side.high_closed)) if closed]
            bounded.append(i)
        elif side.low is not None:
            x, ends = side.low + x, [0] if side.low_closed else []
        elif side.high is not None:
            x, ends = side.high - x, [0] if side.high_closed else []
        elif any(exponents[i] % 2 for exponents in poly.monoms()):
            return Sign.ANY
        else:
            ends = [0]
        moved.append(x)
        faces.append(ends)
    poly = poly.compose(*moved)
    if bounded:  # y in [0, 1] becomes 1/(1 + x): reverse the coefficients, then shift by 1.
        reverse = {
            tuple(degrees[i] - k if i in bounded else k for i, k in enumerate(exponents)): c
            for exponents, c in poly.terms()
        }
        shifted = (x + 1 if i in bounded else x for i, x in enumerate(context.gens()))
        poly = context.from_dict(reverse).compose(*shifted)
    found = frozenset(map(sign, poly.coeffs()))
    if len(found) != 1:
        return Sign.ANY
    return found if _alive_on_faces(poly.monoms(), faces, 0) else found | Sign.ZERO


def _alive_on_faces(terms: list[tuple[int, ...]], faces: list[list[int]], i: int) -> bool:
    """Return whether some term is nonzero at each choice of closed ends for variables i onward."""
    while i < len(faces) and not faces[i]:
        i += 1
    if not terms or i == len(faces):
        return bool(terms)
    return all(_alive_on_faces([t for t in terms if t[i] == k], faces, i + 1) for k in faces[i])
