"""Conditions on a piece, as formulas for z3.

Each atom is a variable with axioms that are true of it. The axioms do not define it, so "no
solution" is a proof, while a solution is only a guess for the caller to check.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from typing import TYPE_CHECKING, Any

import z3
from flint import fmpq, fmpq_mpoly

from occproof.algebra.algebraic import root_near
from occproof.algebra.atoms import Parameter, Power, is_integer_polynomial
from occproof.algebra.interval import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    POSITIVE,
    Signs,
)
from occproof.algebra.scalar import (
    Atom,
    Formula,
    Scalar,
    as_atom,
    collect,
    denominator,
    factored,
    monomial,
    numerator,
    product,
    raised,
    variable,
)

if TYPE_CHECKING:
    from occproof.algebra.piece import Condition, Piece

_MOST_POWERS_COMPARED = 8
_LARGEST_BOUND_EXPONENT = 16
_MOST_COMPARED = 12


def _rational(x: fmpq) -> Any:
    return z3.RealVal(str(x))


def _from_z3(value: Any) -> fmpq:
    return fmpq(value.as_string())


def _check_interruptibly(solver: Any) -> Any:
    """Run the solver on another thread, so that this one can take Ctrl-C and stop it.

    The solver must have `ctrl_c` off: z3's own handler swallows the signal, and answers "unknown".
    """
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(solver.check).result()
        except BaseException:
            solver.interrupt()
            raise


class Encoding:
    """One question for z3. Unless `integers` is set, integers are relaxed to reals."""

    def __init__(self, piece: Piece, *, integers: bool = False) -> None:
        self._piece, self._integers = piece, integers
        self._atoms: dict[Atom, Any] = {}
        self._formulas: list[Any] = []
        self._polynomials: list[Formula] = []
        self._parities: dict[Scalar, Any] = {}
        self._solver: Any = None

    def require(self, conditions: Iterable[Condition]) -> Encoding:
        self._formulas += [self.condition(x, signs) for x, signs in conditions]
        return self

    def forbid(self, conditions: Iterable[Condition]) -> Encoding:
        """Require that the conditions do not all hold."""
        self._formulas.append(z3.Not(z3.And([self.condition(*each) for each in conditions])))
        return self

    def solve(self, seconds: float) -> bool | None:
        """Return whether there is a solution, or None if z3 cannot tell in the time."""
        self._formulas += self._ordered_powers()
        self._solver = z3.Solver() if self._integers else z3.SolverFor("QF_NRA")
        self._solver.set(timeout=int(seconds * 1000), ctrl_c=False)
        self._solver.add(self._formulas)
        answer = _check_interruptibly(self._solver)
        return True if answer == z3.sat else False if answer == z3.unsat else None

    def guess(self) -> dict[Parameter, Scalar]:
        """Return the parameters' values in the solution that `solve` found."""
        model, values = self._solver.model(), {}
        for atom, term in self._atoms.items():
            if isinstance(atom, Parameter):
                value = model.eval(term, model_completion=True)
                if z3.is_algebraic_value(value):
                    polynomial = [_from_z3(c) for c in value.poly()]
                    values[atom] = root_near(self._piece, polynomial, _from_z3(value.approx(30)))
                else:
                    values[atom] = _from_z3(value)
        return values

    def condition(self, x: Scalar, signs: Signs) -> Any:
        constant, factors = factored(numerator(x) * denominator(x))
        terms = [_rational(constant)]
        for factor, k in factors:
            terms += [self.term(factor)] * (2 - k % 2)
            self._polynomials.append(factor)
            if is_integer_polynomial(self._piece, factor):
                self._formulas.append(_skips_fractions(terms[-1]))
        value = z3.Product(terms)
        return {
            POSITIVE: value > 0,
            NEGATIVE: value < 0,
            NULL: value == 0,
            NONNEGATIVE: value >= 0,
            NONPOSITIVE: value <= 0,
            NONZERO: value != 0,
        }.get(signs, z3.BoolVal(bool(signs)))

    def term(self, x: Scalar) -> Any:
        if isinstance(x, fmpq):
            return _rational(x)

        def polynomial(poly: fmpq_mpoly) -> Any:
            terms = []
            for exponents, c in poly.terms():
                used = zip(x.ring.atoms, map(int, exponents), strict=True)
                powers = [self.atom(a) ** k if k > 1 else self.atom(a) for a, k in used if k]
                terms.append(z3.Product(_rational(c), *powers))
            return z3.Sum(terms)

        # The denominator is 0 at no point of the piece, so z3's total division does no harm.
        return polynomial(x.num) if x.den.is_one() else polynomial(x.num) / polynomial(x.den)

    def atom(self, atom: Atom) -> Any:
        if atom not in self._atoms:
            whole, name = atom.is_integer(self._piece), f"a{len(self._atoms)}"
            value = z3.ToReal(z3.Int(name)) if whole and self._integers else z3.Real(name)
            self._atoms[atom] = value
            side = self._piece.table.bounds(atom)
            if side.low is not None:
                low = _rational(side.low)
                self._formulas.append(value >= low if side.low_closed else value > low)
                if whole and side.low.q == 1:
                    self._formulas.append(_skips_fractions(value - low - 1))
            if side.high is not None:
                high = _rational(side.high)
                self._formulas.append(value <= high if side.high_closed else value < high)
            if whole:
                self._formulas.append(_skips_fractions(value))
            self._formulas += list(atom.axioms(self))
        return self._atoms[atom]

    # Vocabulary for the axioms of atoms

    def either(self, *formulas: Any) -> Any:
        return z3.Or(formulas)

    def increasing(self, atom: Atom, known_at: Scalar, known_value: Scalar) -> Iterator[Any]:
        """Say that atoms of this type are one strictly increasing function of their argument."""
        x, y = self.term(atom.arguments[0]), self.atom(atom)
        others = [(o.arguments[0], variable(o)) for o in self._atoms if type(o) is type(atom)]
        # Saying less is sound, and every pair of some hundreds would take minutes to say.
        for argument, value in [(known_at, known_value), *others[:_MOST_COMPARED]]:
            yield (x < self.term(argument)) == (y < self.term(value))
            yield (x > self.term(argument)) == (y > self.term(value))

    def power_axioms(self, atom: Power) -> Iterator[Any]:
        x, b, n = self.atom(atom), self.term(atom.base), self.term(atom.exponent)
        yield z3.Implies(n == 0, x == 1)
        yield z3.Implies(n == 1, x == b)
        yield z3.Implies(b > 0, x > 0)
        yield z3.Implies(z3.And(b == 0, n != 0), x == 0)
        yield _skips_fractions(n - 1)
        size, modulus = x, b
        if not self._piece.plainly(atom.base, NONNEGATIVE):
            even = self._parities.setdefault(atom.exponent, z3.Bool(f"e{len(self._parities)}"))
            yield z3.Implies(b < 0, z3.If(even, x > 0, x < 0))
            size, modulus = z3.If(x < 0, -x, x), z3.If(b < 0, -b, b)
        yield z3.Implies(modulus == 1, size == 1)
        # Against a constant exponent k, the power moves with the exponent as |base| says.
        counted = as_atom(atom.exponent)
        side = counted and self._piece.table.bounds(counted)
        ends = [int(end) for end in (side.low, side.high) if end is not None] if side else []
        for k in sorted({0, 1, 2, *(end for end in ends if 0 < end <= _LARGEST_BOUND_EXPONENT)}):
            yield from _along_exponent(modulus, (n, size), (k, modulus**k if k else 1))
        for other in list(self._atoms):
            if isinstance(other, Power) and other.base == atom.base and other != atom:
                m, y = self.term(other.exponent), self.atom(other)
                yield z3.Implies(n == m, x == y)
                yield from _along_exponent(b, (n, x), (m, y))

    def _ordered_powers(self) -> Iterator[Any]:
        """Say that a smaller base has a smaller power, also of products such as 3^n and 2^n 2^n."""
        groups: dict[Scalar, list[Power]] = {}
        for atom in self._atoms:
            if isinstance(atom, Power) and self._piece.plainly(atom.base, NONNEGATIVE):
                groups.setdefault(atom.exponent, []).append(atom)
        for exponent, atoms in groups.items():
            keys = [tuple(int(a == b) for b in atoms) for a in atoms]
            keys += [key for f in self._polynomials for key in collect(f, atoms) if any(key)]
            n = self.term(exponent)
            for pair in combinations(list(dict.fromkeys(keys))[:_MOST_POWERS_COMPARED], 2):
                shared = [*map(min, *pair)]
                first, second = ([i - j for i, j in zip(key, shared, strict=True)] for key in pair)
                if any(first) and any(second):
                    x, y = (self.term(monomial(atoms, key)) for key in (first, second))
                    a, b = (
                        self.term(product(map(raised, (atom.base for atom in atoms), key)))
                        for key in (first, second)
                    )
                    yield z3.Implies(z3.And(n >= 1, a <= b), z3.And(x <= y, x * b <= y * a))
                    yield z3.Implies(z3.And(n >= 1, b <= a), z3.And(y <= x, y * a <= x * b))


def _skips_fractions(integer: Any) -> Any:
    return z3.Or(integer <= -1, integer == 0, integer >= 1)


def _along_exponent(base: Any, first: tuple[Any, Any], second: tuple[Any, Any]) -> Iterator[Any]:
    """Compare two powers, each an integer exponent and a value, of one positive base."""
    (n, x), (m, y) = first, second
    shrinks, grows = z3.And(base > 0, base <= 1), base >= 1
    yield z3.Implies(z3.And(base > 0, n == m), x == y)
    yield z3.Implies(z3.And(shrinks, n > m), x <= y * base)
    yield z3.Implies(z3.And(shrinks, n < m), y <= x * base)
    yield z3.Implies(z3.And(grows, n > m), x >= y * base)
    yield z3.Implies(z3.And(grows, n < m), y >= x * base)
