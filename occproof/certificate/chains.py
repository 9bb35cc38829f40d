"""The chain of a policy of finite memory, from several states at once: values and the long run."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property

from .graphs import closed_classes, reached, restricted, transposed
from .models import Model, Run
from .polynomials import ONE, ZERO, Ratio, Vector, combine, gather, total
from .values import Value, added


def dot(first: Vector, second: Vector) -> Ratio:
    return total(x * second[key] for key, x in first.items() if key in second)


def between_returns(model: Model, moves: list[Vector], block: list[int]) -> Vector:
    """Return a closed class's visits between two to its first node: its law, but for a factor."""
    cut = [{j: x for j, x in row.items() if j} for row in restricted(moves, block)]
    return {block[k]: x for k, x in model.solved(cut, {0: ONE}).items()}


def recurrent(run: Run, state: str | None = None) -> list[tuple[Ratio, Vector]]:
    """Return the chance of falling into each closed class, and its law over pairs."""
    model, policy = run.undiscounted()

    def found() -> list[tuple[Ratio, Vector]]:
        model.define(policy)
        known, classes = len(model.entered), []
        if model.horizon is None:
            model.forever(policy, model.start() if state is None else {state: ONE})
        for chance, moves, plays, block in model.entered[known:]:
            visits = between_returns(model, moves, block)
            own = gather((pair, x * y) for i, x in visits.items() for pair, y in plays[i].items())
            classes.append((chance, combine((ONE / total(own.values()), own))))
        return classes

    return model.remembered(("recurrent", model.key(policy), state), found)


class Chain:
    """With no discount, `classes` are those that are never left. With one there are none."""

    def __init__(self, run: Run, states: Iterable[str]) -> None:
        self.model, states = run.model, list(states)
        entries = [{state: ONE} for state in states]
        self.nodes, self.moves, self.plays, starts = self.model.chain(run.policy, entries)
        self.starts = dict(zip(states, starts, strict=True))
        ends = {i for i, own in enumerate(self.plays) if self.model.may_end(own)}
        self.classes = closed_classes(self.moves, ends) if self.model.undiscounted else []
        self.trapped = {i for block in self.classes for i in block}

    def summed(self, f: Vector, stops: set[int]) -> Vector:
        """Return the discounted sum of f from each node, up to and at a stop in each class."""
        discount = self.model.discount
        rows = [{} if i in stops else combine((discount, row)) for i, row in enumerate(self.moves)]
        return self.model.solved(rows, f, is_column=True)

    @cached_property
    def rewards(self) -> Vector:
        pairs = ((i, pair, x) for i, own in enumerate(self.plays) for pair, x in own.items())
        return gather((i, x * self.model.reward(pair)) for i, pair, x in pairs)

    @cached_property
    def _values(self) -> tuple[Vector, dict[float, set[int]]]:
        """Return the finite parts, and the nodes from which ∞ or -∞ is added."""
        paying: dict[int, list[int]] = {-1: [], 0: [], 1: []}
        for i in sorted(self.trapped):
            for pair in self.plays[i]:
                paying[self.model.leaf.sign(self.model.reward(pair))].append(i)
        back = transposed(self.moves)
        passing = {i: x for i, x in self.rewards.items() if i not in self.trapped}
        infinite = {side * math.inf: reached(paying[side], back) for side in (-1, 1)}
        return self.summed(passing, self.trapped), infinite

    def value(self, state: str) -> Value:
        (sums, infinite), start = self._values, self.starts[state]
        return added([dot(start, sums), *(x for x, own in infinite.items() if own & {*start})])

    @cached_property
    def bias(self) -> Vector:
        """h = w - P*w, for the Cesàro limit P*, and the sum w of r - P*r before a first node.

        For w solves w = r - P*r + Pw, and h is the one solution of that with P*h = 0.
        """
        laws = [between_returns(self.model, self.moves, block) for block in self.classes]

        def centred(f: Vector) -> Vector:
            means = [dot(law, f) / total(law.values()) for law in laws]
            own = {i: x for block, x in zip(self.classes, means, strict=True) for i in block}
            return combine((ONE, f), (ZERO - ONE, self.summed(own, self.trapped)))

        firsts = {block[0] for block in self.classes}
        excess = {i: x for i, x in centred(self.rewards).items() if i not in firsts}
        return centred(self.summed(excess, firsts))


def chain_from(run: Run, state: str) -> Chain:
    """One chain serves every state, unless the policy may lack a row somewhere."""
    model, policy = run
    model.define(policy)
    every = model.mdp["outcomes"]
    key = model.key(policy)
    is_shared = model.remembered(("total", key), lambda: model.has_every_row(policy))
    return model.remembered(
        ("chain", key, is_shared or state), lambda: Chain(run, every if is_shared else [state])
    )
