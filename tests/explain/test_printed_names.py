"""No name of ours is one of the user's, and two things never share a printed name."""

import re
import sys
from fractions import Fraction

import pytest
import sympy
from helpers import LOOP

import occproof as op
from occproof.syntax.letters import GREEK

WAIT = """
parameters = { "NAME" = "RANGE" }
mdp = { discount = "DISCOUNT", start = "s", transitions.s = { wait = "s", go = "end" } }
policies.pi.phases = [{ steps = "STEPS", play = "wait" }, { play = "go" }]
"""
KINDS = {
    "values and utilities": (
        "V Q μ pi d K H L W c l alpha nu delta x s",
        """
        utilities.square = "d[on]^2"
        policies.own.play = "stay"
        [mdp]
        discount = "1/2"
        start = { on = "1/3", off = "2/3" }
        transitions = { on.stay = "on", off.stay = "off" }
        rewards.on.stay = 1
        """,
    ),
    "rounds": (
        "L N k T mu",
        """
        [mdp]
        discount = 1
        start = "on"
        transitions.on = { stay = "on", move = "off" }
        transitions.off.stay = "on"
        [policies.own]
        repeat = "round"
        phases = [{ steps = "round + 1", play = "stay" }, { steps = "round + 2", play = "uniform" }]
        """,
    ),
    "a walk": (
        "u d w P",
        """
        policies.own.play."*" = "step"
        [mdp]
        discount = 1
        kind = "walk"
        position = "n"
        start = 0
        moves.step = { "1" = "2/3", "-1" = "1/3" }
        """,
    ),
    "an interval": (
        "g c j",
        """
        policies.own.play = "1/3"
        [mdp]
        discount = "1/2"
        kind = "interval"
        states = "[0, oo)"
        actions = "[0, 1]"
        start = 0
        next = "s + a"
        """,
    ),
}


def waiting(saved, **words):
    return op.load(saved(re.sub("[A-Z]+", lambda x: words[x[0]], WAIT)))


def is_used(letter, report):
    """Return whether a letter stands alone, or with scripts."""
    return bool(re.search(rf"(?<![^\W_]|['\[]){GREEK.get(letter, letter)}(?![^\W_]|-)", report))


@pytest.mark.parametrize(("letters", "body"), KINDS.values(), ids=KINDS)
def test_a_letter_that_the_case_has_is_used_for_nothing_else(letters, body, saved):
    def used(constants):
        declared = "".join(f'parameters."{x}" = 7\n' for x in constants)
        found = op.load(saved(declared + body)).derive()
        assert found.complete
        words = re.sub(r"since the case has its own \w+|Throughout.*", "", found.text(10**6))
        return [x for x in letters.split() if is_used(x, words)]

    assert used([]) == letters.split()
    assert used(letters.split()) == []


def test_a_letter_that_had_to_change_is_explained(saved):
    case = op.load(saved(f'parameters.r = "real"\n{LOOP}[mdp.rewards]\ns.a1 = "r"'))
    words = case.report().text()
    assert "Here R stands for reward, since the case has its own r." in words
    assert ">R<" in case.report().html()


def test_an_index_is_not_the_symbol_of_a_parameter(saved):
    words = WAIT.replace("NAME", "g").replace("RANGE", "(0, 1)").replace("DISCOUNT", "g")
    case = op.load(saved("latex.g = 'i'" + words.replace("STEPS", "20")))
    assert case.eval("mu(pi, s, wait)").latex() == r"\sum_{j=0}^{19} {i}^{j}"


def test_sympy_is_given_an_index_of_its_own(saved):
    case = waiting(saved, NAME="i", RANGE="(0, 1)", DISCOUNT="i", STEPS="20")
    found = case.eval("mu(pi, s, wait)").sympy()
    [i] = found.free_symbols
    assert sympy.expand(found.doit()) == sum(i**k for k in range(20))


