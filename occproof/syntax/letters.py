"""Greek letters by their names, and how a name looks when it is typeset."""

import re
import unicodedata

_SMALL = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_NAMES = f"{_SMALL} upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"


def _letter(name: str) -> str:
    spelling = name.lower().replace("lambda", "lamda")
    return unicodedata.lookup(f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {spelling}")


GREEK = {name: _letter(name) for name in _NAMES.split()}
LETTERS = GREEK | {"eps": "ε"}
"""The names that are printed as a letter."""


def stem_and_script(name: str) -> tuple[str, str] | None:
    """Split a name that is one letter, with or without a subscript.

    >>> stem_and_script("gamma_0"), stem_and_script("left")
    (('γ', '0'), None)
    """
    match = re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([^\W_]+))?", name)
    if match and (len(match[1]) == 1 or match[1] in LETTERS):
        return LETTERS.get(match[1], match[1]), match[2] or match[3] or ""
    return None


def look(name: str) -> tuple[str, str]:
    """Return a key that two names share if they are typeset alike.

    >>> look("x_gamma") == look("x_γ"), look("s1") == look("s_1"), look("s") == look("S")
    (True, True, False)
    """
    name = unicodedata.normalize("NFKC", name)
    stem, script = stem_and_script(name) or (name, "")
    return stem, LETTERS.get(script, script)
