"""Guess a best strategy in floating point. Nothing here is trusted: it only saves exact rounds."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, chain
from math import nan

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.scalar import Scalar
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.linear.vector import Row

_ROUNDS = 200
_SWEEPS = 30
_TOLERANCE = 1e-12
_WORST = 200
"""A disadvantage counts as at most 2 to this power times the largest advantage."""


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


@dataclass
class Guesser:
    """Finds good strategies on the nodes 0, 1, 2, …, whose choices have these moves."""

    moves: Mapping[int, Row]
    as_float: Callable[[Scalar], float]

    def _floats(self, numbers: Iterable[Scalar]) -> list[float]:
        """Many numbers are one object, which is converted once."""
        numbers = [*numbers]
        own = {key: self.as_float(x) for key, x in {id(x): x for x in numbers}.items()}
        return [*map(own.__getitem__, map(id, numbers))]

    def _from(
        self, options: Sequence[Collection[int]], rewards: Sequence[float], first: Sequence[int]
    ) -> list[int]:
        choices = [*chain.from_iterable(options)]
        offsets = [*accumulate(map(len, options), initial=0)]
        moves = [*map(self.moves.__getitem__, choices)]
        rows = improved(
            (
                self._floats(x for row in moves for x in row.values()),
                [*chain.from_iterable(moves)],
                [*accumulate(map(len, moves), initial=0)],
            ),
            rewards,
            offsets,
            [choices.index(k, start) for k, start in zip(first, offsets, strict=False)],
        )
        return [choices[i] for i in rows]

    def best(self, rewards: Sequence[Row], first: Sequence[int]) -> list[int]:
        """Improve on a strategy, given the reward of each choice at each node."""
        return self._from(rewards, self._floats(x for own in rewards for x in own.values()), first)

    def refined(self, advantages: Sequence[Row], first: Sequence[int]) -> list[int]:
        """Improve on a strategy that was too near the best for floats to tell them apart.

        Exact advantages, taken as rewards, have the same best strategies. Scaled so that the
        largest is about 1, they show the next fifty bits of the difference.
        """
        gaps = [x for own in advantages for x in own.values() if isinstance(x, fmpq)]
        if len(gaps) < sum(map(len, advantages)):
            return [*first]
        top = max(gaps)
        scale, floor = fmpq(2) ** (top.q.bit_length() - top.p.bit_length()), -top * 2**_WORST
        return self._from(advantages, [self.as_float(max(x, floor) * scale) for x in gaps], first)


def improved(
    moves: tuple[Sequence[float], Sequence[int], Sequence[int]],
    rewards: Sequence[float],
    offsets: Sequence[int],
    first: Sequence[int],
) -> list[int]:
    """Iterate from the strategy `first`. Node i has the rows from offsets[i] to offsets[i + 1].

    `moves` is a matrix by rows: its entries, their columns, and where each row starts.
    """
    import numpy as np
    from scipy.sparse import csr_array, eye_array
    from scipy.sparse.linalg import splu

    size, count = len(first), len(rewards)
    matrix = csr_array(moves, shape=(count, size), dtype=float)
    paid, starts, chosen = np.array(rewards), np.array(offsets[:-1]), np.array(first)
    owner = np.repeat(np.arange(size), np.diff(offsets))
    # On a singular matrix, SuperLU may have BLAS print to the standard output.
    diagonal = eye_array(size) * (1 + 2.0**-49)
    with np.errstate(all="ignore"), suppress(RuntimeError):  # A factor is singular.
        for _ in range(_ROUNDS):
            values = splu((diagonal - matrix[chosen]).tocsc()).solve(paid[chosen])
            before = chosen
            for _ in range(_SWEEPS):  # Each carries an improvement one step further back.
                gains = paid + matrix @ values
                values = np.maximum.reduceat(gains, starts)
                rows = np.where(gains == values[owner], np.arange(count), count)
                is_better = values - gains[chosen] > _TOLERANCE * np.abs(values)
                chosen = np.where(is_better, np.minimum.reduceat(rows, starts), chosen)
                if (chosen == before).all():
                    return [int(k) for k in chosen]
    return [int(k) for k in chosen]
