"""Prove inequalities in exp, log and powers, tight ones included.

Along one parameter, cut the range where the slope may change sign. On each stretch the formula is
monotone, so it is enough to know the sign at its lower end, which has one parameter fewer. Dividing
by a coefficient first makes a logarithm or an exponential vanish from the slope. Two positive sides
may also be compared by their logarithms.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import (
    Exp,
    Log,
    Parameter,
    Power,
    Root,
    atoms_holding,
    decided_sign,
    log,
    parameters_in,
)
from occproof.algebra.derivative import derivative
from occproof.algebra.interval import Interval, Sign, Signs, sign, times
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    Infinite,
    Scalar,
    Value,
    as_atom,
    atoms_of,
    atoms_within,
    coefficients,
    collect,
    denominator,
    factored,
    is_costly,
    is_opaque,
    monomial,
    product,
    raised,
    substitute,
    variable,
)
from occproof.calculus.bisection import left_over, seems_negative, simplest_in
from occproof.calculus.germ import Germ
from occproof.calculus.index import BOUND, Index
from occproof.calculus.series import PartialSum, infinite_sum
from occproof.calculus.zeros import NoClosedZero, zeros
from occproof.decide import trust
from occproof.decide.piece import Answer, Piece, Proved, SignClaim, Split, bounds_on, explore
from occproof.decide.provers import QUICK
from occproof.decide.rules import Rule
from occproof.decide.signs import Condition
from occproof.errors import TooLarge, Undecided

MOST_TARGETS, _MOST_DIVISORS, _DEEPEST = 3, 4, 7
_STEPS_PER_BISECTION = 12
_USUAL_POINTS: tuple[Scalar, ...] = (ZERO, ONE, fmpq(1, 2), -ONE, fmpq(2))


def _moving(x: Scalar) -> list[Atom]:
    return [atom for atom in atoms_within(x) if parameters_in(variable(atom))]


def is_transcendental(x: Scalar) -> bool:
    return any(isinstance(atom, Exp | Log | Power | PartialSum) for atom in _moving(x))


def is_within_reach(piece: Piece, x: Scalar) -> bool:
    """Return whether `x` is elementary, and has a meaning between the integers too."""
    return not (is_opaque(x) or is_costly(x)) and all(
        piece.known_by_bounds(atom.base, Sign.NONNEGATIVE)
        if isinstance(atom, Power)
        else isinstance(atom, Parameter | Exp | Log | Root)
        for atom in _moving(x)
    )


def with_positive_bases(piece: Piece, x: Scalar) -> Scalar:
    """Write b^n as (-1)^n (-b)^n where b ≤ 0, since (n - 1)^n is kept as (-1)^n (1 - n)^n."""
    images: dict[Atom, Scalar] = {
        atom: variable(Power(-ONE, atom.exponent)) * variable(Power(-atom.base, atom.exponent))
        for atom in atoms_of(x)
        if isinstance(atom, Power)
        and atom.base != -1
        and piece.known_by_bounds(atom.base, Sign.NONPOSITIVE)
    }
    return piece.closed(substitute(x, images)) if images and not is_opaque(x) else x


def by_monotonicity(claim: SignClaim) -> Answer:
    """Show that an exception's other conditions rule out one of its transcendental ones."""
    piece = claim.piece
    conditions = [(with_positive_bases(piece, x), signs) for x, signs in claim.exceptions]
    targets = [x for x in conditions[::-1] if is_transcendental(x[0])]
    polynomial = [
        (x, signs)
        for x, signs in conditions[::-1]
        if not is_costly(x) and all(isinstance(atom, Parameter) for atom in _moving(x))
    ]
    elementary = [x for x in conditions if x not in polynomial and is_within_reach(piece, x[0])]
    for target in targets[: 1 if is_transcendental(claim.x) else MOST_TARGETS]:
        others = [x for x in elementary if x != target]
        for given in [polynomial, *([polynomial + others] if others else [])]:
            if _rules_out(piece, given, *target):
                trust.cite(Rule.CRITICAL_POINTS)
                return Proved("its slopes, and its values where they change sign")
    return None


def _rules_out(piece: Piece, conditions: Sequence[Condition], f: Scalar, signs: Signs) -> bool:
    """Return whether it is proved that `f` has none of these signs, where the conditions hold."""
    for side in (1, -1):
        if side not in signs:
            with suppress(Undecided):
                if not _of_integers(piece, conditions, side * f) & times(signs, frozenset({side})):
                    return True
    return False


