"""The best payoff under linear constraints, by column generation (Dantzig and Wolfe).

A policy may draw one of several strategies at the start, so a small linear program finds the best
mixture of those that are known. Its dual solution λ ≥ 0 prices the constraints. If no policy earns
more than that mixture under objective + Σ λ · constraint, then none that meets them does better.
Otherwise the one that does is a new column.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value
from occproof.control.bellman import best
from occproof.control.plays import Payoff, Play, arrivals, played
from occproof.control.process import Process
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.formulas import extended
from occproof.linear.simplex import Vertex, maximum


class Bound(NamedTuple):
    """The payoff is at least 0, or above it."""

    payoff: Payoff
    is_strict: bool = False


class Mixture(NamedTuple):
    value: Value
    parts: Sequence[tuple[Scalar, Play]] = ()
    """With positive weights. There are none if no mixture was found to attain the value."""
    prices: Sequence[Scalar] = ()
    """Of the objective and then of each bound. Their weighted sum proves that none does better."""
    approach: Sequence[Sequence[tuple[Scalar, Play]]] = ()
    """If a strict bound is tight: the mixture at which it is, and one that meets the bounds."""


def tightened(piece: Piece, process: Process, payoff: Payoff) -> Process | None:
    """If the best payoff is exactly 0, return the process of the policies that attain it.

    Those are the ones that make no choice with slack, and rest only where the value is 0.
    """
    found = best(piece, process, payoff)
    if not extended.related(piece, found.from_(process.start), Sign.ZERO, -payoff.constant):
        return None
    values, tight, seen = found.values, [], {*process.start}
    for node in (queue := [*seen]):  # The list grows as nodes are found.
        for k in process.options[node]:
            worth = payoff.per_visit.get(k, ZERO)
            for target, x in process.moves[k].items():
                worth += x * values[target]
            if piece.decide_or_split(worth - values[node], Sign.ZERO):
                tight.append(k)
                queue += process.moves[k].keys() - seen
                seen.update(process.moves[k])
    resting = {k for rest in process.rests for own in rest.values() for k in own} & {*tight}
    lasting = frozenset(
        k for k in resting if piece.decide_or_split(values[process.node[k]], Sign.ZERO)
    )
    return piece.memoize(
        ("restricted", process, frozenset(tight), lasting),
        lambda: process.restricted(tight, lasting),
    )


@dataclass
class _Program:
    piece: Piece
    process: Process
    bounds: Sequence[Bound]
    plays: list[Play]

    def climb(
        self,
        objective: Payoff,
        margin: Sequence[Scalar] = (),
        favourite: Play | None = None,
        enough: Callable[[Scalar], bool] = lambda _: False,
    ) -> Vertex | None:
        """Add columns until none helps, or the value is `enough`. None is unbounded.

        `margin` is one more column: its cost, and then what it adds to each bound. The weight of
        `favourite` counts in the objective too.
        """
        size = len(self.bounds)
        slacks = [[-ONE if i == j else ZERO for i in range(-1, size)] for j in range(size)]
        columns: list[list[Scalar]] = []
        costs: list[Scalar] = []
        for _ in range(limits.COLUMNS):
            for play in self.plays[len(columns) :]:
                columns.append([play.mass, *(bound.payoff.of(play) for bound in self.bounds)])
                costs.append(objective.of(play) + int(play is favourite))
            vertex = maximum(
                self.piece,
                [*columns, *slacks, *([[ZERO, *margin[1:]]] if margin else [])],
                [ONE, *[ZERO] * size],
                [*costs, *[ZERO] * size, *margin[:1]],
            )
            if vertex is None or enough(vertex.value):
                return vertex
            payoffs = objective, *(bound.payoff for bound in self.bounds)
            priced = Payoff.combined(zip(_prices(ONE, vertex), payoffs, strict=True))
            if (new := _better(self.piece, self.process, priced, vertex.value)) is None:
                trust.cite(Rule.WEAK_DUALITY)
                return vertex
            self.plays.append(new)
        raise TooLarge(f"the best mixture was not found among {limits.COLUMNS} policies")

    def is_positive(self, x: Scalar) -> bool:
        return self.piece.decide_or_split(x, Sign.POSITIVE)

    def parts(self, vertex: Vertex) -> list[tuple[Scalar, Play]]:
        weights = zip(vertex.primal, self.plays, strict=False)
        return [(x, play) for x, play in weights if self.is_positive(x)]

    def require_way_into_loops(self) -> None:
        """A circulation counts only if some policy that meets the bounds comes to it.

        One that goes everywhere will do, if a mixture that meets them gives it any weight.
        """
        process = self.process
        resting = {node for rest in process.rests for node in rest}
        nodes = process.reached(process.options)
        rule = {
            node: dict.fromkeys(own, fmpq(1, len(own) + (node in resting)))
            for node, own in process.options.items()
        }
        visits = arrivals(process, nodes, rule)
        explorer = Play({k: visits[node] * x for node in nodes for k, x in rule[node].items()})
        if not any(bound.payoff.per_rate for bound in self.bounds):
            self.plays.append(explorer)
            found = self.climb(Payoff(), favourite=explorer, enough=self.is_positive)
            if found and self.is_positive(found.value):
                return
        raise Undecided("with no discount, the constraints may keep a loop that pays out of reach")


def _prices(of_objective: Scalar, vertex: Vertex) -> list[Scalar]:
    """The first equation makes the weights add up to 1. Each other one is a bound's."""
    return [of_objective, *(-y for y in vertex.dual[1:])]


