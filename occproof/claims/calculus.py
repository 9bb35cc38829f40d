"""`diff`, `limit`, `sup` and `inf`, which read a claim's term as a function of some parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from occproof import limits
from occproof.algebra.atoms import Floor, Parameter, parameters_in
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import Infinite, Scalar, Value, atoms_within, variable
from occproof.calculus.expansion import Periodic
from occproof.calculus.fibres import Fibres
from occproof.calculus.germ import Germ
from occproof.calculus.supremum import Peak, supremum
from occproof.decide.piece import CannotNest, Piece, bounds_on, explore
from occproof.errors import Singular, Undecided, Undefined
from occproof.formulas import extended


@dataclass(frozen=True)
class Varying:
    """A term, of which the parameters `by` vary about a piece, and the others are held fixed.

    `value` and `counts` take a piece, and the parameters that stand for `by` on it.
    """

    piece: Piece
    by: Sequence[Parameter]
    value: Callable[[Piece, Sequence[Parameter]], Value]
    counts: Callable[[Piece, Sequence[Parameter]], bool]
    """Whether the point lies in the region, and meets the binder's own conditions."""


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


def _formulas_beside(f: Varying) -> Callable[[Germ], Value | None]:
    """Work the term out for all values of `by`. Return what gives it on a germ, if that counts."""
    [by] = f.by
    fibres = Fibres.over(f.piece, by)

    def value(part: Piece) -> Value | None:
        if not f.counts(part, [fibres.moved]):
            return None
        return x if isinstance(x := f.value(part, [fibres.moved]), Infinite) else part.closed(x)

    parts = [*explore(fibres.whole, value)]

    def on(germ: Germ) -> Value | None:
        for part, found in parts:
            try:
                place = fibres.placed(part, germ, germ.evaluate(variable(germ.moved)))
            except Singular:  # The parts are disjoint, so it is enough to find one that holds.
                continue
            if place is None:
                continue
            if isinstance(found, Exception):
                raise found
            if found is None or isinstance(found, Infinite):
                return found
            return germ.evaluate(found, place)
        raise Undecided("no formula was found to hold beside the point of a limit")

    return on


def partial(f: Varying) -> Scalar:
    """On an edge of the piece, the two sides are worked out apart, and must agree."""
    piece, [by] = f.piece, f.by
    is_open, value = _is_open(piece, by), _finite(f.value(piece, [by]))
    if is_open:
        return derivative(piece, piece.closed(value), by)
    germs = {side: Germ(piece, piece.evaluate(variable(by)), side) for side in (1, -1)}
    try:
        found = {
            side: f.value(germ, [germ.moved]) if f.counts(germ, [germ.moved]) else None
            for side, germ in germs.items()
        }
    except CannotNest:
        if not piece.nests:  # It is for the outermost derivative to start afresh.
            raise
        beside = _formulas_beside(f)
        found = {side: beside(germ) for side, germ in germs.items()}
    formulas = {side: germs[side].closed(_finite(x)) for side, x in found.items() if x is not None}
    if not formulas:
        raise Undefined("the parameter cannot move alone within its region")
    slopes = []
    for side, x in formulas.items():
        germ = germs[side]
        if not extended.related(piece, germ.limit(x), Sign.ZERO, value):
            raise Undefined("it jumps there")
        if isinstance(slope := germ.limit(derivative(germ, x, germ.step)), Infinite):
            raise Undefined("its slope is infinite there")
        slopes.append(side * slope)
    if not piece.decide_or_split(slopes[0] - slopes[-1], Sign.ZERO):
        raise Undefined("it has a kink there")
    return slopes[0]


def limit(f: Varying, at: Value) -> Value:
    """Every way to `at` that stays in the region must give the same limit."""
    piece, [by] = f.piece, f.by
    beside = _formulas_beside(f)

    def along(germ: Germ) -> list[Value]:
        return [] if (x := beside(germ)) is None else [germ.limit(x)]

    def by_residue(end: Infinite, residue: int, modulus: int) -> list[Value]:
        try:
            return along(Germ(piece, end, residue=(residue, modulus)))
        except Periodic as period:
            if (finer := modulus * period.modulus) > limits.RESIDUES:
                raise
            return [x for r in range(residue, finer, modulus) for x in by_residue(end, r, finer)]

    if isinstance(at, Infinite):
        found = by_residue(at, 0, 1) if by.integer else along(Germ(piece, at))
    else:
        found = [] if by.integer else [x for side in (1, -1) for x in along(Germ(piece, at, side))]
    if not found:
        raise Undefined("the parameter cannot tend to that value within its region")
    if not all(extended.related(piece, x, Sign.ZERO, found[0]) for x in found[1:]):
        raise Undefined("it swings" if by.integer else "its limits from the two sides differ")
    return found[0]


def peak(f: Varying, *, least: bool) -> Peak:
    """Return the supremum, or the infimum, over the values at which the term counts and is defined.

    Several parameters are taken one inside the other.
    """

    def over_the_rest(piece: Piece, moved: Sequence[Parameter]) -> Peak | None:
        if rest := f.by[len(moved) :]:
            return supremum(piece, rest[0], lambda part, own: over_the_rest(part, [*moved, own]))
        if not f.counts(piece, moved):
            return None
        return Peak(-f.value(piece, moved) if least else f.value(piece, moved))

    found = over_the_rest(f.piece, []) or Peak(Infinite.MINUS)
    return found._replace(value=-found.value) if least else found
