"""Where a formula may be 0, as one parameter moves and the others are held fixed."""

from collections.abc import Iterator

from flint import fmpq

from occproof.algebra import atoms
from occproof.algebra.algebraic import real_roots
from occproof.algebra.atoms import Exp, Log, Parameter, Power, Root, atoms_holding, parameters_in
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import (
    ZERO,
    Assumptions,
    Atom,
    Scalar,
    atoms_of,
    coefficients,
    collect,
    factored,
    numerator,
    product,
    raised,
    substitute,
    variable,
)
from occproof.decide import trust
from occproof.decide.rules import Rule
from occproof.errors import Undecided

_LARGEST_MULTIPLE = 12


class NoClosedZero(Undecided):
    def __init__(self) -> None:
        super().__init__(
            "a critical point or an end of a range has no closed form. Fix the other parameters, "
            "or claim a bound with no sup or inf"
        )


def polynomial_zeros(piece: Assumptions, own: list[Scalar]) -> list[Scalar]:
    """Return the real roots, given the coefficients, lowest first. The polynomial 0 has none.

    If it is irreducible, the greatest root comes last.
    """
    while own and piece.decide_or_split(own[-1], Sign.ZERO):
        own = own[:-1]
    monic = [piece.closed(x / own[-1]) for x in own]
    if len(monic) <= 2:
        return [-x for x in monic[:-1]]
    if len(monic) == 3:
        square = raised(monic[1], 2) / 4 - monic[0]
        if piece.decide_or_split(square, Sign.NEGATIVE):
            return []
        root = atoms.power(piece, square, fmpq(1, 2))
        return [-root - monic[1] / 2, root - monic[1] / 2]
    if not any(monic[1:-1]):
        return _radicals(piece, -monic[0], len(monic) - 1)
    rational = [x for x in monic if isinstance(x, fmpq)]
    if len(rational) < len(monic):
        raise NoClosedZero
    trust.cite(Rule.ARB)
    return real_roots(piece, rational)


def _radicals(piece: Assumptions, x: Scalar, degree: int) -> list[Scalar]:
    if piece.decide_or_split(x, Sign.NEGATIVE):
        return [-atoms.power(piece, -x, fmpq(1, degree))] if degree % 2 else []
    root = atoms.power(piece, x, fmpq(1, degree))
    return [root] if degree % 2 else [-root, root]


def zeros(piece: Assumptions, x: Scalar, by: Parameter) -> Iterator[Scalar]:
    """Yield values of `by`, between which `x` is nowhere 0 or everywhere, wherever it has a value.

    An integer `by` is read as a real one.
    """
    for factor, k in factored(x)[1]:
        moving = atoms_holding(factor, by)
        if k > 0 and moving:
            yield from _of_factor(piece, factor, moving, by)


def _of_factor(
    piece: Assumptions, factor: Scalar, moving: list[Atom], by: Parameter
) -> Iterator[Scalar]:
    roots = [atom for atom in moving if isinstance(atom, Root) and atom.degree == 2]
    if len(moving) == 1:
        for level in polynomial_zeros(piece, coefficients(factor, moving[0])):
            yield from _at_level(piece, moving[0], level, by)
    elif roots and all(isinstance(atom, Parameter | Root) for atom in moving):
        conjugate = substitute(factor, {roots[0]: -variable(roots[0])})
        norm = piece.closed(factor * conjugate)
        if not norm or roots[0] in atoms_of(norm):
            raise NoClosedZero
        yield from _of_product(piece, norm, by)
    else:
        yield from _of_product(piece, _without_logarithms(piece, factor, moving), by)


def _of_product(piece: Assumptions, x: Scalar, by: Parameter) -> Iterator[Scalar]:
    """`x` has the zeros of a formula and more, so it says nothing if it is 0 everywhere."""
    moving = atoms_holding(x, by)
    if all(piece.decide_or_split(c, Sign.ZERO) for c in collect(numerator(x), moving).values()):
        raise NoClosedZero
    return zeros(piece, x, by)


def _at_level(piece: Assumptions, atom: Atom, level: Scalar, by: Parameter) -> Iterator[Scalar]:
    """Yield the values of `by` at which an atom may equal `level`."""
    match atom:
        case Parameter():
            yield level
        case Log(x):
            yield from zeros(piece, x - atoms.exp(piece, level), by)
        case Root(x, degree):
            yield from zeros(piece, x - raised(level, degree), by)
        case Exp(x):
            if piece.decide_or_split(level, Sign.POSITIVE):
                yield from zeros(piece, x - atoms.log(piece, level), by)
        case Power(base, exponent) if by not in parameters_in(exponent):
            if piece.decide_or_split(level, Sign.ZERO):
                yield from zeros(piece, base, by)
            elif piece.decide_or_split(exponent, Sign.NONZERO):
                size = level if piece.decide_or_split(level, Sign.POSITIVE) else -level
                root = atoms.exp(piece, atoms.log(piece, size) / exponent)
                yield from (x for y in (root, -root) for x in zeros(piece, base - y, by))
        case Power(base, exponent) if by not in parameters_in(base):
            if not piece.decide_or_split(base, Sign.POSITIVE):
                raise NoClosedZero
            if piece.decide_or_split(level, Sign.POSITIVE):
                gap = exponent * atoms.log(piece, base) - atoms.log(piece, level)
                yield from zeros(piece, gap, by)
        case _:
            raise NoClosedZero


def _without_logarithms(piece: Assumptions, factor: Scalar, moving: list[Atom]) -> Scalar:
    """For c + a Σ k log g with integers k, return Π g^k - exp(-c/a), which has the same zeros."""
    parts = collect(factor, moving)
    constant = parts.pop((0,) * len(moving), ZERO)
    if any(sum(key) != 1 for key in parts) or not all(isinstance(x, Log) for x in moving):
        raise NoClosedZero
    scale = next(iter(parts.values()))
    ratios = {moving[key.index(1)]: c / scale for key, c in parts.items()}
    for multiple in range(1, _LARGEST_MULTIPLE + 1):
        powers = {atom.arguments[0]: x * multiple for atom, x in ratios.items()}
        whole = {g: int(k) for g, k in powers.items() if isinstance(k, fmpq) and k.q == 1}
        if len(whole) == len(powers) and piece.decide_or_split(scale, Sign.NONZERO):
            level = atoms.exp(piece, -constant * multiple / scale)
            return product(raised(g, k) for g, k in whole.items()) - level
    raise NoClosedZero
