"""By how much a statement holds, in floating point, at a batch of points. It only guides a search.

A slack is positive where the statement is true, negative where it is false, and nan where it is
undefined. The last axis of an array counts the points, and each bound index has an axis before it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import reduce
from typing import Any, Self

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from occproof.algebra.atoms import Parameter
from occproof.claims.binders import RANGES, members_of
from occproof.search.unknowns import Floats
from occproof.syntax.binders import binder_of
from occproof.syntax.tree import Call, Expr, Name, is_call, walk

TOLERANCE = 1e-8
_OF_DIFFERENCES = 1e-4
"""The tolerance for derivatives, which are found by finite differences."""
_LARGEST, _FLOAT_BITS = 1e12, 1000


class NoFloats(Exception):
    """Only the exact engines can evaluate this."""


def times(x: Floats, y: Floats) -> Floats:
    """Multiply, with 0 times anything being 0."""
    return np.where((x == 0) | (y == 0), 0, x * y)


def _product(x: Floats, y: Floats) -> Floats:
    return np.where(np.isnan(x) | np.isnan(y), np.nan, times(x, y))


def _both(x: Floats, y: Floats) -> Floats:
    """The second does not count as undefined where the first is false."""
    return np.where(x < 0, np.fmin(x, y), np.minimum(x, y))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: reduce(np.add, terms),
    "*": lambda *factors: reduce(_product, factors),
    "neg": np.negative,
    "inv": lambda x: np.where(abs(x) < 1 / _LARGEST, np.nan, 1 / x),
    "^": lambda x, y: np.where((x == 0) & (y < 0), np.nan, x**y),
    "oo": lambda: np.array(np.inf),
    "log": lambda x: np.where(x > 0, np.log(x), np.nan),
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "floor": lambda x: np.floor(x + TOLERANCE),
    "ceil": lambda x: np.ceil(x - TOLERANCE),
    "mod": lambda x, y: x - y * np.floor(x / y + TOLERANCE),
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
_AGGREGATES: dict[str, tuple[Callable[..., Any], float]] = {
    "sum": (np.add, 0),
    "min": (np.minimum, np.inf),
    "max": (np.maximum, -np.inf),
    "all": (np.minimum, _LARGEST),
    "any": (np.maximum, -_LARGEST),
}
"""How members are joined, and what one counts as that does not pass its test."""


def _summands(expr: Expr, sign: int = 1) -> Iterator[tuple[int, Expr]]:
    if is_call(expr, "+") or is_call(expr, "neg"):
        for part in expr.args:
            yield from _summands(part, -sign if expr.head == "neg" else sign)
    else:
        yield sign, expr


class Slack:
    """Arithmetic and logic. A subclass has the terms."""

    def __init__(self, names: Mapping[str, Parameter | Expr], values: Mapping[str, Floats]) -> None:
        self.names, self.values = names, values
        self.indices: Mapping[str, NDArray[np.intp]] = {}
        self.focus: NDArray[np.intp] | None = None
        """For each point, which summand of a comparison its slack is a multiple of, if any.

        A bound is often tight only where its error term is 0, and descent would end there.
        """
        self._depth = 1

    def number(self, expr: Expr) -> Floats:
        match expr:
            case fmpq():
                return np.array(float(expr) if expr.height_bits() < _FLOAT_BITS else np.nan)
            case Name(name) if name in self.values:
                return self.values[name]
            case Name(name) if not isinstance(meaning := self.names[name], Parameter):
                return self.number(meaning)
            case Call("if", (chosen, test, other)):
                return self._chosen(test, self.number(chosen), self.number(other))
            case Call(head, args) if head.endswith(" of") or any(is_call(x, "for") for x in args):
                return self._aggregate(expr, type(self).number)
            case Call(head, args) if head in _FUNCTIONS:
                return np.asarray(_FUNCTIONS[head](*map(self.number, args)))
            case Call():
                return self.term(expr)
        raise NoFloats

    def truth(self, expr: Expr) -> Floats:
        assert isinstance(expr, Call)
        match expr:
            case Call("true" | "false" as head):
                return np.array(_LARGEST if head == "true" else -_LARGEST)
            case Call("not", (operand,)):
                return -self.truth(operand)
            case Call("and", operands):
                return reduce(_both, map(self.truth, operands))
            case Call("or", operands):
                return -reduce(_both, (-self.truth(x) for x in operands))
            case Call("if", (chosen, test, other)):
                return self._chosen(test, self.truth(chosen), self.truth(other))
            case Call("compare", parts):
                links = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
                return np.asarray(reduce(np.minimum, (self._link(*x) for x in links)))
            case Call("all" | "any" | "all of" | "any of"):
                return self._aggregate(expr, type(self).truth)
        return self.predicate(expr)

    def _chosen(self, test: Expr, chosen: Floats, other: Floats) -> Floats:
        slack = self.truth(test)
        return np.where(slack > 0, chosen, np.where(slack < 0, other, np.nan))

    def _link(self, left: Expr, relation: Expr, right: Expr) -> Floats:
        assert isinstance(relation, Name)
        sides = [self._parts(left), self._parts(right)]
        parts = [*sides[0], *sides[1]]
        is_rough = any(is_call(x, "diff") for side in (left, right) for x in walk(side))
        tolerance = _OF_DIFFERENCES if is_rough else TOLERANCE
        return self.compared(sum(sides[0]), relation.text, sum(sides[1]), parts, tolerance)

    def _parts(self, side: Expr) -> list[Floats]:
        if isinstance(side, Name) and side.text in self.indices:
            return [self.indices[side.text].astype(float)]
        return [sign * self.number(x) for sign, x in _summands(side)]

    def compared(
        self, x: Any, relation: str, y: Any, parts: list[Floats], tolerance: float = TOLERANCE
    ) -> Floats:
        """A tie is given the slack ±1, so that it attracts no search."""
        gap = np.where(x == y, 0, x - y)
        size = 1 + sum(np.minimum(abs(part), _LARGEST) for part in parts)
        is_tie = abs(gap) <= tolerance * size
        if self.focus is not None:
            for place, part in enumerate(parts):
                unit = np.clip(abs(part), TOLERANCE, _LARGEST)
                gap = np.where(self.focus % (len(parts) + 1) == place, gap / unit, gap)
        slack = {"==": -abs(gap), "!=": abs(gap), "<": -gap, "<=": -gap}.get(relation, gap)
        tie = 1 if relation in ("==", "<=", ">=") else -1
        return np.where(is_tie, tie, np.clip(slack, -_LARGEST, _LARGEST))

    def _aggregate(self, expr: Call, evaluate: Callable[[Self, Expr], Floats]) -> Floats:
        head = expr.head.removesuffix(" of")
        if head not in _AGGREGATES:
            raise NoFloats
        join, neutral = _AGGREGATES[head]

        def member(inner: Self, body: Expr, tests: list[Expr]) -> Floats:
            x = evaluate(inner, body)
            slack = inner.truth(Call("and", tuple(tests))) if tests else np.array(1.0)
            return np.where(slack > 0, x, np.where(slack < 0, neutral, np.nan))

        if binder := binder_of(expr):
            inner = copy(self)
            for names, domain, _ in binder.clauses:
                word = domain.text if isinstance(domain, Name) else "actions"
                for name, sort in zip(names, RANGES[word], strict=True):
                    index = np.arange(self.size(sort)).reshape(-1, *[1] * inner._depth)
                    inner.indices, inner._depth = {**inner.indices, name: index}, inner._depth + 1
            own = [name for clause in binder.clauses for name in clause.indices]
            x = member(inner, binder.body, [x for clause in binder.clauses for x in clause.tests])
            x = reduce(np.add, (0 * inner.indices[name] for name in own), x)
            found = join.reduce(x, tuple(range(inner._depth - self._depth)))  # type: ignore[attr-defined]
        else:
            listed = (member(self, x, [test]) for x, test, _ in members_of(expr))
            found = reduce(join, listed, np.array(float(neutral)))
        return np.where((found == neutral) & (head in ("min", "max")), np.nan, found)

    def size(self, sort: object) -> int:
        """Return the number of states or of actions."""
        raise NoFloats

    def term(self, expr: Call) -> Floats:
        raise NoFloats

    def predicate(self, expr: Call) -> Floats:
        raise NoFloats
