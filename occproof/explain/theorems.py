"""Write out a proof from the defining relations, with the lemmas that it uses."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.explain.proofs.abbreviations import Abbreviations
from occproof.explain.proofs.argument import Argument, Context
from occproof.explain.proofs.formulas import Formulas
from occproof.explain.proofs.lemmas import QED, Lemmas, lemma_name
from occproof.explain.proofs.letters import Scope
from occproof.formulas.piecewise import local_conditions
from occproof.general.proofs import Lemma, Move, Proof, Supposition, combinations_in, reasons_of
from occproof.general.theorem import Theorem
from occproof.model.derivation import Display, Heading, Paragraph, Prose, Step, joined, listed, say
from occproof.model.mdp import GeneralMDP
from occproof.model.problem import Claim, Problem
from occproof.model.spaces import as_finite
from occproof.syntax.tree import Expr, call, compare

_INSTANCE = (
    "The claim is an instance of a theorem on every finite MDP, and the proof is of that theorem."
)
_PADDED = (
    " Give each state the actions that it lacks, as copies of one that it has, and let no policy "
    "play a copy."
)
_ANY_ROW = (
    "Where a Markov policy has no row, give it any. The proof holds for every policy on every "
    "finite MDP, and whatever those rows are."
)


@trust.only_searching()  # No verdict rests on how a proof is set out.
def proof_steps(
    problem: Problem, claim: Claim, found: Sequence[tuple[Piece, Theorem]]
) -> list[Step]:
    """`found` holds the proof on each piece of the region that the assumptions admit."""
    proofs: dict[tuple[Step, ...], list[tuple[Expr, ...]]] = defaultdict(list)
    for piece, theorem in found:
        own = tuple(_Writer(problem, theorem).steps())
        proofs[own].append(local_conditions(theorem.problem.region, piece))
    lemmas, steps = Lemmas(), list[Step]()
    for own, pieces in proofs.items():
        if len(proofs) > 1:
            steps.append(Heading(2, ("Where ", *joined(map(listed, pieces), ", or "))))
        where = call("or", *(call("and", *conditions) for conditions in pieces))
        steps += (
            replace(x, supposing=(where, *x.supposing)) if isinstance(x, Display) else x
            for x in lemmas.merged(own)
        )
    return steps


def _lemmas_of(proof: Proof) -> Iterator[Lemma]:
    """Yield the lemmas that a proof uses, each after those that it uses itself."""
    for step in combinations_in(proof):
        for reason in reasons_of(step):
            if reason.lemma:
                yield from _lemmas_of(reason.lemma.proof)
                yield reason.lemma


class _Writer:
    def __init__(self, problem: Problem, theorem: Theorem) -> None:
        self._problem, self._theorem = problem, theorem
        self._abbreviations = Abbreviations(theorem)
        self._top = Scope.of(problem, theorem.translator.domain.labels)
        needed = [*theorem.lemmas, *filter(None, [theorem.definedness])]
        used = [y for x in needed for y in (*_lemmas_of(x.proof), x)] + [*_lemmas_of(theorem.proof)]
        self._lemmas = {x: lemma_name(i) for i, x in enumerate(dict.fromkeys(used))}

    def _begin(self, context: Context) -> tuple[Formulas, Argument]:
        vocabulary = self._theorem.translator.vocabulary
        formulas = Formulas(vocabulary, self._abbreviations.folded, context.scope)
        return formulas, Argument(formulas, self._lemmas)

    def steps(self) -> Iterator[Step]:
        theorem, context = self._theorem, Context(self._top)
        if isinstance(theorem.problem.mdp, GeneralMDP) and as_finite(self._problem.mdp):
            yield say(_INSTANCE, _PADDED) if theorem.problem.mdp.ragged else say(_INSTANCE)
        yield from self._terms(context)
        # The lemmas too may use the states and actions that the hypotheses provide.
        proof, (formulas, argument) = theorem.proof, self._begin(context)
        while isinstance(proof, Supposition) and proof.move is Move.WITNESS:
            context = argument.suppose(proof, context)
            proof = proof.then
        yield from (*_notes(formulas), *argument.steps)
        for lemma in self._lemmas:
            yield from self._lemma(lemma, context)
        formulas, argument = self._begin(context)
        argument.prove(proof, context)
        yield Heading(3, ("Proof of the claim" if self._lemmas else "Proof",))
        if theorem.definedness:
            yield say("By ", self._lemmas[theorem.definedness], ", the claim is defined.")
        yield from (*_notes(formulas), *argument.steps, say("This proves the claim. ", QED))

    def _terms(self, context: Context) -> Iterator[Step]:
        """Write out those terms of the claim that the proof has no letter for."""
        vocabulary = self._theorem.translator.vocabulary
        formulas = Formulas(vocabulary, lambda x: x, context.scope)
        shown = []
        for symbol, indices, x in self._abbreviations.terms:
            scope = context.scope.binding(indices)
            term = formulas.factor((symbol, indices), scope)
            if (written := formulas.sum(x, scope)) != term:
                shown.append(Display(compare(term, "==", written)))
        if shown:
            yield from (*_notes(formulas), say("Written out,"), *shown)

    def _lemma(self, lemma: Lemma, context: Context) -> Iterator[Step]:
        name, (formulas, argument) = self._lemmas[lemma], self._begin(context)
        statement = formulas.statement(lemma.statement, context.scope)
        argument.prove(lemma.proof, context)
        yield Heading(3, (name,))
        yield Display(statement, context.supposed)
        opening = (_ANY_ROW,) if lemma in self._theorem.lemmas else ()
        first, *others = *_notes(formulas, opening), *argument.steps
        assert isinstance(first, Paragraph)
        yield from (say("Proof. ", *first.words), *others)
        yield say("This proves ", name, ". ", QED)


def _notes(formulas: Formulas, opening: Prose = ()) -> list[Step]:
    words = joined(filter(None, [opening, *formulas.notes]), " ")
    return [say(*words)] if words else []
