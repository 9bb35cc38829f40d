"""Sums of products of indexed symbols, such as Σ μ(s) π(a | s) P(t | s, a) V(t), in normal form.

An index is an integer, even for a state and odd for an action. A negative one is summed over in
its product, and any other is free. Both ranges are finite and not empty.

An index whose size is `TIME` or more is a time 0, 1, 2, … instead. Every symbol with such an index
has an absolutely convergent sum over it, so those sums too may be multiplied and exchanged.

Two sums with the same normal form are equal, whatever the symbols stand for. That is all that a
proof trusts here; that equal products get the same form only helps the search.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, groupby, islice, permutations, product
from typing import Self

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.errors import TooLarge

STATE, ACTION, TIME = 0, 1, 2**60
Index = int

APART = 1000
"""More than any product has summed indices. Shifting them by it keeps two products' apart."""
_ORDERS_TRIED = 720

_indices, _symbols = count(APART), count()


def sort_of(index: Index) -> int:
    return index % 2 if -TIME < index < TIME else TIME


def _summed(index: Index, place: int) -> Index:
    """Return the summed index of the same sort that has this place, counted from 0."""
    return (index % 2 if -TIME < index < TIME else -TIME) - 2 * place - 2


def fresh(sort: int) -> Index:
    """Return a free index that has not been used."""
    return 2 * next(_indices) + sort


def formal(indices: Iterable[Index]) -> tuple[Index, ...]:
    """Return standard indices of the same sorts, which `fresh` never gives."""
    return tuple(2 * place + sort_of(index) for place, index in enumerate(indices))


class Symbol(int):
    """A real function of states and actions. It is an integer so that products sort quickly."""

    sorts: tuple[int, ...]

    def __new__(cls, sorts: Iterable[int]) -> Self:
        symbol = super().__new__(cls, next(_symbols))
        symbol.sorts = tuple(sorts)
        return symbol

    def __call__(self, *indices: Index) -> Sum:
        assert tuple(map(sort_of, indices)) == self.sorts
        return Sum({normal([(self, indices)]): ONE})


DELTA = Symbol([STATE, STATE]), Symbol([ACTION, ACTION])
"""For each sort, 1 where the two indices are equal, and 0 elsewhere."""
SIZE = Symbol([]), Symbol([])
"""The numbers of states and of actions."""

Factor = tuple[Symbol, tuple[Index, ...]]
Product = tuple[Factor, ...]


def indices_of(factors: Iterable[Factor]) -> set[Index]:
    return {index for _, indices in factors for index in indices}


def renamed(factors: Iterable[Factor], new: Mapping[Index, Index]) -> list[Factor]:
    return [(symbol, tuple([new.get(i, i) for i in indices])) for symbol, indices in factors]


def with_sizes(factors: list[Factor], summed: Iterable[Index]) -> list[Factor]:
    """Return the factors, and the size of the range of each `summed` index that they lack."""
    used = indices_of(factors)
    sorts = [sort_of(index) for index in summed if index not in used]
    if TIME in sorts:
        raise TooLarge("a sum over all times diverges")
    return factors + [(SIZE[sort], ()) for sort in sorts]


def _without_deltas(factors: list[Factor]) -> list[Factor]:
    """Apply δ(i, i) = 1, Σ_j δ(i, j) f(j) = f(i), and δ(i, j) f(j) = δ(i, j) f(i)."""
    kept: list[Factor] = []
    while (delta := next((x for x in factors if x[0] in DELTA), None)) is not None:
        factors.remove(delta)
        low, high = sorted(delta[1])
        if low < 0:
            factors = with_sizes(renamed(factors, {low: high}), [high] if high < 0 else [])
        elif low != high:
            factors = renamed(factors, {high: low})
            kept = [*renamed(kept, {high: low}), (delta[0], (low, high))]
    return factors + kept


def _numbered(factors: Iterable[Factor]) -> Product:
    """Number the summed indices in the order in which they first occur."""
    new: dict[Index, Index] = {}
    return tuple(
        [
            (
                symbol,
                tuple([i if i >= 0 else new.setdefault(i, _summed(i, len(new))) for i in own]),
            )
            for symbol, own in factors
        ]
    )


def _shape(factor: Factor) -> tuple[Symbol, list[Index]]:
    return factor[0], [i if i >= 0 else -1 for i in factor[1]]


