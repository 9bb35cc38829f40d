"""Score instances by how nearly they refute a claim. No score takes part in a verdict."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from numpy.typing import NDArray

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.scalar import Infinite, variable
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.theorems import in_range
from occproof.decide.provers import point_at
from occproof.errors import InputError, Undecided, Undefined
from occproof.formats.case import build
from occproof.model.problem import FUNCTION_AT
from occproof.search.float_terms import FloatTerms
from occproof.search.instances import Instances
from occproof.search.slack import NoFloats, Slack
from occproof.search.unknowns import Floats, Points, drawn, size_of, taken
from occproof.syntax.tree import Call, Expr, Label, call

UNDEFINED, UNDECIDED, EXCLUDED = -3.0, -4.0, -8.0
"""A score is positive where the claim is false, and above -2 where it is true. Where an assumption
fails it is near `EXCLUDED`."""


class _ExactTerms(Slack):
    """Rounds what the exact engines find at one point."""

    def __init__(self, values: ClaimEvaluator) -> None:
        super().__init__({}, {})
        self._values = values

    def number(self, expr: Expr) -> Floats:
        try:
            x = self._values.number(expr)
        except Undefined:
            return np.array(np.nan)
        return np.array(
            enclosure.rounded(x if isinstance(x, Infinite) else self._values.piece.closed(x))
        )

    def predicate(self, expr: Call) -> Floats:
        try:
            return np.array(1.0 if self._values.truth(expr) else -1.0)
        except Undefined:
            return np.array(np.nan)


def _scores(
    values: Slack, assumptions: Sequence[Expr], statement: Expr, focus: NDArray[np.intp] | None
) -> Floats:
    with np.errstate(all="ignore"):
        failure = np.array(0.0)
        for assumption in assumptions:
            failure = failure + np.minimum(np.nan_to_num(values.truth(assumption), nan=-1), 0)
        excluded = EXCLUDED + np.arctan(failure)
        if (failure < 0).all():
            return np.asarray(excluded)
        values.focus = focus
        slack = np.nan_to_num(-np.arctan(values.truth(statement)), nan=UNDEFINED)
        return np.where(failure < 0, excluded, slack)


class Judge:
    """Works in floating point if it can, and otherwise by the exact engines, a point at a time."""

    def __init__(self, instances: Instances) -> None:
        self.instances = instances
        problem, claim = instances.problem, instances.claim
        functions = instances.functions if instances.is_general else []
        ranges = (in_range(f, partial(call, FUNCTION_AT, Label(f.name))) for f in functions)
        self._conditions = [
            *problem.region.conditions,
            *(x for own in ranges for x in own),
            *claim.assumptions,
        ]
        self.is_quick = len(instances.states) * len(instances.actions) <= limits.SEARCHED_PAIRS
        try:
            if self.is_quick:
                values = FloatTerms(
                    instances, drawn(np.random.default_rng(0), instances.unknowns, 1)
                )
                with np.errstate(all="ignore"):
                    for statement in (*self._conditions, claim.statement):
                        values.truth(statement)
        except NoFloats:
            self.is_quick = False

    def scores(self, points: Points, focus: NDArray[np.intp] | None = None) -> Floats:
        count = size_of(points)
        if self.is_quick:
            with np.errstate(all="ignore"):
                values = FloatTerms(self.instances, points)
            found = _scores(values, self._conditions, self.instances.claim.statement, focus)
            return np.broadcast_to(found, count).copy()
        own = (None if focus is None else focus[i] for i in range(count))
        return np.array([self._exactly(taken(points, [i]), x) for i, x in enumerate(own)])

    def _exactly(self, point: Points, focus: NDArray[np.intp] | None) -> float:
        instances = self.instances
        problem, claim = instances.problem, instances.claim
        if (at := instances.parameters(point)) is None:
            return EXCLUDED - 2
        with suppress(Undecided):
            if instances.is_free:
                try:
                    values = {p.name: at.evaluate(variable(p)) for p in problem.region.parameters}
                    problem = build(instances.case(point, at))
                except InputError:
                    return EXCLUDED - 2
                [claim] = problem.claims
                at = point_at({p: values[p.name] for p in problem.region.parameters})
            terms = _ExactTerms(ClaimEvaluator(at, problem))
            return float(_scores(terms, claim.assumptions, claim.statement, focus))
        return UNDECIDED
