"""Write scalars and pieces as trees that people can read: 1/(1 - γ), never -1/(γ - 1)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from flint import fmpq

from occproof.algebra.atoms import Exp, Parameter, Power, Root
from occproof.algebra.scalar import (
    ONE,
    ZERO,
    Atom,
    Infinite,
    RationalFunction,
    Scalar,
    Value,
    as_atom,
    atoms_of,
    collect,
    denominator,
    factored,
    monomial,
    numerator,
    raised,
    substitute,
    variable,
)
from occproof.syntax.names import bound_names, is_ours, without_capture
from occproof.syntax.notation import is_negative, text
from occproof.syntax.tree import INFINITY, Expr, Name, added, call, multiplied, negated

Exponents = dict[Atom, int]

_MOST_TERMS_REGROUPED = 400
_LONGEST_SERIES = 12


def to_expr(x: Value) -> Expr:
    """Return the shortest of a few ways to write `x`."""
    return without_capture(_written(x))


def _written(x: Value) -> Expr:
    """Like `to_expr`, but bound names may still clash."""
    if isinstance(x, Infinite):
        return INFINITY if x is Infinite.PLUS else negated(INFINITY)
    x = in_declared(x)
    if isinstance(x, fmpq):
        return x
    if (series := _as_geometric(x)) is not None:
        return series
    options = [_factored(x)]
    if len(x.num) <= _MOST_TERMS_REGROUPED:
        options += [*_grouped(x), *([_expanded(x)] if x.den.is_one() else [])]
    return min(options, key=lambda option: len(text(option)))


def _as_geometric(x: RationalFunction) -> Expr | None:
    """Write a long 1 + γ + γ² + … as a sum, which unlike a quotient holds at γ = 1 too."""
    if len(x.num) <= _LONGEST_SERIES or len(x.atoms) != 1 or not x.den.is_one():
        return None
    degrees = [sum(exponents) for exponents in x.num.monoms()]
    if len(set(x.num.coeffs())) > 1 or degrees[0] - degrees[-1] != len(degrees) - 1:
        return None
    base = x.atoms[0].to_expr(_written)
    t = Name(f"#i:power {len(bound_names(base))}")  # It is none of the indices in the base.
    terms = call("^", base, t)
    series = call("sum", terms, t, fmpq(degrees[-1]), fmpq(degrees[0]))
    return multiplied([x.num.leading_coefficient(), series])


def in_declared(x: Scalar) -> Scalar:
    """Replace each k that stands for (n - r)/m."""
    while quotients := {
        atom: (variable(atom.origin[0]) - atom.origin[2]) / atom.origin[1]
        for atom in atoms_of(x)
        if isinstance(atom, Parameter) and atom.origin
    }:
        x = substitute(x, quotients)  # type: ignore[arg-type]
    return x


def _order(atom: Atom) -> tuple[bool, str]:
    """Sort parameters before other atoms, and each kind by its text."""
    return not isinstance(atom, Parameter), text(atom.to_expr(_written))


def ordered_terms(x: RationalFunction) -> list[tuple[fmpq, Exponents]]:
    """Return the terms in reading order: falling powers of integers, and otherwise rising."""
    atoms = sorted(x.atoms, key=_order)
    falling = all(isinstance(a, Parameter) and (a.integer or is_ours(a.name)) for a in atoms)
    parts = collect(x, atoms)

    def place(key: tuple[int, ...]) -> tuple[int, ...]:
        special = sum(k for a, k in zip(atoms, key, strict=True) if not isinstance(a, Parameter))
        return special, -sum(key) if falling else sum(key), *(-k for k in key)

    return [
        (c, {atom: k for atom, k in zip(atoms, key, strict=True) if k})
        for key in sorted(parts, key=place)
        if isinstance(c := parts[key], fmpq)
    ]


def sum_for_reading(terms: Sequence[Expr]) -> Expr:
    """Add, with a positive term in front if there is one."""
    front = next((i for i, term in enumerate(terms) if not is_negative(term)), 0)
    return added([terms[front], *terms[:front], *terms[front + 1 :]])


def _expanded(x: RationalFunction, shift: Exponents | None = None) -> Expr:
    """Write a polynomial term by term, divided by the monomial `shift`."""
    shift = shift or {}
    return sum_for_reading(
        [
            _term(c, {a: exponents.get(a, 0) - shift.get(a, 0) for a in {**exponents, **shift}})
            for c, exponents in ordered_terms(x)
        ]
    )


def _term(
    c: fmpq,
    exponents: Exponents,
    others: Sequence[tuple[Expr, int]] = (),
    joined: Mapping[Scalar, Scalar] | None = None,
) -> Expr:
    """Write a product, with γ γ^n as γ^(n + 1) and 3^n/2^(2n) as (3/4)^n."""
    bases = dict(joined or {})
    constant_bases: dict[Scalar, fmpq] = {}
    constants: dict[fmpq | None, fmpq] = {}
    for atom in sorted(exponents, key=_order):
        if known := _as_constant_power(atom):
            constants[known[0]] = constants.get(known[0], ZERO) + known[1] * exponents[atom]
        elif not isinstance(atom, Power):
            bases[variable(atom)] = bases.get(variable(atom), ZERO) + exponents[atom]
        elif isinstance(atom.base, fmpq):
            so_far = constant_bases.get(atom.exponent, ONE)
            constant_bases[atom.exponent] = so_far * atom.base ** exponents[atom]
        else:
            bases[atom.base] = bases.get(atom.base, ZERO) + exponents[atom] * atom.exponent
    above: list[Expr] = []
    below: list[Expr] = []
    bases = _with_constants_absorbed(bases, constant_bases)
    for exponent, base in constant_bases.items():
        # With n = 2k, (1/4)^k reads as (1/2)^n.
        if _is_square(base) and _is_halved(exponent):
            base, exponent = base.sqrt(), 2 * exponent
        if base != 1:
            above.append(call("^", base, _written(exponent)))
    powers = [(_base(base), exponent) for base, exponent in bases.items()]
    first = sum(isinstance(as_atom(base), Parameter) for base in bases)
    powers[first:first] = _constant_powers(constants)
    for shown, k in [*powers, *((other, fmpq(k)) for other, k in others)]:
        upper = _written(k)
        side, upper = (below, negated(upper)) if is_negative(upper) else (above, upper)
        if upper != 0:
            side.append(shown if upper == 1 else call("^", shown, upper))
    divisor = multiplied([fmpq(c.q), *below])
    return (
        multiplied([fmpq(c.p), *above, *([] if divisor == 1 else [call("inv", divisor)])])
        if (above or below)
        else c
    )


def _as_constant_power(atom: Atom | None) -> tuple[fmpq | None, fmpq] | None:
    """Return the base and exponent of a rational power of a rational, or of e, which is None."""
    match atom:
        case Exp(fmpq() as exponent):
            return None, exponent
        case Root(fmpq() as base, degree):
            return base, fmpq(1, degree)
        case Root(radicand, degree) if inner := _as_constant_power(as_atom(radicand)):
            return inner[0], inner[1] / degree
    return None


def _constant_powers(exponents: Mapping[fmpq | None, fmpq]) -> Iterator[tuple[Expr, Scalar]]:
    """Yield factors, each to the power ±1, with e e as exp(2) and √2 √3 as sqrt(6)."""
    bases: dict[fmpq, fmpq] = {}
    for base, k in exponents.items():
        if k and base is None:
            yield call("exp", abs(k)), k / abs(k)
        elif k and base is not None:
            bases[k] = bases.get(k, ONE) * base
    for k, base in bases.items():
        size = abs(k)
        root = call("sqrt", base) if size == fmpq(1, 2) else call("^", base, size)
        yield base if size == 1 else root, k / size


def _with_constants_absorbed(
    bases: Mapping[Scalar, Scalar], constant_bases: dict[Scalar, fmpq]
) -> dict[Scalar, Scalar]:
    """With n = 2k + 1, write 2^k k^k as (n - 1)^k. What is absorbed leaves `constant_bases`."""
    found: dict[Scalar, Scalar] = {}
    for base, exponent in bases.items():
        if in_declared(base) != base:
            scale = numerator(in_declared(base))
            assert isinstance(scale, RationalFunction)
            lead = scale.num.leading_coefficient()
            for own, k in ((exponent, 1), (-exponent, -1)):
                if own in constant_bases:  # So the exponent is an integer.
                    constant_bases[own] *= lead**k
                    base = base / lead
                    break
        found[base] = found.get(base, ZERO) + exponent
    return found


def _is_square(x: fmpq) -> bool:
    return x > 0 and x.p.is_square() and x.q.is_square()


def _is_halved(exponent: Scalar) -> bool:
    """Return whether `exponent` is the k of n = 2k + r."""
    atom = as_atom(exponent)
    return isinstance(atom, Parameter) and atom.origin is not None and atom.origin[1] == 2


def _base(base: Scalar) -> Expr:
    atom = as_atom(base)
    is_quotient = isinstance(atom, Parameter) and atom.origin is not None
    return atom.to_expr(_written) if atom and not is_quotient else _written(base)


def _factored(x: RationalFunction) -> Expr:
    """Write `x` as a product of irreducible factors, with as few minus signs in front as can be."""
    constant, factors = factored(x)
    exponents: Exponents = {}
    sums: list[tuple[RationalFunction, int]] = []
    for factor, k in factors:
        if atom := as_atom(factor):
            exponents[atom] = k
        elif ordered_terms(factor)[0][0] < 0:
            constant *= (-1) ** abs(k)
            sums.append((-factor, k))
        else:
            sums.append((factor, k))
    sums.sort(key=lambda pair: (pair[1] < 0, len(pair[0].num), text(_expanded(pair[0]))))
    # A factor such as 1 - p is the last to give up its sign.
    for i, (factor, k) in sorted(
        enumerate(sums), key=lambda item: as_atom(1 - item[1][0]) is not None
    ):
        if constant < 0 and k % 2 and min(factor.num.coeffs()) < 0:
            constant, sums[i] = -constant, (-factor, k)
    others = []
    bases = {atom.base for atom in exponents if isinstance(atom, Power)}
    joined: dict[Scalar, Scalar] = {factor: fmpq(k) for factor, k in sums if factor in bases}
    for factor, k in sums:
        if factor in joined:
            continue
        shift = _dominant_power(factor)
        for atom, j in shift.items():
            exponents[atom] = exponents.get(atom, 0) + j * k
        options = [_expanded(factor, shift), *([] if shift else _grouped(factor))]
        others.append((min(options, key=lambda option: len(text(option))), k))
    return _term(constant, exponents, others, joined)


def _dominant_power(f: RationalFunction) -> Exponents:
    """Return the largest power of a constant in `f`, so that 2^n - 1 can be 2^n (1 - (1/2)^n)."""

    def constant_powers(exponents: Exponents) -> Exponents:
        return {
            atom: k
            for atom, k in exponents.items()
            if isinstance(atom, Power) and isinstance(atom.base, fmpq) and atom.base > 0
        }

    def size(exponents: Exponents) -> Scalar:
        result: Scalar = ONE
        for atom, k in exponents.items():
            result *= raised(atom.arguments[0], k)
        return result

    return max((constant_powers(exponents) for _, exponents in ordered_terms(f)), key=size)  # type: ignore[arg-type]


def _grouped(x: RationalFunction) -> Iterator[Expr]:
    """Yield `x` as a sum over its powers and functions, with coefficients in the parameters."""
    special = sorted((a for a in x.atoms if not isinstance(a, Parameter)), key=_order)
    below = collect(denominator(x), special)
    above = collect(numerator(x), special)
    if len(below) > 1 or not 1 < len(above) <= _MOST_TERMS_REGROUPED:
        return
    [(lowered, scale)] = below.items()
    terms = []
    for key in sorted(above, key=lambda key: (key != lowered, key[::-1])):
        term = above[key] / scale * monomial(special, key) / monomial(special, lowered)
        terms.append(term if isinstance(term, fmpq) else _factored(term))
    yield sum_for_reading(terms)
