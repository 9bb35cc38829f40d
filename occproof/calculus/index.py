"""An integer j ≥ 0 beside the parameters of a piece, for formulas that hold at every j."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from flint import fmpq

from occproof.algebra.atoms import Parameter, floor, parameters_in
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ZERO,
    Atom,
    Scalar,
    atoms_of,
    coefficients,
    collect,
    denominator,
    numerator,
    substitute,
    variable,
)
from occproof.decide.piece import Piece, Split
from occproof.errors import Undecided

T = TypeVar("T")

# The variable of a series or a product that an atom carries.
BOUND = Parameter("#i", integer=True)

_MOST_COEFFICIENTS_ASKED = 6
_PATIENCE = 8


class Varies(Undecided):
    """No one formula serves all along an index, for the sign of `subject` may change."""

    def __init__(self, subject: Scalar) -> None:
        super().__init__("a formula changes its form along an index")
        self.subject = subject

    def __reduce__(self) -> tuple[type[Undecided], tuple[str]]:
        return Undecided, (str(self),)


class Axis:
    """`inner` is the piece `outer` with one more parameter. Only `outer` may be split."""

    def __init__(self, outer: Piece, inner: Piece, parameter: Parameter) -> None:
        self.outer, self.inner, self.parameter = outer, inner, parameter
        self.variable: Scalar = variable(parameter)

    def moves(self, x: Scalar) -> bool:
        """Return whether `x` depends on the parameter."""
        return self.parameter in parameters_in(x)

    def moving_atoms(self, x: Scalar) -> list[Atom]:
        """Return the atoms of `x` that are functions of the parameter."""
        return [a for a in atoms_of(x) if a != self.parameter and self.moves(variable(a))]

    @contextmanager
    def uniformly(self) -> Iterator[None]:
        """Turn a split of `inner` into one of `outer`, or else raise `Varies`."""
        try:
            yield
        except Split as split:
            subject = split.subject
            if not self.moves(subject):
                split.ask(self.outer)
            else:
                atoms = [self.parameter, *self.moving_atoms(subject)]
                parts = collect(numerator(subject), atoms).values()
                for part in parts if len(parts) <= _MOST_COEFFICIENTS_ASKED else ():
                    self.outer.decide_or_split(part, Sign.ZERO)
            raise Varies(subject) from None

    def at(self, x: Scalar, value: Scalar) -> Scalar:
        """Return `x` at one value of the parameter."""
        return self.outer.evaluate(x, {self.parameter: value})


class Index(Axis):
    """The parameter counts from 0, and stays under `below`, which must be at least 2."""

    def __init__(
        self, outer: Piece, below: Scalar | None = None, parameter: Parameter | None = None
    ) -> None:
        parameter = parameter or Parameter(f"#j{len(outer.box)}", integer=True)
        inner = outer.extended({parameter: Interval(ZERO, None, True)})
        if below is not None:
            match inner.narrowed([(below - variable(parameter), Sign.POSITIVE)]):
                case [part] if part.values == outer.values:
                    inner = part
                case _:
                    raise Undecided("the range of an index could not be set up")
        super().__init__(outer, inner, parameter)

    def shifted(self, x: Scalar, by: Scalar | int = 1) -> Scalar:
        """Return `x` with j + by in place of j."""
        with self.uniformly():
            return self.inner.evaluate(x, {self.parameter: self.variable + by})

    def quotient(self, x: Scalar) -> Scalar:
        """Return a rational function that was found formally, once it is known to have no pole."""
        with self.uniformly():
            return self.inner.divide(numerator(x), denominator(x))

    def bound(self, x: Scalar) -> Scalar:
        """Return `x` as a function of `BOUND`."""
        if not self.moving_atoms(x):  # It may have poles past the end of a bounded index.
            return substitute(x, {self.parameter: variable(BOUND)})
        other = Index(self.outer, parameter=BOUND)
        with other.uniformly():
            return other.inner.evaluate(x, {self.parameter: other.variable})

    def threshold(self, subject: Scalar) -> Scalar | None:
        """Return the last integer at or below the root of `subject`, if that is a line in j.

        A root such as N/2 splits the outer piece by residues.
        """
        parts = coefficients(numerator(subject), self.parameter)
        if len(parts) != 2 or any(map(self.moves, parts)):
            return None
        root = -parts[0] / parts[1]
        below = floor(self.outer, root)
        return None if parameters_in(root - below) else below

    def vanishes(self, x: Scalar) -> bool:
        """Return whether `x` is proved to be 0 at every index."""
        return (isinstance(x, fmpq) and not x) or self.inner.try_prove(x, Sign.ZERO)


def eventually(starts: Iterable[int], attempt: Callable[[int], T], what: str) -> T:
    """Return `attempt(start)` for the first start from which one formula serves."""
    for start in starts:
        try:
            return attempt(start)
        except Varies as change:
            # A change at a place that moves with the parameters is past every start.
            if start >= _PATIENCE and len(parameters_in(change.subject)) > 1:
                break
    raise Undecided(f"{what} settles on no one formula")


def doubling(limit: int) -> list[int]:
    """Return 0, 1, 2, 4, … up to `limit`."""
    return [0, *(2**k for k in range(limit.bit_length()))]
