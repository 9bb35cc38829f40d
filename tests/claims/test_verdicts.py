"""Statements that sampling or generic algebra gets wrong. Each outcome was worked out by hand."""

import pytest
from helpers import LOOP, UNDECIDED, at_point, decision, outcome

import occproof as op
from occproof.syntax.notation import text

FREE = (
    """
[parameters]
p = "[0, 1]"
q = "[0, 1]"
x = "real"
n = "integer >= 0"
"""
    + LOOP
)


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("-2^2 == -4 and 2^3^2 == 512 and 0.1 + 0.2 == 0.3 and 0^0 == 1", "proved"),
        ("p/p == 1", "undefined"),
        ("not p/p == 2", "undefined"),
        ("p == 0 or p/p == 1", "proved"),
        ("1/p > 1", "false"),
        ("p * (1 - p) <= 1/4", "proved"),
        ("(3*p - 1)^2 > 0", "false"),
        ("x^2 != 2", "false"),
        ("x^3 != x + 1", "false"),
        ("n^2 != 2", "proved"),
        ("n * (n - 1) >= 0", "proved"),
        ("(1 - 2*p)^n >= 0", "false"),
        ("(1 - 2*p)^(2*n) >= 0", "proved"),
        ("p^n <= 1 and p^(n + 1) <= p^n", "proved"),
        ("p^n > 0", "false"),
        ("0^n == 0", "false"),
        ("2^n > n", "proved"),
        ("(1 - p)^n >= 1 - n*p", "proved"),
        ("n < 1000000", "false"),
        ("floor(n/2) + ceil(n/2) == n", "proved"),
        ("floor(n/2) == n/2", "false"),
        ("sqrt(x^2) == abs(x)", "proved"),
        ("sqrt(x^2) == x", "false"),
        ("sqrt(x)^2 == x", "undefined"),
        ("log(p) <= 0", "undefined"),
        ("log(1 + p) <= p and exp(x) >= 1 + x", "proved"),
        ("log(6) == log(2) + log(3) and 0.693 < log(2) < 0.6932", "proved"),
        ("max(p, q) + min(p, q) == p + q", "proved"),
        ("sum(t, t, 1, n) == n * (n + 1) / 2", "proved"),
        ("sum(1, t, 1, n - 1) == n - 1", "false"),
        ("(1 - p) * sum(p^t, t, 0, n - 1) == 1 - p^n", "proved"),
        ("sum(t / 2^t, t, 0, oo) == 2", "proved"),
        ("sum(p^t, t, 0, oo) < oo", "false"),
        ("oo - oo == 0", "undefined"),
        ("0 * oo == 0 and p * oo >= 0", "proved"),
        ("p * oo == oo", "false"),
        (UNDECIDED, "undecided"),
    ],
)
def test_statements_about_parameters(that, expected):
    assert outcome(FREE, that) == expected


@pytest.mark.parametrize(
    ("that", "assume", "expected"),
    [
        ("q == 1", "p*q == p", "false"),
        ("p*q <= 1/4", "p + q == 1", "proved"),
        ("p <= 1/2", "q == 2*p", "proved"),
        ("p > 0.7", "2*p^2 == 1", "proved"),
        ("p < 0.7", "2*p^2 == 1", "false"),
        ("p <= 2/3", "p * mu(uniform, s, a1) >= p^2", "proved"),
    ],
)
def test_assumptions(that, assume, expected):
    assert outcome(FREE, that, assume) == expected


@pytest.mark.parametrize("assume", ["p > 1", "0 < n < 1", "x^2 < 0", "mu(uniform) > 2"])
def test_nothing_is_proved_on_an_empty_region(assume):
    with pytest.raises(op.InputError, match="assume: no values"):
        outcome(FREE, "1 == 2", assume)


def test_a_witness_is_exact_and_has_both_sides():
    found = decision(FREE, "(7*p - 2)^2 + 3 > 3")
    assert text(found.witness["p"]) == "2/7"
    assert found.reason == "the left side is 3, the right side 3"


def test_a_verdict_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(op.Verdict.UNDECIDED)


ROWLESS = """
[mdp]
discount = 0
start = "s"
[mdp.transitions]
s.go = { u = "1/2", v = "1/2" }
u = { stop = "end", quit = "end" }
v = { stop = "end", stay = "STAY" }
"""


