"""Occupancies on a finite MDP, of rules that read the clock and of rounds that grow."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, total, variable
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.flow import Flow, Reach, Stretch
from occproof.backends.finite.instantiated import Weights
from occproof.backends.finite.measure import Measure
from occproof.backends.finite.stages import Rounds
from occproof.backends.timevarying.bounded import (
    Ending,
    source_of,
    unknown_visits,
    with_flow_equation,
)
from occproof.backends.timevarying.epochs import epochs_of, played_for_ever
from occproof.backends.timevarying.histories import unrolled
from occproof.backends.timevarying.rounds import (
    FirstRounds,
    Varying,
    generic_round,
    in_closed_form,
    reachable_at_most,
    starts_to_try,
)
from occproof.calculus.antidifference import partial_sum
from occproof.calculus.index import Index, eventually
from occproof.calculus.series import infinite_sum
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.recurrence import orbit
from occproof.linear.vector import Quotient, combined, scaled
from occproof.model.mdp import Pair
from occproof.model.policy import (
    Clocked,
    Function,
    Policy,
    Schedule,
    Stationary,
    UniformRule,
    varies,
)

_HISTORIES = (
    f"the policy has more than {limits.HISTORIES} histories, or {limits.HISTORY_STEPS} steps"
)
_SMALL = 4
_ALWAYS_UNROLLED = 64
_FORMULA = "a rule that reads the clock, or the length of a phase,"


@dataclass
class VaryingFlow(Flow):
    """Its support is fixed, and its discount is 0 or positive all over the piece."""

    flow_at: Callable[[Piece, Scalar], Flow] = field(kw_only=True)

    def histories_during(self, policy: Function, entry: Weights, steps: Scalar) -> Stretch:
        if not isinstance(steps, fmpq):
            raise Undecided("a function of the history is followed for a symbolic number of steps")
        run = [*islice(unrolled(self, policy, entry), int(steps) + 1)]
        if len(run) <= steps and run[-1].left:
            raise TooLarge(_HISTORIES)
        return run[-1]

    def histories(self, policy: Function, entry: Weights) -> Measure:
        """List all histories if they end soon, and else return atoms that can be enclosed."""
        *_, (visits, left) = unrolled(self, policy, entry)
        if left and self.discount == ONE:
            raise TooLarge(_HISTORIES)
        if left:
            pairs = dict.fromkeys([*visits, *self._reach().under_any_policy(left)])
            visits = with_flow_equation(
                self,
                entry,
                unknown_visits(self, self.flow_at, policy, entry, [*pairs]),
                positive=False,
            )
        measure = Measure(Quotient(visits))
        self.stages.append(
            Rounds(
                policy, "series" if left else "listed", measure, Index(self.tables.piece).parameter
            )
        )
        return measure

    def varying(self, policy: Varying, entry: Weights) -> Measure:
        early = FirstRounds(self, policy, entry)
        if not self.discount:
            return Measure(Quotient(early.after(1).visits))
        exactly = partial(self._exactly, early)
        match policy:
            case Clocked():
                methods = [exactly, partial(self._as_discounted_series, early)]
                explaining = exactly
            case Schedule():
                explaining = partial(self._by_growth, early, policy)
                # On many states an exact formula is unlikely, and costly to look for.
                is_large = len(self.tables.mdp.effects) > _SMALL
                methods = [explaining, exactly] if is_large else [exactly, explaining]
            case _:
                assert_never(policy)
        reasons = {}
        for method in methods:
            try:
                rounds = method()
            except Undecided as reason:
                reasons[method] = Undecided(str(reason))
            else:
                self.stages.append(rounds)
                return rounds.measure
        raise reasons[explaining]

    def _exactly(self, early: FirstRounds) -> Rounds:
        """Sum the rounds in closed form, from the first at which one formula serves."""
        return eventually(
            starts_to_try(early.policy), lambda first: self._from(early, first), _FORMULA
        )

    def _from(self, early: FirstRounds, first: int) -> Rounds:
        """Sum the rounds from `first` on by one formula."""
        policy, index = early.policy, Index(self.tables.piece)
        if first > _SMALL:  # See that a formula serves, before paying for so many.
            generic_round(self, policy, index, fmpq(first), [*early.after(_SMALL).left])
        entry = early.after(first).left
        generic = in_closed_form(generic_round(self, policy, index, fmpq(first), [*entry]), index)
        delay, mass = orbit(index, generic.moves, generic.numbered(entry))
        generic, before = in_closed_form(generic, index, delay), early.after(first + delay).visits
        visits = [generic.visits(mass, phase) for phase in range(len(generic.plays))]
        terms = combined((ONE, own) for own in visits)
        sums = {pair: infinite_sum(index, term) for pair, term in terms.items()}
        infinite = frozenset(pair for pair, x in sums.items() if isinstance(x, Infinite))
        finite = {pair: x for pair, x in sums.items() if not isinstance(x, Infinite)}
        finite = {
            p: x for p, x in combined([(ONE, before), (ONE, finite)]).items() if p not in infinite
        }
        finite = finite if infinite else with_flow_equation(self, early.after(0).left, finite)
        return Rounds(
            policy,
            "exact",
            Measure(Quotient(finite), infinite),
            index.parameter,
            first + delay,
            before,
            {generic.states[i]: x for i, x in mass.items()},
            visits,
            generic.lengths,
        )

    def _reach(self) -> VaryingReach:
        return VaryingReach(self.tables, self.discount, flow_at=self.flow_at)

    def _as_series(self, early: FirstRounds) -> Rounds:
        """Return the occupancy as atoms that can be enclosed. The caller knows it to be finite."""
        policy, entry = early.policy, early.after(0).left
        pairs = self._reach().varying(policy, entry).pairs
        visits = with_flow_equation(
            self, entry, unknown_visits(self, self.flow_at, policy, entry, pairs)
        )
        return Rounds(
            policy, "series", Measure(Quotient(visits)), Index(self.tables.piece).parameter
        )

    def _as_discounted_series(self, early: FirstRounds) -> Rounds:
        if self.discount == ONE:
            raise Undecided("with no discount, a rule that reads the clock needs a closed form")
        return self._as_series(early)

    def _by_growth(self, early: FirstRounds, policy: Schedule) -> Rounds:
        """Sum rounds with no closed form: as series, or by the long run of each growing phase."""
        if self.discount != ONE:
            return self._as_series(early)
        entry = early.after(0).left
        reach, index = self._reach(), Index(self.tables.piece)
        at_most = reachable_at_most(reach, policy, entry)
        states = sorted({state for state, _ in at_most})
        trust.cite(Rule.GROWING_PHASES)
        first, epochs = epochs_of(self, policy, index, states)
        if any(epoch.law == {} for epoch in epochs):
            # Survival falls faster than any geometric sequence, and no length grows that fast.
            return self._as_series(early)
        if any(map(self.tables.may_end, at_most)):
            raise Undecided("episodes end between growing phases, at a rate with no closed form")
        if all(epoch.law is None for epoch in epochs):
            raise Undecided("the rounds differ at first, and then no phase grows")
        infinite = played_for_ever(reach, policy, epochs)
        finite = self._transient_visits(early, policy, infinite)
        visits = [scaled(epoch.law or {}, epoch.length) for epoch in epochs]
        mass = total(entry.values())
        return Rounds(
            policy,
            "rates",
            Measure(Quotient(finite), frozenset(infinite)),
            index.parameter,
            first,
            visits=[scaled(own, mass) for own in visits],
            lengths=[epoch.length for epoch in epochs],
        )

    def _transient_visits(
        self, early: FirstRounds, policy: Schedule, infinite: set[Pair]
    ) -> dict[Pair, Scalar]:
        """Return the occupancy of the other pairs, in closed form if they are soon left behind."""
        entry, reach = early.after(0).left, self._reach()
        for rounds in range(_SMALL):
            done = early.after(rounds)
            if reachable_at_most(reach, policy, done.left) <= infinite:
                return {pair: x for pair, x in done.visits.items() if pair not in infinite}
        pairs = [pair for pair in reach.varying(policy, entry).pairs if pair not in infinite]
        visits = unknown_visits(self, self.flow_at, policy, entry, pairs)
        for x in visits.values():
            self.tables.piece.cite(Rule.OCCUPANCY_SIGN, x, Sign.POSITIVE)
        return visits

    def clocked(self, policy: Clocked, entry: Weights, steps: Scalar) -> Stretch:
        """Run a long or symbolic phase by a formula in the time, and a short one by steps."""
        if isinstance(steps, fmpq) and steps <= _ALWAYS_UNROLLED:
            return super().clocked(policy, entry, steps)
        early = FirstRounds(self, policy, entry)
        try:
            return eventually(
                range(_SMALL),
                lambda first: self._for_a_while(early, policy, first, steps),
                _FORMULA,
            )
        except Undecided:
            if not isinstance(steps, fmpq):
                raise
        return super().clocked(policy, entry, steps)

    def _for_a_while(
        self, early: FirstRounds, policy: Clocked, first: int, steps: Scalar
    ) -> Stretch:
        """Run by one formula but for the first and last steps, where a rule often differs."""
        piece, size = self.tables.piece, len(self.tables.mdp.effects)
        count = steps - first - size - 1
        if piece.decide_or_split(count - 1, Sign.NONPOSITIVE):
            return early.after(
                next(
                    n
                    for n in range(first + size + 3)
                    if piece.decide_or_split(steps - n, Sign.ZERO)
                )
            )
        # The solution may be delayed by a step for each state, and the rule must be valid that far.
        wide, index = Index(piece, count + size), Index(piece, count)
        entry = early.after(first).left
        generic = generic_round(self, policy, wide, fmpq(first), [*entry])
        delay, mass = orbit(index, generic.moves, generic.numbered(entry))
        terms = in_closed_form(generic, index, delay).visits(mass, 0)
        visits = {pair: index.at(partial_sum(index, term), count) for pair, term in terms.items()}
        left = {generic.states[i]: index.at(x, count) for i, x in mass.items()}
        middle = Stretch(
            {pair: x for pair, x in visits.items() if not piece.decide_or_split(x, Sign.ZERO)},
            {state: x for state, x in left.items() if not piece.decide_or_split(x, Sign.ZERO)},
        )
        later = policy.delayed(to_expr(count + first + delay))
        last = replace(self, stages=[]).clocked(later, middle.left, fmpq(size + 1 - delay))
        return early.after(first + delay).then(middle).then(last)


class VaryingReach(Reach, VaryingFlow):
    """Finds which pairs a policy of unbounded memory ever plays."""

    def under_any_policy(self, entry: Weights) -> list[Pair]:
        """Return the pairs that some policy plays, which are those that the uniform one does."""
        return self.forever(Stationary(UniformRule(self.tables.mdp)), entry).pairs

    def histories(self, policy: Function, entry: Weights) -> Measure:
        for visits, left in unrolled(self, policy, entry):
            if visits.keys() >= set(self.under_any_policy(left)):
                return Measure(Quotient(visits))
        raise Undecided("which pairs are ever played could not be found")

    def varying(self, policy: Varying, entry: Weights) -> Measure:
        early = FirstRounds(self, policy, entry)
        if not self.discount:
            return Measure(Quotient(early.after(1).visits))

        def by_formula(first: int) -> list[Pair]:
            index = Index(self.tables.piece)
            if first > _SMALL:
                generic_round(self, policy, index, fmpq(first), [*early.after(_SMALL).left])
            done = early.after(first)
            generic = generic_round(self, policy, index, fmpq(first), [*done.left])
            return [*done.visits, *(p for phase in generic.plays for row in phase for p in row)]

        try:
            pairs = eventually(starts_to_try(policy), by_formula, _FORMULA)
        except Undecided:
            pairs = self._by_trial(early)
        return Measure(Quotient(dict.fromkeys(pairs, ONE)))

    def _by_trial(self, early: FirstRounds) -> list[Pair]:
        """Run rounds until all the pairs that later ones could play have been played."""
        policy = early.policy
        for rounds in range(2 * _SMALL):
            done = early.after(rounds)
            if isinstance(policy, Schedule) and not policy.reads_clock:
                later = reachable_at_most(self, policy, done.left)
            else:
                later = set(self.under_any_policy(done.left))
            if later <= done.visits.keys():
                return [*done.visits]
        raise Undecided("which pairs are ever played could not be found")


class VaryingAnalysis(Analysis):
    """An analysis that knows policies with unbounded memory."""

    def _flow_at(self, piece: Piece, discount: Scalar) -> Flow:
        return self.on(piece).exact_flow(discount)

    def exact_flow(self, discount: Scalar) -> Flow:
        """Return a flow with a fixed support, which can run a policy of any memory."""
        discount = ZERO if self.piece.decide_or_split(discount, Sign.ZERO) else discount
        return VaryingFlow(self.tables(fixed_support=True), discount, flow_at=self._flow_at)

    def flow(self, discount: Scalar, policy: Policy | None = None) -> Flow:
        unbounded = policy is not None and varies(policy)
        return self.exact_flow(discount) if unbounded else super().flow(discount)

    def unknown_ending(self, policy: Varying) -> Scalar:
        """Return the chance of ending as an atom, unless no pair that is played can end."""
        self.require_defined(policy)
        flow = self.exact_flow(ONE)
        entry = flow.tables.start()
        if not any(map(flow.tables.may_end, self.reached(policy))):
            return 1 - total(entry.values())
        return variable(Ending(source_of(flow, self._flow_at, policy, entry)))

    def reach(self, discount: Scalar) -> Flow:
        return VaryingReach(self.tables(fixed_support=True), discount, flow_at=self._flow_at)
