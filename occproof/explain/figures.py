"""Figures are drawn at one point of a piece, from exact values that are rounded last."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from occproof.algebra import enclosure
from occproof.algebra.scalar import Infinite, Value
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided, Undefined
from occproof.model.derivation import Figure, listed
from occproof.model.problem import Problem


def plotted(x: Value) -> float:
    """Return a value for a plot. An infinite one is NaN, which leaves a gap."""
    return float("nan") if isinstance(x, Infinite) else enclosure.rounded(x)


def at_a_point(
    problem: Problem, piece: Piece, subject: object, draw: Callable[[Piece], Figure]
) -> Iterator[Figure]:
    """Yield the figure, if it can be drawn. The caption gives the point."""
    for point in piece.samples[:1]:
        where = problem.region.settings(point, (problem.mdp, subject))
        try:
            figure = draw(point)
        except (Undecided, Undefined, Split):
            return
        caption = (*figure.caption, *((", at ", *listed(where)) if where else ()), ".")
        yield replace(figure, caption=caption)
