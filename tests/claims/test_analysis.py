"""Inequalities, limits, optima and matrices, in a case with no MDP. Each is worked by hand."""

import pytest
from helpers import decision, outcome

import occproof as op
from occproof.syntax.notation import text

CASE = 'parameters = { p = "(0, 1)", q = "(0, 1)", y = "real", n = "integer >= 1" }'


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("log(1 - p^3) <= -p^3", "log(1 - p^3) <= -1.01*p^3"),
        ("p*log(p) >= -exp(-1)", "p*log(p) >= -0.36"),
        ("p*log(p/q) >= p - q", "p*log(p/q) > p - q"),
        ("exp(y) >= exp(1)*y", "exp(y) > exp(1)*y"),
        ("log(1 + p) >= p - p^2/2", "log(1 + p) >= p - p^2/3"),
        ("(1 + 2/n)^n < exp(2)", "(1 + 2/n)^n < 6"),
        ("n == 1 or (1 - 1/n)^n >= 1/4", "n == 1 or (1 - 1/n)^n > 1/4"),
        ("(1 - 1/n)^n <= exp(-1)", "(1 - 1/n)^n <= 0.36"),
        ("(1 - 1/n)^(n - 1) >= exp(-1)", "(1 - 1/n)^(n - 1) >= 0.38"),
        ("y <= 0 or log(y) <= 37*y^(1/100)", "y <= 0 or log(y) <= 36*y^(1/100)"),
        ("y <= 0 or log(y) <= y - 1", "y <= 0 or log(y) <= y - 1 - (y - 1)^2/10^9"),
        ("log(n) <= n - 1", "log(n) <= n - 1 - (n - 1)^2/10^9"),
        ("log(p) >= -1/p", "log(p) >= -100 - p"),
        (
            "sum(1 if 3*t < 2*n else 0, t, 0, oo) == ceil(2*n/3)",
            "sum(1 if 3*t < 2*n else 0, t, 0, oo) == floor(2*n/3) + 1",
        ),
        ("sum(1/t, t, 1, n) >= 1", "sum(1/t, t, 1, n) > 1"),
        ("sum(1/t^2, t, 1, n) < 2", "sum(1/t^2, t, 1, n) < 1.6"),
        ("(1 + p)^(1/p) < exp(1)", "(1 + p)^(1/p) < 2.7"),
        ("(1 + p)^(1/p + 1) > exp(1)", "(1 + p)^(1/p + 1) > 2.75"),
        ("p^n <= exp(-(1 - p)*n)", "p^n <= exp(-1.1*(1 - p)*n)"),
        ("log(1 - p + p*exp(y)) <= p*y + y^2/8", "log(1 - p + p*exp(y)) <= p*y + y^2/9"),
        ("p <= sqrt(exp(p^2) - 1)", "1.01*p <= sqrt(exp(p^2) - 1)"),
        ("log(3*p) <= 3*p/exp(1)", "log(3*p) < 3*p/exp(1)"),
        ("limit((1 - p^n)/(1 - p), p, 1) == n", "limit((1 - p^n)/(1 - p), p, 0) == n"),
        ("limit((1 + 2/n)^n, n, oo) == exp(2)", "limit((1 + 2/n)^n, n, oo) == 1"),
        ("limit(p*log(p), p, 0) == 0", "limit(log(p), p, 0) > -oo"),
        ("limit(floor(p), p, 1) == 0", "limit(floor(p), p, 1) == 1"),
        ("sup(p^2*(1 - p) for p) == 4/27", "sup(p for p) < 1"),
        ("inf(y^2 + q*y for y) == -q^2/4", "inf(y^3 for y) > -oo"),
        ("sup(p for p if p < q) == q", "sup(p for p if p < q) == 1"),
        ("inf(n + 5/n for n) == 9/2", "inf(n + 5/n for n) == 2*sqrt(5)"),
        ("det([[1, p], [q, 1]]) == 1 - p*q", "trace([[1, p], [q, 1]]^2) == 2"),
        ("inverse([[1, y], [0, 1]])[1, 2] == -y", "transpose([[1, y], [0, 1]])[1, 2] == y"),
        ("abscissa([[y, p], [-p, y]]) == y", "radius([[y, p], [-p, y]]) == abs(y)"),
        ("psd([[1, p], [p, 1]])", "psd([[1, p], [q, 1]])"),
        ("psd([[0, 0], [0, p]])", "psd([[0, 0], [0, -p]])"),
    ],
)
def test_a_true_claim_beside_a_near_miss(true, false):
    assert outcome(CASE, true) == "proved"
    assert outcome(CASE, false) == "false"


@pytest.mark.parametrize(
    "that",
    [
        "limit((-2)^n, n, oo) == oo",
        "limit(1/y, y, 0) == oo",
        "inverse([[1, y], [y, 1]])[1, 1] != 0",
    ],
)
def test_what_has_no_value_is_undefined(that):
    assert outcome(CASE, that) == "undefined"


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("diff(diff(sum(t*p^2, t, 1, n), p), p) == n*(n + 1)", "proved"),
        ("diff(sum(t*abs(p), t, 1, n), p) >= 0", "undefined"),
    ],
)
def test_a_sum_is_differentiated_at_the_ends_of_a_range(that, expected):
    assert outcome('parameters = { p = "[0, 1]", n = "integer >= 1" }', that) == expected


def test_shapes_must_fit():
    with pytest.raises(op.InputError, match="×"):
        outcome(CASE, "[[1, 2]]*[[1, 2]] == 1")


def test_an_assumption_with_a_logarithm_is_used():
    assert outcome(CASE, "p^n <= q", "n >= log(1/q)/(1 - p)") == "proved"
    assert outcome(CASE, "p^n <= q", "n >= log(1/q)/(2*(1 - p))") == "false"


def test_a_strict_inequality_fails_where_it_is_tight():
    assert text(decision(CASE, "p*log(p) > -1/exp(1)").witness["p"]) == "1/exp(1)"


@pytest.mark.parametrize(
    ("that", "both"),
    [
        ("log(4) < 2*log(2)", "2*log(2)"),
        ("exp(1)^2 < exp(2)", "exp(2)"),
        ("exp(1/2)*exp(1/3) < exp(5/6)", "exp(5/6)"),
        ("sqrt(2)*sqrt(3) < sqrt(6)", "sqrt(6)"),
        ("4^(1/4) < sqrt(2)", "sqrt(2)"),
        ("1/(1 + sqrt(2)) < sqrt(2) - 1", "sqrt(2) - 1"),
    ],
)
def test_equal_sides_look_equal(that, both):
    assert [*map(text, decision(CASE, that).sides.values())] == [both, both]


def test_an_undecided_claim_says_what_to_fix():
    that = "exp(p) + log(p) != n"  # It is false, where p has no closed form.
    assert decision(CASE, that, "n == 1", "p >= 1/4").reason == (
        "it may be false where 1/4 <= p < 1 and n == 1: the sign of a formula with exp and log was "
        'not settled. It holds at n = 1, p = 1/2. Try fixing p, as with assume = "p == 1/2", or a '
        "narrower range"
    )
    assert outcome(CASE, that, "n == 1", "p == 1/2") == "proved"


def test_a_report_with_no_mdp_speaks_of_none():
    case = op.Case(parameters={"p": "(0, 1)"}, claims=["transpose([[1, p]])[2, 1] == p"])
    words = str(case.report())
    assert "MDP" not in words
    assert "policy" not in words
    assert "^⊤" in words
