"""`diff` and `limit`, where one rational function holds all along a parameter's range."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from .cases import SIGNS, End, region
from .polynomials import ONE, Poly, Ratio, symbol
from .rules import Undefined, require
from .syntax import Tree
from .values import Value, finite, number


def _range(scope: Any, name: str) -> tuple[tuple[End, End], list[tuple[Poly, set[int]]]]:
    """Return the ends and the conditions of a parameter that no other one restricts."""
    declared = region(scope.certificate, [])
    own = [(poly, signs) for poly, signs in declared.facts if name in poly.names()]
    others = (x for key, poly in declared.values.items() if key != name for x in poly.names())
    is_alone = all(poly.keys() <= {(), (name,)} for poly, _ in own) and name not in others
    is_free = name in declared.box and is_alone and not scope.certificate["assume"]
    require(is_free, "scope", f"{name} cannot move alone")
    return declared.box[name], own


def _along(
    scope: Any, tree: Tree, name: str, *, in_range: bool, but: Poly | None = None
) -> tuple[Ratio, str]:
    """Evaluate with a new name in the parameter's place, and return that name too."""
    case, moved = scope.leaf.case, name + "_"
    while moved in {*case.values, *case.box, *case.integers, *scope.leaf.names}:
        moved += "_"
    ends, own = _range(scope, name) if in_range else ((None, None), [])
    facts = [(poly.at(name, symbol(moved)), signs) for poly, signs in own]
    facts += [] if but is None else [(symbol(moved) - but, SIGNS["!="])]
    wider = replace(
        case,
        values=case.values | {name: symbol(moved)},
        box=case.box | {moved: ends},
        facts=(*case.facts, *facts),
    )
    x = finite(replace(scope, leaf=scope.leaf.on(wider)).number(tree))
    is_rational = {*x.num.names(), *x.den.names()} <= wider.box.keys()
    require(is_rational, "scope", "a slope or a limit of a symbolic power")
    return x, moved


def slope(scope: Any, tree: Tree, name: str) -> Ratio:
    """With no term of the model, the formula must hold on both sides of a closed end too."""
    is_open = not any(end and end[1] for end in _range(scope, name)[0])
    require(scope.certificate["parameters"][name] == "real", "claim", f"{name} is an integer")
    x, moved = _along(scope, tree, name, in_range=is_open or scope.uses_model(tree))
    above, below = x.num.slope(moved), x.den
    if below.slope(moved):
        above, below = above * below - x.num * below.slope(moved), below * below
    return Ratio(*(poly.at(moved, scope.leaf.case.values[name]) for poly in (above, below)))


def limit(scope: Any, tree: Tree, name: str, at: Value) -> Value:
    """Compare the lowest powers of the step h from `at`, above and below. At ±∞, h is 1/name."""
    leaf, (low, high) = scope.leaf, _range(scope, name)[0]
    if isinstance(at, Ratio):
        is_plain = at.den == ONE.den and {*at.num.names()} <= leaf.case.box.keys()
        require(is_plain, "scope", "the point of a limit is no polynomial")
        room = [leaf.sign(at - number(low[0])) if low else 1]
        room += [leaf.sign(number(high[0]) - at) if high else 1]
        is_real = scope.certificate["parameters"][name] == "real" and -1 not in room
        sides = [side for side, own in zip((-1, 1), room, strict=True) if own and is_real]
    else:
        sides = [] if (high if at > 0 else low) else [1 if at > 0 else -1]
    if not sides:
        raise Undefined("the parameter cannot tend to that value")
    point = at.num if isinstance(at, Ratio) else None
    x, h = _along(scope, tree, name, in_range=True, but=point)

    def lowest(poly: Poly) -> tuple[float, Ratio]:
        parts = (poly if point is None else poly.at(h, symbol(h) + point)).in_powers_of(h)
        terms = sorted((-k if point is None else k, c) for k, c in enumerate(parts))
        left = ((k, Ratio(c)) for k, c in terms if leaf.holds(Ratio(c), "!="))
        return next(left, (math.inf, number(0)))

    (i, above), (j, below) = lowest(x.num), lowest(x.den)
    if i >= j:
        return above / below if i == j else number(0)
    if len(found := {side ** int(j - i) for side in sides}) > 1:
        raise Undefined("the limits from the two sides differ")
    return math.inf * int(found.pop()) * int(leaf.sign(above * below))
