"""The quantities of a policy that can be optimised, and linear combinations of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from occproof.algebra.scalar import ONE, ZERO, Scalar, Value
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.model.mdp import FiniteMDP, Pair


class Run(NamedTuple):
    """Where a policy is run: in an MDP, from its start or from a state, and for how long."""

    mdp: FiniteMDP
    origin: str | None = None
    horizon: Scalar | None = None


@dataclass(frozen=True, eq=False)
class MeanRewards(Mapping[Pair, Scalar]):
    """An MDP's own rewards. Their pairs are listed only on request, since they may be many."""

    tables: InstantiatedMDP

    def __getitem__(self, pair: Pair) -> Scalar:
        return self.tables.reward(*pair)

    def __iter__(self) -> Iterator[Pair]:
        rows = self.tables.mdp.effects.items()
        return ((s, a) for s, row in rows for a, effect in row.items() if effect.rewards)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False)
class Total:
    """The expected discounted sum of a reward. With no discount, it may be infinite."""

    run: Run
    rewards: Mapping[Pair, Scalar]


@dataclass(frozen=True, eq=False)
class Mean:
    """The long-run mean of a reward."""

    run: Run
    rewards: Mapping[Pair, Scalar]


@dataclass(frozen=True, eq=False)
class Reaching:
    """The chance of ever being in a state, which may be `END`."""

    run: Run
    state: str


@dataclass(frozen=True, eq=False)
class OfTrial:
    """The mean of a function of one trajectory's discounted visits, which needs a horizon."""

    run: Run
    places: Sequence[tuple[str, ...]]
    """States, or pairs."""
    utility: Callable[[Sequence[Scalar]], Value]
    """Takes the visits to each place. It may be undefined."""


Criterion = Total | Mean | Reaching | OfTrial


@dataclass(frozen=True)
class Linear:
    """A constant plus a weighted sum. Each mention of a criterion is its own key, and none is
    dropped at a weight of 0, since oo - oo is undefined and so is 0 times what is undefined.
    """

    constant: Scalar = ZERO
    weights: Mapping[Criterion, Scalar] = field(default_factory=dict)

    @staticmethod
    def of(criterion: Criterion, weight: Scalar = ONE) -> Linear:
        return Linear(ZERO, {criterion: weight})

    @staticmethod
    def sum(parts: Sequence[Linear]) -> Linear:
        """Add up combinations that have no mention in common."""
        weights = {criterion: x for part in parts for criterion, x in part.weights.items()}
        return Linear(sum((part.constant for part in parts), ZERO), weights)

    def times(self, factor: Scalar) -> Linear:
        weights = {criterion: factor * x for criterion, x in self.weights.items()}
        return Linear(factor * self.constant, weights)

    def minus(self, other: Linear) -> Linear:
        return Linear.sum([self, other.times(-ONE)])


class Constraint(NamedTuple):
    """The combination is at least 0, or above it."""

    linear: Linear
    is_strict: bool = False
    is_loose: bool = False
    """Whether it need only be above -oo."""
