"""About how wide a formula is once it is typeset, in digits. A fraction is stacked."""

from flint import fmpq

from occproof.syntax.letters import stem_and_script
from occproof.syntax.names import printed
from occproof.syntax.tree import MATRIX, Call, Expr, Label, Name, Quantity, is_call, rows_of

_SIGN, _BRACKETS, _SCRIPT, _LETTER = 2.4, 1.6, 0.75, 1.1


def _of_name(name: str) -> float:
    stem, script = stem_and_script(printed(name)) or (printed(name), "")
    return _LETTER * (len(stem) + _SCRIPT * len(script))


def _of_factor(expr: Expr) -> float:
    return size(expr) + (_BRACKETS if is_call(expr, "+") else 0)


def size(expr: Expr) -> float:
    """Estimate the width.

    >>> size(fmpq(100, 3))
    3
    """
    match expr:
        case fmpq():
            return max(len(str(expr.p)), len(str(expr.q)))
        case Name(name) | Label(name):
            return _of_name(name)
        case Quantity(letter, args, given, lower, upper):
            script = max((size(x) for x in (lower, upper) if x is not None), default=0)
            inside = [*args, *([] if given is None else [given])]
            return _of_name(letter) + _SCRIPT * script + sum(size(x) + _BRACKETS for x in inside)
        case Call("+" | "compare", parts):
            return sum(map(size, parts)) + _SIGN * (len(parts) - 1)
        case Call("neg", (x,)):
            return _of_factor(x)
        case Call("*", factors):
            above = sum(_of_factor(x) + 0.3 for x in factors if not is_call(x, "inv"))
            return max(above, sum(size(x.args[0]) for x in factors if is_call(x, "inv")))
        case Call("^", (base, exponent)):
            return _of_factor(base) + _SCRIPT * size(exponent)
        case Call(form) if form == MATRIX:
            return sum(max(map(size, column)) + 2 for column in zip(*rows_of(expr), strict=False))
    return min(len(expr.head), 4) + _BRACKETS + sum(map(size, expr.args))