def test_a_power_of_a_residue_keeps_its_base(saved):
    case = waiting(saved, NAME="n", RANGE="integer >= 2", DISCOUNT="1 - 1/n", STEPS="floor(n/2)")
    found = case.eval("mu(pi, s, go)").sympy()
    [n] = found.free_symbols
    for k in range(2, 8):
        assert found.subs(n, k) == Fraction(k - 1, k) ** (k // 2)


def test_a_phase_of_symbolic_length_on_a_walk_is_in_closed_form(saved):
    words = """
    parameters.m = "integer >= 1"
    policies.pi.phases = [{ steps = "m", play."*" = "stay" }, { play."*" = "step" }]
    [mdp]
    kind = "walk"
    discount = "1/2"
    position = "n"
    start = 0
    moves = { step."1" = 1, stay."0" = 1 }
    """
    assert "μ^π(0, step) = (1/2)^m\n" in op.load(saved(words)).derive().text()


def test_the_length_of_a_phase_keeps_its_floor_and_a_rate_says_its_error(saved):
    body = KINDS["rounds"][1].replace("round + 1", "floor(round/2)")
    words = op.load(saved(body)).derive().text()
    assert "L_1 = floor(k/2)" in words
    assert re.search(r"N_1\(on, stay\) = .* \+ O\(k\)\n", words)


@pytest.mark.parametrize(
    ("names", "that"),
    [
        ('policies = { pi.play = "a1", "π".play = "a2" }', "mu(pi, s) != mu(π, s)"),
        ('parameters = { gamma = "(0, 1)", "γ" = "(1, 2)" }', "gamma != γ"),
        ('parameters = { p = "(0, 1)" }\ndefine."p_1" = "2"\ndefine.p1 = "3"', "p_1 != p1"),
        ('parameters = { p = "(0, 1)", q1 = "(1, 2)" }\nlatex.p = "q_1"', "p != q1"),
    ],
)
def test_two_of_a_users_names_never_look_alike(names, that, saved):
    report = op.load(saved(f'{names}\nclaims = [{{ that = "{that}" }}]\n{LOOP}')).report()
    html = re.sub(r"</?(m[aiorn]|wbr)\w*\b[^>]*>", "", report.html())
    latex = re.sub(r"\\mathit|[{}]", "", report.latex())
    for page, claim in [
        (report.text(), r"Proved\.\s+(.*) ≠ (.*)"),
        (html, r'class="equation">(.*?)≠(.*?)</div'),
        (latex, r"&(.*) \\ne (.*)"),
    ]:
        left, right = re.search(claim, page).groups()
        assert left != right


def test_a_label_that_is_a_parameter_too_is_quoted(saved):
    case = op.load(saved('parameters.s = "(0, 1)"\n' + LOOP.replace("1/2", "s")))
    assert "x(‘s’) = 1 + s/2·x(‘s’)" in case.derive().text()


def test_another_policy_is_not_called_pi_beside_pi(saved):
    policies = 'policies = { pi.play = "a1", late.phases = [{ follow = "pi" }] }'
    words = op.load(saved(policies + LOOP)).derive("late").text()
    assert "write φ for it" in words
    assert "μ^π" not in words


def test_numbers_of_any_length_are_printed(saved):
    limit, claim = sys.get_int_max_str_digits(), "p != -1/10^5000 or n != 10^5000"
    words = f'parameters = {{ p = "real", n = "integer" }}\nclaims = [{{ that = "{claim}" }}]'
    [result] = op.load(saved(words + LOOP)).check()
    p, n = result.witness.values()
    digits = "1" + "0" * 5000
    assert repr(result.witness) == f"{{'p': -1/{digits}, 'n': {digits}}}"
    assert (str(n), sympy.latex(p)) == (digits, rf"- \frac{{1}}{{{digits}}}")
    assert {p, n} == {sympy.Rational(-1, 10**5000), sympy.Integer(10**5000)}
    assert p * n == -1
    assert sys.get_int_max_str_digits() == limit
