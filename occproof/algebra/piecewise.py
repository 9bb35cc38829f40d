"""Run an engine over a region, and join the pieces that need no formula of their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

from occproof import limits
from occproof.algebra.evaluate import why_undefined
from occproof.algebra.extended import Infinite, Value
from occproof.algebra.piece import Parts, Piece, Split, attempt
from occproof.algebra.present import conditions, written
from occproof.algebra.region import Region
from occproof.algebra.syntax import FALSE, TRUE, UNDEFINED, Expr
from occproof.errors import TooLarge, Undecided, Undefined

Values = Sequence[Value | bool]
Outcome = Values | Undefined | Undecided


@dataclass(frozen=True)
class Branch:
    """One formula, and the conditions under which it holds, beyond those of the region."""

    conditions: tuple[Expr, ...]
    value: Expr | None
    """None where no value could be found."""
    reason: str = ""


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

    return leaves(whole, 0)


def piecewise(region: Region, engine: Callable[[Piece], Value | bool]) -> list[Branch]:
    found = [leaf for whole in region.pieces for leaf in closed_forms(whole, lambda p: [engine(p)])]
    branches = [_branch(local_conditions(region, piece), outcome) for piece, outcome in found]
    if len({(branch.value, branch.reason) for branch in branches}) == 1:
        return [Branch((), branches[0].value, branches[0].reason)]
    return branches


def _branch(where: tuple[Expr, ...], outcome: Outcome) -> Branch:
    if isinstance(outcome, Undecided):
        return Branch(where, None, str(outcome))
    if isinstance(outcome, Undefined):
        return Branch(where, UNDEFINED, why_undefined(outcome))
    [value] = outcome
    if isinstance(value, bool):
        return Branch(where, TRUE if value else FALSE)
    return Branch(where, written(value))


def _serves(candidate: Outcome, piece: Piece, own: Outcome) -> bool:
    """Return whether another piece's formulas are defined on this piece and have its values."""
    if isinstance(candidate, Exception) or isinstance(own, Exception):
        return type(candidate) is type(own) and str(candidate) == str(own)

    def same(x: Value | bool, y: Value | bool) -> bool:
        if isinstance(x, Infinite | bool) or isinstance(y, Infinite | bool):
            return x is y
        return x == y or piece.closed(piece.evaluate(x)) == y or written(x) == written(y)

    try:
        return all(map(same, candidate, own))
    except (Split, Undefined, Undecided):
        return False
