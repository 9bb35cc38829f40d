"""The claim language: each term's arguments, and its engine on a finite MDP.

In a signature, P is a policy and T a stationary one; s is a state, e a state or the end, and a an
action; f is a utility, and x a number. On a walk or an interval, the engine is the analysis's
method of that name.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Value
from occproof.backends.finite import properties, trajectories, values
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.measure import Measure
from occproof.backends.timevarying.shares import share_limits
from occproof.control.optimal import best_value
from occproof.formulas import extended
from occproof.formulas.evaluate import greatest, least
from occproof.model.finding import Finding
from occproof.model.mdp import Pair
from occproof.model.policy import Policy
from occproof.syntax.notation import text
from occproof.trials import objectives
from occproof.trials.convexity import convex
from occproof.trials.empirical import Average, Discounted
from occproof.trials.unichain import unichain

T = TypeVar("T")


@dataclass(frozen=True)
class Term:
    usage: str
    signatures: tuple[str, ...]
    """One that ends in "…" stands for each start of its last two letters, repeated."""
    engine: Callable[..., Value | Finding] | None
    """None for a term of intervals alone, and for one that the evaluator reads itself."""
    is_predicate: bool = False

    def signature(self, count: int) -> str | None:
        for signature in self.signatures:
            if signature.endswith("…") and count >= len(signature) - 3:
                return (signature[:-1] + signature[-3:-1] * count)[:count]
            if len(signature) == count:
                return signature
        return None


def _place(pair: Pair) -> str:
    return f"({', '.join(map(text.label, pair))})"


def _equivalent(analysis: Analysis, first: Measure, second: Measure) -> Finding:
    gap = properties.difference(analysis, first, second)
    if gap is None:
        return Finding(True, "the occupancies agree at every pair")
    pair, x, y = gap
    return Finding(
        False, f"the occupancies differ at {_place(pair)}", (("the first", x), ("the second", y))
    )


def _finite(analysis: Analysis, policy: Policy) -> Finding:
    measure = analysis.measure(policy)
    if measure.infinite:
        return Finding(False, f"the occupancy of {text.label(min(measure.infinite_states))} is oo")
    return Finding(True, "the occupancy of every state is finite")


def _realizable(analysis: Analysis, policy: Policy) -> Finding:
    gap = properties.obstacle_to_realizing(analysis, policy)
    if gap is None:
        return Finding(True, "a stationary policy has the same occupancy")
    pair, x, y = gap
    remark = f"the only stationary candidate misses at {_place(pair)}"
    return Finding(False, remark, (("the occupancy", x), ("the candidate's", y)))


def _conserves(analysis: Analysis, policy: Policy) -> Finding:
    measure = analysis.measure(policy)
    flow_violation = analysis.flow_violation(measure)
    if flow_violation is None:
        return Finding(True, "the flow equation holds at every state")
    state, inflow = flow_violation
    sides = (("the occupancy", measure.at(state)), ("the inflow", inflow))
    return Finding(False, f"the flow equation fails at {text.label(state)}", sides)


def _covers(analysis: Analysis, cover: Policy, other: Policy) -> Finding:
    pair = trajectories.uncovered(analysis, cover, other)
    if pair is None:
        return Finding(True, "every trajectory of the second policy is one of the first")
    return Finding(
        False, f"a trajectory that ends in {_place(pair)} is possible only under the second"
    )


def _always_finite(analysis: Analysis) -> Finding:
    state = properties.lasting_state(analysis)
    if state is None:
        return Finding(True, "every policy has a finite occupancy")
    return Finding(False, f"from {text.label(state)}, some policy never ends the episode")


def discounted(analysis: Analysis, policy: Policy, horizon: Value = Infinite.PLUS) -> Discounted:
    return Discounted(analysis, policy, objectives.count_of(analysis.piece, horizon, "steps"))


def _predicate(usage: str, signature: str, engine: Callable[..., Finding]) -> Term:
    return Term(usage, (signature,), engine, is_predicate=True)


def _of_measures(engine: Callable[[Analysis, Measure, Measure], T]) -> Callable[..., T]:
    return lambda analysis, *policies: engine(analysis, *map(analysis.measure, policies))


def _optimal(analysis: Analysis, policy: Policy) -> Finding:
    own, best = properties.value(analysis, policy), best_value(analysis)
    return Finding(
        extended.related(analysis.piece, own, Sign.ZERO, best),
        "",
        (("its value", own), ("the best", best)),
    )


ACROSS_MODELS: dict[str, Callable[..., Value | Finding]] = {
    "equivalent": _equivalent,
    "tv_mu": properties.distance,
}
"""These compare two measures, each of which may be from its own variant of the MDP."""
OF_INTERVALS = ("atom", "density", "mass")

TERMS: dict[str, Term] = {
    "mu": Term(
        "mu(P), mu(P, s) or mu(P, s, a)", ("P", "Ps", "Psa"), lambda on, *args: on.mu(*args)
    ),
    "prob": Term(
        "prob(P, s, a)", ("Tsa",), lambda on, p, s, a: properties.row_of(on, p, s).get(a, ZERO)
    ),
    "value": Term("value(P)", ("P",), properties.value),
    "ends": Term("ends(P)", ("P",), properties.ends),
    "path": Term(
        "path(P, s0, a0, s1, …)", ("Peae…",), lambda on, p, *steps: trajectories.path(on, p, steps)
    ),
    "tv_mu": Term("tv_mu(P, Q)", ("PP",), _of_measures(properties.distance)),
    "share_inf": Term(
        "share_inf(P, s, a)", ("Psa",), lambda on, *args: least(on.piece, *share_limits(on, *args))
    ),
    "share_sup": Term(
        "share_sup(P, s, a)",
        ("Psa",),
        lambda on, *args: greatest(on.piece, *share_limits(on, *args)),
    ),
    "d": Term(
        "d(P, s) or d(P, s, a)", ("Ps", "Psa"), lambda on, p, *at: Discounted(on, p).mean(at)
    ),
    "avg": Term(
        "avg(P, s) or avg(P, s, a)", ("Ps", "Psa"), lambda on, p, *at: Average(on, p).mean(at)
    ),
    "d_var": Term(
        "d_var(P), d_var(P, s) or d_var(P, s, a)",
        ("P", "Ps", "Psa"),
        lambda on, p, *at: Discounted(on, p).variance(at),
    ),
    "avg_var": Term(
        "avg_var(P), avg_var(P, s) or avg_var(P, s, a)",
        ("P", "Ps", "Psa"),
        lambda on, p, *at: Average(on, p).variance(at),
    ),
    "trials": Term(
        "trials(f, P, K) or trials(f, P, K, H)",
        ("fPx", "fPxx"),
        lambda on, f, p, k, *h: objectives.expected(discounted(on, p, *h), f, k),
    ),
    "avg_trials": Term(
        "avg_trials(f, P, K)",
        ("fPx",),
        lambda on, f, p, k: objectives.expected(Average(on, p), f, k),
    ),
    "deviation": Term(
        "deviation(f, P, K, H, eps)",
        ("fPxxx",),
        lambda on, f, p, k, h, eps: objectives.deviation(discounted(on, p, h), f, k, eps),
    ),
    "V": Term("V(P, s)", ("Ps",), values.state_value),
    "Q": Term("Q(P, s, a)", ("Tsa",), values.action_value),
    "surrogate": Term("surrogate(P, B)", ("TT",), values.surrogate),
    "reward": Term("reward(s, a)", ("sa",), lambda on, s, a: on.tables().reward(s, a)),
    "trans": Term(
        "trans(s, a, next)", ("sae",), lambda on, s, a, t: on.tables().moves(s, a).get(t, ZERO)
    ),
    "best_value": Term("best_value() or best_value(s)", ("", "s"), best_value),
    "optimal": _predicate("optimal(P)", "P", _optimal),
    "d[]": Term("d[s] or d[s, a]", ("s", "sa"), None),
    "convex": _predicate("convex(f, c)", "fx", convex),
    "unichain": _predicate("unichain()", "", unichain),
    "atom": Term("atom(P, x)", ("Px",), None),
    "density": Term("density(P, x) or density(P, x, y)", ("Px", "Pxx"), None),
    "mass": Term("mass(P, low, high)", ("Pxx",), None),
    "equivalent": _predicate("equivalent(P, Q)", "PP", _of_measures(_equivalent)),
    "finite": _predicate("finite(P)", "P", _finite),
    # On finitely many states, a cover by sets of finite mass makes the whole mass finite.
    "sigma_finite": _predicate("sigma_finite(P)", "P", _finite),
    "realizable": _predicate("realizable(P)", "P", _realizable),
    "conserves": _predicate("conserves(P)", "P", _conserves),
    "covers": _predicate("covers(P, Q)", "PP", _covers),
    "always_finite": _predicate("always_finite()", "", _always_finite),
}
