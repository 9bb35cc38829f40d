"""No solver is trusted: whatever one answers, no verdict is wrong.

Each trial gives a true equation, which is proved. Then one solver's answers are corrupted, and the
equation must be proved another way, or be undecided because the answer was rejected. Its negation
must not be proved.
"""

import re
from dataclasses import replace
from itertools import chain
from pkgutil import resolve_name

import pytest
from flint import fmpq
from helpers import decision, outcome

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import ONE, ZERO, variable
from occproof.decide import points
from occproof.decide.provers import whole_box
from occproof.linear.vector import Quotient

PARAMETERS = {"g": "(0, 1)", "p": "(0, 1)", "x": "real", "n": "integer >= 1"}
# A claim is first tried at simple points. After this, only the general formula can show it false.
HIDDEN = "n < 100"
REJECTED = "its check|their check|no closed form|could not be computed"


def case(discount, transitions, rewards=None, **policies):
    mdp = {"discount": discount, "start": "s0", "transitions": transitions}
    return {"parameters": PARAMETERS, "mdp": mdp | {"rewards": rewards or {}}, "policies": policies}


def ring(size, discount):
    """The first state is visited at the times 0, size, 2 size, …."""
    moves = {f"s{i}": {"a": f"s{(i + 1) % size}"} for i in range(size)}
    return case(discount, moves), "mu(uniform, s0)", f"1/(1 - ({discount})^{size})"


def stopped(transitions):
    """Play a for n steps, and then end the episode by b."""
    moves = {state: {"a": law, "b": "end"} for state, law in transitions.items()}
    return case(1, moves, pi={"phases": [{"steps": "n", "play": "a"}, {"play": "b"}]})


def clocked(transitions, b):
    rule = {"*": {"a": f"1 - {b}", "b": b}}
    return case(1, transitions, pi={"clock": "t", "play": rule})


FREE = case("1/2", {"s0": {"a": "end"}})


# The chance of being in s0 at time n is 1/2 + λⁿ/2, where λ is 1 - 2p.
FLIPS = (
    stopped({"s0": {"s0": "1 - p", "s1": "p"}, "s1": {"s1": "1 - p", "s0": "p"}}),
    "mu(pi, s0, b)",
    "1/2 + (1 - 2*p)^n/2",
)
SLIDES = (
    stopped({"s0": {"s0": "1/2", "s1": "1/2"}, "s1": {"s1": "1/3", "end": "2/3"}}),
    "mu(pi, s1, b)",
    "3/2^n - 3/3^n",
)
# The episode lasts to time t with chance 2/((t + 1)(t + 2)).
FADES = clocked({"s0": {"a": "s0", "b": "end"}}, "2/(t + 3)"), "mu(pi)", "2"
_MIXING = {"s0": {"s0": "1/4", "s1": "1/2", "end": "1/4"}, "s1": {"s0": "3/4", "end": "1/4"}}
MIXES = clocked({s: {"a": law, "b": law} for s, law in _MIXING.items()}, "1/(t + 2)"), "mu(pi)", "4"
CHAIN = case("1/2", {"s0": {"a": "s1"}, "s1": {"a": "s1"}}), "mu(uniform, s1)", "1"
VALUE = case("1/2", {"s0": {"a": "s1"}, "s1": {"a": "s1"}}, {"s1": {"a": 1}}), "V(uniform, s0)", "1"
BEST = case("g", {"s0": {"a": "s0", "b": "end"}}, {"s0": {"a": 1}}), "best_value()", "1/(1 - g)"
SQUARES = (FREE, "sum(t^2, t, 1, n)", "n*(n + 1)*(2*n + 1)/6")
POLES = (FREE, "sum(1/(t*(t + 1)), t, 1, n)", "n/(n + 1)")


def doubled(answer):
    return [2 * x for x in answer[0]], answer[1]


def one_entry_moved(answer):
    return [answer[0][0] + answer[1], *answer[0][1:]], answer[1]


def zero_over_zero(answer):
    return [ZERO] * len(answer[0]), ZERO


def negated(x):
    return Quotient({i: -y for i, y in x.numerators.items()}, x.denominator)


def roots_halved(factors):
    return {
        tuple(c / 2 ** (len(f) - 1 - k) for k, c in enumerate(f)): e for f, e in factors.items()
    }


def twice(x):
    return 2 * x


MIXED = (
    case("1/2", {"s0": {"work": "s0", "rest": "s0"}}, {"s0": {"work": 1}}),
    "sup(value(P) for P in policies if mu(P, s0, work) <= p)",
    "p",
)

