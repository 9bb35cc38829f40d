"""Policies. Each is compared by identity, except `Markov`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from occproof.algebra.syntax import Expr, names_in
from occproof.model.mdp import Law

Rule = Mapping[str, Law]
"""For every state, a law on the actions that it offers."""


@dataclass(frozen=True, eq=False)
class Stationary:
    rule: Rule


@dataclass(frozen=True)
class Switch:
    """A change of mode after a step. A field that is None matches anything."""

    to: Law
    mode: str | None = None
    state: str | None = None
    action: str | None = None
    reward: Expr | None = None
    next: str | None = None


@dataclass(frozen=True, eq=False)
class Memory:
    start: Law
    modes: Mapping[str, Rule]
    switches: tuple[Switch, ...]


@dataclass(frozen=True, eq=False)
class Mix:
    parts: tuple[tuple[Expr, Policy], ...]


@dataclass(frozen=True)
class Phase:
    steps: Expr | None
    """None in a last phase, which goes on for ever."""
    policy: Policy


@dataclass(frozen=True, eq=False)
class Schedule:
    phases: tuple[Phase, ...]
    repeats: bool = False
    round: str | None = None
    """The name of the round number, which counts from 0."""

    @property
    def grows(self) -> bool:
        """Whether the rounds differ in length."""
        return any(p.steps is not None and self.round in names_in(p.steps) for p in self.phases)


@dataclass(frozen=True)
class Markov:
    """The stationary policy μ(s, a) / μ(s) of another."""

    of: Policy


Policy = Stationary | Memory | Mix | Schedule | Markov


def within(policy: Policy) -> Iterator[Policy]:
    """Yield the policy and all that it is made from."""
    yield policy
    for part in parts_of(policy):
        yield from within(part)


def parts_of(policy: Policy) -> list[Policy]:
    """Return the policies that this one is made from."""
    match policy:
        case Mix(parts):
            return [part for _, part in parts]
        case Schedule(phases):
            return [phase.policy for phase in phases]
        case Markov(of):
            return [of]
    return []
