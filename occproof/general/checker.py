"""Add up the lines of a proof. The search that proposed them is not trusted."""

from collections.abc import Sequence

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import Scalar, denominator, numerator
from occproof.decide.piece import Piece
from occproof.general.facts import Facts
from occproof.general.proofs import Combination, Line
from occproof.general.statements import HasSign
from occproof.general.tensors import (
    Product,
    Sum,
    added,
    constant,
    fresh,
    indices_of,
    renamed,
    sort_of,
)


def expanded(line: Line) -> Sum:
    """Return the line's relation times its multiplier, summed. That is 0, as the relation is."""
    relation, at, multiplier = line
    opened = {i: fresh(sort_of(i)) for i in sorted({*at, *indices_of(multiplier)}) if i < 0}
    places = {i: opened.get(j, j) for i, j in zip(relation.indices, at, strict=True)}
    product = relation.sum.renamed(places)
    for symbol, indices in renamed(multiplier, opened):
        product *= symbol(*indices)
    return product.summed(*opened.values())


def checked(
    piece: Piece, facts: Facts, goal: HasSign, lines: Sequence[tuple[Line, Scalar]]
) -> Combination | None:
    """Return the proof, if the goal less the weighted lines has the goal's sign, term by term.

    It holds at every point of the piece. If that depends on the point, `Split` is raised.
    """
    known = set(facts.relations)
    if any(line.relation not in known for line, _ in lines):
        return None
    if any(piece.decide_or_split(denominator(weight), Sign.ZERO) for _, weight in lines):
        return None
    difference = goal.sum - added(expanded(line) * constant(weight) for line, weight in lines)
    remainder: dict[Product, Scalar] = {}
    for product, x in difference:
        if goal.signs != Sign.ZERO and facts.is_nonnegative(product):
            if not piece.decide_or_split(x, Sign.NONNEGATIVE):
                return None
            remainder[product] = x
        elif not piece.decide_or_split(numerator(x), Sign.ZERO):
            return None
    left = Sum(remainder)
    if 0 not in goal.signs and not any(
        facts.is_positive(product) and piece.decide_or_split(x, Sign.POSITIVE)
        for product, x in left
    ):
        return None
    signs = {x: facts.signs[x].reason for x in sorted(left.symbols) if x in facts.signs}
    return Combination(goal, tuple(lines), left, signs)
