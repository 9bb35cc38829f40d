"""Prepare the text of a JANI model for Storm."""

import json
from collections import Counter
from typing import Any

from occproof.formats.toml import Decimal


def with_an_automaton_for_each_instance(text: str) -> str:
    """Replace an automaton A that has local variables, and runs n times, by A_1, …, A_n.

    Storm would give the copies' variables the same name. Text that is not a JANI model is returned
    as it is, for Storm to name the fault.
    """
    try:
        model = json.loads(text, parse_float=Decimal)
        elements = model["system"]["elements"]
        automata = {automaton["name"]: automaton for automaton in model["automata"]}
        instances = Counter(element["automaton"] for element in elements)
        shared = [
            name for name, n in instances.items() if n > 1 and automata[name].get("variables")
        ]
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
    for name in shared:
        for i, element in enumerate([x for x in elements if x["automaton"] == name], 1):
            own = f"{name}_{i}"
            while own in automata:
                own += "_"
            element["automaton"], automata[own] = own, {**automata[name], "name": own}
    model["automata"] = [automaton for name, automaton in automata.items() if name not in shared]
    return _as_json(model) if shared else text


def _as_json(value: Any) -> str:
    """Write each decimal as it was typed, which `json.dumps` cannot."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(key)}:{_as_json(x)}" for key, x in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    return value if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)
