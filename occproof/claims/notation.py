"""Notations for the table of terms. Each takes a term's arguments, which are already typeset."""

from collections.abc import Callable
from dataclasses import replace

from occproof.syntax.notation import text
from occproof.syntax.tree import Call, Expr, Label, Name, Quantity, call, compare, is_call

Notation = Callable[..., Expr]

AVERAGE = Quantity("#avg")
NAMED_POLICY = "#π:named policy"

LETTERS = {
    "mu": ("#μ", "occupancy"),
    "trans": ("#P", "the chance of a transition"),
    "reward": ("#r", "reward"),
    "value": ("#ρ", "the value of a policy"),
    "V": ("#V", "the value of a state"),
    "Q": ("#Q", "the value of an action"),
    "d": ("#d", "a distribution of visits"),
    "prob": (NAMED_POLICY, "the chance that the policy below it gives to an action"),
    "gain": ("#gain", "the gain of a policy"),
    "bias": ("#bias", "the bias of a state"),
    "variance": ("#Var", "variance"),
    "reach": ("#Pr", "probability"),
    "start": ("#S", "the state at a time"),
}
"""By term, the letters that are used without being introduced, and what each stands for."""


def named(name: str) -> Notation:
    """An ordinary function, under another name."""
    return lambda *args: Call(name, args)


def letter(symbol: str) -> Notation:
    """A letter with arguments, as in r(s, a)."""
    return lambda *args: Quantity(symbol, args)


def of_policy(symbol: str, lower: Expr | None = None) -> Notation:
    """A letter with the policy above it, as in V^π(s)."""
    return lambda policy, *place: Quantity(symbol, place, lower=lower, upper=policy)


def objective(upper: Expr | None = None) -> Notation:
    """The utility's own letter with the numbers of trials and steps below it, as in f_K(π)."""

    def written(utility: Expr, policy: Expr, *counts: Expr) -> Expr:
        name = utility.text if isinstance(utility, Name | Label) else text(utility)
        return Quantity(name, (policy,), lower=call("list", *counts), upper=upper)

    return written


def occupancy(policy: Expr, *place: Expr) -> Expr:
    """μ^π(s, a). With no place it is the whole mass |μ^π|, and not the measure."""
    measure = Quantity("#μ", place, upper=policy)
    return measure if place else call("abs", measure)


def same_occupancy(first: Expr, second: Expr) -> Expr:
    return compare(Quantity("#μ", upper=first), "==", Quantity("#μ", upper=second))


def action_probability(policy: Expr, state: Expr, action: Expr) -> Expr:
    """π(a | s), or π_name(a | s) for a policy that has no letter."""
    if isinstance(policy, Quantity):
        return replace(policy, args=(action,), given=state)
    if is_call(policy, "markov") and isinstance(inner := policy.args[0], Label):
        return Quantity(NAMED_POLICY, (action,), state, lower=inner, tilde=True)
    return Quantity(NAMED_POLICY, (action,), state, lower=policy)


def transition(state: Expr, action: Expr, target: Expr) -> Expr:
    return Quantity("#P", (target,), call("list", state, action))


def optimum(*state: Expr) -> Expr:
    return Quantity("#V" if state else "#ρ", state, upper=Quantity("*"))
