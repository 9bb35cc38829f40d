"""Run an engine over a region, and join the pieces that need no formula of their own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, permutations

from flint import fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import parameters_in
from occproof.algebra.interval import Interval
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import Infinite, Scalar, Value
from occproof.decide.describe import conditions, functions_in
from occproof.decide.piece import Parts, Piece, Split, attempt
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.formulas.decision_list import decision_list
from occproof.formulas.evaluate import why_undefined
from occproof.formulas.region import Region
from occproof.syntax.names import Supply
from occproof.syntax.tree import FALSE, MATRIX, TRUE, UNDEFINED, Expr, is_call, matrix_of, rows_of

Rows = tuple[tuple[Scalar, ...], ...]
Values = Sequence[Value | bool]
Outcome = Values | Undefined | Undecided

_MOST_JOINED = 40


@dataclass(frozen=True)
class Branch:
    """One formula, and the conditions under which it holds, beyond those of the region."""

    conditions: tuple[Expr, ...]
    value: Expr | None
    """None where no value could be found."""
    reason: str = ""

    @property
    def rows(self) -> list[tuple[Expr, ...]]:
        """The entries of the value, if that is a matrix."""
        return rows_of(self.value) if self.value and is_call(self.value, MATRIX) else []


def local_conditions(region: Region, piece: Piece) -> tuple[Expr, ...]:
    """Describe a piece, leaving out what holds all over the region."""
    everywhere = [conditions(whole, region.parameters) for whole in region.pieces]
    own = conditions(piece, region.parameters)
    return tuple(c for c in own if not all(c in others for others in everywhere))


def closed_forms(whole: Piece, engine: Callable[[Piece], Values]) -> list[tuple[Piece, Outcome]]:
    """Return the closed forms of `engine` on disjoint pieces that cover `whole`."""
    visited = count()

    def closed(piece: Piece) -> Values:
        return [x if isinstance(x, Infinite | bool) else piece.closed(x) for x in engine(piece)]

    def leaves(piece: Piece, depth: int) -> list[tuple[Piece, Outcome]]:
        if next(visited) >= limits.PIECES or depth > limits.SPLIT_DEPTH:
            return [(piece, TooLarge("the region splits into more pieces than the limit"))]
        outcome = attempt(piece, closed)
        if not isinstance(outcome, Parts):
            return [(piece, outcome)]
        below = [leaf for part in outcome for leaf in leaves(part, depth + 1)]
        for _, candidate in below[:4]:
            if all(_serves(candidate, part, own) for part, own in below):
                return [(piece, candidate)]
        return below

    return _with_neighbours_joined(leaves(whole, 0))


def _with_neighbours_joined(leaves: list[tuple[Piece, Outcome]]) -> list[tuple[Piece, Outcome]]:
    """Join adjacent pieces for as long as the formula of one serves both."""
    for i, j in permutations(range(len(leaves) if len(leaves) <= _MOST_JOINED else 0), 2):
        (piece, outcome), (other, own) = leaves[i], leaves[j]
        if (union := _union(piece, other)) and _serves(outcome, other, own):
            joined = [
                (union, outcome) if k == i else leaves[k] for k in range(len(leaves)) if k != j
            ]
            return _with_neighbours_joined(joined)
    return leaves


def _union(piece: Piece, other: Piece) -> Piece | None:
    """Return the union, if `other` continues `piece` along one parameter."""
    if piece.constraints or other.constraints:
        return None
    for parameter, side in piece.box.items():
        value = other.values.get(parameter)
        beside = (
            Interval(value, value, True, True)
            if isinstance(value, fmpq)
            else other.box.get(parameter)
        )
        same_box = {**other.box, parameter: side} == piece.box
        same_values = {p: x for p, x in other.values.items() if p != parameter} == piece.values
        if beside and same_box and same_values:
            for low, high in ((side, beside), (beside, side)):
                if low.high is not None and high.low is not None:
                    touching = low.high == high.low and low.high_closed != high.low_closed
                    if touching or (parameter.integer and low.high + 1 == high.low):
                        hull = Interval(low.low, high.high, low.low_closed, high.high_closed)
                        return piece.reshaped(box={**piece.box, parameter: hull})
    return None


def piecewise(
    region: Region,
    engine: Callable[[Piece], Value | bool | Rows],
    note: Callable[[Piece], str] | None = None,
) -> list[Branch]:
    """`note` gives words to go beside a piece's value."""
    columns = 0

    def listed(piece: Piece) -> Values:
        nonlocal columns
        if not isinstance(value := engine(piece), tuple):
            return [value]
        columns = len(value[0])
        return [x for row in value for x in row]

    found = [leaf for whole in region.pieces for leaf in closed_forms(whole, listed)]
    branches = [_branch(local_conditions(region, piece), x, columns) for piece, x in found]
    if note:
        pairs = zip(branches, found, strict=True)
        branches = [replace(x, reason=x.reason or note(piece)) for x, (piece, _) in pairs]
    if len({(branch.value, branch.reason) for branch in branches}) == 1:
        branches = [Branch((), branches[0].value, branches[0].reason)]
    elif any(branch.value in (TRUE, FALSE) for branch in branches):
        branches = _in_fewer_lines(region, [piece for piece, _ in found], branches)
    return with_fresh_names(branches, region.names)


