"""Run a policy on an interval for ever. Its occupancy is finitely many layers and drifts."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    coefficients,
    total,
    variable,
)
from occproof.backends.interval.cells import S, Spread, dependence, polynomial
from occproof.backends.interval.drift import COPY, Drift
from occproof.backends.interval.line import Layer, Line
from occproof.calculus.asymptotics import limit
from occproof.calculus.index import Index, Varies, doubling, eventually
from occproof.errors import TooLarge, Undecided
from occproof.linear.recurrence import orbit
from occproof.model.mdp import Distribution
from occproof.model.policy import (
    VALUE,
    Clocked,
    FiniteStateController,
    FromFormula,
    Function,
    Improved,
    Markovianized,
    Mix,
    Options,
    Policy,
    Schedule,
    Stationary,
    Unspecified,
)
from occproof.model.walk import OTHERS
from occproof.syntax.tree import Expr, Name, added

_MOST_INDEPENDENT = 16
_LONGEST_WAIT = 64


@dataclass
class Layers:
    """An occupancy. A layer's weight may be negative, and only their sum need be a measure."""

    layers: list[Layer] = field(default_factory=list)
    drifts: list[Drift] = field(default_factory=list)


def on_an_interval(policy: Policy) -> Stationary | Clocked | Mix | Schedule:
    """Return the policy if it is of a kind that can be run on an interval, or be undecided."""
    match policy:
        case Stationary() | Clocked() | Mix() | Schedule():
            return policy
        case (
            FiniteStateController()
            | Markovianized()
            | Options()
            | Improved()
            | FromFormula()
            | Function()
        ):
            raise Undecided("a policy of this kind cannot be run on an interval")
        case Unspecified(reason):
            raise Undecided(reason)
        case _:
            assert_never(policy)


def _law_at(policy: Stationary | Clocked, step: Expr) -> Distribution:
    return policy.at(step).rule[OTHERS]


