"""Find an optimal policy and Bellman's inequalities for the checker's program, by the engines."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import product
from typing import Any

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, denominator, numerator, total
from occproof.certificate import values
from occproof.certificate.bounds import Program
from occproof.certificate.cases import Case, End
from occproof.certificate.finding.scalars import as_poly, as_scalar, spelt
from occproof.certificate.leaf import Leaf
from occproof.certificate.optima import Supremum, playing
from occproof.certificate.polynomials import Vector
from occproof.certificate.rules import Rejected, Unsure
from occproof.control.bellman import best
from occproof.control.constrained import Bound, Mixture, best_mixture
from occproof.control.gain import best_gain
from occproof.control.plans import looping
from occproof.control.plays import Payoff, Play
from occproof.control.process import Process
from occproof.decide.piece import Piece, Split
from occproof.decide.points import search
from occproof.decide.provers import whole_box
from occproof.errors import Undecided
from occproof.linear.vector import combined, scaled

Node = dict[str, Any]
Scratch = Callable[[Case], Leaf]
"""Makes a leaf whose witnesses are thrown away."""
Parts = Sequence[tuple[Scalar, Play]]


def _piece(case: Case) -> Piece:
    """Return the case as a piece, with its integers taken as reals."""

    def side(low: End, high: End) -> Interval:
        a, b = (fmpq(*end[0].as_integer_ratio()) if end else None for end in (low, high))
        return Interval(a, b, bool(low and low[1]), bool(high and high[1]))

    whole = whole_box({Parameter(name): side(*ends) for name, ends in case.box.items()})
    facts = [
        (as_scalar(poly), frozenset(signs))
        for poly, signs in case.facts
        if poly.names() and {*poly.names()} <= case.box.keys()
    ]
    return whole.reshaped(constraints=[x for x in facts if not whole.known_by_bounds(*x)])


@contextmanager
def _splitting() -> Iterator[None]:
    try:
        yield
    except Split as split:
        subject = numerator(split.subject) * denominator(split.subject)
        raise Unsure("sign: the best policy changes", as_poly(subject)) from None


class _Solved:
    """A program of the checker's, as a process."""

    def __init__(self, program: Program) -> None:
        self.piece = _piece(program.model.case)
        self.program, self.nodes = program, program.nodes
        number = {node: i for i, node in enumerate(self.nodes)}
        self._place = {choice: k for k, choice in enumerate(program.choices)}
        options: dict[int, list[int]] = {}
        for (node, _), k in self._place.items():
            options.setdefault(number[node], []).append(k)
        is_endless = not program.is_discounted and program.horizon is None
        self.process = Process(
            [number[node] for node, _ in program.choices],
            [
                {number[t]: as_scalar(x) for t, x in program.moves[k].items()}
                for k in program.choices
            ],
            [not is_endless or bool(program.ending[k]) for k in program.choices],
            {number.get(node, -1): as_scalar(x) for node, x in program.start.items()},
            options,
            frozenset(map(self._place.__getitem__, program.lasting)),
        )
        if program.is_discounted:
            self.process = self.process.discounted(as_scalar(program.discount))
        self.payoffs = [
            Payoff(as_scalar(constant), self._row(per_visit), self._row(per_rate))
            for constant, per_visit, per_rate in program.payoffs
        ]
        self.mixture = self._best() if self.process.is_feasible else Mixture(Infinite.MINUS)

    def _row(self, rewards: Vector) -> dict[int, Scalar]:
        return {self._place[choice]: as_scalar(x) for choice, x in rewards.items()}

    def _best(self) -> Mixture:
        objective, *others = self.payoffs
        if others:
            bounds = [*map(Bound, others, (form.is_strict for form in self.program.forms[1:]))]
            return best_mixture(self.piece, self.process, objective, bounds)
        found = best(self.piece, self.process, objective)
        value = found.from_(self.process.start)
        if isinstance(value, Infinite):
            strategy = looping(self.process, found)
            return Mixture(value, [(ONE, Play({}, strategy=strategy))] if strategy else ())
        return Mixture(
            value + objective.constant, [(ONE, Play({}, strategy=found.strategy))], [ONE]
        )

    def bound(self) -> Node:
        if not self.process.is_feasible:
            return {}
        prices = self.mixture.prices
        priced = Payoff.combined(zip(prices, self.payoffs, strict=False))
        found = best(self.piece, self.process, priced)
        if found.loops or not prices:
            raise Undecided("no prices of its constraints bound the optimum")
        v = [found.values[i] for i in range(len(self.nodes))]
        columns = {"prices": prices, "values": v, "bias": self._bias(v, priced)}
        return {key: [*map(spelt, column)] for key, column in columns.items()}

    def _bias(self, v: Sequence[Scalar], priced: Payoff) -> list[Scalar]:
        """Return h: the bias in each end component, plus the most that is earned between them."""
        process, inner = self.process, dict[int, Scalar]()
        if not process.lasting:
            return []
        for rest in process.rests:
            inner |= best_gain(self.piece, process, rest, priced.per_rate).bias
        resting = {k for rest in process.rests for own in rest.values() for k in own}

        def excess(k: int) -> Scalar:
            later = total(x * inner.get(t, ZERO) for t, x in process.moves[k].items())
            here = v[process.node[k]] + inner.get(process.node[k], ZERO)
            return priced.per_rate.get(k, ZERO) + later - here

        between = Payoff(ZERO, {k: excess(k) for k in process.lasting - resting})
        outer = best(self.piece, process.restricted(process.lasting, resting), between).values
        return [inner.get(i, ZERO) + outer.get(i, ZERO) for i in range(len(v))]

    def unbounded(self) -> Node:
        """Return a loop that pays, and a policy that goes everywhere and then finishes."""
        process, found = self.process, best(self.piece, self.process, self.payoffs[0])
        loop = next(filter(None, map(found.loops.get, process.start)))
        anywhere = {i: dict.fromkeys(own, fmpq(1, len(own))) for i, own in process.options.items()}
        staying = {node: own[0] for rest in process.rests for node, own in rest.items()}
        finishing = {i: {k: ONE} for i, k in (process.finishing | staying).items()}
        early, late = (self._written(rule, True) for rule in (anywhere, finishing))
        pairs = ((*self.program.choices[k], x) for k, x in loop.visits.items())
        return {
            "policy": {"phases": [[str(len(self.nodes)), early], [None, late]]},
            "loop": [[node[0], action, spelt(x)] for node, action, x in pairs],
        }

    def policy(self, parts: Parts, *, is_stationary: bool) -> Any:
        """Write a mixture. One with a finite occupancy may go as its Markov policy."""
        rules: list[Mapping[int, Mapping[int, Scalar]]] = [
            {node: {k: ONE} for node, k in play.strategy.items()} for _, play in parts
        ]
        has_loops = not all(play.mass for _, play in parts)
        if len(parts) > 1 and (is_stationary or has_loops):
            visits: dict[int, dict[int, Scalar]] = {}
            for k, x in combined((x, play.visits) for x, play in parts).items():
                visits.setdefault(self.process.node[k], {})[k] = x
            rules, parts = (
                [{i: scaled(row, 1 / total(row.values())) for i, row in visits.items()}],
                parts[:1],
            )
        written = [self._written(rule, is_stationary) for rule in rules]
        if len(written) == 1:
            return written[0]
        return {"mix": [[spelt(x), own] for (x, _), own in zip(parts, written, strict=True)]}

    def _written(self, rule: Mapping[int, Mapping[int, Scalar]], is_stationary: bool) -> Any:
        """A mode is what a node remembers. A stationary policy plays as it first would."""
        program = self.program
        default = playing(program.model.mdp["outcomes"], {})["play"]

        def mode(time: int, seen: frozenset[str]) -> str:
            return "0" if is_stationary else " ".join([str(time), *sorted(seen)])

        modes: dict[str, Any] = {mode(0, frozenset()): dict(default)}
        switches = []
        for i in sorted(rule, reverse=True):
            node = self.nodes[i]
            now, later = mode(*node[1:]), mode(*program.after(node))
            row = {program.choices[k][1]: spelt(x) for k, x in rule[i].items()}
            modes.setdefault(now, dict(default))[node[0]] = row
            if later != now:
                modes.setdefault(later, dict(default))
                switches.append({"from": now, "state": node[0], "to": {later: "1"}})
        if not switches:
            return {"play": modes["0"]}
        return {"start": {"0": "1"}, "modes": modes, "switch": switches}


