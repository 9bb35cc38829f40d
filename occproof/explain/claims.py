"""What a report adds to a derivation: claims with their verdicts, and a diagram of the MDP."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from occproof.claims.verdict import Decision
from occproof.explain.accounts import heading
from occproof.explain.freedom import is_general, ranging_over
from occproof.explain.naming import named
from occproof.explain.proofs.lemmas import Lemmas
from occproof.explain.proofs.letters import Scope
from occproof.explain.setting import abbreviation, utility_in_words
from occproof.explain.terms import typeset_in
from occproof.general.tensors import ACTION, STATE
from occproof.model.derivation import (
    Display,
    Heading,
    Listing,
    Part,
    PolicyDerivation,
    Prose,
    Statement,
    Step,
    joined,
    listed,
    say,
)
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import NoMDP
from occproof.syntax.parser import parse
from occproof.syntax.tree import (
    Call,
    Label,
    Name,
    call,
    compare,
    is_call,
    names_within,
    walk,
)

_MOST_LINES = 150

_PROVED = "Proved means true, under the claim's assumptions, at every point of the parameter region"
VERDICTS = say(
    f"{_PROVED}, in the MDP that is stated. That alone is not a proof of a general theorem. "
    "Refuted means false, and undefined means without a value, at an exact point that was solved "
    "afresh."
)
_VERDICTS_WITH_NO_MDP = say(
    f"{_PROVED}. Refuted means false, and undefined means without a value, at an exact point."
)
_GENERAL_VERDICTS = (
    f"{_PROVED}, and for everything else that the claim ranges over. Refuted means false, and "
    "undefined means without a value, in an exact instance that was solved afresh."
)


def meaning_of_verdicts(problem: Problem) -> Step:
    if isinstance(problem.mdp, NoMDP):
        return _VERDICTS_WITH_NO_MDP
    return say(_GENERAL_VERDICTS) if is_general(problem) else VERDICTS


def _relevant(problem: Problem, claim: Claim, witness: Collection[str]) -> list[str]:
    """Leave out each parameter that neither the claim nor the model mentions."""
    model = problem.mdp, problem.policies, problem.utilities, problem.variants
    used = names_within((claim.statement, claim.assumptions, problem.region.constants, model))
    return [name for name in witness if name in used] if witness else []


def statement(problem: Problem, claim: Claim, decision: Decision) -> Statement:
    tree = parse(claim.that)
    witness = decision.witness or {}
    point = [
        compare(Name(name), "==", witness[name]) for name in _relevant(problem, claim, witness)
    ]
    sentences: list[Prose] = []
    if decision.account or decision.reason:
        opening = ("At ", *listed(point), ": ") if point else ("Reason: ",)
        reason = (
            re.sub(r"(?<= )(-?)oo\b", r"\1∞", x) if isinstance(x, str) else x
            for x in decision.account or (decision.reason,)
        )
        sentences.append((*opening, *reason, "."))
    if decision.status == "unexpected":
        sentences.append((f"It was expected to be {claim.expected}.",))
    if decision.relies_on:
        sentences.append((f"It relies on: {', '.join(decision.relies_on)}.",))
    given = [typeset_in(problem, parse(x)) for x in claim.assume]
    return Statement(
        decision.word,
        decision.status,
        claim.name or "",
        ("assuming ", *listed(given)) if given else (),
        tuple(typeset_in(problem, x) for x in (tree.args if is_call(tree, "and") else [tree])),
        joined(sentences, " "),
        ranging_over(problem, claim),
    )


def _shortened(proof: Sequence[Step]) -> Sequence[Step]:
    if (count := sum(isinstance(step, Display) for step in proof)) <= _MOST_LINES:
        return proof
    return [say(f"The proof has {count} lines, which were checked. They are left out here.")]


def evidence(problem: Problem, decision: Decision, lemmas: Lemmas, *, full: bool) -> list[Step]:
    """Return a claim's proof or its counterexample, ready to print. `full` shows a long proof."""
    if decision.counterexample:
        return [say("This case file is a counterexample:"), Listing(decision.counterexample)]
    if not decision.proof:
        return named(problem, decision.optima)
    return named(problem, lemmas.merged(decision.proof if full else _shortened(decision.proof)))


def verdicts(
    problem: Problem, decisions: Sequence[tuple[Claim, Decision]], *key: Step, full: bool = False
) -> Iterator[Step]:
    """Yield each claim with its verdict and its evidence, after a `key` to their notation."""
    opening = [Heading(1, ("Claims",)), *key]
    has_proofs = any(decision.proof for _, decision in decisions)
    if has_proofs or is_general(problem):
        # Named apart, the keys can have the same letters for indices as the claims.
        yield from named(problem, opening)
        yield from named(problem, [key_to_proofs(problem)] if has_proofs else [])
        opening = []
    lemmas, pending = Lemmas(), (decision for _, decision in decisions)
    for step in named(problem, [*opening, *(statement(problem, *each) for each in decisions)]):
        yield step
        if isinstance(step, Statement):
            yield from evidence(problem, next(pending), lemmas, full=full)


def equivalence(
    problem: Problem, name: str, claim: Claim, decision: Decision, *, full: bool
) -> PolicyDerivation:
    """Return the verdict on the `claim` μ^π̃ = μ^π, as the derivation for a free policy."""
    stated = statement(problem, claim, replace(decision, status="ok"))
    key = [key_to_proofs(problem)] if decision.proof else []
    steps = (
        *named(problem, [heading(name), *key]),
        *named(problem, [stated]),
        *evidence(problem, decision, Lemmas(), full=full),
    )
    outcome = Part((), decision.cause or decision.verdict.value, decision.reason)
    return PolicyDerivation(name, steps, (outcome,))


def key_to_proofs(problem: Problem) -> Step:
    scope = Scope.of(problem, {})
    states, actions = (call("list", *islice(scope.letters(x), 3)) for x in (STATE, ACTION))
    return say(
        "In a proof, ", states, ", … range over states, and ", actions, ", … over actions. Each "
        "line is known to be 0, or at least 0, and the left sides add up to the conclusion's.",
    )  # fmt: skip


def words_of(problem: Problem, claim: Claim) -> set[str]:
    """Return every name in a claim as typed, and in the abbreviations behind it."""
    found: set[str] = set()
    trees = [parse(claim.that)]
    while trees:
        nodes = [*walk(trees.pop())]
        new = {x.text for x in nodes if isinstance(x, Name | Label)}
        new = (new | {x.head for x in nodes if isinstance(x, Call)}) - found
        found |= new
        trees += [own.body for own in problem.definitions.values() if own.name in new]
    return found


def meanings(problem: Problem, claim: Claim) -> Iterator[Step]:
    """Yield the abbreviations and the utilities that a claim uses."""
    used = words_of(problem, claim)
    yield from (abbreviation(problem, x) for x in problem.definitions.values() if x.name in used)
    yield from (utility_in_words(problem, x) for x in problem.utilities if x in used)
