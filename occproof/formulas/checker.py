"""Find what is wrong with an expression before it is evaluated: names, types and sizes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from typing import Self

from flint import fmpq

from occproof import limits
from occproof.decide.provers import point_at
from occproof.errors import InputError, TooLarge, Undecided, Undefined, shortened, unknown
from occproof.formulas.evaluate import FUNCTIONS, OPERATORS, Evaluator
from occproof.syntax.notation import text
from occproof.syntax.parser import parse
from occproof.syntax.tree import ENTRY, MATRIX, OVER, Call, Expr, Label, Name, call, walk

CONNECTIVES = {"and", "or", "not", "true", "false"}
_ARITHMETIC = {*FUNCTIONS, *OPERATORS, "*", "inv", "sum"}


def is_arithmetic(expr: Expr) -> bool:
    """Return whether `expr` needs nothing but the parameters."""
    heads = {node.head for node in walk(expr) if isinstance(node, Call)}
    return heads <= {*_ARITHMETIC, *CONNECTIVES, "compare", "if"}


def quoted(expr: Expr) -> str:
    """Return an expression for a message: in quotes, and cut if it is long."""
    return repr(shortened(text(expr)))


def entry_name(function: str, labels: Iterable[str]) -> str:
    """Return the name of the parameter that is a function's value at some labels."""
    return text(Call(function, tuple(map(Label, labels))))


class Checker:
    """Each method returns its expression, ready to evaluate, or raises `InputError`."""

    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        entries = (parse(name) for name in names if "(" in name)
        self._functions = {(x.head, len(x.args)) for x in entries if isinstance(x, Call)}
        self.indices: frozenset[str] = frozenset()
        self.renamed: Mapping[str, str] = {}
        """For each index that was given another name, the one that the user wrote."""

    def quoted(self, expr: Expr) -> str:
        """Return an expression for a message, in the user's own names."""

        def as_typed(node: Expr) -> Expr:
            if isinstance(node, Call):
                return Call(node.head, tuple(map(as_typed, node.args)))
            return Name(self.renamed.get(node.text, node.text)) if isinstance(node, Name) else node

        return quoted(as_typed(expr))

    def binding(self, *indices: str) -> Self:
        """Return the checker for the body of a binder with these integer indices."""
        inner = copy(self)
        inner.indices = self.indices | set(indices)
        return inner

    def number(self, expr: Expr) -> Expr:
        match expr:
            case Name(name) if name not in self.names and name not in self.indices:
                raise InputError(self.unknown_name(name))
            case Label():
                raise InputError(f"{self.quoted(expr)} is a label, where a number is needed.")
            case Call(head) if head in CONNECTIVES or head == "compare":
                raise InputError(f"{self.quoted(expr)} is true or false, where a number is needed.")
            case Call("if", (chosen, test, other)):
                return call("if", self.number(chosen), self.truth(test), self.number(other))
            case Call(head) if head == MATRIX:
                raise InputError(f"{self.quoted(expr)} is a matrix, where a number is needed.")
            case Call(_, (Call(inner),)) if inner == OVER:
                return self.term(expr)
            case Call(_, (Call("for"),)):
                raise InputError("'for' is for claims, abbreviations and utilities.")
            case Call(head, args) if (head, len(args)) in self._functions:
                return self._entry(expr)
            case Call("sum", (body, Name(index), first, last)):
                body = self.binding(index).number(body)
                return call("sum", body, Name(index), self.number(first), self.number(last))
            case Call("sum"):
                raise InputError(
                    "a sum is written sum(term, index, first, last), or sum(term for s in states)."
                )
            case Call(head, args) if head in _ARITHMETIC:
                if head in FUNCTIONS and (not args or FUNCTIONS[head][0] not in (None, len(args))):
                    wanted = FUNCTIONS[head][0] or "at least 1"
                    raise InputError(f"{head} takes {wanted} argument(s), not {len(args)}.")
                checked = Call(head, tuple(map(self.number, args)))
                if head == "^":
                    _bound_power(checked)
                return checked
            case Call():
                return self.term(expr)
        return expr

    def _entry(self, expr: Call) -> Name:
        """Return the parameter that is a function's value at some labels."""
        labels = [x.text if isinstance(x, Name | Label) else text(x) for x in expr.args]
        is_number = any(
            isinstance(x, Name) and x.text in {*self.names, *self.indices} for x in expr.args
        )
        if is_number or (name := entry_name(expr.head, labels)) not in self.names:
            entries = [x for x in self.names if x.startswith(f"{expr.head}(")]
            raise InputError(f"{self.quoted(expr)} is no entry of {expr.head}, as {entries[0]} is.")
        return Name(name)

    def truth(self, expr: Expr) -> Expr:
        match expr:
            case Call(head, args) if head in CONNECTIVES:
                return Call(head, tuple(map(self.truth, args)))
            case Call("if", parts):
                return Call("if", tuple(map(self.truth, parts)))
            case Call("compare", parts):
                return call(
                    "compare", *(x if i % 2 else self.number(x) for i, x in enumerate(parts))
                )
            case Call(head) if head not in _ARITHMETIC:
                return self.predicate(expr)
        raise InputError(f"{self.quoted(expr)} is not a statement. Compare it with something.")

    def unknown_name(self, name: str) -> str:
        known = [*self.names, *(self.renamed.get(index, index) for index in self.indices)]
        return unknown("parameter", name, known) + ("" if known else " Declare it in [parameters].")

    def unknown_function(self, head: str, others: Iterable[str] = ()) -> InputError:
        if head in self.names or head in self.indices:
            return InputError(f"{head} is not a function. Write a product as {head} * (…).")
        return InputError(unknown("function", head, [*FUNCTIONS, "sum", *others]))

    def term(self, expr: Call) -> Expr:
        """Check a function that only the claim language has."""
        if expr.head == ENTRY:
            raise InputError(f"{self.quoted(expr)} has square brackets, which are for claims.")
        raise self.unknown_function(expr.head)

    def predicate(self, expr: Call) -> Expr:
        """Check a predicate that only the claim language has."""
        raise self.unknown_function(expr.head)


def _is_constant(expr: Expr) -> bool:
    return is_arithmetic(expr) and not any(isinstance(node, Name) for node in walk(expr))


def _bound_power(power: Call) -> None:
    """Raise `InputError` if a constant exponent would make the power too large to work out."""
    base, exponent = power.args
    if not _is_constant(exponent):
        return
    try:
        value = Evaluator(point_at(), {}).number(power if _is_constant(base) else exponent)
    except TooLarge as reason:
        raise InputError(f"{quoted(power)} is too large: {reason}.") from None
    except (Undefined, Undecided):
        return
    if not _is_constant(base) and isinstance(value, fmpq) and abs(value) > limits.EXPONENT:
        raise InputError(f"{quoted(power)} has an exponent past the limit of {limits.EXPONENT}.")
