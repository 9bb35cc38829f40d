"""Claims, as they were typed, in the letters of a paper: mu(pi, s) becomes μ^π(s)."""

from collections.abc import Collection
from dataclasses import replace

from flint import fmpq

from occproof.claims.sorts import Sort
from occproof.claims.terms import SIGNATURES, TERMS
from occproof.model.problem import Problem
from occproof.model.users_names import is_policy_letter
from occproof.syntax.binders import Scope, Substitution
from occproof.syntax.tree import OVER, Call, Expr, Label, Name, Quantity, call, compare

_OF_THE_MDP = ("start", "trans", "reward", "best_value")
"""In a variant, these terms have its name as a superscript."""


def policy_symbol(policy: Expr) -> Expr:
    """Write a policy as its letter or its name, and markov(π) as π̃."""
    match policy:
        case Name(name) | Label(name) if is_policy_letter(name):
            return Quantity(name)
        case Call("markov", (inner,)):
            own = policy_symbol(inner)
            if isinstance(own, Quantity) and not own.tilde:
                return replace(own, tilde=True)
            return call("markov", own)
        case Call("@", (inner, variant)):
            return call("@", policy_symbol(inner), _as_label(variant, ()))
    return _as_label(policy, ())


def _as_label(expr: Expr, bound: Collection[str]) -> Expr:
    return Label(expr.text) if isinstance(expr, Name) and expr.text not in bound else expr


def _as_typed(x: fmpq) -> Expr:
    """Write 0.0353 as a decimal, since nobody types 353/10000."""
    places = next((k for k in range(2, 30) if 10**k % x.q == 0), None)
    if places is None or x.q < 100 or abs(x.p) < 10:
        return x
    digits = str(abs(x * 10**places)).rjust(places + 1, "0")
    written = Name(f"{digits[:-places]}.{digits[-places:]}")
    return call("neg", written) if x < 0 else written


class _Typesetter(Substitution):
    """Its scope holds the variables, each standing for itself."""

    def __init__(self, defined: Collection[tuple[str, int]]) -> None:
        super().__init__()
        self._defined = defined

    def __call__(self, expr: Expr, scope: Scope) -> Expr:
        match expr:
            case fmpq():
                return _as_typed(expr)
            case Call(_, (Call(inner),)) if inner in ("for", OVER):
                pass  # No abbreviation or term takes a `for`.
            case Call(head, args) if (head, len(args)) in self._defined:
                return Quantity(head, tuple(self._place(x, scope) for x in args)) if args else expr
            case Call("markov"):
                return policy_symbol(expr)
            case Call("transpose", (matrix,)):
                return call("^", self(matrix, scope), Label("⊤"))
            case Call("inverse", (matrix,)):
                return call("^", self(matrix, scope), fmpq(-1))
            case Call("@", (Call(head, args) as term, variant)) if (
                head in _OF_THE_MDP and (head, len(args)) not in self._defined
            ):
                if isinstance(own := self(term, scope), Quantity):
                    label = _as_label(variant, ())
                    return replace(own, upper=call("@", own.upper, label) if own.upper else label)
            case Call("not", (Call(head) as operand,)) if head in TERMS:
                match self(operand, scope):
                    case Call("compare", (left, Name("=="), right)):
                        return compare(left, "!=", right)
            case Call(head) if head in SIGNATURES:
                return self._term(expr, scope)
        return super().__call__(expr, scope)

    def _place(self, arg: Expr, scope: Scope) -> Expr:
        """A word that is no variable is the name of a state, an action or a policy."""
        is_label = isinstance(arg, Name) and arg.text not in scope
        return policy_symbol(arg) if is_label else self(arg, scope)

    def _term(self, expr: Call, scope: Scope) -> Expr:
        sorts = SIGNATURES[expr.head].sorts(len(expr.args))
        if sorts is None:
            return super().__call__(expr, scope)
        args = [self._argument(*typed, scope) for typed in zip(sorts, expr.args, strict=True)]
        notation = TERMS[expr.head].notation if expr.head in TERMS else None
        return notation(*args) if notation else call(expr.head, *args)

    def _argument(self, sort: Sort, arg: Expr, scope: Scope) -> Expr:
        if sort.is_policy:
            return policy_symbol(arg)
        shown = self(arg, scope)
        return shown if sort in (Sort.NUMBER, Sort.POINT) else _as_label(shown, scope)


def typeset(
    expr: Expr, known: Collection[str] = (), defined: Collection[tuple[str, int]] = ()
) -> Expr:
    """`known` holds the free variables, and `defined` the abbreviations, with their arities.

    Any other bare word is a label, if it stands where a term takes one.
    """
    return _Typesetter(defined)(expr, {name: Name(name) for name in known})


def typeset_in(problem: Problem, expr: Expr, arguments: Collection[str] = ()) -> Expr:
    """Typeset a claim of a case, or the body of an abbreviation that has these `arguments`."""
    known = {*problem.region.names, *(name for name, _ in problem.definitions), *arguments}
    return typeset(expr, known, [*problem.definitions, *problem.functions])
