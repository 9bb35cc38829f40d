"""A printed limit, optimum, moment or eigenvalue, read back, has the value of `pointwise`."""

from random import Random

import differential
import generators
import pointwise
import pytest
import tomli_w
from reading import value

from occproof.api.case import from_text
from occproof.syntax.parser import parse


def check(generator, quantity, points):
    """Return the number of points at which the printed formula was compared."""
    words, compared = pointwise.written(quantity), 0
    branches = from_text(tomli_w.dumps(generator.case())).eval(words).as_json()
    for point in generators.distinct(points, [quantity])[::5]:
        [branch] = [x for x in branches if all(value(parse(c), point) for c in x["conditions"])]
        try:
            expected = pointwise.outcome(quantity, generator.complete(point))
        except pointwise.Unsure:
            continue
        if branch["value"] == "undefined":
            assert expected is None, (words, point)
        elif branch["value"] is not None:
            found = value(parse(branch["value"]), point)
            assert found == pytest.approx(float(expected), abs=1e-7), (words, point)
            compared += 1
    return compared


@pytest.mark.parametrize("family", ["limits", "optima", "returns", "matrices"])
def test_closed_forms_are_true(family):
    random = Random(1)
    generator, points = generators.FAMILIES[family](random), differential.points_for(random)
    assert sum(check(generator, generator.quantity(name), points) for name in "xpxp") >= 5
