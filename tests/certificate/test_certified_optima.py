"""Optima are certified, and a certificate of a wrong one is rejected."""

import copy
from functools import cache

import pytest
import tomli_w
from helpers import at_point
from small_mdps import drawn

from occproof.api.case import from_text
from occproof.certificate import checker

MINE = """
[mdp]
discount = 1
start = "pit"
transitions.pit = { dig = { pit = "1/2", end = "1/2" }, rest = "pit", leave = "end" }
rewards.pit = { dig = 3, rest = 0, leave = 1 }
[variants]
paid.rewards.pit.rest = 1
[[claims]]
that = "sup(value(P) for P in policies if mu(P, pit, dig) <= 1) == 7/2"
[[claims]]
that = "sup(value(P) for P in deterministic if mu(P, pit, dig) <= 1) == 1"
[[claims]]
that = "sup(gain(P @ paid) for P in policies if ends(P @ paid) > 1/2) == 1/2"
[[claims]]
that = "sup(value(P) for P in policies if mu(P, pit, dig) > 2) == -oo"
[[claims]]
that = "sup(value(P @ paid) for P in policies if ends(P @ paid) == 1) == oo"
"""


@cache
def good():
    certificate = from_text(MINE).certify()
    assert len(certificate["claims"]) == 5
    return certificate


def witness(certificate, claim, kind):
    found = certificate["claims"][claim]["point"]["witnesses"]
    return next(x for x in found if x["kind"] == kind)


def restated(claim, old, new):
    def spoil(certificate):
        own = certificate["claims"][claim]
        assert old in own["that"]
        own["that"] = own["that"].replace(old, new)

    return spoil


def no_bound_and_no_policy(certificate):
    certificate["claims"][3]["that"] = "sup(value(P) for P in policies) == -oo"
    witness(certificate, 3, "bound").update(prices=["0"], values=["0"])


FAULTS = [
    ("bound", lambda c: witness(c, 0, "bound").update(values=["0"])),
    ("bound", lambda c: witness(c, 0, "bound").update(prices=["1", "-1"])),
    ("bound", lambda c: witness(c, 2, "bound").update(prices=["1", "0"], values=["1/2"])),
    ("bound", restated(3, "> 2", ">= 2")),
    ("bound", no_bound_and_no_policy),
    ("optimum", lambda c: witness(c, 0, "bound").update(prices=["1", "0"], values=["6"])),
    ("optimum", restated(0, "policies", "deterministic")),
    ("optimum", restated(2, "policies", "stationary")),
    ("optimum", lambda c: witness(c, 1, "branch").update(state="end")),
    ("loop", lambda c: witness(c, 4, "optimum").update(loop=[["pit", "dig", "1"]])),
    ("loop", restated(4, "== 1)", "== 1 and mu(P @ paid, pit, rest) <= 9)")),
    ("scope", restated(0, "sup(value(P)", "sup(value(P)^1")),
]


@pytest.mark.parametrize(("rule", "spoil"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_each_rule_rejects_its_fault(rule, spoil):
    assert "valid" in [*checker.check(good())][-1]
    spoil(certificate := copy.deepcopy(good()))
    with pytest.raises(checker.Rejected, match=f"^{rule}: "):
        list(checker.check(certificate))


TERMS = [
    "sup(value(P) for P in policies if ends(P) >= 1/2)",
    "inf(gain(P) - reach(P, s1) for P in policies)",
    "sup(value(P) for P in deterministic if reach(P, s1) <= 1/2)",
    "inf(ends(P) for P in stationary)",
    "best_value(s1)",
]


@pytest.mark.parametrize("seed", range(10))
def test_random_optima_are_certified(seed):
    data = drawn(seed, rewards=(-2, -1, 0, 0)).data()
    values = [str(at_point(data)(term)).replace("inf", "oo") for term in TERMS]
    claims = [{"that": f"{term} == {x}"} for term, x in zip(TERMS, values, strict=True)]
    certificate = from_text(tomli_w.dumps(data | {"claims": claims})).certify()
    assert [x for x in certificate["not covered"] if x["kind"] == "claim"] == []
    assert "Claims established: 5." in [*checker.check(certificate)][-1]