def _of_integers(piece: Piece, conditions: Sequence[Condition], f: Scalar) -> Signs:
    """Return the signs of `f` on the box. A sum with no closed form is followed term by term."""
    ends = (atom.end for atom in atoms_of(f) if isinstance(atom, PartialSum) and atom.end)
    for n in sorted({n for end in ends for n in parameters_in(end)}, key=repr):
        if n.integer and (low := piece.box[n].low) is not None:
            fixed = [x for x in conditions if n not in parameters_in(x[0])]
            whole = Piece(QUICK, {**piece.box, n: Interval(low, None, True)}, {}, fixed)
            with suppress(Split):
                here, first, later = (
                    whole.evaluate(f, {n: x}) for x in (variable(n), low, variable(n) + 1)
                )
                if _relaxed(whole, fixed, later - here) <= Sign.NONNEGATIVE:
                    return _relaxed(whole, fixed, first) | Sign.POSITIVE
                if (falls := _relaxed(whole, fixed, here - later)) <= Sign.NONNEGATIVE:
                    last = _summed_out(whole, here, n)
                    if last is not None and whole.try_prove(last, Sign.NONNEGATIVE):
                        return falls | Sign.POSITIVE
    return _relaxed(piece, conditions, f)


def _summed_out(piece: Piece, f: Scalar, n: Parameter) -> Scalar | None:
    """Return the limit of a polynomial that holds n only as the length of convergent sums."""
    series: dict[Atom, Scalar] = {}
    for atom in atoms_holding(f, n):
        if not isinstance(atom, PartialSum) or atom.end != variable(n):
            return None
        if n in parameters_in(atom.body) | parameters_in(denominator(f)):
            return None
        value = infinite_sum(Index(piece, parameter=BOUND), atom.body)
        if isinstance(value, Infinite):
            return None
        series[atom] = value
    return substitute(f, series)


def _relaxed(piece: Piece, conditions: Sequence[Condition], f: Scalar) -> Signs:
    """Return the signs of `f` where the conditions hold on the box, with integers as reals."""
    if not is_within_reach(piece, f):
        return Sign.ANY
    if any(map(_is_outer_root, atoms_of(f))):
        # Here the root is known to have a value, which on the whole box is a lemma of its own.
        here = Piece(QUICK, piece.box, piece.values, piece.constraints)
        with suppress(Split):
            f = here.closed(_unwrapped(here, f) or f)
    used = parameters_in(f)
    while (
        more := {p for x, _ in conditions if parameters_in(x) & used for p in parameters_in(x)}
        - used
    ):
        used |= more
    if not used <= piece.box.keys():
        return Sign.ANY
    real = {p: Parameter(p.name) for p in piece.box if p in used}
    search = _Search()

    def on(part: Piece) -> Signs:
        at = {p: part.evaluate(variable(own)) for p, own in real.items()}
        own = ((x, signs) for x, signs in conditions if parameters_in(x) <= used)
        if not all(part.decide_or_split(part.evaluate(x, at), signs) for x, signs in own):
            return frozenset()
        return search.on_whole(part, part.evaluate(f, at), 0)

    return _joined(explore(Piece(QUICK, {real[p]: piece.box[p] for p in real}), on))


def _joined(outcomes: Iterable[tuple[Piece, Signs | Exception]]) -> Signs:
    """Return all the signs found, and stop at the first part where one may be negative."""
    found: Signs = frozenset()
    for part, own in outcomes:
        if isinstance(own, TooLarge):
            raise own
        if isinstance(own, Exception) or -1 in own:
            if not part.is_empty():
                return Sign.ANY
        else:
            found |= own
    return found


class _Zeros(IntEnum):
    """What is known of the zeros of a slope. The most promising comes first."""

    ALGEBRAIC = 0
    TIGHT = 1
    """Some have no closed form, but one was guessed, and the formula is 0 there."""
    TRANSCENDENTAL = 2
    UNKNOWN = 3


