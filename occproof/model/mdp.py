"""Finite MDPs. Numbers are expressions, to be evaluated on a piece of the parameter region."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from occproof.syntax.tree import Expr

END = "end"

Distribution = Mapping[str, Expr]
Pair = tuple[str, str]


class Reward(NamedTuple):
    """One outcome of a step. Without `next`, it is independent of the next state."""

    value: Expr
    prob: Expr
    next: str | None = None


class Transition(NamedTuple):
    """What an action does in a state. With no `rewards`, the reward is 0."""

    moves: Distribution
    rewards: tuple[Reward, ...] = ()


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    discount: Expr
    start: Distribution
    effects: Mapping[str, Mapping[str, Transition]]
    """For each state, the actions that it offers. `END` is not a state."""
    variant: str = ""
    """Its name, if it is one of a case's variants."""

    has_real_states: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        """The names of its states and actions, once each, in the order of the file."""
        return [*dict.fromkeys(x for state, row in self.effects.items() for x in (state, *row))]

    @property
    def variables(self) -> list[str]:
        """The names by which its formulas, and its rules', know the state or the action."""
        return []

    def pairs(self) -> list[Pair]:
        return [(state, action) for state, actions in self.effects.items() for action in actions]
