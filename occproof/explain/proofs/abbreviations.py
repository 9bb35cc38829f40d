"""Find a case's abbreviations, and the terms of its claim, within the sums of a proof."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from occproof.algebra.interval import Sign
from occproof.claims.checker import ClaimChecker
from occproof.decide import trust
from occproof.decide.piece import Split
from occproof.errors import InputError, Undecided, Undefined
from occproof.general.checker import expanded
from occproof.general.matching import embeddings
from occproof.general.meanings import PLACES, Named
from occproof.general.proofs import Line, Relation
from occproof.general.tensors import ACTION, STATE, Index, Sum, Symbol, constant, fresh, indices_of
from occproof.general.terms import MEANINGS, STATEMENTS
from occproof.general.theorem import Theorem
from occproof.general.vocabulary import NOTATION
from occproof.model.problem import FUNCTION_AT, Definition
from occproof.syntax.binders import Binder, Clause, binder_of
from occproof.syntax.tree import Call, Expr, Label, Name, call

_RANGES = {STATE: Name("states"), ACTION: Name("actions")}
_MOST_ARGUMENTS = 4


class Abbreviation(NamedTuple):
    """`symbol` equals `sum`, at all values of `indices`."""

    symbol: Symbol
    indices: tuple[Index, ...]
    sum: Sum


def _terms_in(expr: Expr) -> Iterator[tuple[Expr, list[int]]]:
    """Yield the terms of a checked claim and their derivatives, at `PLACES` of these sorts."""
    match expr:
        case Call("@" | "diff" as head, (inner, other)):
            for term, sorts in _terms_in(inner):
                yield call(head, term, other), sorts
        case Call(head, args) if head in MEANINGS and head not in STATEMENTS:
            entry = MEANINGS[head]
            policies, places = args[: entry.policies], args[entry.policies :]
            if all(isinstance(x, Name) for x in places):
                yield call(head, *policies, *PLACES[: len(places)]), [*entry.sorts[: len(places)]]
        case Call(_, args):
            for arg in args:
                yield from _terms_in(arg)


class Abbreviations:
    def __init__(self, theorem: Theorem) -> None:
        self._translator, self._problem = theorem.translator, theorem.problem
        self._vocabulary = theorem.translator.vocabulary
        terms = dict(x for formula in theorem.formulas for x in _terms_in(formula))
        self.terms = [x for term, own in terms.items() for x in self._translated(term, term, own)]
        """The terms of the claim and its hypotheses."""
        own = [x for each in self._problem.definitions.values() for x in self._defined(each)]
        # A plain product, such as μ(s) π(a | s), says more than its name.
        sums = [x for x in self.terms if not _is_product(x.sum)]
        self._all = sorted(
            filter(self._can_divide, [*own, *sums]), key=lambda x: -self._size(x.sum)
        )
        self._folded: dict[Sum, Sum] = {}

    def _can_divide(self, own: Abbreviation) -> bool:
        """To put it in a sum is to divide by a coefficient, so one must be 0 nowhere."""
        return any(self._vocabulary.piece.known_by_bounds(x, Sign.NONZERO) for _, x in own.sum)

    def _translated(self, name: Expr, body: Expr, sorts: Sequence[int]) -> list[Abbreviation]:
        """Return the abbreviation of a checked formula at `PLACES`, if a sum could hold it."""
        indices = tuple(map(fresh, sorts))
        scope = {place.text: index for place, index in zip(PLACES, indices, strict=False)}
        with trust.only_searching(), suppress(Undecided, Undefined, Split):
            x = self._vocabulary.settled(self._translator.abbreviation(body, scope))
            if x.scalar is None and x.free >= set(indices):
                return [Abbreviation(self._vocabulary.new(sorts, Named(name)), indices, x)]
        return []

    def _defined(self, own: Definition) -> list[Abbreviation]:
        """Try an abbreviation at each choice of states and actions for its arguments."""
        places = PLACES[: len(own.arguments)]
        if len(places) > _MOST_ARGUMENTS or (places and self._translator.domain.labels):
            return []
        name, found = call(FUNCTION_AT, Label(own.name), *places), []
        for sorts in product(_RANGES, repeat=len(places)):
            clauses = (Clause((x.text,), _RANGES[k]) for x, k in zip(places, sorts, strict=True))
            use = Binder("max", Call(own.name, places), tuple(clauses)).to_expr()
            with suppress(InputError):
                checked = ClaimChecker(self._problem).quantity(use if places else Name(own.name))
                binder = binder_of(checked) if places else None
                found += self._translated(name, binder.body if binder else checked, sorts)
        return found

    def _size(self, x: Sum) -> int:
        """Count the factors. One that is a formula, such as a maximum, counts for two."""
        meanings = self._vocabulary.meanings
        factors = (symbol for own in x.terms for symbol, _ in own)
        return len(x) - 1 + sum(1 if isinstance(meanings[y], Named) else 2 for y in factors)

    def _shorter(self, x: Sum, own: Abbreviation) -> Iterator[Sum]:
        """Yield `x` with the abbreviation in place of some of its terms."""
        definition = Relation(own.indices, own.sum, NOTATION)
        name = Relation(own.indices, own.symbol(*own.indices), NOTATION)
        pattern = max(own.sum.terms, key=lambda y: (len(indices_of(y) & {*own.indices}), len(y)))
        for factors, weight in x:
            for places, rest in embeddings(pattern, frozenset(own.indices), factors, {}):
                if not places.keys() >= {*own.indices}:
                    return
                at = tuple(places[index] for index in own.indices)
                part = expanded(Line(definition, at, rest))
                if factors in part.terms:
                    scale = constant(weight / part.terms[factors])
                    if all(x.terms.get(key) == y for key, y in part * scale):
                        yield x + scale * (expanded(Line(name, at, rest)) - part)

    def folded(self, x: Sum) -> Sum:
        """Return an equal sum that is no longer, with abbreviations wherever they fit."""
        if x not in self._folded:
            best = x
            for own in self._all:
                while own.sum.symbols <= best.symbols:
                    size = self._size(best)
                    found = (y for y in self._shorter(best, own) if self._size(y) < size)
                    if (shorter := next(found, None)) is None:
                        break
                    best = shorter
            self._folded[x] = best
        return self._folded[x]


def _is_product(x: Sum) -> bool:
    """Return whether `x` is one product, with nothing summed."""
    return len(x) == 1 and all(i >= 0 for own in x.terms for _, indices in own for i in indices)
