"""The whole derivation for one policy, by the kind of its MDP."""

from dataclasses import replace
from typing import assert_never

from occproof.backends.interval.cells import A, S
from occproof.errors import Undecided
from occproof.explain.accounts import NAMES_OF_PI
from occproof.explain.finite import explain_finite
from occproof.explain.interval import explain_interval
from occproof.explain.naming import named_account
from occproof.explain.trials import TrialsWriter, long_run
from occproof.explain.values import values_of
from occproof.explain.vocabulary import PI
from occproof.explain.walk import explain_walk
from occproof.model.derivation import PolicyDerivation
from occproof.model.mdp import NO_ONE_VALUE, FiniteMDP, GeneralMDP
from occproof.model.problem import Problem
from occproof.model.spaces import ACTION, NO_MDP, STATE, IntervalMDP, NoMDP
from occproof.model.walk import Walk


def explain(
    problem: Problem, name: str, *, full: bool = False, figures: bool = True, markov: bool = True
) -> PolicyDerivation:
    """`figures` is for those of utilities, which take seconds to compute.

    Without `markov`, the steps on π̃ are not written.
    """
    own = {PI.letter: name} if name in NAMES_OF_PI else {}
    match mdp := problem.mdp:
        case FiniteMDP():
            account = _of_finite(problem, mdp, name, full=full, figures=figures, markov=markov)
        case GeneralMDP():
            raise Undecided(NO_ONE_VALUE)
        case NoMDP():
            raise Undecided(NO_MDP)
        case Walk() | IntervalMDP() if mdp.horizon is not None:
            raise Undecided("under a horizon, a derivation is written only for a finite MDP")
        case Walk():
            account = explain_walk(problem, mdp, name, markov=markov)
        case IntervalMDP():
            account = explain_interval(problem, mdp, name, markov=markov)
            own |= {S.name: STATE, A.name: ACTION}
        case _:
            assert_never(mdp)
    return named_account(problem, account, own)


def _of_finite(
    problem: Problem, mdp: FiniteMDP, name: str, *, full: bool, figures: bool, markov: bool
) -> PolicyDerivation:
    """Derive the occupancy, then the values of states, then what the utilities need."""
    found = explain_finite(problem, mdp, name, full=full, markov=markov)
    more = [*values_of(problem, mdp, name)]
    if problem.utilities and mdp.horizon is None:
        more += long_run(problem, mdp, name)
    for utility in problem.utilities:
        more += TrialsWriter(problem, mdp, name, utility).steps(figures=figures)
    return replace(found, steps=(*found.steps, *more))