def normal(factors: Iterable[Factor]) -> Product:
    """Return the one way to write a product: of all orders and numberings, the least."""
    ordered = sorted(factors, key=_shape)
    if ordered and ordered[0][0] in DELTA:
        ordered = sorted(_without_deltas(ordered), key=_shape)
    if len({symbol for symbol, _ in ordered}) == len(ordered):
        return _numbered(ordered)
    alike = (list(group) for _, group in groupby(ordered, key=_shape))
    orders = product(*(dict.fromkeys(islice(permutations(x), _ORDERS_TRIED)) for x in alike))
    return min(_numbered(chain(*order)) for order in islice(orders, _ORDERS_TRIED))


def shifted(factors: Iterable[Factor]) -> list[Factor]:
    """Return the factors with summed indices that no product in normal form has."""
    return [(x, tuple([i if i >= 0 else i - 2 * APART for i in own])) for x, own in factors]


class Sum:
    """A linear combination of products, with coefficients in the parameters.

    >>> f, s, t = Symbol([STATE]), fresh(STATE), fresh(STATE)
    >>> (DELTA[STATE](s, t) * f(t)).summed(t) == f(s)
    True
    """

    __slots__ = ("terms",)

    def __init__(self, terms: Mapping[Product, Scalar]) -> None:
        self.terms = {factors: x for factors, x in terms.items() if x != ZERO}

    @staticmethod
    def of(terms: Iterable[tuple[Product, Scalar]]) -> Sum:
        collected: dict[Product, Scalar] = {}
        for factors, x in terms:
            if len(factors) > limits.FACTORS:
                raise TooLarge(f"a product has more than {limits.FACTORS} factors")
            collected[factors] = collected[factors] + x if factors in collected else x
        return Sum(collected)

    def __iter__(self) -> Iterator[tuple[Product, Scalar]]:
        return iter(self.terms.items())

    def __len__(self) -> int:
        return len(self.terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(frozenset(self.terms))

    def __neg__(self) -> Sum:
        return Sum({factors: -x for factors, x in self})

    def __add__(self, other: Sum) -> Sum:
        return Sum.of(chain(self, other))

    def __sub__(self, other: Sum) -> Sum:
        return self + -other

    def __mul__(self, other: Sum) -> Sum:
        if len(self) * len(other) > limits.PRODUCTS:
            raise TooLarge(f"a formula has more than {limits.PRODUCTS} products")
        apart = [(shifted(factors), y) for factors, y in other]
        return Sum.of((normal([*left, *right]), x * y) for left, x in self for right, y in apart)

    def summed(self, *indices: Index) -> Sum:
        """Return the sum over all values of some free indices."""
        new = {i: _summed(i, APART + place) for place, i in enumerate(indices)}
        return Sum.of((normal(with_sizes(renamed(f, new), new.values())), x) for f, x in self)

    def renamed(self, new: Mapping[Index, Index]) -> Sum:
        """Replace free indices by free indices of the same sorts."""
        assert all(min(i, j) >= 0 and sort_of(i) == sort_of(j) for i, j in new.items())
        return Sum.of((normal(renamed(factors, new)), x) for factors, x in self)

    def replaced(self, values: Mapping[Factor, Sum]) -> Sum:
        """Replace some factors, which have no summed index."""
        return added(
            multiplied(
                [
                    Sum({normal(x for x in factors if x not in values): coefficient}),
                    *(values[x] for x in factors if x in values),
                ]
            )
            for factors, coefficient in self
        )

    @property
    def free(self) -> set[Index]:
        return {i for factors in self.terms for i in indices_of(factors) if i >= 0}

    @property
    def symbols(self) -> set[Symbol]:
        return {symbol for factors in self.terms for symbol, _ in factors}

    @property
    def scalar(self) -> Scalar | None:
        """Its value, if it holds no symbol."""
        return None if any(self.terms) else self.terms.get((), ZERO)


def constant(x: Scalar | int) -> Sum:
    return Sum({(): fmpq(x) if isinstance(x, int) else x})


def added(parts: Iterable[Sum]) -> Sum:
    return Sum.of(chain.from_iterable(parts))


def multiplied(parts: Sequence[Sum]) -> Sum:
    result = constant(1)
    for part in parts:
        result *= part
    return result
