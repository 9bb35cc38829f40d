"""Turn the floats of a library's table into fractions, and keep a note of it."""

from collections.abc import Mapping
from fractions import Fraction
from math import isfinite, ulp
from numbers import Rational
from typing import Any, TypeVar

from occproof.errors import InputError

TOLERANCE = 1e-12

K = TypeVar("K")


def simplest(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the least denominator from `low` to `high`.

    >>> simplest(Fraction("0.33"), Fraction("0.34"))
    Fraction(1, 3)
    """
    if low <= 0:
        return Fraction(0) if high >= 0 else -simplest(-high, -low)
    # The continued fractions of a/b and c/d are followed while they agree.
    (a, b), (c, d) = low.as_integer_ratio(), high.as_integer_ratio()
    p, q, earlier_p, earlier_q = 1, 0, 0, 1
    while (ceiling := -(-a // b)) * d > c:
        whole = ceiling - 1
        p, q, earlier_p, earlier_q = whole * p + earlier_p, whole * q + earlier_q, p, q
        a, b, c, d = d, c - whole * d, b, a - whole * b
    return Fraction(ceiling * p + earlier_p, ceiling * q + earlier_q)


def _is_float(x: Any) -> bool:
    return isinstance(x, float) or getattr(x, "is_Float", False)


class Floats:
    """Reads floats as fractions. The tolerance is relative, so a tiny probability stays above 0."""

    def __init__(self, tolerance: float = TOLERANCE) -> None:
        if not 0 <= tolerance < 1:
            raise InputError("the tolerance must lie in [0, 1).")
        self._tolerance = tolerance
        self._simplest: dict[float, Fraction] = {}
        self._example: tuple[float, Fraction] | None = None
        self._normalised = 0

    def _fraction(self, x: float) -> Fraction:
        """Return the simplest fraction within the tolerance. A whole number stays as it is."""
        if not isfinite(x):
            raise InputError(f"{x} is not a finite number.")
        if x not in self._simplest:
            # Near 1 it narrows, so that a small chance of the contrary is kept too.
            near_one = max(1000 * self._tolerance * abs(1 - x), 4 * ulp(1))
            margin = Fraction(0 if x.is_integer() else min(self._tolerance * abs(x), near_one))
            self._simplest[x] = simplest(Fraction(x) - margin, Fraction(x) + margin)
        return self._simplest[x]

    def exact(self, x: Any) -> Any:
        """Return a float as a fraction, and anything else as it is."""
        if not _is_float(x):
            return x
        found = self._fraction(x := float(x))
        if self._example is None and found != x:
            self._example = x, found
        return found

    def law(self, row: Mapping[K, Any]) -> dict[K, Any]:
        """Return a row of probabilities, with its floats as fractions.

        If the simplest fractions do not sum to 1, the floats are taken as they are printed, and
        scaled so that the row does. It must miss 1 by no more than the tolerance.
        """
        floats = {key: float(x) for key, x in row.items() if _is_float(x)}
        others = [x for key, x in row.items() if key not in floats]
        if floats and all(isinstance(x, Rational) for x in others):
            share = 1 - sum(Fraction(int(x.numerator), int(x.denominator)) for x in others)
            if sum(map(self._fraction, floats.values())) != share:
                return {**row, **self._scaled(floats, Fraction(share))}
        return {key: self.exact(x) for key, x in row.items()}

    def _scaled(self, floats: Mapping[K, float], share: Fraction) -> dict[K, Fraction]:
        """Scale the floats to sum to `share`, which they must do to within the tolerance."""
        # Decimals have one denominator, where the simplest fractions would make a very long one.
        decimals = {key: Fraction(repr(x)) for key, x in floats.items()}
        whole = sum(decimals.values(), Fraction(0))
        if abs(whole - share) > self._tolerance or min(whole, share) <= 0:
            raise InputError(self._complaint(whole + 1 - share))
        self._normalised += 1
        scale = share / whole
        return {key: x * scale for key, x in decimals.items()}

    def _complaint(self, total: Fraction) -> str:
        short = total.limit_denominator(1000)
        is_short = short != 1 and abs(short - total) < TOLERANCE
        words = f"probabilities sum to {short if is_short else float(total)}, not 1."
        if self._tolerance < abs(total - 1) < 1e-6:
            return (
                f"{words} The tolerance is {self._tolerance:g}. For float32, pass tolerance=1e-6."
            )
        return words

    def notes(self) -> list[str]:
        """Say how the floats so far were read, if that changed any."""
        notes = []
        if self._normalised:
            rows = "1 row" if self._normalised == 1 else f"{self._normalised} rows"
            notes.append(
                f"In {rows} of probabilities, the floats were read as the decimals that Python "
                "prints, and normalised to sum to exactly 1. No sum missed 1 by more than "
                f"{self._tolerance:g}."
            )
        if self._example:
            x, exact = self._example
            each = "Each other" if self._normalised else "Each"
            notes.append(
                f"{each} float was read as the simplest fraction within a relative "
                f"{self._tolerance:g} of it, such as {x} as {exact}."
            )
        return notes
