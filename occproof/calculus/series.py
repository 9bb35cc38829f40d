"""Products along an index, and infinite sums. Where no closed form is found, each is an atom."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from flint import arb, ctx, fmpq

from occproof import limits
from occproof.algebra import enclosure
from occproof.algebra.atoms import (
    Parameter,
    Power,
    is_integer_polynomial,
    log,
    parameters_in,
    power,
)
from occproof.algebra.interval import Interval, Sign
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Assumptions,
    Atom,
    Infinite,
    Scalar,
    Value,
    as_atom,
    bounded,
    coefficients,
    denominator,
    factored,
    numerator,
    product,
    substitute,
    terms_of,
    total,
    variable,
)
from occproof.calculus.antidifference import Part, antidifference, partial_sum, telescoped
from occproof.calculus.asymptotics import NoClosedForm, Oscillation, divergence, limit
from occproof.calculus.index import BOUND, Index
from occproof.decide import trust
from occproof.decide.piece import Piece, Split
from occproof.decide.provers import point_at
from occproof.decide.rules import Rule
from occproof.errors import Singular, TooLarge, Undecided
from occproof.syntax.binders import substituted
from occproof.syntax.names import bound_names
from occproof.syntax.tree import INFINITY, Expr, Name, call

_SKIPPED = 8


@dataclass(frozen=True)
class _Running(Atom):
    """An atom whose `body` is a function of `BOUND`, and of parameters that are its arguments."""

    body: Scalar
    end: Scalar | None

    costly = True

    @property
    def _free(self) -> list[Parameter]:
        return sorted(parameters_in(self.body) - {BOUND}, key=lambda parameter: parameter.name)

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return *map(variable, self._free), *([] if self.end is None else [self.end])

    def _moved(self, piece: Piece, arguments: Sequence[Scalar]) -> Scalar:
        """Return the body with the arguments in place of its parameters."""
        values = dict(zip(self._free, arguments, strict=False))
        if all(x == variable(parameter) for parameter, x in values.items()):
            return self.body
        if any(BOUND in parameters_in(x) for x in values.values()):
            raise Undecided("a sum with no closed form depends on the index of another")
        index = Index(piece, parameter=BOUND)
        with index.uniformly():
            return index.inner.evaluate(self.body, values)

    def bounds(self, piece: Assumptions) -> Interval:
        assert isinstance(piece, Piece)
        index = Index(piece, parameter=BOUND)
        positive = piece.memoize(
            ("all", self.body), lambda: index.inner.try_prove(self.body, Sign.POSITIVE)
        )
        return Interval(ZERO) if positive else Interval()


class Product(_Running):
    """The product of `body` over the indices below `end`, or over all."""

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        assert isinstance(piece, Piece)
        factor = self._moved(piece, arguments)
        if self.end is not None:
            return product_below(piece, factor, arguments[-1])
        value = infinite_product(piece, factor)
        if isinstance(value, Infinite):
            raise Singular("a product diverges")
        return value

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        running = variable(Product(self.body, variable(BOUND)))
        return 1 + _enclosed((self.body - 1) * running, _terms_wanted())

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        last = INFINITY if self.end is None else write(self.end - 1)
        return _bound_in("product", write(self.body), ZERO, last)


class Series(_Running):
    """The sum of `body` over the indices from `end`, which converges."""

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        assert isinstance(piece, Piece)
        term = self._moved(piece, arguments)
        index = Index(piece, parameter=BOUND)
        if divergence(index, term) is not None:
            raise Singular("a series diverges")
        if term == self.body:
            return _leftover(piece, term, arguments[-1])
        return convergent_sum(index, term, arguments[-1])

    def enclosure(self, arguments: Sequence[arb]) -> arb:
        return _enclosed(self.body, _terms_wanted())

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        assert self.end is not None
        return _bound_in("sum", write(self.body), write(self.end), INFINITY)


class PartialSum(_Running):
    """The sum of `body` over the indices below `end`, which is symbolic."""

    costly = False

    def rebuilt(self, piece: Assumptions, arguments: Sequence[Scalar]) -> Scalar:
        assert isinstance(piece, Piece)
        return _sum_below(piece, self._moved(piece, arguments), arguments[-1])

    def bounds(self, piece: Assumptions) -> Interval:
        return Interval(ZERO, None, True) if super().bounds(piece) == Interval(ZERO) else Interval()

    def to_expr(self, write: Callable[[Scalar], Expr]) -> Expr:
        assert self.end is not None
        return _bound_in("sum", write(self.body), ZERO, write(self.end - 1))


def _sum_below(piece: Piece, term: Scalar, count: Scalar) -> Scalar:
    if not is_integer_polynomial(piece, count):
        raise Undecided("a sum with no closed form needs a length that is a polynomial in integers")
    anchor, shift = _anchored(piece, count)
    whole = variable(PartialSum(term, anchor)) if anchor and term else ZERO
    more = total(_at(piece, term, anchor + i) for i in range(shift))
    return whole + more - total(_at(piece, term, anchor + i) for i in range(shift, 0))


def unsummed(index: Index, term: Scalar, count: Scalar) -> Scalar:
    """Return the sum of `term` over the first indices as an atom. Later terms need a value too."""
    endless = Index(index.outer, parameter=BOUND)
    with endless.uniformly():
        body = endless.inner.evaluate(term, {index.parameter: endless.variable})
    return _sum_below(index.outer, body, count)


def _bound_in(head: str, body: Expr, first: Expr, last: Expr) -> Expr:
    """Write a sum or a product with an index that is no other name in it. `BOUND` is in `body`."""
    inner = bound_names(call("list", body, first, last))
    index = Name(f"#i:index {len(inner)}")
    return call(head, substituted(body, {BOUND.name: index}), index, first, last)


def _at(piece: Piece, x: Scalar, i: Scalar) -> Scalar:
    return piece.evaluate(x, {BOUND: i})


def _anchored(piece: Piece, n: Scalar) -> tuple[Scalar, int]:
    """Write n as m + c, with m ≥ 0 and c a constant, so that n and n + 1 share an atom."""
    if piece.decide_or_split(n, Sign.NEGATIVE):
        raise Singular("an index is below 0")
    shift = int(sum(c for c, term in terms_of(n) if term == 1))
    if abs(shift) > limits.SUM_TERMS:
        raise TooLarge(f"a sum or product with no closed form has over {limits.SUM_TERMS} terms")
    return (n - shift, shift) if piece.known_by_bounds(n - shift, Sign.NONNEGATIVE) else (n, 0)


def _simplified(piece: Piece, factor: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """Return z, c and r with factor = z r c(i + 1)/c(i). If r has a limit, it is 0 or 1."""
    index = Index(piece, parameter=BOUND)
    rest, c = telescoped(index, factor, both_ways=True)
    if not c or rest * substitute(c, {BOUND: index.variable + 1}) != factor * c:
        raise Undecided("a closed form of a product failed its check")
    if not index.moves(rest):
        return piece.divide(numerator(rest), denominator(rest)), c, ONE
    # To telescope only a part would cut a convergent product into two that are not.
    rest, c = index.quotient(factor), ONE
    try:
        z = limit(index, rest)
    except Undecided:
        return ONE, c, rest
    return (
        (ONE, c, rest)
        if isinstance(z, Infinite) or piece.decide_or_split(z, Sign.ZERO)
        else (z, c, rest / z)
    )


def _of_powers(piece: Piece, factor: Scalar, count: Scalar) -> Scalar | None:
    """Multiply b^e(i) by adding up the exponents."""
    index, result = Index(piece, parameter=BOUND), []
    constant, factors = factored(factor)
    parts: list[tuple[Scalar, int]] = [(constant, 1), *factors]
    try:
        for f, k in parts:
            atom = as_atom(f)
            base, exponent = atom.arguments if isinstance(atom, Power) else (f, ONE)
            if index.moves(base):
                return None
            whole = index.at(partial_sum(index, k * exponent), count)
            if not is_integer_polynomial(piece, whole):
                return None
            result.append(power(piece, base, whole))
    except (Split, Undecided):
        return None
    return product(result)


def product_below(piece: Piece, factor: Scalar, count: Scalar) -> Scalar:
    """Return the product over i < count of `factor`, a function of `BOUND` with no pole there."""
    z, c, rest = piece.memoize(("simplified", factor), lambda: _simplified(piece, factor))
    result = power(piece, z, count) * piece.divide(_at(piece, c, count), _at(piece, c, ZERO))
    if rest == ONE:
        return result
    if (powers := _of_powers(piece, rest, count)) is not None:
        return result * powers
    anchor, shift = _anchored(piece, count)
    for i in range(shift):
        result = bounded(result * _at(piece, rest, anchor + i))
    for i in range(shift, 0):
        result = piece.divide(result, _at(piece, rest, anchor + i))
    return result * variable(Product(rest, anchor)) if anchor else result


def infinite_product(piece: Piece, factor: Scalar) -> Value:
    """Return the product of `factor`, a function of `BOUND`, over all indices."""
    index = Index(piece)
    with index.uniformly():
        running = product_below(index.inner, factor, index.variable)
    try:
        return limit(index, running)
    except NoClosedForm:
        rest = _simplified(piece, factor)[2]
        others = limit(index, running / variable(Product(rest, index.variable)))
        if isinstance(others, Infinite) or piece.decide_or_split(others, Sign.ZERO):
            raise
        return others * variable(Product(rest, None))


def _limit(index: Index, x: Scalar) -> Scalar:
    """Return a finite limit, which may be a multiple of an infinite product."""
    value: Value
    try:
        value = limit(index, x)
    except NoClosedForm:
        atom = index.moving_atoms(x)[0]
        weight = x / variable(atom)
        if not isinstance(atom, Product) or atom.end != index.variable or index.moves(weight):
            raise
        value = infinite_product(index.outer, atom.body)
        value = value if isinstance(value, Infinite) else weight * value
    if isinstance(value, Infinite):
        raise NoClosedForm("the parts of a series diverge")
    return value


def _known(piece: Piece, term: Scalar) -> Scalar | None:
    """Return the sum of a convergent series that is a logarithm."""
    index = Index(piece, parameter=BOUND)
    i, half = index.variable, fmpq(1, 2)
    if term == 1 / (i + half) - 1 / (i + 1):
        trust.cite(Rule.LOGARITHMIC_SERIES)
        return 2 * log(piece, fmpq(2))
    for a in (ONE, half):
        geometric = term * (i + a)
        z = index.shifted(geometric) / geometric
        if index.moves(z) or piece.decide_or_split(z := index.quotient(z), Sign.ZERO):
            continue
        if a == ONE:
            trust.cite(Rule.LOGARITHMIC_SERIES)
            return -index.at(geometric, ZERO) * log(piece, 1 - z) / z
        if piece.decide_or_split(z, Sign.POSITIVE):
            trust.cite(Rule.LOGARITHMIC_SERIES)
            root = power(piece, z, half)
            return index.at(geometric, ZERO) * log(piece, piece.divide(1 + root, 1 - root)) / root
    return None


def _leftover(piece: Piece, term: Scalar, first: Scalar) -> Scalar:
    """Return the sum from `first` of a convergent series that does not telescope."""
    index = Index(piece, parameter=BOUND)
    with index.uniformly():  # Inside a series, an opaque atom would be out of reach of `closed`.
        term = index.inner.closed(term)
    anchor, shift = _anchored(piece, first)
    known = None if anchor else _known(piece, term)
    whole = variable(Series(term, anchor)) if known is None else known
    skipped = total(_at(piece, term, anchor + i) for i in range(shift))
    return whole - skipped + total(_at(piece, term, anchor + i) for i in range(shift, 0))


def _is_harmonic(index: Index, term: Scalar) -> bool:
    """Return whether `term` is 1/(j + a)."""
    line = 1 / term
    return (
        denominator(line) == 1
        and coefficients(line, index.parameter)[1:] == [ONE]
        and (not index.moving_atoms(line))
    )


def _of_part(index: Index, part: Part, first: Scalar) -> Scalar:
    """Return the sum from `first` of a part's term."""
    piece = index.outer
    try:
        result = _limit(index, part.whole) - index.at(part.whole, first)
    except NoClosedForm:
        return _leftover(piece, index.bound(part.term), first)
    # Each 1/(j + a) is taken less 1/(j + 1), which changes nothing if their weights add up to 0.
    if not piece.decide_or_split(
        total(w for w, term in part.rest if _is_harmonic(index, term)), Sign.ZERO
    ):
        raise Undecided("the parts of a series diverge")
    for weight, term in part.rest:
        if _is_harmonic(index, term):
            term -= 1 / (index.variable + 1)
        if term:
            if divergence(index, term) is not None:
                raise Undecided("the parts of a series diverge")
            result += weight * _leftover(piece, index.bound(term), first)
    return result


