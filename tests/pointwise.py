"""The value of a claim at one point, by the manual's definitions. It imports nothing of ours.

A formula is a tuple (head, arguments…), a name, or a Fraction. Rational values are exact, and the
others are mpmath's. Sums are added up term by term, and a policy is run step by step.
"""

import math
from fractions import Fraction
from functools import lru_cache

import mpmath

mp = mpmath.mp.clone()
mp.dps = 60

CLOSE = mp.mpf(10) ** -18
TERMS_ADDED = 160
INFIX = {"+", "-", "*", "/", "^", "==", "!=", "<", "<=", ">", ">=", "and", "or"}
RELATIONS = {"==": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}


class NoValue(Exception):
    """The manual calls it undefined."""


class Unsure(Exception):
    """Rounding or a slow series leaves it open."""


def written(tree):
    if not isinstance(tree, tuple):
        return f"({tree})" if isinstance(tree, Fraction) else tree
    head, *args = tree
    if head == "term":
        return args[0]
    if head == "if":
        return "({} if {} else {})".format(*map(written, args))
    if head in INFIX:
        return f"({written(args[0])} {head} {written(args[1])})"
    return f"({head}({', '.join(map(written, args))}))"


def real(x):
    return mp.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else x


def is_infinite(x):
    return not isinstance(x, Fraction) and mp.isinf(x)


def sign(x):
    if not isinstance(x, Fraction) and abs(x) < CLOSE:
        raise Unsure
    return (x > 0) - (x < 0)


def add(x, y):
    if isinstance(x, Fraction) and isinstance(y, Fraction):
        return x + y
    if mp.isnan(total := real(x) + real(y)):
        raise NoValue
    if not is_infinite(total) and max(abs(real(x)), abs(real(y))) > 10**30 * max(abs(total), 1):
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
    if is_infinite(x) or is_infinite(y) or abs(y) > 10**5:
        raise Unsure
    if not sign(x):
        if sign(y) < 0:
            raise NoValue
        return Fraction(0 if sign(y) else 1)
    if isinstance(y, Fraction) and y.denominator == 1:
        return x ** int(y) if y else Fraction(1)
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
    if abs(x) > 10**6:
        raise Unsure
    return Fraction(1) if isinstance(x, Fraction) and not x else mp.exp(real(x))


def compared(x, y):
    if is_infinite(x) and x == y:
        return 0
    return sign(add(x, -y))


FUNCTIONS = {
    "+": add,
    "-": lambda x, y: add(x, -y),
    "*": multiply,
    "/": divide,
    "^": power,
    "log": log,
    "exp": exp,
    "sqrt": lambda x: power(x, Fraction(1, 2)),
    "abs": abs,
    "floor": floor,
    "min": lambda x, y: x if compared(x, y) <= 0 else y,
    "max": lambda x, y: x if compared(x, y) >= 0 else y,
}


def value(tree, point):
    """Return a number or a truth value. `point` also maps each term of the model to its value."""
    if not isinstance(tree, tuple):
        return mp.inf if tree == "oo" else point.get(tree, tree)
    head, *args = tree
    if head in FUNCTIONS:
        return FUNCTIONS[head](*(value(arg, point) for arg in args))
    if head in RELATIONS:
        return compared(value(args[0], point), value(args[1], point)) in RELATIONS[head]
    match head:
        case "term":
            return point[args[0]]
        case "sum":
            return summed(tree, point)
        case "if":
            return value(args[0] if value(args[1], point) else args[2], point)
        case "and":
            return value(args[0], point) and value(args[1], point)
        case "or":
            return value(args[0], point) or value(args[1], point)
        case "not":
            return not value(args[0], point)
    assert head == "defined"
    return outcome(args[0], point) is not None


def outcome(tree, point):
    """Return the value, or None where there is none."""
    try:
        return value(tree, point)
    except NoValue:
        return None


def names_in(tree):
    if isinstance(tree, tuple):
        return {"n", "p", "g"} if tree[0] == "term" else set().union(*map(names_in, tree[1:]))
    return {tree} if isinstance(tree, str) else set()


def summed(tree, point):
    _, body, index, first, last = tree
    first, last = value(first, point), value(last, point)
    if any(not is_infinite(end) and floor(end) != end for end in (first, last)):
        raise NoValue
    if is_infinite(last):
        own = tuple((name, point[name]) for name in sorted(names_in(body) & point.keys()))
        found = series(body, index, first, own)
        if isinstance(found, type):
            raise found
        return found
    total = Fraction(0)
    for t in range(int(first), int(last) + 1):
        total = add(total, value(body, {**point, index: Fraction(t)}))
    return total


@lru_cache(maxsize=256)
def series(body, index, first, point):
    """Judge a series by its partial sums of odd and even length. Returns a failure's class."""
    try:
        terms = [value(body, {**dict(point), index: first + t}) for t in range(TERMS_ADDED + 2)]
    except (NoValue, Unsure) as failure:
        return type(failure)
    if not any(terms):
        return Fraction(0)
    terms = [*map(real, terms)]
    if all(abs(x) < CLOSE / 10**4 for x in terms[-8:]):
        return mp.fsum(terms)
    # What a late block of terms adds, for the sums of even and of odd length.
    half = TERMS_ADDED // 2
    even, odd = (mp.fsum(terms[half + r : TERMS_ADDED + r]) for r in (0, 1))
    if min(map(abs, terms[-4:])) < abs(terms[half]) / 2 and max(map(abs, terms[-4:])) < 1:
        return Unsure
    trends = [(x > 3) - (x < -3) for x in (even, odd)]
    if trends[0] == trends[1] != 0:
        return trends[0] * mp.inf
    is_settled = all(trend or abs(x) < CLOSE for trend, x in zip(trends, (even, odd), strict=True))
    return NoValue if is_settled else Unsure


def explorer(rule, point):
    """Return the terms of the MDP in `differential.py`, under a rule for the chance to explore."""
    here, visits = Fraction(1), dict.fromkeys(["on", "off"], Fraction(0))
    for t in range(int(point["n"])):
        chance = value(rule, {**point, "t": Fraction(t)})
        on = multiply(here, chance)
        off = multiply(here, add(Fraction(1), -chance))
        visits = {"on": add(visits["on"], on), "off": add(visits["off"], off)}
        here = multiply(point["g"], add(on, off / 2))
    return {
        "mu(pi, s, on)": visits["on"],
        "mu(pi, s, stop)": here,
        "value(pi)": add(visits["on"], multiply(Fraction(-2), visits["off"])),
        "V(pi, s)": add(visits["on"], multiply(Fraction(-2), visits["off"])),
    }
