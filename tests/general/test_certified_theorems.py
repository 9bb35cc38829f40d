"""Certificates of theorems on every MDP: each rule rejects its fault, and edits do no harm."""

import copy
import json
from functools import cache

import certified
import pytest

from occproof.api.case import from_text
from occproof.api.certificates import require_about
from occproof.certificate import checker, sums
from occproof.certificate.cases import region
from occproof.certificate.leaf import Leaf
from occproof.certificate.steps import Known

CASE = """
parameters = { gamma = "[0, 1)", theta = "(0, 1)", "c(s)" = "[0, 1]" }
mdp = { kind = "any", discount = "gamma", ending = false }
variants = { hat.transitions = "any", twice.rewards = "2*reward(s, a)" }
[policies]
pi.any = "history"
b = { any = "stationary", smooth_in = "theta" }
det.any = "deterministic"
[[claims]]
name = "Mass"
that = "mu(pi) == 1/(1 - gamma)"
[[claims]]
that = "sum(mu(pi, s)*c(s) for s in states) <= 1/(1 - gamma)"
using = ["Mass"]
[[claims]]
that = "value(b @ twice) == 2*value(b)"
[[claims]]
that = "diff(mu(b), theta) == 0"
[[claims]]
that = "value(det @ hat) == value(det)"
expect = "refuted"
[[claims]]
that = "value(pi @ twice) == 2*value(pi)"
expect = "refuted"
"""
MASS, BOUND, TWICE, SLOPE, HAT, READS = range(6)


@cache
def good():
    return json.loads(json.dumps(from_text(CASE).certify()))


def test_a_general_case_is_complete_and_is_about_its_file():
    assert "Claims established: 6." in [*checker.check(good())][-1]
    require_about(from_text(CASE)._problem, good())
    with pytest.raises(checker.Rejected, match=r"^case: "):
        require_about(from_text(CASE.replace("false", "true"))._problem, good())


WRITTEN = """
parameters = { gamma = "[0, 1)", p = "[0, 1]" }
policies = { pi.any = "history" }
[mdp]
discount = "gamma"
start = "x"
transitions = { x = { stay = "x", go = { y = "p", end = "1 - p" } }, y.back = "x" }
"""
GENERAL = """
parameters = { gamma = "[0, 1)", "q(s, a)" = "real" }
mdp = { kind = "any", discount = "gamma" }
policies = { pi.any = "history", b.any = "stationary" }
"""


@pytest.mark.parametrize(
    ("setting", "that", "assume"),
    [
        (WRITTEN, "equivalent(pi, markov(pi)) and mu(pi, y) == gamma*p*mu(pi, x, go)", []),
        (GENERAL, "value(pi) > 0", ["all(reward(s, a) > 0 for s, a in pairs)"]),
        (GENERAL, "value(pi) <= sup(value(p) for p in stationary)", []),
        (
            GENERAL,
            "all(max(q(s, a) for a in actions) <= max(q(t, a) for t, a in pairs) for s in states)",
            [],
        ),
        (
            GENERAL,
            "sum(mu(b, s, a)*q(s, a) for s, a in pairs) >= 0",
            ["all(q(s, a) >= 0 for s, a in pairs if prob(b, s, a) > 0)"],
        ),
    ],
    ids=["listed", "strict", "sup", "two maxima", "conditional"],
)
def test_a_theorem_is_established(setting, that, assume):
    case = from_text(f"{setting}[[claims]]\nthat = {that!r}\nassume = {assume}")
    assert "Claims established: 1." in [*checker.check(json.loads(json.dumps(case.certify())))][-1]


def only(k):
    """Return a copy with one claim, and that claim."""
    certificate = copy.deepcopy(good())
    certificate["claims"] = [certificate["claims"][k]]
    return certificate, certificate["claims"][0]


def instance(claim):
    return claim["point"]["instance"]


def first_row(table):
    return next(iter(table.values()))


def spread(claim):
    own = instance(claim)
    own["actions"].append("other")
    for table in (x[part] for x in own["mdps"].values() for part in x.keys() - {"start"}):
        for row in table.values():
            row["other"] = first_row(row)
    own["policies"]["det"]["play"] = {
        s: {own["actions"][0]: "1/2", "other": "1/2"} for s in own["states"]
    }


