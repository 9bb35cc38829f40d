"""Replace a case's abbreviations by their bodies. Binders stay, with indices that capture nothing.

This comes before any term is looked up, so an abbreviation wins over a term with its name and its
number of arguments.
"""

from occproof import limits
from occproof.errors import InputError
from occproof.model.problem import Problem
from occproof.model.spaces import comparable_labels
from occproof.syntax.binders import Scope, Substitution
from occproof.syntax.tree import ENTRY, OVER, Call, Expr, Label, Name, call, names_in, walk


class Budget:
    """Counts the parts of a claim as it grows."""

    def __init__(self) -> None:
        self._parts = 0

    def spend(self, parts: int = 1) -> None:
        self._parts += parts
        if self._parts > limits.EXPANDED_NODES:
            raise InputError(f"written out, it is past the limit of {limits.EXPANDED_NODES} parts.")


def without_abbreviations(
    expr: Expr, problem: Problem, *, in_utility: bool = False
) -> tuple[Expr, dict[str, str]]:
    """Return the expression, and for each index that was renamed, the name that the user wrote."""
    inliner = _Inliner(problem, names_in(expr), in_utility)
    return inliner(expr, {}), inliner.renamed


class _Inliner(Substitution):
    def __init__(self, problem: Problem, typed: set[str], in_utility: bool) -> None:
        definitions = problem.definitions.values()
        brought = {x for own in definitions for x in names_in(own.body) if x not in own.arguments}
        super().__init__(brought, reserved={*problem.region.names, *typed})
        self._problem, self._budget, self._in_utility = problem, Budget(), in_utility
        self._labels = comparable_labels(problem.mdp) if definitions else {}

    def __call__(self, expr: Expr, scope: Scope) -> Expr:
        self._budget.spend()
        definitions = self._problem.definitions
        match expr:
            case Name(name) if name in scope:
                self._budget.spend(sum(1 for _ in walk(scope[name])) - 1)
            case Name(name) if (name, 0) in definitions:
                return self(definitions[name, 0].body, {})
            case Call("d[]", place) if not self._in_utility:
                return self(call(ENTRY, Name("d"), *place), scope)
            case Call(_, (Call(inner),)) if inner in ("for", OVER):
                pass  # No abbreviation takes a `for`.
            case Call(head, args) if (head, len(args)) in definitions:
                own = definitions[head, len(args)]
                passed = (self._passed(arg, scope) for arg in args)
                return self(own.body, dict(zip(own.arguments, passed, strict=True)))
        return super().__call__(expr, scope)

    def _passed(self, argument: Expr, scope: Scope) -> Expr:
        """Mark a bare label as one, since the abbreviation may compare it with another."""
        own = self(argument, scope)
        if isinstance(own, Name) and own == argument and own.text not in scope:
            is_label = own.text in self._labels and own.text not in self._problem.region.names
            return Label(own.text) if is_label else own
        return own
