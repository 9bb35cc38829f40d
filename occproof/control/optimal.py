"""The supremum, over all policies, of a linear combination of criteria under linear constraints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import decided_sign
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Infinite, Scalar, Value
from occproof.backends.finite.analysis import Analysis
from occproof.control import plans
from occproof.control.bellman import best
from occproof.control.constrained import Bound, best_mixture, tightened
from occproof.control.criteria import (
    Constraint,
    Criterion,
    Linear,
    OfTrial,
    Reaching,
    Run,
    Total,
)
from occproof.control.plans import Optimum
from occproof.control.plays import Payoff
from occproof.control.process import Process
from occproof.control.unfolding import Memory, Unfolding, unfolded
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.model.mdp import END, Part, replaces

_MIXED = (
    "discounted terms are mixed with ends, reach, gain or avg, which ignore the discount. That is "
    "decided only where those are held at their extremes, as in ends(P) == 1"
)


def _constant(piece: Piece, horizon: Scalar | None) -> int | None:
    """Return the horizon as a number, if need be by going through its values."""
    if horizon is None or isinstance(horizon, fmpq):
        return None if horizon is None else int(horizon)
    if not piece.try_prove(limits.RESIDUES - horizon, Sign.NONNEGATIVE):
        raise Undecided(
            f"an optimum needs a horizon that is constant, or at most {limits.RESIDUES}. Fix it "
            "with assume"
        )
    return next(
        n for n in range(limits.RESIDUES + 1) if piece.decide_or_split(horizon - n, Sign.ZERO)
    )


@dataclass
class _Task:
    """Some criteria of one run, and the process on which all are payoffs."""

    analysis: Analysis
    criteria: Sequence[Criterion]
    start: Mapping[str, Scalar] | None = None
    """In place of the run's own."""

    @cached_property
    def run(self) -> Run:
        return next(
            (x.run for x in self.criteria if isinstance(x, Total | OfTrial)), self.criteria[0].run
        )

    @cached_property
    def discount(self) -> Scalar:
        """The discount, or 1 if no criterion reads it."""
        reads = any(isinstance(x, Total | OfTrial) for x in self.criteria)
        return self.analysis.within(self.run.mdp).discount() if reads else ONE

    @property
    def is_discounted(self) -> bool:
        """Whether the discount goes into the moves."""
        return self.discount != ONE and self.run.horizon is None

    @property
    def is_mixed(self) -> bool:
        """Whether the discount goes into the moves, but some criterion ignores it."""
        return self.is_discounted and not all(isinstance(x, Total) for x in self.criteria)

    @cached_property
    def unfolding(self) -> Unfolding:
        analysis, (_, origin, horizon) = self.analysis.within(self.run.mdp), self.run
        goals = {x.state for x in self.criteria if isinstance(x, Reaching)} - {END}
        places = (p for x in self.criteria if isinstance(x, OfTrial) for p in x.places)
        steps = _constant(analysis.piece, horizon)
        memory = Memory(steps, frozenset(goals), (*dict.fromkeys(places),))
        # With a discount or a horizon, one formula serves whichever chances vanish.
        is_fixed = not all(isinstance(x, Total) for x in self.criteria) or (
            self.discount == ONE and horizon is None
        )
        tables = analysis.tables(fixed_support=is_fixed)
        start = self.start or (tables.law(analysis.mdp.start) if origin is None else {origin: ONE})
        key = "unfolded", memory, is_fixed, self.discount, tuple(start.items())
        return analysis.memoize(key, lambda: unfolded(tables, memory, start, self.discount))

    @cached_property
    def payoffs(self) -> dict[Criterion, tuple[Payoff, dict[int, Infinite | None]]]:
        return {criterion: self.unfolding.payoff(criterion) for criterion in self.criteria}

    def payoff(self, linear: Linear) -> Payoff:
        parts = ((x, self.payoffs[criterion][0]) for criterion, x in linear.weights.items())
        return Payoff.combined([(ONE, Payoff(linear.constant)), *parts])

    @cached_property
    def cyclic(self) -> frozenset[int]:
        """The choices that some policy plays for ever, with no discount in the way."""
        process = self.unfolding.process
        if self.is_discounted and not self.is_mixed:
            return frozenset()
        found = self.analysis.piece.memoize(
            ("end components", process), lambda: process.end_components(process.choices)
        )
        return frozenset(k for component in found for own in component.values() for k in own)

    def _infinities(self, criterion: Criterion) -> dict[int, int]:
        """Return the choices by which a criterion can be infinite, each with its sign."""
        payoff, barred = self.payoffs[criterion]
        if isinstance(criterion, Total) and not self.is_discounted:
            rewards = ((k, x) for k, x in payoff.per_visit.items() if k in self.cyclic)
            return {k: s for k, x in rewards if (s := decided_sign(self.analysis.piece, x))}
        return {k: x.value for k, x in barred.items() if x}

    def process(self, forms: Sequence[Linear], fixed: Mapping[str, str]) -> Process:
        """Return the process of the policies that make no form undefined or -oo.

        The first form is the objective. A criterion that is +oo is only better for each form, so
        the policy's finite visits may stand for it.
        """
        piece, unfolding = self.analysis.piece, self.unfolding
        infinities = {x: own for x in self.criteria if (own := self._infinities(x))}
        barred = {k for _, own in self.payoffs.values() for k, x in own.items() if x is None}
        costly, weighed = set[int](), set[Criterion]()
        for i, form in enumerate(forms):
            sides: dict[int, set[Criterion]] = {1: set(), -1: set()}
            for criterion in (x for x in form.weights if x in infinities):
                if weight := decided_sign(piece, form.weights[criterion]):
                    weighed.add(criterion)
                    for k, side in infinities[criterion].items():
                        sides[side * weight].add(criterion)
                        if side * weight < 0:
                            (barred if isinstance(criterion, OfTrial) else costly).add(k)
            if any(isinstance(x, OfTrial) for x in sides[1]):
                raise Undecided("the utility of some trajectory is infinite")
            if i and all(sides.values()) and len(sides[1] | sides[-1]) > 1:
                raise Undecided("a constraint compares two terms that may both be infinite")
        if weighed != infinities.keys():
            raise Undecided("a term that may be infinite or undefined has a weight of 0")
        whole = unfolding.process
        if self.is_discounted and not self.is_mixed:
            whole = self.discounted(whole)
        barred.update(
            k
            for k, action in enumerate(unfolding.actions if fixed else ())
            if fixed.get(unfolding.situation(k).state, action) != action
        )
        if not (barred or self.cyclic):
            return whole
        lasting = self.cyclic - costly
        return piece.memoize(
            ("without", whole, frozenset(barred), lasting),
            lambda: whole.restricted([k for k in whole.choices if k not in barred], lasting),
        )

    def discounted(self, process: Process) -> Process:
        key = "discounted", process, self.discount
        return self.analysis.piece.memoize(key, lambda: process.discounted(self.discount))


