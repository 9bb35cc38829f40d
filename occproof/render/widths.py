"""The width of words and formulas on one line, in characters."""

import unicodedata

from occproof.model.derivation import Prose
from occproof.render.terminal import pretty
from occproof.render.tex_text import is_printed
from occproof.syntax.tree import Label


def width_of(c: str) -> int:
    """Return about how many letters' room a character of a name takes."""
    if c in " ^" or unicodedata.combining(c):
        return 0
    if c in "mwMW%&#<>":
        return 2
    return 1 if is_printed(c) else len("[U+0000]") + 2


def inline_width(prose: Prose) -> int:
    """Return the width of words and formulas on one line, with nothing stacked."""
    texts = (
        x if isinstance(x, str) else x.text if isinstance(x, Label) else pretty(x) for x in prose
    )
    return sum(1 if c == " " else width_of(c) for own in texts for c in own)
