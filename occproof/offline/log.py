"""A log, held as its counts, so that its memory grows no faster than its rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

from flint import fmpq, fmpz

from occproof import limits
from occproof.algebra.scalar import ONE, ZERO
from occproof.errors import InputError, shortened, unknown
from occproof.model.mdp import END, Distribution, FiniteMDP, Pair, Reward, Transition
from occproof.model.policy import DecisionRule, Improved, uniform_distribution
from occproof.syntax.tree import Expr, added, call, compare, multiplied, sum_of

COLUMNS = ("episode", "state", "action", "reward", "next")
REMEMBERED = 2**14
"""So many spellings are kept, of what may differ in every row."""
_BATCH = 2**19
"""So many rows are sorted by pair and then counted, which is far quicker than one by one."""


Ratio = tuple[int, int]
"""A reward in lowest terms, with a positive denominator. FLINT's rationals are slow to hash."""

Row = tuple[int, str, str, str, Ratio, str]
"""One step of an episode: its row in the file, for errors, and then the `COLUMNS`."""


def ratio(x: fmpq) -> Ratio:
    return int(x.p), int(x.q)


def refuse_too_many(states: Sized) -> None:
    if len(states) > limits.STATES:
        raise InputError(f"the log has more than the limit of {limits.STATES} states.")


