"""Greek letters, by their names."""

import unicodedata

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_NAMES = f"{_SMALL} upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"


def _letter(name: str) -> str:
    spelling = name.lower().replace("lambda", "lamda")
    return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {spelling}")


GREEK = {name: _letter(name) for name in _NAMES.split()}
