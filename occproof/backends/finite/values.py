"""State values, action values, and the surrogate objective of the first paper's Eq. 9."""

from contextlib import suppress

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Value
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.bellman import StateValues, all_values
from occproof.backends.finite.properties import row_of
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.model.mdp import END
from occproof.model.policy import (
    Policy,
    is_stationary,
    may_lack_rows,
    phase_lengths,
    varies,
)

_LONGEST_UNROLLED = 64


def _is_partial(policy: Policy) -> bool:
    """Return whether this is a stationary policy that may have no row in some states."""
    return is_stationary(policy) and may_lack_rows(policy)


def _shared_values(analysis: Analysis, policy: Policy) -> StateValues | None:
    """Return the values from all states where the policy has rows, if one short chain has them."""
    horizon = analysis.horizon()
    if horizon is not None and (may_lack_rows(policy) or not isinstance(horizon, fmpq)):
        return None
    if not is_stationary(policy):
        lengths = map(analysis.tables().scalar, phase_lengths(policy))
        if varies(policy) or not all(
            isinstance(n, fmpq) and n <= _LONGEST_UNROLLED for n in lengths
        ):
            return None
    with suppress(Undecided):
        return all_values(analysis.tables(), policy, list(analysis.mdp.effects))
    with suppress(Undecided):
        if _is_partial(policy):
            visited = dict.fromkeys(state for state, _ in sorted(analysis.support(policy)))
            return all_values(analysis.tables(), policy, list(visited))
    return None


def state_value(analysis: Analysis, policy: Policy, state: str) -> Value:
    """Return the value of the policy, started afresh in a state."""
    analysis.require_defined(policy)
    shared = analysis.memoize(("values", policy), lambda: _shared_values(analysis, policy))
    if shared and state in shared.finite.numerators:
        return shared.at(state)

    def alone(trial: Analysis) -> Value:
        flow = trial.flow(trial.discount(), policy)
        if _is_partial(policy) and trial.piece.decide_or_split(flow.discount, Sign.ZERO):
            flow.discount = ZERO
        return flow.episode(policy, {state: ONE}).integral(trial.piece, flow.tables.reward)

    return analysis.memoize(
        ("value", policy, state), lambda: analysis.value_for_all_completions(policy, alone)
    )


def action_value(analysis: Analysis, policy: Policy, state: str, action: str) -> Value:
    """Return Q(s, a) = r(s, a) + γ Σ P(t | s, a) V(t). The policy starts afresh in t.

    The first step is one of those before the horizon, so V has one fewer.
    """
    analysis.require_defined(policy)
    piece, discount, horizon = analysis.piece, analysis.discount(), analysis.horizon()
    if horizon is not None and piece.decide_or_split(horizon, Sign.ZERO):
        return ZERO
    rest = analysis.after_a_step()
    # Where a later value may be infinite or undefined, a chance of 0 must be told from the others.
    fixed_support = discount == ONE or _is_partial(policy)
    tables = analysis.tables(fixed_support=fixed_support)
    found: Value = tables.reward(state, action)
    if not (fixed_support and piece.decide_or_split(discount, Sign.ZERO)):
        for target, x in tables.moves(state, action).items():
            if target != END:
                later = extended.multiply(piece, discount * x, state_value(rest, policy, target))
                found = extended.add(found, later)
    return found


def surrogate(analysis: Analysis, policy: Policy, behaviour: Policy) -> Value:
    """Return the sum over pairs of μ(s) P(a | s) (Q - V), with μ, Q and V those of `behaviour`."""
    piece, measure = analysis.piece, analysis.measure(behaviour)
    analysis.require_defined(policy)
    fixed_support = analysis.discount() == ONE or _is_partial(policy) or _is_partial(behaviour)
    found: Value = ZERO
    for state in dict.fromkeys(
        s for s, _ in (sorted(analysis.support(behaviour)) if fixed_support else measure.pairs)
    ):
        for action, x in row_of(analysis, policy, state).items():
            if not (fixed_support and piece.decide_or_split(x, Sign.ZERO)):
                advantage = action_value(analysis, behaviour, state, action)
                advantage = extended.add(advantage, -state_value(analysis, behaviour, state))
                found = extended.add(
                    found,
                    extended.multiply(
                        piece, measure.at(state), extended.multiply(piece, x, advantage)
                    ),
                )
    return found
