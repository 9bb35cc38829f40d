"""Exact scalars: rationals, and rational functions of atoms, on FLINT.

An *atom* is a parameter, or a quantity such as γ^n or log(p) that arithmetic treats as a free
variable. An identity between scalars is therefore true whatever the atoms stand for; the converse
is a question for `Piece.decide_or_split`.

Every scalar that is handed to a piece has a denominator that vanishes nowhere on that piece.
Sums and products keep this, so only a division has to ask.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, lru_cache
from itertools import count
from math import comb, prod
from typing import NoReturn, Protocol, TypeVar
from weakref import WeakValueDictionary, ref

from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from occproof import limits
from occproof.algebra.interval import Interval, Signs
from occproof.errors import TooLarge
from occproof.syntax.tree import Expr

ZERO, ONE = fmpq(0), fmpq(1)


T = TypeVar("T")


class Assumptions(Protocol):
    """What an atom may ask about the parameters. `Piece` answers, and explains each."""

    def range_of(self, parameter: Atom) -> Interval: ...
    def signs(self, x: Scalar) -> Signs: ...
    def known_by_bounds(self, x: Scalar, signs: Signs) -> bool: ...
    def try_prove(self, x: Scalar, signs: Signs) -> bool: ...
    def decide_or_split(self, x: Scalar, signs: Signs) -> bool: ...
    def split_residues(self, parameter: Atom, modulus: int) -> NoReturn: ...
    def closed(self, x: Scalar) -> Scalar: ...
    def memoize(self, key: Hashable, compute: Callable[[], T]) -> T: ...


class Atom:
    """A real quantity that arithmetic treats as a variable. A subclass says what it means."""

    opaque = False
    """Whether `closed_form` has something to say."""
    costly = False
    """Whether this is a value with no closed form, whose enclosures are slow and wide."""

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return ()

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        """Return the same function of other arguments, or raise `Singular`."""
        return variable(self)

    def closed_form(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        """Return the value without opaque atoms, given the closed forms of the arguments."""
        return self.rebuilt(piece, arguments)

    def relation(self) -> Sequence[Scalar] | None:
        """Return the coefficients, lowest first, of a monic polynomial of which this is a root."""
        return None

    def crossing(self) -> tuple[fmpq, Scalar] | None:
        """Return a level c, and a simpler scalar that has the sign of this atom minus c."""
        return None

    def is_integer(self, piece: Assumptions) -> bool:
        return False

    def bounds(self, piece: Assumptions) -> Interval:
        return Interval()

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        """Return a ball around the value, given balls around the arguments, all of them finite."""
        return arb("nan")

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        raise NotImplementedError


@dataclass(order=True)
class _Generator:
    """An atom, with its place in the order that all rings share."""

    rank: int
    atom: Atom


class Ring:
    """The polynomials in some atoms. All rings order their atoms alike."""

    def __init__(self, generators: Sequence[_Generator]) -> None:
        self._generators = generators
        self.atoms = tuple(x.atom for x in generators)
        # FLINT keeps every context for ever, so rings of one size share theirs.
        self.context = fmpq_mpoly_ctx.get(("x", len(generators)), "lex")

    def lift(self, x: Scalar) -> tuple[fmpq_mpoly, fmpq_mpoly]:
        """Return the numerator and the denominator of `x` in this ring."""
        if isinstance(x, fmpq):
            return self.context.constant(x), self.context.constant(1)
        if x.ring is self:
            return x.num, x.den
        places = _places(x.ring, self)
        return (
            x.num.project_to_context(self.context, places),
            x.den.project_to_context(self.context, places),
        )

    def scalar(self, num: fmpq_mpoly, den: fmpq_mpoly | None = None) -> Scalar:
        """Return num/den, which must have no common factor."""
        if den is None or num.is_zero():
            den = self.context.constant(1)
        elif (lead := den.leading_coefficient()) != 1:
            num, den = num / lead, den / lead
        if den.is_one() and num.is_constant():
            return ZERO if num.is_zero() else num.leading_coefficient()
        return RationalFunction(self, num, den)


# An atom keeps its rank, and a set of atoms its ring, for just as long as some ring needs it.
# The keys are weak too: an atom may hold a piece, whose results hold that very atom's rings.
_generators: WeakValueDictionary[ref[Atom], _Generator] = WeakValueDictionary()
_rings: WeakValueDictionary[frozenset[ref[Atom]], Ring] = WeakValueDictionary()
_ranks = count()


def _ring(atoms: frozenset[Atom]) -> Ring:
    if (ring := _rings.get(frozenset(map(ref, atoms)))) is None:
        generators = [_generators.setdefault(ref(a), _Generator(next(_ranks), a)) for a in atoms]
        ring = Ring(sorted(generators))
        _rings[frozenset(map(ref, ring.atoms))] = ring
    return ring


@lru_cache(maxsize=4096)
def _join(first: Ring, second: Ring) -> Ring:
    return _ring(frozenset(first.atoms + second.atoms))


@lru_cache(maxsize=4096)
def _places(part: Ring, whole: Ring) -> dict[str | int, str | int]:
    """Return where each generator of one ring lies in a larger ring."""
    return {i: whole.atoms.index(atom) for i, atom in enumerate(part.atoms)}


def ring_of(scalars: Iterable[Scalar]) -> Ring:
    """Return a ring to which each of the scalars can be lifted."""
    rings = {x.ring for x in scalars if isinstance(x, RationalFunction)}
    return _ring(frozenset(atom for ring in rings for atom in ring.atoms))


def _fingerprint(poly: fmpq_mpoly) -> tuple[object, ...]:
    """Return what tells most polynomials apart cheaply, and is the same in every ring."""
    size = len(poly)
    coefficients = map(poly.coefficient, range(size - 1, -1, -1 - size // 16))
    return size, poly.total_degree(), *((c.p, c.q) for c in coefficients)


@lru_cache(maxsize=4096)
def variable(atom: Atom) -> RationalFunction:
    ring = _ring(frozenset([atom]))
    return RationalFunction(ring, ring.context.gen(0), ring.context.constant(1))


class RationalFunction:
    """A rational function that is not constant, in lowest terms with a monic denominator."""

    def __init__(self, ring: Ring, num: fmpq_mpoly, den: fmpq_mpoly) -> None:
        self.ring, self.num, self.den = ring, num, den

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        """The atoms that occur. The ring may have more."""
        degrees = zip(self.ring.atoms, self.num.degrees(), self.den.degrees(), strict=True)
        return tuple(atom for atom, above, below in degrees if above > 0 or below > 0)

    @cached_property
    def _hash(self) -> int:
        return hash((frozenset(self.atoms), _fingerprint(self.num), _fingerprint(self.den)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction):
            return False
        if self.ring is other.ring:
            return self.num == other.num and self.den == other.den
        ring = _join(self.ring, other.ring)
        return ring.lift(self) == ring.lift(other)

    def __repr__(self) -> str:
        return f"({self.num})/({self.den})"

    def __neg__(self) -> RationalFunction:
        return RationalFunction(self.ring, -self.num, self.den)

    def __add__(self, other: Scalar | int) -> Scalar:
        if not isinstance(other, RationalFunction):
            return (
                RationalFunction(self.ring, self.num + self.den * other, self.den)
                if other
                else self
            )
        ring = _join(self.ring, other.ring)
        (a, b), (c, d) = ring.lift(self), ring.lift(other)
        if b.is_one() and d.is_one():
            return ring.scalar(a + c, b)
        # Henrici: only a factor that both denominators share can cancel.
        shared = b.gcd(d)
        b, rest = b / shared, d / shared
        num = bounded_product(a, rest) + bounded_product(c, b)
        common = num.gcd(shared)
        return ring.scalar(num / common, bounded_product(b, d / common))

    __radd__ = __add__

    def __sub__(self, other: Scalar | int) -> Scalar:
        return self + -other

    def __rsub__(self, other: Scalar | int) -> Scalar:
        return -self + other

    def __mul__(self, other: Scalar | int) -> Scalar:
        if not isinstance(other, RationalFunction):
            return RationalFunction(self.ring, self.num * other, self.den) if other else ZERO
        ring = _join(self.ring, other.ring)
        (a, b), (c, d) = ring.lift(self), ring.lift(other)
        if not d.is_one():
            common = a.gcd(d)
            a, d = a / common, d / common
        if not b.is_one():
            common = c.gcd(b)
            c, b = c / common, b / common
        return ring.scalar(bounded_product(a, c), bounded_product(b, d))

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar | int) -> Scalar:
        return self * (ONE / other)

    def __rtruediv__(self, other: Scalar | int) -> Scalar:
        return self.ring.scalar(self.den, self.num) * other


class Infinite(Enum):
    PLUS = 1
    MINUS = -1

    def __neg__(self) -> Infinite:
        return Infinite(-self.value)


Scalar = fmpq | RationalFunction
Value = Scalar | Infinite


def bounded_product(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    """Return a b, or raise `TooLarge` before FLINT tries a product that it could not hold."""
    if len(a) * len(b) > limits.POLYNOMIAL_TERMS:
        dense = prod(int(i + j + 1) for i, j in zip(a.degrees(), b.degrees(), strict=True))
        _bound_size(min(dense, len(a) * len(b)), _height(a) + _height(b))
    return a * b


def _height(poly: fmpq_mpoly) -> int:
    """Return the bits of the longest coefficient."""
    return max(c.height_bits() for c in poly.coeffs())


def _bound_size(terms: int, bits: int) -> None:
    if terms > limits.POLYNOMIAL_TERMS or terms * bits > limits.POLYNOMIAL_BITS:
        raise TooLarge("a polynomial would be larger than the limit")


def bounded(x: Scalar) -> Scalar:
    """Return `x`, or refuse it if it is too large to be squared again."""
    if isinstance(x, fmpq):
        if x.height_bits() > limits.NUMBER_BITS:
            raise TooLarge(f"a number would be longer than the limit of {limits.NUMBER_BITS} bits")
    else:
        for poly in (x.num, x.den):
            if poly.total_degree() > limits.EXPONENT:
                raise TooLarge(f"a degree would be past the limit of {limits.EXPONENT}")
            _bound_size(len(poly), _height(poly))
    return x


def raised(x: Scalar, exponent: int) -> Scalar:
    """Return x to an integer power, with 0^0 = 1, or refuse a result that is too large."""
    if exponent < 0:
        return raised(1 / x, -exponent)
    if exponent <= 1:
        return x if exponent else ONE
    if isinstance(x, fmpq):
        if x.height_bits() <= 1:
            return x ** (2 - exponent % 2)
        if x.height_bits() * exponent > limits.NUMBER_BITS:
            raise TooLarge(f"a power would be longer than the limit of {limits.NUMBER_BITS} bits")
        return x**exponent
    for poly in (x.num, x.den):
        if exponent * poly.total_degree() > limits.EXPONENT:
            raise TooLarge(f"a power would have a degree past the limit of {limits.EXPONENT}")
        terms = prod(int(degree) * exponent + 1 for degree in poly.degrees())
        if len(poly) < 1000:
            terms = min(terms, comb(len(poly) + exponent - 1, len(poly) - 1))
        _bound_size(terms, exponent * (_height(poly) + len(poly).bit_length() - 1))
    return x.ring.scalar(x.num**exponent, x.den**exponent)


def total(terms: Iterable[Scalar]) -> Scalar:
    result: Scalar = ZERO
    for term in terms:
        result = result + term
    return result


def product(factors: Iterable[Scalar]) -> Scalar:
    result: Scalar = ONE
    for factor in factors:
        result = result * factor
    return result


def numerator(x: Scalar) -> Scalar:
    """Return the polynomial numerator, which for a rational is the rational itself."""
    return x.ring.scalar(x.num) if isinstance(x, RationalFunction) else x


def denominator(x: Scalar) -> Scalar:
    """Return the polynomial denominator, which is 1 for a rational."""
    return x.ring.scalar(x.den) if isinstance(x, RationalFunction) else ONE


def common_multiple(scalars: Iterable[Scalar]) -> Scalar:
    """Return the least common multiple of polynomials, or of integers."""
    result: Scalar = ONE
    for x in set(scalars):
        if isinstance(x, fmpq) and isinstance(result, fmpq):
            result *= (x / result).p
        elif isinstance(x, RationalFunction):
            result *= numerator(x / result)
    return result


def atoms_of(x: Scalar) -> tuple[Atom, ...]:
    """Return the atoms of `x`, without those inside their arguments."""
    return x.atoms if isinstance(x, RationalFunction) else ()


@lru_cache(maxsize=4096)
def atoms_within(x: Scalar) -> frozenset[Atom]:
    """Return the atoms of `x`, those of their arguments, and so on."""
    inner = (atoms_within(argument) for atom in atoms_of(x) for argument in atom.arguments)
    return frozenset(atoms_of(x)).union(*inner)


def is_costly(x: Scalar) -> bool:
    """Return whether `x` holds, at any depth, a value with no closed form."""
    return any(atom.costly for atom in atoms_within(x))


def is_opaque(x: Scalar) -> bool:
    """Return whether `x` holds, at any depth, an atom that `Piece.closed` would write out."""
    return any(atom.opaque for atom in atoms_within(x))


def as_atom(x: Scalar) -> Atom | None:
    """Return the atom that `x` is, if it is just one."""
    atoms = atoms_of(x)
    return atoms[0] if len(atoms) == 1 and x == variable(atoms[0]) else None


def collect(x: Scalar, atoms: Sequence[Atom]) -> dict[tuple[int, ...], Scalar]:
    """Return the coefficient of each monomial in `atoms`, which the denominator must not hold."""
    if isinstance(x, fmpq):
        return {(0,) * len(atoms): x} if x else {}
    ring = _join(x.ring, _ring(frozenset(atoms)))
    places = [ring.atoms.index(atom) for atom in atoms]
    groups: dict[tuple[int, ...], dict[tuple[int, ...], fmpq]] = {}
    for exponents, coefficient in ring.lift(x)[0].terms():
        rest = list(exponents)
        for place in places:
            rest[place] = 0
        key = tuple(int(exponents[place]) for place in places)
        groups.setdefault(key, {})[tuple(rest)] = coefficient
    below = denominator(x)
    return {key: ring.scalar(ring.context.from_dict(part)) / below for key, part in groups.items()}


def coefficients(x: Scalar, atom: Atom) -> list[Scalar]:
    """Return the coefficients of `x` as a polynomial in `atom`, lowest first."""
    parts = collect(x, [atom])
    return [parts.get((k,), ZERO) for k in range(max(parts, default=(-1,))[0] + 1)]


def horner(coefficients: Sequence[Scalar], x: Scalar) -> Scalar:
    """Return the value at `x` of the polynomial with these coefficients, lowest first."""
    result: Scalar = ZERO
    for coefficient in reversed(coefficients):
        result = result * x + coefficient
    return result


def remainder(dividend: Sequence[Scalar], monic: Sequence[Scalar]) -> list[Scalar]:
    """Divide by a monic polynomial of degree d, and return d coefficients, lowest first."""
    degree = len(monic) - 1
    rest = [*dividend, *[ZERO] * (degree - len(dividend))]
    while len(rest) > degree:
        if lead := rest.pop():
            for i in range(degree):
                rest[i - degree] -= lead * monic[i]
    return rest


def monomial(atoms: Sequence[Atom], exponents: Sequence[int]) -> Scalar:
    return product(raised(variable(a), int(k)) for a, k in zip(atoms, exponents, strict=True) if k)


def terms_of(x: Scalar) -> list[tuple[fmpq, Scalar]]:
    """Return the coefficient and the monomial of each term of a polynomial."""
    if isinstance(x, fmpq):
        return [(x, ONE)] if x else []
    return [(c, monomial(x.ring.atoms, exponents)) for exponents, c in x.num.terms()]


def substitute(x: Scalar, values: Mapping[Atom, Scalar]) -> Scalar:
    """Replace atoms, all at once. The caller knows that the denominator stays nonzero."""
    changed = [atom for atom in atoms_of(x) if atom in values and values[atom] != variable(atom)]
    if isinstance(x, fmpq) or not changed:
        return x
    if not x.den.is_one():
        return substitute(numerator(x), values) / substitute(denominator(x), values)
    degrees = dict(zip(x.ring.atoms, x.num.degrees(), strict=True))
    for atom in changed:
        if degrees[atom] > 100:
            raised(values[atom], int(degrees[atom]))  # Refuses what FLINT could not hold.
    if all(denominator(values[atom]) == 1 for atom in changed):
        images = [values[atom] if atom in changed else variable(atom) for atom in x.ring.atoms]
        if all(isinstance(image, fmpq) for image in images):
            return x.num(*images)  # type: ignore[arg-type]
        ring = ring_of(images)
        return ring.scalar(x.num.compose(*(ring.lift(y)[0] for y in images), ctx=ring.context))
    return total(
        part * product(raised(values[atom], k) for atom, k in zip(changed, key, strict=True))
        for key, part in collect(x, changed).items()
    )


@lru_cache(maxsize=4096)
def factored(x: Scalar) -> tuple[fmpq, tuple[tuple[RationalFunction, int], ...]]:
    """Return a constant and irreducible factors, the denominator's with negative exponents.

    Each factor has coprime integer coefficients and a positive lowest term, as in 1 - γ.
    """
    if isinstance(x, fmpq):
        return x, ()
    constant, factors = ONE, []
    for poly, side in ((x.num, 1), (x.den, -1)):
        content, parts = poly.factor()
        for part, multiplicity in parts:
            if part.coefficient(len(part) - 1) < 0:
                part, content = -part, content * (-1) ** int(multiplicity)
            one = x.ring.context.constant(1)
            factors.append((RationalFunction(x.ring, part, one), side * int(multiplicity)))
        constant *= content**side
    return constant, tuple(factors)
