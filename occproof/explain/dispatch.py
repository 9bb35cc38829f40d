"""The whole derivation for one policy, by the kind of its MDP."""

from dataclasses import replace

from occproof.explain.finite import explain_finite
from occproof.explain.interval import explain_interval
from occproof.explain.trials import TrialsWriter, long_run
from occproof.explain.values import values_of
from occproof.explain.walk import explain_walk
from occproof.model.derivation import Account
from occproof.model.problem import Problem
from occproof.model.spaces import IntervalMDP, Walk


def explain(problem: Problem, name: str, *, full: bool = False, figures: bool = True) -> Account:
    """`figures` is for those of utilities, which take seconds to compute."""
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
