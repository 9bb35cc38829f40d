"""The sign of a polynomial on a box, by Bernstein's coefficients on ever smaller parts of it."""

from math import prod

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval, Sign, signs_on_box
from occproof.algebra.scalar import RationalFunction
from occproof.decide.piece import Answer, Proved, SignClaim

_LEAST_DEGREE = 4
_MOST_PARTS = 128


def by_subdivision(claim: SignClaim) -> Answer:
    """Halve the widest side until each part's coefficients agree. Low degrees are left to z3."""
    x, box = claim.x, claim.piece.box
    if not isinstance(x, RationalFunction) or x.num.total_degree() < _LEAST_DEGREE:
        return None
    if not x.den.is_one() or not all(isinstance(a, Parameter) and a in box for a in x.atoms):
        return None
    degrees = [int(k) for k in x.num.degrees()]
    pending = [[claim.piece.range_of(a) if a in x.atoms else Interval() for a in x.ring.atoms]]
    for _ in range(min(_MOST_PARTS, limits.BERNSTEIN_WORK // prod(k + 1 for k in degrees))):
        sides = pending.pop(0)
        if not (signs := signs_on_box(x.num, sides)) <= claim.signs:
            cuts = [
                (k * (side.high - side.low), i, (side.low + side.high) / 2)
                for i, (side, k) in enumerate(zip(sides, degrees, strict=True))
                if k and side.low is not None and side.high is not None
            ]
            if signs != Sign.ANY or not cuts:
                return None
            _, i, middle = max(cuts)
            for half in (Sign.NONPOSITIVE, Sign.NONNEGATIVE):
                pending.append(
                    [*sides[:i], sides[i] & Interval.beside(middle, half), *sides[i + 1 :]]
                )
        if not pending:
            return Proved("Bernstein's coefficients on parts of the box")
    return None
