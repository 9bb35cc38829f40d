"""Simple points of a box, the simplest first."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeVar

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval
from occproof.algebra.scalar import ONE, ZERO, Scalar

T = TypeVar("T")

_SHARES = [fmpq(*q) for q in [(1, 3), (2, 3), (1, 4), (3, 4), (1, 10), (9, 10)]]
_SHARES += [share for k in (2, 3, 6) for share in (fmpq(1, 10**k), 1 - fmpq(1, 10**k))]
_DISTANCES = [fmpq(*q) for q in [(2, 1), (1, 2), (3, 1), (10, 1), (1, 10), (1000, 1), (1, 1000)]]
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

    room = [sum(len(values) - 1 for values in lists[i:]) for i in range(len(lists) + 1)]
    for budget in range(room[0] + 1):
        yield from summing_to(budget, 0)


def grid(
    box: Mapping[Parameter, Interval], varied: Sequence[Parameter]
) -> Iterator[dict[Parameter, Scalar]]:
    """Yield values of the `varied` parameters: middles and ends, then ever less simple ones."""
    for values in _diagonally([_candidates(p, box[p]) for p in varied]):
        yield dict(zip(varied, values, strict=True))
