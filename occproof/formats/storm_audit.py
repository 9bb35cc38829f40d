"""Make up for what Storm does inexactly, from the model's JANI form and its states' variables.

Its probabilities and rewards are exact. But it takes each decision in floating point and with a
symbolic constant at 0, cancels divisors that may vanish, drops the reward of a deadlock and
the last actions if their chances are all 0, and lets a variable start outside its range.
"""

import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occproof.errors import InputError, shortened
from occproof.formats.storm_text import expressions_in
from occproof.linear.sparse import Mask, distinct

Columns = dict[str, NDArray[Any]]
"""Each variable's value in each state."""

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
_KEEP_INTEGERS = {*_OPERATIONS, "aa", "av"} - {"/", "pow", "log"}
NO_MOVE = "the probabilities of a command sum to 0, not 1."
_INTEGERS = "Write it with integers alone, as x <= 3 for x*0.1 <= 0.3."


def _operands(expr: Any) -> list[Any]:
    if not isinstance(expr, dict):
        return []
    keys = ("exp", "index", "left", "right", "if", "then", "else")
    return [*(expr[key] for key in keys if key in expr), *expr.get("elements", ())]


def _nodes(expr: Any) -> list[Any]:
    return [expr, *(node for operand in _operands(expr) for node in _nodes(operand))]


def _objects(node: Any, unused: set[str], words: str = "the model") -> Iterator[tuple[Any, str]]:
    """Yield each object of some JSON, and the text of the expression that holds it."""
    if isinstance(node, dict) and str(node.get("ref")) not in unused:
        words = node.get("comment", words)
        yield node, words
        node = [*node.values()]
    for part in node if isinstance(node, list) else ():
        yield from _objects(part, unused, words)


def _names_in(expr: Any) -> set[str]:
    return {node for node in _nodes(expr) if isinstance(node, str)}


def valuation(columns: Columns, names: Iterable[str], state: int) -> dict[str, Any]:
    return {name: columns[name][state].item() for name in names}


def _points(expr: Any, columns: Columns) -> list[dict[str, Any]]:
    """Return each valuation that a state gives to the variables of an expression."""
    if not (names := sorted(_names_in(expr) & columns.keys())):
        return [{}]
    states, _ = distinct(map(columns.__getitem__, names), len(columns[names[0]]))
    return [valuation(columns, names, state) for state in states]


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
    """Return whether rounding could change a comparison, a rounding or a remainder at a point.

    That is so if an operand is rounded, and the decision lies within a relative 10⁻⁹ of a tie.
    """
    try:
        values, rounded = zip(*(_evaluated(x, point) for x in _operands(decision)), strict=True)
        x = values[0] / values[1] if decision["op"] == "%" else values[0]
        size = max(abs(_evaluated(node, point)[0]) for node in _nodes(decision))
    except (ZeroDivisionError, ValueError):
        return False
    other = values[1] if decision["op"] in _COMPARISONS else round(x)
    return any(rounded) and bool(abs(x - other) <= size / 10**9)


def _where(point: dict[str, Any]) -> str:
    return ", ".join(f"{name}={x}" for name, x in point.items()) or "every state"


def _refuse_symbols(expr: Any, words: str, symbols: set[str]) -> None:
    if found := _names_in(expr) & symbols:
        raise InputError(f"{min(found)} occurs in {words}, so it needs a value.")


def _is_evaluable(expr: Any, known: Collection[str]) -> bool:
    """Return whether each operator is one of ours, and each name is `known`."""
    heads = {x.get("op") for x in _nodes(expr) if isinstance(x, dict)}
    return heads <= _OPERATIONS.keys() and all(name in known for name in _names_in(expr))


def _confirm(decision: Any, words: str, columns: Columns, symbols: set[str]) -> None:
    """Refuse a decision that floating point may get wrong in some state. `words` is its text."""
    _refuse_symbols(decision, words, symbols)
    nodes = _nodes(decision)
    heads = {x.get("op") for x in nodes if isinstance(x, dict)}
    whole = heads <= _KEEP_INTEGERS and Fraction not in map(type, nodes)
    if whole or decision["op"] in ("min", "max"):
        return
    if not _is_evaluable(decision, columns):
        raise InputError(
            f"Storm decides {words} in floating point, and that cannot be checked. {_INTEGERS}"
        )
    for point in _points(decision, columns):
        if _is_close(decision, point):
            raise InputError(
                f"Storm decides {words} in floating point, and may be wrong at {_where(point)}. "
                + _INTEGERS
            )


