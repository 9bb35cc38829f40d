"""A piece times the whole range of one more parameter, and the parts into which that splits.

A *fibre* of a part is the set of that parameter's values at one point of the piece.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from occproof.algebra.atoms import Parameter, is_whole, parameters_in
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import Scalar, variable
from occproof.decide.piece import Piece, bounds_on
from occproof.decide.signs import Condition
from occproof.errors import Singular, Undecided


@dataclass(frozen=True)
class Fibres:
    outer: Piece
    moved: Parameter
    whole: Piece
    """It remembers nothing of `outer`, so what depends on a moved parameter is found afresh."""

    @classmethod
    def over(cls, outer: Piece, like: Parameter) -> Fibres:
        """Return the piece times a fresh parameter of the same kind as `like`."""
        if not outer.nests:
            raise Undecided(
                "a limit or a supremum is differentiated at an end of a range, or where a formula "
                "changes. Leave such points out with assume"
            )
        moved = Parameter(f"#{like.name}:{len(outer.box) + len(outer.values)}", like.integer)
        return cls(outer, moved, outer.reshaped(box={**outer.box, moved: Interval()}))

    def _quotients(self, part: Piece) -> dict[Parameter, Scalar]:
        """Return each k of a residue n = m k + r that the part brought in, as (n - r)/m."""
        known = {*self.outer.box, *self.outer.values, self.moved}

        def value(own: Parameter) -> Scalar:
            if own in known:
                return variable(own)
            assert own.origin is not None
            whole, modulus, residue = own.origin
            return (value(whole) - residue) / modulus

        return {own: value(own) for own in (*part.box, *part.values) if own not in known}

    def conditions(self, part: Piece) -> Iterator[Condition]:
        """Yield what a part asks beyond the outer piece, apart from its residues."""
        for parameter, side in part.box.items():
            if side != self.outer.box.get(parameter):
                yield from bounds_on(variable(parameter), side)
        yield from (x for x in part.constraints if x not in self.outer.constraints)
        for parameter, value in part.values.items():
            if parameter not in self.outer.values:
                yield variable(parameter) - value, Sign.ZERO

    def is_by_residue(self, part: Piece) -> bool:
        """Return whether the part holds only some residues of the moved parameter."""
        return any(self.moved in parameters_in(x) for x in self._quotients(part).values())

    def placed(
        self, part: Piece, piece: Piece, value: Scalar | None
    ) -> Mapping[Parameter, Scalar] | None:
        """Return what to put into the part's formulas, if `value` lies in its fibre on `piece`.

        `piece` is the outer one, or a germ of it. With no value, only the conditions that do not
        hold the moved parameter are tested, and the part must not be by residue.
        """
        at = {} if value is None else {self.moved: value}
        for quotient, x in self._quotients(part).items():
            at[quotient] = piece.evaluate(x, at)
            if not is_whole(piece, at[quotient]):
                return None
        singular = None
        for x, signs in self.conditions(part):
            if value is None and self.moved in parameters_in(x):
                continue
            try:
                if not piece.decide_or_split(piece.evaluate(x, at), signs):
                    return None
            except Singular as reason:  # A later condition may still show that it lies outside.
                singular = reason
        if singular:
            raise singular
        return at
