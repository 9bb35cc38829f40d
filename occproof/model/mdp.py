"""Finite MDPs, written or general. Numbers are expressions in the parameters."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import ClassVar, NamedTuple

from occproof.syntax.tree import Expr

END = "end"
NO_ONE_VALUE = "the MDP stands for many, so a term has no one value"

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


class ImportedEffects(Mapping[str, Mapping[str, Transition]]):
    """The effects of a model that may be large, whose states are named only on request.

    Each is named by its number or its variables, as in `x=3`, and so looks like no other name.
    """

    @property
    @abstractmethod
    def action_names(self) -> Sequence[str]: ...


@dataclass(frozen=True, eq=False)
class FiniteMDP:
    discount: Expr
    start: Distribution
    effects: Mapping[str, Mapping[str, Transition]]
    """For each state, the actions that it offers. `END` is not a state."""
    variant: str = ""
    """Its name, if it is one of a case's variants."""
    horizon: Expr | None = None
    """If there is one, H, only the times t < H count."""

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


class Part(Enum):
    """The parts of an MDP that may be left free, by their keys in a case file."""

    START = "start"
    TRANSITIONS = "transitions"
    REWARDS = "rewards"


@dataclass(frozen=True, eq=False)
class GeneralMDP:
    """Every finite MDP, or every one that replaces some parts of another.

    A variant has the states and actions of the case's first MDP, and shares the parts that it does
    not replace.
    """

    discount: Expr
    ending: bool = True
    """Whether a step may end the episode."""
    free: frozenset[Part] = frozenset(Part)
    variant: str = ""
    reward: Expr | None = None
    """In a variant, `max(FORMULA for s, a in pairs)`, if the formula gives its mean rewards."""
    written: FiniteMDP | None = None
    """In a variant of a written MDP, the tables of the parts that are not free."""
    ragged: bool = False
    """Whether states may offer different actions."""
    horizon: Expr | None = None

    has_real_states: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        return []

    @property
    def variables(self) -> list[str]:
        return []


def replaces(variant: FiniteMDP | GeneralMDP, first: FiniteMDP | GeneralMDP, part: Part) -> bool:
    """Return False only if a part of a variant is the same as that of the first MDP."""
    if isinstance(variant, GeneralMDP):
        if part in variant.free or (part is Part.REWARDS and variant.reward is not None):
            return True
        return variant.written is not None and replaces(variant.written, first, part)
    assert isinstance(first, FiniteMDP)
    if part is Part.START:
        return variant.start != first.start
    effects = ((variant.effects[s][a], first.effects[s][a]) for s, a in first.pairs())
    if part is Part.TRANSITIONS:
        return any(new.moves != old.moves for new, old in effects)
    return any(new.rewards != old.rewards for new, old in effects)
