"""Write one proof: its suppositions, its cases, and the lines that add up to each goal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.explain.proofs.formulas import Formulas, relation_for
from occproof.explain.proofs.lemmas import LemmaName
from occproof.explain.proofs.letters import NOUNS, Scope, in_words, ranging
from occproof.general.proofs import (
    Combination,
    Lemma,
    Line,
    Move,
    Parts,
    Proof,
    Reason,
    Relation,
    Supposition,
)
from occproof.general.statements import TRUE, HasSign, Junction, Quantified, Statement
from occproof.general.tensors import (
    Index,
    Product,
    Sum,
    added,
    fresh,
    indices_of,
    normal,
    renamed,
    sort_of,
)
from occproof.general.vocabulary import NOTATION
from occproof.model.derivation import Display, Prose, Step, joined, listed, say
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, compare

_LONGEST_MULTIPLIER = 44
_SQUARE = Reason(("the sign of a square",))
_PARAMETERS = Reason(("the values of the parameters",))
_SUPPOSE = {
    Move.WITNESS: "By what is known, we may suppose that",
    Move.WORST: "If the bound fails, then it fails at the worst place. So we may suppose that",
    Move.OTHERWISE: "The statement holds by another of its alternatives, unless",
    Move.CONTRARY: "Suppose, for a contradiction, that",
    Move.ATTAINED: "The extremum is attained, so we may suppose that",
    Move.CASE: "Suppose that",
    Move.SCALED: "It is enough to prove it after multiplying by a positive number, and",
}


@dataclass(frozen=True)
class Context:
    """The indices that are fixed at some place in a proof, and what is supposed there."""

    scope: Scope
    supposed: tuple[Expr, ...] = ()
    number: str = ""
    """That of its case or part, such as "1.2."."""


@dataclass(frozen=True)
class _Use:
    """A relation at some indices. Those that are `summed` are no other use's."""

    relation: Relation
    at: tuple[Index, ...]
    summed: tuple[Index, ...]


def _uses(lines: Sequence[tuple[Line, Scalar]]) -> dict[_Use, Sum]:
    """Add up the multipliers of the lines that have one relation at the same indices.

    A bracket is printed as what it stands for, so the line that defines it says nothing.
    """
    uses: dict[tuple[Relation, tuple[Index, ...]], _Use] = {}
    multipliers: dict[_Use, list[Sum]] = defaultdict(list)
    for (relation, at, multiplier), weight in lines:
        if relation.reason is not NOTATION:
            summed = [*dict.fromkeys(i for i in at if i < 0)]
            new = {i: fresh(sort_of(i)) for i in summed}
            shape = tuple(-1 - summed.index(i) if i < 0 else i for i in at)
            first = _Use(relation, tuple(new.get(i, i) for i in at), (*new.values(),))
            use = uses.setdefault((relation, shape), first)
            opened = renamed(multiplier, dict(zip(summed, use.summed, strict=True)))
            multipliers[use].append(Sum({normal(opened): weight}))
    return {use: x for use, parts in multipliers.items() if (x := added(parts))}


def _free(step: Combination) -> set[Index]:
    found = step.goal.sum.free | step.remainder.free
    for (relation, at, multiplier), _ in step.lines:
        if relation.reason is not NOTATION:
            found |= {*at, *indices_of(multiplier), *(relation.sum.free - {*relation.indices})}
    return {index for index in found if index >= 0}


