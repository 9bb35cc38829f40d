"""Arithmetic, substitution and derivatives of closed forms. Expected values are worked by hand."""

import pickle
from fractions import Fraction

import pytest
import sympy
from sympy import Rational, nan, oo

import occproof as op

gamma, p = op.real("gamma", "[0, 1]"), op.real("p", "[0, 1]")
n, x = op.integer("n", at_least=1), op.real("x")
HALF = Rational(1, 2)


def leaky(stay=1 - p, discount=gamma, **more):
    """One state, which pays 1 a step: the value is 1/(1 - discount * stay)."""
    table = {"s": {"go": {"s": stay, op.END: 1 - stay}}}
    mdp = op.MDP(table, start="s", discount=discount, rewards={"s": {"go": 1}})
    return op.Case(mdp, {"pi": "go"}, **more)


CASE = leaky(parameters={"n": "integer >= 1"})
VALUE = CASE.eval("value(pi)")


def at(form, **values):
    """Read a form by sympy alone."""
    found = form.sympy()
    return found.subs({s: values[s.name] for s in found.free_symbols}).doit()


def test_substitution_finds_the_branch():
    assert VALUE.subs(gamma=1, p=0).sympy() == oo
    assert VALUE.subs({gamma: 1, "p": 0.25}).sympy() == 4
    assert VALUE.subs(sympy.Symbol("gamma"), 1).subs([(p, Fraction(1, 3))]).sympy() == 3


def test_substitution_is_simultaneous():
    assert at(VALUE.subs(p=gamma, gamma=p), p=HALF, gamma=Rational(1, 4)) == Rational(8, 5)
    assert at(VALUE.subs(p=1 - p), p=Rational(1, 4), gamma=1) == Rational(4, 3)


def test_a_formula_that_leaves_the_region_is_undefined_there():
    moved = VALUE.subs(gamma=1, p=2 * x)
    assert [at(moved, x=Rational(k, 4)) for k in (-1, 0, 1, 2, 3)] == [nan, oo, 2, 1, nan]
    assert moved.sympy().free_symbols == {x}


@pytest.mark.parametrize("values", [{"p": 2}, {"n": "3/2"}, {"n": "oo"}, {"p": "1/0"}, {"n": 0}])
def test_a_number_outside_the_region_is_refused(values):
    with pytest.raises(op.InputError, match="outside the region"):
        VALUE.subs(**values)


def test_assumptions_bind_a_substitution():
    form = leaky(assume=[gamma < p]).eval("value(pi) > 0").subs(p=HALF)
    assert form.subs(gamma=0).sympy() is sympy.true
    with pytest.raises(op.InputError, match="outside the region"):
        form.subs(gamma=HALF)


def test_a_set_parameter_takes_only_its_own_value():
    form = CASE.given(p="1/2").eval("value(pi)")
    assert form.subs(p=0.5, gamma=1).sympy() == 2
    with pytest.raises(op.InputError, match="outside the region: p = 1/2"):
        form.subs(p=1)
    with pytest.raises(op.InputError, match="p was set to 1/2"):
        form.diff(p)


def test_sums_and_residues_survive_substitution():
    form = CASE.eval("sum(gamma^t, t, 0, n - 1) + (-1)^n + floor(n/2)")
    step = form.subs(n="n + 1") - form
    assert at(step, gamma=HALF, n=2) == Rational(1, 4) - 2
    assert at(step, gamma=1, n=3) == 1 + 2 + 1


def test_a_sum_over_roots_can_be_worked_on():
    table = {i: {"go": i + 1, "stop": op.END} for i in range(3)}
    table[2]["go"] = {0: "1/3", 1: "1/2", op.END: "1/6"}
    case = op.Case(
        op.MDP(table, start=0, discount=gamma), {"pi": op.phases((n, "go"), then="stop")}
    )
    form = case.eval("mu(pi, 0, stop)")
    assert form.sympy().has(sympy.RootSum)
    # The only way back to state 0 in five steps is 0, 1, 2, 1, 2, 0.
    assert form.subs(n=5).sympy() == gamma**5 / 6
    assert at(6 * form.subs(n=n + 1), n=4, gamma=1) == 1
    assert form.diff(gamma).subs(n=5, gamma=1).sympy() == Rational(5, 6)
    with pytest.raises(op.InputError, match="cannot be read back"):
        case.eval(form)


