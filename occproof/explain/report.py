"""A report up to its derivations: the verdicts, the setting, the notation, and each claim."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from occproof.claims.freedom import mentions
from occproof.claims.verdict import Decision, Verdict
from occproof.decide.rules import Rule
from occproof.explain.claims import evidence, key_to_proofs, meaning_of_verdicts, statement
from occproof.explain.freedom import is_free_policy
from occproof.explain.glossary import glossary
from occproof.explain.naming import explained_once, named
from occproof.explain.policies import what_it_does
from occproof.explain.proofs.lemmas import Lemmas
from occproof.explain.setting import title, untitled_setting, utility_in_words
from occproof.explain.tables import MOST_ROWS, decision_rule, diagram
from occproof.explain.terms import policy_symbol, typeset_in
from occproof.explain.working.statements import LEFT, RIGHT
from occproof.model.derivation import (
    Equation,
    Heading,
    Prose,
    Statement,
    Step,
    Table,
    formulas_in,
    listed,
    say,
)
from occproof.model.policy import Stationary
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import as_finite
from occproof.syntax.names import is_ours, nodes, printed
from occproof.syntax.parser import parse
from occproof.syntax.tree import Label, Quantity

Decisions = Sequence[tuple[Claim, Decision]]

_SHORT_SENTENCE = 16
_TERMS_BY_LETTER = {
    "μ": [("mu", 2), ("mu", 3)],
    "ρ": [("value", 1)],
    "d": [("d", 2)],
    "V": [("V", 2)],
    "Q": [("Q", 3)],
    "P": [("trans", 3)],
    "S": [("start", 1)],
}


def _summary(problem: Problem, decisions: Decisions) -> Iterator[Step]:
    """List each claim, by its name if it has one, with its assumptions and its verdict."""
    rows: list[tuple[Prose, ...]] = []
    for number, (claim, decision) in enumerate(decisions, 1):
        given = [typeset_in(problem, parse(x)) for x in claim.assume]
        subject = claim.name or typeset_in(problem, parse(claim.that))
        note = ", not as expected" if decision.status == "unexpected" else ""
        words = (subject, *((", assuming ", *listed(given)) if given else ()))
        rows.append(((str(number),), words, (decision.word + note,)))
    yield Heading(1, ("Claims",))
    yield Table(((), ("Claim",), ("Verdict",)), tuple(rows))
    yield meaning_of_verdicts(problem)


def _policy(problem: Problem, name: str) -> Iterator[Step]:
    subject: Prose = "The policy ", policy_symbol(Label(name))
    policy, mdp = problem.policies[name], as_finite(problem.mdp)
    doing = what_it_does(problem, name)
    if mdp and len(doing) > _SHORT_SENTENCE:
        if len(mdp.pairs()) > MOST_ROWS:
            yield say(*subject, " is too long to spell out, and is given in the case file.")
            return
        if isinstance(policy, Stationary):
            choices = {s: law for s, law in policy.rule.items() if len(mdp.effects[s]) > 1}
            yield from (say(*subject, " is stationary, and plays"), decision_rule(choices))
            return
    yield say(*subject, " ", *doing, ".")


def _named_things(problem: Problem, decisions: Decisions) -> Iterator[Step]:
    """Describe the written policies and the utilities that the claims use."""
    exprs = [x for claim, _ in decisions for x in (claim.statement, *claim.assumptions)]
    used = mentions(problem, exprs)
    for name in problem.policies:
        if name in used.policies and (name == "uniform" or not is_free_policy(problem, name)):
            yield from _policy(problem, name)
    counts = {*map(len, mdp.effects.values())} if (mdp := as_finite(problem.mdp)) else set()
    if 1 in counts and len(counts) > 1 and {*used.policies} - {"uniform"}:
        yield say("Where a state has only one action, every policy plays it.")
    if used.utilities:
        yield say("These are utilities, which are functions of a distribution of visits:")
    yield from (utility_in_words(problem, x) for x in problem.utilities if x in used.utilities)


def _quantities(steps: Sequence[Step]) -> list[Quantity]:
    found = (x for step in steps for formula in formulas_in(step) for x in nodes(formula))
    return [x for x in found if isinstance(x, Quantity)]


def _notation(problem: Problem, shown: Sequence[Step]) -> Iterator[Step]:
    """Define the terms of the case, and those that the steps which are `shown` bring in."""
    quantities = _quantities(shown)
    # A name of ours ends with what it stands for, whatever letter it was given.
    letters = {x.letter[1:].rpartition(":")[2] for x in quantities if is_ours(x.letter)}
    more = [key for letter, keys in _TERMS_BY_LETTER.items() if letter in letters for key in keys]
    more += [("markov", 1)] if any(x.tilde for x in quantities) else []
    steps = [*glossary(problem, more)]
    if printed(LEFT.letter) in letters:
        steps.append(say(LEFT, " and ", RIGHT, " are the two sides of the comparison in hand."))
    if steps:
        yield from named(problem, [Heading(1, ("Notation",)), *steps])


def _reliance(claim: Claim, decision: Decision, decisions: Decisions) -> Iterator[Step]:
    if decision.verdict is Verdict.UNDECIDED:
        return
    numbers = {own.place: number for number, (own, _) in enumerate(decisions, 1)}
    lemmas = claim.using if decision.verdict is Verdict.PROVED else ()
    sentences = [f"It may use Claim {numbers[x.place]} as a lemma." for x in lemmas]
    if decision.relies_on:
        sentences.append(f"It relies on: {', '.join(decision.relies_on)}.")
    yield say(" ".join(sentences) or "It relies on no cited fact and no outside program.")


def _claims(
    problem: Problem, decisions: Decisions, workings: Sequence[Sequence[Step]], full: bool
) -> Iterator[Step]:
    yield Heading(1, ("Working",))
    if any(claim.assume for claim, _ in decisions):
        yield say("What is written under a claim holds where its assumptions do.")
    if any(decision.proof for _, decision in decisions):
        yield from named(problem, [key_to_proofs(problem)])
    stated = (
        replace(statement(problem, claim, replace(decision, relies_on=())), number=number)
        for number, (claim, decision) in enumerate(decisions, 1)
    )
    lemmas, pending = Lemmas(), zip(decisions, workings, strict=True)
    for step in named(problem, stated):
        yield step
        if isinstance(step, Statement):
            (claim, decision), working = next(pending)
            has_optimum = any(isinstance(x, Equation) for x in decision.optima)
            if has_optimum and not (decision.proof or decision.counterexample):
                yield say("Over policies, the optimum is")
            yield from (*evidence(problem, decision, lemmas, full=full), *working)
            yield from _reliance(claim, decision, decisions)


def _cited(decisions: Decisions) -> Iterator[Step]:
    labels = {label for _, decision in decisions for label in decision.relies_on}
    if rules := [rule for rule in Rule if rule.label in labels]:
        yield Heading(1, ("What is relied on",))
        yield say(
            "These facts are cited, and these programs believed. They are not proved here. Each "
            "is quoted in its own letters, which do not refer to this case."
        )
        yield from (say(f"{rule.label}: {rule.statement}") for rule in rules)


def report(
    problem: Problem,
    decisions: Decisions,
    workings: Sequence[Sequence[Step]] | None,
    derivations: Sequence[Step],
    *,
    full: bool,
) -> Iterator[Step]:
    """Yield what goes before `derivations`. `workings` has the steps to go under each claim."""
    workings = [()] * len(decisions) if workings is None else workings
    claims = [*_claims(problem, decisions, workings, full)] if decisions else []
    described = [*untitled_setting(problem, diagram(problem)), *_named_things(problem, decisions)]
    setting = named(problem, described)
    summary = named(problem, _summary(problem, decisions)) if decisions else []
    notation = _notation(problem, [*setting, *claims, *derivations])
    yield from title(problem)
    yield from explained_once([*summary, *setting, *notation, *claims])
    yield from _cited(decisions)
