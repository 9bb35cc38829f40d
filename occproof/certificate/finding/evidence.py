"""Find evidence for signs, and where there is none, a way to split the case."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from occproof.certificate.cases import ALL, SIGNS, Case
from occproof.certificate.finding.guesses import RELATION, degree, factors, seen
from occproof.certificate.finding.refutations import product_of, refutation, signs_of_product
from occproof.certificate.polynomials import Poly, constant
from occproof.certificate.rules import require
from occproof.certificate.signs import branch, widened


@dataclass(frozen=True)
class _Key:
    """A case that can be looked up, since many claims ask for the same signs."""

    case: Case = field(hash=False)


@lru_cache(maxsize=2048)
def _within(key: _Key, poly: Poly, goal: frozenset[int]) -> Any:
    """Return evidence that the part of the case where `poly` misses the goal is empty, or None."""
    case, other = key.case, RELATION[frozenset(ALL - goal)]
    if not seen(case, poly, case.facts) <= goal:
        return None
    found = refutation(branch(case, poly, other))
    return found and {"sign of": str(poly), "branches": {RELATION[goal]: None, other: found}}


def _of_factor(case: Case, poly: Poly, k: int, strictly: bool) -> tuple[set[int], Any]:
    """Return the fewest signs that are found for a factor with the exponent k, and the evidence."""
    known = case.signs(poly)
    relations = [">", "<"] * strictly + [">=", "<="] * (k % 2) + ["!="] * strictly
    for goal in (SIGNS[relation] for relation in relations):
        if known <= goal:
            break
        if known & goal and (found := _within(_Key(case), poly, frozenset(goal))):
            return known & goal, found
    return known, None


def evidence(case: Case, poly: Poly, goals: Sequence[set[int]]) -> Any:
    """Return evidence that the signs of `poly` lie in one of the goals, or None."""
    case = widened(case, poly)
    met = seen(case, poly, case.facts)
    if not (goals := [goal for goal in goals if met <= goal]):
        return None
    c, parts = factors(poly)
    shown: list[tuple[set[int], Any]] = [(case.signs(f), None) for f, _ in parts]
    strictly = not all(0 in goal for goal in goals)
    for i in range(len(parts) + 1):
        found = signs_of_product(c, ((x[0], k) for x, (_, k) in zip(shown, parts, strict=True)))
        if any(found <= goal for goal in goals):
            if len(parts) == parts[0][1] == 1 and shown[0][1]:
                return shown[0][1]  # It splits on a multiple of `poly`, so it serves for both.
            own = ([str(f), k, why] for (_, why), (f, k) in zip(shown, parts, strict=True))
            return {"times": [], "sum": [[*product_of(c), *own]]}
        if i < len(parts) and goals != [{0}]:
            shown[i] = _of_factor(case, *parts[i], strictly)
    attempts = (_within(_Key(case), poly, frozenset(goal)) for goal in goals)
    return next(filter(None, attempts), None)


def emptiness(case: Case) -> dict[str, Any] | None:
    """Return a polynomial, under "of", with "evidence" that it has no sign on the case."""
    found = None if seen(case, Poly(), case.facts) else refutation(widened(case, Poly()))
    return found and {"of": "0", "evidence": found}


def split(case: Case, poly: Poly, goals: Sequence[set[int]] = ()) -> dict[str, Any]:
    """Split on a factor whose sign is open, which makes for simpler cases than the whole.

    Given goals, keep together what they do not tell apart: a nonlinear equation is hard to use.
    """
    require(
        {*poly.names()} <= case.box.keys(), "scope", "a sign depends on a symbolic phase or a slope"
    )
    c, parts = factors(poly)
    if not goals:
        chosen = next((_upright(f) for f, _ in parts if len(case.signs(f)) > 1), poly)
        return {"sign of": str(chosen)}
    strictly = not all(0 in goal for goal in goals)
    known = [(_of_factor(case, f, k, strictly)[0], k) for f, k in parts]
    open_ = [
        i
        for i, (signs, k) in enumerate(known)
        if ({-1, 1} <= signs and k % 2) or (strictly and 0 in signs and len(signs) > 1)
    ]
    if not open_:
        return {"sign of": str(poly)}
    first, chosen = open_[0], parts[open_[0]][0]
    if len(open_) > 1 and not strictly:
        return {"sign of": str(chosen), "into": ["<", ">="]}
    if len(open_) > 1 and degree(chosen) == 1:
        return {"sign of": str(_upright(chosen))}
    for i in open_[1:]:
        chosen *= parts[i][0]
    if len(open_) > 1 and any(known[i][1] % 2 == 0 for i in open_):
        return {"sign of": str(parts[first][0])}
    rest = [own for i, own in enumerate(known) if i not in open_]
    for into in (["<", ">="], ["<=", ">"], ["==", "!="]):
        outcomes = (signs_of_product(c, [*rest, (SIGNS[x], known[first][1])]) for x in into)
        if all(any(found <= goal for goal in goals) for found in outcomes):
            is_convex = into[0] != "==" or degree(chosen) > 1
            return {"sign of": str(chosen), **({"into": into} if is_convex else {})}
    return {"sign of": str(chosen)}


def _upright(poly: Poly) -> Poly:
    """Give the lowest term a positive coefficient, as in 1 - γ."""
    return poly * constant(1 if poly[min(poly, key=lambda m: (len(m), m))] > 0 else -1)
