"""Whole cases: what is complete, which case a certificate is about, and that edits do no harm."""

import copy
import json
import random
import re
import subprocess
import sys
from fractions import Fraction as F
from functools import cache

import pytest
from helpers import outcome

from occproof.api.case import from_text
from occproof.api.certificates import require_about
from occproof.certificate import checker

CASE = """
parameters = { gamma = "(0, 1)", x = "[0, 1]" }
[mdp]
discount = "gamma"
start = "seed"
transitions = { seed = { sell = "end", grow = "tree" }, tree = { keep = "tree", sell = "end" } }
rewards = { seed.sell = 1, tree.sell = 3 }
[policies.pi]
play = { seed = { grow = "x", sell = "1 - x" }, tree = "sell" }
[variants.frost.transitions]
seed.grow = { tree = "1/2", end = "1/2" }
[define]
"A(s, a)" = "Q(pi, s, a) - V(pi, s)"
[[claims]]
that = "all(sum(prob(pi, s, a)*A(s, a) for a in actions(s)) == 0 for s in states)"
[[claims]]
that = "value(pi @ frost) <= value(pi) <= best_value() == max(1, 3*gamma)"
[[claims]]
that = "diff(value(pi), x) > 0"
assume = ["gamma > 1/3"]
[[claims]]
that = "value(pi) >= 1"
expect = "refuted"
[[claims]]
that = "mu(pi, tree)/x == gamma"
expect = "undefined"
"""
UNCOVERED = '[[claims]]\nthat = "exp(x) >= 1"'


@cache
def good():
    return from_text(CASE).certify()


def bare(*arguments):
    command = [sys.executable, "-I", "-S", checker.__file__, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_a_whole_case_replays_on_a_bare_python(saved):
    done = bare("--complete", saved(json.dumps(good()), "proof.json"))
    assert done.returncode == 0
    assert "A(s, a) stands for Q(pi, s, a) - V(pi, s)" in done.stdout
    assert "Claim diff(value(pi), x) > 0, if gamma > 1/3: proved" in done.stdout
    assert "Claims established: 5." in done.stdout


def test_complete_asks_for_every_claim(saved, cli, tmp_path):
    case, proof = saved(CASE + UNCOVERED), tmp_path / "proof.json"
    assert cli("certify", case, "-o", proof, "--complete").returncode == 3
    assert (bare(proof).returncode, bare(proof, "--complete").returncode) == (0, 3)
    assert cli("verify", proof, "--complete", "--case", case).returncode == 3


@pytest.mark.parametrize(
    "other",
    [
        CASE + UNCOVERED,
        CASE.rpartition("[[claims]]")[0],
        CASE.replace("tree.sell = 3", "tree.sell = 4"),
        CASE.replace('"1/2", end = "1/2"', '"1/3", end = "2/3"'),
        CASE.replace("gamma > 1/3", "gamma > 1/2"),
        CASE.replace('x = "[0, 1]"', 'x = "(0, 1]"'),
        CASE.replace("- V(pi, s)", "- 2*V(pi, s)"),
        CASE.replace('expect = "refuted"', ""),
    ],
    ids=["more", "fewer", "reward", "variant", "assume", "range", "define", "expect"],
)
def test_a_certificate_is_about_its_own_case_alone(other):
    require_about(from_text(CASE)._problem, good())
    with pytest.raises(checker.Rejected, match=r"^case: "):
        require_about(from_text(other)._problem, good())


def true_only_at_its_point(certificate):
    cases = {"sign of": "x", "==": {"witnesses": []}, ">": {"witnesses": []}}
    point = {"at": {"gamma": "1/2", "x": "0"}, "witnesses": []}
    certificate["claims"][2].update(that="x == 0", assume=[], cases=cases, point=point)


FAULTS = [
    ("point", lambda c: c["claims"][3]["point"]["at"].update(x="2")),
    ("point", lambda c: c["claims"][2]["point"]["at"].update(gamma="1/4")),
    ("point", lambda c: c["claims"][3].update(verdict="proved")),
    ("claim", true_only_at_its_point),
    ("empty", lambda c: c["claims"][0].update(cases={"empty": {"of": "x", "evidence": None}})),
    ("format", lambda c: c["define"].update({"oo": [{"arguments": ["a", "b"], "body": "a"}]})),
]


@pytest.mark.parametrize(("rule", "spoil"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_each_rule_rejects_its_fault(rule, spoil):
    spoil(certificate := copy.deepcopy(good()))
    with pytest.raises(checker.Rejected, match=f"^{rule}: "):
        list(checker.check(certificate))


_SWAPS = [
    ("<=", "<"),
    ("<=", ">="),
    (">", ">="),
    ("==", "!="),
    ("==", "<="),
    ("1", "2"),
    ("3", "2"),
]
_SWAPS += [("+", "-"), ("-", "+"), ("max", "min"), ("all", "any"), ("x", "gamma"), ("gamma", "x")]
_SWAPS += [(" @ frost", ""), ("proved", "refuted"), ("refuted", "proved"), ("undefined", "proved")]


def texts(node, path=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield from texts(node[key], (*path, key))
    elif isinstance(node, str) and path[-1] != "kind":
        yield path, node


def edited(claim, rng):
    """Change the statement, and often its evidence too."""
    claim = copy.deepcopy(claim)
    for is_statement in [True, *[False] * rng.randint(0, 2)]:
        places = [
            x for x in texts(claim) if (x[0][0] in ("that", "assume", "verdict")) == is_statement
        ]
        (*path, last), words = rng.choice(places)
        old, new = rng.choice([x for x in _SWAPS if x[0] in words] or [("", "")])
        at, node = rng.choice([x.start() for x in re.finditer(re.escape(old), words)]), claim
        for key in path:
            node = node[key]
        node[last] = words[:at] + new + words[at + len(old) :]
    return claim


def test_whatever_is_accepted_after_an_edit_holds_at_points(saved):
    rng, accepted = random.Random(0), {}
    for _ in range(400):
        claim = edited(rng.choice(good()["claims"]), rng)
        certificate = good() | {"claims": [claim], "occupancies": {}}
        if checker.verify(str(saved(json.dumps(certificate), "proof.json")))[0] == 0:
            accepted[claim["that"], *claim["assume"], claim["verdict"]] = claim
    assert len(accepted) > len(good()["claims"])
    grid = [(g, x) for g in (F(1, 5), F(1, 3), F(1, 2), F(9, 10)) for x in (0, F(1, 3), 1)]
    for claim in accepted.values():
        points = [claim["point"]["at"].values()] if claim["verdict"] == "refuted" else grid
        allowed = {"proved": ["proved"], "refuted": ["false"], "undefined": ["proved", "undefined"]}
        # The engines evaluate it at these points. The parameters stay free, for `diff`.
        there = " or ".join(f"gamma == {g} and x == {x}" for g, x in points)
        assumed = " and ".join([f"({there})", *claim["assume"]])
        found = outcome(CASE, f"({claim['that']}) if {assumed} else 0 == 0")
        assert found in allowed[claim["verdict"]], claim["that"]