def _require_one_run(task: _Task, *, sees_rewards: bool) -> None:
    first, tables = task.run, task.analysis.tables()
    for mdp, origin, horizon in dict.fromkeys(criterion.run for criterion in task.criteria):
        parts = Part.START, Part.TRANSITIONS
        differs = mdp is not first.mdp and any(replaces(mdp, first.mdp, part) for part in parts)
        if differs or (origin, horizon) != first[1:]:
            raise Undecided("the policy is run from two starts, horizons or sets of transitions")
        if sees_rewards and mdp is not first.mdp and replaces(mdp, first.mdp, Part.REWARDS):
            raise Undecided(
                "a policy that remembers its rewards can tell two variants apart. Write "
                "'in stationary', or write the second reward as a sum over mu"
            )
    discounted = (x.run.mdp for x in task.criteria if isinstance(x, Total | OfTrial))
    if len({tables.scalar(mdp.discount) for mdp in discounted}) > 1:
        raise Undecided("the policy is run under two discounts")


def _is_undiscounted(linear: Linear) -> bool:
    return not all(isinstance(criterion, Total) for criterion in linear.weights)


def _on_faces(
    task: _Task, process: Process, constraints: Sequence[Constraint]
) -> tuple[Process, Sequence[Constraint]]:
    """Turn each constraint that only its own maximum meets into a smaller process.

    That is how ends(P) == 1 or reach(P, s) <= 0 is met, with no linear program. Return the others.
    """
    for i, (linear, is_strict) in enumerate(constraints if process.is_feasible else ()):
        payoff = task.payoff(linear)
        ignores_discount = not any(isinstance(x, Total) for x in linear.weights)
        is_on_graph = ignores_discount if task.is_discounted else bool(task.cyclic)
        may_be_tight = is_on_graph and not (is_strict or payoff.per_rate)
        if may_be_tight and (face := tightened(task.analysis.piece, process, payoff)):
            return _on_faces(task, face, [*constraints[:i], *constraints[i + 1 :]])
    return process, constraints


