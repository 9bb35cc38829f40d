"""Each term is certified at a value found by hand, and spoilt certificates are rejected."""

import copy
from functools import cache

import pytest

from occproof.api.case import from_text
from occproof.certificate import checker, claims
from occproof.certificate.rules import Rejected

FORK = """
[parameters]
p = "(0, 1)"
n = "integer >= 1"
[mdp]
discount = "1/2"
start = "fork"
rewards = { odd.go = 2, fork.quit = 1 }
[mdp.transitions]
fork = { go = { even = "p", end = "1 - p" }, wait = "fork", quit = "end" }
even.go = "odd"
odd.go = "even"
[policies]
go.play = "go"
quit.play = "quit"
coin.play.fork = { wait = "p", quit = "1 - p" }
late.phases = [{ steps = "n", play.fork = "wait" }, { play.fork = "quit" }]
best.greedy = "reward(s, a)"
soft.weights = "1 + reward(s, a)"
habit = { choose = "linger", options.linger = { follow = "brief", stop = "1/2" } }
brief.phases = [{ steps = 1, play.fork = "wait" }, { play.fork = "quit" }]
[variants]
plain.discount = 1
short.horizon = 3
[define]
peak = "sup(p*(1 - p) for p if p < 1/3)"
[utilities]
spread = "sum(d[s]^2 for s in states if s != odd) + max(d[s, a] for s, a in pairs if p < 1)"
f = "d[even]^2"
kinked = "abs(d[even] - 1/8)"
"""
PROVED = [
    "gain(go) == p and avg(go, odd) == p/2 and avg_var(go, odd) == p*(1 - p)/4",
    "bias(go, even) == -1/2 and bias(go, fork) == -3*p/2",
    "V(go, even) == 4/3 and V(go @ plain, even) == oo and V(go @ short, odd) == 5/2",
    "variance(go) == 4/9*p*(1 - p) and moment(go @ plain, 2) == oo",
    "variance(quit, coin) == p/(1 - p) and not defined(variance(go, coin))",
    "moment(coin @ plain, 2, uniform) == (3*(1 - p)^2/(1 - 3*p^2) if 3*p^2 < 1 else oo)",
    "trials(f, go, n) == p^2/9 + p*(1 - p)/(9*n) and trials(f, go, 1, 2) == p/9",
    "avg_trials(f, go, 2) == p*(1 + p)/8 and convex(f, 0) and not convex(f, 1)",
    "value(late) == 1/2^n and mu(late, fork, wait) == sum((1/2)^t, t, 0, n - 1)",
    "equivalent(best, quit) and prob(soft, fork, quit) == 1/2",
    "path(habit, fork, wait, fork, quit) == 1/2 and path(go @ short, fork, go, even) == p",
    "covers(coin, late) and covers(habit, brief) and not covers(brief, habit)",
    "always_finite() and not (always_finite() @ plain) and not unichain()",
    "realizable(go @ plain) and conserves(go @ plain) and not conserves(go @ short)",
    "limit(value(coin), p, 1) == 0 and limit(1/(p - 1), p, 1) == -oo",
    "limit((2*n + 1)/n, n, oo) == 2 and not defined(limit(1/(2*p - 1), p, 1/2))",
    "diff(value(coin), p) == -2/(2 - p)^2 and floor(n + 1/2) == n",
    "inverse([[1, p], [0, 2]]) == [[1, -p/2], [0, 1/2]] and not psd([[p, 1], [1, p]])",
    "abscissa([[0, p], [-p, 0]]) == 0 and abscissa([[0, p], [p, 0]]) > p/2",
]
OUT_OF_SCOPE = [
    "peak > 0",
    "trials(kinked, go, 1) >= 0",
    "sum(t, t, 0, n) >= n",
    "diff(abs(p - 1/2), p) <= 1",
]


def certified(statements):
    return from_text(FORK + "".join(f'[[claims]]\nthat = "{x}"\n' for x in statements)).certify()


@cache
def good():
    return {**certified(PROVED), "occupancies": {}}


def test_each_term_is_certified_and_replayed():
    assert [x for x in good()["not covered"] if x["kind"] == "claim"] == []
    assert f"Claims established: {len(PROVED)}." in [*checker.check(good())][-1]


def test_what_the_checker_cannot_follow_is_left_out():
    assert certified(OUT_OF_SCOPE)["claims"] == []


def only(number):
    certificate = copy.deepcopy(good())
    certificate["claims"] = [certificate["claims"][number]]
    return certificate


def rule_against(certificate):
    with pytest.raises(Rejected) as caught:
        list(checker.check(certificate))
    return caught.value.args[0].split(":")[0]


def witnesses(certificate, kind):
    return [x for x in certificate["claims"][0]["point"]["witnesses"] if x["kind"] == kind]


def test_a_wrong_solution_is_rejected():
    witnesses(certificate := only(2), "linear")[0]["numerators"][0] += " + 1"
    assert rule_against(certificate) == "solution"


def test_a_closed_class_that_is_listed_twice_counts_once():
    witnesses(certificate := only(0), "solution")[0]["closed"] *= 2
    assert "Claims established: 1." in [*checker.check(certificate)][-1]


def restated(that, **define):
    certificate = only(0)
    certificate["claims"][0]["that"] = that
    certificate["define"] = {x: [{"arguments": [], "body": body}] for x, body in define.items()}
    return certificate


@pytest.mark.parametrize(
    ("that", "rule"),
    [
        ("misspelt != 0", "claim"),
        ("all(s != p for s in states)", "claim"),
        ("[[1, 2]] + 1 == [[2, 3]]", "claim"),
        ("bias(brief, fork) == 1", "claim"),
        ("radius([[1]]) == 1", "scope"),
        ("oo/oo == 0", "point"),
    ],
)
def test_a_statement_with_no_meaning_is_rejected(that, rule):
    assert rule_against(restated(that)) == rule


@pytest.mark.parametrize(
    ("that", "define"),
    [
        ("x60 > 0", {"x0": "1", **{f"x{i + 1}": f"x{i} + x{i}" for i in range(60)}}),
        ("x > 0", {"x": "x + 1"}),
        ("sum(sum(sum(1, i, 0, 999), j, 0, 999), k, 0, 999) > 0", {}),
        ("all(1 > 0" + " for s in states" * 40 + ")", {}),
        ("(" * 5000 + "1" + ")" * 5000 + " > 0", {}),
        ("det(identity(200)) > 0", {}),
        ("moment(go, 10^9) > 0", {}),
    ],
    ids=["doubling", "circle", "sums", "binders", "brackets", "matrix", "moment"],
)
def test_unbounded_work_is_refused(that, define, monkeypatch):
    monkeypatch.setattr(claims, "BUDGET", 10**5)
    assert rule_against(restated(that, **define)) == "size"
