"""The occupancy of a stationary policy on a walk: the *least* solution of its flow equation.

The first positions are a finite chain, once it is known how likely a walker beyond them is to come
back. With no way to end out there, 1/w(n) is the chance of never stepping back from n, where w is
the least solution of w(n) = 1 + w(n + 1) down(n)/up(n): a tail sum of products.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import power
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, product
from occproof.backends.walk.profile import LAP, Profile, Row, whole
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


class Step(NamedTuple):
    """A policy at one position. Each discounted chance is identically 0, or positive."""

    row: Mapping[str, Scalar]
    up: Scalar
    down: Scalar
    stay: Scalar
    loses: bool
    """Whether the three add up to less than 1."""


Steps = Callable[[Piece, Scalar], Step]


@dataclass(frozen=True)
class Beyond:
    """What lies from position `first` on."""

    first: int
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
    index: Index, first: int, steps: Steps, known: Profile, period: int
) -> Scalar | None:
    """Return the flow up into each lap over the net flow, which solves the equation of w."""

    def flow(piece: Piece, n: Scalar, up: bool) -> Scalar:
        mass, step = whole(known.at(piece, n).values()), steps(piece, n)
        assert not isinstance(mass, Infinite)
        return mass * (step.up if up else step.down)

    piece = index.outer
    net = flow(piece, fmpq(first - 1), True) - flow(piece, fmpq(first), False)
    if not piece.decide_or_split(net, Sign.POSITIVE):
        return None
    with index.uniformly():
        return flow(index.inner, first - 1 + period * index.variable, True) / net


def _lossless(index: Index, first: int, steps: Sequence[Step], known: Scalar | None) -> Beyond:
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


def _beyond(piece: Piece, first: int, steps: Steps, period: int, known: Profile | None) -> Beyond:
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
        raise Undecided(
            "a walk that may end, or is discounted, has chances that vary with position"
        )
    # The chance h of coming back is the smaller root of h = down + stay h + up h².
    root = power(piece, (1 - stay) * (1 - stay) - 4 * up * down, fmpq(1, 2))
    returns = (1 - stay - root) / (2 * up)
    return Beyond(first, own, returns, False, _by_gains(index, own, [returns / down] * period))


def _reached(head: Sequence[Step], entry: Mapping[int, Scalar]) -> list[int]:
    """Return the positions that can be reached, up to the first one past `head`."""
    found = dict.fromkeys(entry)
    for n in (queue := list(found)):
        if n < len(head):
            for m, chance in ((n + 1, head[n].up), (n - 1, head[n].down)):
                if chance and m not in found:
                    found[m] = None
                    queue.append(m)
    return sorted(found)


def _played(step: Step, visits: Value) -> Row:
    return {a: visits if isinstance(visits, Infinite) else visits * x for a, x in step.row.items()}


def least_solution(
    piece: Piece,
    steps: Steps,
    entry: Mapping[int, Scalar],
    least: int,
    period: int = 1,
    known: Profile | None = None,
) -> Solution:
    """Solve for a policy that has one formula for each residue, from some position past `least`."""
    trust.cite(Rule.LEAST_SOLUTION)
    head: list[Step] = []

    def up_to(first: int) -> list[int]:
        head.extend(steps(piece, fmpq(n)) for n in range(len(head), first))
        return _reached(head[:first], entry)

    def from_(extra: int) -> Beyond:
        first = max([least, *entry]) + 1 + extra
        return (
            _beyond(piece, first, steps, period, known) if first in up_to(first) else Beyond(first)
        )

    beyond = eventually(doubling(limits.WINDOW), from_, "a policy along the walk")
    first = beyond.first
    nodes = [n for n in up_to(first) if n < first]
    number = {n: i for i, n in enumerate(nodes)}
    matrix, exits = [], set()
    for n in nodes:
        step, last = head[n], n == first - 1
        back = (n, step.up * beyond.returns) if last else (n + 1, step.up)
        moves = [(n - 1, step.down), (n, step.stay), back]
        matrix.append(gathered((number[m], x) for m, x in moves if x))
        if step.loses or (last and step.up and not beyond.certain):
            exits.add(number[n])
    trapped = frozenset().union(*closed_classes(matrix, exits))
    solved = solve_flow(
        [{} if i in trapped else row for i, row in enumerate(matrix)],
        {number[n]: x for n, x in entry.items()},
    )
    visits: dict[int, Value] = {
        n: Infinite.PLUS if i in trapped else solved[i] for n, i in number.items()
    }
    rows = [_played(head[n], visits[n]) if n in visits else {} for n in range(first)]
    if not beyond.visits:
        return Solution(Profile(rows), beyond)
    edge = visits[first - 1]
    tail = [
        _played(step, edge if isinstance(edge, Infinite) else edge * head[first - 1].up * x)
        for step, x in zip(beyond.steps, beyond.visits, strict=True)
    ]
    return Solution(Profile(rows, tail), beyond)
