"""Show by ball arithmetic that a formula is positive on most of a box."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from flint import arb, ctx, fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval, Sign, Signs
from occproof.algebra.scalar import ONE, ZERO, Atom, Scalar
from occproof.decide import trust
from occproof.decide.grid import grid
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule

Box = Mapping[Parameter, Interval]

_FARTHEST, _POINTS = 256, 225
_NARROWEST = fmpq(1, 1024)


def simplest_in(side: Interval) -> Iterator[fmpq]:
    """Yield the fraction of least denominator inside a bounded interval, if that is small."""
    if side.low is not None and side.high is not None:
        fractions = (fmpq((side.low * q).floor() + 1, q) for q in range(1, 30))
        yield from [x for x in fractions if x < side.high][:1]


def _signs(x: Scalar, box: Box) -> Signs:
    balls: dict[Atom, arb] = {}
    for parameter, side in box.items():
        if side.low is not None and side.high is not None:
            balls[parameter] = arb(side.low).union(arb(side.high))
    with ctx.workprec(64):
        around = enclosure.ball(x, balls)
    return Sign.POSITIVE if around > 0 else Sign.NEGATIVE if around < 0 else Sign.ANY


def seems_negative(piece: Piece, f: Scalar) -> bool:
    """Return whether `f` is negative at a simple point of the piece. It only ends a search."""
    used = parameters_in(f).union(*(parameters_in(x) for x, _ in piece.constraints))
    for values in islice(grid(piece.box, [p for p in piece.box if p in used]), _POINTS):
        box = {p: Interval(x, x, True, True) for p, x in values.items() if isinstance(x, fmpq)}
        if _signs(f, box) == Sign.NEGATIVE and all(
            _signs(x, box) <= signs for x, signs in piece.constraints
        ):
            return True
    return False


def _cut(side: Interval) -> tuple[fmpq, fmpq] | None:
    """Return how wide a side counts as, and where to cut it, unless it is to stay whole."""
    low, high = side.low, side.high
    if low is not None and high is not None:
        width = (high - low) / max(ONE, abs(low), abs(high))
        return (width, (low + high) / 2) if width > _NARROWEST else None
    if low is not None:
        return (fmpq(3), low + max(ONE, abs(low))) if low < _FARTHEST else None
    if high is not None:
        return (fmpq(3), high - max(ONE, abs(high))) if high > -_FARTHEST else None
    return fmpq(3), ZERO


def left_over(piece: Piece, f: Scalar) -> list[Piece] | None:
    """Return pieces outside which `f` is positive, or None if it seems to be negative somewhere."""
    used = [p for p in piece.box if p in parameters_in(f)]
    pending: deque[Box] = deque([{p: piece.box[p] for p in used}])
    left: list[Box] = []
    trust.cite(Rule.ARB)
    for _ in range(limits.BOXES):
        if not pending:
            break
        box = pending.popleft()
        if any(not _signs(x, box) & signs for x, signs in piece.constraints):
            continue
        if (own := _signs(f, box)) == Sign.POSITIVE:
            continue
        if own == Sign.NEGATIVE and all(_signs(x, box) <= y for x, y in piece.constraints):
            return None
        cuts = [(cut, p) for p in used if (cut := _cut(box[p]))]
        if not cuts:
            left.append(box)
            continue
        (_, middle), p = max(cuts, key=lambda x: x[0][0])
        for signs in (Sign.NONPOSITIVE, Sign.NONNEGATIVE):
            pending.append({**box, p: box[p] & Interval.beside(middle, signs)})
    left += pending
    if len(used) > 1:
        return [piece] if left else []
    return [piece.extended({used[0]: side}) for side in _merged([box[used[0]] for box in left])]


def _merged(sides: Sequence[Interval]) -> list[Interval]:
    """Join intervals that touch."""
    found: list[Interval] = []
    for side in sorted(sides, key=lambda x: (x.low is not None, x.low or ZERO)):
        if found and found[-1].high == side.low:
            last = found.pop()
            side = Interval(last.low, side.high, last.low_closed, side.high_closed)
        found.append(side)
    return found
