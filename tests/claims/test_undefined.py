"""Only the user's own expression can be undefined, for an assumption leaves such points out."""

import ast

import pytest
from helpers import LOOP, ROOT, decision, outcome

from occproof.calculus import antidifference
from occproof.errors import InputError

SUMS = f"""
[parameters]
r = "[-1, 2]"
q = "(0, 3]"
n = "integer >= 1"
{LOOP}"""

FADING = """
[parameters]
r = "[0, 1]"
n = "integer >= 1"
[mdp]
discount = 1
start = "s"
transitions.s = { explore = "s", exploit = "s", stop = "end" }
[policies.pi]
clock = "t"
[[policies.pi.phases]]
steps = "n"
play.s = { explore = "exp(-r*t)", exploit = "1 - exp(-r*t)" }
[[policies.pi.phases]]
play = "stop"
"""

VARIANTS = """
[mdp]
discount = "1/2"
start = "s"
transitions.s = { a = "s", b = "s" }
rewards.s.a = 1
[policies.pi]
phases = [{ steps = 1, play = "a" }, { play = "b" }]
[variants]
one.discount = "1/3"
two.discount = "3/4"
"""


@pytest.mark.parametrize(
    ("term", "where", "value"),
    [
        ("exp(-r*t)", "r == 0", "n + 1"),
        ("t*exp((r - 1)*t/2)", "r == 1", "n*(n + 1)/2"),
        ("2^(r*t)", "r == 0", "n + 1"),
        ("q^(t/2)", "q == 1", "n + 1"),
        ("exp(r*t)*exp(-q*t)", "r == q", "n + 1"),
    ],
)
def test_a_geometric_sum_has_a_value_where_its_ratio_is_1(term, where, value):
    total = f"sum({term}, t, 0, n)"
    assert outcome(SUMS, f"{total} == {value}", where) == "proved"
    assert outcome(SUMS, f"not ({where})", f"{total} < oo") == "false"
    assert outcome(SUMS, f"defined({total})") in ("proved", "undecided")


def test_an_assumption_keeps_the_point_where_exploration_does_not_fade():
    assert outcome(SUMS, "r != 0", "sum(exp(-r*t), t, 0, n) > 0") == "false"
    assert decision(FADING, "r > 0", "mu(pi, s, explore) >= 6").witness["r"] == 0
    assert outcome(FADING, "mu(pi, s, explore) == n", "r == 0") == "proved"


def test_an_engine_that_divides_by_zero_proves_nothing(monkeypatch):
    monkeypatch.setattr(antidifference, "_parts", lambda index, x: index.outer.divide(x, x - x))
    found = decision(SUMS, "r == 7", "sum(r^t, t, 0, n) > 0 and n > 50")
    assert found.word != "proved"
    assert outcome(SUMS, "defined(sum(2^t, t, 0, n))") == "proved"  # It is left as a sum.
    assert outcome(SUMS, "defined(sum(2^-t, t, 0, oo))") in ("proved", "undecided")


def test_undefined_is_raised_only_where_the_manual_defines_something():
    def raises(path):
        nodes = ast.walk(ast.parse(path.read_text("utf-8")))
        raised = (node.exc for node in nodes if isinstance(node, ast.Raise) and node.exc)
        return any(ast.unparse(x).startswith("Undefined(") for x in raised)

    operations = {"evaluate", "extended", "sums", "evaluator", "binders", "calculus", "functions"}
    operations |= {"matrices"}
    terms = {"analysis", "properties", "shares", "spaces", "formula_rows"}
    terms |= {"empirical", "objectives", "convexity", "returns"}
    # The stand-alone checker has an exception of that name too.
    paths = (x for x in (ROOT / "occproof").rglob("*.py") if x.parent.name != "certificate")
    found = {path.stem for path in paths if raises(path)}
    assert found == operations | terms


@pytest.mark.parametrize(
    ("term", "limit"),
    [
        ("(-1)^t*t + 1", "oo"),  # The partial sums are at least (n + 1)/2.
        ("(-1)^t*t - 1", "-oo"),
        ("(-1)^t + 1", "oo"),
        ("(-1)^t + 1/(t + 1)", "oo"),
        ("(-1)^t*t^2 + t^2", "oo"),
        ("(-1)^t*t + 1/4", None),  # The sums of even length fall by 1/2 a pair.
        ("(-1)^t*t + 1/2", None),  # Those of even length are 0.
        ("(-1)^t*t", None),
        ("(-1)^t", None),
        ("(-2)^t + t^3", None),
        ("(-1)^t/(t + 1)", "log(2)"),
    ],
)
def test_a_series_that_swings_has_the_limit_of_its_partial_sums(term, limit):
    found = outcome(LOOP, f"sum({term}, t, 0, oo) == {limit or 0}")
    assert found == ("proved" if limit else "undefined")


def test_the_swing_of_a_series_splits_the_region():
    series = "sum((-1)^t*t + r, t, 0, oo)"
    assert outcome(SUMS, f"{series} == oo", "r > 1/2") == "proved"
    assert outcome(SUMS, f"not defined({series})", "abs(r) <= 1/2") == "proved"


@pytest.mark.parametrize("around", ["", " @ one", " @ two"])
def test_variants_do_not_add_up(around):
    # In the first MDP, π̃ plays a with chance 1/2. At a discount of 1/3, that is worth 3/4.
    assert outcome(VARIANTS, f"value(markov(pi) @ one){around} == 3/4") == "proved"
    assert outcome(VARIANTS, f"surrogate(uniform @ one, markov(pi)){around} == 0") == "proved"


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("diff(diff(x*abs(x), x), x) == 2", "undefined"),
        ("diff(diff(x^2*abs(x), x), x) == 0", "proved"),
        ("diff(max(abs(x) for s in states), x) == 1", "undefined"),
        ("diff(x if defined(1/x) else 0, x) == 1", "proved"),
        ("diff(diff(x*abs(x) + value(uniform), x), x) == 2", "proved"),
    ],
)
def test_only_a_term_of_the_model_has_a_one_sided_derivative(that, expected):
    assert outcome(f'parameters.x = "[0, 1]"\n{LOOP}', that, "x == 0") == expected


@pytest.mark.parametrize("label", ["t", "t + 1"])
def test_a_complaint_about_an_index_uses_the_name_that_was_typed(label):
    case = f'define."H(n)" = "sum(1/t, t, 1, n)"\n{LOOP}'
    with pytest.raises(InputError) as error:
        outcome(case, f"sum(H(t)*mu(uniform, {label}), t, 0, 3) == 1")
    assert label in str(error.value)
    assert "t_" not in str(error.value)
