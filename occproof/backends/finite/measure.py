"""Occupancy measures on finitely many pairs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total
from occproof.backends.finite.instantiated import Weights
from occproof.decide.piece import Piece
from occproof.formulas import extended
from occproof.linear.vector import Quotient, Row, summed_rows, times
from occproof.model.mdp import Pair


@dataclass(frozen=True, eq=False)
class Shares(Mapping[Pair, Scalar]):
    """The visits to each node of a chain, shared out among pairs that no other node plays.

    A product is made on request, since long ones would take most of the memory.
    """

    visits: Row
    plays: Sequence[Mapping[Pair, Scalar]]

    @cached_property
    def _nodes(self) -> dict[Pair, int]:
        return {pair: i for i, x in self.visits.items() if x for pair in self.plays[i]}

    def __getitem__(self, pair: Pair) -> Scalar:
        i = self._nodes[pair]
        return self.visits[i] * self.plays[i][pair]

    def __contains__(self, pair: object) -> bool:
        return pair in self._nodes

    def __iter__(self) -> Iterator[Pair]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)


@dataclass(frozen=True, eq=False)
class Measure:
    """Expected discounted visits: ∞ at the pairs in `infinite`, and otherwise `finite`."""

    finite: Quotient[Pair]
    infinite: frozenset[Pair] = frozenset()

    @staticmethod
    def sum(parts: Sequence[Measure]) -> Measure:
        if len(parts) == 1:
            return parts[0]
        finite = Quotient.combined([(ONE, part.finite) for part in parts])
        return Measure(finite, frozenset().union(*(part.infinite for part in parts)))

    @cached_property
    def of_states(self) -> Quotient[str]:
        """The finite part of μ(s) = Σ μ(s, a)."""
        return Quotient(self.pushed(lambda state, _: {state: ONE}), self.finite.denominator)

    def pushed(self, row: Callable[[str, str], Weights]) -> dict[str, Scalar]:
        """Return the numerators of the finite part of Σ μ(s, a) row(s, a)."""
        above = self.finite.numerators
        if not isinstance(above, Shares):
            return summed_rows((x, row(*pair)) for pair, x in above.items())
        means = (summed_rows((x, row(*pair)) for pair, x in own.items()) for own in above.plays)
        rows = [{key: ONE if x == ONE else x for key, x in mean.items()} for mean in means]
        return times(above.visits, rows)

    @cached_property
    def infinite_states(self) -> frozenset[str]:
        return frozenset(state for state, _ in self.infinite)

    @cached_property
    def pairs(self) -> list[Pair]:
        """The pairs whose occupancy is not identically 0."""
        return [*self.finite.numerators, *sorted(self.infinite - self.finite.numerators.keys())]

    def at(self, state: str | None = None, action: str | None = None) -> Value:
        """Return μ(state, action), μ(state), or the whole mass."""
        if state is None:
            whole = total(self.of_states.numerators.values()) / self.finite.denominator
            return Infinite.PLUS if self.infinite else whole
        if action is None:
            return Infinite.PLUS if state in self.infinite_states else self.of_states[state]
        return Infinite.PLUS if (state, action) in self.infinite else self.finite[state, action]

    def integral(self, piece: Piece, f: Callable[[str, str], Scalar]) -> Value:
        """Return the sum of f times μ, with 0 · ∞ = 0."""
        above = self.pushed(lambda *pair: {"": f(*pair)}).get("", ZERO)
        parts = (
            extended.multiply(piece, f(*pair), Infinite.PLUS) for pair in sorted(self.infinite)
        )
        finite: Value = above / self.finite.denominator
        return reduce(extended.add, parts, finite)
