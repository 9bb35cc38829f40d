"""The moves of an imported model that are made with a positive chance."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.linear.sparse import Coded, Indices, Mask, numbering, reached
from occproof.syntax.tree import Expr


def support(
    tables: InstantiatedMDP,
    size: int,
    edges: tuple[Indices, Indices],
    factors: Sequence[Coded[Expr]],
    sources: Indices,
) -> tuple[Indices, Mask]:
    """Return the states that are reached, the nearest first, and the edges that are taken.

    `edges` are tails and heads, and the chance of each is the product of its `factors`. To ask
    whether one is 0 may split the piece, so that is asked only once the search has come to it.
    """

    def plainly_nonzero(expr: Expr) -> bool | None:
        if isinstance(expr, fmpq) or not tables.fixed_support:
            return bool(tables.scalar(expr))
        return tables.piece.known_by_bounds(tables.scalar(expr), Sign.POSITIVE) or None

    tails, heads = edges
    answers = [[*map(plainly_nonzero, factor.table)] for factor in factors]
    while True:
        known = [Coded(x.codes, own).nonzero() for x, own in zip(factors, answers, strict=True)]
        is_taken = np.logical_and.reduce(known)
        found = reached(size, tails[is_taken], heads[is_taken], sources)
        is_met, is_settled = numbering(found, size)[tails] >= 0, True
        for factor, own, is_nonzero in zip(factors, answers, known, strict=True):
            for code in np.unique(factor.codes[is_met & ~is_nonzero]).tolist():
                if own[code] is None:
                    own[code], is_settled = bool(tables.weight(factor.table[code])), False
            is_met &= is_nonzero
        if is_settled:
            return found, is_met
