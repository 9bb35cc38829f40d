"""Arithmetic with ∞ and -∞, which are floats here. 0 · ∞ is 0."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

from .cases import SIGNS
from .leaf import Leaf
from .polynomials import ONE, ZERO, Ratio, constant, total
from .powers import is_zero
from .rules import Undefined, require

Value = Ratio | float


def number(c: Fraction | int) -> Ratio:
    return Ratio(constant(c))


def finite(x: Value) -> Ratio:
    require(isinstance(x, Ratio), "scope", "an infinite value is used where a number is needed")
    assert isinstance(x, Ratio)
    return x


def whole(x: Value) -> int:
    """Return a value that must be a constant integer."""
    own = finite(x)
    c = own.num.value() if own.den == ONE.den else None
    require(c is not None and c.denominator == 1, "scope", "a constant integer is needed")
    return int(c or 0)


def negated(x: Value) -> Value:
    return ZERO - x if isinstance(x, Ratio) else -x


def added(terms: Iterable[Value]) -> Value:
    terms = list(terms)
    if len(infinite := {x for x in terms if not isinstance(x, Ratio)}) > 1:
        raise Undefined("oo - oo")
    return infinite.pop() if infinite else total(map(finite, terms))


def multiplied(leaf: Leaf, x: Value, y: Value) -> Value:
    if isinstance(x, Ratio) and isinstance(y, Ratio):
        return x * y
    side = math.prod(leaf.sign(z) if isinstance(z, Ratio) else (z > 0) - (z < 0) for z in (x, y))
    return side * math.inf if side else ZERO


def divided(leaf: Leaf, x: Value, y: Value) -> Value:
    if not isinstance(y, Ratio):
        if not isinstance(x, Ratio):
            raise Undefined("oo/oo")
        return ZERO
    if is_zero(leaf, y):
        raise Undefined("division by 0")
    return x / y if isinstance(x, Ratio) else multiplied(leaf, x, y)


def gap(x: Value, y: Value) -> Ratio:
    """Return something with the sign of x - y. Equal infinities are equal."""
    if isinstance(x, Ratio) and isinstance(y, Ratio):
        return total([x, ZERO - y])
    left, right = (0 if isinstance(z, Ratio) else z for z in (x, y))
    return number((left > right) - (left < right))


def greatest(leaf: Leaf, values: Iterable[Value]) -> Value:
    if not (values := list(values)):
        raise Undefined("there is nothing to take the extremum of")
    best = values[0]
    for x in values[1:]:
        best = (best, x)[leaf.which(gap(best, x), SIGNS[">="], SIGNS["<="])]
    return best
