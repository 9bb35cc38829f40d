"""A verdict names the rules that it used, whatever was decided before it."""

import pytest
from helpers import UNDECIDED, as_data, decision

from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.formats.case import build
from occproof.search.deciding import decide

STOP = """
parameters = { p = "(0, 1)", x = "real", n = "integer >= 1" }
mdp = { discount = "1/2", start = "s", transitions.s = { a = "s", b = "end" }, rewards.s.a = 1 }

[policies]
late.phases = [{ steps = "n", play = "a" }, { play = "b" }]
fading = { clock = "t", play.s = { a = "1 - 1/(t + 2)", b = "1/(t + 2)" } }
"""
TWO = """
[mdp]
discount = "1/2"
start = "s"
transitions.s = { a = { s = "3/4", u = "1/4" }, b = { s = "1/3", u = "2/3" } }
transitions.u = { a = { s = "1/2", u = "1/2" }, b = { s = "1/5", u = "4/5" } }

[policies.epochs]
repeat = "k"
phases = [{ steps = "2^k", play = "a" }, { steps = "2^k", play = "b" }]
"""
ENDLESS = TWO.replace('discount = "1/2"', "discount = 1")
UTILITIES = f"""
parameters.K = "integer >= 1"
utilities = {{ h = "negentropy", square = "d[s]^2" }}
{TWO}
"""
UNSEEN = """
policies.pi.play = { s = "b", u = "a" }

[mdp]
discount = "1/2"
start = "s"
transitions = { s = { a = "u", b = "end" }, u = { a = "end", b = "end" } }
"""
WALK = """
mdp = { kind = "walk", discount = 1, start = 0, moves = { up = 1, down = -1 } }
policies.pi.play."*" = { up = "2/3", down = "1/3" }
"""
INTERVAL = """
policies.pi.phases = [{ steps = 1, play = "1/2" }, { play = "uniform" }]
policies.same.play = "uniform"

[mdp]
kind = "interval"
discount = "1/2"
states = "[0, 1]"
actions = "[0, 1]"
start = 0
next = "a"
"""

# Each claim is true, and could not be proved here without the rules beside it.
USES = {
    STOP: {
        "x^4 + 1 > x": "z3",
        "log(2) < 7/10": "arb",
        "log(1 + p) < p": "z3 elementary-bounds",
        "log(p) < 0": "elementary-bounds",
        "p^n < 1": "elementary-bounds",
        "sum(1/t, t, 1, oo) == oo": "gauss-test",
        "sum(1/(t*2^t), t, 1, oo) == log(2)": "logarithmic-series",
        "sum(1/t^2, t, 1, oo) < 1.7": "arb series-tail",
        "limit(x/exp(x), x, oo) == 0": "expansions",
        "sup(p*(1 - p) for p) == 1/4": "critical-points",
        "radius([[0, p], [-p, 0]]) < 1": "dominant-root",
        "variance(uniform) > 0": "return-moments",
        "variance(uniform, uniform) < oo": "return-moments",
        "mu(uniform) == 4/3": "unique-flow",
        "mu(late, s, a) == 2 - 2/2^n": "spectral-radius",
        "best_value() == 2": "bellman-bound",
        "ends(uniform) == 1": "total-mass",
        "mu(fading) == 2*log(2)": "logarithmic-series",
    },
    TWO: {
        "mu(epochs, s, a) > 1": "arb occupancy-tail",
        "mu(epochs, u, b) > 0": "occupancy-sign",
        "equivalent(epochs, markov(epochs))": "flow-equation unique-flow",
    },
    ENDLESS: {
        "mu(uniform, u) == oo": "recurrence scipy",
        "realizable(uniform)": "realizing-policy",
        "not always_finite()": "end-components",
        "mu(epochs, s, a) == oo": "growing-phases",
        "share_inf(epochs, s, a) < share_sup(epochs, s, a)": "growing-phases shares-at-phase-ends",
    },
    UTILITIES: {
        "trials(h, uniform, K) >= trials(h, uniform, oo)": "jensen",
        "trials(h, uniform, 1) < -1/2": "arb chebyshev-series",
        "d_var(uniform, s) > 0": "unique-flow",
        "convex(h, 2)": "entropy-convexity",
        "convex(square, 0)": "hessian-test",
    },
    UNSEEN: {"V(markov(pi), u) == 0": "missing-rows"},
    WALK: {
        "mu(pi, 0) == 3": "least-solution",
        "mu(pi) == oo": "total-mass",
        "equivalent(pi, markov(pi))": "own-markov-policy",
    },
    INTERVAL: {
        "equivalent(pi, markov(pi))": "no-invariant-mass",
        "equivalent(same, markov(same))": "own-markov-policy",
    },
}
NAMES = ["stop", "two", "endless", "utilities", "unseen", "walk", "interval"]


