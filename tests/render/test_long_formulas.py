"""A long formula, read back from its LaTeX with its parts put in, has exactly its value."""

import re
from fractions import Fraction
from functools import cache
from operator import add, eq, ge, gt, le, lt, mul, ne, neg, sub, truediv
from random import Random

import pytest
from helpers import compiled, needs_tex
from lark import Lark

import occproof as op

# Any number may stand for e, since only the laws of powers are used. So the arithmetic is exact.
E = Fraction(19, 7)
READER = Lark(
    r"""
    ?start: sum | sum RELATION sum (RELATION sum)? -> compare
    ?sum: term | "-" term -> neg | sum "+" term -> add | sum "-" term -> sub
    ?term: power | term ("\\," | "\\cdot" | "\\times") power -> mul
    ?power: atom | atom "^" group -> pow
    ?atom: /[0-9]+/ -> number | NAME -> name | "(" sum ")" | "\\frac" group group -> div
        | "\\operatorname{exp}" "(" sum ")" -> exp
        | "(" "\\begin{array}" row ("\\\\" row)* "\\end{array}" ")" -> matrix
    row: sum ("&" sum)*
    ?group: "{" sum "}" | "{" sum "/" sum "}" -> div
    RELATION: /[=<>]|\\(le|ge|ne)/
    NAME: /([A-Za-z]|\{\\(gamma|varepsilon)\}|\\mathrm\{[A-Z]+\})(_\{[0-9]+\})?/
    %ignore /\s/
    """,
    parser="lalr",
)
RELATIONS = {"=": eq, "<": lt, ">": gt, r"\le": le, r"\ge": ge, r"\ne": ne}
LAYOUT = r"\\(left|right|bigg?[lr]|displaystyle|q?quad(\{\})?)(?![a-z])"
LAYOUT += r"|\{@\{\}c+@\{\}\}|\[[\d.]+(ex|pt)\]"


def times(x, y):
    return [[x * entry for entry in row] for row in y] if isinstance(y, list) else mul(x, y)


MEANINGS = {
    "neg": neg, "add": add, "sub": sub, "mul": times, "div": truediv, "pow": pow,
    "exp": lambda x: E**x, "row": lambda *xs: [*xs], "matrix": lambda *rows: [*rows],
}  # fmt: skip


def read(latex, point):
    """Return the value of a formula, of the case that holds, with each letter as it is defined."""
    # The lines on one side of a fraction's bar are one formula.
    side = r"\\begin\{array\}\{@\{\}l@\{\}\}(.*?)\\end\{array\}"
    latex = re.sub(side, lambda x: x[1].replace("\\\\", " "), latex)
    body = re.sub(r"\\(begin|end)\{aligned\}(\[t\])?|" + LAYOUT, " ", latex)
    body, _, where = body.partition(r"\text{where }")
    where = re.sub(r"\\phantom\{\\text\{where \}\}|\\\\|&", " ", where)
    parts = dict(map(str.strip, x.split("=")) for x in re.split(r"(?<!\\),", where) if x.strip())
    assert len(parts) == where.count("=")
    assert not parts.keys() & point.keys()

    @cache
    def named(name):
        return of(parts[name]) if name in parts else {"e": E, **point}[name]

    def value(tree):
        if tree.data in ("name", "number"):
            return (named if tree.data == "name" else Fraction)(str(tree.children[0]))
        if tree.data == "compare":
            sides, signs = [*map(value, tree.children[::2])], tree.children[1::2]
            return all(RELATIONS[r](x, y) for r, x, y in zip(signs, sides, sides[1:], strict=False))
        return MEANINGS[tree.data](*map(value, tree.children))

    def of(words):
        return value(READER.parse(words))

    body = re.sub(r"\\\\\s*&", " ", body).strip(" \n&,")
    if not body.startswith(r"\begin{cases}"):
        return of(body)
    # A row that begins with an operator, or with "if", goes on with the one before.
    rows = re.sub(r"\\(begin|end)\{cases\}|&", " ", body)
    rows = re.sub(r"\\\\\s{3,}(?=[-+=<>]\s|\\(times|text\{if|le|ge|ne))|(?<=,)\s*\\\\", " ", rows)
    cases = (row.split(r"\text{if }") for row in rows.split("\\\\"))
    [chosen] = [x for x, tests in cases if all(map(of, re.split(r",\\? ", tests.strip())))]
    return of(chosen)


@cache
def parameters(*names):
    mdp = op.MDP({"s": {"a": "s"}}, start="s", discount="gamma", parameters={"gamma": "(0, 1)"})
    return op.Case(mdp, parameters=dict.fromkeys(names, "(0, oo)"))


