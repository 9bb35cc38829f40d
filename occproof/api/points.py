"""Answers that must be the same all over the region: enclosures, estimates and rules."""

from __future__ import annotations

from collections.abc import Callable
from itertools import islice
from typing import TypeVar

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import parameters_in
from occproof.algebra.evaluate import why_undefined
from occproof.algebra.piece import explore
from occproof.algebra.present import written
from occproof.algebra.syntax import Call, Expr, Label
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.terms import discounted
from occproof.errors import InputError, Undecided, Undefined, unknown
from occproof.model.mdp import FiniteMDP
from occproof.model.policy import Markov, Rule, uniform_law
from occproof.model.problem import Problem
from occproof.trials.objectives import count_of
from occproof.trials.sampling import Estimate, estimate

T = TypeVar("T")

_SET_THEM = "it depends on parameters. Give each of them a value."


def at_the_point(problem: Problem, compute: Callable[[ClaimEvaluator], T]) -> T:
    """Return a result that needs no parameter but those that were set."""
    outcomes = (
        x
        for whole in problem.region.pieces
        for x in explore(whole, lambda p: compute(ClaimEvaluator(p, problem)))
    )
    (_, found), *others = islice(outcomes, 2)
    if others:
        raise InputError(_SET_THEM)
    if isinstance(found, Undefined):
        raise InputError(f"{why_undefined(found)}.")
    if isinstance(found, Undecided):
        raise found
    return found


def enclose_constant(problem: Problem, what: tuple[Expr, fmpq]) -> tuple[fmpq, fmpq]:
    value = at_the_point(problem, lambda values: values.piece.closed(values.finite(what[0])))
    if parameters_in(value):
        raise InputError(_SET_THEM)
    return enclosure.within(value, what[1])


def sampled(problem: Problem, what: tuple[Call, int, int]) -> Estimate:
    return at_the_point(problem, lambda values: _sampled(values, *what))


def _sampled(values: ClaimEvaluator, tree: Call, samples: int, seed: int) -> Estimate:
    (name, policy, *sizes), mdp = tree.args, values.problem.mdp
    assert isinstance(name, Label)
    assert isinstance(mdp, FiniteMDP)
    trials, *horizon = map(values.number, sizes)
    if not isinstance(count := count_of(values.piece, trials, "trials"), fmpq):
        raise InputError("to sample, the number of trials must be a finite constant.")
    own = discounted(values.analysis(mdp), values.problem.policy(policy), *horizon)
    return estimate(own, values.utility(name), int(count), samples, seed)


def markov_rule(problem: Problem, name: str) -> Rule:
    """Return π̃ as a table. It is uniform where it has no row."""
    mdp = problem.mdp
    if name not in problem.policies:
        raise InputError(unknown("policy", name, problem.policies))
    if not isinstance(mdp, FiniteMDP):
        raise InputError("a Markov policy can be written out only on a finite MDP.")

    def rule(values: ClaimEvaluator) -> Rule:
        analysis, found = values.analysis(mdp), {}
        for state, actions in mdp.effects.items():
            row = analysis.markov_row(Markov(problem.policies[name]), state) or {}
            law = {action: written(values.piece.closed(x)) for action, x in row.items()}
            found[state] = law or uniform_law(tuple(actions))
        return found

    return at_the_point(problem, rule)
