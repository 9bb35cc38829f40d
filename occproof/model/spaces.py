"""MDPs with infinitely many states. They have no rewards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from occproof.model.mdp import Distribution, FiniteMDP
from occproof.model.policy import Unsupported
from occproof.syntax.tree import Expr, Name, call

STATE, ACTION = "s", "a"
"""The names by which the formulas of an interval know the state and the action."""


@dataclass(frozen=True, eq=False)
class Walk:
    """States 0, 1, 2, …. A move is a law on "-1", "0", "1" and `END`. Below 0 is 0."""

    discount: Expr
    position: str
    start: Mapping[int, Expr]
    moves: Mapping[str, Distribution]


class Span(NamedTuple):
    low: Expr
    high: Expr
    low_closed: bool
    high_closed: bool

    def around(self, x: Expr, *, open_: bool = False) -> Expr:
        """Return the statement that x lies in the span, or in its interior."""
        below, above = (Name("<=" if closed and not open_ else "<") for closed in self[2:])
        return call("compare", self.low, below, x, above, self.high)


@dataclass(frozen=True, eq=False)
class IntervalMDP:
    """Real states and actions. `start` gives a value or a density, as the entry of a rule does."""

    discount: Expr
    states: Span
    actions: Span
    start: Distribution | Unsupported
    next: Expr


Model = FiniteMDP | Walk | IntervalMDP
