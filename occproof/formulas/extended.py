"""The user's operations, on the reals with ∞ and -∞, where 0 · ∞ = 0.

Each tests its own domain, as the manual gives it, and raises `Undefined` outside. Only then does it
call the operation on scalars, whose failures are an engine's and leave a claim undecided.
"""

from flint import fmpq

from occproof.algebra import atoms, enclosure
from occproof.algebra.interval import Sign, Signs
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    RationalFunction,
    Scalar,
    Value,
    is_costly,
    variable,
)
from occproof.decide.piece import Piece
from occproof.errors import Undefined


def _stand_in(x: Value) -> Scalar:
    """Return a scalar with the sign of `x`."""
    return fmpq(x.value) if isinstance(x, Infinite) else x


def add(x: Value, y: Value) -> Value:
    if isinstance(x, Infinite):
        if y == -x:
            raise Undefined("oo - oo has no value")
        return x
    return y if isinstance(y, Infinite) else x + y


def multiply(piece: Piece, x: Value, y: Value) -> Value:
    if not (isinstance(x, Infinite) or isinstance(y, Infinite)):
        return x * y
    like = _stand_in(x) * _stand_in(y)
    if piece.decide_or_split(like, Sign.ZERO):
        return ZERO
    return Infinite.PLUS if piece.decide_or_split(like, Sign.POSITIVE) else Infinite.MINUS


def divide(piece: Piece, x: Value, y: Value) -> Value:
    if not isinstance(y, Infinite):
        if piece.decide_or_split(y, Sign.ZERO):
            raise Undefined("division by 0")
        return multiply(piece, x, ONE / y)
    if isinstance(x, Infinite):
        raise Undefined("oo/oo has no value")
    return ZERO


def related(piece: Piece, x: Value, signs: Signs, y: Value) -> bool:
    """Return whether the sign of x - y is among `signs`. Equal infinities are equal."""
    if isinstance(x, Infinite) or isinstance(y, Infinite):
        left, right = (z.value if isinstance(z, Infinite) else 0 for z in (x, y))
        return piece.decide_or_split(fmpq(left - right), signs)
    return piece.decide_or_split(ZERO if x == y else x - y, signs)


def absolute(piece: Piece, x: Value) -> Value:
    """Return the size of `x`. A constant whose sign is costly to find stays inside an atom."""
    if (
        isinstance(x, RationalFunction)
        and is_costly(x)
        and not atoms.parameters_in(x)
        and not enclosure.strict_sign(x, 64)
    ):
        return variable(atoms.Absolute(x))
    return -x if piece.decide_or_split(_stand_in(x), Sign.NONPOSITIVE) else x


def floor(piece: Piece, x: Value) -> Value:
    return x if isinstance(x, Infinite) else atoms.floor(piece, x)


def power(piece: Piece, base: Value, exponent: Value) -> Value:
    """Return base^exponent, which at an infinity is the limit, if there is only one."""
    if isinstance(exponent, Infinite):
        if exponent is Infinite.MINUS:
            base = divide(piece, ONE, base)
        if related(piece, base, Sign.POSITIVE, ONE):
            return Infinite.PLUS
        if related(piece, ONE, Sign.POSITIVE, absolute(piece, base)):
            return ZERO
        raise Undefined("a number at or below -1, or 1 itself, has no infinite power")
    _require_power(piece, _stand_in(base), exponent)
    if not isinstance(base, Infinite):
        return atoms.power(piece, base, exponent)
    unit = atoms.power(piece, _stand_in(base), exponent)
    if piece.decide_or_split(exponent, Sign.POSITIVE):
        return multiply(piece, unit, Infinite.PLUS)
    return ONE if piece.decide_or_split(exponent, Sign.ZERO) else ZERO


def _require_power(piece: Piece, base: Scalar, exponent: Scalar) -> None:
    """Raise `Undefined` if the base has no such power."""
    if not piece.known_by_bounds(exponent, Sign.NONNEGATIVE) and piece.decide_or_split(
        base, Sign.ZERO
    ):
        if piece.decide_or_split(exponent, Sign.NEGATIVE):
            raise Undefined("0 has no negative power")
    elif (
        not atoms.is_integer_polynomial(piece, exponent)
        and piece.decide_or_split(base, Sign.NEGATIVE)
        and not atoms.is_whole(piece, exponent)
    ):
        raise Undefined("a negative number has only integer powers")


def log(piece: Piece, x: Value) -> Value:
    if piece.decide_or_split(_stand_in(x), Sign.NONPOSITIVE):
        raise Undefined("only a positive number has a logarithm")
    return x if x is Infinite.PLUS else atoms.log(piece, _stand_in(x))


def exp(piece: Piece, x: Value) -> Value:
    if isinstance(x, Infinite):
        return x if x is Infinite.PLUS else ZERO
    return atoms.exp(piece, x)
