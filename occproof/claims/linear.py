"""Read an expression in a bound policy as cases, in each of which it is linear in some criteria.

`max`, `abs`, `if` and `or` each make several cases. They may overlap, and together they hold just
the policies for which the expression is defined.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from occproof import limits
from occproof.algebra.interval import RELATIONS, Sign, Signs
from occproof.algebra.scalar import ONE, ZERO, Infinite, Scalar, Value
from occproof.backends.finite.analysis import Analysis
from occproof.claims.binders import members_of
from occproof.claims.criteria import CRITERIA, NotLinear
from occproof.control.criteria import Constraint, Linear
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undefined
from occproof.syntax.binders import substituted
from occproof.syntax.tree import INFINITY, Call, Expr, Name, call, is_call, names_in, negated

T = TypeVar("T")
Result = TypeVar("Result", covariant=True)

_FINITE: dict[tuple[str, Expr], int] = {
    **dict.fromkeys([("<", INFINITY), ("!=", INFINITY)], -1),
    **dict.fromkeys([(">", negated(INFINITY)), ("!=", negated(INFINITY))], 1),
}
"""The comparisons which say that a number, times this sign, is above -oo."""


class Claims(Protocol):
    """What is needed of the evaluator of claims, for the parts that do not hold the policy."""

    piece: Piece

    def number(self, expr: Expr) -> Value: ...

    def truth(self, expr: Expr) -> bool: ...

    def within(self, variant: Expr) -> Self: ...

    def arguments(self, term: Call) -> tuple[Analysis, list[Any]]: ...


class Case(NamedTuple, Generic[Result]):
    constraints: tuple[Constraint, ...]
    result: Result


Number = Case[Linear | Infinite]
Conditions = tuple[Constraint, ...]


def _listed(cases: Iterable[T]) -> list[T]:
    found = [*islice(cases, limits.LINEAR_CASES + 1)]
    if len(found) > limits.LINEAR_CASES:
        raise TooLarge(f"an optimum falls into more than the limit of {limits.LINEAR_CASES} cases")
    return found


def _both(*alternatives: Sequence[Conditions]) -> list[Conditions]:
    return _listed(tuple(x for own in chosen for x in own) for chosen in product(*alternatives))


def _finite(x: Linear | Infinite) -> Linear:
    if isinstance(x, Infinite):
        raise NotLinear
    return x


@dataclass(frozen=True)
class LinearReader:
    """Any method may raise `NotLinear`."""

    claims: Claims
    policy: str

    def _holds_policy(self, expr: Expr) -> bool:
        """An inner binder may hide it."""
        return self.policy in names_in(expr) and substituted(expr, {self.policy: ZERO}) != expr

    def _within(self, variant: Expr) -> LinearReader:
        return replace(self, claims=self.claims.within(variant))

    def number(self, expr: Expr) -> list[Number]:
        try:
            if self._holds_policy(expr):
                assert isinstance(expr, Call)
                return _listed(self._applied(expr))
            x = self.claims.number(expr)
        except Undefined:
            return []
        return [Case((), x if isinstance(x, Infinite) else Linear(x))]

    def _operands(self, exprs: Iterable[Expr]) -> Iterator[Case[list[Linear]]]:
        for cases in product(*map(self.number, exprs)):
            constraints = tuple(x for case in cases for x in case.constraints)
            yield Case(constraints, [_finite(case.result) for case in cases])

    def _applied(self, expr: Call) -> Iterator[Number]:
        match expr:
            case Call("@", (inner, variant)):
                yield from self._within(variant).number(inner)
            case Call("if", (chosen, test, other)):
                for is_true, branch in ((True, chosen), (False, other)):
                    for before in self.conditions(test, is_true):
                        yield from (Case((*before, *c), x) for c, x in self.number(branch))
            case Call("+", terms):
                yield from (Case(c, Linear.sum(xs)) for c, xs in self._operands(terms))
            case Call("neg", (x,)):
                yield from (Case(c, own.times(-ONE)) for c, [own] in self._operands([x]))
            case Call("*", factors):
                bases = (x.args[0] if is_call(x, "inv") else x for x in factors)
                for constraints, values in self._operands(bases):
                    if (own := self._product(factors, values)) is not None:
                        yield Case(constraints, own)
            case Call("abs", (x,)):
                for constraints, [own] in self._operands([x]):
                    for side in (own, own.times(-ONE)):
                        yield from (Case((*constraints, *c), side) for c in self._signed(side))
            case Call("max" | "min" as head, members):
                yield from self._extremum(members, ONE if head == "max" else -ONE)
            case Call("max of" | "min of" as head):
                yield from self._applied(Call(head.removesuffix(" of"), self._members(expr)))
            case Call(head, args) if head in CRITERIA:
                policy, *others = sorted(args, key=lambda x: not self._holds_policy(x))
                while is_call(policy, "@"):
                    policy = policy.args[0]
                if not isinstance(policy, Name) or any(map(self._holds_policy, others)):
                    raise NotLinear
                analysis, values = self.claims.arguments(expr)
                yield Case((), CRITERIA[head](analysis, *values))
            case _:
                raise NotLinear

    def _members(self, expr: Call) -> tuple[Expr, ...]:
        members = members_of(expr)
        if any(self._holds_policy(member.test) for member in members):
            raise NotLinear
        return tuple(member.body for member in members if self.claims.truth(member.test))

    def _product(self, factors: Sequence[Expr], values: Sequence[Linear]) -> Linear | None:
        """Return None if it divides by 0."""
        result = Linear(ONE)
        for factor, x in zip(factors, values, strict=True):
            if x.weights and (result.weights or is_call(factor, "inv")):
                raise NotLinear
            if not is_call(factor, "inv"):
                result = x.times(result.constant) if x.weights else result.times(x.constant)
            elif self.claims.piece.decide_or_split(x.constant, Sign.ZERO):
                return None
            else:
                result = result.times(1 / x.constant)
        return result

    def _extremum(self, members: Sequence[Expr], side: Scalar) -> Iterator[Number]:
        for constraints, values in self._operands(members):
            for x in values:
                leads = (self._signed(x.minus(y).times(side)) for y in values if y is not x)
                yield from (Case((*constraints, *c), x) for c in _both(*leads))

    def _signed(self, x: Linear, signs: Signs = Sign.NONNEGATIVE) -> list[Conditions]:
        """Return the alternatives under which the sign of `x` is among `signs`."""
        if not x.weights:
            return [()] if self.claims.piece.decide_or_split(x.constant, signs) else []
        sides = {1: x, -1: x.times(-ONE)}
        if signs == Sign.ZERO:
            return [(*map(Constraint, sides.values()),)]
        return [(Constraint(own, 0 not in signs),) for side, own in sides.items() if side in signs]

    def conditions(self, expr: Expr, is_true: bool = True) -> list[Conditions]:
        """Return the alternatives under which a statement is defined, and has this truth value."""
        try:
            if self._holds_policy(expr):
                assert isinstance(expr, Call)
                return _listed(self._alternatives(expr, is_true))
            return [()] if self.claims.truth(expr) == is_true else []
        except Undefined:
            return []

    def _alternatives(self, expr: Call, is_true: bool) -> Iterator[Conditions]:
        match expr:
            case Call("@", (inner, variant)):
                yield from self._within(variant).conditions(inner, is_true)
            case Call("not", (operand,)):
                yield from self.conditions(operand, not is_true)
            case Call("if", (chosen, test, other)):
                for outcome, branch in ((True, chosen), (False, other)):
                    if before := self.conditions(test, outcome):
                        yield from _both(before, self.conditions(branch, is_true))
            case Call("and" | "or" as head, operands):
                usual, before = head == "and", [()]
                for operand in operands:  # The first exception settles it.
                    if is_true != usual and before:
                        yield from _both(before, self.conditions(operand, is_true))
                    before = before and _both(before, self.conditions(operand, usual))
                yield from before if is_true == usual else ()
            case Call("all of" | "any of" as head):
                yield from self._quantified(self._members(expr), head == "all of", is_true)
            case Call("finite" | "sigma_finite", policy) if is_true:
                yield from self._above_minus_infinity(negated(Call("mu", policy)))
            case Call("compare", (x, Name(relation), y)) if is_true and (
                side := _FINITE.get((relation, y))
            ):
                yield from self._above_minus_infinity(x if side > 0 else negated(x))
            case Call("compare", parts):
                yield from self._chain(parts, is_true)
            case _:
                raise NotLinear

    def _above_minus_infinity(self, expr: Expr) -> Iterator[Conditions]:
        for constraints, [x] in self._operands([expr]):
            yield (*constraints, Constraint(x, is_loose=True))

    def _quantified(self, members: Sequence[Expr], usual: bool, is_true: bool) -> list[Conditions]:
        """Every member is evaluated, so each must be defined."""
        if is_true == usual:
            return _both(*(self.conditions(x, usual) for x in members))
        outcomes = _listed(product((usual, not usual), repeat=len(members)))[1:]
        return [c for own in outcomes for c in _both(*map(self.conditions, members, own))]

    def _chain(self, parts: Sequence[Expr], is_true: bool) -> Iterator[Conditions]:
        relations = [RELATIONS[x.text] for x in parts[1::2] if isinstance(x, Name)]
        for constraints, values in self._operands(parts[::2]):
            before = [constraints]
            for i, signs in enumerate(relations):
                gap = values[i].minus(values[i + 1])
                if not is_true:  # The later operands need a value too.
                    later = (Constraint(x.times(ZERO)) for x in values[i + 2 :] if x.weights)
                    yield from _both(before, self._signed(gap, Sign.ANY - signs), [(*later,)])
                before = _both(before, self._signed(gap, signs))
            yield from before if is_true else ()

    def cases(self, body: Expr, tests: Sequence[Expr]) -> list[Number]:
        """Return the cases of a binder's body, among the policies that pass its tests."""
        if not (passing := self.conditions(Call("and", (*tests,)) if tests else call("true"))):
            return []
        return _listed(Case((*a, *b), x) for a, (b, x) in product(passing, self.number(body)))
