"""Gather the products of a sum that share a factor, as in Σ μ(s) (Q(s) − V(s))."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from occproof.general.tensors import (
    Factor,
    Index,
    Product,
    Sum,
    Symbol,
    fresh,
    indices_of,
    normal,
    renamed,
    sort_of,
)

Rank = Callable[[Symbol], int]
"""Of two factors that are shared as widely, that of the lower rank is taken out first."""


class Factored(NamedTuple):
    """The sum over `indices` of the product of `factors` and `rest`. All indices are free."""

    indices: list[Index]
    factors: list[Factor]
    rest: Sum


def _most_shared(x: Sum, rank: Rank) -> tuple[Factor, dict[Product, int]] | None:
    """Return the factor that most products have, up to its summed indices, and its places."""
    places: dict[Factor, dict[Product, int]] = defaultdict(dict)
    for product in x.terms:
        for place, factor in enumerate(product):
            [shape] = normal([factor])
            places[shape].setdefault(product, place)
    return min(places.items(), key=lambda y: (-len(y[1]), rank(y[0][0])), default=None)


def in_common(x: Sum, rank: Rank) -> Factored:
    """Take out each factor that all the products have."""
    indices: list[Index] = []
    factors: list[Factor] = []
    while (shared := _most_shared(x, rank)) and len(shared[1]) == len(x):
        shape, places = shared
        opened = {i: fresh(sort_of(i)) for i in sorted(indices_of([shape])) if i < 0}
        [factor] = renamed([shape], opened)
        rests = []
        for product, weight in x:
            place = places[product]
            new = dict(zip(product[place][1], factor[1], strict=True))
            rests.append((normal(renamed(product[:place] + product[place + 1 :], new)), weight))
        x = Sum.of(rests)
        indices += opened.values()
        factors.append(factor)
    return Factored(indices, factors, x)


def gathered(x: Sum, rank: Rank) -> Iterator[Sum]:
    """Yield parts that add up to `x`. In each but a constant, all the products share a factor."""
    while shared := _most_shared(x, rank):
        yield (part := Sum({product: x.terms[product] for product in shared[1]}))
        x -= part
    if x:
        yield x
