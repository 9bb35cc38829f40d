"""Fill in what a certificate leaves free, from a witness's tables, to make a written instance.

Only the free parts are read from the witness. So a variant shares the others with the first MDP,
and mixtures, formulas, discounts and horizons stay as they are stated.
"""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import Any

from .cases import Case, is_name, region
from .formulas import Reader, polynomial
from .models import FIRST
from .rules import BUDGET, budget, require, spend

Moving = tuple[str, Case] | None  # The parameter that a policy is smooth in, and the region.


def _number(text: str, moving: Moving = None) -> str:
    """Return a rational number, or a rational function of one parameter that has no pole."""
    reader = Reader(text, {moving[0]: moving[1].values[moving[0]]} if moving else {})
    reader.whole()
    has_pole = moving and any(0 in moving[1].signs(x) for x in reader.divisors)
    require(not has_pole, "instance", f"{text[:80]} may be undefined")
    return text


def _law(law: Any, keys: Any, moving: Moving = None) -> dict[str, str]:
    spend(20 + len(keys))
    require(law and law.keys() <= {*keys}, "instance", "a law is on the wrong labels")
    if not moving:  # Otherwise it is checked wherever it is evaluated.
        chances = [polynomial(x, {}).value() or 0 for x in law.values()]
        require(min(chances) >= 0 and sum(chances) == 1, "instance", "a law is no distribution")
    return {key: _number(x, moving) for key, x in law.items()}


def _mdp(stated: Any, own: Any, shared: Any, offers: Any) -> Any:
    """`shared` is the MDP that has the parts which are not free."""

    def outcomes(s: str, a: str) -> Any:
        spend(20)
        old = shared["outcomes"][s][a] if shared else []
        if not {"transitions", "rewards"} & {*stated["any"]}:
            return old
        mean = " + ".join(f"({x['prob']})*({x['reward']})" for x in old)
        reward = _number(own["rewards"][s][a]) if "rewards" in stated["any"] else mean
        moves = [(x["next"], x["prob"]) for x in old]
        if "transitions" in stated["any"]:
            targets = [*offers, *([] if stated["ending"] is False else ["end"])]
            moves = [*_law(own["transitions"][s][a], targets).items()]
        return [{"next": t, "reward": reward, "prob": x} for t, x in moves]

    return {
        **{key: stated[key] for key in ("discount", "horizon", "rewards") if key in stated},
        "start": _law(own["start"], offers) if "start" in stated["any"] else shared["start"],
        "outcomes": {s: {a: outcomes(s, a) for a in row} for s, row in offers.items()},
    }


def _policy(stated: Any, chosen: Any, offers: Any, whole: Case) -> Any:
    def rule(rows: Any, moving: Moving = None) -> Any:
        return {s: _law(rows[s], row, moving) for s, row in offers.items()}

    spend(sum(map(len, offers.values())))
    if "mix" in stated:
        return {"mix": [[weight, _policy(x, chosen, offers, whole)] for weight, x in stated["mix"]]}
    if "markov" in stated:
        return stated | {"markov": _policy(stated["markov"], chosen, offers, whole)}
    if stated.get("any") == "uniform":
        return {"play": {s: dict.fromkeys(row, f"1/{len(row)}") for s, row in offers.items()}}
    if "any" not in stated or stated["name"] not in chosen:
        return stated
    own, kind = chosen[stated["name"]], stated["any"]
    if "play" in own:
        is_smooth = kind == "stationary" and "smooth_in" in stated
        rows = rule(own["play"], (stated["smooth_in"], whole) if is_smooth else None)
        is_within = kind != "deterministic" or all(len(row) == 1 for row in rows.values())
        require(is_within, "instance", "a policy is not deterministic")
        return {"play": rows}
    require(kind == "history", "instance", "a policy is not stationary")
    modes = {mode: rule(rows) for mode, rows in own["modes"].items()}
    switches = [x | {"to": _law(x["to"], modes)} for x in own["switch"]]
    for x in switches:
        _number(x.get("reward", "0"))
    return {"start": _law(own["start"], modes), "modes": modes, "switch": switches}


@budget(BUDGET)
def instance(certificate: Any, case: Case, witness: Any) -> tuple[Any, Case, list[str]]:
    """Return the instance, the point with its functions' values, and the ranges of those."""
    first, tables = certificate["mdp"], witness["mdps"]
    functions, values, ranges = dict(certificate["functions"]), dict(case.values), []
    if "any" in first:
        states, actions = witness["states"], witness["actions"]
        labels = [*states, *actions]
        is_plain = all(map(is_name, labels)) and len({*labels, "end"}) == len(labels) + 1
        require(states and actions and is_plain, "instance", "its labels are not distinct words")
        offers, functions = dict.fromkeys(states, actions), {}
        for k, own in enumerate(first["functions"]):
            axes = [states if sort == "s" else actions for sort in own["of"]]
            is_whole = math.prod(map(len, axes)) == len(witness["functions"][k])
            require(is_whole, "instance", "a function's value is missing")
            for cell, text in zip(product(*axes), witness["functions"][k], strict=True):
                values[name := f"{own['name']}({', '.join(cell)})"] = x = polynomial(text, {})
                require(not own["integer"] or case.is_whole(x), "instance", f"{name} is no integer")
                functions.setdefault(own["name"], []).append([[*cell], name])
            ranges += own["range"]
        first = _mdp(first, tables[FIRST], None, offers)
    offers = {s: [*row] for s, row in first["outcomes"].items()}
    variants = {
        name: _mdp(x, tables.get(name), x.get("written", first), offers)
        if "any" in x and (name in tables or not x["any"])
        else x
        for name, x in certificate["variants"].items()
    }
    whole = region(certificate, [])
    policies = {
        k: _policy(x, witness["policies"], offers, whole)
        for k, x in certificate["policies"].items()
    }
    parts = {"mdp": first, "variants": variants, "policies": policies, "functions": functions}
    return certificate | parts, replace(case, values=values), ranges
