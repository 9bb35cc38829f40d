"""A typeset formula, read as a mathematician would read it, has the value of what was typed."""

import math
import re
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, reject, settings
from hypothesis import strategies as st
from lark import Lark

from occproof.render.mathml import flat, stacked
from occproof.render.mathml import math as as_html
from occproof.render.tex_fitted import fitted
from occproof.render.tex_lines import broken
from occproof.render.tex_notation import breakable_tex, tex
from occproof.syntax.parser import parse

POINT = {"x": 1.37, "y": 0.61, "z": 2.23}

# Factors side by side bind tighter than a slash, a dot or a sum's sign, and mod is the loosest.
READER = Lark(
    r"""
    ?start: sum | sum "\\bmod" sum -> mod
    ?sum: term | "-" term -> minus | sum "+" term -> add | sum "-" term -> subtract
    ?term: run | term "\\cdot" run -> times | term "/" run -> over
    ?run: power | run "\\," power -> times | "\\sum_{t=1}^{3}" term -> thrice
    ?power: atom | atom "^" group -> raised | atom "\\mathbin{\\hat{}}" atom -> raised
    ?atom: /[0-9]+/ -> number | /[xyz]/ -> name | "(" start ")" | "\\frac" group group -> over
        | "\\sqrt" group -> root
    ?group: "{" start "}"
    %ignore /\s/
    """,
    parser="lalr",
)
MEANINGS = {
    "mod": lambda a, b: a % b, "minus": lambda a: -a, "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b, "times": lambda a, b: a * b, "over": lambda a, b: a / b,
    "thrice": lambda a: 3 * a, "raised": math.pow, "root": math.sqrt,
}  # fmt: skip


def value(tree):
    if tree.data in ("name", "number"):
        return POINT.get(tree.children[0]) or int(tree.children[0])
    return MEANINGS[tree.data](*map(value, tree.children))


def html_as_tex(words):
    signs = {"−": "-", "⋅": r"\cdot", "\N{INVISIBLE TIMES}": r"\,", "mod": r"\bmod"}
    layouts = {"mfrac": r"\frac{{{}}}{{{}}}", "msup": "{}^{{{}}}"}
    layouts |= dict.fromkeys(["munderover", "msubsup"], r"\sum_{{{1}}}^{{{2}}}")

    def read(element):
        parts = [*map(read, element)]
        if element.tag in layouts:
            assert len(parts) == (3 if "sum" in layouts[element.tag] else 2)
            return layouts[element.tag].format(*parts)
        assert not any(part.tail for part in element)  # A browser would not show it.
        inside = "".join(parts) or signs.get(element.text, element.text or "")
        return rf"\sqrt{{{inside}}}" if element.tag == "msqrt" else inside

    return read(ElementTree.fromstring(f"<p>{words.replace('<wbr>', '')}</p>"))


FORMS = [
    "({} + {})", "({} - {})", "({} * {})", "({} / {})", "(-{})", "({})^2", "({})^(-{})", "sqrt({})",
    "({} * {} / {})", "({} / {} * {})", "({} / {} / {})", "mod({}, {} + z/7)", "sum({}, t, 1, 3)",
]  # fmt: skip
formulas = st.recursive(
    st.sampled_from([*POINT, "2", "3", "(2/3)"]),
    lambda x: st.builds(str.format, st.sampled_from(FORMS), x, x, x),
    max_leaves=12,
)
WRITERS = {
    "stacked": tex,
    "on one line": breakable_tex,
    "in short lines": lambda x: " ".join(broken(fitted(x, 60), 60)).replace(r"\times", r"\cdot"),
    "HTML": lambda x: html_as_tex(as_html(stacked(x))),
    "HTML on one line": lambda x: html_as_tex(as_html(flat(x))),
}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@settings(max_examples=5 * settings().max_examples)
@given(formulas)
@example("(x + y) / z")
@example("(x / y) * z")
@example("2 * mod(z, x)^2")
@example("sum(x, t, 1, 3) * y / z")
def test_no_bracket_is_lost(write, words):
    functions = {"sqrt": math.sqrt, "mod": MEANINGS["mod"], "sum": lambda a, *_: 3 * a, "t": 0}
    try:
        expected = float(eval(words.replace("^", "**"), {**POINT, **functions}))
    except (ArithmeticError, TypeError, ValueError):
        reject()
    layout = r"\\(left|right|allowbreak|quad(\{\})?|bigg?[lr]|begin\{array\}\S{9}|end\{array\}|\\)"
    written = re.sub(layout, "", write(parse(words)))
    assert not re.search(r"\\,[0-9]", written)  # 2 3 is read as 23.
    try:
        found = value(READER.parse(written))
    except (ArithmeticError, ValueError):
        reject()
    assert found == pytest.approx(expected, rel=1e-6, abs=1e-6), written
