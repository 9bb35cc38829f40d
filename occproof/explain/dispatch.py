"""The whole derivation for one policy, by the kind of its MDP."""

from dataclasses import replace

from occproof.backends.interval.cells import A, S
from occproof.explain.accounts import NAMES_OF_PI
from occproof.explain.finite import explain_finite
from occproof.explain.interval import explain_interval
from occproof.explain.naming import named_account
from occproof.explain.trials import TrialsWriter, long_run
from occproof.explain.values import values_of
from occproof.explain.vocabulary import PI
from occproof.explain.walk import explain_walk
from occproof.model.derivation import PolicyDerivation
from occproof.model.problem import Problem
from occproof.model.spaces import ACTION, STATE, IntervalMDP, Walk


def explain(
    problem: Problem, name: str, *, full: bool = False, figures: bool = True
) -> PolicyDerivation:
    """`figures` is for those of utilities, which take seconds to compute."""
    own = {PI.letter: name} if name in NAMES_OF_PI else {}
    if isinstance(problem.mdp, IntervalMDP):
        own |= {S.name: STATE, A.name: ACTION}
    return named_account(problem, _account(problem, name, full=full, figures=figures), own)


def _account(problem: Problem, name: str, *, full: bool, figures: bool) -> PolicyDerivation:
    if isinstance(problem.mdp, Walk):
        return explain_walk(problem, problem.mdp, name)
    if isinstance(problem.mdp, IntervalMDP):
        return explain_interval(problem, problem.mdp, name)
    found = explain_finite(problem, problem.mdp, name, full=full)
    more = [*values_of(problem, problem.mdp, name)]
    more += [*long_run(problem, problem.mdp, name)] if problem.utilities else []
    for utility in problem.utilities:
        more += TrialsWriter(problem, problem.mdp, name, utility).steps(figures=figures)
    return replace(found, steps=(*found.steps, *more))
