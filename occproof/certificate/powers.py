"""Powers and geometric sums of symbolic length.

For a base b and a count k, G = 1 + b + … + b^(k - 1) stays a symbol, and b^k is 1 + (b - 1) G. So
what is checked holds for every k. `Leaf.powers` has each b, k and G, with those that phases give.
"""

from __future__ import annotations

from .leaf import Leaf
from .polynomials import ONE, ZERO, Poly, Ratio, constant, symbol
from .rules import LARGEST, require

MOST_PARTS = 100  # Of a count: 3n + 2m has five.


def is_zero(leaf: Leaf, x: Ratio) -> bool:
    """Return whether x is 0 all over the case, or else nowhere, by what is known of symbols too."""
    if {*x.num.names()} <= leaf.case.box.keys():
        return leaf.holds(x, "==")
    if any(known and x.num.divides(known) for known in leaf.nonzero):
        return False
    for base, k, series in leaf.powers:
        for factor, conditions in (
            (ONE + (base - ONE) * series, [(base, "!=")]),
            (series, [(base, ">="), (Ratio(k), ">")]),
            (ONE + base * series, [(base, ">=")]),
        ):  # The factor is not 0 under its conditions.
            rest = x.num.over(factor.num) if factor.num.names() else None
            if rest and all(leaf.holds(*own) for own in conditions):
                return is_zero(leaf, Ratio(rest))
    return leaf.holds(x, "==")


def geometric(leaf: Leaf, base: Ratio, count: Poly) -> Ratio:
    """Return the sum of base^t over t < count. The count must be a whole number, at least 0."""
    require(leaf.case.is_whole(count), "scope", f"{count} may not be an integer")
    if not base - ONE:
        return Ratio(count)
    if not base:
        return ONE if leaf.holds(Ratio(count), ">") else ZERO
    found, left, parts = ZERO, count, 0
    while left.names():
        require((parts := parts + 1) <= MOST_PARTS, "size", f"{count} has too many parts")
        k, series = _part(leaf, base, left)
        found, left = series + (ONE + (base - ONE) * series) * found, left - k
    require((left.value() or 0) <= LARGEST, "size", f"a sum has over {LARGEST} terms")
    for _ in range(int(left.value() or 0)):
        found = ONE + base * found
    return found


def _part(leaf: Leaf, base: Ratio, count: Poly) -> tuple[Poly, Ratio]:
    """Return a k with 0 ≤ k ≤ count, and its sum. A count such as 2n + 1 is made of n's."""
    for own, k, series in leaf.powers:
        if k.names() and not own - base and -1 not in leaf.case.signs(count - k):
            return k, series
    name = count.names()[0]
    low = leaf.case.box.get(name, (None, None))[0]
    k = symbol(name) - constant(low[0] if low else 0)
    if not (low and leaf.case.is_whole(k)) or -1 in leaf.case.signs(count - k):
        k = count
    new = f"G{len(leaf.symbols)}"
    while new in {*leaf.names, *leaf.case.integers}:
        new += "_"
    leaf.symbols[new], leaf.names[new] = new, symbol(new)
    leaf.powers.append((base, k, Ratio(symbol(new))))
    return k, Ratio(symbol(new))
