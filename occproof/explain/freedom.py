"""What a case leaves free, in words: its MDP, its policies, its variants and its functions."""

from collections import defaultdict
from collections.abc import Iterator

from occproof.claims.freedom import is_free, mentions
from occproof.explain.policies import what_it_does
from occproof.explain.terms import policy_symbol
from occproof.model.derivation import Prose, Step, joined, listed, say
from occproof.model.mdp import END, GeneralMDP, Part
from occproof.model.policy import Free, Home
from occproof.model.problem import Claim, FunctionParameter, Problem
from occproof.syntax.binders import substituted
from occproof.syntax.tree import Expr, Label, Quantity, call

_CLASSES = {
    "history": "history-dependent",
    "stationary": "stationary",
    "deterministic": "deterministic stationary",
}
_ARGUMENTS = {"s": ("a state",), "a": ("an action",)}


def is_free_policy(problem: Problem, name: str) -> bool:
    """Return whether a policy has no one occupancy, since it or the MDP stands for many."""
    return is_free(problem, [call("mu", Label(name))])


def is_general(problem: Problem) -> bool:
    """Return whether a case leaves an MDP or a policy free."""
    return any(isinstance(x, GeneralMDP) for x in (problem.mdp, *problem.variants.values())) or any(
        isinstance(x, Free) for x in problem.policies.values()
    )


def any_mdp(mdp: GeneralMDP, discount: Prose) -> Step:
    ending: Prose = ("No episode ends.",)
    if mdp.ending:
        ending = ("A step may end the episode, which counts as a move to ", Label(END), ".")
    return say(
        "The MDP is any finite one, in which each state offers every action. It has any start, any "
        "transitions ", Quantity("#P"), ", and any real mean rewards ", Quantity("#r"), ". ",
        *ending, " ", *discount, ".",
    )  # fmt: skip


def free_parts(variant: Home) -> Prose:
    """Return the end of a sentence that introduces a variant."""
    if not isinstance(variant, GeneralMDP) or not variant.free:
        return ()
    parts = ((f"any {part.value}",) for part in Part if part in variant.free)
    return ", with the same states and actions but ", *joined(parts, ", ", " and ")


def _function(own: FunctionParameter) -> Prose:
    letter, kind = Quantity(own.name), "integer" if own.integer else "real"
    arguments = joined((_ARGUMENTS[x] for x in own.arguments), ", ", " and ")
    conditions = [substituted(x, {own.name: letter}) for x in own.conditions]
    bounds = (", with ", *listed(conditions)) if conditions else ()
    return letter, f" is any {kind} function of ", *arguments, *bounds, "."


def free_things(problem: Problem) -> Iterator[Step]:
    """Describe the free policies, those that are made from them, and the function parameters."""
    policies = [
        ("The policy ", policy_symbol(Label(name)), " ", *what_it_does(problem, name), ".")
        for name in problem.policies
        if is_free_policy(problem, name) and name != "uniform"
    ]
    for sentences in (policies, [*map(_function, problem.functions.values())]):
        if sentences:
            yield say(*joined(sentences, " "))


def ranging_over(problem: Problem, claim: Claim) -> Prose:
    """Return all that a claim ranges over beside the parameters, as in "every finite MDP"."""
    exprs = [claim.statement, *claim.assumptions]
    if not is_free(problem, exprs):
        return ()
    found = mentions(problem, exprs)
    things: dict[tuple[str, str], list[Expr]] = defaultdict(list)
    for name in found.variants:
        if free_parts(problem.variants[name]):
            things["variant", "variants"].append(Label(name))
    for name in found.policies:
        if isinstance(policy := problem.policies[name], Free) and policy.kind in _CLASSES:
            kind = ("differentiable " if policy.smooth_in else "") + _CLASSES[policy.kind]
            things[f"{kind} policy", f"{kind} policies"].append(policy_symbol(Label(name)))
    for name, _ in found.functions:
        things["function", "functions"].append(Quantity(name))
    items: list[Prose] = [
        (f"all {several} " if len(names) > 1 else f"every {one} ", *listed(names))
        for (one, several), names in things.items()
    ]
    if isinstance(mdp := problem.mdp, GeneralMDP):
        items.insert(0, ("every finite MDP" if mdp.ending else "every finite MDP without endings",))
    return joined(items, ", ", ", and " if len(items) > 2 else " and ")