@dataclass
class Runner:
    """The discount is 0, 1, or between them all over the piece."""

    line: Line
    discount: Scalar

    def _parts(self, policy: Mix, entry: Spread) -> list[tuple[Policy, Spread]]:
        """Return each part whose weight is not 0, with its share of the entry."""
        shares = [(self.line.values.finite(weight), part) for weight, part in policy.parts]
        return [
            (part, entry.scaled(x))
            for x, part in shares
            if not self.line.piece.decide_or_split(x, Sign.ZERO)
        ]

    def _count(self, steps: Expr) -> int:
        count = self.line.values.finite(steps)
        if not isinstance(count, fmpq):
            raise Undecided("on an interval, the length of a phase must be a constant")
        return int(count)

    def during(self, policy: Policy, entry: Spread, steps: int) -> tuple[list[Layer], Spread]:
        """Return the layers of some steps, and the discounted mass that is left."""
        layers: list[Layer] = []
        match policy := on_an_interval(policy):
            case Stationary() | Clocked():
                for step in range(steps):
                    if not entry:
                        break
                    if step == limits.CELLS:
                        raise TooLarge(f"a phase on an interval has over {limits.CELLS} steps")
                    own = self.line.play(_law_at(policy, fmpq(step)), entry)
                    layers, entry = layers + own, self.line.push(own).scaled(self.discount)
                return layers, entry
            case Mix():
                runs = [
                    self.during(part, share, steps) for part, share in self._parts(policy, entry)
                ]
                left = sum((left for _, left in runs), Spread()).tidied(self.line.piece)
                return [layer for own, _ in runs for layer in own], left
            case Schedule(phases):
                for k in range(limits.CELLS):
                    lengths = [
                        (part, self._count(n)) for part, n in policy.phases_in_round(fmpq(k))
                    ]
                    if not policy.repeats:
                        lengths.append((phases[-1].policy, steps))
                    for part, length in lengths:
                        own, entry = self.during(part, entry, min(length, steps))
                        layers, steps = layers + own, steps - length
                        if steps <= 0 or not entry:
                            return layers, entry
                raise TooLarge(f"a phase on an interval has over {limits.CELLS} steps")
            case _:
                assert_never(policy)

    def forever(self, policy: Policy, entry: Spread) -> Layers:
        """Return the occupancy of a policy that starts from `entry`."""
        if not self.discount:
            return Layers(self.during(policy, entry, 1)[0])
        match policy := on_an_interval(policy):
            case Mix():
                runs = [self.forever(part, share) for part, share in self._parts(policy, entry)]
                return Layers(
                    [x for r in runs for x in r.layers], [x for r in runs for x in r.drifts]
                )
            case Schedule(phases):
                steps = sum(self._count(n) for _, n in policy.phases_in_round(ZERO))
                if policy.repeats:
                    return (
                        self._until_gone(policy, entry, _MOST_INDEPENDENT)
                        if policy.grows
                        else self._repeated(policy, entry, steps)
                    )
                layers, left = self.during(policy, entry, steps)
                last = self.forever(phases[-1].policy, left) if left else Layers()
                return Layers(layers + last.layers, last.drifts)
            case Stationary():
                return self._as_drift(policy, entry, 1) or self._repeated(policy, entry, 1)
            case Clocked(rule):
                steps = _LONGEST_WAIT if VALUE in rule[OTHERS] else _MOST_INDEPENDENT
                drift = self._as_drift(policy, entry, _LONGEST_WAIT)
                return drift or self._until_gone(policy, entry, steps)
            case _:
                assert_never(policy)

    def _as_drift(self, policy: Stationary | Clocked, entry: Spread, wait: int) -> Layers | None:
        """Sum a deterministic rule, if one formula describes it from some step up to `wait`."""
        if VALUE in policy.rule[OTHERS]:
            with suppress(Undecided):
                return eventually(
                    doubling(wait),
                    lambda first: self._drifting(policy, entry, first),
                    "a deterministic rule",
                )
        return None

    def _until_gone(self, policy: Policy, entry: Spread, steps: int) -> Layers:
        """Return the layers of a policy under which no mass is left after some steps."""
        layers, left = self.during(policy, entry, steps)
        if left:
            raise Undecided(
                "a policy on an interval changes with time for ever, and is not a monotone shift "
                "by steps whose sum has a closed form"
            )
        return Layers(layers)

    def _repeated(self, policy: Policy, entry: Spread, steps: int) -> Layers:
        """Sum the rounds, once the measure that begins one is a combination of earlier ones.

        With v(k) = Σ c(i) v(i), the sum of all v(t) is Σ v(t) (1 - Σ over i > t of c(i))/(1 - Σ c).
        The masses obey the same recurrence and never rise, so they are summable unless Σ c = 1.
        """
        piece, entries, rounds = self.line.piece, [entry], list[list[Layer]]()
        while (c := dependence(piece, entries)) is None:
            if len(rounds) == _MOST_INDEPENDENT:
                raise Undecided(
                    "the measures of successive steps do not repeat, even in combination"
                )
            layers, left = self.during(policy, entries[-1], steps)
            rounds.append(layers)
            entries.append(left)
        weights: Sequence[Value]
        if not piece.decide_or_split(1 - total(c), Sign.ZERO):
            weights = [(1 - total(c[t + 1 :])) / (1 - total(c)) for t in range(len(c))]
        elif sum(map(bool, c)) == 1:
            weights = [ONE if any(c[t + 1 :]) else Infinite.PLUS for t in range(len(c))]
        else:
            raise Undecided(
                "with no discount, the measures of successive steps never recur exactly"
            )
        return Layers(
            [replace(x, weight=w) for w, own in zip(weights, rounds, strict=True) for x in own]
        )

    def _drifting(self, policy: Stationary | Clocked, entry: Spread, first: int) -> Layers:
        """Sum a deterministic rule under which the next state is affine, from step `first` on."""
        line, piece = self.line, self.line.piece
        index = Index(piece, parameter=COPY)
        with index.uniformly():
            axis = line.states.axis(index.inner, S)
            with axis.uniformly():
                law = _law_at(policy, added([Name(COPY.name), fmpq(first)]))
                action = line.action(law, axis.inner, variable(S))
                assert not isinstance(action, Sequence)
                move = polynomial(line.next(axis.inner, variable(S), action), S)
        offset, slope, *higher = [*coefficients(move, S), ZERO, ZERO]
        if any(higher):
            raise Undecided("the next state is not affine in the state")
        if slope == ONE and not offset and not index.moves(action):  # The state stands still.
            layers, base = self.during(policy, entry, first)
            still = policy.at(fmpq(first))
            return Layers(layers + self._repeated(still, base, 1).layers)
        layers, base = self.during(policy, entry, first if slope else first + 1)
        if not slope:  # All the mass is at one point, one step later.
            starts = [(Spread([(ZERO, mass)]), offset) for _, mass in base.atoms]
            first, action = first + 1, index.shifted(action)
        elif slope == ONE:
            starts = [(base, _position(index, slope, offset, ZERO))] if base else []
        elif not base.cells:
            starts = [
                (Spread([(ZERO, m)]), _position(index, slope, offset, x)) for x, m in base.atoms
            ]
        else:
            raise Undecided("a density is stretched at every step")
        drifts = []
        for own, shift in starts:
            step = index.shifted(shift) - shift
            with index.uniformly():
                rising = index.inner.decide_or_split(step, Sign.POSITIVE)
                if not (rising or index.inner.decide_or_split(step, Sign.NEGATIVE)):
                    raise Varies(step)
            direction = 1 if rising else -1
            drifts.append(Drift(own, shift, direction, limit(index, shift), self.discount, action))
        if drifts and all(drift.soon_gone(piece, line.states, _LONGEST_WAIT) for drift in drifts):
            return Layers(self.during(policy, entry, first + _LONGEST_WAIT)[0])
        return Layers(layers, drifts)


def _position(index: Index, slope: Scalar, offset: Scalar, start: Scalar) -> Scalar:
    """Solve x(j + 1) = slope x(j) + offset, as the orbit of the row (x, 1)."""
    delay, formulas = orbit(index, [{0: slope}, {0: offset, 1: ONE}], {0: start, 1: ONE})
    if delay:
        raise Undecided("the next state does not depend on the state")
    return formulas.get(0, ZERO)
