"""f of the mean of K empirical occupancies: its expectation, and the chance of a deviation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from flint import arb, ctx, fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter, is_whole, log, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ZERO,
    Assumptions,
    Atom,
    Infinite,
    Scalar,
    Value,
    product,
    total,
    variable,
)
from occproof.decide import trust
from occproof.decide.piece import Piece
from occproof.decide.provers import point_at
from occproof.decide.rules import Rule
from occproof.errors import Undecided, Undefined
from occproof.formulas import extended
from occproof.model.policy import name_of
from occproof.syntax.tree import Expr, call, names_within
from occproof.trials import chebyshev, laws, moments
from occproof.trials.empirical import Average, Discounted, Empirical
from occproof.trials.utility import Entropic, Place, Point, Utility, x_log_x

_EXACT_OUTCOMES = 150
_QUICK_OUTCOMES = 2000
# The degree that each working precision asks for.
_DEGREES = ((32, 40), (64, 160), (512, 440), (4096, 1100), (2**16, 2400))


def count_of(piece: Piece, x: Value, what: str) -> Scalar | None:
    """Return a number of trials or of steps, which is None if it is infinite."""
    if x is Infinite.PLUS:
        return None
    if isinstance(x, Infinite) or not (
        piece.decide_or_split(x, Sign.POSITIVE) and is_whole(piece, x)
    ):
        raise Undefined(f"the number of {what} must be an integer, at least 1")
    return x


@dataclass(frozen=True)
class Negentropy(Atom):
    """An expected negentropy with no closed form. Its `values` are K, any H, and the parameters."""

    source: tuple[object, ...]
    of_states: bool
    parameters: tuple[Parameter, ...]
    values: tuple[Scalar, ...]
    empirical: Empirical = field(compare=False)

    costly = True

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.values

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        return variable(replace(self, values=tuple(arguments)))

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        trust.cite(Rule.CHEBYSHEV_SERIES)
        degrees = [degree for bits, degree in _DEGREES if bits <= ctx.prec]
        balls = (_enclosed(self, degree) for degree in reversed(degrees))
        return next((ball for ball in balls if ball.is_finite()), arb("nan"))

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        name = "state_negentropy" if self.of_states else "negentropy"
        return call(
            f"avg_{name}" if isinstance(self.empirical, Average) else name,
            name_of(self.empirical.policy, self.empirical.analysis.mdp),
            *map(write, self.values[: len(self.values) - len(self.parameters)]),
        )


@trust.cached(1024)
def _enclosed(atom: Negentropy, degree: int) -> arb:
    """Enclose the atom, whose values are numbers, by a series of this degree. Else give NaN."""
    first = len(atom.values) - len(atom.parameters)
    count, *horizon = atom.values[:first]
    point = point_at(dict(zip(atom.parameters, atom.values[first:], strict=True)))
    own = replace(atom.empirical, analysis=atom.empirical.analysis.on(point))
    if isinstance(own, Discounted) and horizon:
        own = replace(own, horizon=horizon[0])
    assert isinstance(count, fmpq)
    try:
        with ctx.workprec(chebyshev.bits_for(degree) + 2 * int(count).bit_length()):
            return own.enclosed(own.places(atom.of_states), int(count), degree)
    except (Undecided, Undefined):
        return arb("nan")


def _negentropy(
    own: Empirical, of_states: bool, count: Scalar | None, exactly: bool = True
) -> Scalar:
    """Return E[Σ x log x], for x the mean of `count` copies of d. None stands for ∞.

    It is a closed form where each coordinate has few values, and otherwise an atom.
    """
    piece, pairs = own.piece, own.places(of_states)
    if count is None:
        return total(x_log_x(piece, own.mean(pair)) for pair in pairs)
    analysis = own.analysis
    parameters = analysis.values.parameters_behind(names_within((analysis.mdp, own.policy)))
    horizon = [own.horizon] if isinstance(own, Discounted) and own.horizon is not None else []
    values = (count, *horizon, *(piece.evaluate(variable(p)) for p in parameters))
    symbolic = any(map(parameters_in, values))
    most = max(4, _EXACT_OUTCOMES * (8 if symbolic else 4) // max(len(pairs), 1)) if exactly else 4
    try:
        found = [laws.of_mean(own.law([pair], most), count, most) for pair in pairs]
    except Undecided:
        own.moments(pairs)  # This is where a policy that is out of reach is refused.
    else:
        return total(chance * x_log_x(piece, x) for law in found for (x,), chance in law.items())
    value = variable(
        Negentropy((analysis.mdp, own.policy, type(own)), of_states, parameters, values, own)
    )
    if exactly:
        # x log x - x²/2 is convex on [0, 1], so Jensen's inequality bounds each coordinate.
        least = _negentropy(own, of_states, None) + own.variance((), of_states) / (2 * count)
        piece.cite(Rule.JENSEN, value - least, Sign.NONNEGATIVE)
        piece.cite(Rule.JENSEN, -value, Sign.NONNEGATIVE)
    return value


def _cross_entropy(own: Empirical, f: Entropic, at: Callable[[Place], Scalar]) -> Value:
    """Return -Σ d log(the reference), which is linear in d."""
    if f.against is None:
        return ZERO
    piece, reference = own.piece, own.whole_of(f.against, f.home)
    reference.pairs()  # If it is undefined, so is the utility.
    terms = [
        (at(pair), reference.mean(pair))
        for pair in own.pairs()
        if not piece.decide_or_split(at(pair), Sign.ZERO)
    ]
    if any(piece.decide_or_split(y, Sign.ZERO) for _, y in terms):
        return Infinite.PLUS
    return -total(x * log(piece, y) for x, y in terms)


def places_of(own: Empirical, f: Utility) -> Sequence[Place]:
    """Return the coordinates that f reads."""
    return own.places(f.of_states) if isinstance(f, Entropic) else f.places


def value_at(own: Empirical, f: Utility, point: Point) -> Value:
    """Return f at one value of the occupancy."""
    if not isinstance(f, Entropic):
        return f.at(own.piece, point)
    entropy = total(x_log_x(own.piece, x) for x in point.values())
    return extended.add(entropy, _cross_entropy(own, f, point.__getitem__))


def values_of(
    own: Empirical, f: Utility, count: Scalar | None, most: int = limits.OUTCOMES
) -> list[tuple[Value, Scalar]]:
    """Return the law of f, where that of the occupancy is finite."""
    places = places_of(own, f)
    if count is None:
        return [(value_at(own, f, {place: own.mean(place) for place in places}), fmpq(1))]
    law = laws.of_mean(own.law(places, most), count, most)
    return [(value_at(own, f, dict(zip(places, x, strict=True))), p) for x, p in law.items()]


def expected(own: Empirical, f: Utility, trials: Value, *, exactly: bool = True) -> Value:
    """Return E[f(the mean of `trials` independent copies of d)].

    Unless `exactly`, little time is spent on listing outcomes.
    """
    count = count_of(own.piece, trials, "trials")
    own.pairs()  # If the occupancy is undefined, so is even a constant utility.
    if isinstance(f, Entropic):
        cross = _cross_entropy(own, f, own.mean)
        return (
            cross
            if isinstance(cross, Infinite)
            else cross + _negentropy(own, f.of_states, count, exactly)
        )
    terms = None if count is None else f.polynomial(own.piece)
    if count is None or terms is None:
        found: Value = ZERO
        for x, chance in values_of(own, f, count, limits.OUTCOMES if exactly else _QUICK_OUTCOMES):
            found = extended.add(found, x if isinstance(x, Infinite) else x * chance)
        return found
    if all(len(monomial) <= 1 for monomial in terms):
        return total(c * product(own.mean(f.places[i]) for i in m) for m, c in terms.items())
    moment = moments.of_mean(own.moments(f.places), 1 / count)
    return total(c * moment(monomial) for monomial, c in terms.items())


def distances(own: Discounted, f: Utility, trials: Value) -> list[tuple[Value, Scalar]]:
    """Return the law of |f of the estimate - f of the untruncated occupancy|."""
    found = values_of(own, f, count_of(own.piece, trials, "trials"))
    target = expected(own.whole_of(own.policy), f, Infinite.PLUS)
    return [(extended.absolute(own.piece, extended.add(x, -target)), p) for x, p in found]


def deviation(own: Discounted, f: Utility, trials: Value, margin: Value) -> Scalar:
    """Return the chance that the distance in `distances` is strictly above `margin`."""
    far = (
        p
        for x, p in distances(own, f, trials)
        if extended.related(own.piece, x, Sign.POSITIVE, margin)
    )
    return total(far)
