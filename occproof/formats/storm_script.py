"""Build a PRISM or JANI model with Storm, as a program of its own: `python storm_script.py IN OUT`.

The request is JSON, and the answer is a pickle of arrays. In its own process, Storm can be limited,
and its log stays out of our output. States keep Storm's numbers here.
"""

import gc
import json
import os
import pickle
import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count, repeat
from pathlib import Path
from typing import Any

_OPERATORS = {
    "AND": "∧",
    "OR": "∨",
    "XOR": "≠",
    "IMPLIES": "⇒",
    "IFF": "=",
    "NOT": "¬",
    "ITE": "ite",
    "PLUS": "+",
    "MINUS": "-",
    "TIMES": "*",
    "DIVIDE": "/",
    "POWER": "pow",
    "MODULO": "%",
    "MIN": "min",
    "MAX": "max",
    "FLOOR": "floor",
    "CEIL": "ceil",
    "EQUAL": "=",
    "NOT_EQUAL": "≠",
    "LESS": "<",
    "LESS_OR_EQUAL": "≤",
    "GREATER": ">",
    "GREATER_OR_EQUAL": "≥",
}
_OPERANDS = {1: ("exp",), 2: ("left", "right"), 3: ("if", "then", "else")}
_UNNAMED = "default_reward_model"
_LABEL = re.compile(r'"([^"]*)"')
_ENTRY = re.compile(r"\t\t(\d+) : (.*)")
_STATE_REWARD = re.compile(r"\nstate \d+ \[(.*)\]")
_PAIR_REWARD = re.compile(r"\taction \d+ \[(.*)\]")


class Refused(Exception):
    """The key of the request that is at fault, and the cause."""


def _described(storm: Any, request: dict[str, Any], *, simplify: bool = True) -> Any:
    """Parse the model's file. To `simplify` turns PRISM's unchanging variables into constants."""
    if request["kind"] == "jani":
        return storm.parse_jani_model(request["path"], property_filter=[])[0]
    return storm.parse_prism_program(request["path"], prism_compatibility=True, simplify=simplify)


def _with_constants(storm: Any, model: Any, request: dict[str, Any]) -> tuple[Any, str, bool]:
    """Return the model, the constants that were put into it, and whether any is left open."""
    types = {c.name: str(c.type) for c in model.constants if not c.defined}
    for name in sorted(request["constants"].keys() - types.keys()):
        raise Refused(
            "constants",
            f"the model leaves no constant {name!r} open. It leaves: {', '.join(types) or 'none'}",
        )
    for name in sorted({c.name for c in model.constants} & {*request["parameters"]}):
        if name not in types or (name in request["constants"] and name not in request["known"]):
            raise Refused(
                "constants",
                f"{name} is in [parameters], but has a value here or in the model. Remove one",
            )
    values = {
        name: x for name, x in (request["known"] | request["constants"]).items() if name in types
    }
    for name in sorted(types.keys() - values.keys()):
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


def _columns(built: Any) -> dict[str, Any]:
    """Return each variable's value in each state. What is no integer or truth value is text."""

    def column(variable: Any) -> Any:
        if variable.has_boolean_type():
            truths = array("b", bytes(built.nr_states))
            for state in valuations.get_boolean_values(variable):
                truths[state] = True
            return truths
        values = valuations.get_values_states(variable)
        return array("q", values) if variable.has_integer_type() else [*map(str, values)]

    valuations = built.state_valuations
    variables = sorted(valuations.get_all_variables(), key=lambda variable: variable.name)
    return {variable.name: column(variable) for variable in variables}


def _as_jani(model: Any, kind: str) -> Any:
    """Return the model as JANI, with its constants, formulas and functions written out."""
    if kind == "prism":
        model = model.substitute_formulas().substitute_constants().to_jani([])[0]
    model.substitute_functions()
    return model.substitute_constants()


def _tree(expr: Any) -> Any:
    """Return an expression as JANI's JSON, with exact numbers: Storm's own export rounds them.

    Raises `ValueError` at an operator that stormpy does not expose, such as an array's index.
    """
    if expr.is_variable():
        return expr.get_identifier()
    if expr.is_literal() and expr.has_boolean_type():
        return expr.evaluate_as_bool()
    if expr.is_literal():
        above, _, below = str(expr).partition("/")
        return {"op": "/", "left": int(above), "right": int(below)} if below else int(above)
    if not expr.is_function_application:
        raise ValueError(str(expr))
    operator = "log" if str(expr).startswith("(log(") else _OPERATORS[expr.operator.name]
    operands = [_tree(expr.get_operand(i)) for i in range(expr.arity)]
    if operator == "-" and len(operands) == 1:
        operands.insert(0, 0)
    return {"op": operator, **dict(zip(_OPERANDS[len(operands)], operands, strict=True))}


