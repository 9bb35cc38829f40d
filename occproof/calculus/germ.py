"""The points just to one side of a piece, along one parameter."""

from __future__ import annotations

from occproof.algebra.atoms import Floor, Parameter, parameters_in
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Interval, Sign, Signs
from occproof.algebra.scalar import (
    ZERO,
    Scalar,
    atoms_within,
    coefficients,
    denominator,
    numerator,
    variable,
)
from occproof.decide.piece import Piece
from occproof.errors import Singular, Undecided

_MOST_DERIVATIVES = 8


class Germ(Piece):
    """`moved` is a value plus side · ε. Each sign is that for all small enough ε > 0."""

    nests = False

    def __init__(self, outer: Piece, value: Scalar, side: int) -> None:
        self._outer, self.small = outer, Parameter(f"#ε{len(outer.box)}")
        self.moved = Parameter(f"#moved{len(outer.box)}")
        values = {**outer.values, self.moved: value + side * variable(self.small)}
        super().__init__(
            outer.provers, {**outer.box, self.small: Interval(ZERO)}, values, outer.constraints
        )

    def signs(self, x: Scalar) -> Signs:
        return Sign.ANY if self.small in parameters_in(x) else self._outer.signs(x)

    def decide_or_split(self, x: Scalar, signs: Signs) -> bool:
        if self.small not in parameters_in(x := self.closed(x)):
            return self._outer.decide_or_split(x, signs)
        return self._sign(numerator(x)) * self._sign(denominator(x)) in signs

    def _sign(self, x: Scalar) -> int:
        """Return the sign of the first Taylor coefficient that is not 0."""
        for _ in range(_MOST_DERIVATIVES + len(coefficients(x, self.small))):
            if not x:
                return 0
            if (first := self.limit(x)) is None:
                break
            if not self._outer.decide_or_split(first, Sign.ZERO):
                return 1 if self._outer.decide_or_split(first, Sign.POSITIVE) else -1
            x = self.closed(derivative(self, x, self.small))
        raise Undecided("a sign beside a point could not be found")

    def limit(self, x: Scalar) -> Scalar | None:
        """Return the value as ε tends to 0, or None if it grows without bound."""
        if any(
            isinstance(a, Floor) or a.costly
            for a in atoms_within(x)
            if self.small in parameters_in(variable(a))
        ):
            raise Undecided("a formula may jump at a point")
        try:
            above, below = (
                self._outer.evaluate(f(x), {self.small: ZERO}) for f in (numerator, denominator)
            )
        except Singular:
            raise Undecided("a limit at a point could not be found") from None
        if not self._outer.decide_or_split(below, Sign.ZERO):
            return above / below
        if self._outer.decide_or_split(above, Sign.ZERO):
            raise Undecided("a limit at a point could not be found")
        return None
