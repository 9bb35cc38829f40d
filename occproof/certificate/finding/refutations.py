"""Search for evidence that a case is empty.

Each step rewrites the facts that are in play, or splits the case, and goes on with what is left.
A step that does not apply returns None. Where none applies, the whole attempt is `Stuck`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import combinations, product
from typing import Any

from occproof.certificate import signs as checked
from occproof.certificate.cases import ALL, SIGNS, Case
from occproof.certificate.finding.combinations import contradiction
from occproof.certificate.finding.guesses import (
    RELATION,
    Fact,
    between_roots,
    bounds,
    degree,
    factors,
    is_met,
    names_in,
    point_of,
    seen,
)
from occproof.certificate.polynomials import Poly, Ratio, constant, symbol
from occproof.certificate.rules import Rejected

Evidence = dict[str, Any]
Step = Callable[["_State"], Evidence | None]

PLAIN: Evidence = {"of": "0", "evidence": None}
"""Enough for a case that is plainly empty."""

_MOST_PAIRS = 12
_MOST_CUTS = 24  # Of one side of the box.


class Stuck(Exception):
    """No evidence was found."""


class _Inhabited(Stuck):
    """The case has a point, so no other attempt can succeed."""


def product_of(*parts: Poly | Fraction | int | Fact) -> list[list[Any]]:
    """Write a product whose factors need no evidence."""
    return [[x.name if isinstance(x, Fact) else str(x), 1, None] for x in parts]


def signs_of_product(c: Fraction, parts: Iterable[tuple[set[int], int]]) -> set[int]:
    found = {(c > 0) - (c < 0)}
    for signs, k in parts:
        found = {s * t**k for s in found for t in signs}
    return found


def _oriented(fact: Fact) -> tuple[int, Poly]:
    """Return ±1, and the fact's polynomial times that, which is at least 0."""
    return (-1, -fact.poly) if -1 in fact.signs else (1, fact.poly)


@dataclass
class _Budget:
    left: float


