"""Evidence for the sign of a polynomial on a case. Each kind is checked with no search.

Where evidence names a polynomial, it gives a formula, or the place of one of the case's facts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Any

from .cases import ALL, SIGNS, UNBOUNDED, Case
from .formulas import polynomial
from .polynomials import Poly, Ratio, constant, sign, symbol
from .rules import require

DEEPEST, HIGHEST_DEGREE = 100, 120  # Of evidence within evidence, and of a Sturm sequence.
UNIT = constant(1)


def proved(case: Case, poly: Poly, evidence: Any) -> set[int]:
    """Return signs among which are all that `poly` takes on the case. With none, it is empty."""
    return _signs(widened(case, poly), poly, evidence, 0)


def widened(case: Case, poly: Poly) -> Case:
    """Let any other symbol, such as a series' coefficient, be a parameter with no bounds."""
    names = sorted({x for own in [poly, *(fact for fact, _ in case.facts)] for x in own.names()})
    return replace(case, values={}, box=dict.fromkeys(names, UNBOUNDED) | case.box)


def _signs(case: Case, poly: Poly, evidence: Any, depth: int) -> set[int]:
    require(depth <= DEEPEST, "size", f"evidence is nested more than {DEEPEST} deep")
    if case.is_plainly_empty():
        return set()
    carried = replace(case, values={"": poly})  # If a parameter is replaced, it is in `poly` too.

    def read(text: Any) -> Poly:
        names = {x: symbol(x) for x in case.box}
        return case.facts[text][0] if isinstance(text, int) else polynomial(text, names)

    def shown(text: Any, inner: Any) -> tuple[Poly, set[int]]:
        own = read(text)
        return own, _signs(case, own, inner, depth + 1)

    def on(own: Case, inner: Any) -> set[int]:
        return _signs(own, own.values[""], inner, depth + 1)

    def product(factors: Any) -> tuple[Poly, set[int]]:
        whole, found = UNIT, {1}
        for text, k, inner in factors:
            require(isinstance(k, int) and k > 0, "sign", "an exponent is a positive integer")
            factor, signs = shown(text, inner)
            whole *= Ratio(factor).power(k).num
            found = {s * t**k for s in found for t in signs}
        return whole, found

    match evidence:
        case None:
            return case.signs(poly)
        case {"of": text, "evidence": inner}:  # A lemma. If it has no sign, the case is empty.
            own, signs = shown(text, inner)
            signs = signs & case.signs(own)
            return on(carried.assume(own, signs), evidence.get("then")) if signs else set()
        case {"times": factors, "sum": terms}:  # An identity: poly times a product is a sum.
            multiplier, sides = product(factors)
            rest, found = poly * multiplier, {0}
            for term, signs in map(product, terms):
                rest -= term
                found = {u for s in found for t in signs for u in (ALL if s * t < 0 else [s or t])}
            require(not rest, "identity", "its two sides differ")
            return {s for s in ALL if any(s * t in found for t in sides)}
        case {"sign of": text, "branches": parts}:
            covered = set().union(*(SIGNS[relation] for relation in parts))
            require(covered == ALL, "cases", "the branches of some evidence leave out a sign")
            own = read(text)
            return set().union(*(on(branch(carried, own, r), parts[r]) for r in parts))
        case {"vary": name, "between": sides, "then": inner}:
            bounds = [shown(text, why) for text, why, _ in sides]
            slopes = [
                _signs(case, own.slope(name), why, depth + 1)
                for (own, _), (*_, why) in zip(bounds, sides, strict=True)
            ]
            return on(varied(carried, name, bounds, slopes), inner)
        case {"sturm": texts, "points": points}:
            facts = [*(shown(text, None) for text in texts), (poly, ALL)]
            marks = sorted(polynomial(x, {}).get((), Fraction(0)) for x in points)
            rows = sign_table([own for own, _ in facts], marks)
            met = (row for row in rows if all(s in x[1] for s, x in zip(row, facts, strict=True)))
            return {row[-1] for row in met}
    require(False, "sign", "its evidence is of no known kind")
    return ALL


