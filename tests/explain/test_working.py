"""What a report says under a claim is true, and a reader is told what each term means."""

import math
import re
from fractions import Fraction
from itertools import product

import pytest
from helpers import LOOP, ROOT
from reading import value

from occproof.api import findings
from occproof.api.case import from_text
from occproof.claims.terms import TERMS
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.explain.glossary import DEFINITIONS, key_of
from occproof.explain.working import claims as working
from occproof.model.derivation import Equation, Figure, Mark, Statement
from occproof.render.latex import prose
from occproof.syntax.names import printed, rewritten
from occproof.syntax.tree import Name, Quantity

PARAMETERS = 'parameters = { p = "[0, 1]", q = "(0, 1)", n = "integer >= 1", x = "real" }\n'


def report(that, *assume, more=""):
    claim = f'claims = [{{ that = "{that}", assume = {[*assume]} }}]\n'
    return from_text(PARAMETERS + claim + more).report(claims=True)


def words(*claim, **more):
    return " ".join(report(*claim, **more).text().split())


def test_the_example_of_the_manual():
    page = (ROOT / "docs/reports.md").read_text("utf-8")
    case, quoted = (re.search(f"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("toml", "text"))
    shown = from_text(case).report(claims=True).text()
    assert quoted in shown
    assert "The claim is false just where 2·γ·p > 1." in shown
    headings = re.findall(r"(.*)\n=+\n", shown)
    assert headings == ["Claims", "Setting", "Notation", "Working", "What is relied on"]


@pytest.mark.parametrize(
    ("left", "relation", "right"),
    [
        ("p*q/(q - 2)", "<=", "p^2*(1 - q)"),
        ("(p - 2)^3*(q - 1)", ">", "0"),
        ("(p - q)^2/(q - 3)", "<=", "0"),
        ("q*(p^2 + q^2)", ">=", "p*q^2"),
        ("p*log(q)", "<=", "p*(q - 1)"),
        ("q - 1", "!=", "p/(2 - q)"),
    ],
)
def test_each_printed_equation_holds_and_each_factor_has_its_sign(left, relation, right):
    steps = report(f"{left} {relation} {right}")._steps
    start = next(i for i, x in enumerate(steps) if isinstance(x, Statement))
    equations = [
        [
            rewritten(x, lambda y: Name(printed(y.letter)) if isinstance(y, Quantity) else y)
            for x in step.sides
        ]
        for step in steps[start:]
        if isinstance(step, Equation)
    ]
    for p, q in product([Fraction(1, 5), Fraction(6, 7)], [Fraction(1, 3), Fraction(9, 10)]):
        known = {"p": p, "q": q}
        for name, side in (("LHS", left), ("RHS", right)):
            known[name] = eval(side.replace("^", "**"), {"log": math.log, **known})
        known |= {x.text: value(y, known) for x, y in equations if x == Name("F")}
        for first, second in equations:
            assert value(first, known) == pytest.approx(value(second, known))
        [difference] = (y for x, y in equations if not isinstance(x, Name))
        factors = difference.args if difference.head == "*" else [difference]
        assert relation == "!=" or all(value(x, known) > 0 for x in factors)


@pytest.mark.parametrize(
    ("claim", "said"),
    [
        (["p == 0 or p/p == 1"], "Where p = 0 fails, it remains to show that p/p = 1"),
        (["abs(x) >= x"], "Where x ≤ 0, the difference is LHS - RHS = 2·(-x)"),
        (["p < 1", "p < q", "x == 0 or x == 1"], "assuming p < q and (x = 0 or x = 1)"),
        (["x^2 > 1", "x > 0"], "Under its assumptions, the claim is false just where 0 < x ≤ 1."),
        (["p/p == 1"], "The claim is undefined just where p = 0."),
        (["log(2) < 7/10"], "= 0.006852819440 (rounded)"),
    ],
)
def test_the_step_that_settles_it(claim, said):
    assert said in words(*claim)


def test_a_working_that_is_given_up_costs_no_verdict(monkeypatch):
    def too_hard(*_):
        raise Undecided("it is too hard")

    monkeypatch.setattr(working, "working", too_hard)
    found = report("p <= 1")
    assert [x.status for x in found.results] == ["ok"]
    assert "The working is left out: it is too hard." in found.text()


def test_an_optimum_that_is_given_up_costs_no_verdict(monkeypatch):
    def too_hard(*_):
        raise Undecided("it is too hard")

    monkeypatch.setattr(findings, "optima_in", too_hard)
    found = from_text(LOOP + '[[claims]]\nthat = "best_value() < -1"').report(claims=True)
    assert [x.verdict.value for x in found.results][-1] == "refuted"
    assert "The closed form of the optimum is left out: it is too hard." in found.text()


def test_a_sign_that_needs_an_assumption_is_not_said_to_hold_over_the_region():
    said = words("p*q > 0", "p > 0")
    assert "What is written under a claim holds where its assumptions do." in said
    assert "Each factor is positive, by exact bounds on it. So" in said


def test_a_changed_letter_is_one_letter_and_is_explained_once():
    said = (
        from_text(
            'parameters = { rho = "(0, 1)", J = "(0, 1)", eta = "(0, 1)" }\n'
            'claims = [{ that = "value(uniform) < rho + J + eta" }]\n'
            'mdp = { discount = 1, start = "s", transitions.s.a = "end", rewards.s.a = "-3*J" }'
        )
        .report(claims=True)
        .text()
    )
    assert said.count("Here Φ stands for the value") == 1
    assert "(-3)" not in said


def marks(*claim):
    [figure] = (step for step in report(*claim)._steps if isinstance(step, Figure))
    found = {mark: [] for mark in Mark} | {x.verdict: x.points for x in figure.curves}
    return found, "".join(x for x in figure.caption if isinstance(x, str))


def test_a_plot_tells_false_from_undefined_and_from_not_assumed():
    found, _ = marks("q/(p - q) <= 1", "p + q <= 3/2")

    def expected(p, q):
        p, q = (Fraction(x).limit_denominator(1000) for x in (p, q))
        assert 0 <= p <= 1 and 0 < q < 1
        if p + q > Fraction(3, 2):
            return Mark.EXCLUDED
        return Mark.UNDEFINED if p == q else Mark.HOLDS if q / (p - q) <= 1 else Mark.FAILS

    for mark in (Mark.HOLDS, Mark.FAILS, Mark.UNDEFINED, Mark.EXCLUDED):
        assert {expected(*point) for point in found[mark]} == {mark}


def test_a_plot_of_an_integer_has_no_point_between_and_says_that_it_stops():
    found, caption = marks("n^2 <= 2^n")
    assert found[Mark.FAILS] == found[Mark.WITNESS] == ((3, 1),)
    assert all(n == int(n) and y == n**2 - 2**n for n, y in found[Mark.HOLDS])
    assert "Only a part of the range" in caption


def test_a_failure_between_the_points_of_the_grid_is_marked():
    found, _ = marks("(x^2 - 2)^2 > 0")
    assert [x * x for x, _ in found[Mark.FAILS]] == [pytest.approx(2)]


def test_a_parameter_that_is_assumed_to_have_one_value_needs_no_axis():
    found, caption = marks("p*n <= x", "x == 1", "n == 2")
    assert min(p for p, _ in found[Mark.FAILS]) > 1 / 2 == max(p for p, _ in found[Mark.HOLDS])
    assert "Only a part" not in caption


def test_each_term_has_a_definition():
    forms = {
        (name, count)
        for name, term in TERMS.items()
        for count in range(6)
        if term.sorts(count) is not None and name != "path"
    }
    assert forms | {("path", 4)} <= {*map(key_of, DEFINITIONS)}


def test_each_cited_fact_can_be_set_in_latex():
    assert [rule.label for rule in Rule if "U+" in prose((rule.statement,))] == []


def test_the_terms_behind_an_abbreviation_and_a_definition_are_defined():
    more = 'define.gap = "surrogate(uniform, uniform)"\ndefine."ends(k)" = "k"\n' + LOOP
    shown = words("gap == ends(0)", more=more)
    assert all(x in shown for x in ["surrogate(π, β) is", "Q^π(z, a) is", "μ^π(z) is"])
    assert "ends(π)" not in shown


def test_a_markov_policy_is_derived_only_for_a_policy_that_is_not_one():
    policies = 'policies.late.phases = [{ steps = 1, play = "a1" }, { play = "a2" }]\n'
    case = from_text(policies + 'policies.coin.play = "uniform"\n' + LOOP)
    _, late, coin = case.report().text().split("\nThe policy ")
    assert "Markov policy" in late and "Markov policy" not in coin
    assert "μ^π(s, a1) = 1/2·x(s) = 2/3" in coin
    assert "Markov policy" in case.derive("coin").text()
    assert "The policy" not in case.report(claims=True).text()
