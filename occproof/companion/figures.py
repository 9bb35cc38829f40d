"""The second paper's figures, a panel at a time."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from flint import fmpq

from occproof.api.findings import Findings
from occproof.api.workers import perform
from occproof.claims.evaluator import ClaimEvaluator
from occproof.companion.papers import Model, Paper, Plate
from occproof.explain.curves import Curves
from occproof.model.derivation import Figure
from occproof.model.problem import Problem
from occproof.syntax.parser import parse
from occproof.syntax.tree import Label


class Panel(NamedTuple):
    model: Model
    discount: str
    """With one, the curves run over the horizon; with none, over the discount."""


def panels_in(paper: Paper, plate: Plate) -> list[Panel]:
    """Return a figure's panels, in the order in which they are set."""
    return [
        Panel(paper.models[x], gamma) for x in plate.models for gamma in plate.discounts or [""]
    ]


def panels_of(paper: Paper) -> list[Panel]:
    """Return the panels of all a paper's figures, each once."""
    return [*dict.fromkeys(panel for plate in paper.figures for panel in panels_in(paper, plate))]


def _figure(problem: Problem, panel: Panel) -> Figure:
    region = problem.region.narrowed([*map(parse, panel.model.at)])
    values = ClaimEvaluator(next(region.points_of(region.pieces)), problem)
    utility = values.utility(Label(panel.model.utility), values.problem.mdp)
    curves = Curves(values.analysis(problem.mdp), problem.policies["pi"], utility)
    if not panel.discount:
        return curves.by_discount(())
    discount = parse(panel.discount)
    assert isinstance(discount, fmpq)
    return curves.at_discount(discount).by_horizon(())


def draw(
    paper: Paper,
    cases: Mapping[str, Findings],
    timeout: float | None,
    jobs: int,
    advance: Callable[[], None],
) -> dict[Panel, Figure]:
    """Return the panels that could be drawn in time."""
    panels, drawn = panels_of(paper), {}
    problems = [cases[panel.model.case].problem for panel in panels]
    results = perform(_figure, problems, [*enumerate(panels)], timeout, jobs)
    for panel, found in zip(panels, results, strict=True):
        if isinstance(found, Figure):
            drawn[panel] = found
        advance()
    return drawn
