"""Prepare the text of a JANI model for Storm."""

import json
from collections import Counter
from typing import Any

from occproof.formats.toml import Decimal


def prepared(text: str) -> str:
    """Return the model for Storm to build. Text that is none is kept, for Storm to name the fault.

    Only in a model that may have functions does Storm work out the constant parts exactly.
    """
    try:
        model = json.loads(text, parse_float=Decimal)
        has_copies = _give_each_instance_an_automaton(model)
        if "functions" not in (features := model.setdefault("features", [])):
            features.append("functions")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return text
    try:
        return _as_json(model)
    except RecursionError:
        if has_copies:
            raise
        return text  # Then the audit checks the constant parts, as Storm prints them.


def _give_each_instance_an_automaton(model: Any) -> bool:
    """Replace an automaton A that has local variables, and runs n times, by A_1, …, A_n.

    Storm would give the copies' variables the same name. Return whether there was such an A.
    """
    elements = model["system"]["elements"]
    automata = {automaton["name"]: automaton for automaton in model["automata"]}
    instances = Counter(element["automaton"] for element in elements)
    shared = [name for name, n in instances.items() if n > 1 and automata[name].get("variables")]
    for name in shared:
        for i, element in enumerate([x for x in elements if x["automaton"] == name], 1):
            own = f"{name}_{i}"
            while own in automata:
                own += "_"
            element["automaton"], automata[own] = own, {**automata[name], "name": own}
            model["automata"].append(automata[own])
    model["automata"] = [x for x in model["automata"] if x["name"] not in shared]
    return bool(shared)


def _as_json(value: Any) -> str:
    """Write each decimal as it was typed, which `json.dumps` cannot."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(key)}:{_as_json(x)}" for key, x in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    return value if isinstance(value, Decimal) else json.dumps(value)