def branch(case: Case, poly: Poly, relation: str) -> Case:
    """Return the part of a case where `poly` is so related to 0. A positive integer is ≥ 1."""
    if relation in ("<", ">") and case.is_whole(poly):
        gap = (poly if relation == ">" else -poly) - UNIT
        case = replace(case, facts=(*case.facts, (gap, SIGNS[">="])))
    return case.assume(poly, SIGNS[relation])


def varied(
    case: Case, name: str, bounds: list[tuple[Poly, set[int]]], slopes: list[set[int]]
) -> Case:
    """Change the parameter x to t, which takes its name, so that its bounds become constant.

    With one bound f = ax + b, and a > 0, t is f. If there is also g = cx + d, with c < 0, and f
    and g are at least 0, t is f/(f + g), or 1/2 where both are 0. Either way x is a quotient with
    a positive denominator, which can be cleared from each polynomial without changing its sign.
    """
    lines, t = [own.in_powers_of(name) for own, _ in bounds], symbol(name)
    is_linear = len(lines) in (1, 2) and all(len(line) == 2 for line in lines)
    is_sloped = all(own <= {side} for own, side in zip(slopes, (1, -1), strict=False))
    require(is_linear and is_sloped, "vary", "its bounds are not linear, rising and then falling")
    (b, a), f = lines[0], bounds[0][1]
    above, below, new = t - b, a, [(a, {1}), (t, f)]
    if len(lines) == 2:
        (d, c), g = lines[1], bounds[1][1]
        require(-1 not in f | g, "vary", "one of two bounds may be negative")
        above, below = t * d - (UNIT - t) * b, (UNIT - t) * a - t * c
        width = (a * d - c * b, {1} | (f & g))  # It is ag - cf.
        new = [(a, {1}), (c, {-1}), (t, f | {1}), (UNIT - t, g | {1}), width]
    values = {x: poly.at(name, above, below) for x, poly in case.values.items()}
    facts = (*((poly.at(name, above, below), signs) for poly, signs in case.facts), *new)
    return Case(values, case.box | {name: UNBOUNDED}, case.integers - {name}, facts).tidied()


def sign_table(polys: list[Poly], points: list[Fraction]) -> Iterator[list[int]]:
    """Yield the signs that polynomials in one parameter take together, anywhere on the line.

    The points, in order, are no roots. All roots lie between them, and no two between neighbours.
    So the signs are those at a point, or at the one root before the next point.
    """
    whole = UNIT
    for poly in filter(None, polys):
        whole *= poly
    require(len(whole.names()) <= 1 and points, "sturm", "it needs one parameter, and a point")
    require(max(map(len, whole)) <= HIGHEST_DEGREE, "size", "a Sturm sequence is too long")
    require(all(_sign_at(whole, x) for x in points), "sturm", "one of its points is a root")
    before, *between, after = _roots(whole, points)
    is_apart = not before and not after and max(between, default=0) <= 1
    require(is_apart, "sturm", "its points do not set the roots apart")
    roots = [_roots(poly or UNIT, points)[1:] for poly in polys]
    for i, x in enumerate(points):
        row = [_sign_at(poly, x) for poly in polys]
        yield row
        yield [0 if own[i] else s for s, own in zip(row, roots, strict=True)]


def _sign_at(poly: Poly, x: Fraction) -> int:
    return sign(sum(c * x ** len(monomial) for monomial, c in poly.items()))


def _roots(poly: Poly, points: list[Fraction]) -> list[int]:
    """Count the distinct roots before, between and after points that are no roots (Sturm)."""
    chain = [poly, poly.slope("".join(poly.names()))]
    while chain[-1]:
        rest, lead = chain[-2], max(chain[-1])
        while rest and len(top := max(rest)) >= len(lead):
            rest -= chain[-1] * Poly({top[len(lead) :]: rest[top] / chain[-1][lead]})
        chain.append(-Poly({m: Fraction(c) for m, c in rest.primitive().items()}))
    tops = [(sign(own[max(own)]), len(max(own))) for own in chain[:-1]]
    rows = [[_sign_at(own, x) for own in chain] for x in points]
    rows = [[s * (-1) ** k for s, k in tops], *rows, [s for s, _ in tops]]
    changes = [sum(s != t for s, t in pairwise(filter(None, row))) for row in rows]
    return [left - right for left, right in pairwise(changes)]
