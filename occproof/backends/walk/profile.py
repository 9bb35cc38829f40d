"""Occupancies on the positions 0, 1, 2, …: a few rows, then a formula for each residue."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import lcm

from flint import fmpq

from occproof.algebra.atoms import Parameter, floor
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Scalar, Value
from occproof.calculus.index import Index, eventually
from occproof.calculus.series import infinite_sum
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.formulas import extended

LAP = Parameter("#lap", integer=True)

Row = Mapping[str, Value]
"""The occupancy of each action at one position. Those that are kept are positive."""
Rows = Callable[[Piece, Scalar], Row]

_POSITIONS_TRIED = 8


def whole(values: Iterable[Value]) -> Value:
    zero: Value = ZERO
    return reduce(extended.add, values, zero)


def row_sum(rows: Iterable[Row]) -> Row:
    found: dict[str, Value] = {}
    for row in rows:
        for action, x in row.items():
            found[action] = extended.add(found.get(action, ZERO), x)
    return found


@dataclass(frozen=True, eq=False)
class Profile:
    """Position len(head) + len(tail) · LAP + r has the row tail[r]."""

    head: Sequence[Row] = ()
    tail: Sequence[Row] = ({},)

    @staticmethod
    def of(piece: Piece, rows: Rows, period: int, starts: Iterable[int]) -> Profile:
        """Tabulate `rows`, with a head as long as the first of `starts` that serves."""

        def from_(first: int) -> Profile:
            index = Index(piece, parameter=LAP)
            with index.uniformly():
                places = [first + period * index.variable + r for r in range(period)]
                tail = [rows(index.inner, n) for n in places]
            return Profile([rows(piece, fmpq(n)) for n in range(first)], tail)

        return eventually(starts, from_, "an occupancy along the walk")

    @staticmethod
    def joint(piece: Piece, parts: Sequence[Profile], rows: Rows, margin: int = 0) -> Profile:
        """Tabulate a function of some profiles that looks `margin` positions back."""
        first = max(len(part.head) for part in parts) + margin
        return Profile.of(piece, rows, lcm(*(len(part.tail) for part in parts)), [first])

    @staticmethod
    def sum(piece: Piece, parts: Sequence[Profile]) -> Profile:
        if len(parts) == 1:
            return parts[0]
        return Profile.joint(piece, parts, lambda p, n: row_sum(x.at(p, n) for x in parts))

    def at(self, piece: Piece, n: Scalar) -> Row:
        first, period = len(self.head), len(self.tail)
        if not piece.decide_or_split(n - first, Sign.NONNEGATIVE):
            if isinstance(n, fmpq):
                return self.head[int(n)]
            return next(
                row for i, row in enumerate(self.head) if piece.decide_or_split(n - i, Sign.ZERO)
            )
        lap = floor(piece, (n - first) / period) if period > 1 else n - first
        rest = n - first - period * lap
        row = next(
            row for r, row in enumerate(self.tail) if piece.decide_or_split(rest - r, Sign.ZERO)
        )
        return {
            action: x if isinstance(x, Infinite) else piece.evaluate(x, {LAP: lap})
            for action, x in row.items()
        }

    def first_infinite(self) -> int | None:
        rows = enumerate([*self.head, *self.tail])
        return next((n for n, row in rows if Infinite.PLUS in row.values()), None)

    def total(self, piece: Piece) -> Value:
        term = whole(x for row in self.tail for x in row.values())
        later = (
            term if isinstance(term, Infinite) else infinite_sum(Index(piece, parameter=LAP), term)
        )
        return whole([later, *(x for row in self.head for x in row.values())])

    def first_nonzero(self, piece: Piece) -> tuple[int, str] | None:
        """Of a table of differences, return an entry that is not 0, or None if all are."""
        index = Index(piece, parameter=LAP)
        plain = all(
            not isinstance(x, Infinite) and index.vanishes(x)
            for row in self.tail
            for x in row.values()
        )
        for n in range(len(self.head) + (0 if plain else _POSITIONS_TRIED * len(self.tail))):
            for action, x in self.at(piece, fmpq(n)).items():
                if not extended.related(piece, x, Sign.ZERO, ZERO):
                    return n, action
        if not plain:
            raise Undecided("two formulas agree at the first positions, and may differ later")
        return None


def gap(x: Value, y: Value) -> Value:
    """Return something that is 0 just where the two are equal."""
    return ZERO if x == y else extended.add(x, -y)
