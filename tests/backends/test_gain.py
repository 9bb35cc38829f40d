"""Gain and bias, against hand derivations, NumPy and the Laurent series of a value."""

from fractions import Fraction as F

import numpy as np
import pytest
from helpers import as_data, at_point, decision, outcome

import occproof as op

# From `fork`, left leads to a cycle that pays 0, 2, 0, 2, …, and right to a lottery for a job.
FORK = """
[parameters]
p = "[0, 1]"
q = "[0, 1]"
gamma = "(0, 1)"
n = "integer >= 0"

[mdp]
discount = "gamma"
start = "fork"

[mdp.transitions]
fork = { left = "even", right = { job = "p", end = "1 - p" }, wait = { fork = "1 - q", end = "q" } }
even.go = "odd"
odd.go = "even"
job = { go = "job", rest = "job" }

[mdp.rewards]
fork.wait = 1
odd.go = 2
job.go = 3

[policies]
l.play = { fork = "left", job = "go" }
r.play = { fork = "right", job = "go" }
w.play = { fork = "wait", job = "rest" }
either.mix = { l = "q", r = "1 - q" }
late.phases = [{ steps = "n", follow = "w" }, { follow = "l" }]
shifts = { phases = [{ steps = "n", follow = "r" }, { steps = 1, follow = "w" }], repeat = true }
slowing = { clock = "t", play = { fork = "left", job = { go = "1/(t + 1)", rest = "t/(t + 1)" } } }

[variants.short]
horizon = "n"

[variants.sure.transitions]
fork.right = "job"
"""


def reason(term):
    """Return why a term is undecided, with every parameter set."""
    constants = {"p": "1/2", "q": "1/2", "gamma": "1/2", "n": 1}
    found = decision({**as_data(FORK), "parameters": constants}, f"{term} == 0")
    assert found.verdict.value == "undecided"
    return found.reason


@pytest.mark.parametrize(
    "that",
    [
        "gain(l) == 1 and gain(r) == 3*p and gain(r, job) == 3 and gain(r @ sure) == 3",
        "bias(l, even) == -1/2 and bias(l, odd) == 1/2 and bias(l, fork) == -3/2",
        "bias(r, fork) == -3*p and bias(r, job) == 0",
        "gain(w) == gain(w, fork) == (1 if q == 0 else 0)",
        "bias(w, fork) == (0 if q == 0 else 1/q)",
        "gain(either) == gain(either, fork) == q + 3*p*(1 - q)",
        "gain(late) == (1 - q)^n and gain(late, job) == 3",
        "gain(shifts, job) == 3*n/(n + 1)",
        "gain(markov(r)) == 3*p and bias(markov(l), fork) == -3/2",
        "gain(l @ short) == gain(r @ short, job) == 0 and bias(r @ short, job) == 3*n",
        "bias(r @ short, fork) == 3*p*max(n - 1, 0)",
        "not defined(gain(markov(l), job))",
    ],
)
def test_by_hand(that):
    assert outcome(FORK, that) == "proved"


def test_a_class_that_closes_at_the_end_of_a_range_is_seen():
    assert outcome(FORK, "gain(w) == 0") == "false"


def test_equal_biases_of_unequal_gains_do_not_settle_a_missing_row():
    assert "may depend on a row" in reason("bias(markov(l), job)")


def test_a_policy_of_infinite_memory_is_undecided():
    assert "finite memory" in reason("gain(slowing, job)")


def test_bias_needs_a_stationary_policy():
    with pytest.raises(op.InputError, match="stationary"):
        decision(FORK, "bias(late, fork) == 0")


def test_the_laurent_series_of_a_value():
    gain = "limit((1 - gamma) * V(uniform, s), gamma, 1) == gain(uniform, s)"
    bias = "limit(V(uniform, s) - gain(uniform, s)/(1 - gamma), gamma, 1) == bias(uniform, s)"
    assert outcome(FORK, f"all({gain} and {bias} for s in states)") == "proved"


@pytest.mark.parametrize("seed", range(25))
def test_against_the_drazin_inverse(seed):
    rng, size = np.random.default_rng(seed), 6
    weights = np.eye(size + 1, dtype=int)[rng.integers(size + 1, size=size)]
    weights += rng.integers(1, 4, weights.shape) * (rng.random(weights.shape) < 0.08)
    rewards, names = rng.integers(-3, 4, size), [*(f"s{i}" for i in range(size)), "end"]
    laws = [
        {t: str(F(int(x), int(row.sum()))) for t, x in zip(names, row, strict=True) if x}
        for row in weights
    ]
    value = at_point(
        {
            "mdp": {
                "discount": "1/2",
                "start": "s0",
                "transitions": {names[i]: {"go": laws[i]} for i in range(size)},
                "rewards": {names[i]: {"go": int(rewards[i])} for i in range(size)},
            }
        }
    )
    moves, identity = (weights / weights.sum(1, keepdims=True))[:, :size], np.eye(size)
    limit = np.linalg.matrix_power((identity + moves) / 2, 2**16)  # The lazy chain has no period.
    drazin = np.linalg.inv(identity - moves + limit) - limit
    for term, matrix in (("gain", limit), ("bias", drazin)):
        found = [float(value(f"{term}(uniform, {s})")) for s in names[:size]]
        assert found == pytest.approx(matrix @ rewards, abs=1e-7)
    assert float(value("gain(uniform)")) == pytest.approx((limit @ rewards)[0], abs=1e-7)


EVERY = {
    "mdp": {"kind": "any", "discount": "1/2"},
    "policies": {"pi": {"any": "stationary"}},
}


@pytest.mark.parametrize(
    "that", ["gain(pi) == 0", "all(bias(pi, s) == gain(pi, s) for s in states)"]
)
def test_on_every_mdp_an_instance_refutes(that):
    assert outcome(EVERY, that) == "false"


@pytest.mark.parametrize("case", [as_data(FORK), EVERY], ids=["written", "general"])
@pytest.mark.parametrize(
    ("table", "own", "that"),
    [
        ("parameters", {"gain": "[2, 3]", "bias": 5}, "gain + bias >= 7"),
        ("parameters", {"gain(s)": "[2, 3]"}, "all(gain(s) >= 2 for s in states)"),
        ("parameters", {"bias(s, a)": "[2, 3]"}, "all(bias(s, a) >= 2 for s, a in pairs)"),
        ("define", {"gain(P)": "7", "bias(x, y)": "x - y"}, "gain(uniform) == bias(9, 2)"),
    ],
)
def test_a_case_keeps_its_own_names(case, table, own, that):
    assert outcome({**case, table: {**case.get(table, {}), **own}}, that) == "proved"