def _confirm_as_printed(words: str, columns: Columns, symbols: set[str]) -> None:
    """Confirm the decisions of a text, whose constant parts may hide a rounding."""
    if any(sign in words for sign in ("/", "^", "log")):
        for expr in expressions_in(words):
            for node in _nodes(expr):
                if isinstance(node, dict) and node["op"] in _DECISIONS:
                    _confirm(node, words, columns, symbols)


def _value(expr: Any, point: dict[str, Any]) -> Any:
    """Return the exact value, or a float past a logarithm, a root or a division by 0.

    As in PRISM, 1/0 is infinite and 0/0 is not a number. A close decision on a float is refused.
    """
    if not isinstance(expr, dict):
        x = point[expr] if isinstance(expr, str) else expr
        return Fraction(x) if isinstance(x, str) else x
    head, operands = expr["op"], _operands(expr)
    first = _value(operands[0], point)
    if head == "ite":
        return _value(operands[1 if first else 2], point)
    if (head == "∧" and not first) or (head == "∨" and first):
        return first
    values = [first, *(_value(x, point) for x in operands[1:])]
    if (
        head in _DECISIONS - {"min", "max"}
        and float in map(type, values)
        and _is_close(expr, point)
    ):
        raise InputError(f"a logarithm or a root is too close to call at {_where(point)}.")
    if head in ("/", "pow", "%") and type(first) is int:
        values[0] = Fraction(first)
    if head == "/" and values[1] == 0:
        return first * math.inf
    try:
        y = _OPERATIONS[head](*values)
    except (ArithmeticError, ValueError):
        y = None
    if y is None or isinstance(y, complex):
        raise InputError(f"it has no value at {_where(point)}.")
    return y


def substituted(expr: Any, definitions: dict[str, Any]) -> Any:
    """Replace the names in a JANI expression by their definitions."""
    if isinstance(expr, dict):
        return {
            key: x if key in ("op", "var") else substituted(x, definitions)
            for key, x in expr.items()
        }
    if isinstance(expr, list):
        return [substituted(x, definitions) for x in expr]
    return definitions.get(expr, expr) if isinstance(expr, str) else expr


def states_that_meet(condition: Any, columns: Columns, count: int, jani: Any) -> Mask:
    """Decide a condition exactly in each of `count` states."""
    _refuse_symbols(condition, "it", _symbols(jani))
    names = sorted(_names_in(condition))
    states, kinds = distinct(map(columns.__getitem__, names), count)
    holds = [bool(_value(condition, valuation(columns, names, state))) for state in states]
    return np.array(holds)[kinds]


def formula(expr: Any, point: dict[str, Any]) -> str:
    """Write an expression of the symbolic constants as a case file would, at a state."""
    if _names_in(expr) <= point.keys():
        return f"({_evaluated(expr, point)[0]})"
    if isinstance(expr, str):
        return expr
    if expr["op"] == "ite":
        return formula(expr["then" if _evaluated(expr["if"], point)[0] else "else"], point)
    sign = {"pow": "^"}.get(expr["op"], expr["op"])
    return f"({sign.join(formula(x, point) for x in _operands(expr))})"


def _symbols(jani: Any) -> set[str]:
    """Return the constants that are left without a value."""
    return {x["name"] for x in jani["constants"] if "value" not in x}


def refuse_a_start_out_of_range(jani: Any) -> None:
    """Check each initial value against its bounds, where all are constants."""
    constants: dict[str, Any] = {}
    for constant in jani["constants"]:
        if "value" in constant:
            constants[constant["name"]] = substituted(constant["value"], constants)
    for variable in (x for scope in [jani, *jani["automata"]] for x in scope["variables"]):
        kind = variable["type"]
        while isinstance(kind, dict) and kind["kind"] == "array":
            kind = kind["base"]
        if not isinstance(kind, dict) or "initial-value" not in variable:
            continue
        bounds = [kind.get("lower-bound", -math.inf), kind.get("upper-bound", math.inf)]
        start, *ends = substituted([variable["initial-value"], *bounds], constants)
        for entry in _entries(start):
            if all(_is_evaluable(own, ()) for own in (entry, *ends)):
                x, low, high = (_value(own, {}) for own in (entry, *ends))
                if not low <= x <= high:
                    name = shortened(variable["name"])
                    raise InputError(f"{name} starts at {x}, outside its range [{low}..{high}].")


