"""The derivation for a policy on an interval: point masses, densities, and the Markov policy."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from statistics import median

from flint import fmpq

from occproof.algebra.present import to_expr
from occproof.algebra.scalar import ONE, Infinite, Scalar, Value
from occproof.backends.interval.analysis import IntervalAnalysis, states_of
from occproof.backends.interval.cells import (
    A,
    S,
    Spread,
    added_up,
    along,
    density_from,
    grid,
    in_order,
)
from occproof.backends.interval.drift import COPY, Drift
from occproof.backends.interval.layers import Layers
from occproof.calculus.index import Index
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.explain.accounts import MARKOV, Case, by_pieces
from occproof.explain.figures import at_a_point, plotted
from occproof.explain.vocabulary import PI, SAME, TILDE, in_terms_of, mu, of_stage, tilde
from occproof.formulas import extended
from occproof.model.derivation import (
    Curve,
    Figure,
    Heading,
    Part,
    PolicyDerivation,
    Prose,
    Step,
    equal,
    say,
)
from occproof.model.policy import Markovianized, Policy, Stationary
from occproof.model.problem import Problem
from occproof.model.spaces import IntervalMDP
from occproof.syntax.tree import Expr, Name, Quantity, call, multiplied

_S, _A = Name(S.name), Name(A.name)
_DENSITY = Quantity("#f", (_S,))
_MOST_ROWS = 12
_PLOTTED = 240


def explain_interval(
    problem: Problem, mdp: IntervalMDP, name: str, *, markov: bool = True
) -> PolicyDerivation:
    policy = problem.policies[name]
    return by_pieces(
        problem, name, lambda piece: _Writer(problem, mdp, policy, piece).case(), markov=markov
    )


def _between(name: Name, low: Value, high: Value) -> Expr:
    return call("compare", to_expr(low), Name("<"), name, Name("<"), to_expr(high))


def _point(x: Expr) -> Quantity:
    """Return μ({x}), the point mass at x."""
    return mu(call("set", x))


def _mass_under(letter: str) -> Callable[[Expr], Expr]:
    """Return the like of `_point` for a measure with another letter."""
    return lambda x: Quantity(letter, (call("set", x),))


def _described(spread: Spread, mass: Callable[[Expr], Expr], density: Expr) -> Iterator[Step]:
    """Write a measure's point masses, and its density on each cell."""
    for x, weight in spread.atoms[:_MOST_ROWS]:
        yield equal(mass(to_expr(x)), to_expr(weight))
    for low, high, f in spread.cells[:_MOST_ROWS]:
        yield equal(density, to_expr(f), reason=(_between(_S, low, high),))
    if max(len(spread.atoms), len(spread.cells)) > _MOST_ROWS:
        yield say(f"Only the first {_MOST_ROWS} are shown.")


