"""Polynomials over the rationals, their quotients, and sparse vectors of those.

A monomial is a sorted tuple of names, with repeats.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import Any

from .rules import LARGEST, require


class Poly(dict[tuple[str, ...], Fraction]):
    @staticmethod
    def of(terms: Iterable[tuple[tuple[str, ...], Fraction]]) -> Poly:
        sums: dict[tuple[str, ...], Fraction] = {}
        for monomial, c in terms:
            sums[monomial] = sums[monomial] + c if monomial in sums else c
        return Poly({monomial: c for monomial, c in sums.items() if c})

    def __hash__(self) -> int:  # type: ignore[override]
        """A polynomial is never changed once it is made."""
        return hash(frozenset(self))

    def __add__(self, other: Poly) -> Poly:
        return Poly.of([*self.items(), *other.items()])

    def __sub__(self, other: Poly) -> Poly:
        return self + other * constant(-1)

    def __mul__(self, other: Poly) -> Poly:
        if other == _UNIT or self == _UNIT:
            return self if other == _UNIT else other
        pairs = ((m, a, n, b) for m, a in self.items() for n, b in other.items())
        return Poly.of((tuple(sorted(m + n)), a * b) for m, a, n, b in pairs)

    def __str__(self) -> str:
        def term(monomial: tuple[str, ...], c: Fraction) -> str:
            degrees = {x: monomial.count(x) for x in sorted(monomial)}
            powers = [f"{x}^{k}" if k > 1 else x for x, k in degrees.items()]
            return "*".join(powers if powers and abs(c) == 1 else [str(abs(c)), *powers])

        terms = sorted(self.items(), key=lambda item: (len(item[0]), item[0]))
        words = "".join((" - " if c < 0 else " + ") + term(m, c) for m, c in terms)
        return f"-{words[3:]}" if words.startswith(" -") else words[3:] or "0"

    def names(self) -> list[str]:
        return sorted({name for monomial in self for name in monomial})

    def value(self) -> Fraction | None:
        return None if self.names() else self.get((), Fraction(0))

    def in_powers_of(self, name: str) -> list[Poly]:
        degree = max((monomial.count(name) for monomial in self), default=0)
        return [
            Poly(
                {tuple(x for x in m if x != name): c for m, c in self.items() if m.count(name) == k}
            )
            for k in range(degree + 1)
        ]

    def at(self, name: str, above: Poly, below: Poly | None = None) -> Poly:
        """Put above/below for a name, and multiply by the power of `below` that clears it."""
        result, scale = Poly(), constant(1)
        for part in reversed(self.in_powers_of(name)):
            result, scale = result * above + part * scale, scale * (below or constant(1))
        return result

    def over(self, divisor: Poly) -> Poly | None:
        """Return the exact quotient, or None if there is none."""

        def lead(poly: Poly) -> tuple[str, ...]:
            return min(poly, key=lambda monomial: (-len(monomial), monomial))

        left, quotient = self, Poly()
        while left and divisor:
            own, rest = lead(divisor), list(lead(left))
            if any(own.count(name) > rest.count(name) for name in own):
                return None
            for name in own:
                rest.remove(name)
            quotient[tuple(rest)] = c = left[lead(left)] / divisor[own]
            left = left - divisor * Poly({tuple(rest): c})
        return quotient if divisor else None

    def divides(self, other: Poly) -> bool:
        return other.over(self) is not None

    def slope(self, name: str) -> Poly:
        """Return the partial derivative."""
        holding = ((m, m.index(name), c) for m, c in self.items() if name in m)
        return Poly.of((m[:i] + m[i + 1 :], c * m.count(name)) for m, i, c in holding)


def constant(c: Fraction | int) -> Poly:
    return Poly.of([((), Fraction(c))])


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
        return self + Ratio(Poly() - other.num, other.den)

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
        half = self.power(k // 2) if k > 1 else ONE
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
