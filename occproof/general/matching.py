"""Find the relations that have a product which lies within a given one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from occproof.general.proofs import Relation
from occproof.general.tensors import Index, Product, Symbol, indices_of


class Match(NamedTuple):
    """A product is `pattern`, a product of the relation, at some indices, times `rest`."""

    relation: Relation
    pattern: Product
    places: dict[Index, Index]
    """What those indices of the relation that occur in the pattern stand for."""
    rest: Product


class Patterns:
    def __init__(self, relations: Iterable[Relation]) -> None:
        self._by_key: dict[object, list[tuple[Relation, Product, set[Symbol]]]] = defaultdict(list)
        self._with_number: dict[Index, list[Relation]] = defaultdict(list)
        for relation in relations:
            if not relation.indices and () in relation.sum.terms:
                for index in relation.sum.free:
                    self._with_number[index].append(relation)
            for pattern in relation.sum.terms:
                symbols = {symbol for symbol, _ in pattern}
                self._by_key[_key(pattern, relation)].append((relation, pattern, symbols))

    def within(self, factors: Product) -> Iterator[Match]:
        """Yield the matches.

        The empty product lies within any. It is matched only with itself, and where its relation
        is about nothing but fixed indices, one of which the factors have.
        """
        near = (x for i in sorted(indices_of(factors)) for x in self._with_number.get(i, ()))
        yield from (Match(relation, (), {}, factors) for relation in dict.fromkeys(near))
        symbols = dict.fromkeys(symbol for symbol, _ in factors)
        keys = dict.fromkeys([*factors, *symbols]) or [()]
        present = set(symbols)
        for relation, pattern, needed in chain(*[self._by_key.get(key, ()) for key in keys]):
            if not needed <= present:
                continue
            for found, rest in embeddings(pattern, relation.indices, factors, {}):
                places = {i: j for i, j in found.items() if i >= 0}
                summed = [j for i, j in found.items() if i < 0]
                # What the pattern sums over must be summed over here too, and occur nowhere else.
                if not summed or (
                    max(summed) < 0
                    and len(set(summed)) == len(summed)
                    and indices_of(rest).union(places.values()).isdisjoint(summed)
                ):
                    yield Match(relation, pattern, places, rest)


def _key(pattern: Product, relation: Relation) -> object:
    """Return what a product must hold for the pattern to lie within it."""
    if not pattern:
        return ()
    symbol, indices = pattern[-1]
    return symbol if any(i < 0 or i in relation.indices for i in indices) else pattern[-1]


def embeddings(
    pattern: Product, variables: Collection[Index], rest: Product, found: dict[Index, Index]
) -> Iterator[tuple[dict[Index, Index], Product]]:
    """Yield each way to find a pattern's factors among others, and the factors that are left."""
    if not pattern:
        yield found, rest
        return
    symbol, wanted = pattern[0]
    for place, (other, indices) in enumerate(rest):
        if other == symbol and (place == 0 or rest[place - 1] != rest[place]):
            more = dict(found)
            for i, j in zip(wanted, indices, strict=True):
                if j != (more.setdefault(i, j) if i < 0 or i in variables else i):
                    break
            else:
                yield from embeddings(
                    pattern[1:], variables, rest[:place] + rest[place + 1 :], more
                )
