"""Build a PRISM or JANI model with Storm, as a program of its own: `python storm_script.py IN OUT`.

Both files are JSON. In its own process, Storm can be limited, and its log stays out of our output.
"""

import json
import math
import operator
import re
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any


class Refused(Exception):
    """The key of the request that is at fault, and the cause."""


def _described(storm: Any, request: dict[str, Any]) -> Any:
    if request["kind"] == "jani":
        return storm.parse_jani_model(request["path"], property_filter=[])[0]
    return storm.parse_prism_program(request["path"], prism_compatibility=True)


def _with_constants(storm: Any, model: Any, request: dict[str, Any]) -> tuple[Any, str, bool]:
    """Return the model, the constants that were put into it, and whether any is left open."""
    types = {c.name: str(c.type) for c in model.constants if not c.defined}
    for name in request["constants"].keys() - types.keys():
        raise Refused(
            "constants",
            f"the model leaves no constant {name!r} open. It leaves: {', '.join(types) or 'none'}",
        )
    for name in {c.name for c in model.constants} & {*request["parameters"]}:
        if name not in types or (name in request["constants"] and name not in request["known"]):
            raise Refused(
                "constants",
                f"{name} is in [parameters], but has a value here or in the model. Remove one",
            )
    values = {
        name: x for name, x in (request["known"] | request["constants"]).items() if name in types
    }
    for name in types.keys() - values.keys():
        if types[name] != "rational":
            raise Refused(
                "constants",
                f"{name} shapes the model, so it needs a value here, or a constant in [parameters]",
            )
        if name not in request["parameters"]:
            raise Refused("constants", f"{name} needs a value here, or a range in [parameters]")
    words = ",".join(f"{name}={x}" for name, x in values.items())
    try:
        return storm.instantiate_constants(model, words)[0], words, len(values) < len(types)
    except RuntimeError as error:
        raise Refused("constants", str(error)) from None


def _columns(built: Any) -> dict[str, list[Any]]:
    """Return each variable's value in each state."""
    valuations = built.state_valuations
    variables = sorted(valuations.get_all_variables(), key=lambda variable: variable.name)
    return {v.name: list(valuations.get_values_states(v)) for v in variables}


def _names(columns: dict[str, list[Any]], count: int) -> list[str]:
    shown = [
        [f"{name}={str(x).lower()}" for x in own]
        for name, own in columns.items()
        if name != "_OutOfBoundsBit" and not (name.startswith("_loc_") and len(set(own)) == 1)
    ]
    names = [",".join(own) for own in zip(*shown, strict=True)]
    return names if len(set(names)) == count else [*map(str, range(count))]


# Storm's probabilities and rewards are exact, but it takes each decision in floating point, and
# with a symbolic constant at 0. So each decision is shown not to depend on either.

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


def _as_jani(model: Any, kind: str, until: Any) -> Any:
    """Return the model as JANI's JSON, with `until` joined to its restriction on the start."""
    if kind == "prism":
        model = model.substitute_formulas().substitute_constants().to_jani([])[0]
    model.substitute_functions()
    model = model.substitute_constants()
    if hasattr(until, "get_expression"):
        own = model.initial_states_restriction
        model.initial_states_restriction = type(own).Iff(own, until.get_expression())
    return json.loads(str(model), parse_float=Fraction)


def _decisions(node: Any, unused: set[str], words: str = "`until`") -> Iterator[tuple[Any, str]]:
    """Yield each decision, and the text of the expression that holds it."""
    if isinstance(node, dict) and str(node.get("ref")) not in unused:
        words = node.get("comment", words)
        yield from [(node, words)] if node.get("op") in _DECISIONS else []
        node = [*node.values()]
    for part in node if isinstance(node, list) else ():
        yield from _decisions(part, unused, words)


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


def _confirm(jani: Any, columns: dict[str, list[Any]], request: dict[str, Any]) -> None:
    used = {*re.findall(r"\w+", request["until"]), request["reward"]}
    used |= {"default_reward_model"} if request["reward"] == "" else set()
    unused = {x["name"] for x in jani["variables"] if x.get("transient")} - used
    for decision, words in _decisions([jani["automata"], jani["restrict-initial"]], unused):
        nodes = _nodes(decision)
        names = sorted({x for x in nodes if isinstance(x, str)})
        if unknown := {*names} - columns.keys():
            raise Refused(request["kind"], f"{min(unknown)} occurs in {words}, so it needs a value")
        heads = {x.get("op") for x in nodes if isinstance(x, dict)}
        whole = not heads & {"/", "pow", "log"} and Fraction not in map(type, nodes)
        if whole or decision["op"] in ("min", "max"):
            continue
        for values in set(zip(*(columns[name] for name in names), strict=True)) or [()]:
            if _is_close(decision, point := dict(zip(names, values, strict=True))):
                where = ", ".join(f"{name}={x}" for name, x in point.items())
                raise Refused(
                    request["kind"],
                    f"Storm decides {words} in floating point, and may be wrong at {where}. "
                    "Write it with integers alone, as x <= 3 for x*0.1 <= 0.3",
                )


