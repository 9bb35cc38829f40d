"""On a small written MDP, make each entry of a free stationary policy a parameter."""

from dataclasses import replace
from itertools import count
from typing import Any

from occproof import limits
from occproof.claims.freedom import is_free, mentions
from occproof.claims.verdict import Decision, Verdict, by_evaluation
from occproof.errors import InputError
from occproof.formats.case import build
from occproof.formats.excerpts import needed_by, self_contained, words_in
from occproof.model.mdp import FiniteMDP
from occproof.model.policy import Free
from occproof.model.problem import Claim, Problem
from occproof.search.counterexamples import from_text
from occproof.syntax.notation import text


def by_entries(problem: Problem, claim: Claim) -> Decision | None:
    """Decide a claim in which only such policies are free. Return None if that cannot be done."""
    mdp, exprs = problem.mdp, [claim.statement, *claim.assumptions]
    if not isinstance(mdp, FiniteMDP) or problem.data is None or mentions(problem, exprs).varied:
        return None
    data = needed_by(problem.data, [claim.that, *claim.assume], problem.region.names)
    taken = words_in([problem.data, claim.that, claim.assume, mdp.labels])
    fresh = (f"x{i}" for i in count(1) if f"x{i}" not in taken)
    entries: dict[str, str] = {}
    conditions = [*map(text, problem.settings)]
    for name, table in data["policies"].items():
        if isinstance(policy := problem.policies[name], Free) and table.get("any") not in (
            None,
            "history",
        ):
            rule: dict[str, Any] = {}
            for state, (*actions, last) in mdp.effects.items():
                own = {action: next(fresh) for action in actions}
                rule[state] = {**own, last: " - ".join(["1", *own.values()])}
                kind = "integer" if policy.kind == "deterministic" else "real"
                entries |= dict.fromkeys(own.values(), f"{kind} in [0, 1]")
                conditions += [f"{rule[state][last]} >= 0"] if len(own) > 1 else []
                if len(entries) > limits.FREE_ENTRIES:
                    return None
            data["policies"][name] = {"play": rule}
    data["parameters"] |= entries
    data["assume"] += conditions
    data["claims"] = [{"that": claim.that, "assume": list(claim.assume)}]
    try:
        wider = build(data := self_contained(problem, data))
        if is_free(wider, [wider.claims[0].statement, *wider.claims[0].assumptions]):
            return None
        found = by_evaluation(wider, wider.claims[0])
        if found is None or found.cause is None:
            return found if found and found.verdict is Verdict.PROVED else None
        assert found.witness is not None
        pins = [f"{name} == {text(x)}" for name, x in found.witness.items()]
        data["claims"][0]["assume"][:0] = pins
        confirmed = from_text(data, found.cause)
    except InputError:
        return None
    if confirmed is None or confirmed.cause != found.cause:
        return None
    witness = {name: x for name, x in found.witness.items() if name not in entries}
    return replace(confirmed, witness=witness)
