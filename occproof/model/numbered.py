"""The transitions of an imported MDP on numbered states and pairs, as arrays."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from occproof.gc_pause import no_collection
from occproof.linear.sparse import Coded, Indices, Sparse, runs
from occproof.model.mdp import END, ImportedEffects, Reward, Transition
from occproof.syntax.tree import Expr


@dataclass(frozen=True, eq=False)
class Numbered(ImportedEffects):
    """States and pairs are numbered from 0, and the number after the last state's is `END`.

    The tables by name are made when they are first read.
    """

    first_pairs: Indices
    """State i has the pairs from `first_pairs[i]` up to `first_pairs[i + 1]`."""
    actions: Coded[str]
    moves: Sparse[Expr]
    rewards: Coded[tuple[Reward, ...]]
    names_of: Callable[[Indices], Sequence[str]]
    known: Mapping[str, int]
    """The numbers of some states, so that not all need be named."""

    @property
    def end(self) -> int:
        return len(self.first_pairs) - 1

    @property
    def action_names(self) -> Sequence[str]:
        return self.actions.table

    @cached_property
    def names(self) -> Sequence[str]:
        return self.names_of(np.arange(self.end))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def number(self, state: str) -> int:
        return self.known[state] if state in self.known else self._numbers[state]

    def pairs_of(self, states: Indices) -> Indices:
        return runs(self.first_pairs[states], np.diff(self.first_pairs)[states])

    @cached_property
    @no_collection()
    def _by_name(self) -> dict[str, dict[str, Transition]]:
        names, moves = [*self.names, END], self.moves
        laws: list[dict[str, Expr]] = [{} for _ in self.actions.codes]
        entries = moves.owners.tolist(), moves.columns.tolist(), moves.entries.listed()
        for k, j, x in zip(*entries, strict=True):
            laws[k][names[j]] = x
        steps = map(Transition, laws, self.rewards.listed())
        effects = [*zip(self.actions.listed(), steps, strict=True)]
        rows = (dict(effects[a:b]) for a, b in pairwise(self.first_pairs.tolist()))
        return dict(zip(self.names, rows, strict=True))

    def __len__(self) -> int:
        return self.end

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __contains__(self, state: object) -> bool:
        return state in self.known or state in self._numbers

    def __getitem__(self, state: str) -> Mapping[str, Transition]:
        return self._by_name[state]

    def items(self) -> ItemsView[str, Mapping[str, Transition]]:
        return self._by_name.items()

    def values(self) -> ValuesView[Mapping[str, Transition]]:
        return self._by_name.values()