def long_formula(random, names):
    def polynomial(size):
        atoms = ["gamma", "gamma", "(1 + gamma)", *names, f"exp({names[0]})", "(2 + exp(1))"]
        terms = ("*".join(random.choices(atoms, k=random.randint(1, 3))) for _ in range(size))
        return "(" + " + ".join(f"{random.randint(1, 9)}*{x}" for x in terms) + ")"

    a, b, c, d = (polynomial(random.randint(2, 4)) for _ in range(4))
    return random.choice(
        [
            f"({a} - {b})/{c}",
            f"{a}/{b} - {c}/{d}",
            f"({a} - {c})*{b}/({c}^2*{d})",
            f"({a} - {b})*({c} - {d}) - 7",
            f"abs({names[1]} - 2)*{a}/{b}",
            f"[[{a}/{b}, 0], [-{c}/{b}, {d}/({b}*{a})]]",
        ]
    )


@cache
def check(seed):
    random = Random(seed)
    names = random.choice(["pqc", "pZD", "Nqe"])
    words, case = long_formula(random, names), parameters(*names)
    form = case.eval(words)
    for width in (None, "6cm"):
        point = {x: Fraction(random.randint(1, 4)) for x in names}
        gamma = Fraction(random.randint(1, 96), 97)
        exact = re.sub(r"\d+", r"F(\g<0>)", words).replace("^", "**")
        expected = eval(exact, {**point, "gamma": gamma, "F": Fraction, "exp": lambda x: E**x})
        latex = form.latex(width=width)
        assert read(latex, {**point, r"{\gamma}": gamma}) == expected, (words, latex)
    return form


@pytest.mark.parametrize("seed", range(8))
def test_a_long_formula_is_true_as_printed(seed):
    check(seed)


@cache
def softmax_gradient():
    table = {"u": {"stay": "u", "go": {"v": "p", "u": "1 - p"}}, "v": {"stay": "v", "go": "u"}}
    ranges = {"gamma": "(0, 1)", "p": "(0, 1)", **dict.fromkeys("abxy", "real")}
    mdp = op.MDP(table, start="u", discount="gamma", rewards={"v": {"stay": 1}}, parameters=ranges)
    rule = {
        state: {"stay": f"exp({x})/(exp({x}) + exp({y}))", "go": f"exp({y})/(exp({x}) + exp({y}))"}
        for state, x, y in ("uab", "vxy")
    }
    return op.Case(mdp, {"pi": rule}).eval("diff(value(pi), x)")


def test_a_repeated_part_is_named_and_the_fraction_is_kept():
    latex = softmax_gradient().latex()
    assert latex.startswith("\\begin{aligned}[t]\n&\\frac{")
    assert r"\text{where } Z = e^{a} + e^{b}" in latex
    assert "/" not in latex
    # By hand: the chain leaves u with chance g and v with chance h, and ∂h/∂x = -h (1 - h).
    gamma, p = Fraction(9, 10), Fraction(1, 3)
    g, h = p * E**2 / (E + E**2), E**-1 / (E**3 + E**-1)
    slope = gamma * g * (1 + gamma * g) / ((1 - gamma) * (1 - gamma * (1 - g - h)) ** 2)
    point = {r"{\gamma}": gamma, "p": p, "a": 1, "b": 2, "x": 3, "y": -1}
    assert read(latex, point) == slope * h * (1 - h)


def test_terms_are_collected_in_the_discount():
    form = parameters("p").eval("1 + 2*gamma + 3*p*gamma - gamma^2 - p*gamma^2 + p^2*gamma^3")
    assert re.sub(r"\\,|[{}\\]", "", form.latex()) == (
        "1 + gamma(2 + 3p) - gamma^2(1 + p) + gamma^3p^2"
    )


def test_a_letter_names_one_part_in_a_whole_document():
    table = {
        s: {"a": {s: "p", t: "1 - p"}, "b": {u: "q", s: "1 - q"}}
        for s, t, u in ("xyz", "yzx", "zyx")
    }
    ranges = dict.fromkeys(["gamma", "p", "q", "N1", "D1"], "(0, 1)")
    mdp = op.MDP(table, start="x", discount="gamma", parameters=ranges)
    policies = {x + y: {"*": {x: "N1", y: "1 - N1"}} for x, y in ("ab", "ba")}
    words = op.Case(mdp, policies).derive().text(10**6)
    letters = re.findall(r"^    ([A-Z](?:_\d+)?) = ", words, re.MULTILINE)
    assert all("\nwhere\n" in section for section in words.split("\nThe policy ")[1:])
    assert len(letters) == len({*letters}) >= 2
    assert not {"N_1", "D_1"} & {*letters}


@needs_tex
def test_a_formula_is_no_wider_than_was_asked(tmp_path):
    forms = [softmax_gradient(), *map(check, range(3)), parameters().eval("(7/3)^200")]
    boxes = (
        rf"\hbox to {width}{{\hfil$\displaystyle {x.latex(width=width)}$}}"
        for x in forms
        for width in ("7cm", "10cm")
    )
    head = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
    tail = rf"\[ J(\pi) = {forms[0].latex()} \]\end{{document}}"
    assert "Overfull \\hbox" not in compiled("\n".join([head, *boxes, tail]), tmp_path)


@pytest.mark.parametrize("width", ["8", "wide", "1cm", "-8cm", 8])
def test_a_width_needs_a_unit_and_some_room(width):
    with pytest.raises(op.InputError, match=r"not a width|at least 4cm"):
        parameters().eval("1").latex(width=width)
