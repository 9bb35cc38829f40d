"""Policies that are made from formulas, where the MDP or a policy in the formula is free."""

from contextlib import suppress
from unittest import mock

import pytest
from helpers import decision

from occproof import limits
from occproof.claims.theorems import Reading, theorems
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.formats.toml import parse_toml
from occproof.search.abstraction import generalised
from occproof.search.counterexamples import Search

POLICIES = """
[parameters]
gamma = "[0, 1)"
theta = "[-1, 1]"
"c(s, a)" = "real"
"u(s, a)" = "[0, 1]"
[variants]
hat.rewards = "any"
[policies]
old.any = "stationary"
new.greedy = "Q(old, s, a)"
top.greedy = "c(s, a)"
tilt.greedy = "theta*reward(s, a)"
kink.weights = "exp(max(theta, 0)*reward(s, a))"
pole.greedy = "1/u(s, a)"
signed.weights = "c(s, a)"
plain.weights = "u(s, a)"
soft.weights = "exp(theta*c(s, a))"
natural.weights = "prob(old, s, a)*exp(Q(old, s, a))"
blend.weights = "(1 - theta)*prob(old, s, a) + theta*prob(new, s, a)"
after.greedy = "prob(signed, s, a)"
never.mix = { signed = 0, old = 1 }
late.phases = [{ steps = 1, follow = "old" }, { follow = "signed" }]
"""
ANY = f'mdp = {{ kind = "any", discount = "gamma" }}\n{POLICIES}'
RAGGED = f"""
[mdp]
discount = "gamma"
start = "x"
transitions = {{ x = {{ l = "y", r = "end" }}, y = {{ l = "x", m = "y" }} }}
rewards = {{ x.r = 1, y.m = 2 }}
{POLICIES}"""

FEW = 300
"""A false claim takes all the lines that it is given."""
POSITIVE_SUM = "all(sum(c(s, a) for a in actions(s)) > 0 for s in states)"
SHARE = "all(prob(P, s, a) == W/sum(W for a in actions(s)) for s, a in pairs)"


def share(policy, weight):
    return SHARE.replace("P", policy).replace("W", weight)


def read(case, that, assume):
    problem = build({**parse_toml(case), "claims": [{"that": that, "assume": assume}]})
    return problem, problem.claims[0]


def is_proved(problem, claim, lines=limits.PROOF_LINES):
    """Return whether the relations prove it. No counterexample is looked for first."""
    for reading in filter(None, [generalised(problem, claim), Reading(problem, claim)]):
        with suppress(Undecided), mock.patch.object(limits, "PROOF_LINES", lines):
            return bool(theorems([reading], 0))
    return False


@pytest.mark.parametrize(
    ("case", "that", "assume"),
    [
        (ANY, "value(new) >= value(old)", []),
        (ANY, "surrogate(blend, old) == theta*surrogate(new, old)", ["theta >= 0"]),
        (ANY, share("plain", "u(s, a)"), ["all(u(s, a) > 0 for s, a in pairs)"]),
        (ANY, share("soft", "exp(theta*c(s, a))"), []),
        (ANY, share("natural", "prob(old, s, a)*exp(Q(old, s, a))"), []),
        (ANY, "all(prob(soft, s, a) > 0 for s, a in pairs)", []),
        (ANY, "all(diff(prob(top, s, a), theta) == 0 for s, a in pairs)", []),
        (
            ANY,
            "all(diff(prob(soft, s, a), theta) == prob(soft, s, a)*(c(s, a)"
            " - sum(prob(soft, s, b)*c(s, b) for b in actions)) for s, a in pairs)",
            [],
        ),
        (RAGGED, "surrogate(new, old) >= 0", []),
        (RAGGED, "prob(blend, x, l) >= (1 - theta)*prob(old, x, l)", ["theta >= 0"]),
    ],
    ids=lambda x: {ANY: "any", RAGGED: "ragged"}.get(str(x)),
)
def test_what_follows_from_the_definitions_is_proved(case, that, assume):
    assert is_proved(*read(case, that, assume))


def test_a_verdict_names_the_rule():
    assert "formula-policy" in decision(ANY, "value(new) >= value(old)").relies_on


@pytest.mark.parametrize(
    ("case", "that", "assume", "cause"),
    [
        (ANY, "value(new) > value(old)", [], "false"),
        (ANY, "value(new @ hat) >= value(old @ hat)", [], "false"),
        (ANY, "all(prob(top, s, a)^2 == prob(top, s, a) for s, a in pairs)", [], "false"),
        (ANY, "all(prob(natural, s, a) > 0 for s, a in pairs)", [], "false"),
        # The relation of weights must not vouch for their signs.
        (ANY, "mu(signed) >= 0", [POSITIVE_SUM], "undefined"),
        (ANY, "mu(plain) >= 0", [], "undefined"),
        (ANY, "mu(pole) >= 0", [], "undefined"),
        (ANY, "mu(after) >= 0", [], "undefined"),
        (ANY, "mu(never) >= 0", [], "undefined"),
        (ANY, "mu(markov(signed)) >= 0", [], "undefined"),
        (RAGGED, "mu(blend) >= 0", [], "undefined"),
        (RAGGED, "all(prob(new, s, a) > 0 for s, a in pairs)", [], "false"),
    ],
    ids=lambda x: {ANY: "any", RAGGED: "ragged"}.get(str(x)),
)
def test_a_near_miss_is_refuted_and_has_no_proof(case, that, assume, cause):
    problem, claim = read(case, that, assume)
    assert not is_proved(problem, claim, FEW)
    search = Search(problem, claim, shrinks=False)
    assert (search.run(0) or search.undefined[0]).cause == cause


@pytest.mark.parametrize(
    ("case", "that", "assume"),
    [
        (ANY, "mu(late) >= 0", []),
        (ANY, "all(diff(prob(tilt, s, a), theta) == 0 for s, a in pairs)", []),
        (ANY, "all(diff(prob(kink, s, a), theta) == 0 for s, a in pairs)", []),
        (ANY, "defined(diff(value(blend), theta))", ["theta >= 0"]),
        (RAGGED, "mu(never) >= 0", []),
        (RAGGED, "mu(late) >= 0", []),
    ],
    ids=lambda x: {ANY: "any", RAGGED: "ragged"}.get(str(x)),
)
def test_what_may_be_undefined_has_no_proof(case, that, assume):
    assert not is_proved(*read(case, that, assume), FEW)
