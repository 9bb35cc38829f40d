"""Whatever verdict a generated claim expects, an accepted certificate agrees with `pointwise`."""

import json
from collections import Counter
from fractions import Fraction
from random import Random

import pytest
from differential import TooSlow, points_for, time_limit, truth_at
from generators import FAMILIES, distinct
from pointwise import Unsure, written

from occproof.certificate import checker
from occproof.certificate.cases import region
from occproof.certificate.claims import Evaluator
from occproof.certificate.finding.build import statement
from occproof.certificate.finding.trees import Finder, tree
from occproof.certificate.rules import Rejected, require
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.syntax.notation import text
from occproof.syntax.parser import parse

OUTCOMES = {"outside": "excluded"}


def compared(family, seed, size, seconds=None, most_points=10):
    """Evaluate claims at some points, and try to certify each as proved and as undefined."""
    random, tally = Random(seed), Counter()
    generator = FAMILIES[family](random)
    model = statement(build(generator.case()))[0]
    points = [*map(generator.complete, points_for(random))]
    for _ in range(size):
        try:
            assumptions, that = generator.claim(points)
        except Unsure:
            continue
        own = [*distinct(points, [that, *assumptions])]
        own = random.sample(own, min(len(own), most_points))
        truths = [truth_at(assumptions, that, point) for point in own]
        texts = [text(parse(written(x))) for x in (that, *assumptions)]
        claim = {"that": texts[0], "assume": texts[1:]}
        examples = dict(zip(truths, own, strict=True))
        examples.pop("unsure", None)
        for truth, point in examples.items():
            at = {name: str(Fraction(point[name])) for name in model["parameters"]}
            finder = Finder(checker.point(model, at))
            try:
                outcome = Evaluator(model, finder).outcome(claim)
            except Rejected:
                continue
            assert outcome == OUTCOMES.get(truth, truth), (claim, at, generator.setting)
            tally["points"] += 1
            for verdict in (x for x, needed in checker.AT_POINT.items() if needed == outcome):
                entry = {
                    **claim,
                    "verdict": verdict,
                    "point": {"at": at, "witnesses": finder.found},
                }
                try:
                    with time_limit(seconds):
                        entry["cases"] = cases_of(model, entry)
                except (Undecided, TooSlow):
                    continue
                list(checker.established(*json.loads(json.dumps([model, entry]))))
                wrong = {"proved": {"false", "undefined"}, "undefined": {"false"}}.get(verdict, ())
                assert {*truths}.isdisjoint(wrong), (verdict, claim, generator.setting)
                tally[verdict] += 1
    return tally


def cases_of(model, entry):
    def leaf(finder):
        outcome = Evaluator(model, finder).outcome(entry)
        require(outcome in checker.ALLOWED[entry["verdict"]], "claim", outcome)
        return {}

    return None if entry["verdict"] == "refuted" else tree(region(model, []), leaf)


@pytest.mark.parametrize("family", ["sums", "limits", "returns", "matrices"])
def test_an_accepted_certificate_agrees_with_an_independent_evaluation(family):
    tally = compared(family, "1", 8)
    assert tally["points"]
    assert tally["proved"] + tally["refuted"] + tally["undefined"]
