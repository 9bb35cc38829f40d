"""Limits and optima of a function, from its values alone. It returns None where it has none."""

from fractions import Fraction

from pointwise.arithmetic import CLOSE, NoValue, Unsure, finer, is_infinite, mp, real

ENDS = {"x": (-2, 2), "p": (0, 1), "n": (0, mp.inf)}
STEPS = [Fraction(1, 10**k) for k in (30, 50, 70)]
MESH = 12
"""The generated functions jump, and have poles, only at multiples of 1/MESH."""


def tendency(function, points):
    """Return what the values tend to along three points, or None if there are none."""
    with finer():
        values = [*map(function, points)]
        if all(x is None for x in values):
            return None
        if any(x is None for x in values):
            raise Unsure
        if values[0] == values[1] == values[2] and isinstance(values[0], Fraction):
            return values[0]
        first, second, third = map(real, values)
        if abs(third - second) < CLOSE / 10**4:
            return third
        for side in (1, -1):
            if side * (third - second) > side * (second - first) / 2 > 1:
                return side * mp.inf
    raise Unsure


def beside(function, ends, at):
    """Return the one-sided limits, from within the ends."""
    sides = [side for side in (1, -1) if ends[0] < at + side * STEPS[0] < ends[1]]
    return [tendency(function, [at + side * step for step in STEPS]) for side in sides]


def limit(function, ends, at):
    if is_infinite(at):
        found = [tendency(function, [1 / step + r for step in STEPS]) for r in range(6)]
    else:
        found = beside(function, ends, at)
    if not found or any(x is None for x in found):
        raise NoValue
    if any(x != found[0] and not abs(real(x) - real(found[0])) < CLOSE for x in found):
        raise NoValue
    return found[0]


def summit(height, low, high):
    """Return the greatest height that a golden-section search meets."""
    ratio, low, high = (mp.sqrt(5) - 1) / 2, real(low), real(high)
    inner = low + ratio * (high - low)
    best = height(inner)
    for _ in range(50):
        other = low + (1 - ratio) * (high - low)
        if (found := height(other)) > best:
            high, inner, best = inner, other, found
        else:
            low, high = high, other
    # At a kink the search is still far off, and at a smooth top the error is squared.
    return best, max(abs(best - height(x)) for x in (low, high))


def optimum(function, ends, side):
    """Return the supremum if `side` is 1, and the infimum if it is -1."""

    def height(x):
        return -mp.inf if (y := function(x)) is None else side * real(y)

    mesh = [Fraction(i, MESH) for i in range(ends[0] * MESH, ends[1] * MESH + 1)]
    found = [y for x in mesh for y in [function(x), *beside(function, ends, x)] if y is not None]
    best = max(found, key=lambda y: side * real(y), default=-side * mp.inf)
    if best == side * mp.inf:
        return best
    for left in mesh[:-1]:
        low, high = left + Fraction(1, 10**9), left + Fraction(1, MESH) - Fraction(1, 10**9)
        nudge = Fraction(1, 10**9)
        if height(low + nudge) > height(low) and height(high - nudge) > height(high):
            top, error = summit(height, low, high)
            if top > side * real(best) - 10**-6:
                if not error < CLOSE:
                    raise Unsure
                best = side * max(top, side * real(best))
    return best
