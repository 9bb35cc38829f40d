"""Policies. Each is compared by identity, except `Markovianized`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Literal, assert_never

from flint import fmpq

from occproof.algebra.scalar import ONE, ZERO
from occproof.model.mdp import Distribution, FiniteMDP, GeneralMDP
from occproof.model.walk import Walk
from occproof.syntax.binders import substituted
from occproof.syntax.tree import Call, Expr, Label, Name, added, call, names_in

DecisionRule = Mapping[str, Distribution]
"""For every state, a law on the actions that it offers.

On a walk, `OTHERS` stands for the positions that are not listed. On an interval it is the only key,
and its entry gives the action, under `VALUE`, or its density, under `DENSITY`.
"""

VALUE, DENSITY = "value", "density"

Home = FiniteMDP | GeneralMDP | Walk
"""An MDP that can have variants."""


@lru_cache(maxsize=1024)
def uniform_distribution(actions: tuple[str, ...]) -> Distribution:
    return dict.fromkeys(actions, fmpq(1, len(actions)) if len(actions) > 1 else ONE)


@dataclass(frozen=True, eq=False)
class UniformRule(Mapping[str, Distribution]):
    """Its rows are made on request, since the states may be many."""

    mdp: FiniteMDP

    def __getitem__(self, state: str) -> Distribution:
        return uniform_distribution(tuple(self.mdp.effects[state]))

    def __iter__(self) -> Iterator[str]:
        return iter(self.mdp.effects)

    def __len__(self) -> int:
        return len(self.mdp.effects)


def distribution_with(law: Distribution, values: Mapping[str, Expr]) -> Distribution:
    """Return a distribution with `values` put in for some names."""
    return {key: substituted(x, values) for key, x in law.items()}


@dataclass(frozen=True, eq=False)
class _Named:
    name: str = field(default="", kw_only=True)
    """For display only."""


@dataclass(frozen=True, eq=False)
class Stationary(_Named):
    """One decision rule, played at every step."""

    rule: DecisionRule

    def at(self, step: Expr) -> Stationary:
        """Return the rule of one step, as `Clocked` does."""
        return self


@dataclass(frozen=True, eq=False)
class Clocked(_Named):
    """A rule that reads the time, under the name `clock`. Its first step is at time `offset`."""

    rule: DecisionRule
    clock: str
    offset: Expr

    def at(self, step: Expr) -> Stationary:
        """Return the rule of one step, counted from 0 at `offset`."""
        time = {self.clock: added([self.offset, step])}
        return Stationary({state: distribution_with(law, time) for state, law in self.rule.items()})

    def phases_in_round(self, k: Expr) -> list[tuple[Policy, Expr]]:
        """Return round k, as `Schedule` does. Each round is one step."""
        return [(self.at(k), ONE)]

    def delayed(self, steps: Expr) -> Clocked:
        """Return the same rule, with its first step that much later on the clock."""
        return replace(self, offset=added([self.offset, steps]))


@dataclass(frozen=True, eq=False)
class Unspecified(_Named):
    """A policy whose rows are not known. Each engine that would run one is undecided."""

    reason: str


@dataclass(frozen=True, eq=False)
class Unsupported(Unspecified):
    """A policy or a start that was neither refused nor proved valid."""


@dataclass(frozen=True, eq=False)
class Free(Unspecified):
    """Every policy of a class. On a general MDP, "uniform" is a class with one member."""

    kind: Literal["history", "stationary", "deterministic", "uniform"] = "history"
    smooth_in: str | None = None
    """The parameter of which it is a differentiable function. It depends on no other."""


def free_policy(name: str, kind: str, smooth_in: str | None = None) -> Free:
    reason = f"{name} stands for every policy of a class, so it has no one value"
    return Free(reason, kind, smooth_in, name=name)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Switch:
    """A change of mode after a step. A field that is None matches anything."""

    to: Distribution
    mode: str | None = None
    state: str | None = None
    action: str | None = None
    reward: Expr | None = None
    next: str | None = None


@dataclass(frozen=True, eq=False)
class FiniteStateController(_Named):
    """A rule for each mode. After a step, the first switch that fits draws the next mode."""

    start: Distribution
    modes: Mapping[str, DecisionRule]
    switches: tuple[Switch, ...]


@dataclass(frozen=True, eq=False)
class Mix(_Named):
    """One of some policies, drawn by its weight once an episode."""

    parts: tuple[tuple[Expr, Policy], ...]


@dataclass(frozen=True)
class Phase:
    steps: Expr | None
    """None in a last phase, which goes on for ever."""
    policy: Policy


@dataclass(frozen=True, eq=False)
class Schedule(_Named):
    """Phases that run in turn, each starting its policy afresh.

    If they repeat, one pass through them is a *round*.
    """

    phases: tuple[Phase, ...]
    repeats: bool = False
    round: str | None = None
    """The name of the round number, which counts from 0."""

    def _clocks(self) -> list[Clocked]:
        return [phase.policy for phase in self.phases if isinstance(phase.policy, Clocked)]

    @property
    def reads_clock(self) -> bool:
        """Whether the rule of some phase reads the time."""
        return bool(self._clocks())

    @cached_property
    def grows(self) -> bool:
        """Whether the rounds differ."""
        lengths = [phase.steps for phase in self.phases if phase.steps is not None]
        offsets = [clock.offset for clock in self._clocks()]
        return any(self.round in names_in(x) for x in [*lengths, *offsets])

    def phases_in_round(self, k: Expr) -> list[tuple[Policy, Expr]]:
        """Return the policy and the length of each phase that has one, in round k."""
        values = {self.round: k} if self.round else {}
        return [
            (
                replace(p.policy, offset=substituted(p.policy.offset, values))
                if isinstance(p.policy, Clocked) and values
                else p.policy,
                substituted(p.steps, values),
            )
            for p in self.phases
            if p.steps is not None
        ]


@dataclass(frozen=True, eq=False)
class Options(_Named):
    """In each state reached, the running option may stop. The next then starts afresh."""

    choose: DecisionRule
    """A law on the options' names."""
    inner: Mapping[str, Policy]
    stops: Mapping[str, Mapping[str, Expr]]