def convergent_sum(index: Index, term: Scalar, first: Scalar = ZERO) -> Scalar:
    """Return the sum of `term` from the index `first` on. The caller knows that it converges."""
    return total(_of_part(index, part, first) for part in antidifference(index, term))


def infinite_sum(index: Index, term: Scalar) -> Value:
    """Return the sum of `term` over all indices, or raise `Singular` if it has none.

    >>> j = Index(point_at())
    >>> infinite_sum(j, 1 / ((j.variable + 1) * (j.variable + 3)))
    3/4
    """
    endless = divergence(index, term)
    if isinstance(endless, Oscillation):
        raise Singular("a series oscillates")
    return convergent_sum(index, term) if endless is None else endless


def _terms_wanted() -> int:
    """Return how many terms to add up, at the precision in force."""
    return 128 if ctx.prec <= 64 else limits.ENCLOSED_TERMS


def _tail(index: Index, ratio: Scalar, n: int) -> arb:
    """Enclose the sum of a(i) from i = n on, over a(n), given the ratio of successive terms.

    Terms that alternate and shrink leave between 0 and 1. Otherwise use Kummer's test: if
    (i + 1) a(i) - (i + 2) a(i + 1) lies between c a(i) and C a(i), the answer lies between
    (n + 1)/C and (n + 1)/c.
    """
    trust.cite(Rule.SERIES_TAIL)
    try_prove = index.inner.try_prove
    if not try_prove(ratio, Sign.POSITIVE):
        return (
            arb(0).union(arb(1))
            if try_prove(-ratio * (1 + ratio), Sign.NONNEGATIVE)
            else arb("nan")
        )
    slack = index.variable + n + 1 - ratio * (index.variable + n + 2)
    near = enclosure.bounds(index.at(slack, ZERO)).low or ZERO
    margins = [fmpq(4, n), fmpq(32, n), fmpq(1, 2)] if near > 0 else []
    lows = (c for m in margins if try_prove(slack - (c := near * (1 - m)), Sign.NONNEGATIVE))
    highs = (c for m in margins if try_prove((c := near * (1 + m)) - slack, Sign.NONNEGATIVE))
    low, high = next(lows, None), next(highs, None)
    return (
        arb("nan") if low is None else arb((n + 1) / low).union(arb((n + 1) / high if high else 0))
    )


@trust.cached(256)
def _enclosed(term: Scalar, count: int) -> arb:
    """Enclose a constant series that converges, by its first terms and the ratio of the rest."""
    piece = point_at()
    index = Index(piece, parameter=BOUND)
    try:
        skipped = total(_at(piece, term, fmpq(i)) for i in range(_SKIPPED))
        term = index.shifted(term, _SKIPPED)  # Its first values may be 0.
        ratio = index.quotient(index.shifted(term) / term)
        with ctx.workprec(512):
            partial, last = enclosure.ball(skipped), enclosure.ball(_at(piece, term, ZERO))
            for i in range(count):
                partial, last = partial + last, last * enclosure.ball(_at(piece, ratio, fmpq(i)))
            return partial + last * _tail(index, index.shifted(ratio, count), count + _SKIPPED)
    except Undecided:
        return arb("nan")
