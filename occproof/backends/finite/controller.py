"""Every policy compiled to a controller: a mode, a rule for each mode, and a law of the next mode.

The engines see a policy through `Controller` alone. Its modes are made as they are reached, so a
policy of unbounded memory has a controller too, which can be followed for finitely many steps.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Scalar
from occproof.backends.finite.formula_rows import formula_row
from occproof.backends.finite.instantiated import InstantiatedMDP, Weights
from occproof.errors import Undecided
from occproof.linear.vector import gathered
from occproof.model.mdp import END
from occproof.model.policy import (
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
    distribution_with,
    is_stationary,
    may_lack_rows,
    varies,
    within,
)
from occproof.syntax.tree import added, negated

Mode = Hashable
Node = tuple[Mode, str]
"""A mode and a state."""

_SHORT_HORIZON = 64


def compiled(tables: InstantiatedMDP, policy: Policy, longest_counted: int = 16) -> Controller:
    """Return the controller of a policy. No row is evaluated until it is asked for.

    A phase of at most `longest_counted` steps counts them in its mode. One that is longer, or of
    symbolic length, has a deadline instead, and the caller must then tell the time as `now`.
    """

    def of_part(part: Policy) -> Controller:
        return compiled(tables, part, longest_counted)

    match policy:
        case Stationary(rule):
            return Memoryless(tables, lambda state: tables.law(rule[state]))
        case Markovianized() | Improved():
            return Memoryless(tables, lambda state: tables.learnt_row(policy, state))
        case FromFormula():
            return Memoryless(tables, lambda state: formula_row(tables, policy, state))
        case FiniteStateController():
            return _Switching(tables, policy)
        case Mix(parts):
            return _Mixture(tables, policy, [of_part(part) for _, part in parts])
        case Options(inner=inner):
            return _Options(tables, policy, {name: of_part(part) for name, part in inner.items()})
        case Schedule(phases):
            return _Phases(tables, policy, [of_part(p.policy) for p in phases], longest_counted)
        case Clocked():
            return _Clock(tables, policy)
        case Function():
            return _Histories(tables, policy)
        case Unspecified(reason):
            raise Undecided(reason)
        case _:
            assert_never(policy)


def finite_state(tables: InstantiatedMDP, policy: Policy) -> Controller:
    """Return a controller with finitely many modes, which counts each phase of constant length."""
    if varies(policy) and not is_stationary(policy):
        reasons = (part.reason for part in within(policy) if isinstance(part, Unspecified))
        raise Undecided(next(reasons, "this needs a policy of finite memory"))
    return compiled(tables, policy, limits.CHAIN_NODES)


def until_horizon(
    tables: InstantiatedMDP, policy: Policy, *, must_cut: bool = False
) -> tuple[Controller, Scalar | None]:
    """Return a controller for one episode, and the `steps` that `chain_of` needs with it.

    Before a constant horizon every policy has finitely many modes. To cut a chain at a symbolic
    one splits the region, so that is done only if a row may be missing, or with `must_cut`.
    """
    horizon = tables.horizon()
    if isinstance(horizon, fmpq):
        controller = compiled(tables, policy, limits.CHAIN_NODES)
        controller.is_unbounded = varies(policy)
        return controller, horizon
    return finite_state(tables, policy), horizon if must_cut or may_lack_rows(policy) else None


@dataclass(slots=True)
class Step:
    """An action that is played in a state at time `now`, and what may come of it."""

    tables: InstantiatedMDP
    state: str
    action: str
    now: Scalar

    def moves(self) -> Weights:
        """Return the law of the next state."""
        return self.tables.moves(self.state, self.action)

    def outcomes(self) -> list[tuple[str, Scalar, Scalar]]:
        """Return the next state, the reward and the probability of each outcome."""
        return list(self.tables.outcomes(self.state, self.action))


@dataclass(slots=True)
class ObservedStep(Step):
    """A step whose outcome has been drawn, so that a controller's next mode is given that."""

    target: str
    reward: Scalar

    def moves(self) -> Weights:
        return {self.target: ONE}

    def outcomes(self) -> list[tuple[str, Scalar, Scalar]]:
        return [(self.target, self.reward, ONE)]


