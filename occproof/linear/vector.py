"""Sparse vectors of scalars."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from flint import fmpq, fmpz

from occproof.algebra.scalar import ONE, ZERO, Scalar, common_multiple

K = TypeVar("K", bound=Hashable)

Row = Mapping[int, Scalar]
Matrix = Sequence[Row]

_LONG_BITS = 5_000


def gathered(terms: Iterable[tuple[K, Scalar]]) -> dict[K, Scalar]:
    """Add up the terms of each key, and drop the sums that are identically 0."""
    sums: dict[K, Scalar] = {}
    for key, x in terms:
        sums[key] = sums[key] + x if key in sums else x
    return sums if all(sums.values()) else {key: x for key, x in sums.items() if x}


def scaled(vector: Mapping[K, Scalar], factor: Scalar) -> dict[K, Scalar]:
    if factor == ONE:
        return dict(vector)
    return {key: x * factor for key, x in vector.items()} if factor else {}


def scaled_rows(matrix: Matrix, factor: Scalar) -> list[dict[int, Scalar]]:
    """Do `scaled` for each row. Entries that are one object, as most are, are multiplied once."""
    distinct = {id(x): x for row in matrix for x in row.values()}
    products = scaled(distinct, factor)
    return [{j: products[id(x)] for j, x in row.items()} if factor else {} for row in matrix]


def is_long(x: Scalar) -> bool:
    """Return whether this is a rational whose arithmetic costs far more than Python's own steps."""
    return isinstance(x, fmpq) and x.height_bits() > _LONG_BITS


def summed_rows(terms: Iterable[tuple[Scalar, Mapping[K, Scalar]]]) -> dict[K, Scalar]:
    """Return the sum of weight times row, without the entries that are identically 0."""
    sums: dict[K, Scalar] = {}
    for x, row in terms:
        for j, y in row.items():
            term = x if y is ONE else x * y  # Most steps of a large model are certain.
            sums[j] = sums[j] + term if j in sums else term
    return sums if all(sums.values()) else {key: x for key, x in sums.items() if x}


def times(
    vector: Row, matrix: Sequence[Mapping[K, Scalar]] | Mapping[int, Mapping[K, Scalar]]
) -> dict[K, Scalar]:
    """Return the row `vector` times `matrix`."""
    rows = [*map(matrix.__getitem__, vector)]
    scale = fmpz(1)
    if is_long(next(iter(vector.values()), ZERO)):
        # A sum of long fractions takes several long divisions, and one of integers takes none.
        for below in {x.q for row in rows for x in row.values() if isinstance(x, fmpq)}:
            scale = scale.lcm(below)
    if not 1 < scale.bit_length() <= 64:
        return summed_rows(zip(vector.values(), rows, strict=True))
    factor = fmpq(scale)
    sums = summed_rows(zip(vector.values(), (scaled(row, factor) for row in rows), strict=True))
    for j in sums:
        sums[j] /= factor
    return sums


def transposed(matrix: Matrix) -> Matrix:
    """Return the transpose of a square matrix."""
    columns: list[dict[int, Scalar]] = [{} for _ in matrix]
    for i, row in enumerate(matrix):
        for j, x in row.items():
            columns[j][i] = x
    return columns


def combined(parts: Iterable[tuple[Scalar, Mapping[K, Scalar]]]) -> dict[K, Scalar]:
    """Return the sum of weight times vector."""
    return gathered(term for weight, vector in parts for term in scaled(vector, weight).items())


@dataclass(frozen=True)
class Quotient(Generic[K]):
    """A vector over one denominator. Reducing an entry is costly, so it is done on request."""

    numerators: Mapping[K, Scalar]
    denominator: Scalar = ONE

    def __getitem__(self, key: K) -> Scalar:
        return self.numerators.get(key, ZERO) / self.denominator

    @staticmethod
    def combined(parts: Sequence[tuple[Scalar, Quotient[K]]]) -> Quotient[K]:
        """Return the sum of weight times vector, over the least common denominator."""
        parts = [(weight, part) for weight, part in parts if part.numerators]
        if len(parts) == 1 and parts[0][0] == ONE:
            return parts[0][1]
        below = common_multiple(part.denominator for _, part in parts)
        above = combined((w * (below / part.denominator), part.numerators) for w, part in parts)
        return Quotient(above, below)
