"""Say where a statement is true in fewer lines than the pieces on which it was decided."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from occproof.decide.piece import Piece, attempt
from occproof.formulas.region import Region
from occproof.syntax.tree import Expr, Name, compare, is_call

_NEGATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}

Test = tuple[Expr, str, Expr]


def _tests_in(conditions: Iterable[Expr]) -> Iterator[Test]:
    """Yield each two sides that the conditions compare, with each relation between them."""
    for condition in conditions:
        if is_call(condition, "compare"):
            sides = condition.args[::2]
            for left, right in pairwise(sides):
                left, right = (right, left) if isinstance(right, Name) else (left, right)
                yield from ((left, relation, right) for relation in _NEGATIONS)


def decision_list(
    region: Region,
    pieces: Sequence[Piece],
    outcomes: Sequence[Hashable],
    conditions: Iterable[Expr],
) -> list[tuple[tuple[Expr, ...], int]] | None:
    """Return disjoint conditions that cover the pieces, each with one piece that has its outcome.

    Each step takes a test from `conditions` that is proved true or false on every piece that is
    left, and is true only where the outcome is the same. Return None if there is no such test.
    """

    @cache
    def truth(test: Test, i: int) -> object:
        return attempt(pieces[i], lambda piece: region.evaluator(piece).truth(compare(*test)))

    def taken_by(test: Test) -> list[int]:
        taken: list[int] = []
        for i in left:
            if (found := truth(test, i)) is True:
                taken.append(i)
            if not isinstance(found, bool) or (found and outcomes[i] != outcomes[taken[0]]):
                return []
        return taken

    tests, left = [*dict.fromkeys(_tests_in(conditions))], [*range(len(pieces))]
    lines: list[tuple[tuple[Expr, ...], int]] = []
    failed: tuple[Expr, ...] = ()
    while len({outcomes[i] for i in left}) > 1:
        best = max(tests, key=lambda test: len(taken_by(test)), default=None)
        if best is None or not (taken := taken_by(best)):
            return None
        lines.append(((*failed, compare(*best)), taken[0]))
        failed = (*failed, compare(best[0], _NEGATIONS[best[1]], best[2]))
        left = [i for i in left if i not in taken]
    return [*lines, (failed, left[0])]
