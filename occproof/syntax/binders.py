"""Forms that bind indices, and the one rule for their scope and for fresh names.

A binder is written `head(body for s, a in pairs if test for …)`, or `sum(body, i, first, last)`.
An index is in scope in its clause's tests, in later clauses and in the body, and there it hides
every other meaning of its name. It is not in scope in its own range.

`diff(X, p)`, `limit(X, p, at)` and `sup(X for p)` introduce no index. Their p is a declared
parameter, on which X may depend without naming it, so p stays free and is never renamed.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from occproof.syntax.tree import Call, Expr, Name, call, names_in

Scope = Mapping[str, Expr]
"""What each name stands for."""


class Clause(NamedTuple):
    indices: tuple[str, ...]
    domain: Expr
    """The range: a word, such as `states`, or a word with arguments. The word is no variable."""
    tests: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Binder:
    head: str
    body: Expr
    clauses: tuple[Clause, ...]
    has_for: bool = True
    """Otherwise there is one clause, whose range and tests hold the arguments after the index."""

    def to_expr(self) -> Call:
        if self.has_for:
            clauses = (
                call("in", call("list", *map(Name, indices)), domain, *tests)
                for indices, domain, tests in self.clauses
            )
            return call(self.head, call("for", self.body, *clauses))
        [((index,), ends, tests)] = self.clauses
        assert isinstance(ends, Call)
        return call(self.head, self.body, Name(index), *ends.args, *tests)


def binder_of(expr: Expr) -> Binder | None:
    """Return the parts of `expr`, if it binds indices."""
    match expr:
        case Call(head, (Call("for", (body, *clauses)),)):
            return Binder(head, body, tuple(map(_clause, clauses)))
        case Call("rootsum", (body, Name(index), polynomial)):  # Over the zeros of the polynomial.
            clause = Clause((index,), call("list"), (polynomial,))
            return Binder("rootsum", body, (clause,), has_for=False)
        case Call("sum" | "product" | "root" as head, (body, Name(index), *ends)):
            return Binder(head, body, (Clause((index,), call("list", *ends)),), has_for=False)
    return None


def _clause(expr: Expr) -> Clause:
    assert isinstance(expr, Call)
    indices, domain, *tests = expr.args
    assert isinstance(indices, Call)
    return Clause(tuple(x.text for x in indices.args if isinstance(x, Name)), domain, tuple(tests))


class Substitution:
    """Replaces free names by what a scope says, and renames an index that would capture a name.

    A subclass rewrites more forms in `__call__`, and leaves binders to `under`. If it brings names
    of its own into the expression, it lists them in `brought`. No new name is one of `reserved`.
    """

    def __init__(self, brought: Collection[str] = (), reserved: Collection[str] = ()) -> None:
        self._brought, self._reserved = brought, reserved
        self.renamed: dict[str, str] = {}
        """For each index that had to get another name, the one that was written."""

    def __call__(self, expr: Expr, scope: Scope) -> Expr:
        if isinstance(expr, Name):
            return scope.get(expr.text, expr)
        if not isinstance(expr, Call):
            return expr
        if binder := binder_of(expr):
            return self.under(binder, scope)
        return Call(expr.head, tuple(self(arg, scope) for arg in expr.args))

    def under(self, binder: Binder, scope: Scope) -> Call:
        """Rewrite each part of a binder in its own scope, where an index stands for a `Name`."""
        clauses = []
        for indices, domain, tests in binder.clauses:
            if isinstance(domain, Call):
                domain = Call(domain.head, tuple(self(arg, scope) for arg in domain.args))
            scope = {name: x for name, x in scope.items() if name not in indices}
            fresh = {index: self._fresh(index, binder, scope) for index in indices}
            scope = {**scope, **{index: Name(new) for index, new in fresh.items()}}
            tests = tuple(self(test, scope) for test in tests)
            clauses.append(Clause(tuple(fresh[index] for index in indices), domain, tests))
        return replace(binder, body=self(binder.body, scope), clauses=tuple(clauses)).to_expr()

    def _fresh(self, index: str, binder: Binder, scope: Scope) -> str:
        """Return the index itself if it can capture nothing, and otherwise a name not in use."""
        incoming = set(self._brought).union(*map(names_in, scope.values()))
        if index not in incoming:
            return index
        taken = incoming.union(names_in(binder.to_expr()), self._reserved)
        fresh = index
        while fresh in taken or self.renamed.get(fresh, index) != index:
            fresh += "_"
        self.renamed[fresh] = index
        return fresh


def substituted(expr: Expr, values: Scope) -> Expr:
    """Replace the free names of `expr`, without capture.

    >>> from occproof.syntax.notation import text
    >>> from occproof.syntax.parser import parse
    >>> text(substituted(parse("sum(x*i, i, 0, i)"), {"x": parse("i"), "i": parse("n")}))
    'sum(i*i_, i_, 0, n)'
    """
    return Substitution()(expr, values)