@dataclass(frozen=True)
class _State:
    case: Case
    steps: Sequence[Step]
    budget: _Budget
    off: frozenset[int] = frozenset()  # The places of the facts that are no longer needed.
    depth: int = 0
    is_varied: bool = False

    @cached_property
    def live(self) -> list[Fact]:
        """The facts that are in play, and say more than the box. No two are multiples."""
        found: dict[frozenset[Any], Fact] = {}
        bare = replace(self.case, facts=())
        for i, (poly, signs) in enumerate(self.case.facts):
            if i not in self.off and not (on_box := bare.signs(poly)) <= signs:
                upright = poly if not poly or poly[min(poly)] > 0 else -poly
                key = frozenset(upright.primitive().items())
                found.setdefault(key, Fact(poly, on_box & self.case.signs_by_facts(poly), i))
        return [*found.values()]

    def refuted(self) -> Evidence:
        if self.case.is_plainly_empty():
            return PLAIN
        for fact in self.live:
            if not fact.signs:
                return {"of": fact.name, "evidence": None}
        self.budget.left -= 1 + sum(len(fact.poly) for fact in self.live) / 100
        if self.budget.left < 0 or self.depth > checked.DEEPEST - 10:
            raise Stuck
        if self.is_sampled(self.live):
            raise _Inhabited if seen(self.case, Poly(), self.case.facts) else Stuck
        for step in (*_ALWAYS, *self.steps):
            if found := step(self):
                return found
        raise Stuck

    def on(self, case: Case) -> _State:
        return replace(self, case=case, depth=self.depth + 1)

    def without(self, facts: Iterable[Fact]) -> _State:
        """Put facts out of play, with their multiples."""
        gone = replace(self.case, facts=tuple((fact.poly, set()) for fact in facts))
        places = (i for i, (poly, _) in enumerate(self.case.facts) if not gone.signs_by_facts(poly))
        return replace(self, off=self.off.union(places))

    def is_met(self, facts: Sequence[Fact]) -> bool | None:
        """A question that z3 cannot answer takes as long as many cases do."""
        answer = is_met(self.case, facts)
        self.budget.left -= 50 if answer is None else 1
        return answer

    def is_sampled(self, facts: Sequence[Fact]) -> bool:
        return bool(seen(self.case, Poly(), (fact[:2] for fact in facts)))

    def pruned(self, *, by_samples: bool = False) -> _State:
        """Keep only the facts that are needed for a contradiction, as z3 or the samples say."""
        if self.case.is_plainly_empty() or not all(fact.signs for fact in self.live):
            return self
        is_possible = self.is_sampled if by_samples else self.is_met
        if self.budget.left < 0 or (answer := is_possible(kept := self.live)) is None:
            return self
        if answer:
            raise Stuck
        for fact in sorted(kept, key=lambda fact: (-degree(fact.poly), -len(fact.poly))):
            rest = [other for other in kept if other is not fact]
            if (answer := is_possible(rest)) is None:
                break
            kept = kept if answer else rest
        return self.without(fact for fact in self.live if fact not in kept)

    def split(self, poly: Poly, relations: Iterable[str], prune: bool = False) -> Evidence:
        parts = {}
        for relation in relations:
            own = self.on(checked.branch(self.case, poly, relation))
            parts[relation] = (own.pruned() if prune else own).refuted()
        return {"sign of": str(poly), "branches": parts}

    def split_fully(self, poly: Poly) -> Evidence:
        return self.split(poly, ["<", "==", ">"], prune=True)

    def deduced(self, lemmas: Sequence[tuple[Poly, list[Any]]]) -> Evidence:
        """Go on with new facts, each of which is the sum of its products."""
        if not lemmas:
            return self.refuted()
        (poly, terms), case = lemmas[0], self.case
        why = {"times": [], "sum": terms}
        found = {"of": str(poly), "evidence": why}
        if signs := checked.proved(case, poly, why) & case.signs(poly):
            own = case.assume(poly, signs)
            # If a parameter was fixed, the other lemmas are out of date.
            is_same = own.box.keys() == case.box.keys()
            rest = self.on(own) if is_same else replace(self.on(own), off=frozenset())
            return found | {"then": rest.deduced(lemmas[1:] if is_same else [])}
        return found

    def varied(self, name: str, sides: Sequence[Fact]) -> Evidence:
        known = [(own.poly, self.case.signs(own.poly)) for own in sides]
        slopes = [self.case.signs(own.poly.slope(name)) for own in sides]
        rest = self.without(sides).on(checked.varied(self.case, name, known, slopes))
        between = [[str(own.poly), None, None] for own in sides]
        return {"vary": name, "between": between, "then": replace(rest, is_varied=True).refuted()}


def _factor(state: _State) -> Evidence | None:
    """Replace a fact about a product by facts about its factors."""
    case = state.case
    for fact in state.live:
        c, parts = factors(fact.poly)
        if sum(k for _, k in parts) <= 1:
            continue
        known = [(case.signs(f), k) for f, k in parts]
        found = signs_of_product(c, known)
        if not found & fact.signs:
            terms = [[*product_of(c), *([str(f), k, None] for f, k in parts)]]
            return {"of": fact.name, "evidence": {"times": [], "sum": terms}}
        if found <= fact.signs:
            needed = replace(state, off=frozenset()).without(Fact(f, ALL, "") for f, _ in parts).off
            return replace(state, off=state.without([fact]).off - needed).refuted()
        # Leave to the last a factor that the others may settle, and take first one that matters.
        options = []
        for i, (own, k) in enumerate(known):
            others = known[:i] + known[i + 1 :]
            outcomes = {s: signs_of_product(c, [*others, ({s}, k)]) for s in own}
            allowed = {s for s in own if outcomes[s] & fact.signs}
            if allowed and allowed != own:
                relations = [RELATION[frozenset(x)] for x in (allowed, ALL - allowed)]
                return state.split(parts[i][0], relations)
            if len(own) > 1:
                options.append((k % 2 == 0, len(own) < 3, i))
        return state.split_fully(parts[min(options)[-1]][0])
    return None


