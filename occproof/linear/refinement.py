"""Solve a sparse rational system with one floating factorisation.

Each round solves for the integer residual in floats, keeps some bits of the answer, and updates the
residual exactly (Wan, 2006). The bits add up to a long binary expansion, from which one continued
fraction finds the denominator. Nothing here is trusted: the caller substitutes the answer.
"""

from collections.abc import Sequence
from math import ceil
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


def _joined(digits: Any, bits: int) -> list[fmpz]:
    """Return, for each column, the number whose signed digits are its entries, highest first."""

    # Digits overlap, so those that lie 64 bits apart are read together, made positive by an offset.
    found = [fmpz(0)] * digits.shape[1]
    for k in range(64 // bits):
        own = digits[::-1][k :: 64 // bits]
        offset = int.from_bytes(_OFFSET.to_bytes(8, "little") * len(own), "little")
        for i, column in enumerate(own.T):
            raw = (column + _OFFSET).astype("<u8").tobytes()
            found[i] += fmpz(int.from_bytes(raw, "little") - offset) << (k * bits)
    return found


def _expansion(
    matrix: Any, factors: Any, right: Sequence[int], bits: int, size: int
) -> tuple[list[fmpz], fmpz, int] | None:
    """Return the solution to `size` bits past the point, and a combination to twice as many."""
    import numpy as np

    lead = ceil(max(abs(b).bit_length() for b in right) / bits)
    raw = b"".join(abs(b).to_bytes(lead * bits // 8, "big") for b in right)
    signs = np.array([1 if b > 0 else -1 for b in right])
    feed = np.frombuffer(raw, f">u{bits // 8}").reshape(len(right), lead).T * signs
    kept = ceil(size / bits)
    digits = np.empty((lead + kept, len(right)), np.int64)
    weights = np.random.default_rng(0).integers(1, 64, len(right)).astype(np.int64)
    bound, residual, sums = 4 * abs(matrix).sum(axis=1).max(), np.zeros(len(right), np.int64), []
    for step in range(lead + 2 * kept):
        new = feed[step] if step < lead else 0
        guess = factors.solve(residual * 2.0**bits + new)
        if not np.abs(guess).max() < 2**52:
            return None
        own = np.rint(guess).astype(np.int64)
        # The products may wrap around, but their difference is small and so is right.
        residual = (residual << bits) + new - matrix @ own
        if np.abs(residual).max() > bound:
            return None
        sums.append((int(weights @ (own >> 26)) << 26) + int(weights @ (own & (2**26 - 1))))
        if step < len(digits):
            digits[step] = own
    combination = fmpz(0)
    for x in sums:
        combination = (combination << bits) + x
    return _joined(digits, bits), combination, kept * bits


def refine(rows: Sequence[Any], right: Sequence[Any]) -> tuple[list[Scalar], Scalar] | None:
    """Return numerators and a denominator, or None if floats cannot cope with the system."""
    import numpy as np
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import splu

    if len(rows) > limits.SPARSE_NODES or not all(isinstance(b, fmpq) for b in right):
        return None
    entries, scaled, scale = [], [], fmpz(1)
    for row, b in zip(rows, right, strict=True):
        multiple = fmpz(1)
        for x in row.values():
            multiple = multiple.lcm(x.q)
        entries += [int((x * multiple).p) for x in row.values()]
        scaled.append(b * multiple)
        scale = scale.lcm(scaled[-1].q)
    if max(map(abs, entries)) > _LARGEST_ENTRY or not any(right):
        return None
    offsets = np.cumsum([0, *map(len, rows)])
    matrix = csr_array(
        (np.array(entries, np.int64), [j for row in rows for j in row], offsets),
        shape=(len(rows),) * 2,
    )
    try:
        factors = splu(matrix.astype(float).tocsc(), permc_spec="MMD_AT_PLUS_A")
    except RuntimeError:
        return None
    size = max(ceil(np.log2(np.abs(factors.U.diagonal())).sum()), 0)  # Of the determinant.
    attempts = (
        _expansion(matrix, factors, [int((b * scale).p) for b in scaled], bits, size + _GUARD)
        for bits in (32, 16, 8)
    )
    if not (found := next(filter(None, attempts), None)):
        return None
    values, combination, point = found
    most = fmpz(1) << (size + 8)
    below, one = _denominator_near(combination, fmpz(1) << (2 * point), most), fmpz(1) << point
    above: list[fmpz] = []
    while values:
        x = values.pop() * below
        # The combination may have cancelled a small factor of the denominator.
        if (missing := _denominator_near(x >> (point - 48), fmpz(1) << 48, fmpz(2**20))) > 1:
            above, below, x = [y * missing for y in above], below * missing, x * missing
        above.append((x + (one >> 1)) >> point)
    return [fmpq(x) for x in reversed(above)], fmpq(below * scale)
