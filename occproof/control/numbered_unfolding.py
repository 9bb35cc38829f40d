"""The process of an imported model when nothing has to be remembered, made from its arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from occproof.algebra.scalar import ZERO, Scalar
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.backends.finite.numbered_support import support
from occproof.control.criteria import MeanRewards
from occproof.control.process import Process
from occproof.control.unfolding import Memory, Situation, Unfolding
from occproof.linear.sparse import Indices, indices, numbering, offsets_of, owners
from occproof.model.mdp import END, Pair
from occproof.model.numbered import Numbered


@dataclass(frozen=True, eq=False)
class _OfPairs(Unfolding):
    model: Numbered
    pairs: Indices
    """By choice."""

    def _spread(self, rewards: Mapping[Pair, Scalar]) -> dict[int, Scalar]:
        if not (isinstance(rewards, MeanRewards) and rewards.tables.mdp.effects is self.model):
            return super()._spread(rewards)
        means = self.model.rewards[self.pairs].mapped(rewards.tables.mean)
        paid = np.flatnonzero(means.nonzero())
        return dict(zip(paid.tolist(), means[paid].listed(), strict=True))


def unfolded_on_arrays(
    tables: InstantiatedMDP, start: Mapping[str, Scalar], discount: Scalar
) -> Unfolding:
    """Do `unfolded` with no memory."""
    model = tables.mdp.effects
    assert isinstance(model, Numbered)
    firsts = {model.number(state): x for state, x in start.items() if state != END}
    edges = owners(model.first_pairs)[model.moves.owners], model.moves.columns
    found, _ = support(tables, model.end + 1, edges, [model.moves.entries], indices(firsts))
    states = np.delete(found, found == model.end)
    moves = model.moves[pairs := model.pairs_of(states)].mapped(tables.weight)
    to_end = moves.where(moves.columns == model.end)
    offsets = offsets_of(np.diff(model.first_pairs)[states])
    process = Process(
        owners(offsets).tolist(),
        moves.renumbered(numbering(states, model.end + 1)).rows(),
        (np.diff(to_end.offsets) > 0).tolist(),
        dict(enumerate(firsts.values())),
        {node: [*range(a, b)] for node, (a, b) in enumerate(pairwise(offsets.tolist()))},
    )
    return _OfPairs(
        process,
        Memory(),
        lambda: [*map(Situation, model.names_of(states))],
        model.actions[pairs].listed(),
        dict(zip(to_end.owners.tolist(), to_end.entries.listed(), strict=True)),
        (),
        discount,
        start.get(END, ZERO),
        model,
        pairs,
    )
