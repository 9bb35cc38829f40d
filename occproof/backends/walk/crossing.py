"""The visits to a stretch of symbolic length, between entering it and leaving it.

With u, d and s the discounted chances of stepping up, stepping down and staying, they solve
x(j) (1 - s(j)) = x(j - 1) u(j - 1) + x(j + 1) d(j + 1), where a unit comes in at one end.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from flint import fmpq

from occproof.algebra.atoms import power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, denominator, factored
from occproof.backends.walk.spans import Span
from occproof.calculus.antidifference import partial_sum
from occproof.calculus.index import Index
from occproof.calculus.series import product_below
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided

VARYING = "a walk that may end, or is discounted, has chances that vary with position"


class Step(NamedTuple):
    """A policy at one position. Each discounted chance is identically 0, or positive."""

    row: Mapping[str, Scalar]
    up: Scalar
    down: Scalar
    stay: Scalar
    loses: bool
    """Whether the three add up to less than 1."""


Steps = Callable[[Piece, Scalar], Step]


class Crossing(NamedTuple):
    """What one entry into a stretch leads to. `visits` is a function of `LAP`."""

    visits: Scalar
    below: Scalar
    """The discounted chance of leaving at the lower end."""
    above: Scalar


def step_along(piece: Piece, steps: Steps, span: Span) -> Step:
    """Return the step at the position `LAP` places into a stretch."""
    index = span.counted(piece)
    with index.uniformly():
        return steps(index.inner, span.first + index.variable)


def cite_denominator(piece: Piece, x: Scalar) -> None:
    """Note that `x` has a value, as it is the solution of a finite chain that loses mass."""
    for factor, _ in factored(denominator(x))[1]:
        piece.cite(Rule.UNIQUE_FLOW, factor, Sign.NONZERO)


def crossing(piece: Piece, step: Step, span: Span, *, upwards: bool) -> Crossing:
    """Solve for an entry at the lower end, if `upwards`, and else at the upper end.

    If the steps go only one way, so must the entry.
    """
    index, length = span.counted(piece), span.length
    with index.uniformly():
        if not (step.up and step.down):
            visits = _one_way(index, step, length)
        elif step.loses:
            visits = _by_roots(index, step, length, upwards)
        else:
            visits = _by_odds(index, step, length, upwards)
    up, down = visits * step.up, visits * step.down
    entering = (ONE, ZERO) if upwards else (ZERO, ONE)
    held = visits * (1 - step.stay)
    residues = [
        index.at(held, ZERO) - entering[0] - index.at(down, ONE),
        index.at(down, length) - entering[1],
        index.shifted(held) - up - index.shifted(down, 2),
    ]
    if not all(map(index.vanishes, residues)):
        raise Undecided("the visits to a stretch of the walk failed their check")
    return Crossing(visits, index.at(down, ZERO), index.at(up, length - 1))


def _products(index: Index, factor: Scalar, length: Scalar) -> tuple[Scalar, Scalar]:
    """Return the product of a factor over the positions below the index, and over all."""
    factor = index.bound(factor)
    whole = product_below(index.outer, factor, length)
    return product_below(index.inner, factor, index.variable), whole


def _one_way(index: Index, step: Step, length: Scalar) -> Scalar:
    before, whole = _products(index, (step.up or step.down) / (1 - step.stay), length)
    return before / (1 - step.stay) if step.up else whole / (before * step.down)


def _by_odds(index: Index, step: Step, length: Scalar, upwards: bool) -> Scalar:
    """With nothing lost, the chance of leaving at the top is a sum of products of d/u."""
    odds = step.down / step.up
    before, last = _products(index, odds, length)
    running = before * odds
    scale = 1 + partial_sum(index, running)
    whole = index.at(scale, length)
    for piece in (index.outer, index.inner):
        cite_denominator(piece, 1 / whole)
    return (whole - scale if upwards else last * scale) / (whole * running * step.up)


def _by_roots(index: Index, step: Step, length: Scalar, upwards: bool) -> Scalar:
    """The solutions are powers of the roots of d z² - (1 - s) z + u, which differ."""
    _, up, down, stay, _ = step
    if any(map(index.moves, (up, down, stay))):
        raise Undecided(VARYING)
    root = power(index.outer, (1 - stay) * (1 - stay) - 4 * up * down, fmpq(1, 2))
    larger, both = (1 - stay + root) / (2 * down), up / down

    def gap(piece: Piece, n: Scalar) -> Scalar:
        """Return the difference of the roots' n-th powers."""
        return power(piece, larger, n) - power(piece, both, n) / power(piece, larger, n)

    j, whole = index.variable, gap(index.outer, length + 1)
    for piece in (index.outer, index.inner):
        cite_denominator(piece, 1 / whole)
    if upwards:
        return power(index.inner, both, j + 1) * gap(index.inner, length - j) / (up * whole)
    return gap(index.inner, j + 1) / (down * whole)