TRIALS = [
    *(
        (f"linear.solve:{solver}", corruption, equation)
        for solver, equation in [
            ("dense", ring(2, "1/2")),
            ("dense", SLIDES),  # Here it finds only the weights of the eigenvalues.
            ("refine", ring(50, "1/2")),
            ("eliminate", ring(2, "g")),
            ("by_adjugate", ring(12, "g")),
            ("_in_lowest_terms", ring(2, "g")),
        ]
        for corruption in (doubled, one_entry_moved, zero_over_zero)
    ),
    # Blocks of a single node
    ("linear.solve:_block_by_block", negated, ring(1, "g")),
    ("linear.solve:_block_by_block", negated, CHAIN),
    ("linear.solve:_block_by_block", lambda _: Quotient({}), CHAIN),
    ("linear.solve:_block_by_block", lambda _: Quotient({}, ZERO), ring(1, "1/2")),
    ("linear.solve:components", lambda blocks: blocks[::-1], VALUE),
    # Guesses in floats and balls
    ("linear.refinement:_denominator_near", lambda x: x + 1, ring(50, "1/2")),
    ("linear.refinement:_joined", lambda xs: [2 * x for x in xs], ring(50, "1/2")),
    ("algebra.enclosure:nearest_integer", lambda x: x + 1, (FREE, "floor(exp(3))", "20")),
    ("algebra.enclosure:nearest_integer", lambda x: x - 1, (FREE, "floor(exp(3))", "20")),
    ("algebra.enclosure:nearest_integer", lambda x: x + 2, (FREE, "floor(exp(3))", "20")),
    # Spectra
    ("linear.series:determinant", lambda x: x + 1, FLIPS),
    ("linear.series:_characteristic", lambda f: [f[0] / 2, *f[1:]], SLIDES),
    ("linear.series:monic_factors", roots_halved, SLIDES),
    ("linear.series:components", lambda blocks: [[i] for own in blocks for i in own], FLIPS),
    ("linear.spectrum:monic_factors", roots_halved, SLIDES),
    ("linear.spectrum:power_sums", lambda sums: [*map(twice, sums)], SLIDES),
    ("linear.spectrum:power_sums", lambda sums: [sums[0], *map(twice, sums[1:])], FLIPS),
    # Recurrences
    ("linear.recurrence:_first_order", twice, FADES),
    ("linear.recurrence:_first_order", lambda _: ONE, FADES),
    ("linear.recurrence:partial_sum", lambda x: x + 1, FADES),
    ("linear.recurrence:product_below", lambda x: x * x, FADES),
    ("linear.recurrence:_constant", lambda xs: {i: 2 * x for i, x in xs.items()}, MIXES),
    # Sums and products
    ("calculus.antidifference:_gosper", twice, SQUARES),
    ("calculus.antidifference:_geometric", lambda x: replace(x, whole=2 * x.whole), POLES),
    (
        "calculus.antidifference:_reduced",
        lambda x: replace(x, term=2 * x.term, whole=2 * x.whole),
        SQUARES,
    ),
    ("calculus.antidifference:_grouped", lambda _: [], SQUARES),
    ("calculus.antidifference:telescoped", lambda x: (2 * x[0], x[1]), SQUARES),
    ("calculus.series:telescoped", lambda x: (x[0] / 2, x[1]), FADES),
    # Optima
    ("control.guess:improved", lambda rows: [1 - row for row in rows], BEST),
    ("linear.simplex:_Tableau.on_basis", lambda xs: xs[::-1], MIXED),
    ("linear.simplex:_Tableau.price", lambda x: x + 1, MIXED),
]


@pytest.fixture
def corrupt(monkeypatch):
    """Corrupt a function's answers. Return a list that gets each answer that was changed."""

    def patch(place, corruption):
        place = place if place.startswith("scipy") else f"occproof.{place}"
        honest, changed = resolve_name(place), []

        def corrupted(*args, **options):
            answer = honest(*args, **options)
            if answer is None:
                return None
            if (wrong := corruption(answer)) != answer:
                changed.append(answer)
            return wrong

        monkeypatch.setattr(place.replace(":", "."), corrupted)
        return changed

    return patch


