"""Occupancies that are finite but have no closed form.

Each is an atom, enclosed at a point by its first rounds and a bound on the rest. Summing
x(t + 1) = γ x(t) P(t) over t gives the flow equation, as the series converge absolutely. So one
pair of each state is written in terms of the others, and that equation becomes an identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import assert_never

from flint import arb, ctx, fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import ONE, ZERO, Assumptions, Atom, Scalar, is_costly, total, variable
from occproof.backends.finite.flow import Flow
from occproof.backends.finite.instantiated import Weights
from occproof.backends.timevarying.histories import unrolled
from occproof.backends.timevarying.rounds import FirstRounds, Varying, along, effort_for, one_round
from occproof.calculus.index import Index
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.provers import point_at
from occproof.decide.rules import Rule
from occproof.errors import Undecided
from occproof.linear.solve import solve_flow
from occproof.linear.vector import gathered
from occproof.model.mdp import END, FiniteMDP, Pair
from occproof.model.policy import Clocked, Function, Schedule, name_of, varies
from occproof.syntax.tree import Expr, Label, call, names_within

_GROWTH_BOUNDS = (2, 8, 64, 1024)
_ROUNDS_FOR_ENDING = 9


@dataclass(frozen=True)
class Source:
    """A policy that is run for ever. Its `values` are the discount, parameters and entry."""

    mdp: FiniteMDP
    policy: Varying | Function
    parameters: tuple[Parameter, ...]
    states: tuple[str, ...]
    values: tuple[Scalar, ...]
    flow_at: Callable[[Piece, Scalar], Flow] = field(compare=False)
    has_own_start: bool = field(compare=False)
    """Whether the entry is not known to be the start of the MDP."""
    has_own_discount: bool = field(compare=False)

    def at_its_point(self) -> tuple[Flow, Weights]:
        """Return the flow and the entry, once `values` are numbers."""
        discount, *values = self.values
        point = point_at(dict(zip(self.parameters, values, strict=False)))
        entry = dict(zip(self.states, values[len(self.parameters) :], strict=True))
        return self.flow_at(point, discount), entry

    def details(self, write: Callable[[Scalar], Expr]) -> Iterator[Expr]:
        """Yield what tells this run from that of the same policy from the MDP's start."""
        if self.has_own_start:
            weights = self.values[1 + len(self.parameters) :]
            for state, weight in zip(self.states, weights, strict=True):
                yield call("start", Label(state), write(weight))
        if isinstance(self.policy, Clocked) and self.policy.offset != ZERO:
            yield call("time", self.policy.offset)
        if self.has_own_discount:
            yield call("discount", write(self.values[0]))


@dataclass(frozen=True)
class Visits(Atom):
    """The occupancy of one pair in a run: a finite number, known only by enclosures."""

    source: Source
    pair: Pair

    costly = True

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.source.values

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return variable(Visits(replace(self.source, values=tuple(arguments)), self.pair))

    def bounds(self, piece: Assumptions) -> Interval:
        trust.cite(Rule.OCCUPANCY_SIGN)
        return Interval(ZERO, None, True)

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        trust.cite(Rule.OCCUPANCY_TAIL)
        match policy := self.source.policy:
            case Function():
                found, tail = _enclosed_by_histories(self.source, policy)
            case Clocked() | Schedule():
                found, tail = _enclosed_by_rounds(self.source, policy, min(ctx.prec, 512))
            case _:
                assert_never(policy)
        least = found.get(self.pair, arb(0))
        return least.union(least + tail)

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        policy = name_of(self.source.policy, self.source.mdp)
        return call("visits", policy, *map(Label, self.pair), *self.source.details(write))


@dataclass(frozen=True)
class Ending(Atom):
    """The chance that a run from the start, with no discount, ends. Only bounds on it are known."""

    source: Source

    costly = True

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.source.values

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return variable(Ending(replace(self.source, values=tuple(arguments))))

    def bounds(self, piece: Assumptions) -> Interval:
        trust.cite(Rule.CHANCE)
        return Interval(ZERO, ONE, True, True)

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        trust.cite(Rule.CHANCE)
        return enclosure.ball(_ended_early(self.source)).union(arb(1))

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        return call("ends", name_of(self.source.policy, self.source.mdp))


@trust.cached(64)
def _ended_early(source: Source) -> Scalar:
    """Return the chance of ending within the first rounds."""
    assert not isinstance(source.policy, Function)
    flow, entry = source.at_its_point()
    early, left = FirstRounds(flow, source.policy, entry), entry
    with suppress(Undecided):
        for rounds in range(_ROUNDS_FOR_ENDING):
            left = early.after(rounds).left
    return 1 - total(left.values())


@trust.cached(64)
def _enclosed_by_histories(source: Source, policy: Function) -> tuple[dict[Pair, arb], arb]:
    """Return the visits of the first steps, and a bound on all later ones. Here γ < 1."""
    flow, entry = source.at_its_point()
    *_, (early, left) = unrolled(flow, policy, entry)
    tail = total(left.values()) / (1 - flow.discount)
    return {pair: enclosure.ball(x) for pair, x in early.items()}, enclosure.ball(tail)


