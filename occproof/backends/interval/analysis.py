"""Occupancies and Markov policies of an MDP on an interval, on one piece of the region."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, substitute, total
from occproof.backends.interval.cells import (
    A,
    Cell,
    Range,
    S,
    Spread,
    added_up,
    density_from,
    grid,
    in_order,
    is_zero,
    less,
)
from occproof.backends.interval.layers import Layers, Runner, on_an_interval
from occproof.backends.interval.line import Layer, Line, range_of
from occproof.backends.protocol import Backend
from occproof.backends.walk.profile import whole
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator
from occproof.model.finding import Finding
from occproof.model.policy import Markovianized, Policy, Stationary, is_stationary, may_lack_rows
from occproof.model.spaces import IntervalMDP
from occproof.model.walk import OTHERS
from occproof.syntax.notation import text

_NO_DENSITY = "the action there has a point mass, and so no density"


def _shown(x: Value) -> str:
    return text(to_expr(x))


def states_of(layers: Iterable[Layer]) -> Spread:
    """Return the measure on states of those layers whose weight is finite."""
    own = (x.states.scaled(x.weight) for x in layers if not isinstance(x.weight, Infinite))
    return sum(own, Spread())


@dataclass(frozen=True)
class IntervalAnalysis(Backend[Value, Value]):
    """The back end of MDPs on an interval. States and actions are real numbers."""

    values: Evaluator
    mdp: IntervalMDP

    @property
    def piece(self) -> Piece:
        return self.values.piece

    @cached_property
    def line(self) -> Line:
        return Line(self.values, self.mdp)

    def discount(self) -> Scalar:
        discount = self.values.finite(self.mdp.discount)
        if self.piece.decide_or_split(discount, Sign.ZERO):
            return ZERO
        return discount if self.piece.decide_or_split(1 - discount, Sign.POSITIVE) else ONE

    def occupancy(self, policy: Policy) -> Layers:
        def solved() -> Layers:
            if not isinstance(policy, Markovianized):
                if may_lack_rows(policy):
                    raise Undecided("on an interval, a Markov policy cannot be a part of another")
                return Runner(self.line, self.discount()).forever(policy, self.line.start())
            own = self._of_sigma_finite(policy.of)
            if is_stationary(policy.of):
                trust.cite(Rule.OWN_MARKOV_POLICY)
                return own
            trust.cite(Rule.NO_INVARIANT_MASS)
            if self.never_returns(policy.of):
                return own
            # The flow equation of π̃ is that of μ(ds, da). With a discount it is a contraction.
            # Without, any excess over its least solution is invariant, and a finite invariant
            # measure cannot move one way at every step.
            if self.discount() == ONE and not (
                self.line.is_monotone() and self.finite(policy.of).outcome
            ):
                raise Undecided(
                    "on an interval, with no discount, the Markov policy's flow equation may have "
                    "several solutions"
                )
            if not self.conserves(policy.of).outcome:
                raise Undecided("an occupancy failed its check under the Markov policy")
            return own

        return self.piece.memoize(("interval", self.mdp, policy), solved)

    def never_returns(self, policy: Policy) -> bool:
        """Return whether there is no discount and one trajectory, which visits no state twice."""
        own = self.occupancy(policy)
        spreads = [*(layer.states for layer in own.layers), *(drift.base for drift in own.drifts)]
        return (
            self.discount() == ONE
            and len(own.drifts) <= 1
            and all(not x.cells and [mass for _, mass in x.atoms] == [ONE] for x in spreads)
            and not any(isinstance(layer.action, Sequence) for layer in own.layers)
            and all(self.atom(policy, layer.states.atoms[0][0]) == ONE for layer in own.layers)
        )

    def _of_sigma_finite(self, policy: Policy) -> Layers:
        found = self.sigma_finite(policy)
        if not found.outcome:
            raise Undefined(f"{found.remark}, so there is no Markov policy")
        return self.occupancy(policy)

    def _weighed(self, layers: Iterable[Layer], f: Callable[[Layer], Scalar]) -> Value:
        return whole(extended.multiply(self.piece, layer.weight, f(layer)) for layer in layers)

    def _within(self, policy: Policy, span: Range) -> Value:
        own = self.occupancy(policy)
        finite = self._weighed(own.layers, lambda x: x.states.within(self.piece, span).mass())
        if any(
            pile.clipped(self.piece, span.low, span.high) for d in own.drifts for pile in d.piles()
        ):
            return Infinite.PLUS
        return whole([finite, *(drift.mass(self.piece, span) for drift in own.drifts)])

    def mass(self, policy: Policy, low: Value, high: Value) -> Value:
        self.occupancy(policy)
        span = self.line.states
        if not less(self.piece, low, span.low):
            span = span._replace(low=low, low_closed=False)
        if not less(self.piece, span.high, high):
            span = span._replace(high=high, high_closed=False)
        if less(self.piece, span.low, span.high):
            return self._within(policy, span)
        return ZERO

    def atom(self, policy: Policy, x: Value) -> Value:
        own = self.occupancy(policy)
        if not self.line.states.contains(self.piece, x):
            return ZERO
        finite = self._weighed(own.layers, lambda layer: layer.states.atom(self.piece, x))
        return whole(
            [finite, *(d.point_masses(self.piece, Range(x, x, True, True)) for d in own.drifts)]
        )

    def mu(self, policy: Policy, x: Value | None = None, y: Value | None = None) -> Value:
        if x is None:
            return self._within(policy, self.line.states)
        if y is None:
            return self.atom(policy, x)
        own = self.occupancy(policy)
        if isinstance(x, Infinite) or not self.line.states.contains(self.piece, x):
            return ZERO
        fixed = [
            layer
            for layer in own.layers
            if layer.states.atoms and not isinstance(layer.action, Sequence)
            if extended.related(self.piece, layer.action, Sign.ZERO, y)
        ]
        early = self._weighed(fixed, lambda layer: layer.states.atom(self.piece, x))
        return whole([early, *(drift.pair_mass(self.piece, x, y) for drift in own.drifts)])

    def _sides(self, span: Range, x: Value) -> list[int]:
        """Return the sides from which x can be approached within the span."""
        cell = Cell(span.low, span.high, ONE)
        inside = not isinstance(x, Infinite) and span.contains(self.piece, x)
        return [side for side in (1, -1) if inside and cell.beside(self.piece, x, side)]

    def _continuous(self, limits: Sequence[Value]) -> Value:
        if not all(extended.related(self.piece, x, Sign.ZERO, limits[0]) for x in limits[1:]):
            raise Undefined("the density jumps there")
        return limits[0] if limits else ZERO

    def _of_pairs(
        self, layers: Sequence[Layer], x: Scalar, y: Value, state_side: int
    ) -> list[Value]:
        """Return the limits of the density of pairs. Side 0 is the point mass at x."""

        def value(layer: Layer, side: int) -> Value:
            assert not isinstance(y, Infinite)
            own = layer.action if isinstance(layer.action, Sequence) else ()
            action = total(cell.density for cell in own if cell.beside(self.piece, y, side))
            if state_side:
                cells = [c for c in layer.states.cells if c.beside(self.piece, x, state_side)]
                joint = action * total(cell.density for cell in cells)
            else:
                joint = action * layer.states.atom(self.piece, x)
            if isinstance(layer.weight, Infinite):
                return ZERO if is_zero(self.piece, joint) else layer.weight
            return layer.weight * substitute(joint, {S: x, A: y})

        sides = self._sides(range_of(self.values, self.mdp.actions), y)
        return [whole(value(layer, side) for layer in layers) for side in sides]

    def density_beside(self, own: Layers, x: Scalar, side: int) -> Value:
        piece = self.piece
        endless = [layer for layer in own.layers if isinstance(layer.weight, Infinite)]
        if any(cell.beside(piece, x, side) for layer in endless for cell in layer.states.cells):
            return Infinite.PLUS
        finite = states_of(own.layers).density(piece, x, side)
        return whole([finite, *(drift.density(piece, x, side) for drift in own.drifts)])

    def density(self, policy: Policy, x: Value, y: Value | None = None) -> Value:
        own, sides = self.occupancy(policy), self._sides(self.line.states, x)
        if isinstance(x, Infinite):
            return ZERO
        if y is None:
            return self._continuous([self.density_beside(own, x, side) for side in sides])
        return self._continuous(
            [v for side in sides for v in self._of_pairs(own.layers, x, y, side)]
        )

    def prob(self, policy: Policy, x: Value, y: Value) -> Value:
        piece = self.piece
        if isinstance(policy, Markovianized):
            self._of_sigma_finite(policy.of)
        else:
            policy = on_an_interval(policy)
        if isinstance(x, Infinite) or not self.line.states.contains(piece, x):
            raise Undefined("there is no such state")
        if isinstance(policy, Stationary):
            [layer] = self.line.play(policy.rule[OTHERS], Spread([(x, ONE)]))
            if not isinstance(layer.action, Sequence):
                raise Undefined(_NO_DENSITY)
            return self._continuous(self._of_pairs([layer], x, y, 0))
        assert isinstance(policy, Markovianized)
        own = self.occupancy(policy.of)
        fixed = Layers([x for x in own.layers if not isinstance(x.action, Sequence)], own.drifts)
        below = self.atom(policy.of, x)
        if not extended.related(piece, below, Sign.ZERO, ZERO):
            above = self._continuous(self._of_pairs(own.layers, x, y, 0))
            random = states_of(x for x in own.layers if isinstance(x.action, Sequence))
            singular = [extended.add(below, -random.atom(piece, x))]
        else:
            above, below = self.density(policy.of, x, y), self.density(policy.of, x)
            singular = [
                self.density_beside(fixed, x, side) for side in self._sides(self.line.states, x)
            ]
        if extended.related(piece, below, Sign.ZERO, ZERO):
            raise Undefined("the density there is 0, so the Markov policy has no row")
        if not all(extended.related(piece, part, Sign.ZERO, ZERO) for part in singular):
            raise Undefined(_NO_DENSITY)
        return extended.divide(piece, above, below)

    def ends(self, policy: Policy) -> Value:
        if may_lack_rows(policy):
            raise Undecided("on an interval, whether a Markov policy ends is not found")
        piece, states = self.piece, self.line.states
        own = Runner(self.line, ONE).forever(policy, self.line.start())
        finite = [layer for layer in own.layers if not isinstance(layer.weight, Infinite)]
        ended = states_of(finite).mass() - self.line.push(finite).mass()
        for drift in own.drifts:
            ended += drift.base.mass()
            if not isinstance(drift.limit, Infinite):
                # What stays for ever has its limit in the states, or on the end that it nears.
                low, high = (extended.add(end, -drift.limit) for end in states[:2])
                ended -= drift.base.within(piece, Range(low, high, True, True)).mass()
            elif drift.limit in states[:2]:
                ended -= drift.base.mass()
        return ended

    def finite(self, policy: Policy) -> Finding:
        self.occupancy(policy)
        finite = self.discount() != ONE or self.mu(policy) is not Infinite.PLUS
        return Finding(finite, f"the whole mass is {'finite' if finite else 'oo'}")

    def infinite_part(self, own: Layers) -> Spread:
        """Return the points of infinite mass, and the cells of infinite density."""
        found = sum((x.states for x in own.layers if isinstance(x.weight, Infinite)), Spread())
        found += Spread((), [pile for drift in own.drifts for pile in drift.piles()])
        return found.within(self.piece, self.line.states)

    def sigma_finite(self, policy: Policy) -> Finding:
        # Without either, the points of finite mass and the sets where the density is below n cover.
        found = self.infinite_part(self.occupancy(policy))
        for x, _ in found.atoms:
            return Finding(False, f"the point {_shown(x)} has infinite mass")
        for low, high, _ in found.cells:
            return Finding(False, f"the density is oo from {_shown(low)} to {_shown(high)}")
        return Finding(True, "every point mass is finite, and so is the density almost everywhere")

    def conserves(self, policy: Policy) -> Finding:
        own, piece = self.occupancy(policy), self.piece
        if any(isinstance(layer.weight, Infinite) for layer in own.layers):
            raise Undecided("on an interval, the flow equation needs layers of finite mass")
        # Each copy in a drift flows into the next, as its recurrence was checked. Only the first
        # needs a source.
        firsts = [drift.copy(piece, ZERO) for drift in own.drifts]
        inflow = self.line.start() + self.line.push(own.layers).scaled(self.discount())
        if sum(firsts, states_of(own.layers) + inflow.scaled(-ONE)).tidied(piece):
            return Finding(False, "the flow equation fails")
        return Finding(True, "the flow equation holds for the point masses and the density")

    def _agree(self, layers: Sequence[tuple[Scalar, Layer]]) -> bool:
        """Return whether some actions, each with a weight that may use the state, add up to 0."""
        cells = [
            cell._replace(density=cell.density * weight)
            for weight, layer in layers
            if isinstance(layer.action, Sequence)
            for cell in layer.action
        ]
        fixed = [(w, layer.action) for w, layer in layers if not isinstance(layer.action, Sequence)]
        return not added_up(self.piece, cells) and all(
            is_zero(
                self.piece, total(w for w, other in fixed if is_zero(self.piece, action - other))
            )
            for _, action in fixed
        )

    def equivalent(self, first: Policy, second: Policy) -> Finding:
        one, two = self.occupancy(first), self.occupancy(second)
        if one is two:
            return Finding(True, "the occupancies agree")
        piece, layers = self.piece, [*one.layers, *two.layers]
        if one.drifts or two.drifts or any(isinstance(x.weight, Infinite) for x in layers):
            return self._told_apart(first, second, states_of(layers))
        signed = [*one.layers, *(replace(x, weight=-x.weight) for x in two.layers)]
        whole_states = states_of(signed)
        for x in in_order(piece, (x for x, _ in whole_states.atoms)):
            if not self._agree(
                [(states_of([each]).atom(piece, x), each) for each in signed if each.states.atoms]
            ):
                return Finding(False, f"the occupancies differ at the state {_shown(x)}")
        for low, high in grid(piece, whole_states.cells):
            if not self._agree(
                [(density_from(piece, states_of([each]).cells, low), each) for each in signed]
            ):
                return Finding(
                    False, f"the occupancies differ from {_shown(low)} to {_shown(high)}"
                )
        return Finding(True, "the occupancies agree")

    def _told_apart(self, first: Policy, second: Policy, known: Spread) -> Finding:
        points = [x for x, _ in known.atoms]
        for policy in (first, second):
            copies = [
                d.copy(self.piece, fmpq(j)) for d in self.occupancy(policy).drifts for j in range(3)
            ]
            points += [x for copy in copies for x, _ in copy.atoms]
        for place in [*((x,) for x in points), ()]:
            x, y = self.mu(first, *place), self.mu(second, *place)
            if not extended.related(self.piece, x, Sign.ZERO, y):
                where = f"at the state {_shown(place[0])}" if place else "in their whole mass"
                return Finding(
                    False, f"the occupancies differ {where}", (("the first", x), ("the second", y))
                )
        raise Undecided("two occupancies with infinitely many parts could not be compared")

    def realizable(self, policy: Policy) -> Finding:
        self.occupancy(policy)
        if not is_stationary(policy):
            if not self.sigma_finite(policy).outcome:
                raise Undecided("on an interval, realizability needs a σ-finite occupancy")
            self.occupancy(Markovianized(policy))
        return Finding(True, "a stationary policy has the same occupancy")

    def value(self, policy: Policy) -> Value:
        self.occupancy(policy)
        return ZERO
