"""A decision process on numbered nodes, and what its graph alone shows.

A *choice* is an action at a node. An *end component* is a set of nodes with some of their choices,
which never lead out of it or lose mass, and by which each of its nodes can reach every other.
Whatever a trajectory plays for ever lies, almost surely, in one of them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from occproof.algebra.scalar import Scalar
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.linear.graph import components
from occproof.linear.vector import Row, scaled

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

    @cached_property
    def choices(self) -> list[int]:
        return [k for own in self.options.values() for k in own]

    @cached_property
    def rests(self) -> list[Options]:
        """The maximal end components in which a policy may stay for ever."""
        return self.end_components(k for k in self.choices if k in self.lasting)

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
        moves = [scaled(row, discount) for row in self.moves]
        return replace(self, moves=moves, loses=[True] * len(moves), lasting=frozenset())

    def _by_node(self, choices: Iterable[int]) -> Options:
        options: Options = {}
        for k in choices:
            options.setdefault(self.node[k], []).append(k)
        return options

    def _by_target(self, choices: Iterable[int]) -> dict[int, list[int]]:
        sources: dict[int, list[int]] = {}
        for k in choices:
            for target in self.moves[k]:
                sources.setdefault(target, []).append(k)
        return sources

    def _closed(self, choices: Collection[int]) -> Options:
        """Return the most of these choices that lead only to nodes which have one of them."""
        left = {node: set(own) for node, own in self._by_node(choices).items()}
        sources = self._by_target(choices)
        for target in (dead := [node for node in sources if node not in left]):  # The list grows.
            for k in sources.get(target, ()):
                if k in (own := left[self.node[k]]):
                    own.remove(k)
                    if not own:
                        dead.append(self.node[k])
        return {node: sorted(own) for node, own in left.items() if own}

    def blocks(self, options: Options) -> list[list[int]]:
        """Return the strongly connected components, each before those that it leads to."""
        nodes = [*options]
        number = {node: i for i, node in enumerate(nodes)}
        graph = [{number[t] for k in options[node] for t in self.moves[k]} for node in nodes]
        return [[nodes[i] for i in block] for block in components(graph)]

    def end_components(self, choices: Iterable[int]) -> list[Options]:
        """Return the maximal end components among some choices."""
        kept = [k for k in choices if not self.loses[k]]
        while options := self._closed(kept):
            trust.cite(Rule.SCIPY)
            blocks = self.blocks(options)
            place = {node: i for i, block in enumerate(blocks) for node in block}
            kept = [
                k
                for node, own in options.items()
                for k in own
                if all(place[target] == place[node] for target in self.moves[k])
            ]
            if len(kept) == sum(map(len, options.values())):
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
        own = replace(self, lasting=frozenset(lasting))
        while True:
            own = replace(own, options=self._closed(choices))
            good = {*own.finishing, *(node for rest in own.rests for node in rest)}
            if len(good) == len(own.options):
                return own
            choices = [k for k in own.choices if self.node[k] in good]

    def reached(self, options: Mapping[int, Iterable[int]]) -> list[int]:
        """Return the nodes to which some choices lead from the start, the nearest first."""
        found = dict.fromkeys(self.start)
        for node in (queue := [*found]):  # The list grows as nodes are found.
            for target in (t for k in options[node] for t in self.moves[k]):
                if target not in found:
                    found[target] = None
                    queue.append(target)
        return queue
