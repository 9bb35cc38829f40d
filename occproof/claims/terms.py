"""The table of terms. An entry is all that the checker, the evaluator and the reports know."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Concatenate, TypeAlias

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Value
from occproof.backends.finite import properties, trajectories, values
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.gain import bias, gain
from occproof.backends.finite.measure import Measure
from occproof.backends.finite_backend import pair_in_words, same_measure
from occproof.backends.protocol import Backend
from occproof.claims import notation
from occproof.claims.notation import AVERAGE, Notation
from occproof.claims.sorts import Argument, Signature, Sort
from occproof.control.optimal import best_value
from occproof.formulas import extended
from occproof.model.finding import Finding
from occproof.model.policy import Policy
from occproof.syntax.notation import text
from occproof.syntax.tree import Quantity, call, compare
from occproof.trials import objectives, returns
from occproof.trials.convexity import convex
from occproof.trials.empirical import Average, Discounted
from occproof.trials.unichain import unichain
from occproof.trials.utility import Utility

Answer = Value | Finding
"""A number, or for a statement, whether it holds and why."""
Meaning: TypeAlias = Callable[Concatenate[Backend[Any, Any], ...], Answer]


@dataclass(frozen=True)
class Term(Signature):
    meaning: Meaning
    """Takes the back end, then a `Policy`, a `Utility`, a label or a `Value` for each argument."""
    notation: Notation | None = None
    """How reports write it, if not as it is typed."""
    across_variants: Callable[[Analysis, Measure, Measure], Answer] | None = field(
        default=None, kw_only=True
    )
    """Its meaning for two occupancies from different variants of the MDP, if it has one."""
    shares_variant: bool = field(default=False, kw_only=True)
    """Whether a variant that is named on one of its policies holds for the other too."""


def on_finite(engine: Callable[Concatenate[Analysis, ...], Answer]) -> Meaning:
    """Return the meaning that is `engine` on a finite MDP, and undecided on any other."""
    return lambda backend, *args: engine(backend.require_finite(), *args)


def discounted(analysis: Analysis, policy: Policy, horizon: Value = Infinite.PLUS) -> Discounted:
    """Return the discounted empirical occupancy of one trial, which is cut at `horizon`."""
    return Discounted(analysis, policy, objectives.count_of(analysis.piece, horizon, "steps"))


def _covers(analysis: Analysis, cover: Policy, other: Policy) -> Finding:
    pair = trajectories.uncovered(analysis, cover, other)
    if pair is None:
        return Finding(True, "every trajectory of the second policy is one of the first")
    return Finding(
        False, f"a trajectory that ends in {pair_in_words(pair)} is possible only under the second"
    )


def _always_finite(analysis: Analysis) -> Finding:
    state = properties.lasting_state(analysis)
    if state is None:
        return Finding(True, "every policy has a finite occupancy")
    return Finding(False, f"from {text.label(state)}, some policy never ends the episode")


def _optimal(analysis: Analysis, policy: Policy) -> Finding:
    own, best = properties.value(analysis, policy), best_value(analysis)
    outcome = extended.related(analysis.piece, own, Sign.ZERO, best)
    return Finding(outcome, "", (("its value", own), ("the best", best)))


def _start(analysis: Analysis, state: str) -> Value:
    return analysis.tables().start().get(state, ZERO)


def _trans(analysis: Analysis, state: str, action: str, target: str) -> Value:
    return analysis.tables().moves(state, action).get(target, ZERO)


def _trials(analysis: Analysis, f: Utility, policy: Policy, count: Value, *horizon: Value) -> Value:
    return objectives.expected(discounted(analysis, policy, *horizon), f, count)


def _avg_trials(analysis: Analysis, f: Utility, policy: Policy, count: Value) -> Value:
    return objectives.expected(Average(analysis, policy), f, count)


def _deviation(
    analysis: Analysis, f: Utility, policy: Policy, count: Value, horizon: Value, margin: Value
) -> Value:
    return objectives.deviation(discounted(analysis, policy, horizon), f, count, margin)


NUMBER, STATEMENT = Sort.NUMBER, Sort.STATEMENT
POLICY, OTHER_POLICY = Argument("P", Sort.POLICY), Argument("Q", Sort.POLICY)
STATIONARY = Argument("P", Sort.STATIONARY_POLICY)
BEHAVIOUR = Argument("B", Sort.STATIONARY_POLICY)
STATE, ACTION = Argument("s", Sort.STATE), Argument("a", Sort.ACTION)
POINT = Argument("x", Sort.POINT)
UTILITY = Argument("f", Sort.UTILITY)
TRIALS, HORIZON = Argument("K", NUMBER), Argument("H", NUMBER)

_OCCUPANCIES = [
    Term(
        "mu",
        [POLICY],
        NUMBER,
        lambda on, *args: on.mu(*args),
        notation.occupancy,
        optional=[STATE, ACTION],
    ),
    Term(
        "prob",
        [STATIONARY, STATE, ACTION],
        NUMBER,
        lambda on, *args: on.prob(*args),
        notation.action_probability,
    ),
    Term("value", [POLICY], NUMBER, lambda on, *args: on.value(*args), notation.of_policy("#ρ")),
    Term("ends", [POLICY], NUMBER, lambda on, *args: on.ends(*args)),
    Term(
        "reach",
        [POLICY, STATE],
        NUMBER,
        lambda on, *args: on.reach(*args),
        lambda policy, state: Quantity("#Pr", (call("reach", state),), upper=policy),
    ),
    Term(
        "path",
        [POLICY, Argument("s0", Sort.STATE_OR_END)],
        NUMBER,
        on_finite(lambda on, p, *steps: trajectories.path(on, p, steps)),
        optional=[Argument("a0", Sort.ACTION), Argument("s1", Sort.STATE_OR_END)],
        repeats=True,
    ),
    Term(
        "tv_mu",
        [POLICY, OTHER_POLICY],
        NUMBER,
        on_finite(lambda on, *policies: properties.distance(on, *map(on.measure, policies))),
        across_variants=properties.distance,
    ),
    Term("share_inf", [POLICY, STATE, ACTION], NUMBER, lambda on, *args: on.share_inf(*args)),
    Term("share_sup", [POLICY, STATE, ACTION], NUMBER, lambda on, *args: on.share_sup(*args)),
    Term("atom", [POLICY, POINT], NUMBER, lambda on, *args: on.atom(*args)),
    Term(
        "density",
        [POLICY, POINT],
        NUMBER,
        lambda on, *args: on.density(*args),
        optional=[Argument("y", Sort.POINT)],
    ),
    Term(
        "mass",
        [POLICY, Argument("low", Sort.POINT), Argument("high", Sort.POINT)],
        NUMBER,
        lambda on, *args: on.mass(*args),
    ),
    Term(
        "equivalent",
        [POLICY, OTHER_POLICY],
        STATEMENT,
        lambda on, *args: on.equivalent(*args),
        notation.same_occupancy,
        across_variants=same_measure,
    ),
    Term("finite", [POLICY], STATEMENT, lambda on, *args: on.finite(*args)),
    Term(
        "sigma_finite",
        [POLICY],
        STATEMENT,
        lambda on, *args: on.sigma_finite(*args),
        notation.named("σ-finite"),
    ),
    Term("realizable", [POLICY], STATEMENT, lambda on, *args: on.realizable(*args)),
    Term("conserves", [POLICY], STATEMENT, lambda on, *args: on.conserves(*args)),
    Term("covers", [POLICY, OTHER_POLICY], STATEMENT, on_finite(_covers)),
    Term("always_finite", [], STATEMENT, on_finite(_always_finite)),
]

_VALUES = [
    Term(
        "V",
        [POLICY, STATE],
        NUMBER,
        lambda on, *args: on.state_value(*args),
        notation.of_policy("#V"),
    ),
    Term(
        "Q",
        [STATIONARY, STATE, ACTION],
        NUMBER,
        lambda on, *args: on.action_value(*args),
        notation.of_policy("#Q"),
    ),
    Term(
        "gain",
        [POLICY],
        NUMBER,
        on_finite(gain),
        notation.of_policy("#gain"),
        optional=[STATE],
    ),
    Term(
        "bias",
        [STATIONARY, STATE],
        NUMBER,
        on_finite(bias),
        notation.of_policy("#bias"),
    ),
    Term(
        "surrogate",
        [STATIONARY, BEHAVIOUR],
        NUMBER,
        on_finite(values.surrogate),
        shares_variant=True,
    ),
    Term(
        "reward",
        [STATE, ACTION],
        NUMBER,
        lambda on, *pair: on.reward(*pair),
        notation.letter("#r"),
    ),
    Term(
        "trans",
        [STATE, ACTION, Argument("next", Sort.STATE_OR_END)],
        NUMBER,
        on_finite(_trans),
        notation.transition,
    ),
    Term(
        "start",
        [STATE],
        NUMBER,
        on_finite(_start),
        lambda state: Quantity("#Pr", (compare(Quantity("#S", lower=ZERO), "==", state),)),
    ),
    Term(
        "best_value",
        [],
        NUMBER,
        on_finite(best_value),
        notation.optimum,
        optional=[STATE],
    ),
    Term("optimal", [POLICY], STATEMENT, on_finite(_optimal)),
    Term(
        "moment",
        [POLICY, Argument("k", NUMBER)],
        NUMBER,
        on_finite(returns.moment),
        optional=[BEHAVIOUR],
        stationary_if_whole=True,
        shares_variant=True,
    ),
    Term(
        "variance",
        [POLICY],
        NUMBER,
        on_finite(returns.variance),
        optional=[BEHAVIOUR],
        stationary_if_whole=True,
        shares_variant=True,
    ),
]

_FINITE_TRIALS = [
    Term(
        "d",
        [POLICY, STATE],
        NUMBER,
        on_finite(lambda on, p, *place: Discounted(on, p).mean(place)),
        notation.of_policy("#d"),
        optional=[ACTION],
    ),
    Term(
        "avg",
        [POLICY, STATE],
        NUMBER,
        on_finite(lambda on, p, *place: Average(on, p).mean(place)),
        notation.of_policy("#d", lower=AVERAGE),
        optional=[ACTION],
    ),
    Term(
        "d_var",
        [POLICY],
        NUMBER,
        on_finite(lambda on, p, *place: Discounted(on, p).variance(place)),
        notation.of_policy("#Var"),
        optional=[STATE, ACTION],
    ),
    Term(
        "avg_var",
        [POLICY],
        NUMBER,
        on_finite(lambda on, p, *place: Average(on, p).variance(place)),
        notation.of_policy("#Var", lower=AVERAGE),
        optional=[STATE, ACTION],
    ),
    Term(
        "trials",
        [UTILITY, POLICY, TRIALS],
        NUMBER,
        on_finite(_trials),
        notation.objective(),
        optional=[HORIZON],
    ),
    Term(
        "avg_trials",
        [UTILITY, POLICY, TRIALS],
        NUMBER,
        on_finite(_avg_trials),
        notation.objective(upper=AVERAGE),
    ),
    Term(
        "deviation",
        [UTILITY, POLICY, TRIALS, HORIZON, Argument("eps", NUMBER)],
        NUMBER,
        on_finite(_deviation),
    ),
    Term("convex", [UTILITY, Argument("c", NUMBER)], STATEMENT, on_finite(convex)),
    Term("unichain", [], STATEMENT, on_finite(unichain)),
]

TERMS = {term.name: term for term in (*_OCCUPANCIES, *_VALUES, *_FINITE_TRIALS)}

COORDINATE = Signature("d[]", [STATE], NUMBER, optional=[ACTION])
"""`d[s]` and `d[s, a]` are the variables of a utility, and take their values from its argument."""

SIGNATURES: dict[str, Signature] = {**TERMS, COORDINATE.name: COORDINATE}
