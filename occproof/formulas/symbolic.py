"""The only bridge to sympy. No string is ever handed to it, for it would execute one."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sympy
from flint import fmpq

from occproof.algebra.long_numbers import sympy_rational
from occproof.errors import InputError, Undecided, shortened
from occproof.formulas.choices import as_choice, conjunction, readable
from occproof.formulas.piecewise import Branch
from occproof.syntax.names import printed
from occproof.syntax.parser import parse
from occproof.syntax.tree import (
    FALSE,
    INFINITY,
    TRUE,
    UNDEFINED,
    Call,
    Expr,
    Name,
    added,
    call,
    compare,
    matrix_of,
    multiplied,
    negated,
)


class Declared(sympy.Symbol):  # type: ignore[misc]
    """A symbol that carries the declaration of its range, such as "(0, 1)"."""

    __slots__ = ("declaration",)

    def __new__(cls, name: str, declaration: str) -> Any:
        kind = "integer" if declaration.startswith("integer") else "real"
        symbol = sympy.Symbol.__xnew__(cls, name, **{kind: True})
        symbol.declaration = declaration
        return symbol

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, object]]:
        return (self.name, self.declaration), {}

    def _hashable_content(self) -> tuple[object, ...]:
        return *super()._hashable_content(), self.declaration

    @property
    def _diff_wrt(self) -> bool:
        """Warn if sympy is about to take another symbol of this name for a constant.

        `Derivative` asks this of its variable, and then answers 0 without asking more. It does not
        pass the expression, so that is read from its frame.
        """
        expr = sys._getframe(1).f_locals.get("expr")
        if isinstance(expr, sympy.Basic) and any(
            x != self and str(x) == self.name for x in expr.free_symbols
        ):
            warnings.warn(
                f"this expression has another symbol named {self.name}, which sympy takes for a "
                f'constant. Write form.diff("{self.name}") on the ClosedForm, or differentiate by '
                f'case.symbols["{self.name}"].',
                stacklevel=_depth_of_caller(),
            )
        return True


def _depth_of_caller() -> int:
    """Return the `stacklevel` of the line that called sympy, which is where a warning belongs."""
    depth = 2
    while sys._getframe(depth).f_globals.get("__name__", "").startswith("sympy."):
        depth += 1
    return depth


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "+": sympy.Add,
    "*": sympy.Mul,
    "^": sympy.Pow,
    "log": sympy.log,
    "exp": sympy.exp,
    "abs": sympy.Abs,
    "floor": sympy.floor,
    "ceil": sympy.ceiling,
    "mod": sympy.Mod,
    "min": sympy.Min,
    "max": sympy.Max,
    "and": sympy.And,
    "or": sympy.Or,
    "not": sympy.Not,
}
_OUTWARD: dict[str, Callable[..., Any]] = {
    **_FUNCTIONS,
    "neg": lambda x: -x,
    "inv": lambda x: 1 / x,
    "sqrt": sympy.sqrt,
    "oo": lambda: sympy.oo,
    "true": lambda: sympy.true,
    "false": lambda: sympy.false,
    "undefined": lambda: sympy.nan,
    "sum": lambda term, *limits: sympy.Sum(term, limits),
    "product": lambda term, *limits: sympy.Product(term, limits),
    "root": lambda polynomial, z, index: sympy.CRootOf(polynomial, z, int(index)),
    "rootsum": lambda term, z, polynomial: sympy.RootSum(polynomial, sympy.Lambda(z, term), z),
}
_CONSTANTS: dict[Any, Expr] = {
    sympy.oo: INFINITY,
    -sympy.oo: negated(INFINITY),
    sympy.E: call("exp", fmpq(1)),
    sympy.true: TRUE,
    sympy.false: FALSE,
    sympy.nan: UNDEFINED,
    sympy.zoo: UNDEFINED,
}


def symbol(name: str, symbols: Mapping[str, Any]) -> Any:
    """Return the user's own symbol for a name, or else one with no assumptions."""
    return symbols[name] if name in symbols else sympy.Symbol(printed(name))


def to_sympy(expr: Expr, symbols: Mapping[str, Any]) -> Any:
    """Return a tree as a sympy expression, in the user's `symbols`, or raise `Undecided`."""
    match expr:
        case fmpq():
            return sympy_rational(expr)
        case Name(name):
            return symbol(name, symbols)
        case Call("compare", parts):
            sides = [to_sympy(side, symbols) for side in parts[::2]]
            relations = [relation.text for relation in parts[1::2] if isinstance(relation, Name)]
            return sympy.And(*map(sympy.Rel, sides, sides[1:], relations))
        case Call(head, args) if head in _OUTWARD:
            return _OUTWARD[head](*(to_sympy(arg, symbols) for arg in args))
    raise Undecided("this value has no form in sympy")


