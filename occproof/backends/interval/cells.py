"""Measures on the line: point masses, and a density that is a polynomial on each of some cells."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeVar

from occproof import limits
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    atoms_of,
    coefficients,
    collect,
    denominator,
    factored,
    horner,
    substitute,
    total,
    variable,
)
from occproof.calculus.index import Axis, Varies
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undecided
from occproof.formulas import extended
from occproof.linear.vector import combined

T = TypeVar("T")

S, A, Y = Parameter("#s"), Parameter("#a"), Parameter("#y")
"""The state, the action and the next state."""

_MOST_CUTS = 12


def less(piece: Piece, x: Value, y: Value) -> bool:
    return extended.related(piece, x, Sign.NEGATIVE, y)


class Range(NamedTuple):
    low: Value
    high: Value
    low_closed: bool = False
    high_closed: bool = False

    def contains(self, piece: Piece, x: Value) -> bool:
        above, below = (
            Sign.NONNEGATIVE if c else Sign.POSITIVE for c in (self.low_closed, self.high_closed)
        )
        related = extended.related
        return related(piece, x, above, self.low) and related(piece, self.high, below, x)

    def axis(self, piece: Piece, parameter: Parameter) -> Axis:
        """Return the piece with a parameter that runs through this range, which is not empty."""
        x = variable(parameter)
        ends = [(1, self.low, self.low_closed), (-1, self.high, self.high_closed)]
        conditions = [
            (side * (x - end), Sign.NONNEGATIVE if closed else Sign.POSITIVE)
            for side, end, closed in ends
            if not isinstance(end, Infinite)
        ]
        match piece.extended({parameter: Interval()}).narrowed(conditions):
            case [inner] if inner.values == piece.values:
                return Axis(piece, inner, parameter)
        raise Undecided("an interval could not be set up")


class Cell(NamedTuple):
    """A polynomial on an open interval that is not empty."""

    low: Value
    high: Value
    density: Scalar

    def clipped(self, piece: Piece, low: Value, high: Value) -> list[Cell]:
        low = low if less(piece, self.low, low) else self.low
        high = high if less(piece, high, self.high) else self.high
        return [Cell(low, high, self.density)] if less(piece, low, high) else []

    def beside(self, piece: Piece, x: Value, side: int) -> bool:
        """Return whether the points just to one side of x are in the cell."""
        return Range(self.low, self.high, side > 0, side < 0).contains(piece, x)

    def integral(self, over: Parameter) -> Scalar:
        if isinstance(self.low, Infinite) or isinstance(self.high, Infinite):
            raise Undecided("a polynomial density does not vanish on an unbounded interval")
        parts = [ZERO, *(c / k for k, c in enumerate(coefficients(self.density, over), 1))]
        return horner(parts, self.high) - horner(parts, self.low)


def polynomial(x: Scalar, *variables: Parameter) -> Scalar:
    """Return `x`, which must be a polynomial in these variables."""
    others = [denominator(x), *(variable(atom) for atom in atoms_of(x) if atom not in variables)]
    if any(parameters_in(y) & set(variables) for y in others):
        raise Undecided("a density or a move is not a piecewise polynomial")
    return x


def is_zero(piece: Piece, x: Scalar) -> bool:
    """Return whether a polynomial in the state and the action is 0."""
    return all(piece.decide_or_split(c, Sign.ZERO) for c in collect(x, [S, A]).values())


def along(
    piece: Piece,
    f: Callable[[Piece, Scalar], T],
    over: Parameter,
    low: Value,
    high: Value,
    cuts: int = _MOST_CUTS,
) -> list[tuple[Value, Value, T]]:
    """Return the formulas of `f` between `low` and `high`, cut wherever they change."""
    axis = Range(low, high).axis(piece, over)
    try:
        with axis.uniformly():
            return [(low, high, f(axis.inner, axis.variable))]
    except Varies as change:
        for factor, k in factored(change.subject)[1] if cuts else ():
            line = coefficients(factor, over)
            if (
                k < 0
                or len(line) != 2
                or any(map(axis.moves, line))
                or piece.decide_or_split(line[1], Sign.ZERO)
            ):
                continue
            if Range(low, high).contains(piece, cut := -line[0] / line[1]):
                sides = ((low, cut), (cut, high))
                return [x for a, b in sides for x in along(piece, f, over, a, b, cuts - 1)]
    raise Undecided("a formula changes its form at a point that could not be found")


def cells_of(
    piece: Piece, f: Callable[[Piece, Scalar], Scalar], over: Parameter, low: Value, high: Value
) -> list[Cell]:
    found = along(piece, lambda p, x: polynomial(p.closed(f(p, x)), over), over, low, high)
    return [Cell(*cell) for cell in found if cell[2]]


def in_order(piece: Piece, points: Iterable[Value]) -> list[Value]:
    """Return the distinct points, sorted."""
    found: list[Value] = []
    for x in dict.fromkeys(points):
        i = len(found)
        while i and less(piece, x, found[i - 1]):
            i -= 1
        if not i or less(piece, found[i - 1], x):
            found.insert(i, x)
    if len(found) > limits.CELLS:
        raise TooLarge(f"a measure has more than the limit of {limits.CELLS} cells or point masses")
    return found


def grid(piece: Piece, cells: Iterable[Cell]) -> list[tuple[Value, Value]]:
    return list(pairwise(in_order(piece, (end for cell in cells for end in cell[:2]))))


def density_from(piece: Piece, cells: Iterable[Cell], low: Value) -> Scalar:
    """Return the sum of the polynomials just above `low`."""
    return total(cell.density for cell in cells if cell.beside(piece, low, 1))


def added_up(piece: Piece, cells: Sequence[Cell]) -> list[Cell]:
    """Return the same density on disjoint cells, in order, on none of which it is 0."""
    found: list[Cell] = []
    for low, high in grid(piece, cells):
        if not is_zero(piece, x := density_from(piece, cells, low)):
            joins = found and found[-1].high == low and found[-1].density == x
            found.append(Cell(found.pop().low if joins else low, high, x))
    return found


@dataclass(frozen=True)
class Spread:
    """A measure on the states. Its densities are in `S`."""

    atoms: Sequence[tuple[Scalar, Scalar]] = ()
    """Places and masses."""
    cells: Sequence[Cell] = ()

    def __bool__(self) -> bool:
        return bool(self.atoms or self.cells)

    def __add__(self, other: Spread) -> Spread:
        return Spread([*self.atoms, *other.atoms], [*self.cells, *other.cells])

    def scaled(self, factor: Scalar) -> Spread:
        cells = [cell._replace(density=cell.density * factor) for cell in self.cells]
        return Spread([(x, mass * factor) for x, mass in self.atoms], cells) if factor else Spread()

    def atom(self, piece: Piece, place: Value) -> Scalar:
        return total(mass for x, mass in self.atoms if extended.related(piece, x, Sign.ZERO, place))

    def density(self, piece: Piece, x: Scalar, side: int) -> Scalar:
        """Return the limit of the density from one side."""
        return total(substitute(c.density, {S: x}) for c in self.cells if c.beside(piece, x, side))

    def mass(self) -> Scalar:
        return total([*(mass for _, mass in self.atoms), *(c.integral(S) for c in self.cells)])

    def within(self, piece: Piece, span: Range) -> Spread:
        cells = [part for cell in self.cells for part in cell.clipped(piece, span.low, span.high)]
        return Spread([atom for atom in self.atoms if span.contains(piece, atom[0])], cells)

    def tidied(self, piece: Piece) -> Spread:
        """Return the same measure with distinct places and disjoint cells, none of them null."""
        places = [
            x for x in in_order(piece, (x for x, _ in self.atoms)) if not isinstance(x, Infinite)
        ]
        atoms = [
            (x, mass)
            for x in places
            if not piece.decide_or_split(mass := self.atom(piece, x), Sign.ZERO)
        ]
        return Spread(atoms, added_up(piece, self.cells))


def dependence(piece: Piece, spreads: Sequence[Spread]) -> list[Scalar] | None:
    """Return weights that make the last measure from the others, which are independent."""
    places = in_order(piece, (x for spread in spreads for x, _ in spread.atoms))
    lows = [low for low, _ in grid(piece, [cell for spread in spreads for cell in spread.cells])]
    pivots: list[tuple[object, dict[object, Scalar]]] = []
    for number, spread in enumerate(spreads):
        # Beside its coordinates, a row records under each measure's number how much of it is in it.
        row: dict[object, Scalar] = {("at", i): spread.atom(piece, x) for i, x in enumerate(places)}
        for i, low in enumerate(lows):
            parts = coefficients(density_from(piece, spread.cells, low), S)
            row |= {(i, k): c for k, c in enumerate(parts)}
        row[number] = ONE
        for key, other in pivots:
            row = combined([(ONE, row), (-row.get(key, ZERO) / other[key], other)])
        live = (
            key
            for key, x in row.items()
            if isinstance(key, tuple) and not piece.decide_or_split(x, Sign.ZERO)
        )
        if (pivot := next(live, None)) is None:
            weights = [-row.get(i, ZERO) for i in range(number)]
            rest = sum((x.scaled(-w) for w, x in zip(weights, spreads, strict=False)), spread)
            if number < len(spreads) - 1 or rest.tidied(piece):
                raise Undecided("a relation between measures failed its check")
            return weights
        pivots.append((pivot, row))
    return None