def optimum(
    analysis: Analysis,
    objective: Linear,
    constraints: Sequence[Constraint] = (),
    *,
    fixed: Mapping[str, str] | None = None,
    sees_rewards: bool = True,
) -> Optimum:
    """Return the supremum over the policies for which it is defined, and the constraints hold.

    They play the `fixed` action in some states. Unless `sees_rewards`, they ignore past rewards.
    """
    piece, forms = analysis.piece, [objective, *(x.linear for x in constraints)]
    criteria = [*dict.fromkeys(criterion for form in forms for criterion in form.weights)]
    if len(constraints) > limits.CONSTRAINTS:
        raise Undecided(f"an optimum has more than the limit of {limits.CONSTRAINTS} constraints")
    task = _Task(analysis, criteria or [Total(Run(analysis.mdp, None, ONE), {})])
    _require_one_run(task, sees_rewards=sees_rewards)
    if task.is_discounted and _is_undiscounted(objective):
        raise Undecided(_MIXED)
    process, left = _on_faces(task, task.process(forms, fixed or {}), constraints)
    bounds, unfolding = [Bound(task.payoff(x), is_strict) for x, is_strict in left], task.unfolding
    if not process.is_feasible:
        return Optimum(Infinite.MINUS, is_stationary=True)
    # With a discount, a policy may put off finishing for as long as it likes, but not for ever.
    must_finish = task.is_mixed and process.rests != process.end_components(process.choices)
    if task.is_mixed and any(must_finish or _is_undiscounted(x.linear) for x in left):
        raise Undecided(_MIXED)
    own, payoff = task.discounted(process) if task.is_mixed else process, task.payoff(objective)
    is_stationary = unfolding.memory == Memory() and not task.cyclic
    if bounds:
        value, parts, *_ = best_mixture(piece, own, payoff, bounds)
        return Optimum(value, partial(plans.of_mixture, unfolding, process, parts), is_stationary)
    found = best(piece, own, payoff)
    value = extended.add(found.from_(own.start), payoff.constant)
    if must_finish and not plans.finishes(process, found.strategy):
        return Optimum(value)
    return Optimum(value, partial(plans.of_strategy, unfolding, process, found), is_stationary)


def total_reward(analysis: Analysis, origin: str | None = None) -> Total:
    """Return the criterion `value`, or from a state, `V`."""
    tables, effects = analysis.tables(), analysis.mdp.effects
    paid = ((s, a) for s, row in effects.items() for a, effect in row.items() if effect.rewards)
    rewards = analysis.memoize("rewards", lambda: {pair: tables.reward(*pair) for pair in paid})
    return Total(Run(analysis.mdp, origin, tables.horizon()), rewards)


def _best_values(analysis: Analysis, states: Iterable[str]) -> dict[str, Value]:
    """Return the best value from each of some states, by one solve."""
    criterion, start = total_reward(analysis), dict.fromkeys(states, ONE)
    task, objective = _Task(analysis, [criterion], start), Linear.of(criterion)
    process = task.process([objective], {})
    found = best(analysis.piece, process, task.payoff(objective))
    return {state: found.from_({i: ONE} if process.start else {}) for i, state in enumerate(start)}


def best_value(analysis: Analysis, state: str | None = None) -> Value:
    """Return the supremum of the value over all policies, from the start or from a state."""

    def everywhere() -> dict[str, Value]:
        with suppress(Undecided):  # The state itself may not lead to the one that is beyond us.
            return _best_values(analysis, analysis.mdp.effects)
        return {}

    if state is None:
        return optimum(analysis, Linear.of(total_reward(analysis))).value
    known = analysis.memoize("best values", everywhere) or _best_values(analysis, [state])
    return known[state]
