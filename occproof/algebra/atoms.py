"""Parameters and the elementary functions, each with its meaning in one place.

An atom is made only by the function beside it, which asks the piece whether the value exists and
writes it in a normal form: log(6p) is log 2 + log 3 + log p, and (2γ)^(n + 1) is 2γ 2^n γ^n. Equal
values then tend to be equal scalars.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

from flint import arb, fmpq, fmpz

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Scalar,
    as_atom,
    atoms_of,
    atoms_within,
    denominator,
    factored,
    numerator,
    product,
    raised,
    terms_of,
    total,
    variable,
)
from occproof.errors import Singular, Undecided
from occproof.syntax.tree import Expr, Name, call

Writer = Callable[[Scalar], Expr]


@dataclass(frozen=True)
class Parameter(Atom):
    """A real or integer variable. With `origin` (n, m, r), it is the k of n = m k + r."""

    name: str
    integer: bool = False
    origin: tuple[Parameter, int, int] | None = None

    def is_integer(self, piece: Assumptions) -> bool:
        return self.integer

    def bounds(self, piece: Assumptions) -> Interval:
        return piece.range_of(self)

    def to_expr(self, write: Writer) -> Expr:
        return Name(self.name)


def parameters_in(x: Scalar) -> set[Parameter]:
    """Return the parameters of `x`, those inside its atoms included."""
    return {atom for atom in atoms_within(x) if isinstance(atom, Parameter)}


def atoms_holding(x: Scalar, parameter: Parameter) -> list[Atom]:
    """Return the atoms of `x` that are the parameter, or have it inside them."""
    return [atom for atom in atoms_of(x) if parameter in parameters_in(variable(atom))]


def decided_sign(piece: Assumptions, x: Scalar) -> int:
    """Return the sign that `x` has all over the piece, or else split it."""
    if piece.decide_or_split(x, Sign.ZERO):
        return 0
    return 1 if piece.decide_or_split(x, Sign.POSITIVE) else -1


def is_integer_polynomial(piece: Assumptions, x: Scalar) -> bool:
    """Return whether `x` is plainly an integer: a polynomial in integers, over the integers."""
    if isinstance(x, fmpq):
        return x.q == 1
    return _over_integers(piece, x) and all(c.q == 1 for c in x.num.coeffs())


def _over_integers(piece: Assumptions, x: Scalar) -> bool:
    """Return whether `x` is a polynomial in integer atoms. Its coefficients may be fractions."""
    return denominator(x) == 1 and all(atom.is_integer(piece) for atom in atoms_of(x))


@dataclass(frozen=True)
class Floor(Atom):
    argument: Scalar

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return (self.argument,)

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return floor(piece, *arguments)

    def is_integer(self, piece: Assumptions) -> bool:
        return True

    def to_expr(self, write: Writer) -> Expr:
        return call("floor", write(self.argument))


def floor(piece: Assumptions, x: Scalar) -> Scalar:
    """Return ⌊x⌋. Of a polynomial in integers, this splits the piece by their residues."""
    x = piece.closed(x)
    if isinstance(x, fmpq):
        return fmpq(x.floor())
    if not parameters_in(x):
        guess = enclosure.nearest_integer(x)
        if not piece.decide_or_split(1 - (x - guess) * (x - guess), Sign.POSITIVE):
            raise Undecided("a floor could not be computed")
        return guess if piece.decide_or_split(x - guess, Sign.NONNEGATIVE) else guess - 1
    if not _over_integers(piece, x):
        return variable(Floor(x))
    constant = ZERO
    for c, term in terms_of(x):
        if term == 1:
            constant = c
        elif c.q != 1:
            inside = [atom for atom in atoms_of(term) if isinstance(atom, Parameter)]
            if not inside or c.q > limits.RESIDUES:
                return variable(Floor(x))
            piece.split_residues(inside[0], int(c.q))
    return x - constant + fmpq(constant.floor())


def is_whole(piece: Assumptions, x: Scalar) -> bool:
    """Return whether `x` is an integer all over the piece or nowhere on it, or else split it."""
    return is_integer_polynomial(piece, x) or piece.decide_or_split(x - floor(piece, x), Sign.ZERO)


@dataclass(frozen=True)
class Power(Atom):
    """base^exponent: an irreducible polynomial, a prime or -1, to a monomial in integers."""

    base: Scalar
    exponent: Scalar

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.base, self.exponent

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return power(piece, *arguments)

    def relation(self) -> Sequence[Scalar] | None:
        return (-ONE, ZERO, ONE) if self.base == -1 else None

    def is_integer(self, piece: Assumptions) -> bool:
        return is_integer_polynomial(piece, self.base) and piece.known_by_bounds(
            self.exponent, Sign.NONNEGATIVE
        )

    def bounds(self, piece: Assumptions) -> Interval:
        base, exponent = self.base, self.exponent
        bounds = Interval()
        if piece.known_by_bounds(base, Sign.NONNEGATIVE):
            bounds = Interval(ZERO, None, not piece.known_by_bounds(base, Sign.POSITIVE))
        if piece.known_by_bounds(exponent, Sign.NONNEGATIVE):
            moves = piece.known_by_bounds(exponent, Sign.POSITIVE)
            if piece.known_by_bounds(1 - base * base, Sign.NONNEGATIVE):
                closed = not (moves and piece.known_by_bounds(1 - base * base, Sign.POSITIVE))
                bounds &= Interval(-ONE, ONE, closed, closed)
            elif piece.known_by_bounds(base - 1, Sign.NONNEGATIVE):
                bounds &= Interval(
                    ONE, None, not (moves and piece.known_by_bounds(base - 1, Sign.POSITIVE))
                )
        return bounds

    def to_expr(self, write: Writer) -> Expr:
        return call("^", write(self.base), write(self.exponent))


def power(piece: Assumptions, base: Scalar, exponent: Scalar) -> Scalar:
    """Return base^exponent, with 0^0 = 1. A negative base needs an integer exponent."""
    if isinstance(exponent, fmpq) and exponent.q == 1:
        if exponent < 0 and piece.decide_or_split(base, Sign.ZERO):
            raise Singular("0 has no negative power")
        return raised(base, int(exponent))
    base, exponent = piece.closed(base), piece.closed(exponent)
    if base == 1:
        return ONE
    if _over_integers(piece, exponent) and not isinstance(exponent, fmpq):
        whole = floor(piece, exponent)
        if isinstance(part := exponent - whole, fmpq) and is_integer_polynomial(piece, whole):
            rest = power(piece, base, part) if part else ONE
            if part and piece.decide_or_split(base, Sign.ZERO):
                return _power_of_zero(piece, exponent)
            return _whole_power(piece, base, whole) * rest
    if piece.decide_or_split(base, Sign.ZERO):
        return _power_of_zero(piece, exponent)
    if not piece.decide_or_split(base, Sign.POSITIVE):
        if not is_whole(piece, exponent):
            raise Singular("a negative number has only integer powers")
        raise Undecided("a negative base has an exponent that is not a polynomial in integers")
    if isinstance(exponent, fmpq):
        return raised(_root(piece, base, int(exponent.q)), int(exponent.p))
    return exp(piece, exponent * log(piece, base))


def _power_of_zero(piece: Assumptions, exponent: Scalar) -> Scalar:
    if piece.decide_or_split(exponent, Sign.POSITIVE):
        return ZERO
    if piece.decide_or_split(exponent, Sign.ZERO):
        return ONE
    raise Singular("0 has no negative power")


def _whole_power(piece: Assumptions, base: Scalar, exponent: Scalar) -> Scalar:
    """Return base^exponent as a product of `Power` atoms, for an integer polynomial exponent."""
    terms = terms_of(exponent)
    # b^(i + j) = b^i b^j needs b ≠ 0 unless neither exponent is negative.
    rising = all(c > 0 and piece.known_by_bounds(term, Sign.NONNEGATIVE) for c, term in terms)
    if base == 0 or (not rising and piece.decide_or_split(base, Sign.ZERO)):
        return _power_of_zero(piece, exponent)
    constant, factors = factored(base)
    parts: list[tuple[Scalar, int]] = [*factors, *_primes(abs(constant))]
    result: Scalar = ONE
    for c, term in terms:
        if term == 1:
            result *= raised(base, int(c))
            continue
        if constant < 0 and int(c) % 2:
            result *= variable(Power(-ONE, term))
        for factor, k in parts:
            inner = as_atom(factor)
            nested = isinstance(inner, Power) and Power(inner.base, inner.exponent * term)
            result *= raised(variable(nested or Power(factor, term)), k * int(c))
    return result


def conjugate_powers(piece: Assumptions, x: Scalar) -> dict[Atom, Scalar]:
    """Return one power in `x` in terms of its conjugate, as (2 - √3)^n is 1/(2 + √3)^n."""

    def has_root(y: Scalar) -> bool:
        return any(isinstance(atom, Root) for atom in atoms_of(y))

    powers = [atom for atom in atoms_of(x) if isinstance(atom, Power) and has_root(atom.base)]
    for kept, other in combinations(powers, 2):
        if kept.exponent == other.exponent:
            norm = piece.closed(kept.base * other.base)
            if not has_root(norm) and piece.known_by_bounds(norm, Sign.NONZERO):
                return {other: _whole_power(piece, norm, kept.exponent) / variable(kept)}
    return {}


def _primes(x: fmpq) -> list[tuple[fmpq, int]]:
    """Factor a positive rational. A large cofactor stays whole, which loses only identities."""

    def split(n: fmpz) -> list[tuple[fmpz, int]]:
        if n.bit_length() <= 120:
            return n.factor()
        return n.factor_smooth(15, 0) if n.bit_length() <= 5000 else [(n, 1)]

    return [(fmpq(p), side * int(k)) for n, side in ((x.p, 1), (x.q, -1)) for p, k in split(n)]


@dataclass(frozen=True)
class Root(Atom):
    """The positive root of a positive number."""

    radicand: Scalar
    degree: int

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return (self.radicand,)

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return power(piece, arguments[0], fmpq(1, self.degree))

    def relation(self) -> Sequence[Scalar]:
        return -self.radicand, *[ZERO] * (self.degree - 1), ONE

    def crossing(self) -> tuple[fmpq, Scalar]:
        return ONE, self.radicand - 1

    def bounds(self, piece: Assumptions) -> Interval:
        return Interval(ZERO) & _beside_level(piece, *self.crossing())

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return arguments[0].root(self.degree)

    def to_expr(self, write: Writer) -> Expr:
        if self.degree == 2:
            return call("sqrt", write(self.radicand))
        return call("^", write(self.radicand), fmpq(1, self.degree))


def _beside_level(piece: Assumptions, level: fmpq, like: Scalar) -> Interval:
    """Return bounds on an x for which x - level has the sign of `like`."""
    signs = piece.signs(like)
    return Interval() if signs >= Sign.NONZERO else Interval.beside(level, signs)


def _positive_factors(piece: Assumptions, x: Scalar) -> list[tuple[Scalar, int]]:
    """Write a positive `x` as a product of powers of positive factors."""
    constant, factors = factored(x)
    return [
        *_primes(abs(constant)),
        *(
            (factor if piece.decide_or_split(factor, Sign.POSITIVE) else -factor, k)
            for factor, k in factors
        ),
    ]


def _root(piece: Assumptions, x: Scalar, degree: int) -> Scalar:
    """Return the positive root of a positive `x`, factor by factor."""
    if degree > limits.ROOT_DEGREE:
        raise Undecided(f"a root has a degree past the limit of {limits.ROOT_DEGREE}")
    return product(
        raised(factor, k // degree) * raised(variable(Root(factor, degree)), k % degree)
        for factor, k in _positive_factors(piece, x)
    )


@dataclass(frozen=True)
class Log(Atom):
    argument: Scalar

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return (self.argument,)

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return log(piece, *arguments)

    def crossing(self) -> tuple[fmpq, Scalar]:
        return ZERO, self.argument - 1

    def bounds(self, piece: Assumptions) -> Interval:
        return _beside_level(piece, *self.crossing())

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return arguments[0].log()

    def to_expr(self, write: Writer) -> Expr:
        return call("log", write(self.argument))


def log(piece: Assumptions, x: Scalar) -> Scalar:
    """Return log x as a sum over the factors of `x`. Raises `Singular` unless x > 0."""
    x = piece.closed(x)
    if piece.decide_or_split(x, Sign.NONPOSITIVE):
        raise Singular("only a positive number has a logarithm")
    return total(k * _log_of_factor(piece, factor) for factor, k in _positive_factors(piece, x))


def _log_of_factor(piece: Assumptions, factor: Scalar) -> Scalar:
    match as_atom(factor):
        case Exp(argument):
            return argument
        case Root(radicand, degree):
            return log(piece, radicand) / degree
        case Power(base, exponent) if piece.known_by_bounds(base, Sign.POSITIVE):
            return exponent * log(piece, base)
    return variable(Log(factor))


@dataclass(frozen=True)
class Exp(Atom):
    argument: Scalar

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return (self.argument,)

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return exp(piece, *arguments)

    def crossing(self) -> tuple[fmpq, Scalar]:
        return ONE, self.argument

    def bounds(self, piece: Assumptions) -> Interval:
        return Interval(ZERO) & _beside_level(piece, *self.crossing())

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return arguments[0].exp()

    def to_expr(self, write: Writer) -> Expr:
        return call("exp", write(self.argument))


def _is_whole_but_for_a_constant(piece: Assumptions, x: Scalar) -> bool:
    return _over_integers(piece, x) and isinstance(x - floor(piece, x), fmpq)


def exp(piece: Assumptions, x: Scalar) -> Scalar:
    """Return e^x as a product over the terms of `x`, with e^(n log b) as b^n."""
    x = piece.closed(x)
    result: Scalar = ONE
    for c, above in terms_of(numerator(x)):
        term = above / denominator(x)
        for atom in atoms_of(term):
            rest = c * term / variable(atom)
            if isinstance(atom, Log) and _is_whole_but_for_a_constant(piece, rest):
                result *= power(piece, atom.argument, rest)
                break
        else:
            modest = c.q <= limits.ROOT_DEGREE and abs(c) <= limits.ROOT_DEGREE
            whole = variable(Exp(term if modest else c * term))
            if modest and c.q > 1:
                whole = variable(Root(whole, int(c.q)))
            result *= raised(whole, int(c.p)) if modest else whole
    return result


@dataclass(frozen=True)
class Absolute(Atom):
    """The size of a constant whose sign would be costly to find, and is seldom needed."""

    argument: Scalar

    costly = True

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return (self.argument,)

    def bounds(self, piece: Assumptions) -> Interval:
        return Interval(ZERO, None, True)

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return abs(arguments[0])

    def to_expr(self, write: Writer) -> Expr:
        return call("abs", write(self.argument))
