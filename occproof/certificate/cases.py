"""A case is a part of the region. A tree of splits covers the region with cases."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any

from .formulas import polynomial
from .polynomials import Poly, constant, require_small, sign, symbol
from .rules import LARGEST, require

SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}
ALL = {-1, 0, 1}
Terms = frozenset[tuple[tuple[int, ...], int]]  # Exponents, with an integer coefficient.
End = tuple[Fraction, bool] | None  # A bound and whether it is attained, or no bound.
UNBOUNDED: tuple[End, End] = (None, None)


def signs_on_box(poly: Poly, box: dict[str, tuple[End, End]], is_quick: bool = False) -> set[int]:
    """Return all signs that a polynomial may take. Each closed end is put in, and each open
    interval mapped to (0, ∞), where coefficients of one sign show the sign. These are Bernstein's.

    In many parameters there are too many faces, and the quick way is to map the interior alone.
    A face's coefficients are among the interior's, so if those have one sign, a face has it too,
    unless the polynomial vanishes on all of that face, and so on a face of the least dimension.
    """
    names = poly.names()
    terms = frozenset((tuple(map(m.count, names)), c) for m, c in poly.primitive().items())
    sides = tuple(box.get(x, UNBOUNDED) for x in names)
    if not is_quick or len(names) <= 5:
        return set(_on_faces(terms, sides, "all", math.inf))
    most = max(4096, 64 * len(poly))
    if len(found := _on_faces(terms, sides, "interior", most)) > 1:
        return set(ALL)
    return {*found, *_on_faces(terms, sides, "least", most) & {0}}


@lru_cache(maxsize=1024)
def _on_faces(
    terms: Terms, sides: tuple[tuple[End, End], ...], faces: str, most: float
) -> frozenset[int]:
    """Deal with the first side, and move its exponents to the end. Give up past `most` terms."""
    if not sides or not terms or len(terms) > most:
        found = {sign(c) for _, c in terms} or {0}
        return frozenset(found if len(found) == 1 and len(terms) <= most else ALL)
    (low, high), degree = sides[0], max(m[0] for m, _ in terms)
    # With (a, b, c, d), the parameter is (a + bx)/(c + dx), for some x > 0.
    ends = [(end[0].numerator, 0, end[0].denominator, 0) for end in (low, high) if end and end[1]]
    if low and high:
        interior = [(low[0].numerator, high[0].numerator, low[0].denominator, high[0].denominator)]
    elif end := low or high:
        interior = [(end[0].numerator, 1 if low else -1, end[0].denominator, 0)]
    else:
        ends, interior = [(0, 0, 1, 0)], [(0, 1, 1, 0), (0, -1, 1, 0)]
    maps = {"all": interior + ends, "interior": interior, "least": ends or interior}[faces]
    found = set()
    for a, b, c, d in maps if degree else maps[:1]:
        width = degree + 1 if d or (a and b) else 1
        require_small(len(terms) * width, degree * max(map(abs, (a, b, c, d))).bit_length() // 64)
        rows = {k: _expanded(a, b, c, d, k, degree - k) for k in {m[0] for m, _ in terms}}
        sums: dict[tuple[int, ...], int] = {}
        for m, x in terms:
            for j, y in rows[m[0]]:
                key = (*m[1:], j)
                sums[key] = sums.get(key, 0) + x * y
        found |= _on_faces(frozenset(x for x in sums.items() if x[1]), sides[1:], faces, most)
        if found == ALL or (faces != "all" and len(found) > 1):
            return frozenset(ALL)
    return frozenset(found)


@lru_cache(maxsize=256)
def _expanded(a: int, b: int, c: int, d: int, k: int, m: int) -> list[tuple[int, int]]:
    """Return the exponents and coefficients of f = (a + bx)^k (c + dx)^m, where c is not 0.

    Each follows from the last two, since f' / f = kb/(a + bx) + md/(c + dx).
    """
    if not a:
        return [(j + k, y * b**k) for j, y in _expanded(1, 0, c, d, 0, m)]
    row = [0, a**k * c**m]
    for j in range(k * bool(b) + m * bool(d)):
        above = (b * c * (k - j) + a * d * (m - j)) * row[-1] + b * d * (k + m - j + 1) * row[-2]
        row.append(above // (a * c * (j + 1)))
    return [*enumerate(row[1:])]


@dataclass(frozen=True)
class Case:
    """The points of `box` at which each polynomial of `facts` has one of its signs."""

    values: dict[str, Poly]  # Each declared parameter, in terms of those of the box.
    box: dict[str, tuple[End, End]]
    integers: frozenset[str]  # With each quotient that was ever named, so that none is named twice.
    facts: tuple[tuple[Poly, set[int]], ...] = ()
    words: tuple[str, ...] = ()
    is_quick: bool = True  # Format 1 tries each face of the box, however many there are.

    def signs(self, poly: Poly) -> set[int]:
        return signs_on_box(poly, self.box, self.is_quick) & self.signs_by_facts(poly)

    def signs_by_facts(self, poly: Poly) -> set[int]:
        """Return the signs that are left by the facts about constant multiples of `poly`."""
        found = set(ALL)
        for fact, signs in self.facts:
            if fact and fact.keys() == poly.keys():
                scale = next(poly[monomial] / c for monomial, c in fact.items())
                if all(c * scale == poly[monomial] for monomial, c in fact.items()):
                    found &= {s * sign(scale) for s in signs}
        return found

    def is_plainly_empty(self) -> bool:
        sides = ((low, high) for low, high in self.box.values() if low and high)
        return any(not fact and 0 not in signs for fact, signs in self.facts) or any(
            a > b or (a == b and not (has_a and has_b)) for (a, has_a), (b, has_b) in sides
        )

    def is_whole(self, poly: Poly) -> bool:
        return all(c.denominator == 1 for c in poly.values()) and set(poly.names()) <= self.integers

    def assume(self, poly: Poly, signs: set[int]) -> Case:
        return replace(self, facts=(*self.facts, (poly, signs))).tidied()

    def put(self, name: str, value: Poly) -> Case:
        """Replace a parameter. Its bounds are among the facts, so they are kept."""
        values = {x: poly.at(name, value) for x, poly in self.values.items()}
        facts = tuple((poly.at(name, value), signs) for poly, signs in self.facts)
        box = dict.fromkeys([x for x in [*self.box, *value.names()] if x != name], UNBOUNDED)
        return replace(self, values=values, box=box, facts=facts).tidied()

    def tidied(self) -> Case:
        """Use each fact that is linear in a parameter to fix it, or to move one of its bounds."""
        box = dict(self.box)
        usable = ((p, signs) for p, signs in self.facts if signs == {0} or len(p) <= 2)
        for poly, signs, name in ((p, signs, x) for p, signs in usable for x in p.names()[::-1]):
            rest, *higher = poly.in_powers_of(name)
            if len(higher) > 1 or not (slope := higher[0].value()):
                continue
            root = rest * constant(-1 / slope)
            if signs == {0} and (name not in self.integers or self.is_whole(root)):
                return self.put(name, root)
            if (bound := root.value()) is not None and (1 in signs) != (-1 in signs):
                side, closed = 1 if (1 in signs) == (slope > 0) else -1, 0 in signs
                if name in self.integers:
                    nearest = math.ceil(side * bound) if closed else math.floor(side * bound) + 1
                    bound, closed = Fraction(side * nearest), True
                low, high = box[name]
                ends = filter(None, [low if side > 0 else high, (bound, closed)])
                end = max(ends, key=lambda end: (side * end[0], not end[1]))
                box[name] = (end, high) if side > 0 else (low, end)
                if box[name][0] == box[name][1] and end[1]:
                    return self.put(name, constant(end[0]))
        return replace(self, box=box)


def is_name(word: str) -> bool:
    return bool(re.fullmatch(r"[^\W\d]\w*", word)) and word not in ("oo", "and", "equivalent")


def region(certificate: Any, conditions: list[str]) -> Case:
    kinds = certificate["parameters"]
    require(set(kinds.values()) <= {"real", "integer"}, "region", "a parameter is real or integer")
    require(all(map(is_name, kinds)), "region", "a parameter's name is one word, and not oo")
    integers = frozenset(name for name, kind in kinds.items() if kind == "integer")
    case = Case({x: symbol(x) for x in kinds}, dict.fromkeys(kinds, UNBOUNDED), integers)
    case = replace(case, is_quick=certificate.get("format") != 1)
    for text in [*certificate["region"], *conditions]:
        parts = re.split(r"(<=|>=|==|!=|<|>)", text)
        require(len(parts) > 1, "region", f"{text} is no comparison")
        for left, relation, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            gap = polynomial(left, case.values) - polynomial(right, case.values)
            case = case.assume(gap, SIGNS[relation])
    require(all(case.signs(poly) for poly, _ in case.facts), "region", "it is empty")
    return case


def branches(case: Case, node: Any) -> Iterator[tuple[str, Case]]:
    """Yield the key and the case of each branch that a split must have, to cover its own case."""
    names = {x: symbol(x) for x in case.box}
    if "sign of" in node:
        poly = polynomial(node["sign of"], names)
        require(case.signs(poly), "cases", "the case to split is empty")
        relations = node.get("into", ["<", "==", ">"])
        require(len({*relations}) == len(relations), "cases", "a split has a branch twice")
        covered = set().union(*(SIGNS[relation] for relation in relations))
        require(covered == ALL, "cases", f"the signs of {poly} are not all covered")
        for relation in relations:
            if SIGNS[relation] & case.signs(poly):
                own = case.assume(poly, SIGNS[relation])
                yield relation, replace(own, words=(*case.words, f"{poly} {relation} 0"))
        return
    name, modulus, new = node["residue of"], node["modulus"], node["quotient"]
    fresh = is_name(new) and new not in case.values and new not in case.integers
    require(
        name in case.integers & case.box.keys() and fresh, "cases", f"{name} cannot be split so"
    )
    require(0 < modulus <= LARGEST, "cases", "a modulus is positive")
    for r in range(modulus):
        value = constant(modulus) * symbol(new) + constant(r)
        own = replace(case, integers=case.integers | {new}).put(name, value)
        yield str(r), replace(own, words=(*case.words, f"{name} == {value}"))


def leaves(case: Case, node: Any) -> Iterator[tuple[Case, Any]]:
    if "sign of" not in node and "residue of" not in node:
        yield case, node
        return
    for key, own in branches(case, node):
        require(key in node, "cases", f"none covers {own.words[-1]}")
        yield from leaves(own, node[key])
