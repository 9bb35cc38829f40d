"""Run the checker's own replay, and find each witness as it is asked for."""

from typing import Any

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.present import to_expr
from occproof.algebra.scalar import (
    ONE,
    Scalar,
    common_multiple,
    denominator,
    factored,
    product,
    terms_of,
    total,
    variable,
)
from occproof.certificate import checker
from occproof.certificate.checker import Case, Poly, Ratio, Replay, Unsure, Vector
from occproof.linear.graph import closed_classes
from occproof.linear.polynomials import monic_factors
from occproof.linear.series import annihilator
from occproof.linear.solve import solve_flow
from occproof.linear.vector import Matrix, times
from occproof.syntax.notation import text
from occproof.syntax.tree import added, is_call, walk


class NeedsResidues(Exception):
    """A parameter, and the period by which its values must be told apart."""


def as_scalar(x: Poly | Ratio) -> Scalar:
    """Return one of the checker's polynomials, or quotients, as a scalar."""
    if isinstance(x, Ratio):
        return as_scalar(x.num) / as_scalar(x.den)
    return total(
        fmpq(c.numerator, c.denominator) * product(variable(Parameter(name)) for name in monomial)
        for monomial, c in x.items()
    )


def spelt(x: Scalar) -> str:
    """Write a rational function in the checker's language, which has no sums over an index."""
    tree = to_expr(x)
    if any(is_call(node, "sum") for node in walk(tree)):
        tree = added(to_expr(c * monomial) for c, monomial in terms_of(x))
    return text(tree)


def _vector(vector: Vector) -> dict[int, Scalar]:
    return {i: as_scalar(x) for i, x in vector.items()}


class Finder(Replay):
    """A replay that computes each witness, and records it in `found`."""

    def __init__(self, certificate: Any, case: Case) -> None:
        self.found: list[Any] = []
        super().__init__(certificate, case, [])

    def witness(self, kind: str, *context: Any) -> Any:
        find: Any = self._solution if kind == "solution" else self._series
        self.found.append({"kind": kind, **find(*context)})
        return self.found[-1]

    def _solution(self, moves: list[Vector], plays: list[Vector], entry: Vector) -> dict[str, Any]:
        """Return the solution of x = entry + x · moves, over one denominator.

        With no discount, also a node of each closed class, and for each node a rank that falls
        along some move, until the end or such a class is reached.
        """
        graph: dict[str, Any] = {}
        trapped: set[int] = set()
        if self.undiscounted:
            ends = {
                i for i, own in enumerate(plays) if any("end" in self.moves(pair) for pair in own)
            }
            classes = closed_classes(moves, ends)
            trapped = trapped.union(*classes)
            distance = dict.fromkeys(ends | trapped, 0)
            while nearer := {
                i: 1 + max(distance.values())
                for i, row in enumerate(moves)
                if i not in distance and row.keys() & distance
            }:
                distance |= nearer
            graph = {
                "closed": [own[0] for own in classes],
                "distance": [distance[i] for i in range(len(moves))],
            }
        matrix = [{} if i in trapped else _vector(row) for i, row in enumerate(moves)]
        solved = solve_flow(matrix, _vector(checker.cleared(entry)[1]))
        values = [solved[i] for i in range(len(moves))]
        below = common_multiple(map(denominator, values))
        if below == ONE:
            below = common_multiple(fmpq(x.q) for x in values if isinstance(x, fmpq))
        return {
            **graph,
            "denominator": spelt(below),
            "numerators": [spelt(x * below) for x in values],
        }

    def _strides(self, moves: list[Vector], entries: list[Vector], steps: Poly) -> tuple[int, int]:
        """Return a head after which the supports repeat, and their period."""
        seen: list[list[set[int]]] = []
        supports = [set(entry) for entry in entries]
        while supports not in seen:
            checker.require(len(seen) < checker.LARGEST, "size", "the supports repeat too late")
            seen.append(supports)
            supports = [{j for i in own for j in moves[i]} for own in supports]
        head = seen.index(supports)
        stride = len(seen) - head
        for monomial, c in steps.items():
            if monomial and c % stride:
                raise NeedsResidues(monomial[0], stride)
        head += int(steps.get((), 0) - head) % stride
        if self.case.signs(steps - checker.constant(head)) != {1}:
            gaps = (steps - checker.constant(n) for n in range(head, -1, -stride))
            open_ = next((gap for gap in gaps if len(self.case.signs(gap)) > 1), None)
            checker.require(open_, "scope", "a phase's length cannot be split into cases")
            raise Unsure("sign: a phase may be no longer than its head", open_)
        return head, stride

    def _series(self, moves: list[Vector], entries: list[Vector], steps: Poly) -> dict[str, Any]:
        """Return a monic polynomial in moves^stride that annihilates the entries after a head.

        Its coefficients come without the leading 1, beside the roots of its linear factors.
        """
        head, stride = self._strides(moves, entries, steps) if self.undiscounted else (0, 1)
        one_step = [*map(_vector, moves)]
        matrix: Matrix = one_step
        for _ in range(stride - 1):
            matrix = [times(row, one_step) for row in matrix]
        modulus, _ = annihilator(
            matrix, [_vector(self.unrolled(moves, entry, head)[1]) for entry in entries]
        )
        roots = [-f[0] for f in monic_factors(modulus) if len(f) == 2]
        return {
            "head": head,
            "stride": stride,
            "modulus": [*map(spelt, modulus[:-1])],
            "roots": [*map(spelt, roots)],
        }

    def leaf_tables(self, name: str) -> dict[str, Any]:
        """Return the occupancy of a named policy, and its Markov policy if all of it is finite."""
        measure = self.measure(self.policy(name))
        values = {pair: as_scalar(x) for pair, x in measure.items() if x is not None}
        tables: dict[str, Any] = {"occupancy": {}, "markov": {}}
        for state, action in measure:
            x = values.get((state, action))
            tables["occupancy"].setdefault(state, {})[action] = "oo" if x is None else spelt(x)
            if x is not None and len(values) == len(measure):
                mass = total(y for (s, _), y in values.items() if s == state)
                tables["markov"].setdefault(state, {})[action] = spelt(x / mass)
        return tables


def subject_of_split(case: Case, poly: Poly) -> str:
    """Return a factor whose sign is open, which makes for simpler cases than the whole."""
    names = {name: checker.symbol(name) for name in poly.names()}
    checker.require(names.keys() <= case.box.keys(), "scope", "a sign depends on a symbolic phase")
    factors = [spelt(factor) for factor, _ in factored(as_scalar(poly))[1]]
    return next(
        (f for f in factors if len(case.signs(checker.polynomial(f, names))) > 1), str(poly)
    )
