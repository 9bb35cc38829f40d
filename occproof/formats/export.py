"""Write a case back as one file that needs no other."""

import math
from collections.abc import Mapping
from typing import Any

import tomli_w

from occproof.algebra.scalar import ONE
from occproof.formats.schema import FORMAT, Document
from occproof.model.mdp import Distribution, FiniteMDP, Transition
from occproof.model.policy import DecisionRule
from occproof.model.problem import Problem
from occproof.model.spaces import as_finite
from occproof.syntax.notation import text

_WIDTH = 84


def law_table(law: Distribution) -> str | dict[str, str]:
    return (
        next(iter(law)) if list(law.values()) == [ONE] else {key: text(x) for key, x in law.items()}
    )


def rule_table(rule: DecisionRule) -> dict[str, Any]:
    # A bare "uniform" would be read as the uniform law, even where an action has that name.
    return {
        s: {"uniform": 1} if (own := law_table(law)) == "uniform" else own
        for s, law in rule.items()
    }


def _transition(effect: Transition) -> Any:
    if not any(reward.next for reward in effect.rewards):
        return law_table(effect.moves)
    return [{"next": r.next, "reward": text(r.value), "prob": text(r.prob)} for r in effect.rewards]


def _reward(effect: Transition) -> Any:
    lottery = [{"value": text(r.value), "prob": text(r.prob)} for r in effect.rewards if not r.next]
    return lottery[0]["value"] if len(lottery) == 1 else lottery


def mdp_table(mdp: FiniteMDP) -> dict[str, Any]:
    rewards = {
        state: paid
        for state, row in mdp.effects.items()
        if (paid := {action: own for action, effect in row.items() if (own := _reward(effect))})
    }
    return {
        "discount": text(mdp.discount),
        **({} if mdp.horizon is None else {"horizon": text(mdp.horizon)}),
        "start": law_table(mdp.start),
        "transitions": {
            s: {a: _transition(e) for a, e in row.items()} for s, row in mdp.effects.items()
        },
        **({"rewards": rewards} if rewards else {}),
    }


def _without_blanks(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: x for key, x in table.items() if x not in (None, "", [], {})}


def as_toml(data: Mapping[str, Any], problem: Problem, rules: Mapping[str, DecisionRule]) -> str:
    """`rules` are stationary policies to add, or to write in place of their definitions."""
    policies = {
        **data.get("policies", {}),
        **{name: {"play": rule_table(rule)} for name, rule in rules.items()},
    }
    finite = as_finite(problem.mdp)
    mdp = mdp_table(finite) if finite else data.get("mdp")
    settings = [text(condition) for condition in problem.settings]
    own = data.get("assume", [])
    assume = [*(own if isinstance(own, list) else [own]), *settings]
    whole = {**data, "format": FORMAT, "assume": assume, "mdp": mdp, "policies": policies}
    ordered = {key: whole[key] for key in Document.model_fields if whole.get(key) is not None}
    return tomli_w.dumps(_without_blanks(ordered))


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_assignments(value))} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"": value}).removeprefix('"" = ').rstrip("\n")


def _key(key: str) -> str:
    return tomli_w.dumps({key: 0}).removesuffix(" = 0\n")


def _assignments(table: Mapping[str, Any], width: float = math.inf, above: str = "") -> list[str]:
    """Return `key = value` for each entry. A table that is too wide is given by dotted keys."""
    lines = []
    for key, x in table.items():
        line = f"{above}{_key(key)} = {_inline(x)}"
        if isinstance(x, Mapping) and x and len(line) > width:
            lines += _assignments(x, width, f"{above}{_key(key)}.")
        elif isinstance(x, list) and len(x) > 1 and len(line) > width:
            lines += [f"{above}{_key(key)} = [", *(f"  {_inline(y)}," for y in x), "]"]
        else:
            lines.append(line)
    return lines


def compact_toml(data: Mapping[str, Any]) -> str:
    """Return a small case in few lines, as a person would write it."""
    whole = _without_blanks({key: data[key] for key in Document.model_fields if key in data})
    claims = whole.pop("claims", [])
    blocks = [_assignments({k: x for k, x in whole.items() if not isinstance(x, Mapping)}, _WIDTH)]
    for key, table in whole.items():
        if isinstance(table, Mapping):
            own = {k: _without_blanks(x) if isinstance(x, Mapping) else x for k, x in table.items()}
            own = _without_blanks(table) if key == "mdp" else own
            blocks.append([f"[{key}]", *_assignments(own, _WIDTH)])
    blocks += (["[[claims]]", *_assignments(_without_blanks(x), _WIDTH)] for x in claims)
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"
