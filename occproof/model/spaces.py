"""MDPs on an interval, and the union of all kinds of MDP.

Each kind has `discount`, `horizon`, `labels`, `variables` and `has_real_states`. What needs more
either asks for a finite MDP, or matches on every kind and ends in `assert_never`.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, assert_never

from occproof.algebra.scalar import ONE
from occproof.errors import InputError
from occproof.model.mdp import END, Distribution, FiniteMDP, GeneralMDP
from occproof.model.policy import Home, Unsupported
from occproof.model.walk import Walk
from occproof.syntax.tree import Expr, Name, call

STATE, ACTION = "s", "a"
"""The names by which the formulas of an interval know the state and the action."""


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
    horizon: Expr | None = None

    has_real_states: ClassVar[bool] = True

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def variables(self) -> list[str]:
        return [STATE, ACTION]


@dataclass(frozen=True, eq=False)
class NoMDP:
    """Stands in a case whose claims are about its parameters alone."""

    discount: Expr = ONE
    horizon: Expr | None = None

    has_real_states: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def variables(self) -> list[str]:
        return []


NO_MDP = "this case has no [mdp]"
NO_HORIZON = "an MDP on an interval is solved only with no horizon"

Model = FiniteMDP | GeneralMDP | Walk | IntervalMDP | NoMDP


def as_finite(mdp: Model) -> FiniteMDP | None:
    """Return the MDP if its states and actions are listed, and otherwise None."""
    match mdp:
        case FiniteMDP():
            return mdp
        case GeneralMDP() | Walk() | IntervalMDP() | NoMDP():
            return None
        case _:
            assert_never(mdp)


def as_home(mdp: Model) -> Home | None:
    """Return the MDP as the home of a Markov policy: None, unless it can have variants."""
    return mdp if isinstance(mdp, GeneralMDP | Walk) else as_finite(mdp)


def require_finite(mdp: Model, complaint: str) -> FiniteMDP:
    """Return the MDP if its states and actions are listed, and otherwise raise `InputError`."""
    if (finite := as_finite(mdp)) is None:
        advice = {
            GeneralMDP: " Write one out: this one stands for every MDP.",
            NoMDP: " This case has no [mdp].",
        }
        raise InputError(complaint + advice.get(type(mdp), ""))
    return finite


def comparable_labels(mdp: Model) -> dict[str, None]:
    """Return, in order, the labels that a claim may compare. Only a finite MDP has any."""
    if (finite := as_finite(mdp)) is None:
        return {}
    return dict.fromkeys([END, *finite.labels])
