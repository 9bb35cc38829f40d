"""Points at which an inequality in exp, log and powers is likely to fail. Each is only a guess."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial

from flint import fmpq

from occproof.algebra.atoms import (
    Parameter,
    floor,
    parameters_in,
)
from occproof.algebra.interval import Interval, Signs
from occproof.algebra.scalar import (
    Infinite,
    Scalar,
    factored,
    variable,
)
from occproof.calculus.germ import Germ
from occproof.calculus.monotone import (
    MOST_TARGETS,
    is_transcendental,
    is_within_reach,
    slopes_along,
    with_positive_bases,
)
from occproof.calculus.zeros import zeros
from occproof.decide.grid import grid
from occproof.decide.piece import Piece, explore
from occproof.decide.provers import QUICK
from occproof.errors import Undecided

_FAR = [fmpq(10) ** 2**k for k in range(1, 11)]


def telling_points(piece: Piece) -> Iterator[Piece]:
    """Yield points of the piece at which a transcendental constraint turns, or is near an end.

    Where it or its slope is 0, a strict inequality fails if it is tight. One parameter moves, and
    the rest are simple.
    """
    for constraint, signs in piece.constraints[::-1][:MOST_TARGETS]:
        f = with_positive_bases(piece, constraint)
        if not is_transcendental(f) or not is_within_reach(piece, f):
            continue
        for x in (p for p in piece.box if p in parameters_in(f)):
            rest = next(grid(piece.box, [p for p in piece.box if p != x]))
            for place in _telling_places(f, signs, x, piece.box[x], rest):
                yield from piece.point_with({**rest, x: place})


def _telling_places(
    f: Scalar, signs: Signs, x: Parameter, side: Interval, rest: Mapping[Parameter, Scalar]
) -> Iterator[Scalar]:
    """Yield such values of `x`. An integer is read as a real, and then rounded both ways."""
    real = Parameter(x.name)

    def found(
        line: Piece, places: Callable[[Piece, Scalar, Parameter], list[Scalar]]
    ) -> list[Scalar]:
        own = places(line, line.evaluate(f, {x: variable(real)}), real)
        return [floor(line, y) + up for y in own for up in (0, 1)] if x.integer else own

    for places in (_level_places, partial(_outer_places, signs=signs)):
        for _, own in explore(Piece(QUICK, {real: side}, rest), partial(found, places=places)):
            yield from [] if isinstance(own, Exception) else own


def _outer_places(line: Piece, f: Scalar, x: Parameter, signs: Signs) -> list[Scalar]:
    """Return values that close in on each end of the range, near which `f` has one of the signs."""
    places: list[Scalar] = []
    if x not in line.box:
        return places
    for end, inwards in ((line.box[x].low, 1), (line.box[x].high, -1)):
        germ = Germ(line, Infinite(-inwards) if end is None else end, inwards)
        with suppress(Undecided):
            beside = germ.evaluate(f, {x: germ.evaluate(variable(germ.moved))})
            if germ.decide_or_split(beside, signs):
                places += [-inwards * y if end is None else end + inwards / y for y in _FAR]
    return places


def _level_places(line: Piece, f: Scalar, x: Parameter) -> list[Scalar]:
    """Return the zeros that have a closed form, of `f` and of its slopes."""
    places: list[Scalar] = []
    for y in (f, *slopes_along(line, f, x).values()):
        for factor, _ in factored(y)[1]:
            with suppress(Undecided):
                places += [line.closed(place) for place in zeros(line, factor, x)]
    return [*dict.fromkeys(places)]
