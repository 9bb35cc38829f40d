"""The greatest real part, and the greatest modulus, of a matrix's eigenvalues.

Each comes from a *dominant* root: a real one, with no other root to its right. The means of two
eigenvalues have the greatest real part as theirs, and the products of two have the square of the
greatest modulus. A dominant root is at most x just if no Taylor coefficient at x is negative.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import parameters_in, power
from occproof.algebra.interval import Sign, Signs
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Infinite,
    Scalar,
    Value,
    horner,
    raised,
    total,
)
from occproof.calculus.zeros import NoClosedZero, polynomial_zeros
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear import dense
from occproof.linear.polynomials import Polynomial, monic_factors, power_sums

_HALF = fmpq(1, 2)


def _with_power_sums(sums: Sequence[Scalar]) -> Polynomial:
    """Return the monic polynomial whose roots have these sums of 1st, 2nd, … powers."""
    found: list[Scalar] = [ONE]
    for k in range(1, len(sums) + 1):
        found.append(-total(x * y for x, y in zip(sums, found[::-1], strict=False)) / k)
    return found[::-1]


def _of_pairs(monic: Polynomial, *, multiplied: bool) -> Polynomial:
    """Return the polynomial whose roots are the means, or the products, of roots i ≤ j.

    >>> _of_pairs([ONE, ZERO, ONE], multiplied=True)  # i·i, -i·-i and i·-i.
    [-1, -1, 1, 1]
    """
    if len(monic) - 1 > limits.EIGENVALUE_DEGREE:
        raise TooLarge(f"an eigenvalue has a degree past the limit of {limits.EIGENVALUE_DEGREE}")
    count = comb(len(monic), 2)
    sums = power_sums(monic, 2 * count + 1 if multiplied else count + 1)

    def of_order(k: int) -> Scalar:
        if multiplied:
            return (sums[k] * sums[k] + sums[2 * k]) / 2
        ordered = total(comb(k, j) * sums[j] * sums[k - j] for j in range(k + 1))
        return (ordered * raised(_HALF, k) + sums[k]) / 2

    return _with_power_sums([*map(of_order, range(1, count + 1))])


def _taylor(monic: Polynomial, x: Scalar) -> Iterator[Scalar]:
    for k in range(len(monic) - 1):
        yield horner([comb(j, k) * c for j, c in enumerate(monic) if j >= k], x)


@dataclass(frozen=True)
class Extreme:
    """The dominant root of a product of monic polynomials, or if `is_root`, its square root."""

    factors: tuple[tuple[Scalar, ...], ...]
    is_root: bool = False

    @classmethod
    def of(cls, piece: Assumptions, matrix: dense.Dense, *, modulus: bool) -> Extreme:
        """Return the spectral radius if `modulus`, and otherwise the spectral abscissa."""
        trust.cite(Rule.DOMINANT_ROOT)
        own = monic_factors([*map(piece.closed, dense.characteristic(matrix))])
        factors = (g for f in own for g in monic_factors(_of_pairs(f, multiplied=modulus)))
        return cls(tuple(sorted(dict.fromkeys(factors), key=len)), modulus)

    @property
    def has_constant_value(self) -> bool:
        """Whether `value` is a constant, and can be found."""
        return all(
            isinstance(x, fmpq) or (len(f) <= 3 and not parameters_in(x))
            for f in self.factors
            for x in f
        )

    def value(self, piece: Assumptions) -> Scalar:
        try:
            roots = [x for f in self.factors for x in polynomial_zeros(piece, list(f))[-1:]]
        except NoClosedZero:
            raise Undecided(
                "an eigenvalue has no closed form. Compare abscissa(M) or radius(M) itself with a "
                "number, or fix the parameters of M"
            ) from None
        if not roots:
            raise Undecided("a part of the region seems to be empty, but that could not be proved")
        best = roots[0]
        for x in roots[1:]:
            best = best if piece.decide_or_split(best - x, Sign.NONNEGATIVE) else x
        return power(piece, best, _HALF) if self.is_root else best

    def related(self, piece: Assumptions, signs: Signs, x: Value) -> bool:
        """Return whether the sign of this number minus `x` is among `signs`."""
        if isinstance(x, Infinite):
            return -x.value in signs
        if self.is_root and piece.decide_or_split(x, Sign.NEGATIVE):
            return 1 in signs
        at = x * x if self.is_root else x

        def all_are(wanted: Signs) -> bool:
            own = (c for f in self.factors for c in _taylor(f, at))
            return all(piece.decide_or_split(c, wanted) for c in own)

        if (0 in signs) != (1 in signs) and not all_are(Sign.NONNEGATIVE):
            return 1 in signs
        is_below = (0 in signs) != (-1 in signs) and all_are(Sign.POSITIVE)
        return (-1 if is_below else 0) in signs


def is_semidefinite(piece: Assumptions, symmetric: dense.Dense) -> bool:
    """Return whether no eigenvalue is negative. All are real, so the greatest one is dominant."""
    trust.cite(Rule.DOMINANT_ROOT)
    opposite = dense.characteristic(dense.scaled(symmetric, -ONE))
    factors = monic_factors([*map(piece.closed, opposite)])
    return Extreme(tuple(sorted(factors, key=len))).related(piece, Sign.NONPOSITIVE, ZERO)
