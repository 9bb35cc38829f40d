"""Intervals, against simulation and hand derivations."""

from fractions import Fraction as F

import numpy as np
import pytest
from helpers import at_point, outcome
from hypothesis import given
from hypothesis import strategies as st

import occproof as op
from occproof.formats.case import build

# Each density on (0, 1), with the inverse of its distribution function.
DENSITIES = [
    ("1", lambda u: u),
    ("2*a", np.sqrt),
    ("3*(1 - a)^2", lambda u: 1 - np.cbrt(u)),
    ("max(8*a - 4, 0)", lambda u: (1 + np.sqrt(u)) / 2),
]
STEPS = [
    ("1/t - 1/(t + 1)", lambda t: 1 / t - 1 / (t + 1)),
    ("2^(-t)", lambda t: 2.0**-t),
    ("1/3", lambda t: 1 / 3),
    ("2/((t + 2)*(t + 3))", lambda t: 2 / ((t + 2) * (t + 3))),
]


def line(*phases, top=2, discount=1, next="s + a", start=0, parameters=None, **more):
    tables = [{"steps": 1, "play": play} for play in phases[:-1]] + [{"play": phases[-1]}]
    mdp = {"kind": "interval", "discount": str(discount), "states": f"[0, {top}]"}
    mdp |= {"actions": "(0, 1]", "start": start, "next": next, **more}
    policies = {"pi": {"clock": "t", "phases": tables}}
    return {"parameters": parameters or {}, "mdp": mdp, "policies": policies}


def simulated(draws, move, top, discount, low, high):
    """Return the mean discounted visits to (low, high), and its standard error."""
    rng, size = np.random.default_rng(0), 4000
    s, alive, visits = np.zeros(size), np.ones(size, bool), np.zeros(size)
    for t in range(400 if discount == 1 else 30):
        visits += float(discount) ** t * (alive & (s > float(low)) & (s < float(high)))
        s = move(s, draws(t, rng.random(size)))
        alive &= s <= float(top)
    return visits.mean(), visits.std() / size**0.5


@given(
    st.lists(st.sampled_from(DENSITIES), min_size=1, max_size=2),
    st.sampled_from(STEPS),
    st.sampled_from([F(3, 2), 2, 3]),
    st.sampled_from([1, F(1, 2)]),
    st.integers(0, 3),
)
def test_shifted_copies_against_simulation(densities, step, top, discount, tenths):
    data = line(*({"density": d} for d, _ in densities), step[0], top=top, discount=discount)
    low, high = F(tenths, 10), F(9, 20) if discount == 1 else F(17, 10)

    def draws(t, u):
        return densities[t][1](u) if t < len(densities) else step[1](t)

    mean, error = simulated(draws, np.add, top, discount, low, high)
    holds = at_point(data)
    if not holds(f"mass(pi, {low}, {high}) == oo"):
        assert holds(f"abs(mass(pi, {low}, {high}) - {mean:.6f}) < {5 * error + 0.005:.6f}")
    lowest = sum(d.startswith("max") / 2 for d, _ in densities)
    pile = lowest + sum(map(step[1], range(len(densities), 10**4)))
    assert holds("sigma_finite(pi)") == (discount < 1 or pile > top - 0.01)


@given(st.lists(st.sampled_from(DENSITIES), min_size=1, max_size=3), st.sampled_from([1, F(3, 4)]))
def test_jumps_against_simulation(densities, top):
    data = line(*({"density": d} for d, _ in densities), top=top, discount=F(1, 2), next="a")

    def draws(t, u):
        return densities[min(t, len(densities) - 1)][1](u)

    mean, error = simulated(draws, lambda s, a: a, top, F(1, 2), F(1, 4), F(2, 3))
    value = at_point(data)
    assert value("mass(pi, 1/4, 2/3)") == pytest.approx(mean, abs=5 * error + 1e-6)
    assert value("equivalent(pi, markov(pi))")


CREEP = "1/t - 1/(t + 1)"
X, G = {"x": "(0, 1)"}, {"g": "(0, 1)", "x": "(0, 1)"}


