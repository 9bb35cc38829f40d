"""A small linear program over scalars, by the simplex method. Its answer is checked by duality."""

from collections.abc import Sequence
from typing import NamedTuple

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.decide.piece import Piece
from occproof.errors import Undecided

Vector = Sequence[Scalar]

_FAILED = "a linear program's solution failed its check by duality"


class Vertex(NamedTuple):
    value: Scalar
    primal: Vector
    dual: Vector


def dot(x: Vector, y: Vector) -> Scalar:
    return total(a * b for a, b in zip(x, y, strict=True) if a and b)


class _Tableau:
    """Each row holds its equation's coefficients, a row of the basis's inverse, and its value."""

    def __init__(self, piece: Piece, columns: Sequence[Vector], right: Vector) -> None:
        self._piece, self._width, size = piece, len(columns), len(right)
        self.rows = [
            [*(column[i] for column in columns), *(ONE if j == i else ZERO for j in range(size)), b]
            for i, b in enumerate(right)
        ]
        self.basis = [self._width + i for i in range(size)]

    def pivot(self, i: int, j: int) -> None:
        row = self.rows[i] = [x / self.rows[i][j] for x in self.rows[i]]
        for k, other in enumerate(self.rows):
            if k != i and other[j]:
                self.rows[k] = [x - other[j] * y for x, y in zip(other, row, strict=True)]
        self.basis[i] = j

    def price(self, costs: Vector, j: int) -> Scalar:
        return dot([costs[k] for k in self.basis], [row[j] for row in self.rows])

    def climb(self, costs: Vector) -> int | None:
        """Pivot by Bland's rule, which cannot cycle. Return a column that gains without bound."""
        is_positive = self._is_positive
        while True:
            gaining = (
                j for j in range(self._width) if is_positive(costs[j] - self.price(costs, j))
            )
            if (j := next(gaining, None)) is None:
                return None
            order = sorted(range(len(self.rows)), key=self.basis.__getitem__)
            ratios = [(i, self.rows[i][-1] / x) for i in order if is_positive(x := self.rows[i][j])]
            if not ratios:
                return j
            leaving, least = ratios[0]
            for i, ratio in ratios[1:]:
                if is_positive(least - ratio):
                    leaving, least = i, ratio
            self.pivot(leaving, j)

    def _is_positive(self, x: Scalar) -> bool:
        return self._piece.decide_or_split(x, Sign.POSITIVE)

    def on_basis(self, j: int) -> list[Scalar]:
        """Return the combination of the basis's columns that gives column j."""
        found = dict(zip(self.basis, (row[j] for row in self.rows), strict=True))
        return [found.get(k, ZERO) for k in range(self._width)]


def maximum(piece: Piece, columns: Sequence[Vector], right: Vector, costs: Vector) -> Vertex | None:
    """Maximise costs · x over the x ≥ 0 that combine the columns to `right`. None is unbounded.

    The caller knows that there is such an x, that the columns span, and that `right` ≥ 0.

    >>> from occproof.decide.provers import point_at
    >>> maximum(point_at(), [[ONE], [2 * ONE]], [ONE], [ONE, 3 * ONE])
    Vertex(value=3/2, primal=[0, 1/2], dual=[3/2])
    """
    tableau, width, size = _Tableau(piece, columns, right), len(columns), len(right)
    tableau.climb([*[ZERO] * width, *[-ONE] * size])
    for i in range(size):
        if tableau.basis[i] >= width:
            row = tableau.rows[i]
            tableau.pivot(
                i, next(j for j in range(width) if piece.decide_or_split(row[j], Sign.NONZERO))
            )
    endless = tableau.climb(costs)

    def combines(x: Vector, target: Vector) -> bool:
        gaps = (dot(x, [column[i] for column in columns]) - b for i, b in enumerate(target))
        return all(piece.decide_or_split(y, Sign.NONNEGATIVE) for y in x) and not any(gaps)

    primal = tableau.on_basis(-1)
    if not combines(primal, right):
        raise Undecided(_FAILED)
    if endless is not None:
        ray = [ONE if j == endless else -x for j, x in enumerate(tableau.on_basis(endless))]
        if combines(ray, [ZERO] * size) and piece.decide_or_split(dot(ray, costs), Sign.POSITIVE):
            return None
        raise Undecided(_FAILED)
    dual = [tableau.price(costs, width + i) for i in range(size)]
    slacks = (dot(dual, column) - cost for column, cost in zip(columns, costs, strict=True))
    value = dot(primal, costs)
    if value != dot(dual, right) or not all(
        piece.decide_or_split(x, Sign.NONNEGATIVE) for x in slacks
    ):
        raise Undecided(_FAILED)
    return Vertex(value, primal, dual)
