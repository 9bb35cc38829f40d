"""Proved enclosures of constants such as log 2 - 7/10, by Arb's ball arithmetic."""

from flint import arb, ctx, fmpq, fmpq_mpoly

from occproof.algebra.interval import Interval
from occproof.algebra.scalar import Formula, Scalar, is_costly
from occproof.errors import TooLarge

_LARGEST_BITS = 20_000


def ball(x: Scalar) -> arb:
    """Return a ball around the constant `x`, at the precision in force."""
    if isinstance(x, fmpq):
        return arb(x)
    inner = {atom: [*map(ball, atom.arguments)] for atom in x.atoms}
    if not all(y.is_finite() for arguments in inner.values() for y in arguments):
        return arb("nan")
    balls = {atom: atom.enclosure(arguments) for atom, arguments in inner.items()}

    def at_balls(poly: fmpq_mpoly) -> arb:
        result = arb(0)
        for exponents, coefficient in poly.terms():
            term = arb(coefficient)
            for atom, k in zip(x.ring.atoms, exponents, strict=True):
                if k:
                    term *= balls[atom] ** int(k)
            result += term
        return result

    return at_balls(x.num) / at_balls(x.den)


def strict_sign(x: Scalar, bits: int) -> int | None:
    """Return 1 or -1 if a ball at this precision shows the sign of the constant `x`."""
    with ctx.workprec(bits):
        around = ball(x)
        # A comparison that the ball cannot settle is False both ways.
        return 1 if around > 0 else -1 if around < 0 else None


def _exactly(end: arb) -> fmpq | None:
    if not end.is_finite() or abs(end.man_exp()[1]) > _LARGEST_BITS:
        return None
    return end.fmpq()


def bounds(x: Scalar, bits: int = 64) -> Interval:
    """Return an interval around the constant `x`. An end too large to write is left infinite."""
    with ctx.workprec(bits):
        around = ball(x)
        low, high = _exactly(around.lower()), _exactly(around.upper())
    return Interval(low, high, low is not None, high is not None)


def nearest_integer(x: Scalar) -> fmpq:
    """Return an integer less than 1 away from the constant `x`."""
    for bits in (128, 2048, _LARGEST_BITS // 2):
        around = bounds(x, bits)
        if (
            around.low is not None
            and around.high is not None
            and 4 * (around.high - around.low) < 1
        ):
            return fmpq(round(around.low))
    raise TooLarge("a number is too large to round")


def in_words(x: object) -> str:
    """Return a proved enclosure of a constant that has no closed form, and otherwise nothing."""
    if not isinstance(x, Formula) or not is_costly(x):
        return ""
    with ctx.workprec(64):
        around = ball(x)  # The ball of a parameter is not finite.
        return (
            around.str(12, more=True).strip("[]").replace("+/-", "±") if around.is_finite() else ""
        )
