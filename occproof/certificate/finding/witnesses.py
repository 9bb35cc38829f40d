"""Find the witnesses of occupancies: solutions, and the polynomials of series."""

from typing import Any

from flint import fmpq

from occproof.algebra.scalar import (
    ONE,
    Scalar,
    common_multiple,
    denominator,
    total,
)
from occproof.certificate.finding.scalars import as_scalar, spelt
from occproof.certificate.occupancies import Replay
from occproof.certificate.polynomials import Poly, Vector, cleared, constant
from occproof.certificate.rules import LARGEST, Unsure, require
from occproof.linear.graph import closed_classes
from occproof.linear.polynomials import monic_factors
from occproof.linear.series import annihilator
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Matrix, times, transposed


class NeedsResidues(Exception):
    """A parameter, and the period by which its values must be told apart."""


def _vector(vector: Vector) -> dict[int, Scalar]:
    return {i: as_scalar(x) for i, x in vector.items()}


def solution(
    replay: Replay, moves: list[Vector], plays: list[Vector], entry: Vector
) -> dict[str, Any]:
    """Return the solution of x = entry + x · moves, over one denominator.

    With no discount, also a node of each closed class, and for each node a rank that falls
    along some move, until the end or such a class is reached.
    """
    graph: dict[str, Any] = {}
    trapped: set[int] = set()
    if replay.undiscounted:
        ends = {
            i for i, own in enumerate(plays) if any("end" in replay.moves(pair) for pair in own)
        }
        classes = closed_classes(moves, ends)
        trapped = trapped.union(*classes)
        distance, sources = (
            dict.fromkeys(ends | trapped, 0),
            transposed([dict.fromkeys(row, ONE) for row in moves]),
        )
        for j in (queue := [*distance]):  # The list grows as nodes are found.
            nearer = [i for i in sources[j] if i not in distance]
            distance |= dict.fromkeys(nearer, distance[j] + 1)
            queue += nearer
        graph = {
            "closed": [own[0] for own in classes],
            "distance": [distance[i] for i in range(len(moves))],
        }
    return graph | linear([{} if i in trapped else row for i, row in enumerate(moves)], entry)


def linear(moves: list[Vector], entry: Vector, is_column: bool = False) -> dict[str, Any]:
    """Return the solution of x = entry + x · moves, or of x = entry + moves · x."""
    matrix = [*map(_vector, moves)]
    solved = solve_flow(transposed(matrix) if is_column else matrix, _vector(cleared(entry)[1]))
    values = [solved[i] for i in range(len(moves))]
    below = common_multiple(map(denominator, values))
    if below == ONE:
        below = common_multiple(fmpq(x.q) for x in values if isinstance(x, fmpq))
    return {
        "denominator": spelt(below),
        "numerators": [spelt(x * below) for x in values],
    }


def _strides(
    replay: Replay, moves: list[Vector], entries: list[Vector], steps: Poly
) -> tuple[int, int]:
    """Return a head after which the supports repeat, and their period."""
    seen: list[list[set[int]]] = []
    supports = [set(entry) for entry in entries]
    while supports not in seen:
        require(len(seen) < LARGEST, "size", "the supports repeat too late")
        seen.append(supports)
        supports = [{j for i in own for j in moves[i]} for own in supports]
    head = seen.index(supports)
    stride = len(seen) - head
    for monomial, c in steps.items():
        if monomial and c % stride:
            raise NeedsResidues(monomial[0], stride)
    head += int(steps.get((), 0) - head) % stride
    if replay.case.signs(steps - constant(head)) != {1}:
        gaps = (steps - constant(n) for n in range(head, -1, -stride))
        open_ = next((gap for gap in gaps if len(replay.case.signs(gap)) > 1), None)
        require(open_, "scope", "a phase's length cannot be split into cases")
        raise Unsure("sign: a phase may be no longer than its head", open_)
    return head, stride


def series(
    replay: Replay, moves: list[Vector], entries: list[Vector], steps: Poly
) -> dict[str, Any]:
    """Return a monic polynomial in moves^stride that annihilates the entries after a head.

    Its coefficients come without the leading 1, beside the roots of its linear factors.
    """
    head, stride = _strides(replay, moves, entries, steps) if replay.undiscounted else (0, 1)
    one_step = [*map(_vector, moves)]
    matrix: Matrix = one_step
    for _ in range(stride - 1):
        matrix = [times(row, one_step) for row in matrix]
    modulus, _ = annihilator(
        matrix, [_vector(replay.unrolled(moves, entry, head)[1]) for entry in entries]
    )
    roots = [-f[0] for f in monic_factors(modulus) if len(f) == 2]
    return {
        "head": head,
        "stride": stride,
        "modulus": [*map(spelt, modulus[:-1])],
        "roots": [*map(spelt, roots)],
    }


def leaf_tables(replay: Replay, name: str) -> dict[str, Any]:
    """Return the occupancy of a named policy, and its Markov policy if all of it is finite."""
    measure = replay.measure(replay.policy(name))
    values = {pair: as_scalar(x) for pair, x in measure.items() if x is not None}
    tables: dict[str, Any] = {"occupancy": {}, "markov": {}}
    for state, action in measure:
        x = values.get((state, action))
        tables["occupancy"].setdefault(state, {})[action] = "oo" if x is None else spelt(x)
        if x is not None and len(values) == len(measure):
            mass = total(y for (s, _), y in values.items() if s == state)
            tables["markov"].setdefault(state, {})[action] = spelt(x / mass)
    return tables
