"""Choose how the checker is to read a claim, and write the instance that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import product
from typing import Any

from occproof.algebra.scalar import ONE
from occproof.certificate import theorems
from occproof.certificate.cases import Case
from occproof.certificate.claims import nodes
from occproof.certificate.finding.model import ModelWriter
from occproof.certificate.leaf import Leaf
from occproof.certificate.models import FIRST
from occproof.certificate.rules import Rejected, Undefined, Unsure
from occproof.certificate.sums import FALSE
from occproof.certificate.syntax import parse
from occproof.certificate.translation import Translation
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.policy import Free
from occproof.model.problem import Problem
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, Label, added, is_call, multiplied, walk

Node = dict[str, Any]


def _moving(certificate: Any, texts: list[str]) -> list[str]:
    """Return the parameters by which something in the texts may be differentiated."""
    bodies = {k: [x["body"] for x in forms] for k, forms in certificate["define"].items()}
    bodies |= {k: [x["rewards"]] for k, x in certificate["variants"].items() if "rewards" in x}
    for name, policy in certificate["policies"].items():
        bodies.setdefault(name, []).extend(policy[k] for k in ("greedy", "weights") if k in policy)
    found, texts = dict[str, None](), [*texts]
    for node in (x for own in texts for x in nodes(parse(own))):  # `texts` grows.
        if isinstance(node, str):
            texts += bodies.pop(node, [])
        elif isinstance(node, tuple) and node[:1] == ("diff",):
            found[node[-1][-1]] = None
    return [name for name in found if name in certificate["parameters"]]


def reading(
    case: Case, scratch: Callable[[Case], Leaf], certificate: Any, claim: Any, proved: Sequence[Any]
) -> Node:
    """Name each hypothesis that the checker can translate. `scratch` makes a leaf to try it on."""
    texts = theorems.assumptions(certificate, claim)
    is_written = "any" not in certificate["mdp"]
    moving = _moving(certificate, [claim["that"], *texts, *(x["that"] for x in proved)])
    empty: Node = {
        "listed": is_written and claim["by"] == "listed relations",
        "moving": moving,
        "assumptions": [],
        "lemmas": [],
        "rewards": [],
    }
    candidates: list[tuple[str, Any]] = [("assumptions", k) for k in range(len(texts))]
    candidates += (("lemmas", x["name"]) for x in proved)
    if is_written and not empty["listed"]:
        bounds = [*["0", "1", "-1"], *{x for x in nodes(parse(claim["that"])) if x in case.values}]
        candidates += (("rewards", [r, x]) for r in (">=", "<=") for x in sorted(bounds))
    found, doubts = deepcopy(empty), list[Unsure]()
    for key, x in candidates:
        with suppress(Rejected, Undefined):
            theory = Translation(certificate, scratch(case), empty["listed"], moving)
            try:
                if theorems.hypotheses(theory, claim, proved, empty | {key: [x]}) == FALSE:
                    return empty | {key: [x]}
                found[key].append(x)
            except Unsure as doubt:
                doubts += [doubt] if key != "rewards" else []
    if doubts:
        raise doubts[0]
    return found


def instance(problem: Problem, written: Problem | None) -> Node:
    """Write the free parts of a problem, as far as a written case has them."""
    if written is None:
        return {"mdps": {}, "policies": {}}
    write, first = ModelWriter(written.region), written.mdp
    assert isinstance(first, FiniteMDP)
    states, actions = [*first.effects], [*{a: None for _, a in first.pairs()}]

    def tables(stated: GeneralMDP, own: Any) -> Node:
        def by_pairs(entry: Callable[[Any], Any]) -> Node:
            return {s: {a: entry(x) for a, x in row.items()} for s, row in own.effects.items()}

        parts: dict[str, Callable[[], Any]] = {
            "start": lambda: write.law(own.start),
            "transitions": lambda: by_pairs(lambda x: write.law(x.moves)),
            "rewards": lambda: by_pairs(
                lambda x: write.formula(added(multiplied([r.prob, r.value]) for r in x.rewards))
            ),
        }
        return {key: make() for key, make in parts.items() if key in {x.value for x in stated.free}}

    def policy(name: str) -> Node:
        found = write.policy(written.policies[name])
        if "phases" not in found:
            return found
        (steps, before), (_, after) = found["phases"]
        assert steps == text(ONE)
        modes = {"before": before["play"], "after": after["play"]}
        return {"start": {"before": "1"}, "modes": modes, "switch": [{"to": {"after": "1"}}]}

    def values(key: tuple[str, int]) -> list[str]:
        cells = [
            *product(*(states if x == "s" else actions for x in problem.functions[key].arguments))
        ]
        if (own := written.definitions.get(key)) is None:  # Its range is all numbers.
            return ["0"] * len(cells)
        return [
            text(
                _chosen(substituted(own.body, dict(zip(own.arguments, map(Label, x), strict=True))))
            )
            for x in cells
        ]

    mdps: dict[str, Any] = {FIRST: (problem.mdp, first)}
    mdps |= {name: (problem.variants[name], x) for name, x in written.variants.items()}
    free = (k for k, x in problem.policies.items() if isinstance(x, Free) and x.kind != "uniform")
    found: Node = {
        "mdps": {k: tables(x, own) for k, (x, own) in mdps.items() if isinstance(x, GeneralMDP)},
        "policies": {name: policy(name) for name in free if name in written.policies},
    }
    if isinstance(problem.mdp, GeneralMDP):
        found |= {
            "states": states,
            "actions": actions,
            "functions": [*map(values, problem.functions)],
        }
    return found


def _chosen(x: Expr) -> Expr:
    """Return the entry that a table of conditions on labels comes to."""
    while is_call(x, "if"):
        chosen, test, other = x.args
        links = (y.args for y in walk(test) if is_call(y, "compare"))
        x = chosen if all(text(p).strip("'") == text(q).strip("'") for p, _, q in links) else other
    return x
