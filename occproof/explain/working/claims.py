"""What is written under a claim, by its verdict."""

from occproof.claims.freedom import is_free, mentions
from occproof.claims.verdict import Decision, Verdict
from occproof.decide import trust
from occproof.errors import InputError, Undecided
from occproof.explain.naming import named
from occproof.explain.working.domain import Domain, parameters_of, witness_of
from occproof.explain.working.plots import failures
from occproof.explain.working.statements import Writer
from occproof.model.derivation import Step, say
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import as_finite
from occproof.syntax.parser import parse

_MOST_PARAMETERS, _MOST_PAIRS = 4, 100


def has_working(problem: Problem, claim: Claim, decision: Decision) -> bool:
    """Return whether a claim has closed forms that could be written in good time."""
    exprs = [claim.statement, *claim.assumptions]
    if decision.verdict is Verdict.UNDECIDED or decision.proof or is_free(problem, exprs):
        return False
    if decision.verdict is Verdict.PROVED:
        return True
    # One point refuted it, so nothing says that the whole region can be solved.
    mdp, count = as_finite(problem.mdp), len(parameters_of(problem, claim))
    is_large = mdp and len(mdp.pairs()) > _MOST_PAIRS and mentions(problem, exprs).has_terms
    return count == 0 or (count <= _MOST_PARAMETERS and not is_large)


def left_out(what: str, reason: Exception) -> Step:
    return say(f"The {what} is left out: {str(reason).rstrip('.')}.")


def _domain(problem: Problem, claim: Claim, decision: Decision) -> Domain:
    """A witness may be known though the assumptions are not decided everywhere."""
    try:
        return Domain.of(problem, claim)
    except Undecided:
        if decision.verdict is Verdict.PROVED:
            raise
        return Domain(problem, problem.region)


@trust.only_searching()
def working(problem: Problem, claim: Claim, decision: Decision) -> list[Step]:
    """Return both sides' closed forms, and the step that settles the claim or where it fails."""
    writer, typed = Writer(_domain(problem, claim, decision)), parse(claim.that)
    try:
        if decision.verdict is Verdict.PROVED:
            return named(problem, writer.holding(typed))
        witness = witness_of(problem, decision)
        return named(problem, writer.failing(typed, witness, is_assuming=bool(claim.assume)))
    except InputError:
        # A part may name a pair that is missing, if the test before it rules that out.
        return [say("It was evaluated as a whole, since its parts cannot be read apart.")]


@trust.only_searching()
def plot(problem: Problem, claim: Claim, decision: Decision) -> list[Step]:
    """Return the plot of where a refuted inequality fails, if it has one."""
    if decision.verdict is not Verdict.REFUTED or not (witness := witness_of(problem, decision)):
        return []
    return named(problem, failures(_domain(problem, claim, decision), claim, witness))
