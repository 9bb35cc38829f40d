"""Small matrices of scalars, kept whole, by rows."""

from collections.abc import Iterable
from typing import Any

from flint import fmpq, fmpq_mat

from occproof.algebra.scalar import ONE, ZERO, Scalar, bounded, total
from occproof.linear import series
from occproof.linear.solve import solve_square
from occproof.linear.vector import Matrix, gathered

Dense = tuple[tuple[Scalar, ...], ...]


def by_rows(rows: Iterable[Iterable[Scalar]]) -> Dense:
    return tuple(map(tuple, rows))


def identity(size: int) -> Dense:
    return by_rows((ONE if i == j else ZERO for j in range(size)) for i in range(size))


def transpose(matrix: Dense) -> Dense:
    return by_rows(zip(*matrix, strict=True))


def trace(matrix: Dense) -> Scalar:
    return total(row[i] for i, row in enumerate(matrix))


def added(first: Dense, second: Dense) -> Dense:
    pairs = (zip(*rows, strict=True) for rows in zip(first, second, strict=True))
    return by_rows((x + y for x, y in row) for row in pairs)


def scaled(matrix: Dense, factor: Scalar) -> Dense:
    return by_rows((bounded(factor * x) for x in row) for row in matrix)


def product(first: Dense, second: Dense) -> Dense:
    """Return first · second. A 1 × 1 matrix is a number, and scales the other."""
    if len(first) == len(first[0]) == 1:
        return scaled(second, first[0][0])
    if len(second) == len(second[0]) == 1:
        return scaled(first, second[0][0])
    columns = transpose(second)
    return by_rows(
        (bounded(total(x * y for x, y in zip(row, z, strict=True) if x and y)) for z in columns)
        for row in first
    )


def _sparse(matrix: Dense) -> Matrix:
    return [gathered(enumerate(row)) for row in matrix]


def power(matrix: Dense, exponent: Scalar) -> Dense:
    """Return a power, for an integer exponent that is at least 0 and may be symbolic."""
    runs = series.run(_sparse(matrix), ONE, _sparse(identity(len(matrix))), exponent)
    return by_rows((row.get(j, ZERO) for j in range(len(matrix))) for _, row in runs)


def characteristic(matrix: Dense) -> list[Scalar]:
    """Return the coefficients of det(zI - M), lowest first, by Faddeev and LeVerrier.

    >>> characteristic(((ONE, ONE), (ONE, ZERO)))
    [-1, -1, 1]
    """
    if all(isinstance(x, fmpq) for row in matrix for x in row):
        rational: Any = matrix
        return list(fmpq_mat(rational).charpoly().coeffs())
    found: list[Scalar] = [ONE]
    unit = step = identity(len(matrix))
    for k in range(1, len(matrix) + 1):
        step = product(matrix, step)
        found.append(-trace(step) / k)
        step = added(step, scaled(unit, found[-1]))
    return found[::-1]


def determinant(matrix: Dense) -> Scalar:
    constant = characteristic(matrix)[0]
    return -constant if len(matrix) % 2 else constant


def inverse(matrix: Dense) -> Dense:
    """Return the inverse, checked, of a matrix that is nonsingular all over the piece."""
    rows, size = _sparse(matrix), len(matrix)
    columns = [solve_square(rows, unit) for unit in identity(size)]
    return by_rows((column[i] for column in columns) for i in range(size))