def _in_fewer_lines(
    region: Region, pieces: Sequence[Piece], branches: list[Branch]
) -> list[Branch]:
    """Conditions on exp, log and the like are kept as they are: they may be slow to decide."""
    outcomes = [(branch.value, branch.reason) for branch in branches]
    is_plain = not any(functions_in(x) for piece in pieces for x, _ in piece.constraints)
    if not (is_plain and len({*outcomes}) < len(branches) <= _MOST_JOINED):
        return branches
    tests = (x for branch in branches for x in branch.conditions)
    lines = decision_list(region, pieces, outcomes, tests)
    if lines is None or len(lines) >= len(branches):
        return branches
    return [
        replace(branches[i], conditions=where) for where, i in sorted(lines, key=lambda x: x[1])
    ]


def with_fresh_names(branches: Sequence[Branch], taken: Iterable[str]) -> list[Branch]:
    """Return a closed form whose bound names look like none of `taken`."""
    supply = Supply(taken)
    supply.admit(x for own in branches for x in (*own.conditions, own.value) if x is not None)
    return [
        Branch(
            tuple(map(supply, own.conditions)),
            None if own.value is None else supply(own.value),
            own.reason,
        )
        for own in branches
    ]


def _branch(where: tuple[Expr, ...], outcome: Outcome, columns: int) -> Branch:
    """Unless `columns` is 0, the values are the entries of a matrix, row by row."""
    if isinstance(outcome, Undecided):
        return Branch(where, None, str(outcome))
    if isinstance(outcome, Undefined):
        return Branch(where, UNDEFINED, why_undefined(outcome))
    if columns:
        entries = [to_expr(x) for x in outcome if not isinstance(x, bool)]
        rows = (entries[i : i + columns] for i in range(0, len(entries), columns))
        return Branch(where, matrix_of(rows))
    [value] = outcome
    if isinstance(value, bool):
        return Branch(where, TRUE if value else FALSE)
    return Branch(where, to_expr(value), enclosure.in_words(value))


def _serves(candidate: Outcome, piece: Piece, own: Outcome) -> bool:
    """Return whether another piece's formulas are defined on this piece and have its values."""
    if isinstance(candidate, Exception) or isinstance(own, Exception):
        return type(candidate) is type(own) and str(candidate) == str(own)

    def same(x: Value | bool, y: Value | bool) -> bool:
        if isinstance(x, Infinite | bool) or isinstance(y, Infinite | bool):
            return x is y
        if x == y:
            return True
        # The other piece may count by residues of which this one knows nothing.
        is_known = all(p in piece.box or p in piece.values for p in parameters_in(x) if p.origin)
        return (is_known and piece.closed(piece.evaluate(x)) == y) or to_expr(x) == to_expr(y)

    try:
        return len(candidate) == len(own) and all(map(same, candidate, own))
    except (Split, Undefined, Undecided):
        return False
