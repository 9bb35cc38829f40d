"""Greek letters and rounded decimals, for every notation."""

import unicodedata

from flint import arb, ctx, fmpq

from occproof.algebra.syntax import Expr

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_NAMES = f"{_SMALL} upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"


def _letter(name: str) -> str:
    spelling = name.lower().replace("lambda", "lamda")
    return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {spelling}")


GREEK = {name: _letter(name) for name in _NAMES.split()}


def decimal(value: Expr, digits: int) -> str:
    """Return a rational, rounded for display.

    >>> decimal(fmpq(2, 3), 4)
    '0.6667'
    """
    assert isinstance(value, fmpq)
    with ctx.workprec(4 * digits + 64):
        return arb(value).str(digits, radius=False)
