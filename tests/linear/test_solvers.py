from fractions import Fraction

import mpmath
import pytest
import sympy
from flint import fmpq
from hypothesis import assume, given
from hypothesis import strategies as st

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import ONE, ZERO, substitute, variable
from occproof.errors import Undecided
from occproof.linear import solve
from occproof.linear.series import run
from occproof.linear.vector import gathered

G = Parameter("g")


@st.composite
def chains(draw):
    size = draw(st.integers(1, 6))
    rows = [draw(st.lists(st.integers(0, size - 1), max_size=3)) for _ in range(size)]
    return [{j: fmpq(row.count(j), 3) for j in row} for row in rows]


def summed(matrix, discount, steps):
    """Return the first terms of the series, by mpmath."""
    dense = (
        mpmath.matrix([[float(3 * row.get(j, ZERO)) for j in range(len(matrix))] for row in matrix])
        / 3
    )
    here, visits = mpmath.eye(len(matrix))[0, :], 0
    for _ in range(steps):
        visits, here = here + visits, discount * here * dense
    return [float(x) for x in visits]


@given(chains(), st.sampled_from([Fraction(0), Fraction(1, 2)]))
def test_a_symbolic_solve_agrees_with_the_series(matrix, discount):
    found = solve.solve_flow(
        [{j: variable(G) * x for j, x in row.items()} for row in matrix], {0: ONE}
    )
    values = [
        substitute(found[i], {G: fmpq(*discount.as_integer_ratio())}) for i in range(len(matrix))
    ]
    assert [*map(float, values)] == pytest.approx(summed(matrix, float(discount), 60))


@given(chains())
def test_a_long_run_by_doubling_agrees_with_the_series(matrix):
    [(visits, _)] = run(matrix, ONE, [{0: ONE}], fmpq(77))
    assert [float(visits.get(i, ZERO)) for i in range(len(matrix))] == pytest.approx(
        summed(matrix, 1, 77)
    )


@pytest.mark.parametrize("answer", [([ONE, ONE], ONE), ([ZERO, ZERO], ZERO)])
def test_a_wrong_answer_of_a_solver_is_not_believed(monkeypatch, answer):
    monkeypatch.setattr(solve, "eliminate", lambda *_: answer)
    with pytest.raises(Undecided, match="solver's answer"):
        solve.solve_flow([{1: variable(G)}, {0: variable(G)}], {0: ONE})


SOLVERS = [solve.dense, solve.refine, solve.eliminate, solve.by_adjugate]


@given(
    chains(), st.lists(st.integers(-(10**40), 10**40), min_size=6, max_size=6), st.integers(1, 999)
)
def test_every_solver_has_the_answer_of_sympy(matrix, right, thousandths):
    size, discount = len(matrix), fmpq(thousandths, 1000)
    right = [fmpq(2 * b + 1, 7) for b in right[:size]]
    assume(any(matrix))

    def rows(g):
        return [
            gathered([(i, ONE), *((j, -g * x) for j, x in row.items())])
            for i, row in enumerate(matrix)
        ]

    def rational(x):
        return sympy.Rational(int(x.p), int(x.q))

    system = sympy.Matrix(
        [[rational(row.get(j, ZERO)) for j in range(size)] for row in rows(discount)]
    )
    expected = list(system.LUsolve(sympy.Matrix([*map(rational, right)])))
    for solver in SOLVERS:
        g = discount if solver in SOLVERS[:2] else variable(G)
        above, below = solver(rows(g), right)
        found = [x / below for x in above]
        assert [rational(substitute(found[i], {G: discount})) for i in range(size)] == expected


@pytest.mark.parametrize("gap", [fmpq(1, 10**k) for k in (1, 7, 11, 15, 20)])
def test_an_ill_conditioned_ring_comes_out_exact(gap):
    # Around a ring of n nodes, the first is visited at the times 0, n, 2n, ….
    size, g = 60, 1 - gap
    found = solve.solve_flow([{(i + 1) % size: g} for i in range(size)], {0: ONE})
    assert [found[i] for i in range(size)] == [g**i / (1 - g**size) for i in range(size)]


def test_a_chain_that_misleads_floats_comes_out_exact():
    # To leave takes 80 heads in a row, for which a fair coin needs 2^81 - 2 tosses.
    half = fmpq(1, 2)
    found = solve.solve_flow(
        [{0: half, i + 1: half} if i < 79 else {0: half} for i in range(80)], {0: ONE}
    )
    assert sum(found[i] for i in range(80)) == 2**81 - 2


def test_a_symbolic_right_side_needs_no_dense_solver(monkeypatch):
    # Around a ring, 1/(1 + G) enters at the first node, and G at each.
    monkeypatch.setattr("occproof.limits.DENSE_NODES", 10)
    size, half, g = 50, fmpq(1, 2), variable(G)
    start = dict.fromkeys(range(size), g) | {0: g + 1 / (1 + g)}
    found = solve.solve_flow([{(i + 1) % size: half} for i in range(size)], start)
    assert found[3] == 2 * g + half**3 / (1 - half**size) / (1 + g)