def in_turn(case, claims):
    """Decide the claims on one problem, so that each meets the caches of those before it."""
    problem = build({**as_data(case), "claims": [{"that": that} for that in claims]})
    return [decide(problem, claim) for claim in problem.claims]


@pytest.mark.parametrize("case", USES, ids=NAMES)
def test_a_rule_is_named_alone_and_again_and_after_other_claims(case):
    claims = list(USES[case])
    alone = {that: decision(case, that) for that in claims}
    for that, found in alone.items():
        assert found.verdict.value == "proved", that
        assert set(USES[case][that].split()) <= set(found.relies_on), that
    for order in (claims * 2, claims[::-1]):
        for that, found in zip(order, in_turn(case, order), strict=True):
            assert found.verdict.value == "proved", that
            assert set(USES[case][that].split()) <= set(found.relies_on), that


@pytest.mark.parametrize(
    ("case", "that"),
    [(case, that) for case in USES for that in USES[case]],
    ids=lambda x: x if "\n" not in x else NAMES[list(USES).index(x)],
)
def test_a_cached_result_keeps_every_rule(case, that):
    first, second = in_turn(case, [that, that])
    assert first.relies_on == second.relies_on


def test_a_claim_does_not_inherit_the_rules_of_others():
    *_, last = in_turn(STOP, [*USES[STOP], "p < 1 and sum(t, t, 1, n) == n*(n + 1)/2"])
    assert (last.verdict.value, last.relies_on) == ("proved", ())


def test_a_claim_does_not_inherit_the_rules_of_another_claims_assumptions():
    claims = [
        {"that": "p > 0", "assume": ["x^4 + 1 > x", "p < log(2)"]},
        {"that": "mu(uniform) > 1"},
    ]
    problem = build({**as_data(STOP), "claims": claims})
    assert decide(problem, problem.claims[1]).relies_on == ("unique-flow",)


def test_the_region_and_the_validity_of_the_model_count_for_every_claim_that_needs_them():
    narrowed = {**as_data(STOP), "assume": ["x^4 + 1 <= x or p < 1/2"]}
    assert ["z3" in found.relies_on for found in in_turn(narrowed, ["p < 1/2"] * 2)] == [True] * 2
    rule = {"s": {"a": "p - log(1 + p)", "b": "1 - p + log(1 + p)"}}
    case = {**as_data(STOP), "policies": {"pi": {"play": rule}}}
    assert "z3" in decision(case, "prob(pi, s, a) + prob(pi, s, b) == 1").relies_on
    assert decision(case, "p < 1").relies_on == ()


@pytest.mark.parametrize(
    ("that", "rules"),
    [
        ("x^4 + 1 > x and 7*x != 3", ()),  # z3 proves the first part, which the witness redoes.
        ("log(2) > 7/10", ("arb",)),
        ("log(1 + p) < p and 7*n != 700", ("arb",)),
        ("mu(late, s, a) < 2 - 1/2^20", ("unique-flow",)),  # A witness has no symbolic length.
        ("x^4 + 1 > x and 1/(7*x - 3) != 0", ()),
    ],
)
def test_a_refutation_names_only_what_confirms_its_witness(that, rules):
    for found in in_turn(STOP, [that, that]):
        assert found.verdict.value == "refuted"
        assert found.relies_on == rules


def test_a_refutation_names_what_puts_its_witness_in_the_region():
    assert "arb" in decision({**as_data(STOP), "assume": ["p < log(2)"]}, "p > 1/2").relies_on
    assert "arb" in decision(STOP, "p > 1/2", "p < log(2)").relies_on


def test_an_undecided_claim_relies_on_nothing():
    found = decision(STOP, f"log(2) < 1 and {UNDECIDED}")
    assert (found.verdict.value, found.relies_on) == ("undecided", ())


def test_a_result_found_while_searching_is_cited_when_it_is_used():
    calls = []

    @trust.cached(1)
    def cited():
        calls.append(trust.cite(Rule.JENSEN))

    def searching():
        with trust.only_searching():
            cited()

    assert trust.traced(searching)[1] == set()
    assert trust.traced(cited)[1] == {Rule.JENSEN}
    assert len(calls) == 1
