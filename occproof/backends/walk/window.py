"""A stretch of a walk as a finite MDP. What it gives is used only if its edge was never reached."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

from flint import fmpq

from occproof.algebra.scalar import ONE
from occproof.errors import Undecided
from occproof.model.mdp import END, Distribution, FiniteMDP, Transition
from occproof.model.policy import (
    OTHERS,
    Clocked,
    DecisionRule,
    FiniteStateController,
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
    within,
)
from occproof.model.spaces import Walk
from occproof.syntax.tree import Expr, added

EDGE = "edge"


def on_a_walk(policy: Policy) -> Stationary | Clocked | FiniteStateController | Mix | Schedule:
    """Return the policy if it is of a kind that can be run on a walk, and else be undecided."""
    match policy:
        case Stationary() | Clocked() | FiniteStateController() | Mix() | Schedule():
            return policy
        case Markovianized() | Options() | Improved() | Function():
            raise Undecided("a policy of this kind cannot be run on a walk")
        case Unspecified(reason):
            raise Undecided(reason)
        case _:
            assert_never(policy)


def listed_positions(policy: Policy) -> Iterator[int]:
    """Yield the positions that a policy treats apart."""
    for part in map(on_a_walk, within(policy)):
        match part:
            case Stationary(rule) | Clocked(rule):
                keys = list(rule)
            case FiniteStateController(_, modes, switches):
                keys = [key for rule in modes.values() for key in rule]
                keys += [key for s in switches for key in (s.state, s.next) if key]
            case Mix() | Schedule():
                keys = []
            case _:
                assert_never(part)
        yield from (int(key) for key in keys if key not in (OTHERS, END))


@dataclass(frozen=True)
class Window:
    """The positions in `span`; or with a `centre`, those offsets from it, far from all listed."""

    walk: Walk
    span: range
    centre: Expr | None = None

    def label(self, n: int) -> str:
        """Return the state of `mdp` for a position or an offset: `EDGE`, outside the span."""
        if self.centre is None:
            n = max(n, 0)
        return EDGE if n not in self.span else str(n) if self.centre is None else f"{n:+}"

    def _table(self, law_at: Callable[[int], Distribution]) -> dict[str, Distribution]:
        def position(n: int) -> Mapping[str, Expr]:
            return {
                self.walk.position: added(
                    [fmpq(0) if self.centre is None else self.centre, fmpq(n)]
                )
            }

        return {self.label(n): distribution_with(law_at(n), position(n)) for n in self.span}

    def _moved(self, n: int, move: Distribution) -> Distribution:
        shares: dict[str, list[Expr]] = {}
        for step, x in move.items():
            shares.setdefault(END if step == END else self.label(n + int(step)), []).append(x)
        return {target: added(parts) for target, parts in shares.items()}

    @cached_property
    def mdp(self) -> FiniteMDP:
        """The window as an MDP, with one more state, `EDGE`, for all that lies outside it."""
        effects: dict[str, dict[str, Transition]] = {self.label(n): {} for n in self.span}
        for action, move in self.walk.moves.items():
            for state, law in self._table(lambda n: self._moved(n, move)).items():  # noqa: B023
                effects[state][action] = Transition(law)
        return FiniteMDP(self.walk.discount, {}, {**effects, EDGE: {EDGE: Transition({END: ONE})}})

    def _rule(self, rule: DecisionRule) -> DecisionRule:
        return {**self._table(lambda n: rule.get(self.label(n), rule[OTHERS])), EDGE: {EDGE: ONE}}

    def policy(self, policy: Policy) -> Policy:
        """Return the policy as one of `mdp`."""
        match policy := on_a_walk(policy):
            case Stationary(rule) | Clocked(rule):
                return replace(policy, rule=self._rule(rule))
            case FiniteStateController(modes=modes):
                return replace(policy, modes={m: self._rule(rule) for m, rule in modes.items()})
            case Mix(parts):
                return Mix(tuple((weight, self.policy(part)) for weight, part in parts))
            case Schedule(phases):
                own = tuple(replace(phase, policy=self.policy(phase.policy)) for phase in phases)
                return replace(policy, phases=own)
            case _:
                assert_never(policy)
