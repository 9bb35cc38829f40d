"""A companion's proofs for every finite MDP, with the rules that they start from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from flint import fmpq

from occproof.claims.verdict import Decision
from occproof.companion.papers import Theorem, prose
from occproof.decide.rules import Rule
from occproof.explain.claims import evidence, meanings, statement
from occproof.explain.naming import named
from occproof.explain.proofs.lemmas import Lemmas
from occproof.model.derivation import Heading, Step, say, with_formulas
from occproof.model.problem import Claim, Problem
from occproof.syntax.tree import Call, Expr, Quantity


class Proof(NamedTuple):
    theorem: Theorem
    problem: Problem
    claim: Claim
    decision: Decision

    @property
    def holds(self) -> bool:
        return self.decision.word == "proved"


def _with_returns(expr: Expr) -> Expr:
    match expr:
        case Call("moment", (policy, fmpq() as order)) if order == 1:
            return Quantity("#ρ", upper=policy)
        case Call(head, args):
            return Call(head, tuple(map(_with_returns, args)))
    return expr


def in_the_papers_letters(step: Step) -> Step:
    """Write the expected return, which is its first moment, as ρ."""
    return with_formulas(step, _with_returns)


def rules(proofs: Sequence[Proof]) -> Iterator[Step]:
    """Yield each rule that one of the proofs cites."""
    cited = {label for proof in proofs for label in proof.decision.relies_on}
    yield from (say(f"{x.label}: {x.statement}") for x in Rule if x.label in cited)


def written_out(proofs: Sequence[Proof], folder: str) -> Iterator[Step]:
    lemmas = Lemmas()
    for number, (theorem, problem, claim, decision) in enumerate(proofs, 1):
        stated = replace(statement(problem, claim, decision), name="")
        steps = map(in_the_papers_letters, [*meanings(problem, claim), stated])
        proof = tuple(map(in_the_papers_letters, decision.proof))
        yield Heading(2, (f"General proof {number}: {claim.name}",))
        yield say(*prose(theorem.covers), f" Its case file is cases/{folder}/{theorem.case}.toml.")
        yield from named(problem, steps)
        yield from evidence(problem, replace(decision, proof=proof), lemmas, full=True)
