"""Asymptotic expansions in one parameter, which tends to 0 from above or to infinity.

Let w be the parameter or its inverse, whichever grows. A term is c · exp(A), where A is a sum of
growing products of powers of w, log w, log log w and log log log w. So w² is exp(2 log w), and any
two terms can be compared. An expansion is a few terms, the greatest first, and a bound on the
rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cmp_to_key, reduce
from math import factorial
from typing import NamedTuple, TypeVar

from flint import fmpq

from occproof.algebra import atoms
from occproof.algebra.atoms import (
    Exp,
    Floor,
    Log,
    Parameter,
    Power,
    Root,
    atoms_holding,
    decided_sign,
    parameters_in,
)
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Infinite,
    Scalar,
    Value,
    collect,
    denominator,
    numerator,
    product,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided

T = TypeVar("T")

Powers = tuple[fmpq, ...]
Scale = tuple[tuple[Powers, Scalar], ...]
"""The A of exp(A): each product with its coefficient. The empty one stands for 1."""

_LENGTHS = 2, 4, 8, 16
_LOGS = [tuple(ONE if i == depth else ZERO for i in range(4)) for depth in (1, 2, 3)]


class Periodic(Undecided):
    """An integer that grows has to be followed along each of its residues."""

    def __init__(self, modulus: int) -> None:
        super().__init__("a formula depends on a residue of an integer that grows")
        self.modulus = modulus


class _TooShort(Exception):
    """All the terms that were kept have cancelled."""


class Term(NamedTuple):
    scale: Scale
    coefficient: Scalar


class Expansion(NamedTuple):
    terms: tuple[Term, ...]
    rest: Scale | None = None
    """What is left out is at most a constant times this. None is for nothing."""

    @property
    def size(self) -> Scale | None:
        """A bound on the whole, in the same sense."""
        return self.terms[0].scale if self.terms else self.rest


def _constant(x: Scalar, scale: Scale = ()) -> Expansion:
    return Expansion((Term(scale, x),))


def _times(first: Scale, second: Scale, exponent: Scalar = ONE) -> Scale:
    """Return first · second^exponent."""
    found = dict(first)
    for powers, c in second:
        found[powers] = found.get(powers, ZERO) + exponent * c
    return tuple((powers, found[powers]) for powers in sorted(found, reverse=True) if found[powers])


def _logarithm(scale: Scale) -> list[Term]:
    if any(powers[-1] for powers, _ in scale):
        raise Undecided("a limit has logarithms nested too deeply")
    return [
        Term(tuple((log, k) for log, k in zip(_LOGS, powers, strict=False) if k), c)
        for powers, c in scale
    ]


def _as_powers(scale: Scale) -> Powers:
    own = dict(scale)
    found = [own.pop(log, ZERO) for log in _LOGS]
    rational = [x for x in found if isinstance(x, fmpq)]
    if own or len(rational) < len(found):
        raise Undecided("a limit has an exponent that grows exponentially, or as a symbolic power")
    return (*rational, ZERO)


@dataclass(frozen=True)
class _Expander:
    """Keeps `length` terms. `piece` is asked about the other parameters, which are held fixed."""

    piece: Assumptions
    moving: Parameter
    grows: bool
    length: int

    def compared(self, first: Scale, second: Scale) -> int:
        """Return 1 if first/second tends to infinity, -1 if it tends to 0, and 0 if it is 1."""
        signs = (decided_sign(self.piece, c) for _, c in _times(first, second, -ONE))
        return next(filter(None, signs), 0)

    def _gathered(
        self, terms: Iterable[Term], rests: Iterable[Scale | None], length: int = 0
    ) -> Expansion:
        order = cmp_to_key(self.compared)
        rest = max((x for x in rests if x is not None), key=order, default=None)
        sums: dict[Scale, Scalar] = {}
        for scale, c in terms:
            sums[scale] = sums.get(scale, ZERO) + c
        kept: list[Term] = []
        for scale in sorted((x for x in sums if sums[x]), key=order, reverse=True):
            if rest is not None and self.compared(scale, rest) <= 0:
                break
            if kept and self.compared(kept[-1].scale, scale) == 0:
                kept[-1] = Term(scale, kept[-1].coefficient + sums[scale])
            elif len(kept) == max(length, self.length):
                return Expansion(tuple(kept), scale)
            else:
                kept.append(Term(scale, sums[scale]))
        return Expansion(tuple(kept), rest)

    def _added(self, *parts: Expansion) -> Expansion:
        terms = (term for x in parts for term in x.terms)
        return self._gathered(terms, (x.rest for x in parts), len(parts))

    def _multiplied(self, x: Expansion, y: Expansion) -> Expansion:
        terms = (Term(_times(a, b), c * d) for a, c in x.terms for b, d in y.terms)
        pairs = (x.rest, y.size), (y.rest, x.size)
        return self._gathered(
            terms, (_times(a, b) for a, b in pairs if a is not None and b is not None)
        )

    def stripped(self, x: Expansion) -> Expansion:
        """Return the same, with a first coefficient that is not 0. For 0 it has no term."""
        for i, term in enumerate(x.terms):
            if not self.piece.decide_or_split(term.coefficient, Sign.ZERO):
                return Expansion(x.terms[i:], x.rest)
        if x.rest is not None:
            raise _TooShort
        return Expansion(())

    def _factored(self, x: Expansion) -> tuple[Term, Expansion]:
        """Write an x that is not 0 as its first term times 1 + u, where u tends to 0."""
        x = self.stripped(x)
        if not x.terms:
            raise Undecided("a formula has no value beside a point")
        first = x.terms[0]
        inverse = _constant(1 / first.coefficient, _times((), first.scale, -ONE))
        return first, self._multiplied(Expansion(x.terms[1:], x.rest), inverse)

    def _taylor(self, coefficient: Callable[[int], Scalar], small: Expansion) -> Expansion:
        """Return a power series at something that tends to 0."""
        parts, power = [], _constant(ONE)
        for k in range(self.length):
            parts.append(self._multiplied(power, _constant(coefficient(k))))
            power = self._multiplied(power, small)
        return self._added(*parts, Expansion((), power.size))

    def _raised(self, x: Expansion, exponent: Scalar) -> Expansion:
        """Return a power whose exponent is held fixed."""
        if isinstance(exponent, fmpq) and exponent.q == 1 and 0 < exponent <= self.length:
            return reduce(self._multiplied, [x] * int(exponent))
        (scale, c), small = self._factored(x)
        first = _constant(atoms.power(self.piece, c, exponent), _times((), scale, exponent))
        binomial = self._taylor(
            lambda k: product(exponent - i for i in range(k)) / factorial(k), small
        )
        return self._multiplied(first, binomial)

    def _log(self, x: Expansion) -> Expansion:
        (scale, c), small = self._factored(x)
        first = Expansion((*_logarithm(scale), Term((), atoms.log(self.piece, c))))
        return self._added(
            first, self._taylor(lambda k: fmpq(-((-1) ** k), k) if k else ZERO, small)
        )

    def _exp(self, x: Expansion) -> Expansion:
        if x.rest is not None and self.compared(x.rest, ()) >= 0:
            raise _TooShort
        parts: dict[int, list[Term]] = {1: [], 0: [], -1: []}
        for term in x.terms:
            parts[self.compared(term.scale, ())].append(term)
        scale = _times((), tuple((_as_powers(own), c) for own, c in parts[1]))
        constant = product(atoms.exp(self.piece, c) for _, c in parts[0])
        series = self._taylor(lambda k: fmpq(1, factorial(k)), Expansion(tuple(parts[-1]), x.rest))
        return self._multiplied(_constant(constant, scale), series)

    def _floor(self, x: Scalar) -> Expansion:
        if isinstance(limit := self.limit(x), Infinite):
            return self._added(self(x), Expansion((), ()))
        whole = atoms.floor(self.piece, limit)
        return _constant(whole - 1 if self.eventual_sign(x - whole) < 0 else whole)

    def _of_atom(self, atom: Atom, degree: int) -> Expansion:
        """Return a positive integer power of an atom that moves."""
        k = fmpq(degree)
        match atom:
            case Parameter():
                return _constant(ONE, ((_LOGS[0], k if self.grows else -k),))
            case Exp(x):
                return self._exp(self(k * x))
            case Log(x):
                return self._raised(self._log(self(x)), k)
            case Root(x, order):
                return self._raised(self(x), k / order)
            case Floor(x):
                return self._raised(self._floor(x), k)
            case Power(base, exponent) if self.moving not in parameters_in(exponent):
                return self._raised(self(base), k * exponent)
            case Power(base, exponent):
                side = self.eventual_sign(base)
                if side == 0 and self.eventual_sign(exponent) > 0:
                    return Expansion(())
                if side < 0 and degree % 2:
                    raise Periodic(2)
                return self._exp(self._multiplied(self(k * exponent), self._log(self(side * base))))
        raise Undecided("a limit needs a function whose growth is not known here")

    def _of_polynomial(self, x: Scalar) -> Expansion:
        moving = atoms_holding(x, self.moving)
        parts = []
        for degrees, c in collect(x, moving).items():
            factors = (self._of_atom(a, int(k)) for a, k in zip(moving, degrees, strict=True) if k)
            parts.append(reduce(self._multiplied, factors, _constant(c)))
        return self._added(*parts)

    def __call__(self, x: Scalar) -> Expansion:
        if self.moving not in parameters_in(x):
            return _constant(x)
        above, below = map(self._of_polynomial, (numerator(x), denominator(x)))
        return self._multiplied(above, self._raised(below, -ONE))

    def _first(self, x: Scalar) -> Term:
        """Return the term to which `x` is equivalent. For 0, its coefficient is 0."""
        if not (above := self.stripped(self._of_polynomial(numerator(x))).terms):
            return Term((), ZERO)
        below, _ = self._factored(self._of_polynomial(denominator(x)))
        scale = _times(above[0].scale, below.scale, -ONE)
        return Term(scale, above[0].coefficient / below.coefficient)

    def eventual_sign(self, x: Scalar) -> int:
        return decided_sign(self.piece, self._first(x).coefficient)

    def limit(self, x: Scalar) -> Value:
        scale, c = self._first(x)
        if (growth := self.compared(scale, ())) > 0:
            return Infinite(decided_sign(self.piece, c))
        return c if growth == 0 else ZERO


@dataclass(frozen=True)
class Approach:
    """A parameter that grows without bound, or else falls to 0. The others are held fixed.

    Each formula must be without opaque atoms, and have a value from some point on.

    >>> from occproof.algebra.scalar import variable
    >>> from occproof.decide.provers import point_at
    >>> n = Parameter("n")
    >>> Approach(point_at(), n, grows=True).limit((2 * variable(n) + 1) / (variable(n) - 3))
    2
    """

    piece: Assumptions
    moving: Parameter
    grows: bool

    def _found(self, method: Callable[[_Expander, Scalar], T], x: Scalar) -> T:
        trust.cite(Rule.EXPANSIONS)
        for length in _LENGTHS:
            try:
                return method(_Expander(self.piece, self.moving, self.grows, length), x)
            except _TooShort:
                continue
        raise Undecided(f"the first {_LENGTHS[-1]} terms of an expansion cancel")

    def sign(self, x: Scalar) -> int:
        """Return the sign that `x` has from some point on."""
        return self._found(_Expander.eventual_sign, x)

    def limit(self, x: Scalar) -> Value:
        return self._found(_Expander.limit, x)
