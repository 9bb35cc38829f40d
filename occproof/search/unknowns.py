"""The numbers that a claim leaves free, as arrays of floats: how to draw, move and simplify them.

A batch of points maps each unknown's key to an array whose first axis counts the points.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from occproof.algebra.interval import Interval

Floats = NDArray[np.float64]
Key = tuple[str, ...]
"""What kind of thing it is, such as "transitions", and then whose."""
Points = dict[Key, Floats]

GRIDS = 1, 2, 3, 4, 5, 10, 20, 50, 100, 1000, 10_000
"""The denominators to which a point is rounded, the simplest first."""

_NEAREST = 1e-3
"""How close a number comes to an end that it may not reach, as a share of its range."""
_SHARES = 0, 0, 1, 1, 1 / 2, 1 / 2, 1 / 3, 2 / 3, 1 / 10, 9 / 10, 9 / 10, 1 / 100, 99 / 100
_VALUES = 0, 0, 0, 0, 1, 1, 1, 1, -1, -1, 2, -2, 1 / 2, 3, 10, -10
_SIMPLEST = 0, 1, 1 / 2, -1, 2, -1 / 2, -2, 1 / 3, 2 / 3, 1 / 4, 3 / 4, 3, 1 / 10, 9 / 10


def _per_point(values: NDArray[Any], like: Floats) -> NDArray[Any]:
    return values.reshape(-1, *[1] * (like.ndim - 1))


def _steps(random: Generator, like: Floats) -> Floats:
    """Return random steps, whose size is anything from 1/1000 to 1 at each point."""
    size: Floats = _per_point(10 ** random.uniform(-3, 0, len(like)), like)
    return size * random.normal(size=like.shape)


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array of numbers in one range. Each is a *cell*."""

    key: Key
    axes: str
    """For each axis, "s" if it runs over the states, "a" over the actions, and otherwise "-"."""
    cells: tuple[int, ...]
    range: Interval
    integer: bool = False
    suggested: Sequence[float] = ()

    @cached_property
    def _ends(self) -> tuple[float, float]:
        side = self.range
        low = -np.inf if side.low is None else float(side.low)
        high = np.inf if side.high is None else float(side.high)
        gap = _NEAREST * min(high - low, 1)
        return low if side.low_closed else low + gap, high if side.high_closed else high - gap

    def _inside(self, x: Floats) -> Floats:
        return np.clip(np.round(x) if self.integer else x, *self._ends)

    @cached_property
    def _pool(self) -> Floats:
        low, high = self.range.low, self.range.high
        if low is not None and high is not None:
            usual = float(low) + float(high - low) * np.array(_SHARES)
        elif low is not None or high is not None:
            end, direction = (low, 1) if high is None else (high, -1)
            usual = float(end or 0) + direction * np.abs(_VALUES)
        else:
            usual = np.array(_VALUES, float)
        return self._inside(np.array([*usual, *self.suggested]))

    def drawn(self, random: Generator, count: int) -> Floats:
        """At each point, take two simple values, and put each cell at one of them or between."""
        share = random.random((count, *self.cells))
        is_corner = _per_point(random.random(count), share) < 0.8
        low, high = (_per_point(random.choice(self._pool, count), share) for _ in range(2))
        corner = np.where(share < 0.5, low, high)
        return self._inside(np.where(is_corner, corner, low + (high - low) * share))

    def moved(self, random: Generator, x: Floats) -> Floats:
        low, high = self._ends
        size = high - low if np.isfinite(high - low) else 1 + np.abs(x)
        step = _steps(random, x) * size
        return self._inside(x + (np.sign(step) * np.ceil(abs(step)) if self.integer else step))

    def rounded(self, x: Floats, grid: int) -> Floats:
        return self._inside(np.round(x * grid) / grid)

    def simplest(self, cell: tuple[int, ...]) -> Iterator[Floats]:
        low, high = self._ends
        own = (x for x in _SIMPLEST if low <= x <= high and not (self.integer and x % 1))
        return (np.array(x, float) for x in own)