def _solved(supremum: Supremum, fixed: Mapping[str, str], scratch: Scratch) -> _Solved:
    """The replay does not make this program here, so it must read no witness of the leaf's."""
    try:
        with _splitting():
            return _Solved(_on(supremum, scratch(supremum.leaf.case)).program(fixed))
    except Unsure:
        raise
    except Rejected as error:
        raise Undecided(error.args[0].split(": ", 1)[-1]) from None


def _on(own: Supremum, leaf: Leaf) -> Supremum:
    return Supremum(replace(own.scope, leaf=leaf), own.body, own.name, own.kind, own.tests)


def _by_trial(supremum: Supremum, scratch: Scratch) -> Any:
    """Return the deterministic policy that is best at one point of the case."""
    case, actions = supremum.leaf.case, supremum.actions
    if math.prod(map(len, actions.values())) > limits.POLICIES_TRIED:
        raise Undecided("there are too many deterministic policies to try")
    if (point := next(search(_piece(case)), None)) is None:
        raise Undecided("no point of a case was found")
    for name in [*case.box]:
        if not isinstance(x := point.values[Parameter(name)], fmpq):
            raise Undecided("no rational point of a case was found")
        case = replace(
            case, values={key: own.at(name, as_poly(x)) for key, own in case.values.items()}
        )
    leaf = scratch(Case(case.values, {}, frozenset()))
    own, found = _on(supremum, leaf), None
    most: values.Value = -math.inf
    for chosen in product(*actions.values()):
        policy = playing(actions, dict(zip(actions, chosen, strict=True)))
        if leaf.holds(values.gap(worth := own.worth(policy), most), ">"):
            found, most = policy, worth
    return found


