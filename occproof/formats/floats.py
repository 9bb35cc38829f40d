"""Turn the floats of a library's table into fractions, and keep a note of it."""

from fractions import Fraction
from math import floor, isfinite, ulp
from numbers import Rational
from typing import Any

from occproof.errors import InputError

TOLERANCE = 1e-12


def simplest(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the least denominator from `low` to `high`.

    >>> simplest(Fraction("0.33"), Fraction("0.34"))
    Fraction(1, 3)
    """
    whole = floor(low)
    if whole == low or whole + 1 <= high:
        return Fraction(min(max(0, whole + (whole != low)), floor(high)))
    return whole + 1 / simplest(1 / (high - whole), 1 / (low - whole))


class Floats:
    """The tolerance is relative, so that a tiny probability does not become 0."""

    def __init__(self, tolerance: float = TOLERANCE) -> None:
        if not 0 <= tolerance < 1:
            raise InputError("the tolerance must lie in [0, 1).")
        self._tolerance, self._read = tolerance, dict[float, Fraction]()

    def exact(self, x: Any) -> Any:
        """Return a float as a fraction, and anything else as it is."""
        if isinstance(x, Rational) or not (isinstance(x, float) or getattr(x, "is_Float", False)):
            return x
        if not isfinite(x := float(x)):
            raise InputError(f"{x} is not a finite number.")
        if x not in self._read:
            # Near 1 it narrows, so that a small chance of the contrary is kept too.
            near_one = max(1000 * self._tolerance * abs(1 - x), 4 * ulp(1))
            margin = Fraction(0 if x.is_integer() else min(self._tolerance * abs(x), near_one))
            self._read[x] = simplest(Fraction(x) - margin, Fraction(x) + margin)
        return self._read[x]

    def notes(self) -> list[str]:
        changed = [(x, exact) for x, exact in self._read.items() if exact != x]
        if not changed:
            return []
        x, exact = changed[0]
        return [
            f"Each float was read as the simplest fraction within a relative {self._tolerance:g} "
            f"of it, such as {x} as {exact}."
        ]

    def advice(self) -> list[str]:
        return [
            "For float32, pass tolerance=1e-6. For random floats, make each a Fraction, and divide "
            "each row by its sum."
        ] * bool(self.notes())
