"""Solve linear systems. No solver is trusted: its answer counts only after substitution."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from occproof import limits
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    RationalFunction,
    Scalar,
    common_multiple,
    denominator,
    ring_of,
    total,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.adjugate import by_adjugate
from occproof.linear.elimination import eliminate
from occproof.linear.graph import components
from occproof.linear.refinement import refine
from occproof.linear.vector import Matrix, Quotient, Row, times

Solution = tuple[list[Scalar], Scalar]
Solver = Callable[[Matrix, Sequence[Scalar]], Solution | None]

_SMALL = 48
_FAILED = "no solver's answer passed its check by substitution"


def dense(rows: Matrix, right: Sequence[Scalar]) -> Solution:
    """Solve a rational matrix. A symbolic right side is a combination of unit vectors."""
    size = len(rows)
    if size > limits.DENSE_NODES:
        most = limits.SPARSE_NODES if size > limits.SPARSE_NODES else limits.DENSE_NODES
        raise TooLarge(f"a system has more than the limit of {most} linked unknowns")
    symbolic = [i for i, b in enumerate(right) if isinstance(b, RationalFunction)]
    matrix, columns = fmpq_mat(size, size), fmpq_mat(size, 1 + len(symbolic))
    for i, (row, b) in enumerate(zip(rows, right, strict=True)):
        for j, x in row.items():
            matrix[i, j] = x  # type: ignore[assignment]
        if isinstance(b, fmpq):
            columns[i, 0] = b
    for k, i in enumerate(symbolic, 1):
        columns[i, k] = 1
    above, below = matrix.solve(columns).numer_denom()
    weights = [ONE, *(right[i] for i in symbolic)]
    entries = [
        total(w * fmpq(x) for w, x in zip(weights, row, strict=True)) for row in above.tolist()
    ]
    return entries, fmpq(below)


def by_monomials(rows: Matrix, right: Sequence[Scalar]) -> Solution | None:
    """Solve a rational matrix by `refine`, once for each monomial of a symbolic right side."""
    if all(isinstance(b, fmpq) for b in right):
        return None
    scale = common_multiple(map(denominator, right))
    ring = ring_of([*right, scale])
    columns = defaultdict[Any, list[Scalar]](lambda: [ZERO] * len(rows))
    for i, b in enumerate(right):
        for exponents, coefficient in ring.lift(b * scale)[0].terms():
            columns[exponents][i] = coefficient
    if len(columns) > min(_SMALL, sum(isinstance(b, RationalFunction) for b in right)) + 1:
        return None
    parts = []
    for exponents, column in columns.items():
        if not (found := refine(rows, column)):
            return None
        monomial = ring.scalar(ring.context.from_dict({exponents: 1}))
        parts.append((monomial, Quotient(dict(enumerate(found[0])), found[1])))
    whole = Quotient.combined(parts)
    return [whole.numerators.get(i, ZERO) for i in range(len(rows))], whole.denominator * scale


def _in_lowest_terms(above: list[Scalar], below: Scalar) -> Solution:
    """Cancel the factors that the denominator shares with all the numerators."""
    if isinstance(below, fmpq):
        return above, below
    ring = ring_of([*above, below])
    common = ring.lift(below)[0]
    for x in above:
        if common.is_constant():
            return above, below
        common = common.gcd(ring.lift(x)[0])
    return (
        [ring.scalar(ring.lift(x)[0] / common, ring.lift(x)[1]) for x in above],
        ring.scalar(ring.lift(below)[0] / common),
    )


def _solvers_for(rows: Matrix) -> list[Solver]:
    """Return solvers to try in turn. One that does not suit the system returns None."""
    if all(isinstance(x, fmpq) for row in rows for x in row.values()):
        return [refine, by_monomials, dense] if len(rows) >= _SMALL else [dense]
    return (
        [by_adjugate, eliminate] if _SMALL // 4 <= len(rows) <= limits.DENSE_NODES else [eliminate]
    )


def _proposals(rows: Matrix, right: Sequence[Scalar]) -> Iterator[Solution]:
    """Yield each solver's answer to `rows` · x = `right`, in lowest terms. It is unchecked."""
    for solver in _solvers_for(rows):
        if (found := solver(rows, right)) and found[1] and denominator(found[1]) == 1:
            above, below = _in_lowest_terms(*found)
            if below:
                yield above, below


