"""Look for a point with a wanted score: at corners, then by descent. Then make it simple."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from occproof.search.judges import Judge
from occproof.search.unknowns import (
    GRIDS,
    Floats,
    Points,
    Unknown,
    alike,
    drawn,
    joined,
    moved,
    taken,
)

Wanted = Callable[[Floats], NDArray[np.bool_]]

_RESTART = 12
"""After this many steps, the worse half of those with one focus start again from the better."""
_FOCI = 7
_PASSES = 3


def explored(
    judge: Judge, random: Generator, draws: int, climbers: int, steps: int
) -> Iterator[tuple[Points, Floats]]:
    """Yield batches of points with their scores: corners first, and then descents from the best."""
    unknowns, batches, scored = judge.instances.unknowns, [], []
    if not unknowns:
        yield {}, judge.scores({})
        return
    for count in [draws] if judge.is_quick else [1] * draws:
        batches.append(drawn(random, unknowns, count))
        scored.append(judge.scores(batches[-1]))
        yield batches[-1], scored[-1]
    if not steps:
        return
    # The best corners are often ties, so some others go along.
    order = np.argsort(-np.concatenate(scored), kind="stable")
    chosen = [*order[: (climbers + 1) // 2], *random.choice(order, climbers // 2)]
    corners = joined(batches)
    points, focus = taken(corners, chosen), random.integers(0, _FOCI, len(chosen))
    scores = judge.scores(points, focus)
    for step in range(1, steps + 1):
        others = moved(random, unknowns, points, corners)
        yield others, (found := judge.scores(others, focus))
        places = np.arange(len(scores)) + np.where(found >= scores, len(scores), 0)
        points, scores = taken(joined([points, others]), places), np.maximum(found, scores)
        if step % _RESTART == 0:
            places = np.arange(len(scores))
            for own in range(_FOCI):
                group = np.flatnonzero(focus == own)
                ranked, half = group[np.argsort(-scores[group])], len(group) // 2
                places[ranked[len(group) - half :]] = ranked[:half]
            points, scores = taken(points, places), scores[places]


def first_wanted(judge: Judge, wanted: Wanted, candidates: Iterable[Points]) -> Points | None:
    if not judge.is_quick:
        return next((x for x in candidates if wanted(judge.scores(x))[0]), None)
    if not (listed := list(candidates)):
        return None
    hits = np.flatnonzero(wanted(judge.scores(joined(listed))))
    return listed[hits[0]] if len(hits) else None


def simplified(judge: Judge, wanted: Wanted, point: Points) -> Points:
    """Round a point, and then make each of its cells as simple as can be, one after another."""
    unknowns = judge.instances.unknowns
    rounded = ({x.key: x.rounded(point[x.key], grid) for x in unknowns} for grid in GRIDS)
    point = first_wanted(judge, wanted, rounded) or point
    for _ in range(_PASSES):
        before = point
        for unknown in unknowns:
            others = [point[key] for key in alike(unknown, unknowns)]
            point = _replaced(judge, wanted, point, unknown, (), _wholes(unknown, point, others))
        for unknown in unknowns:
            for cell in np.ndindex(unknown.cells):
                old = point[unknown.key][0, *cell]
                values = [
                    *(point[key][0, *cell] for key in alike(unknown, unknowns)),
                    *unknown.simplest(cell),
                    *(unknown.rounded(old, grid) for grid in GRIDS),
                ]
                point = _replaced(judge, wanted, point, unknown, cell, values)
        if point is before:
            break
    return point


def _wholes(unknown: Unknown, point: Points, others: list[Floats]) -> list[Floats]:
    """Return simple values for a whole unknown: a like one's, or the simplest in every cell."""
    simplest = np.zeros_like(point[unknown.key][0])
    for cell in np.ndindex(unknown.cells):
        simplest[cell] = next(unknown.simplest(cell), point[unknown.key][0, *cell])
    return [*(x[0] for x in others), simplest]


def _replaced(
    judge: Judge,
    wanted: Wanted,
    point: Points,
    unknown: Unknown,
    cell: tuple[int, ...],
    values: Iterable[Floats],
) -> Points:
    """Return the point with the first of `values` that serves, unless it has an earlier one."""

    def candidates() -> Iterator[Points]:
        tried: list[Floats] = []
        for value in values:
            if np.allclose(value, point[unknown.key][0, *cell], rtol=0, atol=1e-12):
                return
            if not any(np.array_equal(value, x) for x in tried):
                tried.append(value)
                table = point[unknown.key].copy()
                table[0, *cell] = value
                yield {**point, unknown.key: table}

    return first_wanted(judge, wanted, candidates()) or point
