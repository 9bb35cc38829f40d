"""Notations for the table of terms. Each takes a term's arguments, which are already typeset."""

from collections.abc import Callable
from dataclasses import replace

from occproof.syntax.notation import text
from occproof.syntax.tree import Call, Expr, Label, Name, Quantity, call, compare

Notation = Callable[..., Expr]

AVERAGE = Quantity("#avg")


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
    """π(a | s), or Pr^name(a | s) for a policy that has no letter."""
    if isinstance(policy, Quantity):
        return replace(policy, args=(action,), given=state)
    return Quantity("#Pr", (action,), state, upper=policy)


def transition(state: Expr, action: Expr, target: Expr) -> Expr:
    return Quantity("#P", (target,), call("list", state, action))


def optimum(*state: Expr) -> Expr:
    return Quantity("#V" if state else "#ρ", state, upper=Quantity("*"))