FAULTS = [
    ("lines", MASS, lambda c, x: x.update(that="mu(pi) == 2/(1 - gamma)")),
    ("witness", MASS, lambda c, x: c["mdp"].update(ending=True)),
    ("discount", MASS, lambda c, x: c["mdp"].update(discount="1")),
    ("discount", MASS, lambda c, x: c["mdp"].update(horizon="3")),
    ("lemma", BOUND, lambda c, x: None),
    ("step", TWICE, lambda c, x: c["policies"]["b"].update(any="history")),
    ("size", TWICE, lambda c, x: c["variants"]["twice"].update(rewards="reward(s, a) @ twice + 1")),
    ("slope", SLOPE, lambda c, x: x.update(that="diff(abs(value(b)), theta) == 0")),
    ("slope", SLOPE, lambda c, x: x.update(that="diff(diff(value(b), theta), theta) == 0")),
    ("slope", SLOPE, lambda c, x: c["region"].append("theta <= gamma + 1/2")),
    ("instance", HAT, lambda c, x: spread(x)),
    ("instance", HAT, lambda c, x: instance(x)["functions"][0].pop()),
    (
        "instance",
        HAT,
        lambda c, x: first_row(instance(x)["mdps"]["hat"]["transitions"]).update(
            {a: {"end": "1"} for a in instance(x)["actions"]}
        ),
    ),
    ("instance", READS, lambda c, x: c["policies"]["pi"].update(any="stationary")),
    ("point", HAT, lambda c, x: instance(x).update(functions=[["2"] * len(instance(x)["states"])])),
    ("solution", HAT, lambda c, x: c["variants"]["hat"].update(any=[])),
]


@pytest.mark.parametrize(("rule", "k", "spoil"), FAULTS, ids=[x[0] for x in FAULTS])
def test_each_rule_rejects_its_fault(rule, k, spoil):
    certificate, claim = only(k)
    spoil(certificate, claim)
    with pytest.raises(checker.Rejected, match=f"^{rule}: "):
        list(checker.check(certificate))


S, F = sums.fresh(0), "f"
POSITIVE = [">", ["1", [F, "s"]]]
BAD_STEPS = {
    "no contradiction": [],
    "nothing strict": [{"lines": [["1", ["weak"]], ["1", ["weak too"]]]}],
    "a negative multiple": [{"lines": [["1", ["some"]], ["-1", ["some"]]]}],
    "a multiple by something unsigned": [
        {"lines": [["1", ["some"], ["some"]], ["1", ["minus"], [F, "s"]], ["-1", ["weak"]]]}
    ],
    "a case left out": [
        {"either": ["choice"], "as": "h", "cases": [[{"lines": [["1", ["some"]], ["1", ["h"]]]}]]}
    ],
    "a witness taken for an old index": [
        {"some": ["other"], "fix": "s", "as": "h"},
        {"lines": [["1", ["some"]], ["1", ["h"]]]},
    ],
    "a minimum taken for an old index": [
        {"least": [["-1", [F, "s"]]], "fix": ["s"], "as": "h"},
        {"lines": [["1", ["some"]], ["1", ["h", "s"]]]},
    ],
    "a lemma that keeps its contrary": [
        {"lemma": POSITIVE, "as": "h", "by": [{"lines": [["1", ["some"]], ["1", ["h"]]]}]},
        {"lines": [["1", ["some"]], ["1", ["h"]]]},
    ],
    "an action for a state": [{"lines": [["1", ["some"], [F, "a"], [F, "a"]]]}],
}


@pytest.mark.parametrize("name", BAD_STEPS)
def test_facts_that_can_all_hold_are_not_refuted(name):
    # They hold with two states: f is 1 at s and -1 at the other, and g is 0.
    f, g, t = sums.atom(F, S), sums.atom("g"), sums.fresh(0)
    facts = {
        "some": (">", f),
        "minus": (">=", f),
        "weak": (">=", g),
        "weak too": (">=", -g),
        "choice": ("or", ((">=", -f), (">=", g))),
        "other": ("any", t, (">=", -sums.atom(F, t))),
    }
    leaf = Leaf(region({"parameters": {}, "region": []}, []), [])
    with pytest.raises(checker.Rejected, match=r"^(lines|step): "):
        Known(leaf, {F: [0], "g": []}, facts, {"s": S, "a": sums.fresh(1)}).refute(BAD_STEPS[name])


def test_whatever_is_accepted_holds_on_written_mdps():
    tally, faults = certified.batch("ci", 12, lines=100, discounts="[0, 1)")
    assert not faults
    assert tally["certified"] >= 3
    assert tally["edits rejected"] >= 10
