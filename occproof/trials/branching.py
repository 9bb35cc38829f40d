"""The chain of a policy, with each step's pair kept beside where it leads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from occproof.algebra.scalar import ZERO, Scalar, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.chain import chain_of
from occproof.backends.finite.controller import until_horizon
from occproof.linear.vector import Matrix, Row, gathered
from occproof.model.mdp import END, Pair
from occproof.model.policy import Policy, may_lack_rows


class Branch(NamedTuple):
    """One pair that a node may play, with its chance, and where it leads."""

    pair: Pair
    chance: Scalar
    moves: Mapping[int, Scalar]
    """The chance of playing the pair and then being at each node."""
    ending: Scalar


@dataclass(frozen=True, eq=False)
class Branching:
    """A policy's chain from the MDP's start, with the branches of each node."""

    start: Row
    ended: Scalar
    """The chance that there is no step at all."""
    moves: Matrix
    branches: Sequence[Sequence[Branch]]

    def pairs(self) -> list[Pair]:
        return [*dict.fromkeys(branch.pair for own in self.branches for branch in own)]


def branching(analysis: Analysis, policy: Policy, *, fixed_support: bool = False) -> Branching:
    """Return the chain of a policy of finite memory. It serves only up to any horizon.

    With `fixed_support`, each chance that is kept is positive all over the piece.
    """
    analysis.require_defined(policy)
    fixed_support = fixed_support or may_lack_rows(policy)
    return analysis.memoize(
        ("branching", policy, fixed_support), lambda: _built(analysis, policy, fixed_support)
    )


def _built(analysis: Analysis, policy: Policy, fixed_support: bool) -> Branching:
    tables = analysis.tables(fixed_support=fixed_support)
    (controller, steps), moving = until_horizon(tables, policy), bool(analysis.discount())
    chain, [start] = chain_of(controller, [tables.start()], moving=moving, steps=steps)
    number = {node: i for i, node in enumerate(chain.nodes)}

    def branch(i: int, pair: Pair, chance: Scalar) -> Branch:
        if not moving:
            return Branch(pair, chance, {}, chance)
        after = controller.after(chain.nodes[i][0], *pair).items()
        moves = gathered((number[node], chance * x) for node, x in after if node[1] != END)
        return Branch(pair, chance, moves, chance * total(x for node, x in after if node[1] == END))

    branches = [[branch(i, *play) for play in plays.items()] for i, plays in enumerate(chain.plays)]
    return Branching(start, tables.law(tables.mdp.start).get(END, ZERO), chain.moves, branches)
