"""The value of an expression, or the truth of a statement, all over one piece."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import reduce
from itertools import count
from typing import Self

from flint import fmpq

from occproof import limits
from occproof.algebra.atoms import Parameter
from occproof.algebra.interval import RELATIONS, Sign
from occproof.algebra.scalar import ONE, Infinite, Scalar, Value, bounded, variable
from occproof.decide.piece import Piece
from occproof.errors import TooLarge, Undefined, shortened, singular_if_undefined
from occproof.formulas import extended
from occproof.formulas.sums import summed
from occproof.syntax.notation import text
from occproof.syntax.tree import Call, Expr, Name, compare, is_call, names_within


def least(piece: Piece, *values: Value) -> Value:
    return reduce(lambda x, y: x if extended.related(piece, x, Sign.NONPOSITIVE, y) else y, values)


def greatest(piece: Piece, *values: Value) -> Value:
    return reduce(lambda x, y: x if extended.related(piece, x, Sign.NONNEGATIVE, y) else y, values)


def _mod(piece: Piece, x: Value, y: Value) -> Value:
    times = extended.floor(piece, extended.divide(piece, x, y))
    return extended.add(x, -extended.multiply(piece, y, times))


# Each function, with the number of its arguments if that is fixed.
FUNCTIONS: dict[str, tuple[int | None, Callable[..., Value]]] = {
    "log": (1, extended.log),
    "exp": (1, extended.exp),
    "sqrt": (1, lambda piece, x: extended.power(piece, x, fmpq(1, 2))),
    "abs": (1, extended.absolute),
    "floor": (1, extended.floor),
    "ceil": (1, lambda piece, x: -extended.floor(piece, -x)),
    "mod": (2, _mod),
    "min": (None, least),
    "max": (None, greatest),
}
OPERATORS: dict[str, Callable[..., Value]] = {
    "+": lambda _, *terms: reduce(extended.add, terms),
    "neg": lambda _, x: -x,
    "^": extended.power,
    "oo": lambda _: Infinite.PLUS,
}


@dataclass(frozen=True)
class Evidence:
    """The last test that a statement made, which is the one that settled it."""

    test: Expr
    outcome: bool
    sides: tuple[tuple[str, Value], ...] = ()
    """What was compared, each with its description."""
    remark: str = ""


class Evaluator:
    """Evaluates checked expressions. Any method may raise `Split`, `Undefined` or `Undecided`."""

    def __init__(self, piece: Piece, names: Mapping[str, Parameter | Expr]) -> None:
        self.piece, self.names = piece, names
        self.bound: dict[str, Scalar] = {}
        self.evidence: Evidence | None = None
        self._terms_added = count()

    def binding(self, values: Mapping[str, Scalar], piece: Piece | None = None) -> Self:
        """Return an evaluator in which some names have these values, on `piece` if it is given."""
        inner = copy(self)
        inner.piece, inner.bound = piece or self.piece, {**self.bound, **values}
        return inner

    def for_model(self, piece: Piece) -> ModelEvaluator:
        """Return the evaluator of a model's numbers on a piece. It sees no index of a claim."""
        return ModelEvaluator(piece, self.names)

    def in_first(self, piece: Piece) -> Evaluator:
        """Return an evaluator in the case's first MDP, with the same parameters and no index."""
        return Evaluator(piece, self.names)

    def parameters_behind(self, names: Iterable[str]) -> tuple[Parameter, ...]:
        """Return the declared parameters on which these names depend."""
        found: set[Parameter] = set()
        for meaning in (self.names[name] for name in names if name in self.names):
            if isinstance(meaning, Parameter):
                found.add(meaning)
            else:
                found.update(self.parameters_behind(names_within(meaning)))
        return tuple(sorted(found, key=lambda parameter: parameter.name))

    def number(self, expr: Expr) -> Value:
        """Return the value of a quantity, which may be infinite."""
        if isinstance(expr, fmpq):
            return expr
        if isinstance(expr, Name):
            if expr.text in self.bound:
                return self.bound[expr.text]
            if expr.text not in self.names:  # An engine's own index.
                [own] = (p for p in {*self.piece.box, *self.piece.values} if p.name == expr.text)
                return self.piece.values.get(own, variable(own))
            meaning = self.names[expr.text]
            if isinstance(meaning, Parameter):
                return self.piece.evaluate(variable(meaning))
            return self.piece.memoize(
                expr, lambda: Evaluator(self.piece, self.names).number(meaning)
            )
        assert isinstance(expr, Call)
        try:
            return self._applied(expr)
        except Undefined as reason:
            if len(reason.args) == 1:  # The innermost expression names itself.
                reason.args = (*reason.args, shortened(text(expr)))
            raise

    def finite(self, expr: Expr) -> Scalar:
        """Return the value of a quantity, which is undefined if it is infinite."""
        value = self.number(expr)
        if isinstance(value, Infinite):
            raise Undefined("it must be finite", shortened(text(expr)))
        return value

    def _applied(self, expr: Call) -> Value:
        if expr.head == "*":
            result: Value = ONE
            for factor in expr.args:
                if is_call(factor, "inv"):
                    result = extended.divide(self.piece, result, self.number(factor.args[0]))
                else:
                    result = extended.multiply(self.piece, result, self.number(factor))
                if not isinstance(result, Infinite):
                    bounded(result)
            return result
        if expr.head == "if":
            return self.number(expr.args[0 if self.truth(expr.args[1]) else 2])
        if expr.head == "sum":
            return self._sum(*expr.args)
        if expr.head in OPERATORS or expr.head in FUNCTIONS:
            function = OPERATORS.get(expr.head) or FUNCTIONS[expr.head][1]
            return function(self.piece, *map(self.number, expr.args))
        return self.term(expr)

    def _sum(self, body: Expr, index: Expr, first: Expr, last: Expr) -> Value:
        assert isinstance(index, Name)

        def term(piece: Piece, value: Scalar) -> Value:
            if next(self._terms_added) >= limits.SUM_TERMS:
                raise TooLarge(f"a sum with no closed form has more than {limits.SUM_TERMS} terms")
            return self.binding({index.text: value}, piece).number(body)

        return summed(self.piece, term, self.number(first), self.number(last))

    def truth(self, expr: Expr) -> bool:
        """Return whether a statement is true, and keep in `evidence` the test that settled it."""
        assert isinstance(expr, Call)
        match expr.head:
            case "and":
                return all(map(self.truth, expr.args))
            case "or":
                return any(map(self.truth, expr.args))
            case "not":
                return not self.truth(expr.args[0])
            case "if":
                return self.truth(expr.args[0 if self.truth(expr.args[1]) else 2])
            case "true" | "false":
                self.evidence = Evidence(expr, expr.head == "true")
                return self.evidence.outcome
            case "compare":
                return self._chain(expr.args)
        self.evidence = self.predicate(expr)
        return self.evidence.outcome

    def _chain(self, parts: tuple[Expr, ...]) -> bool:
        # Every operand is evaluated first: a chain with an undefined link is undefined.
        values = [self.number(operand) for operand in parts[::2]]
        for i, relation in enumerate(parts[1::2]):
            assert isinstance(relation, Name)
            left, right = values[i : i + 2]
            outcome = extended.related(self.piece, left, RELATIONS[relation.text], right)
            link = compare(parts[2 * i], relation.text, parts[2 * i + 2])
            sides = (("the left side", left), ("the right side", right))
            self.evidence = Evidence(link, outcome, sides)
            if not outcome:
                return False
        return True

    def term(self, expr: Call) -> Value:
        """Evaluate a function that only the claim language has."""
        raise AssertionError(expr.head)

    def predicate(self, expr: Call) -> Evidence:
        """Test a predicate that only the claim language has."""
        raise AssertionError(expr.head)


class ModelEvaluator(Evaluator):
    """Evaluates a model's numbers for an engine.

    They were validated wherever the model uses them. If one has no value, the engine has asked for
    it somewhere else, such as at a time when its rule is not played.
    """

    def number(self, expr: Expr) -> Value:
        with singular_if_undefined():
            return super().number(expr)

    def finite(self, expr: Expr) -> Scalar:
        with singular_if_undefined():
            return super().finite(expr)


def why_undefined(reason: Undefined) -> str:
    """Return the cause in words, with the innermost expression that has no value."""
    cause, *where = reason.args
    return f"{where[0]} is undefined: {cause}" if where else str(cause)
