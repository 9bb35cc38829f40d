"""Which of a case's policies, variants and functions a claim depends on, and which are free."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from occproof.claims.binders import moved_in
from occproof.claims.sorts import Sort
from occproof.claims.terms import TERMS
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.policy import Free, FromFormula, Markovianized, within
from occproof.model.problem import FUNCTION_AT, Problem
from occproof.syntax.tree import Call, Expr, Label, is_call, walk


@dataclass
class Mentions:
    """Names, each in the order in which it was met."""

    policies: dict[str, None] = field(default_factory=dict)
    variants: dict[str, None] = field(default_factory=dict)
    utilities: dict[str, None] = field(default_factory=dict)
    functions: dict[tuple[str, int], None] = field(default_factory=dict)
    varied: dict[str, None] = field(default_factory=dict)
    """The parameters that a derivative, a limit or an optimum moves."""
    has_terms: bool = False


def mentions(problem: Problem, exprs: Iterable[Expr]) -> Mentions:
    """Follow checked expressions through utilities, variants' rewards and policies."""
    found, pending = Mentions(), list(exprs)

    def note_policy(expr: Expr) -> None:
        while isinstance(expr, Call):
            expr = expr.args[0]
        if not isinstance(expr, Label):  # It is bound by `sup` or `inf`.
            return
        parts = dict.fromkeys(within(problem.policies[expr.text]))
        new = (x for x in parts if isinstance(x, FromFormula) and x.name not in found.policies)
        pending.extend(x.formula for x in new)
        names = (x.name for x in parts if not isinstance(x, Markovianized))
        found.policies |= {x: None for x in (expr.text, *names) if x in problem.policies}

    for node in (x for expr in pending for x in walk(expr)):  # `pending` grows.
        match node:
            case Call("@", (_, Label(name))) if name not in found.variants:
                found.variants[name] = None
                pending += reward_formulas(problem, name)
            case Call() if parts := moved_in(node):
                found.varied |= dict.fromkeys(parts.names)
            case Call(head, (Label(name), *places)) if head == FUNCTION_AT:
                found.functions[name, len(places)] = None
            case Call(head, args) if head in TERMS:
                found.has_terms = True
                for sort, arg in zip(TERMS[head].sorts(len(args)) or (), args, strict=True):
                    if sort.is_policy:
                        note_policy(arg)
                    elif sort is Sort.UTILITY and isinstance(arg, Label):
                        found.utilities[arg.text] = None
                        pending.append(formula := problem.utilities[arg.text])
                        if is_call(formula, "kl"):
                            note_policy(formula.args[0])
    return found


def reward_formulas(problem: Problem, name: str) -> list[Expr]:
    """Return the checked formulas of a variant's rewards, if they may hold terms."""
    if name not in problem.reward_formulas:
        return []
    variant = problem.finite_variant(name)
    tables = variant if isinstance(variant, FiniteMDP) else variant.written
    if tables is None:
        return [variant.reward] if isinstance(variant, GeneralMDP) and variant.reward else []
    return [x.value for s, a in tables.pairs() for x in tables.effects[s][a].rewards]


def conjuncts(statements: Iterable[Expr]) -> Iterator[Expr]:
    for statement in statements:
        yield from conjuncts(statement.args) if is_call(statement, "and") else [statement]


def is_free(problem: Problem, exprs: Iterable[Expr]) -> bool:
    """Return whether some checked expressions range over more than the parameters."""
    if isinstance(problem.mdp, GeneralMDP):
        unlisted = {*TERMS, FUNCTION_AT, "for"}
        return any(isinstance(x, Call) and x.head in unlisted for y in exprs for x in walk(y))
    if problem.data is None:
        return False
    found = mentions(problem, exprs)
    return any(isinstance(problem.policies[name], Free) for name in found.policies) or any(
        isinstance(problem.variants[name], GeneralMDP) for name in found.variants
    )
