"""Mixed moments of one trajectory's discounted visits X, and of a mean of K trajectories.

From each node X = e + γ X′, where e marks the pair that is played. Expanding a monomial of degree m
gives one linear system in I - γ^m P, whose right side holds moments of lower degree.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product as choices
from math import comb, prod

from occproof import limits
from occproof.algebra.scalar import ONE, ZERO, Scalar, raised, total
from occproof.decide import trust
from occproof.errors import TooLarge
from occproof.linear import series
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, gathered, scaled, transposed
from occproof.trials.branching import Branch, Branching
from occproof.trials.utility import Monomial, Place, counts_in

Moment = Callable[[Monomial], Scalar]


def splits(monomial: Monomial) -> Iterator[tuple[Monomial, Monomial, int]]:
    """Yield each way to write a monomial as a product of two, with its binomial coefficient.

    >>> list(splits((7, 7)))
    [((), (7, 7), 1), ((7,), (7,), 2), ((7, 7), (), 1)]
    """
    exponents = Counter(monomial)
    if prod(k + 1 for k in exponents.values()) > limits.MOMENTS:
        raise TooLarge(f"a monomial has more than the limit of {limits.MOMENTS} moments below it")
    for taken in choices(*(range(k + 1) for k in exponents.values())):
        first = Counter(dict(zip(exponents, taken, strict=True)))
        weight = prod(map(comb, exponents.values(), taken))
        yield tuple(first.elements()), tuple((exponents - first).elements()), weight


class Moments:
    """E[X^α], where X has a coordinate for each of `places`."""

    def __init__(self, chain: Branching, discount: Scalar, places: Sequence[Place]) -> None:
        self._chain, self._discount = chain, discount
        self._marked = [
            {
                (i, k)
                for i, own in enumerate(chain.branches)
                for k, b in enumerate(own)
                if counts_in(place, b.pair)
            }
            for place in places
        ]
        self.from_nodes = trust.cached(None)(self._from_nodes)
        self._visits = trust.cached(None)(self._visits_of_degree)

    def _terms(self, monomial: Monomial) -> Iterator[tuple[int, Branch, Monomial, Scalar]]:
        """Yield the node, the step, and the weight of each lower moment of what follows."""
        for now, later, weight in splits(monomial):
            if now:
                factor = weight * raised(self._discount, len(later))
                for i, k in set.intersection(*(self._marked[c] for c in now)):
                    yield i, self._chain.branches[i][k], later, factor

    def _right_side(self, monomial: Monomial) -> dict[int, Scalar]:
        """Return, for each node, the terms of E[(e + γ X′)^α] in which e appears."""

        def following(branch: Branch, later: Monomial) -> Scalar:
            if not later:
                return branch.chance
            lower = self.from_nodes(later)
            return (
                total(x * lower.numerators.get(j, ZERO) for j, x in branch.moves.items())
                / lower.denominator
            )

        return gathered((i, w * following(b, later)) for i, b, later, w in self._terms(monomial))

    def _matrix(self, degree: int) -> list[dict[int, Scalar]]:
        """Return γ^degree P."""
        return [scaled(row, raised(self._discount, degree)) for row in self._chain.moves]

    def _from_nodes(self, monomial: Monomial) -> Quotient[int]:
        """Return the moment from each node."""
        return solve_flow(transposed(self._matrix(len(monomial))), self._right_side(monomial))

    def _visits_of_degree(self, degree: int) -> Quotient[int]:
        return solve_flow(self._matrix(degree), self._chain.start)

    def forever(self, monomial: Monomial) -> Scalar:
        """Return the moment from the start, with no horizon."""
        # From the start alone, all monomials of one degree share one solve.
        visits = self._visits(len(monomial))
        terms = self._right_side(monomial).items()
        return total(x * visits.numerators.get(i, ZERO) for i, x in terms) / visits.denominator

    def within(self, monomial: Monomial, steps: Scalar) -> Scalar:
        """Run the same recursion some steps, as one chain on pairs of a monomial and a node."""
        size, lower = len(self._chain.moves), [later for _, later, _ in splits(monomial) if later]
        base = {later: 1 + k * size for k, later in enumerate(lower)}
        rows: list[list[tuple[int, Scalar]]] = [[(0, ONE)]]  # Row 0 is the empty monomial.
        for own in lower:
            rows += [[(base[own] + j, x) for j, x in row.items()] for row in self._matrix(len(own))]
            for i, branch, later, weight in self._terms(own):
                moves = (
                    [(base[later] + j, x) for j, x in branch.moves.items()]
                    if later
                    else [(0, branch.chance)]
                )
                rows[base[own] + i] += [(j, weight * x) for j, x in moves]
        start = {base[monomial] + i: x for i, x in self._chain.start.items()}
        [(_, left)] = series.run([*map(gathered, rows)], ONE, [start], steps)
        return left.get(0, ZERO)


def of_mean(moment: Moment, inverse: Scalar) -> Moment:
    """Return the moments of a mean of K = 1/`inverse` copies, through their cumulants.

    >>> from flint import fmpq
    >>> of_mean(lambda _: fmpq(1, 2), fmpq(1, 2))((0, 0))  # Two fair coins.
    3/8
    """
    one = cache(lambda monomial: moment(monomial) if monomial else ONE)

    @cache
    def cumulant(monomial: Monomial) -> Scalar:
        first, parts = monomial[:1], splits(monomial[1:])
        return one(monomial) - total(w * cumulant(first + a) * one(b) for a, b, w in parts if b)

    @cache
    def mean(monomial: Monomial) -> Scalar:
        if not monomial:
            return ONE
        return total(
            w * cumulant(monomial[:1] + a) * raised(inverse, len(a)) * mean(b)
            for a, b, w in splits(monomial[1:])
            if inverse or not a
        )

    return mean
