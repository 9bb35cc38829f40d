"""Shorten long formulas as an author would: collect their terms, and name their parts.

Each step replaces a part by an equal one, or by a letter whose definition is given with it. So
the result is true wherever the formula was. Renderers only have to break its lines.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import and_

from flint import fmpq

from occproof.algebra.collecting import collected
from occproof.syntax.binders import binder_of
from occproof.syntax.names import bound_names, printed, rewritten
from occproof.syntax.sizes import size
from occproof.syntax.tree import (
    MATRIX,
    Call,
    Expr,
    Name,
    Quantity,
    call,
    is_call,
    matrix_of,
    multiplied,
    negated,
    rows_of,
    walk,
)

EULER = Name("#e:Euler's number")
PART = "named part"
"""The key of each letter that is given to a part ends with this."""

_DENOMINATOR, _NUMERATOR, _OTHER = f"#D:lower {PART}", f"#N:upper {PART}", f"#Z:{PART}"
_ARITHMETIC = {"+", "*", "neg", "inv", "^", "exp", "log", "sqrt", "abs", "floor", "ceil", "mod"}
_ARITHMETIC |= {"min", "max", "sum", "product", "rootsum", "root"}
_LONGEST_EXPONENT, _SHORT, _LONG = 16, 6, 18
"""In digits. A short part is named to make a formula fit, and a long one for being repeated."""
_MOST_SHORT_NAMES, _RAMBLING = 6, 22
_UNREADABLE = 4000
"""In digits. No few names would help so long a formula, and the search for them is slow."""


def with_powers_of_e(expr: Expr) -> Expr:
    """Write exp(x) as e^x, if x is short and has no fraction or sign that is set high."""

    def as_power(x: Expr) -> Expr:
        match x:
            case Call("exp", (exponent,)) if exponent == 1:
                return EULER
            case Call("exp", (exponent,)) if size(exponent) <= _LONGEST_EXPONENT:
                if not any(binder_of(y) or y == EULER for y in walk(exponent)):
                    return call("^", EULER, exponent)
            case Call("^", (Call("^", (base, exponent)), fmpq() as k)) if base == EULER:
                if isinstance(exponent, Name):
                    return call("^", EULER, multiplied([k, exponent]))
        return x

    return rewritten(expr, as_power)


def _is_long(expr: Expr, room: float, width: Callable[[Expr], float]) -> bool:
    """Return whether this is a closed form, and is wider than a line."""
    return not any(isinstance(x, Quantity) for x in walk(expr)) and width(expr) > room


def _factors(expr: Expr) -> tuple[Expr, ...]:
    return expr.args if is_call(expr, "*") else (expr,)


def _base(factor: Expr) -> Expr:
    return factor.args[0] if is_call(factor, "^") else factor


def _below(expr: Expr) -> list[Expr]:
    """Return the factors of the denominator of a fraction."""
    if is_call(expr, "neg"):
        return _below(expr.args[0])
    return [y for x in _factors(expr) if is_call(x, "inv") for y in _factors(x.args[0])]


def _times(fraction: Expr, factors: Sequence[Expr]) -> Expr:
    """Multiply a fraction by some factors of its denominator."""
    if is_call(fraction, "neg"):
        return negated(_times(fraction.args[0], factors))
    above = [x for x in _factors(fraction) if not is_call(x, "inv")]
    below = [*(Counter(_below(fraction)) - Counter(factors)).elements()]
    return multiplied([*above, *([call("inv", multiplied(below))] if below else [])])


def _divisors(expr: Expr) -> Iterator[Expr]:
    """Yield the factors of every denominator, without their exponents."""
    for node in walk(expr):
        if is_call(node, "inv"):
            yield from map(_base, _factors(node.args[0]))


def _once_each(formulas: Iterable[Expr]) -> Iterator[Call]:
    """Yield every sum each time it occurs, but what is inside it only the first time."""
    seen, stack = set(), [*formulas][::-1]
    while stack:
        if is_call(node := stack.pop(), "+"):
            yield node
            if node in seen:
                continue
            seen.add(node)
        if isinstance(node, Call):
            stack += reversed(node.args)


def numbering(letters: Collection[Quantity]) -> dict[Quantity, Quantity]:
    """Number the letters that look alike from 1, in this order. A lone one has no number."""
    sizes, so_far = Counter(printed(x.letter) for x in letters), Counter[str]()
    new = {}
    for x in letters:
        so_far[own := printed(x.letter)] += 1
        new[x] = replace(x, lower=fmpq(so_far[own]) if sizes[own] > 1 else None)
    return new


class Shortening:
    """Formulas that are read together, with the definitions of the letters that they were given.

    A part is named only if it is arithmetic in the `constants`, which mean the same all through.
    `room` is the width of a line, by `width`.
    """

    def __init__(
        self,
        formulas: Sequence[Expr],
        constants: Collection[str],
        discount: str | None,
        room: float,
        width: Callable[[Expr], float] = size,
    ) -> None:
        self._room, self._width, self._discount = room, cache(width), discount
        self._constants = {*constants, EULER.text} - {x for f in formulas for x in bound_names(f)}
        self.definitions: dict[Quantity, Expr] = {}
        self._long = [i for i, x in enumerate(formulas) if _is_long(x, room, self._width)]
        once = cache(self._collected)
        self.formulas = [
            rewritten(x, lambda y: once(y) if is_call(y, "+") else y) for x in formulas
        ]
        self._name_long_repeats()
        is_readable = 0 < sum(size(formulas[i]) for i in self._long) <= _UNREADABLE
        for _ in range(_MOST_SHORT_NAMES if is_readable else 0):
            if (part := self._best_repeat()) is None:
                break
            self._name_everywhere({part: _OTHER})
        self.formulas = [*map(self._fitted, self.formulas)]
        done: set[Quantity] = set()
        while pending := [x for x in self.definitions if x not in done]:
            fitted = {x: self._fitted(self.definitions[x]) for x in pending}
            self.definitions |= fitted
            done.update(pending)
        self._number()

    def needed_by(self, formulas: Iterable[Expr]) -> list[Quantity]:
        """Return the letters in some formulas, and then those in their definitions."""
        found: dict[Quantity, None] = {}
        pending = [*formulas]
        for formula in pending:
            for x in walk(formula):
                if isinstance(x, Quantity) and x in self.definitions and x not in found:
                    found[x] = None
                    pending.append(self.definitions[x])
        return [*found]

    def _number(self) -> None:
        """Number the letters in the order of reading."""
        letters = dict.fromkeys(x for formula in self.formulas for x in self.needed_by([formula]))
        new = numbering(letters)

        def numbered(expr: Expr) -> Expr:
            return rewritten(expr, lambda x: new.get(x, x) if isinstance(x, Quantity) else x)

        if new:
            self.formulas = [*map(numbered, self.formulas)]
        self.definitions = {new[x]: numbered(self.definitions[x]) for x in letters}

    def _were_long(self) -> list[Expr]:
        return [*(self.formulas[i] for i in self._long), *self.definitions.values()]

    def _is_closed(self, part: Expr, indices: Collection[str] = ()) -> bool:
        """Return whether a part has one value wherever it stands, given these indices."""
        match part:
            case Name(name):
                return name in self._constants or name in indices
            case Call(head, args) if head in _ARITHMETIC:
                if binder := binder_of(part):
                    inner = {*indices, *binder.clauses[0].indices}
                    ends = [binder.clauses[0].domain] if binder.has_for else args[2:]
                    scope = inner if head in ("root", "rootsum") else indices
                    return self._is_closed(binder.body, inner) and all(
                        self._is_closed(x, scope) for x in ends
                    )
                return all(self._is_closed(x, indices) for x in args)
        return isinstance(part, fmpq) or part in self.definitions

    def _collected(self, part: Expr) -> Expr:
        """If no formula is long, only the long sums are collected."""
        if not self._long and size(part) <= _RAMBLING:
            return part
        names = {x.text for x in walk(part) if isinstance(x, Name)}
        return collected(part, self._discount) if self._is_closed(part, names) else part

    def _letter(self, kind: str, part: Expr) -> Quantity:
        """Return a new letter for `part`, or the one that it has."""
        known = (letter for letter, own in self.definitions.items() if own == part)
        letter = next(known, Quantity(kind, lower=fmpq(len(self.definitions))))
        self.definitions[letter] = part
        return letter

    def _name_everywhere(self, kinds: dict[Call, str]) -> None:
        """Name each sum, wherever it stands alone or among the terms of a longer one."""
        letters: dict[Expr, Quantity] = {}

        def shortened(x: Expr, *, is_definition: bool = False) -> Expr:
            if not isinstance(x, Call):
                return x
            if x in kinds and not is_definition:
                if x not in letters:
                    letters[x] = self._letter(kinds[x], shortened(x, is_definition=True))
                return letters[x]
            args = [*x.args]
            for part in kinds if x.head == "+" else ():
                for sign in (_itself, negated):
                    terms = [*map(sign, part.args)]
                    if (len(terms) < len(args) or sign is negated) and _are_among(terms, args):
                        place = min(map(args.index, terms))
                        for term in terms:
                            args.remove(term)
                        args.insert(place, sign(part))
            if x.head == "+" and len(args) == 1:
                return shortened(args[0])
            return Call(x.head, tuple(map(shortened, args)))

        for letter, own in [*self.definitions.items()]:
            self.definitions[letter] = shortened(own, is_definition=True)
        self.formulas = [*map(shortened, self.formulas)]

    def _name_long_repeats(self) -> None:
        """Name each long sum that recurs, if it is a denominator or a formula is long."""
        divisors = {x for formula in self.formulas for x in _divisors(formula)}
        in_wide = {*_once_each(self._were_long())}
        if not divisors and not in_wide:
            return
        kinds: dict[Call, str] = {
            part: _DENOMINATOR if part in divisors else _OTHER
            for part, times in Counter(_once_each(self.formulas)).items()
            if times > 1 and (part in divisors or part in in_wide)
            if size(part) >= _LONG and self._is_closed(part)
        }
        if kinds:
            self._name_everywhere(kinds)

    def _best_repeat(self) -> Call | None:
        """Return the sum whose name would save the most, of those in formulas that were long."""
        holding: dict[Expr, list[Call]] = {}
        for whole in _once_each([*self.formulas, *self.definitions.values()]):
            for term in set(whole.args):
                holding.setdefault(term, []).append(whole)

        def saving(part: Call) -> float:
            wholes = min((holding[term] for term in part.args), key=len)
            longer = (x for x in wholes if x == part or len(x.args) > len(part.args))
            return (sum(_are_among(part.args, x.args) for x in longer) - 1) * size(part)

        parts = (x for x in dict.fromkeys(_once_each(self._were_long())) if size(x) >= _SHORT)
        # Nobody names 1 - γ p.
        parts = (x for x in parts if x.args[2:] or not any(isinstance(y, fmpq) for y in x.args))
        defined = {*self.definitions.values()}
        savings = {x: saving(x) for x in parts if x not in defined and self._is_closed(x)}
        best = max(savings, key=savings.__getitem__, default=None)
        return best if best is not None and savings[best] >= 2 * _SHORT else None

    def _fitted(self, expr: Expr) -> Expr:
        """Name what is too wide and cannot be broken across lines."""
        if not isinstance(expr, Call) or self._width(expr) <= self._room:
            return expr
        match expr.head, expr.args:
            case "*", factors if any(is_call(x, "inv") for x in factors):
                return self._fraction(expr)
            case "sqrt", (x,) if self._is_closed(x):
                return call("sqrt", self._letter(_OTHER, x))
            case "^", (base, x) if self._width(x) > self._room / 2 and self._is_closed(x):
                return call("^", self._fitted(base), self._letter(_OTHER, x))
            case head, _ if head == MATRIX:
                return self._matrix(rows_of(expr))
        return Call(expr.head, tuple(map(self._fitted, expr.args)))

    def _fraction(self, fraction: Call) -> Expr:
        above = [x for x in fraction.args if not is_call(x, "inv")]
        below = _below(fraction)
        if all(isinstance(x, fmpq) for x in below):  # It is set as 1/2 times the rest.
            return Call("*", tuple(map(self._fitted, fraction.args)))
        over, under = self._product(above, _NUMERATOR), self._product(below, _DENOMINATOR)
        return call("*", *_factors(over), call("inv", under))

    def _product(self, factors: list[Expr], kind: str) -> Expr:
        """Name the widest factors until a product fits. If they are all narrow, name the whole."""
        factors = [self._fitted(x) if is_call(x, "sqrt") else x for x in factors]
        while self._width(whole := multiplied(factors)) > self._room:
            bases = (x for x in map(_base, factors) if isinstance(x, Call) and self._is_closed(x))
            widest = max(bases, key=self._width, default=None)
            if widest is None or self._width(widest) < self._room / 3:
                is_nameable = isinstance(whole, Call) and self._is_closed(whole)
                return self._letter(kind, whole) if is_nameable else whole
            letter = self._letter(kind, widest)
            factors = [
                letter if x == widest
                else call("^", letter, x.args[1]) if is_call(x, "^") and x.args[0] == widest
                else x
                for x in factors
            ]  # fmt: skip
        return whole

    def _matrix(self, rows: list[tuple[Expr, ...]]) -> Expr:
        """Take out the denominator that all entries share, and name the widest until it fits."""
        divisors = [Counter(_below(x)) for row in rows for x in row if x != 0]
        shared = [*reduce(and_, divisors or [Counter[Expr]()]).elements()]
        front = [call("inv", self._product(shared, _DENOMINATOR))] if shared else []
        rows = [tuple(_times(x, shared) if x != 0 else x for x in row) for row in rows]
        entries = dict.fromkeys(x for row in rows for x in row if size(x) >= _SHORT)
        for entry in sorted(filter(self._is_closed, entries), key=self._width, reverse=True):
            if self._width(matrix_of(rows)) > self._room:
                letter = self._letter(_OTHER, entry)
                rows = [tuple(letter if x == entry else x for x in row) for row in rows]
        return multiplied([*front, matrix_of(rows)])


def _itself(expr: Expr) -> Expr:
    return expr


def _are_among(some: Sequence[Expr], terms: Sequence[Expr]) -> bool:
    """Return whether each of `some` is one of `terms`, as many times over."""
    return some[0] in terms and Counter(some) <= Counter(terms)