def _better(piece: Piece, process: Process, payoff: Payoff, level: Value) -> Play | None:
    """Return a policy that earns more than `level`, or a circulation that pays, if there is one."""
    found = best(piece, process, payoff)
    if (value := found.from_(process.start)) is Infinite.PLUS:
        return next(found.loops[node] for node in process.start if node in found.loops)
    if extended.related(piece, extended.add(value, payoff.constant), Sign.NONPOSITIVE, level):
        return None
    key = "played", process, frozenset(found.strategy.items())
    return piece.memoize(key, lambda: played(process, found.strategy))


def _is_entered(parts: Sequence[tuple[Scalar, Play]]) -> bool:
    """Return whether each circulation of a mixture is reached by one of its policies."""
    visited = {node for _, play in parts if play.mass for node in play.strategy}
    return all(play.strategy.keys() & visited for _, play in parts if not play.mass)


def attaining(
    piece: Piece, process: Process, objective: Payoff, bounds: Sequence[Bound], value: Value
) -> Sequence[tuple[Scalar, Play]]:
    """Look, among the mixtures with the best value, for one that meets the strict bounds too."""
    if isinstance(value, Infinite) or not any(bound.is_strict for bound in bounds):
        return ()
    best_only = Bound(replace(objective, constant=objective.constant - value))
    with suppress(Undecided):
        found = best_mixture(piece, process, Payoff(), [*bounds, best_only])
        if found.approach:
            return found.approach[1]
        return found.parts
    return ()


def best_mixture(
    piece: Piece, process: Process, objective: Payoff, bounds: Sequence[Bound]
) -> Mixture:
    """Return the supremum of the objective, over the policies that finish and meet the bounds."""
    first = _better(piece, process, objective, Infinite.MINUS)
    if first is None or not first.mass:
        first = _better(piece, process, Payoff(), Infinite.MINUS)
    assert first is not None
    program = _Program(piece, process, bounds, [first])

    def is_met(x: Scalar) -> bool:
        return piece.decide_or_split(x, Sign.NONNEGATIVE)

    shortfall = program.climb(Payoff(), [-ONE, *[ONE] * len(bounds)], enough=is_met)
    if shortfall and not is_met(shortfall.value):
        return Mixture(Infinite.MINUS, prices=_prices(ZERO, shortfall))
    needs_loops, inside = False, []
    if any(bound.is_strict for bound in bounds):
        # If one policy meets the strict bounds, mixtures with it come as near as one likes to any
        # that meets their closure.
        margin = [ONE, *(-ONE if bound.is_strict else ZERO for bound in bounds), -ONE]
        capped = replace(program, bounds=[*bounds, Bound(Payoff(ONE))])  # The margin is at most 1.
        spare = capped.climb(Payoff(), margin, enough=program.is_positive)
        assert spare is not None
        if not program.is_positive(spare.value):
            return Mixture(Infinite.MINUS, prices=_prices(ZERO, spare)[:-1])
        inside = program.parts(spare)
        needs_loops = not _is_entered(inside)
    if (vertex := program.climb(objective)) is None:
        program.require_way_into_loops()
        return Mixture(Infinite.PLUS)
    parts = program.parts(vertex)
    is_entered = _is_entered(parts)
    if needs_loops or not is_entered:
        program.require_way_into_loops()

    def is_inside(bound: Bound) -> bool:
        left = sum((x * bound.payoff.of(play) for x, play in parts), ZERO)
        return not bound.is_strict or piece.try_prove(left, Sign.POSITIVE)

    found = Mixture(vertex.value, prices=_prices(ONE, vertex))
    if not is_entered:
        return found
    if all(map(is_inside, bounds)):
        return found._replace(parts=parts)
    return found if needs_loops else found._replace(approach=(parts, inside))
