"""A piece of the parameter region, and the one question that engines ask of it.

Engines are written as if for numbers. Wherever they would branch, they ask
`piece.decide_or_split(x, signs)`. The answer is True or False at *every* point of the piece. If
neither can be proved, `Split` is raised, and `explore` runs the engine again on each part. So a
result is never only generic, and the region is cut only where some engine looked.

Splitting is always sound. A part may be empty without our knowing, so a false result counts only
once it has been confirmed at a point.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NoReturn, TypeVar

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import (
    Parameter,
    conjugate_powers,
    is_integer_polynomial,
    is_whole,
    parameters_in,
)
from occproof.algebra.interval import Interval, Sign, Signs, sign, times
from occproof.algebra.scalar import (
    ZERO,
    Atom,
    RationalFunction,
    Scalar,
    atoms_of,
    coefficients,
    denominator,
    factored,
    horner,
    is_costly,
    is_opaque,
    numerator,
    remainder,
    substitute,
    variable,
)
from occproof.decide import trust
from occproof.decide.coupling import Coupling, Group
from occproof.decide.grid import grid, grid_within
from occproof.decide.rules import Rule
from occproof.decide.signs import CitedFact, Condition, SignTable
from occproof.errors import Singular, TooLarge, Undecided, Undefined

T = TypeVar("T")

_FEW_PARAMETERS = 8
"""With more, a question is put only to the parameters that bear on it."""


@dataclass(eq=False)
class Split(Exception):
    """The answer about `subject` is not the same all over the piece."""

    subject: Scalar
    parts: Callable[[], Iterator[Piece]]
    ask: Callable[[Piece], object]
    """Puts the same question to another piece."""


class CannotNest(Undecided):
    """An engine needs an index of its own, on a piece from which no other can be made."""


@dataclass(frozen=True)
class SignClaim:
    """The sign of the polynomial `x` is among `signs`, at every point of the piece."""

    piece: Piece
    x: Scalar
    signs: Signs

    @property
    def is_constant(self) -> bool:
        """Whether `x` is a constant such as log 2 - 7/10, which is not rational."""
        return not isinstance(self.x, fmpq) and not parameters_in(self.x)

    @property
    def exceptions(self) -> list[Condition]:
        """The conditions that a point of the box meets just if the claim fails there."""
        return [*self.piece.constraints, (self.x, Sign.ANY - self.signs)]


@dataclass(frozen=True)
class Proved:
    reason: str


@dataclass(frozen=True)
class Refuted:
    point: Piece


Answer = Proved | Refuted | None
Prover = Callable[[SignClaim], Answer]


class Piece:
    """The points at which some parameters have `values` and the others lie in `box`, and at which
    each polynomial in `constraints` has one of its signs.

    A scalar that it is asked about must have a value at each of its points: it takes the factors
    of a denominator to be nonzero, for later questions too.

    The first piece comes from `decide.provers`, and hands its provers on to those made from it.
    """

    nests = True
    """Whether `box` and `constraints` say all, so that other pieces can be made from it."""

    def __init__(
        self,
        provers: Sequence[Prover],
        box: Mapping[Parameter, Interval],
        values: Mapping[Parameter, Scalar] | None = None,
        constraints: Sequence[Condition] = (),
        parent: Piece | None = None,
    ) -> None:
        if parent and not parent.nests:
            raise CannotNest(
                "a sum or a walk is differentiated at an end of a range, or where a formula "
                "changes. Leave such points out with assume"
            )
        self.provers, self.box = provers, dict(box)
        self.values = dict(values or {})
        self.constraints = tuple(constraints)
        # A parent has the same `values`, so all that was computed on it holds here.
        self._parent = parent
        self._memory: dict[Hashable, tuple[Any, trust.Rules]] = {}
        self.table: SignTable = SignTable(
            self, self.constraints, self.sampled_signs, parent.table if parent else None
        )

    def memoize(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return `compute()`, or its result on a piece around this one. It must hold no piece."""
        piece: Piece | None = self
        while piece is not None and key not in piece._memory:
            piece = piece._parent
        result: T = trust.recalled((piece or self)._memory, key, compute)
        return result

    # Values

    def evaluate(self, x: Scalar, at: Mapping[Parameter, Scalar] | None = None) -> Scalar:
        """Return `x`, which may come from another piece, in this piece's free parameters.

        `at` replaces some of them. Raises `Singular` if `x` has no value here.
        """

        def image(atom: Atom) -> Scalar:
            if at and isinstance(atom, Parameter) and atom in at:
                return at[atom]
            if isinstance(atom, Parameter) and atom in self.values:
                return self.evaluate(self.values[atom], at)
            return atom.rebuilt(self, [self.evaluate(y, at) for y in atom.arguments])

        images = {
            atom: image(atom) if at else self.memoize(atom, lambda: image(atom))  # noqa: B023
            for atom in atoms_of(x)
        }
        return self.divide(substitute(numerator(x), images), substitute(denominator(x), images))

    def divide(self, x: Scalar, y: Scalar) -> Scalar:
        """Return x/y for an engine, splitting off the part where y is 0 as `Singular`."""
        if not self.known_by_bounds(y, Sign.NONZERO) and self.decide_or_split(y, Sign.ZERO):
            raise Singular("division by 0")
        return x / y

    def closed(self, x: Scalar) -> Scalar:
        """Return `x` without opaque atoms, and with powers of roots reduced."""

        def image(atom: Atom) -> Scalar:
            arguments = atom.arguments
            return self.memoize(
                ("closed", atom), lambda: atom.closed_form(self, [*map(self.closed, arguments)])
            )

        x = substitute(x, {atom: image(atom) for atom in atoms_of(x) if is_opaque(variable(atom))})
        for atom in atoms_of(x):
            if relation := atom.relation():
                above, below = (coefficients(y, atom) for y in (numerator(x), denominator(x)))
                if max(len(above), len(below)) >= len(relation):
                    top, bottom = (
                        horner(remainder(y, relation), variable(atom)) for y in (above, below)
                    )
                    return self.closed(top / bottom)
        if images := conjugate_powers(self, x):
            return self.closed(substitute(x, images))
        return x

    # Signs

    def range_of(self, parameter: Atom) -> Interval:
        """Return the parameter's side of the box, or the whole line if it has none."""
        assert isinstance(parameter, Parameter)
        return self.box.get(parameter, Interval())

    def cite(self, rule: Rule, x: Scalar, signs: Signs) -> None:
        """Take it from a rule that the sign of `x` is among `signs`, all over the piece.

        This is the only way for an engine to add a fact. A verdict that uses it names the rule.
        """
        self.table.add(CitedFact(x, signs, rule))

    def signs(self, x: Scalar) -> Signs:
        """Return signs among which are all that `x` takes here, by cheap means alone."""
        return frozenset({sign(x)}) if isinstance(x, fmpq) else self.table.signs(x)

    def known_by_bounds(self, x: Scalar, signs: Signs) -> bool:
        """Return whether cheap means put the sign of `x` among `signs`. False says nothing."""
        return self.signs(x) <= signs

    def decide_or_split(self, x: Scalar, signs: Signs) -> bool:
        """Return whether the sign of `x` is among `signs`, all over the piece, or raise `Split`."""
        if isinstance(x, fmpq):
            return sign(x) in signs
        if is_opaque(x) and (answer := self._settled(x, signs)) is not None:
            return answer
        y = self.closed(x)
        if isinstance(y, fmpq):
            return sign(y) in signs
        if (answer := self._settled(y, signs)) is not None:
            return answer
        # The part of full dimension goes first: if a claim fails at all, it tends to fail there.
        sides = sorted(
            [Sign.ANY - signs, signs], key=lambda side: side & self.signs(y) == Sign.ZERO
        )
        raise Split(
            y,
            lambda: chain.from_iterable(self._side(y, side) for side in sides),
            lambda piece: piece.decide_or_split(y, signs),
        )

    def _settled(self, x: RationalFunction, signs: Signs) -> bool | None:
        """Return whether the sign of `x` is always or never among `signs`, if that is proved."""
        possible = self.signs(x)
        if possible - signs and possible & signs:

            def narrowed() -> Signs:
                possible, (core, flip) = self.signs(x), self.table.core(x)
                for piece in self._bearing_on(core):
                    sides = {
                        SignClaim(piece, core, Sign.ANY - times(possible - side, flip)): side
                        for side in (possible & signs, possible - signs)
                    }
                    if proved := self._first_proved(list(sides)):
                        return sides[proved]
                return possible

            possible, rules = trust.traced(narrowed)
            core, flip = self.table.core(x)
            self.table.record(x, possible, rules)
            self.table.record(core, times(possible, flip), rules)
        if possible <= signs or not possible & signs:
            return possible <= signs
        if parameters_in(x):
            return None
        raise Undecided(
            "a value has no closed form, and no enclosure of it settles the question. Try an "
            "inequality that is less tight"
            if is_costly(x)
            else "a constant is too close to 0 for its sign to be found. If two sides are equal, "
            "try writing them in the same way"
        )

    def _first_proved(self, claims: list[SignClaim]) -> SignClaim | None:
        """Put the claims to each prover in turn, until one is proved or all are refuted."""
        for prover in self.provers:
            for claim in list(claims):
                with trust.only_searching():
                    answer, rules = trust.traced(partial(prover, claim))
                if isinstance(answer, Proved):
                    trust.cite(*rules)
                    return claim
                if isinstance(answer, Refuted):
                    claims.remove(claim)
        return None

    @property
    def has_many_parameters(self) -> bool:
        return self.nests and len(self.box) > _FEW_PARAMETERS

    @cached_property
    def _coupling(self) -> Coupling:
        return Coupling(self.constraints)

    def _projected(self, group: Group) -> Piece | None:
        """Return a piece in these parameters alone, which holds the projection of this one.

        What is proved all over it is true here. There is none unless the constraints are
        polynomials, since another atom may owe its value to a constraint that is left out.
        """
        parameters, constraints = group
        if all(self.is_rational(x) and denominator(x) == 1 for x, _ in constraints):
            box = {p: self.box[p] for p in sorted(parameters, key=self._places.__getitem__)}
            return Piece(self.provers, box, {}, constraints)
        return None

    @cached_property
    def _places(self) -> dict[Parameter, int]:
        return {p: i for i, p in enumerate(self.box)}

    def is_rational(self, x: Scalar) -> bool:
        """Return whether `x` is a rational function of the free parameters."""
        return all(atom in self.box for atom in atoms_of(x))

    def _bearing_on(self, x: Scalar) -> Iterator[Piece]:
        """Yield where to ask about a polynomial: beside its parameters, then all tied to them."""
        if not (self.has_many_parameters and self.is_rational(x)):
            yield self
            return
        groups = self._coupling.around(parameters_in(x))
        if nearest := self._projected(next(groups)):
            yield nearest
        wider = [*groups] if nearest else []
        if wider or not nearest:
            yield (nearest and self._projected(wider[-1])) or self

    def has_an_empty_part(self) -> bool:
        """Return whether it is proved that the constraints on some parameters leave no point."""
        parts = dict.fromkeys(self._projected(x) or self for x in self._coupling.groups())
        return any(part.is_empty() for part in parts)

    def is_empty(self) -> bool:
        """Return whether it is proved that the piece has no point: that on it, 0 > 0."""
        absurd = SignClaim(self, ZERO, Sign.POSITIVE)
        return bool(self.constraints and self._first_proved([absurd]))

    def try_prove(self, x: Scalar, signs: Signs) -> bool:
        """Return whether `decide_or_split` is True without a split."""
        try:
            return self.decide_or_split(x, signs)
        except (Split, Undecided):
            return False

    def split_residues(self, parameter: Atom, modulus: int) -> NoReturn:
        """Split into the parts on which an integer parameter is modulus · k + r, for each r."""
        assert isinstance(parameter, Parameter)

        def parts() -> Iterator[Piece]:
            for r in range(modulus):
                k = Parameter(f"({parameter.name} - {r})/{modulus}", True, (parameter, modulus, r))
                for part in self.extended({k: Interval()}).assigned(
                    parameter, modulus * variable(k) + r
                ):
                    if not part.is_empty():
                        yield part

        raise Split(
            variable(parameter), parts, lambda piece: piece.split_residues(parameter, modulus)
        )

    # Points

    def at(self, values: Mapping[Parameter, Scalar]) -> Piece:
        """Return the point with these values of the free parameters. It may lie outside."""
        return Piece(self.provers, {}, {**self.values, **values})

    def point_with(self, values: Mapping[Parameter, Scalar]) -> list[Piece]:
        """Return the point with these values, and simple ones for the rest, if it is ours.

        The values may be anyone's guess: they are checked against the box and the constraints.
        """
        rest = next(grid(self.box, [p for p in self.box if p not in values]))
        point = self.at({**rest, **values})
        with trust.only_searching(), suppress(Undecided):
            if self._contains(point):
                return [point]
        return []

    def _contains(self, point: Piece) -> bool:
        for parameter, side in self.box.items():
            value = point.values[parameter]
            if parameter.integer and not is_whole(point, value):
                return False
            if not all(point.decide_or_split(*bound) for bound in bounds_on(value, side)):
                return False
        for x, signs in self.constraints:
            value = point.evaluate(x)
            # A parameter of another piece has no value here, so nothing can be confirmed.
            if parameters_in(value) or not point.decide_or_split(value, signs):
                return False
        return True

    def on_grid(self, tries: int) -> Iterator[Piece]:
        """Yield those of the `tries` simplest points of the box that lie in the piece."""
        for values in islice(grid_within(self.box, self.constraints), tries):
            yield from self.point_with(values)

    @cached_property
    def samples(self) -> list[Piece]:
        """A few points of the piece. They show that a sign occurs, never that one does not."""
        return list(islice(self.on_grid(30), 6))

    def sampled_signs(self, x: Scalar) -> Iterator[tuple[Piece, Signs]]:
        """Yield each sample at which `x` has a value, with the signs that this may have."""
        for point in self.samples:
            try:
                signs = point.signs(point.closed(point.evaluate(x)))
            except Undecided:
                continue
            yield point, signs

    # Other pieces

    def extended(
        self, ranges: Mapping[Parameter, Interval], constraints: Sequence[Condition] = ()
    ) -> Piece:
        """Return the piece with more parameters, or narrower ranges, and more constraints."""
        box = {**self.box, **ranges}
        return Piece(self.provers, box, self.values, [*self.constraints, *constraints], self)

    def reshaped(
        self,
        box: Mapping[Parameter, Interval] | None = None,
        constraints: Sequence[Condition] | None = None,
    ) -> Piece:
        """Return a piece with another box or other constraints, of which nothing is known yet."""
        own = self.constraints if constraints is None else constraints
        return Piece(self.provers, self.box if box is None else box, self.values, own)

    def narrowed(self, conditions: Sequence[Condition]) -> list[Piece]:
        """Return disjoint pieces whose union is where each scalar has its signs.

        Each scalar must have a value wherever the conditions before it hold.
        """
        pieces = [self]
        for x, signs in conditions:
            smaller: list[Piece] = []
            for piece in pieces:
                for part, y in explore(piece, lambda p: p.closed(p.evaluate(x))):  # noqa: B023
                    if not isinstance(y, Undefined | Undecided):
                        smaller += part._where(y, signs)
                    elif not part.is_empty():
                        raise y
            pieces = smaller
        return pieces

    def assigned(self, parameter: Parameter, value: Scalar) -> list[Piece]:
        """Return the pieces where a free parameter has a value, with its bounds kept."""
        box = {other: side for other, side in self.box.items() if other != parameter}
        x = variable(parameter)
        conditions = [(denominator(value), Sign.NONZERO), *bounds_on(x, self.box[parameter])]
        bare = Piece(self.provers, box, {**self.values, parameter: value})
        return bare.narrowed([*conditions, *self.constraints])

    def _side(self, x: Scalar, signs: Signs) -> list[Piece]:
        """Return the parts on which `x` has these signs, less those that are proved empty."""

        def found() -> list[Piece]:
            parts, rules = trust.traced(lambda: self._where(x, signs))
            if len(parts) > 1 or any(part.values != self.values for part in parts):
                parts = [part for part in parts if not part.is_empty()]
            for part in parts:
                if part.values == self.values:
                    part.table.record(x, signs, rules)
            return parts

        # Kept for this very piece, so that later claims meet the same parts and their results.
        result: list[Piece] = trust.recalled(self._memory, ("side", x, signs), found)
        return result

    def _where(self, x: Scalar, signs: Signs) -> list[Piece]:
        """Return disjoint pieces whose union is where `x` has these signs. Some may be empty."""
        possible = self.signs(x)
        if possible <= signs or not possible & signs:
            return [self] if possible <= signs else []
        core, flip = self.table.core(x)
        if isinstance(core, fmpq):
            return [self] if flip <= signs else []
        signs = times(signs & possible, flip)
        factors = [factor for factor, _ in factored(core)[1]]
        vanishing = [factor for factor in factors if 0 in self.signs(factor)]
        if len(factors) > 1 or factored(core)[1][0][1] > 1:
            if signs == Sign.ZERO:
                return [
                    part
                    for i, factor in enumerate(vanishing)
                    for part in self.narrowed(
                        [*((f, Sign.NONZERO) for f in vanishing[:i]), (factor, Sign.ZERO)]
                    )
                ]
            if 0 not in signs and vanishing:
                return self.narrowed([*((f, Sign.NONZERO) for f in vanishing), (core, signs)])
        elif signs != Sign.NONZERO and (line := _line(core)):
            parameter, slope, root = line
            return self._within(parameter, Interval.beside(root, times(signs, self.signs(slope))))
        elif signs == Sign.ZERO and (solution := self._solved(core)):
            return self.assigned(*solution)
        return [self.extended({}, [(core, signs)])]

    def _within(self, parameter: Parameter, interval: Interval) -> list[Piece]:
        """Return the pieces where a free parameter lies in an interval."""
        side = self.box[parameter] & interval
        side = side.integers() if parameter.integer else side
        if side.is_empty():
            return []
        if side.low is not None and side.low == side.high:
            return self.assigned(parameter, side.low)
        return [self.extended({parameter: side})]

    def _solved(self, f: Scalar) -> tuple[Parameter, Scalar] | None:
        """Solve f = 0 for a parameter in which it is linear: the last whose slope is constant.

        Failing that, take the last whose slope is known not to be 0.
        """
        if any(parameters_in(y) or atom.opaque for atom in atoms_of(f) for y in atom.arguments):
            return None
        fallback = None
        for parameter in reversed(self.box):
            if len(parts := coefficients(f, parameter)) != 2:
                continue
            slope, value = parts[1], -parts[0] / parts[1]
            if parameter.integer and not is_integer_polynomial(self, value):
                continue
            if isinstance(slope, fmpq):
                return parameter, value
            small = isinstance(f, RationalFunction) and len(f.num) <= 12
            if fallback is None and small and self.known_by_bounds(slope, Sign.NONZERO):
                fallback = parameter, value
        return fallback


