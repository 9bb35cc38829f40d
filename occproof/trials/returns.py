"""Moments of the discounted return, and of its per-decision importance-sampling estimate.

From each node X = ρ(r + γX′), where ρ is the ratio of the target's chance of the action to the
behaviour's. So the k-th moments solve one linear system, whose right side holds the lower ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import comb
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import is_whole
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value, atoms_within, raised, total
from occproof.backends.finite import trajectories
from occproof.backends.finite.analysis import Analysis
from occproof.backends.finite.chain import chain_of
from occproof.backends.finite.controller import ObservedStep, compiled, until_horizon
from occproof.backends.finite.instantiated import InstantiatedMDP
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.errors import TooLarge, Undecided, Undefined
from occproof.formulas import extended
from occproof.linear import series
from occproof.linear.graph import closed_classes, components, reachable
from occproof.linear.perron import shrinks
from occproof.linear.solve import solve_flow
from occproof.linear.spectrum import PowerSum
from occproof.linear.vector import Matrix, Row, combined, gathered, scaled, transposed
from occproof.model.mdp import END
from occproof.model.policy import Mix, Policy, Schedule, may_lack_rows, phase_lengths

_LONGEST_UNROLLED = 64

Entry = Mapping[tuple[str, int], Scalar]
"""For a state and a power j, the mean of Gʲ γ^(t(k - j)) on being there at time t, where G is the
return so far. With importance sampling, γ^t is times the ratios so far. For j = k no state is
needed, and `END` stands for all."""


class Edge(NamedTuple):
    """One outcome of a step. `chance` is the target policy's, and `node` is None at the end."""

    chance: Scalar
    ratio: Scalar
    reward: Scalar
    node: int | None

    def weight(self, order: int) -> Scalar:
        """Return the behaviour's chance of it, times ρ to this power."""
        return self.chance * raised(self.ratio, order - 1)


