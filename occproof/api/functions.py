"""Closed forms as functions of their parameters: arithmetic, substitution and derivatives.

No formula is rewritten as text. Each operation is evaluated on pieces of the region, as a claim is,
so that its result has the branches, kinks and undefined points that it must have.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import Sign
from occproof.algebra.scalar import Value
from occproof.api.printed import PrintedEvaluator
from occproof.claims.calculus import Varying, partial
from occproof.decide.piece import Piece
from occproof.errors import (
    InputError,
    Undecided,
    Undefined,
    shortened,
    singular_if_undefined,
    unknown,
)
from occproof.formulas import extended
from occproof.formulas.checker import Checker
from occproof.formulas.piecewise import Branch, Rows, piecewise
from occproof.formulas.region import Region, survey, where
from occproof.syntax.binders import substituted
from occproof.syntax.notation import text
from occproof.syntax.tree import (
    FALSE,
    INFINITY,
    TRUE,
    UNDEFINED,
    Call,
    Expr,
    Name,
    call,
    compare,
    names_in,
    names_within,
    negated,
)

Operation = Callable[[Piece, Value, Value], Value]


@dataclass(frozen=True)
class Function:
    """Disjoint branches that cover a region. Outside the region they say nothing."""

    region: Region
    """Its constants are the names that were set. No condition and no branch uses them."""
    branches: tuple[Branch, ...]

    @classmethod
    def of(cls, region: Region, settings: Sequence[Expr], branches: Sequence[Branch]) -> Function:
        """Return a case's result. A parameter that one of `settings` sets becomes a constant."""
        found = cls(Region(region.parameters, region.conditions), tuple(branches))
        for name in dict(region.constants):
            found = found._with_constant(name, _written_out(Name(name), dict(region.constants)))
        for setting in settings:
            assert isinstance(setting, Call)
            name = text(setting.args[0])
            value = substituted(setting.args[2], dict(found.region.constants))
            if name in found.parameters and name not in names_in(value):
                found = found._with_constant(name, value)
        return found

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for parameter in self.region.parameters}

    def _with_constant(self, name: str, value: Expr) -> Function:
        """Return the function on the part of its region where `name` is `value`."""
        values, region = {name: value}, self.region
        conditions = (*region.conditions, *self._requirements(values))
        constants = [(other, substituted(x, values)) for other, x in region.constants]
        return Function(
            Region(
                tuple(parameter for parameter in region.parameters if parameter.name != name),
                tuple(substituted(condition, values) for condition in conditions),
                (*constants, (name, value)),
            ),
            self._branches_at(values),
        )

    def _requirements(self, names: Iterable[str]) -> list[Expr]:
        """Return what parameters are, unsaid by the region's conditions: finite, or integers."""
        found: list[Expr] = []
        for name in filter(self.parameters.__contains__, names):
            x, less = Name(name), Name("<")
            found.append(call("compare", negated(INFINITY), less, x, less, INFINITY))
            if self.parameters[name].integer:
                found.append(compare(call("floor", x), "==", x))
        return found

    def _branches_at(self, values: Mapping[str, Expr]) -> tuple[Branch, ...]:
        return tuple(
            replace(
                branch,
                conditions=tuple(substituted(x, values) for x in branch.conditions),
                value=None if branch.value is None else substituted(branch.value, values),
            )
            for branch in self.branches
        )

    def _value(self, piece: Piece, names: Mapping[str, Parameter]) -> Value | bool | Rows:
        """Return the value on a piece. Raises `Split`, `Undefined` or `Undecided`."""
        for branch in self.branches:
            if not _all_hold(branch.conditions, piece, names):
                continue
            if branch.value is None:
                raise Undecided(branch.reason)
            if branch.value == UNDEFINED:
                raise Undefined(branch.reason)
            if branch.value in (TRUE, FALSE):
                return branch.value == TRUE
            # The formula has a value all over its branch: if it fails there, that is our failure.
            with singular_if_undefined():
                values = PrintedEvaluator(piece, names)
                rows = tuple(tuple(map(values.finite, row)) for row in branch.rows)
                return rows or values.number(branch.value)
        raise Undecided("no branch of the closed form was found to hold here")

    def _number(self, piece: Piece, names: Mapping[str, Parameter]) -> Value:
        value = self._value(piece, names)
        assert not isinstance(value, bool | tuple)
        return value

    def _refuse_matrix(self) -> None:
        if any(branch.rows for branch in self.branches):
            raise TypeError(
                "this closed form is a matrix. Work on form.sympy(), or write the whole expression "
                "in case.eval or case.check."
            )

    def _require_number(self) -> None:
        self._refuse_matrix()
        if any(branch.value in (TRUE, FALSE) for branch in self.branches):
            raise InputError("this closed form is true or false, where a number is needed.")

    def _parameter(self, name: str) -> Parameter:
        if name in self.parameters:
            return self.parameters[name]
        if name in (constants := dict(self.region.constants)):
            raise InputError(
                f"{name} was set to {shortened(text(constants[name]))}, so this closed form no "
                f"longer varies with it. Call subs({name}=…) or given({name}=…) last."
            )
        raise InputError(unknown("parameter", name, self.parameters))

    def formula(self, expr: Expr) -> Function:
        """Return a user's formula in these parameters, as a function on this region."""
        for name in names_in(expr) & dict(self.region.constants).keys():
            self._parameter(name)
        region, checked = self.region, Checker(self.parameters).number(expr)
        return _found(region, (), lambda piece: region.evaluator(piece).number(checked))

    def widened(self, other: Region) -> Function:
        """Return the same function, with those parameters of `other` that it does not have."""
        own = self.parameters
        for parameter in other.parameters:
            if own.get(parameter.name, parameter).integer != parameter.integer:
                raise InputError(
                    f"{parameter.name} is an integer on one side, and real on the other."
                )
        new = {x.name: x for x in other.parameters if x.name not in own}
        # A condition that also binds an old parameter would shrink its range, and not be seen.
        ranges = [x for x in other.conditions if names_in(x).isdisjoint(own)]
        region = Region(
            (*own.values(), *new.values()),
            (*self.region.conditions, *ranges),
            tuple((name, x) for name, x in self.region.constants if name not in new),
        )
        return replace(self, region=region)

    def combined(self, other: Function, operation: Operation) -> Function:
        """Return `operation(self, other)` on this region. It is undefined outside the other's."""
        self._require_number()
        other._require_number()
        whole = self.widened(other.region)
        names = whole.parameters
        return _found(
            whole.region,
            [x for x in other.region.conditions if x not in whole.region.conditions],
            lambda piece: operation(piece, self._number(piece, names), other._number(piece, names)),
        )

    def agrees_with(self, other: Function) -> bool:
        """Return whether all over this region, both have one value or none. May be `Undecided`."""
        self._refuse_matrix()
        other._refuse_matrix()
        whole = self.widened(other.region)
        names = whole.parameters

        def outcome(function: Function, piece: Piece) -> Value | bool | None:
            with suppress(Undefined):
                if _all_hold(function.region.conditions, piece, names):
                    value = function._value(piece, names)
                    assert not isinstance(value, tuple)
                    return value
            return None

        def agree(piece: Piece) -> bool:
            x, y = outcome(self, piece), outcome(other, piece)
            if x is None or y is None or isinstance(x, bool) or isinstance(y, bool):
                return x is y
            return extended.related(piece, x, Sign.ZERO, y)

        found = survey(whole.region, agree)
        if not found.holds and not found.false_at:
            raise Undecided("it is not known whether these closed forms are equal")
        return found.holds

    def at(self, values: Mapping[str, Expr]) -> Function:
        """Replace parameters, all at once. It is undefined where the values leave the region."""
        constants = dict(self.region.constants)
        for name, value in values.items():
            if name not in constants:
                self._parameter(name)
            for used in names_in(value) & constants.keys():
                self._parameter(used)
        checked = {name: Checker(self.parameters).number(x) for name, x in values.items()}
        moved = {name: x for name, x in checked.items() if name not in constants}
        # A name that was set, as a witness may have one, can be given only the value that it has.
        repeated = [
            compare(substituted(constants[name], moved), "==", x)
            for name, x in checked.items()
            if name in constants
        ]
        conditions = (*self.region.conditions, *self._requirements(moved))
        needed = [*(substituted(x, moved) for x in conditions), *repeated]
        gone = moved.keys() - names_within(checked)
        if names_within(checked) & self.parameters.keys():
            kept = [x for x in self.region.conditions if not names_in(x) & gone]
            constants = {}
        else:  # Numbers narrow the ranges of the other parameters, as in `Case.given`.
            kept = needed
            constants = {name: substituted(x, moved) for name, x in constants.items()}
        region = Region(
            tuple(x for x in self.region.parameters if x.name not in gone),
            tuple(kept),
            (*constants.items(), *((name, x) for name, x in moved.items() if name in gone)),
        )
        inner = Function(region, self._branches_at(moved))
        try:
            return _found(
                region,
                [x for x in needed if x not in kept],
                lambda piece: inner._value(piece, inner.parameters),
            )
        except InputError:
            settings = ", ".join(f"{name} = {shortened(text(x))}" for name, x in values.items())
            raise InputError(
                f"{settings} lies outside the region: {self._ranges(values)}."
            ) from None

    def _ranges(self, names: Collection[str]) -> str:
        """Return in words what the region asks of these names."""
        words = [text(x) for x in self.region.conditions if names_in(x).intersection(names)]
        words += [f"{name} = {text(x)}" for name, x in self.region.constants if name in names]
        words += [
            f"{name} is {'an integer' if parameter.integer else 'real'}"
            for name, parameter in self.parameters.items()
            if name in names
        ]
        return shortened(", ".join(words), 200)

    def derivative(self, name: str) -> Function:
        """Return the partial derivative: one-sided at the region's edge, undefined at a kink."""
        self._require_number()
        by, names = self._parameter(name), self.parameters
        if by.integer:
            raise InputError(
                f"{name} is an integer, so there is no derivative by it. For a difference, write "
                f'form.subs({name}="{name} + 1") - form.'
            )

        def value(piece: Piece, moved: Sequence[Parameter]) -> Value:
            return self._number(piece, {**names, name: moved[0]})

        def counts(piece: Piece, moved: Sequence[Parameter]) -> bool:
            return _all_hold(self.region.conditions, piece, {**names, name: moved[0]})

        return _found(self.region, (), lambda piece: partial(Varying(piece, [by], value, counts)))

    def conditions_on(self, names: Collection[str]) -> list[Expr]:
        """Return the region's conditions on these names, and on all that those bring in."""
        linked = self.parameters.keys() & set(names)
        found = [x for x in self.region.conditions if names_in(x) & linked]
        more = self.parameters.keys() & names_within(found)
        return found if more <= linked else self.conditions_on(linked | more)


def _written_out(expr: Expr, constants: Mapping[str, Expr]) -> Expr:
    used = names_in(expr) & constants.keys()
    return substituted(expr, {name: _written_out(constants[name], constants) for name in used})


def _all_hold(conditions: Iterable[Expr], piece: Piece, names: Mapping[str, Parameter]) -> bool:
    """Return whether each condition is defined and true on the piece."""
    try:
        return all(PrintedEvaluator(piece, names).truth(x) for x in conditions)
    except Undefined:
        return False


def _found(
    region: Region, domain: Sequence[Expr], engine: Callable[[Piece], Value | bool | Rows]
) -> Function:
    """Return the function that is `engine` where `domain` holds, and undefined elsewhere."""
    names = {parameter.name: parameter for parameter in region.parameters}

    def is_inside(piece: Piece) -> bool:
        return _all_hold(domain, piece, names)

    def value(piece: Piece) -> Value | bool | Rows:
        if not is_inside(piece):
            raise Undefined("it is outside the region of a closed form")
        return engine(piece)

    if not where(region.pieces, is_inside):
        raise InputError("the regions of these closed forms have no point in common.")
    return Function(region, tuple(piecewise(region, value)))
