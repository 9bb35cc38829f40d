"""The supremum, over all policies, of a linear combination of criteria under linear constraints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ONE, Infinite, Value, total
from occproof.backends.finite.analysis import Analysis
from occproof.control import plans
from occproof.control.bellman import best
from occproof.control.constrained import Bound, attaining, best_mixture, tightened
from occproof.control.criteria import (
    Constraint,
    Linear,
    MeanRewards,
    Run,
    Total,
)
from occproof.control.plans import Optimum
from occproof.control.process import Process
from occproof.control.task import Task, require_one_run
from occproof.control.unfolding import Memory
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.gc_pause import no_collection

_MIXED = (
    "discounted terms are mixed with ends, reach, gain or avg, which ignore the discount. That is "
    "decided only where those are held at their extremes, as in ends(P) == 1"
)


def _is_undiscounted(linear: Linear) -> bool:
    return not all(isinstance(criterion, Total) for criterion in linear.weights)


def _by_ending(task: Task, process: Process, linear: Linear) -> Process | None:
    """Return the face of ends(P) <= 1 or ends(P) >= 1, which the graph alone shows."""
    if not all(map(task.is_ends, linear.weights)):
        return None
    if_never, if_sure = linear.constant, linear.constant + total(linear.weights.values())
    if not (isinstance(if_never, fmpq) and if_sure == 0):
        return None
    if if_never >= 0 or not process.rests:
        return process
    return task.analysis.piece.memoize(("sure to end", process), process.sure_to_end)


def _on_faces(
    task: Task, process: Process, constraints: Sequence[Constraint]
) -> tuple[Process, Sequence[Constraint]]:
    """Turn each constraint that only its own maximum meets into a smaller process.

    That is how ends(P) == 1 or reach(P, s) <= 0 is met, with no linear program. Return the others.
    """
    for i, (linear, is_strict, _) in enumerate(constraints if process.is_feasible else ()):
        others = [*constraints[:i], *constraints[i + 1 :]]
        if not is_strict and (face := _by_ending(task, process, linear)):
            return _on_faces(task, face, others)
        payoff = task.payoff(linear)
        ignores_discount = not any(isinstance(x, Total) for x in linear.weights)
        is_on_graph = ignores_discount if task.is_discounted else bool(task.cyclic)
        may_be_tight = is_on_graph and not (is_strict or payoff.per_rate)
        if may_be_tight and (face := tightened(task.analysis.piece, process, payoff)):
            return _on_faces(task, face, others)
    return process, constraints


@no_collection()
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
    task = Task(analysis, criteria or [Total(Run(analysis.mdp, None, ONE), {})])
    require_one_run(task, sees_rewards=sees_rewards)
    if task.is_discounted and _is_undiscounted(objective):
        raise Undecided(_MIXED)
    compared = {i: x for i, x in enumerate(constraints, 1) if not x.is_loose}
    process = task.process(forms, fixed or {}, compared)
    process, left = _on_faces(task, process, [*compared.values()])
    bounds, unfolding = (
        [Bound(task.payoff(x), is_strict) for x, is_strict, _ in left],
        task.unfolding,
    )
    if not process.is_feasible:
        return Optimum(Infinite.MINUS, is_stationary=True)
    # With a discount, a policy may put off finishing for as long as it likes, but not for ever.
    must_finish = task.is_mixed and process.rests != process.cycles
    if task.is_mixed and any(must_finish or _is_undiscounted(x.linear) for x in left):
        raise Undecided(_MIXED)
    own, payoff = task.discounted(process) if task.is_mixed else process, task.payoff(objective)
    # With nowhere to rest, or with a discount, each policy that counts has a finite occupancy.
    is_finite = not process.rests or (task.is_mixed and not must_finish)
    is_stationary = unfolding.memory == Memory() and is_finite
    if bounds:
        mixture = best_mixture(piece, own, payoff, bounds)

        def plan() -> Sequence[plans.Draw]:
            parts = mixture.parts or attaining(piece, own, payoff, bounds, mixture.value)
            return plans.of_mixture(unfolding, process, parts)

        return Optimum(mixture.value, plan, is_stationary)
    found = best(piece, own, payoff)
    value = extended.add(found.from_(own.start), payoff.constant)
    if must_finish and not plans.finishes(process, found.strategy):
        return Optimum(value, is_stationary=is_stationary)
    return Optimum(value, partial(plans.of_strategy, unfolding, process, found), is_stationary)


def total_reward(analysis: Analysis, origin: str | None = None) -> Total:
    """Return the criterion `value`, or from a state, `V`."""
    tables = analysis.tables()
    origin = None if analysis.mdp.start == {origin: ONE} else origin
    return Total(Run(analysis.mdp, origin, tables.horizon()), MeanRewards(tables))


@no_collection()
def _best_values(analysis: Analysis, states: Iterable[str]) -> dict[str, Value]:
    """Return the best value from each of some states, by one solve."""
    criterion, start = total_reward(analysis), dict.fromkeys(states, ONE)
    task, objective = Task(analysis, [criterion], start), Linear.of(criterion)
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
