"""Arithmetic on the extended reals. Rational values are exact, and the others are mpmath's."""

import math
from contextlib import contextmanager
from fractions import Fraction

import mpmath

mp = mpmath.mp.clone()
mp.dps = DIGITS = 60

CLOSE = mp.mpf(10) ** -18


class NoValue(Exception):
    """The manual calls it undefined."""


class Unsure(Exception):
    """Rounding or a slow series leaves it open."""


@contextmanager
def finer():
    """Work with enough digits, and large enough exponents, to come very close to a limit."""
    with mp.workdps(10 * DIGITS):
        yield


def is_finer():
    return mp.dps > DIGITS


def real(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else x


def is_infinite(x):
    return not isinstance(x, Fraction) and mp.isinf(x)


def sign(x):
    if not isinstance(x, Fraction) and abs(x) < (CLOSE**25 if is_finer() else CLOSE):
        raise Unsure
    return (x > 0) - (x < 0)


def add(x, y):
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return x + y
    if mp.isnan(total := real(x) + real(y)):
        raise NoValue
    lost = 10 ** (mp.dps // 2)
    if not is_infinite(total) and max(abs(real(x)), abs(real(y))) > lost * max(abs(total), 1):
        raise Unsure
    return total


def multiply(x, y):
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return x * y
    if is_infinite(x) or is_infinite(y):
        return sign(x) * sign(y) * mp.inf if sign(x) and sign(y) else Fraction(0)
    is_zero = any(isinstance(z, Fraction) and not z for z in (x, y))
    return Fraction(0) if is_zero else real(x) * real(y)


def divide(x, y):
    if not sign(y) or (is_infinite(x) and is_infinite(y)):
        raise NoValue
    return Fraction(0) if is_infinite(y) else multiply(x, 1 / y)


def floor(x):
    if is_infinite(x):
        return x
    if isinstance(x, Fraction):
        return Fraction(math.floor(x))
    if abs(x) > 10**12:
        raise Unsure
    sign(x - mp.nint(x))
    return Fraction(int(mp.floor(x)))


def power(x, y):
    if is_infinite(x) or is_infinite(y) or abs(y) > (10**200 if is_finer() else 10**5):
        raise Unsure
    if not sign(x):
        if sign(y) < 0:
            raise NoValue
        return Fraction(0 if sign(y) else 1)
    if isinstance(y, Fraction) and y.denominator == 1:
        return (x if abs(y) <= 10**5 else real(x)) ** int(y) if y else Fraction(1)
    if x < 0:
        floor(y)  # Unsure, if y may be an integer.
        raise NoValue
    return x if isinstance(x, Fraction) and x == 1 else mp.power(real(x), real(y))


def log(x):
    if sign(x) <= 0:
        raise NoValue
    return Fraction(0) if isinstance(x, Fraction) and x == 1 else mp.log(real(x))


def exp(x):
    if is_infinite(x):
        return x if x > 0 else Fraction(0)
    if abs(x) > (10**200 if is_finer() else 10**6):
        raise Unsure
    return Fraction(1) if isinstance(x, Fraction) and not x else mp.exp(real(x))


def compared(x, y):
    if is_infinite(x) and x == y:
        return 0
    return sign(add(x, -y))
