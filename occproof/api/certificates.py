"""The certificate of a whole case, put together from one task for each policy and claim."""

from collections.abc import Callable
from typing import Any

from occproof.api.workers import Stopped, perform
from occproof.certificate.build import for_claim, for_policy, statement
from occproof.certificate.checker import unlimited_digits
from occproof.errors import InputError, Undecided
from occproof.model.problem import Claim, Problem


def subjects_of(problem: Problem) -> list[str | Claim]:
    """Return what a certificate is about: each policy, by name, and each claim."""
    return [*problem.policies, *problem.claims]


def _entry(problem: Problem, subject: str | Claim) -> dict[str, Any]:
    with unlimited_digits():
        if isinstance(subject, str):
            return for_policy(problem, subject)
        return for_claim(problem, subject)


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
        if isinstance(result, Undecided):
            name = (
                f"the policy {subject}"
                if isinstance(subject, str)
                else subject.name or subject.that
            )
            found["not covered"].append({"name": name, "reason": str(result)})
            if isinstance(result, Stopped):
                stopped.append(f"{name} ({result})")
        elif isinstance(subject, str):
            found["occupancies"][subject] = result
        else:
            found["claims"].append(result)
        advance()
    return found, stopped
