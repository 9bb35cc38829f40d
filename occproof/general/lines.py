"""Propose lines that cancel a product which has been met, the most promising first.

The search goes from the goal. A line that cancels one product leaves its other products behind,
each with a sign. A nonnegative product that is left with a plus may stay, and any other must be
cancelled in turn. Each step has a cost, and a line's turn comes by its size and the costs that led
to it. No cost bars a line, so they only decide how soon a proof is found.

A *slack* is the nonnegative factor that stands for X, where X ≥ 0 is known.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count, product
from typing import NamedTuple

from occproof.algebra.scalar import Scalar
from occproof.gc_pause import no_collection
from occproof.general.matching import Match, Patterns
from occproof.general.proofs import Line, Relation
from occproof.general.tensors import (
    ACTION,
    APART,
    STATE,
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

_PER_FACTOR = 3.0
_PER_NUMBER = 1.0
"""The size of a factor with no index."""
_SECOND_KERNEL = 6.0
"""More size, for each factor on two states after the first."""
_PER_FORK = 6.0
"""More size, for each action at a state after the first."""
_MOST_GROWTH = 8 * _PER_FACTOR

_ESTIMATE = 0.25
"""The cost of using an inequality, or of summing a factor out."""
_REWRITE = 1.25
"""That of using any other relation, if it has indices. The following are added where they apply."""
_GUESS = 11.0
"""For each index of the relation that the product does not determine."""
_FROM_A_NUMBER = 3.0
"""A product is cancelled by a relation's constant term."""
_SPLIT = 4.0
"""A sum is compared with one of its terms."""
_NEEDLESS = 9.0
"""The product could have stayed, or a factor could have been summed out first."""
_UNLIKELY = 11.0
"""The relation is not expected to be needed."""
_WRONG_WAY = 13.0
"""An inequality leaves its slack with a minus, or beside a factor of which no bound is known."""
_LATE = 13.0
"""An equation is used beside a slack, where it could have been used before the inequality.

Half of this is for one that makes a product grow beside an extremum.
"""


class Guide(NamedTuple):
    """What the search is told of signs."""

    sign: Callable[[Scalar], int]
    """The sign of a coefficient at some point of the piece."""
    may_stay: Callable[[Product], bool]
    slacks: Set[Symbol]
    extrema: Set[Symbol]
    unlikely: Set[Relation]


def _size(factors: Product) -> float:
    return sum([_PER_FACTOR if indices else _PER_NUMBER for _, indices in factors])


def _kernels(factors: Product) -> int:
    return sum(1 for symbol, _ in factors if symbol.sorts[:2] == (STATE, STATE))


def _forks(factors: Product) -> int:
    pairs = {indices[:2] for symbol, indices in factors if symbol.sorts[:2] == (STATE, ACTION)}
    return len(pairs) - len({state for state, _ in pairs})


def _slack_of(relation: Relation, guide: Guide) -> Product | None:
    """Return the slack that a relation defines, which is newer than any in its definition."""
    return max(
        (x for x in relation.sum.terms if len(x) == 1 and x[0][0] in guide.slacks), default=None
    )


class _Source:
    """A relation, made ready for the search."""

    def __init__(self, relation: Relation, guide: Guide, first_coefficient: int) -> None:
        self.marker = Symbol(map(sort_of, relation.indices))
        """It stands for the relation in a line, which so has a normal form too."""
        self.signs = {factors: guide.sign(x) for factors, x in relation.sum}
        self.terms = [shifted(factors) for factors in self.signs]
        self.coefficients = range(first_coefficient, first_coefficient + len(self.terms))
        self.size = max(map(_size, self.signs), default=0)
        kernels = max(map(_kernels, self.signs), default=0)
        self.growth = {x: (self.size - _size(x), kernels - _kernels(x)) for x in self.signs}
        self.slack = _slack_of(relation, guide)
        self.is_bound = (
            self.slack is None
            and () in self.signs
            and all(
                guide.may_stay(x) and own != self.signs[()] for x, own in self.signs.items() if x
            )
        )
        """Whether it shares a number out among nonnegative products, and so bounds each of them."""
        self.is_total = () in self.signs and len(self.signs) == 2 and self.slack is None
        """Whether it gives a product's value as a number, as Σ π(a | s) = 1 does."""


