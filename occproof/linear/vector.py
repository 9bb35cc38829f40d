"""Sparse vectors of scalars."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from occproof.algebra.scalar import ONE, ZERO, Scalar, common_multiple

K = TypeVar("K", bound=Hashable)

Row = Mapping[int, Scalar]
Matrix = Sequence[Row]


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


def times(vector: Row, matrix: Sequence[Mapping[K, Scalar]]) -> dict[K, Scalar]:
    """Return the row `vector` times `matrix`."""
    sums: dict[K, Scalar] = {}
    for i, x in vector.items():
        for j, y in matrix[i].items():
            term = x if y is ONE else x * y  # Most steps of a large model are certain.
            sums[j] = sums[j] + term if j in sums else term
    return sums if all(sums.values()) else {key: x for key, x in sums.items() if x}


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
