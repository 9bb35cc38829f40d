"""The order in which the ways to decide a claim are tried."""

from functools import partial

from occproof.claims.freedom import is_free
from occproof.claims.theorems import Reading, theorems
from occproof.claims.verdict import Decision, Verdict, by_evaluation, rated, undecided
from occproof.errors import Undecided
from occproof.explain.theorems import proof_steps
from occproof.model.problem import Claim, Problem


def decide(problem: Problem, claim: Claim, *, explained: bool = False) -> Decision:
    """Decide a claim. If `explained`, a proof from the defining relations is written out."""
    return rated(problem, claim, partial(_decided, explained=explained))


def _decided(problem: Problem, claim: Claim, *, explained: bool) -> Decision | None:
    if not is_free(problem, [claim.statement, *claim.assumptions]):
        return by_evaluation(problem, claim)
    try:
        found = theorems([Reading(problem, claim)], 2)
    except Undecided as reason:
        return undecided(str(reason))
    proof = proof_steps(problem, claim, found) if explained else ()
    return Decision(Verdict.PROVED, proof=tuple(proof))