def _sturm(state: _State) -> Evidence | None:
    """See whether the facts in one parameter alone are at odds."""
    for name in names_in(state.live):
        own = [fact for fact in state.live if fact.poly.names() == [name]]
        facts = [*own, *bounds(state.case, name)]
        if not own or sum(degree(fact.poly) for fact in facts) > checked.HIGHEST_DEGREE:
            continue
        if points := _parting(tuple((fact.poly, frozenset(fact.signs)) for fact in facts)):
            why = {"sturm": [fact.name for fact in facts[1:]], "points": points}
            return {"of": own[0].name, "evidence": why}
    return None


@lru_cache(maxsize=1024)
def _parting(facts: tuple[tuple[Poly, frozenset[int]], ...]) -> list[str] | None:
    """Return points between the roots of facts in one parameter, if no value meets them all."""
    polys = [poly for poly, _ in facts]
    rows = checked.sign_table(polys, points := between_roots(polys))
    is_possible = any(all(s in x[1] for s, x in zip(row, facts, strict=True)) for row in rows)
    return None if is_possible else [*map(str, points)]


def _equation(state: _State) -> Evidence | None:
    """Solve an equation for a parameter, or else reduce the other facts by it."""
    case = state.case
    for fact in (fact for fact in state.live if fact.signs == {0}):
        leads = {x: fact.poly.in_powers_of(x)[-1] for x in fact.poly.names()}
        name = min(
            leads, key=lambda x: (degree(fact.poly, x), 0 in case.signs(leads[x]), len(leads[x]))
        )
        lead, k = leads[name], degree(fact.poly, name)
        higher = [own for own in state.live if own is not fact and degree(own.poly, name) >= k]
        if k > 1 and not higher:
            continue
        if len(sides := case.signs(lead)) != 1:
            return state.split_fully(lead)
        if sides == {0}:
            return _lowered(state, fact, name)
        side = constant(min(sides))
        if k == 1:
            return state.varied(name, [fact._replace(poly=fact.poly * side)])
        rest, scale, quotient = higher[0].poly, 0, Poly()
        while (gap := degree(rest, name) - k) >= 0:
            step = rest.in_powers_of(name)[-1] * Ratio(symbol(name)).power(gap).num * side
            rest, quotient = rest * lead * side - step * fact.poly, quotient * lead * side + step
            scale += 1
        terms = [
            [[str(lead * side), scale, None], *product_of(higher[0])],
            product_of(-quotient, fact),
        ]
        return state.without(higher[:1]).deduced([(rest, terms)])
    return None


def _lowered(state: _State, fact: Fact, name: str) -> Evidence:
    """Drop from a fact the highest power of a parameter, whose coefficient is 0."""
    *lower, lead = fact.poly.in_powers_of(name)
    power = Ratio(symbol(name)).power(len(lower)).num
    terms = [product_of(fact), product_of(-power, lead)]
    return state.without([fact]).deduced([(fact.poly - power * lead, terms)])


def _integers(state: _State) -> Evidence | None:
    """Round a bound on an integer, by a split between the integers on its two sides."""
    case = state.case
    for fact in (fact for fact in state.live if {*fact.poly.names()} <= case.integers):
        varying = Poly({m: c for m, c in _oriented(fact)[1].items() if m})
        if not varying or fact.signs == {-1, 1}:
            continue
        whole = Poly({m: Fraction(c) for m, c in varying.primitive().items()})
        bound = -_oriented(fact)[1].get((), 0) * whole[min(whole)] / varying[min(whole)]
        gap = whole - constant(math.floor(bound))
        if bound.denominator > 1 and 1 in (signs := case.signs(gap)) and len(signs) > 1:
            return state.split(gap, ["<=", ">"])
        if bound.denominator == 1 and 0 not in fact.signs and -1 in case.signs(gap - constant(1)):
            return state.without([fact]).split(gap, ["<=", ">"])
    return None


