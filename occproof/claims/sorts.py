"""The sorts of the claim language, and the signatures of its terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, cycle, islice
from typing import NamedTuple


class Sort(Enum):
    NUMBER = auto()
    STATEMENT = auto()
    MATRIX = auto()
    POLICY = auto()
    STATIONARY_POLICY = auto()
    STATE = auto()
    STATE_OR_END = auto()
    ACTION = auto()
    """One that is offered in the state just before it."""
    POINT = auto()
    """A real state or action of an MDP on an interval. Other MDPs have none."""
    UTILITY = auto()

    @property
    def is_policy(self) -> bool:
        return self in (Sort.POLICY, Sort.STATIONARY_POLICY)


class Argument(NamedTuple):
    letter: str
    """What messages call it."""
    sort: Sort


@dataclass(frozen=True)
class Signature:
    name: str
    arguments: Sequence[Argument]
    result: Sort
    optional: Sequence[Argument] = field(default=(), kw_only=True)
    """Further arguments, of which any first few may be given."""
    repeats: bool = field(default=False, kw_only=True)
    """Whether the optional arguments may go round and round."""
    stationary_if_whole: bool = field(default=False, kw_only=True)
    """Whether its policies must be stationary once all the optional arguments are given."""

    def sorts(self, count: int) -> list[Sort] | None:
        """Return the sorts of `count` arguments, or None if it cannot take that many."""
        rest = cycle(self.optional) if self.repeats else self.optional
        sorts = [x.sort for x in islice(chain(self.arguments, rest), count)]
        if self.stationary_if_whole and count == len(self.arguments) + len(self.optional):
            sorts = [Sort.STATIONARY_POLICY if x.is_policy else x for x in sorts]
        return sorts if len(self.arguments) <= count == len(sorts) else None

    @property
    def usage(self) -> str:
        """How to write it, for a message.

        >>> s, a = Argument("s", Sort.STATE), Argument("a", Sort.ACTION)
        >>> Signature("f", [], Sort.NUMBER, optional=[s, a]).usage
        'f(), f(s) or f(s, a)'
        """
        letters = [x.letter for x in (*self.arguments, *self.optional)]
        if self.repeats:
            return self._written([*letters, "…"])
        *shorter, whole = (
            self._written(letters[:count]) for count in range(len(self.arguments), len(letters) + 1)
        )
        return f"{', '.join(shorter)} or {whole}" if shorter else whole

    def _written(self, letters: Sequence[str]) -> str:
        inside = ", ".join(letters)
        if self.name.endswith("[]"):
            return f"{self.name.removesuffix('[]')}[{inside}]"
        return f"{self.name}({inside})"
