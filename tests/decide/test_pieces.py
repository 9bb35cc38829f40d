"""Emptiness and splitting, against brute force on the points of a small box."""

import random
from collections import Counter
from fractions import Fraction as F
from itertools import product

import pytest
from flint import fmpq
from questions import fresh_box

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import RELATIONS, Interval
from occproof.algebra.scalar import substitute, variable
from occproof.decide.piece import explore
from occproof.decide.provers import whole_box


@pytest.mark.parametrize(
    ("conditions", "empty"),
    [
        ([], False),
        ([("x^2 + y^2", "<")], True),
        ([("x^2 + y^2", "<=")], False),
        ([("x^2 - 2", "==")], False),
        ([("k^2 - 2", "==")], True),
        ([("p*q - 1", ">=")], True),
        ([("p*(1 - p) - 1/4", ">=")], False),
        ([("p*(1 - p) - 1/4", ">")], True),
        ([("x^2 + y^2 - 1", "<="), ("x + y - 1.4142", ">")], False),
        ([("x^2 + y^2 - 1", "<="), ("x + y - 1.4143", ">")], True),
        ([("2*k - 2*n - 1", "==")], True),
        ([("2^n - n", "<=")], True),
        ([("2^n - n^2", "<")], False),
        ([("2^n - n^2", "<"), ("n - 3", "!=")], True),
        ([("2^i - 10*i", ">"), ("i - 6", "<")], True),
        ([("(1 - p)^n + n*p - 1", "<")], True),
        ([("exp(x) - 1 - x", "<=")], False),
        ([("exp(x) - 1 - x", "<="), ("x", "!=")], True),
        ([("(999/1000)^n - 1/2", "<")], False),  # Its first point is n = 693.
    ],
)
def test_just_the_empty_pieces_are_proved_empty(conditions, empty):
    piece, scalar = fresh_box()
    constraints = [(scalar(words), RELATIONS[relation]) for words, relation in conditions]
    assert piece.extended({}, constraints).is_empty() == empty


def small_box(integer):
    a, b = Parameter("a", integer), Parameter("b", integer)
    return a, b, whole_box(dict.fromkeys([a, b], Interval(fmpq(-2), fmpq(2), True, True)))


def random_condition(rng):
    """Return a polynomial as a Python function, and some signs."""
    c = [rng.choice([-2, -1, 0, 0, 1, 2]) for _ in range(6)]
    signs = rng.choice(list(RELATIONS.values()))
    return lambda a, b: (c[0] * a + c[1] * b + c[2]) * (c[3] * a * b + c[4] * b + c[5]), signs


def holds(value, signs):
    return int(value > 0) - int(value < 0) in signs


def test_emptiness_among_integers_against_every_point():
    rng, seen = random.Random(0), Counter()
    for _ in range(60):
        a, b, piece = small_box(integer=True)
        conditions = [random_condition(rng) for _ in range(3)]
        constraints = [(f(variable(a), variable(b)), signs) for f, signs in conditions]
        grid = product(range(-2, 3), repeat=2)
        empty = not any(all(holds(f(*xy), signs) for f, signs in conditions) for xy in grid)
        seen[empty, piece.extended({}, constraints).is_empty()] += 1
    assert not seen[False, True]
    assert seen[True, False] <= 1
    assert min(seen[True, True], seen[False, False]) >= 15


def contains(piece, point):
    """Test a point by plain substitution."""

    def value(x):
        for _ in piece.values:
            x = substitute(x, piece.values)
        return substitute(x, point)

    try:
        return (
            all(point[p] in side for p, side in piece.box.items())
            and all(value(x) == point[p] for p, x in piece.values.items())
            and all(holds(value(x), signs) for x, signs in piece.constraints)
        )
    except ZeroDivisionError:
        return False


@pytest.mark.parametrize("integer", [False, True])
def test_each_point_lies_in_one_part_and_has_the_answers_of_that_part(integer):
    rng, parts_seen = random.Random(1), 0
    values = range(-2, 3) if integer else [F(k, 2) for k in range(-4, 5)]
    for _ in range(15):
        a, b, whole = small_box(integer)
        conditions = [random_condition(rng) for _ in range(2)]

        def answers(piece):
            own = [piece.evaluate(variable(p)) for p in (a, b)]  # noqa: B023
            return [piece.decide_or_split(f(*own), signs) for f, signs in conditions]  # noqa: B023

        parts = list(explore(whole, answers))
        parts_seen += len(parts)
        for xy in product(values, repeat=2):
            point = {p: fmpq(x.numerator, x.denominator) for p, x in zip((a, b), xy, strict=True)}
            found = [own for part, own in parts if contains(part, point)]
            assert found == [[holds(f(*xy), signs) for f, signs in conditions]]
    assert parts_seen >= 45
