"""Write a case back as one file that needs no other."""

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
    mdp = mdp_table(finite) if finite else data["mdp"]
    settings = [text(condition) for condition in problem.settings]
    own = data.get("assume", [])
    assume = [*(own if isinstance(own, list) else [own]), *settings]
    whole = {**data, "format": FORMAT, "assume": assume, "mdp": mdp, "policies": policies}
    ordered = {key: whole[key] for key in Document.model_fields if key in whole}
    return tomli_w.dumps(_without_blanks(ordered))
