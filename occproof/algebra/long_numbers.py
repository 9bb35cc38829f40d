"""sympy's rationals, for those that have more digits than Python's `str` will write."""

from typing import Any

import sympy
from flint import fmpq

from occproof.syntax.notation import fits_str


class _PrintedByFlint:
    """The methods that sympy's printers look for. It equals, and hashes as, the plain number."""

    __slots__ = ()
    p: int
    q: int

    def __hash__(self) -> int:
        return hash(sympy.Rational(self.p, self.q))

    def _sympystr(self, printer: Any) -> str:
        return str(fmpq(self.p, self.q))

    def _sympyrepr(self, printer: Any) -> str:
        return f"Rational({fmpq(self.p)}, {fmpq(self.q)})"

    def _latex(self, printer: Any) -> str:
        sign = "- " if self.p < 0 else ""
        fraction = f"{sign}\\frac{{{fmpq(abs(self.p))}}}{{{fmpq(self.q)}}}"
        return str(fmpq(self.p)) if self.q == 1 else fraction

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self)


class LongInteger(_PrintedByFlint, sympy.Integer):  # type: ignore[misc]
    __slots__ = ()


class LongRational(_PrintedByFlint, sympy.Rational):  # type: ignore[misc]
    __slots__ = ()


def sympy_rational(x: fmpq) -> Any:
    """Return `x` as a sympy number that can be printed, however long it is."""
    if fits_str(x):
        return sympy.Rational(int(x.p), int(x.q))
    return LongInteger(int(x.p)) if x.q == 1 else LongRational(int(x.p), int(x.q))
