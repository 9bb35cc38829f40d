"""The encoding for z3 says only true things, and says enough."""

import gc
import threading
from fractions import Fraction as F
from itertools import product

import mpmath
import pytest
import z3
from flint import fmpq
from questions import fresh_box

from occproof.algebra.interval import RELATIONS, Sign
from occproof.algebra.scalar import atoms_of
from occproof.decide.smt import Encoding
from occproof.decide.smtlib import Question, Term, number


def solvable(*conditions, integers=False):
    """Each condition is a formula and its relation to 0."""
    piece, scalar = fresh_box()
    required = [(scalar(words), RELATIONS[relation]) for words, relation in conditions]
    return Encoding(piece, integers=integers).require(required).solve(10)


def exact(x):
    return fmpq(*F(x).as_integer_ratio())


@pytest.mark.parametrize("relation", RELATIONS)
def test_each_relation_has_its_meaning_for_a_quotient_with_repeated_factors(relation):
    piece, scalar = fresh_box()
    formula = scalar("-3 * (x - 1)^2 * (x + 2)^3 / (1 + x^2)")
    for x in (F(-3), F(-2), F(-1, 2), F(1), F(2)):
        conditions = [(formula, RELATIONS[relation]), (scalar("x") - exact(x), Sign.ZERO)]
        expected = eval(f"value {relation} 0", {"value": -3 * (x - 1) ** 2 * (x + 2) ** 3})
        assert Encoding(piece).require(conditions).solve(10) is expected


# Formulas that enter one question together, each with its meaning in Python.
TOGETHER = [
    {"p^n": lambda p, n, **_: p**n, "(1 - p)^n": lambda p, n, **_: (1 - p) ** n},
    {"x^n": lambda x, n, **_: x**n, "(-1)^n": lambda n, **_: (-1) ** n},
    {"x^n": lambda x, n, **_: x**n, "x^i": lambda x, i, **_: x**i},
    {"c^k": lambda c, k, **_: c**k, "c^n": lambda c, n, **_: c**n, "2^k": lambda k, **_: F(2) ** k},
    {"4^n - 3^n": lambda n, **_: 4**n - 3**n, "6^n - 5^n": lambda n, **_: 6**n - 5**n},
    {"floor(x)": lambda x, **_: x // 1, "sqrt(c)": lambda c, **_: mpmath.sqrt(c)},
    {"log(c)": lambda c, **_: mpmath.log(c), "log(1 + p)": lambda p, **_: mpmath.log(1 + p)},
    {"exp(x)": lambda x, **_: mpmath.exp(x), "exp(p)": lambda p, **_: mpmath.exp(p)},
]
POINTS = [
    {"p": p, "c": c, "x": x, "n": n, "k": k, "i": i}
    for (p, c, x), (n, k, i) in product(
        [(F(0), F(1), F(0)), (F(1), F(1, 4), F(-1)), (F(1, 3), F(3), F(-5, 2)), (F(1), F(2), F(1))],
        [(0, 0, 1), (1, -1, 1), (2, -2, 5), (3, 3, 6)],
    )
]


@pytest.mark.parametrize("formulas", TOGETHER, ids=" ".join)
def test_the_axioms_allow_the_true_values(formulas):
    piece, scalar = fresh_box()
    for point in POINTS:
        conditions = [(scalar(name) - exact(x), Sign.ZERO) for name, x in point.items()]
        for words, meaning in formulas.items():
            value = meaning(**point)
            margin = fmpq(1, 10**9) if isinstance(value, mpmath.mpf) else 0
            gap = scalar(words) - exact(float(value) if margin else value)
            conditions += [(gap + margin, Sign.NONNEGATIVE), (gap - margin, Sign.NONPOSITIVE)]
        assert Encoding(piece).require(conditions).solve(10), point


@pytest.mark.parametrize(
    "conditions",
    [
        [("p - 1", ">")],
        [("q", "==")],
        [("x^2 + y^2 - 2*x*y", "<")],
        [("n^2 - n", "<")],
        [("k", ">"), ("k - 1", "<")],
        [("floor(x) - x", ">")],
        [("sqrt(c)^2 - c", "!=")],
        [("exp(x) - 1 - x", "<")],
        [("log(c) - c + 1", ">")],
        [("exp(x) - exp(y)", ">"), ("x - y", "<=")],
        [("p^n - p", ">"), ("n", ">")],
        [("2^n - 3^n", ">")],
        [("x^n", "<"), ("x", ">=")],
    ],
)
def test_what_is_impossible_has_no_solution(conditions):
    assert solvable(*conditions) is False
    assert solvable(*conditions[1:], ("p - 1", "==")) is True


def test_integers_are_relaxed_unless_they_are_asked_for():
    between = [("k^2 - 5", ">"), ("k^2 - 8", "<")]
    assert solvable(*between) is True
    assert solvable(*between, integers=True) is False


def test_forbidding_denies_the_conjunction_and_not_each_part():
    piece, scalar = fresh_box()
    x, y = ((scalar(name), Sign.POSITIVE) for name in "xy")
    assert Encoding(piece).require([x]).forbid([x, y]).solve(10) is True
    assert Encoding(piece).require([x, y]).forbid([x, y]).solve(10) is False
    assert Encoding(piece).forbid([]).solve(10) is False


@pytest.mark.parametrize("equation", ["3*x + 1", "x^2 - 2", "x^3 - x - 1"])
def test_a_guess_is_exact_even_if_it_is_irrational(equation):
    piece, scalar = fresh_box()
    encoding = Encoding(piece).require([(scalar(equation), Sign.ZERO)])
    assert encoding.solve(10)
    guess = encoding.guess()
    assert [*guess] == [*atoms_of(scalar("x"))]
    point = piece.at(guess)
    assert point.closed(point.evaluate(scalar(equation))) == 0


def test_no_answer_from_z3_is_no_proof(monkeypatch):
    piece, scalar = fresh_box()
    impossible = [(scalar("x^2"), Sign.NEGATIVE)]
    assert Encoding(piece).require(impossible).refutes(10)
    monkeypatch.setattr(Question, "solve", lambda *_: None)
    assert not Encoding(piece).require(impossible).refutes(10)


def test_numbers_reach_z3_exactly_however_long_they_are():
    question, tiny = Question(), fmpq(-1, 10**5000)
    x = question.declare("Real")
    question.add([x < 0, x > number(tiny), 2 * x < number(tiny)])
    assert question.solve(10) is True
    question.add([3 * x > number(tiny)])
    assert question.solve(10) is False


def test_z3_frees_nothing_on_the_thread_that_takes_signals(monkeypatch):
    gc.collect()
    threads = []
    for kind in (z3.AstRef, z3.AstVector, z3.ModelRef, z3.Solver):

        def recorded(self, free=kind.__del__):
            threads.append(threading.current_thread())
            free(self)

        monkeypatch.setattr(kind, "__del__", recorded)
    question = Question()
    x = question.declare("Real")
    question.add([3 * x == 2])
    assert question.solve(10, [x])
    assert question.value(x) == fmpq(2, 3)
    del question
    gc.collect()
    assert threads
    assert threading.main_thread() not in threads


def test_a_term_has_no_truth_value():
    with pytest.raises(TypeError):
        bool(Term("x") == 0)
