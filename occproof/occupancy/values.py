"""State values, action values, and the surrogate objective of the first paper's Eq. 9."""

from collections.abc import Sequence
from contextlib import suppress

from occproof.algebra import extended
from occproof.algebra.interval import NULL
from occproof.algebra.scalar import ONE, ZERO, Value, total
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, scaled, transposed
from occproof.model.mdp import END
from occproof.model.policy import Markov, Memory, Policy, is_stationary
from occproof.occupancy.analysis import Analysis, MissingRow
from occproof.occupancy.chain import chain_of
from occproof.occupancy.controller import Controller
from occproof.occupancy.properties import row_of


def all_values(analysis: Analysis, policy: Policy, states: Sequence[str]) -> Quotient[str] | None:
    """Solve v = r + γ P v once, or return None if a class that is never left has a reward."""
    discount = analysis.discount()
    tables = analysis.tables(exact=discount == ONE)
    chain, starts = chain_of(
        Controller(tables), policy, [{s: ONE} for s in states], moving=bool(discount)
    )
    trapped: set[int] = set()
    for block in closed_classes(chain.moves) if discount == ONE else ():
        pairs = [pair for i in block for pair in chain.plays[i]]
        if not any(map(tables.may_end, pairs)):
            if not all(analysis.piece.holds(tables.reward(*pair), NULL) for pair in pairs):
                return None
            trapped.update(block)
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
    return Quotient(dict(zip(states, above, strict=True)), solved.denominator)


def state_value(analysis: Analysis, policy: Policy, state: str) -> Value:
    """Return the value of the policy, started afresh in a state."""
    analysis.require_defined(policy)

    def shared() -> Quotient[str] | None:
        with suppress(MissingRow):
            return all_values(analysis, policy, list(analysis.mdp.effects))
        return None

    has_chain = is_stationary(policy) or isinstance(policy, Memory)
    if has_chain and (found := analysis.remember(("values", policy), shared)):
        return found[state]

    def alone(trial: Analysis) -> Value:
        flow = trial.flow(trial.discount(), policy)
        if isinstance(policy, Markov) and trial.piece.holds(flow.discount, NULL):
            flow.discount = ZERO
        return flow.forever(policy, {state: ONE}).integral(trial.piece, flow.tables.reward)

    return analysis.remember(
        ("value", policy, state), lambda: analysis.whatever_the_value(policy, alone)
    )


def action_value(analysis: Analysis, policy: Policy, state: str, action: str) -> Value:
    analysis.require_defined(policy)
    piece, discount = analysis.piece, analysis.discount()
    # Where a later value may be infinite or undefined, a chance of 0 must be told from the others.
    careful = discount == ONE or isinstance(policy, Markov)
    tables = analysis.tables(exact=careful)
    found: Value = tables.reward(state, action)
    if not (careful and piece.holds(discount, NULL)):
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
    careful = analysis.discount() == ONE or any(isinstance(x, Markov) for x in (policy, behaviour))
    found: Value = ZERO
    for state in dict.fromkeys(
        s for s, _ in (sorted(analysis.support(behaviour)) if careful else measure.pairs)
    ):
        for action, x in row_of(analysis, policy, state).items():
            if not (careful and piece.holds(x, NULL)):
                gain = action_value(analysis, behaviour, state, action)
                gain = extended.add(gain, -state_value(analysis, behaviour, state))
                found = extended.add(
                    found,
                    extended.multiply(piece, measure.at(state), extended.multiply(piece, x, gain)),
                )
    return found
