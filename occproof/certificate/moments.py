"""Moments of discounted sums along a trajectory: of the return, and of the visits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product

from .chains import Chain, dot
from .graphs import components, reached, restricted
from .models import Model, Run
from .occupancies import Edge
from .polynomials import ONE, ZERO, Ratio, Vector, determinant, gather, total
from .rules import LARGEST, Undefined, require
from .trajectories import covers
from .values import Value, added, multiplied, negated, number, whole

Order = tuple[int, ...]
"""The power of each sum in a mixed moment."""


def up_to(order: Order) -> Iterable[Order]:
    """Yield the orders that are at most this one, each after those below it."""
    require(math.prod(k + 1 for k in order) <= LARGEST, "size", "a moment's order is too high")
    return product(*(range(k + 1) for k in order))


class Moments:
    """From each node X = ρ (f + γ X'), where `pays` gives the vector f of a step.

    ρ is 1, or the ratio of the action's chance to its chance under a behaviour. By the binomial
    theorem, the moments of one order solve a linear system whose right side holds the lower ones.
    """

    def __init__(
        self, run: Run, pays: Callable[[str, Edge], Sequence[Ratio]], behaviour: Run | None = None
    ) -> None:
        self.model, self.is_weighted = run.model, behaviour is not None
        plain, policy = own = run.undiscounted() if behaviour else run
        plain.define(policy)
        self.start = plain.start()
        self.chain = Chain(own, self.start)
        place = {node: i for i, node in enumerate(self.chain.nodes)}
        self.edges = []
        for i, (mode, state) in enumerate(self.chain.nodes):
            row = plain.row(policy, mode, state)
            below = plain.row(behaviour.policy, None, state) if behaviour else row
            require(row.keys() <= below.keys(), "scope", "a ratio past the horizon has no value")
            for edge in plain.edges(policy, mode, state):
                ratio = row[edge.action] / below[edge.action] if behaviour else ONE
                j = place.get((edge.mode, edge.target))
                self.edges.append((i, j, edge.chance, ratio, pays(state, edge)))
        self.known: dict[Order, Vector] = {}

    def matrix(self, k: int) -> list[Vector]:
        rows: list[list[tuple[int, Ratio]]] = [[] for _ in self.chain.nodes]
        for i, j, chance, ratio, _ in self.edges:
            if j is not None:
                rows[i].append((j, chance * ratio.power(k - 1) * self.model.discount.power(k)))
        return [*map(gather, rows)]

    def _step(self, order: Order, later: dict[Order, Vector]) -> Vector:
        """Return the terms of E[(ρ (f + γ X'))^order] whose moments of X' are in `later`."""
        terms: list[list[Ratio]] = [[] for _ in self.chain.nodes]
        for (i, j, chance, ratio, f), lower in product(self.edges, up_to(order)):
            if x := later.get(lower, {}).get(j, ZERO) if any(lower) else ONE:
                x *= chance * ratio.power(sum(order) - 1) * self.model.discount.power(sum(lower))
                for y, k, m in zip(f, order, lower, strict=True):
                    x *= number(math.comb(k, m)) * y.power(k - m)
                terms[i] += [x] if x else []
        return dict(enumerate(map(total, terms)))

    def mean(self, order: Order, idle: Iterable[int] = ()) -> Ratio:
        """Return a moment from the start. X is 0 at the `idle` nodes; elsewhere weights shrink."""
        orders, stops = [x for x in up_to(order) if any(x)], {*idle}
        if self.model.horizon is not None and order not in self.known:
            table: dict[Order, Vector] = {}
            for _ in range(whole(Ratio(self.model.horizon))):
                table = {own: self._step(own, table) for own in orders}
            self.known |= {own: table.get(own, {}) for own in orders}
        for own in (x for x in orders if x not in self.known):
            rows = [{} if i in stops else row for i, row in enumerate(self.matrix(sum(own)))]
            self.known[own] = self.model.solved(rows, self._step(own, self.known), is_column=True)
        found = self.known[order]
        return total(x * dot(self.chain.starts[s], found) for s, x in self.start.items())

    def heavy(self, k: int) -> list[int]:
        """Return the nodes of the components whose weights of order k do not shrink.

        The powers of M ≥ 0 tend to 0 just if the leading minors of I - M are positive. Then so do
        those of the lower orders, by Hölder's inequality.
        """
        if self.model.horizon is not None:
            return []
        if k == 1 or not self.is_weighted:
            return [*self.chain.trapped] if self.model.undiscounted else []
        matrix, found = self.matrix(k), []
        for block in components(matrix):
            minors = (determinant(restricted(matrix, block[: n + 1])) for n in range(len(block)))
            found += [] if all(self.model.leaf.holds(x, ">") for x in minors) else block
        return found


def moment(model: Model, run: Run, order: Value, behaviour: Run | None = None) -> Value:
    """A reward that follows a component whose weights do not shrink makes the moment infinite."""
    if (k := whole(order)) < 0:
        raise Undefined("the order of a moment is negative")
    model.define(run.policy)
    if behaviour:
        run.require_stationary()
        behaviour.require_stationary()
        if not covers(model, behaviour, run):
            raise Undefined("the behaviour does not cover the target")
    if not k:
        return ONE
    own = model.remembered(
        ("moments", model.key(run.policy), behaviour and model.key(behaviour.policy)),
        lambda: Moments(run, lambda _, edge: [model.number(edge.reward)], behaviour),
    )
    beyond = reached(own.heavy(k), own.chain.moves)
    sides = {model.leaf.sign(f[0]) for i, *_, f in own.edges if i in beyond} - {0}
    require(len(sides) < 2, "scope", "rewards of both signs follow a loop that does not shrink")
    return math.inf * int(sides.pop() ** k) if sides else own.mean((k,), beyond)


def variance(model: Model, run: Run, behaviour: Run | None = None) -> Value:
    first, second = (moment(model, run, number(k), behaviour) for k in (1, 2))
    return added([second, negated(multiplied(model.leaf, first, first))])