@pytest.mark.parametrize(
    ("data", "that", "expected"),
    [
        (
            line("uniform", CREEP, parameters=X),
            "density(pi, x) == ceil(1/(1 - x)) - 1",
            "undefined",
        ),
        (line("uniform", CREEP), "density(pi, 1/2) >= 0", "undefined"),
        (line("uniform", CREEP), "density(pi, 1) == oo and mass(pi, 0, 1) == oo", "proved"),
        (line("uniform", CREEP, top="3/2"), "ends(pi) == 1/2", "proved"),
        # All the pile lies outside, yet the harmonic series diverges.
        (
            line("uniform", CREEP, top=1),
            "sigma_finite(pi) and not finite(pi) and ends(pi) == 1",
            "proved",
        ),
        (line("uniform", "2^(-t)", top=1), "mu(pi) == 3 and density(pi, 0.8) == 3", "proved"),
        (line("uniform", "2^(-t)", top=1), "equivalent(pi, markov(pi))", "proved"),
        (line("uniform", "uniform", "1", parameters=X), "density(pi, x) == 1 + x", "proved"),
        (line("x", parameters=X), "mu(pi) == floor(2/x) + 1", "proved"),
        (line("1/2", top=1), "atom(pi, 1) == 1 and mass(pi, 0, 1) == 1", "proved"),
        (
            line("(2 - s)/2", states="[0, 2)"),
            "atom(pi, 7/4) == 1 and sigma_finite(pi) and ends(pi) == 0",
            "proved",
        ),
        (line("1/2", next="a"), "atom(pi, 1/2) == oo and not sigma_finite(pi)", "proved"),
        (line("uniform", next="a", top=1, parameters=X), "density(pi, x) == oo", "proved"),
        (line("uniform", next="a", top="1/2"), "mu(pi) == 2 and ends(pi) == 1", "proved"),
        (
            line("uniform", CREEP, next="s - a", start=2),
            "density(pi, 1/2) == oo and density(pi, 7/5) == 2",
            "proved",
        ),
        (
            line("uniform", CREEP, discount="g", parameters=G),
            "equivalent(pi, markov(pi))",
            "proved",
        ),
        (
            line(
                {"density": "2*s*a + 1 - s"},
                top=1,
                next="a",
                discount="g",
                start="uniform",
                parameters=G,
            ),
            "mass(pi, 0, 1) == 1/(1 - g)",
            "proved",
        ),
        (
            line("1/2", "uniform", next="a", discount="1/2"),
            "prob(markov(pi), 0, 1/4) >= 0",
            "undefined",
        ),
        (line("max(0, 1/10 - t/100)", actions="[0, 1]"), "atom(pi, 11/20) == oo", "proved"),
        (
            line("1/2", CREEP),
            "mu(pi, 1/2, 1/2) == 1 and mu(pi, 1, 1/6) == 1 and mu(pi, 1, 1) == 0",
            "proved",
        ),
        (line("1", "1/(2*t)"), "mu(pi) == 5", "proved"),
        (line("uniform"), "mu(pi) > 1", "undecided"),
        (line({"density": "exp(a)/(exp(1) - 1)"}, "1"), "mu(pi) > 1", "undecided"),
    ],
)
def test_by_hand(data, that, expected):
    assert outcome(data, that) == expected


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (line({"density": "a"}), "play: the density integrates to 1/2, not 1"),
        (line({"density": "4*a - 1"}), "a density must be at least 0"),
        (line("1/t"), "at t = 0"),
        (line("2"), "it must be an action"),
        (line("1", start=3), "mdp.start: it must be a state"),
        (line("1", states="0..2"), "mdp.states: expected an interval"),
        (line("1", parameters={"a": "(0, 1)"}), "the name a is needed here"),
        (line("1", kind="intervall"), "Did you mean 'interval'"),
    ],
)
def test_bad_input(data, words):
    with pytest.raises(op.InputError) as error:
        build(data)
    assert words in str(error.value)
