"""Witnesses are found for false claims, with no engine asked, and the checker turns them down."""

import json

import pytest

from occproof.api.case import from_text
from occproof.api.certificates import require_about
from occproof.certificate import checker, theorems
from occproof.certificate.cases import region
from occproof.certificate.claims import Evaluator
from occproof.certificate.finding.build import stated, statement
from occproof.certificate.finding.trees import Finder, tree
from occproof.certificate.rules import Rejected
from occproof.errors import Undecided

ANY = '[parameters]\nx = "[0, 1]"\n[mdp]\nkind = "any"\ndiscount = "1/2"\n'
CHOICE = """
[mdp]
discount = "1/2"
start = "u"
transitions.u = { l = "end", r = "end" }
rewards.u.r = 1
"""
FOREVER = '[mdp]\ndiscount = 1\nstart = "u"\ntransitions.u.l = "u"\nrewards.u.l = 1\n'
ONE_PAIR = {
    "states": ["s1"],
    "actions": ["a1"],
    "functions": [],
    "mdps": {
        "": {
            "start": {"s1": "1"},
            "transitions": {"s1": {"a1": {"s1": "1"}}},
            "rewards": {"s1": {"a1": "0"}},
        }
    },
    "policies": {},
}
NOTHING_FREE = {"mdps": {}, "policies": {}}


def problem_of(head, that, more=""):
    return from_text(f"{head}\n[[claims]]\nthat = {json.dumps(that)}\n{more}")._problem


def opened(problem):
    """Return a certificate with no claim, and the entry of the case's claim."""
    empty = {"occupancies": {}, "claims": [], "not covered": []}
    return statement(problem)[0] | empty, stated(problem.claims[0])


def forged(certificate, entry, instance=None):
    found = {"at": dict.fromkeys(certificate["parameters"], "0")}
    found |= {"instance": instance} if instance else {}
    written, case, claim = checker.at_point(certificate, entry, found)
    Evaluator(written, finder := Finder(case)).outcome(claim)
    entry["point"] = found | {"witnesses": finder.found}

    def leaf(finder):
        theorems.prove(certificate, finder, entry, [])
        return {}

    if instance:
        entry["by"] = "relations"
        entry["cases"] = tree(region(certificate, []), leaf)
    return [*checker.check(certificate | {"claims": [entry]})]


@pytest.mark.parametrize(
    ("head", "that", "instance", "cause"),
    [
        (ANY, "0*log(sum(reward(s, a) for s, a in pairs)) == 0", ONE_PAIR, "to be defined"),
        (ANY, "0*sqrt(sum(reward(s, a) for s, a in pairs)) == 0", ONE_PAIR, "to be defined"),
        (
            CHOICE + 'transitions.v.l = "end"',
            "sum(1 for s, a in pairs) == sum(1 for s in states)*sum(1 for a in actions)",
            NOTHING_FREE,
            "offer other actions",
        ),
        (
            CHOICE
            + '[policies]\nw.weights = "0*reward(s, a)"\n'
            + 'p.phases = [{ steps = 1, follow = "w" }, { play = "uniform" }]',
            "finite(p)",
            NOTHING_FREE,
            "has no relations",
        ),
    ],
)
def test_relations_prove_nothing_false_or_undefined(head, that, instance, cause):
    with pytest.raises(Undecided, match=cause):
        forged(*opened(problem_of(head, that)), instance)


def test_an_entry_of_a_function_moves_with_its_parameter():
    certificate, entry = opened(problem_of(ANY, "diff(x, x) == 0"))
    certificate["define"]["y"] = [{"arguments": [], "body": "x"}]
    certificate["functions"] = {"f": [[[], "y"]]}
    with pytest.raises(Undecided, match="no proof"):
        forged(certificate, entry | {"that": "diff(f(), x) == 0"}, ONE_PAIR)


def test_a_smooth_policy_of_an_instance_is_defined():
    head = ANY + '[policies.pi]\nany = "stationary"\nsmooth_in = "x"'
    instance = ONE_PAIR | {"policies": {"pi": {"play": {"s1": {"a1": "x/x"}}}}}
    with pytest.raises(Rejected, match="may be undefined"):
        forged(*opened(problem_of(head, "mu(pi) <= 2", 'expect = "undefined"')), instance)


@pytest.mark.parametrize(
    ("head", "that", "policy", "cause"),
    [
        (
            FOREVER,
            "sup(gain(P) for P in policies) == 2",
            {"play": {"u": {"l": "1 + 0*mu(uniform)"}}},
            "not a rational function",
        ),
        (FOREVER, "sup(gain(P) for P in policies) == 1", {"greedy": "1"}, "no table"),
    ],
)
def test_a_witness_policy_is_a_table_of_numbers(head, that, policy, cause):
    certificate, entry = opened(problem_of(head, that))
    entry["point"] = {"at": {}, "witnesses": [{"kind": "optimum", "policy": policy}]}
    with pytest.raises(Rejected, match=cause):
        list(checker.check(certificate | {"claims": [entry]}))


def test_a_witness_policy_does_not_move_under_diff():
    that = "sup(diff(value(P), x) for P in stationary) == 1"
    certificate, entry = opened(problem_of('parameters.x = "(0, 1)"' + CHOICE, that))
    finder = Finder(region(certificate, []))
    policy = {"play": {"u": {"l": "1 - x", "r": "x"}}}
    finder.witness = lambda kind, *own: (
        {"policy": policy} if kind == "optimum" else Finder.witness(finder, kind, *own)
    )
    with pytest.raises(Rejected, match="depends on a parameter"):
        Evaluator(certificate, finder).outcome(entry)


