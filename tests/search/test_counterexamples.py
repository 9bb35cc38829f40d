"""A false claim about every MDP or policy gets a small written case, which refutes it by itself."""

import tomllib

import pytest
from helpers import decision

import occproof as op
from occproof.search import judges

GENERAL = """
[parameters]
gamma = "[0, 1)"
unused = "[0, 1]"
"phi(s)" = "[1, 2]"
"k(s, a)" = "integer >= 0"

[mdp]
kind = "any"
discount = "gamma"

[policies]
pi.any = "history"
b.any = "stationary"
c.any = "deterministic"
both.mix = { b = "1/2", "markov(pi)" = "1/2" }

[variants]
hat.transitions = "any"
moved.start = "any"
paid.rewards = "any"
twice.rewards = "2*reward(s, a)"
"""

WRITTEN = """
[parameters]
p = "[0, 1]"
"bonus(s)" = "[0, 1]"

[mdp]
discount = "1/2"
start = "s"
transitions.s.stay = "s"
transitions.s.go = [{ next = "t", reward = 2, prob = "p" }, { next = "end", prob = "1 - p" }]
transitions.t.back = "s"

[policies]
pi.any = "history"
b.any = "stationary"
late.phases = [{ steps = 1, play = "stay" }, { follow = "b" }]

[variants]
hat.transitions = "any"
"""


def confirmed(case, that, *assume):
    """Return the data of the counterexample, after checking it as a user would."""
    found = decision(case, that, *assume)
    assert found.cause == "false"
    [again] = op.api.case.from_text(found.counterexample).check()
    assert (again.that, again.cause, again.status) == (that, "false", "ok")
    assert again.counterexample is None
    return tomllib.loads(found.counterexample)


# Each least size is found by hand.
@pytest.mark.parametrize(
    ("that", "states", "actions"),
    [
        ("value(b) >= 0", 1, 1),
        ("value(b) == best_value()", 1, 2),
        ("value(b) == value(b @ hat)", 1, 1),
        ("value(b) == value(b @ moved)", 2, 1),
        ("value(b) <= value(b @ paid)", 1, 1),
        ("value(pi @ twice) == 2*value(pi)", 1, 2),
        ("value(both) == value(b)", 1, 2),
        ("all(prob(c, s, a) > 0 for s, a in pairs)", 1, 2),
        ("all(phi(s) == phi(t) for s in states for t in states)", 2, 1),
        ("all(k(s, a) <= 2 for s, a in pairs)", 1, 1),
        ("sum(1 for s in states) < 7", 7, 1),
        ("d_var(b) == 0", 1, 2),
    ],
)
def test_a_counterexample_has_the_least_size(that, states, actions):
    table = confirmed(GENERAL, that)["mdp"]["transitions"]
    assert len(table) * len(table["s1"]) <= states * actions


def test_it_holds_only_what_the_claim_uses():
    found = confirmed(GENERAL, "value(b) == value(b @ hat)")
    assert [[*found[key]] for key in ("parameters", "policies", "variants")] == [
        ["gamma"],
        ["b"],
        ["hat"],
    ]


def test_a_function_stays_in_its_range():
    found = confirmed(GENERAL, "all(phi(s) < 2 for s in states)")
    assert found["define"] == {"phi(w)": "2"}


def test_its_labels_are_none_of_the_users_names():
    case = GENERAL.replace("unused", "s1")
    found = confirmed(case, "sum(mu(b, a1) for a1 in states) > s1")
    assert not {"s1", "a1"} & {*found["mdp"]["transitions"], found["mdp"]["start"]}


def test_descent_finds_what_no_corner_shows():
    # With one state that lasts with chance x, μ = 1/(1 - γx). That needs γx near 0.8634.
    confirmed(GENERAL, "not 7.32 < mu(b) < 7.33")


@pytest.mark.parametrize(
    "that",
    [
        "value(pi) < 8/7",  # Always going is worth 2/(1 - 1/4) = 8/3 at p = 1.
        "value(b @ hat) <= best_value()",
        "value(late) == value(b)",
        "mu(b, t) <= bonus(t)",
    ],
)
def test_on_a_written_mdp(that):
    assert confirmed(WRITTEN, that)["mdp"]["start"] == "s"


def test_a_smooth_policy_with_an_unbounded_parameter():
    case = GENERAL.replace('unused = "[0, 1]"', 'theta = "real"').replace(
        'b.any = "stationary"', 'b = { any = "stationary", smooth_in = "theta" }'
    )
    assert "theta" in str(confirmed(case, "diff(value(b), theta) >= 0")["policies"])


def test_false_goes_before_undefined():
    that = "all(prob(markov(pi), s, a) > 0 for s, a in pairs)"
    assert decision(GENERAL, that).cause == "false"


def test_floats_refute_nothing_by_themselves(monkeypatch):
    monkeypatch.setattr(judges, "_scores", lambda *_: 1.0)
    assert decision(GENERAL, "mu(pi) <= 1/(1 - gamma)").verdict is op.Verdict.PROVED


def test_a_parameter_may_be_a_root_that_has_no_radicals():
    # The claim is false, but no case file can hold the root.
    found = decision(GENERAL, "value(pi) <= unused", "unused^5 + unused == 1")
    assert "no small counterexample was found" in found.reason
