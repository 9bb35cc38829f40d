"""Establish a claim for every MDP, policy or variant that it leaves free, on one case."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .leaf import Leaf
from .models import FIRST
from .rules import BUDGET, Undefined, budget, require
from .steps import Known
from .sums import FALSE, TRUE, Statement, fresh, implies, joined, negation, renamed
from .translation import Translation


def assumptions(certificate: Any, claim: Any) -> list[str]:
    ranges = [x for own in certificate["mdp"].get("functions", ()) for x in own["range"]]
    return [*certificate["assume"], *ranges, *claim["assume"]]


def hypotheses(theory: Translation, claim: Any, proved: Sequence[Any], reading: Any) -> Statement:
    """Return those assumptions, lemmas and bounds on written rewards that `reading` names."""
    texts = assumptions(theory.certificate, claim)
    found = [theory.read(texts[k])[0] for k in reading["assumptions"]]
    for name in reading["lemmas"]:
        lemma = next((x for x in proved if x["name"] == name), None)
        require(lemma, "lemma", f"{name[:80]} is not proved by an earlier claim")
        assert lemma
        others = [theory.read(x) for x in lemma["assume"] if x not in texts]
        applies = joined("and", (y for x, needs in others for y in (*needs, x)))
        found.append(implies(applies, theory.read(lemma["that"])[0]))
    for relation, text in reading["rewards"]:
        found.append(reward_bound(theory, relation, text))
    return joined("and", found)


def reward_bound(theory: Translation, relation: str, text: str) -> Statement:
    """Return that each mean reward of a written MDP is at least, or at most, some number."""
    theory.require_mdp(FIRST)
    side, limit = theory.plain({">=": "1", "<=": "-1"}[relation]), theory.plain(text)
    for own in (x for row in theory.mdps[FIRST]["outcomes"].values() for x in row.values()):
        gap = side * (theory.mean_reward(own) - limit)
        require(theory.compared(gap, ">=") == TRUE, "model", "a reward is past its bound")
    return theory.every("sa", ">=", lambda *x: side * (theory.reward(FIRST, *x) - limit))


def problem(
    certificate: Any, leaf: Leaf, claim: Any, proved: Sequence[Any], reading: Any
) -> tuple[Translation, Statement, list[Statement]]:
    """Return the symbols, the hypotheses, and the goals: the claim's needs, and last the claim."""
    theory = Translation(certificate, leaf, reading["listed"], reading["moving"])
    try:
        if (given := hypotheses(theory, claim, proved, reading)) == FALSE:
            return theory, given, []
        goal, needs = theory.read(claim["that"], claim["verdict"] == "proved")
    except Undefined as reason:
        require(False, "claim", f"a number in it is undefined: {reason}")
    # A claim that is undefined somewhere has only to be true elsewhere.
    distinct = {standard(x): x for x in needs if x != TRUE and theory.is_proving}
    return theory, given, [*distinct.values(), goal]


def standard(x: Statement, depth: int = 0) -> str:
    """Write a statement alike, whatever its bound indices are."""
    if x[0] in ("all", "any"):
        return (
            f"{x[0]} {x[1] % 2} {standard(renamed(x[2], {x[1]: 2 * depth + x[1] % 2}), depth + 1)}"
        )
    return repr((x[0], [standard(y, depth) for y in x[1]]) if x[0] in ("and", "or") else x)


@budget(BUDGET)
def prove(certificate: Any, leaf: Leaf, claim: Any, proved: Sequence[Any]) -> None:
    """Refute the negation of each goal in turn. `proved` has the claims that may be lemmas."""
    reading = leaf.witness("reading", certificate, claim, proved)
    theory, given, goals = problem(certificate, leaf, claim, proved, reading)
    facts = {f"{k} {role}": x for k, own in theory.table.items() for role, x in own.facts.items()}
    sorts = {name: [i % 2 for i in own.at] for name, own in theory.table.items()}
    fixed = {"s": fresh(0), "a": fresh(1)}  # Any state and any action, and then the written ones.
    fixed |= {f"{'sa'[i % 2]}'{label}": i for i, label in theory.labels.items()}
    known = Known(leaf, sorts, facts, fixed).given("given", given)
    proofs = leaf.witness("proof", theory, known, goals)["goals"]
    require(len(proofs) == len(goals), "step", "a goal has no proof")
    for k, (goal, steps) in enumerate(zip(goals, proofs, strict=True)):
        known.given("contrary", negation(goal)).refute(steps)
        known = known.given(f"goal {k}", goal)
