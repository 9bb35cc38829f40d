"""Check the matrices of a claim, whose shapes are known before anything is evaluated.

In a checked expression a 1 × 1 matrix is its one entry, so `is_matrix` holds of larger ones alone.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import InputError
from occproof.formulas.checker import Checker
from occproof.syntax.tree import (
    ENTRY,
    MATRIX,
    SAME_MATRIX,
    Call,
    Expr,
    Name,
    call,
    is_call,
    matrix_of,
    rows_of,
)

OF_MATRIX = ("det", "trace", "abscissa", "radius", "psd")
"""The functions that take a square matrix, and give a number or a statement."""
TO_MATRIX = ("transpose", "inverse", "identity")
MATRIX_HEADS = {MATRIX, ENTRY, *OF_MATRIX, *TO_MATRIX, "matrix", "vector", "diagonal"}

Arities = Collection[tuple[str, int]]


def is_matrix(expr: Expr, own: Arities = ()) -> bool:
    """Return whether an expression stands for a matrix. `own` has the case's functions."""
    if not isinstance(expr, Call) or (expr.head, len(expr.args)) in own:
        return False
    if expr.head in ("+", "*", "neg", "inv", "^", "if", "@"):
        return any(is_matrix(arg, own) for arg in expr.args)
    return expr.head == MATRIX or expr.head in TO_MATRIX


class Shape(NamedTuple):
    rows: int
    columns: int

    def __str__(self) -> str:
        return f"{self.rows} × {self.columns}"


NUMBER = Shape(1, 1)


