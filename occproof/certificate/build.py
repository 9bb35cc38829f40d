"""Write the certificate of a case. What cannot be certified is listed, with the reason."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any

from occproof import limits
from occproof.certificate import checker
from occproof.certificate.checker import Case, Rejected, Unsure
from occproof.certificate.model import ModelWriter
from occproof.certificate.witnesses import Finder, NeedsResidues, subject_of_split
from occproof.claims.freedom import is_free
from occproof.errors import Undecided
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import require_finite
from occproof.syntax.tree import Call, Expr, Name, is_call, walk

Certificate = dict[str, Any]

_COVERED = {"compare", "+", "neg", "*", "inv", "^", "oo", "mu", "prob", "value", "markov"}


def _reason(error: Exception) -> str:
    return str(error.args[0]).split(": ", 1)[-1]


def statement(problem: Problem) -> tuple[Certificate, dict[str, str]]:
    """Return the model part of the certificate, and why some policies are not in it."""
    mdp = require_finite(problem.mdp, "certificates cover finite MDPs only.")
    region, write = problem.region, ModelWriter(problem.region)
    kinds = {name: "integer" if p.integer else "real" for name, p in write.parameters.items()}
    found: Certificate = {
        "format": checker.FORMAT,
        "title": problem.title,
        "parameters": kinds,
        "region": [],
    }
    for condition in map(write.formula, region.conditions):
        try:
            checker.region(found, [condition])
        except Rejected:
            continue  # The region is then wider, and the checker says what it has to assume there.
        found["region"].append(condition)
    policies, left_out = {}, {}
    for name, policy in problem.policies.items():
        try:
            policies[name] = write.policy(policy)
        except Undecided as reason:
            left_out[name] = str(reason)
    return {**found, "mdp": write.mdp(mdp), "policies": policies}, left_out


def _tree(
    model: Certificate, whole: Case, leaf: Callable[[Finder], Certificate], partly: bool
) -> Certificate:
    """Return the cases. With `partly`, one that fails is marked, and the others go on."""
    visited = count()

    def node(case: Case) -> Certificate:
        try:
            checker.require(
                next(visited) < limits.CERTIFIED_CASES and len(case.words) < limits.SPLIT_DEPTH,
                "size",
                "there are too many cases",
            )
            try:
                finder = Finder(model, case)
                return {**leaf(finder), "witnesses": finder.found}
            except Unsure as doubt:
                split: Certificate = {"sign of": subject_of_split(case, doubt.args[1])}
            except NeedsResidues as need:
                taken = {*case.values, *case.box, *case.integers}
                fresh = next(name for i in count(1) if (name := f"k{i}") not in taken)
                split = {"residue of": need.args[0], "modulus": need.args[1], "quotient": fresh}
            return {**split, **{key: node(own) for key, own in checker.branches(case, split)}}
        except (Rejected, Undecided, ZeroDivisionError) as error:
            if not partly:
                raise Undecided(_reason(error)) from None
            return {"not covered": _reason(error)}

    return node(whole)


def for_policy(problem: Problem, name: str) -> Certificate:
    model, left_out = statement(problem)
    if name in left_out:
        raise Undecided(left_out[name])

    def leaf(finder: Finder) -> Certificate:
        tables = finder.leaf_tables(name)
        list(finder.tables(name, tables))
        return tables

    tree = _tree(model, checker.region(model, []), leaf, partly=True)
    if "not covered" in tree:
        raise Undecided(tree["not covered"])
    return tree


def _is_equality(expr: Expr) -> bool:
    if is_call(expr, "and"):
        return all(map(_is_equality, expr.args))
    heads = {node.head for node in walk(expr) if isinstance(node, Call)}
    relations = expr.args[1::2] if is_call(expr, "compare") else ()
    return is_call(expr, "equivalent") or (relations == (Name("=="),) and heads <= _COVERED)


def for_claim(problem: Problem, claim: Claim) -> Certificate:
    if claim.expected != "proved":
        raise Undecided("it is expected to fail")
    if not _is_equality(claim.statement):
        raise Undecided(
            "it is no equivalence, nor an equality of rational functions of mu, prob and value"
        )
    if is_free(problem, [claim.statement, *claim.assumptions]):
        raise Undecided("it is about every policy of a class, or every variant")
    model, write = statement(problem)[0], ModelWriter(problem.region)
    that, assume = write.formula(claim.statement), [*map(write.formula, claim.assumptions)]
    try:
        case = checker.region(model, assume)
    except Rejected as error:
        raise Undecided(_reason(error)) from None

    def leaf(finder: Finder) -> Certificate:
        finder.claim(that)
        return {}

    return {
        "name": claim.name,
        "that": that,
        "assume": assume,
        "cases": _tree(model, case, leaf, partly=False),
    }
