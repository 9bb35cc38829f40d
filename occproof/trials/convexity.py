"""Whether f - (c/2) ‖d‖² is convex on a simplex. Only directions within it count."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from flint import fmpq

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total, variable
from occproof.backends.finite.analysis import Analysis
from occproof.decide import points, trust
from occproof.decide.piece import Piece, Split, explore
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.model.finding import Finding
from occproof.trials.utility import Entropic, Expression, Place, Utility

Square = Sequence[Sequence[Scalar]]

_POINTS_TRIED = 3


def is_semidefinite(piece: Piece, matrix: Square) -> bool:
    """Eliminate symmetrically: no pivot is negative, and one that is 0 has a row of zeros."""
    while matrix:
        (pivot, *row), *rest = matrix
        if piece.decide_or_split(pivot, Sign.NEGATIVE):
            return False
        if piece.decide_or_split(pivot, Sign.ZERO):
            if not all(piece.decide_or_split(x, Sign.ZERO) for x in row):
                return False
            pivot, row = ONE, [ZERO] * len(row)
        matrix = [
            [y - x * z / pivot for y, z in zip(own[1:], row, strict=True)]
            for x, own in zip(row, rest, strict=True)
        ]
    return True


def _groups(f: Expression, coordinates: Sequence[Place]) -> list[list[Place]]:
    """Put together the coordinates that f cannot tell apart."""
    named, found = set(f.places), dict[frozenset[Place], list[Place]]()
    for own in coordinates:
        found.setdefault(frozenset({own, own[:1]} & named), []).append(own)
    return list(found.values())


def _hessian(
    piece: Piece, f: Expression, groups: Sequence[Sequence[Place]]
) -> tuple[Piece, list[Parameter], Square]:
    """Return the simplex, whose last coordinate is 1 minus the others, and f's Hessian on it."""
    names = [Parameter(f"#d{i}") for i in range(len(groups) - 1)]
    shares = [*map(variable, names), 1 - total(map(variable, names))]
    simplex = piece.extended(
        dict.fromkeys(names, Interval(ZERO, ONE, True, True)),
        [(shares[-1], Sign.NONNEGATIVE)] if len(names) > 1 else [],
    )
    point = {
        place: total(
            x for x, own in zip(shares, groups, strict=True) if own[0][: len(place)] == place
        )
        for place in f.places
    }
    try:
        value = f.at(simplex, point)
        if isinstance(value, Infinite):
            raise Undefined("a utility must be finite")
        slopes = [derivative(simplex, simplex.closed(value), name) for name in names]
        return simplex, names, [[derivative(simplex, x, name) for name in names] for x in slopes]
    except Split as split:
        if not parameters_in(split.subject) & set(names):
            split.ask(piece)
        raise Undecided("convexity needs one smooth formula on the whole simplex") from None


def _everywhere(piece: Piece, simplex: Piece, names: Sequence[Parameter], matrix: Square) -> bool:
    """Return whether a matrix is semidefinite at every point of the simplex."""

    def test(part: Piece, at: dict[Parameter, Scalar] | None = None) -> bool:
        return is_semidefinite(part, [[part.evaluate(x, at) for x in row] for row in matrix])

    if not any(parameters_in(x) & set(names) for row in matrix for x in row):
        return test(piece)
    failing = [part for part, outcome in explore(simplex, test) if outcome is not True]
    for part in failing[:_POINTS_TRIED]:
        for point in islice(points.search(part), _POINTS_TRIED):
            if not test(piece, {name: point.evaluate(variable(name)) for name in names}):
                return False
    if failing:
        raise Undecided("the Hessian was neither proved semidefinite nor found not to be")
    return True


def is_convex(analysis: Analysis, f: Utility, c: Value, *, on_pairs: bool = False) -> bool:
    """Return whether f - (c/2) ‖d‖² is convex on the simplex of the states, or of the pairs.

    It is that of the pairs if f reads one, or with `on_pairs`.
    """
    piece, mdp = analysis.piece, analysis.mdp
    if isinstance(c, Infinite):
        raise Undefined("the modulus must be finite")
    if isinstance(f, Entropic):
        if f.against is not None and analysis.within(f.home).support(f.against) != set(mdp.pairs()):
            raise Undecided("the divergence is infinite on a part of the simplex")
        trust.cite(Rule.ENTROPY_CONVEXITY)
        size = len(mdp.effects if f.of_states and not on_pairs else mdp.pairs())
        flat = f.of_states and size > len(mdp.effects)
        return size == 1 or piece.decide_or_split(c - (0 if flat else 2), Sign.NONPOSITIVE)
    on_pairs = on_pairs or any(len(place) == 2 for place in f.places)
    groups = _groups(f, mdp.pairs() if on_pairs else [(state,) for state in mdp.effects])
    trust.cite(Rule.HESSIAN_TEST)
    simplex, names, hessian = _hessian(piece, f, groups)
    # Within a group f is flat. Between groups, a direction is spread evenly over each.
    if any(len(own) > 1 for own in groups) and not piece.decide_or_split(c, Sign.NONPOSITIVE):
        return False
    weights = [fmpq(1, len(own)) for own in groups]
    matrix = [[x - c * weights[-1] for x in row] for row in hessian]
    for i, row in enumerate(matrix):
        row[i] -= c * weights[i]
    return _everywhere(piece, simplex, names, matrix)


def convex(analysis: Analysis, f: Utility, c: Value) -> Finding:
    if is_convex(analysis, f, c):
        return Finding(True, "the second derivative is large enough in every direction")
    return Finding(False, "the second derivative is too small in some direction of the simplex")
