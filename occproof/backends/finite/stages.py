"""What a flow ran, kept for derivations and for questions about the long run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import Scalar
from occproof.backends.finite.chain import Chain
from occproof.backends.finite.measure import Measure
from occproof.linear.vector import Quotient, Row
from occproof.model.mdp import Pair
from occproof.model.policy import Policy


@dataclass(frozen=True)
class Stage:
    """One chain. Without `steps`, it ran for ever, and `visits` counts arrivals in `trapped`."""

    policy: Policy
    chain: Chain
    discount: Scalar
    entry: Row
    visits: Quotient[int]
    steps: Scalar | None = None
    left: Row = field(default_factory=dict)
    trapped: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Rounds:
    """A policy whose rounds all differ. A rule that reads the clock has rounds of one step.

    The formulas are in `index`, and describe round `first + index`. With the method "rates" each
    is right to within a constant, and with "series" or "listed" there are none.
    """

    policy: Policy
    method: Literal["exact", "rates", "series", "listed"]
    measure: Measure
    index: Parameter
    first: int = 0
    before: Mapping[Pair, Scalar] = field(default_factory=dict)
    """The visits in the rounds before the first."""
    mass: Mapping[str, Scalar] = field(default_factory=dict)
    """The discounted chance of each state as the round begins."""
    visits: Sequence[Mapping[Pair, Scalar]] = ()
    """What each phase of the round adds."""
    lengths: Sequence[Scalar] = ()
