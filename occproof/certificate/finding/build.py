"""Write the certificate of a case. What cannot be certified is listed, with the reason."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from occproof.certificate import checker, theorems
from occproof.certificate.cases import region
from occproof.certificate.claims import Evaluator
from occproof.certificate.finding.model import ModelWriter, quoted
from occproof.certificate.finding.theorems import instance
from occproof.certificate.finding.trees import Finder, reason_of, tree
from occproof.certificate.finding.witnesses import leaf_tables
from occproof.certificate.occupancies import Replay
from occproof.certificate.rules import BUDGET, Rejected, budget, require
from occproof.claims.freedom import is_free, mentions
from occproof.claims.verdict import by_evaluation, is_assumed
from occproof.decide.piece import explore
from occproof.errors import Undecided, shortened
from occproof.formulas.region import where
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.policy import Free, within
from occproof.model.problem import Claim, Example, Problem, with_functions
from occproof.model.spaces import NoMDP, require_finite
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, Label, is_call

Certificate = dict[str, Any]

_POINTS_TRIED = 4
_MANY = 9
"""With so many parameters, a written case is first taken as an instance of a general theorem."""


def statement(problem: Problem) -> tuple[Certificate, dict[str, str]]:
    """Return a certificate's account of the case, and why some policies are not in it."""
    write = ModelWriter(problem.region)
    kinds = {name: "integer" if p.integer else "real" for name, p in write.parameters.items()}
    found: Certificate = {
        "format": checker.FORMAT,
        "title": problem.title,
        "parameters": kinds,
        "region": [],
        "assume": [],
    }
    for condition in map(write.formula, problem.region.conditions):
        try:
            region(found, [condition])
            found["region"].append(condition)
        except Rejected:  # It is no comparison of polynomials, so it is evaluated as a claim is.
            found["assume"].append(condition)
    policies, left_out = {}, {}
    for name, policy in problem.policies.items():
        try:
            policies[name] = write.policy(policy)
        except Undecided as reason:
            left_out[name] = str(reason)
    mdp = (
        None
        if isinstance(problem.mdp, NoMDP)
        else write.general(problem, problem.mdp)
        if isinstance(problem.mdp, GeneralMDP)
        else write.mdp(require_finite(problem.mdp, "certificates cover finite MDPs only."))
    )
    variants = {
        name: write.variant(own, problem.reward_formulas.get(name))
        if isinstance(own, FiniteMDP)
        else write.general(problem, own)
        for name, own in problem.variants.items()
        if isinstance(own, FiniteMDP | GeneralMDP)
    }
    names: Certificate = {"define": write.definitions(problem), "functions": write.entries()}
    names["utilities"] = {
        name: quoted(with_functions(x))
        for name, x in problem.utilities.items()
        if not (isinstance(x, Label) or is_call(x, "kl"))
    }
    return {**found, **names, "mdp": mdp, "variants": variants, "policies": policies}, left_out


def stated(claim: Claim) -> Certificate:
    """Return a claim as a certificate states it."""
    that, *assume = (quoted(parse(x)) for x in (claim.that, *claim.assume))
    return {"name": claim.name, "that": that, "assume": assume, "verdict": claim.expected}


def for_policy(problem: Problem, name: str) -> Certificate:
    model, left_out = statement(problem)
    if name in left_out:
        raise Undecided(left_out[name])
    if "any" in model["mdp"] or any(isinstance(x, Free) for x in within(problem.policies[name])):
        raise Undecided("it has no one occupancy, as it or its MDP is free")

    def leaf(finder: Finder) -> Certificate:
        replay = Replay(model["mdp"], model["policies"], finder)
        with budget(BUDGET):
            tables = leaf_tables(replay, name)
            list(replay.tables(name, tables))
        return tables

    found = tree(region(model, []), leaf, of_policy=True)
    if "not covered" in found:
        raise Undecided(found["not covered"])
    return found


