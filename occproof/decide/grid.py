"""Simple points of a box, the simplest first."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice
from typing import TypeVar

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval, sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    Scalar,
    atoms_of,
    denominator,
    numerator,
    substitute,
)
from occproof.decide.signs import Condition

T = TypeVar("T")

_SHARES = [fmpq(*q) for q in [(1, 3), (2, 3), (1, 4), (3, 4), (1, 10), (9, 10)]]
_SHARES += [share for k in (2, 3, 6) for share in (fmpq(1, 10**k), 1 - fmpq(1, 10**k))]
_DISTANCES = [fmpq(*q) for q in [(2, 1), (1, 2), (3, 1), (10, 1), (1, 10), (1000, 1), (1, 1000)]]
_COUNTS_TRIED, _COUNTS_KEPT = 300, 12
_COUNTS = [*range(101), *(2**k + r for k in range(7, 19) for r in (0, 1))]


@lru_cache(maxsize=1024)
def _candidates(parameter: Parameter, side: Interval) -> list[fmpq]:
    """Return values in the interval, the simplest first."""
    low, high = side.low, side.high
    if low is not None and high is not None and not parameter.integer:
        values = [(low + high) / 2, low, high, *(low + (high - low) * s for s in _SHARES)]
    else:
        steps = [*map(fmpq, _COUNTS)] if parameter.integer else [ONE, ZERO, *_DISTANCES]
        if low is not None:
            values = [low + step for step in steps]
            values.insert(min(4, len(values)), low if high is None else high)
        elif high is not None:
            values = [high - step for step in steps]
        else:
            values = [signed for step in steps for signed in (step, -step)]
    return [value for value in dict.fromkeys(values) if value in side]


def _diagonally(lists: Sequence[Sequence[T]]) -> Iterator[tuple[T, ...]]:
    """Yield the product of the lists, in order of the sum of the positions."""

    def summing_to(budget: int, i: int) -> Iterator[tuple[T, ...]]:
        if i == len(lists):
            yield ()
            return
        for position in range(max(0, budget - room[i + 1]), min(budget, len(lists[i]) - 1) + 1):
            for rest in summing_to(budget - position, i + 1):
                yield lists[i][position], *rest

    room = [*accumulate((len(values) - 1 for values in reversed(lists)), initial=0)][::-1]
    for budget in range(room[0] + 1):
        yield from summing_to(budget, 0)


def grid(
    box: Mapping[Parameter, Interval], varied: Sequence[Parameter]
) -> Iterator[dict[Parameter, Scalar]]:
    """Yield values of the `varied` parameters: middles and ends, then ever less simple ones."""
    for values in _diagonally([_candidates(p, box[p]) for p in varied]):
        yield dict(zip(varied, values, strict=True))


def grid_within(
    box: Mapping[Parameter, Interval], constraints: Sequence[Condition]
) -> Iterator[dict[Parameter, Scalar]]:
    """Yield values of all parameters that meet the constraints which are polynomials in integers.

    Such as 1 < k < N - 1, these leave out all the simplest points of a box.
    """
    counting = [
        (x, signs)
        for x, signs in constraints
        if all(atom in box and isinstance(atom, Parameter) and atom.integer for atom in atoms_of(x))
    ]
    counters = [p for p in box if any(p in atoms_of(x) for x, _ in counting)]
    if not counters:
        yield from grid(box, list(box))
        return

    def is_allowed(values: Mapping[Parameter, Scalar]) -> bool:
        images: dict[Atom, Scalar] = dict(values.items())
        found = ((substitute(numerator(x) * denominator(x), images), own) for x, own in counting)
        return all(isinstance(x, fmpq) and sign(x) in signs for x, signs in found)

    allowed = filter(is_allowed, islice(grid(box, counters), _COUNTS_TRIED))
    others: list[list[dict[Parameter, Scalar]]] = [
        [{p: x} for x in _candidates(p, box[p])] for p in box if p not in counters
    ]
    first = [*islice(allowed, _COUNTS_KEPT)]
    for parts in _diagonally([first, *others]):
        yield {p: x for part in parts for p, x in part.items()}
