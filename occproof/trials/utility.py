"""Utilities: functions of an occupancy, whose coordinates are states or pairs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from occproof.algebra.atoms import Parameter, log, parameters_in
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Infinite,
    Scalar,
    Value,
    atoms_of,
    collect,
    denominator,
    variable,
)
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided, Undefined
from occproof.model.mdp import FiniteMDP, Pair
from occproof.model.policy import Policy

Place = tuple[str, ...]
"""A state, or a state and an action."""
Point = Mapping[Place, Scalar]
Monomial = tuple[int, ...]
"""The numbers of some coordinates, in order, each as often as its exponent."""


def counts_in(place: Place, pair: Pair) -> bool:
    """Return whether a pair is the place, or is played in it. Every pair counts in ()."""
    return pair[: len(place)] == place


def x_log_x(piece: Piece, x: Scalar) -> Scalar:
    """Return x log x, with 0 log 0 = 0."""
    return ZERO if piece.decide_or_split(x, Sign.ZERO) else x * log(piece, x)


@dataclass(frozen=True)
class Entropic:
    """The sum over pairs of d log d; with a policy `against`, of d log(d / its occupancy)."""

    against: Policy | None = None
    of_states: bool = False
    """Whether the sum is over states instead."""
    home: FiniteMDP | None = None
    """The MDP in which `against` is run, if that is another."""


@dataclass(frozen=True)
class Expression:
    """A user's formula in the occupancy at some places."""

    places: Sequence[Place]
    at: Callable[[Piece, Point], Value]

    def variables(self) -> list[Parameter]:
        return [Parameter(f"#d{i}") for i in range(len(self.places))]

    def polynomial(self, piece: Piece) -> dict[Monomial, Scalar] | None:
        """Return the coefficients, if one polynomial is its value wherever each d is in [0, 1]."""
        names = self.variables()
        inner = piece.extended(dict.fromkeys(names, Interval(ZERO, ONE, True, True)))
        try:
            x = self.at(inner, dict(zip(self.places, map(variable, names), strict=True)))
        except Split as split:
            if not parameters_in(split.subject) & set(names):
                split.ask(piece)
            return None
        except (Undefined, Undecided):
            return None
        if isinstance(x, Infinite):
            return None
        others = [denominator(x), *(variable(a) for a in atoms_of(x) if a not in names)]
        if any(parameters_in(y) & set(names) for y in others):
            return None
        return {
            tuple(i for i, k in enumerate(key) for _ in range(k)): c
            for key, c in collect(x, names).items()
        }


Utility = Entropic | Expression
