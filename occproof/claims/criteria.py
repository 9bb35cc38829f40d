"""The terms that can be optimised over a policy, each as a linear combination of criteria.

An entry takes the term's own arguments. The policy among them is only a placeholder.
"""

from collections.abc import Callable, Sequence
from typing import Concatenate

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, Value
from occproof.backends.finite.analysis import Analysis
from occproof.claims.terms import discounted
from occproof.control.criteria import Linear, Mean, OfTrial, Reaching, Run, Total
from occproof.control.optimal import total_reward
from occproof.errors import Undecided
from occproof.model.mdp import END, Pair
from occproof.model.policy import Policy, Stationary, UniformRule
from occproof.trials import objectives
from occproof.trials.utility import Entropic, Place, Utility


class NotLinear(Undecided):
    def __init__(self) -> None:
        super().__init__(
            "it is not linear in value, V, mu, d, ends, reach, gain and avg, or in trials for one "
            "trial with a horizon"
        )

    def __reduce__(self) -> tuple[type[Undecided], tuple[str]]:
        return Undecided, (str(self),)


def _run(analysis: Analysis) -> Run:
    return Run(analysis.mdp, None, analysis.tables().horizon())


def _counting(analysis: Analysis, place: Place) -> dict[Pair, Scalar]:
    effects = analysis.mdp.effects
    return {(s, a): ONE for s in place[:1] or effects for a in place[1:] or effects[s]}


def _value(analysis: Analysis, _: Policy, origin: str | None = None) -> Linear:
    return Linear.of(total_reward(analysis, origin))


def _gain(analysis: Analysis, _: Policy, origin: str | None = None) -> Linear:
    own = total_reward(analysis, origin)
    return Linear.of(Mean(own.run, own.rewards))


def _mu(analysis: Analysis, _: Policy, *place: str) -> Linear:
    return Linear.of(Total(_run(analysis), _counting(analysis, place)))


def _d(analysis: Analysis, policy: Policy, *place: str) -> Linear:
    return _mu(analysis, policy, *place).times(discounted(analysis, policy).scale())


def _avg(analysis: Analysis, _: Policy, *place: str) -> Linear:
    return Linear.of(Mean(_run(analysis), _counting(analysis, place)))


def _reach(analysis: Analysis, _: Policy, state: str = END) -> Linear:
    return Linear.of(Reaching(_run(analysis), state))


def _trials(analysis: Analysis, f: Utility, _: Policy, trials: Value, *horizon: Value) -> Linear:
    """A linear utility is one of the occupancy. For any other, there must be one cut trial."""
    # The uniform policy goes everywhere, so its places serve for all.
    own = discounted(analysis, Stationary(UniformRule(analysis.mdp)), *horizon)
    count, scale = objectives.count_of(own.piece, trials, "trials"), own.scale()
    run = Run(analysis.mdp, None, own.steps())
    places = objectives.places_of(own, f)
    terms = None if isinstance(f, Entropic) else f.polynomial(own.piece)
    if terms is not None and all(len(monomial) <= 1 for monomial in terms):
        visits = (
            Linear.of(Total(run, _counting(analysis, places[i])), scale * x)
            for monomial, x in terms.items()
            for i in monomial
        )
        return Linear.sum([Linear(terms.get((), ZERO)), *visits])
    if run.horizon is None or count is None or not own.piece.decide_or_split(count - 1, Sign.ZERO):
        raise NotLinear

    def utility(visits: Sequence[Scalar]) -> Value:
        point = {place: scale * x for place, x in zip(places, visits, strict=True)}
        return objectives.value_at(own, f, point)

    return Linear.of(OfTrial(run, places, utility))


CRITERIA: dict[str, Callable[Concatenate[Analysis, ...], Linear]] = {
    "value": _value,
    "V": _value,
    "gain": _gain,
    "mu": _mu,
    "d": _d,
    "avg": _avg,
    "ends": _reach,
    "reach": _reach,
    "trials": _trials,
}
