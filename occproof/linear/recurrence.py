"""Solve x(j + 1) = x(j) M(j) in closed form. The answer is checked by its recurrence and start.

M must be constant, or made of blocks that each reduce to equations of first order: the rows of a
block have one sum, and off the diagonal each of its columns is constant. Any single node is such a
block, and so is any pair of nodes that are left with the same chance.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from occproof.algebra.interval import Sign
from occproof.algebra.scalar import ONE, ZERO, Scalar, total
from occproof.calculus.antidifference import partial_sum
from occproof.calculus.index import Index, Varies
from occproof.calculus.series import product_below
from occproof.errors import Undecided
from occproof.linear import series
from occproof.linear.graph import components
from occproof.linear.vector import Matrix, Row, times


class Orbit(NamedTuple):
    delay: int
    formulas: dict[int, Scalar]
    """x(j + delay)."""


def _first_order(index: Index, ratio: Scalar, inflow: Scalar, start: Scalar) -> Scalar:
    """Return the y with y(0) = start and y(j + 1) = ratio y(j) + inflow."""
    with index.uniformly():
        index.inner.decide_or_split(ratio, Sign.NONZERO)
        survival = product_below(index.inner, index.bound(ratio), index.variable)
    return survival * (start + partial_sum(index, inflow / (survival * ratio)))


def _block_form(matrix: Matrix, block: Sequence[int]) -> tuple[Scalar, dict[int, Scalar]]:
    """Return the block's row sum, and the entry off the diagonal of each column."""
    sums = {total(matrix[i].get(j, ZERO) for j in block) for i in block}
    columns = {j: {matrix[i].get(j, ZERO) for i in block if i != j} for j in block}
    if len(sums) > 1 or any(len(column) > 1 for column in columns.values()):
        raise Undecided("the chain changes with time on several states that reach each other")
    return sums.pop(), {j: column.pop() for j, column in columns.items() if column}


class _Solver:
    """Holds the formulas of x(j + delay), for the nodes solved so far."""

    def __init__(self, index: Index, matrix: Matrix, start: Row) -> None:
        self.index, self.delay, self.start = index, 0, start
        self.matrix = matrix
        self.formulas: dict[int, Scalar] = {}

    def wait(self) -> None:
        """Take one step by hand, so that the formulas need hold only from the next."""
        index = self.index
        self.start = times(self.start, _mapped(self.matrix, lambda x: index.at(x, ZERO)))
        self.matrix = _mapped(self.matrix, index.shifted)
        self.formulas = {i: index.shifted(x) for i, x in self.formulas.items()}
        self.delay += 1

    def inflow(self, j: int, block: Sequence[int]) -> Scalar:
        """Return what one step brings to node j from the solved nodes outside `block`."""
        sources = (i for i in self.formulas if i not in block)
        return total(self.formulas[i] * self.matrix[i].get(j, ZERO) for i in sources)

    def solve(self, key: int, ratio: Scalar, inflow: Scalar, start: Scalar) -> None:
        """Keep under `key` the solution of y(j + 1) = ratio y(j) + inflow, from `start`."""
        if not self.index.vanishes(ratio):
            self.formulas[key] = _first_order(self.index, ratio, inflow, start)
        elif not inflow and not start:
            self.formulas[key] = ZERO
        else:
            self.wait()
            self.formulas[key] = inflow

    def block(self, block: Sequence[int]) -> None:
        """Solve for a block's whole mass, and then for each of its nodes."""
        mass = -1  # The key of the block's whole mass.
        inflow = total(self.inflow(j, block) for j in block)
        whole = total(self.start.get(j, ZERO) for j in block)
        self.solve(mass, _block_form(self.matrix, block)[0], inflow, whole)
        for j in block[1:]:
            shared = _block_form(self.matrix, block)[1][j]
            inflow = self.inflow(j, [*block, mass]) + shared * self.formulas[mass]
            self.solve(j, self.matrix[j].get(j, ZERO) - shared, inflow, self.start.get(j, ZERO))
        others = total(self.formulas[j] for j in block[1:])
        self.formulas[block[0]] = self.formulas.pop(mass) - others


def _mapped(matrix: Matrix, f: Callable[[Scalar], Scalar]) -> Matrix:
    return [{j: f(x) for j, x in row.items()} for row in matrix]


def orbit(index: Index, matrix: Matrix, start: Row) -> Orbit:
    """Return x(j) for all j from some delay on, which is at most the size of the matrix."""
    solver, blocks = _Solver(index, matrix, start), components(matrix)
    if any(index.moves(x) for row in matrix for x in row.values()) or len(blocks) == len(matrix):
        for block in blocks:
            _block_form(matrix, block)
        for block in blocks:
            solver.block(block)
    else:
        solver.formulas = _constant(solver)
    formulas = {i: x for i, x in solver.formulas.items() if x}
    later = times(formulas, solver.matrix)
    for i in range(len(matrix)):
        x = formulas.get(i, ZERO)
        begins = index.outer.try_prove(index.at(x, ZERO) - solver.start.get(i, ZERO), Sign.ZERO)
        if not (begins and index.vanishes(index.shifted(x) - later.get(i, ZERO))):
            raise Undecided("a closed form failed its check by its recurrence")
    return Orbit(solver.delay, formulas)


def _constant(solver: _Solver) -> dict[int, Scalar]:
    """Return start · M^j, waiting as long as the eigenvalue 0 has a part in it."""
    index, first = solver.index, solver.start
    while True:
        try:
            with index.uniformly():
                steps = index.variable + solver.delay
                [(_, left)] = series.run(solver.matrix, ONE, [first], steps)
                return {i: index.inner.closed(x) for i, x in left.items()}
        except Varies:
            if solver.delay == len(solver.matrix):
                raise
            solver.wait()
