"""The value and the chance of ending of a stationary policy, on an imported model's arrays.

No state is named. The graph is searched first, so only the states whose answer it does not show
are solved for. In a large model they are often few.
"""

from __future__ import annotations

from dataclasses import dataclass
from operator import mul

import numpy as np
from flint import fmpq

from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.backends.finite.numbered_support import support
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.gc_pause import no_collection
from occproof.linear.solve import solve_flow
from occproof.linear.sparse import Coded, Indices, Mask, indices, numbering, owners, reached
from occproof.linear.vector import gathered
from occproof.model.mdp import END
from occproof.model.numbered import Numbered
from occproof.model.policy import Stationary, UniformRule
from occproof.syntax.tree import Expr


@dataclass(frozen=True)
class _Edges:
    """Edge e goes from `tails[e]` to `heads[e]`. Two may join the same states."""

    tails: Indices
    heads: Indices
    chances: Coded[Scalar]

    def __getitem__(self, is_kept: Mask) -> _Edges:
        return _Edges(self.tails[is_kept], self.heads[is_kept], self.chances[is_kept])


class NumberedChain:
    """The states that the policy reaches, and the end. The MDP must have no horizon."""

    def __init__(self, tables: InstantiatedMDP, policy: Stationary) -> None:
        model = tables.mdp.effects
        assert isinstance(model, Numbered)
        self._tables, self._model, self._size = tables, model, model.end + 1
        self._start = {
            model.end if state == END else model.number(state): x
            for state, x in tables.law(tables.mdp.start).items()
        }
        self._states = owners(model.first_pairs)
        self._weights, moves = self._weights_of(policy), model.moves
        tails, factors = self._states[moves.owners], [self._weights[moves.owners], moves.entries]
        trust.cite(Rule.SCIPY)
        found, is_taken = support(
            tables, self._size, (tails, moves.columns), factors, indices(self._start)
        )
        weights, chances = (x[is_taken].mapped(tables.scalar) for x in factors)
        self._is_reached = self._among(found)
        self._edges = _Edges(
            tails[is_taken], moves.columns[is_taken], weights.combined(chances, _product)
        )

    def _weights_of(self, policy: Stationary) -> Coded[Expr]:
        """Return π(a | s) for each pair."""
        model = self._model
        if isinstance(policy.rule, UniformRule):
            counts = np.diff(model.first_pairs)[self._states]
            return Coded(counts, range(counts.max(initial=0) + 1)).mapped(lambda n: fmpq(1, n))
        rows = [*map(policy.rule.__getitem__, model)]
        pairs = zip(self._states.tolist(), model.actions.listed(), strict=True)
        return Coded.of(rows[i].get(a, ZERO) for i, a in pairs)

    def _among(self, states: Indices) -> Mask:
        return numbering(states, self._size) >= 0

    def _leading_to(self, is_goal: Mask) -> Mask:
        """Return the goals, and the reached states from which one can be reached."""
        edges = self._edges
        return self._among(reached(self._size, edges.heads, edges.tails, np.flatnonzero(is_goal)))

    @no_collection()
    def _solved(
        self, is_open: Mask, discount: Scalar, states: Indices, paid: Coded[Scalar]
    ) -> Scalar:
        """Return the sum of `paid`, each times the visits to its entry of `states`, up to the
        first time that the chain is in a state that is not open. All of `states` must be open.
        """
        numbers = numbering(np.flatnonzero(is_open), self._size)
        edges = self._edges[is_open[self._edges.tails] & is_open[self._edges.heads]]
        chances = edges.chances.mapped(lambda x: _product(discount, x)).listed()
        matrix: list[dict[int, Scalar]] = [{} for _ in range(is_open.sum())]
        tails, heads = numbers[edges.tails].tolist(), numbers[edges.heads].tolist()
        for i, j, x in zip(tails, heads, chances, strict=True) if discount else ():
            row = matrix[i]
            row[j] = row[j] + x if j in row else x
        visits = solve_flow(
            matrix, {int(numbers[i]): x for i, x in self._start.items() if is_open[i]}
        )
        above = (visits.numerators.get(i, ZERO) for i in numbers[states].tolist())
        by_code = gathered(zip(paid.codes.tolist(), above, strict=True))
        return total(paid.table[code] * x for code, x in by_code.items()) / visits.denominator

    def ends(self) -> Scalar:
        """Return the chance that the episode ends. This needs a fixed support."""
        may_end = self._leading_to(self._among(indices([self._model.end])))
        may_last = self._leading_to(self._is_reached & ~may_end)
        # From any other state, the chance is 0 or 1. An open one leads to both kinds.
        trust.cite(Rule.RECURRENCE)
        is_open, edges = may_end & may_last, self._edges
        into_sure = edges[is_open[edges.tails] & ~may_last[edges.heads]]
        sure = total(x for i, x in self._start.items() if not may_last[i])
        return sure + self._solved(is_open, ONE, into_sure.tails, into_sure.chances)

    def value(self, discount: Scalar) -> Scalar | None:
        """Return the value, or None if a reward may be paid for ever with no discount.

        The discount is below 1 all over the piece, or the support is fixed.
        """
        pairs = self._is_reached[self._states]
        means = self._model.rewards[pairs].mapped(self._tables.mean)
        paid = self._weights[pairs].mapped(self._tables.weight).combined(means, mul)
        states, paid = self._states[pairs][paid.nonzero()], paid[paid.nonzero()]
        is_open = self._leading_to(self._among(states))
        if discount == ONE and not self._leading_to(~is_open)[is_open].all():
            return None
        return self._solved(is_open, discount, states, paid)


def _product(x: Scalar, y: Scalar) -> Scalar:
    """The solvers skip a factor that is `ONE` itself."""
    return ONE if (z := x * y) == ONE else z
