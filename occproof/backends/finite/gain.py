"""Gain and bias: the long-run mean reward a step, and the Cesàro sum of reward minus gain."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, Value, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.chain import chain_of
from occproof.backends.finite.controller import finite_state
from occproof.backends.finite.longrun import limit_classes, rates, visits_between_returns
from occproof.backends.finite.values import state_value
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Row, combined, transposed
from occproof.model.policy import Policy, is_stationary


class _RewardChain:
    """The chain P of a stationary policy from some states, with its mean rewards r.

    P* is the Cesàro limit of the powers of P. The support is fixed, so the classes are too.
    """

    def __init__(self, analysis: Analysis, policy: Policy, states: Sequence[str]) -> None:
        tables = analysis.tables(fixed_support=True)
        chain, _ = chain_of(finite_state(tables, policy), [{s: ONE} for s in states])
        self.states = [state for _, state in chain.nodes]
        self._moves = chain.moves
        self._rewards = {
            i: total(x * tables.reward(*pair) for pair, x in own.items())
            for i, own in enumerate(chain.plays)
        }
        self._classes = [
            visits_between_returns(chain.moves, block)
            for block in closed_classes(chain.moves)
            if not any(tables.may_end(pair) for i in block for pair in chain.plays[i])
        ]

    def _summed(self, f: Row, stops: set[int]) -> dict[int, Scalar]:
        """Return the expected sum of f up to the end, or up to and at a node in `stops`."""
        matrix = [{} if i in stops else row for i, row in enumerate(self._moves)]
        found = solve_flow(transposed(matrix), {i: x for i, x in f.items() if x})
        return {i: found[i] for i in found.numerators}

    def _long_run_mean(self, f: Row) -> dict[int, Scalar]:
        """Return P* f: the stationary mean of f in the class that the chain falls into."""
        means: dict[int, Scalar] = {}
        for visits in self._classes:
            mean = total(x * f.get(i, ZERO) for i, x in visits.items()) / total(visits.values())
            means |= dict.fromkeys(visits, mean)
        return self._summed(means, {*means})

    def gain(self) -> Row:
        """Return g = P* r."""
        return self._long_run_mean(self._rewards)

    def bias(self) -> Row:
        """Return h = w - P* w, where w sums r - g before a chosen node of each class."""
        trust.cite(Rule.BIAS)
        chosen = {min(visits) for visits in self._classes}
        excess = combined([(ONE, self._rewards), (-ONE, self.gain())])
        relative = self._summed({i: x for i, x in excess.items() if i not in chosen}, chosen)
        return combined([(ONE, relative), (-ONE, self._long_run_mean(relative))])


def _at(
    analysis: Analysis, policy: Policy, state: str, vector: Callable[[_RewardChain], Row]
) -> Scalar:
    """Return a stationary policy's gain or bias. One solve serves all states, if they have rows."""

    def solved(states: Sequence[str]) -> dict[str, Scalar]:
        chain = _RewardChain(analysis, policy, states)
        found = vector(chain)
        return {own: found.get(i, ZERO) for i, own in enumerate(chain.states)}

    def shared() -> dict[str, Scalar] | None:
        with suppress(Undecided):
            return solved([*analysis.mdp.effects])
        return None

    analysis.require_defined(policy)
    return (analysis.memoize((vector, policy), shared) or solved([state]))[state]


def gain(analysis: Analysis, policy: Policy, state: str | None = None) -> Value:
    """Return the limit of the mean reward of the first n steps, with 0 past an end or a horizon.

    The policy starts afresh in `state`, or else from the MDP's start. The discount plays no part.
    """
    if analysis.mdp.horizon is not None:
        analysis.require_valid(policy)
        return ZERO

    def found(on: Analysis) -> Scalar:
        if state is None:
            stages = on.stages(policy, ONE)
        elif is_stationary(policy):
            return _at(on, policy, state, _RewardChain.gain)
        else:
            on.require_defined(policy)
            flow = on.flow(ONE, policy)
            flow.forever(policy, {state: ONE})
            stages = flow.stages
        reward = on.tables().reward
        return total(x * reward(*pair) for pair, x in rates(limit_classes(stages)).items())

    return analysis.memoize(
        ("gain", policy, state), lambda: analysis.value_for_all_completions(policy, found)
    )


def bias(analysis: Analysis, policy: Policy, state: str) -> Value:
    """Return the Cesàro sum over t ≥ 0 of E[r_t] - gain, for a stationary policy from a state.

    A chain that pays 0, 2, 0, 2, … has the gain 1, the partial sums -1, 0, -1, … and the bias -1/2.
    """
    if analysis.mdp.horizon is not None:
        undiscounted = analysis.memoize("no discount", lambda: replace(analysis.mdp, discount=ONE))
        return state_value(analysis.within(undiscounted), policy, state)
    gains: list[Scalar] = []

    def found(on: Analysis) -> Scalar:
        if on.completion:
            gains.append(_at(on, policy, state, _RewardChain.gain))
        return _at(on, policy, state, _RewardChain.bias)

    value = analysis.value_for_all_completions(policy, found)
    # Single actions bound the bias of other rows only among rows of one gain.
    if not all(analysis.piece.decide_or_split(x - gains[0], Sign.ZERO) for x in gains):
        raise Undecided("the bias may depend on a row that the Markov policy lacks")
    return value