def branches_to_sympy(branches: Sequence[Branch], symbols: Mapping[str, Any]) -> Any:
    """Return a `Piecewise` if it must be one, or a matrix of such. An undefined value is `nan`."""
    if rows := next(filter(None, (x.rows for x in branches)), None):

        def entry(i: int, j: int) -> Any:
            own = [replace(x, value=x.rows[i][j]) if x.rows else x for x in branches]
            return branches_to_sympy(own, symbols)

        return sympy.ImmutableMatrix(len(rows), len(rows[0]), entry)
    pairs = []
    for branch in branches:
        if branch.value is None:
            raise Undecided(branch.reason)
        pairs.append(
            (to_sympy(branch.value, symbols), to_sympy(Call("and", branch.conditions), symbols))
        )
    return sympy.Piecewise(*pairs)


def _signed_sum(term: Expr, index: Expr, first: Expr, last: Expr) -> Expr:
    """Return sympy's `Sum`. Where ours runs backwards it is 0, but sympy's is a negated sum.

    That is Karr's convention: from 3 to 1 is minus the sum from 2 to 2.
    """
    forwards = call("sum", term, index, first, last)
    if last == INFINITY or (isinstance(first, fmpq) and isinstance(last, fmpq) and first <= last):
        return forwards
    before, after = added([first, fmpq(-1)]), added([last, fmpq(1)])
    backwards = negated(call("sum", term, index, after, before))
    return call("if", forwards, compare(last, ">=", before), backwards)


def _name(words: str) -> Name:
    """Return a symbol's name, unless it would be read back as something else, as "p + 1" would."""
    with suppress(InputError):
        match parse(words):
            case Name():
                return Name(words)
            case Call(head) if words.startswith(f"{head}(") and head not in _OUTWARD:
                return Name(words)  # An entry of a function, such as phi(s1).
    raise InputError(f"a symbol cannot be named {shortened(words)!r}. Use a word, such as p_1.")


def from_sympy(x: Any, found: dict[str, Any]) -> Expr:
    """Return the tree of a sympy expression, and add its symbols to `found`."""

    def parts(args: Sequence[Any]) -> list[Expr]:
        return [from_sympy(arg, found) for arg in args]

    if isinstance(x, sympy.MatrixBase):
        return matrix_of(map(parts, x.tolist()))
    if x.is_Rational:
        return fmpq(int(x.p), int(x.q))
    if x.is_Symbol:
        if found.setdefault(x.name, x) != x:
            raise InputError(
                f"two different symbols are named {x.name}. Use one throughout: a case's results "
                f'have case.symbols["{x.name}"].'
            )
        return _name(x.name)
    if x in _CONSTANTS:
        return readable(_CONSTANTS[x])
    if x.is_Float:
        raise InputError(f"{x} is a float inside a formula. Use sympy.Rational, or a string.")
    if x.is_Relational:
        left, right = parts(x.args)
        return compare(left, x.rel_op, right)
    if isinstance(x, sympy.Piecewise):
        return as_choice(
            [
                (from_sympy(value, found), [] if test is sympy.true else parts([test]))
                for value, test in x.args
            ]
        )
    if isinstance(x, sympy.ITE):
        test, chosen, other = parts(x.args)
        return call("if", chosen, test, other)
    if isinstance(x, sympy.And):
        return conjunction(parts(x.args))
    if isinstance(x, sympy.Implies | sympy.Equivalent | sympy.Xor):
        return from_sympy(x.to_nnf(simplify=False), found)
    if isinstance(x, sympy.Sum):
        term = from_sympy(x.function, found)
        for limits in x.limits:  # The innermost comes first.
            term = _signed_sum(term, *parts(limits))
        return term
    if x.is_Mul or (x.is_Pow and x.exp is sympy.S.NegativeOne):
        # sympy has no minus and no quotient, which a reader expects in place of (-1)*p and p^(-1).
        below = [y for y in sympy.Mul.make_args(x) if y.is_Pow and y.exp is sympy.S.NegativeOne]
        above = parts([y for y in sympy.Mul.make_args(x) if y not in below])
        return multiplied([*above, *(call("inv", y) for y in parts([y.base for y in below]))])
    for head, function in _FUNCTIONS.items():
        if x.func is function:
            return call(head, *parts(x.args))
    if isinstance(x, sympy.CRootOf):
        raise InputError(
            "a root of a polynomial cannot be read back. To put it into a closed form, write "
            "form.sympy().subs(result.point)."
        )
    if isinstance(x, sympy.Derivative | sympy.Integral | sympy.Limit | sympy.Product):
        raise InputError(f"sympy's {x.func.__name__} is not supported. Work it out with .doit().")
    raise InputError(f"sympy's {type(x).__name__} is not supported.")
