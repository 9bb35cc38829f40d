"""`ClosedForm`, the answer to `Case.eval`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from math import inf
from typing import Any

from occproof.algebra.scalar import ZERO, Value
from occproof.api.data import (
    Formula,
    Symbols,
    declarations,
    is_sympy,
    name_of,
    plain,
    python_wording,
)
from occproof.api.functions import Function, Operation
from occproof.api.workers import perform
from occproof.claims.evaluator import ClaimEvaluator
from occproof.decide.piece import Piece
from occproof.errors import InputError, Undecided
from occproof.explain.naming import discount_name, taken_names
from occproof.explain.plans import is_optimum, policy_in_words
from occproof.explain.short_forms import Lettering
from occproof.explain.values import peak_in_words
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.parameters import expression, read_region
from occproof.formulas import extended
from occproof.formulas.checker import is_arithmetic
from occproof.formulas.choices import as_choice
from occproof.formulas.piecewise import Branch, piecewise, with_fresh_names
from occproof.formulas.region import Region
from occproof.model.problem import Problem
from occproof.model.spelling import Spellings, names_of_symbols
from occproof.render import terminal
from occproof.render.page import NOTEBOOK, Page, length, on_page
from occproof.render.symbols import spelling
from occproof.render.tex_forms import BESIDE_A_NAME, form_latex
from occproof.syntax.notation import text
from occproof.syntax.tree import FALSE, TRUE, UNDEFINED, Call, Expr, names_within


def _add(_: Piece, x: Value, y: Value) -> Value:
    return extended.add(x, y)


def _subtract(_: Piece, x: Value, y: Value) -> Value:
    return extended.add(x, -y)


def _reflected(operation: Operation) -> Operation:
    return lambda piece, x, y: operation(piece, y, x)


class ClosedForm(Formula):
    """The value of an expression over a region, piecewise where it must be.

    Arithmetic, `subs` and `diff` know a parameter by its name, whichever symbol stands for it.
    """

    def __init__(
        self,
        branches: Sequence[Branch],
        region: Region,
        symbols: Symbols,
        spellings: Spellings,
        settings: Sequence[Expr] = (),
        lettering: Lettering | None = None,
    ) -> None:
        taken = [*symbols, *region.names, *names_of_symbols(spellings)]
        self._branches = with_fresh_names(branches, taken)
        usual = lettering or Lettering(frozenset(), None)
        self._lettering = usual._replace(taken=usual.taken.union(taken))
        self._region, self._settings = region, settings
        self._symbols, self._spellings = symbols, spellings
        self.complete: bool = all(branch.value is not None for branch in self._branches)
        """Whether a value, or that there is none, was found on every part of the region."""

    @cached_property
    def _function(self) -> Function:
        return Function.of(self._region, self._settings, self._branches)

    def sympy(self) -> Any:
        """Return a sympy expression, with `nan` where undefined, or raise `Undecided`."""
        from occproof.formulas.symbolic import branches_to_sympy

        return branches_to_sympy(self._branches, self._symbols)

    _sympy_ = sympy

    def _as_input(self, symbols: dict[str, Any], known: Collection[str]) -> Expr:
        choices = []
        for branch in self._function.branches:
            if branch.value is None:
                raise Undecided(branch.reason)
            entries = [x for row in branch.rows for x in row] or [branch.value]
            if not all(x == UNDEFINED or is_arithmetic(x) for x in (*entries, *branch.conditions)):
                raise InputError(
                    "a closed form with a product or with roots of a polynomial cannot be read "
                    "back. Write the expression that it came from, as a string."
                )
            choices.append((branch.value, branch.conditions))
        domain = self._function.conditions_on({*known, *names_within(choices)})
        tree = as_choice([(as_choice(choices), domain)])
        for name in declarations(self._symbols).keys() & names_within(tree) - {*symbols}:
            symbols[name] = self._symbols[name]
        return tree

    def subs(self, /, *pairs: Any, **values: object) -> ClosedForm:
        """Replace parameters, all at once: `subs(p, 1)`, `subs({p: 1 - q})` or `subs(p="1/2")`."""
        try:
            given = dict([pairs]) if len(pairs) == 2 else dict(*pairs)
        except (TypeError, ValueError):
            raise InputError("write subs(p, value), subs({p: value}) or subs(p=value).") from None
        named = {name_of(key): x for key, x in given.items()} | values
        if len(named) < len(given) + len(values):
            raise InputError("a parameter is given two values.")
        symbols: dict[str, Any] = {}
        trees = {name: _tree(x, symbols, self, name) for name, x in named.items()}
        with python_wording(symbols):
            return self._like(self._widened(symbols).at(trees), symbols)

    def diff(self, *parameters: object) -> ClosedForm:
        """Differentiate by each parameter in turn. It is undefined at a kink or a jump.

        As in sympy, `diff(p, 2)` is `diff(p, p)`. At the region's edge, it is one-sided.
        """
        names: list[str] = []
        for x in parameters:
            if isinstance(x, int) and x >= 1 and names:
                names += [names[-1]] * (x - 1)
            else:
                names.append(name_of(x))
        if not names:
            raise InputError('name the parameter, as in diff("gamma").')
        function = self._function
        for name in names:
            function = function.derivative(name)
        return self._like(function, {})

    def _widened(self, symbols: Symbols) -> Function:
        """Return the function with a parameter for each new symbol that carries its range."""
        old = self._function.parameters
        new = {name: x for name, x in declarations(symbols).items() if name not in old}
        return self._function.widened(read_region(new, [], Diagnostics()))

    def _like(self, function: Function, symbols: Symbols) -> ClosedForm:
        """Return a result, in which each parameter of this form keeps its symbol."""
        new = {name: x for name, x in symbols.items() if name not in self._function.parameters}
        symbols = {**self._symbols, **new}
        return ClosedForm(
            function.branches, function.region, symbols, self._spellings, (), self._lettering
        )

    def _operand(self, operand: object) -> tuple[Function, Symbols]:
        """Return a number, a formula or a form as a function, with the symbols that it brings."""
        if isinstance(operand, ClosedForm):
            other = operand._function
            symbols = {name: x for name, x in operand._symbols.items() if name in other.parameters}
        else:
            symbols = {}
            tree = _tree(operand, symbols, self, "the operand")
            with python_wording(symbols):
                other = self._widened(symbols).formula(tree)
        return other, symbols

    def _combined(self, operand: object, operation: Operation) -> ClosedForm:
        other, symbols = self._operand(operand)
        return self._like(self._function.combined(other, operation), symbols)

    def __eq__(self, other: object) -> bool:
        """Return whether the values agree all over this form's region, or raise `Undecided`."""
        if other is self:
            return True
        if isinstance(other, bool):
            return all(branch.value == (TRUE if other else FALSE) for branch in self._branches)
        try:
            return self._function.agrees_with(self._operand(other)[0])
        except InputError:
            return NotImplemented

    # Equal forms may have different regions and symbols, so no cache may take one for the other.
    __hash__ = Formula.__hash__

    def __bool__(self) -> bool:
        """A statement must have one truth value everywhere. A number is false if it is 0."""
        values = {branch.value for branch in self._branches}
        if values in ({TRUE}, {FALSE}, {ZERO}):
            return TRUE in values
        if values & {TRUE, FALSE, None} or values == {UNDEFINED}:
            raise TypeError(
                "this closed form is not known to be true everywhere, or false everywhere. For a "
                "verdict, write case.check(claim)."
            )
        return True

    def _ordered(self, other: object) -> Any:
        """Leave a comparison with a sympy expression to sympy, and say how to write any other."""
        if is_sympy(other):
            return NotImplemented
        raise TypeError(
            "closed forms have no order. For a verdict, write "
            "case.check(sympy.Le(form, 1, evaluate=False)), or Lt, Ge or Gt."
        )

    __lt__ = __le__ = __gt__ = __ge__ = _ordered

    def __float__(self) -> float:
        if (value := self.sympy()).free_symbols:
            raise TypeError("this closed form depends on parameters. Set each with form.subs.")
        return float(value)

    def __add__(self, other: object) -> ClosedForm:
        return self._combined(other, _add)

    def __sub__(self, other: object) -> ClosedForm:
        return self._combined(other, _subtract)

    def __mul__(self, other: object) -> ClosedForm:
        return self._combined(other, extended.multiply)

    def __truediv__(self, other: object) -> ClosedForm:
        return self._combined(other, extended.divide)

    def __pow__(self, other: object) -> ClosedForm:
        return self._combined(other, extended.power)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: object) -> ClosedForm:
        return self._combined(other, _reflected(_subtract))

    def __rtruediv__(self, other: object) -> ClosedForm:
        return self._combined(other, _reflected(extended.divide))

    def __rpow__(self, other: object) -> ClosedForm:
        # Python may turn the Fraction in `Fraction(1, 3) ** form` into a float before this call.
        if isinstance(other, float) and float(f"{other:.12g}") != other:
            raise InputError(
                f'the base {other} may be a rounded fraction. Write it as in "1/3" ** form.'
            )
        return self._combined(other, _reflected(extended.power))

    def __neg__(self) -> ClosedForm:
        return 0 - self

    def __abs__(self) -> ClosedForm:
        return self._combined(0, lambda piece, x, _: extended.absolute(piece, x))

    def latex(self, *, width: str | None = None) -> str:
        """Return a formula for math mode, no wider than `width`, such as "8cm".

        A long one is broken into rows, and ends with the definitions of its parts.
        """
        return self._typeset(Page(BESIDE_A_NAME if width is None else length(width)))

    def _latex(self, _printer: object) -> str:
        """The hook by which `sympy.latex` prints it. It may be a part, so it is one row."""
        return self._typeset(Page(inf, is_mathjax=True))

    def _mathjax(self) -> str:
        return self._typeset(NOTEBOOK)

    def _typeset(self, page: Page) -> str:
        with spelling(self._spellings), on_page(page):
            return form_latex(self._branches, self._lettering, page.width)

    def as_json(self) -> list[dict[str, object]]:
        """Return the list `branches` of `occproof eval --json`."""
        return [
            {
                "conditions": [*map(text, branch.conditions)],
                "value": None if branch.value is None else text(branch.value),
                "reason": branch.reason,
            }
            for branch in self._branches
        ]

    def __str__(self) -> str:
        return terminal.branches_text(self._branches)

    __repr__ = __str__

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._mathjax()}$"