class _Return:
    """The return of a finite controller, started afresh in each of some states."""

    def __init__(
        self,
        tables: InstantiatedMDP,
        discount: Scalar,
        policy: Policy,
        states: Sequence[str],
        behaviour: Policy | None = None,
    ) -> None:
        self._piece, self._discount, self._is_weighted = (
            tables.piece,
            discount,
            behaviour is not None,
        )
        # Past the horizon, the behaviour need not cover the target.
        controller, steps = until_horizon(tables, policy, must_cut=self._is_weighted)
        entries = [{s: ONE} for s in states]
        chain, starts = chain_of(controller, entries, moving=bool(discount), steps=steps)
        self.nodes, self.starts = chain.nodes, dict(zip(states, starts, strict=True))
        numbers = {node: i for i, node in enumerate(chain.nodes)}
        self.edges: list[list[Edge]] = [[] for _ in chain.nodes]
        for own, (mode, state), plays in zip(self.edges, chain.nodes, chain.plays, strict=True):
            played = compiled(tables, behaviour).row(None, state) if behaviour and plays else None
            for (_, action), x in plays.items():
                ratio = ONE if played is None else self._piece.divide(x, played.get(action, ZERO))
                for target, reward, y in tables.outcomes(state, action):
                    if target == END or not discount:
                        own.append(Edge(x * y, ratio, reward, None))
                        continue
                    step = ObservedStep(tables, state, action, ZERO, target, reward)
                    for node, z in controller.update(mode, step).items():
                        if node not in numbers:
                            raise Undecided("the chances of a step's outcomes cancel")
                        own.append(Edge(x * y * z, ratio, reward, numbers[node]))

    def _matrix(self, order: int) -> Matrix:
        """Return the weights that each node's moment of this order gives to the next node's."""
        rows = (
            gathered((e.node, e.weight(order)) for e in own if e.node is not None)
            for own in self.edges
        )
        return [scaled(row, raised(self._discount, order)) for row in rows]

    def _heavy_blocks(self, order: int) -> list[list[int]]:
        """Return the components of that matrix whose spectral radius is 1 or more."""
        if not self._is_weighted and self._discount != ONE:
            return []
        matrix = self._matrix(order)
        if order > 1 and self._is_weighted:
            trust.cite(Rule.SCIPY)
            return [x for x in components(matrix) if not shrinks(self._piece, matrix, x)]
        exits = {i for i, own in enumerate(self.edges) if any(e.node is None for e in own)}
        return closed_classes(matrix, exits) if self._discount == ONE else []

    def _leading_to(self, nodes: Iterable[int]) -> set[int]:
        return reachable(transposed(self._matrix(1)), nodes)

    def _right_side(self, i: int, lower: Sequence[Row]) -> Scalar:
        """Return the terms of E[(ρ(r + γX′))^k] that hold r. `lower` has the k - 1 lower orders."""
        k = len(lower) + 1

        def of_edge(edge: Edge) -> Scalar:
            later = [ONE] if edge.node is None else [ONE, *(m.get(edge.node, ZERO) for m in lower)]
            return edge.weight(k) * total(
                comb(k, j) * raised(edge.reward, k - j) * raised(self._discount, j) * x
                for j, x in enumerate(later)
            )

        return total(of_edge(edge) for edge in self.edges[i] if edge.reward)

    def _solved(self, order: int, right: Row, idle: set[int]) -> Row:
        """Solve x = right + M x, where x is 0 at the `idle` nodes and M shrinks on the others."""
        rows = [{} if i in idle else row for i, row in enumerate(self._matrix(order))]
        found = solve_flow(transposed(rows), {i: x for i, x in right.items() if i not in idle})
        return {i: found[i] for i in found.numerators}

    def _beyond(self, blocks: Sequence[Sequence[int]]) -> set[int]:
        return reachable(self._matrix(1), (i for block in blocks for i in block))

    def moments(self, order: int) -> list[Row] | set[Infinite]:
        """Return the moments of orders 1, 2, … at each node, or the infinite parts of the last."""
        piece, blocks = self._piece, self._heavy_blocks(order)
        beyond = self._beyond(blocks)
        paying: dict[Infinite, list[int]] = {side: [] for side in Infinite}
        for i in sorted(beyond):
            for edge in self.edges[i]:
                side = extended.multiply(piece, edge.reward, Infinite.PLUS)
                if isinstance(side, Infinite):
                    paying[side].append(i)
        if not any(paying.values()):
            found: list[Row] = []
            for k in range(1, order + 1):
                right = gathered((i, self._right_side(i, found)) for i in range(len(self.edges)))
                found.append(self._solved(k, right, beyond))
            return found
        leading = {side: self._leading_to(nodes) for side, nodes in paying.items()}
        sides = [[side for side in Infinite if block[0] in leading[side]] for block in blocks]
        if any(len(own) > 1 for own in sides):
            return self._with_both_signs(order)
        return {side if order % 2 else Infinite.PLUS for own in sides for side in own}

    def _with_both_signs(self, order: int) -> list[Row] | set[Infinite]:
        """Rewards may cancel. A variance is still a sum of terms of one sign, one for each step."""
        rewards = (e.reward for i in self._beyond(self._heavy_blocks(1)) for e in self.edges[i])
        if order % 2 == 0 and all(self._piece.decide_or_split(x, Sign.ZERO) for x in rewards):
            found = self._by_variances()
            if order == 2 or isinstance(found, set):
                return found
        raise Undecided("rewards of both signs follow a loop whose weight does not shrink")

    def _by_variances(self) -> list[Row] | set[Infinite]:
        """Return the first two moments by the law of total variance. The first must converge."""
        first = self.moments(1)
        assert isinstance(first, list)
        [means] = first

        def square(edge: Edge) -> Scalar:
            later = ZERO if edge.node is None else means.get(edge.node, ZERO)
            return edge.weight(2) * raised(edge.reward + self._discount * later, 2)

        squares = [raised(means.get(i, ZERO), 2) for i in range(len(self.edges))]
        spread = [total(map(square, own)) - x for own, x in zip(self.edges, squares, strict=True)]
        beyond = self._beyond(self._heavy_blocks(2))
        if not all(self._piece.decide_or_split(spread[i], Sign.ZERO) for i in sorted(beyond)):
            return {Infinite.PLUS}
        variances = self._solved(2, gathered(enumerate(spread)), beyond)
        return [means, gathered([*variances.items(), *enumerate(squares)])]

    def during(self, entry: Entry, steps: Scalar, order: int) -> Entry:
        """Return the entry after some steps, as one chain on pairs of a node and a power."""
        discount, ended = self._discount, order * len(self.nodes)
        rows: list[Row] = [
            gathered(
                (
                    ended if edge.node is None or j == order else order * edge.node + j,
                    edge.weight(order - i)
                    * comb(j, i)
                    * raised(edge.reward, j - i)
                    * raised(discount, order - j),
                )
                for edge in own
                for j in range(order if edge.node is None else i, order + 1)
            )
            for own in self.edges
            for i in range(order)
        ]
        start = gathered(
            (order * i + j, x * y)
            for (state, j), x in entry.items()
            for i, y in self.starts.get(state, {}).items()
        )
        [(_, left)] = series.run([*rows, {ended: ONE}], ONE, [start], steps)
        if self._is_weighted and not isinstance(steps, fmpq):
            # The bounds on a sum over roots hold only inside the unit disc, and weights may grow.
            left = {ended: self._piece.closed(left.get(ended, ZERO))}
            if any(isinstance(atom, PowerSum) for atom in atoms_within(left[ended])):
                raise Undecided("the weights of importance sampling grow at no elementary rate")
        places = [*((state, j) for _, state in self.nodes for j in range(order)), (END, order)]
        earlier = (END, order), entry.get((END, order), ZERO)
        return gathered([earlier, *((places[i], x) for i, x in left.items())])


def _added(values: Iterable[Value]) -> Value:
    zero: Value = ZERO
    return reduce(extended.add, values, zero)


