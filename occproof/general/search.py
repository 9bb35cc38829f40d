"""Find weights for lines: by a linear program at a sample of the parameters, and then exactly.

Nothing here is trusted. What is found goes to `checker.checked`.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from random import Random
from typing import Literal

import numpy as np
from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, denominator, numerator, total
from occproof.decide import points, trust
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided
from occproof.general.checker import checked
from occproof.general.facts import Facts
from occproof.general.lines import Lines
from occproof.general.proofs import Combination, Line
from occproof.general.statements import HasSign
from occproof.general.tensors import constant

ABSURD = HasSign(constant(0), Sign.POSITIVE)

_SHARES = 0.43, 0.07, 0.93
_NEGLIGIBLE = 1e-9
_GOAL = -1
_LINES_AGAINST_A_SPLIT, _TRIES_AGAINST_A_SPLIT = 300, 4


def _inside(side: Interval, share: float, random: Random, *, integer: bool) -> fmpq:
    """Return a value that is unlikely to be special, about `share` of the way along a range."""
    x = fmpq(round(1009 * share) + random.randint(-40, 40), 1009)
    if side.low is not None and side.high is not None:
        x = side.low + (side.high - side.low) * x
    else:
        distance = 3 * x / (2 - x) + (2 if integer else 0)
        x = side.high - distance if side.high is not None else (side.low or ZERO) + distance
    return fmpq(x.floor()) if integer else x


def samples(piece: Piece) -> list["Sample"]:
    """Return a few points of the piece, as unremarkable as can be found."""

    def near(share: float) -> Iterator[Piece]:
        random = Random(0)
        for attempt in range(40):
            yield from piece.point_with(
                {
                    p: _inside(
                        side,
                        random.uniform(0.05, 0.95) if attempt else share,
                        random,
                        integer=p.integer,
                    )
                    for p, side in piece.box.items()
                }
            )

    with trust.only_searching():
        found = [point for share in _SHARES for point in [next(near(share), None)] if point]
        found = found or [point for point in [next(points.search(piece), None)] if point]
    return [*map(Sample, found if piece.box else found[:1])]


class Sample:
    """A point of a piece, at which coefficients are rounded."""

    def __init__(self, point: Piece) -> None:
        self._point = point
        self._values: dict[Scalar, float] = {}

    def value(self, x: Scalar) -> float:
        if (found := self._values.get(x)) is None:
            with trust.only_searching():
                exact = self._point.closed(self._point.evaluate(x))
                found = self._values[x] = enclosure.rounded(exact)
        return found

    def values(self, scalars: Iterable[Scalar]) -> np.ndarray:
        return np.array([*map(self.value, scalars)])

    def sign(self, x: Scalar) -> int:
        return -1 if self.value(x) < 0 else 1


_Unknown = tuple[Literal["remainder", "weight"], int]
"""The remainder in a row, or the weight of a line."""


class Search:
    def __init__(self, piece: Piece, facts: Facts, goal: HasSign, lines: Lines) -> None:
        self._checked = partial(checked, piece, facts)
        # A piece takes every denominator that it is shown to be nonzero, and remembers that. So
        # guesses are shown only to a copy, which no proof rests on.
        self._scratch = piece.extended({})
        self._facts, self._goal, self.lines = facts, goal, lines
        self._nonnegative: list[bool] = []
        self._doubtful: set[_Unknown] = set()
        """Where a solution had a remainder of either sign, or a weight with a pole."""

    def combination(self, points_tried: Sequence[Sample]) -> Combination | None:
        """Return a proof from the lines so far.

        Before the piece is split, more lines are tried, and then other solutions.
        """
        try:
            return self._combination(points_tried)
        except Split:
            self.lines.grow(len(self.lines.lines) + _LINES_AGAINST_A_SPLIT)
            barred: set[_Unknown] = set()
            for _ in range(_TRIES_AGAINST_A_SPLIT):
                with suppress(Split):
                    if found := self._combination(points_tried, barred):
                        return found
                if self._doubtful <= barred:
                    break
                barred |= self._doubtful
            raise

    def _combination(
        self, points_tried: Sequence[Sample], barred: Collection[_Unknown] = ()
    ) -> Combination | None:
        split = None
        for point in points_tried:
            try:
                if (support := self._support(point, barred)) is None:
                    break
                goal, weights = self._exact(*support)
                if found := self._checked(goal, weights):
                    return found
            except Split as needed:
                split = split or needed
            except Undecided:
                continue
        if split:
            raise split
        return None

    def _support(
        self, point: Sample, barred: Collection[_Unknown]
    ) -> tuple[list[int], set[int], int | None] | None:
        """Solve in floating point, with the least L1 norm so that the proof is short.

        The `barred` unknowns must be 0.

        Return the lines that have weight, the rows that are left over, and for a strict goal, the
        row that is left positive. The goal's own weight is then unknown too, as the line `_GOAL`.
        """
        from scipy import sparse
        from scipy.optimize import linprog

        lines, products = self.lines, list(self.lines.rows)
        is_strict, is_identity = 0 not in self._goal.signs, self._goal.signs == Sign.ZERO
        self._nonnegative += map(self._facts.is_nonnegative, products[len(self._nonnegative) :])
        may_stay = np.array(self._nonnegative, bool) & (not is_identity)
        may_stay[[row for kind, row in barred if kind == "remainder"]] = False
        target = np.zeros(len(products))
        target[[lines.rows[x] for x in self._goal.sum.terms]] = point.values(
            self._goal.sum.terms.values()
        )
        rows, columns, places = (np.array(x, int) for x in lines.entries)
        values = point.values(lines.coefficients)[places]
        matrix = sparse.csc_array((values, (rows, columns)), (len(products), len(lines.lines)))
        matrix.eliminate_zeros()
        kept = _without_dead_ends(abs(matrix).sign(), may_stay | (target != 0))
        kept = np.setdiff1d(kept, [line for kind, line in barred if kind == "weight"])
        matrix = matrix[:, kept]
        met = np.flatnonzero((abs(matrix).sum(axis=1) > 0) | (target != 0))
        left = met[may_stay[met]]
        sizes = np.array(lines.sizes)[kept] + 1
        blocks = [matrix, -matrix, sparse.eye_array(len(products), format="csc")[:, left]]
        cost = [sizes, sizes, np.ones(len(left))]
        system, right = sparse.hstack(blocks, format="csr")[met], target[met]
        positive = np.array([self._facts.is_positive(products[row]) for row in left], float)
        if is_strict:  # t · goal = lines + remainder, whose positive terms add up to 1.
            scale = np.concatenate([np.zeros(2 * len(kept)), positive, [0]])
            system = sparse.vstack([sparse.hstack([system, -right[:, None]]), scale[None, :]])
            right, cost = np.append(np.zeros(len(met)), 1), [*cost, np.zeros(1)]
        if not system.shape[1]:
            return None if right.any() else ([], set(), None)
        solved = linprog(np.concatenate(cost), A_eq=system, b_eq=right, method="highs-ds")
        if solved.status != 0:
            return None
        x, n = solved.x, len(kept)
        used = [int(line) for line in kept[abs(x[:n] - x[n : 2 * n]) > _NEGLIGIBLE]]
        remainder = x[2 * n : 2 * n + len(left)]
        staying = {int(row) for row in left[remainder > _NEGLIGIBLE]}
        if not is_strict:
            return used, staying, None
        return (
            [*used, *([_GOAL] if x[-1] > _NEGLIGIBLE else [])],
            staying,
            int(left[np.argmax(positive * remainder)]),
        )

    def _exact(
        self, used: list[int], staying: set[int], positive: int | None
    ) -> tuple[HasSign, list[tuple[Line, Scalar]]]:
        """Solve for the weights of those lines, as functions of the parameters.

        If a strict goal gets no weight, the lines prove `ABSURD`, which is returned instead.
        """
        lines, wanted = self.lines, set(used)
        equations: dict[int, dict[int | None, Scalar]] = {}
        for row, line, place in zip(*lines.entries, strict=True):
            if line in wanted:
                own = equations.setdefault(row, {})
                own[line] = own.get(line, ZERO) + lines.coefficients[place]
        for product, x in self._goal.sum:
            if positive is None or _GOAL in wanted:
                equations.setdefault(lines.rows[product], {})[
                    None if positive is None else _GOAL
                ] = -x
        if positive is not None:
            equations.setdefault(positive, {})[None] = ONE
        weights = _solved([x for row, x in equations.items() if row not in staying - {positive}])
        for row in staying if positive is None else ():
            terms = equations.get(row, {}).items()
            excess = total(x if key is None else x * weights.get(key, ZERO) for key, x in terms)
            like = numerator(excess) * denominator(excess)
            if not self._scratch.known_by_bounds(like, Sign.NONPOSITIVE):
                self._doubtful.add(("remainder", row))
        for line, x in weights.items():
            if not self._scratch.known_by_bounds(denominator(x), Sign.NONZERO):
                self._doubtful.add(("weight", line))
        scale = weights.pop(_GOAL, None)
        goal = self._goal if positive is None or scale else ABSURD
        return goal, [(lines.lines[i], x / (scale or ONE)) for i, x in sorted(weights.items()) if x]


def _without_dead_ends(pattern: "np.ndarray", may_stay: np.ndarray) -> np.ndarray:
    """Return the lines that are left, if each with a product that nothing can cancel is dropped."""
    kept = np.ones(pattern.shape[1])
    while (dead := (pattern @ kept == 1) & ~may_stay).any():
        kept[pattern.T @ dead.astype(float) > 0] = 0
    return np.flatnonzero(kept)


def _solved(equations: list[dict[int | None, Scalar]]) -> dict[int, Scalar]:
    """Solve sparse equations Σ c · x = 0, where the unknown None is 1. Ignore absurd ones."""
    pending = [{key: x for key, x in equation.items() if x} for equation in equations]
    pivots: list[tuple[int, dict[int | None, Scalar]]] = []
    while pending := [equation for equation in pending if equation.keys() - {None}]:
        pending.sort(key=len, reverse=True)
        equation = pending.pop()
        unknown = min(key for key in equation if key is not None)
        lead = equation.pop(unknown)
        value = {key: -x / lead for key, x in equation.items()}
        pivots.append((unknown, value))
        for other in pending:
            if weight := other.pop(unknown, None):
                for key, x in value.items():
                    if y := other.get(key, ZERO) + weight * x:
                        other[key] = y
                    else:
                        del other[key]
    found: dict[int, Scalar] = {}
    for unknown, value in reversed(pivots):
        found[unknown] = total(
            x if key is None else x * found.get(key, ZERO) for key, x in value.items()
        )
    return found
