"""Matrices with finite entries. One of 1 × 1 is a number."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .leaf import Leaf
from .polynomials import ONE, ZERO, Ratio, symbol, total
from .powers import is_zero
from .rules import LARGEST, Undefined, require, spend
from .values import finite, number, whole


class Matrix(list[list[Ratio]]):
    def __init__(self, rows: Iterable[Iterable[Any]]) -> None:
        super().__init__([*map(finite, row)] for row in rows)
        spend(10 * sum(map(len, self)))
        require(len({*map(len, self)}) == 1 and self[0], "claim", "a matrix is no rectangle")

    @staticmethod
    def of(x: Any) -> Matrix:
        return x if isinstance(x, Matrix) else Matrix([[x]])

    def transpose(self) -> Matrix:
        return Matrix(zip(*self, strict=True))

    def plus(self, other: Matrix, sign: Ratio = ONE) -> Matrix:
        require((len(self), len(self[0])) == (len(other), len(other[0])), "claim", "shapes differ")
        rows = (zip(*own, strict=True) for own in zip(self, other, strict=True))
        return Matrix((total(filter(None, [x, sign * y])) for x, y in row) for row in rows)

    def times(self, other: Matrix) -> Matrix:
        for factor, rest in ((self, other), (other, self)):
            if len(factor) == len(factor[0]) == 1:
                return Matrix((factor[0][0] * x for x in row) for row in rest)
        require(len(self[0]) == len(other), "claim", "the shapes of a product do not fit")
        columns = other.transpose()
        spend(len(self) * len(other) * len(columns))
        return Matrix(
            (total(x * y for x, y in zip(row, own, strict=True) if x and y) for own in columns)
            for row in self
        )

    def trace(self) -> Ratio:
        require(len(self) == len(self[0]), "claim", "a matrix is not square")
        return total(row[i] for i, row in enumerate(self) if row[i])

    def invariants(self) -> tuple[list[Ratio], Matrix]:
        """Return the sums of the principal minors of orders 1, 2, …, and the adjugate.

        These are the elementary symmetric functions of the eigenvalues (Faddeev, LeVerrier).
        """
        adjugate, found = diagonal([ONE] * len(self)), list[Ratio]()
        while True:
            product = self.times(adjugate)
            found.append(product.trace() / number(len(found) + 1))
            if len(found) == len(self):
                return found, adjugate
            adjugate = diagonal(found[-1:] * len(self)).plus(product, ZERO - ONE)

    def power(self, leaf: Leaf, k: int) -> Matrix:
        require(abs(k) <= LARGEST, "size", f"an exponent is past {LARGEST}")
        base, found = self, diagonal([ONE] * len(self))
        if k < 0:
            (*_, det), adjugate = self.invariants()
            if is_zero(leaf, det):
                raise Undefined("the matrix is singular")
            base = adjugate.times(Matrix.of(ONE / det))
        for _ in range(abs(k)):
            found = found.times(base)
        return found

    def equals(self, leaf: Leaf, other: Matrix) -> bool:
        return all(is_zero(leaf, x) for row in self.plus(other, ZERO - ONE) for x in row)

    def is_semidefinite(self, leaf: Leaf) -> bool:
        """The eigenvalues are real, so none is negative just if no invariant is."""
        return self.equals(leaf, self.transpose()) and all(
            leaf.holds(x, ">=") for x in self.invariants()[0]
        )

    def abscissa_sign(self, leaf: Leaf, level: Ratio) -> int:
        """Compare the greatest real part of an eigenvalue with a level, by Hurwitz's criterion.

        It is below level + ε just if the leading minors of the Hurwitz matrix are positive. For
        every small ε > 0, a minor has the sign of its lowest term in ε.
        """
        size, found = len(self), -1
        shifted = diagonal([level + Ratio(symbol("#ε"))] * size).plus(self, ZERO - ONE)
        c = dict(enumerate([ONE, *shifted.invariants()[0]]))
        for n in range(1, size + 1):
            hurwitz = Matrix((c.get(2 * j - i + 1, ZERO) for j in range(n)) for i in range(n))
            minor = hurwitz.invariants()[0][-1]
            terms = enumerate(Ratio(x, minor.den) for x in minor.num.in_powers_of("#ε"))
            k, lowest = next(((k, x) for k, x in terms if leaf.holds(x, "!=")), (0, ZERO))
            if not leaf.holds(lowest, ">"):
                return 1
            found = 0 if k else found
        return found

    def entry(self, row: Any, column: Any) -> Ratio:
        i, j = whole(row), whole(column)
        if not (0 < i <= len(self) and 0 < j <= len(self[0])):
            raise Undefined("the matrix has no such entry")
        return self[i - 1][j - 1]


def diagonal(entries: list[Any]) -> Matrix:
    require(len(entries) ** 2 <= 10 * LARGEST, "size", "a matrix is too large")
    size = range(len(entries))
    return Matrix((entries[i] if i == j else ZERO for j in size) for i in size)


OF_MATRIX: dict[str, Callable[[Leaf, Matrix], Ratio | bool | Matrix]] = {
    "transpose": lambda _, x: x.transpose(),
    "inverse": lambda leaf, x: x.power(leaf, -1),
    "det": lambda _, x: x.invariants()[0][-1],
    "trace": lambda _, x: x.trace(),
    "psd": lambda leaf, x: x.is_semidefinite(leaf),
}
