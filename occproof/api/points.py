"""Answers that must be the same all over the region: enclosures, estimates and rules."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from itertools import islice
from typing import TypeVar

from flint import fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import parameters_in
from occproof.algebra.present import to_expr
from occproof.backends.finite.properties import row_of
from occproof.claims.evaluator import ClaimEvaluator
from occproof.claims.terms import discounted
from occproof.decide.piece import explore
from occproof.errors import InputError, Undecided, Undefined, unknown
from occproof.formulas.evaluate import why_undefined
from occproof.model.policy import (
    DecisionRule,
    Markovianized,
    Policy,
    Stationary,
    uniform_distribution,
)
from occproof.model.problem import Problem
from occproof.model.spaces import require_finite
from occproof.offline.sampling import sample_rows
from occproof.syntax.notation import fits_str
from occproof.syntax.tree import Call, Expr, Label
from occproof.trials.objectives import count_of
from occproof.trials.sampling import Estimate, estimate

T = TypeVar("T")

_NOT_FINITE = "this needs a finite MDP."
_SET_THEM = "it depends on parameters. Give each a value, with --set p=… or case.given(p=…)."


class _LongFraction(Fraction):
    """A fraction that prints even if it has more digits than Python's `str` will write."""

    __slots__ = ()

    def __str__(self) -> str:
        return str(fmpq(self.numerator, self.denominator))

    def __repr__(self) -> str:
        return f"Fraction({fmpq(self.numerator)}, {fmpq(self.denominator)})"


def fraction(x: fmpq) -> Fraction:
    """Return `x` as a `Fraction` that prints, however many digits it has."""
    kind = Fraction if fits_str(x) else _LongFraction
    return kind(int(x.p), int(x.q))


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
    """Return bounds on a constant. `what` holds it, and how far apart they may be."""
    value = at_the_point(problem, lambda values: values.piece.closed(values.finite(what[0])))
    if parameters_in(value):
        raise InputError(_SET_THEM)
    return enclosure.within(value, what[1])


def sampled(problem: Problem, what: tuple[Call, int, int]) -> Estimate:
    """Estimate a finite-trials utility. `what` holds the term, the samples and the seed."""
    return at_the_point(problem, lambda values: _sampled(values, *what))


def _sampled(values: ClaimEvaluator, tree: Call, samples: int, seed: int) -> Estimate:
    name, policy, *sizes = tree.args
    own_policy, model = values.problem.located(policy, values.problem.mdp)
    assert isinstance(name, Label)
    mdp = require_finite(model, _NOT_FINITE)
    trials, *horizon = map(values.number, sizes)
    if not isinstance(count := count_of(values.piece, trials, "trials"), fmpq):
        raise InputError("to sample, the number of trials must be a finite constant.")
    own = discounted(values.analysis(mdp), own_policy, *horizon)
    return estimate(own, values.utility(name, mdp), int(count), samples, seed)


def policy_named(problem: Problem, name: object) -> Policy:
    """Return one of a case's policies, or raise `InputError`."""
    if not isinstance(name, str):
        raise InputError('give a policy by its name, such as "pi" in Case(mdp, {"pi": policy}).')
    if name not in problem.policies:
        raise InputError(unknown("policy", name, problem.policies))
    return problem.policies[name]


def rule_of(problem: Problem, name: str, *, markov: bool) -> DecisionRule:
    """Return a stationary policy, or any policy's π̃, which is uniform where it has no row."""
    policy, mdp = policy_named(problem, name), require_finite(problem.mdp, _NOT_FINITE)
    if isinstance(policy, Stationary) and not markov:
        return policy.rule

    def rule(values: ClaimEvaluator) -> DecisionRule:
        analysis, found = values.analysis(mdp), {}
        for state, actions in mdp.effects.items():
            row = (
                analysis.markov_row(Markovianized(policy), state)
                if markov
                else row_of(analysis, policy, state)
            )
            law = {action: to_expr(values.piece.closed(x)) for action, x in (row or {}).items()}
            found[state] = law or uniform_distribution(tuple(actions))
        return found

    return at_the_point(problem, rule)


def sampled_rows(
    problem: Problem, name: str, episodes: int, horizon: int, seed: int
) -> list[tuple[int, str, str, Fraction, str]]:
    """Draw a policy's episodes, as rows (episode, state, action, reward, next)."""
    policy, mdp = policy_named(problem, name), require_finite(problem.mdp, _NOT_FINITE)
    too_many = InputError(f"a sampled log has at most {limits.SAMPLED_ROWS} rows.")
    if episodes > limits.SAMPLED_ROWS:
        raise too_many

    def rows(values: ClaimEvaluator) -> list[tuple[int, str, str, Fraction, str]]:
        drawn = islice(
            sample_rows(values.analysis(mdp), policy, episodes, horizon, seed),
            limits.SAMPLED_ROWS + 1,
        )
        return [(e, s, a, fraction(r), t) for e, s, a, r, t in drawn]

    if len(found := at_the_point(problem, rows)) > limits.SAMPLED_ROWS:
        raise too_many
    return found
