"""Read expressions as Storm prints them, with each operation in brackets, into JANI's JSON.

Storm's own JSON has the constant parts worked out exactly. Its builder does them in floating point.
"""

import re
from typing import Any

from occproof.errors import InputError, shortened

_TOKEN = re.compile(r"[^\s()\[\],:;]*[(\[]|[^\s()\[\],:;]+|[)\]]")
_NUMBER = re.compile(r"(-?\d+)(?:/(\d+))?")
_SIGNS = {
    **{sign: sign for sign in "+-*/%=<>"},
    "^": "pow",
    "!=": "≠",
    "<=": "≤",
    ">=": "≥",
    "&": "∧",
    "|": "∨",
    "xor": "≠",
    "=>": "⇒",
    "<=>": "=",
}


def _leaf(token: str) -> Any:
    if number := _NUMBER.fullmatch(token):
        above = int(number[1])
        return {"op": "/", "left": above, "right": int(number[2])} if number[2] else above
    return {"true": True, "false": False}.get(token, token)


def _operation(opening: str, parts: list[Any], words: str) -> Any:
    match opening, parts:
        case _ if opening.endswith("["):
            return {"op": "aa", "elements": parts}
        case "(", [only]:
            return only
        case "(", [test, "?", then, otherwise]:
            return {"op": "ite", "if": test, "then": then, "else": otherwise}
        case "(", [left, str(sign), right] if sign in _SIGNS:
            return {"op": _SIGNS[sign], "left": left, "right": right}
        case "-(", [only]:
            return {"op": "-", "left": 0, "right": only}
        case _, [only]:
            return {"op": "¬" if opening == "!(" else opening[:-1], "exp": only}
        case _, [left, right] if opening != "(":
            return {"op": opening[:-1], "left": left, "right": right}
    raise InputError(f"Storm's arithmetic in {shortened(words)} cannot be checked.")


def expressions_in(words: str) -> list[Any]:
    """Return the expressions of a text, and any other words in it. An array keeps only its parts.

    >>> expressions_in("y <- floor((-1/2 * x))")[-1]
    {'op': 'floor', 'exp': {'op': '*', 'left': {'op': '/', 'left': -1, 'right': 2}, 'right': 'x'}}
    """
    stack: list[tuple[str, list[Any]]] = [("", [])]
    for token in _TOKEN.findall(words):
        parts = stack[-1][1]
        if token.endswith(("(", "[")):
            stack.append((token, [parts.pop()] if token == "[" and parts else []))  # As in a[i][j].
        elif token in (")", "]") and len(stack) > 1:
            operation = _operation(*stack.pop(), words)
            stack[-1][1].append(operation)
        else:
            parts.append(_leaf(token))
    return [part for _, parts in stack for part in parts]
