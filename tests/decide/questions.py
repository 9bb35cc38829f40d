"""A box of parameters, and scalars on it from text."""

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval
from occproof.algebra.scalar import ONE, ZERO
from occproof.decide.provers import whole_box
from occproof.formulas.evaluate import Evaluator
from occproof.syntax.parser import parse

BOX = {
    Parameter("p"): Interval(ZERO, ONE, True, True),
    Parameter("q"): Interval(ZERO, ONE),
    Parameter("c"): Interval(ZERO),
    Parameter("x"): Interval(),
    Parameter("y"): Interval(),
    Parameter("n", integer=True): Interval(ZERO, None, True),
    Parameter("k", integer=True): Interval(),
    Parameter("i", integer=True): Interval(ONE, fmpq(6), True, True),
}


def fresh_box():
    """Return the box with nothing known of it yet, and a function from formulas to scalars."""
    piece = whole_box(BOX)
    evaluator = Evaluator(piece, {parameter.name: parameter for parameter in BOX})
    return piece, lambda words: evaluator.finite(parse(words))
