"""Polynomials in one variable z, as lists of scalars with the lowest coefficient first."""

from collections.abc import Sequence

from flint import fmpq

from occproof.algebra.algebraic import DUMMY
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Scalar,
    atoms_of,
    bounded,
    coefficients,
    factored,
    horner,
    remainder,
    variable,
)

Polynomial = Sequence[Scalar]


def convolved(f: Polynomial, g: Polynomial) -> list[Scalar]:
    """Return the product f g."""
    result: list[Scalar] = [ZERO] * (len(f) + len(g) - 1)
    for i, x in enumerate(f):
        if x:
            for j, y in enumerate(g):
                result[i + j] += x * y
    return result


def product_mod(f: Polynomial, g: Polynomial, monic: Polynomial) -> list[Scalar]:
    """Return f g modulo `monic`."""
    return [*map(bounded, remainder(convolved(f, g), monic))]


def series_mod(ratio: Polynomial, n: int, monic: Polynomial) -> tuple[list[Scalar], list[Scalar]]:
    """Return 1 + r + … + r^(n - 1) and r^n modulo `monic`, by doubling.

    >>> series_mod([ZERO, ONE], 10, [fmpq(-2), ONE])
    ([1023], [1024])
    """
    series, power = remainder([], monic), remainder([ONE], monic)
    for bit in f"{n:b}":
        series = product_mod(series, [power[0] + 1, *power[1:]], monic)
        power = product_mod(power, power, monic)
        if bit == "1":
            series = [x + y for x, y in zip(series, power, strict=True)]
            power = product_mod(power, ratio, monic)
    return series, power


def power_mod(n: int, monic: Polynomial) -> list[Scalar]:
    """Return z^n modulo `monic`."""
    return series_mod([ZERO, ONE], n, monic)[1]


def monic_factors(f: Polynomial) -> dict[tuple[Scalar, ...], int]:
    """Return the irreducible factors with their multiplicities.

    >>> monic_factors([fmpq(1), fmpq(-2), fmpq(1)])
    {(-1, 1): 2}
    """
    found = {}
    for factor, multiplicity in factored(horner(f, variable(DUMMY)))[1]:
        if DUMMY in atoms_of(factor):
            parts = coefficients(factor, DUMMY)
            found[tuple(part / parts[-1] for part in parts)] = multiplicity
    return found


def power_sums(monic: Polynomial, count: int) -> list[Scalar]:
    """Return the sums of the 0th, 1st, … powers of the roots, by Newton's identities."""
    degree = len(monic) - 1
    sums: list[Scalar] = [fmpq(degree)]
    for k in range(1, count):
        x = k * monic[degree - k] if k <= degree else ZERO
        for i in range(1, min(k - 1, degree) + 1):
            x += monic[degree - i] * sums[k - i]
        sums.append(-x)
    return sums