class _Search:
    """Each method returns signs among which are all that `f` takes. It aims to leave out -1."""

    def __init__(self) -> None:
        self._steps = 0

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.SLOPES:
            raise TooLarge(f"an inequality needs more than {limits.SLOPES} derivatives")

    def signs(self, piece: Piece, f: Scalar, depth: int) -> Signs:
        """Never split `piece`. `f` may come from another, and need have no value on this one."""
        return _joined(explore(piece, lambda part: self.on_whole(part, part.evaluate(f), depth)))

    def on_whole(self, piece: Piece, f: Scalar, depth: int) -> Signs:
        if (known := piece.signs(f := piece.closed(f))) <= Sign.POSITIVE or isinstance(f, fmpq):
            return known
        core, flip = piece.table.core(f)
        if not is_transcendental(core):
            tries = (x for x in (Sign.POSITIVE, Sign.NONNEGATIVE) if piece.try_prove(f, x))
            return next(tries, Sign.ANY)
        if depth > _DEEPEST or seems_negative(piece, f):
            return known
        constant, factors = factored(core)
        found = times(flip, frozenset({sign(constant)}))
        ordered = sorted(factors, key=lambda x: is_transcendental(x[0]))
        for factor, k in ordered:
            # Of the last factor, only the side that makes the product positive is of use.
            is_last = factor == ordered[-1][0] and k % 2
            sides = [x for x in (1, -1) if not (is_last and -x in found)]
            own = self.of_factor(piece, factor, sides, depth)
            found = times(found, own if k % 2 else frozenset(map(abs, own)))
        return found & known

    def of_factor(self, piece: Piece, factor: Scalar, sides: Sequence[int], depth: int) -> Signs:
        """Aim at whichever of `sides` the samples show."""
        if not is_transcendental(factor):
            return frozenset({decided_sign(piece, factor)})
        seen = {side for _, own in piece.sampled_signs(factor) if len(own) == 1 for side in own}
        for side in sides:
            if -side not in seen and -1 not in (own := self._single(piece, side * factor, depth)):
                return times(own, frozenset({side}))
        return Sign.ANY

    def _single(self, piece: Piece, f: Scalar, depth: int) -> Signs:
        self._spend(1)
        for kind in (_Zeros.ALGEBRAIC, _Zeros.TIGHT, _Zeros.TRANSCENDENTAL):
            if -1 not in (found := self._by_slopes(piece, f, depth, [kind])):
                return found
        if (simpler := _unwrapped(piece, f)) is not None:
            self._spend(1)
            if -1 not in (found := self.signs(piece, simpler, depth + 1)):
                return found
        self._spend(_STEPS_PER_BISECTION)
        parts = left_over(piece, f)
        if parts is None:
            return Sign.ANY
        return Sign.POSITIVE | _joined(
            outcome
            for part in parts
            for outcome in explore(
                part, lambda p: self._by_slopes(p, p.evaluate(f), depth, [*_Zeros])
            )
        )

    def _by_slopes(self, piece: Piece, f: Scalar, depth: int, kinds: Sequence[_Zeros]) -> Signs:
        if not is_transcendental(f):
            return self.on_whole(piece, f, depth)
        for x in [p for p in piece.box if p in parameters_in(f)][::-1]:
            slopes = piece.memoize(("slopes", f, x), partial(slopes_along, piece, f, x))
            for divisor, slope in sorted(slopes.items(), key=lambda y: _hardness(y[1])):
                try:
                    line = _Line(self, piece, f, x, divisor, depth + 1)
                    if (cut := line.cut(slope)).kind in kinds:
                        self._spend(1)
                        if -1 not in (found := line.signs(cut)):
                            return found
                except TooLarge:
                    raise
                except Undecided:
                    continue
        return Sign.ANY


def _is_outer_root(atom: Atom) -> bool:
    """Return whether an atom is a root of a transcendental formula that is no exponential."""
    is_root = isinstance(atom, Root) and not isinstance(as_atom(atom.radicand), Exp)
    return is_root and is_transcendental(atom.arguments[0])


def _is_outer_exponential(atom: Atom | None) -> bool:
    """Return whether an atom is a power of e whose exponent is transcendental or curved."""
    if isinstance(atom, Root):
        return _is_outer_exponential(as_atom(atom.radicand))
    return isinstance(atom, Exp) and (_is_curved(x := atom.argument) or is_transcendental(x))


def _unwrapped(piece: Piece, f: Scalar) -> Scalar | None:
    """Return a^d - b^d, or log a - log b, if f = a - b with positive sides. Each has f's sign.

    One side is a multiple of a root or an exponential, whose argument is then laid bare.
    """
    atoms = atoms_of(f) if denominator(f) == 1 else ()
    for atom in [*filter(_is_outer_root, atoms), *filter(_is_outer_exponential, atoms)]:
        rest, *others = coefficients(f, atom)
        if sum(map(bool, others)) != 1:
            continue
        for side in (1, -1):
            a, b = side * (f - rest), -side * rest
            if piece.try_prove(a, Sign.POSITIVE) and piece.try_prove(b, Sign.POSITIVE):
                if isinstance(atom, Root) and _is_outer_root(atom):
                    return side * (raised(a, atom.degree) - raised(b, atom.degree))
                return side * (log(piece, a) - log(piece, b))
    return None


