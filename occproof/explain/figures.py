"""Figures are drawn at one point of a piece, from exact values that are rounded last."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from occproof.algebra import enclosure
from occproof.algebra.extended import Infinite, Value
from occproof.algebra.piece import Piece, Split
from occproof.algebra.present import written
from occproof.algebra.syntax import Name, compare, names_within
from occproof.errors import Undecided, Undefined
from occproof.model.derivation import Figure, listed
from occproof.model.problem import Problem


def plotted(x: Value) -> float:
    return float("nan") if isinstance(x, Infinite) else float(enclosure.ball(x).mid())


def at_a_point(
    problem: Problem, piece: Piece, subject: object, draw: Callable[[Piece], Figure]
) -> Iterator[Figure]:
    """Yield the figure, if it can be drawn. The caption gives the point."""
    for point in piece.samples[:1]:
        values = problem.region.evaluator(point)
        used = values.parameters_behind(names_within((problem.mdp, subject)))
        where = [compare(Name(p.name), "==", written(values.number(Name(p.name)))) for p in used]
        try:
            figure = draw(point)
        except (Undecided, Undefined, Split):
            return
        caption = (*figure.caption, *((", at ", *listed(where)) if where else ()), ".")
        yield replace(figure, caption=caption)
