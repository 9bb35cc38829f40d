"""sympy's expressions and our own results as input, and the symbols that results use."""

import warnings

import pytest
import sympy
from sympy import Eq, Piecewise, Rational, nan

import occproof as op

gamma, p = op.real("gamma", "[0, 1)"), op.real("p", "[0, 1]")
TABLE = {"s": {"go": {"s": 1 - p, op.END: p}}}
MDP = op.MDP(TABLE, start="s", discount=gamma, rewards={"s": {"go": 1}})
CASE = op.Case(MDP, {"pi": "go"}, ["value(pi) > 1"])


@pytest.fixture
def loaded(tmp_path):
    (path := tmp_path / "case.toml").write_text(CASE.to_toml())
    return op.load(path)


def test_expressions_and_relations_are_input(loaded):
    assert CASE.eval(gamma**2).sympy() == gamma**2
    assert loaded.eval(gamma**2).sympy() == sympy.Symbol("gamma") ** 2
    assert CASE.eval(3).sympy() == 3
    assert CASE.check(gamma**2 <= gamma).verdict is op.Verdict.PROVED
    assert CASE.check(sympy.Implies(p > 0, gamma * p > 0)).witness["gamma"] == 0
    assert CASE.check({"that": p**2 < p, "assume": [p > 0, p < 1]}).status == "ok"
    low, high = CASE.enclose(sympy.sqrt(2), "1/100")
    assert low**2 < 2 < high**2


def test_nested_sums_keep_their_order():
    i, j = sympy.symbols("i j")
    assert CASE.eval(sympy.Sum(i, (i, 1, j), (j, 1, 3))).sympy() == 1 + 3 + 6


@pytest.mark.parametrize(
    "formula",
    [
        "value(pi)",
        "ends(pi)",
        "1/p + abs(gamma - p)",
        "oo if p == 0 else log(p)",
        "1 if p * (2 * gamma) == 1 else 2",
        "sum(gamma^t, t, 0, 20)",
    ],
)
def test_our_own_output_reads_back(formula):
    form = CASE.eval(formula)
    for back in (form, form.sympy(), sympy.sympify(form)):
        assert CASE.eval(back).complete
        again = op.Case(MDP, {"pi": "go"}, define={"back": back})
        same = f"back == ({formula}) if defined({formula}) else not defined(back)"
        assert again.check(same).verdict is op.Verdict.PROVED


def test_a_statement_reads_back_with_its_undefined_part():
    form = CASE.eval("1/p >= 1")
    for back in (form, form.sympy()):
        result = CASE.check(back)
        assert (result.cause, result.witness["p"]) == ("undefined", 0)
    assert CASE.check(CASE.eval("p > 0")).cause == "false"


def test_a_piecewise_is_undefined_where_it_has_no_branch():
    for formula in (Piecewise((1, p > 0)), Piecewise((nan, Eq(p, 0)), (1, True))):
        assert CASE.check(sympy.Gt(formula, 0, evaluate=False)).cause == "undefined"


def test_what_sympy_has_settled_is_not_passed_off_as_proved():
    claim = Piecewise((1, p > 0)) > 0  # sympy says True, but it is undefined at p = 0.
    for attempt in (lambda: CASE.check(claim), lambda: op.Case(MDP, claims=[{"that": claim}])):
        with pytest.raises(op.InputError, match="evaluate=False"):
            attempt()


def test_results_are_numbers_of_a_model():
    stay = CASE.eval("min(p, 1/2)")
    for number in (stay, stay.sympy()):
        mdp = op.MDP({"s": {"go": {"s": number, op.END: 1 - number}}}, start="s", discount=1)
        visits = op.occupancy(mdp, "go")["s"]
        assert [visits.subs(p, x) for x in (Rational(1, 4), 1)] == [Rational(4, 3), 2]


def test_a_case_gives_the_symbols_of_its_results(loaded):
    assert CASE.symbols == {"gamma": gamma, "p": p}
    assert loaded.symbols == {name: sympy.Symbol(name) for name in ("gamma", "p")}


def test_a_witness_can_be_substituted(loaded):
    for case in (CASE, loaded, CASE.given(p="1/2")):
        value = case.eval("value(pi)")
        for result in (*case.check(), case.check("value(pi) > 1"), *case.report().results):
            assert value.sympy().subs(result.point) == 1
            assert value.subs(result.point).sympy() == value.subs(result.witness).sympy() == 1
    assert CASE.check("p >= 0").point is None


def test_a_loaded_result_is_differentiated_by_name(loaded):
    value = loaded.eval("value(pi)")
    for slope in (value.diff(p), sympy.diff(value, p)):
        assert slope.subs(p=0, gamma="1/2").sympy() == -2


def test_sympy_does_not_silently_take_a_namesake_for_a_constant(loaded):
    value = loaded.eval("value(pi)").sympy()
    with pytest.warns(UserWarning, match=r'case.symbols\["p"\]') as caught:
        sympy.diff(value, p)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert value.diff(loaded.symbols["p"]) != 0
        assert (gamma * p).diff(p) == gamma