@pytest.mark.parametrize(
    ("stay", "that", "expected"),
    [
        ("end", "ends(markov(uniform)) == 1", "proved"),
        ("v", "ends(markov(uniform)) == 1", "undefined"),
        ("v", "path(markov(uniform), s, go, u) == 1/2", "proved"),
        ("v", "path(markov(uniform), s, go, u, stop) >= 0", "undefined"),
        ("v", "path(markov(uniform), s, go, v, stay, v, stop) >= 0", "undefined"),
        ("v", "path(markov(uniform), s, go, u, stop, v) == 0", "proved"),
        ("v", "covers(uniform, markov(uniform))", "proved"),
        ("v", "covers(markov(uniform), uniform)", "undefined"),
        ("v", "mu(markov(uniform), u) == 0", "proved"),
    ],
)
def test_a_term_is_undefined_just_where_it_depends_on_a_missing_row(stay, that, expected):
    assert outcome(ROWLESS.replace("STAY", stay), that) == expected


SCHEDULES = """
[parameters]
gamma = "(0, 1)"
m = "integer >= 1"
n = "integer >= 1"
[mdp]
discount = "gamma"
start = "s"
[mdp.transitions]
s = { a = "s", b = "s", c = "end" }
[policies]
turns = { repeat = true, phases = [{ steps = 1, play = "a" }, { steps = 1, play = "b" }] }
slow = { repeat = true, phases = [{ steps = "m", play = "a" }, { steps = 1, play = "b" }] }
cut.phases = [{ steps = "n", follow = "turns" }, { play = "c" }]
whole.phases = [{ steps = "n * (m + 1)", follow = "slow" }, { play = "c" }]
hard.phases = [{ steps = "n", follow = "slow" }, { play = "c" }]
first.phases = [{ steps = "m", play = "a" }, { play = "c" }]
second.phases = [{ steps = "n", play = "a" }, { play = "c" }]
"""


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("mu(cut, s, a) == (1 - gamma^(2*ceil(n/2))) / (1 - gamma^2)", "proved"),
        ("mu(cut, s, a) == (1 - gamma^n) / (1 - gamma^2)", "false"),
        ("mu(whole, s, c) == gamma^(n * (m + 1))", "proved"),
        ("equivalent(hard, markov(hard))", "proved"),  # As on every MDP.
        ("m != n or covers(first, second)", "proved"),
        ("m == n or not covers(first, second)", "proved"),
        ("covers(turns, slow)", "false"),
        ("m > 1 or covers(turns, slow)", "proved"),
        ("tv_mu(first, second) == 0", "false"),
    ],
)
def test_nested_symbolic_schedules(that, expected):
    assert outcome(SCHEDULES, that) == expected


def test_fibonacci_numbers_come_out_of_a_symbolic_phase():
    case = """
    parameters.n = "integer >= 0"
    policies.pi.phases = [{ steps = "n", play = "go" }, { play = "stop" }]
    [mdp]
    discount = 1
    start = "u"
    transitions.u = { go = { u = "1/2", v = "1/2" }, stop = "end" }
    transitions.v = { go = { u = "1/2", end = "1/2" }, stop = "end" }
    """
    binet = "(((1 + sqrt(5))/2)^n - ((1 - sqrt(5))/2)^n) / sqrt(5)"
    assert outcome(case, f"mu(pi, v, stop) == {binet} / 2^n") == "proved"
    assert outcome(case, "mu(pi, v, stop) == 55/1024", "n == 10") == "proved"


NESTED_MARKOV = """
parameters = { g = "(0, 1]", n = "integer >= 0", p = "[0, 1]" }
mdp = { discount = "g", start = "s", transitions = { s = { a = "s", c = "end" } } }
[policies]
A.play = "a"
C.play = "c"
late.phases = [{ steps = "n", follow = "markov(A)" }, { play = "c" }]
either.mix = { "markov(A)" = "p", C = "1 - p" }
"""


@pytest.mark.parametrize("that", ["mu(late) == 1", "path(either, s, c) == 1", "ends(either) == 1"])
def test_an_undefined_part_makes_a_policy_undefined_even_with_no_weight(that):
    assert at_point(NESTED_MARKOV, g=1, n=0, p=0)(that) is None
    assert outcome(NESTED_MARKOV, that, "g == 1") == "undefined"
