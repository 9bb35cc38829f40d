"""Values, optima, derivatives, sums over states, abbreviations and variants."""

from fractions import Fraction as F
from itertools import product

import pytest
from helpers import at_point, decision, outcome
from hypothesis import given
from oracle import Oracle
from strategies import cases

import occproof as op

TREE = """
[parameters]
gamma = "[0, 1]"
x = "[0, 1]"
n = "integer >= 0"
half = "x / 2"

[mdp]
discount = "gamma"
start = "seed"
transitions = { seed = { sell = "end", grow = "tree" }, tree.sell = "end" }
rewards = { seed.sell = 1, tree.sell = 3 }

[policies]
pi.play.seed = { grow = "x", sell = "1 - x" }
late.phases = [{ steps = 1, play = "sell" }, { play.seed = "grow" }]

[variants.frost]
transitions.seed.grow = { tree = "1/2", end = "1/2" }

[variants.grown]
start = "tree"

[define]
"W(s)" = "5 if s == seed else 7"
"upto(t)" = "sum(t * i, i, 1, 3)"
"""


@given(cases(["0", "1/2"]))
def test_values_against_the_oracle(data):
    ask = at_point(data)
    for s in data["mdp"]["transitions"]:
        _, value = Oracle({**data, "mdp": {**data["mdp"], "start": s}}).unrolled("pi", 16)
        assert abs(ask(f"V(pi, {s})") - value) <= F(1, 2**14)


@given(cases(["1/2", "1"]))
def test_the_best_value_against_every_deterministic_policy(decided, data):
    states = list(data["mdp"]["transitions"])
    rules = [dict(zip(states, own, strict=True)) for own in product("ab", repeat=len(states))]
    ask = at_point({**data, "policies": {f"p{i}": {"play": x} for i, x in enumerate(rules)}})
    values = [ask(f"value(p{i})") for i in range(len(rules))]
    try:
        best = ask("best_value()")
    except op.Undecided:
        assert data["mdp"]["discount"] == "1"
        decided.append(False)
    else:
        decided.append(True)
        assert best == max(x for x in values if x is not None)


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("best_value() == max(1, 3*gamma)", "proved"),
        ("best_value() == 3*gamma", "false"),
        ("not optimal(pi) or x == 0 or x == 1 or gamma == 1/3", "proved"),
        ("Q(pi, seed, grow) == 3*gamma and V(late, seed) == 1", "proved"),
        ("diff(value(pi), x) == 3*gamma - 1", "proved"),
        ("diff(half^2, x) == half", "proved"),
        ("diff(best_value(), gamma) >= 0", "undefined"),
        ("gamma == 1/3 or diff(best_value(), gamma) >= 0", "proved"),
        ("diff(abs(x - 1/2)^2, x) == 2*x - 1", "proved"),
        ("diff(1 if x > 1/2 else 0, x) == 0", "undefined"),
        ("diff(sqrt(x), x) > 0", "undefined"),
        ("diff(exp(2*x), x) == 2*exp(x)^2", "proved"),
        ("(x/x if x > 0 else 1) == 1", "proved"),
        ("defined(1/x)", "false"),
        ("defined(prob(markov(pi), tree, sell)) or x*gamma == 0", "proved"),
        ("all(mu(pi, s) <= 1 for s in states)", "proved"),
        ("any(mu(pi, s, a) == 0 for s, a in pairs)", "false"),
        ("sum(1 for s in states for a in actions(s) if a != grow) == 2", "proved"),
        ("min(V(pi, s) for s in states if V(pi, s) > 2) >= 2", "proved"),
        ("W(seed) + sum(W(s) for s in states) == 17", "proved"),
        ("sum(upto(i), i, 1, 2) == 18", "proved"),
        ("value(pi @ frost) == 1 - x + 3*gamma*x/2", "proved"),
        ("best_value() @ frost == best_value()", "false"),
        ("mu(pi @ grown, seed) == 0", "proved"),
        ("equivalent(pi, pi @ frost)", "false"),
    ],
)
def test_verdicts_worked_by_hand(that, expected):
    assert outcome(TREE, that) == expected


def test_a_refuted_all_names_its_pair():
    found = decision(TREE, "all(reward(s, a) < 3 for s, a in pairs)")
    assert "s = tree, a = sell" in found.reason


def test_assumptions_may_use_terms():
    assert outcome(TREE, "x <= 1/3", "mu(pi, seed, grow) <= mu(pi, seed, sell) / 2") == "proved"


@pytest.mark.parametrize(
    ("more", "that", "words"),
    [
        ('f = "g"\ng = "f + 1"', "f == 1", "in a circle"),
        ("", "diff(value(pi), n) == 0", "real parameter"),
        ("", "Q(late, seed, sell) == 1", "stationary"),
        ("", "value(pi @ forst) == 1", "Did you mean 'frost'"),
        ("", "sum(1 for s in pairs) == 3", "takes 2 name"),
        ("", "all(s != sede for s in states)", "Did you mean 'seed'"),
    ],
)
def test_bad_theory(more, that, words):
    with pytest.raises(op.InputError, match=words):
        decision(TREE + more, that)


def test_eval_says_where_each_policy_is_optimal(saved):
    lines = str(op.load(saved(TREE)).eval("best_value()")).splitlines()
    assert [line for line in lines if "3*gamma" in line and "grow at seed" in line]
    assert [line for line in lines if line.startswith("1 ") and "sell at seed" in line]


def test_a_utility_is_read_in_the_mdp_of_its_policy():
    case = TREE + '[utilities]\nf = "trans(seed, grow, tree) + 0 * d[seed]"'
    assert outcome(case, "trials(f, pi @ frost, oo) == 1/2", "gamma < 1") == "proved"


def test_a_markov_policy_in_a_variant_may_be_asked_about():
    assert outcome(TREE, "defined(markov(pi) @ frost)") == "proved"


@pytest.mark.parametrize("reference", ["uniform @ hat", "markov(uniform @ hat)"])
def test_a_divergence_from_an_occupancy_in_a_variant(reference):
    # d is (1/2, 1/2) here, and (2/3, 1/3) in the variant.
    case = {
        "mdp": {"discount": "1/2", "start": "s", "transitions": {"s": {"a": "u"}, "u": {"a": "u"}}},
        "variants": {"hat": {"discount": "1/3"}},
        "utilities": {"f": f"kl({reference})"},
    }
    assert outcome(case, "trials(f, uniform, oo) == log(9/8) / 2") == "proved"
    assert outcome(case, "trials(f, uniform @ hat, oo) == 0") == "proved"


def test_a_surrogate_across_two_named_variants_is_not_guessed():
    assert outcome(TREE, "surrogate(pi @ grown, uniform @ frost) @ frost > -9") == "undecided"


def test_an_entropy_with_no_closed_form_names_its_variant():
    mdp = op.MDP({"s": {"a": "s", "b": "s"}}, start="s", discount="1/2")
    case = op.Case(mdp, utilities={"e": "negentropy"}, variants={"hat": {"discount": "1/3"}})
    assert str(case.eval("trials(e, uniform @ hat, 3)")).startswith("negentropy(uniform @ hat, 3)")
