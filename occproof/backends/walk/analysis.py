"""Occupancies and Markov policies of a walk, on one piece of the parameter region."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import lcm
from typing import TypeVar, assert_never

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import decided_sign, is_whole, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total
from occproof.backends.protocol import Backend
from occproof.backends.walk.advance import Advance, Entry, Walker, as_profile, constant_position
from occproof.backends.walk.birth_death import Beyond, least_solution
from occproof.backends.walk.climb import Phase, climbed
from occproof.backends.walk.crossing import Step
from occproof.backends.walk.horizon import markov_rule, stopped_at
from occproof.backends.walk.profile import Profile, Row, Rows, gap, whole
from occproof.backends.walk.spans import LAP, changes, in_words, refined
from occproof.backends.walk.window import listed_positions, on_a_walk
from occproof.calculus.index import doubling
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator
from occproof.linear.vector import gathered, scaled
from occproof.model.finding import Finding
from occproof.model.mdp import END, Distribution
from occproof.model.policy import (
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
from occproof.model.walk import OTHERS, Walk, listed
from occproof.syntax.notation import text
from occproof.syntax.tree import Expr, added

T = TypeVar("T")
Weights = Mapping[str, Scalar]

_NO_ROW = "the Markov policy may be run at positions where it has no row"


def _constant(entry: Mapping[Scalar, Scalar]) -> Entry:
    return {constant_position(n): x for n, x in entry.items()}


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

    def _start(self) -> dict[Scalar, Scalar]:
        weights = ((n, self.values.finite(x)) for n, x in listed(self.walk.start))
        return gathered(
            (self.values.finite(n), x)
            for n, x in weights
            if not self.piece.decide_or_split(x, Sign.ZERO)
        )

    def _marks(self, keys: Iterable[Expr]) -> list[Scalar]:
        """Return the values of those keys that are integers here. The others match nothing."""
        return [n for n in map(self.values.finite, keys) if is_whole(self.piece, n)]

    def _entry(self, table: Mapping[str, T], piece: Piece, n: Scalar) -> T | None:
        """Return the entry of a table by positions that applies at n."""
        values = self.values.binding({}, piece)
        matching = (
            x
            for key, x in listed(table)
            if piece.decide_or_split(n - values.finite(key), Sign.ZERO)
        )
        return next(matching, table.get(OTHERS))

    def _reward(self, piece: Piece, n: Scalar, action: str) -> Scalar:
        values = self.values.binding({self.walk.position: n}, piece)
        outcomes = self._entry(self.walk.rewards.get(action, {}), piece, n) or ()
        return total(values.finite(x.value) * values.finite(x.prob) for x in outcomes)

    def _home(self, policy: Markovianized) -> WalkAnalysis:
        """Return the analysis of the variant in which a Markov policy has its rows found."""
        assert isinstance(policy.home, Walk | None)
        return replace(self, walk=policy.home or self.walk)

    def _move(self, piece: Piece, n: Scalar, action: str) -> dict[str, Scalar]:
        """Return the law of the step from position n. At 0, a step down stays put."""
        move = self._law(piece, self.walk.moves[action], n)
        if "-1" in move and piece.decide_or_split(n, Sign.ZERO):
            move["0"] = move.get("0", ZERO) + move.pop("-1")
        return move

    def row(self, policy: Policy, piece: Piece, n: Scalar) -> Weights:
        """Return the law of a stationary policy's action, which is empty where it has none."""
        if isinstance(policy, Markovianized):
            row = self._home(policy)._locally_finite(policy.of).at(piece, n)
            visits = {action: x for action, x in row.items() if not isinstance(x, Infinite)}
            return scaled(visits, 1 / total(visits.values())) if visits else {}
        policy = on_a_walk(policy)
        assert isinstance(policy, Stationary)
        return self._law(piece, self._entry(policy.rule, piece, n) or {}, n)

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
            raise Undefined(
                f"the occupancy of {in_words(n)} is infinite, so there is no Markov policy"
            )
        return profile

    def occupancy(
        self, policy: Policy, discount: Scalar | None = None, origin: Scalar | None = None
    ) -> Occupancy:
        """Return the occupancy from the position `origin`, or else from the walk's own start."""
        own = self.discount() if discount is None else discount

        def solved() -> Occupancy:
            if may_lack_rows(policy) and not isinstance(policy, Markovianized):
                raise Undecided("on a walk, a Markov policy cannot be a part of another")
            if self.walk.horizon is not None:
                return Occupancy(self._until(self.walk.horizon, policy, own, origin))
            if isinstance(policy, Markovianized):
                return self._of_markov(policy, own, origin)
            walker, tails = Walker(self.values, self.walk, own), list[Beyond]()
            profile = self._forever(walker, policy, self._from(origin), tails)
            return Occupancy(profile, walker.advances, tails)

        return self.piece.memoize(("walk", self.walk, policy, own, origin), solved)

    def _from(self, origin: Scalar | None) -> Mapping[Scalar, Scalar]:
        return self._start() if origin is None else {origin: ONE}

    def _until(
        self, horizon: Expr, policy: Policy, discount: Scalar, origin: Scalar | None
    ) -> Profile:
        """Return the occupancy of the times before the horizon, which are run as one phase."""
        walker, entry = Walker(self.values, self.walk, discount), self._from(origin)
        if not isinstance(policy, Markovianized):
            return self._during(walker, policy, horizon, entry)[0]
        if (home := self._home(policy)).walk.horizon is None:
            raise Undecided("on a walk, a Markov policy needs a horizon in both MDPs or none")
        played = markov_rule(self.walk, home.occupancy(policy.of).profile)
        visits, _ = walker.during([(played, horizon)], _constant(entry))
        if len(self.walk.moves) > 1 and any(n not in played.rule for n, _ in visits):
            raise Undecided(_NO_ROW)
        return as_profile(visits)

    def _during(
        self, walker: Walker, policy: Policy, steps: Expr, entry: Mapping[Scalar, Scalar]
    ) -> Phase:
        """Run one phase: in a window, unless it climbs and no window is sure to hold it."""
        length = self.values.finite(steps)
        if not entry or not length:
            return Profile(), entry
        is_short = isinstance(length, fmpq) and length < limits.WINDOW
        is_near = all(isinstance(n, fmpq) and n <= limits.POSITION for n in entry)
        if isinstance(policy, Stationary) and not (is_short and is_near):
            if self.piece.decide_or_split(length, Sign.ZERO):
                return Profile(), entry
            marks = self._marks(listed_positions(policy, self.walk))
            own = self._steps(policy, walker.discount)
            if found := climbed(self.piece, own, entry, length, marks):
                return found
        visits, left = walker.during([(policy, steps)], _constant(entry))
        return as_profile(visits), {fmpq(n): x for n, x in left.items()}

    def _shares(self, policy: Mix) -> list[tuple[Scalar, Policy]]:
        """Return the parts of a mixture that may be drawn, with their weights."""
        shares = ((self.values.finite(weight), part) for weight, part in policy.parts)
        return [(x, part) for x, part in shares if not self.piece.decide_or_split(x, Sign.ZERO)]

    def _forever(
        self, walker: Walker, policy: Policy, entry: Mapping[Scalar, Scalar], tails: list[Beyond]
    ) -> Profile:
        """Return the occupancy from an entry, and add to `tails` the formulas that were used."""
        if not entry:
            return Profile()
        match policy := on_a_walk(policy):
            case Mix():
                profiles = [
                    self._forever(walker, part, scaled(entry, x), tails)
                    for x, part in self._shares(policy)
                ]
                return Profile.sum(self.piece, profiles)
            case Schedule(phases, repeats=False):
                profiles = []
                for part, length in policy.phases_in_round(ZERO):
                    visits, entry = self._during(walker, part, length, entry)
                    profiles.append(visits)
                last = self._forever(walker, phases[-1].policy, entry, tails)
                return Profile.sum(self.piece, [*profiles, last])
            case Schedule():
                return walker.repeating(policy, _constant(entry))
            case Stationary():
                marks = self._marks(listed_positions(policy, self.walk))
                steps = self._steps(policy, walker.discount)
                found = least_solution(self.piece, steps, entry, marks)
                tails.append(found.beyond)
                return found.profile
            case Clocked() | FiniteStateController():
                return walker.confined(policy, _constant(entry))
            case _:
                assert_never(policy)

    def _of_markov(
        self, policy: Markovianized, discount: Scalar, origin: Scalar | None
    ) -> Occupancy:
        """Return the occupancy of π̃, which is the least solution of its flow equation."""
        home = self._home(policy)
        profile, entry = home._locally_finite(policy.of), self._from(origin)
        is_own_start = origin is None and self.walk.start == home.walk.start
        # From a position that has a row, the same moves lead only to others that have one.
        has_rows = is_own_start or all(profile.at(self.piece, n) for n in entry)
        if self.walk.moves != home.walk.moves or home.walk.horizon is not None or not has_rows:
            raise Undecided(_NO_ROW)
        same = is_own_start and discount == home.discount()
        if is_stationary(policy.of) and discount and home.discount():
            trust.cite(Rule.OWN_MARKOV_POLICY)
            # Its rows are those of the policy itself.
            return self.occupancy(policy.of, discount, origin)
        if same and home.has_finite_mass(policy.of):
            # The excess over the least solution would be a finite invariant measure, so it would
            # sit on a recurrent class that π̃ reaches, whose occupancy would then be infinite.
            if not home.conserves(policy.of).outcome:
                raise Undecided("an occupancy failed its check under the Markov policy")
            trust.cite(Rule.NO_INVARIANT_MASS)
            return Occupancy(profile)
        if not home.discount():
            raise Undecided("with a discount of 0, the Markov policy has rows only at the start")
        steps, known = self._steps(policy, discount), profile if same else None
        marks = [*profile.marks, profile.first]
        found = least_solution(self.piece, steps, entry, marks, len(profile.tail), known)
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
        if n is None and not self._may_end() and self.walk.horizon is None:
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

    def _table(
        self, profiles: Sequence[Profile], rows: Rows, more: Iterable[Scalar] = ()
    ) -> Profile:
        """Tabulate a function of some profiles, which also treats the positions `more` apart."""
        marks = [*more, *(mark for profile in profiles for mark in profile.marks)]
        marks = refined(self.piece, marks, lambda cover: changes(self.piece, cover, rows))
        period = lcm(*(len(p.tail) for p in profiles))
        return Profile.of(self.piece, rows, period, marks, doubling(limits.WINDOW))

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

        beside = [*self._start(), *(n + step for n in (ZERO, *profile.marks) for step in (-1, 1))]
        gaps = self._table([profile], lambda p, n: {"": gap(*sides(p, n))}, beside)
        found = gaps.first_nonzero(self.piece)
        if found is None:
            return Finding(True, "the flow equation holds at every position")
        values = zip(("the occupancy", "the inflow"), sides(self.piece, found[0]), strict=True)
        return Finding(False, f"the flow equation fails at {in_words(found[0])}", tuple(values))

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
        values = zip(("the first", "the second"), sides(self.piece, n, action), strict=True)
        return Finding(
            False, f"the occupancies differ at ({in_words(n)}, {text.label(action)})", tuple(values)
        )

    def finite(self, policy: Policy) -> Finding:
        self._require_defined(policy)
        finite = self.has_finite_mass(policy)
        return Finding(finite, f"the whole mass is {'finite' if finite else 'oo'}")

    def sigma_finite(self, policy: Policy) -> Finding:
        n = self.occupancy(policy).profile.first_infinite()
        if n is None:
            return Finding(True, "the occupancy of every position is finite")
        return Finding(False, f"the occupancy of {in_words(n)} is oo")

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
        return self._earned(self.occupancy(policy).profile)

    def state_value(self, policy: Policy, n: Value) -> Value:
        return self._earned(self.occupancy(policy, origin=self._position(n)).profile)

    def action_value(self, policy: Policy, n: Value, action: str) -> Value:
        self._require_defined(policy)
        n, discount, rest = self._position(n), self.discount(), self
        if (horizon := self.walk.horizon) is not None:
            if self.piece.decide_or_split(self.values.finite(horizon), Sign.ZERO):
                return ZERO
            rest = replace(self, walk=replace(self.walk, horizon=added([horizon, -ONE])))
        later = (
            extended.multiply(self.piece, discount * x, rest.state_value(policy, n + int(step)))
            for step, x in self._move(self.piece, n, action).items()
            if step != END and discount
        )
        return whole([self._reward(self.piece, n, action), *later])

    def reward(self, n: Value, action: str) -> Value:
        return self._reward(self.piece, self._position(n), action)

    def reach(self, policy: Policy, n: Value) -> Value:
        """Count the visits to n of a walker that stops there."""
        goal, is_endless = self._position(n), self.walk.horizon is None
        if is_endless and may_lack_rows(policy):
            raise Undecided("on a walk, reach is not found for a Markov policy. Write out its rule")
        if is_endless and isinstance(policy, Mix):
            return whole(
                extended.multiply(self.piece, x, self.reach(part, goal))
                for x, part in self._shares(policy)
            )
        if not (is_endless and isinstance(policy, Stationary)):
            return replace(self, walk=stopped_at(self.walk, goal)).mu(policy, goal)
        own = self._steps(policy, ONE)

        def steps(piece: Piece, m: Scalar) -> Step:
            is_there = piece.decide_or_split(m - goal, Sign.ZERO)
            return Step({END: ONE}, ZERO, ZERO, ZERO, loses=True) if is_there else own(piece, m)

        marks = [goal, *self._marks(listed_positions(policy, self.walk))]
        found = least_solution(self.piece, steps, self._start(), marks)
        return whole(found.profile.at(self.piece, goal).values())

    def _earned(self, profile: Profile) -> Value:
        """Return the sum of reward times occupancy, which is undefined if it is oo - oo."""

        def rows(piece: Piece, n: Scalar) -> Row:
            found = {}
            for action, x in profile.at(piece, n).items():
                reward = self._reward(piece, n, action)
                if LAP in parameters_in(reward) and piece.try_prove(
                    n - profile.first, Sign.NONNEGATIVE
                ):
                    decided_sign(piece, reward)  # A series with both signs may have no sum.
                found[action] = extended.multiply(piece, reward, x)
            return found

        if not self.walk.rewards:
            return ZERO
        keys = (key for table in self.walk.rewards.values() for key, _ in listed(table))
        return self._table([profile], rows, self._marks(keys)).total(self.piece, signed=True)

    def share_inf(self, policy: Policy, n: Value, action: str) -> Value:
        part, mass = self.mu(policy, n, action), self.mu(policy, n)
        if isinstance(mass, Infinite):
            raise Undecided("on a walk, shares need a finite occupancy")
        return extended.divide(self.piece, part, mass)

    share_sup = share_inf
