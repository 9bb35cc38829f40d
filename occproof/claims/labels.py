"""Write out binders over the states and actions of a finite MDP, and settle comparisons of labels.

What is left ranges over integers or parameters alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from flint import fmpq, fmpz

from occproof.claims.abbreviations import Budget
from occproof.claims.binders import (
    Member,
    Shorthand,
    names_needed,
    over_policies,
    ranging_entry,
    unknown_range,
    written_out,
)
from occproof.decide.provers import point_at
from occproof.errors import InputError, unknown
from occproof.formulas.evaluate import Evaluator
from occproof.model.problem import Problem
from occproof.model.spaces import comparable_labels, require_finite
from occproof.syntax.binders import Binder, Clause, Scope, Substitution, binder_of, substituted
from occproof.syntax.notation import is_numeral, text
from occproof.syntax.tree import FALSE, TRUE, Call, Expr, Label, Name, call


def over_labels(expr: Expr, problem: Problem, renamed: Mapping[str, str]) -> Expr:
    """Write out an expression that has no abbreviations. `renamed` gives indices as typed."""
    return _Writer(problem, renamed)(expr, {})


def _as_expr(label: str) -> Expr:
    """A label that is an integer may also be used as one."""
    return fmpq(fmpz(label)) if is_numeral(label) else Label(label)


def _as_label(expr: Expr) -> str:
    return expr.text if isinstance(expr, Name | Label) else text(expr)


def _connected(head: str, operands: Sequence[Expr]) -> Expr:
    """Return the `and` or the `or` of any number of statements."""
    if not operands:
        return TRUE if head == "and" else FALSE
    return operands[0] if len(operands) == 1 else Call(head, tuple(operands))


class _Writer(Substitution):
    def __init__(self, problem: Problem, typed: Mapping[str, str]) -> None:
        super().__init__()
        self._problem, self._typed, self._budget = problem, typed, Budget()

    def __call__(self, expr: Expr, scope: Scope, guard: bool = False) -> Expr:
        """A `guard` is the test of an `if`. There, integer labels are compared at once too."""
        self._budget.spend()
        match expr:
            case Call(_, (Call("for"),)) if binder := binder_of(expr):
                if over_policies(expr):
                    return self.under(binder, scope)
                return self._written(binder, scope)
            case Call("compare", parts):
                return self._compared([self(x, scope) for x in parts], scope, guard)
            case Call("if", (chosen, test, other)):
                own_test = self(test, scope, guard=True)
                if own_test in (TRUE, FALSE):
                    return self(chosen if own_test == TRUE else other, scope)
                return call("if", self(chosen, scope), own_test, self(other, scope))
            case Call("and" | "or" as head, operands):
                return self._joined(head, operands, scope, guard)
            case Call("not", (operand,)):
                own_test = self(operand, scope, guard)
                if own_test in (TRUE, FALSE):
                    return FALSE if own_test == TRUE else TRUE
                return call("not", own_test)
        return super().__call__(expr, scope)

    def _joined(self, head: str, operands: Sequence[Expr], scope: Scope, guard: bool) -> Expr:
        """Stop where a comparison of labels settles it: what follows may name a missing pair."""
        neutral, kept = _connected(head, []), []
        for operand in operands:
            if (own := self(operand, scope, guard)) != neutral:
                kept.append(own)
                if own in (TRUE, FALSE):
                    break
        return _connected(head, kept)

    def _compared(self, parts: Sequence[Expr], scope: Scope, guard: bool) -> Expr:
        """Settle `s == low` and `a != 2`, where one side is a label."""
        comparison, sides = Call("compare", tuple(parts)), parts[::2]
        if guard and all(isinstance(x, fmpq) for x in sides):
            return TRUE if Evaluator(point_at(), {}).truth(comparison) else FALSE
        is_equality = len(parts) == 3 and parts[1] in (Name("=="), Name("!="))

        def is_label(x: Expr) -> bool:
            """A bare word is one too, beside a label that was written out as an integer."""
            if not isinstance(x, Name) or not any(isinstance(y, fmpq) for y in sides):
                return isinstance(x, Label)
            is_number = x.text in self._problem.region.names or x in scope.values()
            return not is_number and x.text in self._labels

        if not (is_equality and any(map(is_label, sides)) and self._labels):
            return comparison
        for x in sides:
            if isinstance(x, Name) and x.text in self._problem.region.names:
                raise InputError(f"{x.text} is a parameter, and is compared with a label.")
            if _as_label(x) not in self._labels:
                raise InputError(unknown("state or action", _as_label(x), self._labels))
        are_equal = _as_label(sides[0]) == _as_label(sides[1])
        return TRUE if are_equal == (parts[1] == Name("==")) else FALSE

    @cached_property
    def _labels(self) -> Mapping[str, None]:
        return comparable_labels(self._problem.mdp)

    def _range(self, domain: Expr, scope: Scope) -> Sequence[Sequence[str]]:
        """Return the members of a range, each as one label or a pair."""
        mdp = require_finite(
            self._problem.mdp, "states and pairs can be listed only in a finite MDP."
        )
        match domain:
            case Name("states"):
                return [[state] for state in mdp.effects]
            case Name("pairs"):
                return mdp.pairs()
            case Name("actions"):
                return [[action] for action in dict.fromkeys(action for _, action in mdp.pairs())]
            case Call("actions", (state,)):
                label = _as_label(self(state, scope))
                if label not in mdp.effects:
                    raise InputError(unknown("state", label, mdp.effects))
                return [[action] for action in mdp.effects[label]]
        raise unknown_range(self._as_typed(domain))

    def _as_typed(self, expr: Expr) -> str:
        return text(substituted(expr, {new: Name(old) for new, old in self._typed.items()}))

    def _choices(
        self, clauses: Sequence[Clause], scope: Scope, tests: Sequence[Expr], words: Sequence[str]
    ) -> Iterator[tuple[Scope, Expr, str]]:
        """Yield the scope of each member, the tests that labels did not settle, and its name."""
        if not clauses:
            yield scope, _connected("and", tests), ", ".join(words)
            return
        indices, domain, conditions = clauses[0]
        for labels in self._range(domain, scope):
            if not len(set(indices)) == len(indices) == len(labels):
                raise InputError(names_needed(self._as_typed(domain), len(labels)))
            chosen = dict(zip(indices, labels, strict=True))
            inner = {**scope, **{index: _as_expr(label) for index, label in chosen.items()}}
            test = self._joined("and", conditions, inner, guard=True)
            if test != FALSE:
                named = [f"{self._typed.get(x, x)} = {text.label(y)}" for x, y in chosen.items()]
                open_tests = tests if test == TRUE else [*tests, test]
                yield from self._choices(clauses[1:], inner, open_tests, [*words, *named])

    def _written(self, binder: Binder, scope: Scope) -> Expr:
        entry = ranging_entry(binder.head)

        def members(
            clauses: Sequence[Clause], scope: Scope, body: Callable[[Scope], Expr]
        ) -> list[Member]:
            choices = self._choices(clauses, scope, [], [])
            return [Member(body(inner), test, words) for inner, test, words in choices]

        body = partial(self, binder.body)
        if not isinstance(entry, Shorthand):
            return written_out(entry.name, members(binder.clauses, scope, body))
        if (row := entry.inner) is None:
            return entry.formula(members(binder.clauses, scope, body))
        first, second = binder.clauses[:1], binder.clauses[1:]
        if len(second) != 1:
            raise InputError(f"{entry.name} takes two 'for', as in {entry.usage}.")
        return entry.formula(members(first, scope, lambda own: row(members(second, own, body))))
