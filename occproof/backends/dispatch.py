"""The one place that chooses a back end by the kind of MDP."""

from typing import Any, assert_never

from occproof.backends.finite_backend import FiniteBackend
from occproof.backends.protocol import Backend
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.errors import Undecided
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import NO_ONE_VALUE, FiniteMDP, GeneralMDP
from occproof.model.spaces import NO_HORIZON, NO_MDP, IntervalMDP, Model, NoMDP
from occproof.model.walk import Walk


def backend_for(mdp: Model, values: Evaluator) -> Backend[Any, Any]:
    """Return the back end of an MDP, on the piece where `values` evaluates its numbers."""
    match mdp:
        case FiniteMDP():
            return FiniteBackend(VaryingAnalysis(values, mdp))
        case GeneralMDP():
            raise Undecided(NO_ONE_VALUE)
        case NoMDP():
            raise Undecided(NO_MDP)
        case IntervalMDP() if mdp.horizon is not None:
            raise Undecided(NO_HORIZON)
        case Walk():
            from occproof.backends.walk.analysis import WalkAnalysis

            return WalkAnalysis(values, mdp)
        case IntervalMDP():
            from occproof.backends.interval.analysis import IntervalAnalysis

            return IntervalAnalysis(values, mdp)
        case _:
            assert_never(mdp)