def _tree(value: object, symbols: dict[str, Any], form: ClosedForm, place: str) -> Expr:
    """Read a number or a formula that is to go into `form`."""
    try:
        return expression(plain(value, symbols, known=form._function.parameters))
    except InputError as error:
        raise error.at(place) from None


def _branches(problem: Problem, tree: Expr) -> list[Branch]:
    is_peak = isinstance(tree, Call) and tree.head in ("sup", "inf")
    explain = policy_in_words if is_optimum(tree) else peak_in_words if is_peak else None
    return piecewise(
        problem.region,
        lambda piece: ClaimEvaluator(piece, problem).either(tree),
        partial(explain, problem, tree) if explain else None,
    )


def closed_form(
    problem: Problem, tree: Expr, symbols: Symbols, timeout: float | None = None
) -> ClosedForm:
    """Evaluate a checked expression. Past `timeout`, the form is one undecided branch."""
    [found] = perform(_branches, [problem], [(0, tree)], timeout, 1)
    if isinstance(found, InputError):
        raise found
    branches = [Branch((), None, str(found))] if isinstance(found, Undecided) else found
    lettering = Lettering(frozenset(taken_names(problem)), discount_name(problem))
    return ClosedForm(
        branches, problem.region, symbols, problem.spellings, problem.settings, lettering
    )
