"""Whether the powers of a nonnegative matrix tend to 0."""

from collections.abc import Sequence

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Assumptions, bounded
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge
from occproof.linear.vector import Matrix, combined, gathered


def shrinks(piece: Assumptions, matrix: Matrix, block: Sequence[int]) -> bool:
    """Return whether the spectral radius of a diagonal block M is below 1, or split the piece.

    That is so just if eliminating down the diagonal of I - M meets only positive pivots.
    """
    if len(block) > limits.SERIES_NODES:
        raise TooLarge(f"importance weights link more than {limits.SERIES_NODES} states")
    trust.cite(Rule.POSITIVE_PIVOTS)
    inside = set(block)
    rows = {
        i: gathered([(i, ONE), *((j, -x) for j, x in matrix[i].items() if j in inside)])
        for i in block
    }
    for i in block:
        top = rows.pop(i)
        pivot = bounded(top.get(i, ZERO))
        if not piece.decide_or_split(pivot, Sign.POSITIVE):
            return False
        for k, row in rows.items():
            if i in row:
                rows[k] = combined([(ONE, row), (-row[i] / pivot, top)])
    return True
