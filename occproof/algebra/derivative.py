"""Formal partial derivatives, by the chain rule through each atom."""

from flint import fmpq

from occproof.algebra.atoms import Exp, Log, Parameter, Power, Root, log, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Scalar,
    denominator,
    numerator,
    total,
    variable,
)
from occproof.errors import Undecided


def _of_atom(piece: Assumptions, atom: Atom, by: Parameter) -> Scalar:
    """Return the derivative of an atom that depends on the parameter."""
    value = variable(atom)
    match atom:
        case Parameter():
            return ONE
        case Exp(x):
            return value * derivative(piece, x, by)
        case Log(x):
            return derivative(piece, x, by) / x
        case Root(x, degree):
            return value * derivative(piece, x, by) / (degree * x)
        case Power(base, n) if by not in parameters_in(n):
            if piece.decide_or_split(base, Sign.NONZERO):
                return n * value / base * derivative(piece, base, by)
        case Power(base, n) if piece.decide_or_split(base, Sign.POSITIVE):  # As if n were real.
            return value * derivative(piece, n * log(piece, base), by)
    raise Undecided("a formula holds a function whose derivative is not known here")


def derivative(piece: Assumptions, x: Scalar, by: Parameter) -> Scalar:
    """Return the derivative of a formula without opaque atoms, which is smooth on the piece.

    >>> from occproof.decide.provers import point_at
    >>> p = Parameter("p")
    >>> derivative(point_at(), 1 / variable(p), p) == -1 / (variable(p) * variable(p))
    True
    """
    if isinstance(x, fmpq):
        return ZERO
    if not x.den.is_one():
        above, below = numerator(x), denominator(x)
        return (derivative(piece, above, by) - x * derivative(piece, below, by)) / below
    return total(
        x.ring.scalar(x.num.derivative(i)) * _of_atom(piece, atom, by)
        for i, atom in enumerate(x.ring.atoms)
        if atom in x.atoms and by in parameters_in(variable(atom))
    )
