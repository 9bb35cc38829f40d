"""How much a policy plays each choice of a process, and the linear functions of that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.control.process import Process, Strategy
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Row, combined, scaled


@dataclass(frozen=True)
class Play:
    """What a policy does. With a `mass` of 0, it is a circulation, which may be added to one."""

    visits: Row
    """By choice, before a class that is never left."""
    rates: Row = field(default_factory=dict)
    """By choice, the visits per step in the long run."""
    mass: Scalar = ONE
    strategy: Strategy = field(default_factory=dict)
    """The policy, if it is deterministic."""


@dataclass(frozen=True)
class Payoff:
    """A constant, a reward for each visit to a choice, and one for each visit per step."""

    constant: Scalar = ZERO
    per_visit: Row = field(default_factory=dict)
    per_rate: Row = field(default_factory=dict)

    def __hash__(self) -> int:
        return hash((len(self.per_visit), len(self.per_rate)))  # A rational is slow to hash.

    @staticmethod
    def combined(parts: Iterable[tuple[Scalar, Payoff]]) -> Payoff:
        parts = [(weight, part) for weight, part in parts if weight]
        return Payoff(
            total(weight * part.constant for weight, part in parts),
            combined((weight, part.per_visit) for weight, part in parts),
            combined((weight, part.per_rate) for weight, part in parts),
        )

    def of(self, play: Play) -> Scalar:
        pairs = (self.per_visit, play.visits), (self.per_rate, play.rates)
        paid = (x * own[k] for rewards, own in pairs for k, x in rewards.items() if k in own)
        return self.constant * play.mass + total(paid)


def recurrent(process: Process, strategy: Strategy) -> list[Strategy]:
    """Return the classes of these nodes that the strategy never leaves."""
    nodes = [node for node, k in strategy.items() if not process.loses[k]]
    number = {node: i for i, node in enumerate(nodes)}
    graph = [[number.get(t, len(nodes)) for t in process.moves[strategy[node]]] for node in nodes]
    return [
        {nodes[i]: strategy[nodes[i]] for i in block}
        for block in closed_classes([*graph, []], exits={len(nodes)})
    ]


def circulation(process: Process, cycle: Strategy) -> dict[int, Scalar]:
    """Return the stationary law of a recurrent class, by choice."""
    trust.cite(Rule.RECURRENCE)
    number = {node: i for i, node in enumerate(cycle)}
    # It is proportional to the visits between two returns to the first node.
    cut = [{number[t]: x for t, x in process.moves[k].items() if number[t]} for k in cycle.values()]
    visits = solve_flow(cut, {0: ONE}).numerators
    choices = [*cycle.values()]
    return scaled({choices[i]: x for i, x in visits.items()}, 1 / total(visits.values()))


def arrivals(process: Process, nodes: Sequence[int], rule: Mapping[int, Row]) -> dict[int, Scalar]:
    """Return the visits to nodes that hold the start. A node with no row absorbs."""
    number = {node: i for i, node in enumerate(nodes)}
    rows = (
        combined((x, process.moves[k]) for k, x in rule.get(node, {}).items()) for node in nodes
    )
    visits = solve_flow(
        [{number[t]: x for t, x in row.items()} for row in rows],
        {number[node]: x for node, x in process.start.items()},
    )
    return {node: visits[i] for node, i in number.items()}


def played(process: Process, strategy: Strategy) -> Play:
    nodes = process.reached({node: [k] for node, k in strategy.items()})
    strategy = {node: strategy[node] for node in nodes}
    cycles = recurrent(process, strategy)
    trapped = {node for cycle in cycles for node in cycle}
    moving = {node: k for node, k in strategy.items() if node not in trapped}
    mass = arrivals(process, nodes, {node: {k: ONE} for node, k in moving.items()})
    rates = combined((total(map(mass.__getitem__, c)), circulation(process, c)) for c in cycles)
    return Play({k: mass[node] for node, k in moving.items()}, rates, ONE, strategy)
