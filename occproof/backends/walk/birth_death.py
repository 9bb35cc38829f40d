"""The occupancy of a stationary policy on a walk: the *least* solution of its flow equation.

The first positions are a finite chain, once it is known how a walker leaves each stretch between
them, and how likely one beyond them is to come back.

With no way to end out there, 1/w(n) is the chance of never stepping back from n, where w is
the least solution of w(n) = 1 + w(n + 1) down(n)/up(n): a tail sum of products.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, product
from occproof.backends.walk.crossing import (
    VARYING,
    Crossing,
    Step,
    Steps,
    cite_denominator,
    crossing,
    step_along,
)
from occproof.backends.walk.profile import Profile, Row, whole
from occproof.backends.walk.spans import LAP, Span, changes, refined, spans
from occproof.calculus.asymptotics import divergence
from occproof.calculus.index import Index, doubling, eventually
from occproof.calculus.series import convergent_sum, infinite_product, product_below
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.linear.graph import closed_classes
from occproof.linear.solve import solve_flow
from occproof.linear.vector import gathered


@dataclass(frozen=True)
class Beyond:
    """What lies from position `first` on."""

    first: Scalar
    steps: Sequence[Step] = ()
    returns: Scalar = ZERO
    """The discounted chance of stepping back from `first`."""
    certain: bool = False
    """Whether that chance is 1."""
    visits: Sequence[Scalar] = ()
    """For each residue, the visits to its position in lap `LAP` for each step up into `first`."""
    escape: Scalar | None = None
    """w at the first position of the lap, where the walk is transient and cannot end."""
    lost: Scalar | None = None
    """The share of a known solution at `first` that is not in the least one."""


@dataclass(frozen=True, eq=False)
class Solution:
    profile: Profile
    beyond: Beyond


def _by_gains(index: Index, steps: Sequence[Step], gains: Sequence[Scalar]) -> list[Scalar]:
    """Return the visits, given those to each position for one step up into it."""
    factors = [gain * step.up for gain, step in zip(gains, steps, strict=True)]
    with index.uniformly():
        laps = product_below(index.inner, index.bound(product(factors)), index.variable)
    return [laps * product(factors[:r]) * gain for r, gain in enumerate(gains)]


def _tail_sum(index: Index, inner: Scalar, ratio: Scalar) -> Scalar | None:
    """Return the least w with w(j) = inner(j) + ratio(j) w(j + 1), or None if it is infinite."""
    factor = index.bound(ratio)
    with index.uniformly():
        running = product_below(index.inner, factor, index.variable)
    if divergence(index, inner * running) is not None:
        return None
    with index.uniformly():
        later = Index(index.inner)
        with later.uniformly():
            term = later.inner.evaluate(inner * running, {LAP: later.variable})
        return convergent_sum(later, term, index.variable) / running


def _from_known(index: Index, inner: Scalar, ratio: Scalar, known: Scalar) -> tuple[Scalar, Scalar]:
    """Return the same from one positive solution, and the share of that which is lost at j = 0.

    Unrolled, known(j) is the sum up to n plus known(j) Π (1 - inner/known) from j to n.
    """
    if not index.vanishes(inner + ratio * index.shifted(known) - known):
        raise Undecided("an occupancy failed its check under the Markov policy")
    factor = index.bound(1 - inner / known)
    lost = infinite_product(index.outer, factor)
    assert not isinstance(lost, Infinite)
    if not lost:
        return known, lost
    with index.uniformly():
        return known * (1 - lost / product_below(index.inner, factor, index.variable)), lost


def _known_escape(
    index: Index, first: Scalar, steps: Steps, known: Profile, period: int
) -> Scalar | None:
    """Return the flow up into each lap over the net flow, which solves the equation of w."""

    def flow(piece: Piece, n: Scalar, up: bool) -> Scalar:
        mass, step = whole(known.at(piece, n).values()), steps(piece, n)
        assert not isinstance(mass, Infinite)
        return mass * (step.up if up else step.down)

    piece = index.outer
    net = flow(piece, first - 1, True) - flow(piece, first, False)
    if not piece.decide_or_split(net, Sign.POSITIVE):
        return None
    with index.uniformly():
        return flow(index.inner, first - 1 + period * index.variable, True) / net


def _lossless(index: Index, first: Scalar, steps: Sequence[Step], known: Scalar | None) -> Beyond:
    odds = [step.down / step.up for step in steps]
    inner: Scalar = ZERO
    for x in reversed(odds):
        inner = 1 + x * inner
    ratio, lost = product(odds), None
    w: Scalar | None = inner
    if ratio and known is not None:
        w, lost = _from_known(index, inner, ratio, known)
    elif ratio:
        w = _tail_sum(index, inner, ratio)
    if w is None:
        visits = _by_gains(index, steps, [1 / step.down for step in steps])
        return Beyond(first, steps, ONE, True, visits)
    # The net flow is the same over every edge, and the flow up from n is w(n + 1) times it.
    net, later, visits = 1 / index.at(w, ZERO), index.shifted(w), []
    for step, x in zip(reversed(steps), reversed(odds), strict=True):
        visits.insert(0, net * later / step.up)
        later = 1 + x * later
    return Beyond(first, steps, 1 - net, False, visits, w, lost)


def _beyond(
    piece: Piece, first: Scalar, steps: Steps, period: int, known: Profile | None
) -> Beyond:
    index = Index(piece, parameter=LAP)
    with index.uniformly():
        own = [steps(index.inner, first + period * index.variable + r) for r in range(period)]
    if not all(step.up for step in own):
        return Beyond(first + period)
    if not any(step.down for step in own):
        return Beyond(first, own, visits=_by_gains(index, own, [1 / (1 - s.stay) for s in own]))
    if not any(step.loses for step in own):
        hint = _known_escape(index, first, steps, known, period) if known else None
        return _lossless(index, first, own, hint)
    _, up, down, stay, _ = own[0]
    if any(step[1:] != own[0][1:] for step in own) or any(map(index.moves, (up, down, stay))):
        raise Undecided(VARYING)
    # The chance h of coming back is the smaller root of h = down + stay h + up h².
    root = power(piece, (1 - stay) * (1 - stay) - 4 * up * down, fmpq(1, 2))
    returns = (1 - stay - root) / (2 * up)
    return Beyond(first, own, returns, False, _by_gains(index, own, [returns / down] * period))


class _Node(NamedTuple):
    """The span with this number, or for a stretch, an entry into it in one direction."""

    span: int
    upwards: bool = True


class _Chain:
    """The nodes that an entry reaches on some spans, and the discounted chances between them."""

    def __init__(
        self,
        piece: Piece,
        cover: Sequence[Span],
        step_at: Callable[[Span], Step],
        entry: Mapping[Scalar, Scalar],
    ) -> None:
        self._piece, self.cover, self._step_at = piece, cover, step_at
        self.entry = gathered((self._point(n), x) for n, x in entry.items())
        self.crossings: dict[_Node, Crossing] = {}
        self.moves: dict[_Node, list[tuple[_Node, Scalar]]] = {}
        self.past = _Node(len(cover))
        self.leaves = False
        """Whether a walker can step past the last span."""
        queue = [*self.entry]
        while queue:
            if (node := queue.pop()) == self.past:
                self.leaves = True
            elif node not in self.moves:
                self.moves[node] = self._moves(node)
                queue += [target for target, _ in self.moves[node]]

    def _point(self, n: Scalar) -> _Node:
        points = (i for i, span in enumerate(self.cover) if span.is_point)
        is_zero = partial(self._piece.decide_or_split, signs=Sign.ZERO)
        return _Node(next(i for i in points if is_zero(n - self.cover[i].first)))

    def _moves(self, node: _Node) -> list[tuple[_Node, Scalar]]:
        i, span = node.span, self.cover[node.span]
        _, up, down, stay, _ = step = self._step_at(span)
        if not span.is_point:
            found = self._piece.memoize(
                ("crossing", step[1:], span, node.upwards),
                lambda: crossing(self._piece, step, span, upwards=node.upwards),
            )
            self.crossings[node] = found
            up, down, stay = found.above, found.below, ZERO
        lower = _Node(i - 1, self.cover[i - 1].is_point)
        return [(to, x) for to, x in ((lower, down), (node, stay), (_Node(i + 1), up)) if x]

    def visits(self, beyond: Beyond) -> dict[_Node, Value]:
        """Return the visits to each point, and the entries into each stretch."""
        number = {node: i for i, node in enumerate(sorted(self.moves))}
        matrix, exits = [], set()
        for node, i in number.items():
            moves = [
                (node, x * beyond.returns) if to == self.past else (to, x)
                for to, x in self.moves[node]
            ]
            matrix.append(gathered((number[to], x) for to, x in moves if x))
            escapes = not beyond.certain and any(to == self.past for to, _ in self.moves[node])
            if escapes or self._step_at(self.cover[node.span]).loses:
                exits.add(i)
        trapped = frozenset().union(*closed_classes(matrix, exits))
        solved = solve_flow(
            [{} if i in trapped else row for i, row in enumerate(matrix)],
            {number[node]: x for node, x in self.entry.items()},
        )
        if self.crossings:
            cite_denominator(self._piece, 1 / solved.denominator)
        return {node: Infinite.PLUS if i in trapped else solved[i] for node, i in number.items()}

    def rows(self, visits: Mapping[_Node, Value]) -> Iterator[tuple[Span, Row]]:
        for i, span in enumerate(self.cover):
            nodes = [node for node in (_Node(i), _Node(i, False)) if node in visits]
            mass = whole(
                _times(visits[x], self.crossings[x].visits if x in self.crossings else ONE)
                for x in nodes
            )
            yield span, _played(self._step_at(span), mass) if nodes else {}


def _times(visits: Value, positive: Scalar) -> Value:
    return visits if isinstance(visits, Infinite) else visits * positive


def _played(step: Step, visits: Value) -> Row:
    return {action: _times(visits, x) for action, x in step.row.items()}


def least_solution(
    piece: Piece,
    steps: Steps,
    entry: Mapping[Scalar, Scalar],
    marks: Sequence[Scalar],
    period: int = 1,
    known: Profile | None = None,
) -> Solution:
    """Solve for a policy that has one formula between `marks`, and one a residue far past them."""
    trust.cite(Rule.LEAST_SOLUTION)

    @cache
    def step_at(span: Span) -> Step:
        return steps(piece, span.first) if span.is_point else step_along(piece, steps, span)

    def wanted(cover: Sequence[Span]) -> Iterator[Scalar]:
        """Also mark the end of a one-way stretch at which a walker can come in against it."""
        yield from changes(piece, cover, steps)
        for lower, span, upper in zip(cover, cover[1:], cover[2:], strict=False):
            if not span.is_point and step_at(lower).up and not step_at(span).up:
                yield span.first
            if not span.is_point and step_at(upper).down and not step_at(span).down:
                yield span.last

    marks = refined(piece, [*marks, *entry], wanted)

    def up_to(first: Scalar) -> _Chain:
        extra = first - marks[-1]
        assert isinstance(extra, fmpq)
        cover = spans(piece, [*marks, *(marks[-1] + i for i in range(int(extra)))])
        return _Chain(piece, cover, step_at, entry)

    def from_(extra: int) -> Beyond:
        first = marks[-1] + 1 + extra
        return _beyond(piece, first, steps, period, known) if up_to(first).leaves else Beyond(first)

    beyond = eventually(doubling(limits.WINDOW), from_, "a policy along the walk")
    chain = up_to(beyond.first)
    visits = chain.visits(beyond)
    rows = [*chain.rows(visits)]
    if not beyond.visits:
        return Solution(Profile.covering(rows), beyond)
    edge = _times(visits[_Node(len(rows) - 1)], step_at(chain.cover[-1]).up)
    tail = [
        _played(step, _times(edge, x)) for step, x in zip(beyond.steps, beyond.visits, strict=True)
    ]
    return Solution(Profile.covering(rows, tail), beyond)