@dataclass
class Controller(ABC):
    tables: InstantiatedMDP
    is_unbounded: bool = field(default=False, kw_only=True)
    """Whether only a horizon keeps its modes finite. Fewer of them are then listed."""

    @abstractmethod
    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        """Return the law of the first mode, when the policy starts in `state` at time `now`."""

    @abstractmethod
    def row(self, mode: Mode, state: str) -> Weights:
        """Return the law of the action."""

    @abstractmethod
    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        """Return the joint law of the next mode and the next state, which may be `END`."""

    def after(self, mode: Mode, state: str, action: str, now: Scalar = ZERO) -> dict[Node, Scalar]:
        """Return `update` for a step whose outcome is drawn by the MDP."""
        return self.update(mode, Step(self.tables, state, action, now))


@dataclass
class Memoryless(Controller):
    """A stationary policy. Its one mode is None."""

    rule: Callable[[str], Weights]

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return {None: ONE}

    def row(self, mode: Mode, state: str) -> Weights:
        return self.rule(state)

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        return {(None, target): x for target, x in step.moves().items()}


@dataclass
class _Switching(Controller):
    """The modes are the user's. The first switch that fits is made; with none, the mode stays."""

    policy: FiniteStateController

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return dict(self.tables.law(self.policy.start).items())

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, str)
        return self.tables.law(self.policy.modes[mode][state])

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, str)
        tables = self.tables
        switches = [
            switch
            for switch in self.policy.switches
            if switch.mode in (None, mode)
            and switch.state in (None, step.state)
            and switch.action in (None, step.action)
        ]
        if any(switch.reward is not None for switch in switches):
            outcomes = step.outcomes()
        else:
            outcomes = [(target, ZERO, x) for target, x in step.moves().items()]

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


@dataclass(frozen=True)
class Drawn:
    """The mode of a mixture, or of options: the part that was drawn, and that part's own mode."""

    part: int | str
    inner: Mode


@dataclass
class _Mixture(Controller):
    """One part is drawn at the start, and followed for ever."""

    policy: Mix
    parts: Sequence[Controller]

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return {
            Drawn(i, mode): weight * x
            for i, (share, _) in enumerate(self.policy.parts)
            if (weight := self.tables.weight(share))
            for mode, x in self.parts[i].enter(state, now).items()
        }

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, Drawn)
        return self.parts[int(mode.part)].row(mode.inner, state)

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, Drawn)
        moved = self.parts[int(mode.part)].update(mode.inner, step)
        return {(Drawn(mode.part, new), target): x for (new, target), x in moved.items()}


@dataclass
class _Options(Controller):
    """In each state reached, the running option may stop. The next is drawn, and starts afresh."""

    policy: Options
    parts: Mapping[str, Controller]

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        if state == END:
            return {None: ONE}
        return {
            Drawn(name, mode): weight * x
            for name, weight in self.tables.law(self.policy.choose[state]).items()
            for mode, x in self.parts[name].enter(state, now).items()
        }

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, Drawn)
        return self.parts[str(mode.part)].row(mode.inner, state)

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, Drawn)
        name, weight = str(mode.part), self.tables.weight
        terms: list[tuple[Node, Scalar]] = []
        for (inner, target), x in self.parts[name].update(mode.inner, step).items():
            stop = ZERO if target == END else self.policy.stops[name][target]
            terms.append(((Drawn(name, inner), target), x * weight(added([ONE, negated(stop)]))))
            if chance := weight(stop):
                fresh = self.enter(target, step.now + 1)
                terms += [((new, target), x * chance * y) for new, y in fresh.items()]
        return gathered(terms)


@dataclass(frozen=True)
class Timed:
    """The mode of a schedule. A short phase counts the steps `left`; another has a `deadline`.

    A last phase, which goes on for ever, has neither. `round` stays 0 if all rounds are alike.
    """

    round: int
    phase: int
    left: int | None
    deadline: Scalar | None
    inner: Mode


