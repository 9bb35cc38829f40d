"""Guess a best strategy in floating point. Nothing here is trusted: it only saves exact rounds."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from math import nan

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.scalar import Scalar
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.errors import Undecided

_ROUNDS = 200
_SWEEPS = 30
_TOLERANCE = 1e-12


def floats_on(piece: Piece) -> Callable[[Scalar], float]:
    """Return the function that gives a scalar's value at one point of the piece, or else NaN."""

    @cache
    def at_sample(x: Scalar) -> float:
        with trust.only_searching(), suppress(Undecided):
            for point in piece.samples[:1] if piece.nests else ():
                return float(enclosure.ball(point.closed(point.evaluate(x))))
        return nan

    def as_float(x: Scalar) -> float:
        try:
            return int(x.p) / int(x.q) if isinstance(x, fmpq) else at_sample(x)
        except OverflowError:
            return nan

    return as_float


def improved(
    moves: Sequence[Mapping[int, float]],
    rewards: Sequence[float],
    offsets: Sequence[int],
    first: Sequence[int],
) -> list[int]:
    """Iterate from the strategy `first`. Node i has the rows from offsets[i] to offsets[i + 1]."""
    import numpy as np
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.linalg import splu

    size = len(first)
    matrix = csr_array(
        (
            [x for row in moves for x in row.values()],
            [j for row in moves for j in row],
            np.cumsum([0, *map(len, moves)]),
        ),
        shape=(len(moves), size),
        dtype=float,
    )
    paid, starts, chosen = np.array(rewards), np.array(offsets[:-1]), np.array(first)
    owner = np.repeat(np.arange(size), np.diff(offsets))
    with np.errstate(all="ignore"), suppress(RuntimeError):  # A factor is singular.
        for _ in range(_ROUNDS):
            values = splu((eye_array(size) - matrix[chosen]).tocsc()).solve(paid[chosen])
            before = chosen
            for _ in range(_SWEEPS):  # Each carries an improvement one step further back.
                gains = paid + matrix @ values
                values = np.maximum.reduceat(gains, starts)
                rows = np.where(gains == values[owner], np.arange(len(moves)), len(moves))
                is_better = values - gains[chosen] > _TOLERANCE * np.abs(values)
                chosen = np.where(is_better, np.minimum.reduceat(rows, starts), chosen)
                if (chosen == before).all():
                    return [int(k) for k in chosen]
    return [int(k) for k in chosen]
