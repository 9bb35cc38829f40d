"""Proved enclosures of constants such as log 2 - 7/10, by Arb's ball arithmetic."""

from collections.abc import Mapping
from math import prod

from flint import arb, ctx, fmpq, fmpq_mpoly, fmpz

from occproof.algebra.interval import Interval
from occproof.algebra.scalar import Atom, Infinite, RationalFunction, Scalar, Value, is_costly
from occproof.errors import TooLarge, Undecided
from occproof.syntax.tree import INFINITY, Expr, Name, call, negated

_LARGEST_BITS = 20_000


def ball(x: Scalar, at: Mapping[Atom, arb] | None = None) -> arb:
    """Return a ball around `x`, at the precision in force. `at` has balls for its parameters."""
    if isinstance(x, fmpq):
        return arb(x)
    inner = {atom: [ball(y, at) for y in atom.arguments] for atom in x.atoms}
    if not all(y.is_finite() for arguments in inner.values() for y in arguments):
        return arb("nan")
    balls = {
        atom: at[atom] if at and atom in at else atom.enclosure(arguments)
        for atom, arguments in inner.items()
    }

    def at_balls(poly: fmpq_mpoly) -> arb:
        result = arb(0)
        for exponents, coefficient in poly.terms():
            term = arb(coefficient)
            for atom, k in zip(x.ring.atoms, exponents, strict=True):
                if k:
                    # Arb has no power of a ball around 0.
                    term *= prod([balls[atom]] * int(k)) if k < 8 else balls[atom] ** int(k)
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
    """Return the end of a ball as a fraction, or None if it is infinite or too long."""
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


def rounded(x: Value, bits: int = 64) -> float:
    """Return a constant as a float, for display or for sampling."""
    if isinstance(x, Infinite):
        return float("inf") * x.value
    with ctx.workprec(bits):
        return float(ball(x).mid())


def within(x: Scalar, width: fmpq) -> tuple[fmpq, fmpq]:
    """Return decimals, at most `width` apart, between which the constant `x` lies."""
    unit = fmpq(1, 10) ** len(str((20 / width).ceil()))
    for bits in (64, 512, 4096, 2**16):
        around = bounds(x, bits)
        if around.low is not None and around.high is not None:
            low, high = (around.low / unit).floor() * unit, (around.high / unit).ceil() * unit
            if high - low <= width:
                return low, high
    raise Undecided("no enclosure of that width was found")


def displayed(x: Value) -> Expr:
    """Return a constant as a short fraction, or else as a proved enclosure."""
    if isinstance(x, Infinite):
        return INFINITY if x is Infinite.PLUS else negated(INFINITY)
    if isinstance(x, fmpq):
        return x if x.height_bits() <= 24 else call("rounded", x)
    around = bounds(x)
    if around.low is None or around.high is None:
        return Name("unknown")
    if around.high - around.low < abs(around.low) / 10**12:
        return call("rounded", around.low)
    return call("between", around.low, around.high)


def in_words(x: object) -> str:
    """Return a proved enclosure of a constant that has no closed form, and otherwise nothing."""
    if not isinstance(x, RationalFunction) or not is_costly(x):
        return ""
    around = bounds(x)  # The ball of a parameter is not finite.
    return "" if around.low is None or around.high is None else ball_text(around.low, around.high)


def ball_text(low: fmpq, high: fmpq) -> str:
    """Return a midpoint and a radius that together cover an interval.

    >>> ball_text(fmpq(3331, 10000), fmpq(3334, 10000))
    '0.33325 ± 0.00015'
    """
    digits = min(len(str((2 / (high - low)).ceil())) + 1, 12) if high > low else 12
    unit = fmpq(1, 10) ** digits
    middle = round((low + high) / 2 / unit)
    radius = max(high / unit - middle, middle - low / unit).ceil()

    def decimal(n: fmpz) -> str:
        sign = "-" if n < 0 else ""
        return f"{sign}{abs(n) // 10**digits}.{int(abs(n) % 10**digits):0{digits}}"

    return f"{decimal(fmpz(middle))} ± {decimal(radius) if digits < 8 else f'{radius}e-{digits}'}"