@dataclass(frozen=True, eq=False)
class Distributions:
    """An array whose last axis holds distributions. Each of those is a *cell*."""

    key: Key
    axes: str
    allowed: NDArray[np.bool_]
    """The entries that may be positive."""
    deterministic: bool = False

    @property
    def cells(self) -> tuple[int, ...]:
        return self.allowed.shape[:-1]

    def _inside(self, weights: Floats) -> Floats:
        weights = np.maximum(weights, 0) * self.allowed
        if self.deterministic:
            weights = np.eye(weights.shape[-1])[np.argmax(weights + self.allowed, -1)]
        weights = np.where(weights.any(-1, keepdims=True), weights, self.allowed)
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    def drawn(self, random: Generator, count: int) -> Floats:
        """Put each cell at a corner, or share it between two corners, or among all."""
        shape = count, *self.allowed.shape
        first, second = (
            np.eye(shape[-1])[np.argmax(random.random(shape) + self.allowed, -1)] for _ in range(2)
        )
        share = random.choice([1 / 2, 1 / 2, 1 / 10, 1 / 3], (*shape[:-1], 1))
        kind = random.random((*shape[:-1], 1)) * _per_point(random.uniform(0.4, 1.3, count), first)
        shared = np.where(kind < 0.9, first + share * (second - first), random.random(shape))
        return self._inside(np.where(kind < 0.5, first, shared))

    def moved(self, random: Generator, x: Floats) -> Floats:
        return self._inside(x + _steps(random, x) * (random.random(x.shape) < 0.6))

    def rounded(self, x: Floats, grid: int) -> Floats:
        return np.diff(np.round(np.cumsum(x, -1) * grid), prepend=0) / grid

    def simplest(self, cell: tuple[int, ...]) -> Iterator[Floats]:
        yield from np.eye(self.allowed.shape[-1])[self.allowed[cell]]


Unknown = Numbers | Distributions


def alike(unknown: Unknown, unknowns: Sequence[Unknown]) -> list[Key]:
    """Return the earlier unknowns of its kind, such as the first MDP's table for a variant's."""

    def kind(x: Unknown) -> object:
        return x.key[0], x.axes, isinstance(x, Distributions) and x.deterministic

    earlier = unknowns[: unknowns.index(unknown)] if unknown.axes else []
    return [x.key for x in earlier if kind(x) == kind(unknown)]


def _some_cells(
    random: Generator, unknown: Unknown, chance: Floats, old: Floats, new: Floats
) -> Floats:
    """Return `old`, with each cell taken from `new` with its point's chance."""
    draws = random.random((len(old), *unknown.cells))
    taken = draws < _per_point(chance, draws)
    return np.where(taken.reshape(taken.shape + (1,) * (old.ndim - taken.ndim)), new, old)


def drawn(random: Generator, unknowns: Sequence[Unknown], count: int) -> Points:
    """Draw points, mostly corners. Many claims fail only where two policies or MDPs are close."""
    points: Points = {}
    for unknown in unknowns:
        x = unknown.drawn(random, count)
        for key in alike(unknown, unknowns):
            x = _some_cells(random, unknown, random.choice([0, 0, 0, 0.6], count), x, points[key])
        points[unknown.key] = x
    return points


def moved(
    random: Generator, unknowns: Sequence[Unknown], points: Points, corners: Points
) -> Points:
    """Change a few cells of each point: by a step, to a corner's, or towards a like unknown's."""
    count = size_of(points)
    cells = sum(prod(x.cells) for x in unknowns)
    chance = np.array([1, 1, 2, 4, cells])[random.integers(5, size=count)] / cells
    kind, partner = random.random(count), random.integers(size_of(corners), size=count)
    result = {}
    for unknown in unknowns:
        old = points[unknown.key]
        new, own = corners[unknown.key][partner], _per_point(kind, old)
        if not (isinstance(unknown, Distributions) and unknown.deterministic):
            new = np.where(own < 0.3, new, unknown.moved(random, old))
            for key in alike(unknown, unknowns):
                share = np.where(own > 0.92, 1, 1 / 2)
                is_towards = (own > 0.75) & _per_point(random.random(count) < 0.5, old)
                new = np.where(is_towards, old + share * (points[key] - old), new)
        result[unknown.key] = _some_cells(random, unknown, chance, old, new)
    return result


def size_of(points: Points) -> int:
    return len(next(iter(points.values()))) if points else 1


def taken(points: Points, places: Sequence[int] | NDArray[np.intp]) -> Points:
    return {key: x[places] for key, x in points.items()}


def joined(batches: Sequence[Points]) -> Points:
    return {key: np.concatenate([x[key] for x in batches]) for key in batches[0]}


def without(unknowns: Sequence[Unknown], points: Points, axis: str, place: int) -> Points:
    """Return the points without one state or action. `unknowns` are those of the smaller MDP."""
    result = {}
    for unknown in unknowns:
        x = points[unknown.key]
        for i, own in enumerate(unknown.axes, 1):
            x = np.delete(x, place, i) if own == axis else x
        result[unknown.key] = unknown._inside(x)
    return result