def _sides(state: _State) -> Evidence | None:
    """Take in turn each side of a polynomial that is not 0."""
    fact = next((fact for fact in state.live if fact.signs == {-1, 1}), None)
    return fact and state.split_fully(fact.poly)


def _linear(state: _State) -> Evidence | None:
    """Many linear facts are for a linear program."""
    is_linear = len(state.live) > 3 and all(degree(fact.poly) == 1 for fact in state.live)
    return contradiction(state.case, state.live, 0) if is_linear else None


def _combine(state: _State) -> Evidence | None:
    state.budget.left -= 4
    found = (contradiction(state.case, state.live, extra) for extra in range(3))
    return next(filter(None, found), None)


def _eliminate(state: _State) -> Evidence | None:
    """Eliminate a parameter in which each fact is linear, as Fourier and Motzkin do."""
    case, options = state.case, []
    for x in names_in(state.live):
        own = [fact for fact in state.live if degree(fact.poly, x)]
        if all(degree(fact.poly, x) == 1 and fact.signs != {0} for fact in own):
            slopes = [fact.poly.slope(x) for fact in own]
            unknown = sum({-1, 1} <= case.signs(slope) for slope in slopes)
            options.append((len(own) + 2 * unknown, sum(map(len, slopes)), x, own))
    if not options:
        return None
    name, own = min(options)[2:]
    ends = bounds(case, name)
    # For a fact alone between two ends, it is enough to know which end is the better.
    is_enough = len(own) == 1 and len(ends) == 2
    is_enough = is_enough and (0 not in own[0].signs or all(0 in end.signs for end in ends))
    rising, falling = list[Any](), list[Any]()
    for fact in [*own, *ends]:
        side, poly = _oriented(fact)
        signs = case.signs(slope := poly.slope(name))
        if signs == {0}:
            return _lowered(state, fact, name)
        if is_enough and {-1, 1} <= signs:
            hidden = replace(state, off=state.off | {len(case.facts)})
            return hidden.split(slope, ["<=", ">="])
        if not is_enough and len(signs) != 1:
            return state.split_fully(slope)
        (rising if 1 in signs else falling).append((fact, side, poly, slope))
    if len(rising) * len(falling) > _MOST_PAIRS:
        return None
    lemmas = [
        (a * g - c * f, [product_of(j, a, second), product_of(-i, c, first)])
        for (first, i, f, a), (second, j, g, c) in product(rising, falling)
        if first in own or second in own
    ]
    return state.without(own).deduced(lemmas)


def _discriminant(state: _State) -> Evidence | None:
    """If a concave quadratic is at least 0 somewhere, so is its discriminant."""
    for fact in (fact for fact in state.live if len(fact.poly.names()) > 1 and fact.signs != {0}):
        side, poly = _oriented(fact)
        for x in (x for x in poly.names() if degree(poly, x) == 2):
            c, b, a = poly.in_powers_of(x)
            found = Fact(b * b - constant(4) * a * c, SIGNS[">="] if 0 in fact.signs else {1}, "")
            after = [*(own for own in state.live if own is not fact), found, Fact(a, {-1}, "")]
            if -1 in (signs := state.case.signs(a)) and not state.is_met(after):
                if signs != {-1}:
                    return state.split_fully(a)
                terms = [[[str(poly.slope(x)), 2, None]], product_of(-4 * side, a, fact)]
                return state.without([fact]).deduced([(found.poly, terms)])
    return None


def _straighten(state: _State) -> Evidence | None:
    """Change a parameter whose bounds are linear in others, so that its bounds are constant."""
    case = state.case
    linear = [fact for fact in state.live if degree(fact.poly) == 1 and fact.signs != {0}]
    if len(linear) == len(state.live):
        return None
    for name in sorted(names_in(linear), key=lambda x: sum((x,) in own.poly for own in linear)):
        ends, tightest, implied = bounds(case, name), [], []
        scaled = [
            fact._replace(poly=poly * constant(1 / abs(poly[name,])))
            for fact in [*ends, *linear]
            if (name,) in (poly := _oriented(fact)[1])
        ]
        for side in (1, -1):
            if not (alike := [own for own in scaled if own.poly[name,] == side]):
                continue
            best = alike[0]
            for other in alike[1:]:
                if {-1, 1} <= (signs := case.signs(gap := best.poly - other.poly)):
                    return state.split(gap, ["<=", ">"], prune=True)
                best, loose = (other, best) if 1 in signs else (best, other)
                implied += [loose] if 0 in loose.signs or 0 not in best.signs & signs else []
            tightest.append(best)
        if any(isinstance(own.name, int) for own in tightest) and tightest[0].poly[name,] > 0:
            return state.without(implied).varied(name, tightest)
    return None