def _choices(built: Any, state: int) -> Iterator[tuple[str, int]]:
    """Yield each action's name and row. Unless its labels tell them apart, they are numbered."""
    matrix = built.transition_matrix
    rows = range(matrix.get_row_group_start(state), matrix.get_row_group_end(state))
    labelled = built.is_nondeterministic_model
    labels = [
        "+".join(sorted(built.choice_labeling.get_labels_of_choice(i))) if labelled else ""
        for i in rows
    ]
    taken = set(labels)
    for k, (label, row) in enumerate(zip(labels, rows, strict=True)):
        name = label
        if not label or labels.count(label) > 1:
            name = f"{label}_{k}" if label else str(k)
            while name in taken:
                name += "_"
            taken.add(name)
        yield name, row


def _goal(storm: Any, model: Any, constants: str, until: str) -> Any:
    goal = storm.parse_property(f"P=? [F ({until})]", model)
    return storm.instantiate_constants(model, constants, [goal])[1][0]


def _rewards(built: Any, name: str | None) -> Any:
    models = built.reward_models
    if name is not None and name not in models:
        raise Refused("reward", f"there is no reward structure {name!r}. There are: {[*models]}")
    if name is not None and models[name].has_transition_rewards:
        raise Refused("reward", "rewards on single transitions cannot be read")
    return None if name is None else models[name]


def _tables(request: dict[str, Any]) -> dict[str, Any]:
    import stormpy as storm

    model, constants, symbolic = _with_constants(
        storm, original := _described(storm, request), request
    )
    if model.model_type.name not in ("DTMC", "MDP"):
        raise Refused(request["kind"], f"it is a {model.model_type.name}, and not a DTMC or an MDP")
    try:
        goal = _goal(storm, original, constants, request["until"])
        options = storm.BuilderOptions([goal], storm.developer.SymbolicModelDescription(model))
    except (RuntimeError, storm.exceptions.StormError) as error:
        raise Refused("until", str(error)) from None
    options.set_build_state_valuations()
    options.set_build_choice_labels(model.model_type.name == "MDP")
    options.set_build_all_reward_models(request["reward"] is not None)
    options.set_add_out_of_bounds_state()
    built = storm.build_model[storm.RationalFunction if symbolic else storm.Rational](
        model, options=options
    )
    if built.nr_states > request["most_states"]:
        raise Refused(
            request["kind"], f"it has more than the limit of {request['most_states']} states"
        )
    if built.labeling.contains_label("out_of_bounds") and list(
        built.labeling.get_states("out_of_bounds")
    ):
        raise Refused(request["kind"], "an update takes a variable out of its range")
    condition = goal.get_raw_formula().subformula.subformula
    columns, paid = _columns(built), _rewards(built, request["reward"])
    names = _names(columns, built.nr_states)
    # With something that cannot be folded away in place of each label, `until` is one expression.
    filler = next((f"({x}={x})" for x in columns if not x.startswith("_")), "true")
    plain = _goal(storm, original, constants, re.sub(r'"[^"]*"', filler, request["until"]))
    until = plain.get_raw_formula().subformula.subformula
    _confirm(_as_jani(model, request["kind"], until), columns, request)
    for state in storm.model_checking(built, condition).get_truth_values_vector():
        names[state] = "end"

    def law(shares: Iterator[tuple[int, object]]) -> dict[str, str]:
        found: dict[str, str] = {}
        for state, x in shares:
            found[names[state]] = (
                f"{found[names[state]]} + {x}" if names[state] in found else str(x)
            )
        return found

    initial, matrix = list(built.initial_states), built.transition_matrix
    tables: dict[str, Any] = {"transitions": {}, "rewards": {}}
    tables["start"] = law((state, f"1/{len(initial)}") for state in initial)
    for state, name in enumerate(names):
        for action, row in _choices(built, state) if name != "end" else ():
            moves = law((entry.column, entry.value) for entry in matrix.get_row(row))
            tables["transitions"].setdefault(name, {})[action] = moves
            parts = [paid.get_state_reward(state)] if paid and paid.has_state_rewards else []
            parts += (
                [paid.get_state_action_reward(row)]
                if paid and paid.has_state_action_rewards
                else []
            )
            if words := " + ".join(x for x in map(str, parts) if x != "0"):
                tables["rewards"].setdefault(name, {})[action] = words
    unpaid = request["reward"] is None and request["kind"] == "prism" and original.reward_models
    return {**tables, "unpaid": bool(unpaid)}


def main(source: Path, target: Path) -> None:
    import resource

    request = json.loads(source.read_text("utf-8"))
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(
            resource.RLIMIT_AS,
            (request["most_bytes"] if hard < 0 else min(hard, request["most_bytes"]), hard),
        )
    try:
        answer = _tables(request)
    except Refused as error:
        answer = {"fault": error.args}
    except MemoryError:
        answer = {"fault": [request["kind"], "building it takes more memory than the limit"]}
    except Exception as error:  # Storm has many types of error, and each has its message.
        inexact = (
            "Storm's exact engine lacks a function, such as mod or log, in a reward or probability"
        )
        answer = {"fault": [request["kind"], inexact if "any_cast" in str(error) else str(error)]}
    target.write_text(json.dumps(answer), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
