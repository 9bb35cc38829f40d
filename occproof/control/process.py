"""A decision process on numbered nodes, and what its graph alone shows.

A *choice* is an action at a node. An *end component* is a set of nodes with some of their choices,
which never lead out of it or lose mass, and by which each of its nodes can reach every other.
Whatever a trajectory plays for ever lies, almost surely, in one of them.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse

from occproof.algebra.scalar import Scalar
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.linear.graph import components
from occproof.linear.vector import Row, scaled_rows

Options = dict[int, list[int]]
"""Some nodes, each with some of its choices."""
Strategy = dict[int, int]
"""Some nodes, each with one choice."""


@dataclass(frozen=True, eq=False)
class Process:
    """Choice k is made at `node[k]`, and leads on by `moves[k]`, which holds any discount.

    Unless every choice loses mass, each entry of `moves` is positive all over the piece.
    """

    node: Sequence[int]
    moves: Sequence[Row]
    loses: Sequence[bool]
    """Whether the choice may end the episode, is discounted, or brings a horizon nearer."""
    start: Row
    options: Options
    """The choices that may be made."""
    lasting: frozenset[int] = frozenset()
    """The choices that may be made infinitely often."""
    whole: Process | None = None
    """The process that `resting_anywhere` made this one from, whose graph it shares."""

    @cached_property
    def choices(self) -> list[int]:
        return [k for own in self.options.values() for k in own]

    @cached_property
    def blocks(self) -> Sequence[list[int]]:
        """The strongly connected components, each before those that it leads to."""
        return self.whole.blocks if self.whole else self._blocks(self.options)

    @cached_property
    def cycles(self) -> list[Options]:
        """The maximal end components."""
        return self.whole.cycles if self.whole else self._end_components(self.choices)

    @cached_property
    def rests(self) -> list[Options]:
        """The maximal end components in which a policy may stay for ever."""
        if self.whole:
            return self.cycles
        return self._end_components([*filter(self.lasting.__contains__, self.choices)])

    @cached_property
    def finishing(self) -> Strategy:
        """At each node outside `rests` where one can, a step towards them or the end."""
        ending = {self.node[k]: k for k in reversed(self.choices) if self.loses[k]}
        resting = {node for rest in self.rests for node in rest}
        ending = {node: k for node, k in ending.items() if node not in resting}
        if len(ending) + len(resting) == len(self.options):
            return ending
        return ending | self.towards({*ending, *resting}, self.choices)

    @property
    def is_feasible(self) -> bool:
        """Whether a choice may be made wherever an episode starts."""
        return all(node in self.options for node in self.start)

    def discounted(self, discount: Scalar) -> Process:
        moves = scaled_rows(self.moves, discount)
        loses = [True] * len(moves)
        return replace(self, moves=moves, loses=loses, lasting=frozenset(), whole=None)

    def resting_anywhere(self) -> Process:
        """Return the process in which a policy may stay in any end component, and so finishes."""
        lasting = (k for cycle in self.cycles for own in cycle.values() for k in own)
        return replace(self, lasting=frozenset(lasting), whole=self)

    def _by_target(self, choices: Iterable[int]) -> dict[int, list[int]]:
        sources, moves = defaultdict[int, list[int]](list), self.moves
        for k in choices:
            for target in moves[k]:
                sources[target].append(k)
        return sources

    def _closed(self, choices: Collection[int]) -> Options:
        """Return the most of these choices that lead only to nodes which have one of them."""
        node, sources, dropped = self.node, self._by_target(choices), set[int]()
        left = dict(Counter(map(node.__getitem__, choices)))
        for target in (dead := [*(sources.keys() - left.keys())]):  # The list grows.
            for k in sources.get(target, ()):
                if k not in dropped:
                    dropped.add(k)
                    left[own := node[k]] -= 1
                    if not left[own]:
                        dead.append(own)
        options: Options = {own: [] for own, count in left.items() if count}
        for k in sorted(filterfalse(dropped.__contains__, choices)):
            options[node[k]].append(k)
        return options

    def _blocks(self, options: Options) -> list[list[int]]:
        nodes, moves = [*options], self.moves
        graph = [
            moves[own[0]] if len(own) == 1 else [t for k in own for t in moves[k]]
            for own in options.values()
        ]
        if nodes == [*range(len(nodes))]:
            return components(graph)
        number = {node: i for i, node in enumerate(nodes)}.__getitem__
        blocks = components([[*map(number, targets)] for targets in graph])
        return [[*map(nodes.__getitem__, block)] for block in blocks]

    def _inside(self, blocks: Sequence[list[int]], choices: Iterable[int]) -> list[int]:
        """Return those of some choices that lead only to nodes of their own block."""
        place = {node: i for i, block in enumerate(blocks) if len(block) > 1 for node in block}
        found = []
        for k in choices:
            own = place.get(node := self.node[k])
            for target in self.moves[k]:
                if target != node and (own is None or place.get(target) != own):
                    break
            else:
                found.append(k)
        return found

    def _end_components(self, choices: Iterable[int]) -> list[Options]:
        """Return the maximal end components among some choices."""
        if not (kept := [*filterfalse(self.loses.__getitem__, choices)]):
            return []
        trust.cite(Rule.SCIPY)
        blocks = self.blocks
        kept = self._inside(blocks, kept)
        while options := self._closed(kept):
            blocks, before = self._blocks(options), [k for own in options.values() for k in own]
            if len(kept := self._inside(blocks, before)) == len(before):
                return [{node: options[node] for node in block} for block in blocks]
        return []

    def towards(self, goals: Collection[int], choices: Iterable[int]) -> Strategy:
        """Return a choice that may come nearer to the goals, at each other node that has one."""
        sources, found = self._by_target(choices), Strategy()
        for target in (queue := [*goals]):  # The list grows as nodes are found.
            for k in sources.get(target, ()):
                if (node := self.node[k]) not in found and node not in goals:
                    found[node] = k
                    queue.append(node)
        return found

    def restricted(self, choices: Collection[int], lasting: Iterable[int]) -> Process:
        """Return the process with those of some choices after which an episode can still finish.

        To *finish* is to end, or to come to rest, almost surely. No other choice is made, with
        positive probability, by a policy that keeps to `choices` and plays only `lasting` for ever.
        """
        own = replace(self, lasting=frozenset(lasting), whole=None)
        while True:
            own = replace(own, options=self._closed(choices))
            good = {*own.finishing, *(node for rest in own.rests for node in rest)}
            if len(good) == len(own.options):
                return own
            choices = [k for k in own.choices if self.node[k] in good]

    def sure_to_end(self) -> Process:
        """Return the process of the policies that end almost surely, on the nodes they reach."""
        own = self.restricted(self.choices, ())
        if not own.is_feasible or len(nodes := own.reached(own.options)) == len(own.options):
            return own
        return replace(own, options={node: own.options[node] for node in sorted(nodes)})

    def reached(self, options: Mapping[int, Iterable[int]]) -> list[int]:
        """Return the nodes to which some choices lead from the start, the nearest first."""
        found = dict.fromkeys(self.start)
        for node in (queue := [*found]):  # The list grows as nodes are found.
            for target in (t for k in options[node] for t in self.moves[k]):
                if target not in found:
                    found[target] = None
                    queue.append(target)
        return queue
