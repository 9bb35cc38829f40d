"""The value of a checked matrix on one piece, and of the functions that take one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product
from typing import TypeGuard

from flint import fmpq

from occproof.algebra.atoms import is_whole
from occproof.algebra.interval import RELATIONS, Sign, times
from occproof.algebra.scalar import ONE, Scalar, Value
from occproof.claims.shapes import is_matrix
from occproof.errors import Undefined, shortened
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator, Evidence
from occproof.linear import dense
from occproof.linear.dense import Dense
from occproof.linear.eigenvalues import Extreme, is_semidefinite
from occproof.syntax.notation import text
from occproof.syntax.tree import ENTRY, Call, Expr, Name, call, is_call, rows_of

_SIDES = "the left side", "the right side"


def is_extreme(expr: Expr) -> TypeGuard[Call]:
    return is_call(expr, "abscissa") or is_call(expr, "radius")


@dataclass(frozen=True)
class Matrices:
    """Leaves the entries, and all other numbers, to `values`."""

    values: Evaluator
    within: Callable[[Expr], Matrices]
    """Returns the same for a variant of the MDP."""

    def __call__(self, expr: Expr) -> Dense:
        """Return a matrix, or a number as a 1 × 1 matrix. Every entry must be finite."""
        if not isinstance(expr, Call) or not is_matrix(expr):
            return ((self.values.finite(call("*", expr) if is_call(expr, "inv") else expr),),)
        match expr.head, expr.args:
            case "+", terms:
                return reduce(dense.added, map(self, terms))
            case "neg", (subject,):
                return dense.scaled(self(subject), -ONE)
            case "*", factors:
                return reduce(dense.product, map(self, factors))
            case "^", (base, exponent):
                return self._power(expr, self(base), self.values.finite(exponent))
            case "if", (chosen, test, other):
                return self(chosen if self.values.truth(test) else other)
            case "@", (subject, variant):
                return self.within(variant)(subject)
            case "transpose", (subject,):
                return dense.transpose(self(subject))
            case "inverse", (subject,):
                return self._inverse(expr, self(subject))
            case "identity", (fmpq() as size,):
                return dense.identity(int(size))
        return dense.by_rows(map(self.values.finite, row) for row in rows_of(expr))

    def _inverse(self, expr: Expr, matrix: Dense) -> Dense:
        if self.values.piece.decide_or_split(dense.determinant(matrix), Sign.ZERO):
            raise Undefined("the matrix is singular", shortened(text(expr)))
        return dense.inverse(matrix)

    def _power(self, expr: Expr, base: Dense, exponent: Scalar) -> Dense:
        piece = self.values.piece
        if not is_whole(piece, exponent):
            raise Undefined("a matrix has only integer powers", shortened(text(expr)))
        if piece.decide_or_split(exponent, Sign.NEGATIVE):
            base, exponent = self._inverse(expr, base), -exponent
        return dense.power(base, exponent)

    def _position(self, index: Expr, size: int) -> int:
        x = self.values.finite(index)
        for i in range(size):
            if self.values.piece.decide_or_split(x - (i + 1), Sign.ZERO):
                return i
        raise Undefined("the matrix has no such entry")

    def number(self, expr: Call) -> Value:
        """Return an entry, or a function of a matrix whose value is a number."""
        if is_extreme(expr):
            return self._extreme(expr).value(self.values.piece)
        matrix = self(expr.args[0])
        if expr.head == ENTRY:
            row = matrix[self._position(expr.args[1], len(matrix))]
            return row[self._position(expr.args[2], len(row))]
        return dense.determinant(matrix) if expr.head == "det" else dense.trace(matrix)

    def _extreme(self, expr: Call) -> Extreme:
        return Extreme.of(self.values.piece, self(expr.args[0]), modulus=expr.head == "radius")

    def _side(self, expr: Expr) -> Extreme | Value:
        if not is_extreme(expr):
            return self.values.number(expr)
        found = self._extreme(expr)
        return found.value(self.values.piece) if found.has_constant_value else found

    def chain(self, parts: Sequence[Expr]) -> Evidence:
        """Test comparisons with `abscissa` or `radius` on some side, which need no closed form."""
        piece, sides = self.values.piece, [*map(self._side, parts[::2])]
        for i, relation in enumerate(parts[1::2]):
            assert isinstance(relation, Name)
            left, right, signs = *sides[i : i + 2], RELATIONS[relation.text]
            if isinstance(left, Extreme):
                other = right.value(piece) if isinstance(right, Extreme) else right
                outcome = left.related(piece, signs, other)
            elif isinstance(right, Extreme):
                outcome = right.related(piece, times(signs, Sign.NEGATIVE), left)
            else:
                outcome = extended.related(piece, left, signs, right)
            named = zip(_SIDES, (left, right), strict=True)
            shown = tuple((words, x) for words, x in named if not isinstance(x, Extreme))
            evidence = Evidence(Call("compare", tuple(parts[2 * i : 2 * i + 3])), outcome, shown)
            if not outcome:
                break
        return evidence

    def _difference(self, first: Dense, second: Dense) -> tuple[int, int] | None:
        for i, j in product(range(len(first)), range(len(first[0]))):
            if not self.values.piece.decide_or_split(first[i][j] - second[i][j], Sign.ZERO):
                return i, j
        return None

    def predicate(self, expr: Call) -> Evidence:
        """Test `psd(M)`, or that some matrices are the same."""
        matrices = [*map(self, expr.args)]
        is_psd = expr.head == "psd"
        words = ("that entry", "its mirror image") if is_psd else _SIDES
        for first, second in pairwise(
            [*matrices, dense.transpose(*matrices)] if is_psd else matrices
        ):
            if place := self._difference(first, second):
                i, j = place
                sides = tuple(zip(words, (first[i][j], second[i][j]), strict=True))
                remark = f"{'it is not symmetric ' if is_psd else ''}at [{i + 1}, {j + 1}]"
                return Evidence(expr, False, sides, remark)
        if not is_psd:
            return Evidence(expr, True, remark="every entry is the same")
        if is_semidefinite(self.values.piece, matrices[0]):
            return Evidence(expr, True, remark="it is symmetric, with no negative eigenvalue")
        return Evidence(expr, False, remark="it has a negative eigenvalue")
