"""z^n modulo a polynomial, for symbolic n, as a combination of terms n^i λ^n.

Its roots are eigenvalues of a substochastic matrix, so none lies outside the unit disc.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flint import fmpq

from occproof import limits
from occproof.algebra.algebraic import DUMMY
from occproof.algebra.atoms import floor, power
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Scalar,
    horner,
    raised,
    remainder,
    terms_of,
    total,
    variable,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.linear.polynomials import (
    Polynomial,
    convolved,
    monic_factors,
    power_mod,
    power_sums,
    product_mod,
)
from occproof.linear.solve import solve_square
from occproof.syntax.tree import Expr, call

_FAILED = "the eigenvalues of a chain failed their check by substitution"


@dataclass(frozen=True)
class PowerSum(Atom):
    """The sum of λ^exponent over the roots λ of a monic polynomial, with their multiplicities."""

    polynomial: tuple[Scalar, ...]
    exponent: Scalar

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.exponent, *self.polynomial

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return _power_sum(piece, arguments[1:], arguments[0])

    def bounds(self, piece: Assumptions) -> Interval:
        trust.cite(Rule.SPECTRAL_RADIUS)
        degree = fmpq(len(self.polynomial) - 1)
        inside = piece.known_by_bounds(self.exponent, Sign.NONNEGATIVE)
        return Interval(-degree, degree, True, True) if inside else Interval()

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        z = variable(DUMMY)
        term = call("^", write(z), write(self.exponent))
        return call("rootsum", term, write(z), write(horner(self.polynomial, z)))


def _dot(xs: Sequence[Scalar], ys: Sequence[Scalar]) -> Scalar:
    return total(x * y for x, y in zip(xs, ys, strict=True))


def _checked_factors(monic: Polynomial) -> dict[tuple[Scalar, ...], int]:
    """Return the monic factors with their multiplicities, once they were multiplied back."""
    factors = monic_factors(monic)
    whole: list[Scalar] = [ONE]
    for f, multiplicity in factors.items():
        for _ in range(multiplicity):
            whole = convolved(whole, f)
    if whole != list(monic):
        raise Undecided(_FAILED)
    return factors


def _checked_power_sums(f: Polynomial, count: int) -> list[Scalar]:
    """Return the first sums p(k) of powers of roots, once put into f′ = f Σ p(k)/z^(k + 1)."""
    sums = power_sums(f, count)
    slope = [k * f[k] for k in reversed(range(len(f)))]
    if convolved(f[::-1], sums)[:count] != [*slope, *[ZERO] * count][:count]:
        raise Undecided(_FAILED)
    return sums


def _power_sum(piece: Assumptions, f: Polynomial, n: Scalar) -> Scalar:
    """Return the sum of λ^n over the roots of `f`, in elementary terms where that is possible."""
    degree = len(f) - 1
    if degree == 1:
        return power(piece, -f[0], n)
    if isinstance(n, fmpq):
        if n < 0 or n.q != 1:
            raise Undecided("a sum over roots is known only for exponents that count steps")
        return _dot(power_mod(int(n), f), _checked_power_sums(f, degree))
    if period := _period(f):
        # Here z^p is a constant, so each residue of n has a formula of its own.
        rounds = floor(piece, n / period)
        if isinstance(rest := n - period * rounds, fmpq):
            return power(piece, power_mod(period, f)[0], rounds) * _power_sum(piece, f, rest)
    if degree == 2 and piece.try_prove(gap := f[1] * f[1] / 4 - f[0], Sign.POSITIVE):
        root = power(piece, gap, fmpq(1, 2))
        return power(piece, root - f[1] / 2, n) + power(piece, -root - f[1] / 2, n)
    # Write the exponent as m + j with 0 ≤ j < degree, so that the atoms are independent.
    shift = int(sum(c for c, term in terms_of(n) if term == 1))
    if not piece.known_by_bounds(n - shift, Sign.NONNEGATIVE) or (
        shift < 0 and not piece.known_by_bounds(f[0], Sign.NONZERO)
    ):
        return variable(PowerSum(tuple(f), n))
    weights = power_mod(max(shift, 0), f)
    for _ in range(-shift):
        weights = product_mod(weights, [-c / f[0] for c in f[1:]], f)
    return _dot(weights, [variable(PowerSum(tuple(f), n - shift + j)) for j in range(degree)])


def _period(f: Polynomial) -> int | None:
    """Return the least p for which z^p is constant modulo `f`, if it is small."""
    residue: list[Scalar] = [ZERO, ONE]
    for p in range(2, min(4 * len(f), limits.RESIDUES)):
        residue = remainder([ZERO, *residue], f)
        if not any(residue[1:]):
            return p
    return None


def closed_power(piece: Assumptions, monic: Polynomial, n: Scalar) -> list[Scalar]:
    """Return the coefficients of z^n modulo `monic`, for an integer n ≥ 0."""
    factors = _checked_factors(monic)
    zeros = factors.pop((ZERO, ONE), 0)
    for small in range(zeros):
        if piece.decide_or_split(n - small, Sign.ZERO):
            return power_mod(small, monic)
    if isinstance(n, fmpq):
        return power_mod(int(n), monic)
    # From here z^n is z^zeros times z^(n - zeros), modulo the factor without the zero roots.
    m, n = monic[zeros:], n - zeros
    degree = len(m) - 1
    if not degree:
        return [ZERO] * zeros
    # The top coefficient h(t) of z^t modulo m has the recurrence of m, as has each t^i Σ λ^(t + j).
    # So a combination of those that starts 0, …, 0, 1 is h, wherever its weights are defined.
    basis = [(f, i, j) for f, e in factors.items() for i in range(e) for j in range(len(f) - 1)]
    sums = {f: _checked_power_sums(f, degree + len(f)) for f in factors}
    rows = [{k: t**i * sums[f][t + j] for k, (f, i, j) in enumerate(basis)} for t in range(degree)]
    weights = solve_square(rows, [*[ZERO] * (degree - 1), ONE])
    if piece.decide_or_split(weights.denominator, Sign.ZERO):
        raise Undecided("eigenvalues meet under a condition that cannot be solved for a parameter")
    at_n = {f: [_power_sum(piece, f, n + j) for j in range(degree + len(f) - 2)] for f in factors}
    h = [
        total(
            weights.numerators[k] * raised(n + t, i) * at_n[f][t + j]
            for k, (f, i, j) in enumerate(basis)
        )
        for t in range(degree)
    ]
    shifted = [_dot(m[j + 1 :], h[: degree - j]) / weights.denominator for j in range(degree)]
    return [*[ZERO] * zeros, *shifted]
