"""Sparse fraction-free elimination (Bareiss) on polynomials, fewest entries first.

Each row is a minor of the system, at the last step that touched it. Untouched rows are not
rescaled at every step, so sparsity is not paid for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import fmpq_mpoly

from occproof.algebra.scalar import (
    Ring,
    Scalar,
    bounded_product,
    common_multiple,
    denominator,
    ring_of,
)
from occproof.linear.vector import Matrix

_RIGHT = -1  # The column of the right-hand side.


@dataclass
class _Row:
    entries: dict[int, fmpq_mpoly]
    divisor: fmpq_mpoly
    """The pivot of the last step that touched this row."""


def _cleared(ring: Ring, rows: Matrix) -> list[_Row]:
    """Return each row times the common denominator of its entries."""
    cleared = []
    for row in rows:
        scale = common_multiple(map(denominator, row.values()))
        entries = {j: ring.lift(x * scale)[0] for j, x in row.items() if x}
        cleared.append(_Row(entries, ring.context.constant(1)))
    return cleared


def _triangular(ring: Ring, rows: Matrix) -> list[tuple[int, dict[int, fmpq_mpoly]]]:
    """Return each pivot's column and row. The last pivot is the determinant, up to a unit."""
    live = dict(enumerate(_cleared(ring, rows)))
    users: dict[int, set[int]] = {j: set() for j in (_RIGHT, *live)}
    for i, row in live.items():
        for j in row.entries:
            users[j].add(i)
    done, last, zero = [], ring.context.constant(1), ring.context.constant(0)
    while live:
        candidates = [
            ((len(row.entries) - 1) * (len(users[j]) - 1), len(x), i, j)
            for i, row in live.items()
            for j, x in row.entries.items()
            if j != _RIGHT
        ]
        if not candidates:
            raise ZeroDivisionError("the system is singular")
        *_, i, column = min(candidates)
        row = live.pop(i)
        top = row.entries
        if row.divisor is not last:
            top = {j: bounded_product(x, last) / row.divisor for j, x in top.items()}
        for j in top:
            users[j].discard(i)
        last = top[column]
        for k in users.pop(column):
            old = live[k].entries
            lead, new = old.pop(column), {}
            for j in old.keys() | top.keys() - {column}:
                x = bounded_product(last, old.get(j, zero)) - bounded_product(
                    lead, top.get(j, zero)
                )
                if x.is_zero():
                    users[j].discard(k)
                else:
                    new[j] = x / live[k].divisor
                    users[j].add(k)
            live[k] = _Row(new, last)
        done.append((column, top))
    return done


def determinant(rows: Matrix) -> Scalar:
    """Return the determinant of a nonsingular matrix, up to its sign and its rows' denominators."""
    ring = ring_of(x for row in rows for x in row.values())
    column, top = _triangular(ring, rows)[-1]
    return ring.scalar(top[column])


def eliminate(rows: Matrix, right: Sequence[Scalar]) -> tuple[list[Scalar], Scalar]:
    """Return the numerators and the denominator of the x with `rows` · x = `right`."""
    scale = common_multiple(map(denominator, right))
    rows = [{**row, _RIGHT: b * scale} for row, b in zip(rows, right, strict=True)]
    ring = ring_of(x for row in rows for x in row.values())
    steps = _triangular(ring, rows)
    column, top = steps[-1]
    below = top[column]
    above = {_RIGHT: -below}
    for column, top in reversed(steps):
        known = (bounded_product(x, above[j]) for j, x in top.items() if j != column)
        above[column] = -sum(known, ring.context.constant(0)) / top[column]
    return [ring.scalar(above[j]) for j in range(len(rows))], ring.scalar(below) * scale
