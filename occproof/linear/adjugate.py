"""Solve (I - g M) x = b, for a rational M and one symbol g.

With det(I - g M) = Σ c(k) g^k, the numerators are Σ v(k) g^k, where v(k) = M v(k - 1) + c(k) b.
"""

from collections.abc import Sequence

from flint import fmpq, fmpz, fmpz_mat

from occproof.algebra.scalar import ONE, ZERO, RationalFunction, Scalar, ring_of, total
from occproof.linear.vector import Matrix


def _pencil(rows: Matrix) -> list[dict[int, fmpq]] | None:
    """Return M, if the rows are I - g M."""
    found: list[dict[int, fmpq]] = []
    for i, row in enumerate(rows):
        found.append({})
        for j, x in {i: ZERO, **row}.items():
            rest = 1 - x if i == j else -x
            if (
                isinstance(rest, RationalFunction)
                and rest.den.is_one()
                and rest.num.monoms() == [(1,)]
            ):
                found[-1][j] = rest.num.leading_coefficient()
            elif rest:
                return None
    return found


def by_adjugate(rows: Matrix, right: Sequence[Scalar]) -> tuple[list[Scalar], Scalar] | None:
    """Return numerators and a denominator, unchecked, or None if the system does not suit."""
    ring, size = ring_of(x for row in rows for x in row.values()), len(rows)
    if len(ring.atoms) != 1 or (pencil := _pencil(rows)) is None:
        return None
    scale = fmpz(1)
    for x in {x for row in pencil for x in row.values()}:
        scale = scale.lcm(x.q)
    whole = [[(j, (x * scale).p) for j, x in row.items()] for row in pencil]
    dense = fmpz_mat(size, size)
    for i, own in enumerate(whole):
        for j, entry in own:
            dense[i, j] = entry
    c = dense.charpoly().coeffs()[::-1]
    powers = [scale ** (size - k) for k in range(size + 1)]

    def polynomial(parts: Sequence[fmpz]) -> Scalar:
        terms: dict[tuple[int, ...], fmpq] = {
            (k,): fmpq(x * power)
            for k, (x, power) in enumerate(zip(parts, powers, strict=False))
            if x
        }
        return ring.scalar(ring.context.from_dict(terms))

    def numerators(b: Sequence[fmpz]) -> list[Scalar]:
        vectors = [list(b)]
        for k in range(1, size):
            v = vectors[-1]
            vectors.append(
                [sum([x * v[j] for j, x in own], c[k] * y) for own, y in zip(whole, b, strict=True)]
            )
        return [*map(polynomial, zip(*vectors, strict=True))]

    # The right side is a combination of integer vectors: its constants, and a unit for each symbol.
    below = fmpz(1)
    for b in right:
        below = below.lcm(b.q) if isinstance(b, fmpq) else below
    parts: list[tuple[Scalar, list[fmpz]]] = [
        (ONE / below, [(b * below).p if isinstance(b, fmpq) else fmpz(0) for b in right])
    ]
    parts += [
        (b, [fmpz(1 if i == j else 0) for j in range(size)])
        for i, b in enumerate(right)
        if isinstance(b, RationalFunction)
    ]
    if len(parts) > 1 + max(2, size // 8) or any(
        isinstance(b, RationalFunction) and not b.den.is_one() for b in right
    ):
        return None
    columns = [[weight * x for x in numerators(b)] for weight, b in parts if any(b)]
    return [total(column[i] for column in columns) for i in range(size)], polynomial(c)