def test_a_product_leaves_the_result_undecided():
    mdp = op.MDP({"s": {"stay": "s", "stop": op.END}}, start="s", discount=1)
    rule = {"s": {"stay": "1/(t^2 + 2)", "stop": "1 - 1/(t^2 + 2)"}}
    case = op.Case(mdp, {"pi": op.phases(then=rule, clock="t")})
    form = case.eval("mu(pi, s)")
    assert form.complete
    with pytest.raises(op.Undecided, match="product"):
        (form + 1).sympy()


def test_derivatives():
    slope = VALUE.diff("p")  # -gamma / (1 - gamma (1 - p))^2
    assert at(slope, gamma=HALF, p=0) == -2
    assert at(slope, gamma=1, p=HALF) == -4
    assert at(slope, gamma=1, p=0) is nan
    assert sympy.diff(VALUE.subs(gamma=1), p, 2).subs(p=HALF).sympy() == 16


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [
        ("abs(p - 1/2)", [-1, nan, 1]),
        ("max(p - 1/2, 0)^2", [0, 0, 1]),
        ("1 if p == 1/2 else 0", [0, nan, 0]),
        ("1/2 if p == 1/2 else p", [1, 1, 1]),
        ("(2*p - 1)/(2*p - 1)", [0, nan, 0]),
        ("log(p)", [nan, 2, 1]),
    ],
)
def test_derivatives_at_the_edges_of_branches(formula, slopes):
    slope = CASE.eval(formula).diff(p)
    assert [at(slope, p=value) for value in (0, HALF, 1)] == slopes


def test_a_parameter_that_cannot_move_alone_has_no_derivative():
    form = leaky(assume=[sympy.Eq(gamma + p, 1)]).eval("p")
    assert form.diff(p).sympy() is nan
    assert form.diff(gamma).sympy() is nan


def test_a_derivative_follows_a_substitution():
    for form in (CASE.eval("p * gamma").subs(p=gamma), CASE.given(p=gamma).eval("p * gamma")):
        assert form.diff(gamma).sympy() == 2 * gamma


def test_arithmetic():
    form = VALUE.subs(gamma=1)  # 1/p
    forms = [form + 1, 1 - form, 3 * form, 1 / form, form**2, 2**form, -form, abs(1 - form)]
    assert [at(each, p=HALF) for each in forms] == [3, -1, 6, HALF, 4, 4, -2, 1]
    assert at(form * p, p=HALF) == 1
    assert [at(each, p=0) for each in (form * "p", 1 / form, form - form)] == [0, 0, nan]


def test_what_is_undefined_does_not_cancel():
    form = CASE.eval("1/p")
    assert [at(each, p=0) for each in (form - form, form * p, 0 * form, form**0)] == [nan] * 4


def test_what_is_undecided_does_not_cancel():
    form = CASE.eval("1 if p < 1/2 else sum(1/(t^t + p), t, 1, oo)")
    assert not any(each.complete for each in (form, form - form, form.diff(p), form.subs(p=1)))
    assert (form + 1).subs(p=0).sympy() == 2
    with pytest.raises(op.Undecided):
        CASE.eval(form)


def test_forms_at_different_settings_combine():
    low, high = (CASE.given(gamma=1, p=value).eval("value(pi)") for value in ("1/4", "1/2"))
    assert (low - high).sympy() == 2
    assert at(high - VALUE, gamma=1, p=1) == 1


def test_a_form_says_nothing_outside_its_own_region():
    narrow = leaky(stay=1 - op.real("p", "(0, 1]"), discount=1).eval("ends(pi)")
    assert narrow.sympy() == 1
    for form in (CASE.eval("1") * narrow, CASE.eval(narrow)):
        assert [at(form, p=value) for value in (0, 1)] == [nan, 1]


