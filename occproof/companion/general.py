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

_RULES = {
    Rule.FLOW_EQUATION: """For any policy, $mu(pi, t) == start(t) + gamma *
        sum(mu(pi, s, a) * trans(s, a, t) for s, a in pairs)$.""",
    Rule.PROBABILITIES: "Each row of a stationary policy or of the transitions is a distribution.",
    Rule.FIRST_STEP: """Under a stationary policy, the values satisfy Bellman's equations, and so do
        the expected discounted visits from one state to another.""",
    Rule.FIRST_STATE: """An occupancy is the mean, over the first state, of the expected discounted
        visits from that state.""",
    Rule.SUM_OVER_TIME: """An occupancy is the sum over all times of the discounted chance of a
        pair, and the expected return that of the expected discounted reward. Under a stationary
        policy, the chance of a pair is that of its state times $prob(pi, s, a)$.""",
    Rule.MEAN_REWARD: """Whatever came before, the reward for playing $a$ in $s$ has the mean
        $reward(s, a)$.""",
    Rule.EMPIRICAL_MEAN: """The mean of $K$ trials has the expectation of one trial, and that may be
        taken inside its sum, or its limit, over time.""",
    Rule.LINEAR_EXPECTATION: "A weighted sum has the weighted sum of its terms' expectations.",
    Rule.MARKOV_POLICY: """By definition, $mu(pi, s, a) == mu(pi, s) * prob(markov(pi), s, a)$,
        whatever row $markov(pi)$ is given where $mu(pi, s) == 0$.""",
}
"""As much of each rule as the proofs use, in the papers' notation."""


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
    for rule in Rule:
        if rule.label in cited:
            yield say(f"{rule.label}: ", *prose(_RULES.get(rule, rule.statement)))


def written_out(proofs: Sequence[Proof], folder: str) -> Iterator[Step]:
    lemmas = Lemmas()
    for number, (theorem, problem, claim, decision) in enumerate(proofs, 1):
        verdict = "proved in general" if decision.word == "proved" else decision.word
        stated = replace(statement(problem, claim, decision), name="", verdict=verdict)
        steps = map(in_the_papers_letters, [*meanings(problem, claim), stated])
        proof = tuple(map(in_the_papers_letters, decision.proof))
        yield Heading(2, (f"General proof {number}: {claim.name}",))
        yield say(*prose(theorem.covers))
        yield say(f"Its case file is cases/{folder}/{theorem.case}.toml.")
        yield from named(problem, steps)
        yield from evidence(problem, replace(decision, proof=proof), lemmas, full=True)
