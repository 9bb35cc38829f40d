"""The certificate of a whole case, put together from one task for each policy and claim."""

import json
from collections.abc import Callable
from typing import Any

from occproof.api.workers import Stopped, perform
from occproof.certificate.checker import omitted_claims, unlimited_digits
from occproof.certificate.finding.build import for_claim, for_policy, stated, statement
from occproof.certificate.finding.model import ModelWriter
from occproof.certificate.rules import require
from occproof.errors import InputError, Undecided, shortened
from occproof.model.mdp import GeneralMDP
from occproof.model.policy import Free
from occproof.model.problem import Claim, Example, Problem
from occproof.syntax.notation import text


def subjects_of(problem: Problem) -> list[str | Claim]:
    """Return what a certificate is about: each written policy, by name, and each claim."""
    is_general = isinstance(problem.mdp, GeneralMDP)
    written = (
        name for name, x in problem.policies.items() if not (is_general or isinstance(x, Free))
    )
    return [*written, *problem.claims]


def _example(problem: Problem, claim: Claim) -> Example:
    from occproof.search.examples import example  # It loads NumPy and SciPy.

    return example(problem, claim)


def _entry(problem: Problem, subject: str | Claim) -> dict[str, Any]:
    with unlimited_digits():
        if isinstance(subject, str):
            return for_policy(problem, subject)
        return for_claim(problem, subject, _example)


def certificate(
    problem: Problem, timeout: float | None, jobs: int, advance: Callable[[], None] = lambda: None
) -> tuple[dict[str, Any], list[str]]:
    """Return a certificate, and what it leaves out only because the work was cut short."""
    model, _ = statement(problem)
    found: dict[str, Any] = {**model, "occupancies": {}, "claims": [], "not covered": []}
    subjects, stopped = subjects_of(problem), []
    results = perform(_entry, [problem], [(0, x) for x in subjects], timeout, jobs)
    for subject, result in zip(subjects, results, strict=True):
        if isinstance(result, InputError):
            raise result
        if isinstance(result, dict) and (lemmas := result.get("using")):
            proved = {x["name"] for x in found["claims"] if x["verdict"] == "proved"}
            if missing := [name for name in lemmas if name not in proved]:
                result = Undecided(f"it uses “{missing[0]}”, which is not covered")
        if isinstance(result, Undecided):
            name = (
                f"the policy {subject}"
                if isinstance(subject, str)
                else subject.name or subject.that
            )
            kind = "policy" if isinstance(subject, str) else "claim"
            found["not covered"].append({"name": name, "reason": str(result), "kind": kind})
            if isinstance(result, Stopped):
                stopped.append(f"{name} ({result})")
        elif isinstance(subject, str):
            found["occupancies"][subject] = result
        else:
            found["claims"].append(result)
        advance()
    return found, stopped


def require_about(problem: Problem, found: Any) -> None:
    """Raise `Rejected` unless a certificate states this case, and accounts for all its claims."""
    model, is_first = statement(problem)[0], found["format"] == 1
    keys = (
        ["parameters", "region", "mdp", "policies"]
        if is_first
        else model.keys() - {"format", "title"}
    )
    for key in sorted(keys):
        # Format 1 left out the kinds of policy that it did not have.
        own = (
            {x: model[key].get(x) for x in found[key]}
            if is_first and key == "policies"
            else model[key]
        )
        require(
            json.dumps(found[key]) == json.dumps(own),
            "case",
            f"its '{key}' is not that of the case",
        )
    write = ModelWriter(problem.region)

    def written(claim: Claim) -> dict[str, Any]:
        if not is_first:
            return stated(claim)
        that, *assume = (text(write.resolved(x)) for x in (claim.statement, *claim.assumptions))
        return {"name": claim.name, "that": that, "assume": assume}

    entries = [*found["claims"]]
    omitted = omitted_claims(found)
    for claim in problem.claims:
        own, name = written(claim), claim.name or claim.that
        matches = (x for x in entries if all(x.get(key) == own[key] for key in own))
        is_possible = not is_first or claim.expected == "proved"  # Format 1 has only proofs.
        if is_possible and (entry := next(matches, None)):
            entries.remove(entry)
        else:
            require(name in omitted, "case", f"it does not have the claim “{shortened(name)}”")
            omitted.remove(name)
    require(not entries, "case", "it has a claim that the case does not")
