"""Questions about whole trajectories of states and actions, which the discount does not touch."""

from collections.abc import Iterator, Sequence
from functools import reduce

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import floor
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Scalar, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.controller import Controller, Mode, compiled, deadlines, seen_from
from occproof.errors import TooLarge
from occproof.linear.vector import gathered
from occproof.model.mdp import END, Pair
from occproof.model.policy import Policy, is_stationary

View = tuple[str, frozenset[Mode], frozenset[Mode]]
"""A state, and the modes that each of two policies may be in after one trajectory."""


def _is_cut_off(analysis: Analysis, steps: Sequence[str]) -> bool:
    """Return whether a path has a state at the horizon or later. The end belongs to its step."""
    horizon, states = analysis.horizon(), sum(state != END for state in steps[::2])
    return horizon is not None and analysis.piece.decide_or_split(states - horizon, Sign.POSITIVE)


def path(analysis: Analysis, policy: Policy, steps: Sequence[str]) -> Scalar:
    """Return the chance that a trajectory begins with these states and actions, in turn."""
    analysis.require_defined(policy)

    def chance(trial: Analysis) -> Scalar:
        controller = compiled(trial.tables(), policy)
        if _is_cut_off(trial, steps):
            return ZERO
        first = controller.tables.law(trial.mdp.start).get(steps[0], ZERO)
        modes = gathered((mode, first * x) for mode, x in controller.enter(steps[0]).items())
        for t in range(len(steps) // 2):
            state, action, *target = steps[2 * t : 2 * t + 3]
            modes = gathered(
                (mode, x * controller.row(mode, state).get(action, ZERO))
                for mode, x in modes.items()
            )
            if target:
                modes = gathered(
                    (new, x * y)
                    for mode, x in modes.items()
                    for (new, at), y in controller.after(mode, state, action, fmpq(t)).items()
                    if at == target[0]
                )
        return total(modes.values())

    return analysis.for_all_completions(
        [policy], chance, lambda x, y: analysis.piece.decide_or_split(x - y, Sign.ZERO)
    )


def uncovered(analysis: Analysis, cover: Policy, other: Policy) -> Pair | None:
    """Return the last step of a trajectory that is possible under `other` but not under `cover`."""
    for policy in (cover, other):
        analysis.require_defined(policy)
    if cover == other:
        return None

    def search(trial: Analysis) -> Pair | None:
        tables = trial.tables(fixed_support=True)
        controller = compiled(tables, cover)
        if not is_stationary(cover):
            return _JointSearch(controller, compiled(tables, other)).first_gap()
        pairs = trial.reached(other)
        gaps = (
            p for p in trial.mdp.pairs() if p in pairs and p[1] not in controller.row(None, p[0])
        )
        return next(gaps, None)

    return analysis.for_all_completions([cover, other], search, lambda x, y: bool(x) == bool(y))


class _JointSearch:
    """Follows two policies along all trajectories at once, a step at a time.

    Phases end at fixed times. Between two deadlines each set of views determines the next, so once
    a set comes back, whole periods can be skipped, however many there are.
    """

    def __init__(self, cover: Controller, other: Controller) -> None:
        self._controllers, self._tables = (cover, other), cover.tables

    def first_gap(self) -> Pair | None:
        """Return a pair that the second policy can play where the first cannot, if any.

        The earliest is found first, so none counts if that one is past the horizon.
        """
        cover, other = self._controllers
        piece, horizon = self._tables.piece, self._tables.horizon()
        views = frozenset(
            (s, frozenset(cover.enter(s)), frozenset(other.enter(s))) for s in self._tables.start()
        )
        now: Scalar = ZERO
        met: set[View] = set()
        history: list[frozenset[View]] = []
        for _ in range(limits.RACE_STEPS):
            fresh = frozenset(view for view in views if _relative(view, now) not in met)
            if not fresh or (
                horizon is not None and piece.try_prove(now - horizon, Sign.NONNEGATIVE)
            ):
                return None
            if len(met) > limits.RACE_VIEWS:
                break
            met.update(_relative(view, now) for view in fresh)
            if any(_deadlines(views - fresh)):
                history = []  # A view that was dropped would have come back at another time.
            if fresh in history:
                now = self._skipped(fresh, now, len(history) - history.index(fresh))
                history = []
            history.append(fresh)
            later: set[View] = set()
            for view in fresh:
                for action, successors in self._steps(view, now):
                    if successors is None:
                        counts = horizon is None or piece.decide_or_split(
                            horizon - now, Sign.POSITIVE
                        )
                        return (view[0], action) if counts else None
                    later.update(successors)
            views, now = frozenset(later), now + 1
        raise TooLarge("the joint modes of the two policies do not repeat soon enough")

    def _skipped(self, views: frozenset[View], now: Scalar, period: int) -> Scalar:
        """Return the last time before the next deadline that is whole periods from `now`."""
        piece = self._tables.piece
        due = reduce(
            lambda x, y: x if piece.decide_or_split(x - y, Sign.NONPOSITIVE) else y,
            _deadlines(views),
        )
        return now + period * floor(piece, (due - now - 1) / period)

    def _steps(self, view: View, now: Scalar) -> Iterator[tuple[str, list[View] | None]]:
        """Yield each action of the second policy with the next views, or None if uncovered."""
        state, *modes = view
        for action in self._tables.mdp.effects[state]:
            nodes = [
                {
                    node
                    for mode in possible
                    if action in controller.row(mode, state)
                    for node in controller.after(mode, state, action, now)
                }
                for controller, possible in zip(self._controllers, modes, strict=True)
            ]
            if nodes[1]:
                successors = [
                    (
                        target,
                        frozenset(mode for mode, at in nodes[0] if at == target),
                        frozenset(mode for mode, at in nodes[1] if at == target),
                    )
                    for target in {at for _, at in nodes[1]} - {END}
                ]
                yield action, successors if nodes[0] else None


def _deadlines(views: frozenset[View]) -> set[Scalar]:
    return {due for _, first, second in views for mode in first | second for due in deadlines(mode)}


def _relative(view: View, now: Scalar) -> View:
    """Return the view with its deadlines counted from `now`."""
    first, second = (frozenset(seen_from(mode, now) for mode in modes) for modes in view[1:])
    return view[0], first, second
