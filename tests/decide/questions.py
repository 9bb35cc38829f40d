"""Pieces and scalars from text."""

from helpers import LOOP, as_data

from occproof.formats.case import build
from occproof.syntax.parser import parse

PARAMETERS = {
    "p": "[0, 1]",
    "q": "(0, 1)",
    "c": "(0, oo)",
    "x": "real",
    "y": "real",
    "n": "integer >= 0",
    "k": "integer",
    "i": "integer in [1, 6]",
}


def fresh_box():
    """Return the whole box of `PARAMETERS`, and a function from formulas to scalars on it."""
    region = build({**as_data(LOOP), "parameters": PARAMETERS}).region
    [piece] = region.pieces
    return piece, lambda words: region.evaluator(piece).finite(parse(words))
