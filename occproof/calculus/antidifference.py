"""Write a term as F(j + 1) - F(j), plus what is left over. The result is checked before use.

Poles at rational points are shifted to one place each (Abramov), and the rest goes to Gosper's
algorithm.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter, Power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Scalar,
    atoms_of,
    coefficients,
    collect,
    denominator,
    factored,
    monomial,
    numerator,
    product,
    raised,
    substitute,
    total,
    variable,
)
from occproof.calculus.index import Index, Varies
from occproof.errors import Singular, Undecided

_FAILED = "a closed form of a sum failed its check"


@dataclass(frozen=True)
class Part:
    """A term, which is the difference of `whole` plus the sum of weight times term in `rest`."""

    term: Scalar
    whole: Scalar
    rest: tuple[tuple[Scalar, Scalar], ...] = ()


def _shift(x: Scalar, j: Parameter, by: int) -> Scalar:
    """Replace j by j + by, outside atoms only."""
    return substitute(x, {j: variable(j) + by})


def _distance(f: Scalar, g: Scalar, j: Parameter) -> int | None:
    """Return the integer h for which f(j) is a multiple of g(j + h)."""
    first, second = coefficients(f, j), coefficients(g, j)
    if len(first) != len(second):
        return None
    h = (first[-2] / first[-1] - second[-2] / second[-1]) / (len(first) - 1)
    if not isinstance(h, fmpq) or h.q != 1 or abs(h) > limits.SHIFT:
        return None
    return int(h) if isinstance(f / _shift(g, j, int(h)), fmpq) else None


def telescoped(index: Index, ratio: Scalar, *, both_ways: bool) -> tuple[Scalar, Scalar]:
    """Return r and c with ratio = r c(j + 1)/c(j). Unless `both_ways`, c is a polynomial."""
    j = index.parameter
    c: Scalar = ONE
    while True:
        factors = [
            (f, k) for f, k in factored(ratio)[1] if j in atoms_of(f) and not index.moving_atoms(f)
        ]
        pairs = [
            (abs(h), h, g)
            for f, up in factors
            for g, down in factors
            if up > 0 > down and (h := _distance(f, g, j)) and (both_ways or h > 0)
        ]
        if not pairs:
            return ratio, c
        _, h, g = min(pairs, key=lambda pair: pair[0])
        step = product(_shift(g, j, i) for i in range(min(h, 0), max(h, 0)))
        step = step if h > 0 else 1 / step
        ratio, c = ratio * step / _shift(step, j, 1), c * step


def _gosper(index: Index, rational: Scalar, ratio: Scalar) -> Scalar | None:
    """Return a rational y with y(j + 1) ratio - y(j) = rational, if one is found."""
    j, piece = index.parameter, index.outer
    r, c = telescoped(index, ratio * _shift(rational, j, 1) / rational, both_ways=False)
    a, b = numerator(r), _shift(denominator(r), j, -1)
    # Solve a x(j + 1) - b x(j) = c from the top down. The left side adds `gain` to the degree.
    size = max(len(coefficients(a, j)), len(coefficients(b, j)))
    top = [*coefficients(a - b, j), *[ZERO] * size][size - 1]
    gain = size - 2 if piece.decide_or_split(top, Sign.ZERO) else size - 1
    x: Scalar = ZERO
    left = c
    for k in reversed(range(max(-gain, 0), len(coefficients(c, j)) - gain)):
        image = a * raised(index.variable + 1, k) - b * raised(index.variable, k)
        pivot, wanted = (collect(y, [j]).get((k + gain,), ZERO) for y in (image, left))
        if wanted and not piece.decide_or_split(pivot, Sign.ZERO):
            x, left = x + wanted / pivot * raised(index.variable, k), left - wanted / pivot * image
    return b * x / c * rational if index.vanishes(left) else None


def _poles(index: Index, rational: Scalar) -> list[tuple[Scalar, int]]:
    """Return each a and m for which (j + a)^m divides the denominator."""
    lines = [(coefficients(f, index.parameter), -k) for f, k in factored(rational)[1] if k < 0]
    return [(f[0] / f[1], m) for f, m in lines if len(f) == 2 and isinstance(f[1], fmpq)]


def _geometric(index: Index, rational: Scalar, power: Scalar, z: Scalar) -> Part:
    """Reduce rational · power, where the ratio z of `power` is a constant other than 0."""
    j, term = index.variable, rational * power
    whole: Scalar = ZERO
    left: dict[tuple[Scalar, int], Scalar] = {}
    places = [a for a, _ in _poles(index, rational)]
    while poles := _poles(index, rational):
        a, m = poles[0]
        weight = index.at(rational * raised(j + a, m), -a)
        rational -= weight / raised(j + a, m)
        lower = [a - b for b in places] + ([fmpq(a.ceil()) - 1] if isinstance(a, fmpq) else [])
        h = max(int(h) for h in lower if isinstance(h, fmpq) and h.q == 1 and h <= limits.SHIFT)
        for _ in range(h):
            a, weight = a - 1, weight / z
            whole += weight / raised(j + a, m)
        left[a, m] = left.get((a, m), ZERO) + weight
    rest = [(weight, power / raised(j + a, m)) for (a, m), weight in left.items() if weight]
    if rational and (y := _gosper(index, rational, z)) is not None:
        whole += y
    elif rational:
        rest.append((ONE, rational * power))
    return Part(term, whole * power, tuple(rest))


def _reduced(index: Index, factor: Scalar, power: Scalar) -> Part:
    """Sum what can be summed of a rational `factor` times a product of powers. It is unchecked."""
    ratio = index.shifted(power) / power
    if index.moving_atoms(ratio):
        return Part(factor * power, ZERO, ((ONE, factor * power),))
    ratio = index.quotient(ratio)
    if (
        not index.moves(ratio)
        and _poles(index, factor)
        and not index.outer.decide_or_split(ratio, Sign.ZERO)
    ):
        return _geometric(index, factor, power, ratio)
    y = _gosper(index, factor, ratio)
    if y is None:
        return Part(factor * power, ZERO, ((ONE, factor * power),))
    return Part(factor * power, y * power)


def _grouped(index: Index, x: Scalar, powers: bool) -> Iterator[tuple[Scalar, Scalar]]:
    """Yield the coefficient of each monomial in the moving atoms, and the monomial."""
    atoms = [a for a in index.moving_atoms(x) if powers or not isinstance(a, Power)]
    below = collect(denominator(x), atoms)
    if len(below) > 1:
        raise Undecided("a sum's term has powers of its index added up in a denominator")
    [(lowered, scale)] = below.items()
    for key, above in collect(numerator(x), atoms).items():
        yield above / scale, monomial(atoms, key) / monomial(atoms, lowered)


def _checked(index: Index, part: Part) -> Part:
    """Return `part` if its equation holds, with no pole, at every index. Else raise `Undecided`."""
    whole = index.quotient(part.whole)
    rest = total(index.quotient(weight) * index.quotient(term) for weight, term in part.rest)
    if not index.vanishes(index.shifted(whole) - whole + rest - part.term):
        raise Undecided(_FAILED)
    return part


def _parts(index: Index, x: Scalar) -> Iterator[Part]:
    """Yield a checked part for each monomial of `x` in the atoms that depend on the index."""
    for outer, running in _grouped(index, x, powers=False):
        if (
            (change := index.shifted(running) - running)
            and not index.moves(weight := outer * running / change)
            # Where the weight has a pole the ratio is 1, and Gosper's algorithm serves.
            and not index.outer.decide_or_split(denominator(weight), Sign.ZERO)
        ):
            yield _checked(index, Part(outer * running, weight * running))
            continue
        for factor, power in _grouped(index, outer * running, powers=True):
            try:
                yield _checked(index, _reduced(index, factor, power))
            except (Varies, Singular):
                yield Part(factor * power, ZERO, ((ONE, factor * power),))


def antidifference(index: Index, x: Scalar) -> list[Part]:
    """Return parts whose terms add up to `x`. Each was checked by its differences."""
    parts = list(_parts(index, x))
    if total(part.term for part in parts) != x:
        raise Undecided(_FAILED)
    return parts


def partial_sum(index: Index, x: Scalar) -> Scalar:
    """Return the sum of `x` over the indices before j."""
    parts = antidifference(index, x)
    if any(part.rest for part in parts):
        raise Undecided("a sum of symbolic length has no closed form")
    whole = total(part.whole for part in parts)
    return whole - index.at(whole, ZERO)