def test_a_term_in_a_chance_adds_nothing_to_a_gain():
    certificate, entry = opened(problem_of(FOREVER, "gain(uniform) == 1"))
    certificate["policies"]["p"] = {"play": {"u": {"l": "1 + 0*mu(uniform)"}}}
    assert "valid" in forged(certificate, entry | {"that": "gain(p) == 1"})[-1]


def test_a_hypothesis_in_a_range_is_printed():
    that = "all(reward(s, a) == 0 for s, a in pairs)"
    certificate, entry = opened(problem_of(ANY, that))
    certificate["mdp"]["functions"] = [{"name": "f", "of": "s", "integer": False, "range": [that]}]
    lines = forged(certificate, entry, ONE_PAIR | {"functions": [["0"]]})
    assert f"f(s) is any real function, with {that}" in lines


@pytest.mark.parametrize(
    ("first", "second", "that"),
    [
        ("1", "N", "reward('N', a) == 7"),
        ("1", "01", "reward('01', a) == 7"),
        ("s", "t", "any(reward(s, a) != reward('s', a) for s in states)"),
    ],
)
def test_a_quoted_label_stays_a_label(first, second, that):
    head = f"""
    parameters.N = 1
    [mdp]
    discount = "1/2"
    start = "{first}"
    transitions = {{ {first}.a = "{second}", {second}.a = "end" }}
    rewards = {{ {first}.a = 5, {second}.a = 7 }}
    """
    [entry] = from_text(f'{head}\n[[claims]]\nthat = "{that}"').certify()["claims"]
    assert (entry["that"], entry["verdict"]) == (that, "proved")


def test_a_claim_cannot_be_left_out_as_a_policy():
    problem = problem_of(ANY, "optimal(uniform)", 'name = "the policy is optimal"')
    certificate, entry = opened(problem)
    certificate["not covered"] = [{"name": entry["name"], "reason": "", "kind": "policy"}]
    with pytest.raises(Rejected, match="does not have the claim"):
        require_about(problem, certificate)


def test_a_proof_of_format_1_is_no_refutation():
    problem = problem_of(CHOICE, "1 == 1", 'expect = "refuted"')
    certificate, entry = opened(problem)
    certificate |= {"format": 1, "claims": [entry | {"cases": {"witnesses": []}}]}
    with pytest.raises(Rejected, match="does not have the claim"):
        require_about(problem, certificate)


def test_a_split_has_no_branch_twice():
    certificate, entry = opened(problem_of('parameters.x = "real"' + CHOICE, "1 == 1"))
    leaf = {"witnesses": []}
    entry["point"] = {"at": {"x": "0"}} | leaf
    entry["cases"] = {"sign of": "x", "into": ["<=", ">=", "<="], "<=": leaf, ">=": leaf}
    with pytest.raises(Rejected, match="a branch twice"):
        list(checker.check(certificate | {"claims": [entry]}))


@pytest.mark.parametrize("that", ["2^(1000000*n) > 0", "1" * 100_001 + " > 0"], ids=len)
def test_a_huge_claim_is_refused(that):
    certificate, entry = opened(problem_of('parameters.n = "integer >= 0"' + CHOICE, "1 == 1"))
    leaf = {"witnesses": []}
    entry |= {"that": that, "point": {"at": {"n": "0"}} | leaf, "cases": leaf}
    with pytest.raises(Rejected, match=r"^size"):
        list(checker.check(certificate | {"claims": [entry]}))


@pytest.mark.parametrize(
    "first",
    [
        'l = [{next = "v", reward = 1, prob = "x/2"}, {next = "v", reward = -1, prob = "x/2"}, '
        '{next = "v", reward = 0, prob = "1 - x"}]',
        'l = [{next = "v", reward = "x", prob = 1}], r = [{next = "v", reward = "-x", prob = 1}]',
    ],
    ids=["within a mean", "across pairs"],
)
def test_a_free_policy_sees_rewards_that_cancel(first):
    # Some policy plays l at v just when its first reward was above 1/2.
    head = f"""
    parameters.x = "(0, 1)"
    policies.pi.any = "history"
    [mdp]
    discount = "1/2"
    start = "u"
    transitions.u = {{ {first} }}
    transitions.v = {{ l = "end", r = "end" }}
    """
    found = from_text(f'{head}\n[[claims]]\nthat = "diff(mu(pi, v, l), x) == 0"').certify()
    assert not found["claims"]


def test_entries_at_01_and_at_1_are_two():
    head = """
    parameters."phi(s)" = "[0, 1]"
    [mdp]
    discount = "1/2"
    start = "01"
    transitions = { 01.a = "1", 1.a = "end" }
    rewards = { 01.a = "phi('01')" }
    """
    claims = "".join(f"\n[[claims]]\nthat = \"reward('01', a) == phi({x})\"" for x in ("1", "'01'"))
    found = from_text(head + claims).certify()
    assert [x["that"] for x in found["claims"]] == ["reward('01', a) == phi('01')"]
    found["functions"]["phi"][0][0] = ["1"]
    with pytest.raises(Rejected, match="an entry twice"):
        list(checker.check(found))
