"""Arrays of floats, sparse arrays, and QuantEcon's state-action pairs."""

from fractions import Fraction as F
from itertools import count

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import occproof as op
from occproof.formats.floats import simplest


def number(mdp, words):
    return op.Case(mdp).eval(words).sympy()


def chain(row, **keys):
    moves = [[row]] * len(row)
    return op.MDP.from_arrays(moves, layout="quantecon", start=0, discount=0.5, **keys)


@given(st.fractions(-5, 5, max_denominator=500), st.fractions(0, 2, max_denominator=500))
def test_the_simplest_fraction_against_a_search(low, width):
    high = low + width**4
    q = next(q for q in count(1) if np.ceil(low * q) <= high * q)
    expected = min((F(p, q) for p in range(np.ceil(low * q), np.floor(high * q) + 1)), key=abs)
    assert simplest(low, high) == expected


@pytest.mark.parametrize("seed", range(20))
def test_random_stochastic_matrices_against_a_floating_solve(seed):
    random = np.random.default_rng(seed)
    n = 3 + seed // 3
    moves, rewards, start = random.random((n, 2, n)), random.random((n, 2)), random.random(n)
    moves /= moves.sum(axis=2, keepdims=True)
    start /= start.sum()
    mdp = op.MDP.from_arrays(moves, rewards, layout="quantecon", start=start, discount=0.9)
    values = np.linalg.solve(np.eye(n) - 0.9 * moves.mean(axis=1), rewards.mean(axis=1))
    assert float(number(mdp, "value(uniform)")) == pytest.approx(start @ values, rel=1e-10)
    assert number(mdp, "mu(uniform)") == 10
    assert "normalised to sum to exactly 1" in mdp.notes[0]


def test_only_the_floats_of_a_row_are_scaled():
    mdp = chain([F(1, 2), 0.25, 0.2500000000004], tolerance=5e-13)
    assert number(mdp, "trans(0, 0, 0)") == F(1, 2)
    assert number(mdp, "trans(0, 0, 1)") == F(1, 2) * F("0.25") / F("0.5000000000004")
    assert number(chain([1.0, 1e-20]), "trans(0, 0, 1)") == F(1, 10**20 + 1)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ([0.5, 0.50000000001], "sum to 1.00000000001, not 1. The tolerance is 1e-12"),
        ([0.5, 0.4], "sum to 9/10, not 1"),
        ([F(1, 2), F(1, 2) + F(1, 10**15)], "not 1"),
        ([1.0, -1e-20], "below 0"),
        (np.float32([0.1, 0.9]), "For float32, pass tolerance=1e-6"),
    ],
)
def test_a_row_that_misses_by_more_is_an_error(row, words):
    with pytest.raises(op.InputError, match=f"mdp.transitions.0.0: .*{words}"):
        chain(row)


def test_a_wider_tolerance_takes_float32():
    row = np.random.default_rng(0).dirichlet(np.ones(5)).astype(np.float32)
    found = number(chain(row, tolerance=1e-6), "trans(0, 0, 0)")
    assert float(found) == pytest.approx(row[0], rel=2e-6)


def test_a_lake_with_any_rate_of_success():
    options = {"desc": ["SG"], "success_rate": 0.123456789}
    mdp = op.MDP.from_source(discount=1, gymnasium="FrozenLake-v1", options=options)
    assert abs(number(mdp, "trans(0, 2, end)") - F("0.123456789")) < 1e-15


# Puterman (2005), Section 3.1. At γ = 0.95, v(1) = -20 and v(0) = 5 + 0.475 (v(0) - 20) = -60/7.
PAIRS = {"s_indices": [0, 0, 1], "a_indices": [0, 1, 0]}
Q, R = np.array([(0.5, 0.5), (0, 1), (0, 1)]), np.array([5, 10, -1])


def by_pairs(moves=Q, rewards=R, layout="quantecon", **keys):
    return op.MDP.from_arrays(moves, rewards, layout=layout, start=0, discount=0.95, **keys)


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
@pytest.mark.parametrize(
    "kind", [np.array, np.ndarray.tolist, sparse.csr_matrix, sparse.lil_array, sympy.Matrix]
)
def test_state_action_pairs(kind, order):
    indices = {name: np.array(own)[order] for name, own in PAIRS.items()}
    mdp = by_pairs(kind(Q[order]), R[order], **indices)
    assert mdp.pairs == [("0", "0"), ("0", "1"), ("1", "0")]
    assert number(mdp, "best_value()") == F(-60, 7)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"a_indices": None}, "a_indices: it needs an entry for each of the 3 rows"),
        ({"s_indices": None, "a_indices": None}, "with s_indices and a_indices"),
        ({"s_indices": [0, 0, 2]}, r"s_indices\[2\]: expected an integer from 0 to 1, not 2"),
        ({"a_indices": [0, -1, 0]}, r"a_indices\[1\]: expected an integer from 0, not -1"),
        ({"a_indices": [1, 1, 0]}, r"entries 0 and 1 are both \(0, 1\)"),
        ({"s_indices": [0, 0, 0], "a_indices": range(3)}, "transitions.1: a state needs"),
        ({"rewards": R[:2]}, r"the shapes are \(3, 2\) and \(2,\)"),
        ({"layout": "pymdptoolbox"}, "belong to the layout quantecon"),
    ],
)
def test_bad_pairs(change, words):
    with pytest.raises(op.InputError, match=words):
        by_pairs(**{**PAIRS, **change})


class NeverDense(sparse.coo_array):
    def toarray(self):
        raise AssertionError


def test_sparse_arrays_stay_sparse_and_repeated_entries_add_up():
    n = 300
    here = np.repeat(np.arange(n), 2)
    moves = NeverDense((np.full(2 * n, 0.5), (here, (here + 1) % n)))
    rewards = NeverDense(([3.0], ([1], [2])), shape=(n, n))
    start = NeverDense(([1.0], ([0], [1])), shape=(1, n))
    mdp = op.MDP.from_arrays([moves], [rewards], layout="pymdptoolbox", start=start, discount=0.5)
    assert number(mdp, "value(uniform)") == 3 / (1 - F(1, 2**n))
    assert moves.nnz == 2 * n
