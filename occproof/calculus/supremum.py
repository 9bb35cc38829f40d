"""The supremum of a piecewise formula over one parameter, with the others held fixed.

Between the zeros of a part's conditions and of its formula's slope, the formula is monotone. So
the supremum is a value at such a zero, or a limit beside one or at an infinity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from flint import fmpq

from occproof.algebra.atoms import Log, Parameter, Power, Root, floor, parameters_in
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ZERO,
    Infinite,
    Scalar,
    Value,
    atoms_within,
    denominator,
    factored,
    variable,
)
from occproof.calculus.fibres import Fibres
from occproof.calculus.germ import Germ
from occproof.calculus.zeros import NoClosedZero, zeros
from occproof.decide import trust
from occproof.decide.piece import Piece, explore
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined

_MOST_LISTED = 200


class Peak(NamedTuple):
    value: Value
    place: tuple[Value, ...] = ()
    """The parameters at which it is attained, or which it is approached beside."""
    is_attained: bool = True


Objective = Callable[[Piece, Parameter], Peak | None]
"""Takes a piece and the parameter that moves. It is None, or undefined, at what does not count."""


def supremum(piece: Piece, like: Parameter, objective: Objective) -> Peak | None:
    """Return the supremum all over the piece, or None if it is over nothing."""
    trust.cite(Rule.CRITICAL_POINTS)
    fibres, best = Fibres.over(piece, like), None

    def closed(part: Piece) -> Peak | None:
        if (found := objective(part, fibres.moved)) is None or isinstance(found.value, Infinite):
            return found
        return found._replace(value=part.closed(found.value))

    for part, found in explore(fibres.whole, closed):
        if found is None or isinstance(found, Undefined):
            continue
        if fibres.is_by_residue(part):
            raise Undecided("a supremum over an integer depends on its residues")
        if (at := fibres.placed(part, piece, None)) is None:
            continue
        if isinstance(found, Undecided):
            raise found
        for peak in _Part(fibres, part, found).peaks(at):
            best = peak if best is None or _exceeds(piece, peak, best) else best
    return best


def _exceeds(piece: Piece, peak: Peak, other: Peak) -> bool:
    """Of equal values, one that is attained is the better."""
    x, y = peak.value, other.value
    if isinstance(x, Infinite) or isinstance(y, Infinite):
        x, y = (fmpq(z.value) if isinstance(z, Infinite) else ZERO for z in (x, y))
    wins_ties = peak.is_attained and not other.is_attained
    return piece.decide_or_split(x - y, Sign.NONNEGATIVE if wins_ties else Sign.POSITIVE)


class _Part(NamedTuple):
    fibres: Fibres
    part: Piece
    found: Peak

    def peaks(self, at: Mapping[Parameter, Scalar]) -> Iterator[Peak]:
        """Yield values and limits on the part's fibre. The greatest is its supremum there."""
        piece, moved = self.fibres.outer, self.fibres.moved
        if moved in self.part.values:
            yield from self._at(piece.evaluate(self.part.evaluate(variable(moved)), at))
            return
        low, high = self.part.box[moved].low, self.part.box[moved].high
        if moved.integer and low is not None and high is not None and high - low < _MOST_LISTED:
            for n in range(int(low), int(high) + 1):
                yield from self._at(fmpq(n))
            return
        for x in dict.fromkeys(map(piece.closed, self._breaks())):
            if moved.integer:
                for step in (-1, 0, 1):
                    yield from self._at(floor(piece, x) + step)
            elif values := [*self._at(x)]:
                yield from values  # The formula is continuous on its part.
            else:
                for direction in (1, -1):
                    yield from self._beside(Germ(piece, x, direction), x)
        residue = (0, 1) if moved.integer else None
        for end in Infinite:
            yield from self._beside(Germ(piece, end, residue=residue), end)

    def _breaks(self) -> Iterator[Scalar]:
        """Yield the zeros of the part's conditions, and of the slope of its formula."""
        moved = self.fibres.moved
        value = ZERO if isinstance(self.found.value, Infinite) else self.found.value
        edges = [x for x, _ in self.fibres.conditions(self.part)]
        if moved.integer:  # Between two integers, a formula may cease to have a value.
            inside = {atom for x in (value, *edges) for atom in atoms_within(x)}
            domains = [x.arguments[0] for x in inside if isinstance(x, Log | Root | Power)]
            arguments = [value, *edges, *(x for atom in inside for x in atom.arguments)]
            edges += sorted([*domains, *map(denominator, arguments)], key=repr)
        for x in edges:
            yield from self._zeros(x)
        if moved not in parameters_in(value):
            return
        for inner, slope in explore(self.part, lambda p: derivative(p, p.evaluate(value), moved)):
            if isinstance(slope, Undefined | Undecided):
                raise slope
            for x, _ in self.fibres.conditions(inner) if inner is not self.part else ():
                yield from self._zeros(x)
            for factor, _ in factored(inner.closed(slope))[1]:
                try:
                    yield from self._zeros(factor)
                except NoClosedZero:
                    if moved.integer or not inner.try_prove(factor, Sign.NONZERO):
                        raise

    def _zeros(self, x: Scalar) -> list[Scalar]:
        piece, moved = self.fibres.outer, self.fibres.moved
        if moved not in parameters_in(x):
            return []
        if parameters_in(x) - {moved, *piece.box}:
            raise Undecided("a supremum depends on a residue of another parameter")
        for atom in sorted(atoms_within(x), key=repr):
            if moved not in parameters_in(variable(atom)):
                piece.evaluate(variable(atom))  # Where the fibre is empty, it may have no value.
        return [*zeros(piece, x, moved)]

    def _evaluated(self, piece: Piece, x: Value, at: Mapping[Parameter, Scalar]) -> Value:
        return x if isinstance(x, Infinite) else piece.closed(piece.evaluate(x, at))

    def _at(self, x: Scalar) -> Iterator[Peak]:
        piece, (value, place, is_attained) = self.fibres.outer, self.found
        if (at := self.fibres.placed(self.part, piece, x)) is not None:
            own = (self._evaluated(piece, y, at) for y in place)
            yield Peak(self._evaluated(piece, value, at), (x, *own), is_attained)

    def _beside(self, germ: Germ, x: Value) -> Iterator[Peak]:
        at = self.fibres.placed(self.part, germ, germ.evaluate(variable(germ.moved)))
        if at is not None:
            value, *place = (
                germ.limit(self._evaluated(germ, y, at))
                for y in (self.found.value, *self.found.place)
            )
            yield Peak(value, (x, *place), False)
