"""Conditions on a piece, as formulas for z3.

Each atom is a variable with axioms that are true of it. The axioms do not define it, so "no
solution" is a proof, while a solution is only a guess for the caller to check.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations

from flint import fmpq, fmpq_mpoly

from occproof.algebra.algebraic import root_near
from occproof.algebra.atoms import Exp, Floor, Log, Parameter, Power, is_integer_polynomial
from occproof.algebra.interval import Sign, Signs
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    RationalFunction,
    Scalar,
    as_atom,
    collect,
    denominator,
    factored,
    horner,
    monomial,
    numerator,
    product,
    raised,
    variable,
)
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.rules import Rule
from occproof.decide.signs import Condition
from occproof.decide.smtlib import FALSE, TRUE, Question, Term, applied, either_of, implies, number

_MOST_POWERS_COMPARED = 8
_LARGEST_BOUND_EXPONENT = 16
_MOST_COMPARED = 12


class Encoding:
    """One question for z3. Unless `integers` is set, integers are relaxed to reals."""

    def __init__(self, piece: Piece, *, integers: bool = False) -> None:
        self._piece, self._integers = piece, integers
        self._question = Question()
        self._atoms: dict[Atom, Term] = {}
        self._polynomials: list[RationalFunction] = []
        self._parities: dict[Scalar, Term] = {}

    def require(self, conditions: Iterable[Condition]) -> Encoding:
        self._question.add(self.condition(x, signs) for x, signs in conditions)
        return self

    def forbid(self, conditions: Iterable[Condition]) -> Encoding:
        """Require that the conditions do not all hold."""
        self._question.add([~applied("and", TRUE, *(self.condition(*c) for c in conditions))])
        return self

    def solve(self, seconds: float) -> bool | None:
        """Return whether there is a solution, or None if z3 cannot tell in the time."""
        parameters = (term for atom, term in self._atoms.items() if isinstance(atom, Parameter))
        return self._asked(seconds, parameters)

    def _asked(self, seconds: float, wanted: Iterable[Term] = ()) -> bool | None:
        self._question.add(self._ordered_powers())
        return self._question.solve(seconds, wanted)

    def refutes(self, seconds: float) -> bool:
        """Return whether it is proved that there is no solution, and if so cite what that took."""
        if self._asked(seconds) is not False:
            return False
        trust.cite(Rule.Z3)
        if any(isinstance(atom, Exp | Log | Power) for atom in self._atoms):
            trust.cite(Rule.ELEMENTARY_BOUNDS)
        return True

    def guess(self) -> dict[Parameter, Scalar]:
        """Return the parameters' values in the solution that `solve` found. Some may be missing."""
        values: dict[Parameter, Scalar] = {}
        for atom, term in self._atoms.items():
            if isinstance(atom, Parameter) and (x := self._question.value(term)) is not None:
                values[atom] = x if isinstance(x, fmpq) else root_near(self._piece, *x)
        return values

    def condition(self, x: Scalar, signs: Signs) -> Term:
        """Return the formula which says that the sign of `x` is among `signs`."""
        constant, factors = factored(numerator(x) * denominator(x))
        terms = [number(constant)]
        for factor, k in factors:
            terms += [self.term(factor)] * (2 - k % 2)
            self._polynomials.append(factor)
            if is_integer_polynomial(self._piece, factor):
                self._question.add([_skips_fractions(terms[-1])])
        value = applied("*", *terms)
        return {
            Sign.POSITIVE: value > 0,
            Sign.NEGATIVE: value < 0,
            Sign.ZERO: value == 0,
            Sign.NONNEGATIVE: value >= 0,
            Sign.NONPOSITIVE: value <= 0,
            Sign.NONZERO: value != 0,
        }.get(signs, TRUE if signs else FALSE)

    def term(self, x: Scalar) -> Term:
        if isinstance(x, fmpq):
            return number(x)

        def polynomial(poly: fmpq_mpoly) -> Term:
            terms = []
            for exponents, c in poly.terms():
                used = zip(x.ring.atoms, map(int, exponents), strict=True)
                powers = [self.atom(a) ** k for a, k in used if k]
                terms.append(applied("*", c, *powers))
            return applied("+", *terms)

        # The denominator is 0 at no point of the piece, so z3's total division does no harm.
        return polynomial(x.num) if x.den.is_one() else polynomial(x.num) / polynomial(x.den)

    def atom(self, atom: Atom) -> Term:
        """Return an atom's variable. The first call declares it, with its bounds and axioms."""
        if atom not in self._atoms:
            whole = atom.is_integer(self._piece)
            value = self._question.declare("Int" if whole and self._integers else "Real")
            self._atoms[atom] = value
            side = self._piece.table.bounds(atom)
            if side.low is not None:
                low = number(side.low)
                self._question.add([value >= low if side.low_closed else value > low])
                if whole and side.low.q == 1:
                    self._question.add([_skips_fractions(value - low - 1)])
            if side.high is not None:
                high = number(side.high)
                self._question.add([value <= high if side.high_closed else value < high])
            if whole:
                self._question.add([_skips_fractions(value)])
            self._question.add(self._axioms(atom))
        return self._atoms[atom]

    def _axioms(self, atom: Atom) -> Iterator[Term]:
        """Yield what is true of an atom wherever it is defined."""
        value = self.atom(atom)
        if relation := atom.relation():
            yield self.term(horner(relation, variable(atom))) == 0
        match atom:
            case Floor(argument):
                x = self.term(argument)
                yield (value <= x) & (x < value + 1)
            case Log(argument):
                x = self.term(argument)
                yield (x == 1) | (value < x - 1)
                yield (x == 1) | (x * value > x - 1)
                yield from self._increasing(atom, ONE, ZERO)
            case Exp(argument):
                x = self.term(argument)
                yield (x == 0) | (value > 1 + x)
                yield (x == 0) | (value * (1 - x) < 1)
                yield from self._increasing(atom, ZERO, ONE)
            case Power():
                yield from self._power_axioms(atom)

    def _increasing(self, atom: Atom, known_at: Scalar, known_value: Scalar) -> Iterator[Term]:
        """Say that atoms of this type are one strictly increasing function of their argument."""
        x, y = self.term(atom.arguments[0]), self.atom(atom)
        others = [(o.arguments[0], variable(o)) for o in self._atoms if type(o) is type(atom)]
        # Saying less is sound, and every pair of some hundreds would take minutes to say.
        for argument, value in [(known_at, known_value), *others[:_MOST_COMPARED]]:
            yield (x < self.term(argument)) == (y < self.term(value))
            yield (x > self.term(argument)) == (y > self.term(value))

    def _power_axioms(self, atom: Power) -> Iterator[Term]:
        """Yield what is true of b^n for an integer n, alone and beside other powers of b."""
        x, b, n = self.atom(atom), self.term(atom.base), self.term(atom.exponent)
        yield implies(n == 0, x == 1)
        yield implies(n == 1, x == b)
        yield implies(b > 0, x > 0)
        yield implies((b == 0) & (n != 0), x == 0)
        yield _skips_fractions(n - 1)
        size, modulus = x, b
        if not self._piece.known_by_bounds(atom.base, Sign.NONNEGATIVE):
            even = self._parities.setdefault(atom.exponent, self._question.declare("Bool"))
            yield implies(b < 0, either_of(even, x > 0, x < 0))
            size, modulus = either_of(x < 0, -x, x), either_of(b < 0, -b, b)
        yield implies(modulus == 1, size == 1)
        # Against a constant exponent k, the power moves with the exponent as |base| says.
        counted = as_atom(atom.exponent)
        side = counted and self._piece.table.bounds(counted)
        ends = [int(end) for end in (side.low, side.high) if end is not None] if side else []
        for k in sorted({0, 1, 2, *(end for end in ends if 0 < end <= _LARGEST_BOUND_EXPONENT)}):
            yield from _along_exponent(modulus, (n, size), (number(k), modulus**k))
        for other in list(self._atoms):
            if isinstance(other, Power) and other.base == atom.base and other != atom:
                m, y = self.term(other.exponent), self.atom(other)
                yield implies(n == m, x == y)
                yield from _along_exponent(b, (n, x), (m, y))

    def _ordered_powers(self) -> Iterator[Term]:
        """Say that a smaller base has a smaller power, also of products such as 3^n and 2^n 2^n."""
        groups: dict[Scalar, list[Power]] = {}
        for atom in self._atoms:
            if isinstance(atom, Power) and self._piece.known_by_bounds(atom.base, Sign.NONNEGATIVE):
                groups.setdefault(atom.exponent, []).append(atom)
        for exponent, atoms in groups.items():
            keys = [tuple(1 if a == b else 0 for b in atoms) for a in atoms]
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
                    yield implies((n >= 1) & (a <= b), (x <= y) & (x * b <= y * a))
                    yield implies((n >= 1) & (b <= a), (y <= x) & (y * a <= x * b))


def _skips_fractions(integer: Term) -> Term:
    """Say that a real which stands for an integer is not strictly between 0 and ±1."""
    return (integer <= -1) | (integer == 0) | (integer >= 1)


def _along_exponent(
    base: Term, first: tuple[Term, Term], second: tuple[Term, Term]
) -> Iterator[Term]:
    """Compare two powers, each an integer exponent and a value, of one positive base."""
    (n, x), (m, y) = first, second
    shrinks, grows = (base > 0) & (base <= 1), base >= 1
    yield implies((base > 0) & (n == m), x == y)
    yield implies(shrinks & (n > m), x <= y * base)
    yield implies(shrinks & (n < m), y <= x * base)
    yield implies(grows & (n > m), x >= y * base)
    yield implies(grows & (n < m), y >= x * base)
