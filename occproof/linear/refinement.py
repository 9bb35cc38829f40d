"""Solve a sparse rational system with one floating factorisation.

Each round solves for the integer residual in floats, keeps some bits of the answer, and updates the
residual exactly (Wan, 2006). The bits add up to a long binary expansion, from which one continued
fraction finds the denominator. Long products are costly, so only some unknowns, the *seeds*, are
read off the expansion, and each other one follows from an equation. Nothing here is trusted: the
caller substitutes the answer.
"""

from collections.abc import Collection, Mapping, Sequence
from heapq import heapify, heappop, heappush
from math import ceil, lcm
from operator import mul
from random import Random
from typing import Any

from flint import fmpq, fmpz

from occproof import limits
from occproof.algebra.scalar import Scalar

_LARGEST_ENTRY = 2**44
_GUARD = 96  # Bits beyond those that the size of the determinant asks for.
_OFFSET = 2**62


def _denominator_near(above: fmpz, below: fmpz, most: fmpz) -> fmpz:
    """Return the last denominator up to `most` among the convergents of a fraction."""
    before, last = fmpz(0), fmpz(1)
    above, below = below, above % below
    while below:
        quotient, rest = divmod(above, below)
        if (following := before + quotient * last) > most:
            break
        above, below, before, last = below, rest, last, following
    return last


def _seeds_and_steps(rows: Sequence[Collection[int]]) -> tuple[list[int], dict[int, int]]:
    """Return few unknowns, and some equations in order, each with the one unknown that it adds.

    >>> _seeds_and_steps([[0, 1], [0, 1, 2], [1, 2]])
    ([1], {0: 0, 1: 2})
    """
    users: list[list[int]] = [[] for _ in rows]
    for i, row in enumerate(rows):
        for j in row:
            users[j].append(i)
    left, is_known = [*map(len, rows)], [False] * len(rows)
    waiting = [*zip(left, range(len(rows)), strict=True)]
    heapify(waiting)
    seeds, steps = [], {}
    while waiting:
        if left[i := heappop(waiting)[1]]:
            unknown = [j for j in rows[i] if not is_known[j]]
            steps[i] = unknown[0]
            seeds += unknown[1:]
            for j in unknown:
                is_known[j] = True
                for other in users[j]:
                    left[other] -= 1
                    if left[other]:
                        heappush(waiting, (left[other], other))
    return seeds, steps


