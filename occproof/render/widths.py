"""Estimates of typeset widths, in characters."""

import unicodedata

from flint import fmpq

from occproof.model.derivation import Prose
from occproof.render.terminal import pretty
from occproof.render.tex_text import is_printed
from occproof.syntax.tree import MATRIX, Call, Expr, Label, is_call, rows_of


def width_of(c: str) -> int:
    """Return about how many letters' room a character of a name takes."""
    if c in " ^" or unicodedata.combining(c):
        return 0
    if c in "mwMW%&#<>":
        return 2
    return 1 if is_printed(c) else len("[U+0000]") + 2


def width(expr: Expr) -> int:
    """Estimate the typeset width, in characters."""
    if isinstance(expr, fmpq):
        return max(len(str(expr.p)), len(str(expr.q)))
    if is_call(expr, "between") or is_call(expr, "rounded"):
        return len(pretty(expr))
    if is_call(expr, MATRIX):
        columns = zip(*rows_of(expr), strict=False)
        return sum(max(map(width, column)) + 2 for column in columns)
    if is_call(expr, "*"):
        below = sum(width(x.args[0]) for x in expr.args if is_call(x, "inv"))
        return max(below, sum(_as_operand(x) for x in expr.args if not is_call(x, "inv")))
    if is_call(expr, "+"):
        return sum(width(x) + 2 for x in expr.args) - 2
    if isinstance(expr, Call):
        own = {"^": 0, "neg": 1, "sum": -3, "product": -3, "compare": 2}.get(
            expr.head, len(expr.head) + 2
        )
        return own + sum(map(_as_operand, expr.args))
    return sum(map(width_of, pretty(expr)))


def _as_operand(expr: Expr) -> int:
    """Return the width, with the brackets that a sum needs."""
    return width(expr) + 2 if is_call(expr, "+") else width(expr)


def inline_width(prose: Prose) -> int:
    """Return the width of words and formulas on one line, with nothing stacked."""
    texts = (
        x if isinstance(x, str) else x.text if isinstance(x, Label) else pretty(x) for x in prose
    )
    return sum(1 if c == " " else width_of(c) for own in texts for c in own)
