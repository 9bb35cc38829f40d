"""One trajectory's empirical occupancy d, and polynomial utilities of the mean of K of them.

A *place* is a state or a pair. A *law* gives the mean of the product of d at some places.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import combinations

from .chains import recurrent
from .matrices import Matrix
from .models import Model, Run
from .moments import Moments
from .polynomials import ONE, ZERO, Poly, Ratio, symbol, total
from .powers import geometric
from .rules import Undefined, require, spend
from .values import Value, finite, number

Place = tuple[str, ...]
Law = Callable[..., Ratio]
Utility = Callable[[Callable[[Place], Ratio]], Value]
"""Evaluates a formula, given d at each place."""


def _holds(place: Place, pair: Place) -> bool:
    return pair[: len(place)] == place


def _count(model: Model, x: Value) -> Poly | None:
    """Return a number of trials or of steps, or None for ∞."""
    if x == math.inf:
        return None
    if model.leaf.holds(finite(x), "<="):
        raise Undefined("a count must be at least 1")
    return model.steps(x)


def discounted(run: Run, cut: Value = math.inf) -> Law:
    model, policy = run
    if model.undiscounted if model.horizon is None else model.is_zero(Ratio(model.horizon)):
        raise Undefined("the discount is 1, or the horizon is 0")
    if (steps := _count(model, cut)) is not None and (
        model.horizon is None or model.leaf.holds(Ratio(model.horizon - steps), ">=")
    ):
        model = model.changed(("cut", steps), horizon=Ratio(steps))
    measure, scale = model.measure(policy), ONE - model.discount
    if model.horizon is not None:
        scale = ONE / geometric(model.leaf, model.discount, model.horizon)

    def law(*places: Place) -> Ratio:
        if len(places) == 1:
            return scale * total(x or ZERO for pair, x in measure.items() if _holds(*places, pair))
        each = tuple(sorted({*places}))
        own = model.remembered(
            ("visits", model.key(policy), each),
            lambda: Moments(
                Run(model, policy), lambda s, e: [number(_holds(x, (s, e.action))) for x in each]
            ),
        )
        return scale.power(len(places)) * own.mean(tuple(map(places.count, each)))

    return law


def long_run(run: Run) -> Law:
    """A trajectory falls into a closed class and has its law, or else it ends and has 0."""
    classes = recurrent(run)
    return lambda *places: total(
        math.prod((total(x for p, x in own.items() if _holds(y, p)) for y in places), start=chance)
        for chance, own in classes
    )


def spread(model: Model, law: Law, place: Place) -> Ratio:
    """Return the variance at a place, or its sum over pairs."""
    places: list[Place] = [place] if place else [*model.pairs()]
    return total(x for own in places for x in (law(own, own), ZERO - law(own).power(2)))


def _polynomial(f: Utility, names: dict[Place, str]) -> list[tuple[list[Place], Ratio]]:
    """Return a utility's monomials and coefficients. `names` gets a symbol for each place read."""
    x = finite(f(lambda place: Ratio(symbol(names.setdefault(place, f"#{len(names)}")))))
    places = {name: place for place, name in names.items()}
    require(places.keys().isdisjoint(x.den.names()), "scope", "a utility is no polynomial")
    return [
        (
            [places[y] for y in monomial if y in places],
            Ratio(Poly({tuple(y for y in monomial if y not in places): c}), x.den),
        )
        for monomial, c in x.num.items()
    ]


def expected(model: Model, f: Utility, law: Law, trials: Value) -> Value:
    if (count := _count(model, trials)) is None:
        return f(law)

    def summed(places: list[Place], left: Ratio) -> Ratio:
        """In a product of sums over trials, the first factor shares one of those that are left
        with some of the other factors, and trials are independent.
        """
        if not places:
            return ONE
        spend(10 * 2 ** len(places))
        rest = range(1, len(places))
        return total(
            left
            * law(places[0], *(places[i] for i in own))
            * summed([places[i] for i in rest if i not in own], left - ONE)
            for size in range(len(places))
            for own in combinations(rest, size)
        )

    k = Ratio(count)
    return total(
        c * (law(*places) if len(places) == 1 else summed(places, k) / k.power(len(places)))
        for places, c in _polynomial(f, {})
    )


def convex(model: Model, f: Utility, modulus: Value) -> bool:
    """The Hessian of a quadratic, less c I, is semidefinite in the directions of the simplex."""
    named: dict[Place, str] = {}
    terms = _polynomial(f, named)
    require(all(len(x) < 3 for x, _ in terms), "scope", "a utility is not quadratic")
    on_pairs = any(len(place) == 2 for place in named)
    *others, last = dict.fromkeys(pair[: 1 + on_pairs] for pair in model.pairs())

    def bend(u: Place, v: Place) -> Ratio:
        own = (
            c * number(_holds(p, u) * _holds(q, v))
            for x, c in terms
            if len(x) == 2
            for p, q in (x, x[::-1])
        )
        return total([*own, number(-(u == v)) * finite(modulus)])

    corner = bend(last, last)
    rows = [
        [total([bend(u, v), corner, ZERO - bend(u, last), ZERO - bend(last, v)]) for v in others]
        for u in others
    ]
    return not rows or Matrix(rows).is_semidefinite(model.leaf)
