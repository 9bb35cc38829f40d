"""State values, action values, and the surrogate objective of the first paper's Eq. 9."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Value, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.chain import Chain, chain_of
from occproof.backends.finite.controller import Controller
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.backends.finite.properties import row_of
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, scaled, transposed
from occproof.model.mdp import END
from occproof.model.policy import Markovianized, Policy, Schedule, within

_LONGEST_UNROLLED = 64


@dataclass(frozen=True)
class StateValues:
    """A policy's value from each of some states."""

    finite: Quotient[str]
    """The rewards before a class that is never left."""
    infinite: Mapping[str, set[Infinite]]
    """What the classes add that a state may lead to, if any has a reward."""

    def at(self, state: str) -> Value:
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


def _leading_to(chain: Chain, targets: Sequence[int]) -> set[int]:
    sources = transposed(chain.moves) if targets else []
    found, queue = set(targets), list(targets)
    for i in queue:  # The list grows as nodes are found.
        new = sources[i].keys() - found
        found |= new
        queue += new
    return found


def all_values(analysis: Analysis, policy: Policy, states: Sequence[str]) -> StateValues:
    """Solve v = r + γ P v once, for a policy of finite memory."""
    discount = analysis.discount()
    tables = analysis.tables(fixed_support=discount == ONE)
    chain, starts = chain_of(
        Controller(tables), policy, [{s: ONE} for s in states], moving=bool(discount)
    )
    trapped = _trapped(tables, chain) if discount == ONE else {}
    matrix = [{} if i in trapped else scaled(row, discount) for i, row in enumerate(chain.moves)]
    rewards = {
        i: total(x * tables.reward(*pair) for pair, x in own.items())
        for i, own in enumerate(chain.plays)
        if i not in trapped
    }
    solved = solve_flow(transposed(matrix), {i: x for i, x in rewards.items() if x})
    above = [
        total(x * solved.numerators.get(i, ZERO) for i, x in start.items()) for start in starts
    ]
    infinite: dict[str, set[Infinite]] = {}
    for side in Infinite:
        nodes = _leading_to(chain, [i for i, sums in trapped.items() if side in sums])
        for state, start in zip(states, starts, strict=True):
            if not nodes.isdisjoint(start):
                infinite.setdefault(state, set()).add(side)
    finite = Quotient(dict(zip(states, above, strict=True)), solved.denominator)
    return StateValues(finite, infinite)


def _shared_values(analysis: Analysis, policy: Policy) -> StateValues | None:
    """Return the values from all states where the policy has rows, if one short chain has them."""
    schedules = [] if isinstance(policy, Markovianized) else within(policy)
    for schedule in (part for part in schedules if isinstance(part, Schedule)):
        if schedule.grows:
            return None
        for _, steps in schedule.round_number(ZERO):
            length = analysis.tables().scalar(steps)
            if not isinstance(length, fmpq) or length > _LONGEST_UNROLLED:
                return None
    with suppress(Undecided):
        return all_values(analysis, policy, list(analysis.mdp.effects))
    with suppress(Undecided):
        if isinstance(policy, Markovianized):
            visited = dict.fromkeys(state for state, _ in sorted(analysis.support(policy)))
            return all_values(analysis, policy, list(visited))
    return None


def state_value(analysis: Analysis, policy: Policy, state: str) -> Value:
    """Return the value of the policy, started afresh in a state."""
    analysis.require_defined(policy)
    shared = analysis.memoize(("values", policy), lambda: _shared_values(analysis, policy))
    if shared and state in shared.finite.numerators:
        return shared.at(state)

    def alone(trial: Analysis) -> Value:
        flow = trial.flow(trial.discount(), policy)
        if isinstance(policy, Markovianized) and trial.piece.decide_or_split(
            flow.discount, Sign.ZERO
        ):
            flow.discount = ZERO
        return flow.forever(policy, {state: ONE}).integral(trial.piece, flow.tables.reward)

    return analysis.memoize(
        ("value", policy, state), lambda: analysis.value_for_all_completions(policy, alone)
    )


def action_value(analysis: Analysis, policy: Policy, state: str, action: str) -> Value:
    analysis.require_defined(policy)
    piece, discount = analysis.piece, analysis.discount()
    # Where a later value may be infinite or undefined, a chance of 0 must be told from the others.
    careful = discount == ONE or isinstance(policy, Markovianized)
    tables = analysis.tables(fixed_support=careful)
    found: Value = tables.reward(state, action)
    if not (careful and piece.decide_or_split(discount, Sign.ZERO)):
        for target, x in tables.moves(state, action).items():
            if target != END:
                later = extended.multiply(
                    piece, discount * x, state_value(analysis, policy, target)
                )
                found = extended.add(found, later)
    return found


def surrogate(analysis: Analysis, policy: Policy, behaviour: Policy) -> Value:
    """Return the sum over pairs of μ(s) P(a | s) (Q - V), with μ, Q and V those of `behaviour`."""
    piece, measure = analysis.piece, analysis.measure(behaviour)
    analysis.require_defined(policy)
    careful = analysis.discount() == ONE or any(
        isinstance(x, Markovianized) for x in (policy, behaviour)
    )
    found: Value = ZERO
    for state in dict.fromkeys(
        s for s, _ in (sorted(analysis.support(behaviour)) if careful else measure.pairs)
    ):
        for action, x in row_of(analysis, policy, state).items():
            if not (careful and piece.decide_or_split(x, Sign.ZERO)):
                gain = action_value(analysis, behaviour, state, action)
                gain = extended.add(gain, -state_value(analysis, behaviour, state))
                found = extended.add(
                    found,
                    extended.multiply(piece, measure.at(state), extended.multiply(piece, x, gain)),
                )
    return found
