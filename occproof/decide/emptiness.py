"""Proofs that no point of a piece meets some conditions. False always means "not proved"."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Sign, Signs
from occproof.algebra.scalar import RationalFunction, Scalar, atoms_within, variable
from occproof.decide import points
from occproof.errors import Singular, Undecided

if TYPE_CHECKING:
    from occproof.decide.piece import Condition, Piece

# (hypotheses, base cases before them) to try, the cheapest first.
_INDUCTIONS = ((1, 0), (2, 0), (1, 4), (3, 4), (1, 24))
_STEP_SECONDS = 1.5


def is_empty(piece: Piece) -> bool:
    return bool(piece.constraints) and not piece.samples and _refutes(piece, piece.constraints)


def excludes(piece: Piece, x: Scalar, signs: Signs) -> bool:
    """Return whether the polynomial `x` is proved to take none of `signs` on the piece."""
    conditions = [*piece.constraints, (x, signs)]
    if any(atom.opaque for atom in atoms_within(x)):
        lemmas = piece.table.lemmas.items()
        return bool(lemmas) and _solve(piece, [*conditions, *lemmas], _STEP_SECONDS) is False
    line = isinstance(x, RationalFunction) and len(x.atoms) == 1 and x.num.total_degree() == 1
    if line and not piece.constraints and isinstance(x.atoms[0], Parameter):  # type: ignore[union-attr]
        return False  # The box has already said all there is to say.
    return _refutes(piece, conditions)


def constant_excludes(piece: Piece, x: RationalFunction, signs: Signs) -> bool:
    return _solve(piece, [(x, signs)], limits.SOLVER_SECONDS) is False


def _solve(piece: Piece, conditions: Sequence[Condition], seconds: float) -> bool | None:
    from occproof.decide.smt import Encoding

    if costly := {atom for x, _ in conditions for atom in atoms_within(x) if atom.costly}:
        conditions = [
            *conditions,
            *(fact for fact in piece.table.lemmas.items() if atoms_within(fact[0]) & costly),
        ]
    return Encoding(piece).require(conditions).solve(seconds)


def _refutes(piece: Piece, conditions: Sequence[Condition]) -> bool:
    from occproof.decide.piece import Piece
    from occproof.decide.smt import Encoding

    if _solve(piece, conditions, limits.SOLVER_SECONDS) is False:
        return True
    atoms = frozenset().union(*(atoms_within(x) for x, _ in conditions))
    if not any(atom.is_integer(piece) for atom in atoms):
        return False
    trial = Piece(piece.box, piece.values, conditions)
    if points.samples(trial):
        return False
    if Encoding(piece, integers=True).require(conditions).solve(_STEP_SECONDS / 2) is False:
        return True
    counters = [n for n in piece.box if n.integer and n in atoms]
    try:
        return any(_by_cases(trial, n) or _by_induction(trial, n) for n in counters)
    except Undecided:
        return False


def _empty_at(piece: Piece, n: Parameter, values: range) -> bool:
    return all(is_empty(part) for value in values for part in piece.assigned(n, fmpq(value)))


def _by_cases(piece: Piece, n: Parameter) -> bool:
    low, high = piece.box[n].low, piece.box[n].high
    if low is None or high is None or high - low > limits.RESIDUES:
        return False
    return _empty_at(piece, n, range(int(low), int(high) + 1))


def _by_induction(piece: Piece, n: Parameter) -> bool:
    """Show that the constraints fail at the first values of n, and at n + d if at the d before."""
    from occproof.decide.piece import Piece, Split
    from occproof.decide.smt import Encoding

    side = piece.box[n]
    if side.low is None or side.high is not None:
        return False
    moving = [(x, signs) for x, signs in piece.constraints if n in parameters_in(x)]
    fixed = [condition for condition in piece.constraints if condition not in moving]
    low = int(side.low)
    if not _empty_at(piece, n, range(low, low + 1)):
        return False
    for depth, skipped in _INDUCTIONS:
        around = Piece(piece.box, piece.values, fixed)
        match around.narrowed([(variable(n) - low - skipped, Sign.NONNEGATIVE)]):
            case [tail] if tail.values == piece.values:
                pass
            case _:
                return False
        try:
            shifted = [
                [
                    (tail.closed(tail.evaluate(x, {n: variable(n) + j})), signs)
                    for x, signs in moving
                ]
                for j in range(depth + 1)
            ]
        except (Split, Singular):
            continue
        step = Encoding(tail).require([*fixed, *shifted[-1]])
        for earlier in shifted[:-1]:
            step.forbid(earlier)
        if step.solve(_STEP_SECONDS) is False:
            return _empty_at(piece, n, range(low + 1, low + skipped + depth))
    return False