@trust.cached(64)
def _enclosed_by_rounds(source: Source, policy: Varying, bits: int) -> tuple[dict[Pair, arb], arb]:
    """Return the visits of the first rounds, and a bound on all later ones."""
    flow, entry = source.at_its_point()
    visits: dict[Pair, arb] = {}
    best = visits, arb("nan")
    work = 0
    with ctx.workprec(bits + 32):
        mass = {state: enclosure.ball(x) for state, x in entry.items()}
        for k in range(effort_for(policy).for_an_enclosure):
            try:
                phases = one_round(flow, policy, fmpq(k), [{s: ONE} for s in mass])
                tail = sum(mass.values(), arb(0)) * _steps_left(flow, policy, k)
            except Undecided:
                break
            best = (dict(visits), tail) if tail.is_finite() else best
            work += len(mass)
            if tail < arb(2) ** (24 - bits) or work > limits.ENCLOSED_TERMS * 5:
                break
            weights, mass = list(mass.values()), {}
            for i, weight in enumerate(weights):
                for pair, x in (item for phase in phases for item in phase[i].visits.items()):
                    visits[pair] = visits.get(pair, arb(0)) + weight * enclosure.ball(x)
                for state, x in phases[-1][i].left.items():
                    mass[state] = mass.get(state, arb(0)) + weight * enclosure.ball(x)
    return best


def _steps_left(flow: Flow, policy: Varying, k: int) -> arb:
    """Bound the discounted steps from round k on, for each unit of mass that begins it.

    With no discount: if no later round is over B times as long as the one before, and a phase that
    never gets shorter lets at most 1/(2B) survive from any state, the bound is two rounds.
    """
    if flow.discount != ONE:
        return 1 / (1 - enclosure.ball(flow.discount))
    index = Index(flow.tables.piece)
    inner, number = along(flow, index, fmpq(k))
    with index.uniformly():
        lengths = [inner.tables.scalar(steps) for _, steps in policy.phases_in_round(number)]
    whole, units = total(lengths), [{state: ONE} for state in flow.tables.mdp.effects]
    for (part, _), length in zip(policy.phases_in_round(fmpq(k)), lengths, strict=True):
        if varies(part):
            continue
        runs = flow.during(part, units, index.at(length, ZERO))
        survival = [enclosure.ball(total(run.left.values())) for run in runs]
        for growth in _GROWTH_BOUNDS:
            if (
                all(2 * growth * x < 1 for x in survival)
                and index.inner.try_prove(index.shifted(length) - length, Sign.NONNEGATIVE)
                and index.inner.try_prove(growth * whole - index.shifted(whole), Sign.NONNEGATIVE)
            ):
                return 2 * enclosure.ball(index.at(whole, ZERO))
    return arb("nan")


def unknown_visits(
    flow: Flow,
    flow_at: Callable[[Piece, Scalar], Flow],
    policy: Varying | Function,
    entry: Weights,
    pairs: Sequence[Pair],
) -> dict[Pair, Scalar]:
    """Return an atom for each of `pairs`, whose occupancy the caller knows to be finite."""
    source = source_of(flow, flow_at, policy, entry)
    return {pair: variable(Visits(source, pair)) for pair in pairs}


def source_of(
    flow: Flow, flow_at: Callable[[Piece, Scalar], Flow], policy: Varying | Function, entry: Weights
) -> Source:
    tables = flow.tables
    parameters = tables.values.parameters_behind(names_within((tables.mdp, policy)))
    values = [flow.discount, *(tables.piece.evaluate(variable(p)) for p in parameters)]
    return Source(
        tables.mdp,
        policy,
        parameters,
        tuple(entry),
        (*values, *entry.values()),
        flow_at,
        has_own_start=entry != tables.start(),
        has_own_discount=flow.discount != tables.scalar(tables.mdp.discount),
    )


def with_flow_equation(
    flow: Flow, entry: Weights, visits: Mapping[Pair, Scalar], *, positive: bool = True
) -> dict[Pair, Scalar]:
    """Return the same finite occupancy, written so that its flow equation is plain."""
    tables, discount = flow.tables, flow.discount
    for x in visits.values():
        tables.piece.cite(Rule.OCCUPANCY_SIGN, x, Sign.POSITIVE if positive else Sign.NONNEGATIVE)
    if not any(map(is_costly, visits.values())):
        return dict(visits)
    trust.cite(Rule.FLOW_EQUATION)
    # The chosen pairs form a policy that ends the episode, so their visits are determined.
    chosen: dict[str, Pair] = {}
    candidates = sorted(visits, key=lambda pair: is_costly(visits[pair]))[::-1]
    while found := next(
        (
            pair
            for pair in candidates
            if pair[0] not in chosen
            if discount != ONE or any(s == END or s in chosen for s in tables.moves(*pair))
        ),
        None,
    ):
        chosen[found[0]] = found
    number = {state: i for i, state in enumerate(chosen)}

    def sent(pair: Pair, x: Scalar) -> list[tuple[int, Scalar]]:
        moves = tables.moves(*pair).items()
        return [(number[s], discount * x * y) for s, y in moves if s != END]

    others = {pair: x for pair, x in visits.items() if chosen[pair[0]] != pair}
    inflow = [(number[state], x) for state, x in entry.items()]
    for pair, x in others.items():
        inflow += [*sent(pair, x), (number[pair[0]], -x)]
    found_visits = solve_flow(
        [gathered(sent(pair, ONE)) for pair in chosen.values()], gathered(inflow)
    )
    result = {**visits, **{pair: found_visits[number[s]] for s, pair in chosen.items()}}
    for x in result.values():
        tables.piece.cite(Rule.OCCUPANCY_SIGN, x, Sign.POSITIVE if positive else Sign.NONNEGATIVE)
    return result
