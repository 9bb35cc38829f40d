"""Any policy as a machine: a mode, a rule for each mode, and a law of the next mode."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.backends.finite.instantiated import InstantiatedMDP, Weights
from occproof.errors import Undecided
from occproof.linear.vector import gathered
from occproof.model.mdp import END
from occproof.model.policy import (
    Clocked,
    FiniteStateController,
    Function,
    Improved,
    Markovianized,
    Mix,
    Options,
    Policy,
    Schedule,
    Stationary,
    distribution_with,
)
from occproof.syntax.tree import added, negated

Mode = Hashable
Node = tuple[Mode, str]


@dataclass(frozen=True)
class Drawn:
    """The mode of a mixture, or of options."""

    part: int | str
    inner: Mode


@dataclass(frozen=True)
class Timed:
    """The mode of a schedule. A short phase counts the steps `left`; another has a `deadline`."""

    round: int
    phase: int
    left: int | None
    deadline: Scalar | None
    inner: Mode


@dataclass(frozen=True)
class Ticking:
    """The mode of a rule that reads the clock."""

    time: Scalar


def deadlines(mode: Mode) -> Iterator[Scalar]:
    while isinstance(mode, Drawn | Timed):
        if isinstance(mode, Timed) and mode.deadline is not None:
            yield mode.deadline
        mode = mode.inner


def seen_from(mode: Mode, now: Scalar) -> Mode:
    """Return the mode with its deadlines counted from `now`."""
    if isinstance(mode, Timed) and mode.deadline is not None:
        mode = replace(mode, deadline=mode.deadline - now)
    if isinstance(mode, Drawn | Timed):
        return replace(mode, inner=seen_from(mode.inner, now))
    return mode


@dataclass(frozen=True)
class Controller:
    tables: InstantiatedMDP
    longest_counted: int = 16

    def enter(self, policy: Policy, state: str, now: Scalar = ZERO) -> dict[Mode, Scalar]:
        """Return the law of the first mode, for a policy that starts in `state` at time `now`."""
        match policy:
            case FiniteStateController(start):
                return dict(self.tables.law(start).items())
            case Mix(parts):
                return {
                    Drawn(i, mode): weight * x
                    for i, (share, part) in enumerate(parts)
                    if (weight := self.tables.weight(share))
                    for mode, x in self.enter(part, state, now).items()
                }
            case Schedule():
                return self._enter_phase(policy, 0, 0, state, now)
            case Options(choose, inner) if state != END:
                return {
                    Drawn(name, mode): weight * x
                    for name, weight in self.tables.law(choose[state]).items()
                    for mode, x in self.enter(inner[name], state, now).items()
                }
            case Function():
                return {(state,): ONE}
            case Clocked(offset=offset):
                return {Ticking(self.tables.scalar(offset)): ONE}
        return {None: ONE}

    def _enter_phase(
        self, policy: Schedule, k: int, i: int, state: str, now: Scalar
    ) -> dict[Mode, Scalar]:
        left = deadline = None
        while True:
            if i == len(policy.phases):
                k, i = k + policy.grows, 0
            if policy.phases[i].steps is None:
                part = policy.phases[i].policy
                break
            part, length = policy.round_number(fmpq(k))[i]
            steps = self.tables.scalar(length)
            if not self.tables.piece.decide_or_split(steps, Sign.ZERO):
                if isinstance(steps, fmpq) and steps <= self.longest_counted:
                    left = int(steps)
                else:
                    deadline = now + steps
                break
            i += 1
        inner = self.enter(part, state, now)
        return {Timed(k, i, left, deadline, mode): x for mode, x in inner.items()}

    def row(self, policy: Policy, mode: Mode, state: str) -> Weights:
        """Return the law of the action."""
        match policy, mode:
            case Stationary(rule), _:
                return self.tables.law(rule[state])
            case Clocked(rule, clock), Ticking(time):
                return self.tables.law(distribution_with(rule[state], {clock: to_expr(time)}))
            case (Markovianized() | Improved()) as learnt, _:
                return self.tables.learnt_row(learnt, state)
            case Function(law), tuple(history):
                return self.tables.law(law(history))
            case Options(inner=parts), Drawn(str(name), inner):
                return self.row(parts[name], inner, state)
            case FiniteStateController(_, modes), str(name):
                return self.tables.law(modes[name][state])
            case Mix(shares), Drawn(int(part), inner):
                return self.row(shares[part][1], inner, state)
            case Schedule(phases), Timed(phase=phase, inner=inner):
                return self.row(phases[phase].policy, inner, state)
        raise AssertionError(mode)

    def after(
        self, policy: Policy, mode: Mode, state: str, action: str, now: Scalar = ZERO
    ) -> dict[Node, Scalar]:
        """Return the law of the next mode and state, when `action` is played at time `now`."""
        match policy, mode:
            case FiniteStateController() as memory, str(name):
                return self._switched(memory, name, state, action)
            case Mix(shares), Drawn(int(part), inner):
                moved = self.after(shares[part][1], inner, state, action, now)
                return {(Drawn(part, new), target): x for (new, target), x in moved.items()}
            case Options() as options, Drawn(str(name), inner):
                return gathered(
                    self._stopped(
                        options,
                        name,
                        self.after(options.inner[name], inner, state, action, now),
                        now,
                    )
                )
            case Function(), tuple(history):
                outcomes = list(self.tables.outcomes(state, action))
                if not all(isinstance(reward, fmpq) for _, reward, _ in outcomes):
                    raise Undecided("a function of the history can be shown only rational rewards")
                # A reward is kept as text, which is far quicker to hash.
                return gathered(
                    (((*history, action, str(r), target), target), x) for target, r, x in outcomes
                )
            case Schedule() as schedule, Timed(k, i, left, deadline, inner):
                due = deadline is not None and self.tables.piece.decide_or_split(
                    deadline - now - 1, Sign.ZERO
                )
                if due or left == 1:
                    return {
                        (new, target): x * y
                        for target, y in self.tables.moves(state, action).items()
                        for new, x in self._enter_phase(schedule, k, i + 1, target, now + 1).items()
                    }
                moved = self.after(schedule.phases[i].policy, inner, state, action, now)
                return {
                    (Timed(k, i, left and left - 1, deadline, new), target): x
                    for (new, target), x in moved.items()
                }
        later = Ticking(mode.time + 1) if isinstance(mode, Ticking) else None
        return {(later, target): x for target, x in self.tables.moves(state, action).items()}

    def _stopped(
        self, policy: Options, name: str, moved: Mapping[Node, Scalar], now: Scalar
    ) -> Iterator[tuple[Node, Scalar]]:
        for (mode, target), x in moved.items():
            stop = ZERO if target == END else policy.stops[name][target]
            yield (Drawn(name, mode), target), x * self.tables.weight(added([ONE, negated(stop)]))
            if chance := self.tables.weight(stop):
                yield from (
                    ((new, target), x * chance * y)
                    for new, y in self.enter(policy, target, now + 1).items()
                )

    def _switched(
        self, policy: FiniteStateController, mode: str, state: str, action: str
    ) -> dict[Node, Scalar]:
        tables = self.tables
        switches = [
            switch
            for switch in policy.switches
            if switch.mode in (None, mode)
            and switch.state in (None, state)
            and switch.action in (None, action)
        ]
        if any(switch.reward is not None for switch in switches):
            outcomes = list(tables.outcomes(state, action))
        else:
            outcomes = [(target, ZERO, x) for target, x in tables.moves(state, action).items()]

        def next_mode(target: str, reward: Scalar) -> Weights:
            for switch in switches:
                if switch.next in (None, target) and (
                    switch.reward is None
                    or tables.piece.decide_or_split(
                        reward - tables.scalar(switch.reward), Sign.ZERO
                    )
                ):
                    return tables.law(switch.to)
            return {mode: ONE}

        return gathered(
            ((new, target), x * y)
            for target, reward, x in outcomes
            for new, y in next_mode(target, reward).items()
        )
