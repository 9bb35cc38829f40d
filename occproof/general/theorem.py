"""Prove a claim from its hypotheses, on one piece of the parameter region."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

from occproof.algebra.interval import Sign
from occproof.decide import trust
from occproof.errors import Undecided
from occproof.general.derivatives import Derivatives
from occproof.general.domains import Domain
from occproof.general.facts import Facts
from occproof.general.formula_policies import Pending
from occproof.general.hypotheses import assume
from occproof.general.logic import GLANCE, Prover
from occproof.general.proofs import Lemma, Parts, Proof, Reason, combinations_in, reasons_of
from occproof.general.ranges import by_states, extremum_signs, value_ranges
from occproof.general.statements import TRUE, Statement, any_of, for_all
from occproof.general.tables import MDP, Tables
from occproof.general.theory import Theory
from occproof.general.translate import Translator
from occproof.general.vocabulary import Oracle, Outside, Vocabulary
from occproof.model.mdp import END, FiniteMDP, GeneralMDP
from occproof.model.policy import Markovianized, free_policy, name_of
from occproof.model.problem import Problem
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr


@dataclass(frozen=True)
class Hypothesis:
    statement: Expr
    reason: Reason


@dataclass(frozen=True)
class Theorem:
    problem: Problem
    formulas: tuple[Expr, ...]
    """The claim, and the hypotheses that could be translated."""
    translator: Translator
    lemmas: tuple[Lemma, ...]
    """They show that the Markov policies in the claim have an occupancy."""
    definedness: Lemma | None
    statement: Statement
    proof: Proof


class NoProof(Undecided):
    """The claim lies within the fragment, and the search ended without a proof."""


def prove(
    problem: Problem,
    oracle: Oracle,
    hypotheses: Sequence[Hypothesis],
    claim: Expr,
    varied: Sequence[str],
    effort: int,
) -> Theorem:
    """Return a checked proof, and cite its rules. Raise `Undecided` if none is found."""
    usable, dropped = [], []
    for hypothesis in hypotheses:
        try:  # A translation that fails leaves symbols half defined, so it is tried apart.
            with trust.only_searching():
                Translator(problem, Vocabulary(oracle, varied)).hypothesis(hypothesis.statement)
            usable.append(hypothesis)
        except Outside as why:
            dropped.append(f"; an assumption was not used, since {why}")
    translator = Translator(problem, vocabulary := Vocabulary(oracle, varied))
    facts, prover = Facts(vocabulary.facts), Prover(vocabulary)
    known = [(translator.hypothesis(x.statement), x.reason) for x in usable]
    needs, statement = translator.goal(claim)
    theory = translator.theory
    lemmas = [
        _markov_lemma(theory, prover, *x) for x in theory.markov_policies if x[0] in theory.run
    ]
    for own, reason in known:
        assume(vocabulary, facts, own, reason)
    found: list[Proof] = []

    def conclude(inner: Facts) -> Proof | None:
        pending = _learn_weights(prover, inner, theory.formula_policies.pending, 0)
        _learn(prover, vocabulary, inner)
        _learn_weights(prover, inner, pending, min(effort, 1))
        for goal, failure in ((needs, "it could not be shown to be defined"), (statement, "")):
            if (proof := _proved(prover, vocabulary, inner, goal, effort)) is None:
                raise NoProof((failure or "no proof was found") + "".join(dropped[:1]))
            found.append(proof)
        return found[-1]

    whole = prover.with_witnesses(facts, conclude)
    assert whole is not None
    everything = Parts((*found, *(lemma.proof for lemma in lemmas)))
    trust.cite(*theory.tables.cited)
    for step in combinations_in(everything):
        trust.cite(*(rule for reason in reasons_of(step) for rule in reason.rules))
    definedness = None if needs == TRUE else Lemma(needs, found[0])
    formulas = (claim, *(x.statement for x in usable))
    return Theorem(problem, formulas, translator, tuple(lemmas), definedness, statement, whole)


def _learn(prover: Prover, vocabulary: Vocabulary, facts: Facts) -> None:
    """Add what is quick to prove and may shorten the proof. What is not used is not shown."""
    for clause in facts.clauses:
        *others, last = clause.alternatives
        if others and clause.indices:
            excluded = for_all(clause.indices, any_of(*others).negation())
            prover.learn(facts, excluded, (for_all(clause.indices, last), clause.reason))
    for statement in [*extremum_signs(vocabulary, facts), *value_ranges(vocabulary, facts)]:
        prover.learn(facts, statement)


def _learn_weights(
    prover: Prover, facts: Facts, policies: Sequence[Sequence[Pending]], effort: int
) -> list[Sequence[Pending]]:
    """Add the relation of each policy whose weights are proved valid. Return the others."""
    left = []
    for forms in policies:
        attempts = zip(forms, (GLANCE, effort), strict=True)
        if not any(prover.learn(facts, x.condition, x[1:], level) for x, level in attempts):
            left.append(forms)
    return left


def _proved(
    prover: Prover, vocabulary: Vocabulary, facts: Facts, goal: Statement, effort: int
) -> Proof | None:
    """A bound on a mean over the start is often easier to prove state by state."""
    if effort > 0 and (guesses := by_states(vocabulary, goal)):
        if proof := prover.prove(facts, goal, 0):
            return proof
        for guess in guesses:
            prover.learn(facts, guess, effort=1)
    return prover.prove(facts, goal, effort)


def _markov_lemma(theory: Theory, prover: Prover, policy: Markovianized, home: MDP) -> Lemma:
    """Prove for any policy on any MDP that μ^π̃ = μ^π, whatever the missing rows. Then state it."""
    tables, vocabulary = theory.tables, theory.tables.vocabulary
    written = home if isinstance(home, FiniteMDP) else home.written
    if written and END in written.start:
        raise Outside("an episode may end before it starts")
    mdp = GeneralMDP(home.discount, variant=home.variant, horizon=home.horizon)
    anyone = free_policy(
        text(name_of(policy.of, None)) if isinstance(policy.of, Markovianized) else policy.of.name,
        "history",
    )
    unlisted = Tables(vocabulary, Domain(), mdp, _no_formula)
    general = Theory(unlisted, Derivatives(vocabulary), _no_formula)
    [s] = Domain().states()
    gap = general.visits(Markovianized(anyone, mdp), mdp, s) - general.visits(anyone, mdp, s)
    statement = for_all([s], vocabulary.compared(gap, Sign.ZERO))
    if (proof := prover.prove(vocabulary.facts, statement, 0)) is None:
        raise NoProof("the occupancy of a Markov policy was not found")
    lemma = Lemma(statement, proof)
    for t in tables.domain.states():
        own = vocabulary.compared(
            theory.visits(policy, home, t) - theory.visits(policy.of, home, t), Sign.ZERO
        )
        assume(
            vocabulary, vocabulary.facts, own, Reason((), lemma=lemma), tables.domain.variables(t)
        )
    return lemma


def _no_formula(*args: object) -> NoReturn:
    raise AssertionError(args)
