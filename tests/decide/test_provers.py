"""Each prover alone: what it is for, and that it never gives a wrong answer."""

from functools import partial

import pytest
from questions import fresh_box

from occproof.algebra.interval import RELATIONS, Sign
from occproof.decide import provers, trust
from occproof.decide.piece import Piece, Proved, Refuted, SignClaim, Split
from occproof.decide.rules import Rule

TRUE = {
    "p*(1 - p)*(1 + c) >= 0": provers.by_bounds,
    "q^n > 0": provers.by_bounds,
    "log(2) - 0.6931471805599453094172321214581765 > 0": partial(provers.by_enclosure, bits=512),
    "x^4 - x + 1 > 0": provers.over_the_reals,
    "exp(x) - 1 - x >= 0": provers.over_the_reals,
    "(k - 5)*(k - 6) + (n - 3)*(n - 4) >= 0": provers.over_the_integers,
    "2^n - n > 0": provers.by_induction,
    "(1 - p)^n + n*p - 1 >= 0": provers.by_induction,
    "2^i - 11*i < 0": provers.by_induction,
}
# Each fails at few points, or by little.
FALSE = [
    "p*(1 - p) > 0",
    "p^n > 0",
    "x^2 - 2 != 0",
    "(3*x - 1)^2 + (7*y - 2)^2 > 0",
    "exp(x) - 1 - x > 0",
    "log(2) - 0.6931471805599453094172321214581766 > 0",
    "(k - 5)*(k - 7) >= 0",
    "2^n - n^2 >= 0",
    "(n - 30)^2 * 2^n > 0",
    "(999/1000)^n - 1/2 > 0",
    "2^i - 10*i < 0",
]


def claim_of(words):
    formula, relation, _ = words.rsplit(" ", 2)
    piece, scalar = fresh_box()
    return SignClaim(piece, scalar(formula), RELATIONS[relation])


@pytest.mark.parametrize(("words", "prover"), TRUE.items(), ids=TRUE)
def test_a_prover_proves_what_it_is_for(words, prover):
    answer = prover(claim_of(words))
    assert isinstance(answer, Proved)
    assert answer.reason


@pytest.mark.parametrize("words", TRUE)
def test_no_prover_refutes_a_true_claim(words):
    assert not any(isinstance(prover(claim_of(words)), Refuted) for prover in provers.PROVERS)


@pytest.mark.parametrize("words", FALSE)
def test_no_prover_proves_a_false_claim_and_each_witness_is_one(monkeypatch, words):
    monkeypatch.setattr(provers, "_STEP_SECONDS", 0.2)
    for prover in provers.PROVERS:
        claim = claim_of(words)
        answer = prover(claim)
        assert not isinstance(answer, Proved)
        if answer:
            assert not answer.point.decide_or_split(answer.point.evaluate(claim.x), claim.signs)


def test_samples_refute_and_never_prove():
    assert isinstance(provers.at_samples(claim_of("x - y != 0")), Refuted)
    assert provers.at_samples(claim_of("x^2 + 1 > 0")) is None


def test_only_the_prover_that_succeeds_is_cited_and_later_ones_are_not_asked():
    def fails(claim):
        trust.cite(Rule.ARB)

    def succeeds(claim):
        trust.cite(Rule.Z3)
        return Proved("by hand") if claim.signs == Sign.POSITIVE else None

    box, scalar = fresh_box()
    x = scalar("x^4 - x + 1")
    piece = Piece([fails, succeeds, lambda _: pytest.fail("asked too late")], box.box)
    assert trust.traced(lambda: piece.decide_or_split(x, Sign.POSITIVE)) == (True, {Rule.Z3})
    with pytest.raises(Split):
        Piece([fails], box.box).decide_or_split(x, Sign.POSITIVE)
