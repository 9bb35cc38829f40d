"""Occupancy measures on finitely many pairs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from occproof.algebra.scalar import ONE, Infinite, Scalar, Value, total
from occproof.decide.piece import Piece
from occproof.formulas import extended
from occproof.linear.vector import Quotient, gathered
from occproof.model.mdp import Pair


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
        above = gathered((state, x) for (state, _), x in self.finite.numerators.items())
        return Quotient(above, self.finite.denominator)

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
            whole = total(self.finite.numerators.values()) / self.finite.denominator
            return Infinite.PLUS if self.infinite else whole
        if action is None:
            return Infinite.PLUS if state in self.infinite_states else self.of_states[state]
        return Infinite.PLUS if (state, action) in self.infinite else self.finite[state, action]

    def integral(self, piece: Piece, f: Callable[[str, str], Scalar]) -> Value:
        """Return the sum of f times μ, with 0 · ∞ = 0."""
        above = total(x * f(*pair) for pair, x in self.finite.numerators.items())
        parts = (
            extended.multiply(piece, f(*pair), Infinite.PLUS) for pair in sorted(self.infinite)
        )
        finite: Value = above / self.finite.denominator
        return reduce(extended.add, parts, finite)