class _Writer:
    def __init__(self, problem: Problem, mdp: IntervalMDP, policy: Policy, piece: Piece) -> None:
        self._problem, self._policy, self._piece = problem, policy, piece
        self._analysis = IntervalAnalysis(problem.region.evaluator(piece), mdp)

    def case(self) -> Case:
        own = self._analysis.occupancy(self._policy)
        steps = [Heading(3, ("Occupancy",)), *self._occupancy(own)]
        if any(x.states.cells for x in own.layers) or any(x.base.cells for x in own.drifts):
            steps += at_a_point(self._problem, self._piece, self._policy, self._figure)
        found = self._analysis.sigma_finite(self._policy)
        steps.append(MARKOV)
        if not found.outcome:
            return Part((), "undefined", found.remark), [*steps, *self._no_cover(own)]
        if self._analysis.discount() == ONE and own.drifts:
            steps += self._cover(own)
        try:
            self._analysis.occupancy(Markovianized(self._policy))
        except Undecided as reason:
            steps.append(say("Whether ", SAME, f" is undecided: {reason}."))
            return Part((), "undecided", str(reason)), steps
        return Part((), "proved"), [*steps, *self._markov(own)]

    def _no_cover(self, own: Layers) -> Iterator[Step]:
        """Say why countably many sets of finite mass cannot cover the states."""
        endless = self._analysis.infinite_part(own)
        if endless.atoms:
            yield say("No set of finite mass holds the point ", to_expr(endless.atoms[0][0]), ".")
        else:
            yield say(
                "The density is infinite where ", _between(_S, *endless.cells[0][:2]), ". So a set "
                "of finite mass meets that interval in a set of length 0, and countably many such "
                "sets cannot cover it.",
            )  # fmt: skip
        yield say("Hence ", mu(), " is not σ-finite, and ", TILDE, " is undefined.")

    def _cover(self, own: Layers) -> Iterator[Step]:
        """Name countably many sets of finite mass that cover the states."""
        if any(x.states.cells for x in own.layers) or any(x.base.cells for x in own.drifts):
            yield say(
                mu(), " is σ-finite. It is covered by the single points that have a mass, each of "
                "which is finite, and by the bounded sets of other points where the density is "
                "below an integer.",
            )  # fmt: skip
        else:
            yield say(
                mu(), " is σ-finite. The shift is strictly monotone, so each point that is visited "
                "has a finite mass. Those countably many points, one by one, and the set of all "
                "others, whose mass is 0, cover the states.",
            )  # fmt: skip

    def _occupancy(self, own: Layers) -> Iterator[Step]:
        if spread := states_of(own.layers).tidied(self._piece):
            if own.drifts:  # This is only a part of μ, and so has a letter of its own.
                yield say("The first steps give a measure ", Quantity("#h"), ", with")
                yield from _described(spread, _mass_under("#h"), Quantity("#h", (_S,)))
            else:
                yield say("Summing over all steps gives")
                yield from _described(spread, _point, _DENSITY)
        if any(isinstance(layer.weight, Infinite) for layer in own.layers):
            yield say("Then the same measures recur for ever, with no discount.")
        for number, drift in enumerate(own.drifts):
            yield from self._drift(drift, number)
        with suppress(Undecided):
            whole = to_expr(self._analysis.mu(self._policy))
            yield say("The whole mass is ", whole, ".")
        if any(drift.base.cells for drift in own.drifts):
            with suppress(Undecided):
                rows = [*self._densities(own)]
                yield say(
                    "Adding the copies that cover each point, the whole density is, but for its "
                    "jumps,",
                )  # fmt: skip
                yield from rows

    def _drift(self, drift: Drift, number: int) -> Iterator[Step]:
        """Write a measure that is shifted at each step, and the closed form of the shift."""
        j, index = Name("#j"), Index(self._piece, parameter=COPY)
        c, g = Quantity(of_stage("c", number), lower=j), Quantity(of_stage("g", number), (_S,))
        yield say(
            "In the end ", PI, " is deterministic. After ", j, " such steps the law of the state "
            "is one measure, moved by ", c, " and cut to the states. That measure is",
        )  # fmt: skip
        yield from _described(drift.base, _mass_under(g.letter), g)
        yield say(
            "The shift was checked by its recurrence and its first term. It ",
            "rises" if drift.direction > 0 else "falls", " strictly to ", to_expr(drift.limit), ":",
        )  # fmt: skip
        yield equal(c, in_terms_of(index, drift.shift, j, 0))

    def _densities(self, own: Layers) -> Iterator[Step]:
        """Write the density of states, with the shifted copies added up, on each cell."""
        span, cells = self._analysis.line.states, states_of(own.layers).cells
        ends = [end for cell in cells for end in cell[:2]]
        for drift in own.drifts:
            shifts = [
                drift.shift_of(self._piece, fmpq(0)),
                *([] if isinstance(drift.limit, Infinite) else [drift.limit]),
            ]
            ends += [
                extended.add(end, c)
                for cell in drift.base.cells
                for end in cell[:2]
                for c in shifts
            ]
        inside = [x for x in ends if span.contains(self._piece, x)]

        def density(piece: Piece, x: Scalar) -> Value:
            analysis = IntervalAnalysis(self._problem.region.evaluator(piece), self._analysis.mdp)
            return analysis.density_beside(own, x, 1)

        for first, last in pairwise(in_order(self._piece, [*span[:2], *inside])):
            for low, high, x in along(self._piece, density, S, first, last, 3):
                yield equal(_DENSITY, to_expr(x), reason=(_between(_S, low, high),))

    def _markov(self, own: Layers) -> Iterator[Step]:
        if isinstance(self._policy, Stationary):
            yield say(
                TILDE, " is ", PI, " itself wherever that goes. Hence ", SAME, ". ", call("qed")
            )
            return
        if self._analysis.never_returns(self._policy):
            yield say(
                "There is one trajectory, and it visits no state twice. So ", TILDE, " follows it, "
                "and ", SAME, ". ", call("qed"),
            )  # fmt: skip
            return
        f, joint = _DENSITY, Quantity(_DENSITY.letter, (_S, _A))
        if own.drifts or not all(isinstance(x.action, Sequence) for x in own.layers):
            yield say(TILDE, " is the law of the action given the state, under ", mu(), ".")
        else:
            yield say(
                "Off the point masses, ",
                TILDE,
                " is the ratio of the density of pairs to that of states:",
            )
            for states, actions, above, below in islice(self._pairs(own), _MOST_ROWS):
                where: Prose = (states, ", ", actions)
                yield equal(joint, to_expr(above), reason=where)
                yield equal(
                    tilde(_S, _A), multiplied([joint, call("inv", f)]), to_expr(above / below)
                )
        yield Heading(3, ("The check under ", TILDE))
        yield say(
            "Playing ", TILDE, " on the states of ", mu(), " gives its pairs back. So the flow "
            "equation of ", TILDE, " says that ", mu(), " is the start plus the discount times the "
            "image of those pairs. This was checked for the point masses, and on each cell as an "
            "identity of polynomials.",
        )  # fmt: skip
        if self._analysis.discount() == ONE:
            yield say(
                "Every step moves the state the same way, so no finite measure is invariant, and "
                "the equation has only one solution below a finite measure. Hence ", SAME, ". ",
                call("qed"),
            )  # fmt: skip
            return
        yield say(
            "The discount is below 1, so the right side shrinks the total variation between any "
            "two finite measures, and the equation has only one solution. Hence ", SAME, ". ",
            call("qed"),
        )  # fmt: skip

    def _pairs(self, own: Layers) -> Iterator[tuple[Expr, Expr, Scalar, Scalar]]:
        """Yield each rectangle's states and actions, its density of pairs, and that of states."""
        piece, cells = self._piece, states_of(own.layers).cells
        for low, high in grid(piece, cells):
            joint = [
                cell._replace(
                    density=cell.density * density_from(piece, states_of([layer]).cells, low)
                )
                for layer in own.layers
                if isinstance(layer.action, Sequence)
                for cell in layer.action
            ]
            for first, last, x in added_up(piece, joint):
                yield (
                    _between(_S, low, high),
                    _between(_A, first, last),
                    x,
                    density_from(piece, cells, low),
                )

    def _figure(self, point: Piece) -> Figure:
        analysis = IntervalAnalysis(self._problem.region.evaluator(point), self._analysis.mdp)
        own, (low, high, *_) = analysis.occupancy(self._policy), analysis.line.states
        if isinstance(low, Infinite) or isinstance(high, Infinite):
            raise Undecided("the states are unbounded")
        places = (low + (high - low) * fmpq(i, _PLOTTED) for i in range(_PLOTTED))
        points = [(plotted(x), plotted(analysis.density_beside(own, x, 1))) for x in places]
        f, endless = _DENSITY, analysis.infinite_part(own).cells
        if endless:  # Near the pile the values would flatten all the rest.
            top = 8 * median([y for _, y in points if y > 0] or [1])
            points = [(x, y if y <= top else float("nan")) for x, y in points]
        cut = (
            (". It is infinite, and not drawn, where ", _between(_S, *endless[0][:2]))
            if endless
            else ()
        )
        return Figure(("The density of states", *cut), _S, f, (Curve(f, tuple(points)),))
