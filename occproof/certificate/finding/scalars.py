"""Pass between the checker's polynomials and the engines' scalars."""

from flint import fmpq

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import (
    Scalar,
    denominator,
    numerator,
    product,
    terms_of,
    total,
    variable,
)
from occproof.certificate.formulas import polynomial
from occproof.certificate.polynomials import Poly, Ratio, symbol
from occproof.syntax.notation import text
from occproof.syntax.tree import added, is_call, walk


def as_scalar(x: Poly | Ratio) -> Scalar:
    """Return one of the checker's polynomials, or quotients, as a scalar."""
    if isinstance(x, Ratio):
        return as_scalar(x.num) / as_scalar(x.den)
    return total(
        fmpq(c.numerator, c.denominator) * product(variable(Parameter(name)) for name in monomial)
        for monomial, c in x.items()
    )


def spelt(x: Scalar) -> str:
    """Write a rational function in the checker's language, which has no sums over an index."""
    tree = to_expr(x)
    if any(is_call(node, "sum") for node in walk(tree)):
        if denominator(x) != 1:
            return f"({spelt(numerator(x))})/({spelt(denominator(x))})"
        tree = added(to_expr(c * monomial) for c, monomial in terms_of(x))
    return text(tree)


def as_poly(x: Scalar) -> Poly:
    return polynomial(spelt(x), {p.name: symbol(p.name) for p in parameters_in(x)})