class Argument:
    """Collects `steps`. Short sentences wait, and open the next paragraph."""

    def __init__(self, formulas: Formulas, lemmas: Mapping[Lemma, LemmaName]) -> None:
        self._formulas, self._lemmas = formulas, lemmas
        self.steps: list[Step] = []
        self._waiting: Prose = ()

    def _say(self, *words: str | Expr) -> None:
        self.steps.append(say(*self._waiting, *words))
        self._waiting = ()

    def _show(self, formula: Expr, context: Context) -> None:
        self.steps.append(Display(formula, context.supposed))

    def _cited(self, reasons: Sequence[Reason], scope: Scope) -> Prose:
        cited: list[Prose] = []
        for reason in reasons:
            cited += [in_words(reason.words, (), scope)] if reason.words else []
            cited += [(self._lemmas[reason.lemma],)] if reason.lemma else []
        return joined(dict.fromkeys(cited), ", ", " and ")

    def prove(self, proof: Proof, context: Context) -> None:
        match proof:
            case Combination():
                self._combine(proof, self._fix(sorted(_free(proof)), context))
            case Supposition():
                self.prove(proof.then, self.suppose(proof, context))
            case Parts(()):
                self._say("With its terms written out, this is plain from the parameters' values.")
            case Parts(parts):
                are_cases = all(isinstance(x, Supposition) and x.move is Move.CASE for x in parts)
                opening, noun = (
                    ("What is known leaves", "case") if are_cases else ("There are", "part")
                )
                self._waiting += (f"{opening} {len(parts)} {noun}s.",)
                self._say()
                for place, part in enumerate(parts, 1):
                    number = f"{context.number}{place}."
                    self._waiting = (f"{noun.title()} {number} ",)
                    self.prove(part, replace(context, number=number))

    # Suppositions

    def _fix(self, indices: Sequence[Index], context: Context, article: str = "any") -> Context:
        if not (new := [index for index in indices if index not in context.scope.names]):
            return context
        scope = context.scope.binding(new)
        each = ((f"{article} {NOUNS[sort_of(i)]} ", scope.names[i]) for i in new)
        self._waiting += ("Fix ", *joined(each, ", ", " and "), ". ")
        return replace(context, scope=scope)

    def suppose(self, step: Supposition, context: Context) -> Context:
        """Write a supposition, and return the context under it."""
        article = "any" if step.move is Move.ANY_INDICES else "some"
        context = self._fix(step.indices, context, article)
        if step.supposed == TRUE:
            return context
        formulas = self._supposed(step.move, step.supposed, context.scope)
        context = replace(context, supposed=(*context.supposed, *formulas))
        self._say(_SUPPOSE[step.move])
        for formula in formulas:
            self._show(formula, context)
        return context

    def _supposed(self, move: Move, statement: Statement, scope: Scope) -> list[Expr]:
        write = self._formulas
        match statement:
            case Junction(True, (Quantified(True) as least, HasSign(x, Sign.NONNEGATIVE))) if (
                move is Move.WORST
            ):
                indices, body = least.opened()
                if isinstance(body, HasSign):  # It is g(t) − g(s), and x is −g(s).
                    inner, here = scope.binding(indices), write.sum(-x, scope)
                    bound = compare(write.sum(body.sum - x, inner), relation_for(body.signs), here)
                    return [ranging("all", inner(indices), bound), compare(here, "<=", ZERO)]
        is_all = isinstance(statement, Junction) and statement.is_all
        parts = statement.parts if isinstance(statement, Junction) and is_all else [statement]
        return [write.statement(part, scope) for part in parts]

    # Sums of lines

    def _combine(self, step: Combination, context: Context) -> None:
        by_reason: dict[Prose, list[tuple[_Use, Sum]]] = defaultdict(list)
        for use, multiplier in _uses(step.lines).items():
            by_reason[self._cited([use.relation.reason], context.scope)].append((use, multiplier))
        for words, uses in by_reason.items():
            self._lines(words, uses, context)
        count = sum(map(len, by_reason.values())) + self._signs(step, context)
        goal = self._formulas.sum(step.goal.sum, context.scope)
        conclusion = compare(goal, relation_for(step.goal.signs), ZERO)
        if not step.goal.sum and 0 not in step.goal.signs:
            self._say("The left sides add up to 0, which is a contradiction.")
        elif self.steps[-1:] != [Display(conclusion, context.supposed)]:
            self._say("Adding these gives" if count > 1 else "That is,")
            self._show(conclusion, context)

    def _lines(self, words: Prose, uses: Sequence[tuple[_Use, Sum]], context: Context) -> None:
        self._say("From ", *words, *self._how(uses, context.scope), ":")
        for use, multiplier in uses:
            relation, scope = use.relation, context.scope.binding(use.summed)
            x = relation.sum.renamed(dict(zip(relation.indices, use.at, strict=True)))
            line = self._formulas.line(multiplier, x, use.summed, scope)
            self._show(compare(line, "==", ZERO), context)

    def _how(self, uses: Sequence[tuple[_Use, Sum]], outer: Scope) -> Prose:
        """Say what a relation is multiplied by, and summed over."""
        if len(uses) > 1:
            return (", with the weights shown",)
        [(use, multiplier)] = uses
        scope = outer.binding(use.summed)
        weight = self._formulas.sum(multiplier, scope)
        done: list[Prose] = []
        if len(text(weight)) > _LONGEST_MULTIPLIER:
            done.append(("weighted as shown",))
        elif weight != ONE:
            done.append(("multiplied by ", weight))
        if use.summed:
            done.append(("summed over ", *listed(scope(use.summed))))
        return (", ", *joined(done, " and ")) if done else ()

    def _signs(self, step: Combination, context: Context) -> int:
        """Write the remainder, in parts that are nonnegative for the same reasons. Count them."""

        def why(product: Product) -> list[Reason]:
            return [step.signs.get(symbol, _SQUARE) for symbol, _ in product] or [_PARAMETERS]

        parts: dict[Prose, list[Sum]] = defaultdict(list)
        is_strict = 0 not in step.goal.signs
        everything = [reason for product in step.remainder.terms for reason in why(product)]
        for product, weight in step.remainder:
            words = self._cited(everything if is_strict else why(product), context.scope)
            parts[words].append(Sum({product: weight}))
        for words, terms in parts.items():
            self._say("By ", *words, ":")
            x = self._formulas.sum(added(terms), context.scope)
            self._show(compare(x, ">" if is_strict else ">=", ZERO), context)
        return len(parts)
