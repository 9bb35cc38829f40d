"""Write branches as one expression `x if test else …`, in words that the parser reads."""

from collections.abc import Sequence

from flint import fmpq

from occproof.syntax.parser import parse
from occproof.syntax.tree import (
    FALSE,
    MATRIX,
    TRUE,
    UNDEFINED,
    Call,
    Expr,
    call,
    compare,
    is_call,
    matrix_of,
    rows_of,
    walk,
)

# The language has no words for these three.
_SPELT = {TRUE: "0 == 0", FALSE: "0 == 1", UNDEFINED: "0/0"}
_STATEMENTS = ("true", "false", "compare", "and", "or", "not")


def readable(expr: Expr) -> Expr:
    """Return `expr`, or if it is true, false or undefined, a formula that is so."""
    return parse(_SPELT[expr]) if isinstance(expr, Call) and expr in _SPELT else expr


def _is_statement(expr: Expr) -> bool:
    if is_call(expr, "if"):
        return _is_statement(expr.args[0])
    return isinstance(expr, Call) and expr.head in _STATEMENTS


def _may_be_undefined(expr: Expr) -> bool:
    return any(
        node.head in ("inv", "log", "sqrt")
        or (node.head == "^" and not (isinstance(k := node.args[1], fmpq) and k.q == 1 and k >= 0))
        for node in walk(expr)
        if isinstance(node, Call)
    )


def conjunction(conditions: Sequence[Expr]) -> Expr:
    """Join conditions that have no order, so that q > 0 is tested before p == 1/q."""
    ordered = sorted(conditions, key=_may_be_undefined)
    return ordered[0] if len(ordered) == 1 else call("and", *ordered)


def as_choice(choices: Sequence[tuple[Expr, Sequence[Expr]]]) -> Expr:
    """Return the first value whose conditions all hold. Where there is none, it is undefined.

    >>> from occproof.syntax.notation import text
    >>> text(as_choice([(parse("1/p"), [parse("p > 0")])]))
    '1/p if p > 0 else 0/0'
    """
    nothing = readable(UNDEFINED)
    of_statements = any(_is_statement(value) for value, _ in choices)
    undefined = compare(nothing, "==", fmpq(0)) if of_statements else nothing
    if rows := next((rows_of(x) for x, _ in choices if is_call(x, MATRIX)), None):
        undefined = matrix_of([nothing] * len(row) for row in rows)
    found = undefined
    for value, conditions in reversed(choices):
        own = undefined if value in (UNDEFINED, nothing) else readable(value)
        found = call("if", own, conjunction(conditions), found) if conditions else own
    return found
