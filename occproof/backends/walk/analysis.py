"""Occupancies and Markov policies of a walk, on one piece of the parameter region."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import lcm
from typing import assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import is_whole
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total
from occproof.backends.protocol import Backend
from occproof.backends.walk.advance import Advance, Entry, Walker, as_profile
from occproof.backends.walk.birth_death import Beyond, Step, least_solution
from occproof.backends.walk.profile import Profile, Row, gap, whole
from occproof.backends.walk.window import listed_positions, on_a_walk
from occproof.calculus.index import doubling
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator
from occproof.linear.vector import scaled
from occproof.model.finding import Finding
from occproof.model.mdp import END, Distribution
from occproof.model.policy import (
    OTHERS,
    Clocked,
    FiniteStateController,
    Markovianized,
    Mix,
    Policy,
    Schedule,
    Stationary,
    is_stationary,
    may_lack_rows,
)
from occproof.model.spaces import Walk
from occproof.syntax.notation import text

Weights = Mapping[str, Scalar]


@dataclass(frozen=True, eq=False)
class Occupancy:
    """A profile, with the work behind it."""

    profile: Profile
    advances: Sequence[Advance] = ()
    tails: Sequence[Beyond] = field(default_factory=list)


@dataclass(frozen=True)
class WalkAnalysis(Backend[Value, str]):
    """The back end of walks. A state is a position, and an action is a label."""

    values: Evaluator
    walk: Walk

    @property
    def piece(self) -> Piece:
        return self.values.piece

    def discount(self) -> Scalar:
        discount = self.values.finite(self.walk.discount)
        if self.piece.decide_or_split(discount, Sign.ZERO):
            return ZERO
        return discount if self.piece.decide_or_split(1 - discount, Sign.POSITIVE) else ONE

    def _law(self, piece: Piece, law: Distribution, n: Scalar) -> dict[str, Scalar]:
        values = self.values.binding({self.walk.position: n}, piece)
        weights = {key: values.finite(x) for key, x in law.items()}
        return {key: x for key, x in weights.items() if not piece.decide_or_split(x, Sign.ZERO)}

    def _start(self) -> Entry:
        weights = {n: self.values.finite(x) for n, x in self.walk.start.items()}
        return {n: x for n, x in weights.items() if not self.piece.decide_or_split(x, Sign.ZERO)}

    def _move(self, piece: Piece, n: Scalar, action: str) -> dict[str, Scalar]:
        """Return the law of the step from position n. At 0, a step down stays put."""
        move = self._law(piece, self.walk.moves[action], n)
        if "-1" in move and piece.decide_or_split(n, Sign.ZERO):
            move["0"] = move.get("0", ZERO) + move.pop("-1")
        return move

    def row(self, policy: Policy, piece: Piece, n: Scalar) -> Weights:
        """Return the law of a stationary policy's action, which is empty where it has none."""
        if isinstance(policy, Markovianized):
            row = self._locally_finite(policy.of).at(piece, n)
            visits = {action: x for action, x in row.items() if not isinstance(x, Infinite)}
            return scaled(visits, 1 / total(visits.values())) if visits else {}
        policy = on_a_walk(policy)
        assert isinstance(policy, Stationary)
        keys = (
            k for k in policy.rule if k != OTHERS and piece.decide_or_split(n - int(k), Sign.ZERO)
        )
        return self._law(piece, policy.rule[next(keys, OTHERS)], n)

    def _steps(self, policy: Policy, discount: Scalar) -> Callable[[Piece, Scalar], Step]:
        """Return the policy's discounted birth-death chain, as a function of the position."""

        def step(piece: Piece, n: Scalar) -> Step:
            row = self.row(policy, piece, n)
            moves = [(x, self._move(piece, n, action)) for action, x in row.items()]
            up, down, stay = (
                discount * total(x * move.get(key, ZERO) for x, move in moves)
                for key in ("1", "-1", "0")
            )
            loses = discount != ONE or not row or any(END in move for _, move in moves)
            return Step(row, up, down, stay, loses)

        return step

    def _locally_finite(self, policy: Policy) -> Profile:
        """Return the occupancy, or raise `Undefined` if it is infinite at some position."""
        profile = self.occupancy(policy).profile
        if (n := profile.first_infinite()) is not None:
            raise Undefined(f"the occupancy of {n} is infinite, so there is no Markov policy")
        return profile

    def occupancy(self, policy: Policy, discount: Scalar | None = None) -> Occupancy:
        own = self.discount() if discount is None else discount

        def solved() -> Occupancy:
            if isinstance(policy, Markovianized):
                return self._of_markov(policy, own)
            if may_lack_rows(policy):
                raise Undecided("on a walk, a Markov policy cannot be a part of another")
            walker, tails = Walker(self.values, self.walk, own), list[Beyond]()
            return Occupancy(
                self._forever(walker, policy, self._start(), tails), walker.advances, tails
            )

        return self.piece.memoize(("walk", self.walk, policy, own), solved)

    def _forever(
        self, walker: Walker, policy: Policy, entry: Entry, tails: list[Beyond]
    ) -> Profile:
        """Return the occupancy from an entry, and add to `tails` the formulas that were used."""
        if not entry:
            return Profile()
        match policy := on_a_walk(policy):
            case Mix(parts):
                shares = [(self.values.finite(weight), part) for weight, part in parts]
                profiles = [
                    self._forever(walker, part, scaled(entry, x), tails)
                    for x, part in shares
                    if not self.piece.decide_or_split(x, Sign.ZERO)
                ]
                return Profile.sum(self.piece, profiles)
            case Schedule(phases, repeats=False):
                visits, left = walker.during(policy.phases_in_round(ZERO), entry)
                last = self._forever(walker, phases[-1].policy, left, tails)
                return Profile.sum(self.piece, [as_profile(visits), last])
            case Schedule():
                return walker.repeating(policy, entry)
            case Stationary():
                steps, least = (
                    self._steps(policy, walker.discount),
                    max(listed_positions(policy), default=0),
                )
                found = least_solution(self.piece, steps, entry, least)
                tails.append(found.beyond)
                return found.profile
            case Clocked() | FiniteStateController():
                return walker.confined(policy, entry)
            case _:
                assert_never(policy)

    def _of_markov(self, policy: Markovianized, discount: Scalar) -> Occupancy:
        """Return the occupancy of π̃, which is the least solution of its flow equation."""
        profile, same = self._locally_finite(policy.of), discount == self.discount()
        if is_stationary(policy.of) and discount and self.discount():
            trust.cite(Rule.OWN_MARKOV_POLICY)
            return self.occupancy(policy.of, discount)  # Its rows are those of the policy itself.
        if same and self.has_finite_mass(policy.of):
            # The excess over the least solution would be a finite invariant measure, so it would
            # sit on a recurrent class that π̃ reaches, whose occupancy would then be infinite.
            if not self.conserves(policy.of).outcome:
                raise Undecided("an occupancy failed its check under the Markov policy")
            trust.cite(Rule.NO_INVARIANT_MASS)
            return Occupancy(profile)
        if not self.discount():
            raise Undecided("with a discount of 0, the Markov policy has rows only at the start")
        steps, known = self._steps(policy, discount), profile if same else None
        found = least_solution(
            self.piece, steps, self._start(), len(profile.head), len(profile.tail), known
        )
        return Occupancy(found.profile, (), [found.beyond])

    def has_finite_mass(self, policy: Policy) -> bool:
        return self.discount() != ONE or self.mu(policy) is not Infinite.PLUS

    def _may_end(self) -> bool:
        return any(END in move for move in self.walk.moves.values())

    def _require_defined(self, policy: Policy) -> None:
        if may_lack_rows(policy):
            self.occupancy(policy)

    def _position(self, n: Value) -> Scalar:
        if isinstance(n, Infinite) or not (
            self.piece.decide_or_split(n, Sign.NONNEGATIVE) and is_whole(self.piece, n)
        ):
            raise Undefined("a position is an integer, at least 0")
        return n

    def mu(self, policy: Policy, n: Value | None = None, action: str | None = None) -> Value:
        if n is None and not self._may_end():
            self._require_defined(policy)
            trust.cite(Rule.TOTAL_MASS)
            return Infinite.PLUS if self.discount() == ONE else 1 / (1 - self.discount())
        profile = self.occupancy(policy).profile
        if n is None:
            return profile.total(self.piece)
        row = profile.at(self.piece, self._position(n))
        return whole(row.values()) if action is None else row.get(action, ZERO)

    def prob(self, policy: Policy, n: Value, action: str) -> Value:
        if not (row := self.row(policy, self.piece, self._position(n))):
            raise Undefined("the occupancy there is 0, so the Markov policy has no row")
        return row.get(action, ZERO)

    def _sent(self, profile: Profile, piece: Piece, n: Scalar, step: str) -> Value:
        """Return the flow out of position n by one kind of step."""
        return whole(
            extended.multiply(piece, x, self._move(piece, n, action).get(step, ZERO))
            for action, x in profile.at(piece, n).items()
        )

    def ends(self, policy: Policy) -> Value:
        profile = self.occupancy(policy, ONE).profile
        ending = self._table([profile], lambda p, n: {END: self._sent(profile, p, n, END)})
        return ending.total(self.piece)

    def _table(self, profiles: Sequence[Profile], rows: Callable[[Piece, Scalar], Row]) -> Profile:
        first = max(*(len(p.head) for p in profiles), *self.walk.start) + 1
        period = lcm(*(len(p.tail) for p in profiles))
        return Profile.of(self.piece, rows, period, [first + n for n in doubling(limits.WINDOW)])

    def inflow(self, profile: Profile, piece: Piece, n: Scalar) -> Value:
        """Return the right side of the flow equation."""
        sources = [
            (n, "0"),
            (n + 1, "-1"),
            *([] if piece.decide_or_split(n, Sign.ZERO) else [(n - 1, "1")]),
        ]
        arriving = whole(self._sent(profile, piece, *source) for source in sources)
        start = total(
            x for m, x in self._start().items() if piece.decide_or_split(n - m, Sign.ZERO)
        )
        return extended.add(start, extended.multiply(piece, self.discount(), arriving))

    def conserves(self, policy: Policy) -> Finding:
        profile = self.occupancy(policy).profile

        def sides(piece: Piece, n: Scalar) -> tuple[Value, Value]:
            return whole(profile.at(piece, n).values()), self.inflow(profile, piece, n)

        found = self._table([profile], lambda p, n: {"": gap(*sides(p, n))}).first_nonzero(
            self.piece
        )
        if found is None:
            return Finding(True, "the flow equation holds at every position")
        values = zip(
            ("the occupancy", "the inflow"), sides(self.piece, fmpq(found[0])), strict=True
        )
        return Finding(False, f"the flow equation fails at {found[0]}", tuple(values))

    def equivalent(self, first: Policy, second: Policy) -> Finding:
        profiles = [self.occupancy(policy).profile for policy in (first, second)]

        def sides(piece: Piece, n: Scalar, action: str) -> list[Value]:
            return [profile.at(piece, n).get(action, ZERO) for profile in profiles]

        def gaps(piece: Piece, n: Scalar) -> Row:
            return {action: gap(*sides(piece, n, action)) for action in self.walk.moves}

        found = (
            None
            if profiles[0] is profiles[1]
            else self._table(profiles, gaps).first_nonzero(self.piece)
        )
        if found is None:
            return Finding(True, "the occupancies agree at every pair")
        n, action = found
        values = zip(("the first", "the second"), sides(self.piece, fmpq(n), action), strict=True)
        return Finding(
            False, f"the occupancies differ at ({n}, {text.label(action)})", tuple(values)
        )

    def finite(self, policy: Policy) -> Finding:
        self._require_defined(policy)
        finite = self.has_finite_mass(policy)
        return Finding(finite, f"the whole mass is {'finite' if finite else 'oo'}")

    def sigma_finite(self, policy: Policy) -> Finding:
        n = self.occupancy(policy).profile.first_infinite()
        if n is None:
            return Finding(True, "the occupancy of every position is finite")
        return Finding(False, f"the occupancy of {n} is oo")

    def realizable(self, policy: Policy) -> Finding:
        if is_stationary(policy):
            self.occupancy(policy)
            return Finding(True, "it is stationary")
        if not self.sigma_finite(policy).outcome:
            raise Undecided("on a walk, realizability needs a finite occupancy at each position")
        # A stationary policy with this occupancy has the rows of π̃ wherever it goes.
        found = self.equivalent(policy, Markovianized(policy))
        return replace(found, remark=f"the only candidate is the Markov policy, and {found.remark}")

    def value(self, policy: Policy) -> Value:
        self.occupancy(policy)
        return ZERO

    def share_inf(self, policy: Policy, n: Value, action: str) -> Value:
        part, mass = self.mu(policy, n, action), self.mu(policy, n)
        if isinstance(mass, Infinite):
            raise Undecided("on a walk, shares need a finite occupancy")
        return extended.divide(self.piece, part, mass)

    share_sup = share_inf
