"""The best payoff of a process, from each node, by policy iteration a component at a time.

The answer counts only once Bellman's inequalities hold: v ≥ r + P v for each choice, and v ≥ g at
each place of rest, where g is the best gain. Then the first T rewards of any policy add up to at
most v(start) - E[v(s_T)], and a policy that finishes has the rest of its payoff below that mean.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, total
from occproof.control import guess
from occproof.control.gain import TOO_MANY_ROUNDS, best_gain, leading_to
from occproof.control.plays import Payoff, Play, circulation, recurrent
from occproof.control.process import Process, Strategy
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Quotient, Row, transposed

_REST = -1
"""The choice to stay for ever in the end component of a node."""
_SMALL = 6
_REFINEMENTS = 50
"""After so many rounds no more is guessed, so each round is an improvement, and they end."""


class Values(dict[int, Scalar]):
    """By node. A long fraction is put in lowest terms only when it is asked for."""

    def __init__(self) -> None:
        self.unreduced: dict[int, tuple[Quotient[int], int]] = {}

    def __missing__(self, node: int) -> Scalar:
        vector, place = self.unreduced[node]
        return self.setdefault(node, vector[place])


@dataclass
class Best:
    """Each node that has options is in `strategy`, and has a value, or else is in `loops`."""

    values: Values = field(default_factory=Values)
    strategy: Strategy = field(default_factory=dict)
    """It attains `values`."""
    loops: dict[int, Play] = field(default_factory=dict)
    """Where the payoff is unbounded, a circulation that pays and that can be reached."""

    def from_(self, start: Row) -> Value:
        """Return the best payoff from a law on the nodes, without the constant."""
        if any(node not in self.strategy and node not in self.loops for node in start):
            return Infinite.MINUS
        if any(node in self.loops for node in start):
            return Infinite.PLUS
        return total(x * self.values[node] for node, x in start.items())


def best(piece: Piece, process: Process, payoff: Payoff) -> Best:
    """Solve a process in which every node can finish. No choice at rest has a negative reward."""
    key = "best", process, replace(payoff, constant=ZERO)
    return piece.memoize(key, lambda: _Solver(piece, process, payoff).solved())


class _Block(NamedTuple):
    """A component, whose nodes are numbered by their place in it."""

    nodes: Sequence[int]
    inside: Mapping[int, Row]
    """By choice, the moves that stay in it."""
    paid: Sequence[Mapping[int, Scalar]]
    """By node and choice, the reward, with the values of the other moves."""


class _Solver:
    def __init__(self, piece: Piece, process: Process, payoff: Payoff) -> None:
        self._piece, self._process, self._payoff = piece, process, payoff
        self._found, self._float = Best(), guess.floats_on(piece)
        self._gains: dict[int, Scalar] = {}

    def solved(self) -> Best:
        process, found, staying = self._process, self._found, []
        rewards = self._payoff.per_visit
        is_idle = process.lasting.isdisjoint([*rewards, *self._payoff.per_rate])
        for rest in process.rests:
            if is_idle:
                staying.append({node: own[0] for node, own in rest.items()})
                continue
            choices = (k for own in rest.values() for k in own)
            paying = (k for k in choices if self._exceeds(rewards.get(k, ZERO), ZERO))
            if (k := next(paying, None)) is not None:
                [cycle] = recurrent(process, leading_to(process, rest, {process.node[k]: k}))
                found.loops |= dict.fromkeys(rest, self._loop(cycle))
            else:
                gain, strategy, _ = best_gain(self._piece, process, rest, self._payoff.per_rate)
                self._gains |= dict.fromkeys(rest, gain)
                staying.append(strategy)
        if is_idle:
            self._gains = {node: ZERO for rest in process.rests for node in rest}
        for block in reversed(process.blocks):
            if len(block) > 1 or not self._solved_alone(block[0]):
                self._solve(block)
        trust.cite(Rule.BELLMAN_BOUND)
        for strategy in staying:  # The value is the same all over a place of rest.
            if _REST in map(found.strategy.get, strategy):
                found.strategy |= strategy
        return found

    def _exceeds(self, x: Scalar, y: Scalar) -> bool:
        if isinstance(x, fmpq) and isinstance(y, fmpq):
            return x > y
        return not self._piece.decide_or_split(x - y, Sign.NONPOSITIVE)

    def _loop(self, cycle: Strategy) -> Play:
        return Play(circulation(self._process, cycle), mass=ZERO, strategy=cycle)

    def _solved_alone(self, node: int) -> bool:
        """Solve a component of one node by Bellman's equation, if all its numbers are rational.

        Most nodes of a large model are such. Return False if it is left for `_solve`.
        """
        found, moves, rewards = self._found, self._process.moves, self._payoff.per_visit
        if found.loops:
            return False
        values, chosen, most = found.values, _REST, self._gains.get(node)
        if most is not None and type(most) is not fmpq:
            return False
        for k in self._process.options[node]:
            x, staying = rewards.get(k, ZERO), None
            for target, chance in moves[k].items():
                if target == node:
                    staying = chance
                elif later := values[target]:
                    term = later if chance is ONE else chance * later
                    x = term if x is ZERO else x + term
            if type(x) is not fmpq:
                return False
            if staying is not None:
                if type(staying) is not fmpq or (staying == 1 and x > 0):
                    return False
                if staying == 1:  # Then v ≥ x + v holds, and the choice never finishes.
                    continue
                x /= 1 - staying
            if most is None or (x is not most and x > most):
                chosen, most = k, x
        if most is not None:
            found.strategy[node], values[node] = chosen, most
        return most is not None

    def _solve(self, block: Sequence[int]) -> None:
        """Solve one strongly connected component, given all those that it leads to."""
        process, found = self._process, self._found
        if found.loops:
            choices = [k for node in block for k in process.options[node]]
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
            self._iterate(_Block(block, inside, paid))

    def _likely_best(self, values: Mapping[int, Scalar]) -> int:
        is_plain = len(values) == 1 or all(isinstance(x, fmpq) for x in values.values())
        return next(iter(values)) if is_plain else max(values, key=lambda k: self._float(values[k]))

    def _argmax(self, values: Mapping[int, Scalar], chosen: int) -> int:
        """Return `chosen`, unless another choice is strictly better."""
        for k, x in values.items():
            if k != chosen and self._exceeds(x, values[chosen]):
                chosen = k
        return chosen

    def _cycles(self, block: _Block, chosen: Sequence[int]) -> list[Strategy]:
        moving = {node: k for node, k in zip(block.nodes, chosen, strict=True) if k != _REST}
        return recurrent(self._process, moving)

    def _first(self, block: _Block, guesser: guess.Guesser) -> list[int]:
        """Return a strategy that finishes: the best in floating point, if that is worth finding."""
        safe = [self._process.finishing.get(node, _REST) for node in block.nodes]
        is_small = len(block.nodes) <= _SMALL and not self._piece.box
        if is_small or all(len(own) == 1 for own in block.paid):
            return safe
        guessed = guesser.best(block.paid, safe)
        return safe if self._cycles(block, guessed) else guessed

    def _advantages(
        self, block: _Block, chosen: Sequence[int], values: Quotient[int]
    ) -> list[dict[int, Scalar]]:
        """Return r + P v - v for each choice, times a positive common denominator."""
        below = values.denominator
        above = [values.numerators.get(i, ZERO) for i in range(len(chosen))]
        if not self._exceeds(below, ZERO):
            below, above = -below, [-x for x in above]
        found = []
        for own, played, here in zip(block.paid, chosen, above, strict=True):
            # It is 0 for what is played, whose equation the values solve.
            gaps: dict[int, Scalar] = dict.fromkeys(own, ZERO)
            for k, reward in own.items():
                if k != played:
                    x = reward * below - here if reward else -here
                    for j, chance in block.inside[k].items():
                        x += above[j] if chance is ONE else chance * above[j]
                    gaps[k] = x
            found.append(gaps)
        return found

    def _iterate(self, block: _Block) -> None:
        found, guesser = self._found, guess.Guesser(block.inside, self._float)
        chosen = self._first(block, guesser)
        for done in range(limits.IMPROVEMENTS):
            rewards = {i: x for i, k in enumerate(chosen) if (x := block.paid[i][k])}
            values = solve_flow(transposed([block.inside[k] for k in chosen]), rewards)
            advantages = self._advantages(block, chosen, values)
            if (better := [*map(self._argmax, advantages, chosen)]) == chosen:
                found.strategy |= zip(block.nodes, chosen, strict=True)
                found.values.unreduced |= {node: (values, i) for i, node in enumerate(block.nodes)}
                return
            if cycles := self._cycles(block, chosen := better):
                # Each of its choices is as good as before, and one is better, so it pays.
                loop = self._loop(cycles[0])
                if not self._exceeds(self._payoff.of(loop), ZERO):
                    raise Undecided("a cycle that policy iteration found failed its check")
                found.loops |= dict.fromkeys(block.nodes, loop)
                return
            if len(block.nodes) > _SMALL and done < _REFINEMENTS:
                guessed = guesser.refined(advantages, chosen)
                chosen = chosen if self._cycles(block, guessed) else guessed
        raise TooLarge(TOO_MANY_ROUNDS)
