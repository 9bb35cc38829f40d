"""Cut a case down to what one claim needs."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from occproof.errors import InputError
from occproof.formats.export import mdp_table, rule_table
from occproof.formats.reader import label
from occproof.formats.toml import Decimal
from occproof.model.policy import Stationary
from occproof.model.problem import Problem
from occproof.model.spaces import as_finite


def words_in(data: object) -> set[str]:
    """Return every word in some data, with the keys of its tables, and each text as a whole."""
    if isinstance(data, Mapping):
        return words_in([*data, *data.values()])
    if isinstance(data, list | tuple):
        return set().union(*map(words_in, data))
    if not isinstance(data, str) or isinstance(data, Decimal):
        return set()
    own = label(data)
    quoted = (x.replace("''", "'") for x in re.findall(r"'((?:[^']|'')*)'", own))
    inner = re.sub(r"^(markov\()+|\)+$", "", own).strip()
    return {own, inner, *quoted, *re.findall(r"\w+", own)}


def needed_by(
    data: Mapping[str, Any], statements: Sequence[str], parameters: Collection[str] = ()
) -> dict[str, Any]:
    """Return a case without its claims, and without what some statements surely do not use.

    If any `parameters` are given, the whole region stays, with the file's assumptions.
    """
    kinds = "parameters", "policies", "variants", "define", "utilities"
    tables = {kind: {label(key): x for key, x in data.get(kind, {}).items()} for kind in kinds}
    assume = data.get("assume", []) if parameters else []
    assume = [x for x in ([assume] if isinstance(assume, str) else assume) if x not in statements]
    numbers = [key for key in tables["parameters"] if parameters and "(" not in key]
    words, size = words_in([statements, data.get("mdp"), assume, numbers]), 0
    while size < len(words):
        size = len(words)
        kept = {
            kind: {k: x for k, x in table.items() if {k, k.partition("(")[0].strip()} & words}
            for kind, table in tables.items()
        }
        words |= words_in([[*table.values()] for table in kept.values()])
    return {"assume": assume, "mdp": data.get("mdp"), **kept}


def self_contained(problem: Problem, data: Mapping[str, Any]) -> dict[str, Any]:
    """Return an excerpt that reads no file and calls no Python, or raise `InputError`."""
    policies = dict(data["policies"])
    for name, table in data["policies"].items():
        if table.keys() & {"clone", "spibb", "function"}:
            if not isinstance(policy := problem.policies[name], Stationary):
                raise InputError(f"the policy {name!r} cannot be written out.")
            policies[name] = {"play": rule_table(policy.rule)}
    finite = as_finite(problem.mdp)
    is_imported = finite is not None and "transitions" not in data["mdp"]
    mdp = mdp_table(finite) if finite and is_imported else data["mdp"]
    return {**data, "mdp": mdp, "policies": policies}