class _Left(NamedTuple):
    """A product that has been left with a sign."""

    factors: Product
    sign: int


class _Proposal(NamedTuple):
    match: Match
    sign: int
    """That of the weight."""


@dataclass(slots=True)
class _Added:
    products: list[Product]
    signs: set[int]
    """Those of the weights with which it has been followed up."""


class Lines:
    """The lines met so far, as the entries of a sparse matrix with one row for each product."""

    def __init__(
        self,
        relations: Sequence[Relation],
        guide: Guide,
        fixed: Sequence[Index],
        splitting: Sequence[Relation],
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
        self._guide, self._fixed, self._splitting = guide, fixed, splitting
        self._patterns = Patterns(relations)
        self._bounded = {y for x in relations if _slack_of(x, guide) for y in x.sum.symbols}
        self._matches: dict[Product, list[Match]] = {}
        self._sources: dict[Relation, _Source] = {}
        self._queue: list[tuple[float, int, float, _Left | _Proposal]] = []
        self._costs: dict[_Left, float] = {}
        self._added: dict[Product, _Added] = {}
        self._turn, self._largest = count(), _MOST_GROWTH

    def start_from(self, products: Iterable[tuple[Product, int]]) -> None:
        """Take some products, each with its sign, as what is to be cancelled."""
        for factors, sign in products:
            self._largest = max(
                self._largest, _size(factors) + _PER_FORK * _forks(factors) + _MOST_GROWTH
            )
            self.rows.setdefault(factors, len(self.rows))
            self._leave(_Left(factors, sign), 0)

    @no_collection()
    def grow(self, total: int) -> bool:
        """Add lines until there are `total`. Return whether any was left to add."""
        before = len(self.lines)
        while self._queue and len(self.lines) < total:
            _, _, cost, task = heappop(self._queue)
            if isinstance(task, _Proposal):
                self._follow(task, cost)
            elif cost == self._costs[task]:
                self._costs[task] = -1  # It is never taken up again.
                self._cancel(task, cost)
        return len(self.lines) > before

    def _source(self, relation: Relation) -> _Source:
        if relation not in self._sources:
            self._sources[relation] = _Source(relation, self._guide, len(self.coefficients))
            self.coefficients += relation.sum.terms.values()
        return self._sources[relation]

    def _leave(self, left: _Left, cost: float) -> None:
        if cost < self._costs.get(left, cost + 1):
            self._costs[left] = cost
            size = _size(left.factors) + _PER_FORK * _forks(left.factors)
            heappush(self._queue, (size + cost, next(self._turn), cost, left))

    def _cancel(self, left: _Left, cost: float) -> None:
        """Propose the lines that cancel a product."""
        factors, sign = left
        size, kernels = _size(factors) + _PER_FORK * _forks(factors), _kernels(factors)

        is_owed = sign < 0 and self._guide.may_stay(factors)

        def is_bounded(match: Match) -> bool:
            """Return whether the line leaves nothing to cancel but the rest of the product."""
            source = self._source(match.relation)
            return bool(match.pattern) and (source.is_total or (is_owed and source.is_bound))

        def propose(match: Match, sign: int, step: float) -> None:
            source = self._source(match.relation)
            growth, more_kernels = source.growth.get(match.pattern, (source.size, 0))
            if is_bounded(match):
                growth, more_kernels = 0, 0
            own = size + growth + _SECOND_KERNEL * max(0, kernels + more_kernels - 1)
            if own <= self._largest:
                entry = own + cost + step, next(self._turn), cost + step, _Proposal(match, sign)
                heappush(self._queue, entry)

        if (matches := self._matches.get(factors)) is None:
            matches = self._matches[factors] = [*self._patterns.within(factors)]
        can_sum = any(self._source(x.relation).is_total for x in matches if x.pattern)
        is_needless = can_sum or (sign > 0 and self._guide.may_stay(factors))
        for match in matches:
            own = sign * self._source(match.relation).signs[match.pattern]
            propose(match, own, self._step(match, own, is_needless, is_bounded(match)))
        for match in self._splits(factors):
            propose(match, -sign, _SPLIT + (_NEEDLESS if can_sum else 0))

    def _step(self, match: Match, sign: int, is_needless: bool, is_bounded: bool) -> float:
        """Return the cost of a line, whose weight has this sign."""
        relation, pattern, places, rest = match
        source, guide = self._source(relation), self._guide
        beside = {symbol for symbol, _ in rest}
        cost = _GUESS * (len(relation.indices) - len(places))
        if rest and not pattern:
            cost += _FROM_A_NUMBER
        if relation in guide.unlikely:
            cost += _UNLIKELY
        if source.slack is None and not beside.isdisjoint(guide.slacks):
            cost += _LATE
        if is_bounded:
            return cost + _ESTIMATE
        if is_needless:
            cost += _NEEDLESS
        if source.slack is None:
            is_late = source.growth[pattern][0] > 0 and not beside.isdisjoint(guide.extrema)
            return (
                cost + (_REWRITE if relation.indices else _ESTIMATE) + (_LATE / 2 if is_late else 0)
            )
        if pattern != source.slack:
            if guide.may_stay(rest):
                cost += _WRONG_WAY if sign * source.signs[source.slack] > 0 else 0
            elif not all(x in self._bounded or guide.may_stay(((x, ()),)) for x in beside):
                cost += _WRONG_WAY
        return cost + _ESTIMATE

    def _splits(self, factors: Product) -> Iterator[Match]:
        """Compare a sum with its term at a fixed index, whichever of the two was met."""
        for relation, index in product(self._splitting, sorted(indices_of(factors))):
            first, second = relation.indices
            if sort_of(index) != sort_of(first):
                continue
            if index >= 0:
                new = sort_of(first) - APART
                opened = tuple(renamed(factors, {index: new}))
                yield Match(relation, (), {first: index, second: new}, opened)
            else:
                for fixed in self._fixed:
                    if sort_of(fixed) == sort_of(first):
                        yield Match(relation, (), {first: fixed, second: index}, factors)

    def _completed(self, match: Match) -> Iterator[Line]:
        """Yield the lines of a match. An index that it leaves open is tried at those nearby."""
        relation, _, places, rest = match
        near: Collection[Index] = ()
        if len(places) < len(relation.indices):
            near = dict.fromkeys([*sorted({*indices_of(rest), *places.values()}), *self._fixed])
        choices = (
            [places[i]] if i in places else [j for j in near if sort_of(j) == sort_of(i)]
            for i in relation.indices
        )
        return (Line(relation, at, rest) for at in product(*choices))

    def _follow(self, proposal: _Proposal, cost: float) -> None:
        """Add the lines that are new, and go on to the products that they leave."""
        match, sign = proposal
        source = self._source(match.relation)
        for line in self._completed(match):
            key = normal([*line.multiplier, (source.marker, line.at)])
            if (added := self._added.get(key)) is None:
                added = self._added[key] = _Added(self._add(line, source), set())
            if sign not in added.signs:
                added.signs.add(sign)
                for factors, (term, own) in zip(added.products, source.signs.items(), strict=True):
                    if term != match.pattern or line.relation in self._splitting:
                        self._leave(_Left(factors, -sign * own), cost)

    def _add(self, line: Line, source: _Source) -> list[Product]:
        relation, at, rest = line
        places = dict(zip(relation.indices, at, strict=True))
        summed = {index for index in at if index < 0}
        products = [normal(with_sizes([*renamed(x, places), *rest], summed)) for x in source.terms]
        rows, columns, coefficients = self.entries
        rows += [self.rows.setdefault(factors, len(self.rows)) for factors in products]
        columns += [len(self.lines)] * len(products)
        coefficients += source.coefficients
        self.lines.append(line)
        self.sizes.append(source.size + _size(rest))
        return products
