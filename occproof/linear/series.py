"""Run a chain for n steps, where n may be a symbol.

With S(y) = 1 + y + … + y^(n - 1), the visits are v S(γP) and what is left is v (γP)^n. Reduce S(γz)
modulo a polynomial m with v m(P) = 0, and take (γz)^n = 1 + (γz - 1) S(γz). The coefficients of S
are then atoms, and a flow equation is an identity in them: true for all n, with no eigenvalues.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any

from flint import fmpq, fmpq_mat

from occproof import limits
from occproof.algebra.algebraic import DUMMY
from occproof.algebra.atoms import floor, power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Scalar,
    coefficients,
    horner,
    raised,
    ring_of,
    variable,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.elimination import determinant
from occproof.linear.graph import components
from occproof.linear.polynomials import (
    Polynomial,
    convolved,
    monic_factors,
    product_mod,
    series_mod,
)
from occproof.linear.spectrum import closed_power
from occproof.linear.vector import Matrix, Row, combined, gathered, scaled, times
from occproof.syntax.tree import Expr, call

Run = tuple[dict[int, Scalar], dict[int, Scalar]]
"""The discounted visits, and the discounted mass that is left."""


@dataclass(frozen=True)
class Coefficient(Atom):
    """The coefficient of z^index in S(discount · z), modulo a monic polynomial."""

    modulus: tuple[Scalar, ...]
    discount: Scalar
    steps: Scalar
    index: int

    opaque = True

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.discount, self.steps, *self.modulus

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        key = ("series", *arguments)
        return piece.memoize(key, lambda: _series(*arguments))[self.index]

    def closed_form(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        key = ("closed series", *arguments)
        return piece.memoize(key, lambda: _closed_series(piece, *arguments))[self.index]

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        return call("coefficient", fmpq(self.index), *map(write, self.arguments))


def _series(discount: Scalar, steps: Scalar, *modulus: Scalar) -> list[Scalar]:
    """Return the coefficients of S(discount · z) modulo m: atoms, if `steps` is symbolic."""
    if isinstance(steps, fmpq):
        return series_mod([ZERO, discount], max(int(steps), 0), modulus)[0]
    atoms = [variable(Coefficient(modulus, discount, steps, j)) for j in range(len(modulus) - 1)]
    ring = ring_of(atoms)
    return [ring.scalar(*ring.lift(x)) for x in atoms]


def _closed_series(piece: Assumptions, discount: Scalar, steps: Scalar, *m: Scalar) -> list[Scalar]:
    """Return the same coefficients as sums over the roots of m."""
    if not piece.decide_or_split(1 - discount, Sign.POSITIVE):
        # z^n - 1 is (z - 1) S(z), so work modulo (z - 1) m and divide.
        above = closed_power(piece, convolved(m, [-ONE, ONE]), steps)
        return [*accumulate(above[:0:-1])][::-1]
    trust.cite(Rule.SPECTRAL_RADIUS)
    # No root of m lies outside the unit disc, so 1 - γz has an inverse modulo m.
    weight = power(piece, discount, steps)
    lost = [-weight * c for c in closed_power(piece, m, steps)]
    lost[0] += 1
    inverse = [raised(discount, j) * horner(m[:j:-1], discount) for j in range(len(m) - 1)]
    scale = horner(m[::-1], discount)
    return [c / scale for c in product_mod(lost, inverse, m)]


def _characteristic(matrix: Matrix, block: Sequence[int]) -> Polynomial:
    """Return a polynomial that is 0 at one diagonal block."""
    if len(block) > limits.SERIES_NODES:
        raise TooLarge(f"a long or symbolic phase links more than {limits.SERIES_NODES} nodes")
    entries: list[list[Any]] = [[matrix[i].get(j, ZERO) for j in block] for i in block]
    if all(isinstance(x, fmpq) for row in entries for x in row):
        return list(fmpq_mat(entries).minpoly().coeffs())
    rows = [gathered([*enumerate(row), (i, -variable(DUMMY))]) for i, row in enumerate(entries)]
    return coefficients(determinant(rows), DUMMY)


def annihilator(matrix: Matrix, entries: Sequence[Row]) -> tuple[Polynomial, list[list[Row]]]:
    """Return the least monic m with v m(P) = 0 for each entry v, and the vectors v P^j."""
    blocks = Counter(tuple(_characteristic(matrix, block)) for block in components(matrix))
    factors: Counter[tuple[Scalar, ...]] = Counter()
    for f, count in blocks.items():
        factors.update({g: e * count for g, e in monic_factors(f).items()})
    degree = sum((len(f) - 1) * e for f, e in factors.items())
    orbits = [[*accumulate([matrix] * degree, times, initial=v)] for v in entries]

    def whole(parts: Counter[tuple[Scalar, ...]]) -> Polynomial:
        one: list[Scalar] = [ONE]
        return reduce(convolved, parts.elements(), one)

    def annihilates(m: Polynomial) -> bool:
        return not any(combined(zip(m, orbit, strict=False)) for orbit in orbits)

    if not annihilates(whole(factors)):
        raise Undecided("a characteristic polynomial failed its check by substitution")
    for f in list(factors):
        cut = factors[f]
        while cut:
            fewer = factors - Counter({f: cut})
            if factors[f] >= cut and annihilates(whole(fewer)):
                factors = fewer
            else:
                cut //= 2
    return whole(factors), orbits


def run(matrix: Matrix, discount: Scalar, entries: Sequence[Row], steps: Scalar) -> list[Run]:
    """Run the chain from each entry for a number of steps, which is an integer ≥ 0.

    >>> run([{0: ONE}], fmpq(1, 2), [{0: ONE}], fmpq(3))
    [({0: 7/4}, {0: 1/8})]
    """
    if not any(entries):
        return [({}, {}) for _ in entries]
    if isinstance(steps, fmpq) and steps <= max(64, 4 * len(matrix)):
        return [_unrolled(matrix, discount, entry, int(steps)) for entry in entries]
    modulus, orbits = annihilator(matrix, entries)
    series = _series(discount, steps, *modulus)
    runs = []
    for orbit in orbits:
        visits = combined(zip(series, orbit, strict=False))
        left = combined([(ONE, orbit[0]), (discount, times(visits, matrix)), (-ONE, visits)])
        runs.append((visits, left))
    return runs


def _unrolled(matrix: Matrix, discount: Scalar, entry: Row, steps: int) -> Run:
    """Run the chain one step at a time."""
    visits: dict[int, Scalar] = {}
    here = dict(entry)
    for _ in range(steps):
        for i, x in here.items():
            visits[i] = visits[i] + x if i in visits else x
        here = scaled(times(here, matrix), discount)
    return visits, here


def run_keeping_zeros(
    piece: Assumptions, matrix: Matrix, discount: Scalar, entries: Sequence[Row], steps: Scalar
) -> list[Run]:
    """Like `run`, for inputs with only positive entries. The results then have only such too.

    The supports of v P^t are periodic after a while. Each n before that, and each residue after,
    is a piece of its own, on which the chain runs in whole periods.
    """
    if not discount and not isinstance(steps, fmpq):
        steps = ZERO if piece.decide_or_split(steps, Sign.ZERO) else ONE
    if isinstance(steps, fmpq):
        return run(matrix, discount, entries, steps)
    seen: dict[tuple[frozenset[int], ...], int] = {}
    supports = tuple(map(frozenset, entries))
    while supports not in seen:
        if piece.decide_or_split(steps - len(seen), Sign.ZERO):
            return run(matrix, discount, entries, fmpq(len(seen)))
        seen[supports] = len(seen)
        supports = tuple(frozenset(j for i in here for j in matrix[i]) for here in supports)
    settled = seen[supports]
    period = len(seen) - settled
    rounds = floor(piece, (steps - settled) / period)
    if not isinstance(head := steps - period * rounds, fmpq):
        raise Undecided("a phase's length could not be split by the period of its chain")
    heads = run(matrix, discount, entries, head)
    one_round = run(matrix, ONE, [{i: ONE} for i in range(len(matrix))], fmpq(period))
    stride = [left for _, left in one_round]
    tails = run(stride, raised(discount, period), [left for _, left in heads], rounds)
    within = run(matrix, discount, [starts for starts, _ in tails], fmpq(period))
    return [
        (combined([(ONE, early), (ONE, late)]), left)
        for (early, _), (late, _), (_, left) in zip(heads, within, tails, strict=True)
    ]
