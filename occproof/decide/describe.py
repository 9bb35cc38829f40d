"""Describe a piece by statements about the declared parameters."""

from collections.abc import Collection, Sequence
from math import lcm

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import RELATIONS, Interval, Signs, times
from occproof.algebra.present import in_declared, ordered_terms, to_expr
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    RationalFunction,
    Scalar,
    atoms_within,
    monomial,
    substitute,
    total,
    variable,
)
from occproof.decide.piece import Piece
from occproof.syntax.names import without_capture
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Name, call, compare

_LONGEST_CONDITION, _MOST_CONDITIONS = 40, 3


def conditions(piece: Piece, parameters: Sequence[Parameter]) -> list[Expr]:
    """Return statements about the declared `parameters` that together describe the piece."""
    found: list[Expr] = []
    for parameter in parameters:
        name, value = Name(parameter.name), piece.evaluate(variable(parameter))
        free = parameters_in(value)
        if value == variable(parameter):
            found += _between(name, piece.box[parameter])
        elif len(free) == 1 and in_declared(value) == variable(parameter):
            [k] = free
            side = piece.box[k]
            at = [e if e is None else substitute(value, {k: e}) for e in (side.low, side.high)]
            residue = substitute(value, {k: ZERO})
            modulus = substitute(value, {k: ONE}) - residue
            found.append(compare(call("mod", name, to_expr(modulus)), "==", to_expr(residue)))
            found += _between(name, Interval(at[0], at[1], True, True))  # type: ignore[arg-type]
        else:
            found.append(compare(name, "==", to_expr(value)))
    needed = list(dict.fromkeys(piece.constraints))
    for constraint in list(needed):
        others = [other for other in needed if other != constraint]
        if piece.reshaped(constraints=others).known_by_bounds(*constraint):
            needed = others
    return [*map(without_capture, found + [_inequality(x, signs) for x, signs in needed])]


def in_brief(piece: Piece, parameters: Sequence[Parameter], known: Collection[Expr]) -> list[str]:
    """Return the short conditions of a piece that are not `known`. They hold all over it."""
    plain = piece.reshaped(constraints=[x for x in piece.constraints if not functions_in(x[0])])
    found = (text(x) for x in conditions(plain, parameters) if x not in known)
    return [words for words in found if len(words) <= _LONGEST_CONDITION][:_MOST_CONDITIONS]


def functions_in(x: Scalar) -> list[Atom]:
    """Return the atoms within `x` that move with a parameter, and are not one themselves."""
    atoms = (atom for atom in atoms_within(x) if not isinstance(atom, Parameter))
    return [atom for atom in atoms if parameters_in(variable(atom))]


def _between(name: Expr, side: Interval) -> list[Expr]:
    """Return the statement that `name` lies in an interval, or none if that is the whole line."""
    below, above = ("<=" if closed else "<" for closed in (side.low_closed, side.high_closed))
    if side.low is not None and side.high is not None:
        return [call("compare", side.low, Name(below), name, Name(above), side.high)]
    if side.low is not None:
        return [compare(name, below.replace("<", ">"), side.low)]
    return [] if side.high is None else [compare(name, above, side.high)]


def _inequality(x: Scalar, signs: Signs) -> Expr:
    """Write a constraint with its positive terms on one side and its negative ones on the other."""
    x = in_declared(x)
    terms = ordered_terms(x) if isinstance(x, RationalFunction) else [(x, {})]
    scale = lcm(*(int(c.q) for c, _ in terms))
    if next((c for c, exponents in terms if exponents), ONE) < 0:
        scale, signs = -scale, times(signs, frozenset({-1}))
    parts = [c * scale * monomial(list(e), list(e.values())) for c, e in terms]
    left = total(part for part, (c, _) in zip(parts, terms, strict=True) if c * scale > 0)
    relation = next(name for name, meaning in RELATIONS.items() if meaning == signs)
    return compare(to_expr(left), relation, to_expr(left - x * scale))