def _order(centre: Mapping[str, Fraction], state: _State) -> Evidence | None:
    """Put the parameters in order of their distance from a point, where a fact may just fail.

    Once those bounds are straightened, the greatest distance is a factor of the fact.
    """
    names = [] if state.is_varied else names_in(own for own in state.live if degree(own.poly) > 1)
    offsets = [symbol(x) - constant(centre.get(x, 0)) for x in names]
    distances = [-x if -1 in state.case.signs(x) else x for x in offsets]
    for gap in [*offsets, *(x - y for x, y in combinations(distances, 2))]:
        if {-1, 1} <= state.case.signs(gap):
            return state.split(gap, ["<=", ">"])
    return None


def _touching(state: _State) -> Evidence | None:
    """Work around a rational point at which the facts would hold if none were strict."""
    centre = point_of(state.case, [own._replace(signs=own.signs | {0}) for own in state.live])
    if not centre:
        return None
    return replace(state, steps=(partial(_order, centre), _straighten, _bisect)).refuted()


def _bisect(state: _State) -> Evidence | None:
    """Halve the box. A fact alone that is linear in a parameter gains nothing by its halves."""
    case, names = state.case, names_in(state.live)
    if len(state.live) == 1:
        poly = state.live[0].poly
        names = [x for x in names if degree(poly, x) > 1 or x in case.integers] or names
    if not names:
        return None
    cuts, name = min((sum(poly.names() == [x] for poly, _ in case.facts), x) for x in names)
    if cuts > _MOST_CUTS:
        return None
    low, high = case.box[name]
    if low and high:
        middle = (low[0] + high[0]) / 2
    elif end := low or high:
        middle = end[0] + max(Fraction(1), abs(end[0])) * (1 if low else -1)
    else:
        middle = Fraction(0)
    return state.split(symbol(name) - constant(middle), ["<=", ">"])


_ALWAYS: Sequence[Step] = (_factor, _sturm, _integers, _equation, _sides, _linear)
_ELIMINATION = (_eliminate, _discriminant, _straighten, _bisect)
_Plans = Sequence[tuple[Sequence[Step], int]]
"""The steps of each attempt, and about how many cases it may visit."""

_QUICK: _Plans = (((_straighten, _bisect), 20), ((_eliminate, _straighten), 20))
_THOROUGH: _Plans = (
    ((_combine,), 20),
    (_ELIMINATION, 60),
    ((_touching,), 300),
    ((partial(_order, {}), _straighten, _bisect), 100),
    ((_straighten, _bisect), 300),
    (_ELIMINATION, 400),
)


def _attempted(start: _State, plans: _Plans) -> Evidence | None:
    for steps, size in plans:
        try:
            return replace(start, steps=steps, budget=_Budget(size)).refuted()
        except _Inhabited:
            raise
        except (Stuck, Rejected):  # The checker's arithmetic refuses what is too large.
            continue
    return None


def refutation(case: Case) -> Evidence | None:
    """Return evidence, for any polynomial, that it has no sign on the case. Or return None."""
    start = _State(case, (), _Budget(math.inf))
    try:
        quick = _attempted(start.pruned(by_samples=True), _QUICK)
        if not quick and len(start.live) > 1 and sum(len(own.poly) for own in start.live) > 30:
            quick = _attempted(start, _THOROUGH[:1])  # z3 is slow on so many terms.
        return quick or _attempted(start.pruned(), _THOROUGH)
    except Stuck:
        return None
