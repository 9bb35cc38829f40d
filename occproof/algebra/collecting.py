"""Rewrite a sum by rising powers of one parameter: a + γ b + γ² c."""

from collections import Counter

from flint import fmpq

from occproof.algebra.atoms import Parameter
from occproof.algebra.present import ordered_terms, sum_for_reading
from occproof.algebra.scalar import (
    Atom,
    RationalFunction,
    Scalar,
    as_atom,
    coefficients,
    factored,
    product,
    raised,
    total,
    variable,
)
from occproof.syntax.names import bound_names
from occproof.syntax.notation import is_negative
from occproof.syntax.sizes import size
from occproof.syntax.tree import Call, Expr, Name, call, is_call, multiplied, negated, walk

_MOST_TERMS = 600
_WORTH = 1.35
"""Powers of the discount are worth a sum that is this much longer."""


class _Polynomials:
    """Reads trees as polynomials, in which every other form is a variable, and writes them back."""

    def __init__(self) -> None:
        self.leaves: dict[Expr, Atom] = {}
        self._trees: dict[Atom, Expr] = {}

    def read(self, expr: Expr) -> Scalar:
        match expr:
            case fmpq():
                return expr
            case Call("+", terms):
                return total(map(self.read, terms))
            case Call("*", factors):
                return product(map(self.read, factors))
            case Call("neg", (x,)):
                return -self.read(x)
            case Call("inv", (fmpq() as x,)) if x:
                return 1 / x
            case Call("^", (base, fmpq() as k)) if _is_small_count(k):
                return raised(self.read(base), int(k))
        if expr not in self.leaves:
            # Terms are ordered by these names: parameters first, and the rest as they came.
            name = expr.text if isinstance(expr, Name) else f"\U0010ffff{len(self.leaves):04}"
            self.leaves[expr] = Parameter(name)
            self._trees[Parameter(name)] = expr
        return variable(self.leaves[expr])

    def _power(self, atom: Atom, k: int) -> Expr:
        return _power(self._trees[atom], k)

    def by_powers(self, x: Scalar, atom: Atom) -> Expr:

        terms = [
            self._factored(c, [self._power(atom, k)] if k else [])
            for k, c in enumerate(coefficients(x, atom))
            if c != 0
        ]
        return _sum(terms)

    def _factored(self, x: Scalar, front: list[Expr]) -> Expr:
        constant, factors = factored(x)
        letters = sorted((atom.name, k) for f, k in factors if (atom := _parameter(f)))
        sums = []
        for factor, k in factors:
            if not as_atom(factor):
                sign = -1 if ordered_terms(factor)[0][0] < 0 else 1
                constant *= sign**k
                sums.append(_power(self.shortest(sign * factor), k))
        powers = [self._power(Parameter(name), k) for name, k in letters]
        rest = sorted([*powers, *sorted(sums, key=size)], key=lambda x: bool(bound_names(x)))
        return multiplied([constant, *front, *rest])

    def shortest(self, x: Scalar) -> Expr:
        """Write a polynomial term by term, or by powers of its commonest variable."""
        if not isinstance(x, RationalFunction):
            return x
        terms = ordered_terms(x)
        each = [multiplied([c, *(self._power(*own) for own in ks.items())]) for c, ks in terms]
        plain = _led_by_a_plus(_sum(each))
        [(commonest, times)] = Counter(atom for _, ks in terms for atom in ks).most_common(1)
        if times == 1 or len(x.atoms) == 1:
            return plain
        return min(plain, _led_by_a_plus(self.by_powers(x, commonest)), key=size)


def _parameter(x: Scalar) -> Parameter | None:
    return atom if isinstance(atom := as_atom(x), Parameter) else None


def _is_small_count(k: fmpq) -> bool:
    return k.q == 1 and 0 < k <= _MOST_TERMS


def _power(base: Expr, k: int) -> Expr:
    return base if k == 1 else call("^", base, fmpq(k))


def _sum(terms: list[Expr]) -> Expr:
    """Add, flat. A first term -(a - b) is opened, as b - a."""
    first, *rest = terms
    if is_call(first, "neg") and is_call(first.args[0], "+"):
        opened = sorted(map(negated, first.args[0].args), key=is_negative)
    else:
        opened = [*first.args] if is_call(first, "+") else [first]
    return Call("+", (*opened, *rest)) if rest or opened[1:] else opened[0]


def _led_by_a_plus(expr: Expr) -> Expr:
    return sum_for_reading(expr.args) if is_call(expr, "+") else expr


def _most_terms(expr: Expr) -> int:
    """Bound the number of terms that `expr` has once it is multiplied out."""
    match expr:
        case Call("+" | "neg", terms):
            return sum(map(_most_terms, terms))
        case Call("*", factors):
            count = 1
            for factor in factors:
                count = min(count * _most_terms(factor), _MOST_TERMS + 1)
            return count
        case Call("^", (base, fmpq() as k)) if _is_small_count(k):
            return int(min(_most_terms(base) ** int(k), _MOST_TERMS + 1))
    return 1


def _is_polynomial(leaf: Expr) -> bool:
    """A quotient is no factor by itself, and infinity does not obey the laws of a ring."""
    return not is_call(leaf, "inv") and not any(is_call(x, "oo") for x in walk(leaf))


def collected(terms: Expr, discount: str | None) -> Expr:
    """Return an equal sum, by powers of `discount`; or else a shorter one, if one is found.

    >>> from occproof.syntax.notation import text
    >>> from occproof.syntax.parser import parse
    >>> text(collected(parse("1 - g - g*p + g^2*p - g^2*p*q"), "g"))
    '1 - g*(1 + p) + g^2*p*(1 - q)'
    """
    if _most_terms(terms) > _MOST_TERMS:
        return terms
    ring = _Polynomials()
    x = ring.read(terms)
    # If a form such as log(p) cancelled, the new sum would have a value where the old has none.
    atoms = x.atoms if isinstance(x, RationalFunction) else ()
    if len(atoms) < max(2, len(ring.leaves)) or not all(map(_is_polynomial, ring.leaves)):
        return terms
    if discount and (atom := ring.leaves.get(Name(discount))):
        by_powers = ring.by_powers(x, atom)
        if size(by_powers) <= _WORTH * size(terms):
            return by_powers
    return min(terms, ring.shortest(x), key=size)
