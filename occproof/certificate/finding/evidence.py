"""Find evidence for signs, and where there is none, a way to split the case."""

from collections.abc import Sequence
from typing import Any

from occproof.algebra.scalar import factored
from occproof.certificate.cases import Case
from occproof.certificate.finding.scalars import as_poly, as_scalar
from occproof.certificate.polynomials import Poly
from occproof.certificate.rules import require


def evidence(case: Case, poly: Poly, goals: Sequence[set[int]]) -> Any:
    """Return evidence that the signs of `poly` lie in one of the goals, or None."""
    return None


def emptiness(case: Case) -> dict[str, Any] | None:
    """Return a polynomial, under "of", with "evidence" that it has no sign on the case."""
    return None


def split(case: Case, poly: Poly, goals: Sequence[set[int]] = ()) -> dict[str, Any]:
    """Split on a factor whose sign is open, which makes for simpler cases than the whole."""
    require(
        {*poly.names()} <= case.box.keys(), "scope", "a sign depends on a symbolic phase or a slope"
    )
    factors = (as_poly(factor) for factor, _ in factored(as_scalar(poly))[1])
    return {"sign of": str(next((f for f in factors if len(case.signs(f)) > 1), poly))}
