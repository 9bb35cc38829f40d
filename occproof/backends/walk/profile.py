"""Occupancies on the positions 0, 1, 2, …: a few rows, then a formula for each residue."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from math import lcm

from flint import fmpq

from occproof.algebra.atoms import floor
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value
from occproof.backends.walk.spans import LAP, Span, ordered, spans
from occproof.calculus.index import Index, eventually
from occproof.calculus.series import infinite_sum
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.formulas.sums import summed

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


def _row_at(piece: Piece, row: Row, lap: Scalar) -> Row:
    return {
        action: x if isinstance(x, Infinite) else piece.evaluate(x, {LAP: lap})
        for action, x in row.items()
    }


@dataclass(frozen=True, eq=False)
class Profile:
    """The rows of the positions 0, 1, …, then those of some spans, and then a tail.

    In a span, `LAP` counts from its first position. Position `first` + len(tail) · `LAP` + r has
    the row tail[r].
    """

    head: Sequence[Row] = ()
    tail: Sequence[Row] = ({},)
    middle: Sequence[tuple[Span, Row]] = ()

    @staticmethod
    def covering(rows: Sequence[tuple[Span, Row]], tail: Sequence[Row] = ({},)) -> Profile:
        """Return the profile with these spans, which follow each other from 0."""
        listed = next((i for i, (span, _) in enumerate(rows) if span.last != i), len(rows))
        return Profile([row for _, row in rows[:listed]], tail, rows[listed:])

    @staticmethod
    def of(
        piece: Piece,
        rows: Rows,
        period: int,
        marks: Sequence[Scalar],
        extras: Iterable[int] = (0,),
    ) -> Profile:
        """Tabulate `rows`. The tail starts after the marks, and the first of `extras` to serve."""

        def along(span: Span) -> Row:
            if span.is_point:
                return rows(piece, span.first)
            index = span.counted(piece)
            with index.uniformly():
                return rows(index.inner, span.first + index.variable)

        def from_(extra: int) -> Profile:
            index, last = Index(piece, parameter=LAP), [-ONE, *ordered(piece, marks)][-1] + extra
            with index.uniformly():
                places = [last + 1 + period * index.variable + r for r in range(period)]
                tail = [rows(index.inner, n) for n in places]
            cover = spans(piece, [*marks, *(last - i for i in range(extra))])
            return Profile.covering([(span, along(span)) for span in cover], tail)

        return eventually(extras, from_, "an occupancy along the walk")

    @staticmethod
    def joint(piece: Piece, parts: Sequence[Profile], rows: Rows) -> Profile:
        """Tabulate a function of the rows that some profiles have at one position."""
        marks = [mark for part in parts for mark in part.marks]
        return Profile.of(piece, rows, lcm(*(len(part.tail) for part in parts)), marks)

    @staticmethod
    def sum(piece: Piece, parts: Sequence[Profile]) -> Profile:
        if len(parts) == 1:
            return parts[0]
        return Profile.joint(piece, parts, lambda p, n: row_sum(x.at(p, n) for x in parts))

    @property
    def first(self) -> Scalar:
        """The first position of the tail."""
        return self.middle[-1][0].last + 1 if self.middle else fmpq(len(self.head))

    @property
    def marks(self) -> list[Scalar]:
        """The positions that have a row of their own."""
        points = (span.first for span, _ in self.middle if span.is_point)
        return [*map(fmpq, range(len(self.head))), *points]

    def at(self, piece: Piece, n: Scalar) -> Row:
        if not piece.decide_or_split(n - len(self.head), Sign.NONNEGATIVE):
            if isinstance(n, fmpq):
                return self.head[int(n)]
            return next(
                row for i, row in enumerate(self.head) if piece.decide_or_split(n - i, Sign.ZERO)
            )
        for span, row in self.middle:
            if piece.decide_or_split(span.last - n, Sign.NONNEGATIVE):
                return _row_at(piece, row, n - span.first)
        first, period = self.first, len(self.tail)
        lap = floor(piece, (n - first) / period) if period > 1 else n - first
        rest = n - first - period * lap
        row = next(
            row for r, row in enumerate(self.tail) if piece.decide_or_split(rest - r, Sign.ZERO)
        )
        return _row_at(piece, row, lap)

    def first_infinite(self) -> Scalar | None:
        rows = chain(
            ((fmpq(n), row) for n, row in enumerate(self.head)),
            ((span.first, row) for span, row in self.middle),
            ((self.first + r, row) for r, row in enumerate(self.tail)),
        )
        return next((n for n, row in rows if Infinite.PLUS in row.values()), None)

    def total(self, piece: Piece, *, signed: bool = False) -> Value:
        """Add up all entries. If they are `signed`, each formula of the tail keeps to one sign."""

        def over(span: Span, x: Value) -> Value:
            if isinstance(x, Infinite) or span.is_point:
                return x
            return summed(piece, lambda p, j: p.evaluate(x, {LAP: j}), ZERO, span.length - 1)

        terms = [x for row in self.tail for x in row.values()]
        later = (
            x if isinstance(x, Infinite) else infinite_sum(Index(piece, parameter=LAP), x)
            for x in (terms if signed else [whole(terms)])
        )
        between = (over(span, whole(row.values())) for span, row in self.middle)
        return whole([*later, *between, *(x for row in self.head for x in row.values())])

    def first_nonzero(self, piece: Piece) -> tuple[Scalar, str] | None:
        """Of a table of differences, return an entry that is not 0, or None if all are."""

        def is_zero(index: Index, rows: Iterable[Row]) -> bool:
            entries = (x for row in rows for x in row.values())
            return all(not isinstance(x, Infinite) and index.vanishes(x) for x in entries)

        doubtful = [
            span.first
            for span, row in self.middle
            if not span.is_point and not is_zero(span.counted(piece), [row])
        ]
        if not is_zero(Index(piece, parameter=LAP), self.tail):
            doubtful.append(self.first)
        tried = (n + i for n in doubtful for i in range(_POSITIONS_TRIED * len(self.tail)))
        for n in chain(self.marks, tried):
            for action, x in self.at(piece, n).items():
                if not extended.related(piece, x, Sign.ZERO, ZERO):
                    return n, action
        if doubtful:
            raise Undecided("two formulas agree at the first positions, and may differ later")
        return None


def gap(x: Value, y: Value) -> Value:
    """Return something that is 0 just where the two are equal."""
    return ZERO if x == y else extended.add(x, -y)