@dataclass
class _Phases(Controller):
    """Each phase starts its policy afresh."""

    policy: Schedule
    parts: Sequence[Controller]
    longest_counted: int

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return self._enter_phase(0, 0, state, now)

    def _enter_phase(self, k: int, i: int, state: str, now: Scalar) -> dict[Mode, Scalar]:
        """Enter phase i of round k, or else the first after it whose length is not 0."""
        phases, tables = self.policy.phases, self.tables
        left = deadline = None
        while True:
            if i == len(phases):
                k, i = k + 1 if self.policy.grows else k, 0
            controller = self.parts[i]
            if phases[i].steps is None:
                break
            part, length = self.policy.phases_in_round(fmpq(k))[i]
            steps = self._counted(tables.scalar(length))
            if not tables.piece.decide_or_split(steps, Sign.ZERO):
                if part is not phases[i].policy:  # It reads a clock, which this round sets.
                    controller = compiled(tables, part)
                if isinstance(steps, fmpq) and steps <= self.longest_counted:
                    left = int(steps)
                else:
                    deadline = now + steps
                break
            i += 1
        inner = controller.enter(state, now)
        return {Timed(k, i, left, deadline, mode): x for mode, x in inner.items()}

    def _counted(self, steps: Scalar) -> Scalar:
        """Return a symbolic length as a constant, if a short horizon leaves few to tell apart."""
        horizon, piece = self.tables.horizon(), self.tables.piece
        is_short = isinstance(horizon, fmpq) and 0 < horizon <= _SHORT_HORIZON
        if isinstance(steps, fmpq) or not is_short:
            return steps
        assert isinstance(horizon, fmpq)
        shorter = (fmpq(n) for n in range(int(horizon)))
        return next((n for n in shorter if piece.decide_or_split(steps - n, Sign.ZERO)), horizon)

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, Timed)
        return self.parts[mode.phase].row(mode.inner, state)

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, Timed)
        k, i, deadline = mode.round, mode.phase, mode.deadline
        due = deadline is not None and self.tables.piece.decide_or_split(
            deadline - step.now - 1, Sign.ZERO
        )
        if due or mode.left == 1:
            return {
                (new, target): x * y
                for target, y in step.moves().items()
                for new, x in self._enter_phase(k, i + 1, target, step.now + 1).items()
            }
        left = None if mode.left is None else mode.left - 1
        moved = self.parts[i].update(mode.inner, step)
        return {(Timed(k, i, left, deadline, new), target): x for (new, target), x in moved.items()}


def deadlines(mode: Mode) -> Iterator[Scalar]:
    """Yield the times at which the running phases end, of those that do not count their steps."""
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
class Ticking:
    """The mode of a rule that reads the clock."""

    time: Scalar


@dataclass
class _Clock(Controller):
    policy: Clocked

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return {Ticking(self.tables.scalar(self.policy.offset)): ONE}

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, Ticking)
        time = {self.policy.clock: to_expr(mode.time)}
        return self.tables.law(distribution_with(self.policy.rule[state], time))

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, Ticking)
        later = Ticking(mode.time + 1)
        return {(later, target): x for target, x in step.moves().items()}


@dataclass
class _Histories(Controller):
    """The mode is the whole history (s0, a0, r0, s1, …)."""

    policy: Function

    def enter(self, state: str, now: Scalar = ZERO) -> Mapping[Mode, Scalar]:
        return {(state,): ONE}

    def row(self, mode: Mode, state: str) -> Weights:
        assert isinstance(mode, tuple)
        return self.tables.law(self.policy.law(mode))

    def update(self, mode: Mode, step: Step) -> dict[Node, Scalar]:
        assert isinstance(mode, tuple)
        outcomes = step.outcomes()
        if not all(isinstance(reward, fmpq) for _, reward, _ in outcomes):
            raise Undecided("a function of the history can be shown only rational rewards")
        # A reward is kept as text, which is far quicker to hash.
        return gathered(
            (((*mode, step.action, str(reward), target), target), x)
            for target, reward, x in outcomes
        )
