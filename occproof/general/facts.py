"""What is known at one place in a proof: relations, signs of symbols, and disjunctions."""

from __future__ import annotations

from collections import ChainMap, Counter
from collections.abc import Iterator
from typing import NamedTuple

from occproof.general.proofs import Reason, Relation
from occproof.general.statements import Quantified, Statement
from occproof.general.tensors import Index, Product, Sum, Symbol


class KnownSign(NamedTuple):
    """A symbol is nowhere negative."""

    reason: Reason
    is_strict: bool = False


class Clause(NamedTuple):
    """At all values of `indices`, one of the alternatives holds."""

    indices: tuple[Index, ...]
    alternatives: tuple[Statement, ...]
    reason: Reason


class Facts:
    """What is added holds under the suppositions made here, and is unknown to the `outer` facts."""

    def __init__(self, outer: Facts | None = None, fixed: tuple[Index, ...] = ()) -> None:
        self._outer = outer
        self.fixed: tuple[Index, ...] = (*outer.fixed, *fixed) if outer else fixed
        """The indices that each stand for one state or action."""
        self.signs: ChainMap[Symbol, KnownSign] = outer.signs.new_child() if outer else ChainMap()
        self.own_relations: list[Relation] = []
        self.own_clauses: list[Clause] = []
        self.own_hypotheses: list[Quantified] = []
        """The signs that were supposed here. They only tell the search where to start."""
        self.positive: list[Sum] = list(outer.positive) if outer else []
        """Sums at fixed indices that were supposed to be positive."""
        self.taken: tuple[Clause, ...] = outer.taken if outer else ()
        """The clauses that the proof is going through, case by case."""

    def _layers(self) -> Iterator[Facts]:
        if self._outer:
            yield from self._outer._layers()
        yield self

    @property
    def relations(self) -> list[Relation]:
        return [relation for layer in self._layers() for relation in layer.own_relations]

    @property
    def clauses(self) -> list[Clause]:
        return [clause for layer in self._layers() for clause in layer.own_clauses]

    @property
    def hypotheses(self) -> list[Quantified]:
        return [x for layer in self._layers() for x in layer.own_hypotheses]

    def is_nonnegative(self, product: Product) -> bool:
        """Return whether each factor is known to be nonnegative, or occurs as a square."""
        unsigned = Counter(factor for factor in product if factor[0] not in self.signs)
        return all(times % 2 == 0 for times in unsigned.values())

    def is_positive(self, product: Product) -> bool:
        return all(symbol in self.signs and self.signs[symbol].is_strict for symbol, _ in product)
