"""What guides the search for evidence: factors, sample points, and z3. None of it is trusted."""

import math
import random
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpz_poly

from occproof.certificate.cases import SIGNS, Case, End
from occproof.certificate.polynomials import Poly, constant, symbol
from occproof.decide.smtlib import Question, Term, applied

RELATION = {frozenset(signs): relation for relation, signs in SIGNS.items()}

_SAMPLES = 128
_SOLVER_SECONDS = 0.15
_SOLVER_TERMS = 2000


class Fact(NamedTuple):
    """A polynomial with its signs, and how evidence names it: by its place, or by a formula."""

    poly: Poly
    signs: set[int]
    name: int | str


def bounds(case: Case, name: str) -> list[Fact]:
    """Return what the box says of a parameter, the lower bound first."""
    found = []
    for end, side in zip(case.box[name], (1, -1), strict=True):
        if end:
            poly = (symbol(name) - constant(end[0])) * constant(side)
            found.append(Fact(poly, {0, 1} if end[1] else {1}, str(poly)))
    return found


def names_in(facts: Iterable[Fact]) -> list[str]:
    return sorted({x for fact in facts for x in fact.poly.names()})


def degree(poly: Poly, name: str | None = None) -> int:
    return max((m.count(name) if name else len(m) for m in poly), default=0)


def rational(x: fmpq) -> Fraction:
    return Fraction(int(x.p), int(x.q))


@lru_cache(maxsize=1024)
def _in_flint(poly: Poly) -> fmpq_mpoly:
    names = poly.names()
    terms = {tuple(map(m.count, names)): fmpq(*c.as_integer_ratio()) for m, c in poly.items()}
    return fmpq_mpoly_ctx.get(("x", len(names)), "lex").from_dict(terms)


@lru_cache(maxsize=1024)
def factors(poly: Poly) -> tuple[Fraction, list[tuple[Poly, int]]]:
    """Return a constant and the irreducible factors with their exponents, the simplest first."""
    if (c := poly.value()) is not None:
        return c, []
    names, (content, parts) = poly.names(), _in_flint(poly).factor()

    def monomial(exponents: Sequence[int]) -> tuple[str, ...]:
        return tuple(x for x, k in zip(names, exponents, strict=True) for _ in range(k))

    found = [(Poly({monomial(m): rational(c) for m, c in f.terms()}), int(k)) for f, k in parts]
    return rational(content), sorted(found, key=lambda x: (degree(x[0]), len(x[0]), str(x[0])))


@lru_cache(maxsize=1024)
def _values(name: str, side: tuple[End, End], is_integer: bool) -> list[fmpq]:
    """Return values of a parameter, of which many are at or near an end."""
    (low, high), source, found = side, random.Random(name), []
    for i in range(_SAMPLES):
        t = Fraction(source.randint(1, 96), 97) ** (1, 1, 4, 2)[i % 4]
        t = t / 16 if i % 8 == 0 else 1 - t if source.random() < 0.5 else t
        if low and high:
            x = low[0] + t * (high[0] - low[0])
        elif end := low or high:
            x = end[0] + t / (1 - t) * (3 if low else -3)
        else:
            x = (2 * t - 1) / (t * (1 - t))
        if (end := source.choice(side)) and end[1] and i % 2 and source.random() < 0.6:
            x = end[0]
        found.append(fmpq(round(x)) if is_integer else fmpq(*x.as_integer_ratio()))
    return found


@lru_cache(maxsize=4096)
def _sampled(poly: Poly, sides: tuple[tuple[str, tuple[End, End], bool], ...]) -> list[int]:
    if (c := poly.value()) is not None:
        return [(c > 0) - (c < 0)] * _SAMPLES
    values = map(_in_flint(poly), *(_values(*side) for side in sides))
    return [(x > 0) - (x < 0) for x in values]


def seen(case: Case, poly: Poly, facts: Iterable[tuple[Poly, set[int]]]) -> set[int]:
    """Return the signs of `poly` at those sample points of the box that meet the facts."""

    def signs(own: Poly) -> list[int]:
        return _sampled(own, tuple((x, case.box[x], x in case.integers) for x in own.names()))

    places = list(range(0 if case.is_plainly_empty() else _SAMPLES))
    for fact, allowed in facts:
        if not places:
            return set()
        found = signs(fact)
        places = [i for i in places if found[i] in allowed]
    return set(map(signs(poly).__getitem__, places))


def is_met(case: Case, facts: Sequence[Fact]) -> bool | None:
    """Return whether some point of the box meets the facts, or None if that is hard to tell."""
    if seen(case, Poly(), (fact[:2] for fact in facts)):
        return True
    if sum(len(fact.poly) for fact in facts) > _SOLVER_TERMS:
        return None
    return _question(case, facts)[0].solve(_SOLVER_SECONDS)


def point_of(case: Case, facts: Sequence[Fact]) -> dict[str, Fraction] | None:
    """Return the rational coordinates of a point of the box that meets the facts."""
    question, terms = _question(case, facts)
    if not question.solve(_SOLVER_SECONDS, terms.values()):
        return None
    values = {x: question.value(term) for x, term in terms.items()}
    return {x: rational(c) for x, c in values.items() if isinstance(c, fmpq)}


def _question(case: Case, facts: Sequence[Fact]) -> tuple[Question, dict[str, Term]]:
    question = Question()
    terms = {x: question.declare("Int" if x in case.integers else "Real") for x in names_in(facts)}
    for poly, signs, _ in [*facts, *(own for x in terms for own in bounds(case, x))]:
        parts = (
            applied("*", c, *(terms[x] ** m.count(x) for x in dict.fromkeys(m)))
            for m, c in poly.primitive().items()
        )
        value, relation = applied("+", 0, *parts), RELATION.get(frozenset(signs))
        if relation:
            question.add([applied({"==": "=", "!=": "distinct"}.get(relation, relation), value, 0)])
    return question, terms


def between_roots(polys: Iterable[Poly]) -> list[Fraction]:
    """Return a point before, between and after the real roots of polynomials in one parameter."""
    whole = fmpz_poly([1])
    for poly in filter(None, polys):
        coefficients = {len(m): c for m, c in poly.primitive().items()}
        whole *= fmpz_poly([coefficients.get(k, 0) for k in range(degree(poly) + 1)])
    roots: list[Any] = whole.complex_roots()
    balls = (z.real for z, _ in roots if z.imag.is_zero())
    middles = ((rational(x.mid().fmpq()), rational(x.rad().fmpq())) for x in balls)
    ranges = sorted((x - radius, x + radius) for x, radius in middles)
    if not ranges:
        return [Fraction(0)]
    found = [Fraction(math.floor(ranges[0][0]) - 1)]
    for (_, low), (high, _) in pairwise(ranges):
        scale = 1 << math.ceil(1 / (high - low)).bit_length()
        found.append(Fraction(math.floor(low * scale) + 1, scale))
    return [*found, Fraction(math.ceil(ranges[-1][1]) + 1)]
