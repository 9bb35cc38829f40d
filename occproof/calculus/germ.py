"""The points just to one side of a piece along one parameter, or those far out along it."""

from __future__ import annotations

from typing import NoReturn

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval, Sign, Signs
from occproof.algebra.scalar import ZERO, Atom, Infinite, Scalar, Value, variable
from occproof.calculus.expansion import Approach, Periodic
from occproof.decide.piece import Piece


class Germ(Piece):
    """`moved` is a value plus side · `step`. Each sign is that for all small enough steps.

    At an infinity it is ±`step`, and each sign is that for all large enough steps. With a
    `residue` (r, m), the step is an integer, and `moved` is r ± m · `step`.
    """

    nests = False

    def __init__(
        self, outer: Piece, value: Value, side: int = 1, residue: tuple[int, int] | None = None
    ) -> None:
        depth = len(outer.box) + len(outer.values)
        self._outer, self.step = outer, Parameter(f"#ε{depth}", residue is not None)
        self.moved = Parameter(f"#moved{depth}")
        self._approach = Approach(outer, self.step, grows=isinstance(value, Infinite))
        if isinstance(value, Infinite):
            offset, modulus = residue or (0, 1)
            place = offset + value.value * modulus * variable(self.step)
        else:
            place = value + side * variable(self.step)
        box, values = {**outer.box, self.step: Interval(ZERO)}, {**outer.values, self.moved: place}
        super().__init__(outer.provers, box, values, outer.constraints)

    def signs(self, x: Scalar) -> Signs:
        return Sign.ANY if self.step in parameters_in(x) else self._outer.signs(x)

    def decide_or_split(self, x: Scalar, signs: Signs) -> bool:
        if self.step not in parameters_in(x := self.closed(x)):
            return self._outer.decide_or_split(x, signs)
        return self._approach.sign(x) in signs

    def split_residues(self, parameter: Atom, modulus: int) -> NoReturn:
        if parameter == self.step:
            raise Periodic(modulus)
        self._outer.split_residues(parameter, modulus)

    def limit(self, x: Value) -> Value:
        """Return the limit of a formula of this piece, as a value on the outer one."""
        return x if isinstance(x, Infinite) else self._approach.limit(self.closed(x))
