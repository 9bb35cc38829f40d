"""Polynomials over the rationals, their quotients, and sparse vectors of those.

A monomial is a sorted tuple of names, with repeats.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

from .rules import LARGEST, require, spend

MOST_WORK = 4 * 10**7  # Of one operation: its pairs of terms, weighted by their length.


class Poly(dict[tuple[str, ...], Fraction]):
    @staticmethod
    def of(terms: Iterable[tuple[tuple[str, ...], Fraction]]) -> Poly:
        sums: dict[tuple[str, ...], Fraction] = {}
        for monomial, c in terms:
            sums[monomial] = sums[monomial] + c if monomial in sums else c
        return Poly({monomial: c for monomial, c in sums.items() if c})

    def __hash__(self) -> int:  # type: ignore[override]
        """A polynomial is never changed once it is made."""
        return hash(frozenset((m, c.numerator) for m, c in self.items()))

    def __add__(self, other: Poly) -> Poly:
        sums = Poly(self)
        for monomial, c in other.items():
            sums[monomial] = sums[monomial] + c if monomial in sums else c
            if not sums[monomial]:
                del sums[monomial]
        return sums

    def __neg__(self) -> Poly:
        return Poly({monomial: -c for monomial, c in self.items()})

    def __sub__(self, other: Poly) -> Poly:
        return self + -other

    def __mul__(self, other: Poly) -> Poly:
        if len(self) < len(other):
            return other * self
        if not other or other == _UNIT:
            return self if other else other
        spend(self.weight() * len(other) + other.weight() * len(self))
        if len(other) == 1:
            ((n, b),) = other.items()
            require_small(len(self), len(n) + b.numerator.bit_length() // 64)
            return Poly({tuple(sorted(m + n)): a * b for m, a in self.items()})
        # This is the product term by term, but in integers, which are far quicker.
        code = _Code(self, other)
        (left, below), (right, under) = code.packed(self), code.packed(other)
        bits = max(map(int.bit_length, [*left.values(), *right.values(), below, under]))
        require_small(len(left) * len(right), code.base // 8 + bits // 64)
        sums: dict[int, int] = {}
        for j, y in right.items():
            for i, x in left.items():
                sums[i + j] = sums.get(i + j, 0) + x * y
        below *= under
        return Poly({code.monomial(i): Fraction(x, below) for i, x in sums.items() if x})

    def __str__(self) -> str:
        def term(monomial: tuple[str, ...], c: Fraction) -> str:
            degrees = {x: monomial.count(x) for x in sorted(monomial)}
            powers = [f"{x}^{k}" if k > 1 else x for x, k in degrees.items()]
            return "*".join(powers if powers and abs(c) == 1 else [str(abs(c)), *powers])

        terms = sorted(self.items(), key=lambda item: (len(item[0]), item[0]))
        words = "".join((" - " if c < 0 else " + ") + term(m, c) for m, c in terms)
        return f"-{words[3:]}" if words.startswith(" -") else words[3:] or "0"

    def weight(self) -> int:
        """Return the steps that long coefficients cost: a gcd is quadratic in their length."""
        bits = (c.numerator.bit_length() + c.denominator.bit_length() for c in self.values())
        return sum((x >> 10) ** 2 for x in bits)

    def names(self) -> list[str]:
        return sorted(set().union(*self))

    def value(self) -> Fraction | None:
        return None if any(self) else self.get((), Fraction(0))

    def primitive(self) -> dict[tuple[str, ...], int]:
        """Return the positive multiple whose coefficients are integers with no common factor."""
        below = math.lcm(*(c.denominator for c in self.values()))
        shared = math.gcd(*(c.numerator for c in self.values()))
        return {m: c.numerator // shared * (below // c.denominator) for m, c in self.items()}

    def in_powers_of(self, name: str) -> list[Poly]:
        parts = [Poly() for _ in range(max((m.count(name) for m in self), default=0) + 1)]
        for m, c in self.items():
            parts[m.count(name)][tuple(x for x in m if x != name)] = c
        return parts

    def at(self, name: str, above: Poly, below: Poly | None = None) -> Poly:
        """Put above/below for a name, and multiply by the power of `below` that clears it."""
        *parts, result = self.in_powers_of(name)
        scale = _UNIT
        for part in reversed(parts):
            scale *= below or _UNIT
            result = result * above + part * scale
            require_small(len(parts) * len(result), len(parts) // 8)
        return result

    def over(self, divisor: Poly) -> Poly | None:
        """Return the exact quotient, or None if there is none. It is long division."""
        if not divisor or not self or divisor == _UNIT:
            return self if divisor else None
        code, quotient = _Code(self, divisor), Poly()
        (left, below), (right, under) = code.packed(self), code.packed(divisor)
        lead, shared = max(right), math.gcd(*right.values())
        own, queue = code.monomial(lead), sorted(-i for i in left)
        while queue:
            if not left[top := -heapq.heappop(queue)]:
                continue
            # By Gauss's lemma, a quotient by a primitive polynomial has integer coefficients.
            (c, rest), monomial = divmod(left[top], right[lead] // shared), code.monomial(top)
            if rest or any(own.count(name) > monomial.count(name) for name in set(own)):
                return None
            quotient[code.monomial(top - lead)] = Fraction(c * under, below * shared)
            require_small(len(quotient) * len(right), code.base // 8 + c.bit_length() // 64)
            for j, y in right.items():
                if (i := top - lead + j) not in left:
                    heapq.heappush(queue, -i)
                left[i] = left.get(i, 0) - c * (y // shared)
        return quotient

    def divides(self, other: Poly) -> bool:
        return other.over(self) is not None

    def slope(self, name: str) -> Poly:
        """Return the partial derivative."""
        holding = ((m, m.index(name), c) for m, c in self.items() if name in m)
        return Poly.of((m[:i] + m[i + 1 :], c * m.count(name)) for m, i, c in holding)


class _Code:
    """Write monomials as integers, whose digits are the degree and then each exponent.

    The base is so large that no digit of a product of two polynomials' monomials carries.
    """

    def __init__(self, first: Poly, second: Poly) -> None:
        self.base = max(map(len, first)) + max(map(len, second)) + 1
        self.names = sorted(set().union(*first, *second))
        top = self.base ** len(self.names)
        self.worth = {x: top + self.base**i for i, x in enumerate(self.names)}

    def packed(self, poly: Poly) -> tuple[dict[int, int], int]:
        """Return integer coefficients, and their common denominator."""
        below, worth = math.lcm(*(c.denominator for c in poly.values())), self.worth.__getitem__
        terms = poly.items()
        return {sum(map(worth, m)): c.numerator * below // c.denominator for m, c in terms}, below

    def monomial(self, code: int) -> tuple[str, ...]:
        found: tuple[str, ...] = ()
        for name in self.names:
            code, k = divmod(code, self.base)
            found += (name,) * k
        return found


def require_small(pairs: int, length: int) -> None:
    require(pairs * (4 + length) <= MOST_WORK, "size", "a polynomial is too large")
    spend(5 + pairs * (4 + length) // 25)


def sign(c: Fraction | int) -> int:
    return (c > 0) - (c < 0)


def constant(c: Fraction | int) -> Poly:
    return Poly({(): Fraction(c)} if c else {})


def symbol(name: str) -> Poly:
    return Poly({(name,): Fraction(1)})


_UNIT = constant(1)


@dataclass(frozen=True)
class Ratio:
    """A quotient. Once it has been accepted, its denominator is 0 at no point of the case."""

    num: Poly
    den: Poly = field(default_factory=lambda: _UNIT)

    def __add__(self, other: Ratio) -> Ratio:
        if self.den == other.den:
            return Ratio(self.num + other.num, self.den)
        return Ratio(self.num * other.den + other.num * self.den, self.den * other.den)

    def __sub__(self, other: Ratio) -> Ratio:
        return self + Ratio(-other.num, other.den)

    def __mul__(self, other: Ratio) -> Ratio:
        return Ratio(self.num * other.num, self.den * other.den)

    def __truediv__(self, other: Ratio) -> Ratio:
        if c := other.num.value():
            return Ratio(self.num * other.den * constant(1 / c), self.den)
        return Ratio(self.num * other.den, self.den * other.num)

    def __bool__(self) -> bool:
        return bool(self.num)

    def power(self, k: int) -> Ratio:
        require(k <= LARGEST, "size", f"an exponent is past {LARGEST}")
        if k <= 1:
            return self if k % 2 else ONE
        half = self.power(k // 2)
        parts = [*half.num.items(), *half.den.items()]
        size = sum(len(m) + c.numerator.bit_length() + c.denominator.bit_length() for m, c in parts)
        require(size <= 400 * LARGEST, "size", "a power is too large")
        return half * half * self if k % 2 else half * half


ZERO, ONE = Ratio(Poly()), Ratio(constant(1))
Vector = dict[Any, Ratio]


def gather(terms: Iterable[tuple[Any, Ratio]]) -> Vector:
    sums: Vector = {}
    for key, x in terms:
        sums[key] = sums[key] + x if key in sums else x
    return {key: x for key, x in sums.items() if x}


def combine(*parts: tuple[Ratio, Vector]) -> Vector:
    return gather((key, weight * x) for weight, vector in parts for key, x in vector.items())


def times(vector: Vector, matrix: Any) -> Vector:
    return combine(*((x, matrix[i]) for i, x in vector.items()))


def determinant(matrix: list[Vector]) -> Ratio:
    """Return det(I - matrix), the sum of the characteristic coefficients (Faddeev, LeVerrier)."""
    rows: list[Vector] = [{} for _ in matrix]
    c = found = ONE
    for k in range(1, len(matrix) + 1):
        rows = [times(gather([*row.items(), (i, c)]), matrix) for i, row in enumerate(rows)]
        c = sum((row.get(i, ZERO) for i, row in enumerate(rows)), ZERO) / Ratio(constant(-k))
        found += c
    return found


def equal(x: Ratio | None, y: Ratio | None) -> bool:
    return x is y if x is None or y is None else not x - y


def cleared(entry: Vector) -> tuple[Poly, Vector]:
    """Return a common denominator, and the vector times it."""
    dens = [*{frozenset(x.den.items()): x.den for x in entry.values()}.values()]

    def product(factors: Iterable[Poly]) -> Poly:
        return reduce(Poly.__mul__, factors, constant(1))

    return product(dens), {
        i: Ratio(x.num * product(d for d in dens if d != x.den)) for i, x in entry.items()
    }


def total(terms: Iterable[Ratio]) -> Ratio:
    """Add up over few denominators: like terms first, and then over one that another divides."""
    alike: dict[Poly, list[Poly]] = {}
    for x in terms:
        alike.setdefault(x.den, []).append(x.num)
    found = ZERO
    for den in sorted(alike, key=len, reverse=True):
        num = Poly.of(term for poly in alike[den] for term in poly.items())
        rest = found.den.over(den) if found else None
        found = Ratio(found.num + num * rest, found.den) if rest else found + Ratio(num, den)
    return found
