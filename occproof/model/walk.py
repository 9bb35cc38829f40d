"""Walks: MDPs on the positions 0, 1, 2, …, whose tables are keyed by formulas."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import ClassVar, TypeVar

from occproof.model.mdp import Distribution, Reward
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr

OTHERS = "*"

T = TypeVar("T")


@lru_cache(maxsize=1024)
def position_of(key: str) -> Expr:
    """Return the formula that a key other than `OTHERS` stands for, such as N - 1."""
    return parse(key)


def listed(table: Mapping[str, T]) -> Iterator[tuple[Expr, T]]:
    """Yield the entries of a table by positions, but for `OTHERS`. The first that matches wins."""
    return ((position_of(key), x) for key, x in table.items() if key != OTHERS)


@dataclass(frozen=True, eq=False)
class Walk:
    """A move is a law on "-1", "0", "1" and `END`. Below 0 is 0."""

    discount: Expr
    position: str
    start: Distribution
    """By position. The chances of keys that coincide add up."""
    moves: Mapping[str, Distribution]
    rewards: Mapping[str, Mapping[str, tuple[Reward, ...]]] = field(default_factory=dict)
    """By action, and then by position."""
    variant: str = ""
    """Its name, if it is one of a case's variants."""
    horizon: Expr | None = None

    has_real_states: ClassVar[bool] = False

    @property
    def labels(self) -> list[str]:
        return [*self.moves]

    @property
    def variables(self) -> list[str]:
        return [self.position]
