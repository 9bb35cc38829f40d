"""Propose lines: wherever a product of a relation lies within a product that has been met."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import chain, count, product

from occproof.algebra.scalar import Scalar
from occproof.general.proofs import Line, Relation
from occproof.general.tensors import (
    APART,
    Factor,
    Index,
    Product,
    Symbol,
    indices_of,
    normal,
    renamed,
    shifted,
    sort_of,
    with_sizes,
)

# A line's turn comes sooner the smaller its products are, and the fewer steps led to it.
_PER_FACTOR, _PER_NUMBER, _PER_STEP, _PER_GUESS = 4.0, 2.0, 1.0, 3.0
_PER_SPLIT = 4.0
_MOST_GROWTH = 5 * _PER_FACTOR


def _size(factors: Iterable[Factor]) -> float:
    return sum(_PER_FACTOR if indices else _PER_NUMBER for _, indices in factors)


class _Source:
    """A relation, made ready for the search."""

    def __init__(self, relation: Relation, coefficients: list[Scalar]) -> None:
        self.relation, self.variables = relation, frozenset(relation.indices)
        self.marker = Symbol(map(sort_of, relation.indices))
        """It stands for the relation in a line, which so has a normal form too."""
        self.size = max(map(_size, relation.sum.terms), default=0)
        self.terms = [(shifted(f), len(coefficients) + i) for i, f in enumerate(relation.sum.terms)]
        coefficients += relation.sum.terms.values()


def embeddings(
    pattern: Product, variables: frozenset[Index], rest: Product, found: dict[Index, Index]
) -> Iterator[tuple[dict[Index, Index], Product]]:
    """Yield each way to find a pattern's factors among others, and the factors that are left."""
    if not pattern:
        yield found, rest
        return
    symbol, wanted = pattern[0]
    for place, (other, indices) in enumerate(rest):
        if other == symbol and (place == 0 or rest[place - 1] != rest[place]):
            more = dict(found)
            if all(
                more.setdefault(i, j) == j if i < 0 or i in variables else i == j
                for i, j in zip(wanted, indices, strict=True)
            ):
                yield from embeddings(
                    pattern[1:], variables, rest[:place] + rest[place + 1 :], more
                )


class Lines:
    """The lines met so far, as the entries of a sparse matrix with one row for each product."""

    def __init__(
        self, relations: Sequence[Relation], fixed: Sequence[Index], splitting: Sequence[Relation]
    ) -> None:
        """`fixed` holds indices at which a relation may be tried when nothing suggests any.

        `splitting` holds the relations that define 1 − δ, which lies within any product.
        """
        self.lines: list[Line] = []
        self.sizes: list[float] = []
        self.rows: dict[Product, int] = {}
        self.coefficients: list[Scalar] = []
        self.entries: tuple[list[int], list[int], list[int]] = [], [], []
        """The row, the line, and the place in `coefficients`, of each."""
        self._fixed = fixed
        self._patterns: dict[object, list[tuple[_Source, Product]]] = defaultdict(list)
        self._queue: list[tuple[float, int, float, _Source, tuple[Index, ...], Product]] = []
        self._splitting: list[_Source] = []
        self._seen: set[Product] = set()
        self._turn, self._largest = count(), _MOST_GROWTH
        for relation in relations:
            source = _Source(relation, self.coefficients)
            if relation in splitting:
                self._splitting.append(source)
            for pattern in relation.sum.terms:
                self._patterns[self._key(pattern, source)].append((source, pattern))

    @staticmethod
    def _key(pattern: Product, source: _Source) -> object:
        """Return what a product must hold for the pattern to lie within it."""
        if not pattern:
            return ()
        symbol, indices = pattern[-1]
        return symbol if any(i < 0 or i in source.variables for i in indices) else pattern[-1]

    def start_from(self, products: Iterable[Product]) -> None:
        for own in products:
            self._largest = max(self._largest, _size(own) + _MOST_GROWTH)
            self._row(own, 0)

    def _row(self, factors: Product, steps: float) -> int:
        if factors not in self.rows:
            self.rows[factors] = len(self.rows)
            self._propose(factors, steps + _PER_STEP)
        return self.rows[factors]

    def _propose(self, factors: Product, steps: float) -> None:
        keys = dict.fromkeys([*factors, *(symbol for symbol, _ in factors)]) or [()]
        for source, pattern in chain.from_iterable(self._patterns.get(key, ()) for key in keys):
            if len(pattern) > len(factors):
                continue
            for found, rest in embeddings(pattern, source.variables, factors, {}):
                summed = [j for i, j in found.items() if i < 0]
                outside = indices_of(rest).union(j for i, j in found.items() if i >= 0)
                # What the pattern sums over must be summed over here too, and occur nowhere else.
                if len(set(summed)) == len(summed) and all(
                    j < 0 and j not in outside for j in summed
                ):
                    self._enqueue(source, found, rest, steps, outside)
        for source in self._splitting:
            self._propose_split(source, factors, steps + _PER_SPLIT)

    def _propose_split(self, source: _Source, factors: Product, steps: float) -> None:
        """Compare a sum with its term at a fixed index, whichever of the two was met."""
        first, second = source.relation.indices
        new = sort_of(first) - APART
        for index in sorted(indices_of(factors)):
            if sort_of(index) == sort_of(first) and index >= 0:
                opened = tuple(renamed(factors, {index: new}))
                self._enqueue(source, {first: index, second: new}, opened, steps, set())
            elif sort_of(index) == sort_of(first):
                self._enqueue(source, {second: index}, factors, steps - _PER_GUESS, set())

    def _enqueue(
        self,
        source: _Source,
        found: dict[Index, Index],
        rest: Product,
        steps: float,
        near: set[Index],
    ) -> None:
        size = source.size + _size(rest)
        if size > self._largest:
            return
        choices = [
            [found[i]]
            if i in found
            else [
                j for j in dict.fromkeys([*sorted(near), *self._fixed]) if sort_of(j) == sort_of(i)
            ]
            for i in source.relation.indices
        ]
        steps += _PER_GUESS * len(source.variables - found.keys())
        for at in product(*choices):
            heappush(self._queue, (size + steps, next(self._turn), steps, source, at, rest))

    def grow(self, total: int) -> bool:
        """Add lines until there are `total`. Return whether any was left to add."""
        before = len(self.lines)
        while self._queue and len(self.lines) < total:
            _, _, steps, source, at, rest = heappop(self._queue)
            if (key := normal([*rest, (source.marker, at)])) in self._seen:
                continue
            self._seen.add(key)
            places = dict(zip(source.relation.indices, at, strict=True))
            summed = {index for index in at if index < 0}
            for factors, coefficient in source.terms:
                term = normal(with_sizes([*renamed(factors, places), *rest], summed))
                self.entries[0].append(self._row(term, steps))
                self.entries[1].append(len(self.lines))
                self.entries[2].append(coefficient)
            self.lines.append(Line(source.relation, at, rest))
            self.sizes.append(source.size + _size(rest))
        return len(self.lines) > before
