"""`diff`: the partial derivative of a claim's term, from its closed form."""

from __future__ import annotations

from collections.abc import Callable

from occproof.algebra.atoms import Floor, Parameter, parameters_in
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import Infinite, Scalar, Value, atoms_within, variable
from occproof.calculus.germ import Germ
from occproof.decide.piece import Piece, bounds_on
from occproof.errors import Undefined

Function = Callable[[Piece, Parameter], Value]
"""The term on a piece, where another parameter stands for the one that is varied."""


def _finite(x: Value) -> Scalar:
    if isinstance(x, Infinite):
        raise Undefined("an infinite value has no derivative")
    return x


def _is_open(piece: Piece, by: Parameter) -> bool:
    """Return whether each point can move a little along `by`, alone, and stay in the piece."""
    if by not in piece.box or not piece.nests:
        return False
    if any(by in parameters_in(piece.evaluate(x)) for x in piece.values.values()):
        return False
    edges = [
        *bounds_on(variable(by), piece.box[by]),
        *(c for c in piece.constraints if by in parameters_in(c[0])),
    ]
    jumps = any(isinstance(atom, Floor) for x, _ in edges for atom in atoms_within(x))
    return not jumps and not any(
        piece.decide_or_split(x, Sign.ZERO) for x, signs in edges if 0 in signs
    )


def partial(piece: Piece, f: Function, by: Parameter, is_allowed: Callable[[Germ], bool]) -> Scalar:
    """On an edge of the piece, the two sides are worked out apart, and must agree."""
    is_open, value = _is_open(piece, by), _finite(f(piece, by))
    if is_open:
        return derivative(piece, piece.closed(value), by)
    germs = {side: Germ(piece, piece.evaluate(variable(by)), side) for side in (1, -1)}
    formulas = {
        side: germ.closed(_finite(f(germ, germ.moved)))
        for side, germ in germs.items()
        if is_allowed(germ)
    }
    if not formulas:
        raise Undefined("the parameter cannot move alone within its region")
    slopes = []
    for side, x in formulas.items():
        germ = germs[side]
        if (beside := germ.limit(x)) is None or not piece.decide_or_split(
            beside - value, Sign.ZERO
        ):
            raise Undefined("it jumps there")
        if (slope := germ.limit(derivative(germ, x, germ.small))) is None:
            raise Undefined("its slope is infinite there")
        slopes.append(side * slope)
    if not piece.decide_or_split(slopes[0] - slopes[-1], Sign.ZERO):
        raise Undefined("it has a kink there")
    return slopes[0]
