"""Policy evaluation: Bellman's equation, solved for all states at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from occproof.algebra.scalar import ONE, ZERO, Infinite, Value, total
from occproof.backends.finite.chain import Chain, chain_of
from occproof.backends.finite.controller import finite_state
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.formulas import extended
from occproof.linear import series
from occproof.linear.graph import closed_classes, reachable
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, scaled, transposed
from occproof.model.policy import Policy


@dataclass(frozen=True)
class StateValues:
    """A policy's value from each of some states."""

    finite: Quotient[str]
    """The rewards before a class that is never left."""
    infinite: Mapping[str, set[Infinite]]
    """What the classes add that a state may lead to, if any has a reward."""

    def at(self, state: str) -> Value:
        """Return V(state), which is undefined if both ∞ and -∞ can be reached."""
        finite: Value = self.finite[state]
        return reduce(extended.add, self.infinite.get(state, ()), finite)


def _trapped(tables: InstantiatedMDP, chain: Chain) -> dict[int, set[Infinite]]:
    """Return the nodes of classes that are never left, with what their own rewards add up to."""
    found = {}
    for block in closed_classes(chain.moves):
        if not any(tables.may_end(pair) for i in block for pair in chain.plays[i]):
            trust.cite(Rule.RECURRENCE)
            for i in block:
                rewards = (tables.reward(*pair) for pair in chain.plays[i])
                sums = (extended.multiply(tables.piece, x, Infinite.PLUS) for x in rewards)
                found[i] = {x for x in sums if isinstance(x, Infinite)}
    return found


def all_values(tables: InstantiatedMDP, policy: Policy, states: Sequence[str]) -> StateValues:
    """Solve v = r + γ P v once, for a policy of finite memory started afresh in each state.

    Under a horizon H, take H steps of that recursion from v = 0.
    """
    discount = tables.discount()
    tables = tables.for_discount(discount)
    chain, starts = chain_of(
        finite_state(tables, policy), [{s: ONE} for s in states], moving=bool(discount)
    )
    horizon = tables.horizon()
    trapped = _trapped(tables, chain) if discount == ONE and horizon is None else {}
    matrix = [{} if i in trapped else scaled(row, discount) for i, row in enumerate(chain.moves)]
    rewards = {
        i: total(x * tables.reward(*pair) for pair, x in own.items())
        for i, own in enumerate(chain.plays)
        if i not in trapped
    }
    rewards = {i: x for i, x in rewards.items() if x}
    if horizon is None:
        solved = solve_flow(transposed(matrix), rewards)
    else:
        solved = Quotient(series.run(transposed(chain.moves), discount, [rewards], horizon)[0][0])
    above = [
        total(x * solved.numerators.get(i, ZERO) for i, x in start.items()) for start in starts
    ]
    infinite: dict[str, set[Infinite]] = {}
    sources = transposed(chain.moves) if trapped else []
    for side in Infinite:
        nodes = reachable(sources, (i for i, sums in trapped.items() if side in sums))
        for state, start in zip(states, starts, strict=True):
            if not nodes.isdisjoint(start):
                infinite.setdefault(state, set()).add(side)
    finite = Quotient(dict(zip(states, above, strict=True)), solved.denominator)
    return StateValues(finite, infinite)