def test_forms_that_share_no_point_are_refused():
    far = leaky(stay=1 / op.real("p", "[2, 3]")).eval("p")
    with pytest.raises(op.InputError, match="no point in common"):
        VALUE + far
    with pytest.raises(op.InputError, match="integer on one side"):
        VALUE + leaky(stay=op.real("n", "[0, 1]")).eval("n")


def test_a_form_pickles():
    assert pickle.loads(pickle.dumps(VALUE)).subs(gamma=1, p=HALF).sympy() == 2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: VALUE.diff("gama"), "Did you mean 'gamma'"),
        (lambda: VALUE.subs(gama=1), "Did you mean 'gamma'"),
        (lambda: VALUE.diff(n), r'form.subs\(n="n \+ 1"\) - form'),
        (VALUE.diff, "name the parameter"),
        (lambda: VALUE.diff(p + 1), "no parameter"),
        (lambda: VALUE.subs(p), r"subs\(p, value\)"),
        (lambda: VALUE.subs({p: 0}, p=1), "two values"),
        (lambda: VALUE + sympy.Symbol("z"), r'op.real\("z"'),
        (lambda: VALUE + None, "the operand: expected a number"),
        (lambda: CASE.eval("p > 0") + 1, "true or false"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(op.InputError, match=message):
        mistake()


def test_equality_is_of_values():
    assert VALUE.subs(gamma=1, p="1/2") == 2
    assert VALUE.subs(gamma=1, p="1/2") != Fraction(1, 2)
    assert VALUE.subs(p=0) == CASE.eval("sum(gamma^k, k, 0, oo)")
    assert CASE.eval("(1 + p)^2") == 1 + 2 * p + p**2
    assert CASE.eval("1/p") == CASE.eval("p/p^2")  # Both are undefined at 0.
    assert CASE.eval("p/p") != 1
    assert CASE.eval("p <= 1") != 1
    assert CASE.eval("p <= 1") in (True,)
    assert VALUE not in (None, "uniform", [], True)


def test_a_false_statement_is_not_true():
    assert CASE.eval("p <= 1")
    assert not CASE.eval("p > 2")
    assert VALUE
    assert not CASE.eval("p - p")
    assert not CASE.eval("sum(1/k, k, 1, n) < 0")
    for words in ("p > 0", "1/p >= 1", "1/0 > 0", "sum(1/k, k, 1, n) < 2"):
        with pytest.raises(TypeError, match=r"case\.check"):
            bool(CASE.eval(words))


def test_order_floats_and_sympys_latex():
    with pytest.raises(TypeError, match=r"sympy\.Le"):
        _ = VALUE <= 1
    assert (CASE.eval("p") <= gamma) == (gamma >= p)
    assert float(VALUE.subs(gamma=1, p="1/4")) == 4
    with pytest.raises(TypeError, match="subs"):
        float(VALUE)
    assert sympy.latex(CASE.eval("gamma")) == r"{\gamma}"


def test_a_fraction_as_a_base_is_never_rounded():
    two = CASE.eval("2")
    assert "1/3" ** two == Fraction(1, 9)
    assert Fraction(1, 2) ** two == Fraction(1, 4)
    with pytest.raises(op.InputError, match="rounded"):
        (1 / 3) ** two


@pytest.mark.parametrize(
    ("statement", "lines"),
    [
        # Waiting is worth c·γ, and selling 1.
        ("optimal(patient)", {"true if c*gamma >= 1", "false if c*gamma < 1"}),
        ("diff(value(pi), x) > 0", {"true if c*gamma > 1", "false if c*gamma <= 1"}),
    ],
)
def test_a_statement_that_one_condition_settles_takes_two_lines(statement, lines):
    farm = op.MDP(
        {"seed": {"sell": "end", "grow": "tree"}, "tree": {"sell": "end"}},
        rewards={"seed": {"sell": 1}, "tree": {"sell": "c"}},
        start="seed",
        discount="gamma",
        parameters={"gamma": "(0, 1)", "x": "[0, 1]", "c": "[0, 4]"},
    )
    policies = {"patient": "grow", "pi": {"seed": {"grow": "x", "sell": "1 - x"}}}
    found = str(op.Case(farm, policies).eval(statement)).splitlines()
    assert {" ".join(line.split()) for line in found} == lines