def optimum(supremum: Supremum, scratch: Scratch) -> Node:
    """Return a policy that attains the supremum, or two whose mixtures approach it."""
    is_stationary = supremum.kind != "policies"
    if supremum.kind == "deterministic":
        is_plain = len(supremum.forms) == 1 and supremum.scope.model().mdp.get("horizon") is None
        own = (
            _solved(supremum, {}, scratch)
            if is_plain and len(supremum.forms[0].mentions) == 1
            else None
        )
        if not (own and own.mixture.parts):
            try:
                return {"policy": _by_trial(supremum, scratch)}
            except Rejected as error:  # The replay must not take it for one of its own.
                raise Undecided(error.args[0].split(": ", 1)[-1]) from None
    else:
        own = _solved(supremum, {}, scratch)
    found = own.mixture
    if found.value is Infinite.MINUS:
        return {"policy": None}
    if found.parts:
        return {"policy": own.policy(found.parts, is_stationary=is_stationary)}
    if found.value is Infinite.PLUS and not is_stationary:
        return own.unbounded()
    if not found.approach:
        raise Undecided("no policy attains the optimum")
    edge, inside = (own.policy(parts, is_stationary=False) for parts in found.approach)
    return {"policy": edge, "inside": inside}


def branch(
    scratch: Scratch,
    supremum: Supremum,
    most: values.Value,
    fixed: Mapping[str, str],
    left: Sequence[str],
) -> Node:
    """Return the state to branch on, or None where the bound on all policies is low enough."""
    with suppress(Undecided):
        if supremum.forms:
            own = _solved(supremum, fixed, scratch)
            value = own.mixture.value
            is_low = value is Infinite.MINUS or (
                not isinstance(value, Infinite)
                and not isinstance(most, float)
                and own.piece.try_prove(as_scalar(most) - value, Sign.NONNEGATIVE)
            )
            if is_low:
                return {"state": None}
    return {"state": left[0]}


def bound(program: Program) -> Node:
    with _splitting():
        return _Solved(program).bound()
