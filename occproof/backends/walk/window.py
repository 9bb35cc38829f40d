"""A stretch of a walk as a finite MDP. What it gives is used only if its edge was never reached."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, assert_never

from flint import fmpq

from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import Undecided
from occproof.model.mdp import END, Distribution, FiniteMDP, Reward, Transition
from occproof.model.policy import (
    Clocked,
    DecisionRule,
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
    within,
)
from occproof.model.walk import OTHERS, Walk, listed, position_of
from occproof.syntax.binders import substituted
from occproof.syntax.tree import Expr, added, call, compare

EDGE = "edge"

T = TypeVar("T")


def on_a_walk(policy: Policy) -> Stationary | Clocked | FiniteStateController | Mix | Schedule:
    """Return the policy if it is of a kind that can be run on a walk, and else be undecided."""
    match policy:
        case Stationary() | Clocked() | FiniteStateController() | Mix() | Schedule():
            return policy
        case Markovianized() | Options() | Improved() | FromFormula() | Function():
            raise Undecided("a policy of this kind cannot be run on a walk")
        case Unspecified(reason):
            raise Undecided(reason)
        case _:
            assert_never(policy)


def listed_positions(policy: Policy, walk: Walk) -> Iterator[Expr]:
    """Yield the positions that a policy treats apart, or at which it may see another reward."""
    for part in map(on_a_walk, within(policy)):
        match part:
            case Stationary(rule) | Clocked(rule):
                keys = list(rule)
            case FiniteStateController(_, modes, switches):
                keys = [key for rule in modes.values() for key in rule]
                keys += [key for s in switches for key in (s.state, s.next) if key]
                if any(switch.reward is not None for switch in switches):
                    keys += [key for table in walk.rewards.values() for key in table]
            case Mix() | Schedule():
                keys = []
            case _:
                assert_never(part)
        yield from (position_of(key) for key in keys if key not in (OTHERS, END))


def _chosen(cases: Sequence[tuple[Expr, Expr]], otherwise: Expr) -> Expr:
    """Return the formula of the first case whose test holds."""
    for test, x in reversed(cases):
        otherwise = call("if", x, test, otherwise)
    return otherwise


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

    def _at(self, n: int) -> Mapping[str, Expr]:
        return {
            self.walk.position: added([fmpq(0) if self.centre is None else self.centre, fmpq(n)])
        }

    def _table(self, law_at: Callable[[int], Distribution]) -> dict[str, Distribution]:
        return {self.label(n): distribution_with(law_at(n), self._at(n)) for n in self.span}

    def _entries(
        self, table: Mapping[str, T], n: int, default: T
    ) -> tuple[list[tuple[Expr, T]], T]:
        """Return the entries whose keys may be n, with their tests, and the one that is left."""
        cases: list[tuple[Expr, T]] = []
        for key, x in listed(table) if self.centre is None else ():
            if not isinstance(key, fmpq):
                cases.append((compare(key, "==", fmpq(n)), x))
            elif key == n:
                return cases, x
        return cases, table.get(OTHERS, default)

    def _row(self, rule: DecisionRule, n: int) -> Distribution:
        cases, other = self._entries(rule, n, {})
        actions = dict.fromkeys(a for law in (*(law for _, law in cases), other) for a in law)
        return {
            a: _chosen([(test, law.get(a, ZERO)) for test, law in cases], other.get(a, ZERO))
            for a in actions
        }

    def _rewards(self, action: str, n: int) -> tuple[Reward, ...]:
        """Return all the outcomes that the reward may have. Those of other keys have chance 0."""
        cases, other = self._entries(self.walk.rewards.get(action, {}), n, ())
        if not (cases or other):
            return ()
        laws = [*(law for _, law in cases), other or (Reward(ZERO, ONE),)]

        def only_in(i: int, x: Expr) -> Expr:
            own = [(test, x if i == j else ZERO) for j, (test, _) in enumerate(cases)]
            return substituted(_chosen(own, x if i == len(cases) else ZERO), self._at(n))

        return tuple(
            Reward(only_in(i, x.value), only_in(i, x.prob))
            for i, law in enumerate(laws)
            for x in law
        )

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
            for n in self.span:
                law = distribution_with(self._moved(n, move), self._at(n))
                effects[self.label(n)][action] = Transition(law, self._rewards(action, n))
        return FiniteMDP(self.walk.discount, {}, {**effects, EDGE: {EDGE: Transition({END: ONE})}})

    def _rule(self, rule: DecisionRule) -> DecisionRule:
        return {**self._table(lambda n: self._row(rule, n)), EDGE: {EDGE: ONE}}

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
