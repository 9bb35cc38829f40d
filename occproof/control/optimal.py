"""The best value that any policy attains, from the start or from a state."""

from collections.abc import Iterable
from contextlib import suppress

from occproof.algebra.scalar import ONE, Infinite, Value, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.policy_iteration import Endless, Optimum, PolicyIteration
from occproof.errors import Undecided, Undefined
from occproof.model.mdp import END


def optimum(analysis: Analysis, sources: Iterable[str]) -> Optimum:
    """Return the best deterministic policy, on all that can be reached from some states."""
    effects, states = analysis.mdp.effects, list(sources)
    tables, seen = analysis.tables().for_discount(analysis.discount()), {END, *states}
    for state in states:  # The list grows as states are found.
        for target in (t for action in effects[state] for t in tables.moves(state, action)):
            if target not in seen:
                seen.add(target)
                states.append(target)
    choices = {
        state: [{action: ONE} for action in effects[state]] for state in effects if state in seen
    }
    return analysis.memoize(("optimum", frozenset(seen)), PolicyIteration(tables, choices).solved)


def _optimum_everywhere(analysis: Analysis) -> Optimum | None:
    """Return the optimum from all states, which one solve finds unless some state is beyond us."""

    def found() -> Optimum | None:
        with suppress(Undecided):
            return optimum(analysis, analysis.mdp.effects)
        return None

    return analysis.memoize("optimum everywhere", found)


def best_value(analysis: Analysis, state: str | None = None) -> Value:
    """Return the supremum of the value over all policies, from the start or from a state."""
    if state is not None and (everywhere := _optimum_everywhere(analysis)):
        return everywhere.values[state]
    tables = analysis.tables().for_discount(analysis.discount())
    start = tables.start() if state is None else {state: ONE}
    try:
        values = optimum(analysis, start).values
    except Endless as endless:
        assert endless.policy is not None
        flow = analysis.flow(ONE)
        with suppress(Undefined):
            if (
                flow.forever(endless.policy, start).integral(analysis.piece, flow.tables.reward)
                is Infinite.PLUS
            ):
                return Infinite.PLUS
        raise
    return total(x * values.numerators[s] for s, x in start.items()) / values.denominator
