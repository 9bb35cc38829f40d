"""Real algebraic numbers, for witnesses that are not rational."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq, fmpq_poly

from occproof.algebra.atoms import Parameter, power
from occproof.algebra.scalar import Assumptions, Atom, Scalar, horner, variable
from occproof.syntax.tree import Expr, call

# The variable of a polynomial that an atom carries. No user's name can be this one.
DUMMY = Parameter("#ζ")


@dataclass(frozen=True)
class Algebraic(Atom):
    """The real root number `index`, from the lowest and from 0, of a monic polynomial."""

    polynomial: tuple[fmpq, ...]
    index: int

    def relation(self) -> Sequence[Scalar]:
        return self.polynomial

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return _real_roots(self.polynomial)[self.index]

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        z = variable(DUMMY)
        return call("root", write(horner(self.polynomial, z)), write(z), fmpq(self.index))


def _real_roots(polynomial: Sequence[fmpq]) -> list[arb]:
    """Return a ball around each real root, from the lowest."""
    # Arb isolates the roots in disjoint balls, and gives a real one an imaginary part of exactly 0.
    roots: Any = fmpq_poly(list(polynomial)).numer().complex_roots()
    return sorted((root.real for root, _ in roots if root.imag.is_zero()), key=arb.mid)


def _isolated(polynomial: Sequence[fmpq]) -> Iterator[tuple[arb, tuple[fmpq, ...], int]]:
    """Yield a ball around each real root, with its irreducible factor and its index in that."""
    for factor, _ in fmpq_poly(list(polynomial)).factor()[1]:
        monic = tuple((factor / factor.leading_coefficient()).coeffs())
        yield from ((root, monic, index) for index, root in enumerate(_real_roots(monic)))


def real_roots(piece: Assumptions, polynomial: Sequence[fmpq]) -> list[Scalar]:
    """Return the real roots. Those of one irreducible factor come from the lowest."""
    return [_exact(piece, monic, index) for _, monic, index in _isolated(polynomial)]


def root_near(piece: Assumptions, polynomial: Sequence[fmpq], guess: fmpq) -> Scalar:
    """Return the real root of `polynomial` that is nearest to `guess`."""
    _, monic, index = min(_isolated(polynomial), key=lambda x: abs(x[0] - arb(guess)).mid())
    return _exact(piece, monic, index)


def _exact(piece: Assumptions, monic: tuple[fmpq, ...], index: int) -> Scalar:
    if len(monic) == 2:
        return -monic[0]
    if len(monic) == 3:
        half = monic[1] / 2
        root = power(piece, half * half - monic[0], fmpq(1, 2))
        return (root if index else -root) - half
    return variable(Algebraic(monic, index))
