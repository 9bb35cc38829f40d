"""Each theorem of the two papers that speaks of finite MDPs, on random instances."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import occproof as op
from occproof.testing import mdps, policies, stationary_policies

DISCOUNTED = {"discounts": ["0", "1/2", "9/10"]}

FIRST_PAPER = {
    "Theorem 1": (DISCOUNTED, "equivalent(pi, markov(pi))"),
    "Theorem 2": ({}, "0 <= mu(pi, s0, a0) <= mu(pi, s0) <= mu(pi)"),
    "Theorem 3, Corollary 1": ({}, "not sigma_finite(pi) or equivalent(pi, markov(pi))"),
    "Lemma 1, Proposition 1": ({}, "not finite(pi) or value(pi) == value(markov(pi))"),
    "Proposition 3": (DISCOUNTED, "tv_mu(markov(markov(pi)), markov(pi)) == 0"),
    "Proposition 4": ({"discounts": ["1/2", "1"]}, "not finite(pi) or covers(markov(pi), pi)"),
    "Proposition 5": ({}, "not always_finite() or finite(pi)"),
    "Proposition 6": ({}, "conserves(pi)"),
}
SECOND_PAPER = {
    "Remark 3.1": "trials(linear, pi, 2) == trials(linear, pi, oo)",
    "Remark 3.1, average": "avg_trials(linear, pi, 2) == avg_trials(linear, pi, oo)",
    "Remark 3.2": "trials(cubic, pi, 2) >= trials(cubic, pi, oo)",
    "Remark 3.2, average": "avg_trials(cubic, pi, 2) >= avg_trials(cubic, pi, oo)",
    "Remarks B.2 and B.4": "convex(h, 1) and convex(squares, 2)",
    "Theorem 4.2": "trials(squares, b, 3) - trials(squares, b, oo) >= d_var(b)/3",
    "Theorem 4.3": "deviation(linear, pi, 1, 2, sqrt(2 * size * log(4/0.9)) + 2*g^2) <= 0.9",
    "Theorem 4.4": "not unichain() or avg_trials(cubic, b, 1) == avg_trials(cubic, b, oo)",
    "Theorem 4.6": "avg_trials(h, b, 2) - avg_trials(h, b, oo) >= avg_var(b)/4",
}


def proved(mdp, data, that, **more):
    own = {"pi": data.draw(policies(mdp)), "b": data.draw(stationary_policies(mdp))}
    case = op.Case(mdp, own, [that], **more)
    assert case.check()[0].verdict is op.Verdict.PROVED, case.to_toml()


@pytest.mark.parametrize("name", FIRST_PAPER)
@given(st.data())
def test_the_first_paper(name, data):
    options, that = FIRST_PAPER[name]
    proved(data.draw(mdps(**options)), data, that)


@pytest.mark.parametrize("name", SECOND_PAPER)
@settings(max_examples=20)
@given(st.data())
def test_the_second_paper(name, data):
    g = data.draw(st.sampled_from(["1/2", "9/10"]))
    mdp = data.draw(mdps(discounts=[g], ending=False, max_states=3))
    utilities = {
        "linear": "d[s0, a0]",
        "cubic": "d[s0, a0]^3",
        "squares": " + ".join(f"d[{s}, {a}]^2" for s, a in mdp.pairs),
        "h": "negentropy",
    }
    proved(
        mdp,
        data,
        SECOND_PAPER[name],
        utilities=utilities,
        parameters={"g": g, "size": len(mdp.pairs)},
    )
