"""What follows from occupancies: values, the chance of ending, distances and realizability."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, is_costly
from occproof.backends.finite.analysis import Analysis, MissingRow
from occproof.backends.finite.controller import compiled
from occproof.backends.finite.instantiated import Weights
from occproof.backends.finite.measure import Measure
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undefined
from occproof.formulas import extended
from occproof.model.mdp import END, FiniteMDP, ImportedEffects, Pair, Transition
from occproof.model.policy import Improved, Markovianized, Policy, Stationary, within

if TYPE_CHECKING:
    from occproof.backends.finite.numbered_chain import NumberedChain


def _numbered_chain(analysis: Analysis, policy: Policy, discount: Scalar) -> NumberedChain | None:
    """Return the chain of a stationary policy on an imported model, if there is no horizon."""
    is_imported = isinstance(analysis.mdp.effects, ImportedEffects)
    if not (is_imported and isinstance(policy, Stationary) and analysis.mdp.horizon is None):
        return None
    from occproof.backends.finite.numbered_chain import NumberedChain

    return NumberedChain(analysis.tables().for_discount(discount), policy)


def value(analysis: Analysis, policy: Policy) -> Value:
    """Return the sum of mean reward times occupancy (first paper, Lemma 1)."""

    def on_arrays() -> Scalar | None:
        chain = _numbered_chain(analysis, policy, discount := analysis.discount())
        return chain.value(discount) if chain else None

    if (found := analysis.memoize(("value on arrays", policy), on_arrays)) is not None:
        return found
    return analysis.value_for_all_completions(
        policy, lambda on: on.measure(policy).integral(on.piece, on.tables().reward)
    )


def row_of(analysis: Analysis, policy: Policy, state: str) -> Weights:
    """Return the law of a stationary policy's action."""
    if not isinstance(policy, Markovianized):
        return compiled(analysis.tables(), policy).row(None, state)
    row = analysis.markov_row(policy, state)
    if row is None:
        raise Undefined(f"the occupancy of {state!r} is 0, so the Markov policy has no row there")
    return row


def ends(analysis: Analysis, policy: Policy) -> Value:
    """Return the chance that the episode ends: the undiscounted flow into the end."""

    def on_arrays() -> Scalar | None:
        chain = _numbered_chain(analysis, policy, ONE)
        return chain.ends() if chain else None

    def chance(trial: Analysis) -> Value:
        if (found := analysis.memoize(("ends on arrays", policy), on_arrays)) is not None:
            return found
        tables = trial.tables(fixed_support=True)
        measure = trial.measure(policy) if trial.discount() == ONE else trial.visits(policy, ONE)
        if not measure.infinite and trial.mdp.horizon is None:
            trust.cite(Rule.TOTAL_MASS)
            return ONE  # The expected length is finite.
        later = measure.integral(trial.piece, lambda *pair: tables.moves(*pair).get(END, ZERO))
        return extended.add(later, tables.law(trial.mdp.start).get(END, ZERO))

    return _as_chance(analysis, analysis.value_for_all_completions(policy, chance))


def _as_chance(analysis: Analysis, x: Value) -> Value:
    """Return a probability. If it has no closed form, its bounds are cited."""
    if not isinstance(x, Infinite) and is_costly(x):
        for gap in (x, 1 - x):
            analysis.piece.cite(Rule.CHANCE, gap, Sign.NONNEGATIVE)
    return x


def reach(analysis: Analysis, policy: Policy, state: str) -> Value:
    """Return the chance of ever being in a state, t = 0 included, whatever the discount.

    It is the state's undiscounted occupancy once every action there ends the episode: nothing
    changes before the first visit, and there is no second. A Markov policy keeps the rows that it
    has in its own MDP, so each must name that as its `home`.
    """
    assert all(part.home for part in within(policy) if isinstance(part, Markovianized))
    mdp = analysis.mdp

    def stopped() -> FiniteMDP:
        ending = dict.fromkeys(mdp.effects[state], Transition({END: ONE}))
        return replace(mdp, discount=ONE, effects={**mdp.effects, state: ending})

    within_stopped = analysis.within(analysis.memoize(("stopped", state), stopped))
    return _as_chance(analysis, within_stopped.mu(policy, state))


