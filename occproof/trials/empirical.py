"""One trajectory's empirical occupancy, discounted or in the long-run average."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb, fmpq

from occproof import limits
from occproof.algebra.atoms import power
from occproof.algebra.enclosure import ball
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, product, raised, total
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.longrun import RecurrentClass, limit_classes
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.linear.vector import gathered
from occproof.model.mdp import FiniteMDP, Pair
from occproof.model.policy import Policy
from occproof.trials import chebyshev, laws
from occproof.trials.branching import branching
from occproof.trials.moments import Moment, Moments
from occproof.trials.utility import Place, counts_in


@dataclass(frozen=True)
class Empirical(ABC):
    """The random vector d of how much one trajectory of a policy plays each pair."""

    analysis: Analysis
    policy: Policy

    @property
    def piece(self) -> Piece:
        return self.analysis.piece

    @abstractmethod
    def mean(self, place: Place) -> Scalar:
        """Return E[d(place)]."""

    @abstractmethod
    def pairs(self) -> list[Pair]:
        """Return pairs among which are all that have a positive mean."""

    @abstractmethod
    def moments(self, places: Sequence[Place]) -> Moment:
        """Return the mixed moments of d, with the coordinates numbered as in `places`."""

    @abstractmethod
    def law(self, places: Sequence[Place], most: int) -> laws.Distribution:
        """Return the joint law of d at some places, or be undecided past `most` outcomes."""

    @abstractmethod
    def enclosed(self, places: Sequence[Place], count: int, degree: int) -> arb:
        """Enclose the expected negentropy of a mean of `count`, where nothing is symbolic."""

    def whole_of(self, policy: Policy, mdp: FiniteMDP | None = None) -> Empirical:
        """Return another policy's occupancy in the same setting, cut only by its MDP."""
        return type(self)(self.analysis.within(mdp), policy)

    def places(self, of_states: bool) -> Sequence[Place]:
        """Return the states, or the pairs, at which d may be positive."""
        return [*dict.fromkeys(pair[:1] for pair in self.pairs())] if of_states else self.pairs()

    def variance(self, place: Place = (), of_states: bool = False) -> Scalar:
        """Return the variance at a place, or its sum over pairs or states."""
        places = [place] if place else self.places(of_states)
        moment = self.moments(places)
        return total(moment((c, c)) - raised(moment((c,)), 2) for c in range(len(places)))


