"""Infinitely many shifted copies of one measure: what a deterministic policy makes of it.

Copy j is the base moved by shift(j), with weight γ^j. The shift is strictly monotone, so a copy
that has left the states never comes back, and the copies that cover a point are consecutive.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from flint import fmpq

from occproof.algebra.atoms import Parameter, Power, floor, log, parameters_in, power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    atoms_of,
    atoms_within,
    coefficients,
    denominator,
    numerator,
    substitute,
    total,
    variable,
)
from occproof.backends.interval.cells import Cell, Range, S, Spread, in_order, less
from occproof.backends.walk.profile import whole
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided, singular_if_undefined
from occproof.formulas import extended
from occproof.formulas.sums import summed

COPY = Parameter("#copy", integer=True)

_MOST_DOUBLINGS = 200
_MOST_DOUBLINGS_WITH_PARAMETERS = 6


@dataclass(frozen=True)
class Drift:
    base: Spread
    shift: Scalar
    direction: int
    limit: Value
    """Of the shift."""
    discount: Scalar
    action: Scalar
    """What is played in the state `S` of copy `COPY`."""

    def shift_of(self, piece: Piece, j: Scalar) -> Scalar:
        return piece.evaluate(self.shift, {COPY: j})

    def copy(self, piece: Piece, j: Scalar) -> Spread:
        c = self.shift_of(piece, j)
        cells = [
            Cell(extended.add(low, c), extended.add(high, c), substitute(f, {S: variable(S) - c}))
            for low, high, f in self.base.cells
        ]
        atoms = [(x + c, mass) for x, mass in self.base.atoms]
        return Spread(atoms, cells).scaled(power(piece, self.discount, j))

    def soon_gone(self, piece: Piece, states: Range, steps: int) -> bool:
        """Return whether a copy plainly lies outside the states, after so many steps."""
        try:
            return not self.copy(piece, fmpq(steps)).within(piece, states)
        except Split:
            return False

    def pair_mass(self, piece: Piece, x: Scalar, y: Value) -> Scalar:
        found = []
        for place, mass in self.base.atoms:
            j, stop = self.copies(piece, Range(x - place, x - place, True, True))
            if not isinstance(j, Infinite) and less(piece, j, stop):
                action = piece.evaluate(self.action, {COPY: j, S: x})
                found += [mass * power(piece, self.discount, j)] * extended.related(
                    piece, action, Sign.ZERO, y
                )
        return total(found)

    def piles(self) -> list[Cell]:
        """Return the cells on which infinitely many copies lie with full weight."""
        if self.discount != ONE or isinstance(self.limit, Infinite):
            return []
        return [
            Cell(extended.add(low, self.limit), extended.add(high, self.limit), ONE)
            for low, high, _ in self.base.cells
        ]

    def _inverse(self, piece: Piece, y: Scalar) -> Scalar | None:
        """Return the real j at which a shift (a u + b)/(c u + d) is y, where u is j or λ^j."""
        moving = [a for a in atoms_of(self.shift) if COPY in atoms_within(variable(a))]
        if len(moving) != 1 or not isinstance(moving[0], Parameter | Power):
            return None
        above, below = (
            [*coefficients(f(self.shift), moving[0]), ZERO] for f in (numerator, denominator)
        )
        if max(len(above), len(below)) > 3:
            return None
        u = piece.divide(y * below[0] - above[0], above[1] - y * below[1])
        match moving[0]:
            case Power(base, exponent):
                plain = exponent == variable(COPY) and piece.decide_or_split(base, Sign.POSITIVE)
                return piece.divide(log(piece, u), log(piece, base)) if plain else None
        return u

    def _before(self, piece: Piece, y: Value, inclusive: bool) -> Value:
        """Return how many shifts have not yet reached y, or with `inclusive` not passed it."""
        signs = Sign.NONNEGATIVE if inclusive else Sign.POSITIVE

        def short(j: int) -> bool:
            assert not isinstance(y, Infinite)
            return piece.decide_or_split(
                self.direction * (y - self.shift_of(piece, fmpq(j))), signs
            )

        if not (less(piece, y, self.limit) if self.direction > 0 else less(piece, self.limit, y)):
            return Infinite.PLUS
        if isinstance(y, Infinite) or not short(0):
            return ZERO
        constant = not (parameters_in(y) | parameters_in(self.shift)) - {COPY}
        if not constant and (j := self._inverse(piece, y)) is not None:
            return floor(piece, j) + 1 if inclusive else -floor(piece, -j)
        low, high = 0, 1
        while short(high):
            low, high = high, 2 * high
            if high.bit_length() > (
                _MOST_DOUBLINGS if constant else _MOST_DOUBLINGS_WITH_PARAMETERS
            ):
                raise Undecided("the number of copies that cover a point has no closed form")
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if short(middle) else (low, middle)
        return fmpq(high)

    def copies(self, piece: Piece, shifts: Range) -> tuple[Value, Value]:
        """Return the first copy whose shift is in a range, and the first after those."""
        ends = [(shifts.low, shifts.low_closed), (shifts.high, shifts.high_closed)]
        (near, near_closed), (far, far_closed) = ends[:: self.direction]
        return self._before(piece, near, not near_closed), self._before(piece, far, far_closed)

    def _sum(
        self, piece: Piece, f: Callable[[Piece, Scalar], Scalar], first: Value, stop: Value
    ) -> Value:
        """Add γ^j f(shift(j)) over first ≤ j < stop."""
        if isinstance(first, Infinite):
            return ZERO

        def term(inner: Piece, j: Scalar) -> Scalar:
            return power(inner, self.discount, j) * f(inner, self.shift_of(inner, j))

        with singular_if_undefined():
            return summed(piece, term, first, extended.add(stop, -ONE))

    def point_masses(self, piece: Piece, span: Range) -> Value:
        return whole(
            self._sum(piece, lambda *_: mass, *self.copies(piece, _less_by(span, x)))  # noqa: B023
            for x, mass in self.base.atoms
        )

    def density(self, piece: Piece, x: Scalar, side: int) -> Value:
        """Return the limit of the density from one side."""
        if any(pile.beside(piece, x, side) for pile in self.piles()):
            return Infinite.PLUS

        def of_cell(low: Value, high: Value, f: Scalar) -> Value:
            shifts = Range(extended.add(x, -high), extended.add(x, -low), side < 0, side > 0)
            return self._sum(
                piece, lambda _, c: substitute(f, {S: x - c}), *self.copies(piece, shifts)
            )

        return whole(of_cell(*cell) for cell in self.base.cells)

    def mass(self, piece: Piece, span: Range) -> Value:
        parts = [self._of_cell(piece, cell, span) for cell in self.base.cells]
        return whole([self.point_masses(piece, span), *parts])

    def _of_cell(self, piece: Piece, cell: Cell, span: Range) -> Value:
        def minus(x: Value, y: Value) -> Value:
            return x if isinstance(x, Infinite) else extended.add(x, -y)

        # A copy overlaps the span between the outer two shifts. At the inner two, an end of the
        # overlap passes from the cell to the span.
        entering, leaving = minus(span.low, cell.high), minus(span.high, cell.low)
        lower, upper = minus(span.low, cell.low), minus(span.high, cell.high)
        found = []
        for low, high in pairwise(in_order(piece, [entering, lower, upper, leaving])):
            cut_below, cut_above = less(piece, low, lower), less(piece, upper, high)

            def overlap(
                _: Piece, c: Scalar, below: bool = cut_below, above: bool = cut_above
            ) -> Scalar:
                return Cell(
                    minus(span.low, c) if below else cell.low,
                    minus(span.high, c) if above else cell.high,
                    cell.density,
                ).integral(S)

            found.append(self._sum(piece, overlap, *self.copies(piece, Range(low, high, True))))
        return whole(found)


def _less_by(span: Range, x: Scalar) -> Range:
    return span._replace(low=extended.add(span.low, -x), high=extended.add(span.high, -x))
