"""What may be asked of an MDP of any kind. What a back end does not answer is undecided."""

from typing import Generic, TypeVar

from occproof.algebra.scalar import Value
from occproof.backends.finite.analysis import Analysis
from occproof.errors import Undecided
from occproof.model.finding import Finding
from occproof.model.policy import Policy

State = TypeVar("State")
Action = TypeVar("Action")


class NeedsFiniteMDP(Undecided):
    """The back end has no method for a question that is answered on finite MDPs."""


_NEEDS_INTERVAL = "only an MDP on an interval has point masses and densities"


class Backend(Generic[State, Action]):
    """One MDP on one piece of the parameter region. A state or action is a label or a number.

    Each method is a term of the claim language. A question that only finite
    MDPs answer needs no method here: it is a function of `require_finite()`.
    """

    def require_finite(self) -> Analysis:
        """Return the analysis of a finite MDP, on which all the other terms are built."""
        raise NeedsFiniteMDP

    def mu(
        self, policy: Policy, state: State | None = None, action: Action | None = None, /
    ) -> Value:
        """Return the occupancy of a pair, of a state, or of everything."""
        raise NeedsFiniteMDP

    def prob(self, policy: Policy, state: State, action: Action, /) -> Value:
        """Return a stationary policy's probability of an action, or its density on an interval."""
        raise NeedsFiniteMDP

    def value(self, policy: Policy, /) -> Value:
        """Return the sum of mean reward times occupancy."""
        raise NeedsFiniteMDP

    def ends(self, policy: Policy, /) -> Value:
        """Return the probability that the episode ends, whatever the discount."""
        raise NeedsFiniteMDP

    def state_value(self, policy: Policy, state: State, /) -> Value:
        """Return `V`: the value of the policy, started afresh in a state."""
        raise NeedsFiniteMDP

    def action_value(self, policy: Policy, state: State, action: Action, /) -> Value:
        """Return `Q`: the mean reward, and the discounted `V` of the next state."""
        raise NeedsFiniteMDP

    def reward(self, state: State, action: Action, /) -> Value:
        """Return the mean reward of a pair."""
        raise NeedsFiniteMDP

    def reach(self, policy: Policy, state: State, /) -> Value:
        """Return the probability of ever being in a state, whatever the discount."""
        raise NeedsFiniteMDP

    def share_inf(self, policy: Policy, state: State, action: Action, /) -> Value:
        """Return the lower limit of μ(s, a)/μ(s), both cut at a time that grows."""
        raise NeedsFiniteMDP

    def share_sup(self, policy: Policy, state: State, action: Action, /) -> Value:
        """Return the upper limit of the same."""
        raise NeedsFiniteMDP

    def equivalent(self, first: Policy, second: Policy, /) -> Finding:
        """Find whether two policies have the same occupancy."""
        raise NeedsFiniteMDP

    def finite(self, policy: Policy, /) -> Finding:
        """Find whether the occupancy has a finite mass."""
        raise NeedsFiniteMDP

    def sigma_finite(self, policy: Policy, /) -> Finding:
        """Find whether countably many sets of finite occupancy cover the states."""
        raise NeedsFiniteMDP

    def realizable(self, policy: Policy, /) -> Finding:
        """Find whether some stationary policy has the same occupancy."""
        raise NeedsFiniteMDP

    def conserves(self, policy: Policy, /) -> Finding:
        """Find whether the occupancy satisfies the flow equation."""
        raise NeedsFiniteMDP

    def atom(self, policy: Policy, x: Value, /) -> Value:
        """Return the occupancy's point mass at a real state."""
        raise Undecided(_NEEDS_INTERVAL)

    def density(self, policy: Policy, x: Value, y: Value | None = None, /) -> Value:
        """Return the occupancy's density at a real state, or at a pair."""
        raise Undecided(_NEEDS_INTERVAL)

    def mass(self, policy: Policy, low: Value, high: Value, /) -> Value:
        """Return the occupancy of an open interval of states."""
        raise Undecided(_NEEDS_INTERVAL)
