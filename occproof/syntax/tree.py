"""Expressions as trees: what the parser reads, and what closed forms are written as.

Nothing is simplified in a tree, so `p/p` keeps its denominator. A difference is a "+" with a
"neg" among its arguments, and a quotient is a "*" with an "inv". A chain of comparisons is a
"compare" whose arguments alternate between operands and the `Name` of a relation.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import TypeGuard

from flint import fmpq


@dataclass(frozen=True, slots=True)
class Name:
    """A bare word: a parameter, an index, or the name of a state, action or policy."""

    text: str


@dataclass(frozen=True, slots=True)
class Label:
    """The name of a state, action or policy that cannot be mistaken for a parameter."""

    text: str


@dataclass(frozen=True, slots=True)
class Call:
    """An operator or a function, applied."""

    head: str
    args: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Quantity:
    """A decorated letter in a derivation, such as μ^π(s, a), π̃(a | s) or x_t(s)."""

    letter: str
    args: tuple[Expr, ...] = ()
    given: Expr | None = None
    lower: Expr | None = None
    upper: Expr | None = None
    tilde: bool = False


Expr = fmpq | Name | Label | Call | Quantity

INFINITY = Call("oo", ())
TRUE = Call("true", ())
FALSE = Call("false", ())
UNDEFINED = Call("undefined", ())

OVER = "for parameters"
"""The head of `X for p, q if test`. Its arguments are X, the list of names, and any tests."""

MATRIX, ENTRY = "matrix by rows", "matrix entry"
"""The heads of `[[1, 2], [3, 4]]` and of `M[i, j]`."""

SAME_MATRIX = "same matrix"
"""The head of a checked equality of matrices."""


def call(head: str, *args: Expr) -> Call:
    return Call(head, args)


def is_call(expr: Expr, head: str) -> TypeGuard[Call]:
    return isinstance(expr, Call) and expr.head == head


def compare(left: Expr, relation: str, right: Expr) -> Call:
    return call("compare", left, Name(relation), right)


def matrix_of(rows: Iterable[Iterable[Expr]]) -> Call:
    return Call(MATRIX, tuple(Call("list", tuple(row)) for row in rows))


def rows_of(matrix: Call) -> list[tuple[Expr, ...]]:
    return [row.args for row in matrix.args if isinstance(row, Call)]


def negated(expr: Expr) -> Expr:
    """Return minus `expr`. Two signs cancel."""
    if isinstance(expr, fmpq):
        return -expr
    return expr.args[0] if is_call(expr, "neg") else call("neg", expr)


def added(terms: Iterable[Expr]) -> Expr:
    """Return the sum of `terms` for display: flat, and without zeros."""
    return _joined("+", terms, fmpq(0))


def sum_of(terms: Sequence[Expr]) -> Expr:
    """Like `added`, with the rationals added up."""
    constant = sum((term for term in terms if isinstance(term, fmpq)), fmpq(0))
    return added([constant, *(term for term in terms if not isinstance(term, fmpq))])


def multiplied(factors: Iterable[Expr]) -> Expr:
    """Return the product of `factors` for display: flat, without ones, and its sign in front."""
    kept, negative = [], False
    for factor in factors:
        if is_call(factor, "neg") or (isinstance(factor, fmpq) and factor < 0):
            factor, negative = negated(factor), not negative
        kept.append(factor)
    product = _joined("*", kept, fmpq(1))
    return negated(product) if negative else product


def _joined(head: str, parts: Iterable[Expr], neutral: fmpq) -> Expr:
    """Apply an associative operator to the parts, flattened and without its neutral element."""
    flat = [arg for part in parts for arg in (part.args if is_call(part, head) else [part])]
    kept = [part for part in flat if part != neutral]
    if len(kept) == 1 and not is_call(kept[0], "inv"):
        return kept[0]
    return Call(head, tuple(kept)) if kept else neutral


def walk(expr: Expr) -> Iterator[Expr]:
    """Yield `expr` and the arguments of its calls, at every depth. A `Quantity` is a leaf."""
    stack = [expr]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Call):
            stack += reversed(node.args)


def names_in(expr: Expr) -> set[str]:
    """Return every name in `expr`, with those of bound indices and of relations."""
    return {node.text for node in walk(expr) if isinstance(node, Name)}


def names_within(data: object) -> set[str]:
    """Return the names in all the expressions that some nested data holds."""
    if isinstance(data, Name | Call):
        return names_in(data)
    if is_dataclass(data):
        data = [getattr(data, field.name) for field in fields(data)]
    parts = data.values() if isinstance(data, Mapping) else data
    if not isinstance(parts, Iterable) or isinstance(parts, str):
        return set()
    return set().union(*map(names_within, parts))