def test_a_new_claim_is_never_skipped():
    half = CASE.given(p="1/2")
    assert half.check({"that": "p > 0", "expect": "refuted"}).status == "unexpected"
    with pytest.raises(op.InputError, match="nothing would be proved"):
        half.check({"that": "p > 0", "assume": "p == 1"})


def test_an_mdp_lists_its_states():
    assert op.MDP({0: {"a": 1}, 1: {"a": op.END}}, start=0, discount=1).states == ["0", "1"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: CASE.check(p == 1), r"sympy.Eq\(x, y\)"),
        (lambda: op.Case(MDP, assume=[p != 1]), r"sympy.Ne\(x, y\)"),
        (lambda: CASE.check(["p > 0"]), "one claim"),
        (lambda: CASE.check(p), "not a statement"),
        (lambda: CASE.eval(p + sympy.Symbol("p")), r'case.symbols\["p"\]'),
        (lambda: CASE.eval(sympy.Derivative(p**2, p)), r"\.doit\(\)"),
        (lambda: CASE.derive(op.stationary("go")), "by its name"),
        (lambda: CASE.enclose(p, 1), r"case.given\(p="),
        (lambda: op.MDP({"s": {"a": "s"}}, start="s", discount="g"), r"parameters=\{"),
        (lambda: op.MDP(TABLE, start="s", discount=sympy.Symbol("g")), r'op.real\("g"'),
        (lambda: op.MDP([], start="s", discount=1), "expected a dict, not a list"),
    ],
)
def test_errors_say_what_to_write_in_python(mistake, message):
    with pytest.raises(op.InputError, match=message):
        mistake()


def test_a_sum_that_runs_backwards_has_the_value_that_sympy_gives_it():
    k, n = sympy.Symbol("k"), op.integer("n", at_least=0)
    case = op.Case(MDP, parameters={"n": "integer >= 0"})
    assert case.eval(sympy.Sum(k, (k, 3, 1))).sympy() == -2
    assert case.eval(sympy.Sum(k, (k, 3, 2))).sympy() == 0
    total = sympy.Sum(k, (k, 3, n))
    assert case.check(Eq(total, n * (n + 1) / 2 - 3)).verdict is op.Verdict.PROVED
    assert case.check(sympy.Ge(total, 0, evaluate=False)).witness["n"] in (0, 1)


@pytest.mark.parametrize("name", ["p + 1", "-p", "oo", "2", "log(p)", "phi(s) + 1", r"\alpha"])
def test_a_symbols_name_is_never_read_as_a_formula(name):
    with pytest.raises(op.InputError, match="a symbol cannot be named"):
        CASE.eval(2 * sympy.Symbol(name))


def test_the_symbol_of_a_functions_entry_goes_back_in():
    case = op.Case(MDP, parameters={"phi(s)": "[0, 1]"})
    assert case.check(case.symbols["phi(s)"] ** 2 <= 1).verdict is op.Verdict.PROVED


def test_an_algebraic_witness_is_put_in_as_the_error_says():
    form, point = CASE.eval("p^3 + p"), CASE.check("p^3 + p != 1").point
    with pytest.raises(op.InputError, match=r"form\.sympy\(\)\.subs\(result\.point\)"):
        form.subs(point)
    assert abs(form.sympy().subs(point).evalf(30) - 1) < 1e-20


def test_an_abbreviation_does_not_replace_sympys_function():
    own = {"abs(x)": "x"}
    false = sympy.Le(sympy.Abs(p - 1), 0, evaluate=False)
    case = op.Case(MDP, define={**own, "log(x)": "0"})
    assert case.check("abs(p - 1) <= 0").verdict is op.Verdict.PROVED
    narrow = op.MDP(TABLE, start="s", discount=gamma, assume=[false])
    for ask in (
        lambda: case.check(false),
        lambda: case.eval(CASE.eval("log(1 + p)")),
        lambda: op.Case(MDP, claims=[false], define=own),
        lambda: op.Case(narrow, define=own),
    ):
        with pytest.raises(op.InputError, match="the case defines its own"):
            ask()


def test_an_assumption_of_sympys_that_the_region_breaks_gives_a_warning():
    positive = sympy.Symbol("p", positive=True)
    with pytest.warns(UserWarning, match="positive=True") as caught:
        CASE.check(sympy.Eq(sympy.Max(0, -positive) + positive, 1))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="integer=True"):
        CASE.eval(sympy.floor(op.integer("p")))
    mdp = op.MDP({"s": {"go": "s"}}, start="s", discount=positive, parameters={"p": "[0, 1]"})
    with pytest.warns(UserWarning, match="positive=True"):
        op.Case(mdp)
    with warnings.catch_warnings(action="error"):
        op.Case(mdp, assume=["p > 0"])
        CASE.eval(sympy.Symbol("p", nonnegative=True))


def test_differences_and_quotients_are_written_as_such():
    claim = sympy.Le(-gamma / (2 - p), 1 - p, evaluate=False)
    assert CASE.check(claim).that == "-gamma/(2 - p) <= 1 - p"
    assert '"1 - p"' in CASE.to_toml()
