"""Settle the letters of a derivation or a report, so that none is a name that the case uses."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from occproof.model.derivation import (
    Heading,
    PolicyDerivation,
    Step,
    formulas_in,
    say,
    with_formulas,
)
from occproof.model.mdp import FiniteMDP, GeneralMDP
from occproof.model.problem import Problem
from occproof.model.spelling import names_of_symbols
from occproof.model.users_names import users_names
from occproof.syntax.names import Supply, name_of, nodes, printed
from occproof.syntax.parser import parse
from occproof.syntax.tree import Expr, Quantity, names_within

# These letters are used without being introduced, and are the same all through a document.
_OF_ANY_MDP = {"#μ": "occupancy", "#P": "the chance of a transition"}
_STANDING = _OF_ANY_MDP | {
    "#r": "reward",
    "#ρ": "the value of a policy",
    "#V": "the value of a state",
    "#Q": "the value of an action",
    "#d": "a distribution of visits",
}


def _supply(problem: Problem, own: Mapping[str, str]) -> Supply:
    supply = Supply([*users_names(problem).all, *names_of_symbols(problem.spellings)])
    # A claim's own indices matter only to the letters that can stand inside a claim.
    typed = [parse(x) for claim in problem.claims for x in (claim.that, *claim.assume)]
    local = names_within((typed, problem.definitions))
    local |= {x for each in problem.definitions.values() for x in each.arguments}
    standing = _STANDING if isinstance(problem.mdp, FiniteMDP | GeneralMDP) else _OF_ANY_MDP
    supply.reserve(standing, avoiding=local)
    for name, users in own.items():
        supply.identify(name, users)
    return supply


def _explained(steps: list[Step], supply: Supply) -> list[Step]:
    """Say what each standing letter that had to change stands for, where it is first needed."""
    changed = {
        new: f" stands for {meaning}, since the case has its own {printed(usual)}."
        for usual, meaning in _STANDING.items()
        if printed(new := supply.settled(usual)) != printed(usual)
    }
    result: list[Step] = []
    place = 0
    for step in steps:
        result.append(step)
        place = len(result) if isinstance(step, Heading) else place
        for node in (x for formula in formulas_in(step) if changed for x in nodes(formula)):
            if (name := name_of(node)) and name in changed:
                result.insert(place, say("Here ", Quantity(name), changed.pop(name)))
                place += 1
    return result


def _named(steps: Iterable[Step], supply: Supply) -> list[Step]:
    steps = list(steps)
    supply.admit(x for step in steps for x in formulas_in(step))
    return _explained([with_formulas(step, supply) for step in steps], supply)


def named(problem: Problem, steps: Iterable[Step]) -> list[Step]:
    """Return a part of a document about this case, ready to print."""
    return _named(steps, _supply(problem, {}))


def named_account(
    problem: Problem, account: PolicyDerivation, own: Mapping[str, str]
) -> PolicyDerivation:
    """`own` maps names of ours to the user's names for the same things."""
    supply = _supply(problem, own)
    steps = _named(account.steps, supply)

    def table(values: Mapping[tuple[str, ...], Expr]) -> dict[tuple[str, ...], Expr]:
        supply.admit(values.values())
        return {place: supply(x) for place, x in values.items()}

    parts = (
        replace(x, occupancy=table(x.occupancy), markov=table(x.markov)) for x in account.parts
    )
    return PolicyDerivation(account.policy, tuple(steps), tuple(parts))
