"""Find a nonnegative combination of products of facts that is positive, and yet is 0.

A linear program in floats chooses the products. Their weights are then solved for exactly.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat

from occproof.certificate.cases import Case
from occproof.certificate.finding.guesses import Fact, bounds, degree, names_in, rational
from occproof.certificate.polynomials import Poly, constant, symbol

_MOST_PRODUCTS = 2500


class _Product(NamedTuple):
    poly: Poly
    factors: tuple[tuple[int | str, int], ...]  # Each with its exponent.
    signs: frozenset[int]


def _products(
    start: _Product, parts: Sequence[_Product], room: dict[str | None, int]
) -> Iterator[_Product]:
    """Yield `start` times each choice of parts that fits the degrees in `room`."""
    left = {x: k - degree(start.poly, x) for x, k in room.items()}
    needs = [[degree(part.poly, x) for x in room] for part in parts]
    queue = [(start, 0, [*left.values()])] if min(left.values()) >= 0 else []
    for own, first, spare in queue:  # The list grows as products are found.
        yield own
        for i in range(first, len(parts) if len(queue) <= _MOST_PRODUCTS else 0):
            if min(rest := [k - j for k, j in zip(spare, needs[i], strict=True)]) >= 0:
                signs = frozenset(s * t for s in own.signs for t in parts[i].signs)
                longer = _Product(own.poly * parts[i].poly, own.factors + parts[i].factors, signs)
                queue.append((longer, i, rest))


def contradiction(case: Case, facts: Sequence[Fact], extra: int) -> Any:
    """Return evidence that the facts cannot all hold, or None.

    The products' degrees pass those of the facts by at most `extra`.
    """
    names = names_in(facts)
    room = {x: max(degree(fact.poly, x) for fact in facts) + extra for x in [None, *names]}
    known = [*facts, *(own for x in names for own in bounds(case, x))]
    single = [_Product(poly, ((name, 1),), frozenset(signs)) for poly, signs, name in known]
    roots = [symbol(x) for x in names if len(case.signs(symbol(x)) - {0}) == 2]
    roots += [symbol(x) - symbol(y) for x, y in combinations(names, 2)]
    squares = [_Product(x * x, ((str(x), 2),), frozenset({0, 1})) for x in roots]
    parts = [own for own in single if len(own.signs - {0}) == 1]
    columns = [*_products(_Product(constant(1), (), frozenset({1})), parts + squares, room)]
    letters = [_Product(symbol(x), ((x, 1),), frozenset({1})) for x in names]
    for own in (own for own in single if own.signs == {0}):
        columns += islice(_products(own, letters, room), _MOST_PRODUCTS)
    if not (weights := _weights(columns)):
        return None
    terms = [
        [[str(c), 1, None], *([name, k, None] for name, k in columns[j].factors)]
        for j, c in weights.items()
    ]
    return {"of": "0", "evidence": {"times": [], "sum": terms}}


def _weights(columns: Sequence[_Product]) -> dict[int, Fraction] | None:
    """Return weights that sum the products to 0, though no term is negative and one is positive."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    sides = [sum(own.signs) for own in columns]
    scales = [max(map(abs, own.poly.values())) for own in columns]
    # The row of the key ("",) makes the weights of the strict terms sum to 1.
    entries = [
        {m: c / scale for m, c in own.poly.items()}
        | ({} if 0 in own.signs else {("",): Fraction(side)})
        for own, side, scale in zip(columns, sides, scales, strict=True)
    ]
    rows = {m: i for i, m in enumerate(sorted({m for own in entries for m in own}))}
    cells = [(float(c), rows[m], j) for j, own in enumerate(entries) for m, c in own.items()]
    data, *places = zip(*cells, strict=True)
    ranges = {1: (0, None), 0: (None, None), -1: (None, 0)}
    solved = linprog(
        sides,
        A_eq=coo_array((data, tuple(places))),
        b_eq=[float(m == ("",)) for m in rows],
        bounds=[ranges[side] for side in sides],
        method="highs-ds",
        options={"maxiter": 5000},
    )
    if not solved.success:
        return None
    used = [j for j, x in enumerate(solved.x) if x]
    table = [[*(entries[j].get(m, 0) for j in used), int(m == ("",))] for m in rows]
    reduced, rank = fmpq_mat([[fmpq(*c.as_integer_ratio()) for c in row] for row in table]).rref()
    weights = {}
    for row in reduced.tolist()[:rank]:
        if (pivot := next(i for i, c in enumerate(row) if c)) == len(used):
            return None
        if row[-1]:
            weights[used[pivot]] = rational(row[-1]) / scales[used[pivot]]
    return weights if all(c * sides[j] >= 0 for j, c in weights.items()) else None
