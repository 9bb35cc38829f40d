"""One step of an MDP on an interval: what a rule plays on a measure, and where that leads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    coefficients,
    collect,
    substitute,
    total,
    variable,
)
from occproof.backends.interval.cells import (
    A,
    Cell,
    Range,
    S,
    Spread,
    Y,
    along,
    cells_of,
    in_order,
    polynomial,
)
from occproof.decide.piece import Piece
from occproof.errors import Undecided
from occproof.formulas import extended
from occproof.formulas.evaluate import Evaluator
from occproof.model.mdp import Distribution
from occproof.model.policy import DENSITY, VALUE, Unsupported
from occproof.model.spaces import ACTION, STATE, IntervalMDP, Span

Action = Scalar | Sequence[Cell]
"""A value, or a density in `A`. Either may use the state `S`."""


@dataclass(frozen=True)
class Layer:
    """One point mass or one cell of states, with what is played there, `weight` times over."""

    states: Spread
    action: Action
    weight: Value = ONE


def range_of(values: Evaluator, span: Span) -> Range:
    return Range(values.number(span.low), values.number(span.high), *span[2:])


def density_cells(values: Evaluator, law: Distribution, name: str, span: Span) -> list[Cell]:
    """Return a density whose variable is called `name`, which is the state or the action."""
    low, high, *_ = range_of(values, span)
    return cells_of(
        values.piece,
        lambda piece, x: values.binding({name: x}, piece).finite(law[DENSITY]),
        S if name == STATE else A,
        low,
        high,
    )


@dataclass(frozen=True)
class Line:
    values: Evaluator
    mdp: IntervalMDP

    @property
    def piece(self) -> Piece:
        return self.values.piece

    @property
    def states(self) -> Range:
        key = ("states", self.mdp)
        return self.piece.memoize(key, lambda: range_of(self.values, self.mdp.states))

    def start(self) -> Spread:
        if isinstance(self.mdp.start, Unsupported):
            raise Undecided(self.mdp.start.reason)
        if VALUE in self.mdp.start:
            return Spread([(self.values.finite(self.mdp.start[VALUE]), ONE)])
        return Spread((), density_cells(self.values, self.mdp.start, STATE, self.mdp.states))

    def action(self, law: Distribution, piece: Piece, state: Scalar) -> Action:
        values = self.values.binding({STATE: state}, piece)
        if VALUE in law:
            return polynomial(piece.closed(values.finite(law[VALUE])), S)
        cells = density_cells(values, law, ACTION, self.mdp.actions)
        if any(
            S in parameters_in(end) for c in cells for end in c[:2] if not isinstance(end, Infinite)
        ):
            raise Undecided("a density changes its form at an action that depends on the state")
        return [cell._replace(density=polynomial(cell.density, S, A)) for cell in cells]

    def next(self, piece: Piece, state: Scalar, action: Scalar) -> Scalar:
        values = self.values.binding({STATE: state, ACTION: action}, piece)
        return piece.closed(values.finite(self.mdp.next))

    def play(self, law: Distribution, spread: Spread) -> list[Layer]:
        layers = [
            Layer(Spread([atom]), self.action(law, self.piece, atom[0])) for atom in spread.atoms
        ]
        for cell in spread.cells:
            parts = along(self.piece, lambda p, s: self.action(law, p, s), S, cell.low, cell.high)
            layers += [Layer(Spread((), [Cell(a, b, cell.density)]), own) for a, b, own in parts]
        return layers

    @property
    def _affine(self) -> tuple[Scalar, Scalar, Scalar]:
        return self.piece.memoize(("affine", self.mdp), self._affine_parts)

    def _affine_parts(self) -> tuple[Scalar, Scalar, Scalar]:
        """Return α, β and c, where the next state is α s + β a + c."""
        outer = self.states.axis(self.piece, S)
        with outer.uniformly():
            inner = range_of(self.values, self.mdp.actions).axis(outer.inner, A)
            with inner.uniformly():
                parts = collect(
                    polynomial(self.next(inner.inner, variable(S), variable(A)), S, A), [S, A]
                )
        if any(sum(key) > 1 for key in parts):
            raise Undecided(
                "with densities, the next state must be affine in the state and the action"
            )
        alpha, beta, c = (parts.get(key, ZERO) for key in ((1, 0), (0, 1), (0, 0)))
        return alpha, beta, c

    def is_monotone(self) -> bool:
        """Return whether every step is proved to move the state strictly up, or strictly down."""
        alpha, beta, c = self._affine
        axis = range_of(self.values, self.mdp.actions).axis(self.piece, A)
        return alpha == ONE and any(
            axis.inner.try_prove(side * (beta * axis.variable + c), Sign.POSITIVE)
            for side in (1, -1)
        )

    def _image(self, cell: Cell, over: Parameter, slope: Scalar, offset: Scalar) -> Spread:
        """Return the law of slope · x + offset, where x has a density on the cell."""
        piece = self.piece
        if piece.decide_or_split(slope, Sign.ZERO):
            return Spread([(offset, cell.integral(over))])
        sign = 1 if piece.decide_or_split(slope, Sign.POSITIVE) else -1
        ends = [extended.add(extended.multiply(piece, slope, end), offset) for end in cell[:2]]
        density = substitute(cell.density, {over: (variable(S) - offset) / slope}) / (sign * slope)
        return Spread((), [Cell(ends[::sign][0], ends[::sign][1], density)])

    def _convolved(self, states: Cell, actions: Cell) -> Spread:
        piece, (alpha, beta, c) = self.piece, self._affine
        joint = states.density * actions.density
        if piece.decide_or_split(alpha, Sign.ZERO):
            return self._image(
                actions._replace(density=states._replace(density=joint).integral(S)), A, beta, c
            )
        if piece.decide_or_split(beta, Sign.ZERO):
            return self._image(
                states._replace(density=actions._replace(density=joint).integral(A)), S, alpha, c
            )
        corners = [(s, a) for s in states[:2] for a in actions[:2]]
        ys = [
            alpha * s + beta * a + c
            for s, a in corners
            if not isinstance(s, Infinite) and not isinstance(a, Infinite)
        ]
        if len(ys) < len(corners):
            raise Undecided("a polynomial density does not vanish on an unbounded interval")
        cells = []
        for low, high in pairwise(in_order(piece, ys)):

            def density(inner: Piece, y: Scalar) -> Scalar:
                # Given y, the action's range is a range of states, and the state has this density.
                bounds = in_order(
                    inner,
                    (
                        (y - c - beta * a) / alpha
                        for a in actions[:2]
                        if not isinstance(a, Infinite)
                    ),
                )
                f = substitute(joint, {A: (y - c - alpha * variable(S)) / beta})
                parts = states._replace(density=f).clipped(inner, *bounds)
                return total(part.integral(S) for part in parts) / (
                    beta if piece.decide_or_split(beta, Sign.POSITIVE) else -beta
                )

            cells += cells_of(piece, density, Y, low, high)
        return Spread(
            (), [x._replace(density=substitute(x.density, {Y: variable(S)})) for x in cells]
        )

    def _pushed(self, layer: Layer) -> Iterator[Spread]:
        action = layer.action
        for x, mass in layer.states.atoms:
            if isinstance(action, Sequence):
                alpha, beta, c = self._affine
                yield from (
                    self._image(cell, A, beta, alpha * x + c).scaled(mass) for cell in action
                )
            else:
                yield Spread([(self.next(self.piece, x, action), mass)])
        for cell in layer.states.cells:
            if isinstance(action, Sequence):
                yield from (self._convolved(cell, part) for part in action)
                continue
            moves = along(
                self.piece,
                lambda p, s: polynomial(self.next(p, s, action), S),
                S,
                cell.low,
                cell.high,
            )
            for low, high, move in moves:
                offset, slope, *higher = [*coefficients(move, S), ZERO, ZERO]
                if any(higher):
                    raise Undecided("with densities, the next state must be affine in the state")
                yield self._image(Cell(low, high, cell.density), S, slope, offset)

    def push(self, layers: Sequence[Layer]) -> Spread:
        """Return the measure of the next states, without what leaves the interval."""
        whole = Spread()
        for layer in layers:
            assert not isinstance(layer.weight, Infinite)
            whole = sum((part.scaled(layer.weight) for part in self._pushed(layer)), whole)
        return whole.within(self.piece, self.states).tidied(self.piece)
