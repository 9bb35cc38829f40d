"""Check formulas in the pair s, a: a variant's rewards, and the formulas that make policies."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from occproof import limits
from occproof.algebra.scalar import ZERO
from occproof.claims.abbreviations import without_abbreviations
from occproof.claims.binders import members_of
from occproof.claims.checker import ClaimChecker
from occproof.claims.freedom import mentions, reward_formulas
from occproof.errors import InputError
from occproof.formats.diagnostics import Diagnostics
from occproof.formats.parameters import expression
from occproof.formats.reader import label
from occproof.formats.schema import PolicyTable
from occproof.formulas.evaluate import FUNCTIONS, OPERATORS
from occproof.model.mdp import FiniteMDP
from occproof.model.policy import FORMULA_KINDS, FormulaKind, FromFormula, Unsupported
from occproof.model.problem import Problem
from occproof.syntax.binders import Binder, Clause
from occproof.syntax.tree import Call, Expr, Label, Name, call, is_call, names_within, walk

_PAIR = {"s": "the state", "a": "the action"}

_Node = tuple[str, str]
"""A table of the case file, and a name in it."""


def _at_pairs(formula: Expr, problem: Problem, key: str) -> Call:
    """Check the formula of a key. Return it as the body of a `max` over the pairs."""
    for name in _as_numbers(formula):
        if name in _PAIR and name in problem.region.names:
            raise InputError(
                f"in a formula for {key}, {name} is {_PAIR[name]}. Give the parameter {name} "
                "another name."
            )
    whole = Binder("max", formula, (Clause((*_PAIR,), Name("pairs")),)).to_expr()
    found = ClaimChecker(problem).quantity(whole)
    assert isinstance(found, Call)
    return found


def _as_numbers(formula: Expr) -> Iterator[str]:
    """Yield the names that are the whole formula, or operands of its arithmetic."""
    operators = {*OPERATORS, *FUNCTIONS, "*", "inv", "compare"}
    calls = (x for x in walk(formula) if isinstance(x, Call) and x.head in operators)
    # In `a == left`, a is plainly the action.
    numeric = (x for x in calls if not {Name("=="), Name("!=")} & {*x.args[1:2]})
    operands = [formula, *(x for own in numeric for x in own.args)]
    return (x.text for x in operands if isinstance(x, Name))


def reward_at_pairs(formula: Expr, problem: Problem) -> Call:
    """Check a variant's formula for rewards, which is on the first MDP alone."""
    inlined, _ = without_abbreviations(formula, problem)
    if any(is_call(x, "@") for x in walk(inlined)):
        raise InputError("a formula for rewards uses the terms of the first MDP, and no variant.")
    return _at_pairs(formula, problem, "rewards")


def from_formula(name: str, kind: FormulaKind, typed: Expr, problem: Problem) -> FromFormula:
    """Check a policy's formula. Of other policies, that needs only which ones are stationary."""
    formula = _at_pairs(typed, problem, kind)
    entries: dict[str, dict[str, Expr]] = {}
    if isinstance(problem.mdp, FiniteMDP):
        for (s, a), member in zip(problem.mdp.pairs(), members_of(formula), strict=True):
            entries.setdefault(s, {})[a] = member.body
    return FromFormula(kind, typed, formula, entries, name=name)


def read_formula_policies(
    tables: Mapping[str, PolicyTable], draft: Problem, faults: Diagnostics
) -> dict[str, FromFormula]:
    """Return the policies that are made from formulas. `draft` has stand-ins for them."""
    found = {}
    for name, table in tables.items():
        for kind in FORMULA_KINDS:
            if kind in table.model_fields_set and isinstance(
                draft.policies[label(name)], Unsupported
            ):
                with faults.at("policies", name, kind):
                    typed = expression(getattr(table, kind))
                    found[label(name)] = from_formula(label(name), kind, typed, draft)
    if found:
        with faults.at():
            return _with_parameters(found, draft)
    return {}


def _uses(found: Mapping[str, FromFormula], draft: Problem) -> dict[_Node, list[_Node]]:
    """Return what each policy, variant and utility names itself."""
    opaque = replace(
        draft,
        policies=dict.fromkeys(draft.policies, Unsupported("")),
        reward_formulas={},
        utilities=dict.fromkeys(draft.utilities, ZERO),
    )

    def named(problem: Problem, *exprs: Expr) -> list[_Node]:
        own = mentions(problem, exprs)
        tables = {"policies": own.policies, "variants": own.variants, "utilities": own.utilities}
        return [(key, name) for key, names in tables.items() for name in names]

    uses = {("policies", name): named(opaque, x.formula) for name, x in found.items()}
    for name in (x for x in draft.policies if x not in found):
        uses["policies", name] = named(draft, call("mu", Label(name)))[1:]
    for name in draft.variants:
        uses["variants", name] = named(opaque, *reward_formulas(draft, name))
    for name, x in draft.utilities.items():
        uses["utilities", name] = named(opaque, call("mu", *x.args) if is_call(x, "kl") else x)
    return uses


def _with_parameters(found: Mapping[str, FromFormula], draft: Problem) -> dict[str, FromFormula]:
    """Refuse a circle of definitions, and give each policy the parameters behind its formula."""
    uses = _uses(found, draft)
    try:
        order = [*TopologicalSorter(uses).static_order()]
    except CycleError as cycle:
        nodes: list[_Node] = cycle.args[1][:0:-1]
        first = next(
            i for i, (key, name) in enumerate(nodes) if key == "policies" and name in found
        )
        kinds = {"policies": "", "variants": "the variant ", "utilities": "the utility "}
        words = [kinds[key] + name for key, name in [*nodes[first:], *nodes[: first + 1]]]
        raise InputError(
            f"policies.{words[0]}: it is defined in a circle: {' → '.join(words)}."
        ) from None
    things: dict[str, Mapping[str, object]] = {
        "policies": {**draft.policies, **{name: x.formula for name, x in found.items()}},
        "variants": draft.variants,
        "utilities": draft.utilities,
    }
    of_mdp = names_within(draft.mdp)
    names: dict[_Node, set[str]] = {}
    depths: dict[_Node, int] = {}
    for node in order:
        key, name = node
        is_found = key == "policies" and name in found
        names[node] = names_within(things[key][name]).union(*(names[x] for x in uses[node]))
        if is_found and mentions(draft, [found[name].formula]).has_terms:
            names[node] |= of_mdp
        depths[node] = is_found + max((depths[x] for x in uses[node]), default=0)
        if depths[node] > limits.POLICY_DEPTH:
            raise InputError(
                f"policies.{name}: policies are nested deeper than the limit of "
                f"{limits.POLICY_DEPTH}."
            )
    declared = draft.region.names
    return {
        name: replace(x, behind=tuple(Name(y) for y in declared if y in names["policies", name]))
        for name, x in found.items()
    }
