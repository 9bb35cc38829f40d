"""Evidence for the sign of a polynomial on a case. Each kind is checked with no search."""

from __future__ import annotations

from typing import Any

from .cases import Case
from .polynomials import Poly
from .rules import require


def proved(case: Case, poly: Poly, evidence: Any) -> set[int]:
    """Return signs among which are all that `poly` takes on the case. With none, it is empty."""
    require(evidence is None, "sign", "its evidence is of no known kind")
    return case.signs(poly)
