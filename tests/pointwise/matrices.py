"""Matrices, as tuples of rows: determinants by cofactors, and eigenvalues by mpmath."""

from fractions import Fraction
from functools import lru_cache, reduce

from pointwise.arithmetic import CLOSE, add, compared, divide, mp, multiply, real

OPERATORS = {"plus": "+", "times": "*", "scaled": "*", "power": "^"}


def total(terms):
    return reduce(add, terms, Fraction(0))


def transpose(m):
    return tuple(zip(*m, strict=True))


def plus(m, other):
    return tuple(tuple(map(add, *rows)) for rows in zip(m, other, strict=True))


def times(m, other):
    return tuple(tuple(total(map(multiply, row, x)) for x in transpose(other)) for row in m)


def scaled(c, m):
    return tuple(tuple(multiply(c, x) for x in row) for row in m)


def identity(size):
    return tuple(tuple(Fraction(i == j) for j in range(int(size))) for i in range(int(size)))


def power(m, k):
    return reduce(times, [m if k > 0 else inverse(m) for _ in range(abs(int(k)))], identity(len(m)))


def cofactor(m, i, j):
    return (-1) ** (i + j) * det([row[:j] + row[j + 1 :] for row in m[:i] + m[i + 1 :]])


def det(m):
    return total(multiply(x, cofactor(m, 0, j)) for j, x in enumerate(m[0])) if m else Fraction(1)


def inverse(m):
    indices = range(len(m))
    adjugate = tuple(tuple(cofactor(m, j, i) for j in indices) for i in indices)
    return scaled(divide(Fraction(1), det(m)), adjugate)


@lru_cache(maxsize=256)
def eigenvalues(m):
    """A repeated eigenvalue needs the extra digits."""
    with mp.workdps(120):
        return mp.eig(mp.matrix([[*map(real, row)] for row in m]), right=False)


def psd(m):
    if any(compared(m[i][j], m[j][i]) for i in range(len(m)) for j in range(i)):
        return False
    return all(mp.re(z) > -(CLOSE**2) for z in eigenvalues(m))


FUNCTIONS = {
    "list": lambda *entries: entries,
    "entry": lambda m, i, j: m[int(i) - 1][int(j) - 1],
    "trace": lambda m: total(row[i] for i, row in enumerate(m)),
    "abscissa": lambda m: max(map(mp.re, eigenvalues(m))),
    "radius": lambda m: max(map(abs, eigenvalues(m))),
    **{f.__name__: f for f in (transpose, plus, times, scaled, identity, power, det, inverse, psd)},
}
