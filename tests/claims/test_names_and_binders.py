"""The scope of indices, and a case's own names against the built-in ones."""

import pytest
from helpers import decision, outcome

from occproof.claims.abbreviations import without_abbreviations
from occproof.errors import InputError
from occproof.explain.terms import typeset_in
from occproof.formats.case import build
from occproof.formats.toml import parse_toml
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.parser import parse

# The occupancies are 4/3 at s and 2/3 at t.
CYCLE = """
[parameters]
p = "(0, 1)"
i = "[0, 1]"

[mdp]
discount = "1/2"
start = "s"
transitions = { s.go = "t", t.go = "s" }

[define]
first = "mu(uniform, s)"
square = "p^2"
scale = "i"
"total(x)" = "sum(x for t in states)"
"twice(x)" = "sum(x, i, 1, 2)"
"slope(x)" = "diff(x, p)"
"at(x)" = "mu(uniform, x)"
"""

OWN = """
[parameters]
value = "[0, 1]"
start = "[0, 1]"

[mdp]
discount = "1/2"
start = "states"
transitions = { states.sum = "reach", reach.all = "states" }

[policies]
any.play = "uniform"
mu.play = "uniform"

[define]
"ends(P)" = "7"
"start(s)" = "8"
"finite(x)" = "x + 1"
"equivalent(x, y)" = "x < y"
"diff(x, y)" = "x - y"
"sum(a, b, c, d)" = "a + b + c + d"
"V(x)" = "2*x"
"all(x)" = "x"
unichain = "5"
"""


@pytest.mark.parametrize(
    "that",
    [
        "sum(first for s in states) == 8/3",
        "total(mu(uniform, t)) == 4/3",
        "sum(total(at(t)) for t in states) == 4",
        "sum(scale * i, i, 1, 3) == 6*i",
        "twice(i) == 2*i and sum(twice(i), i, 1, 3) == 12",
        "sum(sum(i, i, 1, i), i, 1, 3) == 10",
        "sum(sum(s, s, 1, 2) * at(s) for s in states) == 6",
        "sum(at(s) for s in states for s in states if s == t) == 4/3",
        "sum(first * at(s) * at(s_) for s in states for s_ in states) == 16/3",
        "slope(square) == 2*p and diff(square, p) == 2*p",
    ],
)
def test_an_index_hides_other_names_and_captures_none(that):
    assert outcome(CYCLE, that) == "proved"


def test_a_renamed_index_is_reported_as_it_was_typed():
    assert "for s = t" in decision(CYCLE, "all(at(s) >= first for s in states)").reason


def test_binders_over_labels_survive_the_replacing_of_abbreviations():
    problem = build(parse_toml(CYCLE))
    inlined, renamed = without_abbreviations(parse("sum(first * at(s) for s in states)"), problem)
    assert inlined == parse("sum(mu(uniform, s) * mu(uniform, s_) for s_ in states)")
    assert renamed == {"s_": "s"}


def test_a_range_is_outside_its_own_index_and_inside_the_earlier_ones():
    tree = parse("sum(f(x, s, a) for s in actions(s) for a in actions(s) if a != x)")
    found = substituted(tree, {"s": parse("u"), "x": parse("a"), "actions": parse("1")})
    assert found == parse("sum(f(a, s, a_) for s in actions(u) for a_ in actions(s) if a_ != a)")


@pytest.mark.parametrize("clause", ["s, s in states", "s, s in pairs", "s in pairs"])
def test_a_range_takes_one_distinct_name_for_each_label(clause):
    with pytest.raises(InputError, match=r"takes . name"):
        outcome(CYCLE, f"sum(1 for {clause}) == 2")


@pytest.mark.parametrize(
    "that",
    [
        "ends(any) + start(states) + finite(1) + unichain == 22",
        "equivalent(1, 2) and not equivalent(2, 1)",
        "diff(value, start) == value - start and sum(1, value, 2, 3) == 6 + value",
        "V(3) == 6 and V(any, states) == 0 and value(any) == 0",
        "mu(mu, reach, all) == 2/3 and mu(any, states, sum) == 4/3",
        "all(2) == 2 and all(mu(any, s) > 0 for s in states)",
    ],
)
def test_a_cases_own_names_win(that):
    assert outcome(OWN, that) == "proved"


def test_an_abbreviation_is_never_typeset_as_the_term_that_it_hides():
    problem = build(parse_toml(OWN))
    for that in ("not equivalent(1, 2)", "V(3) < start(states)"):
        assert text(typeset_in(problem, parse(that))) == that


def test_a_call_that_fits_neither_is_told_of_the_cases_own_abbreviation():
    with pytest.raises(InputError, match="V is defined with 1 argument"):
        outcome(OWN, "V(1, 2, 3) == 0")


def test_a_bare_label_is_compared_with_one_that_is_an_integer():
    mdp = {"discount": "1/2", "start": "0", "transitions": {"0": {"a": "u"}, "u": {"a": "0"}}}
    assert outcome({"mdp": mdp}, "sum(mu(uniform, s) for s in states if s != u) == 4/3") == "proved"
    assert outcome({"mdp": mdp}, "sum(1 if u == 0 else 0, u, 0, 3) == 1") == "proved"