@dataclass
class Counts:
    """The sufficient statistics of a log.

    For each pair, `outcomes` counts (next state, reward), `times` counts the times from 0 at which
    it was played, and `first_rows` has the row where it first occurs.
    """

    starts: Counter[str] = field(default_factory=Counter)
    outcomes: dict[Pair, Counter[tuple[str, Ratio]]] = field(default_factory=dict)
    times: dict[Pair, Counter[int]] = field(default_factory=dict)
    first_rows: dict[Pair, int] = field(default_factory=dict)

    @staticmethod
    def of(rows: Iterable[Row]) -> Counts:
        """Count rows, and refuse an episode that does not go on from where it was.

        The rows of each episode are in order of time, and episodes may be interleaved.
        """
        counts, latest, rows = Counts(), dict[str, tuple[int, int, str]](), iter(rows)
        while steps := counts._by_pair(islice(rows, _BATCH), latest):
            for pair, own in steps.items():
                counts.times[pair].update(own[::3])
                counts.outcomes[pair].update(zip(own[1::3], own[2::3], strict=True))
        if not latest:
            raise InputError("the log has no rows.")
        return counts

    def _by_pair(
        self, rows: Iterable[Row], latest: dict[str, tuple[int, int, str]]
    ) -> dict[Pair, list[Any]]:
        """Return each pair's time, next state and reward in each of its rows, in one flat list.

        `latest` holds each episode's last row, its number of steps, and the state that it is in.
        """
        steps: dict[Pair, list[Any]] = {}
        for number, episode, state, action, reward, target in rows:
            before, time, expected = latest.get(episode) or (0, 0, state)
            if (own := steps.get(pair := (state, action))) is None:
                if state in (END, "*"):
                    raise InputError(
                        f"row {number}: {state!r} has a meaning of its own, and is no state."
                    )
                own = steps[pair] = []
                if self.first_rows.setdefault(pair, number) == number:
                    self.times[pair], self.outcomes[pair] = Counter(), Counter()
            if state != expected:
                went = "ended" if expected == END else f"went to {shortened(expected)!r}"
                raise InputError(
                    f"row {number}: episode {shortened(episode)} is in {shortened(state)!r}, but "
                    f"in row {before} it {went}."
                )
            latest[episode] = number, time + 1, target
            own += time, target, reward
            if not time:
                self.starts[state] += 1
        return steps

    def renamed(self, states: Mapping[str, str], actions: Mapping[str, str]) -> Counts:
        """Return the counts under new labels, which must stay distinct. Others are kept."""
        if not states and not actions:
            return self
        pairs = {(s, a): (states.get(s, s), actions.get(a, a)) for s, a in self.times}
        return Counts(
            Counter({states.get(s, s): n for s, n in self.starts.items()}),
            {
                pairs[pair]: Counter({(states.get(t, t), r): n for (t, r), n in seen.items()})
                for pair, seen in self.outcomes.items()
            },
            {pairs[pair]: own for pair, own in self.times.items()},
            {pairs[pair]: number for pair, number in self.first_rows.items()},
        )

    def weight(self, pair: Pair, discount: Expr) -> Expr:
        """Return the sum of γ^t over the times at which a pair was played."""
        times = sorted(self.times[pair].items(), reverse=True)
        if discount == ONE:
            return fmpq(self.times[pair].total())
        last = times[0][0]
        if last > limits.EXPONENT or (
            isinstance(discount, fmpq) and last * discount.height_bits() > limits.NUMBER_BITS
        ):
            raise InputError(
                f"an episode of {last + 1} steps is too long for exact discounted counts."
            )
        if not isinstance(discount, fmpq):
            return added(
                multiplied([fmpq(n), call("^", discount, fmpq(t)) if t else ONE])
                for t, n in times[::-1]
            )
        above, below, previous = fmpz(0), fmpz(1), last
        for t, n in [*times, (0, 0)]:  # Horner's rule, on integers.
            below *= discount.q ** (previous - t)
            above, previous = above * discount.p ** (previous - t) + n * below, t
        return fmpq(above, below)

    @cached_property
    def _effects(self) -> dict[str, dict[str, Transition]]:
        effects: dict[str, dict[str, Transition]] = {state: {} for state, _ in self.outcomes}
        refuse_too_many(effects)
        value = lru_cache(maxsize=REMEMBERED)(fmpq)
        for (state, action), seen in self.outcomes.items():
            joint = seen
            if any(target not in effects and target != END for target, _ in seen):
                joint = Counter()
                for (target, reward), n in seen.items():
                    joint[target if target in effects else END, reward] += n
            moves: dict[str, int] = {}
            for (target, _), n in joint.items():
                moves[target] = moves.get(target, 0) + n
            whole = seen.total()
            chances = {n: fmpq(n, whole) for n in {*joint.values(), *moves.values()}}
            effects[state][action] = Transition(
                {target: chances[n] for target, n in moves.items()},
                tuple(Reward(value(*r), chances[n], target) for (target, r), n in joint.items()),
            )
        return effects

    def model(self, discount: Expr) -> FiniteMDP:
        """Return the maximum-likelihood MDP. A state that is never left ends the episode."""
        episodes = self.starts.total()
        start = {state: fmpq(n, episodes) for state, n in self.starts.items()}
        return FiniteMDP(discount, start, self._effects)

    def clone(self, mdp: FiniteMDP, discount: Expr) -> DecisionRule:
        """Return each action's share of the weight (first paper, Eq. 8); uniform where none."""
        for (state, action), number in self.first_rows.items():
            if state not in mdp.effects:
                raise InputError(f"row {number}: {unknown('state', state, mdp.effects)}")
            if action not in mdp.effects[state]:
                raise InputError(f"row {number}: {unknown('action', action, mdp.effects[state])}")
        rule: dict[str, Distribution] = {}
        for state, actions in mdp.effects.items():
            weights = {
                a: self.weight((state, a), discount) for a in actions if (state, a) in self.times
            }
            whole, uniform = sum_of([*weights.values()]), uniform_distribution(tuple(actions))
            if isinstance(whole, fmpq):
                rule[state] = {
                    a: x / whole for a, x in weights.items() if isinstance(x, fmpq) and x
                } or uniform
            else:  # The whole weight is 0 at γ = 0, if no episode starts here.
                shares = {a: call("*", weights.get(a, ZERO), call("inv", whole)) for a in actions}
                seen = compare(whole, ">", ZERO)
                rule[state] = {
                    a: x if state in self.starts else call("if", x, seen, uniform[a])
                    for a, x in shares.items()
                }
        return rule

    def spibb(self, mdp: FiniteMDP, threshold: int) -> Improved:
        """Pairs seen fewer times keep the clone's probability. The rest goes to one action."""
        clone, learnt = self.clone(mdp, mdp.discount), self.model(mdp.discount)
        choices: dict[str, list[Distribution]] = {}
        for state, law in clone.items():
            seen = {
                a: self.times[state, a].total()
                for a in mdp.effects[state]
                if (state, a) in self.times
            }
            trusted = [action for action, n in seen.items() if n >= threshold]
            kept = {action: x for action, x in law.items() if action not in trusted}
            free = sum_of([law.get(action, ZERO) for action in trusted])
            choices[state] = [{**kept, action: free} for action in trusted] or [law]
        # A pair that was never seen has a weight only at γ = 0, where nothing follows from it.
        effects = {
            s: {a: learnt.effects.get(s, {}).get(a, Transition({END: ONE})) for a in actions}
            for s, actions in mdp.effects.items()
        }
        return Improved(choices, replace(learnt, effects=effects))
