"""The best payoff of a process, from each node, by policy iteration a component at a time.

The answer counts only once Bellman's inequalities hold: v ≥ r + P v for each choice, and v ≥ g at
each place of rest, where g is the best gain. Then the first T rewards of any policy add up to at
most v(start) - E[v(s_T)], and a policy that finishes has the rest of its payoff below that mean.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ZERO, Infinite, Scalar, Value, total
from occproof.control import guess
from occproof.control.gain import TOO_MANY_ROUNDS, best_gain, leading_to
from occproof.control.plays import Payoff, Play, circulation, recurrent
from occproof.control.process import Process, Strategy
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Row, transposed

_REST = -1
"""The choice to stay for ever in the end component of a node."""
_SMALL = 6


@dataclass
class Best:
    """Each node that has options is in `values` or in `loops`."""

    values: dict[int, Scalar] = field(default_factory=dict)
    strategy: Strategy = field(default_factory=dict)
    """It attains `values`."""
    loops: dict[int, Play] = field(default_factory=dict)
    """Where the payoff is unbounded, a circulation that pays and that can be reached."""

    def from_(self, start: Row) -> Value:
        """Return the best payoff from a law on the nodes, without the constant."""
        if any(node not in self.values and node not in self.loops for node in start):
            return Infinite.MINUS
        if any(node in self.loops for node in start):
            return Infinite.PLUS
        return total(x * self.values[node] for node, x in start.items())


def best(piece: Piece, process: Process, payoff: Payoff) -> Best:
    """Solve a process in which every node can finish. No choice at rest has a negative reward."""
    rewards = frozenset(payoff.per_visit.items()), frozenset(payoff.per_rate.items())
    return piece.memoize(
        ("best", process, rewards), lambda: _Solver(piece, process, payoff).solved()
    )


class _Solver:
    def __init__(self, piece: Piece, process: Process, payoff: Payoff) -> None:
        self._piece, self._process, self._payoff = piece, process, payoff
        self._found, self._float = Best(), guess.floats_on(piece)
        self._gains: dict[int, Scalar] = {}

    def solved(self) -> Best:
        process, found, staying = self._process, self._found, []
        for rest in process.rests:
            choices = (k for own in rest.values() for k in own)
            rewards = self._payoff.per_visit
            paying = (k for k in choices if self._exceeds(rewards.get(k, ZERO), ZERO))
            if (k := next(paying, None)) is not None:
                [cycle] = recurrent(process, leading_to(process, rest, {process.node[k]: k}))
                found.loops |= dict.fromkeys(rest, self._loop(cycle))
            else:
                gain, strategy, _ = best_gain(self._piece, process, rest, self._payoff.per_rate)
                self._gains |= dict.fromkeys(rest, gain)
                staying.append(strategy)
        for block in reversed(process.blocks(process.options)):
            self._solve(block)
        trust.cite(Rule.BELLMAN_BOUND)
        for strategy in staying:  # The value is the same all over a place of rest.
            if any(found.strategy.get(node) == _REST for node in strategy):
                found.strategy |= strategy
        return found

    def _exceeds(self, x: Scalar, y: Scalar) -> bool:
        if isinstance(x, fmpq) and isinstance(y, fmpq):
            return x > y
        return not self._piece.decide_or_split(x - y, Sign.NONPOSITIVE)

    def _loop(self, cycle: Strategy) -> Play:
        return Play(circulation(self._process, cycle), mass=ZERO, strategy=cycle)

    def _solve(self, block: Sequence[int]) -> None:
        """Solve one strongly connected component, given all those that it leads to."""
        process, found = self._process, self._found
        choices = [k for node in block for k in process.options[node]]
        if found.loops:
            targets = (*block, *(t for k in choices for t in process.moves[k]))
            if loop := next(filter(None, map(found.loops.get, targets)), None):
                found.loops |= dict.fromkeys(block, loop)
                return
        number = {node: i for i, node in enumerate(block)}
        inside: dict[int, Row] = {_REST: {}}
        paid: list[dict[int, Scalar]] = []
        for node in block:
            paid.append(own := {})
            for k in process.options[node]:
                x, row = self._payoff.per_visit.get(k, ZERO), {}
                for target, chance in process.moves[k].items():
                    if target in number:
                        row[number[target]] = chance
                    elif later := found.values[target]:
                        x += chance * later
                own[k], inside[k] = x, row
            if node in self._gains:
                own[_REST] = self._gains[node]
        if len(block) == 1 and not any(inside.values()):
            [node], [own] = block, paid
            k = self._argmax(own, self._likely_best(own))
            found.strategy[node], found.values[node] = k, own[k]
        else:
            self._iterate(block, inside, paid)

    def _likely_best(self, values: Mapping[int, Scalar]) -> int:
        is_plain = len(values) == 1 or all(isinstance(x, fmpq) for x in values.values())
        return next(iter(values)) if is_plain else max(values, key=lambda k: self._float(values[k]))

    def _argmax(self, values: Mapping[int, Scalar], chosen: int) -> int:
        """Return `chosen`, unless another choice is strictly better."""
        for k, x in values.items():
            if k != chosen and self._exceeds(x, values[chosen]):
                chosen = k
        return chosen

    def _cycles(self, block: Sequence[int], chosen: Sequence[int]) -> list[Strategy]:
        moving = {node: k for node, k in zip(block, chosen, strict=True) if k != _REST}
        return recurrent(self._process, moving)

    def _first(
        self, block: Sequence[int], inside: Mapping[int, Row], paid: Sequence[Mapping[int, Scalar]]
    ) -> list[int]:
        """Return a strategy that finishes: the best in floating point, if that is worth finding."""
        safe = [self._process.finishing.get(node, _REST) for node in block]
        if all(len(own) == 1 for own in paid) or (len(block) <= _SMALL and not self._piece.box):
            return safe
        choices = [k for own in paid for k in own]
        offsets = [*accumulate(map(len, paid), initial=0)]
        rows = guess.improved(
            [{j: self._float(x) for j, x in inside[k].items()} for k in choices],
            [self._float(x) for own in paid for x in own.values()],
            offsets,
            [i + [*own].index(k) for i, own, k in zip(offsets, paid, safe, strict=False)],
        )
        guessed = [choices[i] for i in rows]
        return safe if self._cycles(block, guessed) else guessed

    def _iterate(
        self, block: Sequence[int], inside: Mapping[int, Row], paid: Sequence[Mapping[int, Scalar]]
    ) -> None:
        found, chosen = self._found, self._first(block, inside, paid)
        for _ in range(limits.IMPROVEMENTS):
            rewards = {i: x for i, k in enumerate(chosen) if (x := paid[i][k])}
            values = solve_flow(transposed([inside[k] for k in chosen]), rewards)
            side = 1 if self._exceeds(values.denominator, ZERO) else -1
            below = side * values.denominator
            above = [side * values.numerators.get(i, ZERO) for i in range(len(block))]
            better = [*chosen]
            for i, own in enumerate(paid):
                if len(own) > 1:  # Each choice's value, times the common denominator.
                    worth = {
                        k: x * below + total(p * above[j] for j, p in inside[k].items())
                        for k, x in own.items()
                    }
                    better[i] = self._argmax(worth, chosen[i])
            if better == chosen:
                found.strategy |= zip(block, chosen, strict=True)
                found.values |= {node: values[i] for i, node in enumerate(block)}
                return
            if cycles := self._cycles(block, chosen := better):
                # Each of its choices is as good as before, and one is better, so it pays.
                loop = self._loop(cycles[0])
                if not self._exceeds(self._payoff.of(loop), ZERO):
                    raise Undecided("a cycle that policy iteration found failed its check")
                found.loops |= dict.fromkeys(block, loop)
                return
        raise TooLarge(TOO_MANY_ROUNDS)