@dataclass(frozen=True, eq=False)
class Improved(_Named):
    """The stationary policy that is best in `model`, among those with rows from `choices`."""

    choices: Mapping[str, Sequence[Distribution]]
    model: FiniteMDP


FormulaKind = Literal["greedy", "weights"]
FORMULA_KINDS: tuple[FormulaKind, ...] = "greedy", "weights"


@dataclass(frozen=True, eq=False)
class FromFormula(_Named):
    """Uniform over the actions that maximise a formula in s and a, or else proportional to it.

    The formula is evaluated in the case's first MDP, wherever the policy is run.
    """

    kind: FormulaKind
    typed: Expr
    formula: Call
    """`max(FORMULA for s, a in pairs)`, checked."""
    entries: Mapping[str, Mapping[str, Expr]]
    """On a written MDP, the checked formula at each state and action."""
    behind: tuple[Name, ...] = ()
    """The parameters and constants that the formula's terms depend on, for `names_within`."""


@dataclass(frozen=True, eq=False)
class Function(_Named):
    """A law of the action for each history (s0, a0, r0, s1, …), whose rewards are rationals."""

    law: Callable[[tuple[str, ...]], Distribution]


@dataclass(frozen=True)
class Markovianized:
    """The stationary policy μ(s, a) / μ(s) of another."""

    of: Policy
    home: Home | None = None
    """The MDP that μ is from, if that may not be the one in which the policy is run."""

    @property
    def finite_home(self) -> FiniteMDP | GeneralMDP | None:
        """The same, in a case whose MDP is known to be finite."""
        assert not isinstance(self.home, Walk)
        return self.home


Policy = (
    Stationary
    | Clocked
    | FiniteStateController
    | Mix
    | Schedule
    | Options
    | Markovianized
    | Improved
    | FromFormula
    | Function
    | Unsupported
    | Free
)


class Memory(Enum):
    """How much of the history a policy remembers."""

    NONE = auto()
    FINITE = auto()
    UNBOUNDED = auto()


def own_memory(policy: Policy) -> Memory:
    """Return how much the policy remembers, if each of its parts were stationary."""
    match policy:
        # `Unsupported` may stand for a stationary rule, so a claim that needs one is no error.
        case Stationary() | Markovianized() | Improved() | FromFormula() | Unsupported():
            return Memory.NONE
        case Free(kind=kind):
            return Memory.UNBOUNDED if kind == "history" else Memory.NONE
        case FiniteStateController() | Mix() | Options():
            return Memory.FINITE
        case Schedule():
            return Memory.UNBOUNDED if policy.grows else Memory.FINITE
        case Clocked() | Function():
            return Memory.UNBOUNDED
        case _:
            assert_never(policy)


def is_stationary(policy: Policy) -> bool:
    return own_memory(policy) is Memory.NONE


def varies(policy: Policy) -> bool:
    """Return whether the policy, or any that it is made from, has unbounded memory."""
    return any(own_memory(part) is Memory.UNBOUNDED for part in within(policy))


def may_lack_rows(policy: Policy) -> bool:
    """Return whether the policy is, or is made from, a Markov policy, with no row where μ = 0."""
    return any(isinstance(part, Markovianized) for part in within(policy))


def phase_lengths(policy: Policy) -> Iterator[Expr]:
    """Yield the lengths of the phases in round 0, of every schedule within the policy."""
    for part in within(policy):
        if isinstance(part, Schedule):
            yield from (steps for _, steps in part.phases_in_round(ZERO))


def name_of(policy: Policy, mdp: Home | None) -> Expr:
    """Return how a claim would name a policy that is run in `mdp`."""
    own = (
        call("markov", name_of(policy.of, policy.home))
        if isinstance(policy, Markovianized)
        else Label(policy.name)
    )
    return call("@", own, Label(mdp.variant)) if mdp and mdp.variant else own


def within(policy: Policy) -> Iterator[Policy]:
    """Yield the policy and all that it is made from."""
    yield policy
    for part in parts_of(policy):
        yield from within(part)


def parts_of(policy: Policy) -> list[Policy]:
    """Return the policies that this one is made from. Those in a formula are not its parts."""
    match policy:
        case Mix(parts):
            return [part for _, part in parts]
        case Schedule(phases):
            return [phase.policy for phase in phases]
        case Options(inner=inner):
            return list(inner.values())
        case Markovianized(of):
            return [of]
        case Stationary() | Clocked() | FiniteStateController() | Improved() | Function():
            return []
        case Unsupported() | Free() | FromFormula():
            return []
        case _:
            assert_never(policy)