def _side_by_side(first: Measure, second: Measure) -> Iterator[tuple[Pair, Value, Value]]:
    """Yield each pair at which two measures may differ, with both values."""
    if first is not second or first.infinite:
        for pair in dict.fromkeys([*first.pairs, *second.pairs]):
            yield pair, first.at(*pair), second.at(*pair)


def difference(
    analysis: Analysis, first: Measure, second: Measure
) -> tuple[Pair, Value, Value] | None:
    """Return a pair at which two measures differ, with both values."""
    for pair, x, y in _side_by_side(first, second):
        if not extended.related(analysis.piece, x, Sign.ZERO, y):
            return pair, x, y
    return None


def distance(analysis: Analysis, first: Measure, second: Measure) -> Value:
    """Return half the sum over pairs of the absolute difference in occupancy."""
    sides = _side_by_side(first, second)
    gaps = [extended.absolute(analysis.piece, extended.add(x, -y)) for _, x, y in sides]
    zero: Value = ZERO
    return extended.multiply(analysis.piece, reduce(extended.add, gaps, zero), fmpq(1, 2))


def obstacle_to_realizing(analysis: Analysis, policy: Policy) -> tuple[Pair, Value, Value] | None:
    """Return where the one stationary candidate misses the occupancy, with both values.

    Where μ(s) is finite and positive, a stationary policy with this occupancy has the row
    μ(s, ·)/μ(s). Where μ(s) is infinite, it plays just the actions of infinite occupancy, in a
    closed class, so their probabilities do not matter.
    """
    measure = analysis.measure(policy)
    if not measure.infinite:
        analysis.measure(Markovianized(policy))
        return None

    def row(_: Markovianized | Improved, state: str) -> dict[str, Scalar]:
        actions = [a for a in analysis.mdp.effects[state] if (state, a) in measure.infinite]
        if actions or state not in measure.of_states.numerators:
            actions = actions or list(analysis.mdp.effects[state])
            return dict.fromkeys(actions, fmpq(1, len(actions)))
        above, below = measure.finite.numerators, measure.of_states.numerators[state]
        return {
            a: above[state, a] / below for a in analysis.mdp.effects[state] if (state, a) in above
        }

    trust.cite(Rule.REALIZING_POLICY)
    flow = analysis.flow(ONE)
    flow.tables = replace(flow.tables, learnt_row=row)
    return difference(analysis, measure, flow.forever(Markovianized(policy), flow.tables.start()))


def stray_state(analysis: Analysis, policy: Policy) -> str | None:
    """Return a state where a Markov policy has no row, and which it reaches before the horizon.

    The state has a positive occupancy, whatever rows are added.
    """
    if analysis.mdp.horizon is None or not isinstance(policy, Markovianized):
        return None
    analysis.require_defined(policy)
    is_myopic = analysis.piece.decide_or_split(analysis.discount(), Sign.ZERO)
    try:
        analysis.reached(policy, ZERO if is_myopic else ONE)
    except MissingRow as gap:  # A chain is built in order of time, so this is the first such state.
        if gap.policy != policy:
            raise
        return gap.state
    return None


def lasting_state(analysis: Analysis) -> str | None:
    """Return a reachable state from which some policy never ends the episode, if that counts."""
    if analysis.mdp.horizon is not None or analysis.discount() != ONE:
        return None
    trust.cite(Rule.END_COMPONENTS)
    tables, effects = analysis.tables(fixed_support=True), analysis.mdp.effects
    states = list(tables.start())
    sources: dict[str, list[Pair]] = {state: [] for state in [END, *states]}
    for state in states:  # The list grows as states are found.
        for action in effects[state]:
            for target in tables.moves(state, action):
                if target not in sources:
                    states.append(target)
                sources.setdefault(target, []).append((state, action))
    safe = {state: set(effects[state]) for state in states}
    doomed = [END]
    for target in doomed:  # The list grows: an action is unsafe if it may lead to one of these.
        for state, action in sources[target]:
            if action in safe[state]:
                safe[state].remove(action)
                if not safe[state]:
                    doomed.append(state)
    return next((state for state in states if safe[state]), None)
