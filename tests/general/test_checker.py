"""The checker, on a proof made by hand: a mean Σ p(s) f(s) is at most 1 if each f(s) is."""

import pytest
from flint import fmpq

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import Split
from occproof.formats.case import build
from occproof.general.checker import checked
from occproof.general.facts import Facts, KnownSign
from occproof.general.proofs import Line, Reason, Relation
from occproof.general.statements import HasSign
from occproof.general.tensors import STATE, Symbol, constant, fresh
from occproof.syntax.tree import Name

P, F, SLACK = (Symbol([STATE]) for _ in range(3))
S, T, SUMMED = fresh(STATE), fresh(STATE), -2
WHY = Reason(("a hypothesis",))
TOTAL = Relation((), P(S).summed(S) - constant(1), WHY)
BOUND = Relation((S,), SLACK(S) - constant(1) + F(S), WHY)
GAP = constant(1) - (P(S) * F(S)).summed(S)
GOAL = HasSign(GAP, Sign.NONNEGATIVE)
BY_TOTAL = Line(TOTAL, (), ())
BY_BOUND = Line(BOUND, (SUMMED,), ((P, (SUMMED,)),))
LINES = [(BY_TOTAL, -ONE), (BY_BOUND, -ONE)]


@pytest.fixture(scope="module")
def problem():
    return build({"parameters": {"x": "[0, 1]"}, "mdp": {"kind": "any", "discount": "1/2"}})


@pytest.fixture
def piece(problem):
    return problem.region.pieces[0]


def known(relations=(TOTAL, BOUND), signed=(P, SLACK)):
    facts = Facts()
    facts.own_relations += relations
    facts.signs.update(dict.fromkeys(signed, KnownSign(WHY)))
    return facts


def test_the_proof_is_accepted_with_its_remainder(piece):
    assert checked(piece, known(), GOAL, LINES).remainder == (P(S) * SLACK(S)).summed(S)


@pytest.mark.parametrize(
    "lines",
    [
        LINES[:1],
        LINES[1:],
        [(BY_TOTAL, -ONE), (BY_BOUND, ONE)],
        [(BY_TOTAL, -ONE), (BY_BOUND, fmpq(-999_999, 1_000_000))],
        [(BY_TOTAL, fmpq(-2)), (BY_BOUND, -ONE)],
        [(BY_TOTAL, -ONE), (BY_BOUND._replace(at=(T,)), -ONE)],
        [(BY_TOTAL, -ONE), (BY_BOUND._replace(at=(-4,)), -ONE)],
        [(BY_TOTAL, -ONE), (BY_BOUND._replace(multiplier=()), -ONE)],
    ],
)
def test_tampered_lines_and_weights_are_rejected(piece, lines):
    assert checked(piece, known(), GOAL, lines) is None


@pytest.mark.parametrize("signs", [Sign.POSITIVE, Sign.ZERO])
def test_a_nonnegative_remainder_proves_nothing_stronger(piece, signs):
    assert checked(piece, known(), HasSign(GAP, signs), LINES) is None


def test_a_forged_relation_is_rejected(piece):
    forged = Line(Relation((), GAP, WHY), (), ())
    assert checked(piece, known(), GOAL, [(forged, ONE)]) is None


def test_what_is_supposed_inside_is_unknown_outside(piece):
    outer = known(relations=[TOTAL], signed=[P])
    with_relation, with_both = Facts(outer), Facts(outer)
    with_relation.own_relations.append(BOUND)
    with_both.own_relations.append(BOUND)
    with_both.signs[SLACK] = KnownSign(WHY)
    assert checked(piece, with_both, GOAL, LINES)
    assert checked(piece, with_relation, GOAL, LINES) is None
    assert checked(piece, outer, GOAL, LINES) is None


def test_only_a_true_square_is_nonnegative(piece):
    def is_accepted(x):
        return checked(piece, known(), HasSign(x, Sign.NONNEGATIVE), []) is not None

    assert is_accepted((F(S) * F(S)).summed(S))
    assert not is_accepted(F(S) * F(T))
    assert not is_accepted(F(S) * F(S) * F(S))


def test_a_weight_or_a_sign_that_fails_somewhere_splits_the_piece(problem, piece):
    x = ClaimEvaluator(piece, problem).number(Name("x"))
    with pytest.raises(Split):
        checked(piece, known(), GOAL, [*LINES, (BY_TOTAL, 1 / x), (BY_TOTAL, -1 / x)])
    with pytest.raises(Split):
        checked(piece, known(), HasSign(GAP + constant(x), Sign.POSITIVE), LINES)
