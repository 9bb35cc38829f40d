"""Closed forms of sums, against adding up their terms."""

import random
from fractions import Fraction as F

import mpmath
import pytest
from flint import fmpq
from helpers import LOOP, as_data, outcome

from occproof.algebra.atoms import power
from occproof.algebra.scalar import ONE, ZERO, raised
from occproof.calculus.antidifference import antidifference, partial_sum
from occproof.calculus.index import Index
from occproof.decide.provers import point_at
from occproof.errors import Undecided

FREE = {**as_data(LOOP), "parameters": {"n": "integer >= 0", "z": "[-2, 2]", "c": "(0, oo)"}}


def random_term(rng):
    """Return a polynomial over linear factors times a power, in Python and on an index."""
    top = [rng.randint(-3, 3) for _ in range(rng.randint(0, 3))] + [1]
    poles = [F(rng.randint(1, 8), rng.choice([1, 1, 2])) for _ in range(rng.randint(0, 2))]
    ratio = rng.choice([F(1), F(1), F(-1), F(1, 2), F(-2, 3), F(3)])

    def in_python(j):
        x = sum(c * j**k for k, c in enumerate(top)) * ratio**j
        for a in poles:
            x /= j + a
        return x

    def on(index):
        j = index.variable
        x = sum((c * raised(j, k) for k, c in enumerate(top)), ZERO)
        for a in poles:
            x /= j + exact(a)
        return x * power(index.inner, exact(ratio), j)

    return in_python, on, poles


def exact(x):
    return fmpq(x.numerator, x.denominator)


def test_partial_sums_against_adding_up():
    rng, with_poles = random.Random(0), 0
    for _ in range(80):
        in_python, on, poles = random_term(rng)
        index = Index(point_at())
        try:
            found = partial_sum(index, on(index))
        except Undecided:
            assert poles  # A polynomial times a power always has a closed form.
            continue
        with_poles += bool(poles)
        for n in (0, 1, 2, 9):
            assert index.at(found, fmpq(n)) == exact(sum(map(in_python, range(n)), F(0)))
    assert with_poles >= 3


def test_a_difference_is_always_summed():
    rng = random.Random(1)
    for _ in range(60):
        in_python, on, _ = random_term(rng)
        index = Index(point_at())
        found = partial_sum(index, index.shifted(on(index)) - on(index))
        for n in (0, 1, 7):
            assert index.at(found, fmpq(n)) == exact(in_python(n) - in_python(0))


def test_what_is_left_over_completes_the_sum():
    rng, left_over = random.Random(2), 0
    for _ in range(40):
        in_python, on, _ = random_term(rng)
        index = Index(point_at())
        found = ZERO
        for part in antidifference(index, on(index)):
            found += index.at(part.whole, fmpq(6)) - index.at(part.whole, ZERO)
            for weight, term in part.rest:
                found += weight * sum(index.at(term, fmpq(j)) for j in range(6))
                left_over += 1
        assert found == exact(sum(map(in_python, range(6))))
    assert left_over >= 10


def test_the_harmonic_numbers_have_no_closed_form():
    index = Index(point_at())
    with pytest.raises(Undecided, match="no closed form"):
        partial_sum(index, ONE / (index.variable + 1))


@pytest.mark.parametrize(
    ("that", "expected"),
    [
        ("sum(t^3, t, 1, n) == sum(t, t, 1, n)^2", "proved"),
        ("sum(1, t, 5, n) == max(0, n - 4)", "proved"),
        ("sum(sum(1, s, 1, t), t, 1, n) == n*(n + 1)/2", "proved"),
        ("sum(abs(t - 3), t, 0, n + 3) == 6 + n*(n + 1)/2", "proved"),
        ("sum(1/((t + c)*(t + c + 1)), t, 0, n) == 1/c - 1/(n + c + 1)", "proved"),
        ("sum(z^t, t, 0, n) == (n + 1 if z == 1 else (1 - z^(n + 1))/(1 - z))", "proved"),
        ("sum(z^t, t, 0, n) == (1 - z^(n + 1))/(1 - z)", "undefined"),
        ("sum(1/(t - 3), t, 0, n) < oo", "undefined"),
        ("sum(t, t, 0, n/2) >= 0", "undefined"),
        ("abs(z) >= 1 or sum(t*z^t, t, 0, oo) == z/(1 - z)^2", "proved"),
        ("z < 1 or sum(z^t, t, 0, oo) == oo", "proved"),
        ("sum(1/t, t, 1, oo) == oo and sum(-1/(2*t + 1), t, 0, oo) == -oo", "proved"),
        ("sum((-1)^t/(t + 1), t, 0, oo) == log(2)", "proved"),
        ("sum(1/(t*(2*t - 1)), t, 1, oo) == 2*log(2)", "proved"),
        ("sum((-1)^t, t, 0, oo) < oo", "undefined"),
        ("sum((-2)^t, t, 0, oo) < oo", "undefined"),
        ("sum(1 + (-1)^t, t, 0, oo) == oo", "proved"),
    ],
)
def test_textbook_sums(that, expected):
    assert outcome(FREE, that) == expected


@pytest.mark.parametrize(
    ("term", "meaning"),
    [
        ("1/(t + 1)^2", lambda t: 1 / (t + 1) ** 2),
        ("1/(t^2 + 1)", lambda t: 1 / (t**2 + 1)),
        ("(-1)^t/(3*t + 1)", lambda t: (-1) ** t / (3 * t + 1)),
        ("(t - 2)/(2^t * (t + 3)^2)", lambda t: (t - 2) / (2**t * (t + 3) ** 2)),
        ("(1/3)^t/(2*t + 5)", lambda t: 3**-t / (2 * t + 5)),
    ],
)
def test_infinite_sums_against_mpmath(term, meaning):
    value = float(mpmath.nsum(meaning, [0, mpmath.inf]))
    assert outcome(FREE, f"abs(sum({term}, t, 0, oo) - {value:.9f}) < 1/1000") == "proved"
    assert outcome(FREE, f"sum({term}, t, 0, oo) > {value:.9f} + 1/1000") == "false"