def _line(f: Scalar) -> tuple[Parameter, fmpq, fmpq] | None:
    """Return the parameter, slope and root of `f` if it is a line in one parameter."""
    atoms = atoms_of(f)
    if len(atoms) == 1 and isinstance(atoms[0], Parameter):
        match coefficients(f, atoms[0]):
            case [fmpq() as constant, fmpq() as slope]:
                return atoms[0], slope, -constant / slope
    return None


def bounds_on(x: Scalar, interval: Interval) -> Iterator[Condition]:
    """Yield the conditions which say that `x` lies in the interval."""
    if interval.low is not None:
        yield x - interval.low, Sign.NONNEGATIVE if interval.low_closed else Sign.POSITIVE
    if interval.high is not None:
        yield interval.high - x, Sign.NONNEGATIVE if interval.high_closed else Sign.POSITIVE


class Parts(list[Piece]):
    """The parts of a split, as distinct from any list that an engine returns."""


def attempt(piece: Piece, engine: Callable[[Piece], T]) -> T | Undefined | Undecided | Parts:
    """Run `engine` once. Return its result, the reason why it has none, or the parts to try."""
    try:
        try:
            return engine(piece)
        except Split as split:
            return Parts(split.parts())
    except (Undefined, Undecided) as reason:
        return reason
    except ZeroDivisionError:
        # No denominator vanishes at a point of the piece, so the piece has no point.
        return Undecided("a part of the region seems to be empty, but that could not be proved")


def explore(
    piece: Piece, engine: Callable[[Piece], T]
) -> Iterator[tuple[Piece, T | Undefined | Undecided]]:
    """Yield disjoint pieces that cover `piece`, each with the engine's result there."""
    stack = [piece]
    for _ in range(limits.PIECES):
        if not stack:
            return
        piece = stack.pop()
        outcome = attempt(piece, engine)
        if isinstance(outcome, Parts):
            stack += reversed(outcome)
        else:
            yield piece, outcome
    for piece in stack:
        yield piece, TooLarge(f"the region splits into more than {limits.PIECES} pieces")