def _points(problem: Problem, claim: Claim) -> Iterator[Mapping[str, Expr]]:
    """Yield the engines' witness against a claim, or else points that meet its assumptions."""
    if claim.expected != "proved":
        found = by_evaluation(problem, claim)
        if found is None or found.witness is None:
            raise Undecided(f"it was expected to be {claim.expected}, but no witness was found")
        yield found.witness
        return
    assumed = partial(is_assumed, problem, claim)
    for point in (
        x for piece in problem.region.pieces for x in piece.samples or [piece] if not x.box
    ):
        if [outcome for _, outcome in explore(point, assumed)] == [True]:
            yield problem.region.coordinates(point)
    yield from map(
        problem.region.coordinates, problem.region.points_of(where(problem.region.pieces, assumed))
    )


def _point(problem: Problem, claim: Claim, model: Certificate) -> Certificate:
    words, reason = ModelWriter(problem.region).parameters, "no point meets its assumptions"
    for values in islice(_points(problem, claim), _POINTS_TRIED):
        at = {word: text(values[parameter.name]) for word, parameter in words.items()}
        try:
            finder = Finder(checker.point(model, at))
            outcome = Evaluator(model, finder).outcome(stated(claim))
        except Rejected as error:
            reason = reason_of(error)
            continue
        if outcome != checker.AT_POINT[claim.expected]:
            raise Undecided(f"it was expected to be {claim.expected}, but is {outcome} at a point")
        return {"at": at, "witnesses": finder.found}
    raise Undecided(reason)


def _example(problem: Problem, claim: Claim, model: Certificate, own: Example) -> Certificate:
    entry, exprs = stated(claim), [claim.statement, *claim.assumptions]
    words = ModelWriter(problem.region).parameters
    found: Certificate = {"at": {word: text(own.at[x.name]) for word, x in words.items()}}
    found |= (
        {"instance": instance(problem, own.written)}
        if own.written or is_free(problem, exprs)
        else {}
    )
    try:
        written, case, statement = checker.at_point(model, entry, found)
        outcome = Evaluator(written, finder := Finder(case)).outcome(statement)
    except Rejected as error:
        raise Undecided(reason_of(error)) from None
    if outcome != checker.AT_POINT[entry["verdict"]]:
        raise Undecided(f"it was expected to be {entry['verdict']}, but is {outcome} at a point")
    return found | {"witnesses": finder.found}


def by_relations(problem: Problem, claim: Claim, model: Certificate) -> Certificate:
    """Prove a claim for every MDP, or else with the relations of each written state."""
    lemmas = [stated(x) for x in claim.using if x.expected == "proved"]

    def proof(way: str) -> Certificate:
        entry = stated(claim) | {"by": way}

        def leaf(finder: Finder) -> Certificate:
            theorems.prove(model, finder, entry, lemmas)
            return {}

        return {
            "by": way,
            "using": [x["name"] for x in lemmas],
            "cases": tree(region(model, []), leaf),
        }

    if isinstance(problem.mdp, GeneralMDP) or not is_free(
        problem, [claim.statement, *claim.assumptions]
    ):
        return proof("relations")
    with suppress(Undecided):
        return proof("relations")
    return proof("listed relations")


def for_claim(
    problem: Problem, claim: Claim, example: Callable[[Problem, Claim], Example]
) -> Certificate:
    """`example` searches for an instance in which the claim has its expected verdict."""
    model, entry = statement(problem)[0], stated(claim)
    exprs = [claim.statement, *claim.assumptions]
    is_large = len(model["parameters"]) >= _MANY and mentions(problem, exprs).has_terms
    if is_free(problem, exprs) or is_large:
        try:
            found = {"point": _example(problem, claim, model, example(problem, claim))}
            return (
                entry
                | found
                | ({} if claim.expected == "refuted" else by_relations(problem, claim, model))
            )
        except Undecided:
            if is_free(problem, exprs):
                raise

    def leaf(finder: Finder) -> Certificate:
        outcome = Evaluator(model, finder).outcome(entry)
        part = shortened(" and ".join(finder.case.words), 200) or "its assumptions hold"
        is_allowed = outcome in checker.ALLOWED[claim.expected]
        require(is_allowed, "claim", f"it was not shown that it cannot be {outcome} where {part}")
        return {}

    entry["point"] = _point(problem, claim, model)
    if claim.expected != "refuted" and model["parameters"]:
        entry["cases"] = tree(region(model, []), leaf)
    return entry