def _assigned(storm: Any, jani: Any, assignment: dict[str, Any]) -> Any:
    """Return the value of an exported assignment as a tree. Only its comment has exact numbers."""
    words = assignment["comment"].partition(" <- ")[2]
    words = re.sub(r"(?<!\w)(-?\d+)/(\d+)", r"(\1.0 / \2.0)", words)
    parser = storm.expressions.ExpressionParser(manager := jani.expression_manager)
    parser.set_identifier_mapping({x.name: x.get_expression() for x in manager.get_variables()})
    return _tree(parser.parse_from_string(re.sub(r"-[\d.]+", r"(0 \g<0>)", words)))


def _transient(storm: Any, jani: Any, name: str, columns: Collection[str]) -> Any:
    """Return the value that a state gives to a global transient variable, as a tree.

    It is None if there is no such variable, or if `_tree` cannot write its value.
    """
    declared = [x for x in jani.global_variables if x.name == name and x.is_transient]
    if not declared:
        return None
    try:
        tree = _tree(declared[0].init_expression)
        for automaton in json.loads(str(jani))["automata"]:
            place = re.compile(rf"(Copy__\d+_Of)?_loc_{re.escape(automaton['name'])}")
            for i, location in enumerate(automaton["locations"]):
                for own in location.get("transient-values", ()):
                    if own["ref"] != name:
                        continue
                    value = _assigned(storm, jani, own)
                    if not any(
                        column.startswith("_loc_") for column in columns
                    ):  # PRISM has no locations.
                        tree = value
                    for column in filter(place.fullmatch, columns):
                        here = {"op": "=", "left": column, "right": i}
                        tree = {"op": "ite", "if": here, "then": value, "else": tree}
    except (ValueError, RuntimeError):
        return None
    return tree


def _goal(storm: Any, model: Any, constants: str, path: str) -> Any:
    """Return the property that asks for the chance of a path formula, such as `F (x > 1)`."""
    goal = storm.parse_property(f"P=? [{path}]", model)
    return storm.instantiate_constants(model, constants, [goal])[1][0]


def _condition(goal: Any) -> Any:
    """Return the condition inside the property of `F (condition)`."""
    return goal.get_raw_formula().subformula.subformula


@contextmanager
def _blaming(storm: Any, key: str) -> Iterator[None]:
    """Report Storm's errors as faults of one key of the request."""
    try:
        yield
    except (RuntimeError, storm.exceptions.StormError) as error:
        raise Refused(key, str(error)) from None


def _label(storm: Any, model: Any, jani: Any, name: str, columns: Collection[str]) -> Any:
    """Return the definition of a label as a tree, or None."""
    if not hasattr(model, "has_label"):
        return _transient(storm, jani, name, columns)
    if not model.has_label(name):
        return None
    return _tree(model.substitute_formulas().substitute_constants().get_label_expression(name))


def _rewards(built: Any, name: str | None) -> Any:
    """Return the reward structure of this name, or None for no name."""
    models = built.reward_models
    if name is not None and name not in models:
        raise Refused("reward", f"there is no reward structure {name!r}. There are: {[*models]}")
    if name in ("", _UNNAMED) and {"", _UNNAMED} <= {*models}:
        raise Refused("reward", f"Storm calls the structure with no name {_UNNAMED}. Rename one")
    if name is not None and models[name].has_transition_rewards:
        raise Refused("reward", "rewards on single transitions cannot be read")
    return None if name is None else models[name]


def _printed(model: Any, jani: Any, reward: str | None) -> list[str]:
    """Return the text of JANI's transient initial values, or of the items of PRISM's reward."""
    if not hasattr(model, "reward_models"):
        scopes = [jani.global_variables, *(automaton.variables for automaton in jani.automata)]
        return [str(x.init_expression) for scope in scopes for x in scope if x.is_transient]
    if reward is None:
        return []
    heading = f'rewards "{reward}"' if reward else "rewards"
    lines = str(model.substitute_formulas().substitute_constants()).splitlines()
    items = lines[lines.index(heading) + 1 :]
    return [item.strip("\t;") for item in items[: items.index("endrewards")]]


