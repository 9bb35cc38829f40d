"""Walks, against their trajectories and against finite chains that are cut far out."""

from collections import Counter
from fractions import Fraction as F

import numpy as np
import pytest
from helpers import at_point, outcome
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_banded

BOUNCE = {"repeat": True, "phases": [{"steps": 1, "play": "right"}, {"steps": 1, "play": "left"}]}
FAR = 4000


def walk(pi, discount=1, start=0, parameters=None, **moves):
    moves = {"right": 1, "left": -1, **moves}
    mdp = {"kind": "walk", "discount": str(discount), "start": start, "moves": moves}
    parameters = {"m": "integer >= 0", **(parameters or {})}
    return {"parameters": parameters, "mdp": mdp, "policies": {"bounce": BOUNCE, "pi": pi}}


def bouncing(times, advance=1):
    phases = [{"steps": f"2 * ({times})", "follow": "bounce"}, {"steps": advance, "play": "right"}]
    return {"repeat": "k", "phases": phases}


def coin(right):
    return {"play": {"*": {"right": right, "left": f"1 - ({right})"}}}


def green(up, start, discount=1.0):
    """Return the visits of the walk that ends at FAR. They rise to the true ones with FAR."""
    ups = np.array([up(n) for n in range(FAR)], float)
    bands = np.array([-discount * (1 - ups), np.ones(FAR), -discount * ups])
    bands[1, 0] -= discount * (1 - ups[0])
    return solve_banded((1, 1), bands, np.eye(1, FAR, start)[0])


GROWTHS = [
    ("{c}", lambda k, c: c),
    ("k + {c}", lambda k, c: k + c),
    ("(k + {c})^2 - 1", lambda k, c: (k + c) ** 2 - 1),
    ("{c} * (k + 1)^3", lambda k, c: c * (k + 1) ** 3),
    ("(k + {c})^3 - 1", lambda k, c: (k + c) ** 3 - 1),
    ("{c} * 2^k", lambda k, c: c * 2**k),
]


@given(
    st.sampled_from(GROWTHS),
    st.integers(1, 3),
    st.integers(1, 3),
    st.integers(0, 2),
    st.sampled_from([1, F(1, 2)]),
)
def test_an_advancing_schedule_has_the_visits_of_its_trajectory(
    growth, c, advance, start, discount
):
    visits, n, weight = Counter(), start, F(1)
    for k in range(6):
        for step in [1, -1] * growth[1](k, c) + [1] * advance:
            visits[n, "right" if step > 0 else "left"] += weight
            n, weight = n + step, weight * discount
    value = at_point(walk(bouncing(growth[0].format(c=c), advance), discount, start), m=0)
    for n in range(6):
        for action in ("right", "left"):
            assert value(f"mu(pi, {n}, {action})") == visits[n, action]
    assert value("conserves(pi)")


@given(st.sampled_from(GROWTHS), st.integers(2, 3))
def test_the_markov_policy_has_the_least_solution(growth, c):
    def up(n):
        right, left = growth[1](min(n, 10**4), c) + 1, growth[1](n - 1, c) if n else 0
        return F(right, right + left)

    cut, holds = green(up, 0), at_point(walk(bouncing(growth[0].format(c=c))), m=0)
    # Mass is lost just if the reciprocals of the bounces have a finite sum.
    assert holds("equivalent(pi, markov(pi))") == (growth in GROWTHS[:2])
    for n in range(3):
        assert holds(f"{cut[n] * 0.99:.6f} < mu(markov(pi), {n}) < {cut[n] * 1.01 + 0.01:.6f}")


@given(st.integers(1, 9), st.integers(0, 3), st.sampled_from([F(1, 2), F(9, 10), 1]))
def test_a_coin_against_a_cut_chain(tenths, start, discount):
    holds = at_point(walk(coin(f"{tenths}/10"), discount, start), m=0)
    if discount == 1 and tenths <= 5:
        assert holds("mu(pi, 7) == oo")
        return
    for n, x in enumerate(green(lambda _: tenths / 10, start, float(discount))[:6]):
        assert holds(f"abs(mu(pi, {n}) - {x:.12f}) < 1e-9")


@given(st.integers(1, 4), st.integers(0, 4))
def test_a_bias_that_fades(c, extra):
    # The products of the odds are of order n^-extra, so the walk is transient just if extra > 1.
    holds = at_point(walk(coin(f"(n + {c + extra})/(2*n + {2 * c + extra})")), m=0)
    assert holds("sigma_finite(pi)") == (extra > 1)
    for n, x in enumerate(green(lambda n: (n + c + extra) / (2 * n + 2 * c + extra), 0)[:4]):
        assert extra <= 1 or holds(f"abs(mu(pi, {n})/{x:.9f} - 1) < 1/100")


RUIN = {"play": {"0": "stop", "*": {"right": "p", "left": "1 - p"}}}
TABLE = {"play": {"0": "stop", "10": "stop", "*": {"right": "1/2", "left": "1/2"}}}
P, G = {"p": "(0, 1)"}, {"g": "(0, 1)"}


@pytest.mark.parametrize(
    ("data", "that", "expected"),
    [
        (walk(RUIN, 1, 3, P, stop="end"), "ends(pi) == min(1, ((1 - p)/p)^3)", "proved"),
        (walk(RUIN, 1, 3, P, stop="end"), "p >= 1/2 or mu(pi) == 1 + 3/(1 - 2*p)", "proved"),
        (walk(RUIN, 1, 3, P, stop="end"), "finite(pi)", "false"),
        (walk(TABLE, 1, 3, stop="end"), "mu(pi, 10) == 3/10 and mu(pi) == 22", "proved"),
        (
            walk(bouncing("c"), parameters={"c": "integer >= 0"}),
            "equivalent(pi, markov(pi))",
            "proved",
        ),
        (walk(bouncing("(k + 2)^2 - 1"), "g", 0, G), "equivalent(pi, markov(pi))", "proved"),
        (walk(bouncing("(k + 3)^2 - 1")), "mu(markov(pi), m, right) == m + 3", "proved"),
        (walk(bouncing("k^2", 2)), "equivalent(pi, markov(pi))", "proved"),
        (walk(bouncing("3^k")), "realizable(pi)", "false"),
        (walk(bouncing("1"), "g", 0, G), "mu(pi, m, right) == g^(3*m) * (1 + g^2)", "proved"),
        (walk(coin("1/2"), "g", 0, G), "conserves(pi)", "proved"),
        (walk(coin("1/2")), "mu(pi, m/2) == oo", "undefined"),
        (
            walk({"mix": {"bounce": "1/2", "uniform": "1/2"}}, "1/2"),
            "equivalent(pi, markov(pi))",
            "proved",
        ),
        (
            walk(
                {
                    "repeat": "k",
                    "phases": [{"steps": "k + 1", "play": "right"}, {"steps": "k", "play": "left"}],
                }
            )
            | {"parameters": {}},
            "sigma_finite(pi)",
            "undecided",
        ),
        (walk(coin("1/(n + 2)"), "1/2"), "mu(pi, 0) > 1", "undecided"),
    ],
)
def test_by_hand(data, that, expected):
    assert outcome(data, that) == expected
