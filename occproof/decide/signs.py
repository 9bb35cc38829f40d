"""What is known about signs on one piece without a search: from factors, bounds and cited facts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import Exp, Log, Parameter, Power, parameters_in
from occproof.algebra.interval import Interval, Sign, Signs, sign, signs_on_box, times
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    RationalFunction,
    Scalar,
    as_atom,
    atoms_within,
    factored,
    is_costly,
    is_opaque,
    variable,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.decide.trust import Rules

Condition = tuple[Scalar, Signs]


class CitedFact(NamedTuple):
    """By `rule`, the sign of `x` is among `signs` all over the piece."""

    x: Scalar
    signs: Signs
    rule: Rule


class SignTable:
    """Signs that scalars may take on a piece. Each entry is proved, and may be too wide.

    `sampled` yields the signs of a scalar at some points of the piece. The constraints of the
    table `around` this one are the first of `constraints`.
    """

    def __init__(
        self,
        piece: Assumptions,
        constraints: Sequence[Condition],
        sampled: Callable[[Scalar], Iterator[tuple[object, Signs]]],
        around: SignTable | None,
    ) -> None:
        self._piece, self._constraints, self._sampled = piece, constraints, sampled
        self._known: dict[Scalar, tuple[Signs, Rules]] = dict(around._known) if around else {}
        self._on_box: dict[RationalFunction, tuple[Signs, Rules]] = {}
        self.cited: dict[CitedFact, None] = dict(around.cited) if around else {}
        """Facts about opaque and costly atoms, which z3 could not find from their axioms."""
        for x, signs in constraints[len(around._constraints) if around else 0 :]:
            self.record(x, signs, frozenset())

    def record(self, x: Scalar, signs: Signs, rules: Rules) -> None:
        """Keep a sign that was proved by these rules. This is for `Piece`, and not for engines."""
        if isinstance(x, RationalFunction):
            scale = x.num.leading_coefficient()
            key, signs = x / scale, times(signs, frozenset({sign(scale)}))
            known, earlier = self._known.get(key, (Sign.ANY, frozenset()))
            if not known <= signs:
                self._known[key] = known & signs, earlier | rules

    def add(self, fact: CitedFact) -> None:
        self.record(fact.x, fact.signs, frozenset({fact.rule}))
        if is_opaque(fact.x) or is_costly(fact.x):
            self.cited[fact] = None

    def _recalled(self, x: RationalFunction) -> Signs:
        """Return the signs on record for a multiple of `x`, and cite what proved them."""
        scale = x.num.leading_coefficient()
        known, rules = self._known.get(x / scale, (Sign.ANY, frozenset()))
        trust.cite(*rules)
        return times(known, frozenset({sign(scale)}))

    def signs(self, x: RationalFunction) -> Signs:
        """Return signs among which are all that `x` takes, from the record and its factors."""
        recalled = self._recalled(x)
        if len(recalled) == 1:
            return recalled
        constant, factors = factored(x)
        signs = frozenset({sign(constant)})
        for factor, k in factors:
            own = self._of_factor(factor, k < 0)
            signs = times(signs, own if k % 2 else frozenset(map(abs, own)))
        if len(signs) > 1 and (len(factors) > 1 or factors[0][1] != 1):
            core, flip = self.core(x)
            if isinstance(core, RationalFunction):
                signs &= times(self._recalled(core), flip)
        return signs & recalled

    def core(self, x: Scalar) -> tuple[Scalar, Signs]:
        """Return a polynomial and a sign whose product has the sign of `x` at every point."""
        constant, factors = factored(x)
        core: Scalar = ONE
        flip = frozenset({sign(constant)})
        for factor, k in factors:
            own = self._of_factor(factor, k < 0)
            if own in (Sign.POSITIVE, Sign.NEGATIVE):
                flip = times(flip, own if k % 2 else Sign.POSITIVE)
            elif k % 2 or 0 in own:
                simpler = _with_same_sign(factor)
                part, side = (factor, Sign.POSITIVE) if simpler is None else self.core(simpler)
                core *= part if k % 2 else part * part
                flip = times(flip, side if k % 2 else Sign.POSITIVE)
        return core, flip

    def _of_factor(self, factor: RationalFunction, divides: bool) -> Signs:
        """Return the signs of an irreducible factor. One that `divides` is known not to be 0."""

        def known() -> Signs:
            on_box = trust.recalled(self._on_box, factor, lambda: self._by_bounds(factor))
            return on_box & self._recalled(factor)

        def of_denominator() -> Signs:
            signs = known() - Sign.ZERO
            if signs == Sign.NONZERO and self._is_connected(factor):
                # Continuous and nowhere 0 on a connected set, it has the sign of any one point.
                return next((own for _, own in self._sampled(factor)), signs)
            return signs

        if not divides:
            return known()
        signs, rules = trust.traced(of_denominator)
        self.record(factor, signs, rules)
        return signs

    def _of_constant(self, x: RationalFunction) -> Signs:
        """Return the sign of an irrational constant, or all signs if a few balls do not show it."""
        if (atom := as_atom(x)) and atom.costly and atom.bounds(self._piece) == Interval(ZERO):
            return Sign.POSITIVE
        for bits in (64,) if is_costly(x) else (64, 512, 4096):
            if found := enclosure.strict_sign(x, bits):
                trust.cite(Rule.ARB)
                return frozenset({found})
        reduced = self._piece.closed(x)
        return frozenset({sign(reduced)}) if isinstance(reduced, fmpq) else Sign.ANY

    def _by_bounds(self, factor: RationalFunction) -> Signs:
        """Return the signs of an irreducible factor, as if its atoms were free in their bounds."""
        if not parameters_in(factor):
            return self._of_constant(factor)
        box = [self.bounds(a) if a in factor.atoms else Interval() for a in factor.ring.atoms]
        signs = signs_on_box(factor.num, box)
        only = factor.atoms[0]
        if len(factor.atoms) == 1 and isinstance(only, Parameter) and only.integer:
            # Irreducible, it has an integer root only if it is ±(n - root).
            whole_root = factor.num.total_degree() == 1 and abs(factor.num.coeffs()[0]) == 1
            return signs if whole_root else signs - Sign.ZERO
        return signs

    def bounds(self, atom: Atom) -> Interval:
        """Return an interval that holds the atom all over the piece."""
        if parameters_in(variable(atom)):
            if isinstance(atom, Exp | Log | Power):
                trust.cite(Rule.ELEMENTARY_BOUNDS)
            return atom.bounds(self._piece)
        trust.cite(Rule.ARB)
        around = enclosure.bounds(variable(atom))
        return around & atom.bounds(self._piece) if atom.costly else around

    def _is_connected(self, f: RationalFunction) -> bool:
        """Return whether `f` is a polynomial in real parameters and the piece is convex."""
        constraints = self._constraints
        linear = all(
            isinstance(x, RationalFunction) and x.num.total_degree() == 1 and signs != Sign.NONZERO
            for x, signs in constraints
        )
        atoms = atoms_within(f).union(*(atoms_within(x) for x, _ in constraints))
        return linear and all(isinstance(a, Parameter) and not a.integer for a in atoms)


def _with_same_sign(factor: RationalFunction) -> Scalar | None:
    """Return r for e^r - 1, or p - 1 for log p, so that their zeros can be solved for."""
    if len(factor.atoms) != 1 or not (crossing := factor.atoms[0].crossing()):
        return None
    level, like = crossing
    scale = factor / (variable(factor.atoms[0]) - level)
    if not isinstance(scale, fmpq):
        return None
    if isinstance(factor.atoms[0], Exp | Log):
        trust.cite(Rule.ELEMENTARY_BOUNDS)
    return scale * like
