"""Lemmas, vacuous hypotheses, and claims on written MDPs that fall back on the general prover."""

import pytest
from helpers import as_data, decision, outcome
from test_counterexamples import GENERAL

from occproof.claims.theorems import theorems
from occproof.errors import InputError, Undecided
from occproof.formats.case import build
from occproof.search.abstraction import generalised
from occproof.search.deciding import decide

UNIT = "all(0 <= reward(s, a) <= 1 for s, a in pairs)"


def last(*claims):
    problem = build({**as_data(GENERAL), "claims": list(claims)})
    return decide(problem, problem.claims[-1])


def test_a_lemma_that_is_false_is_no_hypothesis():
    found = last({"name": "L", "that": "value(b) >= 1"}, {"that": "value(b) >= 0", "using": ["L"]})
    assert (found.word, found.reason) == ("undecided", "it uses “L”, which was not proved")


def test_a_lemma_needs_its_assumptions():
    lemma = {"name": "L", "that": "value(b) >= 0", "assume": [UNIT]}
    found = last(lemma, {"that": "value(b) >= -1", "using": ["L"]})
    assert found.word == "undecided"
    assert "which assumes all(0 <= reward(s, a) <= 1 for s, a in pairs)" in found.reason
    renamed = "all(0 <= reward(x, y) <= 1/2 for x, y in pairs)"
    assert (
        last(lemma, {"that": "value(b) >= -1", "using": ["L"], "assume": [renamed]}).word
        == "proved"
    )


def test_contradictory_assumptions_prove_nothing():
    with pytest.raises(InputError, match="nothing would be proved"):
        decision(GENERAL, "value(b) >= 1", UNIT, "value(b) < 0")


def test_assumptions_with_no_known_instance_prove_nothing():
    found = decision(GENERAL, "mu(b) >= 1", "sum(1 for s in states) > 1000")
    assert found.word == "undecided"
    assert "no instance" in found.reason


def test_undecided_names_what_lies_outside_the_fragment():
    assert "outside the fragment: ends(b)" in decision(GENERAL, "ends(b) <= 1").reason


RAGGED = """
[parameters]
gamma = "[0, 1)"
p = "[0, 1]"
r = "[-1, 2]"

[mdp]
discount = "gamma"
start = "u"
transitions = { u = { left = { u = "p", v = "1 - p" }, right = "v" }, v.rest = "v" }
rewards = { u.left = "r", v.rest = 1 }

[policies]
b.play = "left"
late.phases = [{ steps = 2, play = "left" }, { play = "right" }]
any.any = "stationary"
pure.any = "deterministic"

[variants]
cut.transitions.v.rest = "end"
"""


def follows_in_general(that):
    problem = build({**as_data(RAGGED), "claims": [{"that": that}]})
    reading = generalised(problem, problem.claims[0])
    try:
        return bool(reading and theorems([reading], 0))
    except Undecided:
        return False


@pytest.mark.parametrize(
    "that",
    [
        "value(late) <= best_value()",
        "-1/(1 - gamma) <= value(late) <= 2/(1 - gamma)",
        "mu(late) == 1/(1 - gamma)",
    ],
)
def test_a_written_claim_is_an_instance_of_a_theorem(that):
    assert follows_in_general(that)


@pytest.mark.parametrize(
    "that",
    [
        "value(late) <= 1/(1 - gamma)",
        "value(late) >= 0",
        "mu(late @ cut) == 1/(1 - gamma)",
        "value(late @ cut) == value(late)",
        # These hold wherever each state offers every action.
        "all(sum(1 for a in actions(s)) == sum(1 for a in actions) for s in states) and mu(b) >= 0",
        "all(prob(uniform, s, a)*sum(1 for c in actions) == 1 for s, a in pairs)",
        "diff(value(b), p) == 0",
    ],
)
def test_what_is_false_of_the_written_mdp_is_no_instance(that):
    assert outcome(RAGGED, that) == "false"
    assert not follows_in_general(that)


def test_padding_is_cited():
    assert "padding" in decision(RAGGED, "value(any) <= best_value()").relies_on


def test_the_entries_of_a_small_policy_become_parameters():
    # From u, a policy that always plays left reaches v unless p = 1, and the other at once.
    assert outcome(RAGGED, "reach(pure, v) == 1", "p < 1") == "proved"
    assert outcome(RAGGED, "reach(any, v) == 1") == "false"
