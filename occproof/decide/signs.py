"""What is known about signs on one piece: cheap means first, then z3."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from occproof.algebra import enclosure
from occproof.algebra.atoms import Parameter, parameters_in
from occproof.algebra.interval import Interval, Sign, Signs, sign, signs_on_box, times
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    RationalFunction,
    Scalar,
    as_atom,
    atoms_within,
    factored,
    is_costly,
    variable,
)
from occproof.decide import emptiness
from occproof.errors import Undecided

if TYPE_CHECKING:
    from occproof.decide.piece import Piece


class SignTable:
    """Signs that scalars may take on a piece. Each entry is proved, and may be too wide."""

    def __init__(self, piece: Piece, around: SignTable | None) -> None:
        self._piece = piece
        self._known: dict[Scalar, Signs] = dict(around._known) if around else {}
        self._on_box: dict[RationalFunction, Signs] = {}
        self.lemmas: dict[Scalar, Signs] = dict(around.lemmas) if around else {}
        """Facts about opaque and costly atoms, which z3 could not find from their axioms."""
        for x, signs in piece.constraints:
            self.learn(x, signs)

    def learn(self, x: Scalar, signs: Signs) -> None:
        """Record that the sign of `x` is among `signs` all over the piece, as the caller proved."""
        if isinstance(x, RationalFunction):
            scale = x.num.leading_coefficient()
            key, signs = x / scale, times(signs, frozenset({sign(scale)}))
            self._known[key] = self._known.get(key, Sign.ANY) & signs

    def lemma(self, x: Scalar, signs: Signs) -> None:
        """Record a fact that an engine has from an argument about the graph."""
        self.learn(x, signs)
        if any(atom.opaque or atom.costly for atom in atoms_within(x)):
            self.lemmas[x] = self.lemmas.get(x, Sign.ANY) & signs

    def _recalled(self, x: RationalFunction) -> Signs:
        scale = x.num.leading_coefficient()
        return times(self._known.get(x / scale, Sign.ANY), frozenset({sign(scale)}))

    def signs(self, x: RationalFunction) -> Signs:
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
        if factor not in self._on_box:
            self._on_box[factor] = self._by_bounds(factor)
        signs = self._on_box[factor] & self._recalled(factor)
        if divides and (signs := signs - Sign.ZERO) == Sign.NONZERO and self._is_connected(factor):
            # Continuous and nowhere 0 on a connected set, it has the sign of any one point.
            signs = self._seen(factor) or Sign.NONZERO
        if divides:
            self.learn(factor, signs)
        return signs

    def _by_bounds(self, factor: RationalFunction) -> Signs:
        if not parameters_in(factor):
            if (
                (atom := as_atom(factor))
                and atom.costly
                and atom.bounds(self._piece) == Interval(ZERO)
            ):
                return Sign.POSITIVE
            return _of_constant(self._piece, factor)
        box = [self.bounds(a) if a in factor.atoms else Interval() for a in factor.ring.atoms]
        signs = signs_on_box(factor.num, box)
        only = factor.atoms[0]
        if len(factor.atoms) == 1 and isinstance(only, Parameter) and only.integer:
            # Irreducible, it has an integer root only if it is ±(n - root).
            whole_root = factor.num.total_degree() == 1 and abs(factor.num.coeffs()[0]) == 1
            return signs if whole_root else signs - Sign.ZERO
        return signs

    def bounds(self, atom: Atom) -> Interval:
        if parameters_in(variable(atom)):
            return atom.bounds(self._piece)
        around = enclosure.bounds(variable(atom))
        return around & atom.bounds(self._piece) if atom.costly else around

    def _is_connected(self, f: RationalFunction) -> bool:
        """Return whether `f` is a polynomial in real parameters and the piece is convex."""
        constraints = self._piece.constraints
        linear = all(
            isinstance(x, RationalFunction) and x.num.total_degree() == 1 and signs != Sign.NONZERO
            for x, signs in constraints
        )
        atoms = atoms_within(f).union(*(atoms_within(x) for x, _ in constraints))
        return linear and all(isinstance(a, Parameter) and not a.integer for a in atoms)

    def _seen(self, x: Scalar) -> Signs:
        seen: Signs = frozenset()
        for point in self._piece.samples:
            try:
                seen |= point.signs(point.closed(point.evaluate(x)))
            except Undecided:
                continue
        return seen

    def settle(self, x: RationalFunction, signs: Signs) -> bool | None:
        """Return whether the sign of `x` is always or never among `signs`, if that is proved."""
        possible = self.signs(x)
        if possible - signs and possible & signs:
            if not parameters_in(x):
                raise Undecided(
                    "a value has no closed form, and no enclosure of it settles the question"
                    if is_costly(x)
                    else "a constant is too close to 0 for its sign to be found"
                )
            core, flip = self.core(x)
            seen = frozenset() if is_costly(x) else self._seen(x)
            for side in (possible - signs, possible & signs):
                if not side & seen and emptiness.excludes(self._piece, core, times(side, flip)):
                    possible -= side
                    self.learn(x, possible)
                    self.learn(core, times(possible, flip))
                    break
        return True if possible <= signs else None if possible & signs else False


def _with_same_sign(factor: RationalFunction) -> Scalar | None:
    """Return r for e^r - 1, or p - 1 for log p, so that their zeros can be solved for."""
    if len(factor.atoms) != 1 or not (crossing := factor.atoms[0].crossing()):
        return None
    level, like = crossing
    scale = factor / (variable(factor.atoms[0]) - level)
    return scale * like if isinstance(scale, fmpq) else None


def _of_constant(piece: Piece, x: RationalFunction) -> Signs:
    for bits in (64, 512, 4096):
        if found := enclosure.strict_sign(x, bits):
            return frozenset({found})
        for side in (Sign.POSITIVE, Sign.NEGATIVE) if bits == 64 and piece.table.lemmas else ():
            if emptiness.constant_excludes(piece, x, Sign.ANY - side):
                return side
    if isinstance(reduced := piece.closed(x), fmpq):
        return frozenset({sign(reduced)})
    if emptiness.constant_excludes(piece, x, Sign.NONZERO):
        return Sign.ZERO
    found = enclosure.strict_sign(x, 65536)
    return frozenset({found}) if found else Sign.ANY
