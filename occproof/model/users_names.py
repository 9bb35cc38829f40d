"""All the names that a case gives to things, and how to tell them apart in print."""

from collections import Counter
from typing import NamedTuple

from occproof.model.mdp import FiniteMDP, ImportedEffects
from occproof.model.policy import Clocked, FiniteStateController, Options, Schedule, within
from occproof.model.problem import Problem
from occproof.model.spelling import Spelling, Spellings, as_name, is_literal, label_key
from occproof.syntax.letters import look


class UsersNames(NamedTuple):
    numbers: set[str]
    """Parameters, constants, abbreviations without arguments, clocks, rounds and positions."""
    letters: set[str]
    """Utilities, abbreviations with arguments, and the policies that are set as a letter."""
    labels: set[str]
    """States, actions, modes, options, variants and the other policies."""

    @property
    def all(self) -> set[str]:
        return self.numbers | self.letters | self.labels


def is_policy_letter(name: str) -> bool:
    """Return whether a policy is set as a letter, as are pi, pi_old, pi2 and beta."""
    return look(name)[0] == "π" or name == "beta"


def users_names(problem: Problem) -> UsersNames:
    mdp, policies = problem.mdp, problem.policies.keys()
    numbers = {*problem.region.names, *(name for name, count in problem.definitions if not count)}
    letters = {*problem.utilities, *(name for name, count in problem.definitions if count)}
    letters |= {name for name, _ in problem.functions}
    letters |= {*filter(is_policy_letter, policies)}
    labels = {*problem.variants, *(x for x in policies if not is_policy_letter(x))}
    effects = mdp.effects if isinstance(mdp, FiniteMDP) else None
    labels.update(effects.action_names if isinstance(effects, ImportedEffects) else mdp.labels)
    numbers.update(mdp.variables)
    for policy in (part for whole in problem.policies.values() for part in within(whole)):
        match policy:
            case Clocked(clock=name) | Schedule(round=str(name)):
                numbers.add(name)
            case FiniteStateController(modes=parts) | Options(inner=parts):
                labels.update(parts)
    return UsersNames(numbers, letters, labels)


def told_apart(names: UsersNames, chosen: Spellings) -> dict[str, Spelling]:
    """Return spellings for those of a user's names that would look like another.

    Of gamma and γ, or s1 and s_1, each is set as it was typed. What would still look like
    another thing, as does a state p beside a parameter p, is put in quotes.
    """
    lettered = names.numbers | names.letters | {x for x in names.labels if not is_literal(x)}
    looks = {name: look(name) for name in lettered - chosen.keys()}
    symbols = {look(as_name(own, bare=False)) for own in chosen.values()}
    uses = Counter([*looks.values(), *symbols])
    found = {
        name: Spelling(f"‘{name}’" if own in symbols else name, is_word=True)
        for name, own in looks.items()
        if uses[own] > 1
    }
    for name in names.numbers & (names.labels | names.letters):
        found[label_key(name)] = Spelling(f"‘{name}’", is_word=True)
    return found
