"""Put the special positions of a walk in order, and cut the line at them.

A *mark* is a position that is treated apart. It may be symbolic, so ordering marks splits the
piece. Between two marks lies a *stretch*, along which one formula holds.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter, decided_sign, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ZERO, Scalar
from occproof.calculus.index import Index, Varies
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.syntax.notation import text

LAP = Parameter("#lap", integer=True)

_LONGEST_LISTED = 8
_MOST_MARKS_ADDED = 12


class Span(NamedTuple):
    """The positions from `first` to `last`. There is at least one."""

    first: Scalar
    last: Scalar

    @property
    def is_point(self) -> bool:
        return self.first == self.last

    @property
    def length(self) -> Scalar:
        return self.last - self.first + 1

    def counted(self, piece: Piece) -> Index:
        """Return the index `LAP`, which counts the positions of a stretch from 0."""
        return Index(piece, self.length, LAP)


def in_words(n: Scalar) -> str:
    return text(to_expr(n))


def ordered(piece: Piece, marks: Iterable[Scalar]) -> list[Scalar]:
    """Return the distinct marks, lowest first, leaving out those below 0."""
    marks = [*dict.fromkeys(marks)]
    found: list[Scalar] = [*sorted(x for x in marks if isinstance(x, fmpq) and x >= 0)]
    for x in marks:
        if isinstance(x, fmpq) or piece.decide_or_split(x, Sign.NEGATIVE):
            continue
        low, high = 0, len(found)
        while low < high and (side := decided_sign(piece, x - found[middle := (low + high) // 2])):
            low, high = (middle + 1, high) if side > 0 else (low, middle)
        if low == high:
            found.insert(low, x)
    return found


def spans(piece: Piece, marks: Iterable[Scalar]) -> list[Span]:
    """Cover the positions up to the last mark. Those up to a small constant come one by one."""
    if not (marks := [*marks]):
        return []
    found: list[Span] = []
    first: Scalar = ZERO
    for mark in ordered(piece, [ZERO, *marks]):
        gap = mark - first
        longest = limits.POSITION if first == len(found) else _LONGEST_LISTED
        if isinstance(gap, fmpq) and gap <= longest:
            found += [Span(first + i, first + i) for i in range(int(gap))]
        elif not piece.decide_or_split(gap, Sign.ZERO):
            found.append(Span(first, mark - 1))
        found.append(Span(mark, mark))
        first = mark + 1
    return found


def refined(
    piece: Piece, marks: Sequence[Scalar], wanted: Callable[[Sequence[Span]], Iterable[Scalar]]
) -> list[Scalar]:
    """Add to the marks, one at a time, until `wanted` asks for no more."""
    marks = [ZERO, *marks]
    for _ in range(_MOST_MARKS_ADDED):
        if (mark := next(iter(wanted(spans(piece, marks))), None)) is None:
            return ordered(piece, marks)
        marks.append(mark)
    raise Undecided("a formula of the walk changes its form at too many positions")


def changes(
    piece: Piece, cover: Sequence[Span], formula: Callable[[Piece, Scalar], object]
) -> Iterator[Scalar]:
    """Yield symbolic positions at which a formula changes its form, as `n < N` does at N."""
    places = [(span.first, span.counted(piece)) for span in cover if not span.is_point]
    if any(parameter.integer for parameter in piece.box) or places:
        places.append((cover[-1].last + 1, Index(piece, parameter=LAP)))
    for first, index in places:
        try:
            with index.uniformly():
                formula(index.inner, first + index.variable)
        except Varies as change:
            offset = index.threshold(change.subject)
            if offset is not None and (parameters_in(offset) or first != len(cover)):
                yield first + offset
