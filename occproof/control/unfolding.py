"""Unfold an MDP into a process whose nodes remember all of the history that some criteria read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, assert_never

from occproof import limits
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, raised
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.control.criteria import Criterion, Mean, OfTrial, Reaching, Total
from occproof.control.plays import Payoff
from occproof.control.process import Process
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.model.mdp import END, Pair

Place = tuple[str, ...]


class Memory(NamedTuple):
    """What has to be remembered."""

    horizon: int | None = None
    """If given, the time."""
    goals: frozenset[str] = frozenset()
    """Which of these states were visited."""
    places: tuple[Place, ...] = ()
    """The discounted visits to these states or pairs."""


class Situation(NamedTuple):
    """A state, and what is remembered of the steps before it."""

    state: str
    time: int | None = None
    seen: frozenset[str] = frozenset()
    visits: tuple[Scalar, ...] = ()


@dataclass(frozen=True, eq=False)
class Unfolding:
    """The process has no discount in its moves. Under a horizon, the payoffs hold it."""

    process: Process
    memory: Memory
    list_situations: Callable[[], Sequence[Situation]]
    actions: Sequence[str]
    """By choice."""
    ending: Mapping[int, Scalar]
    """By choice, the chance that it ends the episode."""
    visits_after: Sequence[tuple[Scalar, ...]]
    discount: Scalar
    ended: Scalar
    """The chance of starting at the end."""

    @cached_property
    def situations(self) -> Sequence[Situation]:
        """By node."""
        return self.list_situations()

    def situation(self, choice: int) -> Situation:
        return self.situations[self.process.node[choice]]

    @cached_property
    def _by_pair(self) -> dict[Pair, list[int]]:
        found: dict[Pair, list[int]] = {}
        for k, action in enumerate(self.actions):
            found.setdefault((self.situation(k).state, action), []).append(k)
        return found

    def _spread(self, rewards: Mapping[Pair, Scalar]) -> dict[int, Scalar]:
        return {k: x for pair, x in rewards.items() if x for k in self._by_pair.get(pair, ())}

    def payoff(self, criterion: Criterion) -> tuple[Payoff, dict[int, Infinite | None]]:
        """Also return the choices that make the criterion infinite, or undefined (None)."""
        match criterion:
            case Total(_, rewards):
                spread = self._spread(rewards)
                if self.memory.horizon is not None and self.discount != ONE:
                    weight = cache(lambda time: raised(self.discount, time))
                    spread = {k: x * weight(self.situation(k).time) for k, x in spread.items()}
                return Payoff(ZERO, spread), {}
            case Mean(_, rewards):
                return Payoff(per_rate=self._spread(rewards)), {}
            case Reaching(_, state) if state == END:
                return Payoff(self.ended, self.ending), {}
            case Reaching(_, state):
                places = ((k, self.situation(k)) for k in range(len(self.actions)))
                first = (k for k, at in places if at.state == state and state not in at.seen)
                return Payoff(ZERO, dict.fromkeys(first, ONE)), {}
            case OfTrial():
                return self._of_trial(criterion)
            case _:
                assert_never(criterion)

    def _of_trial(self, criterion: OfTrial) -> tuple[Payoff, dict[int, Infinite | None]]:
        """The utility is paid on the step that ends the episode, or that the horizon cuts off."""
        columns = [*map(self.memory.places.index, criterion.places)]

        @cache
        def utility(visits: tuple[Scalar, ...]) -> Value | None:
            try:
                return criterion.utility([visits[i] for i in columns])
            except Undefined:
                return None

        rewards, barred = {}, {}
        for k, visits in enumerate(self.visits_after):
            if chance := self.ending.get(k, ZERO) if self.process.moves[k] else ONE:
                if (x := utility(visits)) is None or isinstance(x, Infinite):
                    barred[k] = x
                elif x:
                    rewards[k] = chance * x
        idle = utility((ZERO,) * len(self.memory.places)) if self.ended else ZERO
        if idle is None or isinstance(idle, Infinite):
            raise Undecided("the utility has no finite value for an episode that starts at its end")
        return Payoff(self.ended * idle, rewards), barred


def unfolded(
    tables: InstantiatedMDP, memory: Memory, start: Mapping[str, Scalar], discount: Scalar
) -> Unfolding:
    """Return all that can be reached from a law on the states, whose own come first, in order."""
    horizon, goals, places = memory
    if memory != Memory():
        trust.cite(Rule.SUFFICIENT_STATISTIC)
    memories = None if horizon is None else 0, frozenset[str](), (ZERO,) * len(places)
    firsts = {Situation(s, *memories): x for s, x in start.items() if s != END and horizon != 0}
    situations = [*firsts]
    number: dict[tuple[object, ...], int] = {situation: i for i, situation in enumerate(firsts)}
    most = max(limits.SITUATIONS, 2 * len(tables.mdp.effects))
    nodes: list[int] = []
    moves: list[dict[int, Scalar]] = []
    options, actions, ending, visits_after = {}, [], {}, []
    for node, (state, time, seen, visits) in enumerate(situations):  # The list grows.
        if len(situations) > most:
            raise TooLarge(f"the optimum needs more than the limit of {most} states with memory")
        offered = tables.mdp.effects[state]
        options[node] = [*range(len(nodes), len(nodes) + len(offered))]
        later, seen = None if time is None else time + 1, seen | {state} if state in goals else seen
        for action in offered:
            after = visits
            if places and time is not None:
                counted, weight = ((state,), (state, action)), raised(discount, time)
                after = tuple(
                    x + weight if p in counted else x for p, x in zip(places, visits, strict=True)
                )
                visits_after.append(after)
            row = {}
            for target, x in tables.moves(state, action).items():
                if target == END:
                    ending[len(nodes)] = x
                elif later is None or later != horizon:
                    if (j := number.get(key := (target, later, seen, after))) is None:
                        j = number[key] = len(situations)
                        situations.append(Situation(*key))
                    row[j] = x
            nodes.append(node)
            moves.append(row)
            actions.append(action)
    loses = [horizon is not None or k in ending for k in range(len(nodes))]
    process = Process(nodes, moves, loses, dict(enumerate(firsts.values())), options)
    ended = start.get(END, ZERO)
    return Unfolding(
        process, memory, situations.copy, actions, ending, visits_after, discount, ended
    )
