"""An optimum, and a policy that attains it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from occproof.algebra.scalar import ONE, Infinite, Scalar, Value, total
from occproof.control.bellman import Best
from occproof.control.plays import Play, recurrent
from occproof.control.process import Process, Strategy
from occproof.control.unfolding import Place, Situation, Unfolding
from occproof.linear.vector import combined, scaled

Rows = Mapping[Situation, Mapping[str, Scalar]]
"""The law of the action in each situation that is reached, the nearest first."""


class Draw(NamedTuple):
    """With this chance, an episode is played by these rows."""

    chance: Scalar
    rows: Rows
    places: Sequence[Place] = ()
    """Those whose visits the situations count."""


@dataclass(frozen=True)
class Optimum:
    value: Value
    plan: Callable[[], Sequence[Draw]] = tuple
    """Returns a policy that attains the value, or nothing if none was found."""
    is_stationary: bool = False
    """Whether it is known to be the supremum over the stationary policies too."""


def _draw(chance: Scalar, unfolding: Unfolding, process: Process, strategy: Strategy) -> Draw:
    nodes = process.reached({node: [k] for node, k in strategy.items()})
    rows = {unfolding.situations[node]: {unfolding.actions[strategy[node]]: ONE} for node in nodes}
    return Draw(chance, rows, unfolding.memory.places)


def looping(process: Process, found: Best) -> Strategy | None:
    """Return a strategy whose payoff is oo, if the loop that makes it unbounded charges nothing."""
    loop = next(filter(None, map(found.loops.get, process.start)))
    if not process.lasting.issuperset(loop.strategy.values()):
        return None
    staying = {node: own[0] for rest in process.rests for node, own in rest.items()}
    leading = process.towards(loop.strategy, process.choices)
    return process.finishing | staying | leading | loop.strategy


def of_strategy(unfolding: Unfolding, process: Process, found: Best) -> Sequence[Draw]:
    """Return the plan of an optimum with no constraints."""
    is_unbounded = found.from_(process.start) is Infinite.PLUS
    strategy = looping(process, found) if is_unbounded else found.strategy
    return () if strategy is None else [_draw(ONE, unfolding, process, strategy)]


def of_mixture(
    unfolding: Unfolding, process: Process, parts: Sequence[tuple[Scalar, Play]]
) -> Sequence[Draw]:
    """Give a mixture as its Markov policy on the situations, unless its parts differ at rest."""
    lasting = {process.node[k]: k for _, play in parts for k in play.rates}
    if not parts or any(lasting.get(i, k) != k for _, p in parts for i, k in p.strategy.items()):
        is_whole = all(play.mass for _, play in parts)
        return [_draw(x, unfolding, process, p.strategy) for x, p in parts if is_whole]
    rows: dict[Situation, dict[str, Scalar]] = {}
    visits = combined((x, play.visits) for x, play in parts) | dict.fromkeys(lasting.values(), ONE)
    for k, x in sorted(visits.items()):
        rows.setdefault(unfolding.situation(k), {})[unfolding.actions[k]] = x
    laws = {at: scaled(row, 1 / total(row.values())) for at, row in rows.items()}
    return [Draw(ONE, laws, unfolding.memory.places)]


def finishes(process: Process, strategy: Strategy) -> bool:
    """Return whether, from the start, a strategy plays for ever only what it may."""
    nodes = process.reached({node: [k] for node, k in strategy.items()})
    cycles = recurrent(process, {node: strategy[node] for node in nodes})
    return all(process.lasting.issuperset(cycle.values()) for cycle in cycles)