def _explored(storm: Any, model: Any, goals: Any, symbolic: bool, request: dict[str, Any]) -> Any:
    """Build the model, and give up at the first state past the limit."""
    description = storm.developer.SymbolicModelDescription(model)
    options = storm.BuilderOptions(goals, description)
    options.set_build_state_valuations()
    options.set_build_choice_labels(model.model_type.name == "MDP")
    options.set_build_all_reward_models(request["reward"] is not None)
    options.set_add_out_of_bounds_state()
    numbers = storm.RationalFunction if symbolic else storm.Rational
    exploration = storm.developer.ExplicitModelBuilderOptions[numbers]()
    exploration.exploration_state_limit = request["most_states"] + 1
    built = storm.developer.build_sparse_model[numbers](description, options, exploration)
    if built.nr_states > request["most_states"]:
        raise Refused(
            request["kind"], f"it has more than the limit of {request['most_states']} states"
        )
    return built


def _labelled(built: Any, label: str) -> list[int]:
    return list(built.labeling.get_states(label)) if built.labeling.contains_label(label) else []


def _coded(numbers: Iterable[str]) -> tuple[Any, list[str]]:
    """Return a code for each number, and the text of each code."""
    codes = defaultdict[str, int](count().__next__)
    return array("q", map(codes.__getitem__, numbers)), [*codes]


def _as_drn(storm: Any, built: Any, paid: Any, path: Path) -> str:
    """Return the matrix and the rewards in Storm's format DRN, with exact numbers.

    It writes them in a third of the time that it takes to ask for each.
    """
    numbers = storm.RationalFunction if built.supports_parameters else storm.Rational
    parts = storm.models.SparseModelComponents[numbers](
        built.transition_matrix,
        storm.models.StateLabeling(built.nr_states),
        {"r": paid} if paid else {},
    )
    options = storm.io.DirectEncodingExporterOptions()
    options.allow_placeholders = False
    storm.io.export_to_drn(storm.models.SparseMdp[numbers](parts), path, options=options)
    return path.read_text("utf-8")


def _pairs(storm: Any, built: Any, paid: Any, scratch: Path) -> dict[str, Any]:
    """Return the matrix, which has a row for each pair, with the pairs' labels and rewards.

    `rows_begun` counts, for each entry, the rows that begin after the one before it.
    """
    matrix, states = built.transition_matrix, built.nr_states
    has_choices = built.is_nondeterministic_model
    labels = sorted(built.choice_labeling.get_labels()) if has_choices else []
    firsts = built.nondeterministic_choice_indices if has_choices else range(states + 1)
    text = _as_drn(storm, built, paid, scratch)
    words = _ENTRY.split(text)
    of_states, of_pairs = (x.findall(text) if paid else [] for x in (_STATE_REWARD, _PAIR_REWARD))
    assert len(words) // 3 == matrix.nr_entries
    assert not paid or (len(of_states), len(of_pairs)) == (states, matrix.nr_rows)
    return {
        "first_pairs": array("q", firsts),
        "rows_begun": array("q", map(str.count, words[:-1:3], repeat("\taction"))),
        "targets": array("q", map(int, words[1::3])),
        "chances": _coded(words[2::3]),
        "labels": {x: array("q", built.choice_labeling.get_choices(x)) for x in labels},
        "state_rewards": of_states and _coded(of_states),
        "pair_rewards": of_pairs and _coded(of_pairs),
    }


def _declared(storm: Any, request: dict[str, Any]) -> str:
    """Return the model as JANI, with the variables that Storm would turn into constants."""
    model = _described(storm, request, simplify=False)
    _, constants, _ = _with_constants(storm, model, request)
    values = storm.developer.parse_constant_definition_string(model.expression_manager, constants)
    model = model.define_undefined_constants(values)
    if request["kind"] == "prism":
        model = model.substitute_formulas().to_jani([])[0]
    model.substitute_functions()
    return str(model)