@dataclass(frozen=True)
class _Run:
    """Finds the moment of one order. A long or symbolic phase is run by itself."""

    tables: InstantiatedMDP
    discount: Scalar
    order: int
    behaviour: Policy | None

    def _return(self, policy: Policy, entry: Entry) -> _Return:
        states = [*dict.fromkeys(state for state, _ in entry if state != END)]
        return _Return(self.tables, self.discount, policy, states, self.behaviour)

    def during(self, policy: Policy, entry: Entry, steps: Scalar) -> Entry:
        """Return the entry after some steps. A long or symbolic phase is run by itself."""
        tables, is_long = self.tables, self._is_long(policy)
        if is_long and isinstance(policy, Mix):
            shares = [(scaled(entry, tables.weight(w)), part) for w, part in policy.parts]
            return combined((ONE, self.during(part, own, steps)) for own, part in shares if own)
        if is_long and isinstance(policy, Schedule) and not policy.repeats:
            for part, length in policy.phases_in_round(ZERO):
                if tables.piece.decide_or_split(steps - tables.scalar(length), Sign.NONPOSITIVE):
                    return self.during(part, entry, steps)
                entry = self.during(part, entry, tables.scalar(length))
                steps -= tables.scalar(length)
            return self.during(policy.phases[-1].policy, entry, steps)
        return self._return(policy, entry).during(entry, steps, self.order)

    def _is_long(self, policy: Policy) -> bool:
        lengths = map(self.tables.scalar, phase_lengths(policy))
        return not all(isinstance(n, fmpq) and n <= _LONGEST_UNROLLED for n in lengths)

    def forever(self, policy: Policy, entry: Entry, *, is_first: bool = True) -> Value:
        """If `is_first`, no step came before, and each state of the entry has a positive chance."""
        tables, k, is_long = self.tables, self.order, self._is_long(policy)
        if is_long and isinstance(policy, Mix):
            shares = [(scaled(entry, tables.weight(w)), part) for w, part in policy.parts]
            return _added(self.forever(part, own, is_first=is_first) for own, part in shares if own)
        if is_long and isinstance(policy, Schedule) and not policy.repeats:
            for phase in policy.phases[:-1]:
                assert phase.steps is not None
                entry = self._return(phase.policy, entry).during(
                    entry, tables.scalar(phase.steps), k
                )
            return self.forever(policy.phases[-1].policy, entry, is_first=False)
        own = self._return(policy, entry)
        if isinstance(moments := own.moments(k), set):
            if not is_first:
                raise Undecided("a moment may be infinite after a long or symbolic phase")
            return _added(moments)

        def later(state: str, order: int) -> Scalar:
            if order == 0:
                return ONE
            return total(x * moments[order - 1].get(i, ZERO) for i, x in own.starts[state].items())

        return total(comb(k, j) * x * later(state, k - j) for (state, j), x in entry.items())


def _order_of(piece: Piece, x: Value) -> int:
    if isinstance(x, Infinite) or piece.decide_or_split(x, Sign.NEGATIVE) or not is_whole(piece, x):
        raise Undefined("the order of a moment must be an integer, at least 0")
    if not isinstance(x, fmpq):
        raise Undecided("the order of a moment must be a constant")
    if x > limits.MOMENT_ORDER:
        raise TooLarge(f"a moment has an order past the limit of {limits.MOMENT_ORDER}")
    return int(x)


def moment(
    analysis: Analysis, policy: Policy, order: Value, behaviour: Policy | None = None
) -> Value:
    """Return E[X^order], for the policy's return or its estimate from an episode of `behaviour`."""
    k = _order_of(analysis.piece, order)
    analysis.require_defined(policy)
    if behaviour and trajectories.uncovered(analysis, behaviour, policy):
        raise Undefined("the behaviour does not cover the target, so a ratio has no value")
    if k == 0:
        return ONE

    def found() -> Value:
        trust.cite(Rule.RETURN_MOMENTS)
        discount = analysis.discount()
        fixed_support = discount == ONE or behaviour is not None or may_lack_rows(policy)
        if fixed_support and analysis.piece.decide_or_split(discount, Sign.ZERO):
            discount = ZERO
        tables = analysis.tables(fixed_support=fixed_support)
        entry = {(state, 0): x for state, x in tables.start().items()}
        run = _Run(tables, discount, k, behaviour)
        if (horizon := tables.horizon()) is None:
            return run.forever(policy, entry)
        return run.during(policy, entry, horizon).get((END, k), ZERO)

    return analysis.memoize(("moment", policy, k, behaviour), found)


def variance(analysis: Analysis, policy: Policy, behaviour: Policy | None = None) -> Value:
    """Return the variance of the same. It is undefined if the mean is infinite."""
    first, second = (moment(analysis, policy, fmpq(k), behaviour) for k in (1, 2))
    return extended.add(second, -extended.multiply(analysis.piece, first, first))