@dataclass(frozen=True)
class Shapes:
    """Checks what holds matrices, and leaves numbers and statements to `checker`."""

    checker: Checker
    own: Arities
    variant: Callable[[Expr], Expr]
    constant: Callable[[Expr], fmpq | None]
    """Returns the value of a checked expression, if it is a rational that needs no parameter."""

    def checked(self, expr: Expr) -> tuple[Expr, Shape]:
        """Check a matrix or a number."""
        if not isinstance(expr, Call) or not is_matrix(expr, self.own):
            return self.checker.number(expr), NUMBER
        found, shape = self._matrix(expr)
        is_entry = shape == NUMBER and is_matrix(found)
        return call(ENTRY, found, ONE, ONE) if is_entry else found, shape

    def number(self, expr: Expr) -> Expr:
        found, shape = self.checked(expr)
        if shape != NUMBER:
            raise self._misfit(expr, f"is a {shape} matrix, where a number is needed")
        return found

    def _misfit(self, expr: Expr, words: str) -> InputError:
        return InputError(f"{self.checker.quoted(expr)} {words}.")

    def _alike(self, expr: Expr, parts: Sequence[Expr]) -> tuple[list[Expr], Shape]:
        found = [*map(self.checked, parts)]
        first, *others = dict.fromkeys(shape for _, shape in found)
        if others:
            raise self._misfit(expr, f"needs one shape, but has {first} and {others[0]}")
        return [x for x, _ in found], first

    def _square(self, expr: Expr, part: Expr) -> tuple[Expr, Shape]:
        found, shape = self.checked(part)
        if shape.rows != shape.columns:
            raise self._misfit(expr, f"needs a square matrix, and not a {shape} one")
        return found, shape

    def _matrix(self, expr: Call) -> tuple[Expr, Shape]:
        match expr.head, expr.args:
            case "+" | "neg", parts:
                terms, shape = self._alike(expr, parts)
                return Call(expr.head, tuple(terms)), shape
            case "*", factors:
                return self._product(expr, factors)
            case "^", (base, exponent):
                found, shape = self._square(expr, base)
                return call("^", found, self.number(exponent)), shape
            case "if", (chosen, test, other):
                (first, second), shape = self._alike(expr, [chosen, other])
                return call("if", first, self.checker.truth(test), second), shape
            case "@", (subject, variant):
                found, shape = self.checked(subject)
                return call("@", found, self.variant(variant)), shape
            case "transpose", (subject,):
                found, shape = self.checked(subject)
                return call("transpose", found), Shape(shape.columns, shape.rows)
            case "inverse", (subject,):
                found, shape = self._square(expr, subject)
                return call("inverse", found), shape
            case "identity", (count,):
                size = self.constant(self.number(count))
                if size is None or size.q != 1 or size < 1:
                    raise self._misfit(expr, "needs a size that is a constant integer, at least 1")
                return call("identity", size), self._bounded(expr, Shape(int(size), int(size)))
        if expr.head != MATRIX:
            raise self._misfit(expr, "takes one argument")
        rows = rows_of(expr)
        if not rows or not rows[0] or len({*map(len, rows)}) > 1:
            raise self._misfit(expr, "needs rows of one length, at least 1")
        shape = self._bounded(expr, Shape(len(rows), len(rows[0])))
        return matrix_of(map(self.number, row) for row in rows), shape

    def _bounded(self, expr: Expr, shape: Shape) -> Shape:
        if max(shape) > limits.MATRIX_SIDE:
            raise self._misfit(expr, f"is past the limit of {limits.MATRIX_SIDE} rows and columns")
        return shape

    def _product(self, expr: Expr, factors: Sequence[Expr]) -> tuple[Expr, Shape]:
        found, shape = [], NUMBER
        for factor in factors:
            is_divisor = is_call(factor, "inv")
            checked, own = self.checked(factor.args[0] if is_call(factor, "inv") else factor)
            if is_divisor and own != NUMBER:
                raise self._misfit(expr, "divides by a matrix. Multiply by inverse(M)")
            if NUMBER in (shape, own):
                shape = own if shape == NUMBER else shape
            elif shape.columns == own.rows:
                shape = Shape(shape.rows, own.columns)
            else:
                raise self._misfit(expr, f"multiplies a {shape} matrix by a {own} one")
            found.append(call("inv", checked) if is_divisor else checked)
        return Call("*", tuple(found)), shape

    def function(self, expr: Call) -> Expr:
        """Check one of `OF_MATRIX`."""
        if len(expr.args) != 1:
            raise self._misfit(expr, "takes one argument")
        return call(expr.head, self._square(expr, expr.args[0])[0])

    def entry(self, expr: Call) -> Expr:
        """Check M[i, j], or v[i] of a row or a column."""
        subject, *typed = expr.args
        if not is_matrix(subject, self.own):
            owners = "a matrix has, and d[s] or d[s, a] in [utilities]"
            raise self._misfit(expr, f"has square brackets, which only {owners}")
        found, shape = self.checked(subject)
        place = [*map(self.number, typed)]
        if len(place) == 1 and 1 in shape:
            place = [*place, ONE] if shape.columns == 1 else [ONE, *place]
        if len(place) != 2:
            raise self._misfit(expr, f"needs a row and a column of its {shape} matrix")
        for x, size in zip(map(self.constant, place), shape, strict=True):
            if x is not None and (x.q != 1 or not ZERO < x <= size):
                raise self._misfit(expr, f"is no entry of a {shape} matrix. Indices count from 1")
        return call(ENTRY, found, *place)

    def comparison(self, expr: Call) -> Expr:
        """Check a chain of comparisons, some side of which stands for a matrix."""
        sides, shape = self._alike(expr, expr.args[::2])
        relations = expr.args[1::2]
        if shape == NUMBER:
            rest = (x for pair in zip(relations, sides[1:], strict=True) for x in pair)
            return call("compare", sides[0], *rest)
        if relations == (Name("!="),):
            return call("not", call(SAME_MATRIX, *sides))
        if set(relations) != {Name("==")}:
            raise self._misfit(expr, "orders matrices. Use ==, one !=, or psd(A - B)")
        return call(SAME_MATRIX, *sides)
