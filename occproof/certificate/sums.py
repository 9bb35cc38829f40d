"""Sums of products of indexed symbols, such as Σ μ(s) π(a | s) V(s), and statements about them.

An index is an integer, even for a state and odd for an action. A negative one is summed over in
its product. Both ranges are finite and not empty. Two sums with one normal form are equal.

A statement is (relation, sum), which compares the sum with 0 by ==, >= or >; or ("and" or "or",
parts); or ("all" or "any", index, body).
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, groupby, islice, permutations, product
from typing import Any

from .polynomials import ONE, ZERO, Ratio, total
from .rules import LARGEST, require, spend

Factor = tuple[str, tuple[int, ...]]
Product = tuple[Factor, ...]
Statement = tuple[Any, ...]

SAME = ("same_state", "same_action")  # δ(i, j): 1 if the two are equal, and otherwise 0.
SIZE = ("states", "actions")  # How many there are.
TRUE, FALSE = ("and", ()), ("or", ())
APART = 1000  # Summed indices lie above -APART, and those from `fresh` above APART.
_FACTORS, _ORDERS, _counter = 40, 720, count(APART)


def fresh(sort: int) -> int:
    """Return an unused index of the same sort as this one."""
    return 2 * next(_counter) + sort % 2


def _moved(factors: Iterable[Factor], new: Mapping[int, int]) -> list[Factor]:
    return [(name, tuple(new.get(i, i) for i in at)) for name, at in factors]


def _sized(factors: list[Factor], summed: Iterable[int]) -> list[Factor]:
    """A sum over an index that does not occur is a multiple."""
    return factors + [(SIZE[i % 2], ()) for i in summed if all(i not in at for _, at in factors)]


def normal(factors: list[Factor]) -> Product:
    """Use δ(i, i) = 1, Σ δ(i, j) f(j) = f(i) and δ(i, j) f(j) = δ(i, j) f(i). Then take the least
    way to order the factors and to number the summed indices.
    """
    require(len(factors) <= _FACTORS, "size", f"a product has over {_FACTORS} factors")
    kept: list[Factor] = []
    while delta := next((x for x in factors if x[0] in SAME), None):
        factors.remove(delta)
        low, high = sorted(delta[1])
        if low < 0:
            factors = _sized(_moved(factors, {low: high}), [high] if high < 0 else [])
        elif low != high:
            factors = _moved(factors, {high: low})
            kept = [*_moved(kept, {high: low}), (delta[0], (low, high))]

    def shape(factor: Factor) -> Any:
        return factor[0], [max(i, -1) for i in factor[1]]

    def numbered(order: list[Factor]) -> Product:
        spend(10 + 3 * len(order))
        summed = dict.fromkeys(i for _, at in order for i in at if i < 0)
        require(2 * len(summed) < APART, "size", "a product has too many indices")
        return tuple(_moved(order, {i: i % 2 - 2 * k - 2 for k, i in enumerate(summed)}))

    alike = (list(x) for _, x in groupby(sorted(factors + kept, key=shape), key=shape))
    orders = product(*(dict.fromkeys(islice(permutations(x), _ORDERS)) for x in alike))
    return min(numbered([*chain(*order)]) for order in islice(orders, _ORDERS))


class Sum(dict[Product, Ratio]):
    """The coefficient of each product. It is never changed once it is made."""

    @staticmethod
    def of(terms: Iterable[tuple[Product, Ratio]]) -> Sum:
        alike: dict[Product, list[Ratio]] = {}
        for factors, x in terms:
            spend(2)
            alike.setdefault(factors, []).append(x)
        return Sum({k: x for k, xs in alike.items() if (x := total(xs) if xs[1:] else xs[0])})

    def __add__(self, other: Sum) -> Sum:
        return added([self, other])

    def __neg__(self) -> Sum:
        return Sum({factors: ZERO - x for factors, x in self.items()})

    def __sub__(self, other: Sum) -> Sum:
        return self + -other

    def __mul__(self, other: Sum) -> Sum:
        require(len(self) * len(other) <= LARGEST, "size", f"a sum has over {LARGEST} products")
        apart = [
            (_moved(q, {i: i - APART for _, at in q for i in at if i < 0}), y)
            for q, y in other.items()
        ]
        return Sum.of((normal([*p, *q]), x * y) for p, x in self.items() for q, y in apart)

    def summed(self, indices: Iterable[int]) -> Sum:
        new = {i: i % 2 - APART - 2 * k for k, i in enumerate(indices)}
        require(2 * len(new) < APART, "size", "a sum has too many indices")
        return Sum.of((normal(_sized(_moved(p, new), new.values())), x) for p, x in self.items())

    def renamed(self, new: Mapping[int, int]) -> Sum:
        return Sum.of((normal(_moved(p, new)), x) for p, x in self.items())

    def value(self) -> Ratio | None:
        return None if any(self) else self.get((), ZERO)

    def __repr__(self) -> str:
        return repr(sorted((p, str(x.num), str(x.den)) for p, x in self.items()))


def scalar(x: Ratio) -> Sum:
    return Sum.of([((), x)])


def atom(name: str, *at: int) -> Sum:
    return Sum({normal([(name, at)]): ONE})


def added(parts: Iterable[Sum]) -> Sum:
    return Sum.of(term for x in parts for term in x.items())


NIL, UNIT = scalar(ZERO), scalar(ONE)


def signs_in(x: Statement) -> list[Statement]:
    spend(2)
    if x[0] in ("all", "any"):
        return signs_in(x[2])
    return [y for part in x[1] for y in signs_in(part)] if x[0] in ("and", "or") else [x]


def symbols_in(x: Statement) -> set[str]:
    return {name for _, y in signs_in(x) for factors in y for name, _ in factors}


def free(x: Statement) -> set[int]:
    spend(2)
    if x[0] in ("all", "any"):
        return free(x[2]) - {x[1]}
    if x[0] in ("and", "or"):
        return {i for part in x[1] for i in free(part)}
    return {i for factors in x[1] for _, at in factors for i in at if i >= 0}


def renamed(x: Statement, new: Mapping[int, int]) -> Statement:
    spend(2)
    if x[0] in ("all", "any"):  # A new bound index captures nothing.
        return x[0], (i := fresh(x[1])), renamed(x[2], {**new, x[1]: i})
    return x[0], tuple(renamed(y, new) for y in x[1]) if x[0] in ("and", "or") else x[1].renamed(
        new
    )


def negation(x: Statement) -> Statement:
    spend(2)
    if x[0] == "==":
        return "or", ((">", x[1]), (">", -x[1]))
    head = {"all": "any", "any": "all", "and": "or", "or": "and", ">": ">=", ">=": ">"}[x[0]]
    if head in ("all", "any"):
        return head, x[1], negation(x[2])
    return head, tuple(map(negation, x[1])) if head in ("and", "or") else -x[1]


def joined(head: str, parts: Iterable[Statement]) -> Statement:
    flat = tuple(y for x in parts for y in (x[1] if x[0] == head else [x]))
    settling = FALSE if head == "and" else TRUE
    return settling if settling in flat else flat[0] if len(flat) == 1 else (head, flat)


def implies(condition: Statement, conclusion: Statement) -> Statement:
    return joined("or", [negation(condition), conclusion])


def bound(head: str, indices: Sequence[int], body: Statement) -> Statement:
    for i in reversed(indices):
        body = (head, i, body) if i in free(body) else body
    return body
