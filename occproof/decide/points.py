"""Find points of a piece: simple values and ends first, then z3's guesses. Each one is checked."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.errors import Undecided

if TYPE_CHECKING:
    from occproof.decide.piece import Piece

T = TypeVar("T")

_SHARES = [fmpq(*q) for q in [(1, 3), (2, 3), (1, 4), (3, 4), (1, 10), (9, 10)]]
_SHARES += [share for k in (2, 3, 6) for share in (fmpq(1, 10**k), 1 - fmpq(1, 10**k))]
_DISTANCES = [fmpq(*q) for q in [(2, 1), (1, 2), (3, 1), (10, 1), (1, 10), (1000, 1), (1, 1000)]]
_COUNTS = [*range(101), *(2**k + r for k in range(7, 19) for r in (0, 1))]


@lru_cache(maxsize=1024)
def _candidates(parameter: Parameter, side: Interval) -> list[fmpq]:
    low, high = side.low, side.high
    if low is not None and high is not None and not parameter.integer:
        values = [(low + high) / 2, low, high, *(low + (high - low) * s for s in _SHARES)]
    else:
        steps = [*map(fmpq, _COUNTS)] if parameter.integer else [ONE, ZERO, *_DISTANCES]
        if low is not None:
            values = [low + step for step in steps]
            values.insert(min(4, len(values)), low if high is None else high)
        elif high is not None:
            values = [high - step for step in steps]
        else:
            values = [signed for step in steps for signed in (step, -step)]
    return [value for value in dict.fromkeys(values) if value in side]


def _diagonally(lists: Sequence[Sequence[T]]) -> Iterator[tuple[T, ...]]:
    """Yield the product of the lists, in order of the sum of the positions."""

    def summing_to(budget: int, i: int) -> Iterator[tuple[T, ...]]:
        if i == len(lists):
            yield ()
            return
        for position in range(max(0, budget - room[i + 1]), min(budget, len(lists[i]) - 1) + 1):
            for rest in summing_to(budget - position, i + 1):
                yield lists[i][position], *rest

    room = [sum(len(values) - 1 for values in lists[i:]) for i in range(len(lists) + 1)]
    for budget in range(room[0] + 1):
        yield from summing_to(budget, 0)


def _grid(piece: Piece, varied: Sequence[Parameter]) -> Iterator[dict[Parameter, Scalar]]:
    for values in _diagonally([_candidates(p, piece.box[p]) for p in varied]):
        yield dict(zip(varied, values, strict=True))


def _checked(piece: Piece, values: Mapping[Parameter, Scalar]) -> Iterator[Piece]:
    """Yield the point with these values, and simple ones for the rest, if it lies in the piece."""
    rest = next(_grid(piece, [p for p in piece.box if p not in values]))
    point = piece.at({**rest, **values})
    try:
        if all(point.decide_or_split(point.evaluate(x), signs) for x, signs in piece.constraints):
            yield point
    except Undecided:
        return


def on_grid(piece: Piece, tries: int) -> Iterator[Piece]:
    """Yield those of the `tries` simplest points of the box that lie in the piece."""
    for values in islice(_grid(piece, list(piece.box)), tries):
        yield from _checked(piece, values)


def samples(piece: Piece) -> list[Piece]:
    return list(islice(on_grid(piece, 30), 6))


def search(piece: Piece) -> Iterator[Piece]:
    """Yield points of the piece, the simplest first. Yielding none proves nothing."""
    yield from piece.samples
    involved = set().union(*(parameters_in(x) for x, _ in piece.constraints))
    varied = [p for p in piece.box if p in involved]
    for values in islice(_grid(piece, varied), 300):
        yield from _checked(piece, values)
    yield from _guessed(piece)
    # With its integers fixed, a power is a polynomial, and z3's guess is exact.
    counters = [p for p in varied if p.integer]
    if counters and len(counters) < len(varied):
        for values in islice(_grid(piece, counters), 24):
            try:
                parts = [piece]
                for n, value in values.items():
                    parts = [
                        q for p in parts for q in (p.assigned(n, value) if n in p.box else [p])
                    ]
            except Undecided:
                continue
            for part in parts:
                yield from _guessed(part)


def _guessed(piece: Piece) -> Iterator[Piece]:
    from occproof.decide.smt import Encoding

    integers = any(p.integer for x, _ in piece.constraints for p in parameters_in(x))
    encoding = Encoding(piece, integers=integers).require(piece.constraints)
    if encoding.solve(limits.SOLVER_SECONDS / 4):
        yield from _checked(piece, encoding.guess())