def solve_square(rows: Matrix, right: Sequence[Scalar]) -> Quotient[int]:
    """Return the x with `rows` · x = `right`, checked, as rational functions in lowest terms.

    Where the matrix is nonsingular, so by Cramer's rule no denominator vanishes there.
    """
    for above, below in _proposals(rows, right):
        if all(
            total(x * above[j] for j, x in row.items()) == b * below
            for row, b in zip(rows, right, strict=True)
        ):
            return Quotient(dict(enumerate(above)), below)
    raise Undecided(_FAILED)


def solve_flow(
    matrix: Matrix, start: Row, blocks: Sequence[Sequence[int]] | None = None
) -> Quotient[int]:
    """Return the x with x = start + x · matrix, checked. The caller knows that there is only one.

    `blocks` are the components in order, or any coarser cut of that order.

    >>> half = fmpq(1, 2)
    >>> x = solve_flow([{1: half}, {0: half}], {0: ONE})
    >>> x[0], x[1]
    (4/3, 2/3)
    """
    trust.cite(Rule.UNIQUE_FLOW)
    found = _block_by_block(matrix, start, components(matrix) if blocks is None else blocks)
    above, below = found.numerators, found.denominator
    inflow = times(above, matrix)
    for i, x in start.items():
        inflow[i] = inflow.get(i, ZERO) + x * below
    if not below or _without_zeros(above) != _without_zeros(inflow):
        raise Undecided(_FAILED)
    return found


def _without_zeros(vector: Row) -> Row:
    return vector if all(vector.values()) else {i: x for i, x in vector.items() if x}


def _block_by_block(matrix: Matrix, start: Row, blocks: Sequence[Sequence[int]]) -> Quotient[int]:
    """Solve x = start + x · matrix by forward substitution over the blocks. It is unchecked."""
    inflow = dict(start)
    loose: dict[int, Scalar] = {}
    solved: list[tuple[Scalar, Quotient[int]]] = []
    for block in blocks:
        if len(block) == 1:
            i = block[0]
            row, x = matrix[i], inflow.get(i, ZERO)
            if not x:
                continue
            loose[i] = x = x / (1 - row[i]) if i in row else x
            for j, y in row.items():
                term = x if y is ONE else x * y
                inflow[j] = inflow[j] + term if j in inflow else term
        elif any(map(inflow.get, block)):
            found = _solved_block(matrix, block, inflow)
            is_short = len(block) < _SMALL and isinstance(found.denominator, fmpq)
            if is_short and len(blocks) > 1:  # A common denominator of many would be long.
                found = Quotient({i: found[i] for i in block})
                loose |= found.numerators
            else:
                solved.append((ONE, found))
            members = set(block)
            leaving = {i: {j: y for j, y in matrix[i].items() if j not in members} for i in block}
            for j, y in times(found.numerators, leaving).items():
                inflow[j] = inflow.get(j, ZERO) + y / found.denominator
    return Quotient.combined([(ONE, Quotient(loose)), *solved]) if solved else Quotient(loose)


def _solved_block(matrix: Matrix, block: Sequence[int], inflow: Row) -> Quotient[int]:
    """Solve x = inflow + x · matrix on some nodes alone."""
    place = {i: k for k, i in enumerate(block)}
    rows: list[dict[int, Scalar]] = [{k: ONE} for k in range(len(block))]
    for k, i in enumerate(block):
        for j, y in matrix[i].items():
            if j in place:
                rows[place[j]][k] = 1 - y if i == j else -y
    right = [inflow.get(i, ZERO) for i in block]
    for above, below in _proposals([*map(_without_zeros, rows)], right):
        return Quotient(dict(zip(block, above, strict=True)), below)
    raise Undecided(_FAILED)