def _answer(storm: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Build the model, and return all that `StormModel` reads, as plain data."""
    kind, conditions, reward = request["kind"], request["conditions"], request["reward"]
    original = _described(storm, request)
    model, constants, symbolic = _with_constants(storm, original, request)
    if model.model_type.name not in ("DTMC", "MDP"):
        raise Refused(kind, f"it is a {model.model_type.name}, and not a DTMC or an MDP")

    def goal(path: str) -> Any:
        if kind == "jani":  # There a variable that never changes has become a constant.
            return _goal(storm, model, "", path)
        return _goal(storm, original, constants, path)

    goals = {}
    for key, words in conditions.items():
        with _blaming(storm, key):
            goals[key] = goal(f"F ({words})")
            storm.BuilderOptions([goals[key]], storm.developer.SymbolicModelDescription(model))
    # Storm stops exploring where a lone goal is settled. Given several, it stops nowhere.
    if not request["stop"]:
        asked = [*goals.values()] * 2
    elif "within" in conditions:
        asked = [goal("({within}) U ({until})".format(**conditions))]
    else:
        asked = [goals["until"]]
    try:
        built = _explored(storm, model, asked, symbolic, request)
    except (RuntimeError, storm.exceptions.StormError) as error:
        for key, words in conditions.items():
            for name in _LABEL.findall(words):
                if f"label '{name}'" in str(error):
                    raise Refused(key, f'the model has no label "{name}"') from None
        raise
    columns, paid, jani = _columns(built), _rewards(built, reward), _as_jani(model, kind)

    def described(key: str, words: str) -> dict[str, Any]:
        """Return where Storm finds that a condition holds, and how to decide it again."""
        # With a variable in place of each label, the condition is one expression.
        names = dict.fromkeys(_LABEL.findall(words))
        labels = {name: f"_{key}_label_{i}" for i, name in enumerate(names)}
        for variable in labels.values():
            original.expression_manager.declare_boolean_variable(variable)
        with _blaming(storm, key):
            plain = _condition(goal(f"F ({_LABEL.sub(lambda label: labels[label[1]], words)})"))
            states = storm.model_checking(built, _condition(goals[key])).get_truth_values_vector()
        tree, definitions = None, {}
        if hasattr(plain, "get_expression"):
            tree = _tree(plain.get_expression())
            for variable in plain.get_expression().get_variables():
                definitions[variable.name] = _transient(storm, jani, variable.name, columns)
            for name, variable in labels.items():
                definitions[variable] = _label(storm, model, jani, name, columns)
        return {
            "words": words,
            "states": list(states),
            "tree": tree,
            "definitions": {name: x for name, x in definitions.items() if x is not None},
            "labels": {x: (name, _labelled(built, name)) for name, x in labels.items()},
        }

    paid_name = _UNNAMED if reward == "" else reward
    return {
        "jani": str(jani),
        "printed": _printed(model, jani, reward),
        "constants": [constant.name for constant in original.constants],
        "columns": columns,
        "initial": list(built.initial_states),
        "pairs": _pairs(storm, built, paid, Path(request["path"]).with_suffix(".drn")),
        "out_of_range": _labelled(built, "out_of_bounds"),
        "deadlocks": _labelled(built, "deadlock") if paid else [],
        "reward": paid_name,
        "state_reward": _transient(storm, jani, paid_name, columns) if paid else 0,
        "unpaid": reward is None and kind == "prism" and bool(original.reward_models),
        "conditions": {key: described(key, words) for key, words in conditions.items()},
        "stop": request["stop"],
    }


def main(source: Path, target: Path) -> None:
    """Answer the request in `source`. A fault of the model is written to `target` too."""
    import resource

    import stormpy as storm

    request = json.loads(source.read_text("utf-8"))
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(
            resource.RLIMIT_AS,
            (request["most_bytes"] if hard < 0 else min(hard, request["most_bytes"]), hard),
        )
    declared = None
    try:
        declared = _declared(storm, request)
        answer = _answer(storm, request)
    except Refused as error:
        answer = {"fault": error.args}
    except MemoryError:
        answer = {"fault": [request["kind"], "building it takes more memory than the limit"]}
    except Exception as error:  # Storm has many types of error, and each has its message.
        inexact = (
            "Storm's exact engine lacks a function, such as mod or log, in a reward or probability"
        )
        answer = {"fault": [request["kind"], inexact if "any_cast" in str(error) else str(error)]}
    target.write_bytes(pickle.dumps({**answer, "declared": declared}))


if __name__ == "__main__":
    gc.disable()
    main(*map(Path, sys.argv[1:]))
    os._exit(0)  # The answer is written, and Storm is slow to unload.
