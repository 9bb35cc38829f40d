"""Claims, as they were typed, in the letters of a paper: mu(pi, s) becomes μ^π(s)."""

from collections.abc import Collection
from dataclasses import replace

from flint import fmpq

from occproof.claims.terms import TERMS
from occproof.model.problem import Problem
from occproof.model.users_names import POLICY_LETTERS
from occproof.syntax.tree import Call, Expr, Label, Name, Quantity, call, compare, is_call, walk

_BEST = Quantity("*")
_LETTERS = {"mu": "#μ", "value": "#ρ", "d": "#d", "V": "#V", "Q": "#Q"}
_AVERAGE = Quantity("#avg")


def policy_symbol(policy: Expr) -> Expr:
    match policy:
        case Name(name) | Label(name) if name in POLICY_LETTERS:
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


def _term(head: str, args: list[Expr]) -> Expr:
    match head, args:
        case "mu", [policy]:  # The whole mass, and not the measure.
            return call("abs", Quantity("#μ", upper=policy))
        case _, [policy, *place] if head in _LETTERS:
            return Quantity(_LETTERS[head], tuple(place), upper=policy)
        case "prob", [Quantity() as policy, state, action]:
            return replace(policy, args=(action,), given=state)
        case "prob", [policy, state, action]:
            return Quantity("#Pr", (action,), state, upper=policy)
        case "equivalent", [first, second]:
            return compare(Quantity("#μ", upper=first), "==", Quantity("#μ", upper=second))
        case "avg" | "d_var" | "avg_var", [policy, *place]:
            lower = None if head == "d_var" else _AVERAGE
            return Quantity(
                "#d" if head == "avg" else "#Var", tuple(place), lower=lower, upper=policy
            )
        case "sigma_finite", _:
            return Call("σ-finite", tuple(args))
        case "reward", _:
            return Quantity("#r", tuple(args))
        case "trans", [state, action, target]:
            return Quantity("#P", (target,), call("list", state, action))
        case "best_value", _:
            return Quantity("#V" if args else "#ρ", tuple(args), upper=_BEST)
        case "trials" | "avg_trials", [Name(f) | Label(f), policy, *counts]:
            upper = _AVERAGE if head == "avg_trials" else None
            return Quantity(f, (policy,), lower=call("list", *counts), upper=upper)
    return Call(head, tuple(args))


def _as_typed(x: fmpq) -> Expr:
    """Write 0.0353 as a decimal, since nobody types 353/10000."""
    places = next((k for k in range(2, 30) if 10**k % x.q == 0), None)
    if places is None or x.q < 100 or abs(x.p) < 10:
        return x
    digits = str(abs(x * 10**places)).rjust(places + 1, "0")
    written = Name(f"{digits[:-places]}.{digits[-places:]}")
    return call("neg", written) if x < 0 else written


def typeset(
    expr: Expr, known: Collection[str] = (), defined: Collection[tuple[str, int]] = ()
) -> Expr:
    """`known` holds the names that are variables. Other bare words are labels."""
    lists = [node for node in walk(expr) if is_call(node, "list")]
    bound = {*known, *(x.text for node in lists for x in node.args if isinstance(x, Name))}

    def shown(node: Expr) -> Expr:
        if not isinstance(node, Call):
            return _as_typed(node) if isinstance(node, fmpq) else node
        if node.head == "not" and is_call(node.args[0], "equivalent"):
            first, second = (Quantity("#μ", upper=policy_symbol(x)) for x in node.args[0].args)
            return compare(first, "!=", second)
        if node.args and (node.head, len(node.args)) in defined:
            return Quantity(node.head, tuple(map(shown, node.args)))
        kinds = TERMS[node.head].signature(len(node.args)) if node.head in TERMS else None
        if kinds is None:
            if node.head == "markov":
                return policy_symbol(node)
            return Call(node.head, tuple(map(shown, node.args)))
        args = [
            policy_symbol(x)
            if kind in "PT"
            else _as_label(shown(x), bound)
            if kind != "x"
            else shown(x)
            for kind, x in zip(kinds, node.args, strict=True)
        ]
        return _term(node.head, args)

    return shown(expr)


def typeset_in(problem: Problem, expr: Expr, arguments: Collection[str] = ()) -> Expr:
    known = {*problem.region.names, *(name for name, _ in problem.definitions), *arguments}
    return typeset(expr, known, problem.definitions)
