"""Proved enclosures of E[x log x], for x a mean of empirical occupancies, from its moments.

On [0, 1], with y = 2x - 1,

    x log x = 1/2 + 3y/4 - 2x log 2 + Σ over k ≥ 2 of (-1)^k T_k(y) / (k (k² - 1)).

No Chebyshev polynomial exceeds 1 in size, so cutting at degree m errs by at most 1/(2m (m + 1)).
Moments are held as the series E[exp(x z)] cut at z^m, in ball arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, product
from math import factorial

from flint import arb, arb_mat, arb_poly, fmpq, fmpq_poly

from occproof.algebra.enclosure import ball
from occproof.trials.branching import Branching
from occproof.trials.utility import Place, counts_in

_BLOCK = 24


def bits_for(degree: int) -> int:
    """The polynomial's coefficients grow like 5.83^m, and cancel."""
    return 3 * degree + 80


@lru_cache(maxsize=8)
def _polynomial(degree: int) -> list[fmpq]:
    """Return the coefficients in x of the cut series but for log 2, each times its factorial."""
    y = fmpq_poly([-1, 2])
    whole, before, last = fmpq(1, 2) + fmpq(3, 4) * y, fmpq_poly([1]), y
    for k in range(2, degree + 1):
        before, last = last, 2 * y * last - before
        whole += last * fmpq((-1) ** k, k * (k * k - 1))
    return [c * factorial(k) for k, c in enumerate(whole.coeffs())]


def _exponential(rate: arb, degree: int) -> list[arb]:
    """Return the coefficients of exp(rate · z), up to z^degree."""
    return [*accumulate(range(1, degree + 1), lambda x, k: x * rate / k, initial=arb(1))]


def _product(f: arb_poly, g: arb_poly, degree: int) -> arb_poly:
    """Return f g, cut at the degree."""
    return arb_poly((f * g).coeffs()[: degree + 1])


def of_law(outcomes: Iterable[tuple[arb, arb]], degree: int) -> arb_poly:
    """Return the series of a variable with these values and chances."""
    return sum((arb_poly(_exponential(x, degree)) * p for x, p in outcomes), arb_poly())


def truncated(chain: Branching, discount: arb, place: Place, steps: int, degree: int) -> arb_poly:
    """Return the series of the unnormalised visits to a place in some steps."""
    here = {i: arb_poly([ball(x)]) for i, x in chain.start.items()}
    ended, weight = arb_poly([ball(chain.ended)]), arb(1)
    for _ in range(steps):
        growth, later = arb_poly(_exponential(weight, degree)), dict[int, arb_poly]()
        for i, series in here.items():
            for branch in chain.branches[i]:
                own = _product(series, growth, degree) if counts_in(place, branch.pair) else series
                ended += own * ball(branch.ending)
                for j, x in branch.moves.items():
                    later[j] = later.get(j, arb_poly()) + own * ball(x)
        here, weight = later, weight * discount
    return sum(here.values(), ended)


class _Convolution:
    """The product of exp(z) with a series whose coefficients arrive one at a time."""

    def __init__(self, exponential: Sequence[arb]) -> None:
        self._exponential, self._known = exponential, list[arb]()
        self._blocks = arb_poly()

    def append(self, x: arb) -> None:
        self._known.append(x)
        if len(self._known) % _BLOCK == 0:
            first = len(self._known) - _BLOCK
            rest = arb_poly(self._exponential[: len(self._exponential) - first])
            self._blocks += (arb_poly(self._known[first:]) * rest).left_shift(first)

    def next_without_its_own(self) -> arb:
        """Return the product's next coefficient, as if the series' next were 0."""
        k = len(self._known)
        recent = (self._known[j] * self._exponential[k - j] for j in range(k - k % _BLOCK, k))
        return sum(recent, self._blocks[k])


def untruncated(
    chain: Branching, discount: arb, places: Sequence[Place], degree: int
) -> list[arb_poly]:
    """Return the series of the unnormalised visits to each place. Each degree is one solve."""
    size, exponential = len(chain.moves), _exponential(arb(1), degree)
    moves = arb_mat([[ball(row.get(j, fmpq(0))) for j in range(size)] for row in chain.moves])
    identity = arb_mat([[int(i == j) for j in range(size)] for i in range(size)])
    start = arb_mat([[ball(chain.start.get(j, fmpq(0))) for j in range(size)]])
    marked = []
    steps = [(i, branch) for i, own in enumerate(chain.branches) for branch in own]
    for (c, place), (i, branch) in product(enumerate(places), steps):
        if counts_in(place, branch.pair):
            following = _Convolution(exponential)
            following.append(ball(branch.chance))
            marked.append((i, c, [(j, ball(x)) for j, x in branch.moves.items()], following))
    found, weight = [[arb(1)] for _ in places], arb(1)
    for _ in range(degree):
        weight *= discount
        right = arb_mat(size, len(places))
        for i, c, _, following in marked:
            right[i, c] += following.next_without_its_own()
        solved = (identity - moves * weight).solve(right, nonstop=True)
        for _, c, targets, following in marked:
            following.append(weight * sum((x * solved[j, c] for j, x in targets), arb(0)))
        for own, x in zip(found, (start * solved).entries(), strict=True):
            own.append(x)
    return [*map(arb_poly, found)]


def expected_x_log_x(series: arb_poly, scale: arb, count: int, degree: int) -> arb:
    """Enclose E[x log x], for x the mean of `count` copies of `scale` times a variable."""
    powers = accumulate(range(degree), lambda x, _: x * scale / count, initial=arb(1))
    one = arb_poly([c * x for c, x in zip(series.coeffs(), powers, strict=False)])
    mean = one
    for bit in f"{count:b}"[1:]:
        mean = _product(mean, mean, degree)
        if bit == "1":
            mean = _product(mean, one, degree)
    value = sum(
        (mean[k] * c for k, c in enumerate(_polynomial(degree))), -2 * arb.const_log2() * mean[1]
    )
    return value + arb(0, 1) * arb(fmpq(1, 2 * degree * (degree + 1)))