def _joined(digits: Any, bits: int) -> list[fmpz]:
    """Return, for each column, the number whose signed digits are its entries, highest first."""
    import numpy as np

    # Digits overlap, so those 64 bits or more apart are read together, made positive by an offset.
    stride, found = ceil(64 / bits), [fmpz(0)] * digits.shape[1]
    cell = np.dtype({"names": ["digit"], "formats": ["<u8"], "itemsize": stride * bits // 8})
    for k in range(stride):
        own = digits[::-1][k::stride]
        cells = np.zeros(len(own), cell)
        cells["digit"] = _OFFSET
        offset = int.from_bytes(cells.data, "little")
        for i, column in enumerate(own.T):
            cells["digit"] = column + _OFFSET
            found[i] += fmpz(int.from_bytes(cells.data, "little") - offset) << (k * bits)
    return found


def _expansion(
    matrix: Any, factors: Any, right: Sequence[int], seeds: Sequence[int], bits: int, size: int
) -> tuple[list[fmpz], int] | None:
    """Return the seeds' values to at least `size` bits past the point, and that number of bits."""
    import numpy as np

    lead, width = ceil(max(abs(b).bit_length() for b in right) / bits), bits // 8
    raw = b"".join(abs(b).to_bytes(lead * width, "big") for b in right)
    octets = np.frombuffer(raw, np.uint8).reshape(len(right), lead, width)
    signs = np.array([1 if b > 0 else -1 for b in right])
    feed = (octets @ 256 ** np.arange(width - 1, -1, -1, dtype=np.int64)).T * signs
    kept, places = ceil(size / bits), np.array(seeds, np.intp)
    digits = np.empty((lead + kept, len(seeds)), np.int64)
    residual = np.zeros(len(right), np.int64)
    for step in range(lead + kept):
        target = residual * 2.0**bits
        residual <<= bits
        if step < lead:
            target += feed[step]
            residual += feed[step]
        guess = factors.solve(target, "T")
        if not np.abs(guess).max() < 2**56:
            return None
        own = np.rint(guess).astype(np.int64)
        # The products may wrap around, but their difference is small and so is right.
        residual -= matrix @ own
        digits[step] = own[places]
    return _joined(digits, bits), kept * bits


def _fractions(values: Sequence[fmpz], point: int, size: int) -> tuple[list[fmpz], fmpz]:
    """Return the fractions, over a denominator of about `size` bits, with these expansions."""
    weights = Random(0).choices(range(1, 64), k=len(values))
    combination = sum(map(mul, weights, values), fmpz(0))
    below = _denominator_near(combination, fmpz(1) << point, fmpz(1) << (size + 8))
    above: list[fmpz] = []
    kept = size + _GUARD
    for value in values:
        x = (value >> (point - kept)) * below
        # The combination may have cancelled a small factor of the denominator.
        if (missing := _denominator_near(x >> (kept - 48), fmpz(1) << 48, fmpz(2**20))) > 1:
            above, below, x = [y * missing for y in above], below * missing, x * missing
        above.append(((x >> (kept - 1)) + 1) >> 1)
    return above, below


def _in_integers(
    rows: Sequence[Mapping[int, Any]], right: Sequence[Any]
) -> tuple[list[dict[int, int]], list[int], int]:
    """Return a system of integers, and the factor by which its solution is too large."""
    whole, scaled = [], []
    for row, b in zip(rows, right, strict=True):
        multiple = lcm(*[int(x.q) for x in row.values()])
        whole.append({j: int(x * multiple) for j, x in row.items()})
        scaled.append(b * multiple)
    scale = lcm(*[int(b.q) for b in scaled])
    return whole, [int(b * scale) for b in scaled], scale


def refine(rows: Sequence[Any], right: Sequence[Any]) -> tuple[list[Scalar], Scalar] | None:
    """Return numerators and a denominator, or None if floats cannot cope with the system."""
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import splu

    if len(rows) > limits.SPARSE_NODES or not all(isinstance(b, fmpq) for b in right):
        return None
    rows, right, scale = _in_integers(rows, right)
    entries = [x for row in rows for x in row.values()]
    if max(map(abs, entries)) > _LARGEST_ENTRY or not any(right):
        return None
    offsets = np.cumsum([0, *map(len, rows)])
    matrix = csr_array(
        (np.array(entries, np.int64), [j for row in rows for j in row], offsets),
        shape=(len(rows),) * 2,
    )
    try:
        # SuperLU solves with the transpose of what it has factored a quarter more quickly.
        # Pivots on the diagonal keep the factors sparse, and suit the matrix of a chain.
        factors = splu(
            matrix.astype(float).T,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0.001,
            options={"SymmetricMode": True},
        )
    except RuntimeError:
        return None
    size = max(ceil(np.log2(np.abs(factors.U.diagonal())).sum()), 0)  # Of the determinant.
    seeds, steps = _seeds_and_steps(rows)
    attempts = (
        _expansion(matrix, factors, right, seeds, bits, 2 * (size + _GUARD))
        for bits in (48, 40, 32, 16, 8)
    )
    if not (found := next(filter(None, attempts), None)):
        return None
    values, below = _fractions(*found, size)
    above = dict(zip(seeds, map(fmpq, values), strict=True))

    def missing(i: int) -> fmpq:
        """Return what the known terms of an equation lack of its right side."""
        terms = (above[j] * x for j, x in rows[i].items() if j in above)
        return right[i] * below - sum(terms, fmpq(0))

    for i, j in steps.items():
        above[j] = missing(i) / rows[i][j]
    if len(above) < len(rows) or any(missing(i) for i in range(len(rows)) if i not in steps):
        return None
    return [above[j] for j in range(len(rows))], fmpq(below * scale)
