"""Push discounted mass through a policy: for a number of steps, or for ever.

An *entry* gives, for each state, γ^t times the chance of being there when a policy starts. The
occupancy is linear in it, so mixtures and schedules are sums over their parts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple, assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import floor, is_integer_polynomial
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, Scalar, total
from occproof.backends.finite.chain import Chain, chain_of
from occproof.backends.finite.controller import finite_state
from occproof.backends.finite.instantiated import InstantiatedMDP, Weights
from occproof.backends.finite.measure import Measure, Shares
from occproof.backends.finite.stages import Rounds, Stage
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear import series
from occproof.linear.graph import closed_classes, components
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, Row, combined, is_long, scaled, times
from occproof.model.mdp import Pair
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
    is_stationary,
    may_lack_rows,
)


class Stretch(NamedTuple):
    """What some steps add to the occupancy, and the entry of whatever comes next."""

    visits: dict[Pair, Scalar]
    left: Weights

    def then(self, later: Stretch) -> Stretch:
        return Stretch(combined([(ONE, self.visits), (ONE, later.visits)]), later.left)


def _composite(policy: Policy) -> Mix | Schedule | Clocked | Function | None:
    """Return the policy if it is run by its parts or its steps, and None if as one chain.

    No finite controller has a phase of symbolic length, so a schedule is run a phase at a time,
    and a mixture, which may hold one, a part at a time.
    """
    match policy:
        case Mix() | Schedule() | Clocked() | Function():
            return policy
        case Stationary() | Markovianized() | Improved() | FromFormula():
            return None
        case FiniteStateController() | Options():
            return None
        case Unspecified():
            return None  # It has no controller, and is refused for that.
        case _:
            assert_never(policy)


@dataclass
class Flow:
    """The discount is below 1 all over the piece, or the support is fixed."""

    tables: InstantiatedMDP
    discount: Scalar
    stages: list[Stage | Rounds] = field(default_factory=list)

    def episode(self, policy: Policy, entry: Weights) -> Measure:
        """Return the occupancy of a policy that starts from `entry`, up to any horizon."""
        if (horizon := self.tables.horizon()) is None:
            return self.forever(policy, entry)
        return Measure(Quotient(self.during(policy, [entry], horizon)[0].visits))

    def forever(self, policy: Policy, entry: Weights) -> Measure:
        """Return Σ over t ≥ 0 of γ^t Pr(s_t = s, a_t = a), for the policy started from `entry`."""
        if self.tables.mdp.horizon is not None:
            raise Undecided("this is not found under a horizon")
        if not entry:
            return Measure(Quotient({}))
        match composite := _composite(policy):
            case None:
                chain, [start] = self._chain(policy, [entry])
                return self._solve_chain(policy, chain, self.discount, start)
            case Mix(parts):
                entries = [(scaled(entry, self.tables.weight(w)), part) for w, part in parts]
                return Measure.sum([self.forever(part, share) for share, part in entries])
            case Schedule(phases, repeats=False):
                done = Stretch({}, entry)
                for phase in phases[:-1]:
                    assert phase.steps is not None
                    steps = self.tables.scalar(phase.steps)
                    done = done.then(*self.during(phase.policy, [done.left], steps))
                last = self.forever(phases[-1].policy, done.left)
                return Measure.sum([Measure(Quotient(done.visits)), last])
            case Clocked() | Schedule(grows=True):
                return self.varying(composite, entry)
            case Schedule():
                chain, [start] = self._rounds(composite, [entry])
                return self._solve_chain(policy, chain, ONE, start)
            case Function():
                return self.histories(composite, entry)
            case _:
                assert_never(composite)

    def varying(self, policy: Clocked | Schedule, entry: Weights) -> Measure:
        """Do `forever` for a policy whose rounds all differ."""
        raise Undecided("the policy's memory is not finite")

    def histories(self, policy: Function, entry: Weights) -> Measure:
        """Do `forever` for a function of the history."""
        raise Undecided("the policy's memory is not finite")

    def histories_during(self, policy: Function, entry: Weights, steps: Scalar) -> Stretch:
        """Do `during` for a function of the history."""
        raise Undecided("this needs a policy of finite memory")

    def clocked(self, policy: Clocked, entry: Weights, steps: Scalar) -> Stretch:
        """Do `during` for a rule that reads the clock, here a step at a time."""
        if not isinstance(steps, fmpq):
            raise Undecided("a rule reads the clock in a phase of symbolic length")
        if steps > limits.ROUNDS:
            raise TooLarge(f"a rule reads the clock for over {limits.ROUNDS} steps")
        done = [Stretch({}, entry)]
        for step in range(int(steps)):
            done = self._continued(done, policy.at(fmpq(step)), ONE)
        return done[0]

    def _chain(
        self, policy: Policy, entries: Sequence[Weights], steps: Scalar | None = None
    ) -> tuple[Chain, list[Row]]:
        controller = finite_state(self.tables, policy)
        return chain_of(controller, entries, moving=bool(self.discount), steps=steps)

    def _solve_chain(self, policy: Policy, chain: Chain, discount: Scalar, start: Row) -> Measure:
        """Solve x = start + discount · x P. Off the closed classes it has one solution."""
        blocks, matrix = components(chain.moves), chain.moves
        trapped: frozenset[int] = frozenset()
        if self.discount == ONE:
            # Every node is reached, so a class that cannot be left is visited for ever.
            trapped = frozenset().union(
                *(
                    block
                    for block in closed_classes(matrix, (), blocks)
                    if not any(self.tables.may_end(pair) for i in block for pair in chain.plays[i])
                )
            )
        if trapped or discount != ONE:
            matrix = [{} if i in trapped else scaled(row, discount) for i, row in enumerate(matrix)]
        visits = solve_flow(matrix, start, None if trapped else blocks)
        self.stages.append(Stage(policy, chain, discount, start, visits, trapped=trapped))
        transient = visits.numerators
        if trapped:
            transient = {i: x for i, x in transient.items() if i not in trapped}
        above: Mapping[Pair, Scalar]
        if is_stationary(policy) and is_long(visits.denominator) and not trapped:
            above = Shares(transient, chain.plays)
        else:
            above = times(transient, chain.plays)
        if trapped:
            trust.cite(Rule.RECURRENCE)
        infinite = frozenset(pair for i in trapped for pair in chain.plays[i])
        return Measure(Quotient(above, visits.denominator), infinite)

    def during(self, policy: Policy, entries: Sequence[Weights], steps: Scalar) -> list[Stretch]:
        """Run `policy` afresh from each entry. Entries run together share their atoms."""
        if not steps or not any(entries):
            return [Stretch({}, entry) for entry in entries]
        match composite := _composite(policy):
            case None:
                # A row that would be needed only after the horizon is not missing.
                is_cut = self.tables.mdp.horizon is not None and may_lack_rows(policy)
                chain, starts = self._chain(policy, entries, steps if is_cut else None)
                return self._run(policy, chain, starts, self.discount, steps)
            case Mix(parts):
                runs = [
                    self.during(part, [scaled(e, self.tables.weight(w)) for e in entries], steps)
                    for w, part in parts
                ]
                return [
                    Stretch(
                        combined((ONE, part.visits) for part in shares),
                        combined((ONE, part.left) for part in shares),
                    )
                    for shares in zip(*runs, strict=True)
                ]
            case Schedule():
                return self._cut_short(composite, entries, steps)
            case Clocked():
                return [self.clocked(composite, entry, steps) for entry in entries]
            case Function():
                return [self.histories_during(composite, entry, steps) for entry in entries]
            case _:
                assert_never(composite)

    def _run(
        self, policy: Policy, chain: Chain, starts: list[Row], discount: Scalar, steps: Scalar
    ) -> list[Stretch]:
        """Return for each start x the visits Σ x (γP)^t over t < steps, and x (γP)^steps."""
        if self.tables.fixed_support:
            runs = series.run_keeping_zeros(self.tables.piece, chain.moves, discount, starts, steps)
        else:
            runs = series.run(chain.moves, discount, starts, steps)
        for start, (visits, left) in zip(starts, runs, strict=True):
            self.stages.append(Stage(policy, chain, discount, start, Quotient(visits), steps, left))
        return [Stretch(times(visits, chain.plays), chain.by_state(left)) for visits, left in runs]

    def _continued(self, done: list[Stretch], policy: Policy, steps: Scalar) -> list[Stretch]:
        """Return the stretches, each followed by some steps of `policy`."""
        later = self.during(policy, [stretch.left for stretch in done], steps)
        return [*map(Stretch.then, done, later)]

    def _phases(self, policy: Schedule, k: int = 0) -> list[tuple[Policy, Scalar]]:
        return [
            (part, self.tables.scalar(steps)) for part, steps in policy.phases_in_round(fmpq(k))
        ]

    def _cut_short(
        self, policy: Schedule, entries: Sequence[Weights], steps: Scalar
    ) -> list[Stretch]:
        """Do `during` for a schedule: whole rounds at once if alike, then phase by phase."""
        piece = self.tables.piece
        done = [Stretch({}, entry) for entry in entries]
        if policy.repeats and not policy.grows:
            period = total(length for _, length in self._phases(policy))
            rounds = steps / period
            if isinstance(period, fmpq) or is_integer_polynomial(piece, rounds):
                if rounds := floor(piece, rounds):
                    done = self._run(policy, *self._rounds(policy, entries), ONE, rounds)
                steps -= rounds * period
            elif not isinstance(steps, fmpq) and not piece.try_prove(
                4 * period - steps, Sign.NONNEGATIVE
            ):
                raise Undecided("a symbolic phase cuts short a schedule of symbolic length")
        elif policy.repeats and not isinstance(steps, fmpq):
            raise Undecided("a symbolic phase cuts short a schedule whose rounds differ in length")
        for k in count():
            if k > limits.ROUNDS:
                raise TooLarge(f"a phase holds more than the limit of {limits.ROUNDS} rounds")
            for part, length in self._phases(policy, k):
                if piece.decide_or_split(steps, Sign.ZERO):
                    return done
                if not piece.decide_or_split(steps - length, Sign.NONNEGATIVE):
                    return self._continued(done, part, steps)
                done, steps = self._continued(done, part, length), steps - length
            if not policy.repeats:
                break
        return self._continued(done, policy.phases[-1].policy, steps)

    def _rounds(self, policy: Schedule, entries: Sequence[Weights]) -> tuple[Chain, list[Row]]:
        """Return the chain whose step is one whole round, with the discount inside its moves."""
        inner = replace(self, stages=[])
        states = list(dict.fromkeys(state for entry in entries for state in entry))
        while True:
            done = [Stretch({}, {state: ONE}) for state in states]
            for part, length in self._phases(policy):
                done = inner._continued(done, part, length)
            reached = list(dict.fromkeys([*states, *(s for stretch in done for s in stretch.left)]))
            if reached == states:
                break
            states = reached
        number = {state: i for i, state in enumerate(states)}

        def numbered(weights: Weights) -> dict[int, Scalar]:
            return {number[state]: x for state, x in weights.items()}

        moves = [numbered(stretch.left) for stretch in done]
        plays = [stretch.visits for stretch in done]
        chain = Chain([(None, state) for state in states], moves, plays, in_rounds=True)
        return chain, [*map(numbered, entries)]


class Reach(Flow):
    """With a fixed support, finds which pairs have a positive occupancy, and solves nothing."""

    def _solve_chain(self, policy: Policy, chain: Chain, discount: Scalar, start: Row) -> Measure:
        return Measure(Quotient({pair: ONE for plays in chain.plays for pair in plays}))
