"""Push mass along a walk, by policies that stay within bounds, or advance evenly."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import floor
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Scalar, Value
from occproof.backends.finite.flow import Flow, Stretch
from occproof.backends.timevarying.varying import VaryingAnalysis
from occproof.backends.walk.profile import Profile, Row, row_sum
from occproof.backends.walk.spans import LAP
from occproof.backends.walk.window import EDGE, Window, listed_positions
from occproof.calculus.index import Index, Varies
from occproof.calculus.series import product_below
from occproof.decide import trust
from occproof.decide.piece import Piece, Split
from occproof.errors import Singular, Undecided, Undefined
from occproof.formulas.evaluate import Evaluator
from occproof.linear.vector import combined
from occproof.model.mdp import Pair
from occproof.model.policy import Policy, Schedule, Stationary, varies
from occproof.model.walk import Walk
from occproof.syntax.tree import Expr, Name, added, multiplied

T = TypeVar("T")
Entry = Mapping[int, Scalar]

_RADII = (4, 16, limits.WINDOW)
_ROUNDS_TRIED = 10
_OUTSIDE = "a policy on a walk neither stays within bounds nor advances by a fixed amount a round"
_TOO_FAR = (
    "on a walk, a phase or horizon of {} length must stay within {} positions of its start, or "
    "else be one rule that always steps up or ends, and not repeat"
)


class Advance(NamedTuple):
    """Round `first + LAP` begins at `position + step · LAP`. Visits are by offset from there."""

    first: int
    position: int
    step: int
    visits: Mapping[tuple[int, str], Scalar]

    def row(self, piece: Piece, n: Scalar) -> Row:
        """Return what all these rounds add to the occupancy of position n."""
        rows = []
        for (offset, action), x in self.visits.items():
            distance = n - self.position - offset
            if piece.decide_or_split(distance, Sign.NONNEGATIVE):
                lap = floor(piece, distance / self.step)
                if piece.decide_or_split(distance - self.step * lap, Sign.ZERO):
                    rows.append({action: piece.evaluate(x, {LAP: lap})})
        return row_sum(rows)


def constant_position(n: Scalar) -> int:
    """Return a position that a policy with memory starts from, or repeats its rounds beside."""
    if not isinstance(n, fmpq) or n > limits.POSITION:
        raise Undecided(
            "on a walk, a policy with memory needs constant positions, of at most "
            f"{limits.POSITION}. Fix the integer parameters, or use a stationary policy"
        )
    return int(n.floor())


def as_profile(visits: Mapping[Pair, Value]) -> Profile:
    rows: list[dict[str, Value]] = [
        {} for _ in range(max((int(n) + 1 for n, _ in visits), default=0))
    ]
    for (n, action), x in visits.items():
        rows[int(n)][action] = x
    return Profile(rows)


@lru_cache(maxsize=6)
def _window(walk: Walk, span: range) -> Window:
    """Keep the last few windows, whose MDPs a search would write out again at each point."""
    return Window(walk, span)


def _labelled(entry: Entry) -> dict[str, Scalar]:
    return {str(n): x for n, x in entry.items()}


def _inside(pairs: Iterable[Pair], states: Iterable[str] = ()) -> bool:
    return EDGE not in {*states, *(state for state, _ in pairs)}


@dataclass
class Walker:
    """The discount is 0, 1, or between them all over the piece."""

    values: Evaluator
    walk: Walk
    discount: Scalar
    advances: list[Advance] = field(default_factory=list)

    def _flow(self, window: Window, piece: Piece | None = None) -> Flow:
        return VaryingAnalysis(self.values.binding({}, piece), window.mdp).exact_flow(self.discount)

    def _around(self, entry: Entry) -> Iterable[Window]:
        """Yield ever wider windows around an entry."""
        for radius in _RADII:
            yield _window(self.walk, range(max(min(entry) - radius, 0), max(entry) + radius + 1))

    def _run(
        self,
        window: Window,
        phases: Sequence[tuple[Policy, Expr]],
        entry: Mapping[str, Scalar],
        piece: Piece | None = None,
    ) -> Stretch | None:
        """Run some phases in a window, or return None if they reach its edge."""
        piece = piece or self.values.piece
        # One long run spares a split for each length that is too short to reach the edge.
        with trust.only_searching(), suppress(Split, Undecided, Undefined):
            for point in self._far_out(piece, phases, 2 * len(window.span)):
                if self._run_on(point, window, phases, dict.fromkeys(entry, ONE)) is None:
                    return None
        return self._run_on(piece, window, phases, entry)

    def _far_out(
        self, piece: Piece, phases: Sequence[tuple[Policy, Expr]], far: int
    ) -> list[Piece]:
        """Return a point where symbolic lengths and keys pass `far`, if some such length can."""
        values = self.values.binding({}, piece)
        lengths = [values.finite(steps) for _, steps in phases]
        if all(
            isinstance(x, fmpq) or piece.known_by_bounds(far - x, Sign.POSITIVE) for x in lengths
        ):
            return []
        keys = [values.finite(x) for part, _ in phases for x in listed_positions(part, self.walk)]
        for x in (*lengths, *keys):
            piece = next(iter(piece.narrowed([(x - far, Sign.POSITIVE)])), piece)
        return piece.samples[:1]

    def _run_on(
        self,
        piece: Piece,
        window: Window,
        phases: Sequence[tuple[Policy, Expr]],
        entry: Mapping[str, Scalar],
    ) -> Stretch | None:
        flow, done = self._flow(window, piece), Stretch({}, entry)
        for part, steps in phases:
            own, length = window.policy(part), flow.tables.scalar(steps)
            is_long = isinstance(length, fmpq) and length > len(window.span)
            # One rule has then the time to go wherever it ever would.
            if (
                is_long
                and isinstance(own, Stationary)
                and self._strays(piece, window, own, done.left)
            ):
                return None
            done = done.then(*flow.during(own, [done.left], length))
            if not _inside(done.visits, done.left):
                return None
        return done

    def _strays(
        self, piece: Piece, window: Window, policy: Policy, entry: Mapping[str, Scalar]
    ) -> bool:
        """Return whether a policy of the window's MDP ever reaches its edge."""
        analysis = VaryingAnalysis(self.values.binding({}, piece), window.mdp)
        return not _inside(analysis.reach(self.discount).forever(policy, entry).pairs)

    def during(
        self, phases: Sequence[tuple[Policy, Expr]], entry: Entry
    ) -> tuple[dict[Pair, Scalar], Entry]:
        """Return the visits of some phases, and the mass that they leave."""
        symbolic = not all(isinstance(self.values.finite(steps), fmpq) for _, steps in phases)
        for window in list(self._around(entry))[: -1 if symbolic else None]:
            if done := self._run(window, phases, _labelled(entry)):
                return done.visits, {int(n): x for n, x in done.left.items()}
        if symbolic:
            raise Undecided(_TOO_FAR.format("symbolic", _RADII[-2]))
        raise Undecided(_TOO_FAR.format("constant", _RADII[-1]))

    def confined(self, policy: Policy, entry: Entry) -> Profile:
        """Return the occupancy of a policy that stays within a window for ever."""
        for window in list(self._around(entry))[: -1 if varies(policy) else None]:
            own = window.policy(policy)
            if not self._strays(self.values.piece, window, own, _labelled(entry)):
                measure = self._flow(window).forever(own, _labelled(entry))
                return as_profile({pair: measure.at(*pair) for pair in measure.pairs})
        raise Undecided(_OUTSIDE)

    def repeating(self, policy: Schedule, entry: Entry) -> Profile:
        """Run rounds one by one, until one formula describes all the rest."""
        keys = map(self.values.finite, listed_positions(policy, self.walk))
        piece, listed = self.values.piece, max(map(constant_position, keys), default=-1)
        visits: dict[Pair, Scalar] = {}
        here, tries = entry, 0
        for k in range(limits.WINDOW):
            found = [self._advance(policy, k, n, x, listed) for n, x in here.items() if n > listed]
            if len(found) == len(here) and None not in found:
                advances = [*filter(None, found)]
                self.advances += advances
                ends = [a.position + max(offset for offset, _ in a.visits) for a in advances]
                parts = [
                    Profile.of(piece, a.row, a.step, [], [end])
                    for a, end in zip(advances, ends, strict=True)
                ]
                return Profile.sum(piece, [as_profile(visits), *parts])
            own, later = self.during(policy.phases_in_round(fmpq(k)), here)
            tries += bool(found) or max(later, default=0) <= max(here)
            if tries > _ROUNDS_TRIED or len(later) > _ROUNDS_TRIED:
                break
            visits, here = combined([(ONE, visits), (ONE, own)]), later
        if policy.grows and max(here) > max(entry) + _RADII[0]:
            raise Undecided(_OUTSIDE)
        return self.confined(policy, entry)

    def _advance(
        self, policy: Schedule, k: int, n: int, mass: Scalar, listed: int
    ) -> Advance | None:
        """Describe all rounds from k on, if each moves the mass at n up by one fixed distance.

        They must stay above `listed`, the last position that the policy treats apart.
        """
        _, left = self.during(policy.phases_in_round(fmpq(k)), {n: ONE})
        if len(left) != 1 or (step := max(left) - n) <= 0:
            return None
        index, lap = Index(self.values.piece, parameter=LAP), Name(LAP.name)
        centre = added([multiplied([fmpq(step), lap]), fmpq(n)])
        phases = policy.phases_in_round(added([lap, fmpq(k)]))
        try:
            with index.uniformly():
                windows = (
                    Window(self.walk, range(-r, r + 1), centre)
                    for r in (step + 1, step + _RADII[1])
                )
                runs = (self._run(window, phases, {"+0": ONE}, index.inner) for window in windows)
                done = next(filter(None, runs), None)
                if done is None or list(done.left) != [f"{step:+}"]:
                    return None
                if n + min(int(offset) for offset, _ in done.visits) <= listed:
                    return None
                [survival] = map(index.inner.closed, done.left.values())
                mass *= product_below(index.inner, index.bound(survival), index.variable)
                visits = {
                    (int(at), a): mass * index.inner.closed(x) for (at, a), x in done.visits.items()
                }
        except (Varies, Singular):
            return None
        return Advance(k, n, step, visits)
