"""Build a PRISM or JANI model with Storm, as a program of its own: `python storm_script.py IN OUT`.

Both files are JSON. In its own process, Storm can be limited, and its log stays out of our output.
"""

import json
import re
import sys
from collections.abc import Iterator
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


def _as_jani(model: Any, kind: str, until: Any) -> str:
    """Return the model as JANI's JSON, with `until` joined to its restriction on the start."""
    if kind == "prism":
        model = model.substitute_formulas().substitute_constants().to_jani([])[0]
    model.substitute_functions()
    model = model.substitute_constants()
    if hasattr(until, "get_expression"):
        own = model.initial_states_restriction
        model.initial_states_restriction = type(own).Iff(own, until.get_expression())
    return str(model)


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
    # With something that cannot be folded away in place of each label, `until` is one expression.
    filler = next((f"({x}={x})" for x in columns if not x.startswith("_")), "true")
    plain = _goal(storm, original, constants, re.sub(r'"[^"]*"', filler, request["until"]))
    until = plain.get_raw_formula().subformula.subformula
    jani = _as_jani(model, request["kind"], until)
    transient = {x["name"] for x in json.loads(jani)["variables"] if x.get("transient")}
    names = _names({x: own for x, own in columns.items() if x not in transient}, built.nr_states)
    deadlocks = []
    stuck = set(built.labeling.get_states("deadlock")) if paid else ()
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
            if state in stuck:
                deadlocks.append((state, name, action))
            parts += (
                [paid.get_state_action_reward(row)]
                if paid and paid.has_state_action_rewards
                else []
            )
            if words := " + ".join(x for x in map(str, parts) if x != "0"):
                tables["rewards"].setdefault(name, {})[action] = words
    unpaid = request["reward"] is None and request["kind"] == "prism" and original.reward_models
    facts = {"jani": jani, "columns": columns, "deadlocks": deadlocks, "unpaid": bool(unpaid)}
    return {"tables": tables, **facts}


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
    target.write_text(json.dumps(answer, default=str), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
