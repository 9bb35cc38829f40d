"""Make up for what Storm does inexactly, from the model's JANI form and its states' variables.

Its probabilities and rewards are exact. But it takes each decision in floating point and with a
symbolic constant at 0, cancels divisors that may vanish, and drops the reward of a deadlock.
"""

import math
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from occproof.errors import InputError

_COMPARISONS: dict[str, Callable[..., Any]] = {
    "=": operator.eq,
    "≠": operator.ne,
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
}
_ROUNDINGS: dict[str, Callable[..., Any]] = {"floor": math.floor, "ceil": math.ceil, "trc": int}
_DECISIONS = {*_COMPARISONS, *_ROUNDINGS, "%", "min", "max"}
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **_COMPARISONS,
    **_ROUNDINGS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "pow": operator.pow,
    "log": math.log,
    "%": lambda x, y: x - y * int(x / y),
    "min": min,
    "max": max,
    "ite": lambda test, x, y: x if test else y,
    "¬": operator.not_,
    "∧": lambda x, y: x and y,
    "∨": lambda x, y: x or y,
    "⇒": lambda x, y: y or not x,
}


def _operands(expr: Any) -> list[Any]:
    keys = ("exp", "left", "right", "if", "then", "else") if isinstance(expr, dict) else ()
    return [expr[key] for key in keys if key in expr]


def _nodes(expr: Any) -> list[Any]:
    return [expr, *(node for operand in _operands(expr) for node in _nodes(operand))]


def _operations(node: Any, unused: set[str], words: str = "`until`") -> Iterator[tuple[Any, str]]:
    """Yield each operation, and the text of the expression that holds it."""
    if isinstance(node, dict) and str(node.get("ref")) not in unused:
        words = node.get("comment", words)
        yield from [(node, words)] if "op" in node else []
        node = [*node.values()]
    for part in node if isinstance(node, list) else ():
        yield from _operations(part, unused, words)


def _names_in(expr: Any) -> set[str]:
    return {node for node in _nodes(expr) if isinstance(node, str)}


def _points(expr: Any, columns: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """Yield each valuation that a state gives to the variables of an expression."""
    names = sorted(_names_in(expr) & columns.keys())
    for values in set(zip(*(columns[name] for name in names), strict=True)) or [()]:
        yield dict(zip(names, values, strict=True))


def _evaluated(expr: Any, point: dict[str, Any]) -> tuple[Fraction, bool]:
    """Return the exact value, and whether floating point would round on the way to it."""
    if not isinstance(expr, dict):
        x = Fraction(point[expr] if isinstance(expr, str) else expr)
        return x, float(x) != x
    values, rounded = zip(*(_evaluated(x, point) for x in _operands(expr)), strict=True)
    y = _OPERATIONS[expr["op"]](*values)
    carried = any(rounded) and expr["op"] not in {*_COMPARISONS, *_ROUNDINGS}
    return Fraction(y), carried or isinstance(y, float) or float(y) != y


def _is_close(decision: Any, point: dict[str, Any]) -> bool:
    try:
        values, rounded = zip(*(_evaluated(x, point) for x in _operands(decision)), strict=True)
        x = values[0] / values[1] if decision["op"] == "%" else values[0]
        size = max(abs(_evaluated(node, point)[0]) for node in _nodes(decision))
    except (ZeroDivisionError, ValueError):
        return False
    other = values[1] if decision["op"] in _COMPARISONS else round(x)
    return any(rounded) and bool(abs(x - other) <= size / 10**9)


def _confirm(decision: Any, words: str, columns: dict[str, list[Any]]) -> None:
    if unknown := _names_in(decision) - columns.keys():
        raise InputError(f"{min(unknown)} occurs in {words}, so it needs a value.")
    nodes = _nodes(decision)
    heads = {x.get("op") for x in nodes if isinstance(x, dict)}
    whole = not heads & {"/", "pow", "log"} and Fraction not in map(type, nodes)
    for point in () if whole or decision["op"] in ("min", "max") else _points(decision, columns):
        if _is_close(decision, point):
            where = ", ".join(f"{name}={x}" for name, x in point.items())
            raise InputError(
                f"Storm decides {words} in floating point, and may be wrong at {where}. "
                "Write it with integers alone, as x <= 3 for x*0.1 <= 0.3."
            )


def _formula(expr: Any, point: dict[str, Any]) -> str:
    """Write an expression of the symbolic constants as a case file would, at a state."""
    if _names_in(expr) <= point.keys():
        return f"({_evaluated(expr, point)[0]})"
    if isinstance(expr, str):
        return expr
    if expr["op"] == "ite":
        return _formula(expr["then" if _evaluated(expr["if"], point)[0] else "else"], point)
    sign = {"pow": "^"}.get(expr["op"], expr["op"])
    return f"({sign.join(_formula(x, point) for x in _operands(expr))})"


def audit(jani: Any, columns: dict[str, list[Any]], reward: str | None, until: str) -> list[str]:
    """Confirm each decision. Return the symbolic quotients, as Storm cancels their divisors."""
    used = {*re.findall(r"\w+", until), reward}
    unused = {x["name"] for x in jani["variables"] if x.get("transient")} - used
    quotients = set()
    for node, words in _operations([jani["automata"], jani["restrict-initial"]], unused):
        if node["op"] in _DECISIONS:
            _confirm(node, words, columns)
        own = {**node, "left": 1} if node["op"] == "/" else node
        if node["op"] in ("/", "pow") and _names_in(own) - columns.keys():
            generic = {x: Fraction(101 + i, 997 + i) for i, x in enumerate(sorted(_names_in(own)))}
            for point in _points(own, columns):
                with suppress(ZeroDivisionError):  # Then it is not used at this state.
                    _evaluated(own, generic | point)
                    quotients.add(_formula(own, point))
    return sorted(quotients)


def deadlock_reward(jani: Any, reward: str | None, point: dict[str, Any]) -> str:
    places = [place for automaton in jani["automata"] for place in automaton["locations"]]
    paid = [
        x["value"] for own in places for x in own.get("transient-values", ()) if x["ref"] == reward
    ]
    if paid and len(places) > len(jani["automata"]):
        raise InputError("a deadlock may have a reward. Give it a loop.")
    return " + ".join(_formula(x, point) for x in paid) or "0"