def _entries(value: Any) -> Iterator[Any]:
    """Yield the entries of an array, or a value that is none."""
    if isinstance(value, dict) and value.get("op") == "av":
        for element in value["elements"]:
            yield from _entries(element)
    elif isinstance(value, dict) and value.get("op") == "ac" and _is_evaluable(value["length"], ()):
        for i in range(int(_value(value["length"], {}))):
            yield from _entries(substituted(value["exp"], {value["var"]: i}))
    else:
        yield value


def audit(
    jani: Any, printed: Iterable[str], columns: Columns, used: Collection[str | None]
) -> list[str]:
    """Confirm each decision. Return the symbolic quotients, as Storm cancels their divisors.

    Of the global transient variables, only those that are `used` matter. `printed` has the text of
    the expressions that have no comment in `jani`.
    """
    unused = {x["name"] for x in jani["variables"] if x.get("transient") and x["name"] not in used}
    symbols, quotients = _symbols(jani), set[str]()
    scopes = [(jani["restrict-initial"], columns)]
    scopes += [(automaton, _in_scope(automaton, columns)) for automaton in jani["automata"]]
    texts = dict.fromkeys(printed)
    for scope, known in scopes:
        for node, words in _objects(scope, unused):
            texts[words] = None
            if "op" not in node:
                continue
            if node["op"] in _DECISIONS:
                _confirm(node, words, known, symbols)
            own = {**node, "left": 1} if node["op"] == "/" else node
            if node["op"] in ("/", "pow") and _names_in(own) & symbols:
                if not _is_evaluable(own, {*known, *symbols}):
                    raise InputError(f"a divisor in {words} cannot be checked to be other than 0.")
                quotients.update(_quotients(own, known))
    for words in texts:
        _confirm_as_printed(words, columns, symbols)
    return sorted(quotients)


def refuse_an_action_without_moves(jani: Any, columns: Columns, state: int) -> None:
    """Look for an action of a state whose chances are all 0, whatever the symbolic constants."""
    generic = {x: Fraction(101 + i, 997 + i) for i, x in enumerate(sorted(_symbols(jani)))}

    def enabled(automaton: Any) -> Iterator[tuple[str | None, bool]]:
        """Yield the label of each edge that may be taken, and whether it has no move."""
        own = _in_scope(automaton, columns)
        point = generic | valuation(own, own, state)
        place = automaton["locations"][point.get(f"_loc_{automaton['name']}", 0)]["name"]
        for edge in automaton["edges"]:
            guard = edge.get("guard", {"exp": True})["exp"]
            chances = [x.get("probability", {"exp": 1})["exp"] for x in edge["destinations"]]
            if edge["location"] == place and all(
                _is_evaluable(x, point) for x in (guard, *chances)
            ):
                with suppress(InputError):
                    if _value(guard, point):
                        yield edge.get("action"), not any(_value(x, point) for x in chances)

    edges = {automaton["name"]: [*enabled(automaton)] for automaton in jani["automata"]}
    parts = [edges[element["automaton"]] for element in jani["system"]["elements"]]
    actions = [[(own, None)] for own in parts] + [
        [(own, x) for own, x in zip(parts, sync["synchronise"], strict=True) if x is not None]
        for sync in jani["system"].get("syncs", ())
    ]
    for action in actions:
        offers = [[is_empty for x, is_empty in own if x == label] for own, label in action]
        if all(offers) and any(map(any, offers)):
            raise InputError(NO_MOVE)


def _in_scope(automaton: Any, columns: Columns) -> Columns:
    """Add the local variables under their own names. Storm puts the automaton's name first."""
    names = {x["name"]: f"{automaton['name']}_{x['name']}" for x in automaton["variables"]}
    outer = {name: own for name, own in columns.items() if name not in names}
    return outer | {name: columns[long] for name, long in names.items() if long in columns}


def _quotients(expr: Any, columns: Columns) -> Iterator[str]:
    """Yield a symbolic quotient as a formula, for each valuation at which it may have a value."""
    generic = {x: Fraction(101 + i, 997 + i) for i, x in enumerate(sorted(_names_in(expr)))}
    for point in _points(expr, columns):
        with suppress(ZeroDivisionError):  # Then it is not used at this state.
            _evaluated(expr, generic | point)
            yield formula(expr, point)