@pytest.mark.parametrize(("place", "corruption", "equation"), TRIALS, ids=[x[0] for x in TRIALS])
def test_a_wrong_answer_gives_no_wrong_verdict(corrupt, place, corruption, equation):
    data, left, right = equation
    assert outcome(data, f"{left} == {right}") == "proved"
    changed = corrupt(place, corruption)
    assert outcome(data, f"{HIDDEN} or {left} != {right}") in ("false", "undecided")
    found = decision(data, f"{left} == {right}")
    assert found.verdict.value == "proved" or re.search(REJECTED, found.reason)
    assert changed


def test_a_wrong_factorisation_in_floats_is_passed_over(corrupt):
    class Skewed:
        def __init__(self, factors):
            self.U, self.solve = factors.U, lambda *args: 1.5 * factors.solve(*args)

    data, left, right = ring(50, "1/2")
    changed = corrupt("scipy.sparse.linalg:splu", Skewed)
    assert outcome(data, f"{left} == {right}") == "proved"
    assert changed


def test_a_wrong_product_on_a_walk_is_not_believed(corrupt):
    # No recurrence checks this product. The walk reaches n with chance 1/(n + 1).
    walk = {"kind": "walk", "discount": 1, "start": 0, "position": "m"}
    moves = {"on": {"1": "(m + 1)/(m + 2)", "end": "1/(m + 2)"}}
    data = {"parameters": PARAMETERS, "mdp": walk | {"moves": moves}}
    assert outcome(data, "mu(uniform, n) == 1/(n + 1) and mu(uniform) == oo") == "proved"
    changed = corrupt("calculus.series:telescoped", lambda x: (x[0] / 2, x[1]))
    assert outcome(data, "mu(uniform, n + 9) < 1/(n + 10)") == "undecided"
    assert changed


# It fails only where x³ + p³ is 5/7 and x is above 7/10, and no simple point lies there.
NARROW = "x^3 + p^3 != 5/7 or x <= 7/10"


@pytest.mark.parametrize("value", [ZERO, fmpq(3, 4), fmpq(-7)])
def test_a_wrong_model_of_z3_is_no_witness(corrupt, value):
    assert outcome(FREE, NARROW) == "false"
    changed = corrupt("decide.smtlib:Question.value", lambda _: value)
    assert outcome(FREE, NARROW) == "undecided"
    assert outcome(FREE, "p > 0", f"not ({NARROW})") == "undecided"
    assert changed


def test_a_wrong_root_is_no_witness(corrupt):
    assert outcome(FREE, "x^3 != x + 1") == "false"
    changed = corrupt("decide.smt:root_near", lambda x: x + fmpq(1, 10**30))
    assert outcome(FREE, "x^3 != x + 1") == "undecided"
    assert changed


def test_z3_is_not_believed_when_it_says_that_there_is_a_solution(corrupt, monkeypatch):
    assert outcome(FREE, "x^4 + 1 > x") == "proved"
    changed = corrupt("decide.smtlib:Question.solve", lambda _: True)
    monkeypatch.setattr("occproof.decide.smtlib.Question.value", lambda *_: ONE)
    assert outcome(FREE, "x^4 + 1 > x") == "undecided"
    assert changed


@pytest.mark.parametrize(("integer", "wrong"), [(False, fmpq(-5000)), (True, fmpq(10001, 2))])
def test_a_guess_outside_the_box_is_no_point_of_the_piece(corrupt, integer, wrong):
    # `convex` takes such a point as it comes, to show that a Hessian is not semidefinite.
    x = Parameter("x", integer)
    square = variable(x) * variable(x)
    piece = whole_box({x: Interval(ZERO)}).extended(
        {}, [(square - 4990**2, Sign.POSITIVE), (5010**2 - square, Sign.POSITIVE)]
    )
    assert 4990 < next(points.search(piece)).values[x] < 5010
    changed = corrupt("decide.smtlib:Question.value", lambda _: wrong)
    assert list(points.search(piece)) == []
    assert changed


def test_a_sample_outside_the_box_does_not_sign_a_denominator(corrupt):
    def with_a_far_point_first(points):
        first = next(points)
        return chain([dict.fromkeys(first, fmpq(1000)), first], points)

    # This is positive on (0, 1), which its bounds do not show, and negative at 1000.
    quotient = "1/(p^2 - p + 3/10 - p^3/100)"
    assert outcome(FREE, f"{quotient} > 0") == "proved"
    changed = corrupt("decide.piece:grid", with_a_far_point_first)
    assert outcome(FREE, f"{quotient} > 0") == "proved"
    assert outcome(FREE, f"{HIDDEN} or {quotient} < 0") in ("false", "undecided")
    assert changed
