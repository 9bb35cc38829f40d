"""Find an instance that bears a claim's expected verdict out, for a certificate to state."""

from dataclasses import replace
from functools import partial

from occproof.claims.theorems import in_range
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.formats.toml import parse_toml
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import Claim, Example, Problem
from occproof.search.attempts import absurd
from occproof.search.counterexamples import PLANS, Search
from occproof.syntax.notation import text
from occproof.syntax.tree import call


def example(problem: Problem, claim: Claim) -> Example:
    """Return where the claim fails, or if it is to be proved, where its assumptions hold."""
    if isinstance(problem.mdp, GeneralMDP):  # Then every function is drawn, even one not in use.
        functions = problem.functions.values()
        ranges = (text(x) for f in functions for x in in_range(f, partial(call, f.name)))
        claim = replace(claim, assume=(*claim.assume, *ranges))
    search = Search(problem, absurd(claim) if claim.expected == "proved" else claim)
    for effort in range(len(PLANS)):
        found = search.run(effort)
        if claim.expected == "undefined" and search.undefined and not found:
            found = search.undefined[0]
        if found and found.witness is not None:
            written = build(parse_toml(found.counterexample)) if found.counterexample else None
            return Example(found.witness, written)
    raise Undecided(
        "no instance of its assumptions was found"
        if claim.expected == "proved"
        else f"it was expected to be {claim.expected}, but no witness was found"
    )
