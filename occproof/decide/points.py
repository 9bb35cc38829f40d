"""Find points of a piece: simple values and ends first, then z3's guesses. Each one is checked."""

from collections.abc import Iterator
from itertools import islice

from occproof import limits
from occproof.algebra.atoms import parameters_in
from occproof.decide import trust
from occproof.decide.grid import grid
from occproof.decide.piece import Piece
from occproof.decide.smt import Encoding
from occproof.errors import Undecided


def search(piece: Piece) -> Iterator[Piece]:
    """Yield points of the piece, the simplest first. Yielding none proves nothing."""
    candidates = _candidates(piece)
    while True:
        with trust.only_searching():
            point = next(candidates, None)
        if point is None:
            return
        yield point


def _candidates(piece: Piece) -> Iterator[Piece]:
    yield from piece.samples
    involved = set().union(*(parameters_in(x) for x, _ in piece.constraints))
    varied = [p for p in piece.box if p in involved]
    for values in islice(grid(piece.box, varied), 300):
        yield from piece.point_with(values)
    yield from _guessed(piece)
    # With its integers fixed, a power is a polynomial, and z3's guess is exact.
    counters = [p for p in varied if p.integer]
    if counters and len(counters) < len(varied):
        for values in islice(grid(piece.box, counters), 24):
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
    """Yield z3's solution of the constraints, if it has one and that is a point of the piece."""
    integers = any(p.integer for x, _ in piece.constraints for p in parameters_in(x))
    encoding = Encoding(piece, integers=integers).require(piece.constraints)
    if encoding.solve(limits.SOLVER_SECONDS / 4):
        yield from piece.point_with(encoding.guess())
