"""The expected return and the objectives of trials, on every MDP."""

import pytest

from occproof.claims.advice import when_out_of_time
from occproof.claims.theorems import Reading, theorems
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.general.proofs import combinations_in
from occproof.general.tensors import STATE, TIME, Symbol, constant, fresh

CASE = {
    "parameters": {"g": "[0, 1)", "K": "integer >= 1", "b(s, a)": "real", "c(s)": "real"},
    "mdp": {"kind": "any", "discount": "g"},
    "policies": {
        "pi": {"any": "history"},
        "beta": {"any": "stationary"},
        "either": {"mix": {"pi": "1/3", "beta": "2/3"}},
    },
    "variants": {"hat": {"transitions": "any", "rewards": "any"}, "long": {"discount": 1}},
    "utilities": {
        "linear": "sum(b(s, a)*d[s, a] for s, a in pairs)",
        "affine": "3 - sum(c(s)*d[s] for s in states if c(s) > 0)/2",
        "paid": "sum(reward(s, a)*d[s, a] for s, a in pairs)",
        "square": "sum(d[s]^2 for s in states)",
        "product": "sum(d[s]*d[s, a] for s, a in pairs)",
        "top": "max(d[s] for s in states)",
        "large": "sum(d[s] for s in states if d[s] > 1/2)",
        "chosen": "sum(d[s] if d[s] > 1/2 else 0 for s in states)",
        "inverse": "sum(1/(1 + d[s]) for s in states)",
        "entropy": "negentropy",
    },
}


def proofs(that):
    problem = build({**CASE, "claims": [{"that": that}]})
    return theorems([Reading(problem, problem.claims[0])], 0)


@pytest.mark.parametrize(
    "that",
    [
        "moment(beta, 1) == sum(start(s)*V(beta, s) for s in states)",
        "moment(either, 1) == moment(pi, 1)/3 + 2*moment(beta, 1)/3",
        "moment(pi @ hat, 1) == value(pi @ hat)",
        "trials(affine, pi, K) == trials(affine, pi, 1)",
        "trials(paid, pi @ hat, K) == (1 - g)*value(pi @ hat)",
        "trials(square, markov(pi), oo) == sum(d(markov(pi), s)^2 for s in states)",
        "avg_trials(affine, beta, K) == avg_trials(affine, beta, oo)",
    ],
)
def test_what_follows_from_the_definitions(that):
    assert proofs(that)


@pytest.mark.parametrize(
    "that",
    [
        *(
            f"trials({f}, beta, 1) == trials({f}, beta, oo)"
            for f in ("square", "product", "top", "large", "chosen", "inverse", "entropy")
        ),
        "moment(pi, 2) == value(pi)",
        "moment(pi, 1) == value(pi @ hat)",
        "moment(pi @ long, 1) == moment(pi @ long, 1)",
        "moment(markov(pi) @ hat, 1) == value(markov(pi) @ hat)",
        "trials(linear, pi, K, 2) == trials(linear, pi, oo)",
        "trials(linear, pi, K - 1) == trials(linear, pi, oo)",
        "trials(linear, pi, 3/2) == trials(linear, pi, oo)",
        "trials(linear, pi @ long, K) == trials(linear, pi @ long, oo)",
        "trials(paid, pi @ hat, K) == trials(paid, pi, K)",
        "avg_trials(linear, beta, K) == trials(linear, beta, K)",
        "avg_trials(linear, beta @ hat, K) == avg_trials(linear, beta, K)",
        "avg_trials(linear, pi, K) == avg_trials(linear, pi, oo)",
        "diff(moment(beta, 1), g) == 0",
        "diff(trials(linear, beta, K), g) == 0",
    ],
)
def test_what_may_be_false_or_undefined_is_not_proved(that):
    with pytest.raises(Undecided):
        proofs(that)


def test_sums_over_time_are_exchanged_and_never_left_to_diverge():
    f, n, m, s = Symbol([TIME, STATE]), fresh(TIME), fresh(TIME), fresh(STATE)
    assert f(n, s).summed(n).summed(s) == f(m, s).summed(s).summed(m)
    whole = f(n, s).summed(n)
    assert whole * whole == (f(n, s) * f(m, s)).summed(n, m) != (f(n, s) * f(n, s)).summed(n)
    with pytest.raises(Undecided, match="diverges"):
        constant(1).summed(n)


def test_an_identity_that_needs_a_positive_factor_is_proved_in_one_part():
    rows = "all(prob(markov(beta), s, a) == prob(beta, s, a) for s, a in pairs if mu(beta, s) > 0)"
    for _, theorem in proofs(rows):
        assert len([*combinations_in(theorem.proof)]) == 1
    with pytest.raises(Undecided):
        proofs("all(c(s) == 0 for s in states if mu(beta, s)*c(s) == 0 and mu(beta, s) >= 0)")


@pytest.mark.parametrize(
    ("term", "advice"),
    [("gain(beta)", "but not prove it: gain is outside"), ("moment(beta, 1)", "a longer limit")],
)
def test_a_longer_limit_is_advised_only_if_it_may_give_a_proof(term, advice):
    problem = build({**CASE, "claims": [{"that": f"{term} == {term}"}]})
    assert advice in when_out_of_time(problem, problem.claims[0])