def _is_curved(x: Scalar) -> bool:
    """Return whether `x` is other than a polynomial of degree 1 in each of its atoms."""
    return denominator(x) != 1 or any(len(coefficients(x, atom)) > 2 for atom in atoms_of(x))


def _divisors(f: Scalar, x: Parameter) -> list[Scalar]:
    """Return 1, and what makes one term of `f` a constant, or a constant times a logarithm."""
    atoms = [atom for atom in atoms_holding(f, x) if isinstance(atom, Exp | Log | Power)]
    found: list[Scalar] = [ONE]
    for powers, c in collect(f, atoms).items():
        own = [0 if isinstance(atom, Log) else k for atom, k in zip(atoms, powers, strict=True)]
        moving = (raised(g, k) for g, k in factored(c)[1] if x in parameters_in(g))
        found.append(monomial(atoms, own) * product(moving))
    return [*dict.fromkeys(found)][:_MOST_DIVISORS]


def slopes_along(piece: Piece, f: Scalar, x: Parameter) -> dict[Scalar, Scalar]:
    """Map each divisor to the slope of f/divisor along `x`, times the divisor's square."""
    found = {}
    for divisor in _divisors(f, x):
        with suppress(Undecided):
            slope = derivative(piece, f, x) * divisor - f * derivative(piece, divisor, x)
            found[divisor] = piece.closed(slope)
    return found


def _hardness(slope: Scalar) -> int:
    """Count the exponentials and logarithms that a slope still adds to something else."""
    factors = (atoms_of(g) for g, _ in factored(slope)[1])
    return sum(is_transcendental(variable(a)) for own in factors if len(own) > 1 for a in own)


class _Cut(NamedTuple):
    """A slope is `easy`, which keeps its sign between the `places`, times the `hard` factors."""

    places: list[Scalar]
    easy: Scalar
    hard: list[tuple[Scalar, int]]
    kind: _Zeros


class _Stretch(NamedTuple):
    """An open interval of the piece, on which f/|divisor| does not fall from `low` to `high`."""

    low: Value
    high: Value
    side: int
    """Where the interval lies, seen from `low`."""
    divisor_sign: int
    is_strict: bool


