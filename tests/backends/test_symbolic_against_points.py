"""Symbolic results, evaluated at points of the region, against fresh solves there."""

from fractions import Fraction

from flint import fmpq
from helpers import as_python, at_point, outcome
from hypothesis import given
from hypothesis import strategies as st
from strategies import cases

from occproof.algebra.scalar import RationalFunction
from occproof.claims.checker import ClaimChecker, is_statement
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.provers import point_at
from occproof.errors import Undecided
from occproof.formats.case import build
from occproof.formulas.piecewise import closed_forms, local_conditions
from occproof.syntax.parser import parse

POINTS = [
    {"gamma": gamma, "p": p, "n": n}
    for gamma, p in [
        (0, 1),
        (Fraction(1, 2), 0),
        (Fraction(2, 3), 1),
        (Fraction(1, 3), Fraction(1, 2)),
    ]
    for n in (0, 1, 2, 7)
]
TERMS = [
    "mu(pi, s0, a)",
    "ends(pi)",
    "prob(markov(pi), s0, b)",
    "realizable(pi)",
    "covers(inner, pi)",
]


@given(cases(["gamma", "1/2", "1"], symbolic=True, most_states=2), st.sampled_from(TERMS))
def test_each_point_lies_in_one_piece_whose_closed_form_has_its_value(decided, data, words):
    problem = build(data)
    region, tree = problem.region, parse(words)
    kind = "truth" if is_statement(tree) else "number"
    tree = getattr(ClaimChecker(problem), kind)(tree)
    leaves = closed_forms(
        *region.pieces, lambda p: [getattr(ClaimEvaluator(p, problem), kind)(tree)]
    )
    for values in POINTS:
        exact = {name: fmpq(*Fraction(x).as_integer_ratio()) for name, x in values.items()}
        point = point_at({p: exact[p.name] for p in region.parameters})
        inside = region.evaluator(point).truth
        [(piece, found)] = [
            leaf for leaf in leaves if all(map(inside, local_conditions(region, leaf[0])))
        ]
        decided.append(not isinstance(found, Undecided))
        if not decided[-1]:
            continue
        found = found if isinstance(found, Exception) else found[0]
        if isinstance(found, RationalFunction):
            point = point_at({p: _coordinate(p, exact) for p in piece.box})
            found = point.closed(point.evaluate(found))
        assert as_python(found) == at_point(data, **values)(words)


def _coordinate(parameter, exact):
    if parameter.origin is None:
        return exact[parameter.name]
    whole, modulus, residue = parameter.origin
    return (_coordinate(whole, exact) - residue) / modulus


@given(cases(["gamma"], symbolic=True, most_states=2))
def test_the_equivalence_is_proved_for_every_discount_below_one(data):
    assert outcome(data, "equivalent(pi, markov(pi))") == "proved"
