"""Large vectors and matrices that have few distinct entries, as arrays of indices into a table.

NumPy moves the indices about. Exact arithmetic is done once for each distinct entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


def indices(numbers: Iterable[int]) -> Indices:
    return np.fromiter(numbers, np.int64)


def offsets_of(lengths: Indices) -> Indices:
    """Return where each of some consecutive runs starts, and where the last one stops."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def owners(offsets: Indices) -> Indices:
    """Return the run of each place.

    >>> owners(indices([0, 2, 2, 3])).tolist()
    [0, 0, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def runs(starts: Indices, lengths: Indices) -> Indices:
    """Return some ranges, one after the other.

    >>> runs(indices([5, 0]), indices([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def distinct(columns: Iterable[NDArray[Any]], length: int) -> tuple[Indices, Indices]:
    """Return the first place of each distinct row of a table, and for each row, which it is.

    >>> firsts, kinds = distinct([indices([7, 7, 7]), indices([-1, 4, -1])], 3)
    >>> firsts.tolist(), kinds.tolist()
    ([0, 1], [0, 1, 0])
    """
    keys, count = np.zeros(length, np.int64), 1
    for column in columns if length else ():
        if column.dtype.kind not in "bi" or int(column.max()) - int(column.min()) > length:
            column = np.unique(column, return_inverse=True)[1]
        digits = column.astype(np.int64) - int(column.min())
        base = int(digits.max()) + 1
        if count * base > 2**62:
            keys, count = np.unique(keys, return_inverse=True)[1], length
        keys, count = keys * base + digits, count * base
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, kinds


@dataclass(frozen=True, eq=False)
class Coded(Generic[T]):
    """The vector whose entry i is `table[codes[i]]`."""

    codes: Indices
    table: Sequence[T]

    @staticmethod
    def of(entries: Iterable[U]) -> Coded[U]:
        """Entries share a code if they are one object: a rational is slow to hash."""
        entries = [*entries]
        firsts, codes = distinct([indices(map(id, entries))], len(entries))
        order = np.argsort(firsts)
        return Coded(np.argsort(order)[codes], [entries[i] for i in firsts[order].tolist()])

    def __getitem__(self, places: Indices | Mask) -> Coded[T]:
        return Coded(self.codes[places], self.table)

    def listed(self) -> list[T]:
        return [*map(self.table.__getitem__, self.codes.tolist())]

    def mapped(self, function: Callable[[T], U]) -> Coded[U]:
        """Apply a function, once to each code that occurs."""
        occurs = np.bincount(self.codes, minlength=len(self.table)) > 0
        table = [function(self.table[code]) for code in np.flatnonzero(occurs).tolist()]
        return Coded((np.cumsum(occurs) - 1)[self.codes], table)

    def combined(self, other: Coded[U], function: Callable[[T, U], V]) -> Coded[V]:
        """Apply a function to the entries of two vectors, once for each two codes that meet."""
        firsts, kinds = distinct([self.codes, other.codes], len(self.codes))
        return Coded(kinds, [*map(function, self[firsts].listed(), other[firsts].listed())])

    def nonzero(self) -> Mask:
        return np.fromiter(map(bool, self.table), bool)[self.codes]

    def grouped(self, offsets: Indices) -> Coded[tuple[T, ...]]:
        """Return the vector of consecutive runs of this one. Most have a single entry."""
        raw, found = self.codes.astype(np.int64).tobytes(), dict[bytes, int]()
        is_single, codes = np.diff(offsets) == 1, np.empty(len(offsets) - 1, np.int64)
        starts, stops = (8 * offsets[:-1][~is_single]), (8 * offsets[1:][~is_single])
        spans = zip(starts.tolist(), stops.tolist(), strict=True)
        codes[~is_single] = [found.setdefault(raw[a:b], len(found)) for a, b in spans]
        codes[is_single] = len(found) + self.codes[offsets[:-1][is_single]]
        table = [tuple(self.table[code] for code in memoryview(key).cast("q")) for key in found]
        return Coded(codes, [*table, *((x,) for x in self.table)])


@dataclass(frozen=True, eq=False)
class Sparse(Generic[T]):
    """A matrix. Row i has the `columns` and `entries` from `offsets[i]` up to `offsets[i + 1]`."""

    offsets: Indices
    columns: Indices
    entries: Coded[T]

    @property
    def owners(self) -> Indices:
        """The row of each entry."""
        return owners(self.offsets)

    def __getitem__(self, rows: Indices) -> Sparse[T]:
        lengths = np.diff(self.offsets)[rows]
        places = runs(self.offsets[rows], lengths)
        return Sparse(offsets_of(lengths), self.columns[places], self.entries[places])

    def where(self, is_kept: Mask) -> Sparse[T]:
        """Return the matrix with only some of its entries."""
        offsets = offsets_of(is_kept.astype(np.int64))[self.offsets]
        return Sparse(offsets, self.columns[is_kept], self.entries[is_kept])

    def mapped(self, function: Callable[[T], U]) -> Sparse[U]:
        """Apply a function to the entries, and drop those that become 0."""
        entries = self.entries.mapped(function)
        return Sparse(self.offsets, self.columns, entries).where(entries.nonzero())

    def renumbered(self, numbers: Indices) -> Sparse[T]:
        """Return the matrix with column j moved to `numbers[j]`, or dropped if that is -1."""
        columns = numbers[self.columns]
        return Sparse(self.offsets, columns, self.entries).where(columns >= 0)

    def rows(self) -> list[dict[int, T]]:
        """Return each row as a dictionary. No column may be in a row twice."""
        found: list[dict[int, T]] = [{} for _ in range(len(self.offsets) - 1)]
        entries = self.owners.tolist(), self.columns.tolist(), self.entries.listed()
        for i, j, x in zip(*entries, strict=True):
            found[i][j] = x
        return found


def numbering(members: Indices, size: int) -> Indices:
    """Return the place of each number below `size` among some members, or else -1."""
    numbers = np.full(size, -1, np.int64)
    numbers[members] = np.arange(len(members))
    return numbers


def reached(size: int, tails: Indices, heads: Indices, sources: Indices) -> Indices:
    """Return the nodes that paths from some distinct sources reach: those first, then by distance.

    Edge e goes from `tails[e]` to `heads[e]`.

    >>> reached(4, indices([2, 0, 3]), indices([0, 1, 2]), indices([2])).tolist()
    [2, 0, 1]
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    # One more node leads to the sources. Each node's edges keep their order.
    offsets = offsets_of(np.append(np.bincount(tails, minlength=size), len(sources)))
    targets = np.append(heads[np.argsort(tails, kind="stable")], sources)
    edges = np.ones(len(targets)), targets.astype(np.int32), offsets.astype(np.int32)
    graph = csr_array(edges, shape=(size + 1,) * 2)
    order: Indices = breadth_first_order(graph, size, return_predecessors=False)[1:]
    is_found = numbering(order, size) >= 0
    assert (order[: len(sources)] == sources).all() and is_found[heads[is_found[tails]]].all()
    return order.astype(np.int64)