class _Line:
    """`f` along the parameter `x`, with the others held fixed."""

    def __init__(
        self, search: _Search, piece: Piece, f: Scalar, x: Parameter, divisor: Scalar, depth: int
    ) -> None:
        self._search, self._piece, self._depth = search, piece, depth
        self._f, self._x, self._divisor = f, x, divisor
        self._edges = [
            *bounds_on(variable(x), piece.box[x]),
            *(own for own in piece.constraints if x in parameters_in(own[0])),
        ]

    def _at(self, y: Scalar, place: Scalar) -> Scalar:
        return self._piece.evaluate(y, {self._x: place})

    def _is_inside(self, place: Scalar) -> bool:
        return all(self._piece.decide_or_split(self._at(y, place), own) for y, own in self._edges)

    def _sorted(self, places: Iterable[Scalar]) -> list[Scalar]:
        """Return the distinct places that lie in the closure of the box, from the lowest."""
        piece, side = self._piece, self._piece.box[self._x]
        closure, found = Interval(side.low, side.high, True, True), list[Scalar]()
        for place in dict.fromkeys(map(piece.closed, places)):
            if all(piece.decide_or_split(*bound) for bound in bounds_on(place, closure)):
                order = [decided_sign(piece, place - other) for other in found]
                if 0 not in order:
                    found.insert(order.count(1), place)
        return found

    def _guessed_zeros(self, factor: Scalar) -> Iterator[Scalar]:
        others = (
            variable(p) for p in self._piece.box if p != self._x and p in parameters_in(factor)
        )
        for place in (*_USUAL_POINTS, *simplest_in(self._piece.box[self._x]), *others):
            with suppress(Split, Undecided):
                if not self._piece.closed(self._at(factor, place)):
                    yield place

    def cut(self, slope: Scalar) -> _Cut:
        """Find where the piece ends, and where the divisor or the slope may change sign."""
        piece, x, divisor = self._piece, self._x, self._divisor
        places = [z for y in (divisor, *(y for y, _ in self._edges)) for z in zeros(piece, y, x)]
        hard: list[tuple[Scalar, int]] = []
        kind = _Zeros.ALGEBRAIC
        for factor, k in factored(slope)[1]:
            try:
                found = [*zeros(piece, factor, x)]
                if any(map(is_transcendental, found)):
                    kind = max(kind, _Zeros.TRANSCENDENTAL)
            except NoClosedZero:
                found = [*self._guessed_zeros(factor)]
                hard.append((factor, k))
                slope /= raised(factor, k)
                is_tight = not set(found).isdisjoint(self._guessed_zeros(self._f) if found else ())
                kind = max(kind, _Zeros.TIGHT if is_tight else _Zeros.UNKNOWN)
            places += found
        return _Cut(places, slope, hard, kind)

    def signs(self, cut: _Cut) -> Signs:
        points = self._sorted(cut.places)
        ends: list[Value] = [Infinite.MINUS, *points, Infinite.PLUS]
        stretches = [
            self._stretch(low, high, cut.easy, cut.hard)
            for low, high in pairwise(ends)
            if self._is_inside(_between(low, high))
        ]
        if None in stretches:
            return Sign.ANY
        return self._on_all([*filter(None, stretches)], [*filter(self._is_inside, points)])

    def _stretch(
        self, left: Value, right: Value, easy: Scalar, hard: Sequence[tuple[Scalar, int]]
    ) -> _Stretch | None:
        """Return the interval with its direction, if the slope is proved to keep to one side."""
        piece, middle, x = self._piece, _between(left, right), variable(self._x)
        flip = decided_sign(piece, self._at(self._divisor, middle))
        slopes = frozenset({flip * decided_sign(piece, self._at(easy, middle))})
        walls = [
            (k * (x - end), Sign.POSITIVE)
            for k, end in ((1, left), (-1, right))
            if not isinstance(end, Infinite)
        ]
        for factor, k in hard:
            own = self._of_hard(piece.narrowed(walls), factor)
            slopes = times(slopes, own if k % 2 else frozenset(map(abs, own)))
        if flip == 0 or slopes >= Sign.NONZERO:
            return None
        low, high, side = (right, left, -1) if -1 in slopes else (left, right, 1)
        return _Stretch(low, high, side, flip, 0 not in slopes)

    def _of_hard(self, cells: Sequence[Piece], factor: Scalar) -> Signs:
        for side in (1, -1):
            prove = partial(self._search.signs, f=side * factor, depth=self._depth)
            if -1 not in (own := _joined((cell, prove(cell)) for cell in cells)):
                return times(own, frozenset({side}))
        return Sign.ANY

    def _on_all(self, stretches: Sequence[_Stretch], points: Sequence[Scalar]) -> Signs:
        """Carry signs up each stretch from its lower end, and on through the point at its top."""
        piece = self._piece
        joints = [x for x in points if decided_sign(piece, self._at(self._divisor, x))]

        @cache
        def at_point(place: Scalar) -> Signs:
            below = [own for own in stretches if own.high == place and place in joints]
            return on_stretch(below[0]) if below else self._without_x(self._at(self._f, place))

        @cache
        def on_stretch(own: _Stretch) -> Signs:
            if not isinstance(own.low, Infinite) and own.low in joints:
                start = at_point(own.low)
            else:
                germ = Germ(piece, own.low, own.side)
                at = {self._x: germ.evaluate(variable(germ.moved))}
                above, below = (germ.evaluate(y, at) for y in (self._f, self._divisor))
                start = self._without_x(germ.limit(own.divisor_sign * germ.divide(above, below)))
            if -1 in start:
                return Sign.ANY
            return Sign.POSITIVE if own.is_strict else start | Sign.POSITIVE

        found: Signs = frozenset()
        for own in chain(map(on_stretch, stretches), map(at_point, points)):
            if -1 in (found := found | own):
                return Sign.ANY
        return found

    def _without_x(self, y: Value) -> Signs:
        if isinstance(y, Infinite):
            return frozenset({y.value})
        piece = self._piece
        box = {p: side for p, side in piece.box.items() if p != self._x}
        others = [own for own in piece.constraints if own not in self._edges]
        # A transcendental constraint is mostly left by a split, and hinders more than it helps.
        plain = [own for own in others if not is_transcendental(own[0])]
        found = self._search.signs(Piece(QUICK, box, {}, plain), y, self._depth)
        if -1 in found and plain != others:
            return self._search.signs(Piece(QUICK, box, {}, others), y, self._depth)
        return found


def _between(low: Value, high: Value) -> Scalar:
    if isinstance(low, Infinite):
        return ZERO if isinstance(high, Infinite) else high - 1
    return low + 1 if isinstance(high, Infinite) else (low + high) / 2
