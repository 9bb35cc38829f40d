from fractions import Fraction

import mpmath
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from occproof.algebra.atoms import Parameter
from occproof.algebra.scalar import ONE, ZERO, substitute, variable
from occproof.errors import Undecided
from occproof.linear import solve
from occproof.linear.series import run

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
