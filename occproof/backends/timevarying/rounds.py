"""The rounds of a policy that never repeats itself: one at a time, or all at once by a formula."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.scalar import ONE, Scalar
from occproof.backends.finite.flow import Flow, Stretch
from occproof.backends.finite.instantiated import Weights
from occproof.calculus.index import Index, doubling
from occproof.errors import Undecided
from occproof.linear.vector import Matrix, Row, combined
from occproof.model.mdp import END, Pair
from occproof.model.policy import Clocked, Phase, Schedule, varies
from occproof.syntax.tree import Expr, Name, added, names_in

Varying = Clocked | Schedule

_MOST_ENCLOSED_ROUNDS = 200


class Effort(NamedTuple):
    """How many rounds are run one by one."""

    before_a_formula: int
    for_an_enclosure: int


def effort_for(policy: Varying) -> Effort:
    match policy:
        case Clocked():  # A round is a single step, which costs little.
            return Effort(limits.UNROLLED_STEPS, 5 * limits.ENCLOSED_TERMS)
        case Schedule():
            return Effort(limits.UNROLLED_ROUNDS, _MOST_ENCLOSED_ROUNDS)
        case _:
            assert_never(policy)


def starts_to_try(policy: Varying) -> list[int]:
    """Return rounds from which one formula may describe all the later ones."""
    return doubling(effort_for(policy).before_a_formula)


def along(flow: Flow, index: Index, first: Expr) -> tuple[Flow, Expr]:
    """Return the flow on the piece of `index`, and an expression for `first` plus the index."""
    tables = replace(flow.tables, values=flow.tables.values.binding({}, index.inner))
    return replace(flow, tables=tables, stages=[]), added([Name(index.parameter.name), first])


def one_round(
    flow: Flow, policy: Varying, k: Expr, entries: Sequence[Weights]
) -> list[list[Stretch]]:
    """Return, for each phase of round k, what it does to each entry."""
    flow, found = replace(flow, stages=[]), []
    for part, steps in policy.phases_in_round(k):
        found.append(flow.during(part, entries, flow.tables.scalar(steps)))
        entries = [stretch.left for stretch in found[-1]]
    return found


class FirstRounds:
    """The first rounds, run one by one on request."""

    def __init__(self, flow: Flow, policy: Varying, entry: Weights) -> None:
        self.flow, self.policy = flow, policy
        self._done = [Stretch({}, entry)]

    def after(self, rounds: int) -> Stretch:
        """Return the visits of rounds 0 to `rounds` - 1, and the mass that they leave."""
        while len(self._done) <= rounds:
            done = self._done[-1]
            for [stretch] in one_round(
                self.flow, self.policy, fmpq(len(self._done) - 1), [done.left]
            ):
                done = done.then(stretch)
            self._done.append(done)
        return self._done[rounds]


@dataclass(frozen=True)
class GenericRound:
    """Round `first + j` as a chain on states. Each entry that is kept is positive for every j."""

    states: list[str]
    moves: Matrix
    plays: list[list[dict[Pair, Scalar]]]
    """For each phase, what it adds to the occupancy from each state."""
    lengths: list[Scalar]

    def numbered(self, entry: Weights) -> Row:
        return {self.states.index(state): x for state, x in entry.items()}

    def visits(self, mass: Row, phase: int) -> dict[Pair, Scalar]:
        """Return what one phase adds to the occupancy, if the round begins with `mass`."""
        return combined((x, self.plays[phase][i]) for i, x in mass.items())


def generic_round(
    flow: Flow, policy: Varying, index: Index, first: Expr, states: Sequence[str]
) -> GenericRound:
    """Return the round on all that can be reached from `states`, or raise `Varies`."""
    flow, k = along(flow, index, first)
    states = list(states)
    with index.uniformly():
        while True:
            phases = one_round(flow, policy, k, [{state: ONE} for state in states])
            reached = [*dict.fromkeys([*states, *(s for each in phases[-1] for s in each.left)])]
            if reached == states:
                break
            states = reached
        lengths = [flow.tables.scalar(steps) for _, steps in policy.phases_in_round(k)]
    number = {state: i for i, state in enumerate(states)}
    moves = [{number[state]: x for state, x in each.left.items()} for each in phases[-1]]
    return GenericRound(
        states, moves, [[each.visits for each in phase] for phase in phases], lengths
    )


def in_closed_form(generic: GenericRound, index: Index, shift: int = 0) -> GenericRound:
    """Return the round `shift` later, without opaque atoms."""

    def closed(x: Scalar) -> Scalar:
        with index.uniformly():
            return index.inner.closed(index.shifted(x, shift) if shift else x)

    return GenericRound(
        generic.states,
        [{j: closed(x) for j, x in row.items()} for row in generic.moves],
        [[{p: closed(x) for p, x in row.items()} for row in phase] for phase in generic.plays],
        [*map(closed, generic.lengths)],
    )


def reachable_at_most(reach: Flow, policy: Schedule, entry: Weights) -> set[Pair]:
    """Return all pairs that the rounds could play, if each growing phase had any length."""
    pairs: set[Pair] = set()
    states, known = set(entry), set[str]()
    while not states <= known:
        known |= states
        states = set(known)
        for phase in policy.phases:
            played, states = phase_support(reach, policy, phase, states)
            pairs |= played
    return pairs


def phase_support(
    reach: Flow, policy: Schedule, phase: Phase, states: set[str]
) -> tuple[set[Pair], set[str]]:
    """Return the pairs that a phase may play, and the states in which it may end."""
    assert phase.steps is not None
    if varies(phase.policy):
        raise Undecided("a schedule whose rounds differ holds a phase that changes with time")
    entry, tables = dict.fromkeys(sorted(states), ONE), reach.tables
    if policy.round not in names_in(phase.steps):
        [stretch] = reach.during(phase.policy, [entry], tables.scalar(phase.steps))
        return set(stretch.visits), set(stretch.left)
    pairs = set(reach.forever(phase.policy, entry).pairs)
    return pairs, states | {s for pair in pairs for s in tables.moves(*pair)} - {END}
