"""Search for an instance at which a claim fails, and confirm it by the exact engines."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.freedom import conjuncts
from occproof.claims.verdict import Decision, by_evaluation, is_assumed, refutation
from occproof.decide import trust
from occproof.decide.piece import Piece, explore
from occproof.errors import InputError, Undecided, Undefined
from occproof.formats.case import build
from occproof.formats.excerpts import words_in
from occproof.formats.export import compact_toml
from occproof.formats.toml import parse_toml
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.region import where
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import as_finite
from occproof.search import descent
from occproof.search.instances import Instances
from occproof.search.judges import UNDECIDED, UNDEFINED, Judge
from occproof.search.unknowns import Points, taken, without

Cause = Literal["false", "undefined"]
Size = tuple[int, int]
"""The numbers of states and of actions."""


class Effort(NamedTuple):
    """For one size: the corners drawn, the descents from them, and the steps of each."""

    draws: int
    climbers: int = 0
    steps: int = 0


_SMALLEST = (1, 1), (1, 2), (2, 1), (2, 2)
_SMALL = (3, 1), (1, 3), (3, 2), (4, 1)
_LARGER = (2, 3), (3, 3), (4, 2), (5, 1)
_LONG = tuple(size for k in range(4, 11) for size in ((k + 2, 1), (1, k)))

PLANS: Sequence[Sequence[tuple[Sequence[Size], Effort, Effort]]] = (
    [(_SMALLEST, Effort(256), Effort(0))],
    [(_SMALLEST, Effort(512, 128, 24), Effort(40)), (_SMALL, Effort(256), Effort(10))],
    [
        (_SMALLEST[1:], Effort(2048, 192, 72), Effort(80, 4, 20)),
        (_SMALL, Effort(1024, 128, 48), Effort(40)),
        (_LARGER, Effort(512, 64, 24), Effort(10)),
        (_LONG, Effort(32), Effort(1)),
    ],
)
"""For each effort: some sizes, with the work in floating point, and else by the exact engines."""

_PIECES, _REJECTED = 3, 3
_USUAL_PAIRS = 12
_UNDECIDED_POINTS = 4
_WANTED: dict[Cause, descent.Wanted] = {
    "false": lambda scores: scores > 0,
    "undefined": lambda scores: scores == UNDEFINED,
}


class Search:
    """The search for one claim. `undefined` keeps the first instance where it has no value."""

    def __init__(
        self, problem: Problem, claim: Claim, *, seed: int = 0, shrinks: bool = True
    ) -> None:
        self._problem, self._claim, self._shrinks = problem, claim, shrinks
        self._random = np.random.default_rng(abs(seed))
        self.undefined: tuple[Decision, trust.Rules] | None = None

    def run(self, effort: int) -> Decision | None:
        """Return a confirmed refutation at which the claim is false, if one is found."""
        is_general = isinstance(self._problem.mdp, GeneralMDP)
        for sizes, quick, exact in PLANS[effort] if is_general else PLANS[effort][:1]:
            for size in sizes if is_general else sizes[:1]:
                if found := self.at_size(size, quick, exact):
                    return found
        return None

    def at_size(self, size: Size, quick: Effort, exact: Effort) -> Decision | None:
        with trust.only_searching():
            found = next(
                filter(None, (self._on(x, size, quick, exact) for x in self._pieces)), None
            )
        if found is None:
            return None
        trust.cite(*found[1])
        return found[0]

    @cached_property
    def _pieces(self) -> list[Piece]:
        """Parts of the region. Those assumptions that are on parameters alone have narrowed it."""
        region = self._problem.region
        pieces = region.pieces
        for own in filter(is_arithmetic, conjuncts(self._claim.assumptions)):
            with suppress(Undecided):
                pieces = where(pieces, lambda p: region.evaluator(p).truth(own))  # noqa: B023
        return pieces[:_PIECES]

    def instances(self, piece: Piece, size: Size) -> Instances:
        problem, claim = self._problem, self._claim
        if mdp := as_finite(problem.mdp):
            actions = [*dict.fromkeys(a for _, a in mdp.pairs())]
            return Instances(problem, claim, piece, [*mdp.effects], actions)
        if not isinstance(problem.mdp, GeneralMDP):
            return Instances(problem, claim, piece)
        taken_words = words_in([problem.data, claim.that, claim.assume])
        return Instances(problem, claim, piece, *map(partial(labels, taken_words), "sa", size))

    def _on(
        self, piece: Piece, size: Size, quick: Effort, exact: Effort
    ) -> tuple[Decision, trust.Rules] | None:
        judge = Judge(self.instances(piece, size))
        draws, climbers, steps = quick if judge.is_quick else exact
        # A point costs more the larger the MDP is.
        share = max(1, judge.instances.offered.size // _USUAL_PAIRS)
        draws, climbers = (-(-x // share) for x in (draws, climbers))
        rejected: Counter[Cause] = Counter()
        undecided = decided = 0
        for points, scores in (
            descent.explored(judge, self._random, draws, climbers, steps) if draws else ()
        ):
            undecided += int((scores == UNDECIDED).sum())
            decided += int((scores > UNDECIDED).sum())
            # With only parameters to vary, an engine that declines each point will go on so.
            if undecided >= _UNDECIDED_POINTS and not (decided or judge.instances.is_free):
                break
            for cause, wanted in _WANTED.items():
                for place in np.flatnonzero(wanted(scores))[:_REJECTED]:
                    if rejected[cause] >= _REJECTED or (cause == "undefined" and self.undefined):
                        break
                    found = self._confirmed(judge, cause, taken(points, [place]))
                    if found and cause == "false":
                        return found
                    self.undefined = self.undefined or found
                    rejected[cause] += 1
        return None

    def _confirmed(
        self, judge: Judge, cause: Cause, point: Points
    ) -> tuple[Decision, trust.Rules] | None:
        """Shrink a point and confirm it. Shrinking may have gone wrong, so try it as it was too."""
        shrunk = [self._shrunk(judge, _WANTED[cause], point)] if self._shrinks else []
        for own, at in (*shrunk, (judge, point)):
            with suppress(InputError, Undecided):
                decision, rules = trust.traced(partial(_at, own.instances, at, cause))
                if decision and decision.cause == cause:
                    return decision, rules
        return None

    def _shrunk(self, judge: Judge, wanted: descent.Wanted, point: Points) -> tuple[Judge, Points]:
        point = descent.simplified(judge, wanted, point)
        for smaller, points in self._smaller(judge.instances, point):
            if found := descent.first_wanted(smaller, wanted, points):
                return self._shrunk(smaller, wanted, found)
        return judge, point

    def _smaller(self, whole: Instances, point: Points) -> Iterator[tuple[Judge, list[Points]]]:
        """Yield the point without each one of its states, and then of its actions."""
        n, m = len(whole.states), len(whole.actions)
        for axis, count, size in (("s", n, (n - 1, m)), ("a", m, (n, m - 1))):
            if whole.is_general and count > 1:
                own = self.instances(whole.piece, size)
                if (len(own.states), len(own.actions)) == size:
                    yield Judge(own), [without(own.unknowns, point, axis, i) for i in range(count)]


def labels(taken_words: set[str], letter: str, count: int) -> list[str]:
    """Return names such as s1, s2, … that are not among some words."""
    while any(f"{letter}{i}" in taken_words for i in range(1, 100)):
        letter += "_"
    return [f"{letter}{i}" for i in range(1, count + 1)]


def _at(instances: Instances, point: Points, cause: Cause) -> Decision | None:
    """Decide the claim exactly at one instance. If that is a case of its own, read it from text."""
    problem, claim = instances.problem, instances.claim
    if (parameters := instances.parameters(point)) is None:
        return None
    if instances.is_free:
        witness = problem.region.coordinates(parameters)
        found = from_text(instances.case(point, parameters), cause)
        return found and replace(found, witness=witness)

    def fails(piece: Piece) -> bool:
        values = ClaimEvaluator(piece, problem)
        return is_assumed(problem, claim, piece) and not values.truth(claim.statement)

    [(_, outcome)] = explore(parameters, fails)
    is_failure = outcome is True or isinstance(outcome, Undefined)
    return refutation(problem, claim, parameters) if is_failure else None


def from_text(data: dict[str, object], cause: Cause) -> Decision | None:
    """Write a case with one claim, read that text back, and return the claim's verdict there."""
    claims = data["claims"]
    assert isinstance(claims, list)
    expect = "refuted" if cause == "false" else cause
    words = compact_toml({**data, "claims": [{**claims[0], "expect": expect}]})
    problem = build(parse_toml(words))
    trust.cite(*problem.validated_by)
    found = by_evaluation(problem, problem.claims[0])
    return found and replace(found, counterexample=words)