@dataclass(frozen=True)
class Discounted(Empirical):
    """(1 - γ) Σ γ^t e(t); or, cut at H, the sum over t < H divided by that of γ^t."""

    horizon: Scalar | None = None
    """Where the trial itself is cut. The MDP may cut it sooner."""

    def steps(self) -> Scalar | None:
        """Return the smaller of the two horizons, which is at least 1, or None if there is none."""
        if (of_mdp := self.analysis.horizon()) is None:
            return self.horizon
        if self.piece.decide_or_split(of_mdp, Sign.ZERO):
            raise Undefined("the horizon is 0")
        is_sooner = self.horizon is not None and self.piece.decide_or_split(
            of_mdp - self.horizon, Sign.POSITIVE
        )
        return self.horizon if is_sooner else of_mdp

    def discount(self) -> Scalar:
        if (discount := self.analysis.discount()) == ONE and self.analysis.mdp.horizon is None:
            raise Undefined("the discount is 1")
        return discount

    def scale(self) -> Scalar:
        """Return 1 over the sum of γ^t, which makes the mass 1 if the episode does not end."""
        discount, steps = self.discount(), self.steps()
        if steps is None:
            return 1 - discount
        if discount == ONE:
            return 1 / steps
        return (1 - discount) / (1 - power(self.piece, discount, steps))

    def mean(self, place: Place) -> Scalar:
        scale, horizon = self.scale(), self.steps()
        if horizon is None or horizon == self.analysis.horizon():
            visits = self.analysis.mu(self.policy, *place)
            assert not isinstance(visits, Infinite)
            return scale * visits

        def early() -> dict[Pair, Scalar]:
            self.analysis.require_defined(self.policy)
            flow = self.analysis.flow(self.discount(), self.policy)
            return flow.during(self.policy, [flow.tables.start()], horizon)[0].visits

        own = self.analysis.memoize(("early", self.policy, horizon), early)
        return scale * total(x for pair, x in own.items() if counts_in(place, pair))

    def pairs(self) -> list[Pair]:
        self.discount()
        self.steps()
        return self.analysis.measure(self.policy).pairs

    def moments(self, places: Sequence[Place]) -> Moment:
        scale, horizon = self.scale(), self.steps()
        own = self.analysis.memoize(
            ("moments", self.policy, tuple(places)),
            lambda: Moments(branching(self.analysis, self.policy), self.discount(), places),
        )
        return lambda m: (
            raised(scale, len(m)) * (own.forever(m) if horizon is None else own.within(m, horizon))
        )

    def _constant_steps(self) -> int | None:
        if (steps := self.steps()) is not None and not isinstance(steps, fmpq):
            raise Undecided("a utility that is no polynomial needs a constant horizon")
        return None if steps is None else int(steps)

    def law(self, places: Sequence[Place], most: int) -> laws.Distribution:
        discount, chain = self.discount(), branching(self.analysis, self.policy, fixed_support=True)
        law = laws.of_trajectory(chain, discount, places, self._constant_steps(), most)
        return laws.scaled_by(law, self.scale())

    def enclosed(self, places: Sequence[Place], count: int, degree: int) -> arb:
        chain, steps = branching(self.analysis, self.policy), self._constant_steps()
        discount, error = ball(self.discount()), arb(0)
        if len(chain.moves) ** 2 * len(places) * degree > limits.ENCLOSURE_WORK:
            raise TooLarge("an enclosure of this width would take too long")
        cut = arb(0) if steps is None else discount**steps
        if steps is not None and cut * degree**3 < 1 and not cut.is_zero():
            # The two occupancies differ by at most γ^H, and x log x then by at most -γ^H log γ^H.
            steps, error, cut = None, arb(0, 1) * cut * cut.log() * len(places), arb(0)
        if steps is None:
            own = chebyshev.untruncated(chain, discount, places, degree)
        elif steps * len(chain.moves) * len(places) * degree > limits.ENCLOSURE_WORK:
            raise TooLarge("an enclosure of this width would take too long")
        else:
            own = [chebyshev.truncated(chain, discount, place, steps, degree) for place in places]
        scale = ball(self.scale()) if self.discount() == ONE else (1 - discount) / (1 - cut)
        return sum((chebyshev.expected_x_log_x(x, scale, count, degree) for x in own), error)


@dataclass(frozen=True)
class Average(Empirical):
    """A trajectory falls into one closed class, and has its law; or it ends, and has 0."""

    def classes(self) -> list[RecurrentClass]:
        """Return the closed classes that the undiscounted chain reaches. A horizon leaves none."""
        if self.analysis.mdp.horizon is not None:
            self.analysis.require_valid(self.policy)
            return []
        return self.analysis.memoize(
            ("classes", self.policy),
            lambda: limit_classes(self.analysis.stages(self.policy, ONE)),
        )

    def mean(self, place: Place) -> Scalar:
        return self.moments([place])((0,))

    def pairs(self) -> list[Pair]:
        return [*dict.fromkeys(pair for each in self.classes() for pair in each.law)]

    def _outcomes(self, places: Sequence[Place]) -> list[tuple[laws.Vector, Scalar]]:
        """Return the value of d at some places in each class, with the chance of that class."""
        return [
            (
                tuple(
                    total(x for p, x in each.law.items() if counts_in(place, p)) for place in places
                ),
                each.chance,
            )
            for each in self.classes()
        ]

    def moments(self, places: Sequence[Place]) -> Moment:
        outcomes = self._outcomes(places)
        return lambda m: total(chance * product(x[c] for c in m) for x, chance in outcomes)

    def law(self, places: Sequence[Place], most: int) -> laws.Distribution:
        outcomes = self._outcomes(places)
        ended = 1 - total(chance for _, chance in outcomes)
        rest = (
            [] if self.piece.decide_or_split(ended, Sign.ZERO) else [((ZERO,) * len(places), ended)]
        )
        return gathered([*outcomes, *rest])

    def enclosed(self, places: Sequence[Place], count: int, degree: int) -> arb:
        own = (self.law([place], 0).items() for place in places)
        series = (chebyshev.of_law([(ball(x), ball(p)) for (x,), p in law], degree) for law in own)
        return sum((chebyshev.expected_x_log_x(x, arb(1), count, degree) for x in series), arb(0))
