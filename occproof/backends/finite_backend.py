"""The back end of finite MDPs, which joins the engines of `finite` and `timevarying`."""

from dataclasses import dataclass, replace

from occproof.algebra.scalar import ZERO, Value
from occproof.backends.finite import properties, values
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.measure import Measure
from occproof.backends.protocol import Backend
from occproof.backends.timevarying.shares import share_limits
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.errors import Undecided
from occproof.formulas.evaluate import greatest, least
from occproof.model.finding import Finding
from occproof.model.mdp import Pair
from occproof.model.policy import Clocked, Markovianized, Policy, Schedule, is_stationary, varies
from occproof.syntax.notation import text


def pair_in_words(pair: Pair) -> str:
    return f"({', '.join(map(text.label, pair))})"


def same_measure(analysis: Analysis, first: Measure, second: Measure) -> Finding:
    gap = properties.difference(analysis, first, second)
    if gap is None:
        return Finding(True, "the occupancies agree at every pair")
    pair, x, y = gap
    remark = f"the occupancies differ at {pair_in_words(pair)}"
    return Finding(False, remark, (("the first", x), ("the second", y)))


@dataclass(frozen=True)
class FiniteBackend(Backend[str, str]):
    analysis: VaryingAnalysis

    def require_finite(self) -> Analysis:
        return self.analysis

    def mu(self, policy: Policy, state: str | None = None, action: str | None = None) -> Value:
        return self.analysis.mu(policy, state, action)

    def prob(self, policy: Policy, state: str, action: str) -> Value:
        return properties.row_of(self.analysis, policy, state).get(action, ZERO)

    def value(self, policy: Policy) -> Value:
        return properties.value(self.analysis, policy)

    def ends(self, policy: Policy) -> Value:
        try:
            return properties.ends(self.analysis, policy)
        except Undecided:
            is_endless = self.analysis.mdp.horizon is None
            if not (is_endless and isinstance(policy, Clocked | Schedule) and varies(policy)):
                raise
            return self.analysis.unknown_ending(policy)

    def state_value(self, policy: Policy, state: str) -> Value:
        return values.state_value(self.analysis, policy, state)

    def action_value(self, policy: Policy, state: str, action: str) -> Value:
        return values.action_value(self.analysis, policy, state, action)

    def reward(self, state: str, action: str) -> Value:
        return self.analysis.tables().reward(state, action)

    def reach(self, policy: Policy, state: str) -> Value:
        return properties.reach(self.analysis, policy, state)

    def share_inf(self, policy: Policy, state: str, action: str) -> Value:
        return least(self.analysis.piece, *share_limits(self.analysis, policy, state, action))

    def share_sup(self, policy: Policy, state: str, action: str) -> Value:
        return greatest(self.analysis.piece, *share_limits(self.analysis, policy, state, action))

    def equivalent(self, first: Policy, second: Policy) -> Finding:
        analysis = self.analysis
        for one, other in ((first, second), (second, first)):
            state = properties.stray_state(analysis, one)
            if state is not None and all(s != state for s, _ in analysis.support(other)):
                return Finding(
                    False, f"only the Markov policy reaches {text.label(state)}, and it has no row"
                )
        return same_measure(analysis, *map(analysis.measure, (first, second)))

    def finite(self, policy: Policy) -> Finding:
        if self.analysis.mdp.horizon is not None:
            self.analysis.require_valid(policy)
            return Finding(True, "only finitely many times count")
        measure = self.analysis.measure(policy)
        if measure.infinite:
            state = min(measure.infinite_states)
            return Finding(False, f"the occupancy of {text.label(state)} is oo")
        return Finding(True, "the occupancy of every state is finite")

    def sigma_finite(self, policy: Policy) -> Finding:
        # On finitely many states, a cover by sets of finite mass makes the whole mass finite.
        return self.finite(policy)

    def realizable(self, policy: Policy) -> Finding:
        if self.analysis.mdp.horizon is not None:
            return self._realizable_until_horizon(policy)
        gap = properties.obstacle_to_realizing(self.analysis, policy)
        if gap is None:
            return Finding(True, "a stationary policy has the same occupancy")
        pair, x, y = gap
        remark = f"the only stationary candidate misses at {pair_in_words(pair)}"
        return Finding(False, remark, (("the occupancy", x), ("the candidate's", y)))

    def _realizable_until_horizon(self, policy: Policy) -> Finding:
        """A stationary policy with this occupancy has the rows of π̃ wherever it goes."""
        if is_stationary(policy):
            self.analysis.require_valid(policy)
            return Finding(True, "it is stationary")
        found = self.equivalent(policy, Markovianized(policy, self.analysis.mdp))
        return replace(found, remark=f"the only candidate is the Markov policy, and {found.remark}")

    def conserves(self, policy: Policy) -> Finding:
        measure = self.analysis.measure(policy)
        violation = self.analysis.flow_violation(measure)
        if violation is None:
            return Finding(True, "the flow equation holds at every state")
        state, inflow = violation
        sides = (("the occupancy", measure.at(state)), ("the inflow", inflow))
        return Finding(False, f"the flow equation fails at {text.label(state)}", sides)
